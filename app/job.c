#include "app/job.h"

#include "app/deck/deck.h"
#include "solvers/support/text.h"
#include <string.h>
#include <strings.h>
#include <sys/statvfs.h>

// A file that has another ending, cannot be parsed and has more faults than this is no deck at all.
enum { MOST_FAULTS_OF_A_DECK = 5 };

int64_t next_due(int64_t step, int64_t every, int64_t step_count) {
    return every == 0 ? step_count : step + min_int64(every - step % every, step_count - step);
}

int64_t count_due(int64_t every, int64_t step_count) {
    return 1 + divide_up(step_count, every == 0 ? INT64_MAX : every);
}

Path job_name(const char *deck_path) {
    const char *name = base_name(deck_path);
    const size_t length = strlen(name) - (text_ends_with(name, ".cfg") ? strlen(".cfg") : 0);
    const bool is_only_dots = strspn(name, ".") >= length; // which would name another folder
    return format_path("%.*s", (int)(is_only_dots ? strlen(name) : length), name);
}

// In the schema's order, which the resolved deck has too, so that a result's inputs are found again by their numbers.
static void find_inputs(Job *job, Setting *setting, Faults *faults) {
    for (const Key *key = setting->kind == VALUE_GROUP && setting->key ? setting->key->members : NULL; key && key->name;
         key++) {
        if (setting_find(setting, key->name)) find_inputs(job, setting_find(setting, key->name), faults);
    }
    FOR_EACH_CHILD(item, setting->kind == VALUE_LIST ? setting : NULL) find_inputs(job, item, faults);
    if (!setting->key || !setting->is_valid || setting->key->type != KEY_FILE || !setting->text) return;
    if (job->input_count == MOST_INPUTS) {
        setting_fault(faults, setting, "a deck may name at most %d files", MOST_INPUTS);
    } else {
        job->inputs[job->input_count++].setting = setting;
    }
}

static bool bind_deck(Job *job, bool trusts_files, Faults *faults) {
    if (!job->deck) return false;
    job->entry = deck_bind(job->deck, trusts_files, &job->arena, faults);
    find_inputs(job, job->deck, faults);
    Error error;
    if (!arena_ok(&job->arena, &error)) setting_fault(faults, job->deck, "%s", error.message);
    return faults->count == 0;
}

bool job_read(const char *path, const Options *options, Job *job, Faults *faults) {
    *job = (Job){0};
    job->deck = deck_parse_file(path, &job->arena, faults);
    if (!job->deck && !text_ends_with(path, ".cfg") && faults->count > MOST_FAULTS_OF_A_DECK) {
        faults->count = 0;
        fault(faults, "%s: this does not look like a deck; an input file is named inside a deck, as the README shows",
              path);
    }
    for (int k = 0; job->deck && k < options->override_count; k++)
        deck_override(job->deck, options->overrides[k], &job->arena, faults);
    return bind_deck(job, false, faults);
}

bool job_read_stored(const char *text, const char *result_path, Job *job, Faults *faults) {
    *job = (Job){0};
    job->deck = deck_parse_text(text, (Origin){result_path, 0, "."}, &job->arena, faults);
    return bind_deck(job, true, faults);
}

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

static void plan_output(Job *job, Setting *output, Faults *faults) {
    const Problem *problem = job->problem;
    Setting *fields = setting_find(output, "fields");
    if (!fields) {
        fields = setting_resolve(&job->arena, output, "fields", NULL);
        for (int k = 0; k < problem->array_count; k++) {
            if (problem->arrays[k].roles & ROLE_OUTPUT)
                setting_resolve(&job->arena, fields, NULL, problem->arrays[k].name);
        }
    }
    FOR_EACH_CHILD(item, fields) choose_field(job, item, faults);
    for (int k = 0; k < problem->array_count; k++)
        job->is_in_frames[k] |= (problem->arrays[k].roles & ROLE_GEOMETRY) != 0;
    job->frame_every = setting_integer(output, "every");
    setting_real_or(&job->arena, output, "thermo_every", problem->step_count < 1000 ? 10 : 100);
    job->series_every = setting_integer(output, "thermo_every");
}

static void estimate_needs(Job *job, Backend backend) {
    const Problem *problem = job->problem;
    const double frames = (double)count_due(job->frame_every, problem->step_count);
    const double rows = (double)count_due(job->series_every, problem->step_count);
    job->memory = stepper_for(job->entry, backend)->memory_needed(problem, backend);
    job->disk_bytes = 2e5 + job->plan.bytes + (frames + rows) * (problem->observable_count + 2) * sizeof(double);
    double state_bytes = 0;
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        const double bytes = (double)array_elements(array) * (double)element_size(array->type);
        job->disk_bytes += job->is_in_frames[k] ? frames * bytes : job_writes_array(job, k) ? bytes : 0;
        if (array->roles & ROLE_STATE) state_bytes += bytes;
    }
    for (int k = 0; k < job->input_count; k++) {
        if (job->inputs[k].bytes <= LARGEST_EMBEDDED_INPUT) job->disk_bytes += (double)job->inputs[k].bytes;
    }
    job->memory.host += state_bytes; // a copy, from which the timings start
}

