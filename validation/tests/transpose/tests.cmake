# It covers scan and resample too.
add_backend_tests(data_movement KERNELS ISAS BACKENDS cpu gpu)

# It is skipped unless the GPU has 27 GB free.
deckhand_test(data_movement_huge_gpu COMMAND test_data_movement gpu indices_pass_2_to_the_31 ENVIRONMENT DECKHAND_HUGE_TESTS=1)
set_tests_properties(data_movement_huge_gpu PROPERTIES LABELS long)
