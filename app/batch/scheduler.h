// The queue of a batch's jobs: which starts next, and what follows when one ends or is lost.
#pragma once

#include "app/batch/summary_csv.h"
#include "app/batch/workers.h"

// Until every job is settled, or a signal has stopped those that were running. It keeps `csv` up to date.
bool run_jobs(Workers *workers, SummaryCsv *csv, Error *error);
