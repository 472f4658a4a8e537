// The University of Wyoming's soundings: the "Text: List" page, as text or as HTML, and the CSV download.
#include "solvers/io/sounding/formats.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/text/cells.h"
#include "solvers/io/text/fields.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define KNOT (1852.0 / 3600)
#define ZERO_CELSIUS 273.15
#define KAPPA (287.04 / 1005.7)  // R_d / c_p
#define EPSILON (287.04 / 461.5) // R_d / R_v

// Reports of nearly the same level are often a few metres out of order.
#define HEIGHT_SLACK 50.0

// Humidity sensors fail in cold air. Taking the air above as dry needs a note only if it had more than this (kg/kg).
#define TRACE_OF_VAPOUR 5e-4

enum { MAX_COLUMNS = 32 };
enum { PRESSURE, HEIGHT, TEMPERATURE, DEW_POINT, MIXING_RATIO, DIRECTION, SPEED, KNOTS, QUANTITY_COUNT };

static const struct {
    const char *short_name, *long_name, *what;
    double least, most;
} quantities[QUANTITY_COUNT] = {
    [PRESSURE] = {"PRES", "pressure_hPa", "the pressure (hPa)", 0.01, 1200},
    [HEIGHT] = {"HGHT", "geopotential height_m", "the height (m)", -2000, 1e5},
    [TEMPERATURE] = {"TEMP", "temperature_C", "the temperature (C)", -150, 70},
    [DEW_POINT] = {"DWPT", "dew point temperature_C", "the dew point (C)", -200, 50},
    [MIXING_RATIO] = {"MIXR", "mixing ratio_g/kg", "the mixing ratio (g/kg)", 0, 1000},
    [DIRECTION] = {"DRCT", "wind direction_degree", "the wind's direction (degrees)", 0, 360},
    [SPEED] = {"SPED", "wind speed_m/s", "the wind's speed (m/s)", 0, FASTEST_SOUNDING_WIND},
    [KNOTS] = {"SKNT", "wind speed_knot", "the wind's speed (knots)", 0, FASTEST_SOUNDING_WIND / KNOT},
};

typedef struct {
    LineReader *reader;
    bool is_delimited; // by commas, semicolons or tabs; otherwise the columns are aligned on the right
    Cells cells;
    int column_count, column_of[QUANTITY_COUNT]; // -1 for one that the table lacks
    size_t column_ends[MAX_COLUMNS];             // in the last line that had every column
    const char *row[MAX_COLUMNS];                // "" for a blank
    int64_t skipped_levels;
    bool may_be_cut;
} WyomingTable;

bool is_wyoming_heading(const char *line) {
    return (strstr(line, quantities[PRESSURE].short_name) && strstr(line, quantities[HEIGHT].short_name) &&
            strstr(line, quantities[TEMPERATURE].short_name)) ||
           strcasestr(line, quantities[HEIGHT].long_name);
}

static bool split_delimited(WyomingTable *table, int *count, Error *error) {
    if (!split_line(&table->cells, table->reader->line, error)) return false;
    for (int k = 0; k < MAX_COLUMNS; k++) table->row[k] = cell_at(&table->cells, k);
    *count = (int)min_int64(table->cells.used, MAX_COLUMNS);
    return true;
}

static int split_aligned(WyomingTable *table) {
    char *fields[MAX_COLUMNS];
    const int count = (int)min_int64(split_fields(table->reader->line, fields, MAX_COLUMNS), MAX_COLUMNS);
    for (int k = 0; k < MAX_COLUMNS; k++) table->row[k] = k < count ? fields[k] : "";
    return count;
}

static size_t end_of_field(const WyomingTable *table, int k) {
    return (size_t)(table->row[k] - table->reader->line) + strlen(table->row[k]);
}

// A missing value is a blank, so the fields of a short row are told apart by where they end.
static bool align_fields(WyomingTable *table, int count, Error *error) {
    if (count > table->column_count)
        return FAIL_AT_LINE(table->reader, error, "has %d fields, and the heading has %d", count, table->column_count);
    for (int k = 0; count == table->column_count && k < count; k++) table->column_ends[k] = end_of_field(table, k);
    if (count <= 2) return true; // a pressure and a height, under the ground
    for (int k = count - 1, column = table->column_count - 1; k >= 0; k--, column--) {
        while (column >= k && table->column_ends[column] != end_of_field(table, k)) column--;
        if (column < k)
            return FAIL_AT_LINE(table->reader, error,
                                "has %d of the %d fields, and they do not line up with the columns; save the table "
                                "whole and with its spaces",
                                count, table->column_count);
        const char *field = table->row[k];
        table->row[k] = "";
        table->row[column] = field;
    }
    return true;
}

