// What the page shows of each job's result file: its cover, its pictures, and how it was made. Reading results is the
// slow part of a report, so they are kept as a piece of HTML for as long as its result stays the same.
#pragma once

#include "app/report/gallery.h"
#include "app/report/job_list.h"

// Makes those that are missing, or all. A result that cannot be read is no failure: its figures say so.
bool figures_make(const JobList *jobs, Gallery *gallery, bool makes_all, Error *error);

void figures_put(FILE *out, const JobList *jobs, const ListedJob *job, Gallery *gallery);

// As cover_json gives it. A new reference, or NULL if the job's figures were not made.
json_t *figures_cover(const JobList *jobs, const ListedJob *job);

bool figures_remove_unused(const JobList *jobs, Error *error);

// Of the program that is running, since another may draw otherwise.
Label program_stamp(void);
