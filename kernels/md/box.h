// A box with edge vectors (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz), as in LAMMPS.
#pragma once

#include "kernels/runtime/linkage.h"
#include <stdbool.h>

C_LINKAGE_BEGIN

// The entries of a triangular matrix: the edges, their inverse, or a multiple of either.
enum { BOX_LX, BOX_LY, BOX_LZ, BOX_XY, BOX_XZ, BOX_YZ, TRIANGLE_SIZE };

// The row and the column of entry k.
#define ROW_OF(k) ((k) < 3 ? (k) : (k) / 5)
#define COLUMN_OF(k) ((k) < 3 ? (k) : (k) / 2)

// The matrix m times the vector v, as an initialiser; for any scalar or vector type.
#define TRIANGLE_TIMES(m, v)                                                                                           \
    {(m)[BOX_LX] * (v)[0] + (m)[BOX_XY] * (v)[1] + (m)[BOX_XZ] * (v)[2], (m)[BOX_LY] * (v)[1] + (m)[BOX_YZ] * (v)[2],  \
     (m)[BOX_LZ] * (v)[2]}
#define TRANSPOSE_TIMES(m, v)                                                                                          \
    {(m)[BOX_LX] * (v)[0], (m)[BOX_XY] * (v)[0] + (m)[BOX_LY] * (v)[1],                                                \
     (m)[BOX_XZ] * (v)[0] + (m)[BOX_YZ] * (v)[1] + (m)[BOX_LZ] * (v)[2]}
#define TRIANGLE_INVERSE(m, determinant)                                                                               \
    {1 / (m)[BOX_LX],                                                                                                  \
     1 / (m)[BOX_LY],                                                                                                  \
     1 / (m)[BOX_LZ],                                                                                                  \
     -(m)[BOX_XY] / ((m)[BOX_LX] * (m)[BOX_LY]),                                                                       \
     ((m)[BOX_XY] * (m)[BOX_YZ] - (m)[BOX_LY] * (m)[BOX_XZ]) / (determinant),                                          \
     -(m)[BOX_YZ] / ((m)[BOX_LY] * (m)[BOX_LZ])}
#define DIAGONAL_TIMES(m, v) {(m)[BOX_LX] * (v)[0], (m)[BOX_LY] * (v)[1], (m)[BOX_LZ] * (v)[2]}

typedef struct {
    double origin[3];
    double edges[TRIANGLE_SIZE];
    bool is_open[3]; // along each edge: not periodic
    bool is_flat;    // two dimensions. z is then open, all atoms share one z, and the thickness counts for nothing.
} Box;

static inline int box_dimensions(const Box *box) { return box->is_flat ? 2 : 3; }
static inline bool box_has_open_axis(const Box *box) { return box->is_open[0] || box->is_open[1] || box->is_open[2]; }

bool box_is_tilted(const Box *box);
double box_volume(const Box *box);

// What pressures and densities divide by: the volume, or a flat box's area.
double box_measure(const Box *box);

// With each edge doubled so many times, which is exact. A count may be negative.
Box box_doubled(const Box *box, const int doublings[3]);

// The matrix that turns a displacement into fractions of the edges.
void box_inverse(const Box *box, double inverse[TRIANGLE_SIZE]);

// The distance between the two faces that edge `axis` joins.
double box_width(const Box *box, int axis);
double box_least_width(const Box *box);

double box_edge_length(const Box *box, int axis);

// No coordinate difference inside the box exceeds this.
double box_extent(const Box *box);

C_LINKAGE_END
