# Compiling one source several times: for each precision, for each instruction set, or both.

set(isa_names generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND isa_names avx2 avx512)
endif()
set(isa_flags_generic)
set(isa_flags_avx2 -mavx2 -mfma -mpopcnt)
set(isa_flags_avx512 ${isa_flags_avx2} -mavx512f -mavx512dq -mavx512vl)

function(add_variant library name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;DEFINITIONS;FLAGS")
  add_library(${name} OBJECT ${arg_SOURCES})
  target_compile_definitions(${name} PRIVATE ${arg_DEFINITIONS})
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=fast;-fno-trapping-math;${arg_FLAGS}>")
  target_link_libraries(${name} PRIVATE OpenMP::OpenMP_C Found::Random123 Found::fftw3)
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

# See kernels/runtime/isa.h.
function(add_per_isa library name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;DEFINITIONS")
  foreach(isa IN LISTS isa_names)
    add_variant(${library} ${name}_${isa} SOURCES ${arg_SOURCES} DEFINITIONS ${arg_DEFINITIONS} ISA_SUFFIX=${isa}
                FLAGS ${isa_flags_${isa}})
  endforeach()
endfunction()

# See kernels/runtime/precision.h. ISA_SOURCES are compiled for each instruction set as well.
function(add_per_precision library name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "PRECISIONS;SOURCES;ISA_SOURCES;DEFINITIONS")
  foreach(precision IN LISTS arg_PRECISIONS)
    string(TOUPPER BUILD_${precision} definition)
    if(arg_SOURCES)
      add_variant(${library} ${name}_${precision} SOURCES ${arg_SOURCES} DEFINITIONS ${definition} ${arg_DEFINITIONS})
    endif()
    add_per_isa(${library} ${name}_${precision} SOURCES ${arg_ISA_SOURCES} DEFINITIONS ${definition})
  endforeach()
endfunction()
