#include "validation/tests/support.h"

#include "app/simulate.h"
#include "solvers/support/text.h"
#include "validation/compare/sites.h"
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

Error test_error;
Machine test_machine = {.backend = BACKEND_CPU, .threads = 2};
static Path scratch;

void fail_at(const char *file, int line, const char *format, ...) {
    char message[8192];
    FORMAT_INTO(message, format);
    fprintf(stderr, "%s:%d: %s\n", file, line, message);
    fail();
    abort();
}

int enter_scratch_folder(void **state) {
    (void)state;
    h5_start();
    const char *temporary = getenv("TMPDIR");
    scratch = format_path("%s/deckhand-test-XXXXXX", temporary ? temporary : "/tmp");
    return mkdtemp(scratch.text) ? chdir(scratch.text) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int leave_scratch_folder(void **state) {
    (void)state;
    return nftw(scratch.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

bool open_test_machine(int argc, char **argv) {
    Options options = {
        .has_backend = true, .backend = BACKEND_CPU, .device = -1, .threads = (int)min_int64(host_core_count(), 4)};
    for (Backend backend = 0; argc > 1 && backend < BACKEND_COUNT; backend++) {
        if (strcmp(argv[1], backend_names[backend]) == 0) options.backend = backend;
    }
    if (argc > 2) cmocka_set_test_filter(argv[2]);
    if (machine_open(&options, &test_machine, &test_error)) return true;
    printf("skipped: %s\n", test_error.message);
    return false;
}

bool find_reference_data(const char *name, Path *path) {
    const char *folder = getenv("DECKHAND_REFERENCE_DATA");
    if (folder && realpath(format_path("%s/%s", folder, name).text, path->text)) return true;
    printf("skipped: DECKHAND_REFERENCE_DATA does not name a folder that has %s\n", name);
    return false;
}

int test_modes(Mode modes[9]) {
    static const char *const reductions[] = {"tree", "atomic_fixed", "atomic"};
    int count = 0;
    for (int p = 0; p < (test_machine.backend == BACKEND_REFERENCE ? 1 : PRECISION_COUNT); p++) {
        for (int r = 0; r < (test_machine.backend == BACKEND_GPU ? 3 : 1); r++) {
            modes[count++] = (Mode){precision_names[p], reductions[r], p == PRECISION_DOUBLE, r < 2};
        }
    }
    return count;
}

void write_text(const char *path, const char *format, ...) {
    char text[16384];
    FORMAT_INTO(text, format);
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    const bool is_written = fputs(text, file) >= 0;
    require(fclose(file) == 0 && is_written, "cannot write %s", path);
}

const char *try_job(Job *job, const char *format, ...) {
    static char report[16384];
    char deck[16384];
    FORMAT_INTO(deck, format);
    write_text("deck.cfg", "%s", deck);
    Faults faults = {.count = 0};
    static Arena decks; // a job shares its deck's texts
    Deck parsed;
    require_ok(deck_open("deck.cfg", &(Options){0}, &decks, &parsed, &test_error));
    job_read(&parsed, 0, job, &faults);
    const bool is_loaded = job_load(job, test_machine.backend, &faults);
    require(is_loaded == (faults.count == 0), "a job must load exactly when it has no faults");
    report[0] = '\0';
    for (int k = 0; k < min_int64(faults.count, MOST_LISTED_FAULTS); k++)
        text_append(report, sizeof report, "%s\n", faults.listed[k].message);
    return report;
}

void load_md(Job *job, Mode mode, const char *rest, const char *format, ...) {
    char body[8192];
    FORMAT_INTO(body, format);
    const char *faults = try_job(
        job,
        "solver = \"md\"; precision = \"%s\"; speedup = { enabled = false; }; %s\nmd = { reduction = \"%s\"; %s };",
        mode.precision, rest, mode.reduction, body);
    require(faults[0] == '\0', "%s", faults);
}

Run start_run(const Job *job, int threads) {
    const Stepper *stepper = stepper_for(job->entry, test_machine.backend);
    const Run run = {stepper, stepper->create(job->problem,
                                              (InstanceOptions){test_machine.backend, threads, job->problem->variant},
                                              &test_error)};
    require_ok(run.instance);
    return run;
}

void advance_run(Run run, int64_t step) {
    Arrival arrival = {{0}};
    require_ok(run.stepper->advance(run.instance, (Moment){step, INFINITY}, &arrival, &test_error));
    assert_int_equal(arrival.moment.step, step);
}

void observe_run(Run run, double values[MOST_OBSERVABLES]) {
    require_ok(run.stepper->observe(run.instance, values, &test_error));
}

void *read_run(Run run, Job *job, int array) {
    void *values = read_patch_of_run(run, job->problem, array, NULL, &job->arena, &test_error);
    require_ok(values);
    return values;
}

Verdict run_and_validate(const Job *job) {
    Arena arena = {0};
    RunRecord record;
    Log quiet = {.last_progress = INFINITY};
    CheckpointStore store = {{"checkpoints"}, {{"result.h5"}, {"checkpoints/journal"}}};
    require_ok(store_clear(&store, &test_error));
    require_ok(simulate(job, &test_machine, &store, &(Start){START_AFRESH}, &quiet, &arena, &record, &test_error));
    store_close(&store);
    const hid_t file = h5_open_result("result.h5", &test_error);
    require_ok(file >= 0);
    Verdict verdict;
    const Subject subject = job_subject(job, test_machine.threads, NULL);
    validate_result(file, &subject, &verdict);
    assert_true(H5Fclose(file) >= 0);
    arena_free(&arena);
    return verdict;
}

void require_valid(const Job *job, const char *what) {
    const Verdict verdict = run_and_validate(job);
    const Check *worst = verdict_worst(&verdict);
    require(verdict_passed(&verdict), "%s: %s: error %g, tolerance %g: %s", what, worst->name, worst->error,
            worst->tolerance, worst->worst);
}

double next_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}
