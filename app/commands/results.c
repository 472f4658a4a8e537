// validate, diff and export: the commands that take results.
#include "app/commands/commands.h"

#include "app/batch/child.h"
#include "app/job/earlier_run.h"
#include "app/output/array_exports.h"
#include "app/output/export.h"
#include "app/output/job_folder.h"
#include "app/output/json.h"
#include "app/output/provenance.h"
#include "app/output/tables.h"
#include "validation/compare/diff.h"
#include "validation/compare/result_paths.h"
#include "validation/compare/validate.h"
#include <inttypes.h>
#include <signal.h>

// A job's folder stands for its result.
static Path result_path(const char *operand) {
    return is_folder(operand) ? format_path("%s/" RESULT_NAME, operand) : format_path("%s", operand);
}

// The results that one child reads are `count` operands from `first`.
typedef struct Reading {
    ExitStatus (*work)(const struct Reading *reading);
    const Options *options;
    int first, count;
    struct Answer {
        Heartbeat heartbeat;
        bool is_given;
        ExitStatus status;
    } *answer; // shared
} Reading;

static Path path_read(const Reading *reading, int k) {
    return result_path(reading->options->operands[reading->first + k]);
}

static void give_answer(void *opaque) {
    const Reading *reading = opaque;
    reading->answer->status = reading->work(reading);
    reading->answer->is_given = true;
}

static ExitStatus report_death(const Reading *reading, const Child *child, Error *how) {
    if (child->signal == SIGPIPE) (void)raise(SIGPIPE); // whoever read the output has left, which needs no message
    if (child->signal == SIGKILL) error_set(how, "its process was killed, which the system does when memory runs out");
    if (reading->count == 1) {
        error_prefix(how, "%s cannot be read, and may be damaged", path_read(reading, 0).text);
    } else {
        error_prefix(how, "%s or %s cannot be read, and may be damaged", path_read(reading, 0).text,
                     path_read(reading, 1).text);
    }
    return refuse_command(how);
}

// In a child, since the HDF5 library can crash on a damaged file, or has to be stopped.
static ExitStatus read_apart(Reading reading) {
    Arena arena = {0};
    Error error;
    bool ok = true;
    // Opening a pipe would wait for ever.
    for (int k = 0; ok && k < reading.count; k++)
        ok = find_input_file(&arena, ".", path_read(&reading, k).text, &error);
    reading.answer = ok ? new_shared(&arena, 1, sizeof *reading.answer, &error) : NULL;
    Child child = {reading.answer ? &reading.answer->heartbeat : NULL};
    const ExitStatus status = !reading.answer || !child_run(&child, give_answer, &reading, &error)
                                  ? refuse_command(&error)
                              : reading.answer->is_given ? reading.answer->status
                                                         : report_death(&reading, &child, &error);
    arena_free(&arena);
    return status;
}

// A job may have been judged again under another factor, which leaves its result as it was.
static void take_later_drift_factor(const char *path, Subject *subject) {
    json_t *summary = json_load_file(path_within(folder_of(path).text, SUMMARY_NAME).text, 0, NULL);
    const double factor = number_at(json_object_get(summary, "validation"), "drift_factor");
    if (strcmp(base_name(path), RESULT_NAME) == 0 && integer_at(summary, "result_bytes") == file_size(path) &&
        fabs(factor / subject->drift_factor - 1) > 1e-7 && factor > 0 && factor <= MAX_DRIFT_FACTOR) {
        printf("  with validate.drift_factor = %g, as in the job's " SUMMARY_NAME "\n", factor);
        subject->drift_factor = factor;
    }
    json_decref(summary);
}

static ExitStatus validate_file(hid_t file, const char *path, int threads) {
    Job job;
    Faults faults = {.count = 0};
    Verdict verdict = {.checks = (Check[GENERAL_CHECKS]){{""}}};
    Log screen = {0};
    const bool is_loaded = provenance_load_job(file, path, &job, &faults);
    if (is_loaded) {
        printf("%s: %s, %s, %s precision\n", path, job.entry->solver->schema->name, job.problem->headline,
               precision_names[job.problem->precision]);
        print_notes(&screen, job.notebook, path);
        Subject subject = job_subject(&job, threads, NULL);
        take_later_drift_factor(path, &subject);
        validate_result(file, &subject, &verdict);
    } else {
        print_faults(&screen, &faults);
        validate_integrity(file, NULL, &verdict); // the reason may be damage, which is a failure and not a refusal
    }
    const bool has_passed = verdict_passed(&verdict);
    if (is_loaded || !has_passed) {
        print_checks(&screen, &verdict);
        print_verdict(&screen, &verdict, path);
    }
    if (is_loaded && !has_passed && setting_integer(job.deck, DEFAULTS_KEY) < DEFAULTS_EDITION)
        add_note(&screen, &job, EARLIER_RELEASE_HINT);
    if (is_loaded && job.problem->inexact_because)
        printf("  the method is inexact by design: %s\n", job.problem->inexact_because);
    job_free(&job);
    return !has_passed ? EXIT_MISMATCH : is_loaded ? EXIT_OK : EXIT_REFUSED;
}

