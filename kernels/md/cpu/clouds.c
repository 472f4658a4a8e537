// Functions here are inlined with a constant `order`.
#include "kernels/md/cpu/clouds.h"

#include "kernels/md/terms/mesh.h"
#include "kernels/runtime/basics.h"

// A row of a cloud is one vector, or several where the registers are narrow.
enum {
    PIECE_BYTES = CLOUD_ROW * sizeof(FastReal) < VECTOR_BYTES ? CLOUD_ROW * sizeof(FastReal) : VECTOR_BYTES,
    PIECE_POINTS = PIECE_BYTES / sizeof(FastReal),
    MAX_PIECES = CLOUD_ROW / PIECE_POINTS
};
typedef FastReal Piece __attribute__((vector_size(PIECE_BYTES)));

typedef union {
    Piece pieces[MAX_PIECES];
    FastReal points[CLOUD_ROW];
} CloudRow;

#define FOR_EACH_PIECE(p, order) UNROLLED for (int p = 0; p * PIECE_POINTS < (order); p++)

POINTWISE Piece load_piece(const FastReal *row, int p) {
    Piece piece;
    memcpy(&piece, row + (ptrdiff_t)p * PIECE_POINTS, sizeof piece);
    return piece;
}

POINTWISE void evaluate(const FastReal powers[][CLOUD_ROW], int degree, int order, FastReal t, CloudRow *row) {
    FOR_EACH_PIECE(p, order) {
        Piece sum = load_piece(powers[degree], p);
        UNROLLED for (int k = degree - 1; k >= 0; k--) sum = sum * t + load_piece(powers[k], p);
        row->pieces[p] = sum;
    }
}

// Broadcasting a weight from memory is free, and from a register it is not.
POINTWISE void keep_in_memory(CloudRow *row) { __asm__("" : "+m"(*row)); }

// Where each row of the cloud starts within a plane.
POINTWISE void find_rows(const RealMesh *mesh, int order, const Cloud *cloud, int64_t rows[MAX_SPLINE_ORDER]) {
    UNROLLED for (int b = 0; b < order; b++) rows[b] =
        wrapped_point(cloud->first[1] + b, mesh->points[1]) * mesh->row_pitch + cloud->first[0];
}

POINTWISE void spread_cloud(const RealMesh *mesh, int order, const Cloud *cloud, int first_plane, int end_plane) {
    CloudRow weight[3];
    UNROLLED for (int axis = 0; axis < 3; axis++)
        evaluate(mesh->weight, order - 1, order, cloud->within[axis], &weight[axis]);
    keep_in_memory(&weight[1]), keep_in_memory(&weight[2]);
    int64_t rows[MAX_SPLINE_ORDER];
    find_rows(mesh, order, cloud, rows);
    Piece sheet[MAX_SPLINE_ORDER][MAX_PIECES];
    FOR_EACH_PIECE(p, order) {
        UNROLLED for (int b = 0; b < order; b++) sheet[b][p] =
            cloud->charge * weight[0].pieces[p] * weight[1].points[b];
    }
    FastReal *values = mesh->values;
    const int64_t plane_pitch = mesh->plane_pitch;
    for (int c = 0, first = cloud->first[2], planes = mesh->points[2]; c < order; c++) {
        const int z = wrapped_point(first + c, planes);
        if (z < first_plane || z >= end_plane) continue;
        const FastReal share = weight[2].points[c];
        UNROLLED for (int b = 0; b < order; b++) {
            FastReal *row = values + z * plane_pitch + rows[b];
            FOR_EACH_PIECE(p, order) {
                const Piece sum = load_piece(row, p) + share * sheet[b][p];
                memcpy(row + (ptrdiff_t)p * PIECE_POINTS, &sum, sizeof sum);
            }
        }
    }
}

// Neighbouring clouds overlap at a shift, and such a load must wait for the stores before it to finish. So clouds are
// taken this many apart.
enum { SPREAD_STRIDE = 16 };

POINTWISE void spread(const RealMesh *mesh, int order, const Cloud *clouds, int count, int first_plane, int end_plane) {
    for (int start = 0; start < SPREAD_STRIDE; start++) {
        for (int i = start; i < count; i += SPREAD_STRIDE) {
            const int ahead = first_plane - clouds[i].first[2]; // of the cloud's first plane
            const bool reaches =
                (ahead < 0 ? ahead + mesh->points[2] : ahead) < order || (ahead < 0 && clouds[i].first[2] < end_plane);
            if (reaches && clouds[i].charge != 0) spread_cloud(mesh, order, &clouds[i], first_plane, end_plane);
        }
    }
}

