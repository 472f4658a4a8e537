// Facts about this machine: its clock, memory and processor.
#pragma once

#include "kernels/runtime/error.h"
#include <stddef.h>
#include <stdint.h>

C_LINKAGE_BEGIN

// Monotonic, from an arbitrary origin.
double clock_seconds(void);

// What this process can still take, within its control group's and its address space's limits.
double host_free_bytes(void);

// A hint that spares a large array most of its TLB misses.
void prefer_huge_pages(void *memory, size_t bytes);

// Faults in, on all cores, the pages of zeroed memory that one thread is about to fill. The faults cost more than the
// filling.
void map_pages(void *zeros, int64_t bytes);

// Zeroed memory for an object that outlives its caller and has its own arena. NULL on failure; free() frees it.
void *new_zeroed(size_t bytes, Error *error);

void copy_in_parallel(void *to, const void *from, int64_t bytes, int threads);

// The threads that "all cores" means: the processors that this process may run on, within its Slurm allocation and its
// control group's quota.
int host_core_count(void);

// A rank's part of them, if `sharers` ranks may run on the same processors.
int host_core_share(int sharers);

// The threads for each of `processes` concurrent processes: OMP_NUM_THREADS, capped at all cores, or else an equal
// share of the cores.
int host_default_threads(int processes);

// Running totals. One that the system does not report stays 0.
typedef struct {
    double clock;
    double busy_seconds; // of "all cores", whoever used them
    double own_seconds;
    double throttles; // for heat or for a control group's quota
} HostUse;

HostUse host_use(void);

// A short text returned by value, so that it can stand in an argument list.
typedef struct {
    char text[96];
} Label;

Label host_processor_name(void);

// As "1.5 GB".
Label format_bytes(double bytes);

void describe_shortage(Error *error, const char *resource, double needed_bytes, double free_bytes);

// Fails with the bytes needed and free.
bool require_bytes(const char *resource, double needed_bytes, double free_bytes, Error *error);

C_LINKAGE_END
