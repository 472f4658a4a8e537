// What the driver needs to know of an MD problem: its arrays, observables and invariants.
#include "solvers/md/parts.h"

#include "solvers/md/protocol/deformation.h"
#include "solvers/md/surroundings/surroundings.h"
#include "solvers/md/terms/terms.h"
#include <inttypes.h>
#include <string.h>

static bool has_barostat(const MdProblem *md) {
    bool has = false;
    for (int k = 0; k < md->stage_count; k++) has |= md->stages[k].barostat.is_on;
    return has;
}

static bool changes_box(const MdProblem *md) { return has_barostat(md) || md_ever_deforms(md); }

static bool has_minimiser(const MdProblem *md) {
    bool has = false;
    for (int k = 0; k < md->stage_count; k++) has |= md->stages[k].minimiser.is_on;
    return has;
}

// Three vectors even without a tilt: older MDAnalysis misreads three lengths.
static void describe_box(MdProblem *md, ArrayInfo *edges, Arena *arena) {
    const Box *box = &md->model.box;
    *edges = (ArrayInfo){
        .name = "box/edges",
        .unit = md->units->length,
        .type = ELEMENT_FLOAT64,
        .rank = 2,
        .axes = {{.name = "edge", .length = 3, .letters = "abc"}, {.name = "component", .length = 3, .letters = "xyz"}},
        .roles = ROLE_GEOMETRY | (changes_box(md) ? ROLE_STATE : 0)};
    Parameter parameters[3];
    parameters[0] = (Parameter){.name = "unit_system", .text = md->units->name};
    parameters[1] =
        (Parameter){.name = "box_origin", .count = 3, .numbers = {box->origin[0], box->origin[1], box->origin[2]}};
    parameters[2] = (Parameter){.name = "type_count", .count = 1, .numbers = {md->model.type_count}};
    for (int k = 0; k < COUNT_OF(parameters); k++) problem_add_parameter(&md->problem, parameters[k], arena);
    if (!box_has_open_axis(box)) return;
    const bool *is_open = box->is_open;
    problem_add_parameter(
        &md->problem, (Parameter){.name = "periodic", .count = 3, .numbers = {!is_open[0], !is_open[1], !is_open[2]}},
        arena);
    problem_add_parameter(&md->problem, (Parameter){.name = "dimensions", .count = 1, .numbers = {box_dimensions(box)}},
                          arena);
}

static ArrayInfo vector_field(Axis atom, const char *name, const char *unit, ElementType type, unsigned roles) {
    return (ArrayInfo){.name = name,
                       .unit = unit,
                       .type = type,
                       .rank = 2,
                       .axes = {atom, {.name = "component", .length = 3, .letters = "xyz"}},
                       .roles = roles,
                       .per_site = 3};
}

static ArrayInfo constant_field(Axis atom, const char *name, const char *unit, ElementType type, const void *values) {
    return (ArrayInfo){
        .name = name, .unit = unit, .type = type, .rank = 1, .axes = {atom}, .per_site = 1, .constant = values};
}

static ArrayInfo variables(const char *name, size_t bytes, unsigned roles) {
    return (ArrayInfo){.name = name,
                       .type = ELEMENT_FLOAT64,
                       .rank = 1,
                       .axes = {{.name = "variable", .length = (int64_t)(bytes / sizeof(double))}},
                       .roles = roles};
}

