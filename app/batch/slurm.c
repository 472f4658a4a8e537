// No name or path goes in an #SBATCH line, whose quoting is not the shell's, and no shell runs sbatch.
#include "app/batch/slurm.h"

#include "app/registry.h"
#include "solvers/support/files.h"
#include "solvers/support/text.h"
#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCRIPT_NAME "array.sh"
#define STARTED_NAME "started" // tells a task's status from sbatch's own

static bool has_option(const Options *options, const char *short_name, const char *long_name) {
    for (int k = 0; k < options->passed_count; k++) {
        const char *option = options->passed[k];
        if (text_starts_with(option, short_name) ||
            (text_starts_with(option, long_name) && strchr("=", option[strlen(long_name)])))
            return true;
    }
    return false;
}

static bool asks_for_gpu(const Options *options) {
    for (int k = 0; k < options->passed_count; k++) {
        const char *option = options->passed[k], *next = k + 1 < options->passed_count ? options->passed[k + 1] : "";
        const bool names_resources = text_starts_with(option, "--gres") || text_starts_with(option, "--tres");
        if (text_starts_with(option, "--gpus") || text_starts_with(option, "-G") ||
            (names_resources && strstr(strchr(option, '=') ? option : next, "gpu")))
            return true;
    }
    return false;
}

Backend slurm_backend(const Options *options) {
    return options->has_backend ? options->backend : asks_for_gpu(options) ? BACKEND_GPU : BACKEND_CPU;
}

bool slurm_check_options(const Options *options, Error *error) {
    return !has_option(options, "-a", "--array") ||
           FAIL(error, "submit sets sbatch's --array itself; --jobs N limits how many tasks run at once");
}

// Within single quotes, only the quote itself means anything to a shell.
static void print_word(FILE *out, const char *text) {
    fputc('\'', out);
    for (const char *c = text; *c; c++) fputs(*c == '\'' ? "'\\''" : (char[]){*c, '\0'}, out);
    fputc('\'', out);
}

static const char script_ending[] = "job=$!\n"
                                    "# A signal cuts `wait` short, while the job goes on to write its checkpoint.\n"
                                    "while wait \"$job\"; status=$?; kill -0 \"$job\" 2>/dev/null; do :; done\n"
                                    "((status <= 128)) || { wait \"$job\"; status=$?; }\n"
                                    "if [[ $was_warned ]] && ((status == 4 || status > 128)); then\n"
                                    "  scontrol requeue \"${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\"\n"
                                    "fi\n"
                                    "exit \"$status\"\n";

void slurm_print_script(FILE *out, const Submission *submission) {
    const Options *options = submission->options;
    fprintf(out, "#!/bin/bash\n#SBATCH --job-name=deckhand\n#SBATCH --array=0-%" PRId64, submission->task_count - 1);
    if (options->jobs > 0) fprintf(out, "%%%d", options->jobs);
    if (submission->backend == BACKEND_GPU && !asks_for_gpu(options)) fputs("\n#SBATCH --gres=gpu:1", out);
    fputs("\n#SBATCH --open-mode=append\n#SBATCH --requeue\n#SBATCH --signal=B:USR1@120\n\n"
          "job='' was_warned=''\n"
          "trap 'was_warned=yes; kill -USR1 \"$job\"' USR1\n"
          "trap 'kill -USR1 \"$job\"' TERM\n",
          out);
    fputs(": >", out);
    print_word(out, submission->folder);
    fputs("/" STARTED_NAME "\n", out);
    print_word(out, submission->program);
    fprintf(out, " run --array-task --backend %s", backend_names[submission->backend]);
    if (options->threads > 0) fprintf(out, " --threads %d", options->threads);
    fputs(options->is_forced ? " --force \\\n  -o " : " \\\n  -o ", out);
    print_word(out, submission->output_folder);
    fputs(" \\\n  ", out);
    print_word(out, submission->folder);
    fprintf(out, "/\"$SLURM_ARRAY_TASK_ID\" &\n%s", script_ending);
}

// Slurm expands % in a log's path. A backslash in it turns that off, and then the tasks must share one log.
static Path log_pattern(const char *folder) {
    const char special = strchr(folder, '\\') ? '\\' : '%';
    Path pattern = {""};
    for (const char *c = folder; *c; c++)
        text_append(pattern.text, sizeof pattern, *c == special ? "%c%c" : "%c", *c, *c);
    text_append(pattern.text, sizeof pattern, "%s", special == '%' ? "/%a.log" : "/tasks.log");
    return pattern;
}

// Ends with NULL. The user's options come after ours, and so win. NULL if the arena has failed.
static char **list_arguments(const Submission *submission, Arena *arena) {
    const Options *options = submission->options;
    char **arguments = ARENA_NEW(arena, char *, options->passed_count + 4);
    if (!arguments) return NULL;
    arguments[0] = arena_format(arena, "sbatch");
    arguments[1] = arena_format(arena, "--output=%s", log_pattern(submission->folder).text);
    for (int k = 0; k < options->passed_count; k++) arguments[2 + k] = options->passed[k];
    arguments[2 + options->passed_count] = arena_format(arena, "%s/" SCRIPT_NAME, submission->folder);
    return arena->failed_bytes == 0 ? arguments : NULL;
}

void slurm_print_command(FILE *out, const Submission *submission) {
    Arena arena = {0};
    for (char **argument = list_arguments(submission, &arena); argument && *argument; argument++) {
        print_word(out, *argument);
        fputc(argument[1] ? ' ' : '\n', out);
    }
    arena_free(&arena);
}

static bool write_script(const Submission *submission, Error *error) {
    Draft draft;
    if (!draft_open(&draft, format_path("%s/" SCRIPT_NAME, submission->folder).text, error)) return false;
    slurm_print_script(draft.out, submission);
    return draft_close(&draft, true, true, error);
}

static bool run_sbatch(char **arguments, int *status, Error *error) {
    pid_t pid = 0;
    fflush(stdout);
    errno = posix_spawnp(&pid, arguments[0], NULL, NULL, arguments, environ);
    if (errno == ENOENT) return FAIL(error, "sbatch is not on the PATH; submit from a login node of the cluster");
    return (errno == 0 && waitpid(pid, status, 0) == pid) || FAIL_ERRNO(error, "run", arguments[0]);
}

bool slurm_submit(const Submission *submission, ExitStatus *exit_status, Error *error) {
    Arena arena = {0};
    char **arguments = list_arguments(submission, &arena);
    int status = 0;
    const bool has_run = arena_ok(&arena, error) && arguments && write_script(submission, error) &&
                         run_sbatch(arguments, &status, error);
    arena_free(&arena);
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_INTERRUPTED;
    *exit_status = code <= EXIT_INTERRUPTED ? (ExitStatus)code : EXIT_RUN_FAILED;
    return has_run && (code == 0 || file_size(format_path("%s/" STARTED_NAME, submission->folder).text) >= 0 ||
                       FAIL(error, "sbatch did not take the batch; its own message is above"));
}
