// The kernels that work out site energies, and the host's side of gpu.cuh.
#include "kernels/md/many_body/gpu.cuh"

#include "kernels/md/gpu/upload.cuh"
#include "kernels/md/many_body/gpu_assembly.cuh"

#include "kernels/md/many_body/nep.h"
#include "kernels/md/many_body/three_body.h"
#include <new>

namespace {

static_assert(MANY_BODY_ENTRY_BYTES == sizeof(Delivery) + sizeof(uint16_t));

// Doubles take twice the shared memory for each thread.
constexpr int SITE_BLOCK_SIZE = FAST_REAL_BITS == 64 ? 64 : 128;

// The threads that share a centre's bonds. Four suits the tetrahedral crystals that these potentials are for.
constexpr int STAR_WIDTH = 4;

// Each block has a place in every row of totals, so a large system's blocks take several turns.
constexpr int MOST_BLOCKS = 16384;

// An odd number of Bonds, which keeps the teams of a warp out of each other's banks of shared memory.
__host__ __device__ constexpr int bonds_of_team(int slots) { return slots + 1; }

// The whole warp calls this. Returns the place among the team's bonds of this thread's, and counts all of them.
__device__ __forceinline__ int number_bonds(bool is_inside, int width, int &count) {
    const uint32_t lane = threadIdx.x % WARP_SIZE, first = lane / width * width;
    const uint32_t of_team = __ballot_sync(WHOLE_WARP, is_inside) >> first & WHOLE_WARP >> (WARP_SIZE - width);
    const int number = count + __popc(of_team & ((1U << (lane - first)) - 1));
    count += __popc(of_team);
    return number;
}

__device__ __forceinline__ int64_t atom_of_turn(const Sites &own, int turn, int width) {
    return (int64_t{blockIdx.x} * own.turns + turn) * (SITE_BLOCK_SIZE / width) + threadIdx.x / width;
}

template <ManyBodyKind KIND, bool HAS_ONE_TYPE, bool WANTS_SHARES>
__global__ void __launch_bounds__(SITE_BLOCK_SIZE)
    find_star_forces(const __grid_constant__ System system, const __grid_constant__ Sites own, int slot,
                     bool wants_totals) {
    extern __shared__ __align__(16) Bond all_bonds[];
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const int lane = static_cast<int>(threadIdx.x % STAR_WIDTH);
    const int first_bond = static_cast<int>(threadIdx.x / STAR_WIDTH) * bonds_of_team(own.slots);
    Bond *bonds = all_bonds + first_bond;
    Assembly<WANTS_SHARES> assembly(system, own, step);
    uint32_t groups = 0;
    NOT_UNROLLED for (int turn = 0; turn < own.turns; turn++) {
        const Neighbourhood centre(system, own, step, atom_of_turn(own, turn, STAR_WIDTH));
        Star star = {&own.terms, KIND, HAS_ONE_TYPE, centre.type(), bonds, 0};
        NOT_UNROLLED for (uint32_t first = 0; __any_sync(WHOLE_WARP, first < centre.length); first += STAR_WIDTH) {
            const Entry entry = centre.entry(first + lane);
            const bool is_inside = is_bonded(&star, entry.kind, entry.apart.squared);
            Bond &bond = bonds[number_bonds(is_inside, STAR_WIDTH, star.count)];
            if (!is_inside) continue;
            UNROLLED for (int axis = 0; axis < 3; axis++) bond.unit[axis] = entry.apart.vector[axis];
            bond.kind = entry.kind, bond.place = entry.place;
        }
        __syncwarp();
        NOT_UNROLLED for (int j = lane; j < star.count; j += STAR_WIDTH) {
            Bond bond = bonds[j];
            prepare_bond(&star, own.beyond, &bond);
            bonds[j] = bond;
        }
        __syncwarp();
        NOT_UNROLLED for (int j = lane; j < star.count; j += STAR_WIDTH) weigh_bond(&star, j);
        __syncwarp();
        NOT_UNROLLED for (int j = lane; j < star.count; j += STAR_WIDTH)
            assembly.add_bond(force_of_bond(&star, j, WANTS_SHARES), static_cast<uint32_t>(bonds[j].place),
                              static_cast<uint32_t>(bonds[j].kind));
        assembly.finish_centre(centre, STAR_WIDTH);
        groups += lane == 0 ? centre.length / 4 : 0;
        __syncwarp();
    }
    if (!WANTS_SHARES && wants_totals && takes_totals(system, slot, step)) assembly.contribute_totals(groups);
}

// Appends the bonds whose squared lengths are from `least` to under `limit`.
__device__ __forceinline__ void add_nep_bonds(const Neighbourhood &centre, FastReal least, FastReal limit,
                                              NepWork &work) {
    NOT_UNROLLED for (uint32_t first = 0; first < centre.length; first += TEAM_WIDTH) {
        const Entry entry = centre.entry(first + team_lane());
        const bool is_inside = lanes_between_zero_and(limit, entry.apart.squared) && entry.apart.squared >= least;
        const int b = number_bonds(is_inside, TEAM_WIDTH, work.bond_count);
        if (!is_inside) continue;
        UNROLLED for (int axis = 0; axis < 3; axis++) work.apart[axis][b] = entry.apart.vector[axis];
        work.kinds[b] = entry.kind, work.places[b] = entry.place;
    }
}

// On a multiprocessor. It allows 128 registers, or all there are for doubles.
constexpr int NEP_BLOCKS = 4;

// A warp for each centre.
template <bool WANTS_SHARES>
__global__ void __launch_bounds__(SITE_BLOCK_SIZE, NEP_BLOCKS)
    find_nep_forces(const __grid_constant__ System system, const __grid_constant__ Sites own, int slot,
                    bool wants_totals) {
    extern __shared__ __align__(16) FastReal all_work[];
    int64_t step = 0;
    if (!slot_runs(system, slot, step)) return;
    const NepTerms &nep = own.terms.nep;
    const int first_number = static_cast<int>(threadIdx.x / TEAM_WIDTH) * own.work_size;
    NepWork work = nep_work_in(&nep, all_work + first_number, own.slots);
    Assembly<WANTS_SHARES> assembly(system, own, step);
    uint32_t groups = 0;
    NOT_UNROLLED for (int turn = 0; turn < own.turns; turn++) {
        const Neighbourhood centre(system, own, step, atom_of_turn(own, turn, TEAM_WIDTH));
        if (!centre.exists) break;
        work.type = static_cast<int>(centre.type());
        work.bond_count = 0;
        add_nep_bonds(centre, 0, nep.angular.cutoff_squared, work);
        work.angular_count = work.bond_count;
        if (nep.radial.cutoff_squared > nep.angular.cutoff_squared)
            add_nep_bonds(centre, nep.angular.cutoff_squared, nep.radial.cutoff_squared, work);
        assembly.add_energy(nep_site_energy(&own.terms, &work));
        NOT_UNROLLED for (int first = 0; first < work.bond_count; first += TEAM_WIDTH) {
            const BondForce force = nep_bond_forces(&own.terms, &work, first);
            if (team_has(work.bond_count - first))
                assembly.add_bond(force, static_cast<uint32_t>(team_load_words(work.places + first)),
                                  static_cast<uint32_t>(team_load_words(work.kinds + first)));
        }
        assembly.finish_centre(centre, TEAM_WIDTH);
        groups += team_has(1) ? centre.length / 4 : 0;
        __syncwarp();
    }
    if (!WANTS_SHARES && wants_totals && takes_totals(system, slot, step)) assembly.contribute_totals(groups);
}

using SiteKernel = void (*)(System, Sites, int, bool);

template <bool WANTS_SHARES> SiteKernel site_kernel(const ManyBodyTerms &terms) {
    if (terms.kind == MANY_BODY_NEP) return find_nep_forces<WANTS_SHARES>;
    if (terms.kind == MANY_BODY_SW) return find_star_forces<MANY_BODY_SW, false, WANTS_SHARES>;
    return terms.type_count == 1 ? find_star_forces<MANY_BODY_TERSOFF, !WANTS_SHARES, WANTS_SHARES>
                                 : find_star_forces<MANY_BODY_TERSOFF, false, WANTS_SHARES>;
}

int teams_in_block(const ManyBodyTerms &terms) {
    return SITE_BLOCK_SIZE / (terms.kind == MANY_BODY_NEP ? TEAM_WIDTH : STAR_WIDTH);
}

const System &as_system(const void *system) { return *static_cast<const System *>(system); }

} // namespace

