// From the molecules of a GROMACS topology to Atoms. GROMACS has a half in its harmonic terms, and Deckhand has none.
#include "solvers/md/formats/gromacs/top.h"

#include "kernels/md/terms/cmap.h"
#include "kernels/md/terms/dihedral.h"
#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include "solvers/md/formats/builder.h"
#include <inttypes.h>
#include <string.h>

// In kcal/mol angstrom per squared charge, from CODATA 2018.
#define GROMACS_COULOMB_CONSTANT 332.0637132992

#define RADIANS (M_PI / 180)
#define PER_ANGLE (0.5 / KJ_PER_KCAL)
#define PER_LENGTH (0.5 / KJ_PER_KCAL / (ANGSTROM_PER_NM * ANGSTROM_PER_NM))

// A line of a molecule, with the system's atoms and its parameters.
typedef struct {
    Top *top;
    Builder *builder;
    const TopMolecule *molecule;
    const TopLine *line;
    uint32_t atoms[MAX_BONDED_ATOMS];
    const double *values;
    TopType *type; // that they come from, or NULL
} Term;

#define PARAMETERS(...) ((double[MAX_TERM_PARAMETERS]){__VA_ARGS__})
#define REFUSE_TERM(term, ...) FAIL_AT_PLACE((term)->line->parameters.place, (term)->top->error, __VA_ARGS__)

static const TopAtomType *type_at(const Term *term, int slot) {
    return term->molecule->atoms[term->line->atoms[slot]].type;
}

static bool add_bond(const Term *term) {
    const double *v = term->values;
    add_interaction(term->builder, BONDED_BOND, term->atoms, PARAMETERS(v[1] * PER_LENGTH, v[0] * ANGSTROM_PER_NM));
    return (v[0] >= 0 && v[1] >= 0) || REFUSE_TERM(term, "a bond's length and stiffness cannot be negative");
}

// Listed parameters are not scaled. Generated ones are.
static bool add_pair(const Term *term) {
    const Top *top = term->top;
    double lj[2];
    if (term->values) convert_lj(top, term->values, lj);
    if (!term->values) combine_lj(top, type_at(term, 0), type_at(term, 1), lj);
    const double scale = term->values ? 1 : top->fudge_lj;
    add_pair_14(term->builder, term->atoms, scale * lj[0], scale * lj[1], top->fudge_qq);
    return isfinite(lj[0] + lj[1]) || REFUSE_TERM(term, "this pair's Lennard-Jones parameters are not finite");
}

static bool add_angle(const Term *term) {
    const double *v = term->values;
    add_interaction(term->builder, BONDED_ANGLE, term->atoms, PARAMETERS(v[1] * PER_ANGLE, v[0] * RADIANS));
    if (term->line->function == 5 && v[3] != 0) {
        add_interaction(term->builder, BONDED_UREY_BRADLEY, (uint32_t[]){term->atoms[0], term->atoms[2]},
                        PARAMETERS(v[3] * PER_LENGTH, v[2] * ANGSTROM_PER_NM));
    }
    return true;
}

static bool add_periodic(const Term *term) {
    const double *v = term->values;
    if (v[2] != rint(v[2]) || fabs(v[2]) > MAX_MULTIPLICITY)
        return REFUSE_TERM(term, "the multiplicity must be a whole number up to %d, not %g", MAX_MULTIPLICITY, v[2]);
    if (v[1] != 0) {
        add_interaction(term->builder, term->line->function == 4 ? BONDED_IMPROPER : BONDED_DIHEDRAL, term->atoms,
                        PARAMETERS([TORSION_FORM] = TORSION_PERIODIC, [TORSION_K] = v[1] / KJ_PER_KCAL,
                                   [TORSION_PHASE] = v[0] * RADIANS, [TORSION_MULTIPLICITY] = v[2]));
    }
    return true;
}

static bool add_harmonic_improper(const Term *term) {
    add_interaction(term->builder, BONDED_IMPROPER, term->atoms,
                    PARAMETERS([TORSION_FORM] = TORSION_HARMONIC, [TORSION_K] = term->values[1] * PER_ANGLE,
                               [TORSION_PHASE] = term->values[0] * RADIANS));
    return true;
}

