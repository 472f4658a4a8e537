#include "app/ranks/launch.h"

#include "app/job/interrupt.h"
#include "kernels/runtime/basics.h"
#include "kernels/runtime/host.h"
#include "kernels/runtime/mpi_comm.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define ENDING_SECONDS 10.0
#define POLL_SECONDS 0.002

enum { MAX_OUTPUT_BYTES = 1 << 16 };

// Open MPI takes its options from variables too, which other launchers ignore, and which the user's own override. The
// ranks share out cores themselves, and outlast the signals that come before SIGKILL.
static const char *const settings[][2] = {
    {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
    {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
    {"OMPI_MCA_hwloc_base_binding_policy", "none"},
    {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
    {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
    {"PRTE_MCA_hwloc_default_binding_policy", "none"},
};

// On one machine, the search for network adapters is most of the time that ranks take to start.
static const char *const local_settings[][2] = {
    {"OMPI_MCA_pml", "ob1"},
    {"OMPI_MCA_btl", "self,vader"},
    {"OMPI_MCA_oob_tcp_if_include", "lo"},
};

// Outside a scheduler's allocation, mpirun uses this machine alone unless it is given a list of hosts.
static bool stays_on_this_machine(void) {
    static const char *const host_lists[] = {"PBS_NODEFILE", "LSB_HOSTS", "PE_HOSTFILE",
                                             "OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile"};
    const char *nodes = getenv("SLURM_JOB_NUM_NODES");
    for (int k = 0; k < COUNT_OF(host_lists); k++) {
        if (getenv(host_lists[k])) return false;
    }
    return !nodes || strcmp(nodes, "1") == 0;
}

static bool set_variables(const char *const pairs[][2], int count, Error *error) {
    for (int k = 0; k < count; k++) {
        if (setenv(pairs[k][0], pairs[k][1], false) != 0) return FAIL(error, "out of host memory");
    }
    return true;
}

// A request to stop must not reach the launcher, which would kill the ranks before their checkpoint. So it gets a
// session of its own, and starts with those signals blocked. Returns an error number.
static int spawn_apart(char *const *arguments, Launch *launch) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t blocked;
    // None of these can fail on Linux but for want of memory, which the spawn then meets too.
    (void)sigemptyset(&blocked), (void)sigaddset(&blocked, SIGTERM), (void)sigaddset(&blocked, SIGUSR1);
    (void)posix_spawnattr_init(&attributes), (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawnattr_setsigmask(&attributes, &blocked);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!failure) failure = posix_spawn_file_actions_adddup2(&actions, launch->output, STDOUT_FILENO);
    if (!failure) failure = posix_spawn_file_actions_adddup2(&actions, launch->output, STDERR_FILENO);
    if (!failure) failure = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    if (!failure) failure = posix_spawnp(&launch->launcher, arguments[0], &actions, &attributes, arguments, environ);
    (void)posix_spawn_file_actions_destroy(&actions), (void)posix_spawnattr_destroy(&attributes);
    return failure;
}

// Debian can have two MPIs at once. Then `mpirun` may be the other's, and each has its own under a longer name.
static bool spawn_launcher(int ranks, const char *socket_name, Launch *launch, Error *error) {
    Path program, count = format_path("%d", ranks), socket = format_path("%s", socket_name);
    if (!realpath("/proc/self/exe", program.text)) return FAIL_ERRNO(error, "find", "this program");
    const char *chosen = getenv("DECKHAND_MPIRUN");
    Path launcher = format_path("%s", chosen                                  ? chosen
                                      : strcmp(mpi_family(), "Open MPI") == 0 ? "mpirun.openmpi"
                                                                              : "mpirun.mpich");
    char count_option[] = "-n", command[] = "rank";
    char *const arguments[] = {launcher.text, count_option, count.text, program.text, command, socket.text, NULL};
    errno = spawn_apart(arguments, launch);
    if (errno == ENOENT && !chosen) launcher = format_path("mpirun"), errno = spawn_apart(arguments, launch);
    if (errno == ENOENT)
        return FAIL(
            error,
            "several ranks need %s's launcher, and %s is not on the PATH; install it, or name it in DECKHAND_MPIRUN",
            mpi_family(), launcher.text);
    return errno == 0 || FAIL_ERRNO(error, "run", launcher.text);
}

bool launch_ranks(int ranks, const char *socket_name, Launch *launch, Error *error) {
    *launch = (Launch){.output = memfd_create("ranks", MFD_CLOEXEC)};
    if (launch->output < 0) return FAIL_ERRNO(error, "make", "a file in memory");
    if (set_variables(settings, COUNT_OF(settings), error) &&
        (!stays_on_this_machine() || set_variables(local_settings, COUNT_OF(local_settings), error)) &&
        spawn_launcher(ranks, socket_name, launch, error))
        return true;
    (void)close(launch->output); // nothing was written
    *launch = (Launch){.output = -1};
    return false;
}

bool has_launch_ended(Launch *launch) {
    if (launch->launcher > 0 && waitpid(launch->launcher, NULL, WNOHANG) != 0) launch->launcher = 0;
    return launch->launcher == 0;
}

// Open MPI has forgotten a killed rank's process by the time that it reports it.
static void drop_false_pid(char *output) {
    static const char phrase[] = " with PID 0";
    char *start = strstr(output, " with PID 0 on ");
    if (start) memmove(start, start + strlen(phrase), strlen(start + strlen(phrase)) + 1);
}

// A rank's own last words are the best, and then the launcher's on a rank that a signal killed.
static void find_cause(const char *output, Error *cause) {
    static const char *const openings[] = {"deckhand: ", "noticed that process ", "YOUR APPLICATION "};
    for (int k = 0; k < COUNT_OF(openings); k++) {
        const char *start = strstr(output, openings[k]);
        if (!start) continue;
        start += strlen(openings[k]);
        int length = (int)strcspn(start, "\n");
        while (length > 0 && start[length - 1] == '.') length--;
        error_set(cause, "%s%.*s", k > 0 ? "a rank died: " : "", length, start);
        return;
    }
    error_set(cause, "the ranks were lost%s", output[0] ? "; the launcher's message is above" : " with their launcher");
}

// Ranks that have lost their launcher end by themselves.
void end_launch(Launch *launch, Error *cause) {
    for (const double end = clock_seconds() + ENDING_SECONDS; !has_launch_ended(launch); sleep_seconds(POLL_SECONDS)) {
        if (clock_seconds() > end) (void)kill(launch->launcher, SIGKILL); // it may just have ended
    }
    if (launch->output < 0) return;
    char output[MAX_OUTPUT_BYTES + 1];
    const ssize_t bytes = pread(launch->output, output, MAX_OUTPUT_BYTES, 0);
    output[max_int64(0, bytes)] = '\0';
    drop_false_pid(output);
    fputs(output, stderr);
    if (cause) find_cause(output, cause);
    (void)close(launch->output); // read only
    launch->output = -1;
}
