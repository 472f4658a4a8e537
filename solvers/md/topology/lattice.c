// Crystals, as the deck's md.atoms describes them.
#include "solvers/md/topology/lattice.h"

#include "kernels/runtime/philox.h"
#include "solvers/md/topology/atoms.h"

// A rectangular cell whose edge along x is the lattice constant.
typedef struct {
    int count;
    int second_type_from; // the site at which a compound's second type begins, or 0
    bool is_flat;
    double aspect[3];    // the edges, in lattice constants
    double offset[8][3]; // in fractions of the edges
} Basis;

#define CUBIC .aspect = {1, 1, 1}
#define FCC_SITES {0, 0, 0}, {0.5, 0.5, 0}, {0.5, 0, 0.5}, {0, 0.5, 0.5}
#define TETRAHEDRAL_SITES {0.25, 0.25, 0.25}, {0.75, 0.75, 0.25}, {0.75, 0.25, 0.75}, {0.25, 0.75, 0.75}
#define OCTAHEDRAL_SITES {0.5, 0, 0}, {0, 0.5, 0}, {0, 0, 0.5}, {0.5, 0.5, 0.5}
#define ROOT_3 1.7320508075688772
#define IDEAL_C_OVER_A 1.632993161855452 // sqrt(8/3)

static const Basis bases[] = {
    [LATTICE_FCC] = {.count = 4, CUBIC, .offset = {FCC_SITES}},
    [LATTICE_BCC] = {.count = 2, CUBIC, .offset = {{0, 0, 0}, {0.5, 0.5, 0.5}}},
    [LATTICE_SC] = {.count = 1, CUBIC},
    [LATTICE_DIAMOND] = {.count = 8, CUBIC, .offset = {FCC_SITES, TETRAHEDRAL_SITES}},
    [LATTICE_HCP] = {.count = 4,
                     .aspect = {1, ROOT_3, IDEAL_C_OVER_A},
                     .offset = {{0, 0, 0}, {0.5, 0.5, 0}, {0.5, 5.0 / 6, 0.5}, {0, 1.0 / 3, 0.5}}},
    [LATTICE_ROCK_SALT] = {.count = 8, .second_type_from = 4, CUBIC, .offset = {FCC_SITES, OCTAHEDRAL_SITES}},
    [LATTICE_ZINCBLENDE] = {.count = 8, .second_type_from = 4, CUBIC, .offset = {FCC_SITES, TETRAHEDRAL_SITES}},
    [LATTICE_SQUARE] = {.count = 1, .is_flat = true, CUBIC},
    [LATTICE_TRIANGULAR] = {.count = 2,
                            .is_flat = true,
                            .aspect = {1, ROOT_3, 1},
                            .offset = {{0, 0, 0}, {0.5, 0.5, 0}}},
};

// Gives each type its share of the atoms, to the nearest atom, at random sites.
static void assign_types(const Setting *fractions, uint64_t seed, Atoms *atoms) {
    double total = 0, so_far = 0;
    FOR_EACH_CHILD(item, fractions) total += item->real;
    int64_t i = 0;
    atoms->type_count = 0;
    FOR_EACH_CHILD(item, fractions) {
        so_far += item->real;
        for (; i < llround(so_far / total * (double)atoms->count); i++) atoms->type[i] = atoms->type_count;
        atoms->type_count++;
    }
    for (i = atoms->count - 1; i > 0; i--) {
        const RandomBits bits = random_bits(seed, (uint32_t)i, 0, RANDOM_FOR_TYPES);
        const uint64_t other = ((uint64_t)bits.word[0] << 32 | bits.word[1]) % (uint64_t)(i + 1);
        const int32_t type = atoms->type[i];
        atoms->type[i] = atoms->type[other];
        atoms->type[other] = type;
    }
}

bool atoms_from_lattice(const Setting *group, Arena *arena, Atoms *atoms, Error *error) {
    const Basis *basis = &bases[setting_integer(group, "lattice")];
    const Setting *fractions = setting_find(group, "fractions");
    if (fractions && basis->second_type_from > 0)
        return FAIL(error, "this lattice has two types, each on its own sites; remove \"fractions\"");
    const double aspect[3] = {basis->aspect[0], basis->aspect[1],
                              setting_find(group, "c_over_a") ? setting_real(group, "c_over_a") : basis->aspect[2]};
    const double unit_cell = aspect[1] * aspect[2],
                 of_density = basis->count / (setting_real(group, "density") * unit_cell);
    const double spacing = setting_find(group, "spacing") ? setting_real(group, "spacing")
                           : basis->is_flat               ? sqrt(of_density)
                                                          : cbrt(of_density);
    const Setting *given_cells = setting_find(group, "cells");
    if (given_cells->child_count == 2 ? !basis->is_flat : basis->is_flat && given_cells->last->integer != 1)
        return FAIL(error, "this lattice needs %s numbers in \"cells\"", basis->is_flat ? "two" : "three");
    atoms->volume_of_site = pow(spacing, basis->is_flat ? 2 : 3) * unit_cell / basis->count;
    atoms->box = (Box){
        .origin = {0, 0, basis->is_flat ? -spacing / 2 : 0}, .edges = {[BOX_LZ] = spacing}, .is_flat = basis->is_flat};
    int64_t cells[3] = {1, 1, 1};
    double count = basis->count;
    int axis = 0;
    FOR_EACH_CHILD(item, given_cells) {
        cells[axis] = item->integer;
        atoms->box.edges[axis] = spacing * aspect[axis] * item->real;
        axis++;
        count *= item->real;
    }
    apply_deck_box(group, &atoms->box);
    if (!atoms_allocate(atoms, count, arena, error)) return false;

    for (int64_t i = 0; i < atoms->count; i++) {
        int64_t cell = i / basis->count;
        for (axis = 0; axis < 3; axis++) {
            atoms->position[3 * i + axis] =
                spacing * aspect[axis] * ((double)(cell % cells[axis]) + basis->offset[i % basis->count][axis]);
            cell /= cells[axis];
        }
        atoms->type[i] = basis->second_type_from > 0 && i % basis->count >= basis->second_type_from;
    }
    atoms->type_count = basis->second_type_from > 0 ? 2 : 1;
    if (fractions) assign_types(fractions, (uint64_t)setting_integer(group, "seed"), atoms);
    return true;
}
