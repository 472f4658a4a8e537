#include "app/converge/levels.h"

#include "app/output/lock.h"
#include <string.h>

// The coarsest level has at least this many rows in its series, if it has the steps.
enum { LEAST_ROWS = 32 };

static Path decks_folder(const char *output_folder) { return format_path("%s/" SHARED_NAME "/levels", output_folder); }

Path level_deck_path(const char *output_folder, const Task *task, const Levels *levels, int level) {
    return format_path("%s/%s_x%g.cfg", decks_folder(output_folder).text, task->name, level_factor(levels, level));
}

static void remove_key(Setting *deck, const char *path) {
    if (setting_find(deck, path)) setting_remove(setting_find(deck, path));
}

// A level needs only its first and last frames, and no timing.
static void trim(Setting *deck) {
    remove_key(deck, "published");
    remove_key(deck, "output.interval");
    remove_key(deck, "output.export");
    setting_find(deck, "output.every")->integer = 0;
    setting_find(deck, "speedup.enabled")->integer = false;
}

// The resolved deck has every default that loading has worked out, so no level takes another.
static bool refine_copy(Job *job, const Levels *levels, int level, Refinement *refinement, Faults *faults) {
    const Solver *solver = job->entry->solver;
    Setting *deck = ARENA_NEW(&job->arena, Setting, 1);
    if (deck) setting_assign(&job->arena, deck, job->deck);
    if (deck) deck_bind(deck, false, &job->arena, faults);
    if (faults->count > 0) return false;
    *refinement = (Refinement){.problem = job->problem,
                               .group = setting_find(deck, solver->schema->name),
                               .factor = level_factor(levels, level),
                               .finest_factor = level_factor(levels, LEVEL_COUNT - 1),
                               .arena = &job->arena};
    Error error;
    if (arena_ok(&job->arena, &error) && solver->refine(refinement, &error)) return true;
    fault(faults, "%s: %s", job->deck->origin.file, error.message);
    return false;
}

// The rows of the three series fall at the same times.
static void align_series(const Job *job, const Refinement refinements[LEVEL_COUNT]) {
    const double coarsest = refinements[0].step_factor;
    const double own_every = fmin((double)job->series.every, (double)job->problem->step_count / LEAST_ROWS);
    const double every = fmax(1, floor(own_every * coarsest));
    for (const Refinement *level = refinements; level < refinements + LEVEL_COUNT; level++)
        setting_find(level->group->parent, "output.thermo_every")->integer =
            llround(every * level->step_factor / coarsest);
}

static bool write_decks(Job *job, const Task *task, const char *output_folder, const Levels *levels,
                        const Refinement refinements[LEVEL_COUNT], Error *error) {
    const Path folder = decks_folder(output_folder);
    if (!make_folder(output_folder, error) || !make_own_folder(folder_of(folder.text).text, error) ||
        !make_own_folder(folder.text, error))
        return false;
    align_series(job, refinements);
    for (int level = 0; level < LEVEL_COUNT; level++) {
        Setting *deck = refinements[level].group->parent;
        trim(deck);
        const char *text = deck_print(deck, (PrintStyle){.reach = REACH_NONE, .folder = folder.text}, &job->arena);
        if (!text || !arena_ok(&job->arena, error)) return FAIL(error, "out of host memory");
        if (!write_file(level_deck_path(output_folder, task, levels, level).text, text, strlen(text), error))
            return false;
    }
    return true;
}

static bool load_refinable(const Task *task, Job *job, Faults *faults) {
    if (!job_read(task->deck, task->point, job, faults)) return false;
    if (!job->entry->solver->refine) {
        fault(faults, "%s: the %s solver has no spacing or time step to refine", task->deck->path,
              job->entry->solver->schema->name);
        return false;
    }
    if (!job_appraise(job, BACKEND_CPU, faults)) return false;
    if (job->problem->step_count == 0) fault(faults, "%s: the run takes no steps; give it some", task->deck->path);
    return faults->count == 0;
}

bool write_levels(const Task *task, const char *output_folder, Levels *levels, Faults *faults) {
    Job job;
    Refinement refinements[LEVEL_COUNT];
    bool ok = load_refinable(task, &job, faults);
    for (int level = 0; ok && level < LEVEL_COUNT; level++)
        ok = refine_copy(&job, levels, level, &refinements[level], faults);
    Error error;
    if (ok) {
        levels->comparability = refinements[levels->own_level].comparability;
        levels->is_written = write_decks(&job, task, output_folder, levels, refinements, &error);
        if (!levels->is_written) fault(faults, "%s: %s", task->deck->path, error.message);
    }
    job_free(&job);
    return levels->is_written;
}
