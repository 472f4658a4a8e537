// What a molecular dynamics engine is asked to simulate. Values are in the deck's units.
#pragma once

#include "kernels/md/box.h"
#include "kernels/md/force_field.h"
#include "kernels/md/surroundings.h"
#include "kernels/md/topology.h"

C_LINKAGE_BEGIN

// Lists hold 32-bit atom indices, and a type shares a 32-bit table index with its partner's.
enum { MD_MAX_ATOMS = 1000000000, MD_MAX_TYPES = 1024 };

typedef struct {
    int64_t atom_count;
    const int32_t *type; // from 0, by atom index
    int type_count;
    const double *inertia;     // by type: mass, in energy per velocity squared
    const double *own_inertia; // by atom index, or NULL; 0 for a virtual site. `inertia` is then a mean.

    PairForm pair_form;
    const LjCoefficients *pairs;      // [type_count][type_count], symmetric; NULL unless PAIR_LJ
    const PairCurve *curves;          // likewise, for the other forms
    const Embedding *embeddings;      // by type, for PAIR_EMBEDDED, whose pairs all have one cutoff
    const struct ManyBody *many_body; // only that is set for PAIR_MANY_BODY, which has no bonded terms or charges
    bool shifts_force;                // only with PAIR_LJ
    LjSwitch lj_switch;               // likewise
    Topology topology;
    Coulomb coulomb;
    double cutoff;                     // the longest, Coulomb's included; at most half the box's least width
    int pair_reach;                    // in cutoffs: how far away an atom can be and still change the force on another
    double energy_scale, length_scale; // the largest epsilon and the least sigma, or their like
    double uniform_virial;             // of the tail correction and a net charge, times the volume

    Box box;
    double dt;
    bool is_middle; // the middle scheme of docs/md-protocols.md; never with a minimiser
    Thermostat thermostat;
    Barostat barostat;
    Minimiser minimiser;
    Deformation deformation;
    Surroundings surroundings;

    // Engines know only periodic boxes that are at least two cutoffs wide. For any other they get a model whose edges
    // are doubled, with empty space along an open axis, and along a periodic one the copies of copies.h. A problem's
    // model has the `doublings` that it needs, and an engine's the number of times that it was `doubled`.
    int doublings[3], doubled[3];

    double skin; // see md_skin_that_fits
    bool has_frozen_list;
    int lanes;          // GPU threads that share an atom's neighbours: a power of two up to 32
    bool wants_tensors; // totals include those of the virial and the momentum flux; a barostat needs them
} MdModel;

// Anchors (the positions at the last list build) resolve 2^-32 of the box, and their rounding comes out of the skin.
#define MD_LONGEST_BOX_IN_CUTOFFS 1e7

// A step that would strain the box by more than this stops the run.
#define MD_LARGEST_STRAIN 0.02

static inline double md_inertia_of(const MdModel *model, int64_t atom_index) {
    return model->own_inertia ? model->own_inertia[atom_index] : model->inertia[model->type[atom_index]];
}

// Whether a hold or a flat box keeps forces from moving the atom along this axis.
static inline bool md_is_held(const MdModel *model, int64_t atom_index, int axis) {
    const Surroundings *surroundings = &model->surroundings;
    return surroundings->memberships && (surroundings->memberships[atom_index] & surroundings->held[axis]) != 0;
}

// How many of the user's boxes hold atoms, after these doublings.
static inline int64_t md_copy_count(const Box *box, const int doublings[3]) {
    int64_t count = 1;
    for (int axis = 0; axis < 3; axis++) count <<= box->is_open[axis] ? 0 : doublings[axis];
    return count;
}

// Of a problem's model: whether an atom can meet two images of another.
static inline bool md_is_narrow(const MdModel *model) { return md_copy_count(&model->box, model->doublings) > 1; }

// The atoms that are no copies. They come first.
static inline int64_t md_own_count(const MdModel *model) {
    return model->atom_count / md_copy_count(&model->box, model->doubled);
}

// The box's measure, without the empty space that doubling added.
static inline double md_filled_measure(const MdModel *model) {
    double measure = box_measure(&model->box);
    for (int axis = 0; axis < box_dimensions(&model->box); axis++)
        measure = ldexp(measure, model->box.is_open[axis] ? -model->doubled[axis] : 0);
    return measure;
}

// For sizing clusters. A sheet of atoms is taken to be as thick as one.
static inline double md_volume_of_atom(const MdModel *model) {
    return md_filled_measure(model) * (model->box.is_flat ? model->length_scale : 1) / (double)model->atom_count;
}

static inline bool md_changes_box(const MdModel *model) { return model->barostat.is_on || model->deformation.is_on; }

// Now, or at any later step.
static inline bool md_is_tilted(const MdModel *model) {
    return box_is_tilted(&model->box) || model->deformation.shears;
}

// Whether engines take the general step of constraints/body.h, and not plain velocity Verlet.
static inline bool md_moves_bodies(const MdModel *model) {
    return model->topology.cluster_count > 0 || model->own_inertia || model->thermostat.kind != THERMOSTAT_NONE ||
           model->minimiser.is_on || model->deformation.is_on || model->surroundings.memberships;
}

// An atom that would move further than this in one step stops the run.
static inline double md_longest_move(const MdModel *model) { return 0.5 * model->cutoff; }

// In a tilted box, rounding fractions finds the nearest image only within half the least width.
static inline double md_skin_that_fits(const MdModel *model) {
    const Box box = box_doubled(&model->box, model->doublings);
    const double room = box_least_width(&box) / 2 - (md_is_tilted(model) ? model->cutoff : 0);
    return model->skin < room ? model->skin : room > 0 ? room : 0;
}

// An engine stays valid while the box's edges are within this fraction of its model's. The margin comes out of the
// neighbour list's skin.
static inline double md_most_stretch(const MdModel *model) {
    const double affordable = 0.2 * model->skin / (model->cutoff + model->skin);
    return !md_changes_box(model) ? 0 : affordable < 0.03 ? affordable : 0.03;
}

// Fixed-point forces count in this unit; 64 bits then hold 2^25 epsilon / sigma.
static inline double md_force_quantum(const MdModel *model) {
    return 0x1p-38 * model->energy_scale / model->length_scale;
}

// Fixed-point totals count in this unit, once for each block of threads.
static inline double md_total_quantum(const MdModel *model) { return 0x1p-46 * model->energy_scale; }

// The neighbours that an atom has within `radius` at the box's mean density.
static inline double md_mean_neighbours(const MdModel *model, double radius) {
    const double ball = model->box.is_flat ? M_PI * radius * radius : 4.18879020478639 * radius * radius * radius;
    return ball * (double)model->atom_count / md_filled_measure(model);
}

C_LINKAGE_END
