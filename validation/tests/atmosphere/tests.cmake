add_backend_tests(atmosphere KERNELS ISAS PUBLISHED)
add_backend_tests(atmosphere_accuracy)
add_backend_tests(atmosphere_physics)
# As for atmosphere_reference, these repeat what the cpu back end must pass.
set_tests_properties(atmosphere_accuracy_reference atmosphere_physics_reference PROPERTIES LABELS long)
set_tests_properties(atmosphere_accuracy_cpu PROPERTIES COST 100)
