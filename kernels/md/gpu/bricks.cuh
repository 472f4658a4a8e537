// Spreading charges onto the mesh and gathering forces from it.
//
// A block takes the atoms of a brick of cells, and works on a tile in shared memory that covers their clouds. An atom
// whose cloud is not within the tile goes to the mesh itself, so the tile's size only affects speed. Charges are added
// as integers, where their order makes no difference.
#pragma once

#include "kernels/md/gpu/force_store.cuh"
#include "kernels/md/gpu/segments.cuh"
#include "kernels/md/terms/mesh.h"
#include <algorithm>
#include <cuda_pipeline_primitives.h>
#include <type_traits>

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster
namespace {

using MeshInteger = std::conditional_t<FAST_REAL_BITS == 64, unsigned long long, unsigned>;

constexpr int BRICK_BLOCK_SIZE = 256;
constexpr int TILE_WIDTH = WARP_SIZE; // points along x

// What the launch gave this block.
__device__ __forceinline__ uint4 *shared_memory() {
    extern __shared__ uint4 shared_words[];
    return shared_words;
}

struct Bricks {
    int cells[3]; // of a brick, which has at most WARP_SIZE rows
    int count[3];
    int tile[3];   // in points
    int margin[3]; // points before the brick's corner, for atoms that have drifted

    int64_t total() const { return int64_t{count[0]} * count[1] * count[2]; }
    __host__ __device__ int tile_rows() const { return tile[1] * tile[2]; }
    int shared_bytes() const { return tile_rows() * static_cast<int>(TILE_WIDTH * sizeof(FastReal) + sizeof(int)); }
};

// The limit on a mesh's size keeps its indices within 32 bits.
struct MeshArrays {
    int points[3], order;
    int64_t max_k_squared;         // see Coulomb
    FastReal quantum, per_quantum; // of the sums
    MeshInteger *sums;             // zero between steps
    FastReal *values;              // the potential
    const FastReal *sharpening[3];
    Bricks bricks;

