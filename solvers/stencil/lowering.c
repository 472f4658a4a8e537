#include "solvers/stencil/lowering.h"

#include "solvers/stencil/translate.h"
#include <stdlib.h>

typedef struct {
    Lowering *lowering;
    Graph *graph;
    Arena *arena;  // for what the code keeps
    Node **fields; // a read of each field's present value
    int pass;
} Builder;

static Translator translator_at(const Builder *builder, double stage) {
    const Lowering *lowering = builder->lowering;
    return (Translator){
        .graph = builder->graph, .grid = lowering->grid, .equations = lowering->equations, .stage = stage};
}

static int add_rule(Builder *builder, Node *rule) {
    Lowering *lowering = builder->lowering;
    for (int k = 0; k < lowering->rule_count; k++) {
        if (lowering->rules[k] == rule) return k;
    }
    Node **rules =
        (Node **)arena_extend(builder->graph->arena, (void *)lowering->rules, lowering->rule_count, sizeof(Node *));
    if (!rules) return 0;
    lowering->rules = rules;
    rules[lowering->rule_count] = rule;
    return lowering->rule_count++;
}

// A value with the sides of a field.
static Node *read_value(Builder *builder, int value, int field, double stage) {
    Lowering *lowering = builder->lowering;
    StencilCode *code = lowering->code;
    const Translator translator = translator_at(builder, 0);
    StencilInput input = {.stage = stage};
    for (int k = 0; k < 2 * AXIS_COUNT; k++) {
        const Side side = lowering->equations->fields[field].sides[k / 2][k % 2];
        input.rules[kernel_axis(lowering->equations, k / 2)][k % 2] =
            side.kind == SIDE_PERIODIC ? -1 : add_rule(builder, translate_side(&translator, side, k / 2, k % 2));
    }
    StencilInput *inputs = arena_extend(builder->arena, code->inputs, code->input_count, sizeof input);
    int *values = arena_extend(builder->graph->arena, lowering->value_of_input, code->input_count, sizeof(int));
    if (!inputs || !values) return &builder->graph->zero;
    code->inputs = inputs, lowering->value_of_input = values;
    inputs[code->input_count] = input, values[code->input_count] = value;
    return graph_leaf(builder->graph, OP_READ, code->input_count++, 0);
}

static Value *value_read_by(const Lowering *lowering, const Node *read) {
    return &lowering->values[lowering->value_of_input[read->id]];
}

// Room was made for every value.
static int add_value(Lowering *lowering, Node *definition) {
    lowering->values[lowering->value_count] =
        (Value){.definition = definition, .pass = -1, .last_read = -1, .last_offset_read = -1, .slot = -1};
    return lowering->value_count++;
}

// A plain copy makes no new value.
static void assign(Builder *builder, int field, Node *definition, double stage) {
    Lowering *lowering = builder->lowering;
    const bool is_copy = definition->op == OP_READ && !has_offset(definition);
    lowering->last_values[field] = is_copy ? lowering->value_of_input[definition->id] : add_value(lowering, definition);
    builder->fields[field] = read_value(builder, lowering->last_values[field], field, stage);
}

// Returns what each variable is, or NULL if the arena has failed.
static Node **run_program(Builder *builder, const Program *program, double stage) {
    Translator translator = translator_at(builder, stage);
    translator.variables = ARENA_NEW(builder->graph->arena, Node *, program->count);
    for (int k = 0; translator.variables && k < program->count; k++) {
        const Variable *variable = &program->variables[k];
        Node *node = variable->definition ? translate(&translator, variable->definition) : NULL;
        if (node && variable->field >= 0) assign(builder, variable->field, node, stage);
        translator.variables[k] = variable->field >= 0 ? builder->fields[variable->field] : node;
    }
    return translator.variables;
}

// Stage k is at `time` in the step. With the rate r there, the next stage's state is
//   (1 - weight) start + weight (state + dt r)                    for Euler's, and Shu and Osher's
//   start + next_time dt r, while weight dt r is added to a sum   for the classical method.
typedef struct {
    double time, weight;
} Stage;

// The entry after a scheme's last stage has the step's end.
static const Stage schemes[][5] = {
    [INTEGRATOR_EULER] = {{0, 1}, {1}},
    [INTEGRATOR_RK3] = {{0, 1}, {1, 1.0 / 4}, {0.5, 2.0 / 3}, {1}},
    [INTEGRATOR_RK4] = {{0, 1.0 / 6}, {0.5, 1.0 / 3}, {0.5, 1.0 / 3}, {1, 1.0 / 6}, {1}},
};

