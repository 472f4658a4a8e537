// The recorded traces that a job sends back into the model. They stay in their file, and are read a shot at a time.
#include "solvers/survey/parts.h"

#include <inttypes.h>

static bool read_by_trace(const SurveyProblem *survey, int64_t shot, double *values, Error *error) {
    const Geometry *geometry = &survey->geometry;
    const int64_t length = survey->recorded.stream.array.shape[1];
    Arena arena = {0};
    double *samples = ARENA_NEW(&arena, double, survey->sample_count), position[AXIS_COUNT];
    bool ok = arena_ok(&arena, error);
    for (int64_t k = 0, trace = geometry->traces_before[shot]; ok && k < geometry->receiver_count; k++) {
        if (!receiver_position(geometry, shot, k, position)) continue;
        const int64_t row = geometry->rows ? geometry->rows[trace] : trace;
        trace++;
        ok = read_array_stream(&survey->recorded.stream, row * length, survey->sample_count, samples, error);
        for (int64_t s = 0; s < survey->sample_count; s++) values[s * geometry->receiver_count + k] = samples[s];
    }
    arena_free(&arena);
    return ok;
}

static bool read_stored_gather(const SurveyProblem *survey, int64_t shot, double *values, Error *error) {
    const ArrayStream *stream = &survey->recorded.stream;
    const int64_t receivers = survey->geometry.receiver_count;
    if (pthread_mutex_lock(survey->recorded.lock) != 0) return FAIL(error, "the traces could not be locked");
    const bool ok = stream->array.rank == 2 ? read_by_trace(survey, shot, values, error)
                                            : read_array_stream(stream, shot * stream->array.shape[1] * receivers,
                                                                survey->sample_count * receivers, values, error);
    (void)pthread_mutex_unlock(survey->recorded.lock); // which this thread holds
    return ok;
}

// The mute ends when the direct wave has passed, and the trace then fades in over one period.
static double mute_weight(const SurveyProblem *survey, double arrival, int64_t sample) {
    const double periods =
        ((double)sample * sample_interval(survey) - arrival - survey->wavelet_end) * survey->frequency;
    return periods <= 0 ? 0 : periods >= 1 ? 1 : pow(sin(M_PI / 2 * periods), 2);
}

bool read_gather(const SurveyProblem *survey, int64_t shot, double *values, Error *error) {
    const Geometry *geometry = &survey->geometry;
    const RecordedTraces *recorded = &survey->recorded;
    if (!read_stored_gather(survey, shot, values, error)) return false;
    double source[AXIS_COUNT], receiver[AXIS_COUNT];
    source_position(geometry, shot, source);
    const double speed = recorded->mute_speed > 0 ? recorded->mute_speed : survey->speed[nearest_node(survey, source)];
    for (int64_t k = 0; k < geometry->receiver_count; k++) {
        const bool exists = receiver_position(geometry, shot, k, receiver);
        const double distance = hypot(hypot(receiver[0] - source[0], receiver[1] - source[1]), receiver[2] - source[2]);
        for (int64_t sample = 0; sample < survey->sample_count; sample++) {
            double *value = &values[sample * geometry->receiver_count + k];
            if (exists && !isfinite(*value))
                return FAIL(error,
                            "shot %" PRId64 ", receiver %" PRId64 " has %g at sample %" PRId64
                            "; set the samples that are missing to zero",
                            shot, k, *value, sample);
            *value = !exists ? 0 : recorded->is_muted ? *value * mute_weight(survey, distance / speed, sample) : *value;
        }
    }
    return true;
}

static bool check_shape(const Geometry *geometry, const ArrayStream *stream, Error *error) {
    const FileArray *array = &stream->array;
    const int64_t traces = geometry->traces_before[geometry->shot_count];
    if (stream->is_complex) return FAIL(error, "its values are complex, and pressures are real");
    return (array->rank == 2 && array->shape[0] == traces) ||
           (array->rank == 3 && array->shape[0] == geometry->shot_count &&
            array->shape[2] == geometry->receiver_count) ||
           FAIL(error,
                "its shape is %s, and the shots and receivers need [%" PRId64 ", time, %" PRId64 "] or [%" PRId64
                ", time]",
                format_shape(array->shape, array->rank).text, geometry->shot_count, geometry->receiver_count, traces);
}

bool open_recorded_traces(const SurveyLoader *loader) {
    const WaveLoader *medium = &loader->medium;
    const Setting *source = setting_find(medium->group, "traces");
    const Setting *mute =
        setting_or(medium->arena, medium->group, "mute", loader->survey->task == TASK_MIGRATE ? "true" : "false");
    RecordedTraces *recorded = &loader->survey->recorded;
    recorded->lock = ARENA_NEW(medium->arena, pthread_mutex_t, 1);
    if (!recorded->lock || !mute) return false;
    *recorded->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    recorded->is_muted = mute->integer, recorded->mute_speed = setting_real(medium->group, "mute_speed");
    Error error;
    if (open_array_stream(source, medium->arena, &recorded->stream, &error)) return true;
    setting_fault(medium->faults, source, "%s", error.message);
    return false;
}

bool match_recorded_traces(const SurveyLoader *loader) {
    Error error;
    if (check_shape(&loader->survey->geometry, &loader->survey->recorded.stream, &error)) return true;
    setting_fault(loader->medium.faults, setting_find(loader->medium.group, "traces"), "%s", error.message);
    return false;
}

// A bad sample in the last shot should not end a night's run.
bool check_recorded_traces(const SurveyLoader *loader) {
    const SurveyProblem *survey = loader->survey;
    const int64_t count = survey->sample_count * survey->geometry.receiver_count;
    double *values = ARENA_NEW(loader->medium.scratch, double, count);
    Error error;
    bool ok = arena_ok(loader->medium.scratch, &error), is_silent = true;
    for (int64_t shot = 0; ok && shot < survey->geometry.shot_count; shot++) {
        ok = read_gather(survey, shot, values, &error);
        for (int64_t k = 0; is_silent && k < count; k++) is_silent = values[k] == 0;
    }
    ok = ok && (!is_silent || FAIL(&error, "every sample is zero%s",
                                   survey->recorded.is_muted ? " after the mute; check \"mute_speed\"" : ""));
    if (!ok) setting_fault(loader->medium.faults, setting_find(loader->medium.group, "traces"), "%s", error.message);
    return ok;
}
