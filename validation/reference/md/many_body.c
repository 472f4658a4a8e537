// From site energies to forces, sums and shares. Threads work out a batch of sites, and one thread then hands their
// results to the particles, so that no sum depends on the number of threads.
#include "validation/reference/md/many_body.h"

#include "validation/reference/md/pairs.h"
#include <string.h>

enum { BATCH_SIZE = 512, SITE_RERUNS = 4 };

void add_bond_term(Site *site, SiteBond *bond, Point term) {
    site->energy += term.value;
    for (int axis = 0; axis < 3; axis++) bond->gradient[axis] += term.slope * bond->unit[axis];
    bond->given_energy += term.value / 2;
    add_outer(bond->given_virial, -term.slope / 2, bond->apart, bond->unit);
}

void add_angle_term(Site *site, SiteBond *first, SiteBond *second, AngleTerm term) {
    SiteBond *const bonds[2] = {first, second};
    const double cosine = dot(first->unit, second->unit), slopes[2] = {term.by_first, term.by_second};
    site->energy += term.energy;
    for (int k = 0; k < 2; k++) {
        SiteBond *own = bonds[k];
        double gradient[3];
        for (int axis = 0; axis < 3; axis++) {
            const double turning = (bonds[1 - k]->unit[axis] - cosine * own->unit[axis]) / own->r;
            gradient[axis] = slopes[k] * own->unit[axis] + term.by_cosine * turning;
            own->gradient[axis] += gradient[axis];
        }
        own->given_energy += term.energy / 3;
        add_outer(first->given_virial, -1.0 / 3, own->apart, gradient);
        add_outer(second->given_virial, -1.0 / 3, own->apart, gradient);
        site->force_size += fabs(slopes[k]) + fabs(term.by_cosine) / own->r;
    }
}

typedef struct {
    double squares, jumps; // as in a TallyError
} BondError;

// One centre of a batch. Its arrays have `room` items each.
typedef struct {
    Tally tally; // first, since that is all that visit_neighbours hands on
    int64_t room;
    Site site;
    SiteBond *moved; // these are for a judge
    BondError *errors;
    Spread (*spreads)[3];
    SumErrors sums;
} Centre;

static SiteBond bond_along(int64_t particle, int type, const double apart[3]) {
    SiteBond bond = {.particle = particle, .type = type, .r = length_of(apart)};
    for (int axis = 0; axis < 3; axis++) bond.apart[axis] = apart[axis], bond.unit[axis] = apart[axis] / bond.r;
    return bond;
}

static void visit_bond(const System *system, int64_t i, int64_t j, const double apart[3], double r, Tally *tally) {
    (void)i, (void)r;
    Centre *centre = (Centre *)tally;
    if (centre->site.count++ < centre->room)
        centre->site.bonds[centre->site.count - 1] =
            bond_along(j, system->particles[j].type, (double[]){-apart[0], -apart[1], -apart[2]});
}

// Returns the spread of the energy.
static Spread rerun_site(const System *system, SiteEnergy *energy, int64_t i, const Centre *centre) {
    const Site *site = &centre->site;
    Spread of_energy = {0};
    memset(centre->spreads, 0, (size_t)site->count * sizeof *centre->spreads);
    for (int rerun = 0; rerun < SITE_RERUNS; rerun++) {
        Site moved = {.type = site->type, .count = site->count, .bonds = centre->moved};
        for (int64_t b = 0; b < site->count; b++) {
            const SiteBond *bond = &site->bonds[b];
            const double jitter = separation_error(system, i, bond->particle, bond->r);
            double apart[3];
            for (int axis = 0; axis < 3; axis++)
                apart[axis] = bond->apart[axis] + jitter_sign(rerun, SITE_RERUNS, 3 * b + axis) * jitter;
            moved.bonds[b] = bond_along(bond->particle, bond->type, apart);
        }
        energy(&system->model, &moved);
        spread_add(&of_energy, moved.energy - site->energy);
        for (int64_t n = 0; n < 3 * site->count; n++)
            spread_add(&centre->spreads[n / 3][n % 3],
                       moved.bonds[n / 3].gradient[n % 3] - site->bonds[n / 3].gradient[n % 3]);
    }
    return of_energy;
}