static void describe_arrays(MdProblem *md, Arena *arena) {
    const Atoms *atoms = &md->atoms;
    int32_t *species = ARENA_NEW(arena, int32_t, atoms->count);
    double *mass = ARENA_NEW(arena, double, atoms->count);
    for (int64_t i = 0; species && mass && i < atoms->count; i++) {
        species[i] = atoms->type[i] + 1;
        mass[i] = mass_of(atoms, i);
    }
    const Units *units = md->units;
    const Axis atom = {.name = "atom", .length = atoms->count, .labels = atoms->id};
    ArrayInfo arrays[MD_ARRAY_COUNT] = {0};
    arrays[MD_POSITION] = vector_field(atom, "position", units->length, ELEMENT_FLOAT64, ROLE_OUTPUT | ROLE_STATE);
    arrays[MD_VELOCITY] = vector_field(atom, "velocity", units->velocity, ELEMENT_FLOAT64, ROLE_OUTPUT | ROLE_STATE);
    arrays[MD_FORCE] = vector_field(atom, "force", units->force, ELEMENT_FLOAT64, ROLE_OUTPUT);
    arrays[MD_IMAGE] = vector_field(atom, "image", NULL, ELEMENT_INT32, ROLE_OUTPUT | ROLE_STATE);
    arrays[MD_ANCHOR] = vector_field(atom, "anchor", NULL, ELEMENT_INT64, ROLE_RESTART);
    arrays[MD_FRACTION] = vector_field(atom, "fraction", NULL, ELEMENT_INT64, ROLE_RESTART);
    arrays[MD_HALF_STEP_VELOCITY] =
        vector_field(atom, "half_step_velocity", units->velocity, ELEMENT_FLOAT64, ROLE_RESTART);
    arrays[MD_THERMOSTAT] = variables("thermostat", sizeof(ThermostatState), ROLE_STATE);
    arrays[MD_BAROSTAT] = variables("barostat", sizeof(BarostatState), has_barostat(md) ? ROLE_STATE : 0);
    arrays[MD_MINIMISER] = variables("minimiser", sizeof(MinimiserState), has_minimiser(md) ? ROLE_STATE : 0);
    arrays[MD_RESTING] = variables("resting", sizeof(Resting), changes_box(md) ? ROLE_RESTART : 0);
    const int baths = md->model.surroundings.bath_count;
    arrays[MD_BATHS] =
        variables("thermostats", (size_t)max_int64(baths, 1) * sizeof(ThermostatState), baths > 0 ? ROLE_STATE : 0);
    const bool deforms = md_ever_deforms(md);
    arrays[MD_DEFORMATION] = variables("deformation", sizeof(DeformationState), deforms ? ROLE_STATE : 0);
    arrays[MD_FORCE_EDGES] = variables("force_edges", TRIANGLE_SIZE * sizeof(double), deforms ? ROLE_RESTART : 0);
    arrays[MD_BOX_ORIGIN] = (ArrayInfo){.name = "box/origin",
                                        .unit = units->length,
                                        .type = ELEMENT_FLOAT64,
                                        .rank = 1,
                                        .axes = {{.name = "component", .length = 3, .letters = "xyz"}},
                                        .roles = deforms ? ROLE_GEOMETRY | ROLE_STATE : 0};
    arrays[MD_CHARGE] = constant_field(atom, "charge", units->charge, ELEMENT_FLOAT64, md->model.coulomb.charge);
    const bool has_molecules = md->model.coulomb.charge || has_bonds(&atoms->topology);
    arrays[MD_MOLECULE] = constant_field(atom, "molecule", NULL, ELEMENT_INT64, has_molecules ? atoms->molecule : NULL);
    arrays[MD_ID] = constant_field(atom, "id", NULL, ELEMENT_INT64, atoms->id);
    arrays[MD_SPECIES] = constant_field(atom, "species", NULL, ELEMENT_INT32, species);
    arrays[MD_MASS] = constant_field(atom, "mass", units->mass, ELEMENT_FLOAT64, mass);
    describe_box(md, &arrays[MD_BOX_EDGES], arena);
    for (int k = 0; k < MD_ARRAY_COUNT; k++) problem_add_array(&md->problem, arrays[k], arena);
}

// A stored result is validated against its deck, so a deck must never gain an observable.
static bool has_observable(const MdProblem *md, int observable) {
    const MdModel *model = &md->model;
    if (observable <= MD_MOMENTUM_Z) return true;
    if (observable < MD_PAIR_ENERGY + FORCE_TERM_COUNT)
        return md_force_terms[observable - MD_PAIR_ENERGY].is_reported(md);
    if (observable <= MD_PRESSURE_YZ) return model->wants_tensors;
    return observable == MD_FORCE_RMS ? has_minimiser(md) : changes_box(md);
}

