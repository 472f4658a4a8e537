// A survey as the driver sees it.
#include "solvers/survey/parts.h"
#include "solvers/survey/replay.h"

#include <inttypes.h>

// Shots are taken together until they have this many nodes, which keeps a GPU or the host's cores busy.
enum { NODES_TOGETHER = 6600000, MOST_SHOTS_TOGETHER = 64 };

#define USUAL_WAVEFIELD_MEMORY 4e9
enum { USUAL_RERUNS = 2, MOST_RERUNS = 10 };

static Axis numbered(const char *name, int64_t length) {
    return (Axis){.name = name, .length = length, .unit = "1", .spacing = 1};
}

static void add_gathers(SurveyProblem *survey, Arena *arena) {
    const bool is_at_source = survey->task == TASK_REVERSE;
    const Axis time = {
        .name = "trace_time", .length = survey->sample_count, .unit = "s", .spacing = sample_interval(survey)};
    const ArrayInfo gathers = {.name = is_at_source ? "source_traces" : "traces",
                               .unit = "Pa",
                               .type = survey->wave.grid.type,
                               .rank = is_at_source ? 2 : 3,
                               .axes = {numbered("shot", survey->geometry.shot_count), time,
                                        numbered("receiver", survey->geometry.receiver_count)},
                               .roles = ROLE_SERIES};
    problem_add_array(&survey->problem, gathers, arena);
    survey->problem.series_depth = survey->problem.steps_per_cycle;
}

static void add_model_array(SurveyProblem *survey, const char *name, const char *unit, unsigned roles, Arena *arena) {
    ArrayInfo array = {.name = name, .unit = unit, .type = ELEMENT_FLOAT64, .roles = roles};
    for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
        Axis own = survey->wave.grid.axes[axis];
        own.length = survey->model_nodes[axis], own.start = 0;
        if (own.name) array.axes[array.rank++] = own;
    }
    problem_add_array(&survey->problem, array, arena);
}

static void add_positions(SurveyProblem *survey, Arena *arena) {
    static const char *const names[][2] = {
        {"source_x", "receiver_x"}, {"source_y", "receiver_y"}, {"source_z", "receiver_z"}};
    const Geometry *geometry = &survey->geometry;
    const Axis shot = numbered("shot", geometry->shot_count), receiver = numbered("receiver", geometry->receiver_count);
    for (int axis = 0; axis < AXIS_COUNT; axis += survey->wave.constants.is_3d ? 1 : 2) {
        const ArrayInfo sources = {.name = names[axis][0],
                                   .unit = "m",
                                   .type = ELEMENT_FLOAT64,
                                   .rank = 1,
                                   .axes = {shot},
                                   .constant = geometry->sources[axis]},
                        receivers = {.name = names[axis][1],
                                     .unit = "m",
                                     .type = ELEMENT_FLOAT64,
                                     .rank = geometry->is_fixed ? 1 : 2,
                                     .axes = {geometry->is_fixed ? receiver : shot, receiver},
                                     .constant = geometry->receivers[axis],
                                     .may_lack_values = !geometry->is_fixed};
        problem_add_array(&survey->problem, sources, arena);
        problem_add_array(&survey->problem, receivers, arena);
    }
}

static bool load_wavefield_memory(const SurveyLoader *loader) {
    const WaveLoader *medium = &loader->medium;
    SurveyProblem *survey = loader->survey;
    const double usual = fmax(USUAL_WAVEFIELD_MEMORY, least_replay_bytes(survey, USUAL_RERUNS)),
                 least = least_replay_bytes(survey, MOST_RERUNS);
    survey->wavefield_memory = setting_real_or(medium->arena, medium->group, "wavefield_memory", usual);
    if (survey->wavefield_memory >= least) return true;
    setting_fault(medium->faults, setting_find(medium->group, "wavefield_memory"),
                  "is too little to replay a shot; give at least %.0f bytes, or %.0f to run it only twice", least,
                  least_replay_bytes(survey, 1));
    return false;
}

static void describe(SurveyProblem *survey, Arena *arena) {
    static const char *const verbs[] = {
        [TASK_MODEL] = "modelled", [TASK_BORN] = "scattered", [TASK_REVERSE] = "reversed", [TASK_MIGRATE] = "migrated"};
    Problem *problem = &survey->problem;
    const int64_t shots = survey->geometry.shot_count,
                  wavefields = survey->task == TASK_BORN || survey->task == TASK_MIGRATE ? 2 : 1;
    problem->step_count = shots;
    problem->site_count = wavefields * grid_nodes(survey) * survey->time_steps;
    problem->site_name = "cell";
    problem->has_independent_steps = true;
    problem->steps_per_cycle =
        max_int64(1, min_int64(min_int64(shots, MOST_SHOTS_TOGETHER), NODES_TOGETHER / grid_nodes(survey)));
    problem->headline = arena_format(
        arena, "%" PRId64 " shot%s %s on %s nodes, each in %" PRId64 " steps of %.4g s", shots, shots == 1 ? "" : "s",
        verbs[survey->task], grid_size_text(&survey->wave.grid).text, survey->time_steps, survey->wave.grid.clock.dt);
    if (survey->task == TASK_MIGRATE) {
        add_model_array(survey, "adjoint", "Pa2", ROLE_STATE | ROLE_RESULT, arena);
        add_model_array(survey, "illumination", "Pa2 s-3", ROLE_STATE | ROLE_RESULT, arena);
        add_model_array(survey, "image", "s3 m-1", ROLE_RESULT, arena);
    } else {
        add_gathers(survey, arena);
    }
    if (survey->task == TASK_REVERSE) add_model_array(survey, "focus", "Pa2 s", ROLE_STATE | ROLE_RESULT, arena);
    add_positions(survey, arena);
}

static bool load(SurveyLoader *loader) {
    SurveyProblem *survey = loader->survey;
    const bool has_traces = injects_traces(survey->task);
    if (!load_earth(loader) || !load_wavelet(loader) || (has_traces && !open_recorded_traces(loader)) ||
        !load_survey_geometry(loader) || (has_traces && !match_recorded_traces(loader)) || !load_sampling(loader) ||
        !load_layers(&loader->medium) || (survey->task == TASK_MIGRATE && !load_wavefield_memory(loader)) ||
        (has_traces && !check_recorded_traces(loader)))
        return false;
    survey->wave.constants.source_count = 0; // it stood for the wavelet while the grid was judged
    count_wave_work(&survey->wave);
    describe(survey, loader->medium.arena);
    return loader->medium.arena->failed_bytes == 0;
}

Problem *survey_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    SurveyProblem *survey = ARENA_NEW(arena, SurveyProblem, 1);
    if (!survey) return NULL;
    survey->problem.precision = precision;
    survey->task = (SurveyTask)setting_integer(group, "task");
    if (!begin_wave(&survey->wave, precision, arena)) return NULL;
    Arena scratch = {0};
    SurveyLoader loader = {
        .medium = {.group = group, .wave = &survey->wave, .arena = arena, .scratch = &scratch, .faults = faults},
        .survey = survey};
    const bool ok = load(&loader);
    arena_free(&scratch);
    return ok ? &survey->problem : NULL;
}
