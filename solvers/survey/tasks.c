// Waves obey reciprocity, on the grid and in its layers too. So the transpose of a run is a run of the same kernels,
// with sources and receivers exchanged and time reversed. Step j of such a run stands for step time_steps - j.
#include "solvers/survey/tasks.h"

static Span pressure_of(const Batch *batch, Buffer waves, int64_t step) {
    return pressure_at(&batch->shop, batch->earth, batch->buffers[waves], step);
}

static Span gather_from_row(const Batch *batch, int64_t row) {
    return span_from(&batch->shop, batch->buffers[GATHER], row * batch->shop.survey->geometry.receiver_count);
}

static bool read_points(const Batch *batch, const Coupling *points, Span pressure, Span readings, Error *error) {
    return batch->shop.kernels->multiply_sparse(batch->shop.crew, points->matrix, pressure, readings, error);
}

static bool add_product(const Batch *batch, Span a, Span b, Span sum, Error *error) {
    return batch->shop.kernels->add_product(batch->shop.crew, batch->earth->layout.field_size, a, b, sum, error);
}

static bool advance_source_waves(const Batch *batch, int64_t first_step, int64_t end, Error *error) {
    const Workshop *shop = &batch->shop;
    bool ok = true;
    for (int64_t step = first_step; ok && step < end; step++)
        ok = step_wavefields(shop, batch->earth, batch->buffers[SOURCE_WAVES], step, batch->source.matrix,
                             span_from(shop, (Span){.values = batch->earth->signal}, step), error);
    return ok;
}

// From the time of sample + 1 back to that of `sample`.
static bool rewind_receiver_waves(const Batch *batch, int64_t sample, Error *error) {
    const Workshop *shop = &batch->shop;
    const SurveyProblem *survey = shop->survey;
    const int64_t stride = survey->steps_per_sample;
    bool ok = true;
    for (int64_t time = (sample + 1) * stride; ok && time > sample * stride; time--)
        ok = shop->kernels->interpolate(shop->crew, survey->geometry.receiver_count, batch->taps[time % stride],
                                        gather_from_row(batch, time / stride), batch->buffers[READINGS], error) &&
             step_wavefields(shop, batch->earth, batch->buffers[RECEIVER_WAVES], survey->time_steps - time,
                             batch->receivers.matrix, batch->buffers[READINGS], error);
    return ok;
}

static Span rewound_pressure(const Batch *batch, int64_t sample) {
    const SurveyProblem *survey = batch->shop.survey;
    return pressure_of(batch, RECEIVER_WAVES, survey->time_steps - sample * survey->steps_per_sample);
}

static bool model(const Batch *batch, Error *error) {
    const SurveyProblem *survey = batch->shop.survey;
    const int64_t stride = survey->steps_per_sample;
    bool ok = true;
    for (int64_t sample = 1; ok && sample < survey->sample_count; sample++)
        ok = advance_source_waves(batch, (sample - 1) * stride, sample * stride, error) &&
             read_points(batch, &batch->receivers, pressure_of(batch, SOURCE_WAVES, sample * stride),
                         gather_from_row(batch, SAMPLES_BEFORE + sample), error);
    return ok;
}

// The waves scatter once a sample, and the receivers filter what they hear down to their samples. That makes this the
// exact transpose of migration.
static bool scatter(const Batch *batch, Error *error) {
    const Workshop *shop = &batch->shop;
    const SurveyProblem *survey = shop->survey;
    const int64_t stride = survey->steps_per_sample;
    const Span readings = batch->buffers[READINGS];
    bool ok = true;
    for (int64_t step = 0; ok && step < survey->time_steps; step++) {
        const int64_t next = step + 1;
        ok = (step % stride != 0 ||
              add_product(batch, (Span){.values = batch->earth->scattering}, pressure_of(batch, SOURCE_WAVES, step),
                          pressure_of(batch, RECEIVER_WAVES, next), error)) &&
             advance_source_waves(batch, step, next, error) &&
             step_wavefields(shop, batch->earth, batch->buffers[RECEIVER_WAVES], step, (SparseMatrix){0}, readings,
                             error) &&
             read_points(batch, &batch->receivers, pressure_of(batch, RECEIVER_WAVES, next), readings, error) &&
             shop->kernels->spread(shop->crew, survey->geometry.receiver_count, batch->taps[next % stride],
                                   gather_from_row(batch, next / stride), readings, error);
    }
    return ok;
}

