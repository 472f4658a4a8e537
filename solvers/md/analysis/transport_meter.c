// Runs the kernels of kernels/md/analysis/transport.h on an engine's atoms, and turns their sums into what users read.
#include "solvers/md/analysis/transport.h"

#include "solvers/md/parts.h"
#include <stdlib.h>
#include <string.h>

enum { NO_STEP = -1, FETCHED_ATOMS = 16384 };

struct TransportMeter {
    Arena arena;
    const MdProblem *md;
    const MdTransport *transport;
    void *dynamics;
    const TransportKernels *kernels;
    void *instance;
    AtomRows rows;
    int64_t velocity_step, share_step; // that the rows are of
    AtomRows fetched;                  // on the host, for FETCHED_ATOMS
    double *observables;
    int64_t *bin_sums;
    double *sums, *newest; // MD_PROFILE_SUMS and MD_PROFILE_NEWEST
};

void meter_destroy(TransportMeter *meter) {
    if (!meter) return;
    if (meter->instance) meter->kernels->destroy(meter->instance);
    arena_free(&meter->arena);
    free(meter);
}

TransportMeter *meter_create(const MdProblem *md, void *dynamics, InstanceOptions options, Error *error) {
    TransportMeter *meter = new_zeroed(sizeof *meter, error);
    if (!meter) return NULL;
    const TransportPlan *plan = &transport_of(md)->plan;
    *meter = (TransportMeter){.md = md,
                              .transport = transport_of(md),
                              .dynamics = dynamics,
                              .kernels = options.backend == BACKEND_GPU ? md_gpu_transport() : md_cpu_transport(),
                              .velocity_step = NO_STEP,
                              .share_step = NO_STEP};
    Arena *arena = &meter->arena;
    const int64_t fetched = plan->has_shares ? min_int64(FETCHED_ATOMS, md->atoms.count) : 0;
    meter->fetched.velocities = ARENA_NEW(arena, double, 3 * fetched);
    meter->fetched.shares = ARENA_NEW(arena, double, fetched *SHARE_COUNT);
    meter->observables = ARENA_NEW(arena, double, md->problem.observable_count);
    meter->bin_sums = ARENA_NEW(arena, int64_t, profile_size(plan));
    meter->sums = ARENA_NEW(arena, double, profile_size(plan));
    meter->newest = ARENA_NEW(arena, double, profile_size(plan));
    if (arena_ok(arena, error)) meter->instance = meter->kernels->create(plan, options.threads, error);
    if (!meter->instance) {
        meter_destroy(meter);
        return NULL;
    }
    meter->rows = meter->kernels->rows(meter->instance);
    return meter;
}

void meter_set_state(TransportMeter *meter, const State *state) {
    const size_t bytes = (size_t)profile_size(&meter->transport->plan) * sizeof(double);
    meter->velocity_step = meter->share_step = NO_STEP;
    if (bytes == 0) return;
    memcpy(meter->sums, state->arrays[MD_PROFILE_SUMS], bytes);
    memcpy(meter->newest, state->arrays[MD_PROFILE_NEWEST], bytes);
}

// The gpu engine's `read` copies to device memory as well as to the host's.
static bool find_velocities(TransportMeter *meter, int64_t step, Error *error) {
    if (meter->velocity_step != step &&
        !md_stepper.read(meter->dynamics, MD_VELOCITY, 0, meter->md->atoms.count, meter->rows.velocities, error))
        return false;
    meter->velocity_step = step;
    return true;
}

static bool find_shares(TransportMeter *meter, int64_t step, Error *error) {
    if (!find_velocities(meter, step, error)) return false;
    if (meter->share_step == step) return true;
    MdView view;
    const bool ok = meter->md->model.pair_form == PAIR_MANY_BODY
                        ? md_read_shares(meter->dynamics, meter->rows.shares, error)
                        : md_view_forces(meter->dynamics, &view, error) &&
                              meter->kernels->share_pairs(meter->instance, &view, error);
    if (ok) meter->share_step = step;
    return ok;
}

// A power of two that leaves a sum of this size a few bits short of 63.
static double scale_for(double bound) { return bound > 0 && isfinite(bound) ? ldexp(1, 59 - ilogb(bound)) : 1; }

// No bin has more than the whole system.
static BinScales scales_for(const MdProblem *md, double twice_kinetic) {
    const double mass = md->total_mass * md->units->inertia_of_mass;
    BinScales scales = {{[BIN_MASS] = scale_for(mass),
                         [BIN_FREE_MASS] = scale_for(mass),
                         [BIN_TWICE_KINETIC] = scale_for(twice_kinetic),
                         [BIN_FREEDOM] = scale_for(3 * (double)md->atoms.count)}};
    for (int axis = 0; axis < 3; axis++) scales.of[BIN_MOMENTUM + axis] = scale_for(sqrt(twice_kinetic * mass));
    return scales;
}

bool meter_sample(TransportMeter *meter, int64_t step, Error *error) {
    const TransportPlan *plan = &meter->transport->plan;
    MdView view;
    if (!md_stepper.observe(meter->dynamics, meter->observables, error) || !find_velocities(meter, step, error) ||
        !md_view(meter->dynamics, &view, error))
        return false;
    const BinScales scales = scales_for(meter->md, 2 * meter->observables[MD_KINETIC_ENERGY]);
    if (!meter->kernels->bin_atoms(meter->instance, &view, &scales, meter->bin_sums, error)) return false;
    const double per_volume = plan->bins / box_measure(&view.box);
    for (int64_t bin = 0; bin < plan->bins; bin++) {
        const int64_t *sums = meter->bin_sums + bin * bin_width(plan);
        double *row = meter->newest + bin * profile_width(plan);
        for (int k = 0; k < BIN_COUNTS; k++) row[k] = (double)sums[k] / scales.of[k];
        for (int k = BIN_COUNTS; k < bin_width(plan); k++) row[k] = (double)sums[k] * per_volume;
        row[BIN_MASS] *= per_volume;
        row[profile_position_column(plan)] =
            view.box.origin[plan->axis] + view.box.edges[plan->axis] * ((double)bin + 0.5) / plan->bins;
    }
    for (int64_t k = 0; k < profile_size(plan); k++) meter->sums[k] += meter->newest[k];
    return true;
}

