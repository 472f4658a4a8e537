// Migration needs a shot's pressure at each sample's time, last first. Where those frames do not all fit in memory,
// they are recomputed a segment at a time from checkpoints, which are placed as in Griewank 1992 (Optimization Methods
// and Software 1, 35). Recomputing gives the same bits.
#pragma once

#include "solvers/survey/survey.h"

typedef struct {
    int64_t frames; // of a segment
    int checkpoints;
    int reruns; // the most times that a step is taken beyond once; INT_MAX if nothing fits
} Replay;

static inline int64_t frame_count(const SurveyProblem *survey) { return survey->time_steps / survey->steps_per_sample; }

// The quickest within the bytes of one shot.
Replay plan_replay(const SurveyProblem *survey, double bytes);

double least_replay_bytes(const SurveyProblem *survey, int reruns);

// Of `segments` still to be replayed, those that should lie after the next checkpoint, when `spare` are free.
int64_t segments_after_checkpoint(int64_t segments, int spare);
