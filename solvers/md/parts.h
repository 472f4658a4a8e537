// The pieces of the md solver's table, each in a file of its own.
#pragma once

#include "solvers/md/md.h"

// schema.c. A key that only some decks need is required by hand; a misspelling of it has been reported already.
extern const Key md_schema;
void md_check(const Setting *group, Faults *faults);
void md_require_key(const Setting *group, const char *name, Faults *faults);
void md_refuse_key(const Setting *group, const char *name, const char *reason, Faults *faults);
int64_t md_integer_or(Arena *arena, Setting *group, const char *name, int64_t default_value); // as setting_real_or

// load.c calls the loaders below in their order. Each returns false after reporting faults, or if the arena has failed.
Problem *md_load(Setting *group, Precision precision, Arena *arena, Faults *faults);

// Makes the model's inertia from the atoms' masses.
void md_find_inertia(Arena *arena, MdProblem *md);

// In the deck's unit of time, unless the units are reduced.
static inline double md_femtosecond(const MdProblem *md) { return md->units->default_dt; }

// topology/start.c: the atoms, with their charges and bonds.
bool md_load_start(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);

// Whether the run begins with the velocities of its file, and neither draws them nor minimises first.
bool md_keeps_start_velocities(const Setting *md_group);

// formats/velocity_units.c: gives those in the deck's units. It needs the masses and the molecules.
bool md_convert_velocities(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);
// Logs the temperature that those give. It needs the holds too.
void md_report_start_temperature(const Setting *md_group, const MdProblem *md);

// terms/pairs.c: the pair potential, with the model's cutoff and scales. It may give masses.
extern const Key md_pair_keys[];
void md_check_pairs(const Setting *pair_group, Faults *faults);
bool md_load_pairs(Setting *pair_group, Arena *arena, MdProblem *md, Faults *faults);
// Reports a fault if the box is too narrow or too long for the model's cutoff, Coulomb's included.
void md_check_box_size(const Setting *pair_group, const MdProblem *md, Faults *faults);
double md_default_skin(const MdProblem *md);

// topology/load.c: the model's bonded terms, special pairs and clusters. They need the masses.
extern const Key md_water_keys[];
bool md_load_topology(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);

// terms/coulomb.c: Ewald's splitting and mesh. It follows the pairs, and raises the model's cutoff.
extern const Key md_coulomb_keys[];
void md_load_coulomb(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);

// protocol/time_step.c: md.dt, if the deck gives none. It needs the forces, the masses and the start's own velocities.
bool md_load_time_step(Setting *md_group, Arena *arena, const MdProblem *md, Faults *faults);

// protocol/stages.c: the stages, the step count, and the model's protocol.
#define MD_MAX_STEPS 1e14
extern const Key md_thermostat_keys[], md_bath_keys[], md_deform_keys[], md_barostat_keys[], md_minimiser_keys[],
    md_stage_keys[];
#define MD_PROTOCOL_KEYS                                                                                               \
    {"thermostat", KEY_GROUP, .help = "Holds the temperature. Without it the energy is kept.", .is_optional = true,    \
     .members = md_thermostat_keys},                                                                                   \
        {"thermostats",                                                                                                \
         KEY_GROUP,                                                                                                    \
         .help = "A thermostat for each of some groups, in place of one for all atoms.",                               \
         .is_optional = true,                                                                                          \
         .members = md_bath_keys,                                                                                      \
         .least_items = 1,                                                                                             \
         .most_items = MD_MAX_BATHS},                                                                                  \
        {"deform", KEY_GROUP, .help = "Stretches or shears the box at set rates, carrying the atoms with it.",         \
         .is_optional = true, .members = md_deform_keys},                                                              \
        {"barostat", KEY_GROUP, .help = "Holds the pressure too, by a Langevin piston. It needs a thermostat.",        \
         .is_optional = true, .members = md_barostat_keys},                                                            \
    {                                                                                                                  \
        "minimise", KEY_GROUP, .help = "Lowers the energy by FIRE, in place of dynamics.", .is_optional = true,        \
            .members = md_minimiser_keys                                                                               \
    }
void md_check_stages(const Setting *md_group, Faults *faults);
bool md_load_stages(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);

// The group that has the first stage's keys, and the one whose `temperature` and `seed` give the start's velocities.
// The second is NULL if the atoms keep their own.
Setting *md_first_stage_group(const Setting *md_group);
Setting *md_start_temperature_group(const Setting *md_group);

// protocol/velocities.c and seeds.c: whether the start keeps its velocities, then every seed, then any new velocities.
void md_adjust_velocities(Setting *md_group, Arena *arena, MdProblem *md);
void md_load_seeds(Setting *md_group, Arena *arena, MdProblem *md);
void md_draw_start_velocities(const Setting *md_group, MdProblem *md);

// analysis/: it follows md_describe, and adds arrays and observables of its own.
extern const Key md_analysis_keys[];
bool md_analysis_wants_tensors(const Setting *md_group);
bool md_load_analysis(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);
bool md_check_analysis_limits(const Setting *md_group, const MdProblem *md, Faults *faults);

// describe.c: the arrays, observables and invariants.
void md_describe(MdProblem *md, Arena *arena);

// protocol/guards.c: the ranges that a stage's thermostat and barostat must keep to. md_describe calls it.
void md_describe_guards(MdProblem *md, int stage, Arena *arena);

// stepper.c
extern const Stepper md_stepper;

// The present state of an instance of md_stepper, in its back end's own memory. It lasts until the next call on it.
bool md_view(void *instance, MdView *view, Error *error);
bool md_view_forces(void *instance, MdView *view, Error *error);   // in the force box of engine_box.h
bool md_read_shares(void *instance, double *shares, Error *error); // see many_body/read_shares.h

// protocol/refine.c
bool md_refine(struct Refinement *refinement, Error *error);
