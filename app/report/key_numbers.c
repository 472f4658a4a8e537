// The few numbers that sum up a result. Like its pictures, they follow from the names of what it holds, so a result of
// any release has them.
#include "app/report/pictures.h"

#include "app/job/interrupt.h"
#include "app/output/json.h"
#include "app/output/tables.h"
#include "app/report/replicas.h"
#include "app/report/scale.h"
#include "validation/compare/result_paths.h"
#include <inttypes.h>
#include <string.h>

enum { ROWS_AT_ONCE = 4096 };

// An array is read through for its range if it has at most this many elements for each that a picture may hold.
enum { MAX_ELEMENTS_A_PIXEL = 16 };

typedef enum {
    TAKE_FINAL, // or the last stage's mean, if it has one
    TAKE_PEAK,
    TAKE_CHANGE, // as a share of its first value
} Take;

typedef struct {
    const char *series, *name;
    Take take;
    const char *only_with; // another series; may be NULL
} KnownSeries;

// In order of interest.
static const KnownSeries known_series[] = {
    {.series = "temperature", .name = "temperature"},
    {.series = "rmsd", .name = "RMSD"},
    {.series = "density", .name = "density"},
    {.series = "pressure", .name = "pressure"},
    {.series = "potential_energy", .name = "potential energy", .only_with = "temperature"},
    {.series = "w_max", .name = "peak updraft", .take = TAKE_PEAK},
    {.series = "w_min", .name = "peak downdraft", .take = TAKE_PEAK},
    {.series = "theta_pert_min", .name = "lowest θ′"},
    {.series = "rain_mass", .name = "fallen rain", .take = TAKE_PEAK},
    {.series = "total_energy", .name = "energy change", .take = TAKE_CHANGE, .only_with = "mass"},
    {.series = "theta_pert_max", .name = "highest θ′"},
    {.series = "speed_max", .name = "peak speed", .take = TAKE_PEAK},
    {.series = "h_min", .name = "least depth"},
    {.series = "energy", .name = "energy change", .take = TAKE_CHANGE},
    {.series = "enstrophy", .name = "enstrophy change", .take = TAKE_CHANGE},
    {.series = "p_max", .name = "highest pressure"},
    {.series = "p_min", .name = "lowest pressure"},
    {.series = "mean", .name = "mean"},
    {.series = "minimum", .name = "minimum"},
    {.series = "maximum", .name = "maximum"},
};

// Of a stretch of values.
typedef struct {
    double first, last, mean;
    Span span;
} Tally;

typedef struct {
    Canvas *canvas;
    int64_t rows; // of every series
    Error *error;
} Reader;

static Path path_of(const char *series) { return format_path(SERIES_GROUP "/%s", series); }
static bool has_series(const Reader *reader, const char *name) {
    return h5_exists(reader->canvas->file, path_of(name).text);
}

static Label label_of(const char *prefix, const char *name) {
    Label label = {""};
    text_append(label.text, sizeof label, "%s%s", prefix, name);
    return label;
}

static void add(const Reader *reader, KeyNumber number) { cover_add_number(&reader->canvas->cover, number); }

static bool read_rows(const Reader *reader, const char *series, int64_t first, int64_t count, double *values) {
    note_progress();
    return h5_read(reader->canvas->file, path_of(series).text, (H5Block){.axes = 1, .first = {first}, .count = {count}},
                   ELEMENT_FLOAT64, count, values, reader->error);
}

static bool read_final(const Reader *reader, const char *series, double *value) {
    return read_rows(reader, series, reader->rows - 1, 1, value);
}

