// One job from its deck to its summary.
#pragma once

#include "app/output/tables.h"

// Reports everything itself, and fills in the job's row of the closing table.
ExitStatus run_job(const char *deck_path, const Options *options, const Machine *machine, TableRow *row);
