target_sources(kernels PRIVATE matmul/cpu.c matmul/openblas.c)
add_one_shot_gpu_kernels(matmul)
