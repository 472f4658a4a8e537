// Patches of a large MD job: balls of atoms around seeded centres.
//
// After one step, a core atom's force depends on its neighbours' new positions, and those on the forces
// from their own neighbours. So the halo is two cutoffs thick, plus what the atoms move.
#include "validation/reference/md/fluid.h"

#include "kernels/runtime/philox.h"

enum { MOST_BALLS = 32, WANTED_ATOMS = 60000 };
enum { OUTSIDE, IN_HALO, IN_CORE };

typedef struct {
    const Box *box;
    double core_radius, halo_radius;
    double reach[3]; // the halo's radius, in fractions of each edge
    int count;
    double centres[MOST_BALLS][3]; // as fractions
} Balls;

// Where the box is too narrow for rounding to find the nearest image, any atom may be in the halo.
static uint8_t classify(const Balls *balls, const double position[3]) {
    double fraction[3];
    fractions_in_box(balls->box, position, fraction);
    const bool is_nearest_sure =
        !box_is_tilted(balls->box) || fmax(balls->reach[0], fmax(balls->reach[1], balls->reach[2])) < 0.5;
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

// The first ball sits on the box's corner, where all the periodic seams meet. The others sit on atoms.
static Balls place_balls(const MdModel *model, const double *positions, double top_speed, uint64_t seed) {
    const double longest_move = 1.5 * top_speed * model->dt + 0.01 * model->cutoff; // a kick adds to the speed
    Balls balls = {
        .box = &model->box, .core_radius = model->cutoff, .halo_radius = 3 * model->cutoff + 2 * longest_move};
    for (int axis = 0; axis < 3; axis++) balls.reach[axis] = balls.halo_radius / box_width(&model->box, axis);
    balls.count = (int)fmin(fmax(WANTED_ATOMS / md_mean_neighbours(model, balls.halo_radius), 2), MOST_BALLS);
    for (int ball = 1; ball < balls.count; ball++) {
        const int64_t atom = random_bits(seed, (uint32_t)ball, 0, RANDOM_FOR_PATCHES).word[0] % model->atom_count;
        fractions_in_box(&model->box, positions + 3 * atom, balls.centres[ball]);
    }
    return balls;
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

bool md_choose_patch(const Problem *problem, Run run, uint64_t seed, Arena *arena, Patch *patch, Error *error) {
    const MdModel *model = &((const MdProblem *)problem)->model;
    const int64_t count = model->atom_count;
    Arena scratch = {0};
    double *vectors = ARENA_NEW(&scratch, double, 3 * count), top_speed = 0;
    uint8_t *places = ARENA_NEW(&scratch, uint8_t, count);
    bool ok = arena_ok(&scratch, error) && run.stepper->read(run.instance, MD_VELOCITY, 0, count, vectors, error);
    for (int64_t i = 0; ok && i < count; i++) top_speed = fmax(top_speed, length_of(vectors + 3 * i));
    ok = ok && run.stepper->read(run.instance, MD_POSITION, 0, count, vectors, error);
    if (ok) {
        const Balls balls = place_balls(model, vectors, top_speed, seed);
#pragma omp parallel for schedule(static)
        for (int64_t i = 0; i < count; i++) places[i] = classify(&balls, vectors + 3 * i);
        ok = list_sites(places, count, arena, patch, error);
    }
    arena_free(&scratch);
    return ok;
}
