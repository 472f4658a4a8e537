// The GPU as C code sees it. CMake links device.cu, or device_absent.c where there is no CUDA toolkit.
#pragma once

#include "kernels/runtime/error.h"
#include <stdint.h>

C_LINKAGE_BEGIN

typedef struct {
    char name[256];
    char bus_id[32];
    int capability_major, capability_minor;
    int multiprocessors;
    double total_bytes;
    int driver_version; // 13000 for CUDA 13.0
} DeviceInfo;

// The toolkit that this program was built with, or NULL.
const char *device_toolkit(void);

// Returns 0 with the reason if no GPU can be used.
int device_count(Error *why_none);

bool device_describe(int index, DeviceInfo *info, Error *error);

// Makes `index` the device that this thread's later calls use. The first call in a process pays for its start-up.
bool device_open(int index, Error *error);

// Has `handler` called, by the thread that meets it, for a fault after which the process cannot use the device again,
// such as an illegal address. If the handler returns, the failed call reports the fault as usual.
void device_on_fault(void (*handler)(const Error *fault));

// What the open device's attributes say of it. The rates are peaks, at its highest clocks.
typedef struct {
    int multiprocessors;
    int64_t shared_bytes, cache_bytes; // the most shared memory for a block, and the size of the L2
    double bytes_per_second;           // to and from its memory
    double multiply_adds_per_second;   // in single precision
    double double_cost;                // of a multiply-add in double, over one in single
} DeviceRates;

bool device_rates(DeviceRates *rates, Error *error);

bool device_free_bytes(double *bytes, Error *error);

// Page-locks host memory, so that copies to it run at the speed of the link.
bool device_pin(void *memory, int64_t bytes, Error *error);
bool device_unpin(void *memory, Error *error);

C_LINKAGE_END
