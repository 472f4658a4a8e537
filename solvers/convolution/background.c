// Richardson-Lucy's background and mask.
#include "solvers/convolution/parts.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLES_AT_ONCE = 1 << 16 };

static int64_t all_samples(const ConvolutionProblem *convolution) {
    return convolution->shape.inputs * input_samples(&convolution->shape);
}

// A map has the input's shape, or only its last axes, and then serves every input of a stack.
static bool apply_map(const ConvolutionProblem *convolution, const Setting *group, bool is_mask, double *levels,
                      Arena *arena, Error *error) {
    ArrayStream stream;
    if (!open_array_stream(group, arena, &stream, error)) return false;
    const FileArray *map = &stream.array, *input = &convolution->stream.array;
    if (stream.is_complex || map->rank < convolution->rank || map->rank > input->rank ||
        memcmp(map->shape, input->shape + input->rank - map->rank, (size_t)map->rank * sizeof *map->shape) != 0)
        return FAIL(error, "it is %s%s, and must be real with the shape of the input, %s%s",
                    stream.is_complex ? "complex " : "", format_shape(map->shape, map->rank).text,
                    format_shape(input->shape, input->rank).text,
                    input->rank > convolution->rank ? ", or of one entry of its stack" : "");
    double *values = ARENA_NEW(arena, double, SAMPLES_AT_ONCE);
    if (!arena_ok(arena, error)) return false;
    for (int64_t first = 0; first < map->count; first += SAMPLES_AT_ONCE) {
        const int64_t count = min_int64(SAMPLES_AT_ONCE, map->count - first);
        if (!read_array_stream(&stream, first, count, values, error)) return false;
        for (int64_t copy = first; copy < all_samples(convolution); copy += map->count) {
            for (int64_t k = 0; k < count; k++) {
                double *level = &levels[copy + k];
                if (*level == MASKED) continue;
                *level = !is_mask ? *level + values[k] : values[k] != 0 ? MASKED : *level;
                if (!is_mask && !(isfinite(*level) && *level >= 0))
                    return FAIL(error,
                                "at its sample %" PRId64
                                " the background is %g, and it must be finite and not negative, or else under the mask",
                                first + k, *level);
            }
        }
    }
    return true;
}

// Masks the samples that are not finite, if the deck asks for that, and finds the mean of what the others have above
// their background. `levels` may be NULL.
static bool survey_input(const ConvolutionProblem *convolution, bool masks_gaps, double *levels, int64_t *masked,
                         double *mean, Arena *arena, Error *error) {
    double *values = ARENA_NEW(arena, double, SAMPLES_AT_ONCE);
    if (!arena_ok(arena, error)) return false;
    const int64_t total = all_samples(convolution);
    for (int64_t first = 0; first < total; first += SAMPLES_AT_ONCE) {
        const int64_t count = min_int64(SAMPLES_AT_ONCE, total - first);
        if (!read_input(convolution, first, count, values, error)) return false;
        for (int64_t k = 0; k < count; k++) {
            if (levels && masks_gaps && !isfinite(values[k])) levels[first + k] = MASKED;
            const double level = levels ? levels[first + k] : convolution->background;
            *masked += level == MASKED;
            if (level != MASKED && isfinite(values[k]) && values[k] > level)
                *mean += (values[k] - level) / (double)total;
        }
    }
    *mean *= (double)total / (double)max_int64(1, total - *masked);
    return *masked < total || FAIL(error, "all its samples are masked; a mask is 0 where the data are good");
}

bool load_background(ConvolutionProblem *convolution, const Setting *group, Arena *arena, Faults *faults) {
    const Setting *mask = setting_find(group, "mask"), *map = setting_find(group, "background_map");
    const bool masks_gaps = setting_integer(group, "nan") == NAN_INTERPOLATE, varies = mask || map || masks_gaps;
    convolution->background = setting_real(group, "background");
    if (!varies && convolution->background == 0) return true;
    double *levels = varies ? ARENA_NEW(arena, double, all_samples(convolution)) : NULL;
    if (varies && !levels) return false;
    for (int64_t k = 0; levels && k < all_samples(convolution); k++) levels[k] = convolution->background;
    Arena scratch = {0};
    Error error;
    int64_t masked = 0;
    double mean = 0;
    const Setting *at_fault = mask && !apply_map(convolution, mask, true, levels, &scratch, &error)  ? mask
                              : map && !apply_map(convolution, map, false, levels, &scratch, &error) ? map
                              : !survey_input(convolution, masks_gaps, levels, &masked, &mean, &scratch, &error)
                                  ? setting_find(group, "input")
                                  : NULL;
    arena_free(&scratch);
    if (at_fault) {
        setting_fault(faults, at_fault, "%s", error.message);
        return false;
    }
    convolution->backgrounds = levels;
    convolution->first_estimate =
        mean > 0 ? ldexp(round(ldexp(mean, 7 - ilogb(mean))), ilogb(mean) - 7) : 0; // exact in either precision
    if (mask || masks_gaps)
        (2 * masked > all_samples(convolution) ? setting_note : setting_reading)(
            group, "%" PRId64 " of the input's %" PRId64 " samples are masked%s", masked, all_samples(convolution),
            mask ? ", since a mask is 0 only where the data are good" : "");
    if (mean == 0) setting_note(group, "no sample is above the background, so the result is 0");
    return true;
}

bool model_background(ConvolutionProblem *convolution, Arena *arena) {
    ImageModel *model = &convolution->model;
    const double weight = convolution->kernel_sizes[0].weight;
    model->background = weight * convolution->background;
    model->masked_ratio = 1 / weight;
    if (!convolution->backgrounds) return true;
    const int size = convolution->shape.real_bytes;
    void *rounded = arena_alloc(arena, all_samples(convolution), (size_t)size);
    for (int64_t k = 0; rounded && k < all_samples(convolution); k++)
        set_real(rounded, size, k,
                 convolution->backgrounds[k] == MASKED ? MASKED : weight * convolution->backgrounds[k]);
    model->backgrounds = rounded;
    return rounded;
}
