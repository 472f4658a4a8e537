#include "solvers/io/arrays/array_export.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include <float.h>
#include <string.h>
#include <strings.h>

enum { SAMPLES_AT_ONCE = 1 << 18 };

#define BIT(type) (1U << SAMPLE_##type)
#define IMAGE_TYPES (BIT(FLOAT32) | BIT(FLOAT64) | BIT(UINT8) | BIT(INT16) | BIT(UINT16) | BIT(INT32))

const ArrayFormat array_formats[] = {
    {.name = "npy", .endings = CHOICES(".npy"), .types = IMAGE_TYPES | BIT(INT64), .writer = &npy_writer},
    {.name = "fits",
     .endings = CHOICES(".fits", ".fit", ".fts"),
     .types = IMAGE_TYPES | BIT(INT64),
     .writer = &fits_writer},
    {.name = "tiff", .endings = CHOICES(".tif", ".tiff"), .types = IMAGE_TYPES, .writer = &tiff_writer},
    {.name = "wav",
     .endings = CHOICES(".wav"),
     .usual_arrays = CHOICES("traces"),
     .types = BIT(FLOAT32) | BIT(INT16) | BIT(INT24) | BIT(INT32),
     .has_full_scale = true,
     .writer = &wav_writer},
    {.name = "segy",
     .endings = CHOICES(".sgy", ".segy"),
     .usual_arrays = CHOICES("traces", "image"),
     .types = BIT(FLOAT32),
     .writer = &segy_writer},
};

const int array_format_count = COUNT_OF(array_formats);

const SampleTraits sample_traits[SAMPLE_TYPE_COUNT] = {
    [SAMPLE_FLOAT32] = {"float32", 4, 'f', -FLT_MAX, FLT_MAX},
    [SAMPLE_FLOAT64] = {"float64", 8, 'f', -DBL_MAX, DBL_MAX},
    [SAMPLE_UINT8] = {"uint8", 1, 'u', 0, UINT8_MAX},
    [SAMPLE_INT16] = {"int16", 2, 'i', INT16_MIN, INT16_MAX},
    [SAMPLE_UINT16] = {"uint16", 2, 'u', 0, UINT16_MAX},
    [SAMPLE_INT24] = {"int24", 4, 'i', -0x1p23, 0x1p23 - 1},
    [SAMPLE_INT32] = {"int32", 4, 'i', INT32_MIN, INT32_MAX},
    [SAMPLE_INT64] = {"int64", 8, 'i', -0x1p63, 0x1p63 - 1024}, // the last double under 2^63
};

const ArrayFormat *find_array_format(const char *name) {
    for (const ArrayFormat *format = array_formats; format < array_formats + array_format_count; format++) {
        if (strcasecmp(format->name, name) == 0) return format;
    }
    return NULL;
}

const ArrayFormat *array_format_of_path(const char *path) {
    for (const ArrayFormat *format = array_formats; format < array_formats + array_format_count; format++) {
        for (const char *const *ending = format->endings; *ending; ending++) {
            if (text_ends_with(path, *ending)) return format;
        }
    }
    return NULL;
}

bool choose_sample_type(const ArrayFormat *format, const ArrayInfo *info, const char *wanted, SampleType *type,
                        Error *error) {
    static const SampleType of_element[] = {[ELEMENT_FLOAT64] = SAMPLE_FLOAT64,
                                            [ELEMENT_FLOAT32] = SAMPLE_FLOAT32,
                                            [ELEMENT_INT64] = SAMPLE_INT64,
                                            [ELEMENT_INT32] = SAMPLE_INT32,
                                            [ELEMENT_BYTE] = SAMPLE_UINT8};
    const ElementType own = info->type;
    if (!wanted) {
        *type = format->types >> of_element[own] & 1 && !format->has_full_scale ? of_element[own]
                : format->types & BIT(FLOAT64)                                  ? SAMPLE_FLOAT64
                                                                                : SAMPLE_FLOAT32;
        return true;
    }
    Label known = {""};
    for (*type = 0; *type < SAMPLE_TYPE_COUNT; (*type)++) {
        if (!(format->types >> *type & 1) || (info->is_complex && sample_traits[*type].kind != 'f')) continue;
        if (strcasecmp(sample_traits[*type].name, wanted) == 0) return true;
        text_append(known.text, sizeof known, "%s%s", known.text[0] ? ", " : "", sample_traits[*type].name);
    }
    return FAIL(error, "the format %s cannot hold %s as \"%s\"; choose among %s", format->name, info->name, wanted,
                known.text);
}

static void store_sample(double value, SampleType type, void *samples, int64_t k) {
    switch (type) {
    case SAMPLE_FLOAT32: ((float *)samples)[k] = (float)value; break;
    case SAMPLE_UINT8: ((uint8_t *)samples)[k] = (uint8_t)value; break;
    case SAMPLE_INT16: ((int16_t *)samples)[k] = (int16_t)value; break;
    case SAMPLE_UINT16: ((uint16_t *)samples)[k] = (uint16_t)value; break;
    case SAMPLE_INT24:
    case SAMPLE_INT32: ((int32_t *)samples)[k] = (int32_t)value; break;
    case SAMPLE_INT64: ((int64_t *)samples)[k] = (int64_t)value; break;
    default: ((double *)samples)[k] = value;
    }
}

void make_samples(const double *values, int64_t count, double gain, SampleType type, void *samples,
                  SampleLosses *losses) {
    const SampleTraits *traits = &sample_traits[type];
    const bool is_real = traits->kind == 'f';
    for (int64_t k = 0; k < count; k++) {
        double value = is_real ? gain * values[k] : rint(gain * values[k]);
        if (!is_real && isnan(value)) {
            losses->not_numbers++;
            value = 0;
        } else if ((value < traits->least || value > traits->most) && !(is_real && isinf(value))) {
            losses->least = losses->clipped > 0 ? fmin(losses->least, values[k]) : values[k];
            losses->most = losses->clipped > 0 ? fmax(losses->most, values[k]) : values[k];
            losses->clipped++;
            value = value < 0 ? traits->least : traits->most;
        }
        store_sample(value, type, samples, k);
    }
}

bool for_each_piece_of(const ExportedArray *array,
                       bool (*put)(void *file, int64_t first, int64_t count, void *samples, Error *error), void *file,
                       Error *error) {
    const int64_t total = array_elements(&array->info);
    Arena arena = {0};
    void *samples = arena_alloc(&arena, min_int64(total, SAMPLES_AT_ONCE), (size_t)sample_traits[array->type].bytes);
    bool ok = arena_ok(&arena, error);
    for (int64_t first = 0; ok && first < total; first += SAMPLES_AT_ONCE) {
        const int64_t count = min_int64(SAMPLES_AT_ONCE, total - first);
        ok = array->read(array, first, count, samples, error) && put(file, first, count, samples, error);
    }
    arena_free(&arena);
    return ok;
}

bool refuse_complex(const ArrayInfo *info, Error *error) {
    return !info->is_complex || FAIL(error, "%s is complex, which of these formats only .npy can hold", info->name);
}

bool is_time_axis(const Axis *axis) { return axis->unit && strcmp(axis->unit, "s") == 0 && axis->spacing > 0; }
