target_sources(kernels PRIVATE resample/cpu.c)
add_per_precision(kernels resample PRECISIONS single double ISA_SOURCES resample/rows.c)
add_one_shot_gpu_kernels(resample)
