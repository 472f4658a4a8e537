// A sweep is one-dimensional, so its three stages fit in one kernel. A warp takes a segment of one line, with a halo
// that the stages use up. Each lane keeps a few cells in registers and trades their ends with its neighbours.
// Segments pass through shared memory, which lets one routine serve every axis with whole memory transactions.
#include "kernels/atmosphere/balanced.h"
#include "kernels/atmosphere/quantities.h"

#include "kernels/grid/quantities_gpu.cuh"

namespace {

constexpr int SEGMENT = CELLS_PER_LANE * WARP_SIZE;
constexpr int HALO = SWEEP_REACH, SEGMENT_CORE = SEGMENT - 2 * HALO;
static_assert(SEGMENT_CORE % CELLS_PER_LANE == 0, "a cell has the same place in its lane in every segment");

// A block's lines span 64 bytes, or half of that where they would leave no shared memory for the layers.
__host__ __device__ constexpr int lines_in_block(int variables, bool has_layers) {
    return (has_layers && variables == MAX_VARIABLES && sizeof(Real) == 8 ? 32 : 64) / static_cast<int>(sizeof(Real));
}

// The padding keeps reads along a line, and across lines, clear of bank conflicts.
constexpr int BANK_ROW = 128 / sizeof(Real), PADDED_SEGMENT = SEGMENT + SEGMENT / BANK_ROW + 2;
__device__ __forceinline__ int slot_of(int position) { return position + position / BANK_ROW; }

// The background along a vertical segment: at the lower faces, or as the balanced scheme needs it.
template <bool HAS_LAYERS> struct Column {
    Real density[PADDED_SEGMENT], rho_theta[PADDED_SEGMENT], inverse_rho_theta[PADDED_SEGMENT],
        pressure[PADDED_SEGMENT];
};
template <> struct Column<true> {
    Layer layers[PADDED_SEGMENT];
};

template <int VARIABLES, bool HAS_LAYERS> struct Shared {
    static constexpr int LINES = lines_in_block(VARIABLES, HAS_LAYERS);
    Real cells[VARIABLES][LINES][PADDED_SEGMENT];
    Column<HAS_LAYERS> column;
};

// Blocks count through `inner`, then `middle`, then the rest, so that blocks that run together share memory rows.
struct Blocks {
    uint32_t inner, middle;
};

struct Line {
    int64_t start, stride; // in a field
    int first;             // the index of the segment's first cell, which may be outside the grid
    int z;                 // of a horizontal line
    bool exists;           // otherwise it repeats the last line that does
};

template <int LINES> __device__ __forceinline__ Line line_of_block(const Sweep &sweep, Blocks blocks, int line) {
    const Field &grid = sweep.grid;
    const uint32_t inner = blockIdx.x % blocks.inner, outer = blockIdx.x / blocks.inner;
    if (sweep.axis == AXIS_X) {
        const int64_t wanted = int64_t{outer} * LINES + line, row = min(wanted, grid.ny * grid.nz - 1);
        const int z = static_cast<int>(row <= UINT32_MAX ? static_cast<uint32_t>(row) / static_cast<uint32_t>(grid.ny)
                                                         : row / grid.ny);
        return {row * grid.pitch, 1, static_cast<int>(inner) * SEGMENT_CORE - HALO, z, row == wanted};
    }
    const int wanted = static_cast<int>(inner) * LINES + line, x = min(wanted, static_cast<int>(grid.nx) - 1);
    const int first = static_cast<int>(outer % blocks.middle) * SEGMENT_CORE - HALO,
              other = static_cast<int>(outer / blocks.middle);
    const int64_t level = grid.ny * grid.pitch;
    return sweep.axis == AXIS_Y ? Line{other * level + x, grid.pitch, first, other, x == wanted}
                                : Line{other * grid.pitch + x, level, first, 0, x == wanted};
}

template <int VARIABLES> __device__ __forceinline__ Air from_lane_below(Air air) {
#pragma unroll
    for (int k = 0; k < VARIABLES; k++) air.of[k] = __shfl_up_sync(WHOLE_WARP, air.of[k], 1);
    return air;
}

template <int VARIABLES> __device__ __forceinline__ Air from_lane_above(Air air) {
#pragma unroll
    for (int k = 0; k < VARIABLES; k++) air.of[k] = __shfl_down_sync(WHOLE_WARP, air.of[k], 1);
    return air;
}

template <int VARIABLES, bool HAS_LAYERS>
__device__ __forceinline__ Air air_in_slot(const Shared<VARIABLES, HAS_LAYERS> &shared, int line, int slot) {
    Air air = {};
#pragma unroll
    for (int k = 0; k < VARIABLES; k++) air.of[k] = shared.cells[k][line][slot];
    return air;
}

// Replaces this lane's cells in shared memory with what the three stages make of them.
template <int VARIABLES, bool IS_VERTICAL, bool HAS_EXTRAS, bool IS_BALANCED, bool HAS_LAYERS>
__device__ __forceinline__ void run_stages(const Sweep &sweep, Blocks blocks, Shared<VARIABLES, HAS_LAYERS> &shared) {
    constexpr SweepForm form = {VARIABLES, IS_VERTICAL, HAS_EXTRAS, IS_BALANCED};
    const int warp = static_cast<int>(threadIdx.x) / WARP_SIZE,
              position = static_cast<int>(threadIdx.x) % WARP_SIZE * CELLS_PER_LANE;
    const Line line = line_of_block<lines_in_block(VARIABLES, HAS_LAYERS)>(sweep, blocks, warp);
    const int first = line.first + position, slot = slot_of(position);
    const Level &level = sweep.levels[line.z];
    const Background line_background = level.centre;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a sweep that is not vertical is along x or y
    const Real drift = IS_BALANCED && !IS_VERTICAL ? level.drift[sweep.axis] : 0;
    // Of own[k]. Past the segment's ends any will do, since that only spoils the halo.
    const auto layer_of = [&](int k) {
        const Layer *layer = nullptr;
        if constexpr (HAS_LAYERS) layer = &shared.column.layers[slot_of(max(0, min(position + k, SEGMENT - 1)))];
        return layer;
    };
    const bool injects = HAS_EXTRAS && !IS_VERTICAL && is_injected(&sweep, line.z);
    Air window[GHOSTS + CELLS_PER_LANE + 1], *const own = window + GHOSTS;
#pragma unroll
    for (int k = 0; k < CELLS_PER_LANE; k++) own[k] = air_in_slot(shared, warp, slot + k);

#pragma unroll 1
    for (const Stage &stage : sweep.stages) {
        // Through the lower face of own[k], with `ghosts` injected cells before it.
        const auto flux_below = [&](int k, int ghosts) {
            FacePlace place = {first + k, line.z, IS_VERTICAL || sweep.has_walls, line_background, drift};
            FaceWeights weights = {};
            if constexpr (HAS_LAYERS) {
                weights = face_weights(stage, layer_of(k - 2), layer_of(k - 1), layer_of(k), layer_of(k + 1));
            } else if constexpr (IS_VERTICAL) {
                const Column<false> &column = shared.column;
                const int at = slot + k;
                place.background = {column.density[at], column.rho_theta[at], column.inverse_rho_theta[at],
                                    column.pressure[at]};
            }
            return fluxes_through(&sweep, form, stage, &weights, place,
                                  ghosts > 0 ? injected(own[k - 2], &level) : own[k - 2],
                                  ghosts > 1 ? injected(own[k - 1], &level) : own[k - 1], own[k], own[k + 1]);
        };
        const auto shared_flux_below = [&](int k) { return flux_below(k, injects && cell_at(&sweep, first + k) == 1); };
        own[-2] = from_lane_below<VARIABLES>(own[CELLS_PER_LANE - 2]);
        own[-1] = from_lane_below<VARIABLES>(own[CELLS_PER_LANE - 1]);
        own[CELLS_PER_LANE] = from_lane_above<VARIABLES>(own[0]);
        const Fluxes lowest = shared_flux_below(0);
        const Air last = from_lane_above<VARIABLES>(lowest.for_lower_cell);
        Air lower = lowest.for_upper_cell, next[CELLS_PER_LANE];
#pragma unroll
        for (int k = 0; k < CELLS_PER_LANE; k++) {
            const int cell = HAS_EXTRAS ? cell_at(&sweep, first + k) : 0;
            if (injects && cell == 0) lower = flux_below(k, 2).for_upper_cell; // the last cell keeps the periodic flux
            const Fluxes upper = k + 1 < CELLS_PER_LANE ? shared_flux_below(k + 1) : Fluxes{last, last};
            next[k] = stage_result(&sweep, form, stage, cell, layer_of(k), line.start + cell * line.stride,
                                   air_in_slot(shared, warp, slot + k), own[k], lower, upper.for_lower_cell);
            lower = upper.for_upper_cell;
        }
#pragma unroll
        for (int k = 0; k < CELLS_PER_LANE; k++) own[k] = next[k];
    }
#pragma unroll
    for (int k = 0; k < CELLS_PER_LANE; k++) {
        FOR_EACH_VARIABLE(variable, form) shared.cells[variable][warp][slot + k] = own[k].of[variable];
    }
}

template <int VARIABLES, bool IS_VERTICAL, bool HAS_EXTRAS, bool IS_BALANCED,
          bool HAS_LAYERS = IS_VERTICAL && IS_BALANCED, int LINES = lines_in_block(VARIABLES, HAS_LAYERS)>
__global__ void __launch_bounds__(LINES *WARP_SIZE, HAS_EXTRAS || HAS_LAYERS ? 1 : 2)
    sweep_segments(const __grid_constant__ Sweep sweep, const Blocks blocks) {
    __shared__ Shared<VARIABLES, HAS_LAYERS> shared;
    // For loads and stores, consecutive threads take consecutive cells, so that they coalesce.
    const int thread = static_cast<int>(threadIdx.x);
    const int row = sweep.axis == AXIS_X ? thread / WARP_SIZE : thread % LINES;
    const int start = sweep.axis == AXIS_X ? thread % WARP_SIZE : thread / LINES;
    const Line line = line_of_block<LINES>(sweep, blocks, row);
    Real loaded[CELLS_PER_LANE][VARIABLES];
#pragma unroll
    for (int k = 0; k < CELLS_PER_LANE; k++) {
        const int64_t cell = line.start + cell_at(&sweep, line.first + start + k * WARP_SIZE) * line.stride;
#pragma unroll
        for (int variable = 0; variable < VARIABLES; variable++) loaded[k][variable] = sweep.in[variable][cell];
    }
    if (IS_VERTICAL && thread < SEGMENT) {
        auto &column = shared.column;
        const int slot = slot_of(thread);
        if constexpr (HAS_LAYERS) {
            column.layers[slot] = sweep.layers[max(-GHOSTS, min(line.first + thread, sweep.length + GHOSTS - 1))];
        } else {
            const Background face = sweep.levels[max(0, min(line.first + thread, sweep.length))].face;
            column.density[slot] = face.density, column.rho_theta[slot] = face.rho_theta;
            column.inverse_rho_theta[slot] = face.inverse_rho_theta, column.pressure[slot] = face.pressure;
        }
    }
#pragma unroll
    for (int k = 0; k < CELLS_PER_LANE; k++) {
#pragma unroll
        for (int variable = 0; variable < VARIABLES; variable++)
            shared.cells[variable][row][slot_of(start + k * WARP_SIZE)] = loaded[k][variable];
    }
    __syncthreads();
    run_stages<VARIABLES, IS_VERTICAL, HAS_EXTRAS, IS_BALANCED>(sweep, blocks, shared);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < CELLS_PER_LANE; k++) {
        const int position = start + k * WARP_SIZE, index = line.first + position;
        if (!line.exists || position < HALO || position >= SEGMENT - HALO || index >= sweep.length) continue;
#pragma unroll
        for (int variable = 0; variable < VARIABLES; variable++)
            sweep.out[variable][line.start + index * line.stride] = shared.cells[variable][row][slot_of(position)];
    }
}

