// What the tests of the solvers that work on arrays share.
#pragma once

#include "validation/tests/support/support.h"

#include "solvers/grid/grid.h"

typedef struct {
    const char *precision, *variant; // the variant may be NULL
    double rounding;
    bool is_double;
} Form;

// Each precision that the back end has, and on the GPU each of the solver's variants.
void for_each_form(void (*test)(Form form));

// On the cpu back end they are slow, and left to .ci/release.
bool takes_large_grids(void);

// A cmocka test that calls `void name(Form form)` for each.
#define FORM_TEST(name)                                                                                                \
    {                                                                                                                  \
        #name, run_form_test, NULL, NULL, &(FormTest) { name }                                                         \
    }
typedef struct {
    void (*test)(Form form);
} FormTest;
void run_form_test(void **state);

// A program's main, after it has named its solver. With "published" as its second argument it runs the tests that need
// `data`, a file under DECKHAND_REFERENCE_DATA, and otherwise the rest.
extern const char *tested_solver;
extern Path reference_file;
#define RUN_GRID_TESTS(argc, argv, tests, published, data)                                                             \
    (!open_test_machine(wants_published(argc, argv) ? 2 : (argc), argv) ? STATUS_SKIPPED                               \
     : !wants_published(argc, argv)               ? RUN_TESTS(tests) != 0                                              \
     : find_reference_data(data, &reference_file) ? RUN_TESTS(published) != 0                                          \
                                                  : STATUS_SKIPPED)
static inline bool wants_published(int argc, char **argv) { return argc > 2 && strcmp(argv[2], "published") == 0; }

// A job whose solver's group has this body. The deck's other keys go in `rest`.
PRINTF_LIKE(4) void load_grid(Job *job, Form form, const char *rest, const char *format, ...);

// Runs it into a file and validates that, in one of three ways that `turn` cycles through: whole, in windows or in
// patches.
PRINTF_LIKE(3) void require_valid_grid(Form form, int turn, const char *format, ...);

// A job and its run.
typedef struct {
    Job job;
    Run run;
    const GridProblem *grid;
} Trial;

PRINTF_LIKE(3) void start_trial(Trial *trial, Form form, const char *format, ...);
void finish_trial(Trial *trial); // runs it to the job's last step
void free_trial(Trial *trial);

// An array as doubles, which live as long as the trial.
double *array_named(Trial *trial, const char *name);
double observable_named(const Trial *trial, const char *name);
double coordinate(const Trial *trial, int axis, int64_t index);

// A long run on one thread, which on a GPU is replayed from a graph, must give the bits of a run in short pieces on
// several threads, and of one that is restarted from the state on the way.
void require_repeatable(Form form, const char *body);

double largest_difference(const double *a, const double *b, int64_t count);
void read_reference_dataset(const char *name, int64_t count, double *values);
