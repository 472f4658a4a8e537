// Spreading charges onto the CPU's mesh, and gathering forces from it. See terms/mesh.h.
//
// A row of the mesh has spare points at its end, so that a row of a charge's cloud is one vector.
#pragma once

#include "kernels/md/atom.h"
#include "kernels/runtime/isa.h"

enum { CLOUD_ROW = MAX_SPLINE_ORDER };

typedef struct {
    int32_t first[3];   // its first point along each edge
    FastReal within[3]; // the charge's place between two points, from -1/2 to 1/2
    FastReal charge;
} Cloud;

typedef struct {
    // The weight of each point of a cloud, and its slope, as polynomials in `within`: [power][point].
    alignas(64) FastReal weight[MAX_SPLINE_ORDER][CLOUD_ROW];
    FastReal slope[MAX_SPLINE_ORDER][CLOUD_ROW];
    int order, points[3];
    int64_t row_pitch, plane_pitch;
    FastReal *values; // the charge, and then the potential
} RealMesh;

// Adds the parts of the clouds that lie in the planes from `first_plane` to before `end_plane`, in a fixed order.
typedef void SpreadClouds(const RealMesh *mesh, const Cloud *clouds, int count, int first_plane, int end_plane);
ISA_DECLARE(SpreadClouds, PRECISION_NAME(md_spread_clouds));

// Adds to the force on each cloud.
typedef void GatherClouds(const RealMesh *mesh, const Cloud *clouds, int count, const Metric *metric,
                          FastReal (*forces)[3]);
ISA_DECLARE(GatherClouds, PRECISION_NAME(md_gather_clouds));
