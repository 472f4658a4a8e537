#include "solvers/io/arrays/array_conventions.h"

#include "solvers/io/text/text.h"
#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// Fortran pads text with blanks.
static Label read_text(Attributes attributes, const char *name) {
    Label text = {""}, trimmed = {""};
    if (!attributes.read_text(attributes.variable, name, &text)) return trimmed;
    text_append(trimmed.text, sizeof trimmed.text, "%s", text.text + strspn(text.text, " "));
    for (size_t end = strlen(trimmed.text); end > 0 && trimmed.text[end - 1] == ' ';) trimmed.text[--end] = '\0';
    return trimmed;
}

// As "-999" or "0, 100". The values stay as they are unless the whole text is `most` numbers or fewer.
static int parse_numbers(Label text, int most, double *values) {
    double parsed[MAX_MISSING_VALUES];
    int count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text.text, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
        if (count == most || !parse_real(word, &parsed[count])) return 0;
        count++;
    }
    memcpy(values, parsed, (size_t)count * sizeof *values);
    return count;
}

// Words in place of numbers are a fault, unless there is a list to add the attribute's name to.
static bool read_numbers(Attributes attributes, const char *name, int least, int most, double *values,
                         AttributeInfo *info, Label *ignored, Error *error) {
    Label text = {""};
    bool ok = true;
    if (attributes.read_text(attributes.variable, name, &text)) {
        *info = (AttributeInfo){parse_numbers(text, most, values)};
        if (info->count == 0 && ignored)
            text_append(ignored->text, sizeof ignored->text, "%s%s", ignored->text[0] ? ", " : "", name);
        ok = info->count > 0 || ignored;
    } else {
        ok = attributes.read_numbers(attributes.variable, name, most, values, info);
    }
    return (ok && (info->count == 0 || info->count >= least)) || FAIL(error, "its attribute %s is not %s", name,
                                                                      most == 1       ? "one number"
                                                                      : least == most ? "two numbers"
                                                                                      : "a few numbers");
}

static double wrapped(const Conventions *conventions, double value) {
    const double span = conventions->wrap_span;
    return (span > 0 && value < 0) || (span < 0 && value >= -span / 2) ? value + span : value;
}

static double as_stored(const Conventions *conventions, double value) {
    // A value that was declared in double still stands in the data as a float.
    if (conventions->is_single) return fabs(value) <= FLT_MAX ? (float)value : value;
    return wrapped(conventions, value);
}

static bool fits_type(const Conventions *conventions, double limit) {
    return isinf(limit) ||
           (limit == round(limit) && limit >= conventions->type_range[0] && limit <= conventions->type_range[1]);
}

static bool read_valid_range(Attributes attributes, Conventions *conventions, Error *error) {
    double *valid = conventions->valid;
    Label *ignored = &conventions->ignored;
    AttributeInfo least, most, both;
    if (!read_numbers(attributes, "valid_min", 1, 1, &valid[0], &least, ignored, error) ||
        !read_numbers(attributes, "valid_max", 1, 1, &valid[1], &most, ignored, error) ||
        !read_numbers(attributes, "valid_range", 2, 2, valid, &both, ignored, error))
        return false;
    const bool are_real = attributes.integer_bytes > 0 && (least.is_real || most.is_real || both.is_real);
    for (int k = 0; k < 2; k++) {
        if (isnan(valid[k])) valid[k] = k ? INFINITY : -INFINITY;
        if (!are_real) valid[k] = as_stored(conventions, valid[k]);
    }
    if (are_real && (conventions->scale != 1 || conventions->offset != 0)) {
        const bool fit = fits_type(conventions, valid[0]) && fits_type(conventions, valid[1]);
        conventions->limits = fit ? LIMITS_LIKELY_STORED : LIMITS_LIKELY_UNPACKED;
    }
    return true;
}

static bool read_integer_type(Attributes attributes, Conventions *conventions, Error *error) {
    Label mark = {""};
    AttributeInfo info;
    if (!attributes.read_text(attributes.variable, "_Unsigned", &mark) &&
        !attributes.read_numbers(attributes.variable, "_Unsigned", 0, &(double){0}, &info))
        return FAIL(error, "its attribute _Unsigned is not text");
    const double span = ldexp(1, 8 * attributes.integer_bytes);
    const bool is_flipped = strcasecmp(mark.text, attributes.is_signed ? "true" : "false") == 0;
    if (is_flipped) conventions->wrap_span = attributes.is_signed ? span : -span;
    conventions->type_range[0] = attributes.is_signed != is_flipped ? -span / 2 : 0;
    conventions->type_range[1] = conventions->type_range[0] + span - 1;
    return true;
}

