// The site energies of a chunk of atoms, and the forces of their bonds. See cpu.h.
#include "kernels/md/many_body/cpu.h"

#include "kernels/md/many_body/cpu_lanes.h"

#include "kernels/md/many_body/nep.h"
#include "kernels/md/many_body/three_body.h"
#include <omp.h>

_Static_assert(sizeof(Bond) == VECTORS_IN_BOND * sizeof(Lanes), "the scratch memory is sized by this");

typedef struct {
    const ManyBodyCpu *own;
    const Site *sites;
    FastReal scale[TRIANGLE_SIZE];
    FastReal (*forces)[3];
    int64_t *shares;
    FastReal *scratch;
    double sums[BOND_SUM_COUNT];
} Work;

// What the lanes have gathered for their centres.
typedef struct {
    Lanes force[3], sums[BOND_SUM_COUNT], shares[SHARE_FLUX_VIRIAL];
} Gathered;

static __attribute__((noinline)) void add_shares(const Work *work, const WordLanes *places, const Lanes *shares,
                                                 int count) {
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        for (int k = 0; k < count; k++) {
            if (shares[k][lane] == 0) continue; // as in every lane that has no atom
            const int64_t quanta = llrint((double)shares[k][lane] * work->own->terms.per_share_quantum);
            __atomic_fetch_add(&work->shares[(int64_t)(*places)[lane] * SHARE_COUNT + k], quanta, __ATOMIC_RELAXED);
        }
    }
}

// Lanes that have no bond must have NO_MIRROR in their kinds.
POINTWISE void assemble(const Work *work, const BondForce *bond, WordLanes places, WordLanes kinds, bool wants_shares,
                        Gathered *gathered) {
    if (wants_shares) {
        Lanes given[SHARE_COUNT];
        share_bond(bond, given, gathered->shares);
        add_shares(work, &places, given, SHARE_COUNT);
        return;
    }
    add_bond_sums(bond, gathered->sums);
    UNROLLED for (int axis = 0; axis < 3; axis++) gathered->force[axis] += bond->gradient[axis];
    const Lanes reaction[4] = {-bond->gradient[0], -bond->gradient[1], -bond->gradient[2], lanes_of(0)};
    Quad quads[LANE_COUNT];
    team_store_quads((FastReal *)quads, 4, LANE_COUNT, reaction);
    Quad *inboxes = work->own->inboxes;
    const int64_t width = work->own->width;
    NOT_UNROLLED for (int lane = 0; lane < LANE_COUNT; lane++) {
        const int64_t mirror = (int64_t)(kinds[lane] >> TYPE_BITS);
        if (mirror != NO_MIRROR) inboxes[(int64_t)places[lane] * width + mirror] = quads[lane];
    }
}

#define NO_BOND lanes_of_word((FastWord)NO_MIRROR << TYPE_BITS)

POINTWISE WordLanes select_words(LaneMask mask, WordLanes a, WordLanes b) {
    return lanes_to_bits(lanes_select(mask, lanes_from_bits(a), lanes_from_bits(b)));
}

POINTWISE void load_sites(const Work *work, WordLanes places, WordLanes words[4]) {
    Lanes columns[4];
    lanes_rows(work->sites, places, columns);
    UNROLLED for (int c = 0; c < 4; c++) words[c] = lanes_to_bits(columns[c]);
}

