// The mark of an unstable scheme in a run that has ended within its limits: a field that has grown, and that alternates
// from cell to cell.
#include "app/job/simulation.h"

#include "app/output/tables.h"
#include "validation/compare/sites.h"
#include <string.h>

// The correlation between successive differences is 1 for a smooth field, -0.5 for noise, and -1 for a zigzag.
#define ZIGZAG (-0.8)

// Reading a large array takes time, so it must have grown more to be worth a look.
#define LARGE_ARRAY 2e7

// Over the array's guarded series, which are its extremes. 0 if it has none.
static double spread_of(const Problem *problem, const ArrayInfo *array, const double values[]) {
    double least = INFINITY, most = -INFINITY;
    for (const Guard *guard = problem->guards; guard < problem->guards + problem->guard_count; guard++) {
        if (!guard->array || strcmp(guard->array, array->name) != 0) continue;
        least = fmin(least, values[guard->observable]), most = fmax(most, values[guard->observable]);
    }
    return fmax(0, most - least);
}

// Sums over the pairs of successive differences along an axis.
typedef struct {
    double products, squares;
} Pairs;

static void add_pairs(ElementType type, const void *slab, int64_t count, int64_t length, int64_t stride, Pairs *pairs) {
    for (int64_t line = 0; line < count; line += length * stride) {
        for (int64_t k = line + stride; k < line + (length - 1) * stride; k++) {
            const double own = element_value(type, slab, k), before = own - element_value(type, slab, k - stride),
                         after = element_value(type, slab, k + stride) - own;
            pairs->products += before * after;
            pairs->squares += (before * before + after * after) / 2;
        }
    }
}

// Sets `axis` to one along which the array alternates, or to -1.
static bool find_zigzag(Run run, const ArrayInfo *array, int index, int *axis, Error *error) {
    const int64_t rows = array->axes[0].length, slab_rows = rows_per_slab(array),
                  row_elements = array_row_elements(array);
    Pairs pairs[MAX_AXES] = {{0}};
    Arena arena = {0};
    void *slab = arena_alloc(&arena, slab_rows * row_elements, element_size(array->type));
    bool ok = arena_ok(&arena, error);
    for (int64_t row = 0; ok && row < rows; row += slab_rows) {
        const int64_t count = min_int64(slab_rows, rows - row);
        ok = run.stepper->read(run.instance, index, row, count, slab, error);
        int64_t stride = count * row_elements;
        for (int k = 0; ok && k < array->rank; k++) {
            const int64_t length = k == 0 ? count : array->axes[k].length;
            stride /= length;
            add_pairs(array->type, slab, count * row_elements, length, stride, &pairs[k]);
        }
    }
    arena_free(&arena);
    // The roughest, since another may vary only by rounding.
    int roughest = 0;
    for (int k = 1; k < array->rank; k++) roughest = pairs[k].squares > pairs[roughest].squares ? k : roughest;
    *axis = pairs[roughest].products < ZIGZAG * pairs[roughest].squares ? roughest : -1;
    return ok;
}

bool note_zigzags(Simulation *simulation, const double first_values[], Error *error) {
    const Problem *problem = simulation->job->problem;
    for (int k = 0; k < problem->array_count; k++) {
        const ArrayInfo *array = &problem->arrays[k];
        if (!(array->roles & ROLE_STATE) || !is_on_unitless_grid(array)) continue;
        const double first = spread_of(problem, array, first_values),
                     last = spread_of(problem, array, simulation->values);
        if (last <= ((double)array_elements(array) > LARGE_ARRAY ? 100 : 2) * first) continue;
        int axis = -1;
        if (!find_zigzag(simulation->run, array, k, &axis, error)) return false;
        if (axis < 0) continue;
        add_note(
            simulation->log, simulation->job,
            format_path("the range of %s has grown from %.3g to %.3g, and it alternates from cell to cell along %s; "
                        "the scheme is most likely unstable, so shorten dt",
                        array->name, first, last, array->axes[axis].name)
                .text);
    }
    return true;
}