static bool add_series(const Term *term) {
    const bool is_fourier = term->line->function == 5;
    double parameters[MAX_TERM_PARAMETERS] = {[TORSION_FORM] = is_fourier ? TORSION_OPLS : TORSION_RYCKAERT_BELLEMANS};
    bool is_zero = true;
    for (int k = 0; k < (is_fourier ? 4 : 6); k++) {
        parameters[TORSION_SERIES + k] = term->values[k] / KJ_PER_KCAL;
        is_zero &= term->values[k] == 0;
    }
    if (!is_zero) add_interaction(term->builder, BONDED_DIHEDRAL, term->atoms, parameters);
    return true;
}

static bool add_cmap(const Term *term) {
    TopType *type = term->type;
    if (type->grid_first < 0)
        type->grid_first = add_cmap_grid(term->builder, type->grid_size, type->grid, 1 / KJ_PER_KCAL);
    add_interaction(term->builder, BONDED_CMAP, term->atoms,
                    PARAMETERS([CMAP_SIZE] = type->grid_size, [CMAP_FIRST] = type->grid_first));
    return true;
}

// The line names the oxygen, which its hydrogens follow, and gives the O-H and H-H distances.
static bool add_settle(const Term *term) {
    Atoms *atoms = term->builder->atoms;
    Topology *topology = &atoms->topology;
    const uint32_t oxygen = term->atoms[0];
    const double bond = term->values[0] * ANGSTROM_PER_NM, angle = 2 * asin(term->values[1] / term->values[0] / 2);
    if (term->line->atoms[0] + 2 >= term->molecule->atom_count ||
        atoms->own_mass[oxygen + 1] != atoms->own_mass[oxygen + 2])
        return REFUSE_TERM(term, "two hydrogens of one mass must follow this oxygen");
    if (!(bond > 0 && angle > 0 && angle < M_PI)) return REFUSE_TERM(term, "these distances make no triangle");
    if (topology->water_count > 0 && (bond != topology->water_bond || angle != topology->water_angle))
        return REFUSE_TERM(term,
                           "an earlier [ settles ] has other distances, and only one shape of water is supported");
    topology->water_bond = bond;
    topology->water_angle = angle;
    add_rigid_water(term->builder, (RigidWater){.atoms = {oxygen, oxygen + 1, oxygen + 2}});
    return true;
}

static bool add_site(const Term *term) {
    const uint32_t *atoms = term->atoms;
    add_virtual_site(
        term->builder,
        (VirtualSite){.atom = atoms[0], .parents = {atoms[1], atoms[2], atoms[3]}, .weight = term->values[0]});
    return (term->values[0] == term->values[1] && term->molecule->atom_count == 4) ||
           REFUSE_TERM(term, "the only virtual site that is supported is that of a four-site water, with a = b");
}

static bool add_restraint(const Term *term) {
    const double *v = term->values;
    if (v[0] != 0 || v[1] != 0 || v[2] != 0)
        add_interaction(term->builder, BONDED_RESTRAINT, term->atoms,
                        PARAMETERS(v[0] * PER_LENGTH, v[1] * PER_LENGTH, v[2] * PER_LENGTH));
    return (v[0] >= 0 && v[1] >= 0 && v[2] >= 0) || REFUSE_TERM(term, "a restraint's stiffness cannot be negative");
}

typedef struct {
    TopKind kind;
    int function, count;
    const char *layout;
    bool (*add)(const Term *term);
} Form;

static const Form forms[] = {
    {.kind = TOP_BOND, .function = 1, .count = 2, .layout = "b0 kb", .add = add_bond},
    {.kind = TOP_PAIR, .function = 1, .count = 2, .layout = "V W", .add = add_pair},
    {.kind = TOP_ANGLE, .function = 1, .count = 2, .layout = "theta0 k", .add = add_angle},
    {.kind = TOP_ANGLE, .function = 5, .count = 4, .layout = "theta0 k r13 kUB", .add = add_angle},
    {.kind = TOP_DIHEDRAL, .function = 1, .count = 3, .layout = "phase k multiplicity", .add = add_periodic},
    {.kind = TOP_DIHEDRAL, .function = 2, .count = 2, .layout = "xi0 k", .add = add_harmonic_improper},
    {.kind = TOP_DIHEDRAL, .function = 3, .count = 6, .layout = "C0 to C5", .add = add_series},
    {.kind = TOP_DIHEDRAL, .function = 4, .count = 3, .layout = "phase k multiplicity", .add = add_periodic},
    {.kind = TOP_DIHEDRAL, .function = 5, .count = 4, .layout = "C1 to C4", .add = add_series},
    {.kind = TOP_DIHEDRAL, .function = 9, .count = 3, .layout = "phase k multiplicity", .add = add_periodic},
    {.kind = TOP_CMAP, .function = 1, .count = 0, .layout = "none", .add = add_cmap},
    {.kind = TOP_SETTLE, .function = 1, .count = 2, .layout = "dOH dHH", .add = add_settle},
    {.kind = TOP_SITE, .function = 1, .count = 2, .layout = "a b", .add = add_site},
    {.kind = TOP_RESTRAINT, .function = 1, .count = 3, .layout = "kx ky kz", .add = add_restraint},
};

