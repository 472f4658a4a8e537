# The tests of a build with DECKHAND_SANITIZE.

# Findings go to files, and the last test fails if there is one. An exit status alone would be lost in a test that
# expects a failure, or in a child whose death the driver survives.
set(findings ${PROJECT_BINARY_DIR}/findings)
get_property(tests DIRECTORY PROPERTY TESTS)
set(options log_path=${findings}/report:exitcode=99)
# In these a child must die of its signal: one that the test sends, or HDF5's own crash on a damaged file.
foreach(test batches foreign_files report_pictures)
  set(more_for_${test} :handle_segv=0:handle_sigbus=0)
endforeach()
# Open MPI never frees what its plug-ins allocate. It unloads them first, so no suppression could name them.
foreach(test ranks slurm)
  set(more_for_${test} :detect_leaks=0)
endforeach()
# This measures peak memory, which counts the freed blocks that ASan holds back.
set(more_for_convolution_files :quarantine_size_mb=32)
foreach(test IN LISTS tests)
  set(leaks leaks.supp)
  if(test MATCHES "^(foreign_files|report_pictures)$")
    set(leaks leaks_in_hdf5.supp)
  endif()
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
               ASAN_OPTIONS=${options}:allocator_may_return_null=1${more_for_${test}}
               UBSAN_OPTIONS=${options}:print_stacktrace=1
               LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/${leaks}:print_suppressions=0)
endforeach()
set_tests_properties(${tests} PROPERTIES FIXTURES_REQUIRED findings TIMEOUT 1800)

add_test(NAME findings_cleared COMMAND sh -c [[rm -rf "$0" && mkdir "$0"]] ${findings})
add_test(NAME no_findings COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/no_findings.sh ${findings})
set_tests_properties(findings_cleared PROPERTIES FIXTURES_SETUP findings)
set_tests_properties(no_findings PROPERTIES FIXTURES_CLEANUP findings)

# These average long runs of kernels that shorter tests reach too. Instrumented, each takes over a quarter of an hour.
set_tests_properties(md_ensembles_cpu atmosphere_accuracy_cpu PROPERTIES DISABLED TRUE)

# .ci/run has the parsers, the I/O and one pass of each kernel. Instrumented, the others are slow, so it leaves them to
# .ci/release.
set(parsers "decks|cgroups|.*_inputs|.*_files|array_values|array_formats|text_columns|grids")
set(io "write_queue|solver_table|timing|commands|frames|export|stored_formats")
list(FILTER tests EXCLUDE REGEX "^(${parsers}|${io}|.*_one_pass)$")
set_tests_properties(${tests} PROPERTIES LABELS long)
