#include "app/commands/commands.h"

#include "app/job/interrupt.h"
#include "app/report/build.h"
#include "solvers/io/text/text.h"
#include <unistd.h>

#define PATIENCE_SECONDS 600.0

// While a Slurm array is at work, its report is refreshed this often. That also covers a last task that never ends.
#define REFRESH_SECONDS 600.0

static void print_place(const char *folder) {
    printf("The report is %s%s" REPORT_NAME "\n", folder, text_ends_with(folder, "/") ? "" : "/");
}

static void complain(Error *error) {
    error_prefix(error, "the report is not up to date");
    refuse_command(error);
}

// Later jobs are more likely to be still waiting.
static bool have_all_ended(const char *folder) {
    Error ignored; // building reports it
    json_t *manifest = manifest_read(folder, &ignored);
    Standing standing = {.has_outcome = true};
    for (size_t k = json_array_size(manifest); standing.has_outcome && k > 0; k--)
        read_stored_standing(folder, json_array_get(manifest, k - 1), &standing);
    json_decref(manifest);
    return standing.has_outcome;
}

static bool refresh(const char *folder, json_t **studies, Error *error) {
    json_t *manifest = manifest_read(folder, error);
    if (!manifest) return false;
    const Sha256 sources = report_sources(folder, manifest);
    if (report_is_current(folder, sources)) {
        json_decref(manifest);
        return true;
    }
    JobList jobs;
    const bool ok = job_list_open(&jobs, folder, manifest, error) &&
                    report_build(&(ReportOrder){&jobs, NULL, sources, .studies = studies}, error);
    job_list_close(&jobs);
    return ok;
}

void report_after_batch(const Options *options, json_t **studies) {
    const char *folder = options->output_folder;
    if (!is_folder(folder)) return;
    const bool is_optional = options->is_array_task && !have_all_ended(folder);
    if (is_optional && report_age_seconds(folder) < REFRESH_SECONDS) return;
    Error error;
    bool is_busy = false;
    const int lock = report_lock(folder, is_optional ? 0 : PATIENCE_SECONDS, &is_busy, &error);
    if (lock >= 0 && refresh(folder, studies, &error)) {
        print_place(folder);
    } else if (!is_optional || !is_busy) {
        complain(&error);
    }
    if (lock >= 0) (void)close(lock); // nothing was written through it
}

static ExitStatus write_report(ReportOrder *order) {
    Error error;
    const bool is_built = report_build(order, &error);
    if (!is_built) complain(&error);
    if (is_interrupted()) {
        refuse_command(&(Error){"interrupted, so the report is not whole; the same command completes it"});
        return EXIT_INTERRUPTED;
    }
    if (!is_built) return EXIT_RUN_FAILED;
    const int64_t regressions = order->comparison ? print_comparison(order->comparison) : 0;
    print_place(order->jobs->folder);
    return regressions > 0 ? EXIT_MISMATCH : EXIT_OK;
}

static ExitStatus report_folder(const char *folder, const char *old_folder) {
    Error error;
    json_t *manifest = manifest_read_nonempty(folder, &error);
    if (!manifest) return refuse_command(&error);
    JobList jobs;
    Comparison comparison = {0};
    ReportOrder order = {&jobs, old_folder ? &comparison : NULL, report_sources(folder, manifest), .redraws = true};
    const bool is_open = job_list_open(&jobs, folder, manifest, &error) &&
                         (!old_folder || comparison_open(&comparison, &jobs, old_folder, &error));
    const ExitStatus status = is_open ? write_report(&order) : refuse_command(&error);
    comparison_close(&comparison);
    job_list_close(&jobs);
    return status;
}

ExitStatus command_report(const Options *options) {
    const char *folder = options->operand_count > 0 ? options->operands[0] : options->output_folder;
    Error error;
    // The lock would leave a file in a folder that was named by mistake. The jobs are read again once it is held.
    json_t *manifest = catch_signals(&error) ? manifest_read_nonempty(folder, &error) : NULL;
    if (!manifest) return refuse_command(&error);
    json_decref(manifest);
    bool is_busy = false;
    const int lock = report_lock(folder, PATIENCE_SECONDS, &is_busy, &error);
    if (lock < 0) {
        complain(&error);
        return is_interrupted() ? EXIT_INTERRUPTED : EXIT_RUN_FAILED;
    }
    const ExitStatus status = report_folder(folder, options->against);
    (void)close(lock); // nothing was written through it
    return status;
}
