// What this program was built from. CMake writes the definitions.
#pragma once

extern const char deckhand_version[], deckhand_commit[], deckhand_compiler[];
