// An atom whose force is not finite is not moved, so it is still where the fault arose.
#include "solvers/md/engine_box.h"

#include "kernels/md/terms/bond.h"

typedef struct {
    const MdInstance *instance;
    const uint64_t *fractions;
    MdStatus status;
} Scene;

static bool read_scene(const MdInstance *instance, Arena *arena, Scene *scene) {
    const int64_t count = instance->model.atom_count;
    uint64_t *fractions = ARENA_NEW(arena, uint64_t, 3 * count);
    *scene = (Scene){.instance = instance, .fractions = fractions, .status = md_status(instance)};
    Error ignored; // the caller has a vaguer message of its own
    return fractions && instance->table->read(instance->engine, FIELD_FRACTION, 0, count, fractions, &ignored);
}

static double distance_between(const Scene *scene, int64_t a, int64_t b) {
    double fraction[3];
    for (int axis = 0; axis < 3; axis++)
        fraction[axis] = 0x1p-64 * (double)(int64_t)(scene->fractions[3 * a + axis] - scene->fractions[3 * b + axis]);
    const double d[3] = TRIANGLE_TIMES(scene->status.edges, fraction);
    return sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
}

// Single precision, or one step of a barostat, may leave a distance this much short of the limit that it passed.
#define NEARLY (1 - 1e-3)

static bool find_broken_bond(const Scene *scene, int64_t step, Error *error) {
    const Topology *topology = &scene->instance->model.topology;
    if (topology->bonded[BONDED_BOND].style != BOND_FENE) return false;
    FOR_EACH_INTERACTION(bond, topology, BONDED_BOND) {
        const double length = distance_between(scene, bond->atoms[0], bond->atoms[1]);
        if (length < NEARLY * parameters_of(topology, BONDED_BOND, bond->type)[BOND_R0]) continue;
        md_describe_broken_bond(scene->instance->md, bond, length, step, error);
        return true;
    }
    return false;
}

static bool is_excluded(const Topology *topology, int64_t a, int64_t b) {
    for (int64_t k = 0; k < topology->special_count; k++) {
        const uint32_t *atoms = topology->specials[k].atoms;
        if ((atoms[0] == a && atoms[1] == b) || (atoms[0] == b && atoms[1] == a))
            return topology->pair_weight[topology->specials[k].bonds_apart - 1] == 0;
    }
    return false;
}

static bool find_close_pair(const Scene *scene, int64_t atom_index, int64_t step, Error *error) {
    const MdModel *model = &scene->instance->model;
    for (int64_t other = 0; model->pair_form == PAIR_CURVES && other < model->atom_count; other++) {
        const PairCurve *pair = &model->curves[model->type[atom_index] * model->type_count + model->type[other]];
        const double distance = distance_between(scene, atom_index, other);
        if (other == atom_index || pair->cutoff == 0 || NEARLY * distance >= pair->curve.start ||
            is_excluded(&model->topology, atom_index, other))
            continue;
        md_describe_close_pair(scene->instance->md, atom_index, other, distance, step, error);
        return true;
    }
    return false;
}

bool md_find_broken_force(const MdInstance *instance, int64_t atom_index, int64_t step, Error *error) {
    Arena arena = {0};
    Scene scene;
    const bool is_found = read_scene(instance, &arena, &scene) &&
                          (find_broken_bond(&scene, step, error) || find_close_pair(&scene, atom_index, step, error));
    arena_free(&arena);
    return is_found;
}

// An atom that escapes is moved, so it is where it should not be. Returns whether this one is.
static bool find_escape(const Scene *scene, int64_t atom_index, Error *error) {
    const MdModel *model = &scene->instance->engine_model;
    const Surroundings *surroundings = &model->surroundings;
    double shares[3]; // of the user's edges
    for (int axis = 0; axis < 3; axis++) {
        const uint64_t middle = UINT64_C(1) << (63 - model->doubled[axis]);
        shares[axis] =
            0.5 + ldexp((double)(int64_t)(scene->fractions[3 * atom_index + axis] - middle), model->doubled[axis] - 64);
    }
    for (const Wall *wall = surroundings->walls; wall < surroundings->walls + surroundings->wall_count; wall++) {
        const int axis = wall->axis;
        const double x = model->box.origin[axis] + shares[axis] * scene->instance->model.box.edges[axis];
        if (wall->reflects || !(surroundings->memberships[atom_index] & wall->atoms) ||
            wall->side * (x - wall->position) > 0)
            continue;
        md_describe_escape(scene->instance->md, atom_index, axis, wall->side < 0, wall, scene->status.step, error);
        return true;
    }
    for (int axis = 0; axis < 3; axis++) {
        if (!model->box.is_open[axis] || (shares[axis] >= 0 && shares[axis] <= 1)) continue;
        md_describe_escape(scene->instance->md, atom_index, axis, shares[axis] > 0, NULL, scene->status.step, error);
        return true;
    }
    return false;
}

static bool find_any_escape(const MdInstance *instance, Error *error) {
    if (!box_has_open_axis(&instance->model.box)) return false;
    Arena arena = {0};
    Scene scene;
    const bool is_read = read_scene(instance, &arena, &scene);
    bool is_found = false;
    for (int64_t i = 0; is_read && !is_found && i < instance->model.atom_count; i++)
        is_found = find_escape(&scene, i, error);
    arena_free(&arena);
    return is_found;
}

bool md_check_status(const MdInstance *instance, bool has_stepped, Error *error) {
    const MdStatus status = md_status(instance);
    const bool has_runaway = status.runaway != NO_ATOM;
    if (has_runaway && md_find_broken_force(instance, status.runaway, status.step - has_stepped, error)) return false;
    if (has_runaway && find_any_escape(instance, error)) return false;
    double edges[TRIANGLE_SIZE];
    md_force_edges(instance, edges);
    if (status.has_outgrown_box && !(has_runaway && isnan(status.strain)) &&
        !md_check_box(instance->md, edges, status.strain, status.step, error))
        return false;
    return !has_runaway || FAIL_RUNAWAY(instance->md, status.runaway, status.step, error);
}
