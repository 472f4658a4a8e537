// The series of walls, held groups, the groups' thermostats and a deformation.
#include "solvers/md/surroundings/surroundings.h"

#include "solvers/md/protocol/deformation.h"

static Observable series(const char *name, const char *unit) { return (Observable){.name = name, .unit = unit}; }

void md_name_outside_series(const MdProblem *md, Arena *arena, Observable observables[MD_OBSERVABLE_COUNT]) {
    const Surroundings *surroundings = &md->model.surroundings;
    const Units *units = md->units;
    for (int w = 0; w < surroundings->wall_count; w++) {
        const Wall *wall = &surroundings->walls[w];
        if (wall->reflects) continue;
        observables[MD_WALL_ENERGY] = series("wall_energy", units->energy);
        observables[MD_WALL_FORCE + w] = series(
            arena_format(arena, "wall_force_%c_%s", "xyz"[wall->axis], wall->side > 0 ? "low" : "high"), units->force);
    }
    for (int k = 0; k < 3 * surroundings->held_group_count; k++) {
        if (k % 3 < box_dimensions(&md->model.box))
            observables[MD_HELD_FORCE + k] =
                series(arena_format(arena, "force_%c_on_%s", "xyz"[k % 3], md->held_names[k / 3]), units->force);
    }
    for (int b = 0; b < surroundings->bath_count; b++) {
        observables[MD_BATH_TEMPERATURE + b] =
            series(arena_format(arena, "temperature_of_%s", md->bath_names[b]), units->temperature);
        observables[MD_BATH_HEAT + b] = series(arena_format(arena, "heat_into_%s", md->bath_names[b]), units->energy);
    }
    for (int k = 0; k < TRIANGLE_SIZE; k++) {
        if (!md_ever_strains(md, k)) continue;
        observables[MD_STRAIN + k] = series(arena_format(arena, "strain_%s", md_deform_keys[k].name), NULL);
        observables[MD_STRESS + k] = series(arena_format(arena, "stress_%s", md_deform_keys[k].name), units->pressure);
    }
}
