#include "app/commands/commands.h"

#include "app/batch/standing.h"
#include "app/output/job_table.h"
#include "app/output/json.h"
#include <inttypes.h>
#include <string.h>

// The jobs of one deck are listed together, and are taken to be equally fast for their work.
typedef struct {
    const char *deck;
    double seconds, work; // of those that have finished
    double waiting_work;
    int64_t waiting;
} Pace;

typedef struct {
    int64_t counts[STATUS_COUNT];
    ExitStatus worst;
    double longest_left, total_left; // seconds
    int64_t unestimated;
    Pace pace;
} Totals;

static void close_pace(Totals *totals) {
    const Pace *pace = &totals->pace;
    if (pace->work > 0) {
        totals->total_left += pace->waiting_work * pace->seconds / pace->work;
    } else {
        totals->unestimated += pace->waiting;
    }
}

static void count_job(Totals *totals, const json_t *entry, const Standing *standing) {
    const Summary *summary = &standing->summary;
    const JobStatus status = summary->headline.status;
    Pace *pace = &totals->pace;
    if (!pace->deck || strcmp(pace->deck, text_at(entry, "deck")) != 0) {
        close_pace(totals);
        *pace = (Pace){text_at(entry, "deck")};
    }
    totals->counts[status]++;
    if (summary->exit_status > totals->worst) totals->worst = summary->exit_status;
    const double work = fmax(0, number_at(entry, "work"));
    if (status <= STATUS_FAILED) {
        pace->seconds += summary->seconds;
        pace->work += (double)summary->sites * (double)summary->steps;
    } else if (status == STATUS_WAITING) {
        pace->waiting++;
        pace->waiting_work += work;
    } else if (status == STATUS_RUNNING && standing->forecast.seconds_in_all > 0) {
        pace->seconds += standing->forecast.seconds_in_all;
        pace->work += work;
        totals->total_left += standing->forecast.seconds_left;
        totals->longest_left = fmax(totals->longest_left, standing->forecast.seconds_left);
    } else if (status == STATUS_RUNNING) {
        totals->unestimated++;
    }
}

static void print_totals(const Totals *totals) {
    const int64_t *counts = totals->counts, running = counts[STATUS_RUNNING];
    printf("%" PRId64 " done, %" PRId64 " running, %" PRId64 " failed, %" PRId64 " interrupted, %" PRId64 " waiting.\n",
           counts[STATUS_PASSED] + counts[STATUS_UNVALIDATED] + counts[STATUS_INEXACT], running,
           counts[STATUS_FAILED] + counts[STATUS_ERROR], counts[STATUS_INTERRUPTED], counts[STATUS_WAITING]);
    if (running == 0) {
        if (counts[STATUS_WAITING] + counts[STATUS_INTERRUPTED] > 0)
            printf("No job is running now. Unless Slurm has them queued, the batch's own command carries on.\n");
        return;
    }
    printf("About %s left", format_duration(fmax(totals->longest_left, totals->total_left / (double)running)).text);
    if (totals->unestimated > 0)
        printf(", and the time of %" PRId64 " more whose pace is not yet known", totals->unestimated);
    printf(".\n");
}

static ExitStatus print_status(const char *folder, const json_t *jobs) {
    JobTable table = {0};
    Totals totals = {.worst = EXIT_OK};
    for (size_t k = 0; k < json_array_size(jobs); k++)
        job_table_fit(&table, manifest_name(json_array_get(jobs, k)).text);
    job_table_begin(&table);
    for (size_t k = 0; k < json_array_size(jobs); k++) {
        const json_t *entry = json_array_get(jobs, k);
        Standing standing;
        read_present_standing(folder, entry, &standing);
        const Summary *summary = &standing.summary;
        job_table_row(&table, manifest_name(entry).text, summary->headline,
                      summary->headline.status >= STATUS_INEXACT ? summary->reason.message : "");
        count_job(&totals, entry, &standing);
    }
    job_table_end(&table);
    close_pace(&totals);
    print_totals(&totals);
    return totals.worst;
}

ExitStatus command_status(const Options *options) {
    const char *folder = options->operand_count > 0 ? options->operands[0] : options->output_folder;
    Error error;
    json_t *jobs = manifest_read_nonempty(folder, &error);
    const ExitStatus status = jobs ? print_status(folder, jobs) : refuse_command(&error);
    json_decref(jobs);
    return status;
}
