#include "solvers/md/topology/region.h"

#include <string.h>

// Of the box's extent. A lattice plane that lies on a bound is then inside, however its coordinates were rounded.
#define BOUND_TOLERANCE 1e-12

#define BOUNDS_KEY(name)                                                                                               \
    {name, KEY_REAL, .help = "The lowest and the highest " name ".", .least_items = 2, .most_items = 2}

const Key md_region_keys[] = {
    BOUNDS_KEY("x"),
    BOUNDS_KEY("y"),
    BOUNDS_KEY("z"),
    {"radius", KEY_REAL, .help = "Of a sphere, or with an axis of a cylinder.", .range = POSITIVE},
    {"axis", KEY_CHOICE, .help = "Of the cylinder.", .choices = CHOICES("x", "y", "z")},
    {"centre", KEY_REAL, .help = "Of the sphere, or a point on the cylinder's axis.",
     .derived = "the middle of the box", .least_items = 2, .most_items = 3},
    {"outside", KEY_BOOL, .help = "Take what the other keys leave out.", .derived = "false"},
    {0},
};

bool load_region(const Setting *group, const Box *box, Region *region, Error *error) {
    const double half[3] = {0.5, 0.5, 0.5}, middle[3] = TRIANGLE_TIMES(box->edges, half);
    const double slack = BOUND_TOLERANCE * box_extent(box);
    const bool is_round = setting_find(group, "radius");
    *region = (Region){.box = *box,
                       .radius = is_round ? setting_real(group, "radius") + slack : INFINITY,
                       .axis = setting_find(group, "axis") ? (int)setting_integer(group, "axis") : -1,
                       .is_inverted = setting_integer(group, "outside")};
    box_inverse(box, region->inverse);
    if (!is_round && (region->axis >= 0 || setting_find(group, "centre")))
        return FAIL(error, "a region with an \"axis\" or a \"centre\" needs a \"radius\"; add one");
    if (box->is_flat && region->axis < 0) region->axis = 2;
    bool is_bounded = is_round;
    for (int axis = 0; axis < 3; axis++) {
        double bounds[2] = {-INFINITY, INFINITY};
        is_bounded |= setting_numbers(setting_find(group, md_region_keys[axis].name), 2, bounds) > 0;
        if (bounds[0] > bounds[1])
            return FAIL(error, "the region's lowest %c is above its highest; swap them", "xyz"[axis]);
        region->low[axis] = bounds[0] - slack;
        region->high[axis] = bounds[1] + slack;
        region->centre[axis] = box->origin[axis] + middle[axis];
    }
    if (setting_numbers(setting_find(group, "centre"), 3, region->centre) == 2 && region->axis != 2)
        return FAIL(error, "the region's centre needs three numbers; add its z");
    return is_bounded || FAIL(error, "the region has no bounds; give \"x\", \"y\", \"z\" or \"radius\"");
}

bool is_in_region(const Region *region, const double position[3]) {
    double relative[3];
    for (int axis = 0; axis < 3; axis++) relative[axis] = position[axis] - region->box.origin[axis];
    double boxes[3] = TRIANGLE_TIMES(region->inverse, relative);
    for (int axis = 0; axis < 3; axis++)
        boxes[axis] = region->box.is_open[axis] ? 0 : floor(boxes[axis] + BOUND_TOLERANCE);
    const double shift[3] = TRIANGLE_TIMES(region->box.edges, boxes);
    bool is_inside = true;
    double squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double x = position[axis] - shift[axis], arm = x - region->centre[axis];
        is_inside &= x >= region->low[axis] && x <= region->high[axis];
        squared += axis == region->axis ? 0 : arm * arm;
    }
    return (is_inside && squared <= region->radius * region->radius) != region->is_inverted;
}

#define MOVE_ROW(array, width, to, from)                                                                               \
    ((array) ? memmove((array) + (width) * (to), (array) + (width) * (from), (width) * sizeof *(array)) : NULL)

bool carve_atoms(const Setting *group, bool keeps_ids, Atoms *atoms, Error *error) {
    Region region;
    if (!load_region(group, &atoms->box, &region, error)) return false;
    if (count_interactions(&atoms->topology) > 0 || atoms->topology.water_count > 0 || atoms->own_mass)
        return FAIL(error, "md.atoms.region would cut through molecules; remove it, and carve them in another program");
    int64_t kept = 0;
    for (int64_t i = 0; i < atoms->count; i++) {
        if (!is_in_region(&region, atoms->position + 3 * i)) continue;
        atoms->id[kept] = keeps_ids ? atoms->id[i] : kept + 1;
        MOVE_ROW(atoms->type, 1, kept, i);
        MOVE_ROW(atoms->position, 3, kept, i);
        MOVE_ROW(atoms->velocity, 3, kept, i);
        MOVE_ROW(atoms->image, 3, kept, i);
        MOVE_ROW(atoms->charge, 1, kept, i);
        MOVE_ROW(atoms->molecule, 1, kept, i);
        MOVE_ROW(atoms->held_axes, 1, kept, i);
        kept++;
    }
    atoms->count = kept;
    return kept > 0 || FAIL(error, "md.atoms.region holds no atom; check its bounds against the box");
}
