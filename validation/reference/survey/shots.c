#include "validation/reference/survey/shots.h"

#include "validation/reference/survey/waves.h"
#include <string.h>

typedef struct {
    const SurveyProblem *survey;
    ShotResults *results;
    Station source, *receivers; // one that the shot lacks has no nodes
    Waves sent, heard;          // from the source, and scattered or from the receivers
    double *recorded;           // [sample][receiver]
    int64_t kept_count, *kept_nodes, *kept_places;
    double *frames; // [frame][kept node]
} Shot;

// It drives the second difference in time of the source's waves. The wavelet is taken to start from zero.
static double wavelet_difference(const SurveyProblem *survey, int64_t step) {
    double sum = 0;
    for (int k = -1; k <= 1; k++) sum += step + k > 0 ? (k ? 1 : -2) * survey->wavelet[step + k] : 0;
    return sum;
}

// It is called once a sample, and looks at the waves once in many.
static void note_loudest(const Shot *shot, const Waves *waves, int64_t sample) {
    enum { LOOKS = 32 };
    if (sample % divide_up(shot->survey->sample_count, LOOKS) != 0) return;
    for (int64_t k = 0; k < waves->size; k++)
        shot->results->loudest = fmax(shot->results->loudest, fabs(waves->pressure[k]));
}

static void step_from_source(Shot *shot, double signal) {
    force_at_station(&shot->sent, &shot->source, signal / shot->source.density);
    waves_step(&shot->sent);
}

// The samples around a step, and their weights. Those outside the trace have none.
typedef struct {
    int64_t sample[2 * SAMPLE_REACH];
    double weight[2 * SAMPLE_REACH];
} Neighbours;

static Neighbours samples_around(const SurveyProblem *survey, int64_t step) {
    const int64_t stride = survey->steps_per_sample;
    Neighbours around = {.sample = {0}};
    for (int tap = 0; tap < 2 * SAMPLE_REACH; tap++) {
        const int64_t sample = step / stride + tap + 1 - SAMPLE_REACH;
        if (sample < 0 || sample >= survey->sample_count) continue;
        around.sample[tap] = sample, around.weight[tap] = sample_weight(tap, (double)(step % stride) / (double)stride);
    }
    return around;
}

static void model(Shot *shot) {
    const SurveyProblem *survey = shot->survey;
    const int64_t receivers = survey->geometry.receiver_count, stride = survey->steps_per_sample;
    for (int64_t step = 1; step <= survey->time_steps; step++) {
        step_from_source(shot, survey->wavelet[step - 1]);
        if (step % stride == 0) note_loudest(shot, &shot->sent, step / stride);
        for (int64_t k = 0; step % stride == 0 && k < receivers; k++)
            shot->results->gather[step / stride * receivers + k] =
                pressure_at_station(&shot->sent, &shot->receivers[k]);
    }
}

static void scatter(Shot *shot) {
    const SurveyProblem *survey = shot->survey;
    const int64_t receivers = survey->geometry.receiver_count, stride = survey->steps_per_sample;
    for (int64_t step = 0; step < survey->time_steps; step++) {
        waves_step(&shot->heard);
        for (int64_t node = 0; step % stride == 0 && node < grid_nodes(survey); node++) {
            const int64_t place = place_of_node(&shot->sent, node);
            shot->heard.pressure[place] += 2 * survey->reflectivity[node] * (double)stride * shot->sent.pressure[place];
        }
        if (step % stride == 0) note_loudest(shot, &shot->heard, step / stride);
        step_from_source(shot, wavelet_difference(survey, step));
        const Neighbours around = samples_around(survey, step + 1);
        for (int64_t k = 0; k < receivers; k++) {
            const double reading = pressure_at_station(&shot->heard, &shot->receivers[k]) / (double)stride;
            for (int tap = 0; tap < 2 * SAMPLE_REACH; tap++)
                shot->results->gather[around.sample[tap] * receivers + k] += around.weight[tap] * reading;
        }
    }
}

// From `step` to the one before. Migration's receivers inject the transpose of their reading, and are no sources.
static void step_from_receivers(Shot *shot, int64_t step) {
    const SurveyProblem *survey = shot->survey;
    const int64_t receivers = survey->geometry.receiver_count;
    const Neighbours around = samples_around(survey, step);
    for (int64_t k = 0; k < receivers; k++) {
        const Station *station = &shot->receivers[k];
        double signal = 0;
        for (int tap = 0; tap < 2 * SAMPLE_REACH; tap++)
            signal += around.weight[tap] * shot->recorded[around.sample[tap] * receivers + k];
        if (signal != 0)
            force_at_station(&shot->heard, station, survey->task == TASK_MIGRATE ? signal : signal / station->density);
    }
    waves_step(&shot->heard);
}

static void keep_source_waves(Shot *shot) {
    const SurveyProblem *survey = shot->survey;
    const int64_t stride = survey->steps_per_sample;
    for (int64_t step = 0; step < survey->time_steps; step++) {
        for (int64_t k = 0; step % stride == 0 && k < shot->kept_count; k++)
            shot->frames[step / stride * shot->kept_count + k] = shot->sent.pressure[shot->kept_places[k]];
        step_from_source(shot, wavelet_difference(survey, step));
    }
}

