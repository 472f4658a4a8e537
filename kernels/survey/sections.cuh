// A step of many 2-D shots in two launches. The first injects the sources and advances the slopes that the absorbing
// layers remember. The second updates every node, with the layers' terms.
//
// A batch stays in the L2 cache, whose bandwidth is then the limit. The layers' terms
// take many registers and dependent loads, so the few nodes that have them get threads of their own.
#pragma once

#include "kernels/survey/points.h"
#include "kernels/wave/packs.cuh"
#include "kernels/wave/stencil.h"
#include <algorithm>

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster

namespace {

constexpr int BESIDE = REACH / PACK; // packs that a stencil reaches along x
constexpr int SLOPE_THREADS = 128, TILE_PACKS = 16, TILE_STRIPS = 8, NODE_THREADS = TILE_PACKS * TILE_STRIPS;
constexpr int CORE_ROWS = 2, RESIDENT_BLOCKS = 8;
static_assert(WIDEST_PACK % PACK == 0);

// For values that the kernel does not write, so that the compiler may move the load past its stores.
__device__ __forceinline__ Pack load_constant_pack(const Real *from, bool exists = true) {
    Pack pack = {};
    if (exists) *reinterpret_cast<float4 *>(&pack) = __ldg(reinterpret_cast<const float4 *>(from));
    return pack;
}

// Threads that cover whole rows of a section are numbered down strips of a cache line's width. A block's threads then
// lie above one another, and share through L1 the rows that their stencils read.
constexpr int STRIP_PACKS = 8;

struct InStrip {
    int row, pack; // which may be past the row's end

    __device__ __forceinline__ InStrip(int number, int rows)
        : row(number / STRIP_PACKS % rows), pack(number / STRIP_PACKS / rows * STRIP_PACKS + number % STRIP_PACKS) {}
};

__host__ __device__ int threads_in_strips(int rows, int packs) {
    return rows * ((packs + STRIP_PACKS - 1) / STRIP_PACKS * STRIP_PACKS);
}

// The two layers of an axis, side by side. Places count packs along x, and rows along z.
struct Edges {
    Real *slope_memory, *curvature_memory;
    const Real *decay, *gain;
    int low, gap, count; // places in the first layer, between the layers, and in both

    __device__ __forceinline__ bool hold(int in_grid) const { return in_grid < low || in_grid >= low + gap; }
    __device__ __forceinline__ int own_place(int in_grid) const { return in_grid < low ? in_grid : in_grid - gap; }
    __device__ __forceinline__ int grid_place(int own) const { return own < low ? own : own + gap; }
};

struct Section {
    const Real *now, *speed, *potential;
    Real *older;
    int64_t stride;
    int packs, pitch, nz;
    Edges x, z;
    Real courant_per_speed, stretch_x, stretch_z;
    bool has_free_surface;
};

// The values around a pack in a row of `packs`, with zeros beyond its ends. Node i's own is at REACH + i.
struct Row {
    Real of[PACK + 2 * REACH];

