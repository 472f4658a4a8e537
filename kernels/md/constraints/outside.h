// What the surroundings do to a body in a step. body.h calls these only if the body has `outside`.
//
// A held component of a velocity is kept at zero, so that no sum or thermostat sees it. A group's own motion is added
// to its moves and to the velocities that are read. Atoms of a cluster are never held, meet no reflecting wall, and are
// heated along every axis.
#pragma once

#include "kernels/md/constraints/members.h"

// A CPU's step has a copy of its code for each atom of each form of body, so there these stay out of line. They take
// values and not a Body, which would then have to be in memory.
#ifdef __CUDACC__
#define OUTSIDE_CALL POINTWISE
#else
#define OUTSIDE_CALL ONE_COPY
#endif

enum { NO_BATH = -1 };

// An atom as the surroundings see it. outside_terms.h defines the heights, which only an open axis has a use for.
typedef struct {
    GroupSet groups;
    int64_t x, y, z; // an array that a wall's axis indexes would be in a GPU's local memory
} Probe;

typedef struct {
    FastReal along[3];
} OutsideVector;

// After the body's atoms have been filled in. A kernel that leaves this call out has none of this file's code.
POINTWISE void meet_surroundings(Body *body, BodyForm form, const MdTables *tables) {
    body->outside = tables->outside;
    FOR_EACH_OWN(k, form)
    body->groups[k] = body->outside && has_member(body, form, k) ? tables->memberships[body->atoms[k].index] : 0;
    FOR_EACH_AXIS body->resisted[axis] = 0;
}

POINTWISE Probe probe_of(const Body *body, int k) {
    const uint64_t *fraction = body->atoms[k].position;
    const int64_t *half = body->outside->half_height;
    const Probe probe = {body->groups[k], (int64_t)(fraction[0] - (uint64_t)half[0]),
                         (int64_t)(fraction[1] - (uint64_t)half[1]), (int64_t)(fraction[2] - (uint64_t)half[2])};
    return probe;
}

POINTWISE int64_t height_along(Probe probe, int axis) { return axis == 0 ? probe.x : axis == 1 ? probe.y : probe.z; }

POINTWISE bool is_held(const Body *body, BodyForm form, int axis) {
    return form == LONE_ATOM && (body->groups[0] & body->outside->held[axis]) != 0;
}

// The sum of the vectors of the groups that an atom is in.
OUTSIDE_CALL OutsideVector vector_of_groups(const VectorTerms *list, int count, GroupSet groups) {
    OutsideVector sum = {{0}};
    NOT_UNROLLED for (int n = 0; n < count; n++) {
        if (groups & list[n].atoms) FOR_EACH_AXIS sum.along[axis] += list[n].vector[axis];
    }
    return sum;
}

// Zero for a body that is not held, or has no surroundings.
POINTWISE OutsideVector held_velocity(const Body *body, BodyForm form) {
    const OutsideVector rest = {{0}};
    const OutsideTerms *outside = body->outside;
    return form == LONE_ATOM && outside
               ? vector_of_groups(outside->held_groups, outside->held_group_count, body->groups[0])
               : rest;
}

OUTSIDE_CALL int bath_of_groups(const OutsideTerms *outside, GroupSet groups) {
    int found = NO_BATH;
    NOT_UNROLLED for (int b = 0; b < outside->bath_count; b++) {
        const Bath *bath = &outside->baths[b].given;
        if (groups & bath->atoms && bath->thermostat.kind != THERMOSTAT_NONE) found = b;
    }
    return found;
}

// The bath whose thermostat acts on the thread's atoms, or NO_BATH. All atoms of a cluster have the same.
POINTWISE int bath_of(const Body *body) {
    return body->outside ? bath_of_groups(body->outside, body->groups[0]) : NO_BATH;
}

// Whether the body's thermostat acts along this axis.
POINTWISE bool is_heated(const Body *body, BodyForm form, int bath, int axis) {
    return form != LONE_ATOM || !body->outside ||
           (!is_held(body, form, axis) && (bath == NO_BATH || body->outside->baths[bath].given.axes[axis]));
}

// In double, since a distance of about sigma is the difference of two lengths as large as the box.
POINTWISE FastReal distance_to_wall(const WallTerms *wall, Probe probe) {
    return (FastReal)(wall->side * ((double)height_along(probe, wall->axis) * wall->unit - wall->position));
}

typedef struct {
    FastReal energy, force; // the force is on the atom, along the wall's axis
} WallPush;

POINTWISE WallPush push_of_wall(const WallTerms *wall, Probe probe) {
    WallPush push = {0, 0};
    if (wall->reflects || !(probe.groups & wall->atoms)) return push;
    const FastReal distance = distance_to_wall(wall, probe);
    if (distance >= wall->cutoff) return push;
    const FastReal s = wall->sigma / distance, s3 = s * s * s;
    push.energy = wall->epsilon * s3 * ((FastReal)(2.0 / 15) * s3 * s3 - 1) - wall->energy_at_cutoff;
    push.force = (FastReal)wall->side * wall->epsilon * s3 * ((FastReal)1.2 * s3 * s3 - 3) / distance;
    return push;
}

