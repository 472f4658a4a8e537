// The stages of loading a deck. Each returns false after reporting a fault, or if the arena has failed.
#pragma once

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include "solvers/survey/survey.h"
#include "solvers/wave/parts.h"

enum { SPREAD_FIXED, SPREAD_MOVING };

// As the deck gives it.
typedef struct {
    double delay;          // of its peak
    const double *samples; // NULL for Ricker's
    int64_t count;
    double interval;
} Wavelet;

typedef struct {
    WaveLoader medium;
    SurveyProblem *survey;
    Wavelet wavelet;
} SurveyLoader;

// In the order in which they are called. The three for recorded traces are left out where a task has none.
bool load_earth(SurveyLoader *loader);
bool load_wavelet(SurveyLoader *loader);
bool open_recorded_traces(const SurveyLoader *loader);
bool load_survey_geometry(const SurveyLoader *loader);
bool match_recorded_traces(const SurveyLoader *loader);
bool load_sampling(const SurveyLoader *loader);
bool check_recorded_traces(const SurveyLoader *loader);

Problem *survey_load(Setting *group, Precision precision, Arena *arena, Faults *faults);