template <int VARIABLES, bool IS_BALANCED> auto kernel_of_scheme(SweepForm form) {
    if (form.is_vertical)
        return form.has_extras ? sweep_segments<VARIABLES, true, true, IS_BALANCED>
                               : sweep_segments<VARIABLES, true, false, IS_BALANCED>;
    return form.has_extras ? sweep_segments<VARIABLES, false, true, IS_BALANCED>
                           : sweep_segments<VARIABLES, false, false, IS_BALANCED>;
}

template <int VARIABLES> auto kernel_for(SweepForm form) {
    return form.is_balanced ? kernel_of_scheme<VARIABLES, true>(form) : kernel_of_scheme<VARIABLES, false>(form);
}

bool enqueue_sweep(const Sweep &sweep, cudaStream_t stream, Error *error) {
    const Field &grid = sweep.grid;
    const int lines = lines_in_block(sweep.form.variables, sweep.form.is_vertical && sweep.form.is_balanced);
    const auto segments = static_cast<uint32_t>(divide_up(sweep.length, SEGMENT_CORE));
    const auto groups_along_x = static_cast<uint32_t>(divide_up(grid.nx, lines));
    const int64_t groups = sweep.axis == AXIS_X ? divide_up(grid.ny * grid.nz, lines)
                                                : groups_along_x * (sweep.axis == AXIS_Y ? grid.nz : grid.ny);
    return launch(sweep.form.variables == MAX_VARIABLES ? kernel_for<MAX_VARIABLES>(sweep.form)
                                                        : kernel_for<MAX_VARIABLES - 1>(sweep.form),
                  groups * segments * lines * WARP_SIZE, lines * WARP_SIZE, stream, error, sweep,
                  sweep.axis == AXIS_X ? Blocks{segments, 1} : Blocks{groups_along_x, segments});
}

bool take_step(const StepContext *context, int64_t step, int /*pass*/, Error *error) {
    bool ok = true;
    for (int k = 0; ok && k < sweep_count(context); k++)
        ok = enqueue_sweep(sweep_of(context, step, k), static_cast<cudaStream_t>(context->stream), error);
    return ok;
}

} // namespace

extern "C" const GridKernels PRECISION_NAME(atmosphere_gpu) = {take_step, nullptr, derive,  reduce, REDUCED_COUNT,
                                                               nullptr,   nullptr, nullptr, nullptr};
