// Sources and receivers, at any place in the model.
#include "solvers/wave/parts.h"

// An instance keeps this many steps of the traces, within half of what the pressure takes.
enum { SHORTEST_RING = 64, LONGEST_RING = 4096, MAX_RECEIVERS = 10000000 };
#define MAX_TRACE_VALUES 1e15 // so that their bytes can be counted in 64 bits

static bool read_position(const WaveLoader *loader, const Setting *list, double position[AXIS_COUNT]) {
    if (!require_each_axis(&loader->wave->grid, list, loader->faults)) return false;
    numbers_by_axis(list, position);
    return require_in_model(loader, list, "", position);
}

bool load_sources(WaveLoader *loader) {
    WaveProblem *wave = loader->wave;
    const Setting *list = setting_find(loader->group, "sources");
    WaveSource *sources = ARENA_NEW(loader->arena, WaveSource, list ? list->child_count + 1 : 1);
    if (!sources) return false;
    const int64_t faults_before = loader->faults->count;
    FOR_EACH_CHILD(item, list) {
        double position[AXIS_COUNT] = {0};
        if (!read_position(loader, setting_find(item, "position"), position)) continue;
        if (is_on_free_surface(wave, position))
            setting_fault(loader->faults, item, "is on the free surface, where it would be silent; give it some depth");
        const double frequency = setting_real(item, "frequency");
        sources[wave->constants.source_count++] =
            (WaveSource){footprint_at(wave, position), setting_real(item, "amplitude"), frequency,
                         setting_real_or(loader->arena, item, "delay", 1.5 / frequency)};
    }
    wave->sources = sources;
    grid_add_bytes(&wave->grid, WAVE_SOURCES, sources, wave->constants.source_count * (int64_t)sizeof *sources);
    return loader->faults->count == faults_before;
}

static void add_traces(WaveProblem *wave, double *const positions[AXIS_COUNT]) {
    static const char *const names[AXIS_COUNT] = {"receiver_x", "receiver_y", "receiver_z"};
    GridProblem *grid = &wave->grid;
    Problem *problem = &grid->problem;
    const int64_t count = wave->constants.receiver_count;
    const Axis receiver = {"receiver", count, .unit = "1", .spacing = 1};
    problem->series_depth = min_int64(max_int64(problem->site_count / (2 * count), SHORTEST_RING), LONGEST_RING);
    grid_add_shaped_field(grid, WAVE_TRACES, count, problem->series_depth, 1, FIELD_MERGED);
    const Axis time = {"trace_time", problem->step_count + 1, .unit = "s", .spacing = grid->clock.dt};
    grid_add_shaped_array(grid, (ArrayInfo){"traces", "Pa", grid->type, 2, {time, receiver}, ROLE_SERIES},
                          held_in(WAVE_TRACES, WAVE_TRACES));
    for (int axis = 0; axis < AXIS_COUNT; axis += wave->constants.is_3d ? 1 : 2)
        grid_add_shaped_array(
            grid, (ArrayInfo){names[axis], "m", ELEMENT_FLOAT64, 1, {receiver}, .constant = positions[axis]},
            held_in(0, 0));
}

bool load_receivers(WaveLoader *loader) {
    WaveProblem *wave = loader->wave;
    const Setting *list = setting_find(loader->group, "receivers");
    int64_t count = 0;
    FOR_EACH_CHILD(item, list) count += max_int64(1, setting_integer(item, "count"));
    if (count > MAX_RECEIVERS)
        setting_fault(loader->faults, list, "are more than %d; write frames instead", MAX_RECEIVERS);
    if (count == 0 || count > MAX_RECEIVERS) return count == 0;
    const double trace_values = (double)count * (double)(wave->grid.problem.step_count + 1);
    if (trace_values > MAX_TRACE_VALUES) {
        setting_fault(loader->faults, list, "would record %.3g values, and the most is %g; use fewer, or a shorter run",
                      trace_values, MAX_TRACE_VALUES);
        return false;
    }
    double *positions[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) positions[axis] = ARENA_NEW(loader->arena, double, count);
    Footprint *receivers = ARENA_NEW(loader->arena, Footprint, count);
    if (!receivers) return false;
    bool has_deaf = false;
    FOR_EACH_CHILD(item, list) {
        const int64_t in_line = max_int64(1, setting_integer(item, "count"));
        double from[AXIS_COUNT] = {0}, to[AXIS_COUNT] = {0}, position[AXIS_COUNT];
        if (!read_position(loader, setting_find(item, "position"), from) ||
            (in_line > 1 && !read_position(loader, setting_find(item, "to"), to)))
            continue;
        for (int64_t k = 0; k < in_line; k++) {
            const int64_t index = wave->constants.receiver_count++;
            for (int axis = 0; axis < AXIS_COUNT; axis++)
                positions[axis][index] = position[axis] =
                    from[axis] + (k ? (to[axis] - from[axis]) * (double)k / (double)(in_line - 1) : 0);
            receivers[index] = footprint_at(wave, position);
            has_deaf |= is_on_free_surface(wave, position);
        }
    }
    if (wave->constants.receiver_count < count) return false;
    if (has_deaf) setting_note(loader->group, "a receiver on the free surface records zero; give it some depth");
    wave->receivers = receivers;
    grid_add_bytes(&wave->grid, WAVE_RECEIVERS, receivers, count * (int64_t)sizeof *receivers);
    add_traces(wave, positions);
    return true;
}
