// Filling the Atoms of a topology file, which lists its own parameters and exclusions. Values are in real units, and
// the kernels' headers name each term's parameters.
//
// Running out of memory is noted in the arenas, and finish_building reports it.
#pragma once

#include "solvers/md/formats/dictionary.h"
#include "solvers/md/topology/atoms.h"

enum { MAX_TERM_PARAMETERS = 9 };

// The lists grow in `scratch`, and finish_building moves them to `arena`.
typedef struct {
    Atoms *atoms;
    Arena *arena, *scratch;
    AtomNames *names;
    Dictionary *types[BONDED_TERM_COUNT]; // from parameters to their type
    RigidWater *waters;
    VirtualSite *sites;
    double *cmap_energies;
    int64_t cmap_energy_count;
} Builder;

// Allocates `count` atoms with charges, masses, molecules and names of their own.
bool start_building(Builder *builder, double count, Atoms *atoms, Arena *arena, Arena *scratch, Error *error);

// Interactions with the same parameters share a type.
void add_interaction(Builder *builder, int term, const uint32_t atoms[], const double parameters[MAX_TERM_PARAMETERS]);

// E = A / r^12 - B / r^6, and the Coulomb energy of the two atoms times `charge_factor`.
void add_pair_14(Builder *builder, const uint32_t atoms[2], double repulsion, double dispersion, double charge_factor);

void add_exclusion(Builder *builder, uint32_t one, uint32_t other);
void add_rigid_water(Builder *builder, RigidWater water);
void add_virtual_site(Builder *builder, VirtualSite site);

// Returns the grid's CMAP_FIRST.
double add_cmap_grid(Builder *builder, int size, const double energies[], double factor);

// Appends all that was added since the topology was as `before`, `copies` times, each `atom_count` atoms further on.
bool repeat_additions(Builder *builder, const Topology *before, uint32_t atom_count, int64_t copies, Error *error);

// Fails if a virtual site has a mass or a bonded term, or if any other atom has no mass.
bool finish_building(Builder *builder, const char *path, Error *error);
