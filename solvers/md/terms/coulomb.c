// From the deck's md.coulomb group to Ewald's splitting and a mesh.
#include "solvers/md/parts.h"

#include "kernels/runtime/basics.h"
#include "solvers/md/terms/charge_groups.h"
#include "solvers/md/terms/potential.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// The estimates aim at this share of the accuracy, since they miss the order between molecules.
#define SHARE_OF_ACCURACY 0.9

// The errors of the pairs and of the mesh add in quadrature. The first falls so fast with the splitting that the cost
// is least when it is this share of the whole.
#define SHARE_OF_PAIRS 0.5

// The engines' polynomial for the screened pair holds up to this product of splitting and cutoff.
#define MAX_SCREENING 5.5

#define BEST_ACCURACY 1e-10
#define MAX_MESH_POINTS 2e9

const Key md_coulomb_keys[] = {
    {"method", KEY_CHOICE, .help = "Smooth particle-mesh Ewald.", .default_value = "pme", .choices = CHOICES("pme")},
    {"cutoff", KEY_REAL, .help = "Of the sum over pairs.", .derived = "the longest pair cutoff", .range = POSITIVE},
    {"accuracy", KEY_REAL,
     .help =
         "The RMS error allowed in an atom's force, over the force between unit charges a unit apart, as in LAMMPS.",
     .default_value = "1e-5", .range = BETWEEN(BEST_ACCURACY, 1e-2)},
    {"dielectric", KEY_REAL, .help = "The relative permittivity.", .default_value = "1", .range = POSITIVE},
    {"splitting", KEY_REAL, .help = "Ewald's alpha, an inverse length.", .derived = "from the accuracy",
     .default_edition = 3, .range = POSITIVE},
    {"order", KEY_INTEGER, .help = "Of the B-splines: 4, 5, 6 or 8.", .derived = "the cheapest for the accuracy",
     .default_edition = 3, .range = BETWEEN(4, MAX_SPLINE_ORDER)},
    {"grid", KEY_INTEGER, .help = "Mesh points along each edge of the start's box.", .derived = "from the accuracy",
     .default_edition = 3, .range = BETWEEN(MAX_SPLINE_ORDER, 1 << 20), .least_items = 3, .most_items = 3},
    {"waves", KEY_INTEGER,
     .help = "Leave out waves whose three indices have a sum of squares over this, to match a published Ewald sum.",
     .range = AT_LEAST(1)},
    {0},
};

