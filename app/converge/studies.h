// The convergence studies of an output folder, as they are kept and shown.
#pragma once

#include "app/converge/richardson.h"
#include <jansson.h>

// An array. It is empty if the folder has none, or if their file cannot be read.
json_t *read_convergence(const char *output_folder);

// Takes over `study`, which replaces any of this name. With NULL it only removes that one.
bool save_convergence(const char *output_folder, const char *name, json_t *study, Error *error);

// A row of a study's table.
enum {
    COLUMN_NAME,
    COLUMN_KIND,
    COLUMN_DIFFERENCES,
    COLUMN_ORDER,
    COLUMN_ERROR,
    COLUMN_RELATIVE,
    COLUMN_TREND,
    CONVERGENCE_COLUMNS
};
typedef struct {
    Label cells[CONVERGENCE_COLUMNS];
} ConvergenceRow;

extern const ConvergenceRow convergence_headings;
ConvergenceRow convergence_row(const json_t *quantity);

// The answer in a sentence or two, with what it leaves out.
Path convergence_summary(const json_t *study);

bool has_trend(const json_t *study, Trend trend);
Path trend_meaning(const json_t *study, Trend trend);

void print_convergence(const json_t *study);
