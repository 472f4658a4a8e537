// The mesh on the CPU. No sum depends on the number of threads.
#pragma once

#include "kernels/md/atom.h"

typedef struct Mesh Mesh;

#define mesh_bytes PRECISION_NAME(md_mesh_bytes)
#define mesh_create PRECISION_NAME(md_mesh_create)
#define mesh_spread PRECISION_NAME(md_mesh_spread)
#define mesh_locate PRECISION_NAME(md_mesh_locate)
#define mesh_convolve PRECISION_NAME(md_mesh_convolve)
#define mesh_transform_back PRECISION_NAME(md_mesh_transform_back)
#define mesh_add_forces PRECISION_NAME(md_mesh_add_forces)
#define mesh_add_totals PRECISION_NAME(md_mesh_add_totals)

double mesh_bytes(const MdModel *model);

// It lives in the arena, and the other arguments must outlive it. Returns NULL on failure.
Mesh *mesh_create(const MdModel *model, const MdConstants *constants, Arena *arena, Error *error);

// The stages, in order. Each needs the one before to have finished, and none ends with a barrier, so that a caller can
// fill the gaps with other work. Those without a `chunk` are for every thread of a team to call. `atoms`, `charges`
// and `forces` are by place.
void mesh_locate(Mesh *mesh, int64_t chunk, const Atom *atoms, const FastReal *charges);
void mesh_spread(const Mesh *mesh);
void mesh_convolve(const Mesh *mesh, const Metric *metric, bool wants_totals);
void mesh_transform_back(Mesh *mesh, const Metric *metric);
void mesh_add_forces(const Mesh *mesh, int64_t chunk, const Metric *metric, FastReal (*forces)[3]);

// After a convolution that wanted them.
void mesh_add_totals(const Mesh *mesh, double totals[TOTAL_COUNT]);
