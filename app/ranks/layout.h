// Where the ranks of a job run.
#pragma once

#include "kernels/runtime/host.h"
#include "solvers/schema/ranks.h"

// It is passed between processes. A job of one rank has a zeroed one.
typedef struct {
    int ranks, nodes, gpus; // the GPUs are distinct ones
    int cores, threads;     // of each rank: those that it has, and those that its steps use
    int cores_on_first_node;
    double gpu_free_bytes; // the least on any GPU, before the job took some
    Label routes;          // by which halos travel, as "NCCL"
    Label why_no_nccl;     // if it would have served
} RankLayout;

// As "4 ranks on 2 nodes", or "4 ranks on 1 GPU".
Label describe_ranks(const RankLayout *layout);