static int compare_reals(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool has_too_many_charges(const Atoms *atoms) {
    Arena scratch = {0};
    double *sorted = atoms->count > MD_MAX_CHARGES ? ARENA_NEW(&scratch, double, atoms->count) : NULL;
    int64_t distinct = 1;
    if (sorted) {
        memcpy(sorted, atoms->charge, (size_t)atoms->count * sizeof *sorted);
        qsort(sorted, (size_t)atoms->count, sizeof *sorted, compare_reals);
        for (int64_t i = 1; i < atoms->count; i++) distinct += sorted[i] != sorted[i - 1];
    }
    arena_free(&scratch);
    return distinct > MD_MAX_CHARGES;
}

// `allowed` is for both errors together. A mesh has whole and fast sizes, so it is finer than it must be, and the
// splitting then moves to make use of that.
static bool choose_plan(Setting *group, const EwaldSystem *system, double allowed, Arena *arena, Coulomb *coulomb,
                        MeshPlan *plan, Faults *faults) {
    const int order = (int)setting_integer(group, "order");
    if (order == 7) {
        setting_fault(faults, setting_find(group, "order"), "must be 4, 5, 6 or 8");
        return false;
    }
    // A dilute system would need no screening at all by the estimate, which assumes some.
    const double least = sqrt(-log(setting_real(group, "accuracy")) / 2) / coulomb->cutoff;
    const double given = setting_real(group, "splitting");
    const double splitting = given > 0 ? given : fmax(least, splitting_for(system, SHARE_OF_PAIRS * allowed));
    if (splitting * coulomb->cutoff > MAX_SCREENING) {
        setting_fault(faults, group,
                      "the splitting times the cutoff is %.3g, over the limit of %g; lower the splitting, "
                      "or ask for less accuracy",
                      splitting * coulomb->cutoff, MAX_SCREENING);
        return false;
    }
    *plan = cheapest_mesh(system, splitting, order, sqrt(1 - SHARE_OF_PAIRS * SHARE_OF_PAIRS) * allowed);
    setting_numbers(setting_list_or(arena, group, "grid", 3, plan->points), 3, plan->points);
    coulomb->order = plan->order = (int)setting_real_or(arena, group, "order", plan->order);
    coulomb->splitting =
        setting_real_or(arena, group, "splitting",
                        fmin(best_splitting(system, plan, splitting), MAX_SCREENING / coulomb->cutoff * (1 - 1e-9)));
    return true;
}

static bool load_mesh(const Setting *group, const EwaldSystem *system, const MeshPlan *plan, Coulomb *coulomb,
                      Faults *faults) {
    const double points = plan->points[0] * plan->points[1] * plan->points[2];
    if (points > MAX_MESH_POINTS) {
        setting_fault(faults, group,
                      "the mesh would have %.3g points, over the limit of %g; raise the cutoff, ask for "
                      "less accuracy, or use a smaller box",
                      points, MAX_MESH_POINTS);
        return false;
    }
    for (int axis = 0; axis < 3; axis++)
        coulomb->spacing[axis] = box_edge_length(&system->box, axis) / plan->points[axis];
    // Validation judges every atom, and an ion among neutral molecules errs as a lone charge does.
    EwaldSystem lone = *system;
    lone.spectrum = lone_charge_spectrum(system->cutoff);
    const MeshError errors = mesh_error(&lone, coulomb->splitting, plan);
    coulomb->mesh_force_error = coulomb->constant * errors.force;
    coulomb->mesh_energy_error = coulomb->constant * errors.energy;
    return true;
}

// The resolved deck spells out the splitting and the mesh, and they stay when its accuracy is edited.
static void note_accuracy(const Setting *group, const EwaldSystem *system, const MeshPlan *plan, MdProblem *md) {
    const Coulomb *coulomb = &md->model.coulomb;
    const double accuracy =
        hypot(screening_error(system, coulomb->splitting), mesh_error(system, coulomb->splitting, plan).force) /
        setting_real(group, "dielectric");
    if (accuracy > setting_real(group, "accuracy")) {
        setting_note(group,
                     "with this splitting, order and grid the accuracy is "
                     "about %.1e, not %g; remove them from md.coulomb to have them chosen",
                     accuracy, setting_real(group, "accuracy"));
    }
    if (coulomb->max_k_squared > 0)
        setting_note(group, "md.coulomb.waves cuts the sum short, so the accuracy does not hold");
    if (md->problem.precision != PRECISION_DOUBLE && setting_real(group, "accuracy") < 1e-6)
        setting_note(group, "an accuracy under 1e-6 is lost in rounding unless precision is \"double\"");
}

static bool check_charges(const Setting *md_group, const ChargeSums *sums, const MdProblem *md, Faults *faults) {
    const Setting *group = setting_find(md_group, "coulomb"), *blamed = group ? group : md_group;
    const FileCoefficients *file = &md->atoms.pair_coefficients;
    const int64_t faults_before = faults->count;
    if (sums->squares == 0) {
        if (group) setting_fault(faults, group, "no atom has a charge; give them some, or remove this group");
    } else if (pair_style_at(md->pair_style)->is_of_elements && group) {
        setting_fault(faults, group, "does not go with pair style %s; remove it, and set md.charges to zeros",
                      setting_text(md_group, "pair.style"));
    } else if (pair_style_at(md->pair_style)->is_of_elements) {
        setting_fault(faults, md_group,
                      "the atoms have charges, which pair style %s does not take; set md.charges to zeros",
                      setting_text(md_group, "pair.style"));
    } else if (file->style && strcasecmp(file->style, "lj/cut/coul/cut") == 0 && !setting_is_given(group, "method")) {
        setting_fault(faults, blamed,
                      "%s:%" PRId64 ": these coefficients are for charges that are cut off (%s), which is not "
                      "supported; to run them with Ewald's sum, which gives another energy, set coulomb = { method = "
                      "\"pme\"; }",
                      file->path, file->line, file->style);
    } else if (!group) {
        setting_fault(faults, md_group, "the atoms have charges; add coulomb = { accuracy = 1e-5; }, or remove them");
    } else if (!isfinite(sums->fourth_powers)) {
        setting_fault(faults, group, "the charges are too large; correct them");
    } else if (has_too_many_charges(&md->atoms)) {
        setting_fault(faults, group, "the atoms have more than the limit of %d different charges; round them",
                      MD_MAX_CHARGES);
    }
    return faults->count == faults_before;
}

// The estimates of error are for charges that fill the box, and grow as the root of their density. This is the density
// around a typical charge, over the box's mean: about 1 for a liquid or a crystal, and more for a droplet or a slab.
static double crowding_of(const Atoms *atoms, const ChargeSums *sums, double cutoff) {
    enum { MAX_CELLS = 128 };
    int64_t cells[3];
    for (int axis = 0; axis < 3; axis++)
        cells[axis] = (int64_t)fmin(fmax(1, box_width(&atoms->box, axis) / cutoff), MAX_CELLS);
    const int64_t cell_count = cells[0] * cells[1] * cells[2];
    Arena scratch = {0};
    double *squares = ARENA_NEW(&scratch, double, cell_count), inverse[TRIANGLE_SIZE], pairs = 0;
    box_inverse(&atoms->box, inverse);
    for (int64_t i = 0; squares && i < atoms->count; i++) {
        const double fraction[3] = TRIANGLE_TIMES(inverse, atoms->position + 3 * i);
        int64_t cell = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double place = (fraction[axis] - floor(fraction[axis])) * (double)cells[axis];
            cell = cell * cells[axis] + min_int64((int64_t)place, cells[axis] - 1);
        }
        const double square = atoms->charge[i] * atoms->charge[i];
        pairs += 2 * square * squares[cell];
        squares[cell] += square;
    }
    arena_free(&scratch);
    return (double)cell_count * pairs / (sums->squares * sums->squares);
}

