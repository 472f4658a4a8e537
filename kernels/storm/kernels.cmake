target_sources(kernels PRIVATE storm/passes.c storm/plan.c storm/tables.c)
add_grid_kernels(storm)
if(DECKHAND_SANITIZE)
  # With every formula inlined and each of its loads checked, the compiler takes three times as long.
  set_source_files_properties(storm/cpu.c PROPERTIES COMPILE_DEFINITIONS always_inline=unused)
else()
  # Its loops are vectorised by hand, and -O3 would only copy them for each flag that they test.
  set_source_files_properties(storm/cpu.c PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()
# As on the CPU, subnormal numbers count as zero. A reciprocal is then one instruction.
set_source_files_properties(storm/gpu.cu PROPERTIES COMPILE_OPTIONS -ftz=true)
