// The deck's md.walls. At a distance d under its cutoff, a 9-3 wall gives an atom the energy
//
//   epsilon [2/15 (sigma / d)^9 - (sigma / d)^3],
//
// less its value at the cutoff, as LAMMPS's wall/lj93 does. A reflecting wall mirrors an atom that has passed it.
#include "solvers/md/surroundings/surroundings.h"

#include <inttypes.h>

enum { WALL_LJ93, WALL_REFLECT };

// In sigmas. An atom this close to a 9-3 wall has 26,000 epsilon of energy.
#define CLOSEST_START 0.26

const Key md_wall_keys[] = {
    {"face", KEY_CHOICE, .help = "The side of the box that it closes. That axis must not be periodic.",
     .is_required = true, .choices = CHOICES("x_low", "x_high", "y_low", "y_high", "z_low", "z_high")},
    {"style", KEY_CHOICE, .help = "The 9-3 potential of a Lennard-Jones half-space, or a mirror.",
     .derived = "lj93 with an epsilon; otherwise reflect", .choices = CHOICES("lj93", "reflect")},
    {"position", KEY_REAL, .help = "Its coordinate.", .derived = "the box's face"},
    {"epsilon", KEY_REAL, .help = "lj93: the energy scale.", .range = POSITIVE},
    {"sigma", KEY_REAL, .help = "lj93: the length scale.", .range = POSITIVE},
    {"cutoff", KEY_REAL, .help = "lj93: how far it reaches.", .derived = "2.5 sigma", .range = POSITIVE},
    {"group", KEY_TEXT, .help = "The atoms that it acts on.", .derived = "all that are not frozen"},
    {0},
};

static bool load_potential(Setting *entry, Arena *arena, Wall *wall, Faults *faults) {
    const int64_t faults_before = faults->count;
    setting_or(arena, entry, "style",
               setting_find(entry, "epsilon") || setting_find(entry, "sigma") ? "lj93" : "reflect");
    wall->reflects = setting_integer(entry, "style") == WALL_REFLECT;
    static const char *const keys[] = {"epsilon", "sigma", "cutoff"};
    for (int k = 0; k < COUNT_OF(keys); k++) {
        if (wall->reflects) md_refuse_key(entry, keys[k], "does not apply to a reflecting wall", faults);
        if (!wall->reflects && k < 2) md_require_key(entry, keys[k], faults);
    }
    if (wall->reflects || faults->count > faults_before) return faults->count == faults_before;
    wall->epsilon = setting_real(entry, "epsilon");
    wall->sigma = setting_real(entry, "sigma");
    wall->cutoff = setting_real_or(arena, entry, "cutoff", 2.5 * wall->sigma);
    return true;
}

static bool check_place(const MdProblem *md, const Wall *wall, Error *error) {
    const Box *box = &md->model.box;
    const int axis = wall->axis;
    if (axis >= box_dimensions(box)) return FAIL(error, "a box in two dimensions has no such face; remove this wall");
    if (!box->is_open[axis])
        return FAIL(error, "%c is periodic, so it can have no wall; leave it out of md.periodic", "xyz"[axis]);
    for (int k = BOX_XY; k < TRIANGLE_SIZE; k++) {
        if (ROW_OF(k) == axis && box->edges[k] != 0)
            return FAIL(error, "the box is tilted, so this face is not at one %c; set %c%c to 0", "xyz"[axis],
                        "xyz"[axis], "xyz"[COLUMN_OF(k)]);
    }
    const double low = box->origin[axis], high = low + box->edges[axis], slack = 1e-12 * box->edges[axis];
    if (wall->reflects && (wall->position < low - slack || wall->position > high + slack))
        return FAIL(error, "it is outside the box, which reaches from %g to %g; move it, or set md.atoms.vacuum", low,
                    high);
    const int64_t tied = wall->reflects ? md_constrained_atom(md, wall->atoms) : -1;
    return tied < 0 || FAIL(error, "a mirror would break the constraints of atom %" PRId64 "; use style = \"lj93\"",
                            md->atoms.id[tied]);
}

static bool check_atoms(const MdProblem *md, const Wall *wall, Error *error) {
    for (int64_t i = 0; i < md->atoms.count; i++) {
        const double x = md->atoms.position[3 * i + wall->axis], distance = wall->side * (x - wall->position);
        if (!(md->memberships[i] & wall->atoms) || distance >= CLOSEST_START * wall->sigma) continue;
        return FAIL(error,
                    "atom %" PRId64
                    " is %s this wall at step 0: it is at %c = %.6g, and the wall at %.6g; move the wall%s",
                    md->atoms.id[i],
                    distance > 0   ? "too close to"
                    : distance < 0 ? "behind"
                                   : "on",
                    "xyz"[wall->axis], x, wall->position,
                    wall->reflects ? "" : " about sigma from the atoms, or set md.atoms.vacuum");
    }
    return true;
}

void md_load_walls(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    Surroundings *surroundings = &md->model.surroundings;
    const Box *box = &md->model.box;
    FOR_EACH_CHILD(entry, setting_find(md_group, "walls")) {
        const int face = (int)setting_integer(entry, "face"), axis = face / 2;
        const Setting *name = setting_find(entry, "group");
        const MdGroup *group = name ? md_find_group(md, name, faults) : NULL;
        Wall wall = {.atoms = group ? group->atoms : GROUP_MOBILE,
                     .axis = axis,
                     .side = face % 2 == 0 ? 1 : -1,
                     .position = setting_find(entry, "position") ? setting_real(entry, "position")
                                                                 : box->origin[axis] + face % 2 * box->edges[axis]};
        if ((name && !group) || !load_potential(entry, arena, &wall, faults)) continue;
        Error error;
        bool is_new = true;
        for (int w = 0; w < surroundings->wall_count; w++)
            is_new &= surroundings->walls[w].axis != axis || surroundings->walls[w].side != wall.side;
        if ((is_new || FAIL(&error, "this face has a wall already; remove one")) && check_place(md, &wall, &error) &&
            check_atoms(md, &wall, &error)) {
            surroundings->walls[surroundings->wall_count++] = wall;
        } else {
            setting_fault(faults, entry, "%s", error.message);
        }
    }
}