static void sum_over_time(Shot *shot) {
    const SurveyProblem *survey = shot->survey;
    const ShotResults *results = shot->results;
    const int64_t stride = survey->steps_per_sample;
    for (int64_t step = survey->time_steps - 1; step >= 0; step--) {
        step_from_receivers(shot, step + 1);
        if (step % stride != 0) continue;
        note_loudest(shot, &shot->heard, step / stride);
        if (survey->task == TASK_REVERSE && step / stride < survey->sample_count)
            results->gather[step / stride] = pressure_at_station(&shot->heard, &shot->source);
        for (int64_t k = 0, node = 0; k < shot->kept_count; k++, node += results->node_stride) {
            const double heard = shot->heard.pressure[shot->kept_places[k]],
                         sent = shot->frames ? shot->frames[step / stride * shot->kept_count + k] : 0;
            results->correlation[node] += sent * heard;
            results->sent_power[node] += sent * sent;
            results->heard_power[node] += heard * heard;
        }
    }
}

// A step multiplies a forcing by density c^2 dt^2, and a point's is over the cell's volume. The transpose undoes both.
static void give_units(const Shot *shot) {
    const SurveyProblem *survey = shot->survey;
    const ShotResults *results = shot->results;
    const double *spacing = survey->wave.constants.spacing, dt = survey->wave.grid.clock.dt;
    for (int64_t k = 0, node = 0; k < shot->kept_count; k++, node += results->node_stride) {
        const double factor =
            2 * spacing[AXIS_X] * spacing[AXIS_Y] * spacing[AXIS_Z] *
            pow(shot->heard.buoyancy_root[shot->kept_places[k]] / (survey->speed[shot->kept_nodes[k]] * dt), 2);
        results->correlation[node] *= factor;
        results->largest_correlation[node] =
            factor * sqrt(results->sent_power[node]) * sqrt(results->heard_power[node]);
        results->sent_power[node] *= sample_interval(survey) / pow(dt, 4);
        results->heard_power[node] *= sample_interval(survey);
    }
}

static bool send_back(Shot *shot, int64_t number, Arena *arena, Error *error) {
    const SurveyProblem *survey = shot->survey;
    const ShotResults *results = shot->results;
    const int64_t nx = survey->model_nodes[AXIS_X];
    shot->kept_count = divide_up(model_node_count(survey), results->node_stride);
    shot->kept_nodes = ARENA_NEW(arena, int64_t, shot->kept_count);
    shot->kept_places = ARENA_NEW(arena, int64_t, shot->kept_count);
    shot->recorded = ARENA_NEW(arena, double, survey->sample_count * survey->geometry.receiver_count);
    if (survey->task == TASK_MIGRATE)
        shot->frames = ARENA_NEW(arena, double, survey->time_steps / survey->steps_per_sample * shot->kept_count);
    if (!arena_ok(arena, error) || !read_gather(survey, number, shot->recorded, error)) return false;
    for (int64_t k = 0, node = 0; k < shot->kept_count; k++, node += results->node_stride) {
        shot->kept_nodes[k] = grid_row_of(survey, node / nx) * survey->wave.grid.nx +
                              survey->wave.constants.low_layer[AXIS_X] + node % nx;
        shot->kept_places[k] = place_of_node(&shot->heard, shot->kept_nodes[k]);
        results->correlation[node] = results->sent_power[node] = results->heard_power[node] = 0;
    }
    if (shot->frames) keep_source_waves(shot);
    sum_over_time(shot);
    give_units(shot);
    return true;
}

bool reference_shot(const SurveyProblem *survey, int64_t number, int threads, ShotResults *results, Error *error) {
    const Geometry *geometry = &survey->geometry;
    Arena arena = {0};
    Shot shot = {
        .survey = survey, .results = results, .receivers = ARENA_NEW(&arena, Station, geometry->receiver_count)};
    bool ok = arena_ok(&arena, error) &&
              (survey->task == TASK_REVERSE || waves_open(&shot.sent, survey, threads, &arena, error)) &&
              (survey->task == TASK_MODEL || waves_open(&shot.heard, survey, threads, &arena, error));
    double position[AXIS_COUNT];
    source_position(geometry, number, position);
    shot.source = station_at(survey, position);
    for (int64_t k = 0; ok && k < geometry->receiver_count; k++) {
        if (receiver_position(geometry, number, k, position)) shot.receivers[k] = station_at(survey, position);
    }
    results->loudest = 0;
    if (results->gather)
        memset(results->gather, 0, (size_t)array_row_elements(&survey->problem.arrays[GATHERS_ARRAY]) * sizeof(double));
    if (ok && survey->task == TASK_MODEL) model(&shot);
    if (ok && survey->task == TASK_BORN) scatter(&shot);
    if (ok && injects_traces(survey->task)) ok = send_back(&shot, number, &arena, error);
    arena_free(&arena);
    return ok;
}
