// Whether a kernel from a file lies on the input's grid: with the same spacing, and with its peak at the centre.
#include "solvers/convolution/parts.h"

#include "solvers/io/arrays/header_cards.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

// Files round their pixel sizes, often to two digits.
#define SPACING_TOLERANCE 0.02

// In samples. A symmetric kernel of even length is half a sample off either centre, which has no cure.
#define NOTED_OFFSET 0.6

typedef struct {
    double size; // 0 if the file does not say
    Label unit;
    bool is_binding; // TIFF, recordings and SEG-Y, whose spacings a deck must overrule
} Spacing;

// `back` counts the axes from the last, which is 1, as FITS does.
static Spacing spacing_of(const FileArray *array, int back) {
    Spacing spacing = {0};
    if (!array->metadata) return spacing;
    const Axis *axis = &array->metadata->axes[array->rank - back];
    if (axis->unit) text_append(spacing.unit.text, sizeof(Label), "%s", axis->unit);
    if (axis->spacing != 0) {
        spacing.size = fabs(axis->spacing), spacing.is_binding = true;
    } else if (axis->points && axis->length > 1) {
        spacing.size = fabs(axis->points[axis->length - 1] - axis->points[0]) / (double)(axis->length - 1);
    } else if (array->metadata->fits_headers) {
        spacing.size = fits_pixel_size(array->metadata->fits_headers, back, &spacing.unit);
    }
    return spacing;
}

// The kernel's over the input's, or 0 if they cannot be compared.
static double ratio_of(const Spacing *kernel, const Spacing *input) {
    if (kernel->size == 0 || input->size == 0) return 0;
    double factor = strcmp(kernel->unit.text, input->unit.text) == 0;
    Error ignored; // without UDUNITS's database, only like units are compared
    if (factor == 0 && kernel->unit.text[0] && input->unit.text[0] &&
        !find_unit_factor(kernel->unit.text, input->unit.text, &factor, &ignored))
        return 0;
    return factor * kernel->size / input->size;
}

static Path spacing_text(const Spacing *spacing, bool is_rate) {
    return is_rate ? format_path("%.7g Hz", 1 / spacing->size)
                   : format_path("%.4g%s%s", spacing->size, spacing->unit.text[0] ? " " : "", spacing->unit.text);
}

bool match_spacings(const ConvolutionProblem *convolution, Setting *group, const FileArray *kernel, double sample_rate,
                    Arena *arena, Error *error) {
    Path list = {""};
    bool is_binding = false, is_rate = false;
    for (int back = convolution->rank; back >= 1; back--) {
        const Spacing own = spacing_of(kernel, back),
                      input = sample_rate > 0 ? (Spacing){.size = 1 / sample_rate, .unit = {"s"}, .is_binding = true}
                                              : spacing_of(&convolution->stream.array, back);
        const double ratio = kernel->shape[kernel->rank - back] > 1 ? ratio_of(&own, &input) : 0;
        if (!(ratio > 0) || fabs(ratio - 1) <= SPACING_TOLERANCE) continue;
        is_binding |= own.is_binding || input.is_binding;
        is_rate = sample_rate > 0 && strcmp(own.unit.text, "s") == 0;
        text_append(list.text, sizeof list, "%s%s against %s", list.text[0] ? ", " : "",
                    spacing_text(&own, is_rate).text, spacing_text(&input, is_rate).text);
        if (convolution->rank > 1) text_append(list.text, sizeof list, " along %c", "xyz"[back - 1]);
    }
    if (!list.text[0]) return true;
    error_set(error, "its %s differs from the input's (%s), and it is applied sample for sample; resample it to match",
              is_rate ? "sample rate" : "spacing", list.text);
    if (is_binding && !setting_or(arena, group, "strict", "true")) return false;
    if (setting_find(group, "strict")) return deck_overrules_file(group, error);
    setting_note(group, "kernel: %s", error->message);
    return true;
}

// The centroid of what lies above half of the peak. Unlike the largest sample, it is steady under noise, and is in the
// middle of a ring or a streak.
static bool locate_peak(const FileArray *kernel, double place[MAX_FILE_AXES]) {
    double peak = 0, total = 0;
    for (int64_t k = 0; k < kernel->count; k++) peak = fmax(peak, kernel->values[k]);
    if (peak == 0) return false;
    for (int64_t k = 0; k < kernel->count; k++) {
        const double weight = kernel->values[k] / peak - 0.5;
        if (weight <= 0) continue;
        total += weight;
        int64_t rest = k;
        for (int axis = kernel->rank - 1; axis >= 0; rest /= kernel->shape[axis--])
            place[axis] += weight * (double)(rest % kernel->shape[axis]);
    }
    for (int axis = 0; axis < kernel->rank; axis++) place[axis] /= total;
    return true;
}

void note_off_centre_peak(const Setting *group, const FileArray *kernel, bool starts_late) {
    double place[MAX_FILE_AXES] = {0};
    if (!locate_peak(kernel, place)) return;
    int64_t peak[MAX_FILE_AXES], centre[MAX_FILE_AXES], shift[MAX_FILE_AXES];
    bool is_off = false, has_other_centre = true;
    for (int axis = 0; axis < kernel->rank; axis++) {
        const int64_t other = (kernel->shape[axis] - starts_late) / 2;
        centre[axis] = (kernel->shape[axis] - 1 + starts_late) / 2;
        peak[axis] = fabs(place[axis] - (double)centre[axis]) > NOTED_OFFSET ? llround(place[axis]) : centre[axis];
        shift[axis] = centre[axis] - peak[axis];
        is_off |= shift[axis] != 0;
        has_other_centre &= fabs(place[axis] - (double)other) <= NOTED_OFFSET;
    }
    if (!is_off) return;
    setting_note(group, "the kernel peaks at %s and its centre is taken as %s, so the result moves by %s samples; %s",
                 format_shape(peak, kernel->rank).text, format_shape(centre, kernel->rank).text,
                 format_shape(shift, kernel->rank).text,
                 !has_other_centre ? "crop or pad the kernel to put its peak in the middle"
                 : starts_late     ? "set centering = \"signal\""
                                   : "set centering = \"ndimage\"");
}
