// Outcomes as text for people.
#pragma once

#include "app/output/summary.h"

// One line for each check, as details of the log.
void print_checks(Log *log, const Verdict *verdict);

// The verdict in a line. Failed checks follow on standard error, each starting with `subject`.
void print_verdict(Log *log, const Verdict *verdict, const char *subject);

void print_averages(Log *log, const Problem *problem, const Averages *averages);

// timing_tables.c: the rates, speedups, variants and phases of a finished job.
void print_timings(Log *log, const Outcome *outcome);

void print_notes(Log *log, const Notebook *notebook, const char *deck_path);

// For what comes up once the job has been introduced. It is printed, and kept for the summary.
void add_note(Log *log, const Job *job, const char *note);

void print_faults(Log *log, const Faults *faults);

// To so many significant digits, and then the unit. The other two are as "12%" and "3.45x". Each is a dash for NaN.
Label format_figure(const char *unit, int digits, double value);
Label format_percent(double share);
Label format_times(double ratio);

// A value down to the second digit of its error.
Label format_with_error(double value, double error);

// As "412 ns/day", or "" for NaN.
Label format_ns_per_day(double value);
