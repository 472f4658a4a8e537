// What the gpu engine keeps on the device, and how its kernels agree on what to do without the host.
//
// The host launches batches: a list rebuild, then a number of step slots. The rebuild runs only if the
// list is stale. The kernels of a slot run only if its step is before `stop`, and an atom that makes the
// list stale lowers `stop` to the next step. So the host can queue batch after batch without waiting,
// and how it cuts a run into batches has no effect on the result.
#pragma once

#include "kernels/md/constraints/body.h"
#include "kernels/md/copies.h"
#include "kernels/md/gpu/clusters.cuh"
#include "kernels/md/gpu/early_launch.cuh"

namespace {

constexpr int BLOCK_SIZE = 128;

// The device also sums the lengths of the lists, to report their traffic. The last rows are those of steering.cuh.
constexpr int TOTAL_LIST_GROUPS = TOTAL_COUNT, TOTAL_STEERING = TOTAL_COUNT + 1,
              DEVICE_TOTAL_COUNT = TOTAL_STEERING + SUM_COUNT;

// The kernels that add to totals, by their number of blocks.
enum Source { FROM_PAIRS, FROM_BONDED, FROM_KSPACE, FROM_BODIES, SOURCE_COUNT };

struct Control {
    int64_t step;             // of slot 0
    int64_t stop;             // lowering it to the next step never changes the test of a running kernel
    int64_t target;           // where the host wants the run to pause
    int64_t loaded_step;      // the one step at which stored velocities are not half a step behind
    int64_t steered_steps;    // one more than the last step that fused_driven_step has steered
    uint32_t finished_blocks; // see is_last_block
    uint32_t runaway;
    uint32_t longest_list; // in groups, or a cluster's in entries, where that overflowed; otherwise 0
    bool is_stale;
    bool has_outgrown_box;
    bool is_halted; // until the host has handled an outgrown box, a list overflow or a runaway atom
    Drive drive;
    double totals[DEVICE_TOTAL_COUNT];

    int64_t list_builds;
    uint64_t clock, list_nanoseconds, step_nanoseconds;
};

// One cache sector, since bodies, bonded terms and the sort all reach atoms out of order.
struct Particle {
    alignas(32) uint64_t position[3];
    uint32_t index, kind;
};

struct AtomArrays {
    Particle *particles;
    Real *velocity; // [atom_count][3]
};

// Neighbours come in groups of four, one 16-byte load, padded with the atom's own index. The `lanes`
// threads of an atom take its groups in turn, and the groups that a warp reads together are adjacent.
struct NeighbourList {
    uint4 *groups;
    uint32_t *group_count; // for each atom
    uint32_t rounds;       // room for this many groups a thread
    int lane_bits;         // lanes = 2^lane_bits

    // A thread's later groups follow at intervals of WARP_SIZE.
    __device__ uint4 *first_group(int64_t thread) const {
        return groups + (thread / WARP_SIZE) * rounds * WARP_SIZE + thread % WARP_SIZE;
    }
};

struct CellArrival {
    alignas(8) uint32_t cell;
    uint32_t order; // among that cell's atoms
};

struct CellMember {
    alignas(8) uint32_t old_place;
    uint32_t atom_index;
};

// Passed to every kernel by value.
struct System {
    MdConstants constants;
    uint32_t atom_count;
    Reduction reduction, totals_reduction;
    bool has_fixed_forces; // see force_store.cuh
    double force_quantum, total_quantum, density_quantum;
    MdTables tables;
    Control *control;

    AtomArrays atoms, spare_atoms;
    Site *even_sites, *odd_sites; // a step reads those of its own parity and writes the others
    int32_t *images;              // by atom index
    void *forces;                 // see force_store.cuh
    FastReal *other_forces;       // likewise; NULL without bonded entries or a mesh
    uint64_t *densities;          // see embedding.cuh
    FastReal *embedding_slopes;
    uint32_t *place_of_atom; // NULL without bonded entries, constraints or copies
    double *partial_totals;  // see totals.cuh
    uint32_t source_start[SOURCE_COUNT + 1];

    Anchor *anchors;
    uint32_t *cell_count, *chunk_count, *cell_start; // see sort.cuh
    CellArrival *arrivals;
    CellMember *cell_members;
    NeighbourList list; // unless there are clusters
    ClusterList clusters;

    __device__ Site *sites(int64_t step) const { return step % 2 == 0 ? even_sites : odd_sites; }
};

// Kernels that measure the present step pass this as their slot, and always run.
constexpr int PRESENT = -1;

__device__ __forceinline__ bool slot_runs(const System &system, int slot, int64_t &step) {
    await_previous_kernel();
    step = system.control->step + max(slot, 0);
    return slot == PRESENT || step < system.control->stop;
}

// Whether a force kernel that was launched with totals need add to them. A barostat needs the virial only now and then.
__device__ __forceinline__ bool takes_totals(const System &system, int slot, int64_t step) {
    return slot == PRESENT || step % system.constants.thermostat.interval == 0;
}

__device__ __forceinline__ bool rebuild_runs(const System &system) {
    await_previous_kernel();
    return system.control->is_stale && !system.control->is_halted;
}

__device__ __forceinline__ void report_runaway(const System &system, uint32_t atom_index, int64_t step) {
    atomicMin(&system.control->runaway, atom_index);
    system.control->stop = step + 1;
}

__device__ __forceinline__ void report_drift(const System &system, Drift outcome, uint32_t atom_index, int64_t step) {
    if (outcome >= DRIFT_RUNAWAY) report_runaway(system, atom_index, step);
    if (outcome == DRIFT_STALE) {
        system.control->is_stale = true;
        system.control->stop = step + 1;
    }
}

__device__ __forceinline__ Atom load_atom(const AtomArrays &arrays, int64_t i) {
    const Particle particle = arrays.particles[i];
    Atom atom;
    for (int axis = 0; axis < 3; axis++) {
        atom.position[axis] = particle.position[axis];
        atom.velocity[axis] = arrays.velocity[3 * i + axis];
    }
    atom.index = particle.index;
    atom.kind = particle.kind;
    return atom;
}

__device__ __forceinline__ void store_atom(const AtomArrays &arrays, int64_t i, const Atom &atom) {
    auto *halves = reinterpret_cast<ulonglong2 *>(arrays.particles + i); // or the compiler stores each field alone
    halves[0] = {atom.position[0], atom.position[1]};
    halves[1] = {atom.position[2], uint64_t{atom.kind} << 32 | atom.index};
    for (int axis = 0; axis < 3; axis++) arrays.velocity[3 * i + axis] = atom.velocity[axis];
}

__device__ __forceinline__ uint64_t device_nanoseconds() {
    uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void set_target(Control *control, int64_t target) {
    control->target = target;
    control->clock = device_nanoseconds();
}

// Follows the rebuild.
__global__ void open_slots(Control *control) {
    await_previous_kernel();
    control->is_halted = control->longest_list != 0 || control->runaway != NO_ATOM || control->has_outgrown_box;
    if (control->is_stale && !control->is_halted) {
        control->is_stale = false;
        control->list_builds++;
    }
    control->stop = control->is_halted ? control->step : control->target;
    const uint64_t now = device_nanoseconds();
    control->list_nanoseconds += now - control->clock;
    control->clock = now;
}

__global__ void close_slots(Control *control, int slots) {
    await_previous_kernel();
    control->step = min(control->step + slots, control->stop);
    const uint64_t now = device_nanoseconds();
    control->step_nanoseconds += now - control->clock;
    control->clock = now;
}

} // namespace
