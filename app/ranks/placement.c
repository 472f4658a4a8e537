#include "app/ranks/placement.h"

#include "app/job/machine.h"
#include "kernels/runtime/nccl_library.h"
#include "solvers/io/text/text.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct RankFacts {
    int cores;
    char gpu[sizeof((DeviceInfo){0}).bus_id]; // empty on the CPU
    double gpu_free_bytes;
    bool wants_host_route;
    int wants_overlap; // 0 or 1, or -1 to go by the hardware
} RankFacts;

void *gather_from_ranks(const Comm *comm, const void *own, size_t size, Arena *arena, Error *error) {
    char *all = arena_alloc(arena, comm->size, size);
    if (!arena_ok(arena, error)) return NULL;
    memcpy(all + (size_t)comm->rank * size, own, size);
    return comm_merge(comm, all, comm->size * (int64_t)size, error) ? all : NULL;
}

const Seat *find_seats(const Comm *comm, Arena *arena, Error *error) {
    Seat own = {.node = ""};
    if (gethostname(own.node, HOST_NAME_MAX) != 0) {
        error_from_errno(error, "find", "this host's name");
        return NULL;
    }
    (void)sched_getaffinity(0, sizeof own.processors, &own.processors); // past 1,024 of them, all ranks seem to share
    return gather_from_ranks(comm, &own, sizeof own, arena, error);
}

bool share_node(const Seat *a, const Seat *b) { return strcmp(a->node, b->node) == 0; }

// That in which their fields are: a GPU's, or on the CPU a node's.
static bool share_memory(const Placing *placing, int a, int b) {
    return share_node(&placing->seats[a], &placing->seats[b]) &&
           strcmp(placing->facts[a].gpu, placing->facts[b].gpu) == 0;
}

// A launcher may have bound each rank to processors of its own, or left several to share theirs.
static int own_cores(const Comm *comm, const Seat *seats) {
    const Seat *own = &seats[comm->rank];
    int sharers = 0;
    for (const Seat *seat = seats; seat < seats + comm->size; seat++)
        sharers += share_node(seat, own) && CPU_EQUAL(&seat->processors, &own->processors);
    return host_core_share(sharers);
}

// A node's ranks take its GPUs in turn.
static bool open_own_gpu(const Comm *comm, const Seat *seats, int wanted, DeviceInfo *device, RankFacts *facts,
                         Error *error) {
    int before = 0;
    for (int rank = 0; rank < comm->rank; rank++) before += share_node(&seats[rank], &seats[comm->rank]);
    const int visible = device_count(error);
    if (visible == 0 || !machine_open_device(wanted >= 0 ? wanted : before % visible, device, error)) return false;
    memcpy(facts->gpu, device->bus_id, sizeof facts->gpu);
    return device_free_bytes(&facts->gpu_free_bytes, error);
}

static void count_hardware(Placing *placing, const Call *call) {
    RankLayout *layout = &placing->opening.layout;
    *layout = (RankLayout){.ranks = placing->comm.size, .cores = INT_MAX, .gpu_free_bytes = INFINITY};
    for (int rank = 0; rank < layout->ranks; rank++) {
        bool is_new_node = true, is_new_gpu = call->backend == BACKEND_GPU;
        for (int earlier = 0; earlier < rank; earlier++) {
            is_new_node &= !share_node(&placing->seats[earlier], &placing->seats[rank]);
            is_new_gpu &= !share_memory(placing, earlier, rank);
        }
        layout->nodes += is_new_node, layout->gpus += is_new_gpu;
        layout->cores = (int)min_int64(layout->cores, placing->facts[rank].cores);
        layout->gpu_free_bytes = fmin(layout->gpu_free_bytes, placing->facts[rank].gpu_free_bytes);
    }
    for (int rank = 0; rank < layout->ranks; rank++)
        layout->cores_on_first_node += share_node(&placing->seats[rank], placing->seats) ? layout->cores : 0;
    layout->threads = call->threads > 0 ? call->threads : layout->cores;
}

