// How both back ends arrange the work of transport.h.
#pragma once

#include "kernels/md/analysis/layout.h"
#include "kernels/md/analysis/transport.h"
#include "kernels/runtime/arena.h"

C_LINKAGE_BEGIN

// The engines' neighbour lists hold each pair once, in three different forms. So the shares have a search of their own,
// in cells that are a cutoff wide, or as wide as a narrow box.
typedef struct {
    PairGrid grid;
    int32_t reach[3]; // in cells
    double sides[3];  // of a cell; 0 if the box is tilted
    bool is_open[3];
} ShareSearch;

// An atom, among those of its bucket, which are in the order of their indices.
typedef struct {
    double position[3]; // from the box's corner
    uint64_t cell;
    uint32_t index;
    int32_t type;
} ShareEntry;

ShareSearch share_search_for(const TransportPlan *plan, const Box *box);

typedef struct {
    double value, slope;
} Knot;

// A Curve, with its knots in a table that all curves share.
typedef struct {
    double start, per_spacing;
    int64_t first;
    int32_t count;
} KnotRange;

// Of an atom and a neighbour, by their types.
typedef struct {
    double cutoff; // 0 if they do not interact
    double epsilon, sigma;
    Knot at_cutoff; // the energy, unless it is embedded
    KnotRange energy;
    KnotRange received; // the density that the neighbour gives the atom
} PairTerms;

// An interaction or a special pair, as one of its atoms lists it. See Evaluation.
typedef struct {
    uint32_t atoms[MAX_BONDED_ATOMS], parameters;
    uint8_t kind, atom_count, slot; // the last is that atom's place in `atoms`
} Membership;

// An atom's are the items from starts[index] to starts[index + 1] - 1. Both are NULL if no atom has any.
typedef struct {
    int64_t count, *starts;
    Membership *items;
} Memberships;

// The model's potential without pointers into the model, so that a few copies put it on a GPU.
typedef struct {
    PairForm form;
    bool shifts_energy, shifts_force;
    LjSwitch lj_switch;
    int type_count;
    int64_t knot_count;
    PairTerms *pairs;      // [type_count][type_count]
    KnotRange *embeddings; // [type_count]
    Knot *knots;
    Memberships specials;
    double special_weights[3];
} PairPotential;

typedef struct {
    Memberships interactions;
    double *parameters; // as in a Packing
    int64_t parameter_count;
    int styles[BONDED_TERM_COUNT];
} BondedPotential;

static inline bool shares_pairs(const TransportPlan *plan) {
    return plan->has_shares && plan->model->pair_form != PAIR_MANY_BODY;
}

bool pair_potential_for(const TransportPlan *plan, Arena *arena, PairPotential *potential, Error *error);

bool bonded_potential_for(const MdModel *model, Arena *arena, BondedPotential *potential, Error *error);

// The heat flux is summed in chunks of this many indices, which fixes the order of the sums.
enum { FLUX_CHUNK = 1024 };

static inline int64_t flux_chunk_count(const TransportPlan *plan) {
    return divide_up(plan->model->atom_count, FLUX_CHUNK);
}

static inline int64_t flux_chunk_sum_count(const TransportPlan *plan) {
    return flux_chunk_count(plan) * plan->flux_groups * FLUX_SUM_COUNT;
}

C_LINKAGE_END