static bool take_fingerprint(Job *job, Backend backend, Error *error) {
    const char *identity = job->resolved_deck = deck_print(job->deck, &job->arena);
    for (Input *input = job->inputs; identity && input < job->inputs + job->input_count; input++) {
        input->bytes = file_size(input->setting->text);
        if (!file_sha256(input->setting->text, &input->sha256, error)) return false;
        identity = arena_format(&job->arena, "%s%s\n", identity, input->sha256.hex);
    }
    identity = identity ? arena_format(&job->arena, "%s%s\n", identity, backend_names[backend]) : NULL;
    if (!identity) return FAIL(error, "out of host memory");
    job->fingerprint = text_sha256(identity);
    return true;
}

bool job_load(Job *job, Backend backend, Faults *faults) {
    const Solver *solver = job->entry ? job->entry->solver : NULL;
    Setting *group = solver ? setting_find(job->deck, solver->schema->name) : NULL,
            *output = setting_find(job->deck, "output");
    if (!group || !group->is_valid) return false;

    const double start = clock_seconds();
    const Precision precision = (Precision)setting_integer(job->deck, "precision");
    // The reference has only double precision, and is judged by it.
    job->problem = solver->load(
        group, backend == BACKEND_REFERENCE || !solver->has_precision[precision] ? PRECISION_DOUBLE : precision,
        &job->arena, faults);
    job->load_seconds = clock_seconds() - start;
    Error error;
    if (!arena_ok(&job->arena, &error)) {
        job->problem = NULL;
        if (faults->count == 0) setting_fault(faults, group, "%s", error.message);
    }
    if (job->problem && output && output->is_valid) plan_output(job, output, faults);
    if (!job->problem || faults->count > 0) return false;

    if (plan_validation(job->problem, job->entry->reference,
                        (ValidationMode)setting_integer(job->deck, "validate.mode"),
                        setting_integer(job->deck, "validate.windows"), &job->arena, &job->plan, &error) &&
        take_fingerprint(job, backend, &error)) {
        estimate_needs(job, backend);
        return true;
    }
    setting_fault(faults, job->deck, "%s", error.message);
    return false;
}

// On the file system that holds `path`, or would hold it.
static double disk_free_bytes(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) == 0) return (double)disk.f_bavail * (double)disk.f_frsize;
    const Path parent = folder_of(path);
    return strcmp(parent.text, path) == 0 ? INFINITY : disk_free_bytes(parent.text);
}

bool job_fits(const Job *job, const char *output_folder, Error *error) {
    double device_free = 0;
    const bool is_size_known = setting_integer(job->deck, "output.compression") == 0;
    if (job->memory.refusal.message[0]) return FAIL(error, "%s", job->memory.refusal.message);
    return require_bytes("host memory", job->memory.host, host_free_bytes(), error) &&
           (job->memory.device == 0 || (device_free_bytes(&device_free, error) &&
                                        require_bytes("GPU memory", job->memory.device, device_free, error))) &&
           (!is_size_known || require_bytes("disk space", job->disk_bytes, disk_free_bytes(output_folder), error));
}

bool job_writes_array(const Job *job, int array) {
    const ArrayInfo *info = &job->problem->arrays[array];
    return job->is_in_frames[array] || info->constant || (info->roles & (ROLE_SERIES | ROLE_RESULT));
}

bool job_wants_timings(const Job *job) {
    return job->problem->step_count > 0 && setting_integer(job->deck, "speedup.enabled");
}

Subject job_subject(const Job *job, int threads, bool (*should_stop)(void)) {
    return (Subject){job->problem,
                     job->entry->solver->layout,
                     job->entry->reference,
                     setting_real(job->deck, "validate.drift_factor"),
                     threads,
                     should_stop};
}

static bool comes_from(const Setting *setting, const char *path, const char *checked_file) {
    if (setting->origin.file != checked_file && is_same_file(setting->origin.file, path)) return true;
    FOR_EACH_CHILD(child, setting) {
        if (comes_from(child, path, setting->origin.file)) return true;
    }
    return false;
}

bool job_reads_deck(const Job *job, const char *path) { return job->deck && comes_from(job->deck, path, NULL); }

void job_free(Job *job) { arena_free(&job->arena); }
