// Stepping the waves of a batch of shots on either tuned back end.
//
// A wavefield holds pressure over root density. That obeys the equation of uniform density with one more term, a
// potential, so the wave solver's kernels serve. A step subtracts the older pressure, so whatever is to be added to the
// new one is subtracted from the older beforehand.
#pragma once

#include "kernels/grid/space.h"
#include "kernels/survey/survey.h"
#include "solvers/survey/survey.h"

// Where the wave solver's fields lie in one shot's wavefield. All are in reals.
typedef struct {
    int64_t starts[WAVE_LAYER_PROFILES];
    int64_t field_size, size; // of a pressure, and of the whole
} WavefieldLayout;

WavefieldLayout wavefield_layout(const SurveyProblem *survey);

// A back end's memory, and the threads or the stream that work on it.
typedef struct {
    const SurveyProblem *survey;
    const GridSpace *space;
    void *memory;
    const SurveyKernels *kernels;
    Crew crew;
    int allocations;
    double bytes;
} Workshop;

bool workshop_open(Workshop *shop, const SurveyProblem *survey, Backend backend, int threads, Error *error);

// Zeroed. Returns NULL on failure.
void *workshop_allocate(Workshop *shop, int64_t bytes, Error *error);

static inline int64_t real_bytes(const SurveyProblem *survey) { return (int64_t)element_size(survey->wave.grid.type); }

// Between the host and the workshop, either way.
bool workshop_copy(const Workshop *shop, void *to, const void *from, int64_t bytes, Error *error);

static inline Span span_from(const Workshop *shop, Span span, int64_t first) {
    return (Span){.values = (char *)span.values + first * real_bytes(shop->survey), .stride = span.stride};
}

// What all shots share, in a back end's memory.
typedef struct {
    WavefieldLayout layout;
    void *speed, *potential;
    void *scattering; // minus twice the reflectivity
    void *decay[AXIS_COUNT], *gain[AXIS_COUNT];
    Field layer_profiles, zeros;
    // The wavelet, or for Born's waves and migration its second difference, over its peak.
    void *signal;
    double signal_peak;
} Earth;

bool upload_earth(Workshop *shop, Earth *earth, Error *error);

// The square of the time that a step takes over the time that a wave takes to cross the finest spacing.
double courant_squared_at(const SurveyProblem *survey, int64_t node);
double finest_spacing(const SurveyProblem *survey);

static inline Span pressure_at(const Workshop *shop, const Earth *earth, Span wavefield, int64_t step) {
    return span_from(shop, wavefield, earth->layout.starts[step % 2]);
}

// From `step` to the next. `injection` may have no rows.
bool step_wavefields(const Workshop *shop, const Earth *earth, Span wavefield, int64_t step, SparseMatrix injection,
                     Span signal, Error *error);
