#include "app/job/job.h"

#include "app/deck/deck.h"
#include "app/output/job_folder.h"
#include "app/study/published.h"
#include "solvers/io/text/text.h"
#include <string.h>

// A file that has another ending, cannot be parsed and has more faults than this is no deck at all.
enum { MAX_FAULTS_OF_A_DECK = 5 };

// In the schema's order, which the resolved deck has too, so that a result's inputs are found again by their numbers.
static void find_inputs(Job *job, Setting *setting, Faults *faults) {
    for (const Key *key = setting->kind == VALUE_GROUP && setting->key ? setting->key->members : NULL; key && key->name;
         key++) {
        if (setting_find(setting, key->name)) find_inputs(job, setting_find(setting, key->name), faults);
    }
    FOR_EACH_CHILD(item, setting->kind == VALUE_LIST ? setting : NULL) find_inputs(job, item, faults);
    if (!setting->key || !setting->is_valid || setting->key->type != KEY_FILE || !setting->text) return;
    if (job->input_count == MAX_INPUTS) {
        setting_fault(faults, setting, "a deck may name at most %d files", MAX_INPUTS);
    } else {
        job->inputs[job->input_count++].setting = setting;
    }
}

static void free_notebook(void *notebook) { arena_free(&((Notebook *)notebook)->arena); }

static bool bind_deck(Job *job, bool is_stored, Faults *faults) {
    if (!job->deck) return false;
    Error error;
    job->began = clock_seconds();
    job->deck->notebook = job->notebook = ARENA_NEW(&job->arena, Notebook, 1);
    if (job->notebook) (void)arena_adopt(&job->arena, free_notebook, job->notebook, &error); // arena_ok tells
    job->entry = deck_bind(job->deck, is_stored, &job->arena, faults);
    find_inputs(job, job->deck, faults);
    if (!arena_ok(&job->arena, &error)) setting_fault(faults, job->deck, "%s", error.message);
    return faults->count == 0;
}

bool deck_open(const char *path, const Options *options, Arena *arena, Deck *deck, Error *error) {
    Faults faults;
    faults.count = 0;
    Setting *tree = deck_parse_file(path, arena, &faults);
    if (!tree && !text_ends_with(path, ".cfg") && faults.count > MAX_FAULTS_OF_A_DECK) {
        faults.count = 0;
        fault(&faults, "%s: this does not look like a deck; an input file is named inside a deck, as the README shows",
              path);
    }
    if (options->is_quick) study_make_quick(tree, arena, &faults);
    for (int k = 0; tree && k < options->override_count; k++) {
        deck_override(tree, options->overrides[k], arena, &faults);
        study_note_override(tree, options->overrides[k], arena);
    }
    if (tree && options->ranks > 0) deck_override(tree, format_path("ranks=%d", options->ranks).text, arena, &faults);
    study_find_user_files(tree, arena);
    Sweep *sweep = ARENA_NEW(arena, Sweep, 1);
    const bool is_swept = tree && sweep && sweep_take(tree, arena, sweep, &faults);
    if (is_swept) study_check_names(tree, sweep, &faults);
    const int64_t listed = min_int64(faults.count, MAX_LISTED_FAULTS);
    *deck = (Deck){path, tree, is_swept ? sweep : NULL, ARENA_NEW(arena, const char *, listed), faults.count};
    for (int64_t k = 0; deck->faults && k < listed; k++)
        deck->faults[k] = arena_format(arena, "%s", faults.listed[k].message);
    return arena_ok(arena, error);
}

// Without its sweep a deck may lack keys that it needs, so one whose sweep is faulty is not checked further.
bool job_read(const Deck *deck, int64_t point, Job *job, Faults *faults) {
    *job = (Job){0};
    for (int64_t k = 0; k < deck->fault_count; k++) fault(faults, "%s", k < MAX_LISTED_FAULTS ? deck->faults[k] : "");
    if (!deck->tree || !deck->sweep) return false;
    Error lack;
    if (!study_has_user_files(deck->tree, &lack)) {
        fault(faults, "%s: %s", deck->path, lack.message);
        return false;
    }
    job->deck = ARENA_NEW(&job->arena, Setting, 1);
    if (!job->deck) {
        fault(faults, "%s: out of host memory", deck->path);
        return false;
    }
    setting_assign(&job->arena, job->deck, deck->tree);
    sweep_apply(deck->sweep, point, job->deck, &job->arena, faults);
    study_name_job(job->deck, deck->sweep, point, &job->arena);
    return bind_deck(job, false, faults);
}

