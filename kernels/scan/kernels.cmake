target_sources(kernels PRIVATE scan/cpu.c)
add_per_isa(kernels scan_floats SOURCES scan/chunks.c DEFINITIONS NAME=scan_floats INPUT=float SUM=double RESULT=float)
add_per_isa(kernels scan_doubles SOURCES scan/chunks.c DEFINITIONS NAME=scan_doubles INPUT=double SUM=double RESULT=double)
add_per_isa(kernels scan_integers SOURCES scan/chunks.c
            DEFINITIONS NAME=scan_integers INPUT=int32_t SUM=int64_t RESULT=int64_t)
add_one_shot_gpu_kernels(scan scan/cub_scan.cu)
