// From the mesh's charges to its potential by cuFFT, for a mesh that fused_kspace.cuh cannot take. cuFFT cannot be
// skipped from the device, so in a step slot that is switched off it transforms values that nothing reads.
#pragma once

#include "kernels/md/gpu/fused_kspace.cuh"
#include "kernels/runtime/cufft_library.cuh"

namespace {

__global__ void take_sums(const __grid_constant__ System system, const __grid_constant__ MeshArrays mesh, int slot) {
    int64_t step = 0;
    const int64_t k = thread_index();
    if (k >= mesh.count() || !slot_runs(system, slot, step)) return;
    mesh.values[k] = mesh.quantum * static_cast<FastReal>(static_cast<std::make_signed_t<MeshInteger>>(mesh.sums[k]));
    mesh.sums[k] = 0;
}

template <bool WANTS_TOTALS>
__global__ void __launch_bounds__(BLOCK_SIZE)
    solve_half_spectrum(const __grid_constant__ System system, const __grid_constant__ MeshArrays mesh,
                        Complex *spectrum, int slot) {
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const Metric metric = system.control->drive.present.metric;
    const int width = mesh.points[0] / 2 + 1;
    const bool adds_totals = WANTS_TOTALS && takes_totals(system, slot, step);
    double totals[TOTAL_COUNT] = {};
    for (auto k = static_cast<int>(thread_index()); k < width * mesh.points[1] * mesh.points[2];
         k += KSPACE_BLOCKS * BLOCK_SIZE) {
        const int index[3] = {k % width, k / width % mesh.points[1], k / width / mesh.points[1]};
        spectrum[k] = apply_influence(system, mesh, metric, index, spectrum[k],
                                      !adds_totals    ? 0
                                      : index[0] == 0 ? 1
                                                      : 2,
                                      totals);
    }
    if (adds_totals) contribute_kspace(system, totals);
}

class CufftKSpace {
  public:
    CufftKSpace() = default;
    CufftKSpace(const CufftKSpace &) = delete;
    CufftKSpace &operator=(const CufftKSpace &) = delete;
    ~CufftKSpace() { // destroying a plan fails only after a fault that has been reported
        while (plan_count_ > 0) (void)cufft_->cufftDestroy(plans_[--plan_count_]);
    }

    bool prepare(const MeshArrays &mesh, DeviceArena &arena, cudaStream_t stream, Error *error) {
        constexpr bool IS_DOUBLE = FAST_REAL_BITS == 64;
        const int *n = mesh.points;
        cufft_ = load_cufft(error);
        // cuFFT may load its kernels on their first use, which had better not be in a capture.
        return cufft_ && device_new(arena, spectrum_, int64_t{n[0] / 2 + 1} * n[1] * n[2], stream, error) &&
               add_plan(mesh, IS_DOUBLE ? CUFFT_D2Z : CUFFT_R2C, stream, error) &&
               add_plan(mesh, IS_DOUBLE ? CUFFT_Z2D : CUFFT_C2R, stream, error) && transform(mesh, false, error) &&
               transform(mesh, true, error) && CUDA_OK(cudaStreamSynchronize(stream), error);
    }

    bool enqueue(const System &system, const MeshArrays &mesh, int slot, bool wants_totals, cudaStream_t stream,
                 Error *error) const {
        return launch(take_sums, mesh.count(), BLOCK_SIZE, stream, error, system, mesh, slot) &&
               transform(mesh, false, error) &&
               launch_blocks(wants_totals ? solve_half_spectrum<true> : solve_half_spectrum<false>, KSPACE_BLOCKS,
                             BLOCK_SIZE, stream, error, system, mesh, spectrum_, slot) &&
               transform(mesh, true, error);
    }

  private:
    bool add_plan(const MeshArrays &mesh, cufftType type, cudaStream_t stream, Error *error) {
        long long sizes[3] = {mesh.points[2], mesh.points[1], mesh.points[0]};
        size_t work_bytes = 0;
        if (!CUFFT_OK(cufft_->cufftCreate(&plans_[plan_count_]), error)) return false;
        const cufftHandle plan = plans_[plan_count_++];
        return CUFFT_OK(cufft_->cufftMakePlanMany64(plan, 3, sizes, nullptr, 1, 0, nullptr, 1, 0, type, 1, &work_bytes),
                        error) &&
               CUFFT_OK(cufft_->cufftSetStream(plan, stream), error);
    }

    bool transform(const MeshArrays &mesh, bool is_inverse, Error *error) const {
#if FAST_REAL_BITS == 64
        const auto there = cufft_->cufftExecD2Z;
        const auto back = cufft_->cufftExecZ2D;
        auto *spectrum = reinterpret_cast<cufftDoubleComplex *>(spectrum_);
#else
        const auto there = cufft_->cufftExecR2C;
        const auto back = cufft_->cufftExecC2R;
        auto *spectrum = reinterpret_cast<cufftComplex *>(spectrum_);
#endif
        return cufft_ok(is_inverse ? back(plans_[1], spectrum, mesh.values) : there(plans_[0], mesh.values, spectrum),
                        "a transform of the mesh", error);
    }

    const CufftLibrary *cufft_ = nullptr;
    Complex *spectrum_ = nullptr;
    cufftHandle plans_[2] = {};
    int plan_count_ = 0;
};

} // namespace
