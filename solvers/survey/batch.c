// A batch's memory, and what passes between it and the host.
#include "solvers/survey/batch.h"

#include "solvers/survey/tasks.h"

typedef struct {
    int64_t reals, copies; // of each shot
} BufferSize;

static BufferSize size_of(const SurveyProblem *survey, Replay replay, Buffer buffer) {
    const WavefieldLayout layout = wavefield_layout(survey);
    const SurveyTask task = survey->task;
    const int64_t receivers = survey->geometry.receiver_count;
    const BufferSize sizes[BUFFER_COUNT] = {
        [SOURCE_WAVES] = {layout.size, task != TASK_REVERSE},
        [RECEIVER_WAVES] = {layout.size, task != TASK_MODEL},
        [GATHER] = {(SAMPLES_BEFORE + survey->sample_count + SAMPLES_AFTER) * receivers, 1},
        [READINGS] = {receivers, task != TASK_MODEL},
        [SOURCE_TRACE] = {survey->sample_count, task == TASK_REVERSE},
        [CORRELATION] = {layout.field_size, task == TASK_MIGRATE},
        [POWER] = {layout.field_size, injects_traces(task)},
        [FRAMES] = {layout.field_size, replay.frames},
        [CHECKPOINTS] = {layout.size, replay.checkpoints}};
    return sizes[buffer];
}

static Coupling source_coupling(const SurveyProblem *survey) {
    return coupling_for(survey, false, survey->task != TASK_REVERSE);
}

static Coupling receiver_coupling(const SurveyProblem *survey) {
    return coupling_for(survey, true, injects_traces(survey->task));
}

double batch_bytes(const SurveyProblem *survey, int capacity, Replay replay) {
    const Coupling source = source_coupling(survey), receivers = receiver_coupling(survey);
    double bytes = coupling_bytes(survey, &source, capacity) + coupling_bytes(survey, &receivers, capacity);
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        const BufferSize size = size_of(survey, replay, buffer);
        bytes += (double)size.reals * (double)(size.copies * capacity * real_bytes(survey));
    }
    return bytes;
}

bool batch_allocate(Batch *batch, Error *error) {
    Workshop *shop = &batch->shop;
    const SurveyProblem *survey = shop->survey;
    batch->taps = ARENA_NEW(&batch->arena, Taps, survey->steps_per_sample);
    batch->gather_peaks = ARENA_NEW(&batch->arena, double, batch->capacity);
    if (!arena_ok(&batch->arena, error)) return false;
    for (int64_t step = 0; step < survey->steps_per_sample; step++) {
        for (int tap = 0; tap < 2 * SAMPLE_REACH; tap++)
            batch->taps[step].of[tap] = sample_weight(tap, (double)step / (double)survey->steps_per_sample);
    }
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        const BufferSize size = size_of(survey, batch->replay, buffer);
        if (size.copies == 0) continue;
        void *values = workshop_allocate(shop, size.reals * size.copies * batch->capacity * real_bytes(survey), error);
        if (!values) return false;
        batch->buffers[buffer] = (Span){.values = values, .stride = size.reals};
    }
    batch->source = source_coupling(survey), batch->receivers = receiver_coupling(survey);
    return allocate_coupling(shop, &batch->source, batch->capacity, error) &&
           allocate_coupling(shop, &batch->receivers, batch->capacity, error);
}

static void *place_in(const Batch *batch, Buffer buffer, int place, int64_t first) {
    const Span span = batch->buffers[buffer];
    return span_from(&batch->shop, span, place * span.stride + first).values;
}

// Recorded traces come in any unit, so they are scaled to suit single precision.
static bool upload_gather(Batch *batch, int place, int64_t shot, Error *error) {
    const SurveyProblem *survey = batch->shop.survey;
    const int64_t receivers = survey->geometry.receiver_count, count = survey->sample_count * receivers;
    Arena arena = {0};
    double *values = ARENA_NEW(&arena, double, count), peak = 0;
    void *reals = ARENA_NEW(&arena, char, count *real_bytes(survey));
    bool ok = arena_ok(&arena, error) && read_gather(survey, shot, values, error);
    for (int64_t k = 0; ok && k < count; k++) peak = fabs(values[k]) > peak ? fabs(values[k]) : peak;
    for (int64_t k = 0; peak > 0 && k < count; k++) grid_store(&survey->wave.grid, reals, k, values[k] / peak);
    batch->gather_peaks[place] = peak;
    ok = ok && workshop_copy(&batch->shop, place_in(batch, GATHER, place, SAMPLES_BEFORE * receivers), reals,
                             count * real_bytes(survey), error);
    arena_free(&arena);
    return ok;
}

