// Passing an input's unit, coordinates, FITS header and files' names on to a result, from which exports take them.
#pragma once

#include "solvers/io/arrays/array_file.h"
#include "solvers/io/arrays/header_cards.h"
#include "solvers/solver.h"

// The input's axes are the result's last, and `maps` has where the result's samples lie on each. An input without
// metadata changes nothing. The caller checks the arena.
void pass_on_metadata(const FileArray *input, const PixelMap maps[], Problem *problem, ArrayInfo *result, Arena *arena);
