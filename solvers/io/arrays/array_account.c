// What the log says of an input array.
#include "solvers/io/arrays/array_reading.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const char *key_of(const Setting *group) { return group->name ? group->name : "array"; }

void account_for(ArrayReading *reading, const char *format, ...) {
    Error clause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause.message, sizeof clause.message, format, arguments);
    va_end(arguments);
    text_append(reading->account, sizeof reading->account, "%s%s", reading->account[0] ? "; " : "", clause.message);
}

void account_for_source(ArrayReading *reading) {
    const StoredArray *stored = reading->stored;
    const Conventions *conventions = &stored->conventions;
    char shape[300] = "";
    for (int k = 0; k < stored->array.rank; k++) {
        const char *name = stored->dimension_names[k];
        text_append(shape, sizeof shape, "%s%.30s%s%" PRId64, k ? ", " : "", name ? name : "", name ? " " : "",
                    stored->array.shape[k]);
    }
    account_for(reading, "read %s%s%s [%s]", stored->name.text, stored->name.text[0] ? " of " : "",
                base_name(setting_text(reading->group, "file")), shape);
    if (setting_find(reading->group, "type") && !setting_find(reading->group, "byte_order"))
        account_for(reading, "taken as little-endian");
    if (conventions->scale != 1 || conventions->offset != 0)
        account_for(reading, "unpacked as %.9g x stored + %.9g", conventions->scale, conventions->offset);
    if (conventions->limits == LIMITS_UNPACKED)
        account_for(reading, "its valid range is taken to be of unpacked values");
    if (conventions->ignored.text[0]) account_for(reading, "%s ignored, being no number", conventions->ignored.text);
}

void log_account(const ArrayReading *reading) {
    setting_reading(reading->group, "%s: %s", key_of(reading->group), reading->account);
}

void log_missing(const Setting *group, const StoredArray *stored, int64_t count) {
    const MissingCounts *counts = &stored->missing;
    const struct {
        int64_t count;
        const char *cause;
    } kinds[] = {{counts->filled, "masked by a fill value or missing_value"},
                 {counts->invalid, "masked as outside the valid range"},
                 {counts->not_numbers, stored->has_blanks ? "BLANK" : "NaN"}};
    char causes[300] = "";
    int64_t missing = 0;
    for (int k = 0; k < COUNT_OF(kinds); missing += kinds[k++].count) {
        if (kinds[k].count > 0)
            text_append(causes, sizeof causes, "%s%" PRId64 " %s", missing ? ", " : "", kinds[k].count, kinds[k].cause);
    }
    if (missing > 0)
        setting_reading(group, "%s: %" PRId64 " of %" PRId64 " values missing: %s", key_of(group), missing, count,
                        causes);
    if (counts->plain_fills > 0)
        setting_note(group,
                     "%s: %" PRId64 " of %" PRId64 " values equal the HDF5 dataset's fillvalue of %g, and are taken "
                     "as data; an attribute _FillValue would mark them as missing",
                     key_of(group), counts->plain_fills, count, stored->conventions.plain_fill);
}

bool deck_overrules_file(const Setting *group, Error *error) {
    if (setting_integer(group, "strict")) {
        text_append(error->message, sizeof error->message, " (strict = false runs the deck as it is)");
        return false;
    }
    setting_note(group, "%s: the deck is followed, since it has strict = false, though %s", key_of(group),
                 error->message);
    return true;
}
