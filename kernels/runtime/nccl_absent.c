#include "kernels/runtime/nccl_library.h"

#include <stddef.h>

bool nccl_load(Error *why_not) { return FAIL(why_not, "this build has no NCCL"); }

Nccl *nccl_connect(const Comm *comm, Error *error) {
    (void)comm, (void)nccl_load(error);
    return NULL;
}

void nccl_disconnect(Nccl *nccl) { (void)nccl; }

bool nccl_enqueue_swaps(Nccl *nccl, const Swap *swaps, int count, void *stream, Error *error) {
    (void)nccl, (void)swaps, (void)count, (void)stream;
    return nccl_load(error);
}
