// Code that is compiled at run time, kept between runs in a folder that only the user can write.
//
// An entry is named by the SHA-256 of everything that decides it, so it is never stale. It takes its name only once it
// is whole, and ends in a checksum. Jobs that want the same entry wait for the one that builds it.
#pragma once

#include "kernels/runtime/arena.h"

C_LINKAGE_BEGIN

typedef struct {
    const char *source;
    const char *tools; // the compiler, its version and its options
    // Compiles the source into a file. It may use other paths that start with this one, and removes them.
    bool (*build)(const void *builder, const char *source, const char *path, Error *error);
    const void *builder;
} CodeRecipe;

// The file may have more bytes than `build` wrote. Without a usable cache it is temporary, and goes with the arena.
typedef struct {
    const char *path, *bytes;
} CompiledCode;

bool find_or_build_code(CodeRecipe recipe, Arena *arena, CompiledCode *code, Error *error);

bool write_new_file(const char *path, const void *bytes, size_t size, Error *error);

C_LINKAGE_END
