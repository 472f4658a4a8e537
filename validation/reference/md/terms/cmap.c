// The reference for the maps of kernels/md/terms/cmap.h. Bicubic patches with a periodic spline's derivatives make up
// the tensor product of such splines. So this sums the grid with the weights of the cardinal spline along each angle,
// and needs no patches.
#include "kernels/md/terms/cmap.h"

#include "validation/reference/md/terms/torsion.h"

// The periodic cubic spline that is 1 at node j and 0 at the others is weights[j] at this angle. It is a sum of
// B-splines, whose coefficients fall by a factor of sqrt(3) - 2 with each node of distance.
static void cardinal_splines(int size, double angle, Point weights[]) {
    const double per_angle = size / (2 * M_PI), place = (angle + M_PI) * per_angle, t = place - floor(place), s = 1 - t;
    const Point basis[4] = {{s * s * s / 6, -s * s / 2},
                            {2.0 / 3 - t * t + t * t * t / 2, t * (1.5 * t - 2)},
                            {2.0 / 3 - s * s + s * s * s / 2, s * (2 - 1.5 * s)},
                            {t * t * t / 6, t * t / 2}};
    double power[MAX_CMAP_SIZE + 1] = {1};
    for (int k = 1; k <= size; k++) power[k] = power[k - 1] * (sqrt(3) - 2);
    for (int node = 0; node < size; node++) {
        weights[node] = (Point){0};
        for (int k = 0; k < 4; k++) {
            const int distance = ((int)place - 1 + k - node + 2 * size) % size;
            const double coefficient = sqrt(3) * (power[distance] + power[size - distance]) / (1 - power[size]);
            weights[node].value += coefficient * basis[k].value;
            weights[node].slope += coefficient * basis[k].slope * per_angle;
        }
    }
}

static Bonded cmap(const System *system, const LocalInteraction *interaction, double arms[][3]) {
    const double *type = parameters_of(&system->model.topology, BONDED_CMAP, interaction->type);
    const double *grid = system->model.topology.cmap_energies + (int64_t)type[CMAP_FIRST];
    const int size = (int)type[CMAP_SIZE];
    const Torsion phi = torsion_of(arms), psi = torsion_of(arms + 1);
    if (!isfinite(phi.angle + psi.angle)) return (Bonded){.energy = NAN, .force = {{NAN}}};
    Point by_phi[MAX_CMAP_SIZE], by_psi[MAX_CMAP_SIZE];
    cardinal_splines(size, phi.angle, by_phi);
    cardinal_splines(size, psi.angle, by_psi);
    Bonded result = {0};
    double phi_slope = 0, psi_slope = 0;
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) {
            result.energy += grid[size * i + j] * by_phi[i].value * by_psi[j].value;
            result.energy_size += fabs(grid[size * i + j] * by_phi[i].value * by_psi[j].value);
            phi_slope += grid[size * i + j] * by_phi[i].slope * by_psi[j].value;
            psi_slope += grid[size * i + j] * by_phi[i].value * by_psi[j].slope;
        }
    }
    for (int k = 0; k < 4 * 3; k++) {
        result.force[k / 3][k % 3] -= phi_slope * phi.gradient[k / 3][k % 3];
        result.force[k / 3 + 1][k % 3] -= psi_slope * psi.gradient[k / 3][k % 3];
    }
    return result;
}

void reference_cmap(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally) {
    add_bonded(system, cmap, TERM_BONDED + BONDED_CMAP, interaction, i, tally);
}
