// SHA-256, which identifies input files and decks.
#pragma once

#include "kernels/runtime/error.h"

typedef struct {
    char hex[65];
} Sha256;

bool file_sha256(const char *path, Sha256 *digest, Error *error);
Sha256 text_sha256(const char *text);
