#include "solvers/md/formats/molecule_export.h"

#include "solvers/io/arrays/array_formats.h"
#include "solvers/md/analysis/analysis.h"
#include "solvers/md/formats/amber/amber.h"
#include "solvers/md/formats/gromacs/gromacs.h"
#include "solvers/md/topology/elements.h"
#include <inttypes.h>
#include <string.h>

typedef struct {
    const Atoms *atoms;
    WholeSelection selection;
    double *position, *velocity; // of the selection, in angstroms and angstrom/ps
    Box box;
    double cell[6], time; // in ps
    Arena arena;
} Snapshot;

bool md_check_lammps_can_hold(const Problem *problem, Error *error) {
    const char *format = ((const MdProblem *)problem)->atoms.force_field.format;
    return !format ||
           FAIL(error, "a LAMMPS data file cannot hold this %s force field; export to rst7, ncrst or gro", format);
}

bool md_check_has_names(const Problem *problem, Error *error) {
    return ((const MdProblem *)problem)->atoms.force_field.format ||
           FAIL(error, "this format is for a run from an AMBER or GROMACS topology; export to LAMMPS's or to XYZ");
}

static bool take_snapshot(const MdProblem *md, const State *state, bool is_of_trajectory, Snapshot *snapshot,
                          Error *error) {
    const double *position = state->arrays[MD_POSITION], *velocity = state->arrays[MD_VELOCITY],
                 *edges = state->arrays[MD_BOX_EDGES];
    *snapshot = (Snapshot){.atoms = &md->atoms,
                           .box = edges ? box_with_vectors(&md->model.box, edges) : md->model.box,
                           .time = md_arrival_at(md, state->step).moment.time / 1000};
    if (!position || !velocity) return FAIL(error, "it does not hold the last positions and velocities");
    cell_of_box(&snapshot->box, snapshot->cell);
    if (is_of_trajectory && has_trajectory(md)) {
        snapshot->selection = md->analysis->trajectory;
    } else if (!plan_whole_selection(&md->atoms, NULL, 0, COMPLEX_OF_BIOPOLYMERS, &snapshot->arena,
                                     &snapshot->selection, error)) {
        return false;
    }
    const WholeSelection *selection = &snapshot->selection;
    snapshot->velocity = ARENA_NEW(&snapshot->arena, double, 3 * selection->count);
    snapshot->position = new_whole_positions(selection, &snapshot->box, position, &snapshot->arena, error);
    for (int64_t k = 0; snapshot->position && k < 3 * selection->count; k++)
        snapshot->velocity[k] = 1000 * velocity[3 * (int64_t)selection->selected[k / 3] + k % 3];
    return snapshot->position;
}

static bool export_with(bool (*write)(const Snapshot *, FILE *, Error *), bool is_of_trajectory, const Problem *problem,
                        const State *state, FILE *out, Error *error) {
    Snapshot snapshot;
    const bool ok = take_snapshot((const MdProblem *)problem, state, is_of_trajectory, &snapshot, error) &&
                    write(&snapshot, out, error);
    arena_free(&snapshot.arena);
    return ok;
}

// A number that is too wide would shift the columns after it.
static bool put_fixed(FILE *out, const double values[], int64_t count, double factor, int width, int decimals,
                      Error *error) {
    for (int64_t k = 0; k < count; k++) {
        if (fprintf(out, "%*.*f", width, decimals, factor * values[k]) > width)
            return FAIL(error, "%g does not fit in this format's %d columns; export to .ncrst", factor * values[k],
                        width);
    }
    return true;
}

static bool put_amber_block(FILE *out, const double values[], int64_t count, double factor, Error *error) {
    for (int64_t k = 0; k < count; k += 6) {
        if (!put_fixed(out, values + k, min_int64(6, count - k), factor, 12, 7, error)) return false;
        fputc('\n', out);
    }
    return true;
}

static bool write_rst7(const Snapshot *snapshot, FILE *out, Error *error) {
    const int64_t count = snapshot->selection.count;
    fprintf(out, MD_RESTART_TITLE "\n%5" PRId64 "%15.7E\n", count, snapshot->time);
    return put_amber_block(out, snapshot->position, 3 * count, 1, error) &&
           put_amber_block(out, snapshot->velocity, 3 * count, 1 / AMBER_VELOCITY_FACTOR, error) &&
           put_amber_block(out, snapshot->cell, 6, 1, error);
}

