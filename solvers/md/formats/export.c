#include "solvers/md/formats/export.h"

#include "solvers/md/terms/bonded.h"
#include <inttypes.h>
#include <string.h>

typedef struct {
    const MdProblem *md;
    const Atoms *atoms;
    const double *position, *velocity, *charge; // the last may be NULL
    const int32_t *image;
    Box box;
} Frame;

static bool frame_of(const Problem *problem, const State *state, Frame *frame, Error *error) {
    const MdProblem *md = (const MdProblem *)problem;
    static const int needed[] = {MD_POSITION, MD_VELOCITY, MD_IMAGE};
    for (int k = 0; k < COUNT_OF(needed); k++) {
        if (state->arrays[needed[k]]) continue;
        return FAIL(error, "its frames have no %s; run the deck with that in output.fields, or with output.export",
                    problem->arrays[needed[k]].name);
    }
    *frame = (Frame){.md = md,
                     .atoms = &md->atoms,
                     .position = state->arrays[MD_POSITION],
                     .velocity = state->arrays[MD_VELOCITY],
                     .charge = md->model.coulomb.charge ? md->model.coulomb.charge : md->atoms.charge,
                     .image = state->arrays[MD_IMAGE],
                     .box = md->model.box};
    const double *e = state->arrays[MD_BOX_EDGES];
    if (e) memcpy(frame->box.edges, (double[]){e[0], e[4], e[8], e[3], e[6], e[7]}, sizeof frame->box.edges);
    if (state->arrays[MD_BOX_ORIGIN]) memcpy(frame->box.origin, state->arrays[MD_BOX_ORIGIN], sizeof frame->box.origin);
    return true;
}

static void put_vector(FILE *out, const double vector[3]) {
    fprintf(out, " %.17g %.17g %.17g", vector[0], vector[1], vector[2]);
}

// The same lattice with no tilt over half an edge. Each old edge is the new one, plus whole earlier edges.
typedef struct {
    Box box;
    double inverse[TRIANGLE_SIZE];
    double b_in_c, a_in_c, a_in_b;
} Upright;

static double whole_edges(double tilt, double edge) { return fabs(tilt) > edge / 2 ? round(tilt / edge) : 0; }

// LAMMPS takes an edge as the difference of its bounds, and allows that no rounding.
static double within_half(double tilt, double low, double edge) {
    return copysign(fmin(fabs(tilt), (low + edge - low) / 2), tilt);
}

static Upright make_upright(const Box *box) {
    Upright upright = {.box = *box};
    double *e = upright.box.edges;
    // An open edge is no period, so a tilt along it stays as it is.
    if (!box->is_open[1]) {
        upright.b_in_c = whole_edges(e[BOX_YZ], e[BOX_LY]);
        e[BOX_XZ] -= upright.b_in_c * e[BOX_XY];
        e[BOX_YZ] = within_half(e[BOX_YZ] - upright.b_in_c * e[BOX_LY], box->origin[1], e[BOX_LY]);
    }
    if (!box->is_open[0]) {
        upright.a_in_c = whole_edges(e[BOX_XZ], e[BOX_LX]);
        upright.a_in_b = whole_edges(e[BOX_XY], e[BOX_LX]);
        e[BOX_XZ] = within_half(e[BOX_XZ] - upright.a_in_c * e[BOX_LX], box->origin[0], e[BOX_LX]);
        e[BOX_XY] = within_half(e[BOX_XY] - upright.a_in_b * e[BOX_LX], box->origin[0], e[BOX_LX]);
    }
    box_inverse(&upright.box, upright.inverse);
    return upright;
}

