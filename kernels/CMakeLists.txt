add_library(kernels STATIC
  runtime/arena.c runtime/ceilings_cpu.c runtime/error.c runtime/host.c runtime/isa.c
  md/box.c md/cells.c md/cpu/engines.c
  grid/space_cpu.c)
target_link_libraries(kernels PUBLIC OpenMP::OpenMP_C Found::Random123 m)

if(DECKHAND_HAS_CUDA)
  target_sources(kernels PRIVATE runtime/ceilings_gpu.cu runtime/cuda_support.cu runtime/device.cu md/gpu/engines.c
                 grid/space_gpu.cu)
  set(md_gpu_engine md/gpu/engine.cu)
else()
  target_sources(kernels PRIVATE runtime/device_absent.c md/gpu/engines_absent.c
                 grid/space_gpu_absent.c)
endif()

add_per_isa(kernels vector SOURCES runtime/multiply_add.c md/cpu/neighbours.c)
add_per_precision(kernels md PRECISIONS double mixed single
                  SOURCES md/constants.c md/cpu/engine.c ${md_gpu_engine} ISA_SOURCES md/cpu/forces.c)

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

add_grid_kernels(cosmo)
add_grid_kernels(atmosphere)
add_grid_kernels(shallow_water)
add_grid_kernels(wave)
