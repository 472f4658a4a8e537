// No name or path goes in an #SBATCH line, whose quoting is not the shell's, and no shell runs sbatch.
#include "app/batch/slurm.h"

#include "app/ranks/layout.h"
#include "app/registry.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCRIPT_NAME "array.sh"
#define STARTED_NAME "started" // tells a task's status from sbatch's own

enum { USUAL_MAX_TASKS = 1000 }; // what Slurm allows by default

// The value that sbatch will take for one of its options: the last on the command line, or else that of the variable,
// which in turn beats the script's. NULL if there is none. `letter` is the short form, or 0.
static const char *sbatch_option(const Options *options, const char *name, char letter, const char *variable) {
    const char *value = getenv(variable);
    if (value && value[0] == '\0') value = NULL;
    for (int k = 0; k < options->passed_count; k++) {
        const char *word = options->passed[k], *next = k + 1 < options->passed_count ? options->passed[k + 1] : "";
        if (text_starts_with(word, name) && strchr("=", word[strlen(name)])) {
            value = word[strlen(name)] == '=' ? word + strlen(name) + 1 : next;
        } else if (letter && word[0] == '-' && word[1] == letter) {
            value = word[2] != '\0' ? word + 2 : next;
        }
    }
    return value;
}

static const char *given_array(const Options *options) {
    return sbatch_option(options, "--array", 'a', "SBATCH_ARRAY_INX");
}

static const char *given_gres(const Options *options) { return sbatch_option(options, "--gres", 0, "SBATCH_GRES"); }

// A request ends in its count, as 2, a100:2 and gres/gpu=2 do, or has none and means one.
static bool is_zero_request(const char *request) {
    return strcmp(request, "0") == 0 || text_ends_with(request, ":0") || text_ends_with(request, "=0");
}

// In a list of resources such as "scratch:10,gpu:a100:1". Shards and MPS shares are parts of a GPU.
static bool lists_gpu(const char *resources) {
    Path copy = format_path("%s", resources ? resources : "");
    for (char *rest = copy.text, *request; (request = strsep(&rest, ","));) {
        if (is_zero_request(request)) continue;
        if (text_starts_with(request, "gres/") || text_starts_with(request, "gres:")) request += strlen("gres/");
        request[strcspn(request, ":=")] = '\0';
        if (strcmp(request, "gpu") == 0 || strcmp(request, "shard") == 0 || strcmp(request, "mps") == 0) return true;
    }
    return false;
}

static bool asks_for_gpu(const Options *options) {
    const char *counts[] = {sbatch_option(options, "--gpus", 'G', "SBATCH_GPUS"),
                            sbatch_option(options, "--gpus-per-node", 0, "SBATCH_GPUS_PER_NODE"),
                            sbatch_option(options, "--gpus-per-socket", 0, "SBATCH_GPUS_PER_SOCKET"),
                            sbatch_option(options, "--gpus-per-task", 0, "SBATCH_GPUS_PER_TASK")};
    for (int k = 0; k < COUNT_OF(counts); k++) {
        if (counts[k] && !is_zero_request(counts[k])) return true;
    }
    return lists_gpu(given_gres(options)) ||
           lists_gpu(sbatch_option(options, "--tres-per-task", 0, "SBATCH_TRES_PER_TASK"));
}

static bool lacks_gpu(const Submission *submission) {
    return submission->backend == BACKEND_GPU && !asks_for_gpu(submission->options);
}

// sbatch's own option wins over the script's, and may be a range, whose first number is the least.
static int node_count(const Options *options) {
    const char *passed = sbatch_option(options, "--nodes", 'N', "SBATCH_NODES");
    return (int)max_int64(1, passed ? min_int64(strtoll(passed, NULL, 10), MAX_RANKS) : options->nodes);
}

static int ranks_on_node(const Submission *submission) {
    return (int)divide_up(submission->ranks, node_count(submission->options));
}

Backend slurm_backend(const Options *options) {
    return options->has_backend ? options->backend : asks_for_gpu(options) ? BACKEND_GPU : BACKEND_CPU;
}

// The tasks of the user's --array=0-LAST, or 0 if it has another form.
static int64_t tasks_of_array(const char *array) {
    int64_t last = 0;
    const bool is_range = text_starts_with(array, "0-") && parse_integer(array + 2, &last);
    return is_range && last >= 0 && last < INT64_MAX ? last + 1 : 0;
}

bool slurm_check_options(const Options *options, Error *error) {
    const char *array = given_array(options);
    return !array || tasks_of_array(array) > 0 ||
           FAIL(error,
                "submit sets sbatch's --array itself, and cannot use \"%s\". --array=0-99 keeps it to 100 tasks, and "
                "--jobs N limits how many run at once",
                array);
}

