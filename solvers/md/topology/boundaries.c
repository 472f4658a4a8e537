#include "solvers/md/topology/boundaries.h"

#include "solvers/io/text/text.h"
#include "solvers/md/surroundings/surroundings.h"
#include <inttypes.h>
#include <string.h>

// A narrow box is doubled at most this often along an axis.
enum { MAX_NARROW_DOUBLINGS = 4 };

// Of a narrow box that changes: how far it can shrink before its copies no longer span two cutoffs.
#define ROOM_TO_SHRINK 1.2

// Of an edge. Rounding may leave an atom that is on a face this far outside.
#define FACE_TOLERANCE 1e-12

static bool flatten(Atoms *atoms, Error *error) {
    Box *box = &atoms->box;
    const double z = atoms->position[2];
    if (box->edges[BOX_XZ] != 0 || box->edges[BOX_YZ] != 0)
        return FAIL(error, "a box in two dimensions cannot have the tilts xz and yz; set them to 0");
    for (int64_t i = 0; i < atoms->count; i++) {
        if (atoms->position[3 * i + 2] == z) continue;
        return FAIL(error,
                    "atoms %" PRId64 " and %" PRId64
                    " are at z = %g and %g, but md.dimensions is 2; put all atoms in one plane",
                    atoms->id[0], atoms->id[i], z, atoms->position[3 * i + 2]);
    }
    if (!(z >= box->origin[2] && z < box->origin[2] + box->edges[BOX_LZ])) box->origin[2] = z - box->edges[BOX_LZ] / 2;
    return true;
}

static void record_inherited(Setting *md_group, Arena *arena, const Box *box) {
    if (box->is_flat && !setting_find(md_group, "dimensions")) {
        setting_resolve(arena, md_group, "dimensions", "2");
        setting_reading(md_group, "the start has two dimensions, so md.dimensions is 2");
    }
    if (setting_find(md_group, "periodic") ||
        !(box->is_open[0] || box->is_open[1] || (box->is_open[2] && !box->is_flat)))
        return;
    Setting *list = setting_resolve(arena, md_group, "periodic", NULL);
    char names[20] = "";
    for (int axis = 0; list && axis < 3; axis++) {
        if (box->is_open[axis]) continue;
        setting_resolve(arena, list, NULL, list->key->choices[axis]);
        text_append(names, sizeof names, "%s\"%c\"", names[0] ? ", " : "", "xyz"[axis]);
    }
    setting_reading(md_group, "the start is not periodic along every axis, so md.periodic is [%s]", names);
}

bool choose_boundaries(Setting *md_group, Arena *arena, Atoms *atoms, Error *error) {
    Box *box = &atoms->box;
    const Setting *periodic = setting_find(md_group, "periodic");
    if (setting_find(md_group, "dimensions")) {
        const bool is_flat = setting_integer(md_group, "dimensions") == 2;
        if (box->is_flat && !is_flat && setting_find(md_group, "atoms.lattice"))
            return FAIL(error, "this lattice has two dimensions; remove md.dimensions");
        box->is_flat = is_flat;
    }
    for (int axis = 0; periodic && axis < 3; axis++) box->is_open[axis] = true;
    FOR_EACH_CHILD(axis, periodic) box->is_open[axis->integer] = false;
    box->is_open[2] |= box->is_flat;
    record_inherited(md_group, arena, box);
    for (int64_t k = 0; box_has_open_axis(box) && k < 3 * atoms->count; k++) {
        if (box->is_open[k % 3]) atoms->image[k] = 0;
    }
    return !box->is_flat || flatten(atoms, error);
}

// The atoms with the least and the greatest fraction of an edge.
typedef struct {
    int64_t atom[2];
    double fraction[2];
} Ends;

static Ends find_ends(const Atoms *atoms, int axis) {
    double inverse[TRIANGLE_SIZE], relative[3];
    box_inverse(&atoms->box, inverse);
    Ends ends = {.fraction = {INFINITY, -INFINITY}};
    for (int64_t i = 0; i < atoms->count; i++) {
        for (int k = 0; k < 3; k++) relative[k] = atoms->position[3 * i + k] - atoms->box.origin[k];
        const double fraction[3] = TRIANGLE_TIMES(inverse, relative);
        if (fraction[axis] < ends.fraction[0]) ends.fraction[0] = fraction[axis], ends.atom[0] = i;
        if (fraction[axis] > ends.fraction[1]) ends.fraction[1] = fraction[axis], ends.atom[1] = i;
    }
    return ends;
}