void ISA_NAME(PRECISION_NAME(md_spread_clouds))(const RealMesh *mesh, const Cloud *clouds, int count, int first_plane,
                                                int end_plane) {
    switch (mesh->order) {
    case 4: spread(mesh, 4, clouds, count, first_plane, end_plane); break;
    case 5: spread(mesh, 5, clouds, count, first_plane, end_plane); break;
    case 6: spread(mesh, 6, clouds, count, first_plane, end_plane); break;
    default: spread(mesh, 8, clouds, count, first_plane, end_plane);
    }
}

POINTWISE FastReal sum_of_piece(Piece piece) {
    typedef FastReal Part __attribute__((vector_size(16)));
    Part parts[PIECE_BYTES / 16];
    memcpy(parts, &piece, sizeof piece);
    UNROLLED for (int k = 1; k < PIECE_BYTES / 16; k++) parts[0] += parts[k];
    FastReal sum = parts[0][0];
    UNROLLED for (size_t k = 1; k < 16 / sizeof(FastReal); k++) sum += parts[0][k];
    return sum;
}

// The slopes of the potential along the three edges, per point.
POINTWISE void gather_cloud(const RealMesh *mesh, int order, const Cloud *cloud, FastReal gradient[3]) {
    CloudRow weight[3], slope[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) {
        evaluate(mesh->weight, order - 1, order, cloud->within[axis], &weight[axis]);
        evaluate(mesh->slope, order - 2, order, cloud->within[axis], &slope[axis]);
        if (axis > 0) keep_in_memory(&weight[axis]), keep_in_memory(&slope[axis]);
    }
    int64_t rows[MAX_SPLINE_ORDER];
    find_rows(mesh, order, cloud, rows);
    Piece sums[3] = {{0}};
    FOR_EACH_PIECE(p, order) {
        // Summed along z, with its weights and with its slopes.
        Piece plain[MAX_SPLINE_ORDER], sloped[MAX_SPLINE_ORDER];
        UNROLLED for (int b = 0; b < order; b++) plain[b] = sloped[b] = (Piece){0};
        UNROLLED for (int c = 0; c < order; c++) {
            const FastReal *plane =
                mesh->values + wrapped_point(cloud->first[2] + c, mesh->points[2]) * mesh->plane_pitch;
            UNROLLED for (int b = 0; b < order; b++) {
                const Piece potential = load_piece(plane + rows[b], p);
                plain[b] += weight[2].points[c] * potential;
                sloped[b] += slope[2].points[c] * potential;
            }
        }
        Piece along[3] = {{0}};
        UNROLLED for (int b = 0; b < order; b++) {
            along[0] += weight[1].points[b] * plain[b];
            along[1] += slope[1].points[b] * plain[b];
            along[2] += weight[1].points[b] * sloped[b];
        }
        UNROLLED for (int axis = 0; axis < 3; axis++) sums[axis] +=
            along[axis] * (axis == 0 ? slope[0].pieces[p] : weight[0].pieces[p]);
    }
    UNROLLED for (int axis = 0; axis < 3; axis++) gradient[axis] = sum_of_piece(sums[axis]);
}

POINTWISE void gather(const RealMesh *mesh, int order, const Cloud *clouds, int count, const Metric *metric,
                      FastReal (*restrict forces)[3]) {
    for (int i = 0; i < count; i++) {
        if (clouds[i].charge == 0) continue;
        FastReal gradient[3];
        gather_cloud(mesh, order, &clouds[i], gradient);
        add_mesh_force(metric, mesh->points, clouds[i].charge, gradient, forces[i]);
    }
}

void ISA_NAME(PRECISION_NAME(md_gather_clouds))(const RealMesh *mesh, const Cloud *clouds, int count,
                                                const Metric *metric, FastReal (*forces)[3]) {
    switch (mesh->order) {
    case 4: gather(mesh, 4, clouds, count, metric, forces); break;
    case 5: gather(mesh, 5, clouds, count, metric, forces); break;
    case 6: gather(mesh, 6, clouds, count, metric, forces); break;
    default: gather(mesh, 8, clouds, count, metric, forces);
    }
}
