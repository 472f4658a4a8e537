// Writing an array as SEG-Y revision 1, in IEEE floats. Its traces run along its axis of seconds, or else along z, or
// else along its last axis.
#include "solvers/io/arrays/array_export.h"

#include "kernels/runtime/basics.h"
#include <inttypes.h>
#include <segyio/segy.h>
#include <stdio.h>
#include <string.h>

enum { FIRST_TRACE = SEGY_TEXT_HEADER_SIZE + SEGY_BINARY_HEADER_SIZE, LINE_BYTES = 80, TEXT_LINES = 40 };

// The array is [gathers][samples][traces of a gather].
typedef struct {
    int axis; // of the samples
    int64_t gathers, samples, width;
    bool is_time;
    int interval; // microseconds, or for depths millimetres; 0 if that does not fit
} Section;

static bool is_named(const Axis *axis, const char *name) { return axis->name && strcmp(axis->name, name) == 0; }

static bool arrange(const ArrayInfo *info, Section *section, Error *error) {
    if (info->rank < 1) return FAIL(error, "a single value makes no trace");
    *section = (Section){.axis = info->rank - 1, .gathers = 1};
    for (int axis = 0; axis < info->rank; axis++) {
        if (is_time_axis(&info->axes[axis]) || is_named(&info->axes[axis], "z")) section->axis = axis;
    }
    const Axis *along = &info->axes[section->axis];
    for (int axis = 0; axis < section->axis; axis++) section->gathers *= info->axes[axis].length;
    section->samples = along->length, section->width = array_elements(info) / section->gathers / along->length;
    section->is_time = is_time_axis(along);
    const double interval = along->spacing * (section->is_time ? 1e6 : is_named(along, "z") ? 1e3 : 0);
    if (interval >= 1 - 1e-6 && interval <= INT16_MAX && fabs(interval - round(interval)) <= 1e-6 * interval)
        section->interval = (int)lround(interval);
    if (section->is_time && section->interval == 0)
        return FAIL(error,
                    "%s has samples %.9g s apart, and SEG-Y needs a whole number of microseconds up to %d; choose "
                    "such a step or sample interval",
                    info->name, along->spacing, INT16_MAX);
    if (section->samples > INT16_MAX || section->gathers * section->width > INT32_MAX)
        return FAIL(error, "%s has %" PRId64 " traces of %" PRId64 " samples, and SEG-Y takes %d of %d", info->name,
                    section->gathers * section->width, section->samples, INT32_MAX, INT16_MAX);
    return true;
}

static bool check(const ArrayInfo *info, Error *error) {
    Section section;
    return refuse_complex(info, error) && arrange(info, &section, error);
}

// A coordinate of each trace: with one value, one for each gather or each trace of a gather, or one for all traces.
typedef struct {
    const double *values;
    int64_t count;
} Coordinates;

typedef struct {
    const ExportedArray *array;
    Section section;
    segy_file *file;
    Coordinates sources[3], receivers[3]; // along x, y and z; none unless the array is of receivers
    double scale;                         // of lengths, which are stored as integers
    int written;
} Output;

static bool has_receivers(const Output *output) { return output->receivers[0].count > 0; }

static bool read_stations(Output *output, Arena *arena, Error *error) {
    static const char *const paths[2][3] = {{"/source_x", "/source_y", "/source_z"},
                                            {"/receiver_x", "/receiver_y", "/receiver_z"}};
    const ExportedArray *array = output->array;
    const Section *section = &output->section;
    for (int k = 0; k < 6 && is_named(&array->info.axes[array->info.rank - 1], "receiver"); k++) {
        Coordinates *own = k < 3 ? &output->sources[k] : &output->receivers[k - 3];
        if (!array->read_dataset(array, paths[k / 3][k % 3], arena, &own->values, &own->count, error)) return false;
        const bool fits = k < 3 ? own->count == section->gathers
                                : own->count == section->width || own->count == section->gathers * section->width;
        if (own->count > 0 && !fits)
            return FAIL(error, "SEG-Y gives each trace its source's position, so export all shots to one file");
    }
    return true;
}

static double largest_of(Coordinates coordinates) {
    double largest = 0;
    for (int64_t k = 0; k < coordinates.count; k++) largest = fmax(largest, fabs(coordinates.values[k]));
    return largest;
}

static double along_axis(const Axis *axis, int64_t index) {
    return axis->points ? axis->points[index] : axis->start + axis->spacing * (double)index;
}

