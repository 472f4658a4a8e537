// From the mesh's charges to its potential in three kernels, for a mesh whose xy planes fit in shared memory.
//
// The first transforms each plane. The second transforms columns along z, multiplies them by the influence function and
// transforms them back, and the third undoes the first. Two neighbours along x count as one complex number, so the
// transforms are complex ones of half the width. Their values at k and -k together give the real mesh's spectrum at k
// and at k + (width / 2, 0, 0), so each column is stored beside its mirror image.
#pragma once

#include "kernels/md/gpu/bricks.cuh"
#include "kernels/md/gpu/line_transforms.cuh"
#include "kernels/md/gpu/totals.cuh"
#include "kernels/md/gpu/upload.cuh"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): these indices fit 32 bits, which is faster
namespace {

constexpr int KSPACE_BLOCKS = 1024; // at most, in a kernel that adds to the totals
constexpr int PLANE_BLOCK_SIZE = 512, COLUMN_BLOCK_SIZE = 128, COLUMNS_IN_BLOCK = 16;

struct Column {
    alignas(8) uint16_t place; // in a transformed plane
    uint16_t frequency[2];
    uint8_t copies; // of its pair in the energy: 2, or 1 if the column is its own mirror image, or 0 for padding
    bool is_repeat; // another column has the same place
};

__device__ __forceinline__ Column load_column(const Column *from) {
    const uint2 words = __ldg(reinterpret_cast<const uint2 *>(from));
    Column column;
    memcpy(&column, &words, sizeof column);
    return column;
}

// A place in a transformed column.
struct Level {
    alignas(4) uint16_t frequency;
    uint16_t mirror; // the place of minus that frequency
};

struct FusedArrays {
    LinePlan axes[3];
    uint32_t column_count; // a multiple of COLUMNS_IN_BLOCK
    const Column *columns;
    const Level *levels;
    const Complex *roots; // those of each axis in turn
    Complex *spectrum;    // [z][column]

