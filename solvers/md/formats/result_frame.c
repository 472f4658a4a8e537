// Starting from a frame of an earlier result.
#include "solvers/md/md.h"

#include "solvers/io/files.h"
#include "solvers/io/hdf5/h5.h"
#include <inttypes.h>
#include <string.h>

static bool read_box(hid_t file, int64_t frame, Box *box, Error *error) {
    double e[9] = {0};
    if (!h5_read_verified(file, H5MD_PARTICLES_GROUP "/box/edges/value", frame, ELEMENT_FLOAT64, 9, e, error))
        return false;
    *box = (Box){.edges = {e[0], e[4], e[8], e[3], e[6], e[7]}};
    double periodic[3] = {1, 1, 1}, dimensions = 3;
    if (h5_exists(file, PARAMETER_GROUP "/periodic") &&
        !(h5_read_verified(file, PARAMETER_GROUP "/periodic", -1, ELEMENT_FLOAT64, 3, periodic, error) &&
          h5_read_verified(file, PARAMETER_GROUP "/dimensions", -1, ELEMENT_FLOAT64, 1, &dimensions, error)))
        return false;
    for (int axis = 0; axis < 3; axis++) box->is_open[axis] = periodic[axis] == 0;
    box->is_flat = dimensions == 2;
    static const char origins[] = H5MD_PARTICLES_GROUP "/box/origin/value";
    return h5_exists(file, origins)
               ? h5_read_verified(file, origins, frame, ELEMENT_FLOAT64, 3, box->origin, error)
               : h5_read_verified(file, PARAMETER_GROUP "/box_origin", -1, ELEMENT_FLOAT64, 3, box->origin, error);
}

// A topology may have virtual sites, which have no mass. Masses that differ within a type, as repartitioned ones do,
// are left to the topology and the deck.
static bool read_identities(hid_t file, bool has_topology, Atoms *atoms, Error *error) {
    double *masses = atoms->position; // not yet in use
    double type_count = 0;
    if (!h5_read_verified(file, H5MD_PARTICLES_GROUP "/id", -1, ELEMENT_INT64, atoms->count, atoms->id, error) ||
        !h5_read_verified(file, H5MD_PARTICLES_GROUP "/species", -1, ELEMENT_INT32, atoms->count, atoms->type, error) ||
        !h5_read_verified(file, H5MD_PARTICLES_GROUP "/mass", -1, ELEMENT_FLOAT64, atoms->count, masses, error) ||
        !h5_read_verified(file, PARAMETER_GROUP "/type_count", -1, ELEMENT_FLOAT64, 1, &type_count, error)) {
        return false;
    }
    bool is_by_type = true;
    atoms->type_count = (int)fmin(fmax(type_count, 0), MD_MAX_TYPES);
    for (int64_t i = 0; i < atoms->count; i++) {
        if (atoms->type[i] < 1 || atoms->type[i] > atoms->type_count ||
            !((masses[i] > 0 || (has_topology && masses[i] == 0)) && isfinite(masses[i]))) {
            return FAIL(error, "atom %" PRId64 " has an impossible species or mass", atoms->id[i]);
        }
        double *of_type = &atoms->mass[--atoms->type[i]];
        is_by_type &= *of_type == 0 || *of_type == masses[i];
        *of_type = masses[i];
    }
    if (!is_by_type) memset(atoms->mass, 0, MD_MAX_TYPES * sizeof *atoms->mass);
    return true;
}

static bool read_charges_and_molecules(hid_t file, Arena *arena, Atoms *atoms, Error *error) {
    static const char charges[] = H5MD_PARTICLES_GROUP "/charge", molecules[] = H5MD_PARTICLES_GROUP "/molecule";
    if (h5_exists(file, charges)) atoms->charge = ARENA_NEW(arena, double, atoms->count);
    if (h5_exists(file, molecules)) atoms->molecule = ARENA_NEW(arena, int64_t, atoms->count);
    return arena_ok(arena, error) &&
           (!atoms->charge ||
            h5_read_verified(file, charges, -1, ELEMENT_FLOAT64, atoms->count, atoms->charge, error)) &&
           (!atoms->molecule ||
            h5_read_verified(file, molecules, -1, ELEMENT_INT64, atoms->count, atoms->molecule, error));
}