static const char *const section_names[] = {[TOP_BOND] = "bonds",          [TOP_PAIR] = "pairs",
                                            [TOP_ANGLE] = "angles",        [TOP_DIHEDRAL] = "dihedrals",
                                            [TOP_CMAP] = "cmap",           [TOP_SETTLE] = "settles",
                                            [TOP_SITE] = "virtual_sites3", [TOP_RESTRAINT] = "position_restraints"};

static bool find_form(const Term *term, const Form **found) {
    const TopLine *line = term->line;
    Label supported = {""};
    for (const Form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (form->kind != line->kind) continue;
        *found = form;
        if (form->function == line->function) return true;
        text_append(supported.text, sizeof supported.text, "%s%d", supported.text[0] ? ", " : "", form->function);
    }
    return REFUSE_TERM(
        term, "function %d of [ %s ] is not supported%s; Deckhand has %s", line->function, section_names[line->kind],
        line->function == 2 && (line->kind == TOP_BOND || line->kind == TOP_ANGLE) ? " (it is GROMOS's)" : "",
        supported.text);
}

// Any values of state B follow those of state A, and may only repeat them.
static bool use_values(Term *term, const Form *form, const TopValues *given) {
    const int count = form->count, extra = given->count - count;
    if (extra != 0 && extra != count && !(form->add == add_periodic && extra == 2)) {
        return FAIL_AT_PLACE(given->place, term->top->error, "this line has %d parameters, but function %d takes: %s",
                             given->count, form->function, form->layout);
    }
    for (int k = 0; k < extra; k++) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no form's count is negative
        if (given->values[count + k] != given->values[k])
            return FAIL_AT_PLACE(given->place, term->top->error,
                                 "this line has a state B, and free-energy topologies are not supported");
    }
    term->values = given->values;
    return form->add(term);
}

static bool refuse_missing_type(const Term *term) {
    const TopLine *line = term->line;
    Label types = {""};
    for (int slot = 0; slot < top_atom_count(line->kind); slot++)
        text_append(types.text, sizeof types.text, " %s", type_at(term, slot)->name);
    if (line->kind == TOP_CMAP)
        text_append(types.text, sizeof types.text, " in %s", term->molecule->atoms[line->atoms[2]].names.residue.text);
    return REFUSE_TERM(term,
                       "this line of [ %s ] has no parameters, and the force field has none of function %d for the "
                       "atom types%s",
                       section_names[line->kind], line->function, types.text);
}

static bool suits_residues(const Term *term, const TopType *type) {
    bool suits = true;
    for (int slot = 0; slot < top_atom_count(TOP_CMAP); slot++) {
        const char *wanted = type->residues[slot].text;
        suits &= strcmp(wanted, "*") == 0 ||
                 strcmp(wanted, term->molecule->atoms[term->line->atoms[slot]].names.residue.text) == 0;
    }
    return suits;
}

// Pairs are looked up by the atoms' types, and the others by their bonded types.
static bool add_term(Term *term) {
    const TopLine *line = term->line;
    const Form *form = NULL;
    if (!find_form(term, &form)) return false;
    if (line->parameters.count > 0 || line->kind > TOP_CMAP) return use_values(term, form, &line->parameters);
    int32_t names[MAX_BONDED_ATOMS] = {0};
    for (int slot = 0; slot < top_atom_count(line->kind); slot++)
        names[slot] = line->kind == TOP_PAIR ? type_at(term, slot)->own_name : type_at(term, slot)->bonded_name;
    term->type = find_top_type(term->top, line->kind, line->function, names);
    while (line->kind == TOP_CMAP && term->type && !suits_residues(term, term->type)) term->type = term->type->next;
    if (line->kind == TOP_CMAP && term->type) return add_cmap(term);
    if (!term->type)
        return line->kind == TOP_PAIR && term->top->generates_pairs ? add_pair(term) : refuse_missing_type(term);
    for (; term->type; term->type = term->type->next) {
        if (!use_values(term, form, &term->type->parameters)) return false;
    }
    return true;
}

