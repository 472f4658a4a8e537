target_sources(kernels PRIVATE convolution/recipe.c convolution/fused_recipe.c convolution/wiener.c
                               convolution/cpu/engines.c)
if(DECKHAND_HAS_CUDA)
  target_sources(kernels PRIVATE convolution/gpu/engines.c)
  set(convolution_gpu_engine convolution/gpu/engine.cu)
else()
  target_sources(kernels PRIVATE convolution/gpu/engines_absent.c)
endif()
add_per_precision(kernels convolution PRECISIONS double single
                  SOURCES ${convolution_gpu_engine} ISA_SOURCES convolution/cpu/engine.c)
