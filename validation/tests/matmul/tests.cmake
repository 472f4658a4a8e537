# It covers conv_layer too.
add_backend_tests(products KERNELS BACKENDS cpu gpu)