struct ManyBodyGpu {
    cudaStream_t stream;
    int64_t blocks;
    int shared_bytes;
    Sites sites;
};

bool create_many_body(ManyBodyGpu *&own, const MdModel *model, DeviceArena &arena, cudaStream_t stream, Error *error) {
    own = new (std::nothrow) ManyBodyGpu{};
    if (!own) return FAIL(error, "there is no host memory left for the potential");
    own->stream = stream;
    Sites &sites = own->sites;
    Arena host = {};
    sites.terms = many_body_terms(model, &host);
    sites.beyond = static_cast<FastReal>(1.01 * model->cutoff);
    sites.per_force_quantum = static_cast<FastReal>(1 / md_force_quantum(model));
    const int64_t rounds = divide_up(model->atom_count, teams_in_block(sites.terms));
    sites.turns = static_cast<int>(divide_up(rounds, MOST_BLOCKS));
    own->blocks = divide_up(rounds, sites.turns);
    const bool ok = arena_ok(&host, error) &&
                    upload_new(arena, sites.terms.quads, sites.terms.quads, sites.terms.quad_count, stream, error) &&
                    allow_shared_bytes(site_kernel<false>(sites.terms), error) &&
                    allow_shared_bytes(site_kernel<true>(sites.terms), error);
    arena_free(&host);
    return ok;
}

