#include "app/ranks/launched.h"

#include "app/commands/commands.h"
#include "app/job/interrupt.h"
#include "app/ranks/protocol.h"
#include "app/ranks/server.h"
#include "app/ranks/team.h"
#include "kernels/runtime/mpi_comm.h"
#include "solvers/io/text/text.h"
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *name, *size_variable, *rank_variable;
    bool is_slurm;
} Launcher;

// An mpirun may itself run in one of Slurm's steps, so Slurm comes last of those that tell the size.
static const Launcher launchers[] = {
    {.name = "Open MPI's mpirun", .size_variable = "OMPI_COMM_WORLD_SIZE", .rank_variable = "OMPI_COMM_WORLD_RANK"},
    {.name = "MPICH's mpirun or srun --mpi=pmi2", .size_variable = "PMI_SIZE", .rank_variable = "PMI_RANK"},
    {.name = "srun", .size_variable = "SLURM_STEP_NUM_TASKS", .rank_variable = "SLURM_PROCID", .is_slurm = true},
};

static int number_in(const char *variable) {
    const char *text = getenv(variable);
    int64_t value = 0;
    return text && parse_integer(text, &value) && value >= 0 && value <= INT_MAX ? (int)value : 0;
}

static const Launcher *find_launcher(void) {
    for (int k = 0; k < COUNT_OF(launchers); k++) {
        if (getenv(launchers[k].size_variable)) return &launchers[k];
    }
    return NULL;
}

int launched_process_count(void) { return find_launcher() ? number_in(find_launcher()->size_variable) : 0; }

static bool describe_mismatch(Error *error) {
    const bool is_open_mpi = strcmp(mpi_family(), "Open MPI") == 0;
    return FAIL(error,
                "%s started %d processes, but this program's library is %s, which sees each as a job of its own; use "
                "that library's mpirun, or srun --mpi=%s, or no launcher and --ranks",
                find_launcher()->name, launched_process_count(), mpi_family(), is_open_mpi ? "pmix" : "pmi2");
}

// Under an srun without PMIx, Open MPI would end the process before it could be asked.
static bool start_mpi(Comm *world, Error *error) {
    const Launcher *launcher = find_launcher();
    if (mpi_family() && launcher && launcher->is_slurm && !getenv("PMIX_RANK") && launched_process_count() > 1)
        return describe_mismatch(error);
    if (!mpi_start(world, error)) return false;
    if (world->size > MAX_RANKS) return FAIL(error, "a job may have at most %d ranks", MAX_RANKS);
    if (world->size > 1 && (!launcher || world->rank == number_in(launcher->rank_variable))) return true;
    mpi_finish();
    return launcher ? describe_mismatch(error)
                    : FAIL(error, "the launcher and %s do not match; name its own in DECKHAND_MPIRUN", mpi_family());
}

ExitStatus run_as_rank_of_job(const char *socket_name) {
    Comm world;
    Error error;
    if (!outlast_signals(0, &error) || !start_mpi(&world, &error)) return refuse_command(&error);
    serve_jobs(&world, socket_name);
    return EXIT_OK;
}

typedef struct {
    pid_t pid;
    int gate; // a byte written here lets it begin
    Label socket_name;
} Driver;

// In a session of its own, the driver outlives a launcher that kills the ranks, and records how the job ended.
static _Noreturn void become_driver(Options options, ExitStatus (*drive)(const Options *options), int listener,
                                    int gate) {
    char byte = 0;
    Error ignored; // `drive` tries again, and reports it
    (void)catch_signals(&ignored);
    if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGUSR1) != 0 || read(gate, &byte, 1) != 1) _exit(EXIT_REFUSED);
    (void)setenv("TERM", "dumb", true); // mpirun poses as a terminal even when its own output is a file
    options.ranks = launched_process_count();
    team_use_launched_ranks(listener, options.ranks);
    const ExitStatus status = drive(&options);
    fflush(stdout);
    _exit((int)status);
}

// MPI does not survive a fork, so this comes first.
static bool fork_driver(const Options *options, ExitStatus (*drive)(const Options *options), Driver *driver,
                        Error *error) {
    int gate[2];
    const int listener = listen_for_ranks(&driver->socket_name, error);
    if (listener < 0) return false;
    driver->pid = signal(SIGCHLD, SIG_DFL) != SIG_ERR && pipe2(gate, O_CLOEXEC) == 0 ? fork() : -1;
    if (driver->pid < 0) return FAIL_ERRNO(error, "start", "a process");
    (void)close(gate[driver->pid == 0]); // each keeps one end, and nothing has been written
    if (driver->pid == 0) become_driver(*options, drive, listener, gate[0]);
    (void)close(listener);
    driver->gate = gate[1];
    return true;
}

ExitStatus run_as_launched_rank(const Options *options, ExitStatus (*drive)(const Options *options)) {
    const Launcher *launcher = find_launcher();
    const int count = launched_process_count();
    Driver driver = {0};
    Comm world;
    Error error;
    const bool ok = (options->ranks == 0 || options->ranks == count ||
                     FAIL(&error, "%s started %d processes, and --ranks asks for %d; leave one of them out",
                          launcher->name, count, options->ranks)) &&
                    (number_in(launcher->rank_variable) != 0 || fork_driver(options, drive, &driver, &error)) &&
                    outlast_signals(driver.pid, &error) && start_mpi(&world, &error) &&
                    (driver.pid == 0 || write(driver.gate, "", 1) == 1 || FAIL_ERRNO(&error, "start", "the driver"));
    if (!ok) return refuse_command(&error);
    serve_jobs(&world, driver.socket_name.text);
    int status = 0;
    if (driver.pid == 0) return EXIT_OK;
    return waitpid(driver.pid, &status, 0) == driver.pid && WIFEXITED(status) ? (ExitStatus)WEXITSTATUS(status)
                                                                              : EXIT_RUN_FAILED;
}
