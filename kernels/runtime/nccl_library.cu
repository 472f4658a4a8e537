#include "kernels/runtime/nccl_library.h"

#include <dlfcn.h>
#include <nccl.h>

#define LIBRARY_NAME "libnccl.so.2"

#ifndef NCCL_LIBRARY_FOLDER
#define NCCL_LIBRARY_FOLDER "/usr/local/cuda/lib64"
#endif

// clang-format off
#define NCCL_FUNCTIONS(X) \
    X(ncclGetUniqueId) X(ncclCommInitRank) X(ncclCommDestroy) X(ncclGroupStart) X(ncclGroupEnd) X(ncclSend) \
    X(ncclRecv) X(ncclGetErrorString)
// clang-format on

namespace {

// A rank is a process of its own, with one thread that calls these.
struct {
#define DECLARE(name) decltype(&::name) name; // NOLINT(bugprone-macro-parentheses)
    NCCL_FUNCTIONS(DECLARE)
#undef DECLARE
} library;

bool nccl_ok(ncclResult_t status, const char *action, Error *error) {
    return status == ncclSuccess ||
           FAIL(error, "NCCL failed to %s: %s; NCCL_DEBUG=WARN tells more, and DECKHAND_HALOS=host does without it",
                action, library.ncclGetErrorString(status));
}

} // namespace

bool nccl_load(Error *why_not) {
    void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
    if (!handle) handle = dlopen(NCCL_LIBRARY_FOLDER "/" LIBRARY_NAME, RTLD_NOW);
    bool ok = handle != nullptr;
#define FIND(name)                                                                                                     \
    library.name = ok ? reinterpret_cast<decltype(library.name)>(dlsym(handle, #name)) : nullptr;                      \
    ok = library.name != nullptr;
    NCCL_FUNCTIONS(FIND)
#undef FIND
    return ok || FAIL(why_not, "cannot load NCCL; put " LIBRARY_NAME " on LD_LIBRARY_PATH");
}

Nccl *nccl_connect(const Comm *comm, Error *error) {
    ncclUniqueId id = {};
    ncclComm_t communicator = nullptr;
    const bool ok = (comm->rank != 0 || nccl_ok(library.ncclGetUniqueId(&id), "start", error)) &&
                    comm_merge(comm, &id, sizeof id, error) &&
                    nccl_ok(library.ncclCommInitRank(&communicator, comm->size, id, comm->rank), "connect", error);
    return ok ? reinterpret_cast<Nccl *>(communicator) : nullptr;
}

void nccl_disconnect(Nccl *nccl) {
    if (nccl) (void)library.ncclCommDestroy(reinterpret_cast<ncclComm_t>(nccl)); // all its work is done
}

bool nccl_enqueue_swaps(Nccl *nccl, const Swap *swaps, int count, void *stream, Error *error) {
    auto *communicator = reinterpret_cast<ncclComm_t>(nccl);
    auto *queue = static_cast<cudaStream_t>(stream);
    ncclResult_t status = library.ncclGroupStart();
    for (const Swap *swap = swaps; swap < swaps + count; swap++) {
        if (status == ncclSuccess && swap->out_bytes > 0)
            status = library.ncclSend(swap->out, swap->out_bytes, ncclChar, swap->peer, communicator, queue);
        if (status == ncclSuccess && swap->in_bytes > 0)
            status = library.ncclRecv(swap->in, swap->in_bytes, ncclChar, swap->peer, communicator, queue);
    }
    return nccl_ok(status == ncclSuccess ? library.ncclGroupEnd() : status, "exchange halos", error);
}