// The position inside the upright box, and the image flags that leave the unwrapped position as it was.
static void put_place(FILE *out, const Upright *upright, const double position[3], const int32_t old_image[3]) {
    const double along_b = old_image[1] + upright->b_in_c * old_image[2];
    const double image[3] = {old_image[0] + upright->a_in_c * old_image[2] + upright->a_in_b * along_b, along_b,
                             old_image[2]};
    double relative[3], wrapped[3];
    for (int axis = 0; axis < 3; axis++) relative[axis] = position[axis] - upright->box.origin[axis];
    double boxes[3] = TRIANGLE_TIMES(upright->inverse, relative);
    for (int axis = 0; axis < 3; axis++) boxes[axis] = upright->box.is_open[axis] ? 0 : floor(boxes[axis]);
    const double shift[3] = TRIANGLE_TIMES(upright->box.edges, boxes);
    for (int axis = 0; axis < 3; axis++) wrapped[axis] = position[axis] - shift[axis];
    put_vector(out, wrapped);
    for (int axis = 0; axis < 3; axis++) fprintf(out, " %" PRId64, (int64_t)(image[axis] + boxes[axis]));
}

static bool has_molecules(const Atoms *atoms) { return atoms->molecule || count_interactions(&atoms->topology) > 0; }

static const char *atom_style(const Frame *frame) {
    const Atoms *atoms = frame->atoms;
    if (!has_molecules(atoms)) return frame->charge ? "charge" : "atomic";
    const bool has_only_bonds = count_interactions(&atoms->topology) == atoms->topology.bonded[BONDED_BOND].count;
    return frame->charge ? "full" : has_only_bonds ? "bond" : "molecular";
}

static void put_lammps_header(FILE *out, const Frame *frame, const Box *box, int64_t step) {
    const Atoms *atoms = frame->atoms;
    fprintf(out, MD_EXPORT_TITLE ", timestep = %" PRId64 ", units = %s\n\n", step, frame->md->units->name);
    fprintf(out, "%" PRId64 " atoms\n%d atom types\n", atoms->count, atoms->type_count);
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        const InteractionList *list = &atoms->topology.bonded[term];
        const char *name = md_bonded_terms[term]->name;
        if (list->count > 0) fprintf(out, "%" PRId64 " %ss\n%d %s types\n", list->count, name, list->type_count, name);
    }
    fputc('\n', out);
    for (int axis = 0; axis < 3; axis++) {
        fprintf(out, "%.17g %.17g %clo %chi\n", box->origin[axis], box->origin[axis] + box->edges[axis], "xyz"[axis],
                "xyz"[axis]);
    }
    if (box_is_tilted(box))
        fprintf(out, "%.17g %.17g %.17g xy xz yz\n", box->edges[BOX_XY], box->edges[BOX_XZ], box->edges[BOX_YZ]);
    fputs("\nMasses\n\n", out);
    for (int type = 0; type < atoms->type_count; type++) fprintf(out, "%d %.17g\n", type + 1, atoms->mass[type]);
}

// The values of a line of PairIJ Coeffs, with the cutoff last. Returns their number.
static int pair_values(const MdProblem *md, int pair, double values[MAX_STYLE_VALUES]) {
    if (md->formula.values) {
        memcpy(values, formula_values(md, pair), (size_t)md->formula.value_count * sizeof *values);
        return md->formula.value_count;
    }
    const LjCoefficients *own = &md->model.pairs[pair];
    int count = 0;
    values[count++] = own->epsilon, values[count++] = own->sigma;
    if (md->pairs14) values[count++] = md->pairs14[pair].epsilon, values[count++] = md->pairs14[pair].sigma;
    values[count++] = own->cutoff;
    return count;
}

