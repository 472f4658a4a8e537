#include "kernels/runtime/host.h"

#include "kernels/runtime/cgroup.h"
#include "kernels/runtime/system_files.h"
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

double clock_seconds(void) { return omp_get_wtime(); }

double host_free_bytes(void) {
    double free_bytes = fmin(0x1p62, 1024 * system_file_number("/proc/meminfo", "MemAvailable"));
    free_bytes = fmin(free_bytes, cgroup_free_bytes(""));
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        const double used = 1024 * system_file_number("/proc/self/status", "VmSize");
        free_bytes = fmin(free_bytes, (double)limit.rlim_cur - used);
    }
    return fmax(free_bytes, 0);
}

void prefer_huge_pages(void *memory, size_t bytes) {
    if (bytes < (4 << 20)) return;
    const size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
    (void)madvise((char *)memory - into_page, bytes + into_page, MADV_HUGEPAGE); // if refused, it is merely slower
}

void map_pages(void *zeros, int64_t bytes) {
    if (bytes < (64 << 20)) return;
    const int64_t page = getpagesize();
#pragma omp parallel for schedule(static)
    for (int64_t k = 0; k < bytes; k += page) ((volatile char *)zeros)[k] = 0;
}

// NaN unless the variable starts with a positive number. OMP_NUM_THREADS may go on to list those of inner levels.
static double count_in_environment(const char *name) {
    const char *text = getenv(name);
    const long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? (double)count : NAN;
}

// Not every site binds a Slurm job to its processors. A quota is rounded down, since one thread too many stalls all.
int host_core_share(int sharers) {
    const double on_node =
        fmin(omp_get_num_procs(), fmin(count_in_environment("SLURM_CPUS_ON_NODE"), cgroup_processors("")));
    return (int)fmax(1, fmin(on_node / sharers, count_in_environment("SLURM_CPUS_PER_TASK")));
}

int host_core_count(void) { return host_core_share(1); }

int host_default_threads(int processes) {
    const double wanted = count_in_environment("OMP_NUM_THREADS");
    return (int)(isnan(wanted) ? fmax(1, (double)host_core_count() / processes) : fmin(wanted, host_core_count()));
}

// A line of /proc/stat has a processor's ticks: user, nice, system, idle, iowait, irq, softirq and stolen.
static double busy_ticks(const char *fields) {
    double ticks = 0;
    for (int field = 0; field < 8; field++) {
        char *end = NULL;
        const double value = strtod(fields, &end);
        if (field != 3 && field != 4) ticks += value;
        fields = end;
    }
    return ticks;
}

HostUse host_use(void) {
    HostUse use = {clock_seconds()};
    char line[512];
    use.throttles =
        cgroup_throttles("") +
        fmax(0, system_file_number("/sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count", ""));
    struct timespec own;
    cpu_set_t allowed;
    const bool is_known =
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own) == 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    FILE *file = is_known ? fopen("/proc/stat", "re") : NULL;
    if (!file) return use;
    use.own_seconds = (double)own.tv_sec + 1e-9 * (double)own.tv_nsec;
    while (fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0) {
        char *fields = NULL;
        const size_t processor = strtoul(line + 3, &fields, 10);
        if (line[3] != ' ' && CPU_ISSET(processor, &allowed))
            use.busy_seconds += busy_ticks(fields) / (double)sysconf(_SC_CLK_TCK);
    }
    (void)fclose(file); // read only
    // With a share of the processors, only the same share of the others' load falls on this process.
    const double share = fmin(1, (double)host_core_count() / CPU_COUNT(&allowed));
    use.busy_seconds = use.own_seconds + share * (use.busy_seconds - use.own_seconds);
    return use;
}

Label host_processor_name(void) {
    Label name = {"unknown processor"};
    system_file_text("/proc/cpuinfo", "model name", name.text, sizeof name.text);
    return name;
}

Label format_bytes(double bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    int unit = 0;
    for (; bytes >= 999.5 && unit < 5; unit++) bytes /= 1000;
    Label label;
    snprintf(label.text, sizeof label.text, "%.3g %s", bytes, units[unit]);
    return label;
}

void describe_shortage(Error *error, const char *resource, double needed_bytes, double free_bytes) {
    error_set(error, "not enough %s: %.0f bytes (%s) needed, %.0f bytes (%s) free; make the job smaller or free some",
              resource, needed_bytes, format_bytes(needed_bytes).text, free_bytes, format_bytes(free_bytes).text);
}

bool require_bytes(const char *resource, double needed_bytes, double free_bytes, Error *error) {
    if (needed_bytes <= free_bytes) return true;
    describe_shortage(error, resource, needed_bytes, free_bytes);
    return false;
}

void *new_zeroed(size_t bytes, Error *error) {
    void *memory = calloc(1, bytes);
    if (!memory) error_set(error, "out of host memory");
    return memory;
}

void copy_in_parallel(void *to, const void *from, int64_t bytes, int threads) {
    enum { PIECE = 1 << 20 };
#pragma omp parallel for num_threads(threads) if (bytes > 4 * PIECE)
    for (int64_t first = 0; first < bytes; first += PIECE)
        memcpy((char *)to + first, (const char *)from + first, (size_t)(bytes - first < PIECE ? bytes - first : PIECE));
}
