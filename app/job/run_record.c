#include "app/job/run_record.h"

#include "app/registry.h"
#include "app/version.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

const char *const phase_names[PHASE_COUNT] = {"load",  "start",      "planning",   "steps",  "observe", "transfer",
                                              "write", "checkpoint", "validation", "timing", "waiting"};

// A checkpoint of format 1 may not name its build.
static void record_build(RunRecord *record, const char *past, int64_t step) {
    const Path build = format_path("%s (%s) from step ", deckhand_version, deckhand_commit);
    const char *comma = strrchr(past, ',');
    record->has_changed_build = step > 0 && !text_starts_with(comma ? comma + 2 : past, build.text);
    text_append(record->builds, sizeof record->builds, "%s", past[0] || step == 0 ? past : "unrecorded from step 0");
    if (step == 0 || record->has_changed_build)
        text_append(record->builds, sizeof record->builds, "%s%s%" PRId64, step > 0 ? ", " : "", build.text, step);
}

void record_begin_leg(RunRecord *record, const RunRecord *past, int64_t step, Backend past_backend, Backend backend) {
    const bool changes = step > 0 && backend != past_backend;
    record->first_step = record->step = step;
    record_build(record, past->builds, step);
    record->rate = changes ? 0 : past->rate; // for a leg that has no steps left to take
    record->has_changed_backend = past->has_changed_backend || changes;
    text_append(record->backends, sizeof record->backends, "%s", past->backends);
    if (step == 0 || changes)
        text_append(record->backends, sizeof record->backends, "%s%s from step %" PRId64, changes ? ", " : "",
                    backend_names[backend], step);
}

void record_add_past(RunRecord *record, const RunRecord *past) {
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        record->seconds[phase] += past->seconds[phase];
        record->origin -= past->seconds[phase];
    }
    record->disk_seconds += past->disk_seconds;
    record->observations += past->observations;
    record->missed_targets |= past->missed_targets;
    record->idle_steps += past->idle_steps;
    record->earlier_work += past->earlier_work;
    record->earlier_seconds += past->earlier_seconds;
}

double own_seconds(const RunRecord *record) {
    double sum = 0;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) sum += is_overhead(phase) ? 0 : record->seconds[phase];
    return sum;
}

double halo_share(const RunRecord *record) {
    double seconds = 0;
    for (int k = 0; k < record->profile.phase_count; k++) seconds += record->profile.phases[k].seconds;
    return seconds > 0 ? fmin(1, record->profile.halo_seconds / seconds) : NAN;
}

void record_charge_rest(RunRecord *record, Phase phase) {
    double rest = wall_seconds(record);
    for (Phase other = 0; other < PHASE_COUNT; other++) rest -= record->seconds[other];
    record->seconds[phase] += fmax(0, rest);
}
