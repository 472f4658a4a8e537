#include "validation/tests/support/support.h"

#include "app/job/simulate.h"
#include "solvers/io/text/text.h"
#include "validation/compare/sites.h"
#include <fnmatch.h>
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

static const char *test_filter = "*";

int run_test_table(const struct CMUnitTest *tests, size_t count, CMFixtureFunction setup, CMFixtureFunction teardown) {
    for (size_t k = 0; k < count; k++) {
        if (fnmatch(test_filter, tests[k].name, 0) != 0) continue;
        cmocka_set_test_filter(test_filter);
        return _cmocka_run_group_tests("tests", tests, count, setup, teardown) != 0;
    }
    fprintf(stderr, "no test's name matches \"%s\"\n", test_filter);
    return 1;
}

// Any other reason is a fault of the machine or of the program: a driver that is too old, or a card that will not open.
bool means_no_gpu(const Error *error) {
    return strstr(error->message, "no NVIDIA driver is") ||
           strstr(error->message, "no CUDA-capable device is detected");
}

bool open_test_machine(int argc, char **argv) {
    Options options = {.has_backend = true, .device = -1, .threads = (int)min_int64(host_core_count(), 4)};
    const char *name = argc > 1 ? argv[1] : "cpu";
    while (options.backend < BACKEND_COUNT && strcmp(name, backend_names[options.backend]) != 0) options.backend++;
    if (argc > 2) test_filter = argv[2];
    if (options.backend == BACKEND_COUNT) {
        error_set(&test_error, "there is no back end \"%s\"", name);
    } else if (machine_open(&options, &test_machine, &test_error)) {
        if (strcmp(test_filter, "--open-only") == 0) exit(EXIT_SUCCESS);
        return true;
    } else if (!device_toolkit() || means_no_gpu(&test_error)) {
        printf("skipped: %s\n", test_error.message);
        return false;
    }
    fprintf(stderr, "%s\n", test_error.message);
    exit(EXIT_FAILURE);
}

bool find_reference_data(const char *name, Path *path) {
    const char *folder = getenv("DECKHAND_REFERENCE_DATA");
    if (folder && realpath(format_path("%s/%s", folder, name).text, path->text)) return true;
    printf("skipped: DECKHAND_REFERENCE_DATA does not name a folder that has %s\n", name);
    return false;
}

Path reference_path(const char *name) {
    Path path;
    require(find_reference_data(name, &path), "%s is missing", name);
    return path;
}

void open_rows(Rows *rows, const char *path) {
    rows->path = format_path("%s", path);
    require_ok(line_reader_open(&rows->reader, rows->path.text, &test_error) &&
               line_reader_next(&rows->reader, &test_error));
}

bool next_row(Rows *rows) {
    require_ok(line_reader_next(&rows->reader, &test_error));
    char *line = rows->reader.line;
    for (char *comma = line ? strchr(line, ',') : NULL; comma; comma = strchr(comma, ',')) *comma = ' ';
    if (line && split_fields(line, rows->fields, COUNT_OF(rows->fields)) > 0) return true;
    line_reader_close(&rows->reader);
    return false;
}

double row_number(const Rows *rows, int column) { return strtod(rows->fields[column], NULL); }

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

void for_each_double_mode(void (*test)(Mode mode)) {
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) {
        if (modes[m].is_double) test(modes[m]);
    }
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
    for (int k = 0; k < min_int64(faults.count, MAX_LISTED_FAULTS); k++)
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
    do {
        require_ok(run.stepper->advance(run.instance, (Moment){step, INFINITY}, &arrival, &test_error));
    } while (arrival.stop == STOPPED_AT_STAGE_END && arrival.moment.step < step);
    assert_int_equal(arrival.moment.step, step);
}

void observe_run(Run run, double values[MAX_OBSERVABLES]) {
    require_ok(run.stepper->observe(run.instance, values, &test_error));
}

