#include "app/timing/device_use.h"

#include "app/job/interrupt.h"
#include "kernels/runtime/host.h"
#include <math.h>

// The driver's count of energy moves only every 0.1 s or so.
#define LEAST_METERED_SECONDS 0.5

// The meters are the whole card's, so they say nothing of a job that shared it.
#define UNKNOWN_METERS ((DeviceMeters){NAN, NAN, NAN})

void device_use_begin(const DeviceInfo *device, DeviceUse *use) {
    use->meters = has_shared_device() ? UNKNOWN_METERS : device_meters(device);
    use->seconds = clock_seconds();
}

bool device_use_end(const DeviceInfo *device, DeviceUse *use, Error *error) {
    const double joules_before = use->meters.joules;
    use->seconds = clock_seconds() - use->seconds;
    use->meters = has_shared_device() ? UNKNOWN_METERS : device_meters(device);
    use->meters.joules = use->seconds < LEAST_METERED_SECONDS ? NAN : use->meters.joules - joules_before;
    use->is_taken = true;
    return take_kernel_list(&use->kernels, error);
}