// Beyond the last atom at one end, where the deck gives none. A wall without a position is at the face, and should
// touch the atoms. A free surface needs room to swell and to ripple.
static double default_vacuum(const Setting *md_group, const MdProblem *md, int axis, int end, const Ends *ends) {
    const Box *box = &md->atoms.box;
    const double free = 2 * md->model.cutoff + 0.05 * (ends->fraction[1] - ends->fraction[0]) * box_width(box, axis);
    FOR_EACH_CHILD(wall, setting_find(md_group, "walls")) {
        if (setting_integer(wall, "face") != 2 * axis + end) continue;
        if (!setting_find(wall, "position"))
            return setting_find(wall, "sigma") ? setting_real(wall, "sigma") : md->model.length_scale / 2;
        const double last = box->origin[axis] + ends->fraction[end] * box->edges[axis];
        return fmax(free, fabs(setting_real(wall, "position") - last));
    }
    return free;
}

// ASE's cell means little along an axis that is not periodic, and often has atoms on a face or beyond it.
static bool needs_vacuum(const Setting *md_group, const MdProblem *md, int axis, const Ends *ends) {
    if (setting_find(md_group, "atoms.vacuum")) return true;
    if (setting_find(md_group, "atoms.box")) return false;
    const double gap = fmin(ends->fraction[0], 1 - ends->fraction[1]) * box_width(&md->atoms.box, axis);
    return setting_find(md_group, "atoms.lattice") || (md->atoms.has_loose_box && gap < 0.1 * md->model.length_scale);
}

static void add_vacuum(const Setting *md_group, MdProblem *md, int axis, const Ends *ends) {
    Box *box = &md->atoms.box;
    double faces[2];
    for (int end = 0; end < 2; end++) {
        const double vacuum = setting_find(md_group, "atoms.vacuum") ? setting_real(md_group, "atoms.vacuum")
                                                                     : default_vacuum(md_group, md, axis, end, ends);
        faces[end] = ends->fraction[end] + (2 * end - 1) * vacuum / box_width(box, axis);
    }
    for (int k = 0; k < TRIANGLE_SIZE; k++) {
        if (COLUMN_OF(k) != axis) continue;
        box->origin[ROW_OF(k)] += faces[0] * box->edges[k];
        box->edges[k] *= faces[1] - faces[0];
    }
    setting_reading(md_group, "the box is open along %c, and reaches from %.6g to %.6g", "xyz"[axis], box->origin[axis],
                    box->origin[axis] + box->edges[axis]);
}

bool md_fit_open_box(const Setting *md_group, MdProblem *md, Faults *faults) {
    const Box *box = &md->atoms.box;
    const int64_t faults_before = faults->count;
    bool has_faces = false;
    for (int axis = 0; axis < box_dimensions(box); axis++) {
        if (!box->is_open[axis]) continue;
        has_faces = true;
        const Ends ends = find_ends(&md->atoms, axis);
        const int end = ends.fraction[0] >= -FACE_TOLERANCE;
        if (needs_vacuum(md_group, md, axis, &ends)) {
            add_vacuum(md_group, md, axis, &ends);
        } else if (end == 0 || ends.fraction[1] > 1 + FACE_TOLERANCE) {
            setting_fault(faults, setting_find(md_group, "atoms"),
                          "atom %" PRId64 " is outside the box, at %c = %.6g, and that axis is not periodic; set "
                          "md.atoms.vacuum to fit the box round the atoms",
                          md->atoms.id[ends.atom[end]], "xyz"[axis], md->atoms.position[3 * ends.atom[end] + axis]);
        }
    }
    if (!has_faces) md_refuse_key(md_group, "atoms.vacuum", "applies only to axes that md.periodic leaves out", faults);
    if (box_has_open_axis(box) && md->has_tail) {
        setting_fault(
            faults, setting_find(md_group, "pair"),
            "the tail correction is for a fluid that fills a periodic box in three dimensions; set tail = false");
    }
    md->model.box = *box;
    return faults->count == faults_before;
}

const char *md_why_not_narrow(const MdProblem *md) {
    const Topology *topology = &md->atoms.topology;
    if (count_interactions(topology) + topology->special_count + topology->water_count > 0 || md->atoms.own_mass)
        return "molecules";
    if (md->restrained.count > 0) return "restraints";
    if (md->model.coulomb.max_k_squared > 0) return "a limit on Ewald's wave vectors";
    return NULL;
}

