#include "solvers/stencil/stencil.h"

#include "solvers/grid/starts.h"
#include "solvers/stencil/sources.h"
#include "solvers/stencil/translate.h"
#include <inttypes.h>

// Below this many cells, a GPU needs a thread for each to be kept busy.
enum { SMALL_GRID_CELLS = 1 << 18 };

// One number serves every axis.
static double number_for_axis(const Setting *group, const char *key, int axis, double default_value) {
    double numbers[AXIS_COUNT] = {default_value};
    return numbers[setting_numbers(setting_find(group, key), AXIS_COUNT, numbers) > 1 ? axis : 0];
}

static bool read_grid(const StencilLoader *loader) {
    static const char *const names[] = {"x", "y", "z"};
    GridProblem *grid = &loader->stencil->grid;
    const Setting *group = loader->group;
    int64_t cells[AXIS_COUNT] = {1, 1, 1};
    int axis = 0;
    FOR_EACH_CHILD(length, setting_find(group, "cells")) {
        const double spacing = setting_find(group, "size") ? number_for_axis(group, "size", axis, 0) / length->real
                                                           : number_for_axis(group, "spacing", axis, 1);
        grid->axes[axis] = (Axis){.name = names[axis],
                                  .unit = "1",
                                  .start = number_for_axis(group, "origin", axis, 0) +
                                           (setting_integer(group, "centered") ? spacing / 2 : 0),
                                  .spacing = spacing,
                                  .direction = "XYZ"[axis]};
        cells[axis++] = length->integer;
    }
    loader->stencil->equations.dimensions = axis;
    Error error = {"a plane may have 2^30 cells at most; make z the longest axis"};
    return ((axis < AXIS_COUNT || cells[AXIS_X] * cells[AXIS_Y] <= 1 << 30) &&
            grid_set_size(grid, group, cells, (int)setting_find(group, "fields")->child_count, &error)) ||
           refuse_setting(loader, setting_find(group, "cells"), &error);
}

// A cell beyond a side needs its mirror image inside.
static bool check_reach(const StencilLoader *loader) {
    const Equations *equations = &loader->stencil->equations;
    for (int axis = 0; axis < equations->dimensions; axis++) {
        const int64_t reach =
            max_int64(program_reach(&equations->step, axis, false), program_reach(&equations->series, axis, false));
        if (equations->is_periodic[axis] || reach <= loader->stencil->grid.axes[axis].length) continue;
        setting_fault(loader->faults, setting_find(loader->group, "cells"),
                      "the equations reach %d cells along %c, so between sides it needs as many", (int)reach,
                      "xyz"[axis]);
        return false;
    }
    return true;
}

// By a sweep, or by --set, which has no line.
static bool is_changed(const Setting *setting) {
    return setting && (setting->is_overridden || setting->origin.line == 0);
}

// A misspelt name in a sweep or in --set makes a new constant or field that changes nothing.
static bool check_names_are_used(const StencilLoader *loader) {
    const Equations *equations = &loader->stencil->equations;
    for (int k = BUILT_IN_CONSTANTS; k < equations->constant_count; k++) {
        const Setting *setting = setting_find(setting_find(loader->group, "constants"), equations->constants[k].name);
        if (equations->constants[k].is_used) continue;
        if (is_changed(setting))
            return refuse_setting(loader, setting, &(Error){"no formula uses this constant; check its spelling"});
        setting_note(setting, "no formula uses the constant %s", setting->name);
    }
    for (int k = 0; k < equations->field_count; k++) {
        const StencilField *field = &equations->fields[k];
        if (field->result >= 0 || equations->step.variables[k].is_used || equations->series.variables[k].is_used)
            continue;
        bool is_new = field->setting->is_overridden;
        FOR_EACH_CHILD(member, field->setting) is_new |= member->is_overridden;
        if (is_new)
            return refuse_setting(loader, field->setting, &(Error){"no formula uses this field; check its spelling"});
    }
    return true;
}