    __host__ __device__ int plane_size() const { return axes[1].length * static_cast<int>(axes[0].line_stride); }
    __host__ __device__ int plane_roots() const { return axes[0].length + axes[1].length; }
    int64_t plane_bytes() const {
        return (int64_t{axes[1].length} * axes[0].line_stride + plane_roots()) * int64_t{sizeof(Complex)};
    }
    int64_t column_bytes() const { return int64_t{axes[2].length} * (COLUMNS_IN_BLOCK + 1) * int64_t{sizeof(Complex)}; }
};

struct SumPair {
    alignas(2 * sizeof(MeshInteger)) std::make_signed_t<MeshInteger> even;
    std::make_signed_t<MeshInteger> odd;
};

// A block for each plane. The forward transform also clears the sums.
template <bool IS_INVERSE>
__global__ void __launch_bounds__(PLANE_BLOCK_SIZE, FAST_REAL_BITS == 32 ? 2 : 1)
    transform_planes(const __grid_constant__ System system, const __grid_constant__ MeshArrays mesh,
                     const __grid_constant__ FusedArrays fused, int slot) {
    uint4 *shared = shared_memory();
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    Complex *plane = reinterpret_cast<Complex *>(shared), *roots = plane + fused.plane_size();
    Complex *spectrum = fused.spectrum + blockIdx.x * fused.column_count;
    const Divisor width = fused.axes[1].lines;
    const uint32_t count = width.value * fused.axes[1].length, padding = fused.axes[0].line_stride - width.value;
    const auto copy_in = [](Complex *to, const void *from) { __pipeline_memcpy_async(to, from, sizeof(Complex)); };
    for (int k = static_cast<int>(threadIdx.x); k < fused.plane_roots(); k += PLANE_BLOCK_SIZE)
        copy_in(roots + k, fused.roots + k);
    SumPair *sums = reinterpret_cast<SumPair *>(mesh.sums) + blockIdx.x * count;
    if constexpr (IS_INVERSE) {
#pragma unroll 4
        for (uint32_t k = threadIdx.x; k < fused.column_count; k += PLANE_BLOCK_SIZE) {
            const Column column = load_column(fused.columns + k);
            if (!column.is_repeat) copy_in(plane + column.place, spectrum + k);
        }
    } else {
        for (uint32_t k = threadIdx.x; k < count; k += PLANE_BLOCK_SIZE)
            copy_in(plane + k + padding * width.quotient(k), sums + k);
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    if constexpr (!IS_INVERSE) {
#pragma unroll 4
        for (uint32_t k = threadIdx.x; k < count; k += PLANE_BLOCK_SIZE) {
            Complex *value = plane + k + padding * width.quotient(k);
            SumPair pair;
            memcpy(&pair, value, sizeof pair);
            *value = mesh.quantum * Complex{static_cast<FastReal>(pair.even), static_cast<FastReal>(pair.odd)};
            sums[k] = {};
        }
    }
#pragma unroll 1
    for (int axis = 0; axis < 2; axis++)
        transform_lines<IS_INVERSE>(fused.axes[axis], roots + axis * fused.axes[0].length, plane);
    __syncthreads();
    if constexpr (IS_INVERSE) {
        Complex *values = reinterpret_cast<Complex *>(mesh.values) + blockIdx.x * count;
#pragma unroll 4
        for (uint32_t k = threadIdx.x; k < count; k += PLANE_BLOCK_SIZE)
            values[k] = plane[k + padding * width.quotient(k)];
    } else {
#pragma unroll 4
        for (uint32_t k = threadIdx.x; k < fused.column_count; k += PLANE_BLOCK_SIZE)
            spectrum[k] = plane[load_column(fused.columns + k).place];
    }
}

// Turns the charge's spectrum at `index` into the potential's. `totals` gains the energy and virial of `copies` such
// waves, from 0 to 2.
__device__ __forceinline__ Complex apply_influence(const System &system, const MeshArrays &mesh, const Metric &metric,
                                                   const int index[3], Complex value, int copies, double *totals) {
    const Screening *screening = &system.constants.screening;
    const KVector k_vector = k_vector_at(screening, &metric, mesh.points, mesh.max_k_squared, index);
    const FastReal influence = k_vector.influence * __ldg(mesh.sharpening[0] + index[0]) *
                               __ldg(mesh.sharpening[1] + index[1]) * __ldg(mesh.sharpening[2] + index[2]);
    if (copies > 0)
        add_kspace_totals(screening, &k_vector, influence * (value.re * value.re + value.im * value.im), copies - 1,
                          totals);
    return influence * value;
}

__device__ __forceinline__ void contribute_kspace(const System &system, const double totals[TOTAL_COUNT]) {
    contribute(system, FROM_KSPACE, TOTAL_KSPACE_ENERGY, totals[TOTAL_KSPACE_ENERGY]);
    contribute(system, FROM_KSPACE, TOTAL_VIRIAL, totals[TOTAL_VIRIAL]);
    contribute_each<TOTAL_VIRIAL_TENSOR, TOTAL_VIRIAL_TENSOR + TRIANGLE_SIZE>(system, FROM_KSPACE, 1, totals);
}

// `tile` is [level][COLUMNS_IN_BLOCK], transformed along all three axes. A thread keeps to one pair of columns.
__device__ __forceinline__ void solve_tile(const System &system, const MeshArrays &mesh, const FusedArrays &fused,
                                           const Column *columns, Complex *tile, bool adds_totals, double *totals) {
    constexpr uint32_t PAIRS = COLUMNS_IN_BLOCK / 2;
    const Metric metric = system.control->drive.present.metric;
    const uint32_t own = 2 * (threadIdx.x % PAIRS);
    const Column column = load_column(columns + own);
    const int copies = adds_totals ? column.copies : 0;
    Complex turn; // the phase of the odd points
    FAST_MATH(sincospi)(-static_cast<FastReal>(column.frequency[0]) / static_cast<FastReal>(fused.axes[0].length),
                        &turn.im, &turn.re);
#pragma unroll 2
    for (uint32_t z = threadIdx.x / PAIRS; z < static_cast<uint32_t>(fused.axes[2].length);
         z += COLUMN_BLOCK_SIZE / PAIRS) {
        const Level level = fused.levels[z];
        Complex &here = tile[z * COLUMNS_IN_BLOCK + own], &mirrored = tile[level.mirror * COLUMNS_IN_BLOCK + own + 1];
        constexpr auto HALF = static_cast<FastReal>(0.5);
        const Complex even = HALF * (here + conjugate(mirrored));
        const Complex odd = turn * times_i(HALF * (conjugate(mirrored) - here));
        int index[3] = {column.frequency[0], column.frequency[1], level.frequency};
        const Complex low = apply_influence(system, mesh, metric, index, even + odd, copies, totals);
        index[0] += fused.axes[0].length;
        const Complex high = apply_influence(system, mesh, metric, index, even - odd, copies, totals);
        const Complex new_even = low + high, new_odd = conjugate(turn) * (low - high);
        here = new_even + times_i(new_odd);
        mirrored = conjugate(new_even) + times_i(conjugate(new_odd));
    }
}

template <bool WANTS_TOTALS>
__global__ void __launch_bounds__(COLUMN_BLOCK_SIZE)
    solve_columns(const __grid_constant__ System system, const __grid_constant__ MeshArrays mesh,
                  const __grid_constant__ FusedArrays fused, int slot) {
    uint4 *shared = shared_memory();
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const auto length = static_cast<uint32_t>(fused.axes[2].length);
    Complex *tile = reinterpret_cast<Complex *>(shared), *roots = tile + length * COLUMNS_IN_BLOCK;
    for (uint32_t k = threadIdx.x; k < length; k += COLUMN_BLOCK_SIZE)
        __pipeline_memcpy_async(roots + k, fused.roots + fused.plane_roots() + k, sizeof(Complex));
    const bool adds_totals = WANTS_TOTALS && takes_totals(system, slot, step);
    double totals[TOTAL_COUNT] = {};
#pragma unroll 1
    for (uint32_t first = blockIdx.x * COLUMNS_IN_BLOCK; first < fused.column_count;
         first += gridDim.x * COLUMNS_IN_BLOCK) {
        const auto for_each_value = [&](auto visit) {
#pragma unroll 4
            for (uint32_t k = threadIdx.x; k < length * COLUMNS_IN_BLOCK; k += COLUMN_BLOCK_SIZE)
                visit(tile + k,
                      fused.spectrum + (k / COLUMNS_IN_BLOCK * fused.column_count + first + k % COLUMNS_IN_BLOCK));
        };
        for_each_value([](Complex *own, Complex *stored) { __pipeline_memcpy_async(own, stored, sizeof(Complex)); });
        __pipeline_commit();
        __pipeline_wait_prior(0);
        transform_lines<false>(fused.axes[2], roots, tile);
        __syncthreads();
        solve_tile(system, mesh, fused, fused.columns + first, tile, adds_totals, totals);
        transform_lines<true>(fused.axes[2], roots, tile);
        __syncthreads();
        for_each_value([](Complex *own, Complex *stored) { *stored = *own; });
    }
    if (adds_totals) contribute_kspace(system, totals);
}

class FusedKSpace {
  public:
    // Whether the mesh suits these kernels, given the shared memory that a block can have.
    bool plan(const MeshArrays &mesh, int shared_bytes) {
        const int width = mesh.points[0] / 2, pitch = width | 1;
        arrays_.axes[0] = plan_lines(width, mesh.points[1], pitch, 1);
        arrays_.axes[1] = plan_lines(mesh.points[1], width, 1, pitch);
        arrays_.axes[2] = plan_lines(mesh.points[2], COLUMNS_IN_BLOCK, 1, COLUMNS_IN_BLOCK);
        return mesh.points[0] % 2 == 0 && arrays_.axes[0].pass_count > 0 && arrays_.axes[1].pass_count > 0 &&
               arrays_.axes[2].pass_count > 0 && arrays_.plane_bytes() <= shared_bytes &&
               arrays_.column_bytes() <= shared_bytes && arrays_.plane_size() <= UINT16_MAX;
    }

    bool prepare(DeviceArena &arena, cudaStream_t stream, Error *error) {
        const LinePlan *axes = arrays_.axes;
        const int root_count = arrays_.plane_roots() + axes[2].length;
        Arena host = {};
        auto *roots = ARENA_NEW(&host, Complex, root_count);
        auto *places = ARENA_NEW(&host, int, root_count);
        auto *levels = ARENA_NEW(&host, Level, axes[2].length);
        auto *columns = ARENA_NEW(&host, Column, arrays_.plane_size() + 2 * COLUMNS_IN_BLOCK);
        bool ok = arena_ok(&host, error);
        if (ok) fill_tables(roots, places, levels, columns);
        ok = ok && upload_new(arena, arrays_.roots, roots, root_count, stream, error) &&
             upload_new(arena, arrays_.levels, levels, axes[2].length, stream, error) &&
             upload_new(arena, arrays_.columns, columns, arrays_.column_count, stream, error);
        arena_free(&host);
        return ok &&
               device_new(arena, arrays_.spectrum, int64_t{arrays_.column_count} * axes[2].length, stream, error) &&
               allow_shared_bytes(transform_planes<false>, error) &&
               allow_shared_bytes(transform_planes<true>, error) && allow_shared_bytes(solve_columns<false>, error) &&
               allow_shared_bytes(solve_columns<true>, error);
    }

    bool enqueue(const System &system, const MeshArrays &mesh, int slot, bool wants_totals, cudaStream_t stream,
                 Error *error) const {
        const auto planes = [&](auto kernel) {
            return launch_sharing(kernel, mesh.points[2], PLANE_BLOCK_SIZE, static_cast<int>(arrays_.plane_bytes()),
                                  stream, error, system, mesh, arrays_, slot);
        };
        return planes(transform_planes<false>) &&
               launch_sharing(wants_totals ? solve_columns<true> : solve_columns<false>,
                              min_int64(arrays_.column_count / COLUMNS_IN_BLOCK, KSPACE_BLOCKS), COLUMN_BLOCK_SIZE,
                              static_cast<int>(arrays_.column_bytes()), stream, error, system, mesh, arrays_, slot) &&
               planes(transform_planes<true>);
    }

  private:
    // `places` is scratch, for the place of each frequency along each axis in turn.
    void fill_tables(Complex *roots, int *places, Level *levels, Column *columns) {
        const LinePlan *axes = arrays_.axes;
        const int starts[3] = {0, axes[0].length, arrays_.plane_roots()};
        for (int axis = 0; axis < 3; axis++) {
            for (int k = 0; k < axes[axis].length; k++) {
                const double angle = -2 * M_PI * k / axes[axis].length;
                roots[starts[axis] + k] = {static_cast<FastReal>(cos(angle)), static_cast<FastReal>(sin(angle))};
                places[starts[axis] + axes[axis].frequency_at(k)] = k;
            }
        }
        const auto mirror = [&](int axis, int place) {
            return places[starts[axis] + (axes[axis].length - axes[axis].frequency_at(place)) % axes[axis].length];
        };
        const auto narrow = [](int value) { return static_cast<uint16_t>(value); };
        for (int z = 0; z < axes[2].length; z++) levels[z] = {narrow(axes[2].frequency_at(z)), narrow(mirror(2, z))};
        const auto pitch = static_cast<int>(axes[0].line_stride);
        uint32_t count = 0;
        for (int y = 0; y < axes[1].length; y++) {
            for (int x = 0; x < axes[0].length; x++) {
                const int place = y * pitch + x, image = mirror(1, y) * pitch + mirror(0, x);
                if (image < place) continue;
                columns[count++] = {narrow(place),
                                    {narrow(axes[0].frequency_at(x)), narrow(axes[1].frequency_at(y))},
                                    static_cast<uint8_t>(image == place ? 1 : 2),
                                    false};
                columns[count++] = {narrow(image), {}, 0, image == place};
            }
        }
        while (count % COLUMNS_IN_BLOCK != 0) columns[count++] = {0, {}, 0, true};
        arrays_.column_count = count;
    }

    FusedArrays arrays_ = {};
};

} // namespace
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