bool job_read_stored(const char *text, const char *result_path, Job *job, Faults *faults) {
    *job = (Job){0};
    job->deck = deck_parse_text(text, (Origin){result_path, 0, "."}, &job->arena, faults);
    if (!bind_deck(job, true, faults)) return false;
    const Path folder = home_of_result(result_path);
    for (Input *input = job->inputs; input < job->inputs + job->input_count; input++)
        input->setting->text = arena_format(&job->arena, "%s", path_within(folder.text, input->setting->text).text);
    Error error;
    if (arena_ok(&job->arena, &error)) return true;
    fault(faults, "%s: %s", result_path, error.message);
    return false;
}

bool job_read_resolved(const char *path, Job *job, Faults *faults) {
    *job = (Job){0};
    job->deck = deck_parse_file(path, &job->arena, faults);
    return bind_deck(job, true, faults);
}

// Gives an unbound stored deck the files of a bound one, and the keys that do not decide the steps.
static void graft(Arena *arena, Setting *stored, const Setting *given) {
    if (given->key->type == KEY_FILE && given->text) stored->text = given->text;
    for (const Key *key = given->kind == VALUE_GROUP ? given->key->members : NULL; key && key->name; key++) {
        Setting *old = setting_find(stored, key->name);
        const Setting *own = setting_find(given, key->name);
        if (key->reach == REACH_STEPS && old && own) graft(arena, old, own);
        if (key->reach == REACH_STEPS || strcmp(key->name, DEFAULTS_KEY) == 0) continue;
        if (old) setting_remove(old);
        Setting *copy = own ? setting_add(arena, stored, key->name, own->kind, NULL) : NULL;
        if (copy) setting_assign(arena, copy, own);
    }
    const Setting *own = given->kind == VALUE_LIST ? given->first : NULL;
    for (Setting *old = stored->first; old && own; old = old->next, own = own->next) graft(arena, old, own);
}

bool job_take_defaults(Job *job, const Job *identified, const char *stored_deck, Faults *faults) {
    const Setting *given = job->deck;
    job->deck = deck_parse_text(stored_deck, given->origin, &job->arena, faults);
    if (job->deck) graft(&job->arena, job->deck, given);
    job->input_count = 0;
    if (!bind_deck(job, true, faults) || job->input_count != identified->input_count) return false;
    for (int k = 0; k < job->input_count; k++) {
        job->inputs[k].sha256 = identified->inputs[k].sha256;
        job->inputs[k].stamp = identified->inputs[k].stamp;
    }
    job->deck_fingerprint = identified->deck_fingerprint;
    return true;
}

// Where the deck and its inputs are makes no difference. NULL if memory runs out.
static const char *identity_of(Job *job) {
    return deck_print(job->deck, (PrintStyle){REACH_VERDICT, .is_portable = true}, &job->arena);
}

static bool take_fingerprint(Job *job, const char *identity, Backend backend, Sha256 *fingerprint, Error *error) {
    for (const Input *input = job->inputs; identity && input < job->inputs + job->input_count; input++)
        identity = arena_format(&job->arena, "%s%s\n", identity, input->sha256.hex);
    identity = identity ? arena_format(&job->arena, "%s%s\n", identity, backend_names[backend]) : NULL;
    if (!identity) return FAIL(error, "out of host memory");
    *fingerprint = text_sha256(identity);
    return true;
}

bool job_identify(Job *job, Backend backend, Faults *faults) {
    Error error;
    Hashing hashing;
    hashing_begin(&hashing, job->inputs, job->input_count);
    if (!job->given_deck) job->given_deck = identity_of(job);
    if (hashing_end(&hashing, &error) &&
        take_fingerprint(job, job->given_deck, backend, &job->deck_fingerprint, &error))
        return true;
    setting_fault(faults, job->deck, "%s", error.message);
    return false;
}

static bool resolve(Job *job, Backend backend, Error *error) {
    job->resolved_deck = deck_print(job->deck, (PrintStyle){REACH_NONE}, &job->arena);
    job->portable_deck = deck_print(job->deck, (PrintStyle){REACH_END, .is_portable = true}, &job->arena);
    return ((job->resolved_deck && job->portable_deck) || FAIL(error, "out of host memory")) &&
           take_fingerprint(job, identity_of(job), backend, &job->fingerprint, error);
}

const char *job_deck_from(const Job *job, const char *folder, Arena *arena) {
    return deck_print(job->deck, (PrintStyle){REACH_NONE, .folder = folder}, arena);
}

bool job_write_deck(const Job *job, const char *path, Error *error) {
    Arena arena = {0};
    const char *text = job_deck_from(job, folder_of(path).text, &arena);
    const bool ok = text ? write_file(path, text, strlen(text), error) : FAIL(error, "out of host memory");
    arena_free(&arena);
    return ok;
}

