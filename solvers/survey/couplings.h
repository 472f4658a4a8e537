// The sparse matrices that read a wavefield at a shot's source or receivers, or inject a signal there.
#pragma once

#include "solvers/survey/wavefields.h"

typedef struct {
    bool is_at_receivers, injects;
    SparseMatrix matrix;
    int64_t most_rows, most_entries; // of a shot
    bool is_filled;
} Coupling;

// Without memory or values.
Coupling coupling_for(const SurveyProblem *survey, bool is_at_receivers, bool injects);

double coupling_bytes(const SurveyProblem *survey, const Coupling *coupling, int shots);

bool allocate_coupling(Workshop *shop, Coupling *coupling, int shots, Error *error);

// For the crew's shots, from `first_shot` on.
bool fill_coupling(const Workshop *shop, Coupling *coupling, int64_t first_shot, Error *error);

// Shots past the last, which a timing asks for, repeat the survey.
static inline int64_t shot_in_survey(const SurveyProblem *survey, int64_t shot) {
    return shot % survey->geometry.shot_count;
}
