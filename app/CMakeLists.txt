set(version_source ${CMAKE_CURRENT_BINARY_DIR}/version.c)
add_custom_target(version BYPRODUCTS ${version_source} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${version_source} -DVERSION=${PROJECT_VERSION}
          "-DCOMPILER=${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}" -P ${PROJECT_SOURCE_DIR}/cmake/version.cmake)

include(${PROJECT_SOURCE_DIR}/cmake/starters.cmake)
set(starters_source ${CMAKE_CURRENT_BINARY_DIR}/starters.c)
write_starters(${starters_source})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(driver STATIC ${sources} ${version_source} ${starters_source})
add_dependencies(driver version)
target_link_libraries(driver PUBLIC validation Found::jansson
                      PRIVATE Found::libconfig Found::libpng resolv ZLIB::ZLIB Threads::Threads)

add_executable(deckhand main.c)
target_link_libraries(deckhand PRIVATE driver)
set_target_properties(deckhand PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
