// NCCL, which is loaded only by a job whose ranks have distinct GPUs. CMake links nccl_absent.c if it has no header.
#pragma once

#include "kernels/runtime/comm.h"

C_LINKAGE_BEGIN

typedef struct Nccl Nccl;

bool nccl_load(Error *why_not);

// Called by all ranks together, each with its device open and the library loaded. Returns NULL on failure.
Nccl *nccl_connect(const Comm *comm, Error *error);
void nccl_disconnect(Nccl *nccl); // which may be NULL

// The swaps' pointers are to device memory.
bool nccl_enqueue_swaps(Nccl *nccl, const Swap *swaps, int count, void *stream, Error *error);

C_LINKAGE_END
