// Facts about this machine: its clock, memory and processor.
#pragma once

#include "kernels/runtime/error.h"
#include <stddef.h>

C_LINKAGE_BEGIN

// Monotonic, from an arbitrary origin.
double clock_seconds(void);

// What this process can still take, within its control group's and its address space's limits.
double host_free_bytes(void);

// A hint that spares a large array most of its TLB misses.
void prefer_huge_pages(void *memory, size_t bytes);

// The threads that "all cores" means: the processors this process may run on.
int host_core_count(void);

// A short text returned by value, so that it can stand in an argument list.
typedef struct {
    char text[64];
} Label;

Label host_processor_name(void);

// As "1.5 GB".
Label format_bytes(double bytes);

void describe_shortage(Error *error, const char *resource, double needed_bytes, double free_bytes);

// Fails with the bytes needed and free.
bool require_bytes(const char *resource, double needed_bytes, double free_bytes, Error *error);

C_LINKAGE_END
