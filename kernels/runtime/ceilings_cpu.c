#include "kernels/runtime/ceilings.h"

#include "kernels/runtime/arena.h"
#include "kernels/runtime/host.h"
#include "kernels/runtime/multiply_add.h"
#include <math.h>
#include <string.h>

enum { TRIALS = 4, COPY_BYTES = 256 << 20, ROUNDS = 1000000 };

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

static double best_bandwidth(char *to, char *from, int threads) {
    const size_t share = COPY_BYTES / (size_t)threads;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int t = 0; t < threads; t++) memset(from + (size_t)t * share, t + 1, share);
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start = clock_seconds();
#pragma omp parallel for num_threads(threads) schedule(static)
        for (int t = 0; t < threads; t++) memcpy(to + (size_t)t * share, from + (size_t)t * share, share);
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
