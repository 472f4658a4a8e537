#include "solvers/stencil/sources.h"

#include "solvers/io/text/text.h"
#include "solvers/stencil/translate.h"
#include <float.h>
#include <stdlib.h>
#include <string.h>

Label operand_name(Operand operand) {
    Label name = {""};
    text_append(name.text, sizeof name, "v%d", operand.line);
    if (operand.delay > 0) text_append(name.text, sizeof name, "_%d", operand.delay);
    return name;
}

void begin_line(const Printer *printer, const Listing *listing, int index, const char *indent) {
    fprintf(printer->out, "%sconst %s v%d = ", indent, is_truth(listing->lines[index].node->op) ? "Truth" : "Value",
            index);
}

static bool fits_precision(const Lowering *lowering, double value) {
    return is_in_double(lowering) || value == 0 || !isfinite(value) ||
           (fabs(value) >= FLT_MIN && fabs(value) <= FLT_MAX);
}

// Of the operators that are not printed by their names in the C library.
static const char *form_of(Op op) {
    switch (op) {
    case OP_LESS: return "@ < @";
    case OP_AT_MOST: return "@ <= @";
    case OP_EQUAL: return "@ == @";
    case OP_UNEQUAL: return "@ != @";
    case OP_AND: return "@ & @";
    case OP_OR: return "@ | @";
    case OP_NOT: return "@ == 0";
    case OP_NEGATE: return "-@";
    case OP_ADD: return "@ + @";
    case OP_SUBTRACT: return "@ - @";
    case OP_MULTIPLY: return "@ * @";
    case OP_DIVIDE: return "@ / @";
    case OP_MULTIPLY_ADD: return "multiply_add(@, @, @)";
    case OP_WHERE: return "where(@, @, @)";
    case OP_MIN: return "least(@, @)";
    case OP_MAX: return "most(@, @)";
    case OP_ABS: return "magnitude(@)";
    case OP_SIGN: return "sign_of(@)";
    default: return NULL;
    }
}

void print_value(const Printer *printer, const Line *line) {
#define AS_NAME(op, name, arguments) [OP_##op] = #name,
    static const char *const names[] = {STENCIL_FUNCTIONS(AS_NAME)};
#undef AS_NAME
    Node *node = line->node;
    FILE *out = printer->out;
    if (node->op == OP_NUMBER && fits_precision(printer->lowering, node->value)) {
        const Label digits = format_real(node->value);
        fprintf(out, "all((Real)%s%s)", digits.text, strpbrk(digits.text, ".e") ? "" : ".0");
    } else if (is_given(node)) {
        fprintf(out, "all(p[%d])", graph_parameter(&printer->lowering->graph, node));
    } else if (node->op == OP_TIME) {
        fprintf(out, "all((Real)((step + %g) * dt))", node->value);
    } else {
        const char *form = form_of(node->op);
        if (!form) fprintf(out, "%s%s", printer->function_prefix, names[node->op]);
        if (!form) form = node->operands[1] ? "(@, @)" : "(@)";
        for (const Operand *next = line->operands; *form; form++) {
            if (*form == '@') {
                fputs(operand_name(*next++).text, out);
            } else {
                fputc(*form, out);
            }
        }
    }
    fputs(";\n", out);
}

// `variant` is -1 for C. NULL on failure.
static const char *print_source(Lowering *lowering, int variant, Arena *arena, Error *error) {
    char *buffer = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&buffer, &size);
    if (out && variant < 0) print_c_source(out, lowering);
    if (out && variant >= 0) print_cuda_source(out, lowering, variant);
    bool ok = out && !ferror(out);
    ok = (out && fclose(out) == 0 && ok) || FAIL(error, "out of host memory");
    const char *text = ok ? arena_format(arena, "%s", buffer) : NULL;
    free(buffer);
    return ok && graph_ok(&lowering->graph, error) && arena_ok(arena, error) ? text : NULL;
}

static bool store_parameters(const Lowering *lowering, Arena *arena, Error *error) {
    const Graph *graph = &lowering->graph;
    void *values = arena_alloc(arena, graph->parameter_count + 1, element_size(lowering->grid->type));
    for (int k = 0; values && k < graph->parameter_count; k++) {
        const double value = graph->parameters[k]->value;
        if (!fits_precision(lowering, value))
            return FAIL(error,
                        "a number or a product of constants is %g, which single precision cannot hold; change "
                        "the units, or use precision = \"double\"",
                        value);
        grid_store(lowering->grid, values, k, value);
    }
    lowering->code->parameters = values;
    return arena_ok(arena, error);
}

bool generate_code(const GridProblem *grid, const Equations *equations, Arena *arena, StencilCode *code,
                   CodeFacts *facts, Error *error) {
    *code = (StencilCode){.dt = equations->constants[CONSTANT_DT].value};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        code->length[kernel_axis(equations, axis)] = grid->axes[axis].length;
        code->is_periodic[kernel_axis(equations, axis)] = equations->is_periodic[axis];
    }
    Arena scratch = {0};
    Lowering lowering = {.grid = grid, .equations = equations, .code = code};
    graph_begin(&lowering.graph, &scratch);
    bool ok = lower_equations(&lowering, arena, error) &&
              (code->c_source = print_source(&lowering, -1, arena, error)) != NULL;
    for (int k = 0; ok && k < STENCIL_VARIANT_COUNT; k++)
        ok = (code->cuda_sources[k] = print_source(&lowering, k, arena, error)) != NULL;
    ok = ok && store_parameters(&lowering, arena, error);
    *facts = lowering.facts;
    arena_free(&scratch);
    return ok;
}
