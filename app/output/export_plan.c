#include "app/output/export_plan.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <string.h>

bool result_will_have(const PlannedResult *result, int array) {
    const ArrayInfo *info = &result->problem->arrays[array];
    return result->is_in_frames[array] || info->constant || (info->roles & (ROLE_SERIES | ROLE_RESULT | ROLE_SLICE));
}

const char *usual_array(const Setting *deck, const ArrayFormat *format,
                        bool (*has)(const void *context, const char *name), const void *context) {
    for (const char *const *name = format->usual_arrays; name && *name; name++) {
        if (has(context, *name)) return *name;
    }
    if (has(context, "result")) return "result";
    FOR_EACH_CHILD(field, setting_find(deck, "output.fields")) {
        if (has(context, field->text)) return field->text;
    }
    return NULL;
}

bool exports_each_input(const Problem *problem) {
    for (int k = 0; k < problem->parameter_count; k++) {
        if (strcmp(problem->parameters[k].name, INPUT_NAMES_PARAMETER) == 0) return true;
    }
    return false;
}

static const ArrayInfo *written_array(const PlannedResult *result, const char *name) {
    for (int k = 0; name && k < result->problem->array_count; k++) {
        const ArrayInfo *array = &result->problem->arrays[k];
        const char *own = array->roles & ROLE_LAST ? base_name(array->name) : array->name;
        if (result_will_have(result, k) && strcmp(own, name) == 0) return array;
    }
    return NULL;
}

static bool result_has(const void *result, const char *name) { return written_array(result, name); }

static bool choose(const PlannedResult *result, const ArrayFormat *format, const ArrayInfo **array, SampleType *type,
                   Error *error) {
    const char *given = setting_text(result->deck, "output.export_array");
    *array = written_array(result, given ? given : usual_array(result->deck, format, result_has, result));
    if (*array)
        return choose_sample_type(format, *array, setting_text(result->deck, "output.export_type"), type, error);
    error_set(error, "the result will have no %s; set output.export_array to one that it has:",
              given ? format_path("array \"%s\"", given).text : "main array");
    for (int k = 0; k < result->problem->array_count; k++) {
        if (result_will_have(result, k))
            text_append(error->message, sizeof error->message, " %s", result->problem->arrays[k].name);
    }
    return false;
}

bool check_array_export(const PlannedResult *result, const ArrayFormat *format, Error *error) {
    const ArrayInfo *array = NULL;
    SampleType type = SAMPLE_FLOAT32;
    if (!choose(result, format, &array, &type, error)) return false;
    ArrayInfo each = *array;
    if (exports_each_input(result->problem)) memmove(each.axes, each.axes + 1, (size_t)--each.rank * sizeof(Axis));
    return format->writer->check(&each, error);
}

double array_export_bytes(const PlannedResult *result) {
    double bytes = 0;
    FOR_EACH_CHILD(name, setting_find(result->deck, "output.export")) {
        const ArrayFormat *format = find_array_format(name->text);
        const ArrayInfo *array = NULL;
        SampleType type = SAMPLE_FLOAT32;
        Error ignored; // check_array_export has passed
        if (format && choose(result, format, &array, &type, &ignored))
            bytes += (double)array_elements(array) * sample_traits[type].bytes;
    }
    return bytes;
}