// Excludes the pairs that are within nrexcl bonds, by a walk outwards from each atom.
static bool exclude_neighbours(const Top *top, Builder *builder, const TopMolecule *molecule, uint32_t first) {
    enum { MAX_WITHIN_REACH = 4096 };
    const int64_t count = molecule->atom_count;
    Arena scratch = {0};
    // Each end of each bond is in a linked list of its atom's. End e, from 2, is slot e % 2 of line e / 2 - 1.
    int64_t *head = ARENA_NEW(&scratch, int64_t, count),
            *next = ARENA_NEW(&scratch, int64_t, 2 * molecule->line_count + 2);
    uint32_t *queue = ARENA_NEW(&scratch, uint32_t, count), *visitor = ARENA_NEW(&scratch, uint32_t, count);
    bool ok = arena_ok(&scratch, top->error);
    for (int64_t end = 2; ok && end < 2 * molecule->line_count + 2; end++) {
        const TopLine *line = &molecule->lines[end / 2 - 1];
        if (line->kind != TOP_BOND) continue;
        next[end] = head[line->atoms[end % 2]];
        head[line->atoms[end % 2]] = end;
    }
    for (uint32_t start = 0; ok && start < count; start++) {
        int64_t done = 0, length = 1;
        queue[0] = start;
        visitor[start] = start + 1;
        for (int depth = 0; depth < molecule->exclusion_depth; depth++) {
            for (const int64_t shell_end = length; done < shell_end; done++) {
                for (int64_t end = head[queue[done]]; end > 0; end = next[end]) {
                    const uint32_t other = molecule->lines[end / 2 - 1].atoms[1 - end % 2];
                    if (visitor[other] == start + 1) continue;
                    visitor[other] = start + 1;
                    queue[length++] = other;
                    if (other > start) add_exclusion(builder, first + start, first + other);
                }
            }
        }
        ok = length <= MAX_WITHIN_REACH ||
             FAIL(top->error, "an atom of the molecule type %s has over %d others within nrexcl bonds", molecule->name,
                  MAX_WITHIN_REACH);
    }
    arena_free(&scratch);
    return ok;
}

static bool add_terms(Top *top, Builder *builder, const TopMolecule *molecule, uint32_t first) {
    for (int64_t k = 0; k < molecule->line_count; k++) {
        Term term = {.top = top, .builder = builder, .molecule = molecule, .line = &molecule->lines[k]};
        for (int slot = 0; slot < MAX_BONDED_ATOMS; slot++) term.atoms[slot] = first + term.line->atoms[slot];
        if (term.line->kind == TOP_EXCLUSION) {
            add_exclusion(builder, term.atoms[0], term.atoms[1]);
        } else if (!add_term(&term)) {
            return false;
        }
    }
    return exclude_neighbours(top, builder, molecule, first);
}

// The system so far.
typedef struct {
    int64_t atom_count, molecule_count;
    int32_t last_residue;
    const TopAtomType *types[MD_MAX_TYPES];
} Progress;

// As in GROMACS, molecules of one residue are numbered on from the last, and longer ones keep their own numbers.
static bool add_atoms(Top *top, Builder *builder, const TopBlock *block, Progress *progress) {
    Atoms *atoms = builder->atoms;
    const TopMolecule *molecule = block->molecule;
    const TopAtom *end = molecule->atoms + molecule->atom_count;
    const bool is_one_residue = molecule->atoms[0].names.residue_number == end[-1].names.residue_number;
    const char *name = arena_format(builder->arena, "%s", molecule->name);
    for (int64_t copy = 0; copy < block->count; copy++) {
        progress->molecule_count++;
        progress->last_residue += is_one_residue;
        for (const TopAtom *atom = molecule->atoms; atom < end; atom++) {
            if (atom->type->index < 0 && atoms->type_count == MD_MAX_TYPES)
                return FAIL_AT_PLACE(block->place, top->error, "the system uses more than %d atom types", MD_MAX_TYPES);
            if (atom->type->index < 0) progress->types[atom->type->index = atoms->type_count++] = atom->type;
            const int64_t i = progress->atom_count++;
            AtomNames *names = &builder->names[i];
            *names = atom->names;
            names->molecule = name;
            if (is_one_residue) names->residue_number = progress->last_residue;
            if (names->residue_number > progress->last_residue) progress->last_residue = names->residue_number;
            atoms->type[i] = atom->type->index;
            atoms->charge[i] = atom->charge;
            atoms->own_mass[i] = atom->mass;
            atoms->is_hydrogen[i] = atom->mass > 0 && (names->atomic_number > 0 ? names->atomic_number == 1
                                                                                : is_hydrogen_name(names->atom.text));
            atoms->molecule[i] = progress->molecule_count;
        }
    }
    return true;
}

