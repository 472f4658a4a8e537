#include "solvers/md/protocol/deformation.h"

#include "solvers/md/parts.h"
#include <inttypes.h>

#define RATE_KEY(name, what) {name, KEY_REAL, .help = what}

// In the order of a box's edges.
const Key md_deform_keys[] = {
    RATE_KEY("x", "The engineering strain rate of the length along x, per unit of time."),
    RATE_KEY("y", "Likewise along y."),
    RATE_KEY("z", "Likewise along z."),
    RATE_KEY("xy", "The engineering shear rate: the tilt xy grows at this times the stage's first ly."),
    RATE_KEY("xz", "The tilt xz grows at this times the stage's first lz."),
    RATE_KEY("yz", "The tilt yz grows at this times the stage's first lz."),
    {0},
};

static void check_rate(const Setting *rate, int k, const MdProblem *md, const MdStage *stage, Faults *faults) {
    const Box *box = &md->model.box;
    if (COLUMN_OF(k) >= box_dimensions(box)) {
        setting_fault(faults, rate, "does not apply in two dimensions; remove it");
    } else if (box->is_open[ROW_OF(k)]) {
        setting_fault(
            faults, rate,
            "moves atoms along %c, which is not periodic; add it to md.periodic, or pull on a group with \"moving\"",
            "xyz"[ROW_OF(k)]);
    } else if (fabs(rate->real) * stage->dt > MD_LARGEST_STRAIN) {
        setting_fault(faults, rate, "is a strain per unit of time, and gives over %g%% in one step; lower it",
                      100 * MD_LARGEST_STRAIN);
    }
}

// A pure stretch would lengthen the tilts that lie along it. As in LAMMPS, one without a rate of its own does not.
static void note_kept_tilts(const Setting *group, const Box *box, const Deformation *deformation) {
    for (int k = BOX_XY; k < TRIANGLE_SIZE; k++) {
        const double matching = deformation->rate[ROW_OF(k)] * box->edges[k] / box->edges[COLUMN_OF(k)];
        const char *name = md_deform_keys[k].name;
        if (matching == 0 || setting_find(group, name)) continue;
        setting_note(
            group,
            "the tilt %s keeps its value, so stretching along %c also shears this cell; for a pure stretch add "
            "%s = %.6g, or %s = 0 if the shear is meant",
            name, name[0], name, matching, name);
    }
}

void md_load_deformation(const Setting *group, const MdProblem *md, MdStage *stage, Faults *faults) {
    Deformation *deformation = &stage->deformation;
    deformation->first_step = stage->first_step;
    for (int k = 0; k < TRIANGLE_SIZE; k++) {
        const Setting *rate = setting_find(group, md_deform_keys[k].name);
        if (!rate || rate->real == 0) continue;
        check_rate(rate, k, md, stage, faults);
        deformation->rate[k] = rate->real;
        deformation->is_on = true;
        deformation->shears |= k >= BOX_XY;
    }
    note_kept_tilts(group, &md->model.box, deformation);
    if (deformation->is_on && md->model.topology.cluster_count > 0)
        setting_fault(faults, group, "would stretch the constrained bonds; set md.constraints = \"none\"");
}

bool md_ever_strains(const MdProblem *md, int k) {
    bool does = false;
    for (int stage = 0; stage < md->stage_count; stage++) does |= md->stages[stage].deformation.rate[k] != 0;
    return does;
}

bool md_ever_deforms(const MdProblem *md) {
    bool does = false;
    for (int stage = 0; stage < md->stage_count; stage++) does |= md->stages[stage].deformation.is_on;
    return does;
}

double md_strain_at(const MdProblem *md, int k, int64_t step) {
    double strain = 0;
    for (int index = 0, last = md_stage_at(md, step); index <= last; index++) {
        const MdStage *stage = &md->stages[index];
        const int64_t steps = (index == last ? step : stage->last_step) - stage->first_step;
        strain += stage->deformation.rate[k] * (double)steps * stage->dt * (k < BOX_XY ? 1 + strain : 1);
    }
    return strain;
}

DeformationState md_begin_deformation(const MdStage *stage, const double origin[3], const double edges[TRIANGLE_SIZE]) {
    DeformationState state = {.origin = {origin[0], origin[1], origin[2]}};
    for (int k = 0; k < TRIANGLE_SIZE; k++)
        state.change[k] = stage->deformation.rate[k] * stage->dt * edges[COLUMN_OF(k)];
    return state;
}

// A length is known beforehand until a barostat has moved it. The run itself checks the widths, which tilts narrow too.
static void check_length(const Setting *md_group, const MdProblem *md, int axis, Faults *faults) {
    const double least = ldexp(2 * md->model.cutoff, -md->model.doublings[axis]) * (1 - 1e-14);
    const Setting *group = md_first_stage_group(md_group);
    double length = md->model.box.edges[axis];
    for (const MdStage *stage = md->stages; stage < md->stages + md->stage_count; stage++, group = group->next) {
        if (stage->barostat.moves[axis]) length = INFINITY;
        const double loss = -stage->deformation.rate[axis] * stage->dt,
                     steps = (double)(stage->last_step - stage->first_step);
        const double room = 1 - least / length;
        if (loss > 0 && loss * steps > room) {
            setting_fault(faults, setting_find(setting_find(group, "deform"), md_deform_keys[axis].name),
                          "strains the box too thin: after step %" PRId64
                          " it would be under %.6g along %c, which is the least for "
                          "a cutoff of %g; lower the rate or the steps, or use a larger box",
                          stage->first_step + (int64_t)(room / loss), least, "xyz"[axis], md->model.cutoff);
            return;
        }
        length *= 1 - loss * steps;
    }
}

void md_check_deformations(const Setting *md_group, MdProblem *md, Faults *faults) {
    if (!md_ever_deforms(md)) {
        md_refuse_key(md_group, "sample_volume", "applies only with \"deform\"", faults);
        return;
    }
    const Box *box = &md->model.box;
    const bool has_surface = box->is_open[0] || box->is_open[1] || (box->is_open[2] && !box->is_flat);
    double volume = setting_real(md_group, "sample_volume");
    if (volume == 0 && has_surface) volume = md->atoms.volume_of_site * (double)md->atoms.count;
    if (volume == 0 && has_surface) {
        setting_note(md_group,
                     "the stress is that of the whole box, with its empty space; for the material's own, give its "
                     "volume as md.sample_volume");
    }
    md->sample_share = volume > 0 ? volume / box_measure(box) : 1;
    for (int axis = 0; axis < 3; axis++) check_length(md_group, md, axis, faults);
    if (md->restrained.count > 0 &&
        (md_ever_strains(md, BOX_XY) || md_ever_strains(md, BOX_XZ) || md_ever_strains(md, BOX_YZ)))
        setting_fault(faults, md_group, "restraints cannot follow a box that is sheared; freeze those atoms instead");
}
