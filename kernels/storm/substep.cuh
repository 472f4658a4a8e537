// The acoustic sub-step on the GPU. A block holds a tile of whole columns in shared memory, so that it reads and writes
// each field once. The threads of a column share it out in chunks of levels, except that two of them solve it.
#pragma once

#include "kernels/storm/acoustic.h"
#include "kernels/storm/launch.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): a GPU's Index has 32 bits, which is faster

// A third block on a multiprocessor would leave too little L1 cache.
constexpr int SUBSTEP_THREADS = 512, SUBSTEP_BLOCKS = 2, TILE_BYTES = 64;

struct __align__(16) SharedFace {
    Real upper, right, lower, theta; // the solution replaces `right`
};

struct __align__(16) SharedCell {
    Real density, rho_theta, impulse, stiffness;
};

// One thread sweeps up from the ground and the other down from the lid, and from where they meet both sweep back. They
// are neighbours in a warp. `stride` is between levels.
POINTWISE void solve_column(SharedFace *faces, Index stride, Index nz, bool goes_down, unsigned lanes) {
    const Index count = goes_down ? (nz - 1) / 2 : nz / 2, step = goes_down ? -stride : stride;
    SharedFace *face = faces + (goes_down ? nz - 1 : 1) * stride;
    Equation done = {0, 0, 0};
    SharedFace next = *face;
#pragma unroll 4
    for (Index k = 0; k < count; k++, face += step) {
        const Equation own = {goes_down ? next.upper : next.lower, goes_down ? next.lower : next.upper, next.right};
        next = face[k + 1 < count ? step : 0];
        done = eliminate_lower(own, done);
        face->upper = done.upper, face->right = done.right;
    }
    const Real other_upper = __shfl_xor_sync(lanes, done.upper, stride),
               other_right = __shfl_xor_sync(lanes, done.right, stride);
    Real solution = (other_right - other_upper * done.right) * reciprocal(1 - other_upper * done.upper);
    face -= step;
    Real upper = face->upper, right = face->right;
#pragma unroll 4
    for (Index k = 0; k < count; k++, face -= step) {
        const SharedFace *ahead = face - (k + 1 < count ? step : 0);
        const Real next_upper = ahead->upper, next_right = ahead->right;
        face->right = solution = right - upper * solution;
        upper = next_upper, right = next_right;
    }
}

template <bool HAS_TERRAIN>
static __global__ void __launch_bounds__(SUBSTEP_THREADS, SUBSTEP_BLOCKS)
    take_substep(const __grid_constant__ View view, Index chunk) {
    extern __shared__ SharedFace tile[];
    const auto width = static_cast<Index>(blockDim.x), turn = static_cast<Index>(threadIdx.y),
               column = static_cast<Index>(threadIdx.x);
    SharedFace *faces = tile + column;
    SharedCell *cells = reinterpret_cast<SharedCell *>(tile + view.nz * width) + column;
    Layer *top_layer = reinterpret_cast<Layer *>(tile + 2 * view.nz * width) + turn * width + column;
    // A thread past the row's end repeats the last column, and stores nothing.
    const Index own_x = static_cast<Index>(blockIdx.x) * width + column, x = min(own_x, view.nx - 1);
    const Index y = view.first_y + static_cast<Index>(blockIdx.y), first = turn * chunk,
                end = min(first + chunk, view.nz);
    const auto cell_of = [&](Index z) { return cell_at(&view, x, y, z, HAS_TERRAIN); };

    Face lower = lower_face(&view, cell_of(first));
    const auto advance = [&](Index z, Real *forced) {
        const Face upper = upper_face(&view, cell_of(z));
        *forced = forced_momentum(&view, cell_of(z), lower);
        Pending pending;
        const Layer layer = step_explicitly(&view, cell_of(z), lower, upper, &pending);
        cells[z * width] = {pending.density, pending.rho_theta, pending.impulse, pending.stiffness};
        lower = upper;
        return layer;
    };
    const auto set_face = [&](Index z, Real forced, Real theta, const Layer &below, const Layer &above) {
        const Equation equation = equation_of_face(&view, cell_of(z), forced, below, above);
        faces[z * width] = {equation.upper, equation.right, equation.lower, theta};
    };
    const Real lowest_theta = lower.theta;
    Real lowest_forced = 0;
    const Layer lowest = advance(first, &lowest_forced);
    Layer below = lowest;
    NOT_UNROLLED for (Index z = first + 1; z < end; z++) {
        const Real theta = lower.theta;
        Real forced = 0;
        const Layer layer = advance(z, &forced);
        set_face(z, forced, theta, below, layer);
        below = layer;
    }
    *top_layer = below;
    __syncthreads();
    if (first > 0)
        set_face(first, lowest_forced, lowest_theta, top_layer[-width], lowest);
    else
        faces[0] = {0, 0, 0, lowest_theta};

    // The sums of impulses are fetched while the columns are solved.
    constexpr int AHEAD = 4;
    Real sums[AHEAD];
    UNROLLED for (int k = 0; k < AHEAD; k++) sums[k] =
        first + k < end ? earlier_impulses(&view, cell_of(first + k)) : 0;
    __syncthreads();
    if (turn < 2) solve_column(faces, width, view.nz, turn == 1, WHOLE_WARP >> (WARP_SIZE - 2 * width));
    __syncthreads();
    if (own_x >= view.nx) return;

    SharedFace face = faces[first * width];
    const auto finish = [&](Index z, Real sum) {
        const SharedFace above = z + 1 < view.nz ? faces[(z + 1) * width] : SharedFace{};
        const SharedCell cell = cells[z * width];
        finish_substep(&view, cell_of(z), {cell.density, cell.rho_theta, cell.impulse, cell.stiffness, face.theta},
                       {face.right, above.right}, above.theta, sum);
        face = above;
    };
    UNROLLED for (int k = 0; k < AHEAD; k++) {
        if (first + k < end) finish(first + k, sums[k]);
    }
    NOT_UNROLLED for (Index z = first + AHEAD; z < end; z++) finish(z, earlier_impulses(&view, cell_of(z)));
}

static bool launch_substep(const StepContext *context, const View &view, Error *error) {
    const auto kernel = view.has_terrain ? take_substep<true> : take_substep<false>;
    int device = 0, most_bytes = 0;
    if (!CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), error) ||
        !allow_shared_bytes(kernel, error))
        return false;
    for (unsigned width = TILE_BYTES / sizeof(Real); width >= 1; width /= 2) {
        const auto chunk = static_cast<Index>(divide_up(view.nz, SUBSTEP_THREADS / width));
        const dim3 shape(width, blocks_for(view.nz, chunk)),
            blocks(blocks_for(view.nx, width), view.end_y - view.first_y);
        const auto bytes = static_cast<int64_t>(
            width * ((sizeof(SharedFace) + sizeof(SharedCell)) * view.nz + sizeof(Layer) * shape.y));
        if (bytes <= most_bytes)
            return launch_grid(kernel, blocks, shape, static_cast<int>(bytes), context, error, view, chunk);
    }
    return FAIL(error, "a column of %d levels does not fit this GPU's shared memory; use fewer, or the cpu back end",
                view.nz);
}

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