OUTSIDE_CALL OutsideVector outside_force(const OutsideTerms *outside, Probe probe) {
    OutsideVector force = vector_of_groups(outside->forces, outside->force_count, probe.groups);
    NOT_UNROLLED for (int w = 0; w < outside->wall_count; w++) {
        const FastReal push = push_of_wall(&outside->walls[w], probe).force;
        FOR_EACH_AXIS force.along[axis] += axis == outside->walls[w].axis ? push : 0;
    }
    return force;
}

// Adds the walls' and the constant forces, and then applies the holds.
POINTWISE void feel_surroundings(Body *body, BodyForm form) {
    FOR_EACH_OWN(k, form) {
        const OutsideVector force = outside_force(body->outside, probe_of(body, k));
        FOR_EACH_AXIS body->force[k][axis] += force.along[axis];
    }
    FOR_EACH_AXIS {
        if (!is_held(body, form, axis)) continue;
        body->resisted[axis] = body->force[0][axis];
        body->force[0][axis] = body->velocity[0][axis] = 0;
        body->atoms[0].velocity[axis] = 0;
    }
}

// Mirrors the part of a lone atom's move that lies beyond a reflecting wall. It works in units of the fractions, so
// that no rounding leaves the atom behind the wall.
POINTWISE void reflect_move(Body *body, int64_t units[3]) {
    const Probe probe = probe_of(body, 0);
    NOT_UNROLLED for (int w = 0; w < body->outside->wall_count; w++) {
        const WallTerms *wall = &body->outside->walls[w];
        if (!wall->reflects || !(probe.groups & wall->atoms)) continue;
        FOR_EACH_AXIS {
            if (axis != wall->axis || is_held(body, LONE_ATOM, axis)) continue;
            const int64_t height = height_along(probe, axis) + units[axis];
            if (wall->side > 0 ? height >= wall->height : height <= wall->height) continue;
            units[axis] += 2 * (wall->height - height);
            body->atoms[0].velocity[axis] = -body->atoms[0].velocity[axis];
        }
    }
}

// Whether the atom is outside an open box, or behind a 9-3 wall.
OUTSIDE_CALL bool has_escaped(const OutsideTerms *outside, Probe probe) {
    bool has = false;
    FOR_EACH_AXIS {
        const int64_t half = outside->half_height[axis], height = height_along(probe, axis);
        has |= half > 0 && (height < -half || height >= half);
    }
    NOT_UNROLLED for (int w = 0; w < outside->wall_count; w++) {
        const WallTerms *wall = &outside->walls[w];
        has |= !wall->reflects && probe.groups & wall->atoms && !(distance_to_wall(wall, probe) > 0);
    }
    return has;
}

// The work of the constant forces, and of what keeps a group moving, on the thread's own atoms.
POINTWISE FastReal driving_work(const Body *body, BodyForm form, AtomVectors move) {
    FastReal work = 0;
    FOR_EACH_OWN(k, form) {
        const OutsideVector force =
            vector_of_groups(body->outside->forces, body->outside->force_count, body->groups[k]);
        FOR_EACH_AXIS work += (force.along[axis] - (form == LONE_ATOM ? body->resisted[axis] : 0)) * move[k][axis];
    }
    return work;
}

// What an atom gives to the totals of the surroundings, along each axis.
typedef struct {
    double force[3]; // before any hold
    double heat[3];  // its kinetic energy, with what the middle scheme adds
} OutsideShare;

// Every index into `totals` is a constant, so that a GPU keeps them in registers.
OUTSIDE_CALL void add_outside_totals(const OutsideTerms *outside, Probe probe, OutsideShare share,
                                     double totals[TOTAL_COUNT]) {
    NOT_UNROLLED for (int w = 0; w < outside->wall_count; w++) {
        const WallPush push = push_of_wall(&outside->walls[w], probe);
        totals[TOTAL_WALL_ENERGY] += (double)push.energy;
        UNROLLED for (int n = 0; n < MD_MAX_WALLS; n++) totals[TOTAL_WALL_FORCE + n] -= n == w ? (double)push.force : 0;
    }
    UNROLLED for (int g = 0; g < MD_MAX_HELD_GROUPS; g++) {
        if (probe.groups & outside->held_groups[g].atoms)
            FOR_EACH_AXIS totals[TOTAL_HELD_FORCE + 3 * g + axis] += share.force[axis];
    }
    UNROLLED for (int b = 0; b < MD_MAX_BATHS; b++) {
        const Bath *bath = &outside->baths[b].given;
        if (probe.groups & bath->atoms)
            FOR_EACH_AXIS totals[TOTAL_BATH_KINETIC + b] += bath->axes[axis] ? share.heat[axis] : 0;
    }
}
