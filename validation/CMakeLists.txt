file(GLOB_RECURSE sources CONFIGURE_DEPENDS compare/*.c reference/*.c)
add_library(validation STATIC ${sources})
target_link_libraries(validation PUBLIC solvers)
