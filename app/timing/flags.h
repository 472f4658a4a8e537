// Reasons to doubt a timing. They are shown with it, and change no figure.
#pragma once

#include "kernels/runtime/device.h"
#include "kernels/runtime/host.h"

enum { MAX_FLAGS = 12 };

typedef struct {
    Label list[MAX_FLAGS];
    int count;
} Flags;

PRINTF_LIKE(2) void add_flag(Flags *flags, const char *format, ...);

// The job's ranks on this node count as its own.
HostUse host_use_of_job(void);

// The mean since `before`, or 0 if it is too little to tell from the noise of the system's accounts.
double cores_taken_by_others(HostUse before);

// Flags a host that has been busy or throttled since `before`.
void flag_host(HostUse before, Flags *flags);

// The first needs the device to be free of this process's work, and waits up to `most_seconds` for its reading to show
// that. The second comes straight after that work.
void flag_busy_device(const DeviceInfo *device, double most_seconds, Flags *flags);
void flag_throttled_device(const DeviceInfo *device, Flags *flags);

// Whether the hardware was busy or throttled, which it may not be a moment later.
bool has_passing_flag(const Flags *flags);
