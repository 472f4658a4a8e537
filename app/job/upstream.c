#include "app/job/upstream.h"

#include "app/job/interrupt.h"
#include "app/output/log.h"
#include "app/output/summary_reader.h"
#include "app/timing/turns.h"
#include "solvers/io/text/text.h"
#include <string.h>

#define POLL_SECONDS 0.1

static void gather(const Setting *setting, const char *own_folder, Upstream *upstreams, int *count) {
    FOR_EACH_CHILD(child, setting) gather(child, own_folder, upstreams, count);
    if (!setting->key || setting->key->type != KEY_FILE || !setting->text || *count == MAX_INPUTS) return;
    Path path = path_within(setting->origin.folder, setting->text);
    // A job with several inputs has its exports in a folder.
    if (strcmp(base_name(folder_of(path.text).text), EXPORT_STEM) == 0) path = folder_of(path.text);
    const char *name = base_name(path.text);
    if (strcmp(name, RESULT_NAME) != 0 && strcmp(name, EXPORT_STEM) != 0 && !text_starts_with(name, EXPORT_STEM "."))
        return;
    const Path folder = absolute_path(folder_of(path.text).text);
    if (strcmp(folder.text, own_folder) != 0) upstreams[(*count)++] = (Upstream){setting, {folder, -1}};
}

int find_upstreams(const Job *job, const JobFolder *own, Upstream upstreams[MAX_INPUTS]) {
    int count = 0;
    if (job->deck) gather(job->deck, absolute_path(own->path.text).text, upstreams, &count);
    return count;
}

// Whether a command is running it now.
static bool upstream_is_busy(const Upstream *upstream) {
    char posted[1];
    return job_folder_is_busy(&upstream->folder, posted, sizeof posted);
}

Awaited find_awaited(const Job *job, const JobFolder *own, int64_t fault_count, const char *output_folder,
                     const Task *tasks, const Report *reports, int64_t task_count) {
    Upstream upstreams[MAX_INPUTS];
    const int count = find_upstreams(job, own, upstreams);
    Awaited awaited = {0};
    int missing = 0;
    for (const Upstream *upstream = upstreams; upstream < upstreams + count; upstream++) {
        const int64_t task = find_task(tasks, task_count, output_folder, upstream->folder.path.text);
        const bool is_to_run = task >= 0 && !reports[task].was_skipped;
        if (!is_to_run && !upstream_is_busy(upstream)) continue;
        if (is_to_run) awaited.tasks[awaited.task_count++] = (int32_t)task;
        awaited.last = *upstream;
        missing += !upstream->setting->is_valid;
    }
    awaited.lacks_only_theirs = awaited.last.setting && missing == fault_count;
    return awaited;
}

bool await_upstreams(const Job *job, const JobFolder *own) {
    Upstream upstreams[MAX_INPUTS];
    const int count = find_upstreams(job, own, upstreams);
    bool has_waited = false;
    for (const Upstream *upstream = upstreams; upstream < upstreams + count; upstream++) {
        if (!upstream_is_busy(upstream)) continue;
        log_line(&(Log){0}, "%s: waiting for the job %s, whose result it reads", job->deck->origin.file,
                 base_name(upstream->folder.path.text));
        has_waited = true;
        while (upstream_is_busy(upstream) && !is_interrupted()) {
            if (turns_is_pause_wanted()) turns_pause();
            note_waiting(true);
            sleep_seconds(POLL_SECONDS);
        }
        note_waiting(false);
    }
    return has_waited;
}

void check_upstreams(const Job *job, const JobFolder *own, Faults *faults) {
    Upstream upstreams[MAX_INPUTS];
    const int count = find_upstreams(job, own, upstreams);
    for (const Upstream *upstream = upstreams; upstream < upstreams + count; upstream++) {
        const JobFolder *folder = &upstream->folder;
        Summary summary;
        const bool has_summary = summary_read(job_folder_file(folder, SUMMARY_NAME).text, &summary);
        if (has_summary ? summary.headline.status < STATUS_FAILED : !job_folder_has(folder, PARTIAL_NAME)) continue;
        setting_fault(faults, upstream->setting,
                      "it comes from the job %s, whose status is \"%s\"; get that job to pass, or copy the file "
                      "elsewhere to use it as it is",
                      base_name(folder->path.text),
                      status_names[has_summary ? summary.headline.status : STATUS_INTERRUPTED]);
    }
}
