#include "app/output/h5md.h"

#include "app/version.h"
#include "validation/compare/result_paths.h"
#include <string.h>

// MDAnalysis refuses a file whose `unit` attribute it does not know, so only these go under that name.
static bool write_unit(Writer *writer, const char *path, const char *unit, Error *error) {
    static const char *const known[] = {
        "ps", "fs", "Angstrom", "Angstrom ps-1", "Angstrom fs-1", "kcal mol-1 Angstrom-1"};
    for (int k = 0; unit && k < COUNT_OF(known); k++) {
        if (strcmp(unit, known[k]) == 0) return writer_text(writer, path, "unit", unit, error);
    }
    return true;
}

// Every series shares the frames' steps and times.
static bool complete_series(Writer *writer, const char *value_path, const char *unit, Error *error) {
    const Path group = folder_of(value_path);
    return writer_link(writer, FRAME_STEP_PATH, format_path("%s/step", group.text).text, error) &&
           writer_link(writer, FRAME_TIME_PATH, format_path("%s/time", group.text).text, error) &&
           write_unit(writer, value_path, unit, error);
}

static bool write_metadata(Writer *writer, Error *error) {
    static const int32_t version[2] = {1, 1}, dimension = 3;
    static const char box[] = H5MD_PARTICLES_GROUP "/box";
    return writer_group(writer, "/h5md/author", error) && writer_group(writer, "/h5md/creator", error) &&
           writer_numbers(writer, "/h5md", "version", ELEMENT_INT32, 2, version, error) &&
           writer_text(writer, "/h5md/author", "name", "N/A", error) &&
           writer_text(writer, "/h5md/creator", "name", "Deckhand", error) &&
           writer_text(writer, "/h5md/creator", "version", deckhand_version, error) &&
           writer_numbers(writer, box, "dimension", ELEMENT_INT32, 1, &dimension, error) &&
           writer_repeated_text(writer, box, "boundary", "periodic", dimension, error);
}

bool h5md_complete(Writer *writer, const Job *job, Error *error) {
    const Problem *problem = job->problem;
    bool ok = write_metadata(writer, error) && write_unit(writer, FRAME_TIME_PATH, problem->time_unit, error);
    for (int k = 0; ok && k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (job->is_in_frames[k]) ok = complete_series(writer, array_path(LAYOUT_H5MD, array).text, array->unit, error);
    }
    for (int k = 0; ok && k < problem->observable_count; k++) {
        const Observable *observable = &problem->observables[k];
        if (observable->is_in_frames)
            ok = complete_series(writer, frame_observable_path(LAYOUT_H5MD, observable).text, observable->unit, error);
    }
    return ok;
}
