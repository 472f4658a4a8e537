#include "solvers/stencil/graph.h"

#include "solvers/stencil/arithmetic.h"
#include <string.h>

enum { BUCKET_BITS = 13 };
enum { SHIFT_MARK, REPLACE_MARK };

void graph_begin(Graph *graph, Arena *arena) {
    *graph = (Graph){.arena = arena,
                     .buckets = ARENA_NEW(arena, Node *, 1 << BUCKET_BITS),
                     .zero = {.op = OP_NUMBER, .is_uniform = true}};
}

bool graph_ok(const Graph *graph, Error *error) {
    if (!graph->is_too_large) return arena_ok(graph->arena, error);
    return FAIL(error, "with its temporaries written out at every offset it is too large to compile; make some of "
                       "them fields, which are worked out once");
}

static uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// A constant is known by its id and not its value, so that the jobs of a sweep have the same source.
static uint64_t value_in_key(const Node *node) {
    return node->op == OP_NUMBER || node->op == OP_TIME ? bits_of(node->value) : 0;
}

static Node **bucket_of(const Graph *graph, const Node *node) {
    const uint64_t factor = 0x9E3779B97F4A7C15;
    uint64_t hash = (value_in_key(node) + node->op) * factor + (uint64_t)node->id;
    for (int k = 0; k < 3; k++)
        hash = ((hash ^ hash >> 32) * factor + (uintptr_t)node->operands[k]) * factor + (uint64_t)node->offset[k];
    return &graph->buckets[hash * factor >> (64 - BUCKET_BITS)];
}

static bool is_same(const Node *a, const Node *b) {
    return a->op == b->op && a->id == b->id && value_in_key(a) == value_in_key(b) &&
           memcmp((const void *)a->operands, (const void *)b->operands, sizeof a->operands) == 0 &&
           memcmp(a->offset, b->offset, sizeof a->offset) == 0;
}

static Node *intern(Graph *graph, const Node *wanted) {
    graph->is_too_large |= graph->count == MAX_NODES || wanted->height > MAX_HEIGHT;
    if (graph->is_too_large || graph->arena->failed_bytes != 0) return &graph->zero;
    Node **bucket = bucket_of(graph, wanted);
    for (Node *node = *bucket; node; node = node->next_in_bucket) {
        if (is_same(node, wanted)) return node;
    }
    Node *node = ARENA_NEW(graph->arena, Node, 1);
    if (!node) return &graph->zero;
    *node = *wanted;
    node->next_in_bucket = *bucket;
    graph->count++;
    return *bucket = node;
}

static Node leaf_of(Op op, int id, double value) {
    return (Node){.op = op,
                  .id = id,
                  .value = value,
                  .is_uniform = op == OP_NUMBER || op == OP_CONSTANT,
                  .has_reads = op == OP_READ,
                  .varies_along_x = op == OP_READ || (op == OP_TABLE && id % AXIS_COUNT == AXIS_X)};
}

Node *graph_leaf(Graph *graph, Op op, int id, double value) {
    const Node leaf = leaf_of(op, id, value);
    return intern(graph, &leaf);
}

Node *graph_number(Graph *graph, double value) { return graph_leaf(graph, OP_NUMBER, 0, value); }

Node *graph_node(Graph *graph, Op op, Node *a, Node *b, Node *c) {
    if (op == OP_MULTIPLY && (is_number(a, 1) || is_number(b, 1))) return is_number(a, 1) ? b : a;
    if (op == OP_MULTIPLY_ADD && is_number(a, 1)) return graph_node(graph, OP_ADD, b, c, NULL);
    Node node = {.op = op, .operands = {a, b, c}, .is_uniform = true};
    bool is_of_numbers = true;
    double of[3] = {0};
    for (int k = 0; k < 3 && node.operands[k]; k++) {
        const Node *operand = node.operands[k];
        node.is_uniform &= operand->is_uniform;
        node.has_reads |= operand->has_reads;
        node.varies_along_x |= operand->varies_along_x;
        node.height = (int)max_int64(node.height, operand->height + 1);
        is_of_numbers &= operand->op == OP_NUMBER;
        of[k] = operand->value;
    }
    if (node.is_uniform) node.value = apply_op(op, of[0], of[1], of[2]);
    return is_of_numbers && !is_truth(op) && isfinite(node.value) ? graph_number(graph, node.value)
                                                                  : intern(graph, &node);
}

typedef struct {
    Graph *graph;
    int mark, stamp;
    Node *(*replace)(void *context, Node *leaf);
    void *context;
} Rewrite;

static Node *rewrite(const Rewrite *how, Node *node) {
    if (!node || node->is_uniform) return node;
    if (node->marks[how->mark].stamp == how->stamp) return node->marks[how->mark].image;
    Node *operands[3];
    for (int k = 0; k < 3; k++) operands[k] = rewrite(how, node->operands[k]);
    Node *image = operands[0] ? graph_node(how->graph, node->op, operands[0], operands[1], operands[2])
                              : how->replace(how->context, node);
    node->marks[how->mark].stamp = how->stamp;
    return node->marks[how->mark].image = image;
}

Node *graph_replace(Graph *graph, Node *node, Node *(*replace)(void *context, Node *leaf), void *context) {
    const Rewrite how = {
        .graph = graph, .mark = REPLACE_MARK, .stamp = ++graph->stamp, .replace = replace, .context = context};
    return rewrite(&how, node);
}

typedef struct {
    Graph *graph;
    int by[AXIS_COUNT];
} Shift;

static Node *shift_leaf(void *context, Node *leaf) {
    const Shift *shift = context;
    Node moved = leaf_of(leaf->op, leaf->id, leaf->value);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (leaf->op == OP_READ || (leaf->op == OP_TABLE && leaf->id % AXIS_COUNT == axis))
            moved.offset[axis] = leaf->offset[axis] + shift->by[axis];
    }
    return intern(shift->graph, &moved);
}

Node *graph_shift(Graph *graph, Node *node, int x, int y, int z) {
    if (x == 0 && y == 0 && z == 0) return node;
    Shift shift = {.graph = graph, .by = {x, y, z}};
    const Rewrite how = {
        .graph = graph, .mark = SHIFT_MARK, .stamp = ++graph->stamp, .replace = shift_leaf, .context = &shift};
    return rewrite(&how, node);
}

int graph_parameter(Graph *graph, Node *node) {
    if (node->parameter > 0) return node->parameter - 1;
    Node **parameters =
        (Node **)arena_extend(graph->arena, (void *)graph->parameters, graph->parameter_count, sizeof(Node *));
    if (!parameters) return 0;
    graph->parameters = parameters;
    parameters[graph->parameter_count] = node;
    node->parameter = ++graph->parameter_count;
    return node->parameter - 1;
}