    __device__ __forceinline__ Row(const Real *at, const Pack &own, int pack, int packs) {
        UNROLLED for (int k = -BESIDE; k <= BESIDE; k++) {
            const Pack loaded =
                k == 0 ? own : load_constant_pack(at + ptrdiff_t{k} * PACK, pack + k >= 0 && pack + k < packs);
            UNROLLED for (int i = 0; i < PACK; i++) of[REACH + k * PACK + i] = loaded.of[i];
        }
    }
    __device__ __forceinline__ const Real *around(int i) const { return of + REACH + i; }
};

// The same for ROWS packs of a column, from `row` down. Node i of the first is at of[i][REACH].
template <int ROWS> struct Columns {
    Real of[PACK][ROWS + 2 * REACH];

    __device__ __forceinline__ Columns(const Real *at, int pitch, int row, int rows, bool is_mirrored) {
        UNROLLED for (int k = -REACH; k < ROWS + REACH; k++) {
            const bool is_image = k < 0 && is_mirrored && row + k < 0;
            const int offset = is_image ? -k - 2 * row : k;
            const Pack loaded =
                load_constant_pack(at + ptrdiff_t{offset * pitch}, row + offset >= 0 && row + offset < rows);
            UNROLLED for (int i = 0; i < PACK; i++) of[i][REACH + k] = is_image ? -loaded.of[i] : loaded.of[i];
        }
    }
    __device__ __forceinline__ const Real *around(int i, int row) const { return of[i] + REACH + row; }
};

__device__ __forceinline__ Pack &pack_at(Real *values, int64_t index) {
    return *reinterpret_cast<Pack *>(values + index);
}

__device__ __forceinline__ void remember_along_x(const Section &section, int64_t origin, int index) {
    const Edges &edges = section.x;
    const int z = index / edges.count, pack = edges.grid_place(index % edges.count), x = pack * PACK;
    const Real *now = section.now + origin + (z * section.pitch + x);
    const Row pressures(now, load_pack(now, true), pack, section.packs);
    const Pack decay = load_pack(edges.decay + x, true), gain = load_pack(edges.gain + x, true);
    Pack memory = pack_at(edges.slope_memory, origin + int64_t{index} * PACK);
    UNROLLED for (int i = 0; i < PACK; i++) memory.of[i] =
        next_slope_memory(memory.of[i], decay.of[i], gain.of[i], pressures.around(i));
    pack_at(edges.slope_memory, origin + int64_t{index} * PACK) = memory;
}

__device__ __forceinline__ void remember_along_z(const Section &section, int64_t origin, int index) {
    const Edges &edges = section.z;
    const InStrip place(index, edges.count);
    const int row = place.row, z = edges.grid_place(row), x = place.pack * PACK;
    const Real decay = edges.decay[z], gain = edges.gain[z];
    if (gain == 0 || place.pack >= section.packs) return;
    const Columns<1> pressures(section.now + origin + (z * section.pitch + x), section.pitch, z, section.nz, false);
    Pack memory = pack_at(edges.slope_memory, origin + (row * section.pitch + x));
    UNROLLED for (int i = 0; i < PACK; i++) memory.of[i] =
        next_slope_memory(memory.of[i], decay, gain, pressures.around(i, 0));
    pack_at(edges.slope_memory, origin + (row * section.pitch + x)) = memory;
}

// A shot's threads take the rows of the injection, then the packs of the layers of x, then those of z.
__global__ void __launch_bounds__(SLOPE_THREADS)
    prepare_sections(const __grid_constant__ Section section, const __grid_constant__ SparseMatrix injection,
                     Span signal, uint32_t blocks_of_shot) {
    const int64_t shot = blockIdx.x / blocks_of_shot, origin = shot * section.stride;
    const auto index = static_cast<int>(blockIdx.x % blocks_of_shot * SLOPE_THREADS + threadIdx.x);
    const int in_x = index - static_cast<int>(injection.row_count), in_z = in_x - section.nz * section.x.count;
    if (in_x < 0) {
        multiply_row(&injection, shot, index, signal, {section.older, section.stride});
    } else if (in_z < 0) {
        remember_along_x(section, origin, in_x);
    } else if (in_z < threads_in_strips(section.z.count, section.packs)) {
        remember_along_z(section, origin, in_z);
    }
}

// These two add a layer's terms to the curvatures along its axis.
__device__ __forceinline__ void absorb_along_x(const Edges &edges, int64_t origin, int pack, int z, Pack &curvature) {
    const int place = edges.own_place(pack);
    const int64_t own = origin + (z * edges.count + place) * int64_t{PACK};
    const Row slopes(edges.slope_memory + own, pack_at(edges.slope_memory, own), place, edges.count);
    const Pack decay = load_pack(edges.decay + ptrdiff_t{pack} * PACK, true),
               gain = load_pack(edges.gain + ptrdiff_t{pack} * PACK, true);
    Pack memory = pack_at(edges.curvature_memory, own);
    UNROLLED for (int i = 0; i < PACK; i++) curvature.of[i] +=
        layer_curvature(&memory.of[i], decay.of[i], gain.of[i], curvature.of[i], slopes.around(i));
    pack_at(edges.curvature_memory, own) = memory;
}

__device__ __forceinline__ void absorb_along_z(const Edges &edges, int64_t origin, int pitch, int x, int z,
                                               Pack &curvature) {
    const int row = edges.own_place(z);
    const int64_t own = origin + (row * pitch + x);
    const Columns<1> slopes(edges.slope_memory + own, pitch, row, edges.count, false);
    Pack memory = pack_at(edges.curvature_memory, own);
    UNROLLED for (int i = 0; i < PACK; i++) curvature.of[i] +=
        layer_curvature(&memory.of[i], edges.decay[z], edges.gain[z], curvature.of[i], slopes.around(i, 0));
    pack_at(edges.curvature_memory, own) = memory;
}

// `index` is that of the pack within its shot's field.
__device__ __forceinline__ Pack newer_pressure(const Section &section, int index, const Pack &own, Pack older,
                                               const Pack &along_x, const Pack &along_z) {
    const Pack speed = load_constant_pack(section.speed + index);
    if (section.potential) {
        const Pack potential = load_constant_pack(section.potential + index);
        UNROLLED for (int i = 0; i < PACK; i++) older.of[i] += potential.of[i] * own.of[i];
    }
    Pack newer;
    UNROLLED for (int i = 0; i < PACK; i++) {
        const Real courant = speed.of[i] * section.courant_per_speed,
                   laplacian = section.stretch_x * along_x.of[i] + section.stretch_z * along_z.of[i];
        newer.of[i] = own.of[i] + ((own.of[i] - older.of[i]) + courant * courant * laplacian);
    }
    return newer;
}

// The core is the rectangle of packs and rows whose stencils meet no layer and no end of the grid. The rim is the rest.
struct Core {
    int first_pack, packs, first_row, rows;
    uint32_t blocks_along_x, rim_blocks, blocks; // the last two of one shot, whose rim comes first
};

// A thread has one pack. Those above and below the core come first, and then those beside it.
__device__ __forceinline__ void step_rim(const Section &section, const Core &core, int64_t origin, int number) {
    const int beside = number - threads_in_strips(section.nz - core.rows, section.packs),
              width = section.packs - core.packs;
    int z = 0, pack = 0;
    if (beside < 0) {
        const InStrip place(number, section.nz - core.rows);
        z = place.row < core.first_row ? place.row : place.row + core.rows, pack = place.pack;
    } else if (beside < core.rows * width) {
        z = core.first_row + beside / width, pack = beside % width;
        if (pack >= core.first_pack) pack += core.packs;
    } else {
        return;
    }
    if (pack >= section.packs || (z == 0 && section.has_free_surface)) return;
    const int index = z * section.pitch + pack * PACK;
    const Real *now = section.now + origin + index;
    const Pack own = load_constant_pack(now), older = pack_at(section.older, origin + index);
    const Columns<1> columns(now, section.pitch, z, section.nz, section.has_free_surface);
    const Row row(now, own, pack, section.packs);
    Pack along_x, along_z;
    UNROLLED for (int i = 0; i < PACK; i++) {
        along_x.of[i] = curvature_of(row.around(i));
        along_z.of[i] = curvature_of(columns.around(i, 0));
    }
    if (section.x.hold(pack)) absorb_along_x(section.x, origin, pack, z, along_x);
    if (section.z.hold(z)) absorb_along_z(section.z, origin, section.pitch, pack * PACK, z, along_z);
    pack_at(section.older, origin + index) = newer_pressure(section, index, own, older, along_x, along_z);
}

// A thread has a pack in each of CORE_ROWS rows, and a block is a tile, whose threads share rows through L1.
__device__ __forceinline__ void step_core(const Section &section, const Core &core, int64_t origin, uint32_t block) {
    const auto pack = static_cast<int>(block % core.blocks_along_x * TILE_PACKS + threadIdx.x % TILE_PACKS),
               row = static_cast<int>(block / core.blocks_along_x * TILE_STRIPS + threadIdx.x / TILE_PACKS) * CORE_ROWS;
    if (pack >= core.packs || row >= core.rows) return;
    const int pitch = section.pitch, first = (core.first_row + row) * pitch + (core.first_pack + pack) * PACK;
    const Real *now = section.now + origin + first;
    Real *next = section.older + origin + first;
    // The compiler will not move these loads past the stores below.
    Pack older[CORE_ROWS];
    UNROLLED for (int j = 0; j < CORE_ROWS; j++) older[j] = pack_at(next, j * pitch);
    const Columns<CORE_ROWS> columns(now, pitch, REACH, CORE_ROWS + 2 * REACH, false);
    UNROLLED for (int j = 0; j < CORE_ROWS; j++) {
        Pack own, along_x, along_z;
        UNROLLED for (int i = 0; i < PACK; i++) own.of[i] = *columns.around(i, j);
        const Row neighbours(now + ptrdiff_t{j * pitch}, own, BESIDE, 2 * BESIDE + 1);
        UNROLLED for (int i = 0; i < PACK; i++) {
            along_x.of[i] = curvature_of(neighbours.around(i));
            along_z.of[i] = curvature_of(columns.around(i, j));
        }
        pack_at(next, j * pitch) = newer_pressure(section, first + j * pitch, own, older[j], along_x, along_z);
    }
}

__global__ void __launch_bounds__(NODE_THREADS, RESIDENT_BLOCKS)
    step_sections(const __grid_constant__ Section section, const __grid_constant__ Core core) {
    const uint32_t block = blockIdx.x % core.blocks;
    const int64_t origin = blockIdx.x / core.blocks * section.stride;
    if (block < core.rim_blocks) {
        step_rim(section, core, origin, static_cast<int>(block * NODE_THREADS + threadIdx.x));
    } else {
        step_core(section, core, origin, block - core.rim_blocks);
    }
}

// `unit` is the nodes of a place. A place that is partly in a layer belongs to it.
Edges edges_of(const SectionStep *step, int axis, int unit) {
    const int64_t length = field_length(&step->grid, axis), places = divide_up(length, unit),
                  high_layer = step->constants->high_layer[axis],
                  low = divide_up(step->constants->low_layer[axis], unit),
                  gap = high_layer > 0 ? max_int64(0, (length - high_layer) / unit - low) : places;
    return {static_cast<Real *>(step->slope_memory[axis]),
            static_cast<Real *>(step->curvature_memory[axis]),
            static_cast<const Real *>(step->decay[axis]),
            static_cast<const Real *>(step->gain[axis]),
            static_cast<int>(low),
            static_cast<int>(gap),
            static_cast<int>(places - gap)};
}

Section section_of(const SectionStep *step) {
    const double *spacing = step->constants->spacing, finest = fmin(spacing[AXIS_X], spacing[AXIS_Z]);
    return {static_cast<const Real *>(step->now),
            static_cast<const Real *>(step->speed),
            static_cast<const Real *>(step->potential),
            static_cast<Real *>(step->older),
            step->stride,
            static_cast<int>(divide_up(step->grid.nx, PACK)),
            static_cast<int>(step->grid.pitch),
            static_cast<int>(step->grid.nz),
            edges_of(step, AXIS_X, PACK),
            edges_of(step, AXIS_Z, 1),
            static_cast<Real>(step->dt / finest),
            static_cast<Real>(pow(finest / spacing[AXIS_X], 2)),
            static_cast<Real>(pow(finest / spacing[AXIS_Z], 2)),
            step->constants->has_free_surface};
}

// It starts on a 32-byte sector.
Core core_of(const Section &section) {
    const int first_pack = (std::max(section.x.low, BESIDE) + 1) / 2 * 2,
              first_row = std::max(section.z.low, int{REACH});
    const int packs = std::min(section.x.low + section.x.gap, section.packs - BESIDE) - first_pack,
              rows = (std::min(section.z.low + section.z.gap, section.nz - REACH) - first_row) / CORE_ROWS * CORE_ROWS;
    Core core = {first_pack, 0, first_row, 0, 1, 0, 0};
    if (packs > 0 && rows > 0) {
        core.packs = packs, core.rows = rows, core.blocks_along_x = static_cast<uint32_t>(divide_up(packs, TILE_PACKS));
    }
    const int in_rim =
        threads_in_strips(section.nz - core.rows, section.packs) + core.rows * (section.packs - core.packs);
    core.rim_blocks = static_cast<uint32_t>(divide_up(in_rim, NODE_THREADS));
    core.blocks = core.rim_blocks +
                  core.blocks_along_x * static_cast<uint32_t>(divide_up(core.rows, int64_t{TILE_STRIPS} * CORE_ROWS));
    return core;
}

bool enqueue_nodes(Crew crew, const Section &section, Error *error) {
    const Core core = core_of(section);
    return launch_blocks(step_sections, int64_t{crew.shots} * core.blocks, NODE_THREADS,
                         static_cast<cudaStream_t>(crew.stream), error, section, core);
}

bool enqueue_sections(Crew crew, const SectionStep *step, Error *error) {
    const Section section = section_of(step);
    const int64_t blocks = divide_up(step->injection.row_count + int64_t{section.nz} * section.x.count +
                                         threads_in_strips(section.z.count, section.packs),
                                     SLOPE_THREADS);
    return (blocks == 0 ||
            launch_blocks(prepare_sections, crew.shots * blocks, SLOPE_THREADS, static_cast<cudaStream_t>(crew.stream),
                          error, section, step->injection, step->signal, static_cast<uint32_t>(blocks))) &&
           enqueue_nodes(crew, section, error);
}

} // namespace

// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