static bool read_heading(WyomingTable *table, Error *error) {
    if (table->is_delimited) {
        if (!split_delimited(table, &table->column_count, error)) return false;
    } else {
        table->column_count = split_aligned(table);
        if (!align_fields(table, table->column_count, error)) return false;
    }
    for (int quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        table->column_of[quantity] = -1;
        for (int k = 0; k < table->column_count; k++) {
            if (strcasecmp(table->row[k], quantities[quantity].short_name) == 0 ||
                strcasecmp(table->row[k], quantities[quantity].long_name) == 0)
                table->column_of[quantity] = k;
        }
    }
    const int *at = table->column_of;
    return (at[PRESSURE] >= 0 && at[HEIGHT] >= 0 && at[TEMPERATURE] >= 0 && at[DIRECTION] >= 0 &&
            (at[DEW_POINT] >= 0 || at[MIXING_RATIO] >= 0) && (at[SPEED] >= 0 || at[KNOTS] >= 0)) ||
           FAIL_AT_LINE(table->reader, error,
                        "a Wyoming table needs the columns PRES, HGHT, TEMP, DWPT or MIXR, DRCT, and SKNT or SPED");
}

// NaN where there is none.
static bool read_values(WyomingTable *table, double values[QUANTITY_COUNT], Error *error) {
    for (int k = 0; k < QUANTITY_COUNT; k++) {
        const char *field = table->column_of[k] < 0 ? "" : table->row[table->column_of[k]];
        if (parse_special_value(field, &values[k]) && isnan(values[k])) continue;
        if (!field_real(table->reader, field, quantities[k].what, &values[k], error)) return false;
        if (!(values[k] >= quantities[k].least && values[k] <= quantities[k].most))
            return FAIL_AT_LINE(table->reader, error, "%s is %g, outside %g to %g; leave a missing value blank",
                                quantities[k].what, values[k], quantities[k].least, quantities[k].most);
    }
    return true;
}

// The dew point comes first, since the mixing ratio has too few digits aloft. The fit is Bolton's (1980).
static double vapour_of(const double values[QUANTITY_COUNT]) {
    const double pressure = 6.112 * exp(17.67 * values[DEW_POINT] / (values[DEW_POINT] + 243.5));
    return pressure < values[PRESSURE] ? EPSILON * pressure / (values[PRESSURE] - pressure)
                                       : values[MIXING_RATIO] / 1000;
}

static bool add_row(WyomingTable *table, Arena *arena, Sounding *sounding, Error *error) {
    double values[QUANTITY_COUNT];
    if (!read_values(table, values, error)) return false;
    const double theta = (values[TEMPERATURE] + ZERO_CELSIUS) * pow(1000 / values[PRESSURE], KAPPA);
    if (isnan(values[HEIGHT]) || (sounding->count == 0 && isnan(theta))) {
        table->skipped_levels++;
        return true;
    }
    if (sounding->count == 0)
        sounding->station_height = values[HEIGHT], sounding->surface_pressure = 100 * values[PRESSURE];
    const double height = values[HEIGHT] - sounding->station_height;
    const double below = sounding->count > 0 ? sounding->levels[sounding->count - 1].height : -INFINITY;
    if (height < below - HEIGHT_SLACK)
        return FAIL_AT_LINE(table->reader, error, "the height %g m is not above the %g m before it", values[HEIGHT],
                            below + sounding->station_height);
    if (height <= below) {
        table->skipped_levels++;
        return true;
    }
    const double speed = isnan(values[SPEED]) ? KNOT * values[KNOTS] : values[SPEED];
    const double from = values[DIRECTION] * M_PI / 180;
    const SoundingLevel level = {.height = height,
                                 .theta = theta,
                                 .vapour = vapour_of(values),
                                 .wind = {-speed * sin(from), -speed * cos(from)}};
    return add_sounding_level(table->reader, level, arena, sounding, error);
}

// Unlike the units, the rules and the station's facts, which are mostly words.
static bool is_level(const WyomingTable *table, int count) {
    int numbers = 0;
    for (int k = 0; k < count; k++) numbers += cell_kind(table->row[k]) == CELL_NUMBER;
    return count >= 2 && (2 * numbers > count || (looks_like_number(table->row[table->column_of[PRESSURE]]) &&
                                                  looks_like_number(table->row[table->column_of[HEIGHT]])));
}