// The error that the estimates may give for the two sums together, without Coulomb's constant.
static double allowed_error(const Setting *group, const ChargeSums *sums, const MdProblem *md) {
    const double accuracy = setting_real(group, "accuracy");
    const double crowding = crowding_of(&md->atoms, sums, md->model.coulomb.cutoff);
    const double aim = fmax(accuracy / sqrt(fmax(crowding, 1)), BEST_ACCURACY);
    return SHARE_OF_ACCURACY * aim * setting_real(group, "dielectric");
}

void md_load_coulomb(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    Setting *group = setting_find(md_group, "coulomb");
    MdModel *model = &md->model;
    const ChargeSums sums = sum_charges(md->atoms.charge, md->atoms.count);
    if (!check_charges(md_group, &sums, md, faults) || !group || !(model->cutoff > 0)) return;
    if (box_has_open_axis(&model->box)) {
        setting_fault(
            faults, group,
            "Ewald's sum needs a box that is periodic along all three axes; for a slab, make the box periodic and "
            "leave a gap of twice the slab's thickness");
        return;
    }
    const double dielectric = setting_real(group, "dielectric");
    const FileForceField *file = &md->atoms.force_field;
    model->coulomb =
        (Coulomb){.charge = md->atoms.charge,
                  .constant = (file->format ? file->coulomb_constant : md->units->coulomb_constant) / dielectric,
                  .cutoff = setting_real_or(arena, group, "cutoff", model->cutoff),
                  .max_k_squared = setting_integer(group, "waves")};
    model->cutoff = fmax(model->cutoff, model->coulomb.cutoff);
    const EwaldSystem system = {.sums = sums,
                                .spectrum = md_charge_spectrum(md, &sums, model->coulomb.cutoff),
                                .box = model->box,
                                .cutoff = model->coulomb.cutoff};
    MeshPlan plan;
    if (!choose_plan(group, &system, allowed_error(group, &sums, md), arena, &model->coulomb, &plan, faults) ||
        !load_mesh(group, &system, &plan, &model->coulomb, faults))
        return;
    note_accuracy(group, &system, &plan, md);
    setting_reading(group, "Coulomb forces are by particle-mesh Ewald, with a cutoff of %g and splines of order %d",
                    model->coulomb.cutoff, model->coulomb.order);
    const double alpha = model->coulomb.splitting;
    md->self_energy = -model->coulomb.constant * alpha / sqrt(M_PI) * sums.squares;
    md->background_energy =
        -model->coulomb.constant * M_PI * sums.net * sums.net / (2 * alpha * alpha * box_volume(&model->box));
    if (fabs(sums.net) > 1e-5 * sqrt(sums.squares / (double)md->atoms.count)) {
        setting_note(group,
                     "the atoms have a net charge of %.6g, which a uniform "
                     "background neutralises; its term is in coulomb_self_energy",
                     sums.net);
    }
}
