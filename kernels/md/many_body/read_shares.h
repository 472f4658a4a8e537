// The shares of a many-body potential, from the engine that has its lists.
#pragma once

#include "kernels/md/engine.h"
#include "kernels/md/many_body/shares.h"

C_LINKAGE_BEGIN

// Fills [own atom count][SHARE_COUNT] by atom index, in the engine's own kind of memory. As with `read`, it cannot
// alter a trajectory.
typedef bool ReadShares(void *engine, double *shares, Error *error);
ReadShares md_cpu_shares_double, md_cpu_shares_mixed, md_cpu_shares_single;
ReadShares md_gpu_shares_double, md_gpu_shares_mixed, md_gpu_shares_single;

// For the engines of md_cpu_engine and md_gpu_engine.
ReadShares *md_cpu_share_reader(Precision precision);
ReadShares *md_gpu_share_reader(Precision precision);

C_LINKAGE_END