// The array's axis of that name, or NULL.
static const Axis *find_axis(const ArrayInfo *info, const char *name) {
    for (const Axis *axis = info->axes; axis < info->axes + info->rank; axis++) {
        if (is_named(axis, name)) return axis;
    }
    return NULL;
}

static bool choose_scale(Output *output, Error *error) {
    double largest = 0;
    for (int k = 0; k < 3; k++) {
        const Axis *axis = k < 2 ? find_axis(&output->array->info, k ? "y" : "x") : NULL;
        if (axis) largest = fmax(largest, fmax(fabs(along_axis(axis, 0)), fabs(along_axis(axis, axis->length - 1))));
        largest = fmax(largest, fmax(largest_of(output->sources[k]), largest_of(output->receivers[k])));
    }
    for (output->scale = 1000; output->scale > 1 && largest * output->scale > INT32_MAX / 4;) output->scale /= 10;
    return largest <= INT32_MAX / 4 || FAIL(error, "its coordinates reach %g m, which is too far for SEG-Y", largest);
}

static bool write_file_headers(const Output *output) {
    const Section *section = &output->section;
    const ArrayInfo *info = &output->array->info;
    const char *const remarks[TEXT_LINES] = {output->array->history,
                                             info->name,
                                             info->unit ? info->unit : "",
                                             section->is_time ? "The sample interval is in microseconds."
                                                              : "The sample interval is in millimetres, or 0.",
                                             [TEXT_LINES - 2] = "SEG Y REV1",
                                             "END TEXTUAL HEADER"};
    char text[SEGY_TEXT_HEADER_SIZE + 1], binary[SEGY_BINARY_HEADER_SIZE] = {0};
    for (int line = 0; line < TEXT_LINES; line++)
        (void)snprintf(text + (ptrdiff_t)line * LINE_BYTES, LINE_BYTES + 1, "C%2d %-76.76s", line + 1,
                       remarks[line] ? remarks[line] : "");
    for (char *letter = text; *letter; letter++) *letter = (char)(*letter < ' ' || *letter > '~' ? '?' : *letter);
    const int32_t fields[][2] = {{SEGY_BIN_TRACES, section->width <= INT16_MAX ? (int32_t)section->width : 0},
                                 {SEGY_BIN_INTERVAL, section->interval},
                                 {SEGY_BIN_SAMPLES, (int32_t)section->samples},
                                 {SEGY_BIN_FORMAT, SEGY_IEEE_FLOAT_4_BYTE},
                                 {SEGY_BIN_MEASUREMENT_SYSTEM, 1},
                                 {SEGY_BIN_SEGY_REVISION, 0x100},
                                 {SEGY_BIN_TRACE_FLAG, 1}};
    bool ok = true;
    for (int k = 0; ok && k < COUNT_OF(fields); k++)
        ok = segy_set_bfield(binary, fields[k][0], fields[k][1]) == SEGY_OK;
    return ok && segy_write_textheader(output->file, 0, text) == SEGY_OK &&
           segy_write_binheader(output->file, binary) == SEGY_OK;
}

static double coordinate_at(Coordinates coordinates, int64_t index) {
    return coordinates.count > 0 ? coordinates.values[index % coordinates.count] : 0;
}

// These set fields that exist, which cannot fail.
static void set_length(const Output *output, char *header, int field, double metres) {
    (void)segy_set_field(header, field, (int32_t)lround(metres * output->scale));
}

static void set_stations(const Output *output, int64_t gather, int64_t trace, char *header) {
    double source[3], receiver[3];
    for (int k = 0; k < 3; k++) {
        source[k] = coordinate_at(output->sources[k], gather);
        receiver[k] = coordinate_at(output->receivers[k], trace);
    }
    set_length(output, header, SEGY_TR_SOURCE_X, source[0]);
    set_length(output, header, SEGY_TR_SOURCE_Y, source[1]);
    set_length(output, header, SEGY_TR_SOURCE_DEPTH, source[2]);
    set_length(output, header, SEGY_TR_GROUP_X, receiver[0]);
    set_length(output, header, SEGY_TR_GROUP_Y, receiver[1]);
    set_length(output, header, SEGY_TR_RECV_GROUP_ELEV, -receiver[2]);
    const double east = receiver[0] - source[0], offset = copysign(hypot(east, receiver[1] - source[1]), east);
    if (output->sources[0].count > 0) (void)segy_set_field(header, SEGY_TR_OFFSET, (int32_t)lround(offset));
}

