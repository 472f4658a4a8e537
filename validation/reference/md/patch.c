// Patches of a large MD job: balls of atoms around seeded centres.
//
// After one step, a core atom's force depends on its neighbours' new positions, and those on the forces
// from their own neighbours. So the halo is twice as thick as a force reaches, plus what the atoms move.
//
// A charge acts on all others. Then the patch holds every atom, and its core is a seeded sample of them.
#include "validation/reference/md/system.h"

#include "kernels/runtime/philox.h"
#include <string.h>

enum { MAX_BALLS = 32, WANTED_ATOMS = 60000, SAMPLED_BODIES = 600 };
// A small patch has few balls, with wider cores so that less of what it stores is halo.
enum { SMALL_BALLS = 2, SMALL_CORE_CUTOFFS = 2, SMALL_SAMPLED_BODIES = 200 };

enum { OUTSIDE, IN_HALO, IN_CORE };

typedef struct {
    const Box *box;
    double core_radius, halo_radius;
    double reach[3]; // the halo's radius, in fractions of each edge
    int count;
    double centres[MAX_BALLS][3]; // as fractions
} Balls;

// Where the box is too narrow for rounding to find the nearest image, any atom may be in the halo.
static uint8_t classify(const Balls *balls, const double position[3]) {
    double fraction[3];
    fractions_in_box(balls->box, position, fraction);
    const bool is_nearest_sure =
        !box_is_tilted(balls->box) ||
        fmax(balls->reach[0], fmax(balls->reach[1], balls->box->is_flat ? 0 : balls->reach[2])) < 0.5;
    uint8_t place = OUTSIDE;
    for (int ball = 0; ball < balls->count; ball++) {
        double offset[3], apart[3];
        int axis = 0;
        for (; axis < 3; axis++) {
            offset[axis] = fraction[axis] - balls->centres[ball][axis];
            offset[axis] -= (offset[axis] > 0.5) - (offset[axis] < -0.5);
            if (fabs(offset[axis]) > balls->reach[axis]) break;
        }
        if (axis < 3) continue;
        from_fractions(balls->box, offset, apart);
        if (length_of(apart) < balls->core_radius) return IN_CORE;
        if (length_of(apart) < balls->halo_radius || !is_nearest_sure) place = IN_HALO;
    }
    return place;
}

// Of any atom in the next step, whichever stage that belongs to.
static double longest_move(const MdProblem *md, double top_speed) {
    double lightest = INFINITY, longest = 0;
    for (int64_t i = 0; i < md->atoms.count; i++) {
        if (md_inertia_of(&md->model, i) > 0) lightest = fmin(lightest, md_inertia_of(&md->model, i));
    }
    for (const MdStage *stage = md->stages; stage < md->stages + md->stage_count; stage++) {
        const double drawn = stage->sets_velocities ? 6 * sqrt(stage->start_thermal_energy / lightest) : 0;
        const double flight = 1.5 * fmax(top_speed, drawn) * stage->dt + 0.01 * md->model.cutoff; // a kick adds speed
        const double strain =
            stage->barostat.is_on || stage->deformation.is_on ? MD_LARGEST_STRAIN * md->model.cutoff : 0;
        longest = fmax(longest, stage->minimiser.is_on ? stage->minimiser.longest_move : flight + strain);
    }
    return longest;
}

static double distance_between(const Box *box, const double *positions, int64_t first, int64_t second) {
    double apart[3];
    nearest_separation(box, positions + 3 * first, positions + 3 * second, apart);
    return length_of(apart);
}

// How far away an atom can be and still bear on another's move in one step.
static double reach_of_forces(const MdModel *model, const double *positions) {
    const Topology *all = &model->topology;
    double reach = model->pair_reach * model->cutoff;
    // No two atoms of an interaction are further apart than the path through all of them is long.
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        FOR_EACH_INTERACTION(interaction, all, term) {
            double path = 0;
            for (int slot = 1; slot < bonded_atom_count(term); slot++)
                path +=
                    distance_between(&model->box, positions, interaction->atoms[slot - 1], interaction->atoms[slot]);
            reach = fmax(reach, path);
        }
    }
    return reach + 3 * cluster_reach(all);
}

static int64_t seeded_atom(const MdModel *model, uint64_t seed, int draw) {
    return random_bits(seed, (uint32_t)draw, 0, RANDOM_FOR_PATCHES).word[0] % model->atom_count;
}

