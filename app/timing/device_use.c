#include "app/timing/device_use.h"

#include "kernels/runtime/host.h"
#include <math.h>

// The driver's count of energy moves only every 0.1 s or so.
#define LEAST_METERED_SECONDS 0.5

void device_use_begin(const DeviceInfo *device, DeviceUse *use) {
    use->meters = device_meters(device);
    use->seconds = clock_seconds();
}

bool device_use_end(const DeviceInfo *device, DeviceUse *use, Error *error) {
    const double joules_before = use->meters.joules;
    use->seconds = clock_seconds() - use->seconds;
    use->meters = device_meters(device);
    use->meters.joules = use->seconds < LEAST_METERED_SECONDS ? NAN : use->meters.joules - joules_before;
    use->is_taken = true;
    return take_kernel_list(&use->kernels, error);
}
