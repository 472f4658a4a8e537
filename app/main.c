#include "app/commands/commands.h"
#include "app/output/terminal.h"
#include "app/version.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/mpi_comm.h"
#include "solvers/io/hdf5/h5.h"
#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

// The turns of a loop, a few tenths of a millisecond in all, for which an OpenMP thread waits at a barrier before it
// sleeps.
#define SPIN_COUNT "10000"

typedef struct {
    const char *name, *operands;
    ExitStatus (*run)(const Options *options);
    int least_operands, most_operands;
    const char *option_letters;
    bool passes_options_on; // what follows "--"
} Command;

static const Command commands[] = {
    {"init", "SOLVER [FILE]", command_init, 1, 2, ""},
    {"run", "DECK|FOLDER...", command_run, 1, INT_MAX, "osbtdrfjSA"},
    {"check", "DECK|FOLDER...", command_check, 1, INT_MAX, "osbtdrfjS"},
    {"status", "[DIR]", command_status, 0, 1, ""},
    {"report", "[DIR] [--against OLD]", command_report, 0, 1, "a"},
    {"submit", "DECK|FOLDER... [-- SBATCH OPTIONS]", command_submit, 1, INT_MAX, "osbtrNfjSn",
     .passes_options_on = true},
    {"reproduce", "[NAME...|all]", command_reproduce, 0, INT_MAX, "osbtdrfjSq"},
    {"converge", "DECK|FOLDER...", command_converge, 1, INT_MAX, "osbtdrfjSF"},
    {"validate", "RESULT.h5...", command_validate, 1, INT_MAX, "t"},
    {"diff", "A.h5 B.h5", command_diff, 2, 2, "T"},
    {"export", "RESULT.h5 FILE...", command_export, 2, INT_MAX, "yMY"},
    {"explain", "[SOLVER]", command_explain, 0, 1, "m"},
    {"devices", "", command_devices, 0, 0, ""},
    {"rank", "SOCKET", command_rank, 1, 1, ""}, // what a job starts its ranks with
};

static const Command *find_command(Options *options, Error *error) {
    for (const Command *command = commands; options->command && command < commands + COUNT_OF(commands); command++) {
        if (strcmp(command->name, options->command) != 0) continue;
        if (command->passes_options_on) options->operand_count -= options->passed_count;
        if (options->operand_count < command->least_operands || options->operand_count > command->most_operands) {
            error_set(error, "the command is written: deckhand %s %s", command->name, command->operands);
            return NULL;
        }
        return check_options(options, command->option_letters, error) ? command : NULL;
    }
    if (options->command) {
        error_set(error, "there is no command \"%s\"; to run a deck, write: deckhand run DECK", options->command);
    } else {
        error_set(error, "give a command, such as: deckhand run DECK");
    }
    return NULL;
}

static ExitStatus dispatch(int argc, char **argv) {
    Options options;
    Error error;
    const bool is_parsed = parse_options(argc, argv, &options, &error);
    if (is_parsed && options.wants_help) {
        fputs(usage_text, stdout);
        return EXIT_OK;
    }
    if (is_parsed && options.wants_version) {
        printf("deckhand %s (commit %s; %s; %s; %s)\n", deckhand_version, deckhand_commit, deckhand_compiler,
               device_toolkit() ? device_toolkit() : "no CUDA", mpi_family() ? mpi_family() : "no MPI");
        return EXIT_OK;
    }
    const Command *command = is_parsed ? find_command(&options, &error) : NULL;
    if (command) return command->run(&options);
    fprintf(stderr, "deckhand: %s\nSee deckhand --help.\n", error.message);
    return EXIT_REFUSED;
}

// By default GNU OpenMP spins for milliseconds at each barrier, on a core that another program, or the very thread that
// it waits for, may need. It reads its settings only as it is loaded, so the program starts itself again with them.
static void limit_spinning(char **argv) {
    if (getenv("OMP_WAIT_POLICY") || getenv("GOMP_SPINCOUNT") || setenv("GOMP_SPINCOUNT", SPIN_COUNT, 0) != 0) return;
    const char *program = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    if (program) (void)execv(program, argv);                  // if it fails, threads only spin for longer
}

int main(int argc, char **argv) {
    Error error;
    limit_spinning(argv);
    if (!filter_standard_streams(&error)) return (int)refuse_command(&error);
    omp_set_num_threads(host_default_threads(1)); // for the loaders, whose loops name no number
    h5_start();
    return (int)dispatch(argc, argv);
}
