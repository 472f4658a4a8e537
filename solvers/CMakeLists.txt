file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(solvers STATIC ${sources})
target_link_libraries(solvers PUBLIC kernels HDF5::HDF5 ZLIB::ZLIB PRIVATE Found::libmd)
