// The sums over neighbours, by the deck's pair style.
#include "validation/reference/md/pairs.h"

#define ADDRESS_OF_REFERENCE(NAME, name) &name##_pairs,
static const PairReference *const references[] = {MD_PAIR_STYLES(ADDRESS_OF_REFERENCE)};

const PairReference *pair_reference_of(const System *system) { return references[system->md->pair_style]; }

void find_embedding(System *system, int64_t i, Tally *tally) {
    pair_reference_of(system)->first_pass(system, i, tally);
}

void add_pairs(const System *system, int64_t i, Tally *tally) {
    if (!system->model.many_body) {
        visit_neighbours(system, i, pair_reference_of(system)->visit, tally);
        return;
    }
    // find_many_body_forces has left them there.
    for (int axis = 0; axis < 3; axis++) tally->force[axis] += system->particles[i].force[axis];
    if (tally->error) tally->error->force_squares += square(system->judge->atoms[i].force);
}

void pairs_allocate(System *system) {
    const MdModel *model = &system->model;
    const PairReference *own = pair_reference_of(system);
    if (model->coulomb.charge)
        system->screened_at_cutoff = screened_at(model->coulomb.splitting, model->coulomb.cutoff);
    if (own->prepare) own->prepare(system);
    const int count = model->type_count * model->type_count;
    system->pairs_at_cutoff = ARENA_NEW(&system->arena, Point, count);
    for (int pair = 0; own->formula && system->pairs_at_cutoff && pair < count; pair++) {
        const double cutoff = cutoff_of_pair(model, pair);
        if (cutoff > 0) system->pairs_at_cutoff[pair] = own->formula(system, pair, cutoff);
    }
}
