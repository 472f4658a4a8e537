// The device interface of a build without CUDA: every call explains why there is no GPU.
#include "kernels/runtime/ceilings.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/kernel_list.h"
#include "kernels/runtime/trace.h"
#include "kernels/runtime/waiting.h"

#include <stddef.h>
#include <unistd.h>

static bool explain_absence(Error *error) {
    if (access("/proc/driver/nvidia/version", F_OK) != 0 && access("/dev/nvidiactl", F_OK) != 0) {
        return FAIL(error, "this build has no CUDA, and no NVIDIA driver is loaded");
    }
    return FAIL(error, "this machine has an NVIDIA GPU, but this build has no CUDA; install the CUDA toolkit, 11.7 or "
                       "later, and run ./run.sh build, which says what it lacks");
}

const char *device_toolkit(void) { return NULL; }

int device_count(Error *why_none) {
    explain_absence(why_none);
    return 0;
}

bool device_describe(int index, DeviceInfo *info, Error *error) {
    (void)index, (void)info;
    return explain_absence(error);
}

bool device_open(int index, Error *error) {
    (void)index;
    return explain_absence(error);
}

bool device_rates(DeviceRates *rates, Error *error) {
    (void)rates;
    return explain_absence(error);
}

bool device_free_bytes(double *bytes, Error *error) {
    *bytes = 0;
    return explain_absence(error);
}

bool device_pin(void *memory, int64_t bytes, Error *error) {
    (void)memory, (void)bytes;
    return explain_absence(error);
}

bool device_unpin(void *memory, Error *error) {
    (void)memory;
    return explain_absence(error);
}

bool measure_gpu_ceilings(Ceilings *ceilings, Error *error) {
    (void)ceilings;
    return explain_absence(error);
}

bool take_kernel_list(KernelList *list, Error *error) {
    (void)error;
    list->count = 0;
    return true;
}

void trace_phase(const char *name) { (void)name; }

void device_on_fault(void (*handler)(const Error *fault)) { (void)handler; }

void device_set_crowded(bool is_crowded) { (void)is_crowded; }

void device_wait_eagerly(void) {}