// For every pair of types, so that no rule of mixing is needed. CHARMM's pairs have no cutoffs of their own.
static void put_pair_coefficients(FILE *out, const MdProblem *md) {
    const FileCoefficients *source = &md->atoms.pair_coefficients;
    const int types = md->model.type_count;
    if (source->count == 0 || (!md->formula.file_style && !md->model.pairs)) return;
    double first[MAX_STYLE_VALUES], values[MAX_STYLE_VALUES];
    const int last = pair_values(md, 0, first) - 1;
    bool has_cutoffs = false;
    for (int64_t k = 0; k < source->count; k++) has_cutoffs |= source->rows[k].value_count > last;
    for (int pair = 0; pair < types * types; pair++)
        has_cutoffs |= values[pair_values(md, pair, values) - 1] != first[last];
    fprintf(out, "\nPairIJ Coeffs # %s\n\n",
            md->formula.values         ? md->formula.file_style
            : md->pairs14              ? "lj/charmm/coul/long"
            : md->model.coulomb.charge ? "lj/cut/coul/long"
                                       : "lj/cut");
    for (int pair = 0; pair < types * types; pair++) {
        if (pair / types > pair % types) continue;
        pair_values(md, pair, values);
        fprintf(out, "%d %d", pair / types + 1, pair % types + 1);
        for (int k = 0; k < last + (has_cutoffs && !md->pairs14); k++) fprintf(out, " %.17g", values[k]);
        fputc('\n', out);
    }
}

static void put_bonded_coefficients(FILE *out, const Atoms *atoms, int term) {
    const InteractionList *list = &atoms->topology.bonded[term];
    const BondedStyle *style = &md_bonded_terms[term]->styles[list->style];
    fprintf(out, "\n%s Coeffs # %s\n\n", md_bonded_terms[term]->title, style->name);
    for (int type = 0; type < list->type_count; type++) {
        const double *values = style_values_of(atoms, term, (uint32_t)type);
        fprintf(out, "%d", type + 1);
        for (int k = 0; k < count_parameters(style); k++) {
            if (is_in_degrees(style, k)) {
                fprintf(out, " %.15g", values[k] * 180 / M_PI); // fewer digits hide the conversion's rounding
            } else {
                fprintf(out, " %.17g", values[k]);
            }
        }
        fputc('\n', out);
    }
}

// Only the sections that the start's file had, since its deck relies on them. They hold the values that the run used.
static void put_coefficients(FILE *out, const MdProblem *md) {
    const Atoms *atoms = &md->atoms;
    put_pair_coefficients(out, md);
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        if (atoms->topology.bonded[term].count > 0 && atoms->bonded_coefficients[term].count > 0)
            put_bonded_coefficients(out, atoms, term);
    }
}

static void put_interactions(FILE *out, const Atoms *atoms, int term) {
    const InteractionList *list = &atoms->topology.bonded[term];
    if (list->count > 0) fprintf(out, "\n%ss\n\n", md_bonded_terms[term]->title);
    for (int64_t k = 0; k < list->count; k++) {
        fprintf(out, "%" PRId64 " %" PRIu32, k + 1, list->items[k].type + 1);
        for (int slot = 0; slot < bonded_atom_count(term); slot++)
            fprintf(out, " %" PRId64, atoms->id[list->items[k].atoms[slot]]);
        fputc('\n', out);
    }
}

bool md_export_lammps(const Problem *problem, const State *state, FILE *out, Error *error) {
    Frame frame;
    if (!frame_of(problem, state, &frame, error)) return false;
    const Atoms *atoms = frame.atoms;
    const Upright upright = make_upright(&frame.box);
    put_lammps_header(out, &frame, &upright.box, state->step);
    put_coefficients(out, frame.md);
    fprintf(out, "\nAtoms # %s\n\n", atom_style(&frame));
    for (int64_t i = 0; i < atoms->count; i++) {
        fprintf(out, "%" PRId64, atoms->id[i]);
        if (has_molecules(atoms)) fprintf(out, " %" PRId64, atoms->molecule ? atoms->molecule[i] : 0);
        fprintf(out, " %d", atoms->type[i] + 1);
        if (frame.charge) fprintf(out, " %.17g", frame.charge[i]);
        put_place(out, &upright, frame.position + 3 * i, frame.image + 3 * i);
        fputc('\n', out);
    }
    fputs("\nVelocities\n\n", out);
    for (int64_t i = 0; i < atoms->count; i++) {
        fprintf(out, "%" PRId64, atoms->id[i]);
        put_vector(out, frame.velocity + 3 * i);
        fputc('\n', out);
    }
    for (int term = 0; term < STYLED_TERM_COUNT; term++) put_interactions(out, atoms, term);
    return true;
}

