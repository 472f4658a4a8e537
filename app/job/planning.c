// What a job will write, and the memory and disk that it will need.
#include "app/job/job.h"

#include "app/job/rank_memory.h"
#include "app/output/export_plan.h"
#include "solvers/io/arrays/array_excerpt.h"
#include "solvers/io/text/text.h"
#include <string.h>
#include <strings.h>

static void choose_field(Job *job, const Setting *item, Faults *faults) {
    char known[256] = "";
    bool is_known = strcasecmp(item->text, "none") == 0;
    for (int k = 0; k < job->problem->array_count; k++) {
        const ArrayInfo *array = &job->problem->arrays[k];
        if (!(array->roles & (ROLE_OUTPUT | ROLE_EXTRA))) continue;
        text_append(known, sizeof known, "\"%s\", ", array->name);
        if (strcasecmp(item->text, array->name) == 0) is_known = job->is_in_frames[k] = true;
    }
    if (!is_known)
        setting_fault(faults, item, "there is no field \"%s\"; choose among %sor \"none\"", item->text, known);
}

// As " s", or nothing if the time has no unit.
static Path time_suffix(const Problem *problem) {
    return strcmp(problem->time_unit, "1") == 0 ? (Path){""} : format_path(" %s", problem->time_unit);
}

static void check_interval(const Cadence *frames, const Setting *interval, Faults *faults) {
    const Problem *problem = frames->problem;
    const double steps = interval->real / problem->dt;
    if (frames->every > 0) {
        setting_fault(faults, interval, "and \"every\" say the same thing; remove one");
    } else if (problem->dt == 0 && problem->stage_count < 2) {
        setting_fault(faults, interval, "this job counts steps and has no time; give \"every\" in its place");
    } else if (steps < 1 - 1e-9) {
        setting_note(interval, "output.interval is shorter than the step of %g%s, so every step is a frame",
                     problem->dt, time_suffix(problem).text);
    } else if (problem->dt > 0 && fabs(steps - round(steps)) > 1e-9 * steps) {
        setting_reading(interval,
                        "the step of %g%s does not divide output.interval, so a frame may be up to a step late",
                        problem->dt, time_suffix(problem).text);
    }
}

static PlannedResult planned_result(const Job *job) {
    return (PlannedResult){.deck = job->deck, .problem = job->problem, .is_in_frames = job->is_in_frames};
}

bool job_writes_array(const Job *job, int array) {
    const PlannedResult result = planned_result(job);
    return result_will_have(&result, array);
}

static void check_export(const Job *job, const Setting *name, Faults *faults) {
    const Export *format = find_export(job->entry->solver, name->text);
    const PlannedResult result = planned_result(job);
    const ArrayFormat *of_array = find_array_format(name->text);
    Error error;
    if (format && format->write_frames) {
        setting_fault(faults, name,
                      "this format is of all frames; remove it, and afterwards run: deckhand export RESULT NAME%s",
                      format->ending);
    } else if ((format && format->check && !format->check(job->problem, &error)) ||
               (of_array && !check_array_export(&result, of_array, &error))) {
        setting_fault(faults, name, "%s", error.message);
    }
}

void plan_output(Job *job, Setting *output, Faults *faults) {
    const Problem *problem = job->problem;
    Setting *fields = setting_find(output, "fields");
    if (!fields) {
        fields = setting_resolve(&job->arena, output, "fields", NULL);
        for (int k = 0; k < problem->array_count; k++) {
            if ((problem->arrays[k].roles & (ROLE_OUTPUT | ROLE_EXTRA)) == ROLE_OUTPUT)
                setting_resolve(&job->arena, fields, NULL, problem->arrays[k].name);
        }
    }
    FOR_EACH_CHILD(item, fields) choose_field(job, item, faults);
    FOR_EACH_CHILD(name, setting_find(output, "export")) check_export(job, name, faults);
    for (int k = 0; k < problem->array_count; k++)
        job->is_in_frames[k] |= (problem->arrays[k].roles & ROLE_GEOMETRY) != 0;
    const Setting *interval = setting_find(output, "interval");
    job->frames = (Cadence){problem, setting_integer(output, "every"), interval ? interval->real : 0};
    if (interval) check_interval(&job->frames, interval, faults);
    const Setting *slice_interval = setting_find(output, "slice_interval");
    job->slices = slice_interval ? (Cadence){.problem = problem, .interval = slice_interval->real} : job->frames;
    if (slice_interval && !has_slices(problem))
        setting_fault(faults, slice_interval, "this job has no slices or profiles; remove it");
    setting_real_or(&job->arena, output, "thermo_every",
                    problem->has_independent_steps ? (double)problem->step_count
                    : problem->step_count < 1000   ? 10
                                                   : 100);
    job->series = (Cadence){problem, setting_integer(output, "thermo_every")};
}

static double checkpoint_bytes(const Problem *problem) {
    double bytes = 0;
    for (const ArrayInfo *array = problem->arrays; array < problem->arrays + problem->array_count; array++) {
        if (array->roles & (ROLE_STATE | ROLE_RESTART))
            bytes += (double)array_elements(array) * (double)element_size(array->type);
    }
    return bytes;
}

int64_t stored_input_bytes(const Input *input) {
    const ArrayExcerpt *excerpt = input->setting->excerpt;
    if (excerpt) return excerpt->reals ? excerpt_bytes(excerpt) : 0;
    return input->bytes <= LARGEST_EMBEDDED_INPUT ? input->bytes : 0;
}

// One that cannot be split is refused when its room is checked, so that its result can still be read and validated.
static MemoryNeed memory_of_job(const Job *job, Backend backend) {
    if (job_ranks(job) == 1) return stepper_for(job->entry, backend)->memory_needed(job->problem, backend);
    MemoryNeed need = {0};
    return can_split(job->entry, job->problem, backend, &need.refusal)
               ? largest_rank_memory(job->entry, job->problem, backend, job_ranks(job))
               : need;
}

void estimate_needs(Job *job, Backend backend) {
    const Problem *problem = job->problem;
    const double frames = (double)cadence_count(&job->frames);
    const double rows = (double)cadence_count(&job->series);
    job->memory = memory_of_job(job, backend);
    job->disk_bytes = 2e5 + job->plan.bytes + (frames + rows) * (problem->observable_count + 2) * sizeof(double);
    double state_bytes = 0;
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        const double bytes = (double)array_elements(array) * (double)element_size(array->type);
        const double copies =
            array->roles & ROLE_SLICE ? (double)cadence_count(&job->slices) : job_writes_array(job, k);
        job->disk_bytes += (job->is_in_frames[k] ? frames : copies) * bytes;
        if (array->roles & ROLE_STATE) state_bytes += bytes;
    }
    for (int k = 0; k < job->input_count; k++) job->disk_bytes += (double)stored_input_bytes(&job->inputs[k]);
    const PlannedResult result = planned_result(job);
    job->disk_bytes += array_export_bytes(&result);
    job->checkpoint_bytes = checkpoint_bytes(problem);
    if (setting_integer(job->deck, "checkpoint.at_end")) job->disk_bytes += job->checkpoint_bytes;
    if (job_ranks(job) == 1) job->memory.host += state_bytes; // a copy, from which the timings start
}