// A lane for each centre. Those past `count` repeat the first, and get no bonds.
POINTWISE void find_star(const Work *work, WordLanes centres, int count, Star *star, Gathered *gathered) {
    const ManyBodyCpu *own = work->own;
    uint32_t lengths[LANE_COUNT], longest = 0;
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        lengths[lane] = lane < count ? own->counts[centres[lane]] : 0;
        longest = lengths[lane] > longest ? lengths[lane] : longest;
    }
    WordLanes sites[4], others[4], found = {0};
    load_sites(work, centres, sites);
    star->type = sites[3] & TYPE_MASK;
    star->count = 0;
    for (uint32_t slot = 0; slot < longest; slot++) {
        WordLanes places, mirrors;
        UNROLLED for (int lane = 0; lane < LANE_COUNT; lane++) {
            const ListEntry entry = own->entries[(int64_t)centres[lane] * own->width + slot];
            places[lane] = slot < lengths[lane] ? entry.place : centres[lane], mirrors[lane] = entry.mirror;
        }
        load_sites(work, places, others);
        const Separation apart = bond_between(work->scale, sites, others);
        const WordLanes kinds = bond_kind(others[3], mirrors);
        const LaneMask is_inside = is_bonded(star, kinds, apart.squared);
        if (lanes_any(is_inside & lanes_equal(found, (FastWord)star->count))) {
            Bond *fresh = &star->bonds[star->count++];
            UNROLLED for (int axis = 0; axis < 3; axis++) fresh->unit[axis] = lanes_of(0);
            fresh->kind = NO_BOND, fresh->place = centres;
        }
        for (int b = 0; b < star->count; b++) {
            const LaneMask is_next = is_inside & lanes_equal(found, (FastWord)b);
            Bond *bond = &star->bonds[b];
            UNROLLED for (int axis = 0; axis < 3; axis++) bond->unit[axis] =
                lanes_select(is_next, apart.vector[axis], bond->unit[axis]);
            bond->kind = select_words(is_next, kinds, bond->kind);
            bond->place = select_words(is_next, places, bond->place);
        }
        found = select_words(is_inside, found + 1, found);
        gathered->sums[SUM_OF_BONDS] += lanes_where(is_inside, lanes_of(1));
    }
}

POINTWISE void add_gathered_sums(Work *work, const Gathered *gathered) {
    UNROLLED for (int k = 0; k < BOND_SUM_COUNT; k++) work->sums[k] += (double)lanes_sum(gathered->sums[k]);
}

POINTWISE void run_stars(Work *work, ManyBodyKind kind, bool has_one_type, bool wants_shares, int64_t first,
                         int count) {
    const FastReal beyond = (FastReal)(1.01 * work->own->model->cutoff);
    for (; count > 0; first += LANE_COUNT, count -= LANE_COUNT) {
        Star star = {
            .terms = &work->own->terms, .kind = kind, .has_one_type = has_one_type, .bonds = (void *)work->scratch};
        Gathered gathered = {0};
        WordLanes centres;
        for (int lane = 0; lane < LANE_COUNT; lane++) centres[lane] = (FastWord)(first + (lane < count ? lane : 0));
        find_star(work, centres, count, &star, &gathered);
        for (int j = 0; j < star.count; j++) prepare_bond(&star, beyond, &star.bonds[j]);
        for (int j = 0; j < star.count; j++) weigh_bond(&star, j);
        for (int j = 0; j < star.count; j++) {
            const BondForce force = force_of_bond(&star, j, wants_shares);
            assemble(work, &force, star.bonds[j].place, star.bonds[j].kind, wants_shares, &gathered);
        }
        if (wants_shares) {
            add_shares(work, &centres, gathered.shares, SHARE_FLUX_VIRIAL);
            continue;
        }
        add_gathered_sums(work, &gathered);
        for (int lane = 0; lane < LANE_COUNT && lane < count; lane++) {
            UNROLLED for (int axis = 0; axis < 3; axis++) work->forces[first + lane][axis] = gathered.force[axis][lane];
        }
    }
}

// Appends the bonds whose squared lengths are from `least` to under `limit`.
POINTWISE void add_nep_bonds(const Work *work, int64_t centre, FastReal least, FastReal limit, NepWork *nep) {
    const ListEntry *entries = work->own->entries + centre * work->own->width;
    const int length = (int)work->own->counts[centre];
    WordLanes sites[3], others[4];
    UNROLLED for (int axis = 0; axis < 3; axis++) sites[axis] = lanes_of_word(work->sites[centre].coordinate[axis]);
    for (int first = 0; first < length; first += LANE_COUNT) {
        WordLanes places, mirrors;
        UNROLLED for (int lane = 0; lane < LANE_COUNT; lane++) {
            const ListEntry entry = entries[first + lane < length ? first + lane : first];
            places[lane] = entry.place, mirrors[lane] = entry.mirror;
        }
        load_sites(work, places, others);
        const Separation apart = bond_between(work->scale, sites, others);
        const WordLanes kinds = bond_kind(others[3], mirrors);
        for (int lane = 0; lane < LANE_COUNT && first + lane < length; lane++) {
            const int b = nep->bond_count;
            UNROLLED for (int axis = 0; axis < 3; axis++) nep->apart[axis][b] = apart.vector[axis][lane];
            nep->kinds[b] = kinds[lane], nep->places[b] = places[lane];
            nep->bond_count +=
                (apart.squared[lane] > 0) & (apart.squared[lane] >= least) & (apart.squared[lane] < limit);
        }
    }
}

