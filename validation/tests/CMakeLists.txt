add_library(test_support STATIC support/support.c support/grid_support.c support/methods.c)
target_link_libraries(test_support PUBLIC driver Found::cmocka)

file(GLOB programs CONFIGURE_DEPENDS */test_*.c)
foreach(path IN LISTS programs)
  cmake_path(GET path STEM name)
  add_executable(${name} ${path})
  target_link_libraries(${name} PRIVATE test_support)
endforeach()

add_executable(faulty_deckhand support/faulty.c ${PROJECT_SOURCE_DIR}/app/main.c)
target_link_libraries(faulty_deckhand PRIVATE driver)
target_link_options(faulty_deckhand PRIVATE LINKER:--wrap=stepper_for LINKER:--wrap=live_validation_open
                                            LINKER:--wrap=setpriority)

add_executable(halo_costs EXCLUDE_FROM_ALL grid/halo_costs.c)
target_link_libraries(halo_costs PRIVATE driver)

add_library(killer MODULE support/killer.c)
add_library(no_locks MODULE support/no_locks.c)
if(DECKHAND_HAS_CUDA)
  add_library(device_fault MODULE support/device_fault.c)
  add_library(nvtx_listener MODULE support/nvtx_listener.c)
  target_include_directories(nvtx_listener SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endif()
# Under the real library's name, so that the program finds it loaded already.
add_library(mock_nvml SHARED support/mock_nvml.c)
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock)
target_link_libraries(test_placement PRIVATE mock_nvml)
target_link_options(test_timing PRIVATE LINKER:--wrap=host_use)
foreach(call count describe open free_bytes rates)
  target_link_options(test_placement PRIVATE LINKER:--wrap=device_${call})
endforeach()
if(DECKHAND_SANITIZE)
  # Only programs hold the sanitizers' runtime.
  foreach(library killer no_locks mock_nvml)
    target_compile_options(${library} PRIVATE -fno-sanitize=all)
  endforeach()
endif()

# Waiting threads sleep, because CTest runs several tests at once.
function(deckhand_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "OMP_WAIT_POLICY=passive;DECKHAND_CACHE=${PROJECT_BINARY_DIR}/kernel-cache;${arg_ENVIRONMENT}")
endfunction()

# Runs test_NAME on each of BACKENDS, by default all three.
#   KERNELS    its every_kernel_runs also runs under the sanitizers
#   ISAS       and with the instruction sets narrower than this machine's widest
#   PUBLISHED  it has tests that need outside data
function(add_backend_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "KERNELS;ISAS;PUBLISHED" "" BACKENDS)
  if(NOT arg_BACKENDS)
    set(arg_BACKENDS reference cpu gpu)
  endif()
  foreach(backend IN LISTS arg_BACKENDS)
    deckhand_test(${name}_${backend} COMMAND test_${name} ${backend})
    if(arg_PUBLISHED)
      deckhand_test(${name}_published_${backend} COMMAND test_${name} ${backend} published)
    endif()
  endforeach()
  if(arg_ISAS)
    foreach(isa generic avx2)
      deckhand_test(${name}_${isa} COMMAND test_${name} cpu every_kernel_runs ENVIRONMENT DECKHAND_CPU_ISA=${isa})
    endforeach()
  endif()
  if(arg_KERNELS)
    foreach(tool memcheck racecheck)
      deckhand_test(${name}_${tool}_gpu
                    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/sanitize.sh ${tool} $<TARGET_FILE:test_${name}>)
    endforeach()
  endif()
  if(arg_KERNELS AND DECKHAND_SANITIZE)
    deckhand_test(${name}_one_pass COMMAND test_${name} cpu every_kernel_runs ENVIRONMENT DECKHAND_SANITIZING=address)
  endif()
endfunction()

foreach(name decks measures solver_table timing many_fields write_queue placement cgroups)
  deckhand_test(${name} COMMAND test_${name})
endforeach()
add_backend_tests(transfers BACKENDS cpu gpu)
add_backend_tests(subdomains BACKENDS cpu gpu)
foreach(solver IN LISTS DECKHAND_SOLVERS)
  include(${solver}/tests.cmake)
endforeach()

set(DECKHAND_PYTHON python3 CACHE STRING "The Python, with pytest and h5py, that runs the command-line tests")
# With an empty configuration, Slurm's commands cannot reach a cluster that this machine may belong to.
file(GLOB python_tests CONFIGURE_DEPENDS */test_*.py)
foreach(path IN LISTS python_tests)
  cmake_path(GET path STEM name)
  string(REGEX REPLACE "^test_" "" name ${name})
  deckhand_test(${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/pytest.sh ${DECKHAND_PYTHON} ${path}
                ENVIRONMENT DECKHAND=$<TARGET_FILE:deckhand> CMAKE=${CMAKE_COMMAND} SLURM_CONF=/dev/null)
endforeach()

# CTest starts the costliest first, but a fresh build has no timings of its own.
set_tests_properties(resume md_materials_cpu md_materials_reference md_ensembles_cpu atmosphere_cpu wave_cpu batches
                     slurm kills ranks sharing PROPERTIES COST 100)

# .ci/run leaves the tests labelled long to .ci/release. These repeat on the reference what the cpu back end must pass,
# and the cpu tests hold the two together.
set_tests_properties(md_materials_reference md_systems_reference atmosphere_reference wave_reference
                     shallow_water_published_reference shallow_water_reference md_published_reference
                     atmosphere_published_reference convolution_reference md_analysis_reference PROPERTIES LABELS long)
# Slow physics: averages over long runs.
set_tests_properties(md_ensembles_cpu atmosphere_accuracy_cpu PROPERTIES LABELS long)
# The same source as their avx2 tests, built for a processor without it.
set_tests_properties(atmosphere_generic shallow_water_generic wave_generic PROPERTIES LABELS long)

if(DECKHAND_SANITIZE)
  include(sanitized.cmake)
else()
  # .ci/run has every case of these in its sanitized build.
  set_tests_properties(array_formats array_values export frames grids stored_inputs storm_inputs text_columns
                       PROPERTIES LABELS long)
endif()