// The first ball sits on the box's corner, where all the periodic seams meet. The others sit on atoms.
static Balls place_balls(const MdModel *model, const double *positions, double move, PatchRequest request) {
    const double core_radius = (request.is_small ? SMALL_CORE_CUTOFFS : 1) * model->cutoff;
    Balls balls = {.box = &model->box,
                   .core_radius = core_radius,
                   .halo_radius = core_radius + 2 * (reach_of_forces(model, positions) + move)};
    for (int axis = 0; axis < 3; axis++) balls.reach[axis] = balls.halo_radius / box_width(&model->box, axis);
    balls.count = request.is_small
                      ? SMALL_BALLS
                      : (int)fmin(fmax(WANTED_ATOMS / md_mean_neighbours(model, balls.halo_radius), 2), MAX_BALLS);
    // An open box has no seam there, and may have no atoms.
    for (int ball = !box_has_open_axis(&model->box); ball < balls.count; ball++)
        fractions_in_box(&model->box, positions + 3 * seeded_atom(model, request.seed, ball), balls.centres[ball]);
    return balls;
}

static bool mark_balls(const MdProblem *md, Run run, PatchRequest request, Arena *scratch, uint8_t *places,
                       Error *error) {
    const int64_t count = md->atoms.count;
    double *vectors = ARENA_NEW(scratch, double, 3 * count), e[9], top_speed = 0;
    if (!arena_ok(scratch, error) || !run.stepper->read(run.instance, MD_BOX_EDGES, 0, 3, e, error) ||
        !run.stepper->read(run.instance, MD_VELOCITY, 0, count, vectors, error))
        return false;
    for (int64_t i = 0; i < count; i++) top_speed = fmax(top_speed, length_of(vectors + 3 * i));
    if (!run.stepper->read(run.instance, MD_POSITION, 0, count, vectors, error)) return false;
    const MdModel model = md_model_of_stage(md, 0, (double[]){e[0], e[4], e[8], e[3], e[6], e[7]});
    const Balls balls = place_balls(&model, vectors, longest_move(md, top_speed), request);
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < count; i++) places[i] = classify(&balls, vectors + 3 * i);
    return true;
}

static void mark_sample(const MdModel *model, PatchRequest request, uint8_t *places) {
    memset(places, IN_HALO, (size_t)model->atom_count);
    for (int draw = 0;
         draw < min_int64(request.is_small ? SMALL_SAMPLED_BODIES : SAMPLED_BODIES, 1 + model->atom_count / 8); draw++)
        places[seeded_atom(model, request.seed, draw)] = IN_CORE;
}

// A cluster goes as far in as any of its atoms.
static void keep_clusters_whole(const Topology *all, uint8_t *places) {
    FOR_EACH_CLUSTER(cluster, all) {
        const int count = cluster->atom_count + cluster->has_site;
        uint8_t place = OUTSIDE;
        for (int a = 0; a < count; a++) place = places[cluster->atoms[a]] > place ? places[cluster->atoms[a]] : place;
        for (int a = 0; a < count; a++) places[cluster->atoms[a]] = place;
    }
}

static bool list_sites(const uint8_t *places, int64_t atom_count, Arena *arena, Patch *patch, Error *error) {
    int64_t count = 0;
    for (int64_t i = 0; i < atom_count; i++) count += places[i] != OUTSIDE;
    *patch = (Patch){0, ARENA_NEW(arena, int64_t, count), ARENA_NEW(arena, uint8_t, count)};
    if (!arena_ok(arena, error)) return false;
    for (int64_t i = 0; i < atom_count; i++) {
        if (places[i] == OUTSIDE) continue;
        patch->sites[patch->count] = i;
        patch->is_core[patch->count++] = places[i] == IN_CORE;
    }
    return true;
}

// A sample of charges still needs the sum over k-space of them all, which is about a tenth of the whole work.
int64_t md_small_patch_atoms(const MdModel *model) {
    if (model->coulomb.charge) return 3 * (int64_t)SMALL_SAMPLED_BODIES + model->atom_count / 10;
    const double halo_radius = (SMALL_CORE_CUTOFFS + 2.2 * model->pair_reach) * model->cutoff;
    return (int64_t)(1 + SMALL_BALLS * md_mean_neighbours(model, halo_radius));
}

bool md_choose_patch(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch, Error *error) {
    const MdProblem *md = (const MdProblem *)problem;
    Arena scratch = {0};
    uint8_t *places = ARENA_NEW(&scratch, uint8_t, md->atoms.count);
    bool ok = arena_ok(&scratch, error);
    if (ok && md->model.coulomb.charge) {
        mark_sample(&md->model, request, places);
    } else {
        ok = ok && mark_balls(md, run, request, &scratch, places, error);
    }
    if (ok) keep_clusters_whole(&md->model.topology, places);
    ok = ok && list_sites(places, md->atoms.count, arena, patch, error);
    arena_free(&scratch);
    return ok;
}
