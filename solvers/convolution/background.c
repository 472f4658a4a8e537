// Richardson-Lucy's background and mask.
#include "solvers/convolution/parts.h"

#include <inttypes.h>
#include <string.h>

enum { SAMPLES_AT_ONCE = 1 << 16 };

// Noise puts about half of the dark samples under a true background, and photon counts up to two thirds.
#define MOST_UNDER_BACKGROUND 0.75

static int64_t all_samples(const ConvolutionProblem *convolution) {
    return convolution->shape.inputs * input_samples(&convolution->shape);
}

// A map has the input's shape, or only its last axes, and then serves every input of a stack.
static bool open_map(const ConvolutionProblem *convolution, const Setting *group, Arena *arena, ArrayStream *stream,
                     Error *error) {
    if (!open_array_stream(group, arena, stream, error)) return false;
    const FileArray *map = &stream->array, *input = &convolution->stream.array;
    if (stream->is_complex || map->rank < convolution->rank || map->rank > input->rank ||
        memcmp(map->shape, input->shape + input->rank - map->rank, (size_t)map->rank * sizeof *map->shape) != 0)
        return FAIL(error, "it is %s%s, and must be real with the shape of the input, %s%s",
                    stream->is_complex ? "complex " : "", format_shape(map->shape, map->rank).text,
                    format_shape(input->shape, input->rank).text,
                    input->rank > convolution->rank ? ", or of one entry of its stack" : "");
    return true;
}

