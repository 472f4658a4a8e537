// A starting configuration, and the ways to get one.
#pragma once

#include "kernels/md/model.h"
#include "solvers/md/topology/names.h"
#include "solvers/md/units.h"
#include "solvers/schema/settings.h"

enum { MD_MAX_BONDS = 2000000000, MD_MAX_BOND_TYPES = 1 << 16 }; // of each bonded term

#define MD_EXPORT_TITLE "LAMMPS data file from Deckhand"

// A resolved deck spells out a list of coefficients only up to this length, so that it stays a deck that can be read.
// The log gives the first few.
enum { MD_MAX_RESOLVED_ENTRIES = 4096, MD_MAX_LOGGED_ENTRIES = 10 };

// A line of a data file's Coeffs section. What its values mean depends on a style, so they are checked later.
typedef struct {
    const char *path;
    int64_t line;
    int32_t types[2]; // from 0; the same twice, unless it is of PairIJ Coeffs
    int value_count;
    double values[8];       // the first ones, and then zeros
    const char *not_number; // the first value that is none, or NULL
} CoefficientRow;

typedef struct {
    const char *path;
    int64_t line;      // of the section's title
    const char *style; // named after that title, or NULL
    int64_t count;
    CoefficientRow *rows;
} FileCoefficients;

// Whose correction md.pair.tail adds. docs/md-forces.md has the three.
typedef enum { TAIL_LAMMPS, TAIL_AMBER, TAIL_GROMACS } TailConvention;

// What a topology file says of the forces besides its lists of interactions. Those come with their parameters, and its
// exclusions as special pairs, so the deck gives no coefficients.
typedef struct {
    const char *format;                   // "AMBER" or "GROMACS"; NULL if the start has no such file
    const double *repulsion, *dispersion; // A and B of A / r^12 - B / r^6, as symmetric [type_count][type_count]
    double coulomb_constant;
    TailConvention tail;
} FileForceField;

// What a source has put in `velocity`. The last three are converted once the masses are known.
typedef enum {
    MOTION_NONE,
    MOTION_IN_DECK_UNITS,
    MOTION_ASE_MOMENTA,
    MOTION_USUALLY_PER_FS,
    MOTION_OF_UNKNOWN_UNIT,
} Motion;

// Per-atom arrays are in ascending id order; vectors are [count][3].
typedef struct {
    int64_t count;
    int type_count;
    Box box;
    int64_t *id;
    int32_t *type; // from 0
    double *position, *velocity;
    int32_t *image;
    bool may_be_cut;       // the file ends in a number, with no newline
    bool is_own_output;    // the file is an export of an earlier run
    bool has_loose_box;    // the source does not mean its open axes' faces to confine the atoms
    double volume_of_site; // of a lattice; otherwise 0
    Motion motion;
    const char **type_names; // species or labels, by type; it or any of them may be NULL
    double *mass;            // by type; 0 where the source gives none
    double *own_mass;        // by atom, in place of `mass`, or NULL; 0 for a virtual site
    bool *is_hydrogen;       // by atom; if NULL, the masses tell

    uint8_t *held_axes; // a bit for each axis along which the source holds the atom still; NULL if it holds none
    double *charge;     // NULL if the source has none
    int64_t *molecule;  // ids; likewise
    Topology topology;  // its lists include the bonds and angles of rigid waters
    FileCoefficients pair_coefficients, bonded_coefficients[STYLED_TERM_COUNT];
    FileForceField force_field;

    const AtomNames *names; // NULL if the source has none
    int64_t named_count;    // the copies of a replicated start share them
} Atoms;

static inline const AtomNames *names_of(const Atoms *atoms, int64_t index) {
    return &atoms->names[index % atoms->named_count];
}

static inline double mass_of(const Atoms *atoms, int64_t index) {
    return atoms->own_mass ? atoms->own_mass[index] : atoms->mass[atoms->type[index]];
}

// Zeroed arrays for `count` atoms, with ids from 1, and masses for any number of types.
bool atoms_allocate(Atoms *atoms, double count, Arena *arena, Error *error);

// Each source takes the deck's md.atoms group.
bool atoms_from_lattice(const Setting *group, Arena *arena, Atoms *atoms, Error *error);
bool atoms_from_lammps_data(const char *path, const Setting *group, const Units *units, Arena *arena, Atoms *atoms,
                            Error *error);
bool atoms_from_xyz(Setting *group, const Units *units, Arena *arena, Atoms *atoms, Error *error);
bool atoms_from_result(const Setting *group, const Units *units, bool needs_velocities, Arena *arena, Atoms *atoms,
                       Error *error);

// Fail, naming the line, unless the row has from `least` to `most` numbers. The second also refuses negative ones.
bool check_row_layout(const CoefficientRow *row, int least, int most, const char *layout, Error *error);
bool check_coefficient_row(const CoefficientRow *row, int least, int most, const char *layout, Error *error);

// Makes the atoms into so many copies along each edge, side by side.
bool replicate_atoms(const double copies[3], Arena *arena, Atoms *atoms, Error *error);

// The group's `box` key, if it has one, replaces the edges.
void apply_deck_box(const Setting *group, Box *box);

// The index of the group's `frame` among `frame_count`, counting a negative one from the end.
bool choose_frame(const Setting *group, int64_t frame_count, int64_t *frame, Error *error);

// The vector from one atom to the nearest image of another, and its length. `shift`, unless NULL, gets the edges that
// were added to reach that image.
double nearest_image(const Atoms *atoms, int64_t from, int64_t to, double vector[3], int64_t shift[3]);

// Maxwell-Boltzmann velocities with no net momentum, scaled to exactly this kB T.
void draw_velocities(Atoms *atoms, const MdModel *model, double thermal_energy, uint64_t seed);

// The velocity of the centre of mass, and taking it from every atom. A lone atom keeps its own, and what is held has no
// part in either.
void find_drift(const Atoms *atoms, const MdModel *model, double drift[3]);
void remove_drift(Atoms *atoms, const MdModel *model);

double twice_kinetic_energy(const Atoms *atoms, const MdModel *model);

// Scales the velocities so that twice their kinetic energy is this.
void scale_velocities(Atoms *atoms, const MdModel *model, double twice_kinetic);

// Whether no wall or hold takes momentum from the atoms along this axis, and whether none does along any that they move
// along.
bool md_keeps_momentum(const MdModel *model, int axis);
bool md_is_afloat(const MdModel *model);

// Usually 3N - 3, before any constraints: virtual sites, held components and a net momentum that is kept take no part
// in the temperature.
double degrees_of_freedom(const MdModel *model);

// Fails, naming both atoms, if two of the first `count` are so close that no time step could part them, or the model's
// minimiser if it has one.
bool check_overlaps(const Atoms *atoms, int64_t count, const MdModel *model, Error *error);
