// Per-atom energies and stresses, the heat flux, profiles along an axis, and the Green-Kubo integrals.
// docs/md-transport.md has the definitions.
#pragma once

#include "kernels/md/analysis/transport.h"
#include "solvers/md/analysis/analysis.h"

// Three observables each, from `flux_place` on. The last three are there only for the thermal conductivity.
enum { HEAT_FLUX = 0, CONVECTED_FLUX = 3, CONDUCTED_FLUX = 6, FLUX_OBSERVABLE_COUNT = 9 };

enum { MAX_FLUX_GROUPS = 128 };

// MD_PROFILE_SUMS has a row for each bin: these sums over the samples of the columns of BIN_MASS and the rest, and then
// that of the bin's position. The mass and the counts are over the bin's volume.
static inline int profile_position_column(const TransportPlan *plan) { return bin_width(plan); }
static inline int profile_width(const TransportPlan *plan) { return bin_width(plan) + 1; }
static inline int64_t profile_size(const TransportPlan *plan) { return (int64_t)plan->bins * profile_width(plan); }

typedef struct MdTransport {
    TransportPlan plan;
    int flux_place, flux_count;         // among the observables
    int64_t first_sample, sample_every; // steps, of the profiles
} MdTransport;

// NULL if the deck asks for none of them.
static inline const MdTransport *transport_of(const MdProblem *md) {
    return md->analysis ? md->analysis->transport : NULL;
}

static inline bool is_transport_array(int array) { return array >= MD_ATOM_ENERGY && array < MD_ANALYSIS_ARRAY_END; }

// Up to and at `step`.
static inline int64_t profile_samples(const MdTransport *transport, int64_t step) {
    const bool has_begun = transport->plan.bins > 0 && step >= transport->first_sample;
    return has_begun ? 1 + (step - transport->first_sample) / transport->sample_every : 0;
}

static inline bool is_profile_sampled(const MdTransport *transport, int64_t step) {
    return profile_samples(transport, step) > profile_samples(transport, step - 1);
}

// transport_load.c, which follows md_describe_analysis.
extern const Key md_profile_keys[];
bool md_wants_transport(const Setting *md_group);
bool md_load_transport(Setting *md_group, Arena *arena, MdProblem *md, MdAnalysis *analysis, Faults *faults);

// green_kubo.c, which follows that.
extern const Key md_green_kubo_keys[];
bool md_load_green_kubo(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults);

// transport_meter.c: the measurements of one run of the cpu or gpu back end. `dynamics` is an instance of md_stepper,
// and `step` the one that it is at.
typedef struct TransportMeter TransportMeter;
TransportMeter *meter_create(const MdProblem *md, void *dynamics, InstanceOptions options, Error *error);
void meter_destroy(TransportMeter *meter);
void meter_set_state(TransportMeter *meter, const State *state);
bool meter_sample(TransportMeter *meter, int64_t step, Error *error); // where is_profile_sampled, and only once
bool meter_observe(TransportMeter *meter, int64_t step, double values[], Error *error);
bool meter_read(TransportMeter *meter, int64_t step, int array, int64_t first_row, int64_t row_count, double *values,
                Error *error);
