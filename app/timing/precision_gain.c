#include "app/timing/precision_gain.h"

// Data-centre cards take 2 times as long for a multiply-add in double as for one in single, and others 32 or 64.
#define SLOW_DOUBLE_COST 8

Precision faster_precision(const Job *job, const Machine *machine) {
    const bool *has = job->entry->solver->has_precision;
    // A solver that chose double itself has found that the job needs it.
    if (machine->backend != BACKEND_GPU || machine->double_cost < SLOW_DOUBLE_COST ||
        setting_integer(job->deck, "precision") != PRECISION_DOUBLE)
        return PRECISION_DOUBLE;
    return has[PRECISION_MIXED] ? PRECISION_MIXED : has[PRECISION_SINGLE] ? PRECISION_SINGLE : PRECISION_DOUBLE;
}

static bool load_in_precision(const Job *job, Precision precision, Job *narrow, Error *error) {
    Faults faults = {.count = 0};
    if (job_read_stored(job->resolved_deck, "", narrow, &faults)) {
        Setting *setting = setting_find(narrow->deck, "precision");
        setting->integer = precision, setting->text = precision_names[precision];
        job_appraise(narrow, BACKEND_GPU, &faults);
    }
    if (faults.count > 0) return FAIL(error, "the deck is refused in %s precision", precision_names[precision]);
    return (narrow->problem && narrow->problem->precision == precision) ||
           FAIL(error, "%s precision cannot carry this job", precision_names[precision]);
}

static bool narrow_state(const Problem *wide, const State *from, const Problem *narrow, Arena *arena, State *to,
                         Error *error) {
    bool is_alike = wide->array_count == narrow->array_count && wide->observable_count == narrow->observable_count;
    if (!state_create(narrow, from->step, arena, to, error)) return false;
    to->observables = from->observables;
    for (int k = 0; is_alike && k < wide->array_count; k++) {
        const ArrayInfo *source = &wide->arrays[k], *target = &narrow->arrays[k];
        const int64_t count = array_elements(source);
        to->arrays[k] = from->arrays[k];
        is_alike = !from->arrays[k] || (count == array_elements(target) &&
                                        (target->type == source->type || target->type == ELEMENT_FLOAT32));
        if (!is_alike || !from->arrays[k] || target->type == source->type) continue;
        float *values = to->arrays[k] = ARENA_NEW(arena, float, count);
        if (!arena_ok(arena, error)) return false;
        for (int64_t i = 0; i < count; i++) values[i] = (float)element_value(source->type, from->arrays[k], i);
    }
    return is_alike || FAIL(error, "the run's last state does not suit the other precision");
}

Rate time_in_precision(const Job *job, const RunRecord *record, Precision precision, Sampling sampling) {
    const double start = clock_seconds();
    Rate rate = {0};
    Job narrow = {0};
    RunRecord narrow_record = {0};
    if (load_in_precision(job, precision, &narrow, &rate.why_not) &&
        narrow_state(job->problem, &record->last_state, narrow.problem, &narrow.arena, &narrow_record.last_state,
                     &rate.why_not)) {
        sampling.most_seconds -= clock_seconds() - start;
        const InstanceOptions options = {.backend = BACKEND_GPU, .threads = 1, .variant = narrow.problem->variant};
        rate = measure_rate(&narrow, &narrow_record, options, sampling);
    }
    job_free(&narrow);
    return rate;
}

Path describe_precision_gain(const char *precision, double double_cost, double gain) {
    if (isnan(gain))
        return format_path("this GPU's peak rate in single precision is %.0f times that in double, so precision = "
                           "\"%s\" may be up to that much faster",
                           double_cost, precision);
    return format_path("this GPU's peak rate in single precision is %.0f times that in double, and precision = \"%s\" "
                       "was timed at %.3gx this job's rate",
                       double_cost, precision, gain);
}
