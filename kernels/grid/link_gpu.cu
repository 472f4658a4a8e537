// Halos between GPUs, by one of three routes. Transfers have a stream of their own, beside that of the kernels.
//
//   NCCL  sends from device to device, and the host never waits.
//   IPC   serves ranks that share a GPU. The receiver unpacks straight from the sender's buffer, once a one-byte
//         message says that it is packed.
//   HOST  copies to pinned memory, sends that, and copies back. So MPI never sees a device pointer.
//
// The last two block the host, and so send only in `finish`, when the kernels that overlap them are enqueued.
#include "kernels/grid/link.h"

#include "kernels/runtime/cuda_support.cuh"
#include "kernels/runtime/nccl_library.h"
#include <new>

namespace {

// CUDA shares whole blocks of this size, so an exported buffer has its own.
constexpr int64_t IPC_BLOCK_BYTES = 2 << 20;

struct Neighbour {
    Route route;
    char *device_out, *device_in;
    char *host_out, *host_in; // pinned
    SharedBuffers shared;
};

struct Link {
    LinkOptions options;
    Neighbour *neighbours;
    Swap *scratch;
    bool uses_nccl; // for all neighbours, or for none
    cudaStream_t transfers;
    cudaEvent_t packed, arrived;
};

cudaStream_t kernel_stream(const Link &link) { return static_cast<cudaStream_t>(link.options.stream); }

bool swap_on_host(const Link &link, int count, Error *error) {
    const Comm *comm = link.options.comm;
    return comm->start_swaps(link.options.channel, link.scratch, count, error) &&
           comm->finish_swaps(link.options.channel, error);
}

// Freeing fails only after a fault that an earlier call has reported. An exported buffer must outlast its mappings.
void close_link(void *opaque, bool is_in_step) {
    auto *link = static_cast<Link *>(opaque);
    if (!link) return;
    const int count = link->neighbours && link->scratch ? link->options.count : 0;
    int words = 0;
    for (int k = 0; k < count; k++) {
        Neighbour &neighbour = link->neighbours[k];
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): new[] has zeroed them
        if (neighbour.route != ROUTE_IPC || !neighbour.device_in) continue;
        (void)cudaIpcCloseMemHandle(neighbour.device_in);
        neighbour.device_in = nullptr;
        link->scratch[words++] = {link->options.swaps[k].peer, &neighbour.shared.word_out, &neighbour.shared.word_in, 1,
                                  1};
    }
    Error ignored; // the next call between the ranks meets it again
    if (is_in_step && words > 0) (void)swap_on_host(*link, words, &ignored);
    for (const Neighbour *neighbour = link->neighbours; neighbour < link->neighbours + count; neighbour++) {
        (void)cudaFree(neighbour->device_out), (void)cudaFree(neighbour->device_in);
        (void)cudaFreeHost(neighbour->host_out), (void)cudaFreeHost(neighbour->host_in);
    }
    if (link->packed) (void)cudaEventDestroy(link->packed);
    if (link->arrived) (void)cudaEventDestroy(link->arrived);
    if (link->transfers) (void)cudaStreamDestroy(link->transfers);
    delete[] link->neighbours;
    delete[] link->scratch;
    delete link;
}

bool allocate_buffers(Neighbour &neighbour, int64_t out, int64_t in, Error *error) {
    if (neighbour.route == ROUTE_IPC)
        return CUDA_OK(cudaMalloc(&neighbour.device_out, divide_up(2 * out + 1, IPC_BLOCK_BYTES) * IPC_BLOCK_BYTES),
                       error);
    return CUDA_OK(cudaMalloc(&neighbour.device_out, out), error) &&
           CUDA_OK(cudaMalloc(&neighbour.device_in, in), error) &&
           (neighbour.route == ROUTE_NCCL || (CUDA_OK(cudaMallocHost(&neighbour.host_out, out), error) &&
                                              CUDA_OK(cudaMallocHost(&neighbour.host_in, in), error)));
}

// All ranks list their neighbours in rising order, so these swaps cannot wait for each other in a circle.
bool map_neighbours_buffer(const Link &link, int peer, Neighbour &neighbour, Error *error) {
    cudaIpcMemHandle_t own, other;
    *link.scratch = {peer, own.reserved, other.reserved, sizeof own, sizeof other};
    return CUDA_OK(cudaIpcGetMemHandle(&own, neighbour.device_out), error) && swap_on_host(link, 1, error) &&
           (CUDA_OK(cudaIpcOpenMemHandle(reinterpret_cast<void **>(&neighbour.device_in), other,
                                         cudaIpcMemLazyEnablePeerAccess),
                    error) ||
            FAIL_WITHIN(error, "ranks that share a GPU need CUDA IPC, or else DECKHAND_HALOS=host"));
}

