// What one shot gives in each task.
#pragma once

#include "solvers/survey/survey.h"

// Arrays over the model are set only at every `node_stride`th node. Migration keeps all of the source's waves there.
typedef struct {
    int64_t node_stride;
    double *gather;
    double *correlation, *sent_power, *heard_power; // the adjoint, and the integrals of the two waves' squares
    double *largest_correlation;                    // that waves of those powers could have
    double loudest; // the largest pressure that the gather's waves have anywhere, roughly
} ShotResults;

bool reference_shot(const SurveyProblem *survey, int64_t shot, int threads, ShotResults *results, Error *error);
