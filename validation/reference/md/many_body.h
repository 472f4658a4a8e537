// The references of the many-body potentials. Each gives one atom's site energy and its gradients, as a pure function
// of that atom's bonds, and many_body.c assembles the rest. See kernels/md/many_body/potential.h.
#pragma once

#include "kernels/md/many_body/potential.h"
#include "kernels/md/many_body/shares.h"
#include "validation/reference/md/system.h"

// To a neighbour, which may be a little beyond the cutoff.
typedef struct {
    int64_t particle;
    int type;
    double apart[3], r, unit[3]; // from the centre

    double gradient[3];                             // of the site energy, by `apart`
    double given_energy, given_virial[TENSOR_SIZE]; // the neighbour's share, as in SHARE_ENERGY and SHARE_VIRIAL
} SiteBond;

typedef struct {
    int type;
    int64_t count;
    SiteBond *bonds;

    double energy;
    double energy_size, force_size; // the sums of the sizes of terms that may cancel; the second is over all bonds
} Site;

// All that it adds to is zero at first.
typedef void SiteEnergy(const MdModel *model, Site *site);

// 0 beyond `end`, 1 below `start`, and half a cosine between.
static inline Point cosine_switch(double start, double end, double r) {
    if (r >= end || r <= start) return (Point){r < end, 0};
    const double rate = M_PI / (end - start), angle = rate * (end - r);
    return (Point){square(sin(angle / 2)), -rate * sin(angle) / 2};
}

// A term of the centre and one neighbour, whose slope by their distance is given.
void add_bond_term(Site *site, SiteBond *bond, Point term);

// A term of the centre and two neighbours, by its slopes.
typedef struct {
    double energy, by_cosine, by_first, by_second;
} AngleTerm;

void add_angle_term(Site *site, SiteBond *first, SiteBond *second, AngleTerm term);

// Leaves each particle's many-body force in its `force`, and in a judge the error of that in its AtomError. It adds to
// the system's sums.
bool find_many_body_forces(System *system, Error *error);

// By place in the system, after its forces have been found.
bool many_body_shares(const System *system, double (*rows)[SHARE_COUNT], Error *error);
