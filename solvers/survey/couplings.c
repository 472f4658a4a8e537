#include "solvers/survey/couplings.h"

#include "solvers/wave/parts.h"
#include <stdlib.h>

// What ties one point to one node.
typedef struct {
    int64_t row, column;
    double weight;
} Entry;

static bool is_shared(const SurveyProblem *survey, const Coupling *coupling) {
    return coupling->is_at_receivers && survey->geometry.is_fixed;
}

Coupling coupling_for(const SurveyProblem *survey, bool is_at_receivers, bool injects) {
    const int64_t points = is_at_receivers ? survey->geometry.receiver_count : 1,
                  widest =
                      (int64_t)FOOTPRINT_WIDTH * FOOTPRINT_WIDTH * (survey->wave.constants.is_3d ? FOOTPRINT_WIDTH : 1),
                  entries = is_at_receivers ? survey->geometry.most_receiver_nodes : widest;
    return (Coupling){.is_at_receivers = is_at_receivers,
                      .injects = injects,
                      .most_rows = injects ? min_int64(entries, grid_nodes(survey)) : points,
                      .most_entries = entries};
}

double coupling_bytes(const SurveyProblem *survey, const Coupling *coupling, int shots) {
    return (is_shared(survey, coupling) ? 1 : shots) *
           ((double)coupling->most_rows * sizeof(SparseRow) +
            (double)coupling->most_entries * (double)((int64_t)sizeof(int64_t) + real_bytes(survey)));
}

bool allocate_coupling(Workshop *shop, Coupling *coupling, int shots, Error *error) {
    const bool shares = is_shared(shop->survey, coupling);
    const int64_t copies = shares ? 1 : shots, entries = copies * coupling->most_entries;
    SparseMatrix *matrix = &coupling->matrix;
    *matrix = (SparseMatrix){.row_stride = shares ? 0 : coupling->most_rows,
                             .entry_stride = shares ? 0 : coupling->most_entries,
                             .adds = coupling->injects};
    matrix->rows = workshop_allocate(shop, copies * coupling->most_rows * (int64_t)sizeof(SparseRow), error);
    matrix->columns = matrix->rows ? workshop_allocate(shop, entries * (int64_t)sizeof(int64_t), error) : NULL;
    matrix->weights = matrix->columns ? workshop_allocate(shop, entries * real_bytes(shop->survey), error) : NULL;
    return matrix->weights;
}

// A reading is of pressure, and an injection is its transpose times the square of the Courant number. A source's
// strength is over the density around it. Migration's receivers are no sources, and keep the plain transpose.
static int64_t add_entries(const SurveyProblem *survey, const Coupling *coupling, int64_t point,
                           const double position[AXIS_COUNT], Entry *entries) {
    const GridProblem *grid = &survey->wave.grid;
    const Footprint footprint = footprint_at(&survey->wave, position);
    const double *root = survey->root_density;
    const bool is_transpose = coupling->is_at_receivers && survey->task == TASK_MIGRATE;
    const double strength = root && !is_transpose ? pow(root[nearest_node(survey, position)], -2) : 1;
    const int64_t pitch = grid->plan.fields[WAVE_EVEN].shape.pitch;
    const int32_t *counts = footprint.count;
    const int count = counts[AXIS_X] * counts[AXIS_Y] * counts[AXIS_Z];
    for (int index = 0; index < count; index++) {
        const int i = index % counts[AXIS_X], j = index / counts[AXIS_X] % counts[AXIS_Y],
                  k = index / counts[AXIS_X] / counts[AXIS_Y];
        const int64_t row = (footprint.first[AXIS_Z] + k) * grid->ny + footprint.first[AXIS_Y] + j,
                      x = footprint.first[AXIS_X] + i, node = row * grid->nx + x, cell = row * pitch + x;
        const double weight = footprint.weights[AXIS_X][i] * footprint.weights[AXIS_Y][j] *
                              footprint.weights[AXIS_Z][k] * (root ? root[node] : 1);
        entries[index] =
            coupling->injects
                ? (Entry){.row = cell, .column = point, .weight = -weight * strength * courant_squared_at(survey, node)}
                : (Entry){.row = point, .column = cell, .weight = weight};
    }
    return count;
}

static int by_row_and_column(const void *a, const void *b) {
    const Entry *first = a, *second = b;
    if (first->row != second->row) return first->row < second->row ? -1 : 1;
    return (first->column > second->column) - (first->column < second->column);
}

static int64_t list_entries(const SurveyProblem *survey, const Coupling *coupling, int64_t shot, Entry *entries) {
    const Geometry *geometry = &survey->geometry;
    double position[AXIS_COUNT];
    source_position(geometry, shot, position);
    int64_t count = 0;
    for (int64_t k = 0; k < (coupling->is_at_receivers ? geometry->receiver_count : 1); k++) {
        if (coupling->is_at_receivers && !receiver_position(geometry, shot, k, position)) continue;
        count += add_entries(survey, coupling, k, position, entries + count);
    }
    if (coupling->injects) qsort(entries, (size_t)count, sizeof *entries, by_row_and_column);
    return count;
}

static bool fill_one_shot(const Workshop *shop, Coupling *coupling, int place, int64_t shot, Arena *arena,
                          Error *error) {
    const SurveyProblem *survey = shop->survey;
    Entry *entries = ARENA_NEW(arena, Entry, coupling->most_entries);
    SparseRow *rows = ARENA_NEW(arena, SparseRow, coupling->most_rows);
    int64_t *columns = ARENA_NEW(arena, int64_t, coupling->most_entries);
    void *weights = ARENA_NEW(arena, char, coupling->most_entries *real_bytes(survey));
    if (!arena_ok(arena, error)) return false;
    const int64_t count = list_entries(survey, coupling, shot, entries);
    int64_t used = 0;
    for (int64_t k = 0; k < count; k++) {
        if (k == 0 || entries[k].row != entries[k - 1].row)
            rows[used++] = (SparseRow){.target = entries[k].row, .first = k};
        rows[used - 1].end = k + 1;
        columns[k] = entries[k].column;
        grid_store(&survey->wave.grid, weights, k, entries[k].weight);
    }
    for (int64_t k = used; k < coupling->most_rows; k++) rows[k].target = -1;
    SparseMatrix *matrix = &coupling->matrix;
    matrix->row_count = max_int64(matrix->row_count, max_int64(used, 1));
    const int64_t first = place * matrix->entry_stride;
    return workshop_copy(shop, matrix->rows + place * matrix->row_stride, rows,
                         coupling->most_rows * (int64_t)sizeof *rows, error) &&
           workshop_copy(shop, matrix->columns + first, columns, count * (int64_t)sizeof *columns, error) &&
           workshop_copy(shop, (char *)matrix->weights + first * real_bytes(survey), weights,
                         count * real_bytes(survey), error);
}

bool fill_coupling(const Workshop *shop, Coupling *coupling, int64_t first_shot, Error *error) {
    const bool shares = is_shared(shop->survey, coupling);
    if (shares && coupling->is_filled) return true;
    coupling->matrix.row_count = 0;
    bool ok = true;
    for (int place = 0; ok && place < (shares ? 1 : shop->crew.shots); place++) {
        Arena arena = {0};
        ok = fill_one_shot(shop, coupling, place, shot_in_survey(shop->survey, first_shot + place), &arena, error);
        arena_free(&arena);
    }
    return coupling->is_filled = ok;
}
