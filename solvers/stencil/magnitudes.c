// How large a deck's values may be: the limits at which a run counts as unstable, and the size of a series' terms.
#include "solvers/stencil/stencil.h"

// Few true solutions outgrow all that drives them by this much, and an unstable one does so in tens of steps.
#define GREATEST_GROWTH 1e4

// A rough size, with no credit for cancellation. `sizes` has those of the variables that it reads.
static double size_of(const StencilProblem *stencil, const double *sizes, const Expression *own) {
    if (!own) return 0;
    const Axis *axis = &stencil->grid.axes[own->axis];
    const double first = size_of(stencil, sizes, own->operands[0]), second = size_of(stencil, sizes, own->operands[1]);
    switch (own->op) {
    case OP_NUMBER: return fabs(own->value);
    case OP_CONSTANT: return fabs(stencil->equations.constants[own->id].value);
    case OP_READ: return sizes[own->id];
    case OP_SLOPE: return sizes[own->id] / axis->spacing;
    case OP_CURVATURE:
    case OP_LAPLACIAN: return sizes[own->id] / (axis->spacing * axis->spacing);
    case OP_COORDINATE: return fmax(fabs(axis->start), fabs(axis->start + (double)axis->length * axis->spacing));
    case OP_INDEX: return (double)axis->length;
    case OP_TIME: return stencil->grid.clock.end_time;
    case OP_MULTIPLY: return first * second;
    case OP_DIVIDE: return second > 0 ? first / second : first;
    case OP_SQRT: return sqrt(first);
    case OP_POW: return first > 0 ? pow(first, own->operands[1]->op == OP_NEGATE ? -second : second) : 0;
    case OP_WHERE: return fmax(second, size_of(stencil, sizes, own->operands[2]));
    case OP_NEGATE:
    case OP_ABS:
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MIN:
    case OP_MAX: return fmax(first, second);
    default: return 1;
    }
}

// Each field that changes has three series: its mean, minimum and maximum. They come last.
static int minimum_of_field(const StencilProblem *stencil, int field) {
    int observable = stencil->grid.problem.observable_count + 1;
    for (int k = field; k < stencil->equations.field_count; k++)
        observable -= stencil->equations.fields[k].result >= 0 ? 3 : 0;
    return observable;
}

// The largest of what drives the fields: their starts and sides, the constants, and what sources add over the run.
static double driving_size(const StencilProblem *stencil, double largest_start, double *sizes) {
    const Equations *equations = &stencil->equations;
    const GridClock *clock = &stencil->grid.clock;
    double size = fmax(1, largest_start);
    for (int k = BUILT_IN_CONSTANTS; k < equations->constant_count; k++)
        size = fmax(size, fabs(equations->constants[k].value));
    // With the fields that change at zero, only the sources are left of a statement.
    for (int k = 0; k < equations->field_count; k++) {
        const StencilField *field = &equations->fields[k];
        const double start = field->start ? size_of(stencil, sizes, field->start) : largest_start;
        size = fmax(size, start); // largest_start is of a sample, which may miss a peak
        if (field->result < 0) sizes[k] = start;
    }
    for (int k = equations->field_count; k < equations->step.count; k++)
        sizes[k] = size_of(stencil, sizes, equations->step.variables[k].definition);
    const double duration = equations->integrator == INTEGRATOR_NONE ? (double)clock->step_count : clock->end_time;
    for (const StencilField *field = equations->fields; field < equations->fields + equations->field_count; field++) {
        if (field->result >= 0) size = fmax(size, sizes[field->result] * duration);
        for (int k = 0; k < 2 * equations->dimensions; k++) {
            const Side side = field->sides[k / 2][k % 2];
            const double length = side.kind == SIDE_GRADIENT ? equations->constants[CONSTANT_LENGTH + k / 2].value : 1;
            size = fmax(size, size_of(stencil, sizes, side.formula) * length);
        }
    }
    return size;
}

bool guard_fields(const StencilLoader *loader, double largest_start) {
    StencilProblem *stencil = loader->stencil;
    double *sizes = ARENA_NEW(loader->arena, double, stencil->equations.step.count);
    if (!sizes) return false;
    const double usual = fmin(GREATEST_GROWTH * driving_size(stencil, largest_start, sizes), 1e300);
    for (int index = 0; index < stencil->equations.field_count; index++) {
        const StencilField *field = &stencil->equations.fields[index];
        const Setting *own = setting_find(field->setting, "limit");
        const double limit = own ? own->real : usual;
        const char *meaning = arena_format(loader->arena,
                                           "the scheme is most likely unstable, so shorten dt; or if such values are "
                                           "right, raise stencil.fields.%s.limit from %.3g",
                                           field->name, limit);
        for (int k = 0; field->result >= 0 && k < 2; k++)
            grid_add_guard(&stencil->grid, (Guard){.observable = minimum_of_field(stencil, index) + k,
                                                   .least = -limit,
                                                   .most = limit,
                                                   .array = field->name,
                                                   .meaning = meaning});
    }
    return loader->arena->failed_bytes == 0;
}

double stencil_size_of_terms(const Problem *problem, int observable, const double largest[], Arena *arena) {
    const StencilProblem *stencil = (const StencilProblem *)problem;
    const Equations *equations = &stencil->equations;
    double *sizes = ARENA_NEW(arena, double, equations->series.count);
    if (!sizes) return 0;
    for (int k = 0; k < equations->field_count; k++) {
        const int minimum = minimum_of_field(stencil, k);
        sizes[k] = equations->fields[k].result >= 0 ? fmax(largest[minimum], largest[minimum + 1])
                                                    : size_of(stencil, sizes, equations->fields[k].start);
    }
    for (int k = equations->field_count; k < equations->series.count; k++)
        sizes[k] = size_of(stencil, sizes, equations->series.variables[k].definition);
    const Total total = stencil->grid.totals[observable];
    return sizes[equations->quantities[total.quantity]] * total.factor *
           (total.statistic == STATISTIC_SUM ? (double)problem->site_count : 1);
}