// Shear takes each tilt through half of its edge before the box flips.
static Box most_tilted(const MdProblem *md) {
    Box box = md->model.box;
    for (const MdStage *stage = md->stages; stage < md->stages + md->stage_count; stage++) {
        for (int k = BOX_XY; k < TRIANGLE_SIZE; k++) {
            if (stage->deformation.rate[k] == 0) continue;
            box.edges[k] = fmax(fabs(box.edges[k]), box.edges[ROW_OF(k)] / 2);
            box.edges[BOX_XZ] = k == BOX_YZ && box.edges[BOX_XY] != 0 ? -box.edges[BOX_LX] / 2 : box.edges[BOX_XZ];
        }
    }
    return box;
}

// The width that an engine's box should have along an axis, or 0 if the user's will do. It depends on no stage's
// length, so that a longer run repeats a shorter one.
static double wanted_width(const MdProblem *md, const Box *box, int axis) {
    const MdModel *model = &md->model;
    bool changes = false, shears = false;
    for (const MdStage *stage = md->stages; stage < md->stages + md->stage_count; stage++) {
        changes |= stage->barostat.is_on || stage->deformation.is_on;
        shears |= stage->deformation.shears;
    }
    if (box->is_open[axis]) return fmax(2 * (model->cutoff + model->skin), 1.5 * box_width(box, axis));
    if (box_width(box, axis) >= 2 * model->cutoff * (1 - 1e-14) + (shears ? model->skin : 0) || md_why_not_narrow(md))
        return 0;
    return 2 * (model->cutoff + (box_is_tilted(box) ? model->skin : 0)) * (changes ? ROOM_TO_SHRINK : 1);
}

static bool copy_atoms(Arena *arena, MdProblem *md, int64_t copies) {
    const MdModel *model = &md->model;
    const int64_t count = model->atom_count;
    int32_t *type = ARENA_NEW(arena, int32_t, copies *count);
    double *charge = model->coulomb.charge ? ARENA_NEW(arena, double, copies *count) : NULL;
    if (!type || (model->coulomb.charge && !charge)) return false;
    for (int64_t i = 0; i < copies * count; i++) {
        type[i] = model->type[i % count];
        if (charge) charge[i] = model->coulomb.charge[i % count];
    }
    md->copied_type = type;
    md->copied_charge = charge;
    return true;
}

bool md_double_box(const Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    MdModel *model = &md->model;
    const Setting *pair_group = setting_find(md_group, "pair");
    const Box box = most_tilted(md);
    for (int axis = 0; axis < 3; axis++) {
        const double width = box_width(&box, axis), wanted = wanted_width(md, &box, axis);
        while (ldexp(width, model->doublings[axis]) < wanted) model->doublings[axis]++;
        // An atom has 64 bits of the engine's edge, and needs most of them within the user's.
        const bool is_too_thin = box.is_open[axis]
                                     ? model->doublings[axis] > 20
                                     : model->doublings[axis] > MAX_NARROW_DOUBLINGS ||
                                           (wanted > 0 && box_edge_length(&box, axis) < model->length_scale / 2);
        if (!is_too_thin) continue;
        setting_fault(faults, pair_group,
                      "the box is only %.6g wide along %c, and the cutoff is %g; check the units and the box", width,
                      "xyz"[axis], model->cutoff);
        return false;
    }
    const int64_t copies = md_copy_count(&box, model->doublings);
    if (copies == 1) return true;
    if (copies * model->atom_count > MD_MAX_ATOMS) {
        setting_fault(faults, pair_group,
                      "this narrow box needs %" PRId64 " copies of its atoms, which are more than the limit of %d",
                      copies, MD_MAX_ATOMS);
        return false;
    }
    setting_reading(
        md_group,
        "the box is narrow for a cutoff of %g, so atoms meet several images of each other, and a step costs "
        "as much as one of %" PRId64 " atoms",
        model->cutoff, copies * model->atom_count);
    for (int stage = 0; stage < md->stage_count; stage++)
        md->stages[stage].surroundings.memberships = md_memberships(arena, md);
    model->surroundings.memberships = md->memberships;
    return md->memberships && copy_atoms(arena, md, copies);
}
