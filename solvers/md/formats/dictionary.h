// A map from bytes to pointers, which lasts as long as its arena.
#pragma once

#include "kernels/runtime/arena.h"

typedef struct Dictionary Dictionary;

// NULL if the arena has failed. Such a dictionary is empty, and stays so.
Dictionary *dictionary_new(Arena *arena);

// NULL if the key has no value.
void *dictionary_get(const Dictionary *dictionary, const void *key, size_t size);

// Copies the key, and replaces any value that it had. Running out of memory makes the arena fail.
void dictionary_put(Dictionary *dictionary, const void *key, size_t size, void *value);
