// The particles, bodies and links of a fluid. A patch keeps the waters and links whose atoms it has all of.
#include "validation/reference/md/fluid.h"

static bool find_places(const Patch *patch, const uint32_t *ranks, int count, int64_t places[3]) {
    for (int k = 0; k < count; k++) {
        places[k] = find_site(patch, ranks[k]);
        if (places[k] < 0) return false;
    }
    return true;
}

// Counts the link for each of its atoms, or, once there is room, stores it before the end that the count gave.
static void note_link(Fluid *fluid, const Patch *patch, LinkKind kind, uint32_t type, const uint32_t *ranks) {
    const int count = kind == LINK_ANGLE ? 3 : 2;
    Link link = {kind, type};
    if (!find_places(patch, ranks, count, link.atoms)) return;
    for (int k = 0; k < count; k++) {
        int64_t *first = &fluid->first_link[link.atoms[k]];
        if (fluid->links) {
            fluid->links[--*first] = link;
        } else {
            ++*first;
        }
    }
}

// Special pairs are noted last, so they come first among a particle's links.
static void note_links(Fluid *fluid, const Patch *patch) {
    const Molecules *all = &fluid->model.molecules;
    for (int64_t k = 0; k < all->angle_count; k++)
        note_link(fluid, patch, LINK_ANGLE, all->angles[k].type, all->angles[k].atoms);
    for (int64_t k = 0; k < all->bond_count; k++)
        note_link(fluid, patch, LINK_BOND, all->bonds[k].type, all->bonds[k].atoms);
    for (int64_t k = 0; k < all->special_count; k++)
        note_link(fluid, patch, LINK_SPECIAL, all->specials[k].bonds_apart - 1, all->specials[k].atoms);
}

static void list_links(Fluid *fluid, const Patch *patch) {
    const Molecules *all = &fluid->model.molecules;
    if (all->angle_count + all->bond_count + all->special_count == 0) return;
    fluid->first_link = ARENA_NEW(&fluid->arena, int64_t, fluid->count + 1);
    if (!fluid->first_link) return;
    note_links(fluid, patch);
    for (int64_t i = 0; i < fluid->count; i++) fluid->first_link[i + 1] += fluid->first_link[i];
    fluid->links = ARENA_NEW(&fluid->arena, Link, fluid->first_link[fluid->count] + 1);
    if (fluid->links) note_links(fluid, patch);
}

static void list_bodies(Fluid *fluid, const Patch *patch) {
    const Molecules *all = &fluid->model.molecules;
    bool *is_in_water = ARENA_NEW(&fluid->arena, bool, fluid->count);
    fluid->bodies = ARENA_NEW(&fluid->arena, Body, fluid->count);
    if (!is_in_water || !fluid->bodies) return;
    for (int64_t k = 0; k < all->water_count; k++) {
        Body water = {3};
        if (!find_places(patch, all->waters[k].atoms, 3, water.atoms)) continue;
        bool is_active = false;
        for (int a = 0; a < 3; a++) is_active |= fluid->particles[water.atoms[a]].is_active;
        for (int a = 0; a < 3; a++) {
            is_in_water[water.atoms[a]] = true;
            fluid->particles[water.atoms[a]].is_active = is_active;
        }
        if (is_active) fluid->bodies[fluid->body_count++] = water;
    }
    for (int64_t i = 0; i < fluid->count; i++) {
        fluid->active_count += fluid->particles[i].is_active;
        if (fluid->particles[i].is_active && !is_in_water[i]) fluid->bodies[fluid->body_count++] = (Body){1, {i}};
    }
}

void fluid_assemble(Fluid *fluid, const Patch *patch) {
    const MdModel *model = &fluid->model;
    const double *charge = model->coulomb.charge;
    fluid->particles = ARENA_NEW(&fluid->arena, Particle, fluid->count);
    if (!fluid->particles) return;
#pragma omp parallel for num_threads(fluid->threads) if (fluid->count > 4096)
    for (int64_t i = 0; i < fluid->count; i++) {
        const int64_t rank = patch ? patch->sites[i] : i;
        fluid->particles[i] =
            (Particle){rank, model->type[rank], .is_active = !patch || !charge || patch->is_core[i],
                       .mass = model->inertia[model->type[rank]], .charge = charge ? charge[rank] : 0};
    }
    long double squares = 0, net = 0;
    for (int64_t i = 0; charge && i < model->atom_count; i++) squares += square(charge[i]), net += charge[i];
    fluid->charge_squares = (double)squares;
    fluid->net_charge = (double)net;
    list_bodies(fluid, patch);
    list_links(fluid, patch);
}
