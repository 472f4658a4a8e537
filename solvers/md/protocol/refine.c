// The deck with another time step. The resolved deck has its seeds and its damping times, so those stay as they are.
#include "solvers/md/parts.h"

#include "solvers/md/protocol/thermostats.h"
#include "solvers/refinement.h"
#include <string.h>

static bool refine_stage(Setting *stage, double factor, Error *error) {
    scale_reals(setting_find(stage, "dt"), 1 / factor);
    scale_roughly(setting_find(stage, "thermostat.ramp_steps"), factor, 1);
    FOR_EACH_CHILD(bath, setting_find(stage, "thermostats")) scale_roughly(setting_find(bath, "ramp_steps"), factor, 1);
    return scale_counts(setting_find(stage, "steps"), factor, error);
}

// Each measurement keeps its times.
static void refine_analysis(Setting *analysis, double factor) {
    FOR_EACH_CHILD(child, analysis) {
        if (child->name && strcmp(child->name, "every") == 0) scale_roughly(child, factor, 1);
        if (child->name && strcmp(child->name, "skip") == 0) scale_roughly(child, factor, 0);
        refine_analysis(child, factor);
    }
}

// Frames may hold only a trajectory of whole molecules, in single precision.
static void write_atoms(const Refinement *refinement) {
    static const char *const names[] = {"position", "image", "velocity"};
    Setting *output = setting_find(refinement->group->parent, "output");
    setting_remove(setting_find(output, "fields"));
    Setting *fields = setting_resolve(refinement->arena, output, "fields", NULL);
    for (int k = 0; k < COUNT_OF(names); k++) setting_resolve(refinement->arena, fields, NULL, names[k]);
}

// A deformation's forces are a step behind, and a reflection may come at any time within a step.
static bool is_first_order(const MdStage *stage) {
    bool is = stage->deformation.is_on;
    for (int k = 0; k < stage->surroundings.wall_count; k++) is |= stage->surroundings.walls[k].reflects;
    return is;
}

bool md_refine(Refinement *refinement, Error *error) {
    const MdProblem *md = (const MdProblem *)refinement->problem;
    Comparability *comparability = &refinement->comparability;
    Setting *stage = md_first_stage_group(refinement->group);
    const double factor = refinement->step_factor = refinement->factor;
    bool has_dynamics = false;
    comparability->order = 2;
    for (const MdStage *own = md->stages; own < md->stages + md->stage_count; own++, stage = stage->next) {
        if (own->minimiser.is_on) continue;
        // Without a thermostat, a stage keeps whatever energy it happens to start with.
        comparability->is_stage_unlike[own - md->stages] =
            has_dynamics && own->thermostat.kind == THERMOSTAT_NONE && !setting_find(stage, "thermostats");
        has_dynamics = true;
        comparability->is_random |= md_is_stochastic(own);
        if (is_first_order(own)) comparability->order = 1;
        if (!refine_stage(stage, factor, error)) return false;
    }
    if (!has_dynamics) return FAIL(error, "this deck only minimises, so it has no time step to refine");
    add_caveat(refinement, "Only the time step is refined. The cutoff, any mesh and the number of atoms have errors of "
                           "their own.");
    refine_analysis(setting_find(refinement->group, "analysis"), factor);
    write_atoms(refinement);
    return true;
}