static void describe_observables(MdProblem *md, Arena *arena) {
    const Units *units = md->units;
    Observable observables[MD_OBSERVABLE_COUNT] = {
        [MD_POTENTIAL_ENERGY] = {.name = "potential_energy", .unit = units->energy, .is_in_frames = true},
        [MD_KINETIC_ENERGY] = {.name = "kinetic_energy", .unit = units->energy, .is_in_frames = true},
        [MD_TEMPERATURE] = {.name = "temperature", .unit = units->temperature, .is_in_frames = true},
        [MD_PRESSURE] = {.name = "pressure", .unit = units->pressure, .is_in_frames = true},
        [MD_TOTAL_ENERGY] = {.name = "total_energy", .unit = units->energy},
        [MD_VIRIAL] = {.name = "virial", .unit = units->energy},
        [MD_CONSERVED_ENERGY] = {.name = "conserved_energy", .unit = units->energy},
        [MD_MOMENTUM_X] = {.name = "momentum_x", .unit = units->momentum},
        [MD_MOMENTUM_Y] = {.name = "momentum_y", .unit = units->momentum},
        [MD_MOMENTUM_Z] = {.name = "momentum_z", .unit = units->momentum},
        [MD_PRESSURE_XX] = {.name = "pressure_xx", .unit = units->pressure},
        [MD_PRESSURE_YY] = {.name = "pressure_yy", .unit = units->pressure},
        [MD_PRESSURE_ZZ] = {.name = "pressure_zz", .unit = units->pressure},
        [MD_PRESSURE_XY] = {.name = "pressure_xy", .unit = units->pressure},
        [MD_PRESSURE_XZ] = {.name = "pressure_xz", .unit = units->pressure},
        [MD_PRESSURE_YZ] = {.name = "pressure_yz", .unit = units->pressure},
        [MD_VOLUME] = {.name = "volume", .unit = units->volume, .is_in_frames = true},
        [MD_DENSITY] = {.name = "density", .unit = units->density, .is_in_frames = true},
        [MD_FORCE_RMS] = {.name = "force_rms", .unit = units->force},
    };
    for (int term = 0; term < FORCE_TERM_COUNT; term++)
        observables[MD_PAIR_ENERGY + term] =
            (Observable){.name = md_force_terms[term].energy_name, .unit = units->energy};
    md_name_outside_series(md, arena, observables);
    for (int k = 0; k < MD_OBSERVABLE_COUNT; k++) {
        const bool is_used = k < MD_WALL_ENERGY ? has_observable(md, k) : observables[k].name != NULL;
        md->place_of_observable[k] = is_used ? problem_add_observable(&md->problem, observables[k], arena) : -1;
    }
}

static double langevin_renewal(const Thermostat *thermostat, double dt) {
    return thermostat->kind == THERMOSTAT_LANGEVIN ? fmin(1, dt / thermostat->damping) : 0;
}

static bool keeps_momentum(const MdProblem *md, const MdStage *stage, int axis) {
    bool keeps = md_keeps_momentum(&md->model, axis);
    for (int k = 0; k < stage->surroundings.force_count; k++) keeps &= stage->surroundings.forces[k].vector[axis] == 0;
    return keeps;
}

