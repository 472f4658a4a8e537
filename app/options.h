// The command line.
#pragma once

#include "solvers/solver.h"

// Scripts depend on these values.
typedef enum { EXIT_OK, EXIT_MISMATCH, EXIT_REFUSED, EXIT_RUN_FAILED, EXIT_INTERRUPTED } ExitStatus;

enum { MAX_OVERRIDES = 256, MAX_THREADS = 4096, MAX_JOBS_AT_ONCE = 1024 };

typedef struct {
    const char *command; // NULL if there is none
    char **operands;
    int operand_count;
    char **passed; // the operands after "--", which are counted among the others until a command takes them
    int passed_count;

    const char *output_folder;
    const char *against;                     // an earlier output folder, or NULL
    const char *array, *frame, *sample_type; // of an export; each may be NULL
    const char *overrides[MAX_OVERRIDES];
    int override_count;
    bool has_backend;
    Backend backend;
    int threads; // 0 if not given
    int jobs;    // 0 if not given
    int device;  // -1 if not given
    int ranks;   // 0 if not given
    int nodes;   // likewise
    int finest;  // how many times finer than the deck the finest level of a convergence study is
    double tolerance;
    bool is_forced, is_strict, is_quick, is_dry_run, is_array_task, wants_markdown, wants_help, wants_version;
    char given[32]; // the letters of the options that were used
} Options;

bool parse_options(int argc, char **argv, Options *options, Error *error);

// Fails if an option was given whose letter is not in `allowed`.
bool check_options(const Options *options, const char *allowed, Error *error);

extern const char usage_text[];
