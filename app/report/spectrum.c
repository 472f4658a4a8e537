#include "app/report/spectrum.h"

#include "app/report/reduce.h"
#include <fftw3.h>

enum { LONGEST_SEGMENT = 1 << 14, FEWEST_SEGMENTS = 4, MAX_SEGMENTS = 64 };

// Less its mean, under a Hann window. False if it has a value that is not finite.
static bool taper(double *segment, int64_t length) {
    double mean = 0;
    for (int64_t k = 0; k < length; k++) mean += segment[k] / (double)length;
    for (int64_t k = 0; k < length; k++)
        segment[k] = (segment[k] - mean) * pow(sin(M_PI * (double)k / (double)length), 2);
    return isfinite(mean);
}

// The mean of the segments' squared transforms. They overlap by half, unless the signal is long.
static bool mean_power(const FlatArray *flat, int64_t first, int64_t samples, int64_t length, double *power,
                       Arena *arena, Error *error) {
    double *segment = ARENA_NEW(arena, double, length);
    fftw_complex *transform = ARENA_NEW(arena, fftw_complex, length / 2 + 1);
    if (!arena_ok(arena, error)) return false;
    fftw_plan plan = fftw_plan_dft_r2c_1d((int)length, segment, transform, FFTW_ESTIMATE);
    if (!plan) return FAIL(error, "FFTW has no plan for a spectrum");
    const int64_t segments = min_int64(MAX_SEGMENTS, 2 * samples / length - 1);
    int64_t used = 0;
    bool ok = true;
    for (int64_t k = 0; ok && k < segments; k++) {
        ok = read_flat(flat, first + (samples - length) / max_int64(1, segments - 1) * k, length, segment, error);
        if (!ok || !taper(segment, length)) continue;
        fftw_execute(plan);
        for (int64_t j = 0; j <= length / 2; j++) power[j] += pow(transform[j][0], 2) + pow(transform[j][1], 2);
        used++;
    }
    fftw_destroy_plan(plan);
    for (int64_t j = 0; j <= length / 2; j++) power[j] = used > 0 ? power[j] / (double)used : NAN;
    return ok;
}

bool add_spectrum(const Sampled *array, const Pick picks[], double spacing, int64_t points, Series series, Chart *chart,
                  Error *error) {
    const int64_t samples = array->length[array->rank - 1];
    int64_t length = LONGEST_SEGMENT;
    while (length * FEWEST_SEGMENTS > samples && length > SHORTEST_SPECTRUM) length /= 2;
    Arena arena = {0};
    FlatArray flat;
    double *power = ARENA_NEW(&arena, double, length / 2 + 1);
    const bool ok = arena_ok(&arena, error) && open_flat(array, &arena, &flat, error) &&
                    mean_power(&flat, first_picked(array, picks), samples, length, power, &arena, error);
    // One-sided, and the window's squares sum to 3/8 of its length.
    const double density = 2 * spacing / (0.375 * (double)length), growth = pow((double)length / 2, 1 / (double)points);
    const int index = chart_series(chart, series);
    for (int64_t first = 1, end = 0; ok && first < length / 2; first = end) {
        end = min_int64(length / 2, max_int64(first + 1, (int64_t)((double)first * growth)));
        double sum = 0;
        for (int64_t j = first; j < end; j++) sum += power[j];
        chart_point(chart, (Point){.series = index,
                                   .place = (double)(first + end - 1) / 2 / ((double)length * spacing),
                                   .value = density * sum / (double)(end - first)});
    }
    arena_free(&arena);
    return ok;
}
