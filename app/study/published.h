// What a study adds to reading a deck. These take a deck that is not yet bound, and do nothing to one that is no study.
#pragma once

#include "app/deck/sweep.h"

// Applies the study's own `quick` overrides.
void study_make_quick(Setting *deck, Arena *arena, Faults *faults);

// Lists an override among the ways in which the run differs from the study as it was written.
void study_note_override(Setting *deck, const char *assignment, Arena *arena);

// Points the keys of published.user_files at the user's copies, where there are any.
void study_find_user_files(Setting *deck, Arena *arena);

// Fails if one of them is missing, and says what to get and how to name it.
bool study_has_user_files(const Setting *deck, Error *error);

// Reports names of jobs, figures and keys that the study does not have.
void study_check_names(const Setting *deck, const Sweep *sweep, Faults *faults);

// Records which of its jobs this copy of the deck is.
void study_name_job(Setting *deck, const Sweep *sweep, int64_t point, Arena *arena);

// Whether --quick leaves this point out.
bool study_is_slow(const Setting *deck, const Sweep *sweep, int64_t point);
