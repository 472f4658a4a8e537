#include "app/timing/flags.h"

#include "app/job/interrupt.h"
#include "app/ranks/team.h"
#include "kernels/runtime/device_load.h"
#include "solvers/io/text/text.h"
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define BUSY_SHARE 0.1
#define NOTICED_SHARE 0.02 // under this, other programs are only the system's upkeep
#define TICK_SECONDS 0.01  // the resolution of each processor's account
#define LINGER_SECONDS 1.2 // for which a device's reading may still show work that has ended

void add_flag(Flags *flags, const char *format, ...) {
    if (flags->count == MAX_FLAGS) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(flags->list[flags->count++].text, sizeof(Label), format, arguments);
    va_end(arguments);
}

HostUse host_use_of_job(void) {
    HostUse use = host_use();
    use.own_seconds += team_processor_seconds();
    return use;
}

double cores_taken_by_others(HostUse before) {
    const HostUse now = host_use_of_job();
    const double seconds = now.clock - before.clock;
    const double others = (now.busy_seconds - before.busy_seconds) - (now.own_seconds - before.own_seconds);
    return seconds > 0 && others > host_core_count() * (NOTICED_SHARE * seconds + 2 * TICK_SECONDS) ? others / seconds
                                                                                                    : 0;
}

void flag_host(HostUse before, Flags *flags) {
    const int cores = team_layout() ? team_layout()->cores_on_first_node : host_core_count();
    const double share = cores_taken_by_others(before) / cores;
    if (share > BUSY_SHARE) add_flag(flags, "busy CPU: other programs took %.0f%% of its time", 100 * fmin(1, share));
    if (host_use().throttles > before.throttles)
        add_flag(flags, "throttled CPU: it was held back by heat or by a quota");
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    if (cores < online)
        add_flag(flags, "part of the CPU: the baseline had %d of this machine's %ld cores", cores, online);
}

void flag_busy_device(const DeviceInfo *device, double most_seconds, Flags *flags) {
    const double end = clock_seconds() + fmin(LINGER_SECONDS, most_seconds);
    DeviceLoad load = device_load(device);
    for (; load.busy_share > BUSY_SHARE && clock_seconds() < end; load = device_load(device)) sleep_seconds(0.02);
    if (!load.is_known) add_flag(flags, "unwatched GPU: its driver does not tell whether it is busy or throttled");
    if (load.busy_share > BUSY_SHARE)
        add_flag(flags, "busy GPU: other programs%s took %.0f%% of its time",
                 most_seconds < LINGER_SECONDS ? ", or the end of this job's own run," : "", 100 * load.busy_share);
}

void flag_throttled_device(const DeviceInfo *device, Flags *flags) {
    const char *cause = device_load(device).throttled_by;
    if (cause) add_flag(flags, "throttled GPU: its clocks were held down by %s", cause);
}

bool has_passing_flag(const Flags *flags) {
    for (const Label *flag = flags->list; flag < flags->list + flags->count; flag++) {
        if (text_starts_with(flag->text, "busy ") || text_starts_with(flag->text, "throttled ")) return true;
    }
    return false;
}