bool meter_observe(TransportMeter *meter, int64_t step, double values[], Error *error) {
    const MdTransport *transport = meter->transport;
    const int groups = transport->plan.flux_groups;
    if (groups == 0) return true;
    double sums[MAX_FLUX_GROUPS][FLUX_SUM_COUNT], flux[FLUX_OBSERVABLE_COUNT] = {0};
    if (!find_shares(meter, step, error) || !meter->kernels->sum_flux(meter->instance, sums[0], error)) return false;
    for (int group = 0; group < groups; group++) {
        const double *own = sums[group],
                     enthalpy = own[FLUX_ENTHALPY] / fmax(1, group_size(meter->md->analysis, groups, group));
        for (int axis = 0; axis < 3; axis++) {
            const double whole = own[FLUX_CONVECTED + axis] + own[FLUX_WORK + axis];
            flux[HEAT_FLUX + axis] += whole;
            flux[CONVECTED_FLUX + axis] += own[FLUX_CONVECTED + axis];
            flux[CONDUCTED_FLUX + axis] += whole - enthalpy * own[FLUX_VELOCITY + axis];
        }
    }
    memcpy(values + transport->flux_place, flux, (size_t)transport->flux_count * sizeof *flux);
    return true;
}

// The atoms must fit in `fetched`. Returns the end of their values, or NULL on failure.
static double *read_atoms(const TransportMeter *meter, int array, int64_t first, int64_t count, double *values,
                          Error *error) {
    const AtomRows *rows = &meter->rows, *fetched = &meter->fetched;
    if (!meter->kernels->fetch(meter->instance, rows->shares + first * SHARE_COUNT, count * SHARE_COUNT,
                               fetched->shares, error) ||
        !meter->kernels->fetch(meter->instance, rows->velocities + 3 * first, 3 * count, fetched->velocities, error))
        return NULL;
    for (int64_t i = 0; i < count; i++) {
        const double *shares = fetched->shares + i * SHARE_COUNT, *v = fetched->velocities + 3 * i;
        if (array == MD_ATOM_ENERGY) *values++ = shares[SHARE_ENERGY];
        for (int k = 0; array != MD_ATOM_ENERGY && k < TRIANGLE_SIZE; k++) {
            const double virial = shares[SHARE_VIRIAL + k],
                         flux = meter->transport->plan.inertia[first + i] * v[ROW_OF(k)] * v[COLUMN_OF(k)];
            *values++ =
                array == MD_ATOM_VIRIAL ? virial : -(flux + virial) * meter->md->units->pressure_of_energy_density;
        }
    }
    return values;
}

// The mean flow is taken out, which uses up as many degrees of freedom as it has components.
static double temperature_of(const MdProblem *md, const double *sums) {
    const double *p = sums + BIN_MOMENTUM, freedom = sums[BIN_FREEDOM] - box_dimensions(&md->model.box);
    if (freedom < 0.5) return 0;
    const double flow = (p[0] * p[0] + p[1] * p[1] + p[2] * p[2]) / sums[BIN_FREE_MASS];
    return (sums[BIN_TWICE_KINETIC] - flow) / (freedom * md->units->boltzmann);
}

static double profile_value(const TransportMeter *meter, int array, const double *sums, int64_t column,
                            double samples) {
    const Units *units = meter->md->units;
    switch (array) {
    case MD_PROFILE_POSITION: return sums[profile_position_column(&meter->transport->plan)] / samples;
    case MD_PROFILE_DENSITY: return sums[BIN_MASS] / samples * units->density_of_mass / units->inertia_of_mass;
    case MD_PROFILE_NUMBER_DENSITY: return sums[BIN_COUNTS + column] / samples;
    case MD_PROFILE_VELOCITY: return sums[BIN_FREE_MASS] > 0 ? sums[BIN_MOMENTUM + column] / sums[BIN_FREE_MASS] : 0;
    case MD_PROFILE_TEMPERATURE: return temperature_of(meter->md, sums);
    default: return sums[column];
    }
}

bool meter_read(TransportMeter *meter, int64_t step, int array, int64_t first_row, int64_t row_count, double *values,
                Error *error) {
    const ArrayInfo *info = &meter->md->problem.arrays[array];
    const int64_t end = first_row + row_count;
    if (info->per_site) {
        if (!find_shares(meter, step, error)) return false;
        for (int64_t first = first_row; values && first < end; first += FETCHED_ATOMS)
            values = read_atoms(meter, array, first, min_int64(FETCHED_ATOMS, end - first), values, error);
        return values;
    }
    const double *sums = array == MD_PROFILE_NEWEST ? meter->newest : meter->sums,
                 samples = fmax(1, (double)profile_samples(meter->transport, step));
    for (int64_t bin = first_row; bin < end; bin++) {
        for (int64_t column = 0; column < array_row_elements(info); column++)
            *values++ =
                profile_value(meter, array, sums + bin * profile_width(&meter->transport->plan), column, samples);
    }
    return true;
}