// A gradient depends on all of the site's bonds, whose jitters may cancel in a few reruns. So each bond's variance is
// pooled with the site's mean.
static void judge_site(const System *system, SiteEnergy *energy, int64_t i, Centre *centre) {
    const Site *site = &centre->site;
    const Rounding *rounding = &system->judge->rounding;
    const Spread of_energy = rerun_site(system, energy, i, centre);
    const double count = fmax(1, (double)site->count);
    double pooled = 0;
    for (int64_t n = 0; n < 3 * site->count; n++)
        pooled += spread_variance(centre->spreads[n / 3][n % 3]) / (3 * count);
    pooled += square(rounding->term * site->force_size / count) + square(rounding->force);
    centre->sums = (SumErrors){0};
    for (int64_t b = 0; b < site->count; b++) {
        BondError error = {.squares = pooled};
        for (int axis = 0; axis < 3; axis++) {
            error.squares += spread_variance(centre->spreads[b][axis]) / 3;
            error.jumps = fmax(error.jumps, spread_jump(centre->spreads[b][axis]));
        }
        centre->errors[b] = error;
        centre->sums.virial +=
            site->bonds[b].r * (sqrt(error.squares) + error.jumps + rounding->sum * length_of(site->bonds[b].gradient));
    }
    centre->sums.energy[TERM_PAIR] = centre->sums.shifted_energy[TERM_PAIR] =
        spread_bound(of_energy) + (rounding->term + rounding->sum) * fmax(site->energy_size, fabs(site->energy));
}

static bool make_room(Centre *centres, int64_t count, int64_t room, bool is_judge, Arena *arena, Error *error) {
    arena_free(arena);
    const int64_t for_judge = is_judge ? room : 0;
    SiteBond *bonds = ARENA_NEW(arena, SiteBond, count * (room + for_judge));
    BondError *errors = ARENA_NEW(arena, BondError, count * for_judge);
    Spread(*spreads)[3] = arena_alloc(arena, count * for_judge, sizeof *spreads);
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; k < count; k++) {
        centres[k] = (Centre){.room = room,
                              .site = {.bonds = bonds + k * (room + for_judge)},
                              .moved = bonds + k * (room + for_judge) + room,
                              .errors = errors + k * for_judge,
                              .spreads = spreads + k * for_judge};
    }
    return true;
}

// Returns the most bonds that any has. Those that lack the room are left undone.
static int64_t work_out_batch(const System *system, SiteEnergy *energy, bool is_judge, int64_t first, int64_t count,
                              Centre *centres) {
    int64_t most = 0;
#pragma omp parallel for num_threads(system->threads) schedule(dynamic, 8) reduction(max : most) if (count > 64)
    for (int64_t k = 0; k < count; k++) {
        Centre *centre = &centres[k];
        centre->site = (Site){.type = system->particles[first + k].type, .bonds = centre->site.bonds};
        visit_neighbours(system, first + k, visit_bond, &centre->tally);
        most = max_int64(most, centre->site.count);
        if (centre->site.count > centre->room) continue;
        energy(&system->model, &centre->site);
        if (is_judge) judge_site(system, energy, first + k, centre);
    }
    return most;
}

typedef void TakeSite(void *context, int64_t i, const Centre *centre);

