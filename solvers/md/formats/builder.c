#include "solvers/md/formats/builder.h"

#include "kernels/md/terms/coulomb14.h"
#include "kernels/md/terms/lj14.h"
#include "kernels/runtime/host.h"
#include "solvers/md/topology/molecules.h"
#include <inttypes.h>
#include <string.h>

// Appends an item to a list in the scratch arena, and returns the list.
static void *append(Builder *builder, void *items, int64_t *count, const void *item, size_t size) {
    char *larger = arena_extend(builder->scratch, items, *count, size);
    if (!larger) return items;
    memcpy(larger + (size_t)(*count)++ * size, item, size);
    return larger;
}

bool start_building(Builder *builder, double count, Atoms *atoms, Arena *arena, Arena *scratch, Error *error) {
    *builder = (Builder){.atoms = atoms, .arena = arena, .scratch = scratch};
    if (!atoms_allocate(atoms, count, arena, error)) return false;
    atoms->charge = ARENA_NEW(arena, double, atoms->count);
    atoms->own_mass = ARENA_NEW(arena, double, atoms->count);
    atoms->is_hydrogen = ARENA_NEW(arena, bool, atoms->count);
    atoms->molecule = ARENA_NEW(arena, int64_t, atoms->count);
    atoms->names = builder->names = ARENA_NEW(arena, AtomNames, atoms->count);
    atoms->named_count = atoms->count;
    for (int term = 0; term < BONDED_TERM_COUNT; term++) builder->types[term] = dictionary_new(scratch);
    return arena_ok(arena, error) && arena_ok(scratch, error);
}

static uint32_t type_of(Builder *builder, int term, const double parameters[]) {
    InteractionList *list = &builder->atoms->topology.bonded[term];
    const size_t size = (size_t)bonded_parameter_count(term) * sizeof(double);
    uint32_t *type = dictionary_get(builder->types[term], parameters, size);
    if (type) return *type;
    int64_t count = list->type_count;
    type = ARENA_NEW(builder->scratch, uint32_t, 1);
    if (!type) return 0;
    *type = (uint32_t)count;
    dictionary_put(builder->types[term], parameters, size, type);
    list->parameters = append(builder, list->parameters, &count, parameters, size);
    list->type_count = (int)count;
    return *type;
}

static void append_interaction(Builder *builder, int term, Interaction interaction) {
    InteractionList *list = &builder->atoms->topology.bonded[term];
    list->items = append(builder, list->items, &list->count, &interaction, sizeof interaction);
}

void add_interaction(Builder *builder, int term, const uint32_t atoms[], const double parameters[MAX_TERM_PARAMETERS]) {
    Interaction interaction = {.type = type_of(builder, term, parameters)};
    memcpy(interaction.atoms, atoms, (size_t)bonded_atom_count(term) * sizeof *atoms);
    append_interaction(builder, term, interaction);
}

void add_pair_14(Builder *builder, const uint32_t atoms[2], double repulsion, double dispersion, double charge_factor) {
    const double *charge = builder->atoms->charge, product = charge_factor * charge[atoms[0]] * charge[atoms[1]];
    if (repulsion != 0 || dispersion != 0)
        add_interaction(builder, BONDED_LJ14, atoms,
                        (double[MAX_TERM_PARAMETERS]){[LJ14_A] = repulsion, [LJ14_B] = dispersion});
    if (product != 0)
        add_interaction(builder, BONDED_COULOMB14, atoms, (double[MAX_TERM_PARAMETERS]){[COULOMB14_PRODUCT] = product});
}

void add_exclusion(Builder *builder, uint32_t one, uint32_t other) {
    Topology *topology = &builder->atoms->topology;
    const SpecialPair pair = {.atoms = {one, other}, .bonds_apart = 1};
    if (one != other)
        topology->specials = append(builder, topology->specials, &topology->special_count, &pair, sizeof pair);
}

void add_rigid_water(Builder *builder, RigidWater water) {
    builder->waters = append(builder, builder->waters, &builder->atoms->topology.water_count, &water, sizeof water);
}

void add_virtual_site(Builder *builder, VirtualSite site) {
    builder->sites = append(builder, builder->sites, &builder->atoms->topology.virtual_site_count, &site, sizeof site);
}

double add_cmap_grid(Builder *builder, int size, const double energies[], double factor) {
    const double first = (double)builder->cmap_energy_count;
    for (int k = 0; k < size * size; k++) {
        const double energy = factor * energies[k];
        builder->cmap_energies =
            append(builder, builder->cmap_energies, &builder->cmap_energy_count, &energy, sizeof energy);
    }
    return first;
}

