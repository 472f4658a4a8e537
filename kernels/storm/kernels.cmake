target_sources(kernels PRIVATE storm/passes.c storm/plan.c storm/tables.c)
add_grid_kernels(storm)
# Its loops are vectorised by hand, and -O3 would only copy them for each flag that they test.
set_source_files_properties(storm/cpu.c PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