static bool reverse(const Batch *batch, Error *error) {
    const SurveyProblem *survey = batch->shop.survey;
    bool ok = true;
    for (int64_t sample = frame_count(survey) - 1; ok && sample >= 0; sample--) {
        const Span pressure = rewound_pressure(batch, sample);
        ok = rewind_receiver_waves(batch, sample, error) &&
             add_product(batch, pressure, pressure, batch->buffers[POWER], error) &&
             (sample >= survey->sample_count ||
              read_points(batch, &batch->source, pressure,
                          span_from(&batch->shop, batch->buffers[SOURCE_TRACE], sample), error));
    }
    return ok;
}

static Span slot_of(const Batch *batch, Buffer buffer, int64_t slot) {
    const Span span = batch->buffers[buffer];
    return span_from(&batch->shop, span, slot * batch->capacity * span.stride);
}

static bool copy_shots(const Batch *batch, Span to, Span from, int64_t count, Error *error) {
    const Workshop *shop = &batch->shop;
    const int64_t bytes = real_bytes(shop->survey);
    const StridedCopy copy = {.to = to.values,
                              .to_pitch = to.stride * bytes,
                              .from = from.values,
                              .from_pitch = from.stride * bytes,
                              .run_bytes = count * bytes,
                              .runs = shop->crew.shots};
    return shop->space->enqueue_copy(shop->memory, copy, error);
}

// The source's waves are at the segment's first frame, and the receivers' waves just after its last.
static bool image_segment(const Batch *batch, int64_t segment, Error *error) {
    const SurveyProblem *survey = batch->shop.survey;
    const int64_t stride = survey->steps_per_sample, first = segment * batch->replay.frames,
                  end = min_int64(first + batch->replay.frames, frame_count(survey));
    bool ok = true;
    for (int64_t frame = first; ok && frame < end; frame++)
        ok = (frame == first || advance_source_waves(batch, (frame - 1) * stride, frame * stride, error)) &&
             copy_shots(batch, slot_of(batch, FRAMES, frame - first), pressure_of(batch, SOURCE_WAVES, frame * stride),
                        batch->earth->layout.field_size, error);
    for (int64_t frame = end - 1; ok && frame >= first; frame--) {
        const Span sent = slot_of(batch, FRAMES, frame - first);
        ok = rewind_receiver_waves(batch, frame, error) &&
             add_product(batch, sent, rewound_pressure(batch, frame), batch->buffers[CORRELATION], error) &&
             add_product(batch, sent, sent, batch->buffers[POWER], error);
    }
    return ok;
}

// Checkpoints count from 1, and 0 is the state at rest.
static bool restore(const Batch *batch, int checkpoint, Error *error) {
    const Span waves = batch->buffers[SOURCE_WAVES];
    return checkpoint > 0 ? copy_shots(batch, waves, slot_of(batch, CHECKPOINTS, checkpoint - 1), waves.stride, error)
                          : batch->shop.kernels->clear(batch->shop.crew, waves.values,
                                                       batch->shop.crew.shots * waves.stride, error);
}

// Images segments `end - 1` down to `first`. The source's waves are at the start of that one, as the checkpoint is.
static bool image_segments(const Batch *batch, int64_t first, int64_t end, int checkpoint, Error *error) {
    const int64_t steps = batch->replay.frames * batch->shop.survey->steps_per_sample;
    const Span waves = batch->buffers[SOURCE_WAVES];
    while (end - first > 1) {
        const int64_t split = end - segments_after_checkpoint(end - first, batch->replay.checkpoints - checkpoint);
        if (!advance_source_waves(batch, first * steps, split * steps, error) ||
            (end - split > 1 &&
             !copy_shots(batch, slot_of(batch, CHECKPOINTS, checkpoint), waves, waves.stride, error)) ||
            !image_segments(batch, split, end, checkpoint + 1, error) || !restore(batch, checkpoint, error))
            return false;
        end = split;
    }
    return image_segment(batch, first, error);
}

bool run_task(const Batch *batch, Error *error) {
    switch (batch->shop.survey->task) {
    case TASK_MODEL: return model(batch, error);
    case TASK_BORN: return scatter(batch, error);
    case TASK_REVERSE: return reverse(batch, error);
    case TASK_MIGRATE: break;
    }
    return image_segments(batch, 0, divide_up(frame_count(batch->shop.survey), batch->replay.frames), 0, error);
}