// `values` is scratch.
static bool apply_map(const ArrayStream *map, bool is_mask, int64_t level_count, double *levels, double *values,
                      Error *error) {
    for (int64_t first = 0; first < map->array.count; first += SAMPLES_AT_ONCE) {
        const int64_t count = min_int64(SAMPLES_AT_ONCE, map->array.count - first);
        if (!read_array_stream(map, first, count, values, error)) return false;
        for (int64_t copy = first; copy < level_count; copy += map->array.count) {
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

// Returns the setting that is at fault, or NULL.
static const Setting *load_maps(ConvolutionProblem *convolution, const Setting *group, Arena *arena, Arena *scratch,
                                Error *error) {
    enum { MASK, MAP, KINDS };
    const Setting *settings[KINDS] = {setting_find(group, "mask"), setting_find(group, "background_map")};
    ArrayStream streams[KINDS];
    int64_t count = 0;
    for (int k = 0; k < KINDS; k++) {
        if (settings[k] && !open_map(convolution, settings[k], scratch, &streams[k], error)) return settings[k];
        if (settings[k]) count = max_int64(count, streams[k].array.count);
    }
    if (count == 0) return NULL;
    double *levels = ARENA_NEW(arena, double, count), *values = ARENA_NEW(scratch, double, SAMPLES_AT_ONCE);
    if (!arena_ok(arena, error) || !arena_ok(scratch, error)) return group;
    for (int64_t k = 0; k < count; k++) levels[k] = convolution->background;
    for (int k = 0; k < KINDS; k++) {
        if (settings[k] && !apply_map(&streams[k], k == MASK, count, levels, values, error)) return settings[k];
    }
    convolution->backgrounds = levels, convolution->background_count = count;
    return NULL;
}

// `value` is the sample as its file has it.
static double level_at(const ConvolutionProblem *convolution, int64_t sample, double value) {
    return convolution->masks_gaps && !isfinite(value) ? MASKED
           : convolution->backgrounds ? convolution->backgrounds[sample % convolution->background_count]
                                      : convolution->background;
}

bool read_backgrounds(const ConvolutionProblem *convolution, int64_t first, int64_t count, double *levels,
                      Error *error) {
    const bool has_gaps = convolution->masks_gaps && convolution->stream.path;
    if (has_gaps && !read_array_stream(&convolution->stream, first, count, levels, error)) return false;
    for (int64_t k = 0; k < count; k++) levels[k] = level_at(convolution, first + k, has_gaps ? levels[k] : 0);
    return true;
}

// Counts the masked samples, and finds the mean of what the others have above their background. Those `under` it leave
// out zeros, which most counts are where the background is a fraction of a photon.
static bool survey_input(const ConvolutionProblem *convolution, int64_t *masked, int64_t *under, double *mean,
                         Arena *arena, Error *error) {
    double *values = ARENA_NEW(arena, double, SAMPLES_AT_ONCE);
    if (!arena_ok(arena, error)) return false;
    ConvolutionProblem unmasked = *convolution;
    unmasked.backgrounds = NULL, unmasked.masks_gaps = false;
    const int64_t total = all_samples(convolution);
    for (int64_t first = 0; first < total; first += SAMPLES_AT_ONCE) {
        const int64_t count = min_int64(SAMPLES_AT_ONCE, total - first);
        if (!read_input(&unmasked, first, count, values, error)) return false;
        for (int64_t k = 0; k < count; k++) {
            const double level = level_at(convolution, first + k, values[k]);
            *masked += level == MASKED;
            *under += level > 0 && values[k] != 0 && values[k] < (1 - 1e-6) * level;
            if (level != MASKED && isfinite(values[k]) && values[k] > level)
                *mean += (values[k] - level) / (double)total;
        }
    }
    *mean *= (double)total / (double)max_int64(1, total - *masked);
    return *masked < total || FAIL(error, "all its samples are masked; a mask is 0 where the data are good");
}

bool load_background(ConvolutionProblem *convolution, const Setting *group, Arena *arena, Faults *faults) {
    convolution->masks_gaps = setting_integer(group, "nan") == NAN_INTERPOLATE;
    convolution->background = setting_real(group, "background");
    Arena scratch = {0};
    Error error;
    int64_t masked = 0, under = 0;
    double mean = 0;
    const Setting *at_fault = load_maps(convolution, group, arena, &scratch, &error);
    const bool has_any = has_backgrounds(convolution) || convolution->background != 0;
    if (!at_fault && has_any && !survey_input(convolution, &masked, &under, &mean, &scratch, &error))
        at_fault = setting_find(group, "input");
    arena_free(&scratch);
    if (at_fault) setting_fault(faults, at_fault, "%s", error.message);
    if (at_fault || !has_any) return !at_fault;
    convolution->first_estimate =
        mean > 0 ? ldexp(round(ldexp(mean, 7 - ilogb(mean))), ilogb(mean) - 7) : 0; // exact in either precision
    const bool has_mask = setting_find(group, "mask");
    if (has_mask || convolution->masks_gaps)
        (2 * masked > all_samples(convolution) ? setting_note : setting_reading)(
            group, "%" PRId64 " of the input's %" PRId64 " samples are masked%s", masked, all_samples(convolution),
            has_mask ? ", since a mask is 0 only where the data are good" : "");
    if (mean == 0) setting_note(group, "no sample is above the background, so the result is 0");
    const double share = (double)under / (double)(all_samples(convolution) - masked);
    if (mean > 0 && share > MOST_UNDER_BACKGROUND)
        setting_note(group,
                     "the background is above %.3g%% of the input's samples, so the result loses light; lower it to "
                     "the mean of a dark region",
                     100 * share);
    return true;
}

bool round_backgrounds(const ConvolutionProblem *convolution, int64_t first, int64_t count, void *rounded,
                       Error *error) {
    const double weight = convolution->kernel_sizes[0].weight;
    Arena arena = {0};
    double *levels = ARENA_NEW(&arena, double, SAMPLES_AT_ONCE);
    bool ok = arena_ok(&arena, error);
    for (int64_t done = 0; ok && done < count; done += SAMPLES_AT_ONCE) {
        const int64_t now = min_int64(SAMPLES_AT_ONCE, count - done);
        ok = read_backgrounds(convolution, first + done, now, levels, error);
        for (int64_t k = 0; ok && k < now; k++)
            set_real(rounded, convolution->shape.real_bytes, done + k,
                     levels[k] == MASKED ? MASKED : weight * levels[k]);
    }
    arena_free(&arena);
    return ok;
}
