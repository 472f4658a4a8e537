// Passive tracers, and their sources as boxes of cells over ranges of steps.
#include "solvers/storm/parts.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 32 };

static bool check_name(const StormLoader *loader, const Setting *name) {
    const char *text = name->text;
    const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (isalpha((unsigned char)text[0]) && text[length] == '\0' && length <= LONGEST_NAME) return true;
    setting_fault(loader->faults, name, "must be a letter and then letters, digits or underscores, %d at most in all",
                  LONGEST_NAME);
    return false;
}

static double edge_of_cell(const StormLoader *loader, int axis, int64_t index) {
    const StormModel *model = &loader->storm->model;
    return axis == AXIS_Z ? model->faces[index] : loader->domain.low[axis] + (double)index * model->spacing[axis];
}

// The cells whose centres are within `reach` of a place, or else the one that holds it. Along z these are of zeta.
static bool find_cells(const StormLoader *loader, int axis, double place, double reach, StormSource *source) {
    const int64_t count = loader->storm->model.cells[axis];
    if (place < edge_of_cell(loader, axis, 0) || place > loader->domain.low[axis] + loader->domain.size[axis])
        return false;
    int64_t first = 0;
    while (first + 1 < count && edge_of_cell(loader, axis, first + 1) <= place) first++;
    int64_t end = first + 1;
    while (first > 0 &&
           (edge_of_cell(loader, axis, first - 1) + edge_of_cell(loader, axis, first)) / 2 >= place - reach)
        first--;
    while (end < count && (edge_of_cell(loader, axis, end) + edge_of_cell(loader, axis, end + 1)) / 2 <= place + reach)
        end++;
    source->first[axis] = first, source->end[axis] = end;
    return true;
}

// Sets the box, and the rate that gives the deck's kg/s.
static bool place_source(const StormLoader *loader, const Setting *item, StormSource *source) {
    const StormModel *model = &loader->storm->model;
    const Setting *position = setting_find(item, "position"), *extent = setting_find(item, "size");
    if (!require_each_axis(&loader->storm->grid, position, loader->faults) ||
        !require_each_axis(&loader->storm->grid, extent, loader->faults))
        return false;
    double place[AXIS_COUNT] = {0}, size[AXIS_COUNT] = {0};
    numbers_by_axis(position, place);
    numbers_by_axis(extent, size);
    source->rate = setting_real(item, "rate");
    source->end[AXIS_Y] = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (axis == AXIS_Y && !is_3d(model)) continue;
        const double ground = axis == AXIS_Z ? ground_height(model, (source->first[AXIS_X] + source->end[AXIS_X]) / 2,
                                                             (source->first[AXIS_Y] + source->end[AXIS_Y]) / 2)
                                             : 0;
        const double jacobian = 1 - ground / lid_height(model);
        if (!find_cells(loader, axis, place[axis] / jacobian, size[axis] / 2 / jacobian, source)) {
            setting_fault(loader->faults, position, "is outside the domain, which runs from %g to %g m along %c",
                          loader->domain.low[axis], loader->domain.low[axis] + loader->domain.size[axis] * jacobian,
                          "xyz"[axis]);
            return false;
        }
        source->rate /= edge_of_cell(loader, axis, source->end[axis]) - edge_of_cell(loader, axis, source->first[axis]);
    }
    return true;
}

// From `first` to `end`, in steps. A step that the release only partly covers takes its share of the rate.
static void add_periods(StormModel *model, StormSource *sources, StormSource source, double first, double end) {
    const double edges[] = {first, fmin(ceil(first), end), fmax(floor(end), fmin(ceil(first), end)), end},
                 rate = source.rate;
    for (int k = 0; k + 1 < COUNT_OF(edges); k++) {
        if (edges[k + 1] == edges[k]) continue;
        source.first_step = (int64_t)floor(edges[k]), source.end_step = (int64_t)ceil(edges[k + 1]);
        source.rate = rate * (edges[k + 1] - edges[k]) / (double)(source.end_step - source.first_step);
        sources[model->source_count++] = source;
    }
}

static bool load_source(const StormLoader *loader, const Setting *item, int scalar, StormSource *sources) {
    StormModel *model = &loader->storm->model;
    const Setting *stop = setting_find(item, "stop");
    const double dt = loader->storm->grid.clock.dt, start = setting_real(item, "start"), never = 2 * MAX_STEPS;
    StormSource source = {.scalar = scalar};
    if (!place_source(loader, item, &source)) return false;
    if (stop && stop->real <= start) {
        setting_fault(loader->faults, stop, "must be after the start at %g s", start);
        return false;
    }
    if (hypot(model->surface.grid_motion[AXIS_X], model->surface.grid_motion[AXIS_Y]) > 0) {
        setting_fault(loader->faults, item, "would move along with the grid; set grid_motion = 0");
        return false;
    }
    add_periods(model, sources, source, fmin(start / dt, never), stop ? fmin(stop->real / dt, never) : never);
    return true;
}

static bool load_tracer(const StormLoader *loader, const Setting *item, int index, StormSource *sources) {
    Tracer *tracer = &loader->setup->tracers[index];
    const Setting *releases = setting_find(item, "sources"), *puffs = setting_find(item, "puffs");
    *tracer = (Tracer){.name = setting_text(item, "name"),
                       .initial = setting_real(item, "initial"),
                       .has_sources = releases && releases->first};
    bool ok = check_name(loader, setting_find(item, "name")) && read_bubbles(loader, puffs, &tracer->puffs);
    FOR_EACH_CHILD(release, releases)
        ok &= load_source(loader, release, loader->storm->model.water_count + index, sources);
    return ok;
}

// A cell's own value would feed whatever reached an inflow side for ever. But vapour, and the cloud of a cloudy
// background, must stay in step with theta, which the ground and waves change beyond the side as they do inside it.
static bool set_inflow(const StormLoader *loader) {
    StormModel *model = &loader->storm->model;
    double *inflow = ARENA_NEW(loader->arena, double, storm_scalar_count(model) + 1);
    if (!inflow) return false;
    if (model->water_count > STORM_VAPOUR) inflow[STORM_VAPOUR] = STORM_AS_INSIDE;
    if (has_cloud(&loader->setup->background)) inflow[STORM_CLOUD] = STORM_AS_INSIDE;
    for (int k = 0; k < model->tracer_count; k++) inflow[model->water_count + k] = loader->setup->tracers[k].initial;
    model->inflow = inflow;
    return true;
}

bool load_tracers(StormLoader *loader) {
    StormModel *model = &loader->storm->model;
    const Setting *list = setting_find(loader->group, "tracers");
    int64_t releases = 0;
    FOR_EACH_CHILD(item, list)
        releases += setting_find(item, "sources") ? setting_find(item, "sources")->child_count : 0;
    StormSource *sources = ARENA_NEW(loader->arena, StormSource, 3 * releases + 1);
    loader->setup->tracers = ARENA_NEW(loader->arena, Tracer, (list ? list->child_count : 0) + 1);
    if (!loader->setup->tracers) return false;
    model->sources = sources;
    bool ok = true;
    FOR_EACH_CHILD(item, list) ok &= load_tracer(loader, item, model->tracer_count++, sources);
    return ok && set_inflow(loader);
}
