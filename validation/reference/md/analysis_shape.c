// The trajectory, the RMSD and the radius of gyration. Making molecules whole only adds whole edges, so that is shared
// with the run. The fit is by singular values (Kabsch, Acta Cryst. A 32, 922, 1976), where the run's is by quaternion.
//
// Both measures are norms of the positions, so neither changes by more than the same norm of their errors.
#include "validation/reference/md/analysis.h"

// The largest trace of a proper rotation times the matrix. Hestenes's rotations make its rows orthogonal, and their
// lengths are then its singular values.
static double best_trace(double m[3][3]) {
    for (int turn = 0; turn < 60; turn++) {
        double *p = m[turn % 3], *q = m[(turn + 1) % 3];
        if (dot(p, q) == 0) continue;
        const double angle = atan(2 * dot(p, q) / (dot(q, q) - dot(p, p))) / 2;
        for (int k = 0; k < 3; k++) {
            const double old = p[k];
            p[k] = cos(angle) * old - sin(angle) * q[k];
            q[k] = sin(angle) * old + cos(angle) * q[k];
        }
    }
    const double cross[3] = {m[1][1] * m[2][2] - m[1][2] * m[2][1], m[1][2] * m[2][0] - m[1][0] * m[2][2],
                             m[1][0] * m[2][1] - m[1][1] * m[2][0]};
    const double a = length_of(m[0]), b = length_of(m[1]), c = length_of(m[2]);
    return a + b + c - (dot(m[0], cross) < 0 ? 2 * fmin(a, fmin(b, c)) : 0);
}

// A barostat's error in the box grows with the edges that were added.
static double error_of(const Snapshot *atoms, int64_t atom, const double whole[3]) {
    return atoms->errors[atom] + (atoms->box_error + ROUNDING) * (box_extent(&atoms->box) + length_of(whole));
}

bool measure_rmsd(const MdAnalysis *analysis, const Snapshot *atoms, double *value, double *tolerance, Error *error) {
    const WholeSelection *selection = &analysis->fitted;
    const double count = (double)selection->count, *start = analysis->fitted_start;
    Arena arena = {0};
    const double *whole = new_whole_positions(selection, &atoms->box, atoms->positions, &arena, error);
    double centre[3] = {0}, covariance[3][3] = {{0}}, squares = 0, squared_error = 0;
    for (int64_t k = 0; whole && k < 3 * selection->count; k++) centre[k % 3] += whole[k] / count;
    for (int64_t i = 0; whole && i < selection->count; i++) {
        squared_error += pow(error_of(atoms, selection->selected[i], whole + 3 * i), 2) / count;
        for (int a = 0; a < 3; a++) {
            const double own = whole[3 * i + a] - centre[a];
            squares += (own * own + start[3 * i + a] * start[3 * i + a]) / count;
            for (int b = 0; b < 3; b++) covariance[a][b] += own * start[3 * i + b] / count;
        }
    }
    const double mean_square = fmax(0, squares - 2 * best_trace(covariance)),
                 cancellation = ROUNDING * (16 + sqrt(count)) * squares;
    *value = sqrt(mean_square);
    *tolerance = sqrt(squared_error) + sqrt(mean_square + cancellation) - sqrt(fmax(0, mean_square - cancellation));
    arena_free(&arena);
    return whole;
}

bool measure_gyration(const MdAnalysis *analysis, const Snapshot *atoms, double *value, double *tolerance,
                      Error *error) {
    const WholeSelection *selection = &analysis->gyrating;
    const double *shares = analysis->mass_shares;
    Arena arena = {0};
    const double *whole = new_whole_positions(selection, &atoms->box, atoms->positions, &arena, error);
    double centre[3] = {0}, mean_square = 0, squared_error = 0;
    for (int64_t k = 0; whole && k < 3 * selection->count; k++) centre[k % 3] += shares[k / 3] * whole[k];
    for (int64_t k = 0; whole && k < 3 * selection->count; k++) {
        mean_square += shares[k / 3] * pow(whole[k] - centre[k % 3], 2);
        if (k % 3 == 0) squared_error += shares[k / 3] * pow(error_of(atoms, selection->selected[k / 3], whole + k), 2);
    }
    *value = sqrt(mean_square);
    *tolerance = sqrt(squared_error) + ROUNDING * (16 + sqrt((double)selection->count)) * *value;
    arena_free(&arena);
    return whole;
}