bool read_conventions(Attributes attributes, Conventions *conventions, Error *error) {
    static const char *const unit_names[] = {"units", "unit", "Units", "Unit", "UNITS", NULL};
    for (const char *const *name = unit_names; *name && !conventions->unit.text[0]; name++)
        conventions->unit = read_text(attributes, *name);
    conventions->standard_name = read_text(attributes, "standard_name");
    conventions->axis = read_text(attributes, "axis");
    conventions->positive = read_text(attributes, "positive");
    conventions->is_single = attributes.is_single;
    if (attributes.integer_bytes > 0 && !read_integer_type(attributes, conventions, error)) return false;
    // The default of the type as stored lies in the middle of the other type's range, among ordinary values.
    conventions->missing[0] = conventions->wrap_span == 0 ? attributes.default_fill : NAN;
    Label *ignored = &conventions->ignored;
    AttributeInfo info, missing;
    if (!read_numbers(attributes, "scale_factor", 1, 1, &conventions->scale, &info, NULL, error) ||
        !read_numbers(attributes, "add_offset", 1, 1, &conventions->offset, &info, NULL, error) ||
        !read_numbers(attributes, "_FillValue", 1, 1, &conventions->missing[0], &info, ignored, error) ||
        !read_numbers(attributes, "missing_value", 1, MAX_MISSING_VALUES, &conventions->missing[1], &missing, ignored,
                      error))
        return false;
    conventions->missing_count = 1 + missing.count;
    for (int k = 0; k < conventions->missing_count; k++) {
        conventions->missing[k] = as_stored(conventions, conventions->missing[k]);
        if (conventions->missing[k] == wrapped(conventions, conventions->plain_fill)) conventions->plain_fill = 0;
    }
    return read_valid_range(attributes, conventions, error);
}

static bool is_fill(const Conventions *conventions, double value) {
    bool is_listed = false;
    for (int k = 0; k < conventions->missing_count; k++) is_listed |= value == conventions->missing[k];
    return is_listed;
}

static bool is_outside(const double limits[2], double value) { return value < limits[0] || value > limits[1]; }

// By the conventions the limits apply before unpacking. NCEP's reanalyses and their like mean the unpacked values,
// which shows in that hardly a stored number lies within them.
void settle_limits(Conventions *conventions, int64_t count, const double *sample) {
    const double first = (conventions->valid[0] - conventions->offset) / conventions->scale,
                 second = (conventions->valid[1] - conventions->offset) / conventions->scale;
    // Packing has rounded the values, and may have carried them past a limit.
    const double packed[2] = {round(fmin(first, second)), round(fmax(first, second))};
    int64_t kept_as_stored = 0, kept_as_unpacked = 0;
    for (int64_t k = 0; k < count; k++) {
        const double value = wrapped(conventions, sample[k]);
        const bool is_flag = value <= conventions->type_range[0] || value >= conventions->type_range[1];
        if (is_flag || is_fill(conventions, value)) continue;
        kept_as_stored += !is_outside(conventions->valid, value);
        kept_as_unpacked += !is_outside(packed, value);
    }
    const bool are_unpacked = conventions->limits == LIMITS_LIKELY_STORED ? kept_as_unpacked > 10 * kept_as_stored
                                                                          : kept_as_unpacked >= kept_as_stored;
    conventions->limits = are_unpacked ? LIMITS_UNPACKED : LIMITS_STORED;
    if (are_unpacked) memcpy(conventions->valid, packed, sizeof packed);
}

void count_missing(const Conventions *conventions, int64_t count, const double *values, MissingCounts *counts) {
    int64_t not_numbers = 0, plain_fills = 0, filled = 0, invalid = 0;
#pragma omp parallel for schedule(static) reduction(+ : not_numbers) if (count >= FEWEST_SHARED_VALUES)
    for (int64_t k = 0; k < count; k++) not_numbers += isnan(values[k]) != 0;
    for (int64_t k = 0; conventions->plain_fill != 0 && k < count; k++)
        plain_fills += values[k] == conventions->plain_fill;
    for (int64_t k = 0; conventions->missing_count > 0 && k < count; k++) {
        const double value = wrapped(conventions, values[k]);
        const bool is_listed = is_fill(conventions, value);
        filled += is_listed, invalid += !is_listed && is_outside(conventions->valid, value);
    }
    counts->not_numbers += not_numbers, counts->plain_fills += plain_fills;
    counts->filled += filled, counts->invalid += invalid;
}

void unpack_values(const Conventions *conventions, double scale, int64_t count, double *values) {
    const Conventions own = *conventions; // which no store to `values` can change
    for (int64_t k = 0; own.wrap_span != 0 && k < count; k++) values[k] = wrapped(&own, values[k]);
    for (int item = 0; item < own.missing_count; item++) {
        for (int64_t k = 0; !isnan(own.missing[item]) && k < count; k++)
            values[k] = values[k] == own.missing[item] ? NAN : values[k];
    }
    if (own.valid[0] > -INFINITY || own.valid[1] < INFINITY) {
#pragma omp parallel for schedule(static) firstprivate(own) if (count >= FEWEST_SHARED_VALUES)
        for (int64_t k = 0; k < count; k++) values[k] = is_outside(own.valid, values[k]) ? NAN : values[k];
    }
    const double factor = own.scale, offset = own.offset;
#pragma omp parallel for schedule(static) firstprivate(factor, offset, scale) if (count >= FEWEST_SHARED_VALUES)
    for (int64_t k = 0; k < count; k++) values[k] = scale * (values[k] * factor + offset);
}