void *read_run(Run run, Job *job, int array) {
    void *values = read_patch_of_run(run, job->problem, array, NULL, &job->arena, &test_error);
    require_ok(values);
    return values;
}

// The reference has no restart arrays.
static bool is_kept(const ArrayInfo *array, unsigned roles) {
    return array->roles & (roles | (test_machine.backend == BACKEND_REFERENCE ? 0 : ROLE_RESTART));
}

Run restarted(Run run, Job *job, int64_t step) {
    State state;
    require_ok(state_create(job->problem, step, &job->arena, &state, &test_error));
    for (int array = 0; array < job->problem->array_count; array++) {
        if (is_kept(&job->problem->arrays[array], ROLE_STATE)) state.arrays[array] = read_run(run, job, array);
    }
    run.stepper->destroy(run.instance);
    run = start_run(job, test_machine.threads);
    require_ok(run.stepper->set_state(run.instance, &state, &test_error));
    return run;
}

void require_same_bits(Job *job, const char *what) {
    const Problem *problem = job->problem;
    const Run whole = start_run(job, 1);
    Run pieces = start_run(job, test_machine.threads);
    double values[2][MAX_OBSERVABLES] = {{0}};
    advance_run(whole, problem->step_count);
    for (int64_t step = 0, stride = 1; step < problem->step_count; step += stride++) {
        advance_run(pieces, step);
        if (stride % 2) observe_run(pieces, values[1]);
        for (int array = 0; stride % 3 && array < problem->array_count; array++) {
            if (problem->arrays[array].roles & ROLE_OUTPUT) read_run(pieces, job, array);
        }
        if (stride % 4 == 0) pieces = restarted(pieces, job, step);
    }
    advance_run(pieces, problem->step_count);
    observe_run(whole, values[0]);
    observe_run(pieces, values[1]);
    for (int array = 0; array < problem->array_count; array++) {
        const ArrayInfo *info = &problem->arrays[array];
        if (!is_kept(info, ROLE_STATE | ROLE_OUTPUT)) continue;
        require(memcmp(read_run(whole, job, array), read_run(pieces, job, array),
                       (size_t)array_elements(info) * element_size(info->type)) == 0,
                "%s: %s differs", what, info->name);
    }
    for (int k = 0; k < problem->observable_count; k++)
        require(values[0][k] == values[1][k], "%s: %s differs", what, problem->observables[k].name);
    whole.stepper->destroy(whole.instance);
    pieces.stepper->destroy(pieces.instance);
}

Verdict run_and_validate(const Job *job) {
    Arena arena = {0};
    RunRecord record;
    Log quiet = {.last_progress = INFINITY};
    CheckpointStore store = {{"checkpoints"}, {{"result.h5"}, {"checkpoints/journal"}}};
    require_ok(store_clear(&store, &test_error));
    Findings findings;
    require_ok(
        simulate(job, &test_machine, &store, &(Start){START_AFRESH}, &quiet, &arena, &findings, &record, &test_error));
    store_close(&store);
    const hid_t file = h5_open_result("result.h5", &test_error);
    require_ok(file >= 0);
    static Arena verdicts; // which may outlive their jobs
    Verdict verdict;
    Subject subject = job_subject(job, test_machine.threads, NULL);
    subject.findings = &findings;
    subject.checks = ARENA_NEW(&verdicts, Check, most_checks(job->problem));
    require_ok(arena_ok(&verdicts, &test_error));
    validate_result(file, &subject, &verdict);

    assert_true(H5Fclose(file) >= 0);
    arena_free(&arena);
    return verdict;
}

Verdict require_valid(const Job *job, const char *what) {
    const Verdict verdict = run_and_validate(job);
    const Check *worst = verdict_worst(&verdict);
    require(verdict_passed(&verdict), "%s: %s: error %g, tolerance %g: %s", what, worst->name, worst->error,
            worst->tolerance, worst->worst);
    return verdict;
}

double next_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}