// The whole edges that take a position nearest to the stored one.
static void find_move(const Box *box, const double position[3], const double stored[3], double move[3]) {
    const double *e = box->edges, gap[3] = {stored[0] - position[0], stored[1] - position[1], stored[2] - position[2]};
    double edges[3];
    edges[2] = rint(gap[2] / e[BOX_LZ]);
    edges[1] = rint((gap[1] - edges[2] * e[BOX_YZ]) / e[BOX_LY]);
    edges[0] = rint((gap[0] - edges[1] * e[BOX_XY] - edges[2] * e[BOX_XZ]) / e[BOX_LX]);
    from_fractions(box, edges, move);
}

// Storing a position as a float is no error of the run's, so the expected value goes that far to meet the stored one.
static void expect_atom(const Snapshot *atoms, int64_t atom, const double position[3], const double move[3],
                        double rounding, const double stored[3], double expected[3], double tolerance[3]) {
    for (int axis = 0; axis < 3; axis++) expected[axis] = position[axis] + move[axis];
    const double bound = error_of(atoms, atom, expected);
    for (int axis = 0; axis < 3; axis++) {
        const double gap = stored[axis] - expected[axis];
        expected[axis] += copysign(fmin(fabs(gap), rounding * (fabs(expected[axis]) + bound)), gap);
        tolerance[axis] = bound;
    }
}

// Rounding may put a molecule in another image, so each goes where the run has its first selected atom.
static bool expect_whole(const WholeSelection *selection, const Snapshot *atoms, double rounding, const double *stored,
                         double *expected, double *tolerance, Error *error) {
    Arena arena = {0};
    const double *whole = new_whole_positions(selection, &atoms->box, atoms->positions, &arena, error);
    double *moves = ARENA_NEW(&arena, double, 3 * selection->member_count);
    const bool ok = whole && arena_ok(&arena, error);
    for (int64_t i = 0; ok && i < selection->count; i++) {
        const int64_t place = selection->places[i];
        if (selection->parents[place] == place)
            find_move(&atoms->box, whole + 3 * i, stored + 3 * i, moves + 3 * place);
    }
    for (int64_t k = 0; ok && k < 3 * selection->member_count; k++)
        moves[k] = moves[3 * (int64_t)selection->parents[k / 3] + k % 3];
    for (int64_t i = 0; ok && i < selection->count; i++) {
        expect_atom(atoms, selection->selected[i], whole + 3 * i, moves + 3 * (int64_t)selection->places[i], rounding,
                    stored + 3 * i, expected + 3 * i, tolerance + 3 * i);
    }
    arena_free(&arena);
    return ok;
}

// A patch may cut molecules, so it judges each atom of its core by itself.
bool expect_trajectory(const MdProblem *md, const Snapshot *atoms, const Patch *patch, const double *stored,
                       double *expected, double *tolerance, Error *error) {
    const WholeSelection *selection = &md->analysis->trajectory;
    const double rounding = md->problem.arrays[MD_WHOLE_POSITION].type == ELEMENT_FLOAT32 ? 0x1p-24 : 0;
    if (!patch) return expect_whole(selection, atoms, rounding, stored, expected, tolerance, error);
    for (int64_t i = 0, own = 0; i < selection->count; i++) {
        while (own < patch->count && patch->sites[own] < selection->selected[i]) own++;
        for (int64_t k = 3 * i; k < 3 * i + 3; k++) expected[k] = 0, tolerance[k] = INFINITY;
        if (own == patch->count || patch->sites[own] != selection->selected[i] || !patch->is_core[own]) continue;
        double move[3];
        find_move(&atoms->box, atoms->positions + 3 * own, stored + 3 * i, move);
        expect_atom(atoms, own, atoms->positions + 3 * own, move, rounding, stored + 3 * i, expected + 3 * i,
                    tolerance + 3 * i);
    }
    return true;
}