// Every row from `first` on counts, since a sample could miss a peak.
static bool tally_series(const Reader *reader, const char *series, int64_t first, Tally *tally) {
    *tally = (Tally){.span = EMPTY_SPAN};
    for (int64_t row = first; row < reader->rows; row += ROWS_AT_ONCE) {
        double values[ROWS_AT_ONCE];
        const int64_t count = min_int64(ROWS_AT_ONCE, reader->rows - row);
        if (!read_rows(reader, series, row, count, values)) return false;
        if (row == first) tally->first = values[0];
        tally->last = values[count - 1];
        for (int64_t k = 0; k < count; k++) {
            span_include(&tally->span, values[k], false);
            tally->mean += values[k] / (double)(reader->rows - first);
        }
    }
    return true;
}

static double peak_of(Span span) { return -span.least > span.most ? span.least : span.most; }

static void add_share(const Reader *reader, Label name, double change, double scale, Label unit) {
    const double percent = 100 * change / fabs(scale);
    if (!isfinite(percent)) return;
    add(reader, (KeyNumber){.name = name,
                            .unit = unit,
                            .text = label_of(percent > 0 ? "+" : "", brief_number(percent, 2).text),
                            .value = percent});
}

static void add_average(const Reader *reader, Label name, const json_t *average) {
    const double mean = number_at(average, "mean"), error = number_at(average, "error");
    if (isnan(mean)) return;
    KeyNumber number = {.name = name,
                        .unit = raise_exponents(text_at(average, "unit")),
                        .text = with_minus_signs(format_with_error(mean, error).text),
                        .value = mean,
                        .doubt = text_at(average, "warning")};
    if (!isnan(error)) text_append(number.text.text, sizeof(Label), " ± %s", brief_number(error, 2).text);
    add(reader, number);
}

static bool add_series(const Reader *reader, KnownSeries known) {
    const json_t *average = json_object_get(averages_of(reader->canvas->job), known.series);
    if (known.take == TAKE_FINAL && !isnan(number_at(average, "mean"))) {
        add_average(reader, label_of("mean ", known.name), average);
        return true;
    }
    Tally tally;
    if (!tally_series(reader, known.series, known.take == TAKE_FINAL ? reader->rows - 1 : 0, &tally)) return false;
    const Label name = label_of(known.take == TAKE_FINAL ? "final " : "", known.name);
    if (known.take == TAKE_CHANGE)
        add_share(reader, name, tally.last - tally.first, tally.first, (Label){"%"});
    else
        add(reader, (KeyNumber){.name = name,
                                .unit = shown_unit(reader->canvas->file, path_of(known.series).text),
                                .value = known.take == TAKE_PEAK ? peak_of(tally.span) : tally.last});
    return true;
}

// Leaves `spared` places on the cover.
static bool add_known_series(const Reader *reader, int spared) {
    for (const KnownSeries *known = known_series; known < known_series + COUNT_OF(known_series); known++) {
        if (reader->canvas->cover.number_count + spared >= MAX_KEY_NUMBERS) break;
        if (has_series(reader, known->series) && (!known->only_with || has_series(reader, known->only_with)) &&
            !add_series(reader, *known))
            return false;
    }
    return true;
}

// Averages that are of no series, such as a viscosity, are there because the deck asked for them.
static void add_coefficients(const Reader *reader) {
    json_t *averages = averages_of(reader->canvas->job);
    for (void *at = json_object_iter(averages); at; at = json_object_iter_next(averages, at)) {
        Label name = label_of("", json_object_iter_key(at));
        if (has_series(reader, name.text) || reader->canvas->cover.number_count >= MAX_KEY_NUMBERS / 2) continue;
        for (char *c = name.text; (c = strchr(c, '_'));) *c = ' ';
        add_average(reader, name, json_object_iter_value(at));
    }
}

// The state at the step between two stages is the earlier one's.
static bool find_last_stage(const Reader *reader, int64_t *first_row) {
    const json_t *stages = json_object_get(reader->canvas->job->summary, "stages");
    *first_row = 0;
    if (json_array_size(stages) < 2) return true;
    const double boundary = number_at(json_array_get(stages, json_array_size(stages) - 1), "first_step");
    for (int64_t end = reader->rows - 1; *first_row < end;) {
        const int64_t middle = (*first_row + end) / 2;
        double step = 0;
        if (!read_rows(reader, "step", middle, 1, &step)) return false;
        if (step > boundary)
            end = middle;
        else
            *first_row = middle + 1;
    }
    return true;
}