Differences job_differences(const Job *job, const Origins *origins, Reach reach) {
    Job other;
    Faults ignored = {.count = 0};
    Differences found = {1, {"the deck"}, .has_other_cause = true};
    if (job_read_stored(origins->deck, "", &other, &ignored) && other.entry == job->entry)
        found = deck_differences(other.deck, job->deck, reach);
    for (int k = 0; other.input_count == job->input_count && k < job->input_count; k++) {
        if (strcmp(origins->inputs[k].hex, job->inputs[k].sha256.hex) == 0) continue;
        found.has_other_cause = true;
        text_append(found.text.message, sizeof found.text, "%sthe content of %s", found.count++ ? ", " : "",
                    base_name(job->inputs[k].setting->text));
    }
    job_free(&other);
    return found;
}

static bool load_problem(Job *job, Backend backend, Faults *faults) {
    const Solver *solver = job->entry ? job->entry->solver : NULL;
    Setting *group = solver ? setting_find(job->deck, solver->schema->name) : NULL,
            *output = setting_find(job->deck, "output");
    if (!group || !group->is_valid) return false;
    for (int k = 0; k < job->input_count; k++) job->inputs[k].bytes = file_size(job->inputs[k].setting->text);

    const Precision precision = (Precision)setting_integer(job->deck, "precision");
    // The reference has only double precision, and is judged by it.
    job->problem = solver->load(
        group, backend == BACKEND_REFERENCE || !solver->has_precision[precision] ? PRECISION_DOUBLE : precision,
        &job->arena, faults);
    if (job->problem) {
        job->is_in_frames = ARENA_NEW(&job->arena, bool, job->problem->array_count);
        job->checks = ARENA_NEW(&job->arena, Check, most_checks(job->problem));
    }
    Error error;
    if (!arena_ok(&job->arena, &error) || !arena_ok(&job->notebook->arena, &error)) {
        job->problem = NULL;
        if (faults->count == 0) setting_fault(faults, group, "%s", error.message);
    }
    if (job->problem && output && output->is_valid) plan_output(job, output, faults);
    return job->problem && faults->count == 0;
}

bool job_read_inputs(Job *job, Backend backend, Faults *faults) {
    if (!job->entry || faults->count > 0) return load_problem(job, backend, faults);
    if (!job->given_deck) job->given_deck = identity_of(job);
    Hashing hashing;
    Error error;
    hashing_begin(&hashing, job->inputs, job->input_count);
    const bool is_loaded = load_problem(job, backend, faults), is_hashed = hashing_end(&hashing, &error);
    if (is_loaded && !is_hashed) setting_fault(faults, job->deck, "%s", error.message);
    return is_loaded && is_hashed;
}

static bool plan_run(Job *job, Backend backend, Faults *faults) {
    Error error;
    if (plan_validation(
            job->problem, job->entry->reference, (ValidationMode)setting_integer(job->deck, "validate.mode"),
            setting_integer(job->deck, "validate.windows"), &job->frames, &job->arena, &job->plan, &error)) {
        estimate_needs(job, backend);
        return true;
    }
    setting_fault(faults, job->deck, "%s", error.message);
    return false;
}

bool job_appraise(Job *job, Backend backend, Faults *faults) {
    return load_problem(job, backend, faults) && plan_run(job, backend, faults);
}

bool job_load(Job *job, Backend backend, Faults *faults) {
    const bool is_read = job->problem ? faults->count == 0 : job_read_inputs(job, backend, faults);
    if (!is_read || (!job->deck_fingerprint.hex[0] && !job_identify(job, backend, faults)) ||
        !plan_run(job, backend, faults))
        return false;
    Error error;
    if (resolve(job, backend, &error)) return true;
    setting_fault(faults, job->deck, "%s", error.message);
    return false;
}

bool job_wants_timings(const Job *job) {
    return job->problem->step_count > 0 && setting_integer(job->deck, "speedup.enabled");
}

uint64_t job_patch_seed(const Job *job) { return (uint64_t)setting_integer(job->deck, "validate.seed"); }

Subject job_subject(const Job *job, int threads, bool (*should_stop)(void)) {
    return (Subject){job->problem,
                     job->entry->solver->layout,
                     job->entry->reference,
                     setting_real(job->deck, "validate.drift_factor"),
                     threads,
                     should_stop,
                     .frames = job->frames,
                     .series = job->series,
                     .slices = job->slices,
                     .is_in_frames = job->is_in_frames,
                     .checks = job->checks};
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
