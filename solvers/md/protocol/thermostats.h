// A stage's `thermostat`, or its `thermostats` for groups.
#pragma once

#include "solvers/md/md.h"

// Gives each group that has a thermostat in any stage its bath in the model. It comes before the stages.
void md_list_baths(const Setting *md_group, MdProblem *md, Faults *faults);

// `stage_group` is md or one of its stages. The first needs the stage's steps and surroundings, and the second its
// barostat too.
void md_load_thermostats(Setting *stage_group, Arena *arena, const MdProblem *md, MdStage *stage, Faults *faults);
void md_load_interval(Setting *stage_group, Arena *arena, const MdProblem *md, MdStage *stage, Faults *faults);

// The stage's target as it begins, or the mean of its groups'; 0 without a thermostat.
double md_target_temperature(const Setting *stage_group, const MdProblem *md, const MdStage *stage);

// The piston's inertia goes with the temperature, and a solid's stiffness does not, so a cold piston swings fast. This
// is kB T over the depth of the pair potential.
double md_warmth(const MdProblem *md, const Thermostat *thermostat);

// Whether the stage has one of this kind, for all atoms or for a group.
static inline bool md_has_thermostat(const MdStage *stage, ThermostatKind kind) {
    return stage->thermostat.kind == kind || has_bath_of_kind(&stage->surroundings, kind);
}

// Whether its steps draw random numbers.
static inline bool md_is_stochastic(const MdStage *stage) {
    return md_has_thermostat(stage, THERMOSTAT_LANGEVIN) || md_has_thermostat(stage, THERMOSTAT_V_RESCALE) ||
           stage->barostat.is_on;
}

static inline bool md_is_biomolecular(const MdProblem *md) { return md->constrained == CONSTRAIN_H_BONDS; }