static Node *add_rate(const Builder *builder, Node *base, double share_of_step, Node *rate) {
    Graph *graph = builder->graph;
    Node *dt = graph_leaf(graph, OP_CONSTANT, CONSTANT_DT, builder->lowering->code->dt);
    return graph_node(graph, OP_MULTIPLY_ADD,
                      graph_node(graph, OP_MULTIPLY, graph_number(graph, share_of_step), dt, NULL), rate, base);
}

// The weights act on changes, so their rounding cannot make a total drift.
static Node *next_state(Builder *builder, int field, int stage, Node *rate, Node *start, Node **sum) {
    Graph *graph = builder->graph;
    const Integrator integrator = builder->lowering->equations->integrator;
    const Stage *own = &schemes[integrator][stage];
    if (integrator != INTEGRATOR_RK4) {
        if (stage == 0) return add_rate(builder, start, 1, rate);
        Node *change = add_rate(builder, graph_node(graph, OP_SUBTRACT, builder->fields[field], start, NULL), 1, rate);
        return graph_node(graph, OP_MULTIPLY_ADD, graph_number(graph, own->weight), change, start);
    }
    Node *change = add_rate(builder, stage == 0 ? graph_number(graph, 0) : *sum, own->weight, rate);
    if (stage == stage_count(integrator) - 1) return graph_node(graph, OP_ADD, start, change, NULL);
    *sum = read_value(builder, add_value(builder->lowering, change), field, 0);
    return add_rate(builder, start, own[1].time, rate);
}

static void integrate(Builder *builder) {
    const Equations *equations = builder->lowering->equations;
    Node *starts[MAX_NAMED_MEMBERS] = {0}, *sums[MAX_NAMED_MEMBERS] = {0};
    for (int stage = 0; stage < stage_count(equations->integrator); stage++) {
        const Stage *own = &schemes[equations->integrator][stage];
        Node **variables = run_program(builder, &equations->step, own->time);
        for (int field = 0; variables && field < equations->field_count; field++) {
            const int rate = equations->fields[field].result;
            if (stage == 0) starts[field] = builder->fields[field];
            if (rate >= 0) {
                assign(builder, field, next_state(builder, field, stage, variables[rate], starts[field], &sums[field]),
                       own[1].time);
            } else {
                builder->fields[field] = read_value(builder, field, field, own[1].time);
            }
        }
    }
}

static Listing list_one(const Builder *builder, Node *node) {
    return list_graph(builder->graph, &node, 1, QUEUE_NOTHING, 1);
}

#define FOR_EACH_READ(read, listing)                                                                                   \
    for (const Line *read = (listing).lines; read < (listing).lines + (listing).count; read++)                         \
        if (read->node->op == OP_READ)

static void find_needed_values(const Builder *builder) {
    Lowering *lowering = builder->lowering;
    for (int k = 0; k < lowering->equations->field_count; k++)
        lowering->values[lowering->last_values[k]].is_needed = true;
    for (int k = lowering->value_count - 1; k >= lowering->equations->field_count; k--) {
        if (!lowering->values[k].is_needed) continue;
        const Listing listing = list_one(builder, lowering->values[k].definition);
        FOR_EACH_READ(read, listing) value_read_by(lowering, read->node)->is_needed = true;
    }
}

static Node *use_within_pass(void *context, Node *leaf) {
    const Builder *builder = context;
    Value *value = leaf->op == OP_READ ? value_read_by(builder->lowering, leaf) : NULL;
    if (!value) return leaf;
    if (value->pass == builder->pass) return value->definition;
    value->last_read = builder->pass;
    if (has_offset(leaf)) value->last_offset_read = builder->pass;
    return leaf;
}

// Afterwards its definition reads only what earlier passes have stored.
static void place_in_pass(Builder *builder, Value *value) {
    const Listing listing = list_one(builder, value->definition);
    FOR_EACH_READ(read, listing)
    builder->pass += has_offset(read->node) && value_read_by(builder->lowering, read->node)->pass == builder->pass;
    value->definition = graph_replace(builder->graph, value->definition, use_within_pass, builder);
    value->pass = builder->pass;
}

