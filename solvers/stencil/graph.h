// Operations at one cell, as a graph in which equal ones are one node. So a temporary that is read at an offset is
// just its own graph, shifted, and neighbouring cells that need the same flux share it.
//
// The graph fixes every rounding, fused multiply-adds included. A compiler may change none, so all kernels that are
// printed from it give the same bits on one back end.
#pragma once

#include "kernels/stencil/stencil.h"
#include "solvers/stencil/equations.h"

enum { MAX_NODES = 200000, MAX_HEIGHT = 4000, MIRROR_IMAGE = -1 };

// The leaves are:
//   OP_NUMBER    `value`
//   OP_CONSTANT  constant `id`, which is `value`
//   OP_READ      input `id` at `offset`, along the kernels' axes; or in a side rule, the MIRROR_IMAGE
//   OP_TABLE     table `id` at `offset`
//   OP_TIME      the time, `value` steps after the step began
typedef struct Node {
    Op op;
    struct Node *operands[3];
    int id, offset[AXIS_COUNT];
    double value; // of any node that is uniform

    bool is_uniform; // the same at every cell and time, so the host works it out, in double
    bool has_reads, varies_along_x;
    int height;
    int parameter; // its place among the kernels' parameters, from 1; 0 until it needs one
    struct Node *next_in_bucket;

    // For walks over the graph, which may be nested. An entry holds for the walk that has its stamp.
    struct {
        int stamp, number;
        struct Node *image;
    } marks[3];
} Node;

// Failure is sticky, as for an arena. From then on every call returns `zero`.
typedef struct {
    Arena *arena;
    Node **buckets, zero;
    int count, stamp;
    bool is_too_large;
    Node **parameters;
    int parameter_count;
} Graph;

void graph_begin(Graph *graph, Arena *arena);
bool graph_ok(const Graph *graph, Error *error);

Node *graph_leaf(Graph *graph, Op op, int id, double value);
Node *graph_number(Graph *graph, double value);

// Operands past the last are NULL. A truth is an operand only of OP_WHERE's condition and of the logical operators.
Node *graph_node(Graph *graph, Op op, Node *a, Node *b, Node *c);

Node *graph_shift(Graph *graph, Node *node, int x, int y, int z);

// With every leaf that is not uniform replaced. `replace` may call graph_shift.
Node *graph_replace(Graph *graph, Node *node, Node *(*replace)(void *context, Node *leaf), void *context);

// The number of a uniform node's parameter, from 0.
int graph_parameter(Graph *graph, Node *node);

static inline bool has_offset(const Node *leaf) { return leaf->offset[0] || leaf->offset[1] || leaf->offset[2]; }
static inline bool is_number(const Node *node, double value) { return node->op == OP_NUMBER && node->value == value; }

// A kernel takes such a node as a number or a parameter, and does not work it out.
static inline bool is_given(const Node *node) { return node->is_uniform && !is_truth(node->op); }
