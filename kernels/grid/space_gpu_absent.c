#include "kernels/grid/space.h"

#include <stddef.h>

const GridSpace *gpu_space(void) { return NULL; }