// Transfers get the highest priority, since NCCL's kernels compete with the interior's for multiprocessors.
bool set_up(Link &link, Error *error) {
    int lowest = 0, highest = 0;
    bool ok = CUDA_OK(cudaDeviceGetStreamPriorityRange(&lowest, &highest), error) &&
              CUDA_OK(cudaStreamCreateWithPriority(&link.transfers, cudaStreamNonBlocking, highest), error) &&
              CUDA_OK(cudaEventCreateWithFlags(&link.packed, cudaEventDisableTiming), error) &&
              CUDA_OK(cudaEventCreateWithFlags(&link.arrived, cudaEventDisableTiming), error);
    for (int k = 0; ok && k < link.options.count; k++) {
        Swap &swap = link.options.swaps[k];
        Neighbour &neighbour = link.neighbours[k];
        neighbour.route = link.options.comm->routes[swap.peer];
        link.uses_nccl = neighbour.route == ROUTE_NCCL;
        ok = allocate_buffers(neighbour, swap.out_bytes, swap.in_bytes, error) &&
             (neighbour.route != ROUTE_IPC || map_neighbours_buffer(link, swap.peer, neighbour, error));
        neighbour.shared = {neighbour.device_out, neighbour.device_in, swap.out_bytes, swap.in_bytes, 0, 0, 0};
        swap.out = neighbour.device_out, swap.in = neighbour.device_in;
    }
    return ok;
}

void *open_link(LinkOptions options, Error *error) {
    auto *link = new (std::nothrow) Link{};
    if (link) {
        link->options = options;
        link->neighbours = new (std::nothrow) Neighbour[options.count]{};
        link->scratch = new (std::nothrow) Swap[options.count]{};
    }
    if (link && link->neighbours && link->scratch ? set_up(*link, error) : FAIL(error, "out of host memory"))
        return link;
    close_link(link, false);
    return nullptr;
}

bool enqueue_transfer(const Link &link, void *to, const void *from, int64_t bytes, Error *error) {
    return bytes == 0 || CUDA_OK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, link.transfers), error);
}

bool start(void *opaque, Error *error) {
    const Link &link = *static_cast<Link *>(opaque);
    const LinkOptions &options = link.options;
    bool ok = CUDA_OK(cudaEventRecord(link.packed, kernel_stream(link)), error) &&
              CUDA_OK(cudaStreamWaitEvent(link.transfers, link.packed), error);
    if (link.uses_nccl)
        return ok && nccl_enqueue_swaps(options.comm->nccl, options.swaps, options.count, link.transfers, error);
    for (int k = 0; ok && k < options.count; k++) {
        const Neighbour &neighbour = link.neighbours[k];
        if (neighbour.route == ROUTE_HOST)
            ok = enqueue_transfer(link, neighbour.host_out, neighbour.device_out, options.swaps[k].out_bytes, error);
    }
    return ok;
}

bool send_from_host(const Link &link, Error *error) {
    for (int k = 0; k < link.options.count; k++) {
        Swap &swap = link.options.swaps[k];
        Neighbour &neighbour = link.neighbours[k];
        link.scratch[k] = neighbour.route == ROUTE_IPC
                              ? take_turn(&neighbour.shared, &swap)
                              : Swap{swap.peer, neighbour.host_out, neighbour.host_in, swap.out_bytes, swap.in_bytes};
    }
    bool ok = CUDA_OK(cudaStreamSynchronize(link.transfers), error) && swap_on_host(link, link.options.count, error);
    for (int k = 0; ok && k < link.options.count; k++) {
        const Neighbour &neighbour = link.neighbours[k];
        if (neighbour.route == ROUTE_HOST)
            ok = enqueue_transfer(link, neighbour.device_in, neighbour.host_in, link.options.swaps[k].in_bytes, error);
    }
    return ok;
}

bool finish(void *opaque, Error *error) {
    const Link &link = *static_cast<Link *>(opaque);
    return (link.uses_nccl || send_from_host(link, error)) &&
           CUDA_OK(cudaEventRecord(link.arrived, link.transfers), error) &&
           CUDA_OK(cudaStreamWaitEvent(kernel_stream(link), link.arrived), error);
}

} // namespace

const LinkKind gpu_link = {open_link, start, finish, close_link};