// A field that ends as a copy of another needs an array of its own, unless the two can trade theirs.
static void copy_shared_values(Builder *builder) {
    Lowering *lowering = builder->lowering;
    const int field_count = lowering->equations->field_count;
    for (int field = 0; field < field_count; field++) {
        const int last = lowering->last_values[field];
        bool is_shared = last < field_count && last != field && newer_level_of(lowering, field) < 0;
        for (int other = 0; last >= field_count && other < field; other++)
            is_shared |= lowering->last_values[other] == last;
        if (!is_shared) continue;
        Value *source = &lowering->values[last];
        const int copy =
            add_value(lowering, source->definition ? source->definition : read_value(builder, last, field, 0));
        lowering->values[copy].pass = (int)max_int64(source->pass, 0);
        lowering->values[copy].is_needed = true;
        if (!source->definition) source->last_read = (int)max_int64(source->last_read, 0);
        lowering->last_values[field] = copy;
    }
}

static void add_row(const Builder *builder, StencilKernel *kernel, const Node *read) {
    const int *offset = read->offset;
    int k = 0;
    while (k < kernel->row_count && (kernel->rows[k].input != read->id || kernel->rows[k].y != offset[AXIS_Y] ||
                                     kernel->rows[k].z != offset[AXIS_Z]))
        k++;
    if (k == kernel->row_count) {
        StencilRow *rows = arena_extend(builder->arena, kernel->rows, k, sizeof *rows);
        if (!rows) return;
        kernel->rows = rows;
        rows[kernel->row_count++] = (StencilRow){.input = read->id, .y = offset[AXIS_Y], .z = offset[AXIS_Z]};
    }
    kernel->rows[k].reach = (int)max_int64(kernel->rows[k].reach, abs(offset[AXIS_X]));
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        kernel->reach[axis] = (int)max_int64(kernel->reach[axis], abs(offset[axis]));
}

static void note_leaves(CodeFacts *facts, Listing listing) {
    for (const Line *line = listing.lines; line < listing.lines + listing.count; line++) {
        if (line->node->op == OP_TABLE) facts->uses_table[line->node->id] = true;
        facts->uses_time |= line->node->op == OP_TIME;
    }
}

static Listing describe_kernel(const Builder *builder, StencilKernel *kernel, Node *const *results) {
    const Listing listing = list_graph(builder->graph, results, kernel->result_count, QUEUE_NOTHING, 1);
    builder->graph->is_too_large |= listing.count > MAX_LINES;
    if (builder->graph->is_too_large) return (Listing){0};
    FOR_EACH_READ(read, listing) add_row(builder, kernel, read->node);
    note_leaves(&builder->lowering->facts, listing);
    return listing;
}

static void count_work(Lowering *lowering, StencilKernel *kernel, Listing listing) {
    const StencilCode *code = lowering->code;
    for (int slot = 0; slot < code->first_table; slot++) {
        bool is_read = false;
        for (int k = 0; k < kernel->row_count; k++) is_read |= code->inputs[kernel->rows[k].input].slot == slot;
        for (int k = 0; k < kernel->result_count; k++) kernel->is_in_place |= is_read && kernel->results[k] == slot;
        lowering->facts.values_moved += is_read;
    }
    lowering->facts.values_moved += kernel->result_count;
    for (const Line *line = listing.lines; line < listing.lines + listing.count; line++)
        lowering->facts.operations += operand_count(line->node) == 0 ? 0 : line->node->op == OP_MULTIPLY_ADD ? 2 : 1;
}

static void make_pass(const Builder *builder, int pass) {
    Lowering *lowering = builder->lowering;
    StencilKernel *kernel = &lowering->code->kernels[pass];
    Node **results = lowering->results[pass] = ARENA_NEW(builder->graph->arena, Node *, lowering->code->first_table);
    kernel->results = ARENA_NEW(builder->arena, int, lowering->code->first_table);
    if (!results || !kernel->results) return;
    for (const Value *value = lowering->values; value < lowering->values + lowering->value_count; value++) {
        if (value->pass != pass || value->slot < 0) continue;
        results[kernel->result_count] = value->definition;
        kernel->results[kernel->result_count++] = value->slot;
    }
    count_work(lowering, kernel, describe_kernel(builder, kernel, results));
}

static void make_quantities(const Builder *builder, Node **variables) {
    Lowering *lowering = builder->lowering;
    StencilCode *code = lowering->code;
    for (int k = 0; k < code->quantity_count; k++) {
        const int index = code->pass_count + k;
        lowering->results[index] = &variables[lowering->equations->quantities[k]];
        code->kernels[index].result_count = 1;
        describe_kernel(builder, &code->kernels[index], lowering->results[index]);
    }
}

