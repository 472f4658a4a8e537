// Passing an input's unit, coordinates, FITS header and files' names on to a result, from which exports take them.
#pragma once

#include "solvers/io/arrays/array_metadata.h"
#include "solvers/io/arrays/header_cards.h"
#include "solvers/solver.h"

// The input's `rank` axes are the result's last, and `maps` has where the result's samples lie on each. The metadata
// may be NULL. The caller checks the arena.
void pass_on_metadata(const ArrayMetadata *metadata, int rank, const PixelMap maps[], Problem *problem,
                      ArrayInfo *result, Arena *arena);
