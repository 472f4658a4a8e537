// The sums over neighbours, by the deck's pair style.
#include "validation/reference/md/pairs.h"

#define ADDRESS_OF_REFERENCE(NAME, name) &name##_pairs,
static const PairReference *const references[] = {MD_PAIR_STYLES(ADDRESS_OF_REFERENCE)};

void find_embedding(System *system, int64_t i, Tally *tally) {
    references[system->md->pair_style]->first_pass(system, i, tally);
}

void add_pairs(const System *system, int64_t i, Tally *tally) {
    visit_neighbours(system, i, references[system->md->pair_style]->visit, tally);
}

void pairs_allocate(System *system) {
    const MdModel *model = &system->model;
    const PairReference *own = references[system->md->pair_style];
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
