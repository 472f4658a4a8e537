// A graph as lines of code, in an order in which they can be run.
//
// A GPU's thread marches through the planes. A load is made when its plane arrives, and each operation as soon as its
// operands are there, though its result may be for a plane that is still some way off. It then waits in a queue of
// registers. So each plane crosses the memory bus once, and what two planes share is worked out once.
#pragma once

#include "solvers/stencil/graph.h"

// Which loads are made on the farthest plane that is read.
typedef enum {
    QUEUE_NOTHING, // none; there are no queues
    QUEUE_COLUMNS, // each is made once for its x and y
    QUEUE_PLANES,  // all loads of an input are made together, while its neighbours' are in L1
} Queueing;

// A line's value as it was `delay` planes ago.
typedef struct {
    int line, delay;
} Operand;

typedef struct {
    Node *node;
    Operand operands[3];
    int queue;         // the longest delay with which it is used
    int soonest, last; // results need its value from this many planes ago
} Line;

typedef struct {
    Line *lines;
    Operand *results;
    int count, result_count;
    int warm_up;                   // the most planes from a load to a result
    int queued, loads, operations; // how many values, and lines of each kind
} Listing;

// A `pack` of cells along x counts as one column. If the graph's arena fails, the listing is empty.
Listing list_graph(Graph *graph, Node *const *results, int result_count, Queueing queueing, int pack);

static inline int operand_count(const Node *node) {
    return is_given(node) ? 0 : (node->operands[0] != NULL) + (node->operands[1] != NULL) + (node->operands[2] != NULL);
}

// The first cell of the pack that holds this one.
static inline int pack_start(int x, int pack) { return x - (x % pack + pack) % pack; }
