add_backend_tests(storm_faults PUBLISHED BACKENDS cpu gpu)
foreach(function advect_theta advect_momentum advect_scalar run_substeps add_mixing apply_kessler apply_exact_cloud)
  target_link_options(test_storm_faults PRIVATE LINKER:--wrap=${function})
endforeach()
add_backend_tests(storm KERNELS ISAS BACKENDS cpu gpu)
# They repeat a part of storm_cpu with narrower vectors.
set_tests_properties(storm_generic storm_avx2 PROPERTIES LABELS long)
