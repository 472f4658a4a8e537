// Stands for a solver's GPU kernels in a build without CUDA. CMake gives the name.
#include "kernels/one_shot/task.h"

const ArrayKernels ABSENT_KERNELS = {0};
