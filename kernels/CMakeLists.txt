add_library(kernels STATIC
  runtime/arena.c runtime/ceilings_cpu.c runtime/cgroup.c runtime/comm.c runtime/device_load.c runtime/error.c
  runtime/host.c runtime/isa.c runtime/system_files.c
  grid/domain.c grid/domain_io.c grid/halo_plan.c grid/halos.c grid/link_cpu.c grid/slabs.c grid/space_cpu.c)
target_link_libraries(kernels PUBLIC OpenMP::OpenMP_C Found::Random123 m
                      PRIVATE Found::fftw3_omp Found::fftw3f_omp Found::fftw3 Found::fftw3f ${CMAKE_DL_LIBS})
add_per_isa(kernels runtime SOURCES runtime/multiply_add.c)

if(DECKHAND_HAS_CUDA)
  target_sources(kernels PRIVATE runtime/ceilings_gpu.cu runtime/cuda_support.cu runtime/cufft_library.cu
                 runtime/device.cu runtime/kernel_list.cu runtime/trace.cu runtime/transfer.cu runtime/waiting.cu
                 grid/link_gpu.cu grid/space_gpu.cu)
  find_library(cufft_LIBRARY cufft HINTS ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT} PATH_SUFFIXES lib64 lib)
  cmake_path(GET cufft_LIBRARY PARENT_PATH cufft_folder)
  set_source_files_properties(runtime/cufft_library.cu PROPERTIES
                              COMPILE_DEFINITIONS TOOLKIT_LIBRARY_FOLDER="${cufft_folder}")
else()
  target_sources(kernels PRIVATE runtime/device_absent.c grid/space_gpu_absent.c)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/ranks.cmake)

# See grid/family.h.
function(add_grid_kernels family)
  if(DECKHAND_HAS_CUDA)
    set(gpu_source ${family}/gpu.cu)
  else()
    set(gpu_source grid/family_gpu_absent.c)
  endif()
  add_per_precision(kernels ${family} PRECISIONS double single SOURCES ${gpu_source} ISA_SOURCES ${family}/cpu.c
                    DEFINITIONS FAMILY=${family})
endfunction()

if(DECKHAND_HAS_CUDA)
  target_sources(kernels PRIVATE one_shot/device.cu)
else()
  target_sources(kernels PRIVATE one_shot/device_absent.c)
endif()

# NAME/gpu.cu, which defines NAME_gpu, and any further CUDA sources. See one_shot/task.h.
function(add_one_shot_gpu_kernels name)
  if(DECKHAND_HAS_CUDA)
    target_sources(kernels PRIVATE ${name}/gpu.cu ${ARGN})
  else()
    add_variant(kernels ${name}_gpu_absent SOURCES one_shot/kernels_absent.c DEFINITIONS ABSENT_KERNELS=${name}_gpu)
  endif()
endfunction()

# Paths in these files start from this folder.
foreach(solver IN LISTS DECKHAND_SOLVERS)
  include(${solver}/kernels.cmake)
endforeach()
