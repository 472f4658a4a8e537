// The declarations follow the NVML reference, so that building needs no part of the driver.
#include "kernels/runtime/device_load.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { POWER_CAP = 0x4, HARDWARE_SLOWDOWN = 0x8, SOFTWARE_THERMAL = 0x20, HARDWARE_THERMAL = 0x40, POWER_BRAKE = 0x80 };

enum { CORE_CLOCK = 1, MEMORY_CLOCK = 2 };

typedef struct {
    unsigned kernel_percent, memory_percent;
} Utilisation;

// Each returns 0 on success.
typedef struct {
    int (*start)(void);
    int (*find)(const char *bus_id, void **handle);
    int (*utilisation)(void *handle, Utilisation *utilisation);
    int (*throttles)(void *handle, unsigned long long *reasons);
    int (*energy)(void *handle, unsigned long long *millijoules); // these two may be NULL
    int (*clock)(void *handle, int which, unsigned *megahertz);
} Library;

static bool find_call(void *library, const char *name, void *function) {
    void *symbol = dlsym(library, name);
    memcpy(function, (const void *)&symbol, sizeof symbol); // C has no cast from an object pointer to a function
    return symbol;
}

static Library calls;
static bool is_ready;

static void start_library(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (library) {
        find_call(library, "nvmlDeviceGetTotalEnergyConsumption", (void *)&calls.energy);
        find_call(library, "nvmlDeviceGetClockInfo", (void *)&calls.clock);
    }
    is_ready = library && find_call(library, "nvmlInit_v2", (void *)&calls.start) &&
               find_call(library, "nvmlDeviceGetHandleByPciBusId_v2", (void *)&calls.find) &&
               find_call(library, "nvmlDeviceGetUtilizationRates", (void *)&calls.utilisation) &&
               (find_call(library, "nvmlDeviceGetCurrentClocksEventReasons", (void *)&calls.throttles) ||
                find_call(library, "nvmlDeviceGetCurrentClocksThrottleReasons", (void *)&calls.throttles)) &&
               calls.start() == 0;
}

static const Library *load_library(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, start_library); // cannot fail
    return is_ready ? &calls : NULL;
}

DeviceLoad device_load(const DeviceInfo *device) {
    const Library *library = load_library();
    void *handle = NULL;
    Utilisation utilisation = {0};
    unsigned long long reasons = 0;
    if (!library || library->find(device->bus_id, &handle) != 0 || library->utilisation(handle, &utilisation) != 0 ||
        library->throttles(handle, &reasons) != 0) {
        return (DeviceLoad){0};
    }
    return (DeviceLoad){true, utilisation.kernel_percent / 100.0,
                        reasons & (SOFTWARE_THERMAL | HARDWARE_THERMAL) ? "its temperature"
                        : reasons & (HARDWARE_SLOWDOWN | POWER_BRAKE)   ? "its hardware's protection"
                        : reasons & POWER_CAP                           ? "its power limit"
                                                                        : NULL};
}

static double read_clock(const Library *library, void *handle, int which) {
    unsigned megahertz = 0;
    return library->clock && library->clock(handle, which, &megahertz) == 0 ? (double)megahertz : NAN;
}

DeviceMeters device_meters(const DeviceInfo *device) {
    const Library *library = load_library();
    void *handle = NULL;
    unsigned long long millijoules = 0;
    if (!library || library->find(device->bus_id, &handle) != 0) return (DeviceMeters){NAN, NAN, NAN};
    const double core_mhz = read_clock(library, handle, CORE_CLOCK),
                 memory_mhz = read_clock(library, handle, MEMORY_CLOCK);
    const bool has_energy = library->energy && library->energy(handle, &millijoules) == 0;
    return (DeviceMeters){has_energy ? (double)millijoules / 1e3 : NAN, core_mhz, memory_mhz};
}
