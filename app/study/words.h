// An assessed study in words, the same on the screen and in the report.
#pragma once

#include "app/study/assess.h"
#include "kernels/runtime/host.h"
#include "solvers/io/files.h"

// A member of a figure, in the figure's own measure: "30x", "200 M/s" or "33554432". A dash if it is absent.
Label figure_value(const json_t *figure, const char *member);

// "second_hand" as "second-hand", "in_kind" as "in kind", and so on.
Label plain_words(const char *choice);

// A reason to think the figure too high, or "".
const char *baseline_caveat(const json_t *figure);

// The absolute rates, the interval, any label and what is missing. May be empty.
Path figure_remarks(const json_t *figure);

// Its rule and the values that were held to it.
Path trend_evidence(const json_t *trend);

// print.c
void print_study(const json_t *study);
void print_study_not_run(const char *name, const char *reason);
