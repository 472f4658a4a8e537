#include "app/commands/commands.h"

#include "app/batch/survey.h"

static bool write_report(const char *folder, Error *error) {
    json_t *jobs = ledger_read(folder, error);
    const Path page = format_path("<!doctype html><title>Deckhand</title><p>%zu jobs\n", json_array_size(jobs));
    const bool ok = jobs && write_file(format_path("%s/report.html", folder).text, page.text,
                                       (size_t)snprintf(NULL, 0, "%s", page.text), error);
    json_decref(jobs);
    return ok;
}

void report_after_batch(const Options *options) {
    Error error;
    if (is_folder(options->output_folder) && !write_report(options->output_folder, &error)) refuse_command(&error);
}

ExitStatus command_report(const Options *options) {
    Error error;
    const char *folder = options->operand_count > 0 ? options->operands[0] : options->output_folder;
    return write_report(folder, &error) ? EXIT_OK : refuse_command(&error);
}