// The columns of ASE's move_mask: none if no group is held, and three if an atom is held along only some axes.
static int mask_width(const MdModel *model) {
    if (model->surroundings.held_group_count == 0) return 0;
    for (int64_t i = 0; i < model->atom_count; i++) {
        for (int axis = 1; axis < box_dimensions(&model->box); axis++) {
            if (md_is_held(model, i, axis) != md_is_held(model, i, 0)) return 3;
        }
    }
    return 1;
}

// Velocities are there twice: in the deck's units, and as the `momenta` that ASE takes in its own. Other programs take
// a column named `velo` to be in angstrom/fs, so in metal units it has another name. A reader takes one mass for each
// type, so masses by atom are left out.
bool md_export_xyz(const Problem *problem, const State *state, FILE *out, Error *error) {
    Frame frame;
    if (!frame_of(problem, state, &frame, error)) return false;
    const Atoms *atoms = frame.atoms;
    const double *e = frame.box.edges, *origin = frame.box.origin;
    fprintf(out, "%" PRId64 "\nLattice=\"%.17g 0 0 %.17g %.17g 0 %.17g %.17g %.17g\" Origin=\"%.17g %.17g %.17g\" ",
            atoms->count, e[BOX_LX], e[BOX_XY], e[BOX_LY], e[BOX_XZ], e[BOX_YZ], e[BOX_LZ], origin[0], origin[1],
            origin[2]);
    fprintf(out, "Properties=type:I:1:pos:R:3:%s:R:3%s%s%s:id:I:1:image:I:3",
            strcmp(frame.md->units->time, "ps") == 0 ? "velocities" : "velo",
            atoms->own_mass ? "" : ":momenta:R:3:masses:R:1", frame.charge ? ":initial_charges:R:1" : "",
            atoms->molecule ? ":molecule:I:1" : "");
    const int mask_columns = mask_width(&frame.md->model);
    if (mask_columns > 0) fprintf(out, ":move_mask:L:%d", mask_columns);
    const bool *is_open = frame.box.is_open;
    fprintf(out, " pbc=\"%c %c %c\" step=%" PRId64 " units=%s%s", "TF"[is_open[0]], "TF"[is_open[1]], "TF"[is_open[2]],
            state->step, frame.md->units->name, frame.box.is_flat ? " dimensions=2" : "");
    if (has_bonds(&atoms->topology)) // so that no reader loses them unawares
        fprintf(out, " bonds=%" PRId64, atoms->topology.bonded[BONDED_BOND].count);
    if (atoms->own_mass) fputs(" program=deckhand", out); // other exports are known by their momenta
    fputc('\n', out);
    for (int64_t i = 0; i < atoms->count; i++) {
        const double mass = atoms->mass[atoms->type[i]], *velocity = frame.velocity + 3 * i,
                     scale = mass / frame.md->units->velocity_of_ase;
        const int32_t *image = frame.image + 3 * i;
        fprintf(out, "%d", atoms->type[i] + 1);
        put_vector(out, frame.position + 3 * i);
        put_vector(out, velocity);
        if (!atoms->own_mass) {
            put_vector(out, (double[]){scale * velocity[0], scale * velocity[1], scale * velocity[2]});
            fprintf(out, " %.17g", mass);
        }
        if (frame.charge) fprintf(out, " %.17g", frame.charge[i]);
        if (atoms->molecule) fprintf(out, " %" PRId64, atoms->molecule[i]);
        fprintf(out, " %" PRId64 " %d %d %d", atoms->id[i], image[0], image[1], image[2]);
        for (int axis = 0; axis < mask_columns; axis++)
            fprintf(out, " %c", "TF"[md_is_held(&frame.md->model, i, axis)]);
        fputc('\n', out);
    }
    return true;
}
