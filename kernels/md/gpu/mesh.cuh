// Particle-mesh Ewald on the GPU: spreading, the k-space solve, and gathering.
#pragma once

#include "kernels/md/gpu/cufft_kspace.cuh"
#include "kernels/md/terms/mesh_plan.h"

namespace {

class Mesh {
  public:
    // Two of the five arrays are the work areas of cuFFT's plans.
    static double bytes_needed(const MdModel *model) {
        const MeshPlan plan = model->coulomb.charge ? mesh_of_model(model) : MeshPlan{};
        return 5 * (plan.points[0] + 2) * plan.points[1] * plan.points[2] * sizeof(FastReal);
    }

    // `grid` is the one that the atoms are sorted by.
    bool prepare(const MdModel *model, const CellGrid &grid, DeviceArena &arena, cudaStream_t stream, Error *error) {
        const MeshPlan plan = mesh_of_model(model);
        if (plan.points[0] * plan.points[1] * plan.points[2] > INT32_MAX)
            return FAIL(error, "the box has grown until its mesh has over 2^31 points; check the barostat's pressure");
        for (int axis = 0; axis < 3; axis++) arrays_.points[axis] = static_cast<int>(plan.points[axis]);
        arrays_.order = plan.order, stream_ = stream;
        arrays_.max_k_squared = model->coulomb.max_k_squared;
        arrays_.quantum = quantum_for(model);
        arrays_.per_quantum = 1 / arrays_.quantum;
        int shared_bytes = 0;
        if (!find_shared_bytes(&shared_bytes, error)) return false;
        arrays_.bricks = plan_bricks(model, grid, arrays_, shared_bytes);
        is_fused_ = fused_.plan(arrays_, shared_bytes);
        bool ok = device_new(arena, arrays_.sums, arrays_.count(), stream, error) &&
                  device_new(arena, arrays_.values, arrays_.count(), stream, error);
        for (int axis = 0; ok && axis < 3; axis++) ok = upload_sharpening(axis, arena, error);
        return ok && allow_shared_bytes(spreader(), error) && allow_shared_bytes(gatherer(), error) &&
               (is_fused_ ? fused_.prepare(arena, stream, error) : cufft_.prepare(arrays_, arena, stream, error));
    }

    // From the atoms to the mesh's potential.
    bool enqueue_potential(const System &system, int slot, bool wants_totals, Error *error) const {
        return run_bricks(spreader(), error, system, arrays_, slot) &&
               (is_fused_ ? fused_.enqueue(system, arrays_, slot, wants_totals, stream_, error)
                          : cufft_.enqueue(system, arrays_, slot, wants_totals, stream_, error));
    }

    bool enqueue_gather(const System &system, int slot, bool follows_bonded, Error *error) const {
        return run_bricks(gatherer(), error, system, arrays_, slot, follows_bonded);
    }

  private:
    using Spreader = void (*)(System, MeshArrays, int);
    using Gatherer = void (*)(System, MeshArrays, int, bool);

    Spreader spreader() const {
        const Spreader kernels[] = {spread_charges<4>, spread_charges<5>, spread_charges<6>, nullptr,
                                    spread_charges<8>};
        return kernels[arrays_.order - 4];
    }

    Gatherer gatherer() const {
        const Gatherer kernels[] = {gather_mesh_forces<4>, gather_mesh_forces<5>, gather_mesh_forces<6>, nullptr,
                                    gather_mesh_forces<8>};
        return kernels[arrays_.order - 4];
    }

    template <class Kernel, class... Arguments>
    bool run_bricks(Kernel kernel, Error *error, const Arguments &...arguments) const {
        return launch_sharing(kernel, arrays_.bricks.total(), BRICK_BLOCK_SIZE, arrays_.bricks.shared_bytes(), stream_,
                              error, arguments...);
    }

    // The most that a block can ask for at its launch, beside the kernels' own small arrays.
    static bool find_shared_bytes(int *bytes, Error *error) {
        int device = 0;
        if (!CUDA_OK(cudaGetDevice(&device), error) ||
            !CUDA_OK(cudaDeviceGetAttribute(bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), error)) {
            return false;
        }
        *bytes -= BRICK_BLOCK_SIZE * sizeof(Segment);
        return true;
    }

    // A point then has room for 64 of the largest charges, and as many times the mean for a point.
    FastReal quantum_for(const MdModel *model) const {
        const ChargeSums sums = sum_charges(model->coulomb.charge, model->atom_count);
        const double room = 64 * sqrt(model->coulomb.constant) *
                            (sums.largest + sums.magnitudes / static_cast<double>(arrays_.count()));
        return static_cast<FastReal>(ldexp(room, 1 - FAST_REAL_BITS));
    }

    bool upload_sharpening(int axis, DeviceArena &arena, Error *error) {
        const int points = arrays_.points[axis];
        Arena host = {};
        auto *values = ARENA_NEW(&host, FastReal, points);
        for (int k = 0; values && k < points; k++) values[k] = sharpening(k, points, arrays_.order);
        const bool ok =
            arena_ok(&host, error) && upload_new(arena, arrays_.sharpening[axis], values, points, stream_, error);
        arena_free(&host);
        return ok;
    }

    MeshArrays arrays_ = {};
    FusedKSpace fused_;
    CufftKSpace cufft_;
    bool is_fused_ = false;
    cudaStream_t stream_ = nullptr;
};

} // namespace
