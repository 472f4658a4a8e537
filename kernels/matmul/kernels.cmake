target_sources(kernels PRIVATE matmul/cpu.c matmul/openblas.c)
add_one_shot_gpu_kernels(matmul matmul/cublas_library.cu)
set_source_files_properties(matmul/cublas_library.cu PROPERTIES
                            COMPILE_DEFINITIONS TOOLKIT_LIBRARY_FOLDER="${cufft_folder}")
