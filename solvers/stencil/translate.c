#include "solvers/stencil/translate.h"

#include <stdlib.h>

enum { HIGHEST_MULTIPLIED_POWER = 16 };

// Constants that are no deck's: where the sides are.
enum { FIRST_SIDE_CONSTANT = -2 * AXIS_COUNT };

// Central differences, by half their order: the denominator, and the weights from the centre outwards. As whole
// numbers they add up to exactly zero in any precision, so a uniform field stays uniform and totals do not drift.
static const double slopes[][6] = {{0}, {2, 0, 1}, {12, 0, 8, -1}, {60, 0, 45, -9, 1}, {840, 0, 672, -168, 32, -3}};
static const double curvatures[][6] = {
    {0}, {1, -2, 1}, {12, -30, 16, -1}, {180, -490, 270, -27, 2}, {5040, -14350, 8064, -1008, 128, -9}};

static Node *binary(Graph *graph, Op op, Node *a, Node *b) { return graph_node(graph, op, a, b, NULL); }
static Node *unary(Graph *graph, Op op, Node *a) { return graph_node(graph, op, a, NULL, NULL); }

static Node *constant(const Translator *translator, int id) {
    return graph_leaf(translator->graph, OP_CONSTANT, id, translator->equations->constants[id].value);
}

static Node *table(const Translator *translator, TableKind kind, int axis) {
    return graph_leaf(translator->graph, OP_TABLE, (int)kind * AXIS_COUNT + kernel_axis(translator->equations, axis),
                      0);
}

static Node *shifted(const Translator *translator, Node *node, const int offset[AXIS_COUNT]) {
    const Equations *equations = translator->equations;
    return graph_shift(translator->graph, node, offset[AXIS_X], offset[kernel_axis(equations, AXIS_Y)],
                       offset[kernel_axis(equations, AXIS_Z)]);
}

static Node *along(const Translator *translator, Node *node, int axis, int cells) {
    int offset[AXIS_COUNT] = {0};
    offset[axis] = cells;
    return shifted(translator, node, offset);
}

// `sum` may be NULL.
static Node *add_weighted(Graph *graph, Node *sum, double weight, Node *term) {
    Node *factor = graph_number(graph, weight);
    return sum ? graph_node(graph, OP_MULTIPLY_ADD, factor, term, sum) : binary(graph, OP_MULTIPLY, factor, term);
}

// Through the planes, the terms are added in the order in which a marching kernel meets them, so that it need keep
// only one sum for each plane that is not finished.
static Node *add_neighbours(const Translator *translator, Node *sum, Node *node, int axis,
                            const Expression *difference) {
    Graph *graph = translator->graph;
    const int reach = difference->order / 2;
    const bool is_slope = difference->op == OP_SLOPE;
    const double *weights = (is_slope ? slopes : curvatures)[reach] + 1;
    if (!is_slope && kernel_axis(translator->equations, axis) == AXIS_Z) {
        for (int k = 1; k <= reach; k++) sum = add_weighted(graph, sum, weights[k], along(translator, node, axis, -k));
        for (int k = 1; k <= reach; k++) sum = add_weighted(graph, sum, weights[k], along(translator, node, axis, k));
        return sum;
    }
    for (int k = 1; k <= reach; k++) {
        Node *pair = binary(graph, is_slope ? OP_SUBTRACT : OP_ADD, along(translator, node, axis, k),
                            along(translator, node, axis, -k));
        sum = add_weighted(graph, sum, weights[k], pair);
    }
    return sum;
}

static Node *squared_spacing(const Translator *translator, int axis) {
    Node *spacing = constant(translator, CONSTANT_DX + axis);
    return binary(translator->graph, OP_MULTIPLY, spacing, spacing);
}