static bool read_clock(const StencilLoader *loader, bool uses_time) {
    const Equations *equations = &loader->stencil->equations;
    GridProblem *grid = &loader->stencil->grid;
    Setting *dt = setting_find(loader->group, "dt");
    if (!dt && (uses_time || equations->constants[CONSTANT_DT].is_used || equations->integrator != INTEGRATOR_NONE))
        return refuse_setting(loader, loader->group,
                              &(Error){"\"dt\" is missing; add it as a number, or as a formula such as \"0.2*dx^2\""});
    const double step = equations->constants[CONSTANT_DT].value, limit = 1e29;
    if (dt && !(step >= 1e-30 && step <= limit)) {
        setting_fault(loader->faults, dt, "is %g, and must be from 1e-30 to 1e29", step);
        return false;
    }
    if (dt) dt->real = step; // of its formula
    const ClockRule rule = {.limit = limit, .usual_dt = step, .ending = ENDS_AFTER};
    grid->problem.time_unit = "1";
    return load_clock(loader->group, rule, loader->arena, loader->faults, &grid->problem, &grid->clock);
}

static double table_entry(TableKind kind, const Axis *axis, bool is_periodic, int64_t index) {
    const int64_t length = axis->length;
    const double place = (double)(is_periodic ? (index % length + length) % length : index);
    if (kind == TABLE_MIRROR_DISTANCE) return (2 * (index < 0 ? place : place - (double)length) + 1) * axis->spacing;
    return kind == TABLE_INDEX ? place : axis->start + place * axis->spacing;
}

static void add_table(const StencilLoader *loader, int table) {
    StencilProblem *stencil = loader->stencil;
    GridProblem *grid = &stencil->grid;
    const int axis = kernel_axis(&stencil->equations, table % AXIS_COUNT), slot = stencil->code.first_table + table;
    const int64_t count = grid->axes[axis].length + (int64_t)2 * TABLE_MARGIN;
    void *values = arena_alloc(loader->arena, count, element_size(grid->type));
    for (int64_t k = 0; values && k < count; k++)
        grid_store(grid, values, k,
                   table_entry((TableKind)(table / AXIS_COUNT), &grid->axes[axis], stencil->equations.is_periodic[axis],
                               k - TABLE_MARGIN));
    grid_add_shaped_field(grid, slot, count, 1, 1, FIELD_REPLICATED);
    grid->plan.fields[slot].start.source = values;
}

static void shape_scratch(StepContext *context, bool is_on_gpu) {
    const StencilCode *code = context->constants;
    if (!is_on_gpu)
        context->fields[code->scratch] = field_shaped(SCRATCH_ROW_CELLS, stencil_scratch_rows(code), context->threads,
                                                      context->fields->element_bytes);
}

// One read for each array, as deep as the kernels' deepest.
static void declare_reads(const StencilLoader *loader, int pass, const StencilKernel *kernels, int kernel_count) {
    const StencilCode *code = &loader->stencil->code;
    for (int slot = 0; slot < code->first_table; slot++) {
        int64_t reach = -1;
        for (const StencilKernel *kernel = kernels; kernel < kernels + kernel_count; kernel++) {
            for (const StencilRow *row = kernel->rows; row < kernel->rows + kernel->row_count; row++) {
                if (code->inputs[row->input].slot == slot) reach = max_int64(reach, max_int64(row->z, -row->z));
            }
        }
        if (reach > 0 || (reach == 0 && pass == PASS_QUANTITIES))
            grid_add_read(&loader->stencil->grid, pass, slot, code->odd_slots[slot], (int)reach, loader->arena);
    }
}

// Blocked steps need ghosts for all of their passes at once, so they are left to grids that are many times as long.
static void declare_blocked_steps(const StencilLoader *loader) {
    enum { LENGTHS_OF_GHOSTS = 12, DEEPEST = TABLE_MARGIN / 2 };
    StencilProblem *stencil = loader->stencil;
    StencilCode *code = &stencil->code;
    const int depth = BLOCKED_STEPS * code->pass_count * reach_of_passes(code, AXIS_Z);
    code->has_blocked_steps = stencil->equations.dimensions > 1 && depth <= DEEPEST &&
                              code->length[AXIS_Z] >= (int64_t)LENGTHS_OF_GHOSTS * depth &&
                              (code->length[AXIS_Y] == 1 || code->pass_count * reach_of_passes(code, AXIS_Y) <= 2);
    if (!code->has_blocked_steps) return;
    stencil->grid.problem.steps_per_cycle = BLOCKED_STEPS;
    for (int field = 0; field < stencil->equations.field_count; field++) {
        if (stencil->equations.fields[field].result >= 0)
            grid_add_read(&stencil->grid, PASS_BLOCKED_STEPS, field, code->odd_slots[field], depth, loader->arena);
    }
}

