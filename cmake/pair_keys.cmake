# The preprocessor cannot make #include lines from the table of pair styles. The program and the fuzzers both need them.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH top)
file(GLOB pair_keys CONFIGURE_DEPENDS RELATIVE ${top} ${top}/solvers/md/terms/*_keys.h)
list(TRANSFORM pair_keys REPLACE "(.+)" "#include \"\\1\"\n")
string(CONCAT pair_key_includes ${pair_keys})
file(CONFIGURE OUTPUT generated/md_pair_key_includes.h CONTENT "${pair_key_includes}")
set_source_files_properties(${top}/solvers/md/terms/pairs.c
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
