# Run at every build. Rewrites OUTPUT only when its text changes, so that nothing is rebuilt in vain.
execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=12 --exclude=*
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit OR NOT EXISTS ${SOURCE}/.git)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#include "app/version.h"

const char deckhand_version[] = "${VERSION}";
const char deckhand_commit[] = "${commit}";
const char deckhand_compiler[] = "${COMPILER}";
]])