bool batch_run(Batch *batch, int64_t first_shot, int count, Error *error) {
    Workshop *shop = &batch->shop;
    const SurveyProblem *survey = shop->survey;
    shop->crew.shots = count;
    bool ok = fill_coupling(shop, &batch->source, first_shot, error) &&
              fill_coupling(shop, &batch->receivers, first_shot, error);
    for (Buffer buffer = 0; ok && buffer < FRAMES; buffer++) {
        const Span span = batch->buffers[buffer];
        ok = !span.values || shop->kernels->clear(shop->crew, span.values, count * span.stride, error);
    }
    for (int place = 0; ok && injects_traces(survey->task) && place < count; place++)
        ok = upload_gather(batch, place, shot_in_survey(survey, first_shot + place), error);
    return ok && run_task(batch, error);
}

static bool collect_samples(const Batch *batch, const void *from, int64_t count, double factor, void *to,
                            Error *error) {
    const GridProblem *grid = &batch->shop.survey->wave.grid;
    if (!workshop_copy(&batch->shop, to, from, count * real_bytes(batch->shop.survey), error)) return false;
    if (grid->type == ELEMENT_FLOAT32) {
        for (int64_t k = 0; k < count; k++) ((float *)to)[k] = (float)(factor * ((float *)to)[k]);
    } else {
        for (int64_t k = 0; k < count; k++) ((double *)to)[k] *= factor;
    }
    return true;
}

static bool add_to_stack(const Batch *batch, Buffer buffer, int place, double factor, double *stack, Error *error) {
    const SurveyProblem *survey = batch->shop.survey;
    const GridProblem *grid = &survey->wave.grid;
    const Field *shape = &grid->plan.fields[WAVE_EVEN].shape;
    const int64_t nx = survey->model_nodes[AXIS_X], low = survey->wave.constants.low_layer[AXIS_X];
    Arena arena = {0};
    void *reals = ARENA_NEW(&arena, char, field_bytes(shape));
    const bool ok = arena_ok(&arena, error) &&
                    workshop_copy(&batch->shop, reals, place_in(batch, buffer, place, 0), field_bytes(shape), error);
    for (int64_t row = 0; ok && row < model_node_count(survey) / nx; row++) {
        const int64_t grid_row = grid_row_of(survey, row);
        for (int64_t x = 0; x < nx; x++) {
            // A power is of pressure, and a correlation undoes the factor that the receivers' injection had.
            const int64_t node = grid_row * grid->nx + low + x;
            const double root = survey->root_density ? survey->root_density[node] : 1,
                         own = buffer == POWER ? root * root : 1 / courant_squared_at(survey, node);
            stack[row * nx + x] += factor * own * element_value(grid->type, reals, grid_row * shape->pitch + low + x);
        }
    }
    arena_free(&arena);
    return ok;
}

bool batch_collect(const Batch *batch, int place, void *gather, double *const stacks[], Error *error) {
    const SurveyProblem *survey = batch->shop.survey;
    const double *spacing = survey->wave.constants.spacing, dt = survey->wave.grid.clock.dt;
    // The kernels' sources lack this factor of a point source, and have signals that peak at 1.
    const double point = pow(finest_spacing(survey), 2) / (spacing[AXIS_X] * spacing[AXIS_Y] * spacing[AXIS_Z]),
                 sent = point * batch->earth->signal_peak, heard = batch->gather_peaks[place];
    const int64_t receivers = survey->geometry.receiver_count;
    switch (survey->task) {
    case TASK_MODEL:
    case TASK_BORN:
        return collect_samples(batch, place_in(batch, GATHER, place, SAMPLES_BEFORE * receivers),
                               survey->sample_count * receivers, sent, gather, error);
    case TASK_REVERSE:
        return collect_samples(batch, place_in(batch, SOURCE_TRACE, place, 0), survey->sample_count, point * heard,
                               gather, error) &&
               add_to_stack(batch, POWER, place, pow(point * heard, 2) * sample_interval(survey), stacks[FOCUS_ARRAY],
                            error);
    case TASK_MIGRATE: break;
    }
    return add_to_stack(batch, CORRELATION, place, 2 * sent * heard, stacks[ADJOINT_ARRAY], error) &&
           add_to_stack(batch, POWER, place, pow(sent / (dt * dt), 2) * sample_interval(survey),
                        stacks[ILLUMINATION_ARRAY], error);
}
