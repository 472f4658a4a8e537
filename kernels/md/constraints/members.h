// Who holds the atoms of a body. A CPU's thread holds them all. On a GPU each has a thread of its own, and those of a
// cluster are neighbours in a warp: a step is short, so it is bound by the length of one thread's work.
//
// The code of a step is the same for both. It works on a thread's *own* atoms, and calls `gather` where it needs the
// whole cluster. Each of a cluster's threads then solves the same small equations, and `pick`s its own part.
#pragma once

#include "kernels/md/atom.h"
#include "kernels/md/constraints/rattle.h"

enum { SITE_OF_WATER = 3 }; // the place of a water's virtual site among its members

// The places that a body lacks hold zeros, and so do the inertia and the mobility of a virtual site.
typedef struct {
    // Of the whole body.
    int member_count; // with any virtual site
    FastReal inertias[MAX_CLUSTER_ATOMS], site_weight;
    Constraints held;
    AtomVectors arms; // from the first atom

    // Of the thread's own atoms.
    int first_place;
    Atom atoms[MAX_CLUSTER_ATOMS];
    FastReal inertia[MAX_CLUSTER_ATOMS], mobility[MAX_CLUSTER_ATOMS];
    AtomVectors force, arm;
    AtomVectors velocity, gain; // `gain` is what `velocity` has gained over the atom's own

    // See outside.h. The first is NULL without surroundings.
    const OutsideTerms *outside;
    GroupSet groups[MAX_CLUSTER_ATOMS];
    FastReal resisted[3]; // the force that a hold has taken from a lone atom
} Body;

POINTWISE int places_in(BodyForm form) { return atoms_in(form) + (form == WATER); }

// OF_MEMBER(form, own, place, .field) is that field of the atom at `place`, whoever holds it. On a GPU, all threads of
// a warp must reach it together.
#ifdef __CUDACC__
POINTWISE int threads_of(BodyForm form) { return form == LONE_ATOM ? 1 : form == WATER ? WATER_THREADS : STAR_THREADS; }
POINTWISE int own_atoms_in(BodyForm) { return 1; }
POINTWISE int place_of(const Body *body, BodyForm form, int) { return form == LONE_ATOM ? 0 : body->first_place; }
#define OF_MEMBER(form, own, place, field)                                                                             \
    ((form) == LONE_ATOM ? (own)[0] field : __shfl_sync(~0U, (own)[0] field, place, threads_of(form)))
#else
POINTWISE int own_atoms_in(BodyForm form) { return places_in(form); }
POINTWISE int place_of(const Body *body, BodyForm form, int k) { return (void)body, (void)form, k; }
#define OF_MEMBER(form, own, place, field) (own)[place] field
#endif

#define FOR_EACH_OWN(k, form) UNROLLED for (int k = 0; (k) < own_atoms_in(form); (k)++)
#define FOR_EACH_COMPONENT(form) FOR_EACH_OWN(k, form) FOR_EACH_AXIS

// The thread's own atoms that are really there.
#define FOR_EACH_MEMBER(k, body, form) FOR_EACH_OWN(k, form) if (has_member(body, form, k))

POINTWISE bool has_member(const Body *body, BodyForm form, int k) {
    return form == LONE_ATOM || place_of(body, form, k) < body->member_count;
}

POINTWISE bool is_site(const Body *body, BodyForm form, int k) {
    return form == WATER && place_of(body, form, k) == SITE_OF_WATER;
}

// One thread of each body speaks for the whole.
POINTWISE bool leads_body(const Body *body, BodyForm form) { return place_of(body, form, 0) == 0; }

// Of the first `count` places.
POINTWISE void gather(BodyForm form, int count, AtomVectors own, AtomVectors whole) {
    (void)form;
    UNROLLED for (int place = 0; place < count; place++) {
        FOR_EACH_AXIS whole[place][axis] = OF_MEMBER(form, own, place, [axis]);
    }
}

// Indexing by a place that is no constant would put `whole` into local memory.
POINTWISE void pick(const Body *body, BodyForm form, AtomVectors whole, AtomVectors own) {
    FOR_EACH_COMPONENT(form) {
        FastReal value = 0;
        UNROLLED for (int place = 0; place < places_in(form); place++) {
            value = place == place_of(body, form, k) ? whole[place][axis] : value;
        }
        own[k][axis] = value;
    }
}

// The mean over the whole body, weighted by mass.
POINTWISE void at_centre(const Body *body, BodyForm form, AtomVectors whole, FastReal centre[3]) {
    FastReal inertia = 0, moment[3] = {0};
    FOR_EACH_ATOM(place, form) {
        inertia += body->inertias[place];
        FOR_EACH_AXIS moment[axis] += body->inertias[place] * whole[place][axis];
    }
    FOR_EACH_AXIS centre[axis] = form == LONE_ATOM ? whole[0][axis] : moment[axis] * reciprocal(inertia);
}

// Waters come first in the table of bodies, and then stars.
POINTWISE BodyForm form_of_body(const MdTables *tables, int64_t index) {
    return index < tables->water_count ? WATER : index < tables->cluster_count ? STAR : LONE_ATOM;
}

// An engine calls this, fills in `atoms` and `force` for each member, and then calls catch_up. A GPU sets `first_place`
// before.
POINTWISE void describe_body(Body *body, BodyForm form, const BodyTerms *terms) {
    body->outside = NULL;
    body->member_count = terms->member_count;
    body->site_weight = terms->site_weight;
    body->held.count = terms->side_count;
    FOR_EACH_SIDE(c, form) body->held.length_squared[c] = terms->length_squared[c];
    FOR_EACH_ATOM(place, form) {
        const FastReal inertia = body->inertias[place] = terms->inertia[place];
        body->held.mobility[place] = form != STAR || inertia > 0 ? reciprocal(inertia) : 0;
    }
    FOR_EACH_OWN(k, form) {
        Atom *atom = &body->atoms[k];
        atom->index = atom->kind = 0;
        FOR_EACH_AXIS atom->position[axis] = 0, atom->velocity[axis] = 0, body->force[k][axis] = 0;
        body->inertia[k] = body->mobility[k] = 0;
        FOR_EACH_ATOM(place, form) {
            if (place != place_of(body, form, k)) continue;
            body->inertia[k] = body->inertias[place];
            body->mobility[k] = body->held.mobility[place];
        }
    }
}

// For a model without a table of bodies, in place of describe_body and the filling in.
POINTWISE void make_lone_body(Body *body, const MdTables *tables, const Atom *atom, const FastReal force[3]) {
    body->outside = NULL;
    body->atoms[0] = *atom;
    body->inertia[0] = body->inertias[0] = type_of(tables, atom)->fast_inertia;
    body->mobility[0] = reciprocal(body->inertia[0]);
    FOR_EACH_AXIS body->force[0][axis] = force[axis];
}
