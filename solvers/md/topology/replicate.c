// Copies of a start, side by side. They are numbered along x first, and ids go on from copy to copy, as in LAMMPS.
//
// An atom's `home` is the image of the old box in which its molecule is whole. Its copy at cell c of the new box's grid
// goes to the cell c + home, wrapped. A bond then joins atoms of one copy, unless it closes a loop through the
// boundary.
#include "solvers/md/topology/molecules.h"

#include "solvers/md/terms/bonded.h"
#include <inttypes.h>
#include <string.h>

typedef struct {
    const Atoms *old;
    int64_t cells[3];
    int64_t (*home)[3];
} Grid;

static void follow(Grid *grid, uint32_t leader, uint32_t atom) {
    double vector[3];
    nearest_image(grid->old, leader, atom, vector, grid->home[atom]);
    for (int axis = 0; axis < 3; axis++) grid->home[atom][axis] += grid->home[leader][axis];
}

// Only the first atom of each molecule is trusted with its image flags. The rest follow by their bonds.
static bool find_homes(Grid *grid, Arena *scratch, Error *error) {
    const Atoms *old = grid->old;
    BondGraph graph;
    grid->home = arena_alloc(scratch, old->count, sizeof *grid->home);
    bool *is_placed = ARENA_NEW(scratch, bool, old->count);
    uint32_t *stack = ARENA_NEW(scratch, uint32_t, old->count);
    if (!arena_ok(scratch, error) || !make_bond_graph(old, scratch, &graph, error)) return false;
    for (int64_t root = 0; root < old->count; root++) {
        if (is_placed[root]) continue;
        for (int axis = 0; axis < 3; axis++) grid->home[root][axis] = old->image[3 * root + axis];
        is_placed[root] = true;
        stack[0] = (uint32_t)root;
        for (int64_t height = 1; height > 0;) {
            const uint32_t atom = stack[--height];
            for (int64_t k = graph.first[atom]; k < graph.first[atom + 1]; k++) {
                const uint32_t partner = graph.partners[k];
                if (is_placed[partner]) continue;
                follow(grid, atom, partner);
                is_placed[partner] = true;
                stack[height++] = partner;
            }
        }
    }
    return true;
}

// A topology file's rigid waters and virtual sites need have no bonds, but they stay whole too.
static void join_waters(Grid *grid) {
    const Topology *old = &grid->old->topology;
    for (int64_t k = 0; k < 2 * old->water_count; k++)
        follow(grid, old->waters[k / 2].atoms[0], old->waters[k / 2].atoms[1 + k % 2]);
    for (int64_t k = 0; k < old->virtual_site_count; k++)
        follow(grid, old->virtual_sites[k].parents[0], old->virtual_sites[k].atom);
}

static bool copy_waters(const Atoms *old, Arena *arena, Atoms *atoms, Error *error) {
    const Topology *from = &old->topology;
    const int64_t copies = atoms->count / old->count;
    RigidWater *waters = ARENA_NEW(arena, RigidWater, atoms->topology.water_count *= copies);
    VirtualSite *sites = ARENA_NEW(arena, VirtualSite, atoms->topology.virtual_site_count *= copies);
    if (!arena_ok(arena, error)) return false;
    atoms->topology.waters = waters;
    atoms->topology.virtual_sites = sites;
    for (uint32_t first = 0; first < atoms->count; first += (uint32_t)old->count) {
        for (int64_t k = 0; k < from->water_count; k++, waters++) {
            for (int a = 0; a < 3; a++) waters->atoms[a] = first + from->waters[k].atoms[a];
        }
        for (int64_t k = 0; k < from->virtual_site_count; k++, sites++) {
            *sites = from->virtual_sites[k];
            sites->atom += first;
            for (int a = 0; a < 3; a++) sites->parents[a] += first;
        }
    }
    return true;
}

// The cell of `copy` moved by `offset`, and how many times that wraps.
static void move_cell(const Grid *grid, int64_t copy, const int64_t offset[3], int64_t cell[3], int64_t wraps[3]) {
    for (int axis = 0; axis < 3; axis++) {
        const int64_t cells = grid->cells[axis], place = copy % cells + offset[axis];
        cell[axis] = (place % cells + cells) % cells;
        wraps[axis] = (place - cell[axis]) / cells;
        copy /= cells;
    }
}

static void copy_atoms(const Grid *grid, int64_t copy, int64_t last_molecule, Atoms *atoms) {
    const Atoms *old = grid->old;
    for (int64_t i = 0, j = copy * old->count; i < old->count; i++, j++) {
        int64_t cell[3], wraps[3];
        move_cell(grid, copy, grid->home[i], cell, wraps);
        const double boxes[3] = {(double)cell[0], (double)cell[1], (double)cell[2]};
        const double move[3] = TRIANGLE_TIMES(old->box.edges, boxes);
        for (int axis = 0; axis < 3; axis++) {
            atoms->position[3 * j + axis] = old->position[3 * i + axis] + move[axis];
            atoms->velocity[3 * j + axis] = old->velocity[3 * i + axis];
            atoms->image[3 * j + axis] = (int32_t)wraps[axis];
        }
        atoms->id[j] = old->id[i] + copy * old->id[old->count - 1];
        atoms->type[j] = old->type[i];
        if (old->own_mass) atoms->own_mass[j] = old->own_mass[i];
        if (old->is_hydrogen) atoms->is_hydrogen[j] = old->is_hydrogen[i];
        if (old->held_axes) atoms->held_axes[j] = old->held_axes[i];
        if (old->charge) atoms->charge[j] = old->charge[i];
        if (old->molecule && old->molecule[i] > 0) atoms->molecule[j] = old->molecule[i] + copy * last_molecule;
    }
}

