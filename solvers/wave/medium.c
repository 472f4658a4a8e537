// The grid, which is the model with its layers around it, and what it holds at the start.
#include "solvers/wave/parts.h"

#include "kernels/runtime/philox.h"
#include <string.h>

static bool shape_grid(WaveLoader *loader) {
    GridProblem *grid = &loader->wave->grid;
    WaveConstants *constants = &loader->wave->constants;
    const Setting *cell_list = setting_find(loader->group, "cells"), *spacing = setting_find(loader->group, "spacing");
    double nodes[AXIS_COUNT] = {1, 1, 1};
    numbers_by_axis(cell_list, nodes);
    numbers_by_axis(spacing, constants->spacing);
    constants->is_3d = cell_list->child_count == AXIS_COUNT;
    constants->has_free_surface = setting_integer(loader->group, "free_surface");
    if (!constants->is_3d) constants->spacing[AXIS_Y] = 1;
    int64_t cells[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        static const char *const names[] = {"x", "y", "z"};
        const bool is_used = constants->is_3d || axis != AXIS_Y;
        const int64_t high = constants->high_layer[axis] = is_used ? setting_integer(loader->group, "absorbing") : 0;
        const int64_t low = constants->low_layer[axis] = axis == AXIS_Z && constants->has_free_surface ? 0 : high;
        loader->model_nodes[axis] = (int64_t)nodes[axis];
        cells[axis] = low + loader->model_nodes[axis] + high;
        grid->axes[axis] = (Axis){is_used ? names[axis] : NULL,
                                  .unit = "m",
                                  .start = (double)-low * constants->spacing[axis],
                                  .spacing = constants->spacing[axis],
                                  .direction = "XYZ"[axis],
                                  .is_depth = axis == AXIS_Z};
    }
    if (spacing->child_count > 1 && !require_each_axis(grid, spacing, loader->faults)) return false;
    Error error;
    if (grid_set_size(grid, loader->group, cells, setting_find(loader->group, "initial") ? 3 : 1, &error)) return true;
    setting_fault(loader->faults, cell_list, "%s", error.message);
    return false;
}

// What the speeds start from.
typedef struct {
    const WaveProblem *wave;
    int64_t nodes[AXIS_COUNT]; // of the model
    const GridInput *file;
    double top, rise; // without a file: the speed at the top, and its gain from node to node
} Speeds;

// The nearest node of the model along an axis.
static int64_t model_index(const Speeds *speeds, int axis, int64_t index) {
    return min_int64(max_int64(0, index - speeds->wave->constants.low_layer[axis]), speeds->nodes[axis] - 1);
}

// The layers repeat the model's edges.
static bool start_speeds(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)field;
    const Speeds *speeds = context;
    const int64_t ny = speeds->wave->grid.ny, y = model_index(speeds, AXIS_Y, piece.row % ny),
                  z = model_index(speeds, AXIS_Z, piece.row / ny);
    if (!speeds->file) {
        for (int64_t k = 0; k < piece.count; k++) values[k] = speeds->top + speeds->rise * (double)z;
        return true;
    }
    const int64_t first = model_index(speeds, AXIS_X, piece.first_x),
                  last = model_index(speeds, AXIS_X, piece.first_x + piece.count - 1);
    const RowPiece in_model = {.row = z * speeds->nodes[AXIS_Y] + y, .first_x = first, .count = last - first + 1};
    double read[LONGEST_PIECE];
    if (!read_piece(speeds->file, speeds->nodes[AXIS_X], in_model, read, error)) return false;
    for (int64_t k = 0; k < piece.count; k++) values[k] = read[model_index(speeds, AXIS_X, piece.first_x + k) - first];
    return true;
}

static bool load_speeds(WaveLoader *loader, const GridInput *file) {
    GridProblem *grid = &loader->wave->grid;
    const double top = setting_real(loader->group, "speed");
    const double rise =
        file ? 0 : setting_real_or(loader->arena, loader->group, "speed_gradient", 0) * grid->axes[AXIS_Z].spacing;
    Speeds *speeds = ARENA_NEW(loader->arena, Speeds, 1);
    if (!speeds) return false;
    *speeds = (Speeds){.wave = loader->wave, .file = file, .top = top, .rise = rise};
    memcpy(speeds->nodes, loader->model_nodes, sizeof speeds->nodes);
    grid_add_field(grid, WAVE_SPEED);
    grid_set_start(grid, WAVE_SPEED, start_speeds, speeds);
    const double bottom = top + rise * (double)(speeds->nodes[AXIS_Z] - 1);
    const double least = file ? file->least : fmin(top, bottom), most = fmax(0, file ? file->most : fmax(top, bottom));
    loader->least_speed = least, loader->wave->most_speed = most;
    if (least > 0 && most < 1e15) return true;
    setting_fault(loader->faults, setting_find(loader->group, file ? "velocity" : "speed_gradient"),
                  "gives speeds from %g to %g m/s, and they must be positive%s", least, most,
                  file ? "; check the type and the byte order" : "");
    return false;
}