// The last of the other axes numbers the crosslines, and those before it the inlines.
static void set_lines(const Output *output, int64_t trace, char *header) {
    const ArrayInfo *info = &output->array->info;
    const int last = info->rank - 1 - (output->section.axis == info->rank - 1);
    const int64_t length = last < 0 ? 1 : info->axes[last].length;
    const Axis *x = find_axis(info, "x"), *y = find_axis(info, "y");
    (void)segy_set_field(header, SEGY_TR_INLINE, (int32_t)(trace / length + 1));
    (void)segy_set_field(header, SEGY_TR_CROSSLINE, (int32_t)(trace % length + 1));
    (void)segy_set_field(header, SEGY_TR_ENSEMBLE, (int32_t)(trace + 1));
    if (last < 0 || x != &info->axes[last]) return;
    set_length(output, header, SEGY_TR_CDP_X, along_axis(x, trace % length));
    if (y && y == x - 1) set_length(output, header, SEGY_TR_CDP_Y, along_axis(y, trace / length % y->length));
}

static bool write_trace(Output *output, int64_t gather, int64_t place, float *samples) {
    const Section *section = &output->section;
    const int32_t number = output->written + 1, scalar = output->scale > 1 ? (int32_t)-output->scale : 1;
    const int32_t fields[][2] = {{SEGY_TR_SEQ_LINE, number},
                                 {SEGY_TR_SEQ_FILE, number},
                                 {SEGY_TR_FIELD_RECORD, (int32_t)gather + 1},
                                 {SEGY_TR_NUMBER_ORIG_FIELD, (int32_t)place + 1},
                                 {SEGY_TR_TRACE_ID, 1},
                                 {SEGY_TR_ELEV_SCALAR, scalar},
                                 {SEGY_TR_SOURCE_GROUP_SCALAR, scalar},
                                 {SEGY_TR_COORD_UNITS, 1},
                                 {SEGY_TR_SAMPLE_COUNT, (int32_t)section->samples},
                                 {SEGY_TR_SAMPLE_INTER, section->interval}};
    char header[SEGY_TRACE_HEADER_SIZE] = {0};
    for (int k = 0; k < COUNT_OF(fields); k++) (void)segy_set_field(header, fields[k][0], fields[k][1]);
    if (has_receivers(output)) {
        set_stations(output, gather, gather * section->width + place, header);
    } else {
        set_lines(output, gather * section->width + place, header);
    }
    const int bytes = (int)(section->samples * (int64_t)sizeof *samples), index = output->written++;
    return segy_from_native(SEGY_IEEE_FLOAT_4_BYTE, section->samples, samples) == SEGY_OK &&
           segy_write_traceheader(output->file, index, header, FIRST_TRACE, bytes) == SEGY_OK &&
           segy_writetrace(output->file, index, samples, FIRST_TRACE, bytes) == SEGY_OK;
}

// A receiver that a shot lacks gets no trace.
static bool write_traces(Output *output, Arena *arena, Error *error) {
    const Section *section = &output->section;
    const int64_t size = section->samples * section->width;
    float *block = ARENA_NEW(arena, float, size), *samples = ARENA_NEW(arena, float, section->samples);
    if (!arena_ok(arena, error)) return false;
    for (int64_t gather = 0; gather < section->gathers; gather++) {
        if (!output->array->read(output->array, gather * size, size, block, error)) return false;
        for (int64_t place = 0; place < section->width; place++) {
            if (isnan(coordinate_at(output->receivers[0], gather * section->width + place))) continue;
            for (int64_t k = 0; k < section->samples; k++) samples[k] = block[k * section->width + place];
            if (!write_trace(output, gather, place, samples)) return FAIL_ERRNO(error, "write", "it");
        }
    }
    return true;
}

static bool write_segy(const ExportedArray *array, const char *path, Error *error) {
    Arena arena = {0};
    Output output = {.array = array};
    bool ok = arrange(&array->info, &output.section, error) && read_stations(&output, &arena, error) &&
              choose_scale(&output, error);
    const Axis *along = &array->info.axes[output.section.axis];
    if (ok && along->spacing != 0 && (output.section.interval == 0 || along->start != 0))
        error_set(array->remark, "its samples start at %g and are %g apart, which SEG-Y's headers do not keep",
                  along->start, along->spacing);
    output.file = ok ? segy_open(path, "w+b") : NULL;
    ok = ok && ((output.file && write_file_headers(&output)) || FAIL_ERRNO(error, "write", "it")) &&
         write_traces(&output, &arena, error);
    if (output.file && segy_close(output.file) != SEGY_OK) ok = ok && FAIL_ERRNO(error, "write", "it");
    arena_free(&arena);
    return ok;
}

const ArrayWriter segy_writer = {.check = check, .write = write_segy};