static bool add_peak_load(const Reader *reader, int64_t first_row) {
    const char *load = reader->canvas->load.text;
    if (!load[0]) return true;
    Tally tally;
    if (!tally_series(reader, load, first_row, &tally)) return false;
    add(reader, (KeyNumber){.name = label_of("peak ", load),
                            .unit = shown_unit(reader->canvas->file, path_of(load).text),
                            .value = peak_of(tally.span)});
    return true;
}

// The zero of a potential is arbitrary, so the drift is measured against the mean kinetic energy.
static bool add_dynamics(const Reader *reader) {
    const Ending ending = reader->canvas->ending;
    if (ending == ENDS_MINIMISING)
        return add_series(reader, (KnownSeries){.series = "potential_energy", .name = "potential energy"}) &&
               add_series(reader, (KnownSeries){.series = "force_rms", .name = "RMS force"}) &&
               add_series(reader, (KnownSeries){.series = "pressure", .name = "pressure"});
    add_coefficients(reader);
    int64_t first = 0;
    if (!find_last_stage(reader, &first) || !add_peak_load(reader, first)) return false;
    const bool has_drift = ending == ENDS_CONSERVING && first < reader->rows - 1;
    if (!add_known_series(reader, has_drift)) return false;
    if (!has_drift) return true;
    Tally conserved, kinetic;
    if (!tally_series(reader, "conserved_energy", first, &conserved) ||
        !tally_series(reader, "kinetic_energy", first, &kinetic))
        return false;
    add_share(reader, (Label){"energy drift"}, conserved.last - conserved.first, kinetic.mean, (Label){"% of kinetic"});
    return true;
}

static KeyNumber range_of(Label name, Label unit, Span span) {
    KeyNumber number = {.name = name, .unit = unit, .value = span.most};
    text_append(number.text.text, sizeof(Label), "%s to %s", brief_number(span.least, 3).text,
                brief_number(span.most, 3).text);
    return number;
}

static bool add_own(const Reader *reader, const char *name) {
    const Path magnitude = format_path("%s_magnitude", name);
    if (!has_series(reader, magnitude.text)) return add_series(reader, (KnownSeries){.series = name, .name = name});
    Tally kept, scale;
    if (!tally_series(reader, name, 0, &kept) || !tally_series(reader, magnitude.text, 0, &scale)) return false;
    add_share(reader, label_of("drift of ", name), kept.last - kept.first, scale.span.most, (Label){"%"});
    return true;
}

// The series that a deck has defined, whose names mean nothing here, and then the range of each of its fields.
static bool add_own_series(const Reader *reader, H5Paths series) {
    const hid_t file = reader->canvas->file;
    const Cover *cover = &reader->canvas->cover;
    for (int64_t k = 0; k < series.count && cover->number_count < MAX_KEY_NUMBERS; k++) {
        const char *name = series.paths[k];
        if (is_plain_series(file, name) && !is_of_field(file, name) && !add_own(reader, name)) return false;
    }
    for (int64_t k = 0; k < series.count && cover->number_count < MAX_KEY_NUMBERS; k++) {
        if (!text_starts_with(series.paths[k], "maximum_") || !is_of_field(file, series.paths[k])) continue;
        const char *field = series.paths[k] + strlen("maximum_");
        Span span;
        if (!read_final(reader, format_path("minimum_%s", field).text, &span.least) ||
            !read_final(reader, series.paths[k], &span.most))
            return false;
        add(reader, range_of(label_of("final ", field), (Label){""}, span));
    }
    return true;
}