void destroy_many_body(ManyBodyGpu *own) { delete own; }

int64_t many_body_blocks(const ManyBodyGpu *own) { return own->blocks; }

bool fit_many_body_to_lists(ManyBodyGpu *own, const void *opaque, DeviceArena &list_arena, Error *error) {
    const System &system = as_system(opaque);
    Sites &sites = own->sites;
    const int64_t slots = 4 * int64_t{system.list.rounds};
    const bool is_nep = sites.terms.kind == MANY_BODY_NEP;
    const int64_t team_bytes = is_nep ? nep_work_size(&sites.terms.nep, slots) * int64_t{sizeof(FastReal)}
                                      : bonds_of_team(static_cast<int>(slots)) * int64_t{sizeof(Bond)};
    const int64_t shared_bytes = team_bytes * teams_in_block(sites.terms);
    int device = 0, most = 0;
    if (!CUDA_OK(cudaGetDevice(&device), error) ||
        !CUDA_OK(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), error))
        return false;
    if (shared_bytes + WARP_SIZE * int64_t{sizeof(double)} > most)
        return FAIL(error,
                    "an atom has about %lld neighbours within the cutoff and the skin, which is more than this GPU's "
                    "shared memory holds; lower md.skin, check the units and the box, or use the cpu back end",
                    static_cast<long long>(slots));
    own->shared_bytes = static_cast<int>(shared_bytes);
    sites.slots = static_cast<int>(slots);
    sites.work_size = static_cast<int>(team_bytes / int64_t{sizeof(FastReal)});
    const int64_t words = divide_up(system.atom_count, WARP_SIZE) * WARP_SIZE * slots;
    return system.reduction != REDUCTION_TREE ||
           (device_new(list_arena, sites.mirrors, words, own->stream, error) &&
            device_new(list_arena, sites.inboxes, system.atom_count * slots, own->stream, error));
}

bool enqueue_mirrors(const ManyBodyGpu *own, const void *opaque, Error *error) {
    const System &system = as_system(opaque);
    return !own->sites.mirrors ||
           launch(find_mirrors, system.atom_count, BLOCK_SIZE, own->stream, error, system, own->sites);
}

bool enqueue_many_body_forces(const ManyBodyGpu *own, const void *opaque, int slot, bool wants_totals, Error *error) {
    const System &system = as_system(opaque);
    return launch_sharing(site_kernel<false>(own->sites.terms), own->blocks, SITE_BLOCK_SIZE, own->shared_bytes,
                          own->stream, error, system, own->sites, slot, wants_totals) &&
           (!own->sites.inboxes || launch_early(empty_inboxes, divide_up(system.atom_count, BLOCK_SIZE), BLOCK_SIZE,
                                                own->stream, error, system, own->sites, slot));
}

bool enqueue_many_body_shares(const ManyBodyGpu *own, const void *opaque, int64_t *shares, Error *error) {
    const System &system = as_system(opaque);
    Sites sites = own->sites;
    sites.shares = shares;
    return CUDA_OK(cudaMemsetAsync(shares, 0, size_t{system.atom_count} * SHARE_COUNT * sizeof *shares, own->stream),
                   error) &&
           launch_sharing(site_kernel<true>(sites.terms), own->blocks, SITE_BLOCK_SIZE, own->shared_bytes, own->stream,
                          error, system, sites, PRESENT, false);
}
