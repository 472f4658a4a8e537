add_backend_tests(survey KERNELS BACKENDS cpu gpu)