static void run_nep(Work *work, int64_t centre) {
    const ManyBodyTerms *terms = &work->own->terms;
    const FastReal angular = terms->nep.angular.cutoff_squared, radial = terms->nep.radial.cutoff_squared;
    NepWork nep = nep_work_in(&terms->nep, work->scratch, (int)work->own->width + 1);
    nep.type = (int)(work->sites[centre].kind & TYPE_MASK);
    for (int sweep = 0; sweep < 1 + (radial > angular); sweep++) {
        add_nep_bonds(work, centre, sweep == 0 ? 0 : angular, sweep == 0 ? angular : radial, &nep);
        if (sweep == 0) nep.angular_count = nep.bond_count;
    }
    Gathered gathered = {0};
    gathered.sums[SUM_OF_ENERGY] = gathered.shares[SHARE_ENERGY] = gathered.shares[SHARE_SITE_ENERGY] =
        nep_site_energy(terms, &nep);
    for (int first = 0; first < nep.bond_count; first += LANE_COUNT) {
        const BondForce force = nep_bond_forces(terms, &nep, first);
        const WordLanes kinds =
            select_words(team_has(nep.bond_count - first), team_load_words(nep.kinds + first), NO_BOND);
        assemble(work, &force, team_load_words(nep.places + first), kinds, work->shares, &gathered);
    }
    if (work->shares) {
        const WordLanes centres = lanes_of_word((FastWord)centre);
        add_shares(work, &centres, gathered.shares, SHARE_FLUX_VIRIAL);
        return;
    }
    add_gathered_sums(work, &gathered);
    work->sums[SUM_OF_BONDS] += nep.bond_count;
    UNROLLED for (int axis = 0; axis < 3; axis++) work->forces[centre][axis] = lanes_sum(gathered.force[axis]);
}

// Silicon and carbon get a loop of their own. The rest share one, in which the potential is no constant.
static __attribute__((noinline)) void run_plain_tersoff(Work *work, int64_t first, int count) {
    run_stars(work, MANY_BODY_TERSOFF, true, false, first, count);
}

static __attribute__((noinline)) void run_any_stars(Work *work, int64_t first, int count) {
    run_stars(work, work->own->terms.kind, false, work->shares, first, count);
}

void ISA_NAME(FAST_NAME(md_chunk_sites))(const ManyBodyCpu *own, const SiteInputs *inputs, int64_t chunk,
                                         FastReal (*forces)[3], int64_t *shares) {
    Work work = {.own = own,
                 .sites = inputs->sites,
                 .forces = forces,
                 .shares = shares,
                 .scratch = own->scratch + omp_get_thread_num() * own->scratch_size};
    memcpy(work.scale, inputs->site_scale, sizeof work.scale);
    const int64_t first = chunk * CHUNK_ATOMS;
    const int count = atoms_in_chunk(chunk, own->model->atom_count);
    if (own->terms.kind == MANY_BODY_NEP) {
        for (int k = 0; k < count; k++) run_nep(&work, first + k);
    } else if (own->terms.kind == MANY_BODY_TERSOFF && own->terms.type_count == 1 && !shares) {
        run_plain_tersoff(&work, first, count);
    } else {
        run_any_stars(&work, first, count);
    }
    if (shares) return;
    own->chunks[chunk] = (ChunkTotals){0};
    add_sums_to_totals(work.sums, own->chunks[chunk].totals);
}
