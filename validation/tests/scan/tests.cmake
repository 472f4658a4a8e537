# transpose/test_data_movement.c has the tests of these kernels.
