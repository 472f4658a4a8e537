// Small definitions that every layer uses.
#pragma once

#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { CACHE_LINE_BYTES = 64 }; // of the host

typedef enum { PRECISION_DOUBLE, PRECISION_MIXED, PRECISION_SINGLE, PRECISION_COUNT } Precision;

static inline int64_t min_int64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_int64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0); }