static bool write_ncrst(const Snapshot *snapshot, FILE *out, Error *error) {
    const int64_t count = snapshot->selection.count;
    for (int64_t k = 0; k < 3 * count; k++) snapshot->velocity[k] /= AMBER_VELOCITY_FACTOR;
    const NetcdfVariable variables[] = {
        {.name = "time", .unit = "picosecond", .numbers = &snapshot->time},
        {.name = "spatial", .axes = {"spatial"}, .shape = {3}, .text = "xyz"},
        {.name = "coordinates",
         .unit = "angstrom",
         .axes = {"atom", "spatial"},
         .shape = {count, 3},
         .numbers = snapshot->position},
        {.name = "velocities",
         .unit = "angstrom/picosecond",
         .axes = {"atom", "spatial"},
         .shape = {count, 3},
         .numbers = snapshot->velocity,
         .scale = AMBER_VELOCITY_FACTOR},
        {.name = "cell_spatial", .axes = {"cell_spatial"}, .shape = {3}, .text = "abc"},
        {.name = "cell_angular", .axes = {"cell_angular", "label"}, .shape = {3, 5}, .text = "alphabeta gamma"},
        {.name = "cell_lengths", .unit = "angstrom", .axes = {"cell_spatial"}, .shape = {3}, .numbers = snapshot->cell},
        {.name = "cell_angles",
         .unit = "degree",
         .axes = {"cell_angular"},
         .shape = {3},
         .numbers = snapshot->cell + 3},
    };
    return write_netcdf3(out,
                         CHOICES("title", MD_RESTART_TITLE, "application", "AMBER", "program", "deckhand",
                                 "programVersion", "1", "Conventions", "AMBERRESTART", "ConventionVersion", "1.0"),
                         variables, COUNT_OF(variables), error);
}

static bool write_gro(const Snapshot *snapshot, FILE *out, Error *error) {
    const Atoms *atoms = snapshot->atoms;
    const double *e = snapshot->box.edges, to_nm = 1 / ANGSTROM_PER_NM;
    fprintf(out, MD_RESTART_TITLE " t= %.5f\n%5" PRId64 "\n", snapshot->time, atoms->count);
    for (int64_t i = 0; i < atoms->count; i++) {
        const AtomNames *names = names_of(atoms, i);
        fprintf(out, "%5d%-5.5s%5.5s%5d", names->residue_number % (names->residue_number < 0 ? 10000 : 100000),
                names->residue.text, names->atom.text, (int)((i + 1) % 100000));
        if (!put_fixed(out, snapshot->position + 3 * i, 3, to_nm, 8, 3, error) ||
            !put_fixed(out, snapshot->velocity + 3 * i, 3, to_nm, 8, 4, error))
            return false;
        fputc('\n', out);
    }
    const double box[9] = {e[BOX_LX], e[BOX_LY], e[BOX_LZ], 0, 0, e[BOX_XY], 0, e[BOX_XZ], e[BOX_YZ]};
    for (int k = 0; k < (box_is_tilted(&snapshot->box) ? 9 : 3); k++) fprintf(out, " %9.5f", to_nm * box[k]);
    fputc('\n', out);
    return true;
}

// A name of under four characters starts in the second of its columns.
static bool write_pdb(const Snapshot *snapshot, FILE *out, Error *error) {
    fputs("TITLE     " MD_RESTART_TITLE "\nCRYST1", out);
    if (!put_fixed(out, snapshot->cell, 3, 1, 9, 3, error) || !put_fixed(out, snapshot->cell + 3, 3, 1, 7, 2, error))
        return false;
    fputs(" P 1           1\n", out);
    for (int64_t k = 0; k < snapshot->selection.count; k++) {
        const AtomNames *names = names_of(snapshot->atoms, snapshot->selection.selected[k]);
        const char *element = element_symbol(names->atomic_number);
        fprintf(out, "ATOM  %5d ", (int)((k + 1) % 100000));
        fprintf(out, strlen(names->atom.text) < 4 ? " %-3s" : "%.4s", names->atom.text);
        fprintf(out, " %-4.4s %4d    ", names->residue.text,
                names->residue_number % (names->residue_number < 0 ? 1000 : 10000));
        if (!put_fixed(out, snapshot->position + 3 * k, 3, 1, 8, 3, error)) return false;
        fprintf(out, "  1.00  0.00          %2s\n", element ? element : "");
    }
    fputs("END\n", out);
    return true;
}

bool md_export_rst7(const Problem *problem, const State *state, FILE *out, Error *error) {
    return export_with(write_rst7, false, problem, state, out, error);
}

bool md_export_ncrst(const Problem *problem, const State *state, FILE *out, Error *error) {
    return export_with(write_ncrst, false, problem, state, out, error);
}

bool md_export_gro(const Problem *problem, const State *state, FILE *out, Error *error) {
    return export_with(write_gro, false, problem, state, out, error);
}

bool md_export_pdb(const Problem *problem, const State *state, FILE *out, Error *error) {
    return export_with(write_pdb, true, problem, state, out, error);
}
