#include "kernels/survey/points.h"

#include "kernels/grid/lanes.h"

// Below these, starting a team of threads costs more than it saves.
enum { LEAST_SHARED_ROWS = 256, LEAST_SHARED_NODES = 1 << 15 };

static bool clear(Crew crew, void *values, int64_t count, Error *error) {
    (void)error;
#pragma omp parallel for simd schedule(static) num_threads(crew.threads) if (parallel : count >= LEAST_SHARED_NODES)
    for (int64_t k = 0; k < count; k++) ((Real *)values)[k] = 0;
    return true;
}

static bool multiply_sparse(Crew crew, SparseMatrix matrix, Span from, Span to, Error *error) {
    (void)error;
#pragma omp parallel num_threads(crew.threads) if (matrix.row_count >= LEAST_SHARED_ROWS)
    {
        const unsigned arithmetic = flush_subnormals();
        for (int shot = 0; shot < crew.shots; shot++) {
#pragma omp for schedule(static) nowait
            for (int64_t row = 0; row < matrix.row_count; row++) multiply_row(&matrix, shot, row, from, to);
        }
        restore_subnormals(arithmetic);
    }
    return true;
}

// Fields are whole vectors long.
static bool add_product(Crew crew, int64_t count, Span a, Span b, Span sum, Error *error) {
    (void)error;
#pragma omp parallel num_threads(crew.threads) if (count >= LEAST_SHARED_NODES)
    {
        const unsigned arithmetic = flush_subnormals();
        for (int shot = 0; shot < crew.shots; shot++) {
            const Real *first = of_shot(a, shot), *second = of_shot(b, shot);
            Real *total = of_shot(sum, shot);
#pragma omp for schedule(static) nowait
            for (int64_t k = 0; k < count; k += LANE_COUNT)
                store_lanes(total + k, load_lanes(total + k) + load_lanes(first + k) * load_lanes(second + k));
        }
        restore_subnormals(arithmetic);
    }
    return true;
}

static bool interpolate(Crew crew, int64_t count, Taps taps, Span samples, Span values, Error *error) {
    (void)error;
    const RealTaps rounded = rounded_taps(&taps);
    for (int shot = 0; shot < crew.shots; shot++) {
        for (int64_t k = 0; k < count; k++)
            of_shot(values, shot)[k] = interpolated(&rounded, of_shot(samples, shot) + k, count);
    }
    return true;
}

static bool spread(Crew crew, int64_t count, Taps taps, Span samples, Span values, Error *error) {
    (void)error;
    const RealTaps rounded = rounded_taps(&taps);
    for (int shot = 0; shot < crew.shots; shot++) {
        for (int64_t k = 0; k < count; k++)
            spread_value(&rounded, of_shot(values, shot)[k], of_shot(samples, shot) + k, count);
    }
    return true;
}

const SurveyKernels PRECISION_NAME(survey_cpu) = {.clear = clear,
                                                  .multiply_sparse = multiply_sparse,
                                                  .add_product = add_product,
                                                  .interpolate = interpolate,
                                                  .spread = spread};