// In units of the last axis's spacing. The axes that have that spacing share one sum.
static Node *sum_curvatures(const Translator *translator, const Expression *difference, int first, int last) {
    Graph *graph = translator->graph;
    const Constant *spacings = translator->equations->constants + CONSTANT_DX;
    const double centre = curvatures[difference->order / 2][1];
    Node *node = translator->variables[difference->id], *sum = NULL;
    int alike = 0;
    for (int axis = first; axis <= last; axis++) alike += spacings[axis].value == spacings[last].value;
    sum = add_weighted(graph, NULL, alike * centre, node);
    for (int axis = first; axis <= last; axis++) {
        if (spacings[axis].value == spacings[last].value) {
            sum = add_neighbours(translator, sum, node, axis, difference);
            continue;
        }
        Node *own = add_neighbours(translator, add_weighted(graph, NULL, centre, node), node, axis, difference);
        Node *ratio = binary(graph, OP_DIVIDE, squared_spacing(translator, last), squared_spacing(translator, axis));
        sum = graph_node(graph, OP_MULTIPLY_ADD, ratio, own, sum);
    }
    return sum;
}

static Node *translate_difference(const Translator *translator, const Expression *difference) {
    Graph *graph = translator->graph;
    const bool is_slope = difference->op == OP_SLOPE, is_laplacian = difference->op == OP_LAPLACIAN;
    const int last = is_laplacian ? translator->equations->dimensions - 1 : difference->axis;
    Node *sum = is_slope ? add_neighbours(translator, NULL, translator->variables[difference->id], last, difference)
                         : sum_curvatures(translator, difference, is_laplacian ? AXIS_X : last, last);
    Node *share = graph_number(graph, 1 / (is_slope ? slopes : curvatures)[difference->order / 2][0]);
    Node *spacing = is_slope ? constant(translator, CONSTANT_DX + last) : squared_spacing(translator, last);
    return binary(graph, OP_MULTIPLY, binary(graph, OP_DIVIDE, share, spacing), sum);
}

static Node *power(Graph *graph, Node *base, Node *exponent) {
    const double value = exponent->value;
    if (!exponent->is_uniform || base->is_uniform || !(fabs(value) <= HIGHEST_MULTIPLIED_POWER) ||
        2 * value != floor(2 * value))
        return binary(graph, OP_POW, base, exponent);
    Node *product = value == floor(value) ? graph_number(graph, 1) : unary(graph, OP_SQRT, base);
    for (int left = abs((int)value); left > 0; left /= 2, base = binary(graph, OP_MULTIPLY, base, base)) {
        if (left % 2) product = binary(graph, OP_MULTIPLY, product, base);
    }
    return value < 0 ? binary(graph, OP_DIVIDE, graph_number(graph, 1), product) : product;
}

static bool is_product(const Expression *formula, const Node *node) {
    return formula->op != OP_READ && node->op == OP_MULTIPLY && !node->is_uniform;
}

// Only a product that is written in this sum is fused with it, and never one of two. So a flux is rounded alike for
// both of its cells, and a*b - a*b is zero.
static Node *sum_of(Graph *graph, const Expression *formula, Node *a, Node *b) {
    const bool is_difference = formula->op == OP_SUBTRACT;
    if (is_product(formula->operands[1], b) && (a->op != OP_MULTIPLY || a->is_uniform))
        return graph_node(graph, OP_MULTIPLY_ADD,
                          is_difference ? unary(graph, OP_NEGATE, b->operands[0]) : b->operands[0], b->operands[1], a);
    if (is_product(formula->operands[0], a) && (b->op != OP_MULTIPLY || b->is_uniform))
        return graph_node(graph, OP_MULTIPLY_ADD, a->operands[0], a->operands[1],
                          is_difference ? unary(graph, OP_NEGATE, b) : b);
    return binary(graph, formula->op, a, b);
}

static Node *translate_as(const Translator *translator, const Expression *formula, bool wants_truth);

