#include "app/output/json.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *to_json_number(double value) { return isfinite(value) ? json_real(value) : json_null(); }

// JSON must be UTF-8, which a file name or a quoted input line need not be.
json_t *to_json_text(const char *value) {
    if (!value) return json_null();
    char *repaired = malloc(strlen(REPLACEMENT_TEXT) * strlen(value) + 1), *end = repaired;
    for (size_t length = 0; repaired && *value; value += length) {
        uint32_t code = 0;
        length = next_character(value, &code);
        end = code == REPLACEMENT_CHARACTER ? stpcpy(end, REPLACEMENT_TEXT) : mempcpy(end, value, length);
    }
    json_t *string = repaired ? json_stringn(repaired, (size_t)(end - repaired)) : NULL;
    free(repaired);
    return string;
}

json_t *with_member(json_t *object, const char *name, json_t *value) {
    if (json_object_set_new(object, name, value) == 0) return object;
    json_decref(object);
    return NULL;
}

json_t *with_item(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0) return array;
    json_decref(array);
    return NULL;
}

double number_at(const json_t *object, const char *name) {
    const json_t *value = json_object_get(object, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t integer_at(const json_t *object, const char *name) { return json_integer_value(json_object_get(object, name)); }

const char *text_at(const json_t *object, const char *name) {
    const char *value = json_string_value(json_object_get(object, name));
    return value ? value : "";
}

bool write_json(const char *path, json_t *value, size_t flags, Error *error) {
    char *dumped = value ? json_dumps(value, flags) : NULL;
    json_decref(value);
    if (!dumped) return FAIL(error, "out of host memory while writing %s", path);
    const size_t length = strlen(dumped);
    dumped[length] = '\n'; // in place of the terminator
    const bool ok = write_file(path, dumped, length + 1, error);
    free(dumped);
    return ok;
}
