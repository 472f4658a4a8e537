#include "kernels/runtime/ceilings.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/basics.h"
#include "kernels/runtime/host.h"
#include "kernels/runtime/multiply_add.h"
#include <math.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { TRIALS = 4, COPY_BYTES = 256 << 20, ROUNDS = 1000000 };
enum { STREAMS = 4, PREFETCH_BYTES = 2048 };

static double best_flops(MultiplyAdd *multiply_add, int threads) {
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = clock_seconds();
        double operations = 0;
#pragma omp parallel num_threads(threads) reduction(+ : operations)
        operations += multiply_add(ROUNDS);
        best = fmax(best, operations / (clock_seconds() - start));
    }
    return best;
}

// A core keeps more loads in flight over several streams than over one. memcpy has one, and for a block that would
// fit in the last cache it also reads each line that it is about to write.
static void stream_copy(char *to, const char *from, size_t bytes) {
#ifdef __x86_64__
    const size_t length = bytes / STREAMS;
    for (size_t line = 0; line < length; line += CACHE_LINE_BYTES) {
        for (size_t at = line; at < bytes; at += length) {
            __builtin_prefetch(from + at + PREFETCH_BYTES, 0, 2);
            for (size_t k = at; k < at + CACHE_LINE_BYTES; k += sizeof(__m128i))
                _mm_stream_si128((__m128i *)(to + k), _mm_load_si128((const __m128i *)(from + k)));
        }
    }
    _mm_sfence();
#else
    memcpy(to, from, bytes);
#endif
}

// The faster of two copy loops, since a ceiling that is too low would overstate every share of it.
static double best_bandwidth(char *to, char *from, int threads) {
    const size_t lines_in_stream =
        (COPY_BYTES / STREAMS / CACHE_LINE_BYTES / (size_t)threads - 1) | 1; // odd, against aliasing
    const size_t share = lines_in_stream * STREAMS * CACHE_LINE_BYTES;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int t = 0; t < threads; t++) memset(from + (size_t)t * share, t + 1, share);
    double best = 0;
    for (int trial = 0; trial < 2 * TRIALS; trial++) {
        const double start = clock_seconds();
#pragma omp parallel for num_threads(threads) schedule(static)
        for (int t = 0; t < threads; t++) {
            if (trial < TRIALS) {
                memcpy(to + (size_t)t * share, from + (size_t)t * share, share);
            } else {
                stream_copy(to + (size_t)t * share, from + (size_t)t * share, share);
            }
        }
        best = fmax(best, 2.0 * (double)share * threads / (clock_seconds() - start));
    }
    return best;
}

bool measure_cpu_ceilings(int threads, Ceilings *ceilings, Error *error) {
    Arena arena = {0};
    char *from = ARENA_NEW(&arena, char, COPY_BYTES), *to = ARENA_NEW(&arena, char, COPY_BYTES);
    const bool ok = arena_ok(&arena, error);
    if (ok) {
        ceilings->bytes_per_second = best_bandwidth(to, from, threads);
        ceilings->single_flops = best_flops(ISA_SELECT(multiply_add_float), threads);
        ceilings->double_flops = best_flops(ISA_SELECT(multiply_add_double), threads);
    }
    arena_free(&arena);
    return ok;
}
