// Forces in device memory, between the kernel that finds them and the one that uses them.
//
// Floats are kept four to an atom, which one vector atomic can update. 64-bit values are kept by
// component, so that the scalar atomics of neighbouring threads share cache sectors. They are integers with the method
// `atomic_fixed`, and with half lists of clusters.
//
// Bonded terms and the mesh run beside the pairs, and so they have a store of their own, which is [atom_count][4].
#pragma once

#include "kernels/md/gpu/system.cuh"

namespace {

constexpr int FORCE_BYTES_PER_ATOM = 3 * sizeof(uint64_t);

template <class T> __device__ __forceinline__ T *force_component(const System &system, int64_t i, int axis) {
    T *components = static_cast<T *>(system.forces);
    return sizeof(T) == sizeof(float) ? components + 4 * i + axis : components + axis * int64_t{system.atom_count} + i;
}

__device__ __forceinline__ void add_force(const System &system, uint32_t i, const FastReal force[3]) {
#if FAST_REAL_BITS == 32 && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
    atomicAdd(static_cast<float4 *>(system.forces) + i, make_float4(force[0], force[1], force[2], 0));
#else
    for (int axis = 0; axis < 3; axis++) atomicAdd(force_component<FastReal>(system, i, axis), force[axis]);
#endif
}

__device__ __forceinline__ void add_force(const System &system, uint32_t i, const long long quanta[3]) {
    for (int axis = 0; axis < 3; axis++) {
        atomicAdd(force_component<unsigned long long>(system, i, axis), static_cast<unsigned long long>(quanta[axis]));
    }
}

__device__ __forceinline__ FastReal *other_force(const System &system, int64_t i, int axis) {
    return system.other_forces + 4 * i + axis;
}

__device__ __forceinline__ void load_force(const System &system, int64_t i, FastReal force[3]) {
    for (int axis = 0; axis < 3; axis++) {
        force[axis] = system.has_fixed_forces ? static_cast<FastReal>(*force_component<long long>(system, i, axis)) *
                                                    static_cast<FastReal>(system.force_quantum)
                                              : *force_component<FastReal>(system, i, axis);
        if (system.other_forces) force[axis] += *other_force(system, i, axis);
    }
}

// Atomics need zeros to add to.
__device__ __forceinline__ void clear_force(const System &system, int64_t i) {
    for (int axis = 0; axis < 3; axis++) {
        if (system.has_fixed_forces) *force_component<long long>(system, i, axis) = 0;
        if (system.reduction == REDUCTION_ATOMIC) *force_component<FastReal>(system, i, axis) = 0;
    }
}

} // namespace