// The new index of the copy of `other` that is nearest to this copy of `anchor`.
static uint32_t nearest_copy(const Grid *grid, int64_t copy, uint32_t anchor, uint32_t other) {
    double vector[3];
    int64_t offset[3], cell[3], wraps[3];
    nearest_image(grid->old, anchor, other, vector, offset);
    for (int axis = 0; axis < 3; axis++) offset[axis] += grid->home[anchor][axis] - grid->home[other][axis];
    move_cell(grid, copy, offset, cell, wraps);
    return (uint32_t)((cell[0] + grid->cells[0] * (cell[1] + grid->cells[1] * cell[2])) * grid->old->count + other);
}

// The middle atom of an interaction stays in its copy. Each of the others is the image nearest to its inner neighbour.
static void copy_interaction(const Grid *grid, int64_t copy, int atom_count, const Interaction *old, Interaction *own) {
    const int middle = (atom_count - 1) / 2;
    const int64_t count = grid->old->count;
    *own = *old;
    own->atoms[middle] = (uint32_t)(copy * count + old->atoms[middle]);
    for (int step = -1; step <= 1; step += 2) {
        for (int slot = middle + step; slot >= 0 && slot < atom_count; slot += step)
            own->atoms[slot] =
                nearest_copy(grid, own->atoms[slot - step] / count, old->atoms[slot - step], old->atoms[slot]);
    }
}

static void copy_interactions(const Grid *grid, int64_t copy, Atoms *atoms) {
    const Topology *old = &grid->old->topology;
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        const InteractionList *list = &old->bonded[term];
        Interaction *own = atoms->topology.bonded[term].items + copy * list->count;
        for (int64_t k = 0; k < list->count; k++)
            copy_interaction(grid, copy, bonded_atom_count(term), &list->items[k], &own[k]);
    }
    for (int64_t k = 0; k < old->special_count; k++) {
        SpecialPair *own = &atoms->topology.specials[copy * old->special_count + k];
        *own = old->specials[k];
        own->atoms[1] = nearest_copy(grid, copy, own->atoms[0], own->atoms[1]);
        own->atoms[0] += (uint32_t)(copy * grid->old->count);
    }
}

static bool allocate_copies(const Atoms *old, double copy_count, int64_t last_id, Arena *arena, Atoms *atoms,
                            Error *error) {
    if (!atoms_allocate(atoms, copy_count * (double)old->count, arena, error)) return false;
    const int64_t copies = (int64_t)copy_count;
    if (last_id > INT64_MAX / copies)
        return FAIL(error,
                    "an id is %" PRId64
                    ", so those of the copies would not fit in 64 bits; number the atoms and molecules from 1",
                    last_id);
    InteractionList *lists = atoms->topology.bonded;
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        lists[term].count *= copies;
        if (lists[term].count > MD_MAX_BONDS)
            return FAIL(error, "there would be more than %d %s; make fewer copies", MD_MAX_BONDS,
                        list_bonded_names("s", " or ").text);
    }
    memcpy(atoms->mass, old->mass, MD_MAX_TYPES * sizeof *old->mass);
    if (old->own_mass) atoms->own_mass = ARENA_NEW(arena, double, atoms->count);
    if (old->is_hydrogen) atoms->is_hydrogen = ARENA_NEW(arena, bool, atoms->count);
    if (old->held_axes) atoms->held_axes = ARENA_NEW(arena, uint8_t, atoms->count);
    if (old->charge) atoms->charge = ARENA_NEW(arena, double, atoms->count);
    if (old->molecule) atoms->molecule = ARENA_NEW(arena, int64_t, atoms->count);
    for (int term = 0; term < BONDED_TERM_COUNT; term++)
        lists[term].items = ARENA_NEW(arena, Interaction, lists[term].count);
    atoms->topology.special_count *= copies;
    atoms->topology.specials = ARENA_NEW(arena, SpecialPair, atoms->topology.special_count);
    return arena_ok(arena, error);
}

bool replicate_atoms(const double copies[3], Arena *arena, Atoms *atoms, Error *error) {
    if (atoms->box.is_flat && copies[2] > 1)
        return FAIL(error, "in two dimensions, md.atoms.replicate must be 1 along z");
    const Atoms old = *atoms;
    int64_t last_molecule = 0;
    for (int64_t i = 0; old.molecule && i < old.count; i++) last_molecule = max_int64(last_molecule, old.molecule[i]);
    Grid grid = {.old = &old, .cells = {(int64_t)copies[0], (int64_t)copies[1], (int64_t)copies[2]}};
    Arena scratch = {0};
    const bool ok = allocate_copies(&old, copies[0] * copies[1] * copies[2],
                                    max_int64(last_molecule, old.id[old.count - 1]), arena, atoms, error) &&
                    copy_waters(&old, arena, atoms, error) && find_homes(&grid, &scratch, error);
    if (ok) join_waters(&grid);
    for (int64_t copy = 0; ok && copy < atoms->count / old.count; copy++) {
        copy_atoms(&grid, copy, last_molecule, atoms);
        copy_interactions(&grid, copy, atoms);
    }
    arena_free(&scratch);
    if (ok) sort_special_pairs(&atoms->topology);
    static const int edge_of_entry[TRIANGLE_SIZE] = {[BOX_LX] = 0, [BOX_LY] = 1, [BOX_LZ] = 2,
                                                     [BOX_XY] = 1, [BOX_XZ] = 2, [BOX_YZ] = 2};
    for (int k = 0; k < TRIANGLE_SIZE; k++) atoms->box.edges[k] *= copies[edge_of_entry[k]];
    return ok || FAIL_WITHIN(error, "with md.atoms.replicate");
}
