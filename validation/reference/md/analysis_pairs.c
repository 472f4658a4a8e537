// The distances around each atom: atoms are sorted by cell, and each looks through the 27 cells around it.
#include "validation/reference/md/analysis.h"

#include <omp.h>
#include <stdlib.h>

#define MAX_CELLS_ALONG 1e6

typedef struct {
    int64_t cell, atom;
} Resident;

typedef struct {
    const AnalysisPlan *plan;
    const Snapshot *atoms;
    int64_t cells[3];
    Resident *residents; // in the order of their cells
} Search;

static double wrapped_fraction(const Search *search, int64_t atom, int axis) {
    const double fraction = search->atoms->fractions[3 * atom + axis];
    return fmin(fraction - floor(fraction), 1 - 0x1p-53);
}

static int64_t cell_along(const Search *search, int64_t atom, int axis) {
    return min_int64((int64_t)(wrapped_fraction(search, atom, axis) * (double)search->cells[axis]),
                     search->cells[axis] - 1);
}

static int by_cell(const void *a, const void *b) {
    const int64_t first = ((const Resident *)a)->cell, second = ((const Resident *)b)->cell;
    return (first > second) - (first < second);
}

static int64_t first_resident(const Search *search, int64_t cell) {
    int64_t low = 0, high = search->atoms->count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (search->residents[middle].cell < cell) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void add_distance(const Search *search, int64_t i, int64_t j, double r, double *counts, double *errors) {
    const AnalysisPlan *plan = search->plan;
    const Snapshot *atoms = search->atoms;
    if (i == j || (plan->molecule && plan->molecule[i] != 0 && plan->molecule[i] == plan->molecule[j])) return;
    const double width = plan->range / plan->bins;
    const double bound = atoms->errors[i] + atoms->errors[j] + r * atoms->box_error;
    if (!(r - bound < plan->range)) return;
    const int row = plan->pair_groups > 1 ? plan->type[i] * plan->pair_groups + plan->type[j] : 0;
    const int bin = (int)fmin(r / width, plan->bins), lowest = (int)fmax((r - bound) / width, 0),
              highest = (int)fmin((r + bound) / width, plan->bins);
    if (bin < plan->bins) counts[row * plan->bins + bin]++;
    for (int k = lowest; lowest < highest && k <= highest && k < plan->bins; k++) errors[row * plan->bins + k]++;
}

static void look_around(const Search *search, int64_t i, double *counts, double *errors) {
    for (int around = 0; around < 27; around++) {
        const int offset[3] = {around % 3 - 1, around / 3 % 3 - 1, around / 9 - 1};
        int64_t cell = 0;
        double from[3]; // atom i, as seen from the image of the box that holds the cell
        for (int axis = 0; axis < 3; axis++) {
            const int64_t along = cell_along(search, i, axis) + offset[axis], cells = search->cells[axis];
            const int64_t boxes = (along >= cells) - (along < 0);
            cell = cell * cells + along - boxes * cells;
            from[axis] = wrapped_fraction(search, i, axis) - (double)boxes;
        }
        for (int64_t k = first_resident(search, cell); k < search->atoms->count && search->residents[k].cell == cell;
             k++) {
            const int64_t j = search->residents[k].atom;
            double fraction[3], apart[3];
            for (int axis = 0; axis < 3; axis++) fraction[axis] = wrapped_fraction(search, j, axis) - from[axis];
            from_fractions(&search->atoms->box, fraction, apart);
            add_distance(search, i, j, length_of(apart), counts, errors);
        }
    }
}

static void sort_residents(Search *search) {
    const Snapshot *atoms = search->atoms;
    double bound = 0;
    for (int64_t i = 0; i < atoms->count; i++) bound = fmax(bound, atoms->errors[i]);
    const double reach = search->plan->range * (1 + 1e-6 + atoms->box_error) + 2 * bound;
    for (int axis = 0; axis < 3; axis++)
        search->cells[axis] = (int64_t)fmax(1, fmin(box_width(&atoms->box, axis) / reach, MAX_CELLS_ALONG));
    for (int64_t i = 0; i < atoms->count; i++) {
        int64_t cell = 0;
        for (int axis = 0; axis < 3; axis++) cell = cell * search->cells[axis] + cell_along(search, i, axis);
        search->residents[i] = (Resident){cell, i};
    }
    qsort(search->residents, (size_t)atoms->count, sizeof(Resident), by_cell);
}

// Counts are whole numbers, so their sums are exact in any order.
bool count_neighbours(const MdAnalysis *analysis, const Snapshot *atoms, int threads, double *counts, double *errors,
                      Error *error) {
    const int64_t size = rdf_count_size(analysis);
    Arena arena = {0};
    Search search = {&analysis->plan, atoms, .residents = ARENA_NEW(&arena, Resident, atoms->count)};
    double *by_thread = ARENA_NEW(&arena, double, 2 * size * threads);
    const bool ok = arena_ok(&arena, error);
    if (ok) {
        sort_residents(&search);
#pragma omp parallel for num_threads(threads) schedule(dynamic, 64)
        for (int64_t k = 0; k < atoms->count; k++) {
            double *own = by_thread + 2 * size * omp_get_thread_num();
            look_around(&search, search.residents[k].atom, own, own + size);
        }
        for (int64_t k = 0; k < 2 * size * threads; k++) (k / size % 2 ? errors : counts)[k % size] += by_thread[k];
    }
    arena_free(&arena);
    return ok;
}

// The 27 cells hold over six times the sphere.
double seconds_to_count_neighbours(const MdProblem *md) {
    return (double)md->atoms.count * (3e-6 + 2e-7 * md_mean_neighbours(&md->model, md->analysis->plan.range));
}
