// What the C tests share: scratch files, jobs from text, and the back end under test.
#pragma once

#include "app/job/outcome.h"
#include "solvers/io/text/fields.h"
#include "validation/compare/validate.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

// CTest reports a test that ends with this status as skipped.
enum { STATUS_SKIPPED = 77 };

// Unlike cmocka's own assertions, these tell the static analyser that they do not return on failure.
PRINTF_LIKE(3) _Noreturn void fail_at(const char *file, int line, const char *format, ...);
#define require(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))
#define require_ok(call) require(call, "%s", test_error.message)
#define require_near(found, wanted, tolerance)                                                                         \
    require(fabs((found) - (wanted)) <= (tolerance), "%s is %.17g, not %.17g within %g", #found, (double)(found),      \
            (double)(wanted), (double)(tolerance))
#define require_text(text, part) require(strstr(text, part), "no \"%s\" in: %s", part, text)

#define FORMAT_INTO(buffer, format)                                                                                    \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    vsnprintf(buffer, sizeof(buffer), format, arguments);                                                              \
    va_end(arguments)

extern Error test_error;

// Returns 1 if a test fails. It replaces cmocka's own, which passes when the filter matches no test.
int run_test_table(const struct CMUnitTest *tests, size_t count, CMFixtureFunction setup, CMFixtureFunction teardown);
#undef cmocka_run_group_tests
#define cmocka_run_group_tests(tests, setup, teardown) run_test_table(tests, COUNT_OF(tests), setup, teardown)

// Group fixtures: the tests run in a scratch folder of their own.
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);
#define RUN_TESTS(tests) cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder)

// Opens the back end that argv[1] names as `test_machine`. argv[2] may filter the tests by name, or be --open-only to
// run none. Returns false, after saying why, if the back end is gpu and the machine or the build has none. Any other
// failure ends the program.
bool open_test_machine(int argc, char **argv);
bool means_no_gpu(const Error *error);
extern Machine test_machine;

// Finds a file or folder under DECKHAND_REFERENCE_DATA. Returns false, after saying so, if it is not there.
bool find_reference_data(const char *name, Path *path);
Path reference_path(const char *name); // of one that must be there

// A table of text, which may be gzipped, with commas or spaces between its fields.
typedef struct {
    LineReader reader;
    Path path;
    char *fields[24];
} Rows;

void open_rows(Rows *rows, const char *path); // passes over the heading
bool next_row(Rows *rows);                    // closes the file at its end
double row_number(const Rows *rows, int column);

// The precisions and GPU reductions that the back end has, as deck text.
typedef struct {
    const char *precision, *reduction;
    bool is_double, is_deterministic;
} Mode;
int test_modes(Mode modes[9]);
void for_each_double_mode(void (*test)(Mode mode));

PRINTF_LIKE(2) void write_text(const char *path, const char *format, ...);

// Reads and loads deck.cfg after writing it. Returns all faults, one on each line, or "".
PRINTF_LIKE(2) const char *try_job(Job *job, const char *format, ...);

// A job whose md group has this body, in this mode. The deck's other keys go in `rest`.
PRINTF_LIKE(4) void load_md(Job *job, Mode mode, const char *rest, const char *format, ...);

Run start_run(const Job *job, int threads);
void advance_run(Run run, int64_t step);
// Room for the observables of any problem that a test observes by itself.
enum { MAX_OBSERVABLES = 256 };
void observe_run(Run run, double values[MAX_OBSERVABLES]);
void *read_run(Run run, Job *job, int array); // lives as long as the job

// Replaces a run with a new one that starts from its state and its restart arrays.
Run restarted(Run run, Job *job, int64_t step);

// The job's last state must have the same bits whatever the pauses, reads, restarts and threads on the way.
void require_same_bits(Job *job, const char *what);

// Runs the job into result.h5 and validates that.
Verdict run_and_validate(const Job *job);
Verdict require_valid(const Job *job, const char *what);

// Uniform in [0, 1), from a seeded sequence.
double next_uniform(uint64_t *state);