// Without a shell. The child's standard output goes to `output`, and its errors nowhere, unless `output` is negative.
static int spawn(char *const *arguments, int output, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure) return failure;
    if (output >= 0) failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (output >= 0 && !failure)
        failure = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!failure) failure = posix_spawnp(pid, arguments[0], &actions, NULL, arguments, environ);
    (void)posix_spawn_file_actions_destroy(&actions); // cannot fail
    return failure;
}

// An array's indices must be under MaxArraySize, and max_array_tasks among the SchedulerParameters may allow fewer.
static int64_t limit_in_configuration(FILE *configuration) {
    int64_t most = INT64_MAX;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, configuration) > 0;) {
        const char *key = text_starts_with(line, "MaxArraySize") ? line : strcasestr(line, "max_array_tasks=");
        const char *sign = key ? strchr(key, '=') : NULL;
        char *end = NULL;
        const int64_t limit = sign ? strtoll(sign + 1, &end, 10) : -1;
        if (limit >= 0 && end != sign + 1) most = min_int64(most, limit);
    }
    free(line);
    return most;
}

// If scontrol cannot tell, sbatch has the last word.
static int64_t site_array_limit(void) {
    static char program[] = "scontrol", verb[] = "show", what[] = "config";
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return INT64_MAX;
    pid_t pid = 0;
    const bool has_started = spawn((char *[]){program, verb, what, NULL}, ends[1], &pid) == 0;
    (void)close(ends[1]); // nothing was written here
    FILE *configuration = fdopen(ends[0], "r");
    const int64_t most = configuration ? limit_in_configuration(configuration) : INT64_MAX;
    (void)(configuration ? fclose(configuration) : close(ends[0])); // read only
    if (has_started) (void)waitpid(pid, NULL, 0);                   // what it printed is all that counts
    return most;
}

bool slurm_count_tasks(const Options *options, int64_t jobs, int64_t *tasks, Error *error) {
    const char *array = given_array(options);
    *tasks = min_int64(jobs, array ? tasks_of_array(array) : min_int64(USUAL_MAX_TASKS, site_array_limit()));
    return *tasks > 0 || FAIL(error, "this cluster allows no job arrays, as its MaxArraySize is 0; put `deckhand run` "
                                     "in a batch script of your own");
}

static Label array_range(const Submission *submission) {
    Label range = {""};
    text_append(range.text, sizeof range.text, "0-%" PRId64, submission->task_count - 1);
    if (submission->options->jobs > 0) text_append(range.text, sizeof range.text, "%%%d", submission->options->jobs);
    return range;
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
    fprintf(out, "#!/bin/bash\n#SBATCH --job-name=deckhand\n#SBATCH --array=%s", array_range(submission).text);
    // The driver starts the ranks with mpirun, which spreads them over the allocation.
    if (submission->ranks > 1)
        fprintf(out, "\n#SBATCH --nodes=%d\n#SBATCH --ntasks=%d", node_count(options), submission->ranks);
    if (submission->ranks > 1 && node_count(options) > 1)
        fprintf(out, "\n#SBATCH --ntasks-per-node=%d", ranks_on_node(submission));
    if (submission->ranks > 1 && options->threads > 0) fprintf(out, "\n#SBATCH --cpus-per-task=%d", options->threads);
    if (lacks_gpu(submission)) fprintf(out, "\n#SBATCH --gres=gpu:%d", ranks_on_node(submission));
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

// Ends with NULL, and is NULL if the arena has failed. The user's options come after ours, and so win. Where they
// would replace a line of the script that the tasks need, it is given again after them.
static char **list_arguments(const Submission *submission, Arena *arena) {
    const Options *options = submission->options;
    char **arguments = ARENA_NEW(arena, char *, options->passed_count + 6);
    if (!arguments) return NULL;
    char **next = arguments;
    *next++ = arena_format(arena, "sbatch");
    *next++ = arena_format(arena, "--output=%s", log_pattern(submission->folder).text);
    for (int k = 0; k < options->passed_count; k++) *next++ = options->passed[k];
    if (given_array(options)) *next++ = arena_format(arena, "--array=%s", array_range(submission).text);
    const char *gres = given_gres(options);
    if (gres && lacks_gpu(submission)) {
        const bool is_kept = strcasecmp(gres, "none") != 0 && !is_zero_request(gres);
        *next++ = arena_format(arena, "--gres=gpu:%d%s%s", ranks_on_node(submission), is_kept ? "," : "",
                               is_kept ? gres : "");
    }
    *next = arena_format(arena, "%s/" SCRIPT_NAME, submission->folder);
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
    errno = spawn(arguments, -1, &pid);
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
                       FAIL(error, "sbatch did not take the batch; its own message is above. If that names a limit on "
                                   "jobs, pass a shorter array, as in -- --array=0-99"));
}