static ExitStatus validate_operand(const Reading *reading) {
    const Path path = path_read(reading, 0);
    const int threads = reading->options->threads > 0 ? reading->options->threads : host_default_threads(1);
    H5Scope scope = {0};
    Error error;
    const hid_t file = h5_keep(&scope, h5_open_result(path.text, &error));
    const ExitStatus status = file < 0 ? EXIT_REFUSED : validate_file(file, path.text, threads);
    return h5_leave(&scope, file >= 0, &error) ? status : refuse_command(&error);
}

ExitStatus command_validate(const Options *options) {
    ExitStatus worst = EXIT_OK;
    for (int k = 0; k < options->operand_count; k++) {
        const ExitStatus status = read_apart((Reading){validate_operand, options, k, 1});
        if (status > worst) worst = status;
    }
    return worst;
}

static ExitStatus diff_operands(const Reading *reading) {
    const Options *options = reading->options;
    H5Scope scope = {0};
    Error error;
    int64_t compared = 0, differing = 0;
    const hid_t a = h5_keep(&scope, h5_open_result(path_read(reading, 0).text, &error));
    const hid_t b = a < 0 ? a : h5_keep(&scope, h5_open_result(path_read(reading, 1).text, &error));
    if (!h5_leave(&scope, b >= 0 && diff_results(a, b, options->tolerance, stdout, &compared, &differing, &error),
                  &error)) {
        return refuse_command(&error);
    }
    if (differing > 0) {
        printf("%" PRId64 " of %" PRId64 " datasets differ\n", differing, compared);
        return EXIT_MISMATCH;
    }
    printf("all %" PRId64 " datasets %s\n", compared,
           options->tolerance > 0 ? "agree within the tolerance" : "are identical");
    return EXIT_OK;
}

ExitStatus command_diff(const Options *options) { return read_apart((Reading){diff_operands, options, 0, 2}); }

// The solver's own formats need its problem, and so its inputs.
static bool export_states(hid_t file, const char *result, const Options *options, Faults *faults, Error *error) {
    Job job = {0};
    State state;
    bool ok = provenance_load_job(file, result, &job, faults) || FAIL(error, "its job cannot be loaded");
    for (int k = 1; ok && k < options->operand_count; k++) {
        const char *path = options->operands[k];
        const Export *format = export_for_path(job.entry->solver, path, error);
        ok = !format || !format->check || format->check(job.problem, error) || FAIL_WITHIN(error, "%s", path);
    }
    ok = ok && read_last_state(file, &job, &job.arena, &state, error);
    for (int k = 1; ok && k < options->operand_count; k++) {
        const char *path = options->operands[k];
        const Export *format = export_for_path(job.entry->solver, path, error);
        if (!format) continue;
        int64_t frame_count = 0;
        ok = format->write_frames ? export_frames(format, file, &job, path, &frame_count, error)
                                  : export_state(format, job.problem, &state, path, error);
        if (ok && format->write_frames) printf("%s: %" PRId64 " frames\n", path, frame_count);
        if (ok && !format->write_frames) printf("%s: step %" PRId64 "\n", path, state.step);
    }
    job_free(&job);
    return ok;
}

static bool export_arrays(hid_t file, const Job *job, const Options *options, Error *error) {
    const ExportRequest request = {.array = options->array,
                                   .frame = options->frame,
                                   .type = options->sample_type,
                                   .threads = host_default_threads(1)};
    for (int k = 1; k < options->operand_count; k++) {
        const char *path = options->operands[k];
        const ArrayFormat *format = array_format_of_path(path);
        ExportReport report;
        if (!format) continue;
        if (!export_array(file, job, format, request, path, &report, error)) return false;
        log_line(&(Log){0}, "%s: %s", path, report.summary.message);
        if (report.losses.message[0]) log_error(&(Log){0}, "%s: note: %s", path, report.losses.message);
    }
    return true;
}

static bool export_to_operands(hid_t file, const char *result, const Options *options, Faults *faults, Error *error) {
    Arena arena = {0};
    Job job = {0};
    const char *deck = h5_read_text(file, DECK_PATH, &arena, error);
    bool ok = deck && (job_read_stored(deck, result, &job, faults) || FAIL(error, "its job cannot be loaded"));
    bool has_states = false;
    for (int k = 1; ok && k < options->operand_count; k++) {
        const char *path = options->operands[k];
        if (array_format_of_path(path)) continue;
        has_states = true;
        ok = export_for_path(job.entry->solver, path, error) &&
             (!(options->array || options->frame || options->sample_type) ||
              FAIL(error, "--array, --frame and --type do not apply to %s", path));
    }
    ok = ok && (!has_states || export_states(file, result, options, faults, error)) &&
         export_arrays(file, &job, options, error);
    job_free(&job);
    arena_free(&arena);
    return ok;
}

static ExitStatus export_operand(const Reading *reading) {
    const Path path = path_read(reading, 0);
    H5Scope scope = {0};
    Error error;
    Faults faults = {.count = 0};
    const hid_t file = h5_keep(&scope, h5_open_result(path.text, &error));
    const bool ok = file >= 0 && export_to_operands(file, path.text, reading->options, &faults, &error);
    print_faults(&(Log){0}, &faults);
    if (!ok && file >= 0) error_prefix(&error, "%s", path.text);
    return h5_leave(&scope, ok, &error) ? EXIT_OK : refuse_command(&error);
}

ExitStatus command_export(const Options *options) { return read_apart((Reading){export_operand, options, 0, 1}); }
