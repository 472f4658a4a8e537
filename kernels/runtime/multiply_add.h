// The loop behind the CPU's arithmetic ceiling.
#pragma once

#include "kernels/runtime/isa.h"

// Runs vector multiply-adds on one thread and returns how many operations that was.
typedef double MultiplyAdd(int rounds);
ISA_DECLARE(MultiplyAdd, multiply_add_float);
ISA_DECLARE(MultiplyAdd, multiply_add_double);
