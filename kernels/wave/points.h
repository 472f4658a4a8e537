// Sources and receivers.
#pragma once

#include "kernels/wave/stencil.h"

typedef struct {
    const WaveSource *sources;
    const Footprint *receivers;
    int64_t source_count, receiver_count;
    Field traces;
    double dt, dt_squared_per_volume;
} Points;

static inline Points points_of(const StepContext *context) {
    const WaveConstants *constants = (const WaveConstants *)context->constants;
    const double *spacing = constants->spacing;
    const Points points = {(const WaveSource *)context->fields[WAVE_SOURCES].values,
                           (const Footprint *)context->fields[WAVE_RECEIVERS].values,
                           constants->source_count,
                           constants->receiver_count,
                           context->fields[WAVE_TRACES],
                           context->dt,
                           context->dt * context->dt / (spacing[AXIS_X] * spacing[AXIS_Y] * spacing[AXIS_Z])};
    return points;
}

POINTWISE int node_count(const Footprint *footprint) {
    return footprint->count[AXIS_X] * footprint->count[AXIS_Y] * footprint->count[AXIS_Z];
}

typedef struct {
    int64_t cell; // in a field
    double weight;
} Node;

POINTWISE Node node_of(const Footprint *footprint, const Field *grid, int index) {
    const int i = index % footprint->count[AXIS_X], row = index / footprint->count[AXIS_X];
    const int j = row % footprint->count[AXIS_Y], k = row / footprint->count[AXIS_Y];
    const Node node = {((footprint->first[AXIS_Z] + k) * grid->ny + footprint->first[AXIS_Y] + j) * grid->pitch +
                           footprint->first[AXIS_X] + i,
                       footprint->weights[AXIS_X][i] * footprint->weights[AXIS_Y][j] * footprint->weights[AXIS_Z][k]};
    return node;
}

// Adds to nodes `first`, `first + stride` and so on of the source's footprint.
POINTWISE void inject(const View *view, const Points *points, const WaveSource *source, int64_t step, int first,
                      int stride) {
    const double phase = M_PI * source->frequency * ((double)step * points->dt - source->delay),
                 squared = phase * phase;
    const double push = points->dt_squared_per_volume * source->amplitude * (1 - 2 * squared) * exp(-squared);
    for (int index = first; index < node_count(&source->footprint); index += stride) {
        const Node node = node_of(&source->footprint, &view->grid, index);
        const double speed = view->speed[node.cell];
        view->next[node.cell] += (Real)(push * node.weight * speed * speed);
    }
}

// Likewise, a part of a receiver's reading.
POINTWISE double partial_reading(const View *view, const Footprint *receiver, int first, int stride) {
    double sum = 0;
    for (int index = first; index < node_count(receiver); index += stride) {
        const Node node = node_of(receiver, &view->grid, index);
        sum += node.weight * view->now[node.cell];
    }
    return sum;
}

POINTWISE Real *trace_row(const Points *points, int64_t step) {
    return (Real *)points->traces.values + step % points->traces.ny * points->traces.pitch;
}