static bool add_pair_table(const Top *top, const Progress *progress, Arena *arena, Atoms *atoms) {
    const int count = atoms->type_count;
    double *repulsion = ARENA_NEW(arena, double, (int64_t)count *count),
           *dispersion = ARENA_NEW(arena, double, (int64_t)count *count);
    const char **names = atoms->type_names = ARENA_NEW(arena, const char *, count);
    if (!arena_ok(arena, top->error)) return false;
    for (int a = 0; a < count && progress->types[a]; a++) {
        names[a] = arena_format(arena, "%s", progress->types[a]->name);
        for (int b = 0; b < count; b++) {
            double lj[2];
            combine_lj(top, progress->types[a], progress->types[b], lj);
            repulsion[a * count + b] = lj[0];
            dispersion[a * count + b] = lj[1];
        }
    }
    atoms->force_field = (FileForceField){.format = "GROMACS",
                                          .repulsion = repulsion,
                                          .dispersion = dispersion,
                                          .coulomb_constant = GROMACS_COULOMB_CONSTANT,
                                          .tail = TAIL_GROMACS};
    return true;
}

static bool build(Top *top, int64_t most_atoms, Arena *arena, Atoms *atoms) {
    const char *path = setting_text(top->group, "topology");
    double count = 0;
    char listed[300] = "";
    for (const TopBlock *block = top->blocks; block < top->blocks + top->block_count; block++) {
        count += (double)block->count * (double)block->molecule->atom_count;
        text_append(listed, sizeof listed, "%s%" PRId64 " %s of %" PRId64, listed[0] ? ", " : "", block->count,
                    block->molecule->name, block->molecule->atom_count);
    }
    setting_reading(top->group, "the molecules, and the atoms of each: %s", listed);
    if (count > (double)most_atoms) {
        return FAIL_AT_PLACE(top->blocks[0].place, top->error,
                             "[ molecules ] adds up to %.0f atoms (%s), but md.atoms.file has %" PRId64
                             "; correct the counts",
                             count, listed, most_atoms);
    }
    Builder builder;
    Progress progress = {0};
    if (!start_building(&builder, count, atoms, arena, top->scratch, top->error)) return false;
    for (const TopBlock *block = top->blocks; block < top->blocks + top->block_count; block++) {
        const Topology before = atoms->topology;
        const uint32_t first = (uint32_t)progress.atom_count;
        if (!add_atoms(top, &builder, block, &progress) || !add_terms(top, &builder, block->molecule, first) ||
            !repeat_additions(&builder, &before, (uint32_t)block->molecule->atom_count, block->count - 1, top->error))
            return false;
    }
    return add_pair_table(top, &progress, arena, atoms) && finish_building(&builder, path, top->error);
}

bool atoms_from_top(const Setting *group, int64_t most_atoms, Arena *arena, Atoms *atoms, Error *error) {
    Arena scratch = {0};
    Top top = {.group = group, .scratch = &scratch, .error = error};
    const bool ok = preprocessor_open(&top.input, group, false, &scratch, error) && read_top(&top) &&
                    build(&top, most_atoms, arena, atoms);
    preprocessor_close(&top.input);
    arena_free(&scratch);
    return ok;
}

bool find_top_includes(Setting *group, Arena *arena, Error *error) {
    Arena scratch = {0};
    Preprocessor input;
    bool ok = preprocessor_open(&input, group, true, &scratch, error);
    while (ok && input.line) ok = preprocessor_next(&input, error);
    if (ok && setting_find(group, "includes")) setting_remove(setting_find(group, "includes"));
    Setting *list = ok && input.include_count > 0 ? setting_resolve(arena, group, "includes", NULL) : NULL;
    for (int k = 0; list && k < input.include_count; k++) {
        const char *path = arena_format(arena, "%s", input.includes[k]);
        if (path) setting_resolve(arena, list, NULL, path);
    }
    preprocessor_close(&input);
    arena_free(&scratch);
    return ok && arena_ok(arena, error);
}
