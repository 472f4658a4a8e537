add_backend_tests(cosmo KERNELS ISAS PUBLISHED)
add_backend_tests(twins BACKENDS cpu) # ../grid/test_twins.c, which judges advection