// The summary has it with every digit.
static bool add_lone_result(const Reader *reader) {
    const Canvas *canvas = reader->canvas;
    const char *text = text_at(canvas->job->summary, "value");
    const double standard_error = number_at(canvas->job->summary, "standard_error");
    KeyNumber number = {.name = {"result"}, .text = with_minus_signs(text)};
    if (!parse_real(text, &number.value)) number.value = NAN;
    if (standard_error > 0) {
        number.name = (Label){"estimate"};
        number.text = with_minus_signs(format_with_error(number.value, standard_error).text);
        text_append(number.text.text, sizeof(Label), " ± %s", brief_number(standard_error, 2).text);
    }
    add(reader, number);
    if (!h5_exists(canvas->file, PARAMETER_GROUP "/closed_form")) return true;
    KeyNumber exact = {.name = {"closed form"}};
    if (!h5_read(canvas->file, PARAMETER_GROUP "/closed_form", H5_WHOLE, ELEMENT_FLOAT64, 1, &exact.value,
                 reader->error))
        return false;
    exact.text = standard_error > 0 ? with_minus_signs(format_with_error(exact.value, standard_error).text)
                                    : brief_number(exact.value, 8);
    add(reader, exact);
    return true;
}

static bool add_array(const Reader *reader, const char *name) {
    Canvas *canvas = reader->canvas;
    const Path path = format_path("/%s", name);
    Sampled array;
    if (!h5_exists(canvas->file, path.text)) return true;
    if (!sampled_dataset(canvas->file, path.text, &array, reader->error)) return false;
    KeyNumber shape = {.name = label_of("shape of ", name), .value = 1};
    for (int axis = 0; axis < array.rank; axis++) {
        text_append(shape.text.text, sizeof(Label), "%s%" PRId64, axis ? " × " : "", array.length[axis]);
        shape.value *= (double)array.length[axis];
    }
    add(reader, shape);
    if (shape.value > (double)(MAX_ELEMENTS_A_PIXEL * canvas->detail.side * canvas->detail.side)) return true;
    Arena arena = {0};
    int64_t count = 0;
    const double *values = h5_read_all(canvas->file, path.text, ELEMENT_FLOAT64, &arena, &count, reader->error);
    const bool ok = values;
    Span span = EMPTY_SPAN;
    for (int64_t k = 0; ok && k < count; k += 1 + array.is_complex)
        span_include(&span, array.is_complex ? hypot(values[k], values[k + 1]) : values[k], false);
    if (span.least <= span.most)
        add(reader, range_of(label_of(array.is_complex ? "magnitude of " : "range of ", name),
                             shown_unit(reader->canvas->file, path.text), span));
    arena_free(&arena);
    return ok;
}

// A solver that only counts its steps has times without a unit.
static bool note_extent(const Reader *reader) {
    const Label unit = shown_unit(reader->canvas->file, SERIES_TIME_PATH);
    double time = 0;
    if (!read_final(reader, "time", &time)) return false;
    if (unit.text[0] && time > 0 && !text_starts_with(unit.text, "step"))
        text_append(reader->canvas->cover.extent.text, sizeof(Label), "%s %s", brief_number(time, 4).text, unit.text);
    return true;
}

bool find_key_numbers(Canvas *canvas, Error *error) {
    Reader reader = {.canvas = canvas, .error = error};
    if (text_at(canvas->job->summary, "value")[0]) return add_lone_result(&reader);
    Sampled times;
    if (!sampled_dataset(canvas->file, SERIES_TIME_PATH, &times, error)) return false;
    reader.rows = times.length[0];
    if (!note_extent(&reader)) return false;
    if (canvas->own_series.count > 0) return add_own_series(&reader, canvas->own_series);
    if (has_series(&reader, "conserved_energy")) return add_dynamics(&reader);
    static const char *const products[] = {"result", "image", "focus", "traces", "source_traces"};
    for (int k = 0; k < COUNT_OF(products); k++) {
        if (!add_array(&reader, products[k])) return false;
    }
    return add_known_series(&reader, 0);
}