static bool for_each_site(const System *system, bool is_judge, TakeSite *take, void *context, Error *error) {
    SiteEnergy *energy = pair_reference_of(system)->site;
    Arena arena = {0}, rooms = {0};
    const int64_t size = min_int64(BATCH_SIZE, system->count);
    const int64_t expected = 4 + (int64_t)fmin(1.25 * md_mean_neighbours(&system->model, system->index.radius), 500);
    Centre *centres = ARENA_NEW(&arena, Centre, size);
    bool ok = arena_ok(&arena, error) && make_room(centres, size, expected, is_judge, &rooms, error);
    for (int64_t first = 0; ok && first < system->count;) {
        const int64_t count = min_int64(size, system->count - first);
        const int64_t most = work_out_batch(system, energy, is_judge, first, count, centres);
        if (most > centres->room) {
            ok = make_room(centres, size, most + most / 4, is_judge, &rooms, error);
            continue;
        }
        for (int64_t k = 0; k < count; k++) take(context, first++, &centres[k]);
    }
    arena_free(&rooms);
    arena_free(&arena);
    return ok;
}

typedef struct {
    System *system;
    BondError *errors; // of each particle; NULL unless the system is a judge
} Forces;

static void take_forces(void *context, int64_t i, const Centre *centre) {
    const Forces *forces = context;
    System *system = forces->system;
    const Site *site = &centre->site;
    system->sums.energy[TERM_PAIR] += site->energy;
    system->sums.shifted_energy[TERM_PAIR] += site->energy;
    for (int64_t b = 0; b < site->count; b++) {
        const SiteBond *bond = &site->bonds[b];
        add_outer(system->sums.virial, -1, bond->apart, bond->gradient);
        for (int end = 0; end < 2; end++) {
            const int64_t pushed = end == 0 ? i : bond->particle;
            for (int axis = 0; axis < 3; axis++)
                system->particles[pushed].force[axis] += end == 0 ? bond->gradient[axis] : -bond->gradient[axis];
            if (!forces->errors) continue;
            forces->errors[pushed].squares += centre->errors[b].squares;
            forces->errors[pushed].jumps += centre->errors[b].jumps;
        }
    }
    if (forces->errors) add_sum_errors(&system->judge->sums, &centre->sums);
}

bool find_many_body_forces(System *system, Error *error) {
    Arena arena = {0};
    Forces forces = {.system = system, .errors = system->judge ? ARENA_NEW(&arena, BondError, system->count) : NULL};
    for (int64_t i = 0; i < system->count; i++) memset(system->particles[i].force, 0, 3 * sizeof(double));
    const bool ok = arena_ok(&arena, error) && for_each_site(system, system->judge, take_forces, &forces, error);
    for (int64_t i = 0; ok && forces.errors && i < system->count; i++)
        system->judge->atoms[i].force = sqrt(forces.errors[i].squares) + forces.errors[i].jumps;
    arena_free(&arena);
    return ok;
}

static void take_shares(void *context, int64_t i, const Centre *centre) {
    double (*rows)[SHARE_COUNT] = context;
    const Site *site = &centre->site;
    rows[i][SHARE_ENERGY] += site->energy;
    rows[i][SHARE_SITE_ENERGY] += site->energy;
    for (const SiteBond *bond = site->bonds; bond < site->bonds + site->count; bond++) {
        double *theirs = rows[bond->particle];
        theirs[SHARE_ENERGY] += bond->given_energy;
        rows[i][SHARE_ENERGY] -= bond->given_energy;
        add_outer(rows[i] + SHARE_VIRIAL, -1, bond->apart, bond->gradient);
        for (int k = 0; k < TENSOR_SIZE; k++) {
            theirs[SHARE_VIRIAL + k] += bond->given_virial[k];
            rows[i][SHARE_VIRIAL + k] -= bond->given_virial[k];
        }
        for (int k = 0; k < 9; k++) theirs[SHARE_FLUX_VIRIAL + k] -= bond->apart[k / 3] * bond->gradient[k % 3];
    }
}

bool many_body_shares(const System *system, double (*rows)[SHARE_COUNT], Error *error) {
    memset(rows, 0, (size_t)system->count * sizeof *rows);
    return for_each_site(system, false, take_shares, rows, error);
}