static void repeat_once(Builder *builder, const Topology *before, const Topology *after, uint32_t offset) {
    const Topology *topology = &builder->atoms->topology;
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        for (int64_t k = before->bonded[term].count; k < after->bonded[term].count; k++) {
            Interaction copy = topology->bonded[term].items[k];
            for (int slot = 0; slot < bonded_atom_count(term); slot++) copy.atoms[slot] += offset;
            append_interaction(builder, term, copy);
        }
    }
    for (int64_t k = before->special_count; k < after->special_count; k++)
        add_exclusion(builder, topology->specials[k].atoms[0] + offset, topology->specials[k].atoms[1] + offset);
    for (int64_t k = before->water_count; k < after->water_count; k++) {
        RigidWater copy = builder->waters[k];
        for (int slot = 0; slot < 3; slot++) copy.atoms[slot] += offset;
        add_rigid_water(builder, copy);
    }
    for (int64_t k = before->virtual_site_count; k < after->virtual_site_count; k++) {
        VirtualSite copy = builder->sites[k];
        copy.atom += offset;
        for (int slot = 0; slot < 3; slot++) copy.parents[slot] += offset;
        add_virtual_site(builder, copy);
    }
}

bool repeat_additions(Builder *builder, const Topology *before, uint32_t atom_count, int64_t copies, Error *error) {
    const Topology after = builder->atoms->topology;
    for (int64_t copy = 1; copy <= copies && arena_ok(builder->scratch, error); copy++)
        repeat_once(builder, before, &after, (uint32_t)copy * atom_count);
    return arena_ok(builder->scratch, error);
}

static bool refuse_atom(const Atoms *atoms, const char *path, int64_t index, const char *fault, Error *error) {
    const AtomNames *names = names_of(atoms, index);
    return FAIL(error, "%s: atom %" PRId64 " (%s of %s %" PRId32 ") %s", path, index + 1, names->atom.text,
                names->residue.text, names->residue_number, fault);
}

static bool check_sites(const Builder *builder, const char *path, Error *error) {
    const Atoms *atoms = builder->atoms;
    const Topology *topology = &atoms->topology;
    bool *is_site = ARENA_NEW(builder->scratch, bool, atoms->count);
    if (!is_site) return FAIL_ARENA(builder->scratch, error);
    for (int64_t k = 0; k < topology->virtual_site_count; k++) {
        const VirtualSite *site = &builder->sites[k];
        if (is_site[site->atom]) return refuse_atom(atoms, path, site->atom, "is made a virtual site twice", error);
        is_site[site->atom] = true;
        for (int slot = 0; slot < 3; slot++) {
            if (atoms->own_mass[site->parents[slot]] == 0)
                return refuse_atom(atoms, path, site->atom, "is built from an atom that has no mass", error);
        }
    }
    for (int64_t i = 0; i < atoms->count; i++) {
        if (is_site[i] ? atoms->own_mass[i] == 0 : atoms->own_mass[i] > 0) continue;
        return refuse_atom(atoms, path, i,
                           is_site[i] ? "is a virtual site, so its mass must be 0"
                                      : "needs a mass above 0, unless it is the virtual site of a four-site water",
                           error);
    }
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        FOR_EACH_INTERACTION(interaction, topology, term) {
            for (int slot = 0; slot < bonded_atom_count(term); slot++) {
                if (!is_site[interaction->atoms[slot]]) continue;
                return refuse_atom(atoms, path, interaction->atoms[slot],
                                   "is a virtual site with a bonded term or a 1-4 pair; only the sites of four-site "
                                   "water are supported",
                                   error);
            }
        }
    }
    return true;
}

static void *keep(Builder *builder, const void *items, int64_t count, size_t size) {
    void *kept = count > 0 ? arena_alloc(builder->arena, count, size) : NULL;
    return kept ? memcpy(kept, items, (size_t)count * size) : NULL;
}

bool finish_building(Builder *builder, const char *path, Error *error) {
    Topology *topology = &builder->atoms->topology;
    if (!arena_ok(builder->scratch, error) || !check_sites(builder, path, error)) return false;
    sort_special_pairs(topology);
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        InteractionList *list = &topology->bonded[term];
        if (list->count > MD_MAX_BONDS)
            return FAIL(error, "%s has more than %d terms of the kind %s", path, MD_MAX_BONDS, bonded_name(term));
        list->items = keep(builder, list->items, list->count, sizeof *list->items);
        list->parameters =
            keep(builder, list->parameters, (int64_t)list->type_count * bonded_parameter_count(term), sizeof(double));
    }
    topology->specials = keep(builder, topology->specials, topology->special_count, sizeof *topology->specials);
    topology->waters = keep(builder, builder->waters, topology->water_count, sizeof *builder->waters);
    topology->virtual_sites = keep(builder, builder->sites, topology->virtual_site_count, sizeof *builder->sites);
    topology->cmap_energies = keep(builder, builder->cmap_energies, builder->cmap_energy_count, sizeof(double));
    return arena_ok(builder->arena, error);
}
