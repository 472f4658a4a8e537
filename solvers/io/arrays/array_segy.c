// SEG-Y files, through segyio. The samples are [trace, sample], or as the dataset "cube" [inline, crossline, sample].
// The dataset "geometry" has each trace's source and receiver. docs/surveys.md lists the headers that are read.
#include "solvers/io/arrays/array_formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include <inttypes.h>
#include <segyio/segy.h>
#include <string.h>

#define METRES_PER_FOOT 0.3048
enum { FILE_HEADER_BYTES = SEGY_TEXT_HEADER_SIZE + SEGY_BINARY_HEADER_SIZE, GEOMETRY_COLUMNS = 6 };

typedef struct {
    segy_file *file;
    char binary[SEGY_BINARY_HEADER_SIZE];
    int format, samples, sample_bytes, traces;
    int interval; // microseconds, or 0
    long first_trace;
    double metres;      // in its unit of length
    void *trace;        // its samples, in the host's own numbers
    int64_t held_trace; // or -1
} Segy;

typedef struct {
    char bytes[SEGY_TRACE_HEADER_SIZE];
} TraceHeader;

static void close_file(void *file) { (void)segy_close(file); } // read only

// These fail only for a field that does not exist. A count or an interval has no sign.
static int32_t field_of(const TraceHeader *header, int field) {
    int32_t value = 0;
    (void)segy_get_field(header->bytes, field, &value);
    return value;
}

static int32_t binary_field(const Segy *segy, int field) {
    int32_t value = 0;
    (void)segy_get_bfield(segy->binary, field, &value);
    return value;
}

static bool read_header(const Segy *segy, int trace, TraceHeader *header, Error *error) {
    return segy_traceheader(segy->file, trace, header->bytes, segy->first_trace, segy->samples * segy->sample_bytes) ==
               SEGY_OK ||
           FAIL(error, "the header of trace %d cannot be read; it is truncated", trace);
}

