#include "app/output/plain.h"

#include "app/output/cf.h"
#include "app/output/result_array.h"
#include "solvers/io/text/text.h"
#include "validation/compare/result_paths.h"

static bool describe_axes(Writer *writer, const ArrayInfo *array, Error *error) {
    const Path path = array_path(LAYOUT_PLAIN, array);
    const int rank = array->rank - array->is_complex;
    H5Shape shape; // a run that fails leaves its result short
    Path names = {""}, units = {""};
    double starts[MAX_AXES] = {0}, spacings[MAX_AXES] = {0};
    bool ok = h5_shape(writer->file, path.text, &shape, error), has_spacings = false;
    for (int k = 0; ok && k < rank; k++) {
        const Axis *axis = &array->axes[k];
        text_append(names.text, sizeof names, "%s%s", k > 0 ? " " : "", axis->name);
        text_append(units.text, sizeof units, "%s%s", k > 0 ? "," : "", axis->unit && !axis->points ? axis->unit : "");
        starts[k] = axis->start, spacings[k] = axis->spacing;
        has_spacings |= axis->spacing != 0;
        if (axis->points && shape.length[k] == axis->length) ok = cf_give_coordinate(writer, path.text, axis, k, error);
    }
    return ok && writer_text(writer, path.text, AXIS_NAMES_ATTRIBUTE, names.text, error) &&
           (!has_spacings ||
            (writer_text(writer, path.text, AXIS_UNITS_ATTRIBUTE, units.text, error) &&
             writer_numbers(writer, path.text, AXIS_STARTS_ATTRIBUTE, ELEMENT_FLOAT64, rank, starts, error) &&
             writer_numbers(writer, path.text, AXIS_SPACINGS_ATTRIBUTE, ELEMENT_FLOAT64, rank, spacings, error)));
}

bool plain_complete(Writer *writer, const Job *job, Error *error) {
    for (const ArrayInfo *array = job->problem->arrays; array < job->problem->arrays + job->problem->array_count;
         array++) {
        if ((array->roles & ROLE_RESULT) && !describe_axes(writer, array, error)) return false;
    }
    return true;
}