// docs/validation.md gives the reasons for these allowances.
static void describe_invariants(MdProblem *md, const MdStage *stage, Arena *arena) {
    const MdModel *model = &md->model;
    const Thermostat *thermostat = &stage->thermostat;
    Problem *problem = &md->problem;
    if (stage->minimiser.is_on) return;
    const int64_t first = stage == md->stages ? 0 : stage->first_step + 1, last = stage->last_step;
    const double count = (double)model->atom_count;
    const double pair_rounding = problem->precision == PRECISION_DOUBLE ? 0 : 0x1p-24;
    // A cold crystal of ions has no kinetic energy that could measure these.
    const double coulomb_error = 2 * model->coulomb.mesh_energy_error + 32 * pair_rounding * fabs(md->self_energy);
    // Langevin forgets the energy error of each damping time instead of letting it cancel.
    const double heat_leak = has_bonds(&model->topology) ? 1e-2 : 2e-3; // bonds are stiff for their usual steps
    double renewal = langevin_renewal(thermostat, stage->dt);
    for (int b = 0; b < stage->surroundings.bath_count; b++)
        renewal = fmax(renewal, langevin_renewal(&stage->surroundings.baths[b].thermostat, stage->dt));
    // Velocity Verlet's energy swings with the square of the step, and constraints are there to allow a long one.
    const double swing =
        md->constrained == CONSTRAIN_H_BONDS ? 0.003 * pow(fmin(stage->dt / md_femtosecond(md), 4), 2) : 0;
    const Invariant energy = {.observable = MD_CONSERVED_ENERGY,
                              .scale_observable = MD_KINETIC_ENERGY,
                              .scale_power = 1,
                              .absolute = 1e-4 * count * model->energy_scale + coulomb_error,
                              .relative = (1e-2 + swing) * (1 + 1 / sqrt(count)),
                              .relative_per_step = 2e-7 + heat_leak * renewal,
                              // A thermostat takes away the heat that would build up without one.
                              .most_growth = thermostat->kind == THERMOSTAT_NONE ? 0.05 : INFINITY,
                              // The piston's step is the interval, whose default length in time does not follow dt.
                              .cure = stage->barostat.is_on
                                          ? "set thermostat.interval = 1, lower md.dt, or relax the start"
                                          : "lower md.dt, or relax the start",
                              .first_step = first,
                              .last_step = last};
    // The work of a deformation is not summed, since that would need the virial of every step.
    if (!stage->deformation.is_on) problem_add_invariant(problem, energy, arena);
    if (thermostat->kind != THERMOSTAT_NONE || stage->restraints.count > 0) return;

    const double rounding = pair_rounding + 0x1p-53 * box_extent(&model->box) / model->length_scale;
    const double force_error =
        64 * rounding * model->energy_scale / model->length_scale + 5 * model->coulomb.mesh_force_error;
    const double steps = (double)(1 + stage->last_step - stage->first_step);
    for (int axis = 0; axis < 3; axis++) {
        // sqrt(2 M K) bounds the sum of the atoms' momenta, taken without their signs.
        const Invariant momentum = {.observable = MD_MOMENTUM_X + axis,
                                    .scale_observable = MD_KINETIC_ENERGY,
                                    .scale_power = 0.5,
                                    .absolute_per_step = count * force_error * stage->dt / md->units->inertia_of_mass,
                                    .relative =
                                        8 * rounding * sqrt(steps * 2 * md->total_mass / md->units->inertia_of_mass),
                                    .first_step = first,
                                    .last_step = last};
        if (keeps_momentum(md, stage, axis)) problem_add_invariant(problem, momentum, arena);
    }
}

static const char *name_protocol(const MdProblem *md, Arena *arena) {
    static const char *const thermostats[] = {"", "Nose-Hoover ", "Langevin ", "v-rescale ", "group "};
    const MdStage *stage = md->stages;
    if (md->stage_count > 1) return arena_format(arena, "%d stages", md->stage_count);
    if (stage->minimiser.is_on) return "FIRE";
    const char *ensemble = stage->barostat.is_on ? "NPT" : stage->thermostat.kind == THERMOSTAT_NONE ? "NVE" : "NVT";
    return arena_format(arena, "%s%s%s", thermostats[stage->thermostat.kind], ensemble,
                        stage->deformation.is_on ? " with strain" : "");
}

void md_describe(MdProblem *md, Arena *arena) {
    Problem *problem = &md->problem;
    md->model.uniform_virial = (md->tail_virial + 3 * md->background_energy) * box_volume(&md->model.box);
    md->model.wants_tensors |= changes_box(md);
    for (int k = 0; k < md->stage_count; k++) {
        if (k > 0) problem->event_steps[problem->event_count++] = md->stages[k].first_step;
        problem->dt = md->stages[k].dt; // the last stage's serves any steps past the end
    }
    problem->site_count = md->atoms.count;
    problem->site_name = "atom";
    problem->time_unit = md->units->time;
    problem->steps_per_cycle = 20; // a liquid's lists last about ten steps
    problem->headline =
        arena_format(arena, "%" PRId64 " atoms, %s, %" PRId64 " steps%s", md->atoms.count, name_protocol(md, arena),
                     problem->step_count, md->model.has_frozen_list ? ", FROZEN neighbour list" : "");
    describe_arrays(md, arena);
    describe_observables(md, arena);
    for (int k = 0; k < md->stage_count; k++) {
        describe_invariants(md, &md->stages[k], arena);
        md_describe_guards(md, k, arena);
    }
    if (!md->model.has_frozen_list) return;
    problem->inexact_because = "a frozen neighbour list misses any pair that comes within the cutoff later";
    for (int k = 0; k < problem->array_count; k++)
        problem->arrays[k].cure = "raise md.skin, or turn md.frozen_list off";
    if (problem->invariant_count > 0) problem->invariants[0].cure = problem->arrays[0].cure;
}
