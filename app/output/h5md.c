#include "app/output/h5md.h"

#include "app/version.h"
#include "validation/compare/result_paths.h"
#include <string.h>

// MDAnalysis reads the first group under /particles, in the order of their names.
#define VIEW_GROUP "/particles/all"

// MDAnalysis refuses a file whose `unit` attribute it does not know, and by default one that lacks it. Reduced units
// stand for any scale, so they get the one at which it converts nothing. NULL if it has no such unit.
static const char *known_unit(const char *unit) {
    static const char *const known[][2] = {{"ps", "ps"},
                                           {"fs", "fs"},
                                           {"Angstrom", "Angstrom"},
                                           {"Angstrom ps-1", "Angstrom ps-1"},
                                           {"Angstrom fs-1", "Angstrom fs-1"},
                                           {"kcal mol-1 Angstrom-1", "kcal mol-1 Angstrom-1"},
                                           {"tau", "ps"},
                                           {"sigma", "Angstrom"},
                                           {"sigma tau-1", "Angstrom ps-1"},
                                           {"epsilon sigma-1", "kJ mol-1 Angstrom-1"}};
    for (int k = 0; unit && k < COUNT_OF(known); k++) {
        if (strcmp(unit, known[k][0]) == 0) return known[k][1];
    }
    return NULL;
}

static bool write_unit(Writer *writer, const char *path, const char *unit, Error *error) {
    return !known_unit(unit) || writer_text(writer, path, "unit", known_unit(unit), error);
}

// A soft link needs no checksum of its own.
static bool add_alias(Writer *writer, const char *target, const char *path, Error *error) {
    return !h5_exists(writer->file, target) ||
           H5Lcreate_soft(target, writer->file, path, writer->link_options, H5P_DEFAULT) >= 0 ||
           FAIL_H5(error, "create", path);
}

// Forces in electronvolts would keep MDAnalysis from opening the file. So it is shown the trajectory without them, and
// finds them among the observables, whose units it leaves alone.
static bool set_forces_aside(Writer *writer, Error *error) {
    static const char *const members[] = {"box", "position", "image", "velocity", "id", "species", "mass", "charge"};
    bool ok = add_alias(writer, H5MD_PARTICLES_GROUP "/force", "/observables/force", error);
    for (int k = 0; ok && k < COUNT_OF(members); k++) {
        ok = add_alias(writer, format_path(H5MD_PARTICLES_GROUP "/%s", members[k]).text,
                       format_path(VIEW_GROUP "/%s", members[k]).text, error);
    }
    return ok;
}

// Every series shares the frames' steps and times.
static bool complete_series(Writer *writer, const char *value_path, const char *unit, Error *error) {
    const Path group = folder_of(value_path);
    return writer_link(writer, FRAME_STEP_PATH, format_path("%s/step", group.text).text, error) &&
           writer_link(writer, FRAME_TIME_PATH, format_path("%s/time", group.text).text, error) &&
           write_unit(writer, value_path, unit, error);
}

// Every axis is periodic, unless the parameter "periodic" has a 0 for it.
static const char *boundary_of(const Problem *problem, int axis) {
    for (int k = 0; k < problem->parameter_count; k++) {
        if (strcmp(problem->parameters[k].name, "periodic") == 0 && problem->parameters[k].numbers[axis] == 0)
            return "none";
    }
    return "periodic";
}

static bool write_metadata(Writer *writer, const Problem *problem, Error *error) {
    const char *const boundary[3] = {boundary_of(problem, 0), boundary_of(problem, 1), boundary_of(problem, 2)};
    static const int32_t version[2] = {1, 1}, dimension = 3;
    static const char box[] = H5MD_PARTICLES_GROUP "/box";
    return writer_group(writer, "/h5md/author", error) && writer_group(writer, "/h5md/creator", error) &&
           writer_numbers(writer, "/h5md", "version", ELEMENT_INT32, 2, version, error) &&
           writer_text(writer, "/h5md/author", "name", "N/A", error) &&
           writer_text(writer, "/h5md/creator", "name", "Deckhand", error) &&
           writer_text(writer, "/h5md/creator", "version", deckhand_version, error) &&
           writer_numbers(writer, box, "dimension", ELEMENT_INT32, 1, &dimension, error) &&
           writer_texts(writer, box, "boundary", boundary, dimension, error);
}

// H5MD wants a box in each group of particles.
static bool complete_view(Writer *writer, const ArrayInfo *array, Error *error) {
    return add_alias(writer, H5MD_PARTICLES_GROUP "/box",
                     format_path("/particles/%s/box", folder_of(array->name).text).text, error);
}

static bool has_view(const Problem *problem) {
    bool has = false;
    for (int k = 0; k < problem->array_count; k++) has |= (problem->arrays[k].roles & ROLE_VIEW) != 0;
    return has;
}

bool h5md_complete(Writer *writer, const Job *job, Error *error) {
    const Problem *problem = job->problem;
    bool ok = write_metadata(writer, problem, error) && write_unit(writer, FRAME_TIME_PATH, problem->time_unit, error);
    for (int k = 0; ok && k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (!job->is_in_frames[k]) continue;
        ok = complete_series(writer, array_path(LAYOUT_H5MD, array).text, array->unit, error) &&
             (!(array->roles & ROLE_VIEW) || complete_view(writer, array, error)) &&
             (strcmp(array->name, "force") != 0 || known_unit(array->unit) || has_view(problem) ||
              set_forces_aside(writer, error));
    }
    for (int k = 0; ok && k < problem->observable_count; k++) {
        const Observable *observable = &problem->observables[k];
        if (observable->is_in_frames)
            ok = complete_series(writer, frame_observable_path(LAYOUT_H5MD, observable).text, observable->unit, error);
    }
    return ok;
}
