#include "app/output/cf.h"

#include "app/version.h"
#include "validation/compare/result_paths.h"
#include <hdf5_hl.h>

static bool write_coordinate(Writer *writer, const Axis *axis, const double *values, Error *error) {
    const Path path = format_path("/%s", axis->name);
    const char direction[2] = {axis->direction, '\0'};
    H5Scope scope = {0};
    const bool ok =
        writer_list(writer, path.text, ELEMENT_FLOAT64, axis->length, values, error) &&
        (!axis->unit || writer_text(writer, path.text, "units", axis->unit, error)) &&
        (!axis->direction || writer_text(writer, path.text, "axis", direction, error)) &&
        (axis->direction != 'Z' || writer_text(writer, path.text, "positive", axis->is_depth ? "down" : "up", error)) &&
        (H5DSset_scale(h5_keep(&scope, H5Dopen2(writer->file, path.text, H5P_DEFAULT)), axis->name) >= 0 ||
         FAIL_H5(error, "write", path.text));
    return h5_leave(&scope, ok, error);
}

// Arrays share the axes that have the same name.
static bool write_axis(Writer *writer, const Axis *axis, Error *error) {
    if (h5_exists(writer->file, format_path("/%s", axis->name).text)) return true;
    double *values = ARENA_NEW(&writer->arena, double, axis->length);
    if (!arena_ok(&writer->arena, error)) return false;
    for (int64_t k = 0; k < axis->length; k++)
        values[k] = axis->points ? axis->points[k] : axis->start + axis->spacing * (double)k;
    return write_coordinate(writer, axis, values, error);
}

static bool attach(const Writer *writer, const char *path, const char *axis_name, int place, Error *error) {
    H5Scope scope = {0};
    const hid_t dataset = h5_keep(&scope, H5Dopen2(writer->file, path, H5P_DEFAULT));
    const hid_t scale = h5_keep(&scope, H5Dopen2(writer->file, axis_name, H5P_DEFAULT));
    return h5_leave(
        &scope, H5DSattach_scale(dataset, scale, (unsigned)place) >= 0 || FAIL_H5(error, "give coordinates to", path),
        error);
}

bool cf_give_coordinate(Writer *writer, const char *path, const Axis *axis, int place, Error *error) {
    return write_axis(writer, axis, error) && attach(writer, path, axis->name, place, error);
}

static bool complete_array(Writer *writer, const ArrayInfo *array, Error *error) {
    const Path path = array_path(LAYOUT_CF, array);
    H5Shape shape; // a run that fails leaves a series short
    if (!h5_shape(writer->file, path.text, &shape, error)) return false;
    const int first = shape.rank - array->rank;
    bool ok = first == 0 || attach(writer, path.text, array->roles & ROLE_SLICE ? "slice_time" : "time", 0, error);
    const char *const attributes[][2] = {
        {"standard_name", array->standard_name}, {"long_name", array->long_name}, {"coordinates", array->coordinates}};
    for (int k = 0; ok && k < COUNT_OF(attributes); k++)
        ok = !attributes[k][1] || writer_text(writer, path.text, attributes[k][0], attributes[k][1], error);
    for (int k = 0; ok && k < array->rank; k++) {
        Axis axis = array->axes[k];
        axis.length = shape.length[first + k];
        ok = cf_give_coordinate(writer, path.text, &axis, first + k, error);
    }
    return ok;
}

static bool write_times(Writer *writer, const char *name, const char *source, const char *unit, Error *error) {
    Axis axis = {.name = name, .unit = unit, .direction = 'T'};
    const double *times = h5_read_all(writer->file, source, ELEMENT_FLOAT64, &writer->arena, &axis.length, error);
    return times && write_coordinate(writer, &axis, times, error);
}

bool cf_complete(Writer *writer, const Job *job, Error *error) {
    const Problem *problem = job->problem;
    bool ok = write_times(writer, "time", FRAME_TIME_PATH, problem->time_unit, error) &&
              (!has_slices(problem) || write_times(writer, "slice_time", SLICE_TIME_PATH, problem->time_unit, error)) &&
              writer_text(writer, "/", "Conventions", "CF-1.8", error) &&
              writer_text(writer, "/", "source", format_path("Deckhand %s", deckhand_version).text, error);
    for (int k = 0; ok && k < problem->array_count; k++) {
        if (job_writes_array(job, k)) ok = complete_array(writer, &problem->arrays[k], error);
    }
    return ok;
}