static Node *translate_operation(const Translator *translator, const Expression *formula) {
    Graph *graph = translator->graph;
    const Op op = formula->op;
    Node *of[3] = {0};
    for (int k = 0; k < 3 && formula->operands[k]; k++)
        of[k] = translate_as(translator, formula->operands[k],
                             (op >= OP_AND && op <= OP_NOT) || (op == OP_WHERE && k == 0));
    if (!of[0] || !of[1]) return graph_node(graph, op, of[0], NULL, NULL);
    if (op == OP_ADD || op == OP_SUBTRACT) return sum_of(graph, formula, of[0], of[1]);
    if (op == OP_POW) return power(graph, of[0], of[1]);
    if (op == OP_MOD) {
        Node *whole = unary(graph, OP_FLOOR, binary(graph, OP_DIVIDE, of[0], of[1]));
        return binary(graph, OP_SUBTRACT, of[0], binary(graph, OP_MULTIPLY, of[1], whole));
    }
    // What depends only on the place keeps its true division, so that floor(ix/10) is exact.
    if (op == OP_DIVIDE && of[1]->is_uniform && of[0]->has_reads)
        return binary(graph, OP_MULTIPLY, binary(graph, OP_DIVIDE, graph_number(graph, 1), of[1]), of[0]);
    return graph_node(graph, op, of[0], of[1], of[2]);
}

static Node *translate_plainly(const Translator *translator, const Expression *formula) {
    switch (formula->op) {
    case OP_NUMBER: return graph_number(translator->graph, formula->value);
    case OP_CONSTANT: return constant(translator, formula->id);
    case OP_READ: return shifted(translator, translator->variables[formula->id], formula->offset);
    case OP_COORDINATE: return table(translator, TABLE_COORDINATE, formula->axis);
    case OP_INDEX: return table(translator, TABLE_INDEX, formula->axis);
    case OP_TIME: return graph_leaf(translator->graph, OP_TIME, 0, translator->stage);
    case OP_SLOPE:
    case OP_CURVATURE:
    case OP_LAPLACIAN: return translate_difference(translator, formula);
    default: return translate_operation(translator, formula);
    }
}

static Node *translate_as(const Translator *translator, const Expression *formula, bool wants_truth) {
    Graph *graph = translator->graph;
    Node *node = translate_plainly(translator, formula), *one = graph_number(graph, 1), *zero = graph_number(graph, 0);
    if (is_truth(node->op) == wants_truth) return node;
    if (!wants_truth) return graph_node(graph, OP_WHERE, node, one, zero);
    const bool was_truth = node->op == OP_WHERE && node->operands[1] == one && node->operands[2] == zero;
    return was_truth ? node->operands[0] : binary(graph, OP_UNEQUAL, node, zero);
}

Node *translate(const Translator *translator, const Expression *formula) {
    return translate_as(translator, formula, false);
}

typedef struct {
    Node *tables[2], *on_side[2]; // the coordinate and the index
} SidePlace;

static Node *move_to_side(void *context, Node *leaf) {
    const SidePlace *place = context;
    return leaf == place->tables[0] ? place->on_side[0] : leaf == place->tables[1] ? place->on_side[1] : leaf;
}

Node *translate_side(const Translator *translator, Side side, int axis, bool is_high) {
    Graph *graph = translator->graph;
    Node *value = translate(translator, side.formula), *image = graph_leaf(graph, OP_READ, MIRROR_IMAGE, 0);
    if (side.kind == SIDE_OUTSIDE) return value;
    const Axis *line = &translator->grid->axes[axis];
    Node *index = graph_number(graph, -0.5);
    if (is_high) index = binary(graph, OP_ADD, index, constant(translator, CONSTANT_CELLS + axis));
    SidePlace place = {.tables = {table(translator, TABLE_COORDINATE, axis), table(translator, TABLE_INDEX, axis)},
                       .on_side = {graph_leaf(graph, OP_CONSTANT, FIRST_SIDE_CONSTANT + 2 * axis + is_high,
                                              line->start + index->value * line->spacing),
                                   index}};
    value = graph_replace(graph, value, move_to_side, &place);
    if (side.kind == SIDE_VALUE) return binary(graph, OP_SUBTRACT, binary(graph, OP_ADD, value, value), image);
    if (is_number(value, 0)) return image;
    return graph_node(graph, OP_MULTIPLY_ADD, value, table(translator, TABLE_MIRROR_DISTANCE, axis), image);
}