// A result holds no bonds. Its series tell if it had flexible ones, and its resolved deck if it had rigid waters.
static bool check_bonds_are_kept(hid_t file, const Setting *group, Arena *arena, Error *error) {
    if (setting_find(group, "topology")) return true;
    const char *deck = h5_read_text(file, "/provenance/deck", arena, error);
    if (!deck) return false;
    if (strstr(deck, "\n  trajectory = {") && strstr(deck, "\n    topology = "))
        return FAIL(error,
                    "a result holds no force field; name the topology that it was run with as md.atoms.topology");
    bool loses_bonds = strstr(deck, "\n  rigid_water = {") && !setting_find(group->parent, "rigid_water");
#define HAS_SERIES(NAME, name, ...) loses_bonds |= h5_exists(file, "/thermo/" #name "_energy");
    MD_STYLED_TERMS(HAS_SERIES)
#undef HAS_SERIES
    return !loses_bonds ||
           FAIL(error, "its atoms were bonded, and a result holds no bonds; name the data file that has them as "
                       "md.atoms.topology");
}

static bool read_frame(hid_t file, const Setting *group, const Units *units, bool needs_velocities, Arena *arena,
                       Atoms *atoms, Error *error) {
    // With md.trajectory the frames may lack the state, and its last values are kept apart.
    const bool is_last = setting_integer(group, "frame") == -1 && h5_exists(file, "/last/position");
    const char *positions = is_last ? "/last/position" : H5MD_PARTICLES_GROUP "/position/value",
               *velocities = is_last ? "/last/velocity" : H5MD_PARTICLES_GROUP "/velocity/value",
               *images = is_last ? "/last/image" : H5MD_PARTICLES_GROUP "/image/value";
    if (!h5_exists(file, positions))
        return FAIL(error, "it holds no positions; run it again with \"position\" in output.fields");
    const char *stored_units = h5_read_text(file, PARAMETER_GROUP "/unit_system", arena, error);
    if (!stored_units) return false;
    if (strcmp(stored_units, units->name) != 0) {
        return FAIL(error, "it is in %.20s units; set md.units = \"%.20s\"", stored_units, stored_units);
    }
    if (!check_bonds_are_kept(file, group, arena, error)) return false;
    if (needs_velocities && !h5_exists(file, velocities))
        return FAIL(error, "it holds no velocities; set md.atoms.temperature");

    H5Shape shape, boxes;
    int64_t frame = 0;
    if (!h5_shape(file, positions, &shape, error) ||
        !h5_shape(file, H5MD_PARTICLES_GROUP "/box/edges/value", &boxes, error) ||
        !choose_frame(group, boxes.length[0], &frame, error) ||
        (shape.length[!is_last] < 1 && !FAIL(error, "it holds no atoms")) ||
        !atoms_allocate(atoms, (double)shape.length[!is_last], arena, error)) {
        return false;
    }
    setting_reading(group, "%s: read as a result, frame %" PRId64, base_name(setting_text(group, "file")), frame);
    if (h5_exists(file, "/thermo/force_x_on_" MD_FILE_HOLD_NAME) && !setting_find(group->parent, "frozen"))
        setting_note(group, "a result does not keep the move_mask that its run had, so those atoms are now free; set "
                            "md.frozen, or start from an XYZ export");
    if (h5_exists(file, velocities)) atoms->motion = MOTION_IN_DECK_UNITS;
    const int64_t elements = 3 * atoms->count, row = is_last ? -1 : frame;
    return read_identities(file, setting_find(group, "topology"), atoms, error) &&
           read_charges_and_molecules(file, arena, atoms, error) && read_box(file, frame, &atoms->box, error) &&
           h5_read_verified(file, positions, row, ELEMENT_FLOAT64, elements, atoms->position, error) &&
           (!needs_velocities ||
            h5_read_verified(file, velocities, row, ELEMENT_FLOAT64, elements, atoms->velocity, error)) &&
           (!h5_exists(file, images) ||
            h5_read_verified(file, images, row, ELEMENT_INT32, elements, atoms->image, error));
}

bool atoms_from_result(const Setting *group, const Units *units, bool needs_velocities, Arena *arena, Atoms *atoms,
                       Error *error) {
    const char *path = setting_text(group, "file");
    H5Scope scope = {0};
    const hid_t file = h5_keep(&scope, h5_open_result(path, error));
    const bool ok = file >= 0 && (read_frame(file, group, units, needs_velocities, arena, atoms, error) ||
                                  FAIL_WITHIN(error, "%s", path));
    return h5_leave(&scope, ok, error);
}
