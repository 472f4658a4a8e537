#include "app/batch/standing.h"

#include "app/output/json.h"
#include <string.h>

static void set_status(Standing *standing, JobStatus status, const char *reason) {
    standing->summary = (Summary){bare_headline(status), exit_of_status[status]};
    error_set(&standing->summary.reason, "%s", reason);
}

void read_stored_standing(const char *output_folder, const json_t *entry, Standing *standing) {
    standing->folder = job_folder_at(output_folder, manifest_name(entry).text);
    standing->forecast = (Forecast){0};
    Summary *summary = &standing->summary;
    const char *superseded = json_string_value(json_object_get(entry, "supersedes"));
    standing->has_outcome = summary_read(job_folder_file(&standing->folder, SUMMARY_NAME).text, summary) &&
                            !(superseded && strcmp(superseded, summary->written.text) == 0);
    const char *wanted = text_at(entry, "fingerprint"), *found = summary->fingerprint.hex;
    const bool is_of_another = standing->has_outcome && wanted[0] && found[0] && strcmp(wanted, found) != 0;
    standing->has_outcome &= !is_of_another;
    if (!standing->has_outcome)
        set_status(standing, STATUS_WAITING,
                   is_of_another ? "its folder holds a run of another deck or other inputs" : "");
    if (standing->has_outcome && summary->headline.status < STATUS_FAILED &&
        summary->result_bytes != file_size(job_folder_file(&standing->folder, RESULT_NAME).text)) {
        set_status(standing, STATUS_ERROR, RESULT_NAME " is missing, or is not the one that the job wrote");
    }
    if (json_object_get(entry, "refusal")) {
        set_status(standing, STATUS_ERROR, text_at(entry, "refusal"));
        summary->exit_status = EXIT_REFUSED;
        standing->has_outcome = true;
    }
}

// The lock comes first: a job that ends between the two looks then has its summary.
void read_present_standing(const char *output_folder, const json_t *entry, Standing *standing) {
    const JobFolder folder = job_folder_at(output_folder, manifest_name(entry).text);
    char posted[300];
    const bool is_busy = job_folder_is_busy(&folder, posted, sizeof posted);
    read_stored_standing(output_folder, entry, standing);
    if (standing->has_outcome) return;
    if (is_busy) {
        set_status(standing, STATUS_RUNNING, read_posted_progress(posted, &standing->forecast));
    } else if (!job_folder_has(&folder, SUMMARY_NAME) && job_folder_has(&folder, PARTIAL_NAME)) {
        set_status(standing, STATUS_INTERRUPTED, "it was killed; the same command carries on");
    }
}
