# matmul/test_products.c has the tests of these kernels.
