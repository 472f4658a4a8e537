#include "kernels/runtime/host.h"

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

// Copies what follows `key` on the first line of `path` that starts with it.
static bool find_line(const char *path, const char *key, char *value, size_t size) {
    FILE *file = fopen(path, "re");
    if (!file) return false;
    char line[512];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        const char *start = line + strlen(key);
        start += strspn(start, " \t:");
        snprintf(value, size, "%.*s", (int)strcspn(start, "\n"), start);
        found = true;
    }
    (void)fclose(file); // read only
    return found;
}

// NaN where there is no such number. fmin passes over a NaN, so an absent limit limits nothing.
static double find_number(const char *path, const char *key) {
    char text[64];
    if (!find_line(path, key, text, sizeof text)) return NAN;
    char *end = NULL;
    const double value = strtod(text, &end);
    return end == text ? NAN : value;
}

// A batch system puts its limit on an ancestor of the process's own control group.
static double control_group_free_bytes(void) {
    char group[400];
    double free_bytes = NAN;
    if (!find_line("/proc/self/cgroup", "0", group, sizeof group)) return free_bytes;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char limit[512], usage[512];
        snprintf(limit, sizeof limit, "/sys/fs/cgroup%s/memory.max", group);
        snprintf(usage, sizeof usage, "/sys/fs/cgroup%s/memory.stat", group);
        free_bytes = fmin(free_bytes, find_number(limit, "") - find_number(usage, "anon "));
    }
    return free_bytes;
}

double host_free_bytes(void) {
    double free_bytes = fmin(0x1p62, 1024 * find_number("/proc/meminfo", "MemAvailable"));
    free_bytes = fmin(free_bytes, control_group_free_bytes());
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        const double used = 1024 * find_number("/proc/self/status", "VmSize");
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

int host_core_count(void) { return omp_get_num_procs(); }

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
    char group[400] = "", line[512];
    find_line("/proc/self/cgroup", "0", group, sizeof group);
    snprintf(line, sizeof line, "/sys/fs/cgroup%s/cpu.stat", group);
    use.throttles = fmax(0, find_number(line, "nr_throttled")) +
                    fmax(0, find_number("/sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count", ""));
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
    return use;
}

Label host_processor_name(void) {
    Label name = {"unknown processor"};
    find_line("/proc/cpuinfo", "model name", name.text, sizeof name.text);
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
