// C that is compiled at run time by the system's compiler, for the instruction set in use, and loaded.
#pragma once

#include "kernels/runtime/arena.h"

// The address of a symbol that the source defines, until the arena is freed. NULL on failure.
const void *load_c_module(const char *source, const char *symbol, Arena *arena, Error *error);
