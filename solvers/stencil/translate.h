// From a formula's tree to a graph.
#pragma once

#include "solvers/stencil/graph.h"

typedef struct {
    Graph *graph;
    const GridProblem *grid;
    const Equations *equations;
    Node **variables; // what each variable that the formula reads is at the cell itself
    double stage;     // the time, in steps since the step began
} Translator;

Node *translate(const Translator *translator, const Expression *formula);

// The value of a cell beyond a side, from its MIRROR_IMAGE.
Node *translate_side(const Translator *translator, Side side, int axis, bool is_high);

// The kernels' axis for one of the deck's.
static inline int kernel_axis(const Equations *equations, int axis) {
    return equations->dimensions == 2 && axis != AXIS_X ? AXIS_Y + AXIS_Z - axis : axis;
}
