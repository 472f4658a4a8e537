# A project of its own, because it needs clang and only the parsers. The script `run` builds it.
cmake_minimum_required(VERSION 3.20)
project(DeckhandFuzzers LANGUAGES C)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(${root}/cmake/dependencies.cmake)
include(${root}/cmake/pair_keys.cmake)
include_directories(${root})
add_compile_definitions(_GNU_SOURCE)

set(sanitizers address,undefined,float-cast-overflow)
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,${sanitizers}
                    -fno-sanitize-recover=all)
# The solvers' tables point at kernels and references, which no parser calls. They are left out, and a call to one
# would show as a crash.
add_link_options(-fsanitize=fuzzer,${sanitizers} -no-pie LINKER:--unresolved-symbols=ignore-all)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/solvers/*.c ${root}/app/deck/*.c)
list(FILTER sources EXCLUDE REGEX "/(array_netcdf3|array_(fits|tiff|sound|segy)_absent|stepper)\\.c$")
foreach(name app/checkpoint/checkpoint app/job/inputs app/job/interrupt app/job/job
             app/output/export_plan app/output/json app/registry app/job/run_record app/solver_list
             app/study/published app/timing/rate_kind
             kernels/runtime/arena kernels/runtime/cgroup kernels/runtime/error kernels/runtime/host
             kernels/runtime/isa kernels/runtime/system_files
             validation/compare/cadence validation/compare/plan validation/compare/sites)
  list(APPEND sources ${root}/${name}.c)
endforeach()
# Loading an atmosphere copies its table of kernels, so an empty one stands for them all.
set(empty_kernels ${root}/kernels/grid/family_gpu_absent.c)
set_source_files_properties(${empty_kernels} PROPERTIES COMPILE_DEFINITIONS "FAMILY=atmosphere;BUILD_DOUBLE")
foreach(isa generic avx2 avx512)
  add_link_options(LINKER:--defsym=atmosphere_cpu_double_${isa}=atmosphere_gpu_double)
endforeach()
add_library(parsers STATIC ${sources} ${empty_kernels} harness.c)
target_link_libraries(parsers PUBLIC ${HDF5_C_HL_LIBRARIES} HDF5::HDF5 ZLIB::ZLIB Found::libconfig Found::jansson
                                     Found::libcrypto Found::libcsv Found::utf8proc Found::udunits Found::Random123
                                     OpenMP::OpenMP_C m)

find_plain_library(cfitsio fitsio.h cfitsio libcfitsio-dev)
find_plain_library(tiff tiffio.h tiff libtiff-dev)
find_plain_library(expat expat.h expat libexpat1-dev)
find_plain_library(sndfile sndfile.h sndfile libsndfile1-dev)
find_plain_library(segyio segyio/segy.h segyio libsegyio-dev)
target_link_libraries(parsers PUBLIC Found::segyio Found::cfitsio Found::tiff Found::expat Found::sndfile)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(path IN LISTS targets)
  cmake_path(GET path STEM name)
  add_executable(${name} ${path})
  target_link_libraries(${name} PRIVATE parsers)
endforeach()
