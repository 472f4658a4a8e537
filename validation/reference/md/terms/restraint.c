// The reference for the restraints of kernels/md/terms/restraint.h.
#include "kernels/md/terms/restraint.h"

#include "validation/reference/md/gather.h"

// The restraint's centre is the first of two points, and the atom the second. The centre takes the reaction.
static Bonded restraint(const System *system, const LocalInteraction *interaction, double arms[][3]) {
    const double *type = parameters_of(&system->model.topology, BONDED_RESTRAINT, interaction->type);
    Bonded result = {0};
    for (int axis = 0; axis < 3; axis++) {
        const double k = type[RESTRAINT_K + axis], away = arms[0][axis] - type[RESTRAINT_OFFSET + axis];
        result.energy += k * square(away);
        result.force[1][axis] = -2 * k * away;
    }
    return result;
}

void reference_restraint(const System *system, int64_t i, const LocalInteraction *interaction, Tally *tally) {
    if (system->model.topology.bonded[BONDED_RESTRAINT].count == 0) return; // it is of another stage
    const double *type = parameters_of(&system->model.topology, BONDED_RESTRAINT, interaction->type);
    const Box *box = &system->model.box;
    double home[3], arm[3];
    from_fractions(box, type + RESTRAINT_CENTRE, home);
    for (int axis = 0; axis < 3; axis++) home[axis] += box->origin[axis] + type[RESTRAINT_OFFSET + axis];
    nearest_separation(box, system->particles[i].position, home, arm);
    for (int axis = 0; axis < 3; axis++) arm[axis] += type[RESTRAINT_OFFSET + axis];
    add_tether(system, restraint, TERM_BONDED + BONDED_RESTRAINT, interaction, arm, tally);
}