static bool try_nccl(Placing *placing, Error *error) {
    Error why_not = {"another rank cannot load it"};
    bool is_missing = !nccl_load(&why_not);
    if (!comm_merge(&placing->comm, &is_missing, sizeof is_missing, error)) return false;
    if (is_missing) snprintf(placing->opening.layout.why_no_nccl.text, sizeof(Label), "%s", why_not.message);
    if (!is_missing) placing->comm.nccl = nccl_connect(&placing->comm, error);
    return is_missing || placing->comm.nccl;
}

// NCCL takes no two ranks on one GPU, so it serves all pairs or none.
static bool choose_routes(Placing *placing, Arena *arena, Error *error) {
    Comm *comm = &placing->comm;
    RankLayout *layout = &placing->opening.layout;
    const RankFacts *wishes = placing->facts; // rank 0's, since a launcher may not pass the environment on
    Route *routes = ARENA_NEW(arena, Route, comm->size);
    if (!arena_ok(arena, error) ||
        (layout->gpus == comm->size && !wishes->wants_host_route && !try_nccl(placing, error)))
        return false;
    for (int rank = 0; rank < comm->size && !wishes->wants_host_route; rank++)
        routes[rank] = comm->nccl ? ROUTE_NCCL : share_memory(placing, rank, comm->rank) ? ROUTE_IPC : ROUTE_HOST;
    const int memories = layout->gpus > 0 ? layout->gpus : layout->nodes;
    const char *shared = layout->gpus > 0 ? "CUDA IPC" : "shared memory";
    comm->routes = routes;
    comm->overlaps_halos = wishes->wants_overlap < 0 ? memories > 1 : wishes->wants_overlap;
    snprintf(layout->routes.text, sizeof(Label),
             memories > 1 && memories < comm->size && !wishes->wants_host_route ? "%s and MPI" : "%s",
             comm->nccl                                           ? "NCCL"
             : wishes->wants_host_route || memories == comm->size ? "MPI"
                                                                  : shared);
    return true;
}

bool place_ranks(const Comm *world, const Seat *seats, const Call *call, Arena *arena, Placing *placing, Error *error) {
    const char *route = getenv("DECKHAND_HALOS"), *overlap = getenv("DECKHAND_OVERLAP");
    RankFacts own = {.cores = own_cores(world, seats),
                     .wants_host_route = route && strcmp(route, "host") == 0,
                     .wants_overlap = overlap ? strcmp(overlap, "0") != 0 : -1};
    *placing = (Placing){.comm = *world, .seats = seats};
    if (call->backend == BACKEND_GPU &&
        !open_own_gpu(world, seats, call->device, &placing->opening.device, &own, error))
        return false;
    placing->facts = gather_from_ranks(world, &own, sizeof own, arena, error);
    if (!placing->facts) return false;
    count_hardware(placing, call);
    return choose_routes(placing, arena, error);
}

typedef struct {
    double host, device, host_free, device_free;
} Room;

static void find_shortage(const Placing *placing, const Room *rooms, Error *refusal) {
    for (int rank = 0; rank < placing->comm.size; rank++) {
        double host = 0, device = 0;
        for (int other = 0; other < placing->comm.size; other++) {
            host += share_node(&placing->seats[rank], &placing->seats[other]) ? rooms[other].host : 0;
            device += share_memory(placing, rank, other) ? rooms[other].device : 0;
        }
        const bool has_host_room = require_bytes("host memory", host, rooms[rank].host_free, refusal);
        if (has_host_room && require_bytes("GPU memory", device, rooms[rank].device_free, refusal)) continue;
        error_prefix(refusal, "for the ranks %s %s", has_host_room ? "that share a GPU of" : "on",
                     placing->seats[rank].node);
        return;
    }
}

bool check_ranks_fit(const Placing *placing, MemoryNeed own, Error *refusal, Error *error) {
    Room room = {.host = own.host, .device = own.device, .host_free = host_free_bytes()};
    if (own.device > 0 && !device_free_bytes(&room.device_free, error)) return false;
    Arena arena = {0};
    const Room *rooms = gather_from_ranks(&placing->comm, &room, sizeof room, &arena, error);
    refusal->message[0] = '\0';
    if (rooms) find_shortage(placing, rooms, refusal);
    arena_free(&arena);
    return rooms != NULL;
}