    __host__ __device__ int64_t count() const { return int64_t{points[0]} * points[1] * points[2]; }
};

// `shared_bytes` is the most that a block can have.
Bricks plan_bricks(const MdModel *model, const CellGrid &grid, const MeshArrays &mesh, int shared_bytes) {
    constexpr int USUAL_BYTES = 52 << 10; // leaves room for several blocks on a multiprocessor
    constexpr double MOST_ATOMS = 0.9 * BRICK_BLOCK_SIZE;
    Bricks bricks = {};
    const auto set_cells = [&](Bricks &plan, int axis, int cells) {
        const int points = mesh.points[axis];
        const int span = static_cast<int>(min_int64(divide_up(int64_t{cells} * points, grid.count[axis]), points));
        plan.cells[axis] = cells;
        plan.count[axis] = static_cast<int>(divide_up(grid.count[axis], cells));
        plan.tile[axis] = std::min(span + 2 * plan.margin[axis], points - 1) + mesh.order;
    };
    for (int axis = 0; axis < 3; axis++) {
        const double drift = model->skin / 2 * mesh.points[axis] / box_width(&model->box, axis);
        bricks.margin[axis] = static_cast<int>(fmin(ceil(drift - 0.25), 3));
        set_cells(bricks, axis, 1);
    }
    const int64_t widest = int64_t{TILE_WIDTH - mesh.order - 2 * bricks.margin[0]} * grid.count[0] / mesh.points[0];
    set_cells(bricks, 0, static_cast<int>(divide_up(grid.count[0], divide_up(grid.count[0], max_int64(widest, 1)))));
    bricks.tile[0] = std::min(bricks.tile[0], TILE_WIDTH);
    for (int axis = 1; axis < 3; axis++) bricks.tile[axis] = std::min(bricks.tile[axis], 2 * TILE_WIDTH);
    while (bricks.shared_bytes() > shared_bytes) bricks.tile[bricks.tile[1] > bricks.tile[2] ? 1 : 2]--;

    const double row_atoms = static_cast<double>(model->atom_count) * bricks.cells[0] / grid.total;
    for (;;) {
        Bricks larger = bricks;
        const int axis = bricks.cells[1] > bricks.cells[2] ? 2 : 1;
        set_cells(larger, axis, bricks.cells[axis] + 1);
        const int rows = larger.cells[1] * larger.cells[2];
        if (rows > WARP_SIZE || rows * row_atoms > MOST_ATOMS || larger.tile[axis] > 2 * TILE_WIDTH ||
            larger.shared_bytes() > std::min(USUAL_BYTES, shared_bytes)) {
            return bricks;
        }
        bricks = larger;
    }
}

template <int ORDER>
__device__ __forceinline__ void find_cloud(const System &system, const MeshArrays &mesh, int64_t i, Spline along[3]) {
    const Particle particle = system.atoms.particles[i];
    UNROLLED for (int axis = 0; axis < 3; axis++) along[axis] =
        spline_at(particle.position[axis], mesh.points[axis], ORDER == 0 ? mesh.order : ORDER);
}

__device__ __forceinline__ FastReal charge_at(const System &system, int64_t i) {
    return system.tables.charges[system.atoms.particles[i].kind >> TYPE_BITS];
}

// A block's atoms and tile. Every thread of the block constructs one, with a barrier before its first use.
template <class T> class Brick {
  public:
    __device__ Brick(const System &system, const MeshArrays &mesh, Segment *segments, void *shared)
        : atoms(segments + threadIdx.x / WARP_SIZE * WARP_SIZE), tile(static_cast<T *>(shared)), mesh_(mesh),
          row_starts_(reinterpret_cast<int *>(tile + mesh.bricks.tile_rows() * TILE_WIDTH)) {
        const CellGrid &grid = system.constants.grid;
        const Bricks &bricks = mesh.bricks;
        int corner[3];
        uint32_t rest = blockIdx.x;
        UNROLLED for (int axis = 0; axis < 3; axis++) {
            corner[axis] = static_cast<int>(rest % bricks.count[axis]) * bricks.cells[axis];
            rest /= bricks.count[axis];
            const float share = __fdividef(static_cast<float>(corner[axis]), static_cast<float>(grid.count[axis]));
            const int point = static_cast<int>(share * static_cast<float>(mesh.points[axis])) - bricks.margin[axis];
            origin_[axis] = point < 0 ? point + mesh.points[axis] : min(point, mesh.points[axis] - 1);
        }
        const int layer = static_cast<int>(lane_index()) / bricks.cells[1];
        const int y = corner[1] + static_cast<int>(lane_index()) - layer * bricks.cells[1], z = corner[2] + layer;
        PlaceRange row[1] = {};
        if (layer < bricks.cells[2] && y < grid.count[1] && z < grid.count[2]) {
            const uint32_t *starts = system.cell_start + (z * grid.count[1] + y) * grid.count[0];
            row[0] = {starts[corner[0]], starts[min(corner[0] + bricks.cells[0], grid.count[0])]};
        }
        for (int r = static_cast<int>(threadIdx.x); r < bricks.tile_rows(); r += BRICK_BLOCK_SIZE) {
            const int c = r / bricks.tile[1];
            row_starts_[r] = (point(2, c) * mesh.points[1] + point(1, r - c * bricks.tile[1])) * mesh.points[0];
        }
        atoms.append(row);
    }

    // Calls visit(index in the tile, index in the mesh) for this thread's share of the tile.
    template <class Visit> __device__ __forceinline__ void for_each_point(Visit visit) const {
        const auto lane = static_cast<int>(lane_index());
        if (lane >= mesh_.bricks.tile[0]) return;
        const int x = point(0, lane);
#pragma unroll 8
        for (int r = static_cast<int>(threadIdx.x / WARP_SIZE); r < mesh_.bricks.tile_rows();
             r += BRICK_BLOCK_SIZE / WARP_SIZE) {
            visit(r * TILE_WIDTH + lane, row_starts_[r] + x);
        }
    }

    // The cloud's first point in the tile, or NULL if the tile does not hold all of it.
    __device__ __forceinline__ T *corner_of(const Spline along[3], int order) const {
        int at[3];
        bool is_inside = true;
        UNROLLED for (int axis = 0; axis < 3; axis++) {
            at[axis] = along[axis].first - origin_[axis] + (along[axis].first < origin_[axis] ? mesh_.points[axis] : 0);
            is_inside &= at[axis] + order <= mesh_.bricks.tile[axis];
        }
        return is_inside ? tile + (at[2] * mesh_.bricks.tile[1] + at[1]) * TILE_WIDTH + at[0] : nullptr;
    }

    Segments atoms;
    T *tile;

  private:
    // A tile is under two meshes long.
    __device__ int point(int axis, int k) const {
        return wrapped_point(wrapped_point(origin_[axis] + k, mesh_.points[axis]), mesh_.points[axis]);
    }

    const MeshArrays &mesh_;
    int *row_starts_; // the index in the mesh of the point at x = 0, for each row of the tile
    int origin_[3];
};

__device__ __forceinline__ MeshInteger round_to_integer(FastReal share) {
#if FAST_REAL_BITS == 64
    return static_cast<MeshInteger>(__double2ll_rn(share));
#else
    return static_cast<MeshInteger>(__float2int_rn(share));
#endif
}

// Calls visit(index in the mesh, a, b, c) for each point of a cloud.
template <class Visit>
__device__ __forceinline__ void for_each_cloud_point(const MeshArrays &mesh, const Spline along[3], Visit visit) {
    for (int c = 0; c < mesh.order; c++) {
        for (int b = 0; b < mesh.order; b++) {
            const int row = wrapped_point(along[2].first + c, mesh.points[2]) * mesh.points[1] +
                            wrapped_point(along[1].first + b, mesh.points[1]);
            for (int a = 0; a < mesh.order; a++)
                visit(row * mesh.points[0] + wrapped_point(along[0].first + a, mesh.points[0]), a, b, c);
        }
    }
}

RARE_PATH void spread_to_mesh(const System &system, const MeshArrays &mesh, int64_t i, FastReal quanta) {
    Spline along[3];
    find_cloud<0>(system, mesh, i, along);
    for_each_cloud_point(mesh, along, [&](int index, int a, int b, int c) {
        atomicAdd(mesh.sums + index,
                  round_to_integer(quanta * along[2].weight[c] * along[1].weight[b] * along[0].weight[a]));
    });
}

template <int ORDER>
__global__ void __launch_bounds__(BRICK_BLOCK_SIZE)
    spread_charges(const __grid_constant__ System system, const __grid_constant__ MeshArrays mesh, int slot) {
    uint4 *shared = shared_memory();
    __shared__ Segment segments[BRICK_BLOCK_SIZE];
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const Brick<MeshInteger> brick(system, mesh, segments, shared);
    if (brick.atoms.count() == 0) return;
    const int plane = mesh.bricks.tile[1] * TILE_WIDTH;
    const auto words = static_cast<uint32_t>(plane * mesh.bricks.tile[2] * sizeof(MeshInteger) / sizeof(uint4));
    for (uint32_t k = threadIdx.x; k < words; k += BRICK_BLOCK_SIZE) shared[k] = {};
    __syncthreads();
    SegmentCursor cursor(brick.atoms);
    for (uint32_t k = threadIdx.x; k < brick.atoms.count(); k += BRICK_BLOCK_SIZE) {
        const uint32_t i = cursor.place_of(k);
        Spline along[3];
        find_cloud<ORDER>(system, mesh, i, along);
        const FastReal quanta = charge_at(system, i) * mesh.per_quantum;
        if (quanta == 0) continue;
        MeshInteger *corner = brick.corner_of(along, ORDER);
        if (!corner) {
            spread_to_mesh(system, mesh, i, quanta);
            continue;
        }
        UNROLLED for (int c = 0; c < ORDER; c++) {
            UNROLLED for (int b = 0; b < ORDER; b++) {
                const FastReal share = quanta * along[2].weight[c] * along[1].weight[b];
                UNROLLED for (int a = 0; a < ORDER; a++)
                    atomicAdd(corner + c * plane + b * TILE_WIDTH + a, round_to_integer(share * along[0].weight[a]));
            }
        }
    }
    __syncthreads();
    brick.for_each_point([&](int in_tile, int in_mesh) {
        if (brick.tile[in_tile] != 0) atomicAdd(mesh.sums + in_mesh, brick.tile[in_tile]);
    });
}

// Of the potential along the three edges, per point.
struct Slopes {
    FastReal along[3];
};

RARE_PATH Slopes slopes_from_mesh(const System &system, const MeshArrays &mesh, int64_t i) {
    Spline along[3];
    find_cloud<0>(system, mesh, i, along);
    Slopes slopes = {};
    for_each_cloud_point(mesh, along, [&](int index, int a, int b, int c) {
        const FastReal value = mesh.values[index];
        slopes.along[0] += value * along[0].slope[a] * along[1].weight[b] * along[2].weight[c];
        slopes.along[1] += value * along[0].weight[a] * along[1].slope[b] * along[2].weight[c];
        slopes.along[2] += value * along[0].weight[a] * along[1].weight[b] * along[2].slope[c];
    });
    return slopes;
}

template <int ORDER>
__device__ __forceinline__ Slopes slopes_from_tile(const FastReal *corner, int plane_size, const Spline along[3]) {
    Slopes slopes = {};
    UNROLLED for (int c = 0; c < ORDER; c++) {
        FastReal plane[3] = {}; // with the slope along x, along y, and neither
        UNROLLED for (int b = 0; b < ORDER; b++) {
            FastReal plain = 0, sloped = 0;
            UNROLLED for (int a = 0; a < ORDER; a++) {
                const FastReal value = corner[c * plane_size + b * TILE_WIDTH + a];
                plain += along[0].weight[a] * value, sloped += along[0].slope[a] * value;
            }
            plane[0] += along[1].weight[b] * sloped;
            plane[1] += along[1].slope[b] * plain;
            plane[2] += along[1].weight[b] * plain;
        }
        UNROLLED for (int axis = 0; axis < 3; axis++) slopes.along[axis] +=
            (axis == 2 ? along[2].slope[c] : along[2].weight[c]) * plane[axis];
    }
    return slopes;
}

// `follows_bonded` says that the store already holds this step's bonded forces.
template <int ORDER>
__global__ void __launch_bounds__(BRICK_BLOCK_SIZE)
    gather_mesh_forces(const __grid_constant__ System system, const __grid_constant__ MeshArrays mesh, int slot,
                       bool follows_bonded) {
    uint4 *shared = shared_memory();
    __shared__ Segment segments[BRICK_BLOCK_SIZE];
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const Brick<FastReal> brick(system, mesh, segments, shared);
    if (brick.atoms.count() == 0) return;
    __syncthreads();
    brick.for_each_point([&](int in_tile, int in_mesh) {
        __pipeline_memcpy_async(brick.tile + in_tile, mesh.values + in_mesh, sizeof(FastReal));
    });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    SegmentCursor cursor(brick.atoms);
    for (uint32_t k = threadIdx.x; k < brick.atoms.count(); k += BRICK_BLOCK_SIZE) {
        const uint32_t i = cursor.place_of(k);
        FastReal force[3];
        UNROLLED for (int axis = 0; axis < 3; axis++) force[axis] = follows_bonded ? *other_force(system, i, axis) : 0;
        const FastReal charge = charge_at(system, i);
        Spline along[3];
        find_cloud<ORDER>(system, mesh, i, along);
        const FastReal *corner = brick.corner_of(along, ORDER);
        const Slopes slopes = corner ? slopes_from_tile<ORDER>(corner, mesh.bricks.tile[1] * TILE_WIDTH, along)
                                     : slopes_from_mesh(system, mesh, i);
        add_mesh_force(&system.control->drive.present.metric, mesh.points, charge, slopes.along, force);
        UNROLLED for (int axis = 0; axis < 3; axis++) * other_force(system, i, axis) = force[axis];
    }
}

} // namespace
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
