#include "solvers/one_shot/operand.h"

#include "solvers/random.h"
#include <float.h>
#include <inttypes.h>

#define MAX_STREAMED_ELEMENTS 1e13

enum { ELEMENTS_AT_ONCE = 1 << 20, RANDOM_INTEGERS = 256 };

const Key operand_keys[] = {
    ARRAY_FILE_MEMBERS(false),
    {"seed", KEY_INTEGER,
     .help = "In place of a file: random values with the given shape, in [0, 1), or 0 to 255 for int32.",
     .range = AT_LEAST(0)},
    {"value", KEY_REAL, .help = "In place of a file: this value everywhere, with the given shape."},
    {0},
};

void check_operand(const Setting *group, Faults *faults) {
    if (!group || group->kind != VALUE_GROUP) return;
    if (!setting_find(group, "file") && setting_find(group, "seed")) {
        setting_require_keys(group, "a random array", CHOICES("seed", "shape"), CHOICES("scale"), faults);
    } else if (!setting_find(group, "file") && setting_find(group, "value")) {
        setting_require_keys(group, "a constant array", CHOICES("value", "shape"), CHOICES("scale"), faults);
    } else {
        setting_require_keys(group, "an array without \"seed\" or \"value\"", CHOICES("file"),
                             CHOICES("dataset", "column", "index", "axes", "shape", "type", "byte_order", "scale"),
                             faults);
    }
}

typedef struct OperandSource {
    const Setting *group;
    OperandForm form;
    uint32_t use;
    ArrayStream stream; // without a path, the array is generated
} Source;

static bool find_shape(Source *source, Arena *arena, Operand *operand, Error *error) {
    if (setting_find(source->group, "file")) {
        if (!open_array_stream(source->group, arena, &source->stream, error)) return false;
        if (source->stream.is_complex) return FAIL(error, "is complex; save its parts as real arrays");
        operand->metadata = source->stream.array.metadata;
        for (; operand->rank < source->stream.array.rank; operand->rank++)
            operand->shape[operand->rank] = source->stream.array.shape[operand->rank];
    } else {
        FOR_EACH_CHILD(length, setting_find(source->group, "shape")) operand->shape[operand->rank++] = length->integer;
    }
    double count = 1;
    for (int k = 0; k < operand->rank; k++) count *= (double)operand->shape[k];
    if (count == 0) return FAIL(error, "is empty");
    if (operand->rank < source->form.least_rank || operand->rank > source->form.most_rank) {
        return FAIL(error, "has the shape %s, and must have %s", format_shape(operand->shape, operand->rank).text,
                    source->form.axes);
    }
    if (source->form.is_streamed && count > MAX_STREAMED_ELEMENTS)
        return FAIL(error, "has %.3g elements; make it smaller", count);
    if (!source->form.is_streamed &&
        !require_bytes("host memory", count * (double)element_size(operand->type), host_free_bytes(), error))
        return false;
    operand->count = (int64_t)count;
    return true;
}

static bool read_stretch(const Source *source, int64_t first, int64_t count, double *values, Error *error) {
    if (source->stream.path) return read_array_stream(&source->stream, first, count, values, error);
    const Setting *seed = setting_find(source->group, "seed");
    const double value = setting_real(source->group, "value"), scale = setting_real(source->group, "scale");
    const bool is_integer = source->form.type == ELEMENT_INT32;
    if (seed) fill_at_random((uint64_t)seed->integer, source->use, first, count, values);
#pragma omp parallel for schedule(static) if (count > 50000)
    for (int64_t k = 0; k < count; k++)
        values[k] = scale * (!seed ? value : is_integer ? (int)(RANDOM_INTEGERS * values[k]) : values[k]);
    return true;
}

static bool fits(double value, OperandForm form) {
    if (form.type == ELEMENT_INT32) return value >= INT32_MIN && value <= INT32_MAX && value == (int32_t)value;
    return fabs(value) <= (form.type == ELEMENT_FLOAT32 ? FLT_MAX : DBL_MAX) ||
           (form.may_lack_values && !isfinite(value));
}

// Widens the operand's range too. `target` is for the stretch's first element.
static bool store_stretch(const double *values, int64_t first, int64_t count, OperandForm form, void *target,
                          Operand *operand, Error *error) {
    int64_t misfit = count;
    double least = operand->least, most = operand->most;
#pragma omp parallel for schedule(static) reduction(min : misfit, least) reduction(max : most) if (count > 50000)
    for (int64_t k = 0; k < count; k++) {
        const double value = values[k];
        if (isfinite(value)) least = value < least ? value : least, most = value > most ? value : most;
        if (!fits(value, form)) {
            misfit = min_int64(misfit, k);
        } else if (form.type == ELEMENT_INT32) {
            ((int32_t *)target)[k] = (int32_t)value;
        } else if (form.type == ELEMENT_FLOAT32) {
            ((float *)target)[k] = (float)value;
        } else {
            ((double *)target)[k] = value;
        }
    }
    operand->least = least, operand->most = most, operand->peak = fmax(0, fmax(-least, most));
    return misfit == count || FAIL(error, "element %" PRId64 " is %.17g, which is %s", first + misfit, values[misfit],
                                   !isfinite(values[misfit])    ? "missing or not finite; fill it in first"
                                   : form.type == ELEMENT_INT32 ? "no int32; use elements = \"real\""
                                                                : "too large for single precision; use double");
}

// Without `values`, it only checks them.
static bool read_range(const Source *source, int64_t first, int64_t count, char *values, Operand *operand,
                       Error *error) {
    Arena scratch = {0};
    const int64_t at_once = min_int64(count, ELEMENTS_AT_ONCE), size = (int64_t)element_size(operand->type);
    double *wide = ARENA_NEW(&scratch, double, at_once);
    char *unkept = ARENA_NEW(&scratch, char, values ? 0 : at_once *size);
    bool ok = arena_ok(&scratch, error);
    for (int64_t done = 0; ok && done < count; done += at_once) {
        const int64_t length = min_int64(at_once, count - done);
        ok = read_stretch(source, first + done, length, wide, error) &&
             store_stretch(wide, first + done, length, source->form, values ? values + done * size : unkept, operand,
                           error);
    }
    arena_free(&scratch);
    return ok;
}

bool read_operand(const Operand *operand, int64_t first, int64_t count, void *values, Error *error) {
    Operand unchanged = *operand;
    return read_range(operand->source, first, count, values, &unchanged, error);
}

static bool read_values(const Source *source, Arena *arena, Operand *operand, Error *error) {
    if (!source->form.is_streamed) operand->values = arena_alloc(arena, operand->count, element_size(operand->type));
    operand->has_whole_file = source->stream.array.values;
    return arena_ok(arena, error) && read_range(source, 0, operand->count, operand->values, operand, error) &&
           (operand->type != ELEMENT_FLOAT32 || operand->peak == 0 || operand->peak >= FLT_MIN ||
            FAIL(error,
                 "its largest magnitude is %.3g, which is too small for single precision; use double, or \"scale\"",
                 operand->peak));
}

bool load_operand(const Setting *group, OperandForm form, uint32_t use, Arena *arena, Operand *operand,
                  Faults *faults) {
    Source *source = ARENA_NEW(arena, Source, 1);
    if (source) *source = (Source){.group = group, .form = form, .use = use};
    Error error;
    *operand = (Operand){.type = form.type, .source = source, .least = INFINITY, .most = -INFINITY};
    if (arena_ok(arena, &error) && source && find_shape(source, arena, operand, &error) &&
        read_values(source, arena, operand, &error))
        return true;
    setting_fault(faults, group, "%s", error.message);
    return false;
}
