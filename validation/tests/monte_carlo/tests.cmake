add_backend_tests(options KERNELS ISAS BACKENDS cpu gpu)
