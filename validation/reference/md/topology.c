// The particles, bodies and interactions of a system. A patch keeps the clusters and interactions whose atoms it has
// all of.
#include "validation/reference/md/system.h"

static bool find_places(const Patch *patch, const uint32_t *indices, int count, int64_t places[]) {
    for (int k = 0; k < count; k++) {
        places[k] = find_site(patch, indices[k]);
        if (places[k] < 0) return false;
    }
    return true;
}

// Counts the interaction for each of its atoms, or, once there is room, stores it before the end that the count gave.
static void note_interaction(System *system, const Patch *patch, int term, uint32_t type, const uint32_t *indices) {
    const int count = term == SPECIAL_PAIR ? 2 : bonded_atom_count(term);
    LocalInteraction interaction = {.term = term, .type = type, .count = count};
    if (!find_places(patch, indices, count, interaction.atoms)) return;
    for (int k = 0; k < count; k++) {
        int64_t *first = &system->first_interaction[interaction.atoms[k]];
        if (system->interactions) {
            system->interactions[--*first] = interaction;
        } else {
            ++*first;
        }
    }
}

// Special pairs are noted last, so they come first among a particle's interactions.
static void note_interactions(System *system, const Patch *patch, const Topology *all) {
    for (int term = BONDED_TERM_COUNT - 1; term >= 0; term--) {
        FOR_EACH_INTERACTION(interaction, all, term)
            note_interaction(system, patch, term, interaction->type, interaction->atoms);
    }
    for (int64_t k = 0; k < all->special_count; k++)
        note_interaction(system, patch, SPECIAL_PAIR, all->specials[k].bonds_apart - 1, all->specials[k].atoms);
}

static void list_interactions(System *system, const Patch *patch) {
    Topology all = system->model.topology;
    all.bonded[BONDED_RESTRAINT] = system->md->restrained; // of any stage
    if (count_interactions(&all) + all.special_count == 0) return;
    system->first_interaction = ARENA_NEW(&system->arena, int64_t, system->count + 1);
    if (!system->first_interaction) return;
    note_interactions(system, patch, &all);
    for (int64_t i = 0; i < system->count; i++) system->first_interaction[i + 1] += system->first_interaction[i];
    system->interactions = ARENA_NEW(&system->arena, LocalInteraction, system->first_interaction[system->count] + 1);
    if (system->interactions) note_interactions(system, patch, &all);
}

double cluster_width(const Atoms *start, const Topology *topology) {
    double longest = 0, vector[3];
    FOR_EACH_CLUSTER(cluster, topology) {
        for (int a = 1; a < cluster->atom_count; a++) {
            longest = fmax(longest, cluster->side_count > 0
                                        ? cluster->lengths[a - 1]
                                        : nearest_image(start, cluster->atoms[0], cluster->atoms[a], vector, NULL));
        }
    }
    return 2 * longest;
}

static void list_bodies(System *system, const Patch *patch) {
    const Topology *all = &system->model.topology;
    bool *is_in_cluster = ARENA_NEW(&system->arena, bool, system->count);
    system->bodies = ARENA_NEW(&system->arena, Body, system->count);
    if (!is_in_cluster || !system->bodies) return;
    FOR_EACH_CLUSTER(cluster, all) {
        Body body = {.count = cluster->atom_count, .cluster = cluster};
        if (!find_places(patch, cluster->atoms, members_of(&body), body.atoms)) continue;
        bool is_active = false;
        for (int a = 0; a < members_of(&body); a++) is_active |= system->particles[body.atoms[a]].is_active;
        for (int a = 0; a < members_of(&body); a++) {
            is_in_cluster[body.atoms[a]] = true;
            system->particles[body.atoms[a]].is_active = is_active;
        }
        if (is_active) system->bodies[system->body_count++] = body;
    }
    system->cluster_width = cluster_width(&system->md->atoms, all);
    for (int64_t i = 0; i < system->count; i++) {
        system->active_count += system->particles[i].is_active;
        if (system->particles[i].is_active && !is_in_cluster[i])
            system->bodies[system->body_count++] = (Body){.count = 1, .atoms = {i}};
    }
}

void system_assemble(System *system, const Patch *patch) {
    const MdModel *model = &system->model;
    const double *charge = model->coulomb.charge;
    system->particles = ARENA_NEW(&system->arena, Particle, system->count);
    if (!system->particles) return;
#pragma omp parallel for num_threads(system->threads) if (system->count > 4096)
    for (int64_t i = 0; i < system->count; i++) {
        const int64_t atom_index = patch ? patch->sites[i] : i;
        system->particles[i] =
            (Particle){.atom_index = atom_index,
                       .type = model->type[atom_index],
                       .is_active = !patch || !charge || patch->is_core[i],
                       .mass = md_inertia_of(model, atom_index),
                       .charge = charge ? charge[atom_index] : 0,
                       .groups = model->surroundings.memberships ? model->surroundings.memberships[atom_index] : 0};
    }
    long double squares = 0, net = 0;
    for (int64_t i = 0; charge && i < model->atom_count; i++) squares += square(charge[i]), net += charge[i];
    system->charge_squares = (double)squares;
    system->net_charge = (double)net;
    list_bodies(system, patch);
    list_interactions(system, patch);
}
