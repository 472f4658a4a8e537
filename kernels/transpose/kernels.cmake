target_sources(kernels PRIVATE transpose/cpu.c)
add_per_precision(kernels transpose PRECISIONS single double ISA_SOURCES transpose/blocked.c)
add_one_shot_gpu_kernels(transpose)
