cmake_minimum_required(VERSION 3.20)
project(Deckhand VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "GPU simulations that are checked against a CPU reference")

option(DECKHAND_CUDA "Build the gpu back end if a CUDA toolkit is found" ON)
option(DECKHAND_NATIVE "Leave out the kernels that this machine cannot run" OFF)
option(DECKHAND_OPTIONAL_FORMATS "Read and write FITS, TIFF and the other optional formats if their libraries are found" ON)
option(DECKHAND_TESTS "Build the tests (needs cmocka)" OFF)
option(DECKHAND_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(DECKHAND_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
# Otherwise a function here replaces any of the same name inside a library, as file_size would in cfitsio.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

include(cmake/solvers.cmake)
include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)
include(cmake/variants.cmake)
include(cmake/sanitizers.cmake)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)
# Messages are cut to fit their buffers on purpose, and tables name only the fields that they use.
set(c_warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
               -Wno-format-truncation -Wno-missing-field-initializers)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_warnings};-fno-math-errno>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-unknown-pragmas>")
if(DECKHAND_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=-Werror>")
endif()

# Each layer links only to the one below it.
add_subdirectory(kernels)
add_subdirectory(solvers)
add_subdirectory(validation)
add_subdirectory(app)

include(cmake/install.cmake)
include(cmake/package.cmake)

if(DECKHAND_TESTS)
  enable_testing()
  add_subdirectory(validation/tests)
endif()
