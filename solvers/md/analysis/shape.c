// The RMSD after fitting, by Horn's quaternion (J. Opt. Soc. Am. A 4, 629, 1987), and the radius of gyration.
#include "solvers/md/analysis/analysis.h"

enum { MAX_SWEEPS = 32 };

static void rotate_pair(double *p, double *q, double cosine, double sine) {
    const double old = *p;
    *p = cosine * old - sine * *q;
    *q = sine * old + cosine * *q;
}

// Of a symmetric matrix, by Jacobi's rotations, which destroy it.
static void find_leading_eigenvector(double m[4][4], double vector[4]) {
    double basis[4][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
    bool is_diagonal = false;
    for (int sweep = 0; !is_diagonal && sweep < MAX_SWEEPS; sweep++) {
        is_diagonal = true;
        for (int k = 0; k < 16; k++) {
            const int p = k / 4, q = k % 4;
            if (p >= q || fabs(m[p][q]) <= 0x1p-56 * (fabs(m[p][p]) + fabs(m[q][q]))) continue;
            is_diagonal = false;
            const double angle = atan(2 * m[p][q] / (m[q][q] - m[p][p])) / 2, cosine = cos(angle), sine = sin(angle);
            for (int i = 0; i < 4; i++) rotate_pair(&m[i][p], &m[i][q], cosine, sine);
            for (int i = 0; i < 4; i++) rotate_pair(&m[p][i], &m[q][i], cosine, sine);
            for (int i = 0; i < 4; i++) rotate_pair(&basis[i][p], &basis[i][q], cosine, sine);
        }
    }
    int leading = 0;
    for (int k = 1; k < 4; k++) {
        if (m[k][k] > m[leading][leading]) leading = k;
    }
    for (int i = 0; i < 4; i++) vector[i] = basis[i][leading];
}

// The residuals are summed after the rotation, since the eigenvalue alone would lose a small RMSD to cancellation.
double fitted_rmsd(int64_t count, const double *positions, const double *start) {
    double centre[3] = {0}, s[3][3] = {{0}}, q[4], sum = 0;
    for (int64_t k = 0; k < 3 * count; k++) centre[k % 3] += positions[k] / (double)count;
    for (int64_t i = 0; i < count; i++) {
        for (int a = 0; a < 3; a++) {
            for (int b = 0; b < 3; b++) s[a][b] += start[3 * i + a] * (positions[3 * i + b] - centre[b]);
        }
    }
    double horn[4][4] = {{s[0][0] + s[1][1] + s[2][2], s[1][2] - s[2][1], s[2][0] - s[0][2], s[0][1] - s[1][0]},
                         {s[1][2] - s[2][1], s[0][0] - s[1][1] - s[2][2], s[0][1] + s[1][0], s[2][0] + s[0][2]},
                         {s[2][0] - s[0][2], s[0][1] + s[1][0], s[1][1] - s[0][0] - s[2][2], s[1][2] + s[2][1]},
                         {s[0][1] - s[1][0], s[2][0] + s[0][2], s[1][2] + s[2][1], s[2][2] - s[0][0] - s[1][1]}};
    find_leading_eigenvector(horn, q);
    const double w = q[0], x = q[1], y = q[2], z = q[3];
    const double rotation[3][3] = {{1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)},
                                   {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)},
                                   {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)}};
    for (int64_t i = 0; i < count; i++) {
        const double *from = start + 3 * i;
        for (int a = 0; a < 3; a++) {
            const double *row = rotation[a];
            const double gap =
                positions[3 * i + a] - centre[a] - (row[0] * from[0] + row[1] * from[1] + row[2] * from[2]);
            sum += gap * gap;
        }
    }
    return sqrt(sum / (double)count);
}

double radius_of_gyration(int64_t count, const double *positions, const double *shares) {
    double centre[3] = {0}, sum = 0;
    for (int64_t i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++) centre[axis] += shares[i] * positions[3 * i + axis];
    }
    for (int64_t i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            const double gap = positions[3 * i + axis] - centre[axis];
            sum += shares[i] * gap * gap;
        }
    }
    return sqrt(sum);
}
