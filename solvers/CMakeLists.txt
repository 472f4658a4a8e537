file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/array_(netcdf3|fits)[a-z_]*\\.c$")
add_library(solvers STATIC ${sources})
target_link_libraries(solvers PUBLIC kernels ${HDF5_C_HL_LIBRARIES} HDF5::HDF5 ZLIB::ZLIB Found::utf8proc
                      PRIVATE Found::libcrypto Found::libcsv Found::udunits Threads::Threads rt)

include(${PROJECT_SOURCE_DIR}/cmake/pair_keys.cmake)

function(add_optional_format format name header library)
  find_path(${library}_INCLUDE_DIR ${header} PATH_SUFFIXES ${library})
  find_library(${library}_LIBRARY ${library})
  if(DECKHAND_OPTIONAL_FORMATS AND ${library}_INCLUDE_DIR AND ${library}_LIBRARY)
    target_sources(solvers PRIVATE io/arrays/array_${format}.c)
    target_include_directories(solvers SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
    target_link_libraries(solvers PRIVATE ${${library}_LIBRARY})
  else()
    message(STATUS "Without lib${library}, this build cannot read ${name}")
    target_sources(solvers PRIVATE io/arrays/array_${format}_absent.c)
  endif()
endfunction()

add_optional_format(netcdf3 NetCDF-3 netcdf_mem.h netcdf)
add_optional_format(fits FITS fitsio.h cfitsio)