static bool plan_grid(const StencilLoader *loader, const CodeFacts *facts) {
    StencilProblem *stencil = loader->stencil;
    GridProblem *grid = &stencil->grid;
    const StencilCode *code = &stencil->code;
    if (!grid_begin(grid, code->scratch + 1, loader->arena)) return false;
    grid->plan.pass_count = code->pass_count;
    grid->plan.split =
        (Split){.axis = kernel_axis(&stencil->equations, AXIS_Z), .is_periodic = code->is_periodic[AXIS_Z]};
    grid->plan.shape_scratch = shape_scratch;
    for (int slot = 0; slot < code->first_table; slot++) grid_add_field(grid, slot);
    for (int table = 0; table < TABLE_COUNT; table++) {
        if (facts->uses_table[table]) add_table(loader, table);
    }
    for (int pass = 0; pass < code->pass_count; pass++) declare_reads(loader, pass, &code->kernels[pass], 1);
    declare_reads(loader, PASS_QUANTITIES, code->kernels + code->pass_count, code->quantity_count);
    declare_blocked_steps(loader);
    grid->constants = code;
    grid->kernels = (KernelFamily){.cpu = grid->type == ELEMENT_FLOAT64 ? stencil_cpu_double : stencil_cpu_single,
                                   .gpu = stencil_gpu};
    grid->kernels.cpu.reduced_count = grid->kernels.gpu.reduced_count = code->quantity_count;
    grid->bytes_per_cell = facts->values_moved * (double)element_size(grid->type);
    grid->operations_per_cell = facts->operations;
    return true;
}

// The fields that change come first, since validation looks for activity in the first array.
static bool add_arrays(const StencilLoader *loader) {
    StencilProblem *stencil = loader->stencil;
    const Equations *equations = &stencil->equations;
    int *next = stencil->fields_of_array = ARENA_NEW(loader->arena, int, equations->field_count);
    for (int k = 0; next && k < 2 * equations->field_count; k++) {
        const int field = k % equations->field_count;
        const bool is_state = equations->fields[field].result >= 0;
        if (is_state != (k == field)) continue;
        grid_add_array(&stencil->grid, equations->fields[field].name, "1",
                       is_state ? ROLE_OUTPUT | ROLE_STATE : ROLE_OUTPUT,
                       held_in(field, stencil->code.odd_slots[field]));
        *next++ = field;
    }
    return loader->arena->failed_bytes == 0;
}

bool compile_equations(const StencilLoader *loader, CodeFacts *facts) {
    StencilProblem *stencil = loader->stencil;
    const Setting *rates = setting_find(loader->group, "rates");
    stencil->grid.arena = loader->arena;
    if (!read_grid(loader) || !read_equations(loader) || !read_series(loader) || !check_reach(loader) ||
        !check_names_are_used(loader))
        return false;
    Error error;
    return (generate_code(&stencil->grid, &stencil->equations, loader->arena, &stencil->code, facts, &error) ||
            refuse_setting(loader, rates ? rates : setting_find(loader->group, "step"), &error)) &&
           read_clock(loader, facts->uses_time);
}

Problem *stencil_load(Setting *group, Precision precision, Arena *arena, Faults *faults) {
    StencilProblem *stencil = ARENA_NEW(arena, StencilProblem, 1);
    if (!stencil) return NULL;
    Problem *problem = &stencil->grid.problem;
    problem->precision = precision;
    const StencilLoader loader = {.stencil = stencil, .group = group, .arena = arena, .faults = faults};
    Arena scratch = {0};
    CodeFacts facts;
    const bool ok = compile_equations(&loader, &facts) && plan_grid(&loader, &facts) && add_arrays(&loader) &&
                    set_starts(&loader, &scratch) && grid_finish(&stencil->grid, group, faults);
    arena_free(&scratch);
    if (!ok) return NULL;
    setting_or(arena, group, "variant", problem->site_count < SMALL_GRID_CELLS ? "plain" : "tuned");
    problem->variant = (int)setting_integer(group, "variant");
    problem->c_source = stencil->code.c_source;
    problem->cuda_source = stencil->code.cuda_sources[problem->variant];
    if (stencil->equations.dimensions == 1) problem->unsplit_because = "a 1-D grid is a single row";
    const int fields = stencil->equations.field_count, passes = stencil->code.pass_count;
    problem->headline =
        arena_format(arena, "%d field%s on %s cells, %" PRId64 " steps of %d pass%s", fields, fields == 1 ? "" : "s",
                     grid_size_text(&stencil->grid).text, problem->step_count, passes, passes == 1 ? "" : "es");
    return problem;
}