static bool read_samples(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    Segy *segy = stored->handle;
    const RawLayout layout = {
        .kind = segy->format == SEGY_IBM_FLOAT_4_BYTE || segy->format == SEGY_IEEE_FLOAT_4_BYTE ? 'f' : 'i',
        .size = segy->sample_bytes,
        .is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
    for (int64_t done = 0; done < count;) {
        const int64_t trace = (first + done) / segy->samples, sample = (first + done) % segy->samples,
                      now = min_int64(count - done, segy->samples - sample);
        if (trace != segy->held_trace) {
            segy->held_trace = -1;
            if (segy_readtrace(segy->file, (int)trace, segy->trace, segy->first_trace,
                               segy->samples * segy->sample_bytes) != SEGY_OK ||
                segy_to_native(segy->format, segy->samples, segy->trace) != SEGY_OK)
                return FAIL(error, "trace %" PRId64 " cannot be read; it is truncated", trace);
            segy->held_trace = trace;
        }
        decode_numbers((const uint8_t *)segy->trace + sample * layout.size, 1, layout, now, values + done);
        done += now;
    }
    return true;
}

// Every format's code is under 256, which tells the byte order.
static bool read_binary_header(Segy *segy, int64_t file_bytes, Error *error) {
    if (file_bytes < FILE_HEADER_BYTES || segy_binheader(segy->file, segy->binary) != SEGY_OK)
        return FAIL(error, "it is SEG-Y, and ends within its headers; it is truncated");
    const int code = binary_field(segy, SEGY_BIN_FORMAT) & UINT16_MAX;
    const bool is_little_endian = code > UINT8_MAX && (code & UINT8_MAX) == 0;
    segy->format = is_little_endian ? code >> 8 : code;
    segy->sample_bytes = segy->format == SEGY_FIXED_POINT_WITH_GAIN_4_BYTE ? -1 : segy_trsize(segy->format, 1);
    if (segy->sample_bytes <= 0 || segy->format > SEGY_SIGNED_CHAR_1_BYTE || segy->format == 6 || segy->format == 7)
        return FAIL(error,
                    "its samples have SEG-Y format %d, and only 1, 2, 3, 5 and 8 are read; convert it to IEEE floats",
                    segy->format);
    if (segy_set_format(segy->file, segy->format | (is_little_endian ? SEGY_LSB : SEGY_MSB)) != SEGY_OK ||
        segy_binheader(segy->file, segy->binary) != SEGY_OK)
        return FAIL(error, "its binary header cannot be read");
    const int extended = (int16_t)binary_field(segy, SEGY_BIN_EXT_HEADERS);
    if (extended < 0)
        return FAIL(error, "it does not say how many extended text headers it has; rewrite it with their number");
    segy->first_trace = FILE_HEADER_BYTES + (long)extended * SEGY_TEXT_HEADER_SIZE;
    segy->samples = binary_field(segy, SEGY_BIN_SAMPLES) & UINT16_MAX;
    segy->interval = binary_field(segy, SEGY_BIN_INTERVAL) & UINT16_MAX;
    segy->metres = binary_field(segy, SEGY_BIN_MEASUREMENT_SYSTEM) == 2 ? METRES_PER_FOOT : 1;
    return true;
}

// A header may leave either number at zero.
static bool count_traces(Segy *segy, int64_t file_bytes, Error *error) {
    int64_t end = segy->first_trace;
    for (; end + SEGY_TRACE_HEADER_SIZE <= file_bytes; segy->traces++) {
        TraceHeader header;
        if (segy->traces == INT32_MAX) return FAIL(error, "it has too many traces; split it");
        if (!read_header(segy, segy->traces, &header, error)) return false;
        const int samples = field_of(&header, SEGY_TR_SAMPLE_COUNT) & UINT16_MAX,
                  interval = field_of(&header, SEGY_TR_SAMPLE_INTER) & UINT16_MAX;
        if (segy->samples == 0) segy->samples = samples;
        if (segy->interval == 0) segy->interval = interval;
        if (segy->samples == 0) return FAIL(error, "its headers give a trace no samples");
        if (samples != 0 && samples != segy->samples)
            return FAIL(error,
                        "its traces are uneven: trace %d has %d samples, and the file's header or first trace has %d; "
                        "pad them to one length",
                        segy->traces, samples, segy->samples);
        if (interval != 0 && interval != segy->interval)
            return FAIL(error,
                        "its traces are uneven: trace %d has a sample interval of %d, and the file's header or first "
                        "trace has %d; resample them, or mend the headers",
                        segy->traces, interval, segy->interval);
        end += SEGY_TRACE_HEADER_SIZE + (int64_t)segy->samples * segy->sample_bytes;
    }
    if (end != file_bytes)
        return FAIL(error,
                    "its %" PRId64 " bytes do not hold a whole number of traces of %d samples; it is truncated, or its "
                    "header is wrong",
                    file_bytes, segy->samples);
    return segy->traces > 0 || FAIL(error, "it has no traces");
}

static double scaled(const Segy *segy, const TraceHeader *header, int field, int scalar_field) {
    const double value = field_of(header, field), scalar = (int16_t)field_of(header, scalar_field);
    return segy->metres * (scalar > 0 ? value * scalar : scalar < 0 ? value / -scalar : value);
}

// Depths are below the datum of the elevations.
static bool read_positions(const Segy *segy, int trace, double row[GEOMETRY_COLUMNS], Error *error) {
    TraceHeader header;
    if (!read_header(segy, trace, &header, error)) return false;
    if (field_of(&header, SEGY_TR_COORD_UNITS) > 1)
        return FAIL(error, "trace %d has its coordinates in degrees or seconds of arc; project them to metres", trace);
    const int delay = (int16_t)field_of(&header, SEGY_TR_DELAY_REC_TIME);
    if (delay != 0)
        return FAIL(error, "trace %d starts %d ms after its shot; shift the traces to start with it", trace, delay);
    const int across = SEGY_TR_SOURCE_GROUP_SCALAR, down = SEGY_TR_ELEV_SCALAR;
    row[0] = scaled(segy, &header, SEGY_TR_SOURCE_X, across);
    row[1] = scaled(segy, &header, SEGY_TR_SOURCE_Y, across);
    row[2] = scaled(segy, &header, SEGY_TR_SOURCE_DEPTH, down) - scaled(segy, &header, SEGY_TR_SOURCE_SURF_ELEV, down);
    row[3] = scaled(segy, &header, SEGY_TR_GROUP_X, across);
    row[4] = scaled(segy, &header, SEGY_TR_GROUP_Y, across);
    row[5] = 0 - scaled(segy, &header, SEGY_TR_RECV_GROUP_ELEV, down);
    return true;
}

static bool read_geometry(const Segy *segy, Arena *arena, StoredArray *stored, Error *error) {
    FileArray *array = &stored->array;
    *array = (FileArray){.rank = 2, .shape = {segy->traces, GEOMETRY_COLUMNS}};
    array->values = ARENA_NEW(arena, double, (int64_t)segy->traces *GEOMETRY_COLUMNS);
    bool ok = arena_ok(arena, error), has_any = false;
    for (int trace = 0; ok && trace < segy->traces; trace++) {
        double *row = array->values + (int64_t)trace * GEOMETRY_COLUMNS;
        ok = read_positions(segy, trace, row, error);
        has_any |= row[0] != 0 || row[1] != 0 || row[3] != 0 || row[4] != 0;
    }
    return ok && (has_any || FAIL(error, "its trace headers have no source or receiver coordinates; give the "
                                         "positions in the deck, or in a table"));
}

// The traces must fill a rectangle of lines, in either order.
static bool shape_cube(const Segy *segy, StoredArray *stored, Error *error) {
    static const int fields[2] = {SEGY_TR_INLINE, SEGY_TR_CROSSLINE};
    int64_t first[2] = {0}, steps[2] = {0}, length = segy->traces;
    int fast = 1;
    for (int trace = 0; trace < segy->traces; trace++) {
        TraceHeader header;
        if (!read_header(segy, trace, &header, error)) return false;
        const int64_t lines[2] = {field_of(&header, fields[0]), field_of(&header, fields[1])};
        if (trace == 0) memcpy(first, lines, sizeof first);
        if (trace == 1) fast = lines[1] != first[1], steps[fast] = lines[fast] - first[fast];
        if (trace > 0 && length == segy->traces && lines[!fast] != first[!fast])
            length = trace, steps[!fast] = lines[!fast] - first[!fast];
        if ((trace > 0 && steps[fast] == 0) || segy->traces % length != 0 ||
            lines[fast] != first[fast] + trace % length * steps[fast] ||
            lines[!fast] != first[!fast] + trace / length * steps[!fast])
            return FAIL(error,
                        "its inline and crossline numbers, at bytes 189 and 193, leave a full rectangle at trace %d; "
                        "sort the traces and fill the gaps",
                        trace);
    }
    stored->array = (FileArray){.rank = 3, .shape = {segy->traces / length, length}};
    stored->dimension_names[0] = fast ? "inline" : "crossline",
    stored->dimension_names[1] = fast ? "crossline" : "inline";
    stored->axis_letters = fast ? "yxz" : "xyz";
    return true;
}

static void describe_samples(Segy *segy, StoredArray *stored) {
    const int last = stored->array.rank - 1;
    stored->array.shape[last] = segy->samples;
    stored->dimension_names[last] = "sample";
    stored->listing_axes = last;
    stored->read = read_samples, stored->handle = segy;
    if (segy->interval == 0) return;
    stored->even_axes[last] = (EvenAxis){.spacing = segy->interval / 1e6, .unit = "s"};
    stored->sample_rate = 1e6 / segy->interval;
}

bool open_segy_array(const char *path, const char *dataset, Arena *arena, StoredArray *stored, Error *error) {
    Segy *segy = ARENA_NEW(arena, Segy, 1);
    if (!arena_ok(arena, error)) return false;
    *segy = (Segy){.file = segy_open(path, "rb"), .held_trace = -1};
    if (!segy->file) return FAIL_ERRNO(error, "read", "it");
    const int64_t bytes = file_size(path);
    if (!arena_adopt(arena, close_file, segy->file, error) || !read_binary_header(segy, bytes, error) ||
        !count_traces(segy, bytes, error))
        return false;
    if (dataset) (void)snprintf(stored->name.text, sizeof stored->name.text, "%s", dataset); // only for the log
    if (dataset && strcmp(dataset, "geometry") == 0)
        return read_geometry(segy, arena, stored, error) && count_stored_elements(&stored->array, error);
    if (!dataset || strcmp(dataset, "traces") == 0) {
        stored->array = (FileArray){.rank = 2, .shape = {segy->traces}};
        stored->dimension_names[0] = "trace", stored->axis_letters = "xz";
    } else if (strcmp(dataset, "cube") != 0) {
        return FAIL(error, "a SEG-Y file's datasets are \"traces\", \"cube\" and \"geometry\"");
    } else if (!shape_cube(segy, stored, error)) {
        return false;
    }
    describe_samples(segy, stored);
    segy->trace = arena_alloc(arena, segy->samples, (size_t)segy->sample_bytes);
    return arena_ok(arena, error) && count_stored_elements(&stored->array, error);
}