static bool read_rows(WyomingTable *table, Arena *arena, Sounding *sounding, Error *error) {
    LineReader *reader = table->reader;
    while (line_reader_next(reader, error)) {
        if (!reader->line) return true;
        if (is_wyoming_heading(reader->line))
            return FAIL_AT_LINE(reader, error, "a second sounding starts here; keep one in the file");
        const bool is_unterminated = reader->is_unterminated && !strchr(reader->line, '<');
        reader->line[strcspn(reader->line, "<#")] = '\0';
        int count = 0;
        if (!table->is_delimited) count = split_aligned(table);
        if (table->is_delimited && !split_delimited(table, &count, error)) return false;
        if (!is_level(table, count)) continue;
        table->may_be_cut = is_unterminated && table->is_delimited; // an aligned row that is cut does not line up
        if (table->may_be_cut && table->cells.count < table->column_count)
            return FAIL_AT_LINE(reader, error, "the file ends inside this row; download it again");
        if ((!table->is_delimited && !align_fields(table, count, error)) || !add_row(table, arena, sounding, error))
            return false;
    }
    return false;
}

static double *member_of(const Sounding *sounding, int64_t level, size_t offset) {
    return (double *)((char *)&sounding->levels[level] + offset);
}

// Interpolates in height across blanks, and repeats the first value below it. Returns the last level that has a value,
// or -1.
static int64_t fill_blanks(const Sounding *sounding, size_t offset) {
    const SoundingLevel *levels = sounding->levels;
    int64_t last = -1;
    for (int64_t k = 0; k < sounding->count; k++) {
        const double value = *member_of(sounding, k, offset);
        if (isnan(value)) continue;
        for (int64_t gap = last + 1; gap < k; gap++) {
            const double share =
                last < 0 ? 0 : (levels[k].height - levels[gap].height) / (levels[k].height - levels[last].height);
            *member_of(sounding, gap, offset) =
                last < 0 ? value : value + share * (*member_of(sounding, last, offset) - value);
        }
        last = k;
    }
    return last;
}

// The sounding ends where its temperatures or its winds do.
static bool complete(const Setting *file, const WyomingTable *table, Sounding *sounding, Error *error) {
    const int64_t last_theta = fill_blanks(sounding, offsetof(SoundingLevel, theta)),
                  last_vapour = fill_blanks(sounding, offsetof(SoundingLevel, vapour)),
                  last_wind = fill_blanks(sounding, offsetof(SoundingLevel, wind[0]));
    fill_blanks(sounding, offsetof(SoundingLevel, wind[1]));
    if (last_theta < 0 || last_vapour < 0 || last_wind < 0)
        return FAIL(error, "%s has no level with %s", file->text,
                    last_theta < 0    ? "a temperature"
                    : last_vapour < 0 ? "a humidity"
                                      : "a wind");
    const int64_t listed = sounding->count;
    sounding->count = min_int64(last_theta, last_wind) + 1;
    const char *name = base_name(file->text);
    setting_reading(file,
                    "%s: read %" PRId64 " levels of a Wyoming table, with heights from its surface at %g m; levels "
                    "that are repeated, incomplete or under the ground: %" PRId64,
                    name, sounding->count, sounding->station_height, table->skipped_levels + listed - sounding->count);
    if (table->may_be_cut) setting_note(file, "%s ends with no newline; check that its last number is whole", name);
    for (int64_t k = last_vapour + 1; k < sounding->count; k++) sounding->levels[k].vapour = 0;
    if (last_vapour + 1 < sounding->count) {
        const SoundingLevel *level = &sounding->levels[last_vapour];
        (level->vapour > TRACE_OF_VAPOUR ? setting_note : setting_reading)(
            file, "%s has no humidity above %g m, so the air there is dry", name, level->height);
    }
    return true;
}

bool read_wyoming_table(const Setting *file, LineReader *reader, Arena *arena, Sounding *sounding, Error *error) {
    const char *separator = strpbrk(reader->line, ",;\t");
    WyomingTable table = {.reader = reader, .is_delimited = separator};
    cells_init(&table.cells, separator ? *separator : ',');
    const bool ok = read_heading(&table, error) && read_rows(&table, arena, sounding, error);
    cells_free(&table.cells);
    return ok && complete(file, &table, sounding, error);
}