// What a pressure starts from: a file, noise or both, over a box that is the model or the whole grid.
typedef struct {
    const WaveProblem *wave;
    int64_t low[AXIS_COUNT], nodes[AXIS_COUNT]; // of the box
    const GridInput *file;
    double noise;
    uint64_t seed;
} Pressures;

// Whatever the box leaves out starts at zero, as a free surface does.
static bool start_pressures(const void *context, int field, RowPiece piece, double *values, Error *error) {
    (void)field;
    const Pressures *start = context;
    const int64_t *low = start->low, *nodes = start->nodes, ny = start->wave->grid.ny;
    const int64_t y = piece.row % ny - low[AXIS_Y], z = piece.row / ny - low[AXIS_Z],
                  shift = piece.first_x - low[AXIS_X];
    const int64_t first = max_int64(0, shift), end = min_int64(nodes[AXIS_X], shift + piece.count);
    memset(values, 0, (size_t)piece.count * sizeof *values);
    if (y < 0 || y >= nodes[AXIS_Y] || z < start->wave->constants.has_free_surface || z >= nodes[AXIS_Z] ||
        end <= first)
        return true;
    const RowPiece in_box = {.row = z * nodes[AXIS_Y] + y, .first_x = first, .count = end - first};
    if (start->file && !read_piece(start->file, nodes[AXIS_X], in_box, values + (first - shift), error)) return false;
    RandomBits bits = {{0}};
    for (int64_t x = first; x < end; x++) {
        if (start->noise > 0 && (x == first || x % 4 == 0))
            bits = random_bits(start->seed, (uint32_t)(x / 4), in_box.row, 0);
        values[x - shift] += start->noise * (0x1p-31 * bits.word[x % 4] - 1);
    }
    return true;
}

static bool load_pressure(const WaveLoader *loader, int field, const Setting *source) {
    GridProblem *grid = &loader->wave->grid;
    const ArrayForm form = {.axes = loader->wave->constants.is_3d ? "zyx" : "zx",
                            .most_values = (double)grid->problem.site_count,
                            .quantity = {"Pa"},
                            .is_depth = true};
    GridInput *file = source ? open_grid_input(grid, source, form, loader->scratch, loader->faults) : NULL;
    Pressures *start = ARENA_NEW(loader->arena, Pressures, 1);
    if (!start || (source && !file)) return false;
    *start = (Pressures){.wave = loader->wave,
                         .file = file,
                         .noise = setting_real(loader->group, "initial.noise"),
                         .seed = (uint64_t)setting_integer(loader->group, "initial.seed")};
    const bool covers_layers = file && file->stream.array.count == grid->problem.site_count;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        start->nodes[axis] = covers_layers ? grid->axes[axis].length : loader->model_nodes[axis];
        start->low[axis] = covers_layers ? 0 : loader->wave->constants.low_layer[axis];
    }
    grid_set_start(grid, field, start_pressures, start);
    return !file || check_grid_input(grid, start->nodes, file, loader->faults);
}

static bool load_pressures(const WaveLoader *loader) {
    GridProblem *grid = &loader->wave->grid;
    const Setting *initial = setting_find(loader->group, "initial"), *older = setting_find(initial, "p_old");
    grid_add_field(grid, WAVE_EVEN);
    grid_add_field(grid, WAVE_ODD);
    if (initial && !load_pressure(loader, WAVE_EVEN, setting_find(initial, "p"))) return false;
    grid_share_start(grid, WAVE_ODD, WAVE_EVEN);
    return !older || load_pressure(loader, WAVE_ODD, older);
}

bool read_wave_start(const WaveLoader *loader, int field, int64_t first, int64_t count, double *values) {
    Error error;
    if (grid_read_start(&loader->wave->grid, field, first, count, values, &error)) return true;
    setting_fault(loader->faults, loader->group, "%s", error.message);
    return false;
}

bool load_medium(WaveLoader *loader) {
    const Setting *source = setting_find(loader->group, "velocity"), *cells = setting_find(loader->group, "cells");
    ArrayForm form =
        !cells ? (ArrayForm){"zyx", "zx"}
               : (ArrayForm){cells->child_count == AXIS_COUNT ? "zyx" : "zx", .most_values = cells_in_list(cells)};
    form.quantity.unit = "m/s", form.is_depth = true;
    GridInput *input =
        source ? open_grid_input(&loader->wave->grid, source, form, loader->scratch, loader->faults) : NULL;
    if (source && !input) return false;
    const FileArray file = input ? input->stream.array : (FileArray){0};
    double shape[AXIS_COUNT] = {0};
    for (int axis = 0; axis < file.rank; axis++) shape[axis] = (double)file.shape[file.rank - 1 - axis];
    setting_list_or(loader->arena, loader->group, "cells", file.rank, shape);
    return loader->arena->failed_bytes == 0 && shape_grid(loader) &&
           (!source || check_grid_input(&loader->wave->grid, loader->model_nodes, input, loader->faults)) &&
           load_speeds(loader, input) && load_pressures(loader);
}
