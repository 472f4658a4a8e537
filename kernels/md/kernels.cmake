target_sources(kernels PRIVATE md/box.c md/cells.c md/terms/mesh_plan.c md/terms/screening.c md/terms/packing.c
               md/terms/tiles.c md/cpu/engines.c md/cpu/rows.c
               md/analysis/layout.c md/analysis/cpu.c md/analysis/transport_layout.c)
if(DECKHAND_HAS_CUDA)
  target_sources(kernels PRIVATE md/gpu/engines.c md/analysis/gpu.cu)
  set(md_gpu_engine md/gpu/engine.cu md/many_body/gpu.cu)
  set(md_gpu_transport md/analysis/transport_gpu.cu)
else()
  target_sources(kernels PRIVATE md/gpu/engines_absent.c md/analysis/gpu_absent.c)
endif()

# The preprocessor cannot make #include lines from md/terms/bonded_table.h.
file(GLOB bonded_forces CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} md/terms/*_force.h)
list(TRANSFORM bonded_forces REPLACE "(.+)" "#include \"\\1\"\n")
string(CONCAT bonded_includes ${bonded_forces})
file(CONFIGURE OUTPUT generated/md_bonded_includes.h CONTENT "${bonded_includes}")
set_source_files_properties(md/cpu/bonded.c md/gpu/engine.cu md/analysis/transport_cpu.c md/analysis/transport_gpu.cu
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_per_isa(kernels md_neighbours SOURCES md/cpu/neighbours.c)
add_per_precision(kernels md PRECISIONS double mixed single
                  SOURCES md/constants.c md/outside_terms.c md/tables.c md/cpu/engine.c md/cpu/lists.c md/cpu/mesh.c md/cpu/step.c
                          md/cpu/force_passes.c md/cpu/shares.c ${md_gpu_engine}
                  ISA_SOURCES md/cpu/bonded.c md/cpu/clouds.c md/cpu/forces.c)

# Mixed precision uses the many-body code of single on the host, which knows only FastReal.
add_per_precision(kernels md_many_body PRECISIONS double single SOURCES md/many_body/terms.c md/many_body/cpu.c
                  ISA_SOURCES md/many_body/cpu_sites.c)

add_variant(kernels md_transport SOURCES md/analysis/transport_cpu.c ${md_gpu_transport})
