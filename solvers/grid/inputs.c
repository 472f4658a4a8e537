#include "solvers/grid/inputs.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <float.h>
#include <inttypes.h>
#include <string.h>

void numbers_by_axis(const Setting *list, double values[AXIS_COUNT]) {
    double numbers[AXIS_COUNT];
    const int count = setting_numbers(list, AXIS_COUNT, numbers);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        if (count == 1 || count == AXIS_COUNT) values[axis] = numbers[count == 1 ? 0 : axis];
        if (count == 2 && axis != AXIS_Y) values[axis] = numbers[axis / 2];
    }
}

double cells_in_list(const Setting *list) {
    double cells = list ? 1 : 0;
    FOR_EACH_CHILD(length, list) cells *= (double)length->integer;
    return cells;
}

// The letters of the grid's axes, slowest first, with the cells along each.
static int list_axes(const GridProblem *grid, const int64_t cells[AXIS_COUNT], char letters[AXIS_COUNT + 1],
                     int64_t shape[AXIS_COUNT]) {
    int rank = 0;
    for (int axis = AXIS_Z; axis >= AXIS_X; axis--) {
        if (grid->axes[axis].name) letters[rank] = "xyz"[axis], shape[rank++] = cells[axis];
    }
    letters[rank] = '\0';
    return rank;
}

bool require_each_axis(const GridProblem *grid, const Setting *list, Faults *faults) {
    const bool is_3d = grid->axes[AXIS_Y].name;
    if (!list || list->child_count == 2 + is_3d) return true;
    setting_fault(faults, list, "has %" PRId64 " numbers, and the grid is %s", list->child_count,
                  is_3d ? "3-D; write [x, y, z]" : "2-D; write [x, z]");
    return false;
}

Label name_cell(const GridProblem *grid, const int64_t cells[AXIS_COUNT], int64_t cell) {
    const int64_t place[AXIS_COUNT] = {cell % cells[AXIS_X], cell / cells[AXIS_X] % cells[AXIS_Y],
                                       cell / cells[AXIS_X] / cells[AXIS_Y]};
    char letters[AXIS_COUNT + 1];
    int64_t indices[AXIS_COUNT];
    Label label = {""};
    for (int k = 0, rank = list_axes(grid, place, letters, indices); k < rank; k++)
        text_append(label.text, sizeof label.text, "%s%c %" PRId64, k ? ", " : "", letters[k], indices[k]);
    return label;
}

// Coordinates without a unit may be in metres or in kilometres.
static bool check_spacings(const GridProblem *grid, const char *letters, const Setting *source, const FileArray *array,
                           Faults *faults) {
    for (int k = 0; letters[k]; k++) {
        const AxisSpacing given = array->spacings[k];
        const double wanted = grid->axes[letters[k] - 'x'].spacing;
        const bool fits = fabs(given.metres / wanted - 1) <= given.tolerance ||
                          (!given.has_unit && fabs(1000 * given.metres / wanted - 1) <= given.tolerance);
        if (given.metres == 0 || fits) continue;
        Error error;
        error_set(&error,
                  "the file's coordinates are %.6g%s apart along %c, and the grid's points are %.6g m apart; give the "
                  "grid the file's spacing",
                  given.metres, given.has_unit ? " m" : "", letters[k], wanted);
        if (deck_overrules_file(source, &error)) continue;
        setting_fault(faults, source, "%s", error.message);
        return false;
    }
    return true;
}

static void free_arena(void *arena) { arena_free(arena); }

GridInput *open_grid_input(GridProblem *grid, const Setting *source, ArrayForm form, Arena *scratch, Faults *faults) {
    GridInput *input = ARENA_NEW(grid->arena, GridInput, 1);
    Arena *own = ARENA_NEW(grid->arena, Arena, 1);
    if (!own) return NULL;
    Error error;
    bool ok = open_field_stream(source, form, own, &input->stream, &error);
    if (!ok || input->stream.excerpt) {
        arena_free(own);
        input->stream.array.values = NULL;
    } else {
        const bool is_whole = input->stream.array.values;
        if (is_whole)
            grid->whole_start_because = arena_format(
                grid->arena, "%s can only be read whole; save it as .npy or HDF5, with its axes as the grid has them",
                base_name(input->stream.path));
        ok = arena_adopt(is_whole ? scratch : grid->arena, free_arena, own, &error);
    }
    if (!ok) setting_fault(faults, source, "%s", error.message);
    return ok ? input : NULL;
}

bool check_input_values(const GridProblem *grid, const int64_t cells[AXIS_COUNT], GridInput *input, Faults *faults) {
    enum { AT_ONCE = 8192 };
    const ArrayStream *stream = &input->stream;
    const double largest = grid->problem.precision == PRECISION_DOUBLE ? DBL_MAX : FLT_MAX;
    double least = INFINITY, most = -INFINITY, values[AT_ONCE];
    int64_t first_bad = -1;
    Error error;
    // It reads on past a bad value, so that the log can count the missing ones.
    for (int64_t first = 0; first < stream->array.count; first += AT_ONCE) {
        const int64_t count = min_int64(AT_ONCE, stream->array.count - first);
        if (!read_array_stream(stream, first, count, values, &error)) {
            setting_fault(faults, stream->group, "%s", error.message);
            return false;
        }
        for (int64_t k = 0; k < count; k++) {
            least = values[k] < least ? values[k] : least, most = values[k] > most ? values[k] : most;
            if (!(fabs(values[k]) <= largest) && first_bad < 0) first_bad = first + k;
        }
    }
    input->least = least, input->most = most;
    if (first_bad >= 0)
        setting_fault(faults, stream->group, "the value at %s is missing, or not finite in this precision",
                      name_cell(grid, cells, first_bad).text);
    return first_bad < 0;
}

bool check_grid_input(const GridProblem *grid, const int64_t cells[AXIS_COUNT], GridInput *input, Faults *faults) {
    const FileArray *array = &input->stream.array;
    const Setting *source = input->stream.group;
    char letters[AXIS_COUNT + 1];
    int64_t shape[AXIS_COUNT];
    const int rank = list_axes(grid, cells, letters, shape);
    if (memcmp(shape, array->shape, (size_t)rank * sizeof *shape) != 0) {
        setting_fault(faults, source,
                      "its shape is %s along \"%s\", and the grid needs %s; \"axes\" tells another order",
                      format_shape(array->shape, rank).text, letters, format_shape(shape, rank).text);
        return false;
    }
    return check_spacings(grid, letters, source, array, faults) && check_input_values(grid, cells, input, faults);
}

const GridInput *open_grid_field(GridProblem *grid, const Setting *source, ArrayQuantity quantity, Arena *scratch,
                                 Faults *faults) {
    const int64_t cells[AXIS_COUNT] = {grid->nx, grid->ny, grid->nz};
    char letters[AXIS_COUNT + 1];
    int64_t shape[AXIS_COUNT];
    list_axes(grid, cells, letters, shape);
    const ArrayForm form = {.axes = letters,
                            .most_values = (double)grid->problem.site_count,
                            .quantity = quantity,
                            .is_depth = grid->axes[AXIS_Z].is_depth};
    GridInput *input = open_grid_input(grid, source, form, scratch, faults);
    return input && check_grid_input(grid, cells, input, faults) ? input : NULL;
}