// A step can be put inside the next as a temporary is, if it is one pass that meets no side and trades no arrays. That
// repeats work around each thread's cells, so it pays only for a short reach.
static bool may_take_two_steps(const Builder *builder) {
    const Lowering *lowering = builder->lowering;
    const Equations *equations = lowering->equations;
    bool may = builder->pass == 0 && equations->dimensions > 1;
    for (int axis = 0; axis < equations->dimensions; axis++)
        may &= equations->is_periodic[axis] && program_reach(&equations->step, axis, true) <= 4 - equations->dimensions;
    for (int field = 0; field < equations->field_count; field++) {
        const Node *last = lowering->values[lowering->last_values[field]].definition;
        may &= !changes(lowering, field) || (last && !last->is_uniform);
    }
    return may;
}

static Node *use_earlier_step(void *context, Node *leaf) {
    Lowering *lowering = context;
    if (leaf->op == OP_TIME) return graph_leaf(&lowering->graph, OP_TIME, 0, leaf->value + 1);
    if (leaf->op != OP_READ || !changes(lowering, lowering->value_of_input[leaf->id])) return leaf;
    Node *earlier = lowering->values[lowering->last_values[lowering->value_of_input[leaf->id]]].definition;
    return graph_shift(&lowering->graph, earlier, leaf->offset[AXIS_X], leaf->offset[AXIS_Y], leaf->offset[AXIS_Z]);
}

static void make_two_steps(const Builder *builder) {
    enum { MAX_OPERATIONS_OF_STEP = 100 };
    Lowering *lowering = builder->lowering;
    const StencilKernel *step = lowering->code->kernels;
    if (lowering->facts.operations > MAX_OPERATIONS_OF_STEP) return;
    Node **results = lowering->two_step_results = ARENA_NEW(builder->graph->arena, Node *, step->result_count);
    if (!results) return;
    for (int k = 0; k < step->result_count; k++)
        results[k] = graph_replace(builder->graph, lowering->results[0][k], use_earlier_step, lowering);
    lowering->code->two_steps = (StencilKernel){.results = step->results, .result_count = step->result_count};
    describe_kernel(builder, &lowering->code->two_steps, results);
}

// Returns what each variable of the series is, or NULL on failure.
static Node **translate_programs(Builder *builder) {
    Lowering *lowering = builder->lowering;
    const Equations *equations = lowering->equations;
    Arena *scratch = builder->graph->arena;
    lowering->values = ARENA_NEW(scratch, Value, 9 * equations->field_count + equations->step.count);
    lowering->last_values = ARENA_NEW(scratch, int, equations->field_count);
    builder->fields = ARENA_NEW(scratch, Node *, equations->field_count);
    if (!builder->fields) return NULL;
    for (int field = 0; field < equations->field_count; field++) {
        lowering->last_values[field] = add_value(lowering, NULL);
        builder->fields[field] = read_value(builder, field, field, 0);
    }
    Node **series = run_program(builder, &equations->series, 0);
    if (equations->integrator == INTEGRATOR_NONE) {
        run_program(builder, &equations->step, 0);
    } else {
        integrate(builder);
    }
    return series;
}

bool lower_equations(Lowering *lowering, Arena *arena, Error *error) {
    StencilCode *code = lowering->code;
    Builder builder = {.lowering = lowering, .graph = &lowering->graph, .arena = arena};
    Node **series = translate_programs(&builder);
    if (!graph_ok(builder.graph, error) || !arena_ok(arena, error)) return false;
    find_needed_values(&builder);
    for (int k = lowering->equations->field_count; k < lowering->value_count; k++) {
        if (lowering->values[k].is_needed) place_in_pass(&builder, &lowering->values[k]);
    }
    copy_shared_values(&builder);
    const bool takes_two_steps = may_take_two_steps(&builder);
    assign_slots(lowering, !takes_two_steps, arena);
    for (int k = 0; k < code->input_count; k++)
        code->inputs[k].slot = lowering->values[lowering->value_of_input[k]].slot;
    code->pass_count = builder.pass + 1;
    code->quantity_count = lowering->equations->quantity_count;
    code->kernels = ARENA_NEW(arena, StencilKernel, code->pass_count + code->quantity_count);
    lowering->results = ARENA_NEW(builder.graph->arena, Node **, code->pass_count + code->quantity_count);
    if (!graph_ok(builder.graph, error) || !arena_ok(arena, error)) return false;
    for (int pass = 0; pass < code->pass_count; pass++) make_pass(&builder, pass);
    make_quantities(&builder, series);
    for (int k = 0; k < lowering->rule_count; k++)
        note_leaves(&lowering->facts, list_one(&builder, lowering->rules[k]));
    if (takes_two_steps && graph_ok(builder.graph, error) && arena_ok(arena, error)) make_two_steps(&builder);
    return graph_ok(builder.graph, error) && arena_ok(arena, error);
}
