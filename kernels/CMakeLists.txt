add_library(kernels STATIC
  runtime/arena.c runtime/ceilings_cpu.c runtime/error.c runtime/host.c runtime/isa.c
  md/box.c md/cells.c md/cpu/engines.c
  grid/space_cpu.c cosmo/cpu_steps.c)
target_link_libraries(kernels PUBLIC OpenMP::OpenMP_C Found::Random123 m)

if(DECKHAND_HAS_CUDA)
  target_sources(kernels PRIVATE runtime/ceilings_gpu.cu runtime/cuda_support.cu runtime/device.cu md/gpu/engines.c
                 grid/space_gpu.cu cosmo/gpu_steps.c)
  set(cosmo_gpu_kernels cosmo/gpu.cu)
  set(md_gpu_engine md/gpu/engine.cu)
else()
  target_sources(kernels PRIVATE runtime/device_absent.c md/gpu/engines_absent.c
                 grid/space_gpu_absent.c cosmo/gpu_steps_absent.c)
endif()

add_per_isa(kernels vector SOURCES runtime/multiply_add.c md/cpu/neighbours.c)
add_per_precision(kernels md PRECISIONS double mixed single
                  SOURCES md/constants.c md/cpu/engine.c ${md_gpu_engine} ISA_SOURCES md/cpu/forces.c)
add_per_precision(kernels cosmo PRECISIONS double single SOURCES ${cosmo_gpu_kernels} ISA_SOURCES cosmo/cpu.c)
