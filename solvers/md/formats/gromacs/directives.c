// The sections of a topology, and the lines of those that describe molecules.
#include "solvers/md/formats/gromacs/top.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/fields.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum {
    READ_NOTHING,
    READ_DEFAULTS,
    READ_ATOM_TYPE,
    READ_TYPE,
    READ_CMAP_TYPE,
    READ_MOLECULE_TYPE,
    READ_BLOCK,
    // The rest belong to a molecule type.
    READ_ATOM,
    READ_TERM,
    READ_EXCLUSIONS,
    READ_UNSUPPORTED,
} Action;

typedef struct {
    const char *name;
    Action action;
    TopKind kind;
} Directive;

// Constraints are refused, so their types have no use. GROMACS itself passes over the sections of implicit solvent.
static const Directive directives[] = {
    {.name = "defaults", .action = READ_DEFAULTS},
    {.name = "atomtypes", .action = READ_ATOM_TYPE},
    {.name = "bondtypes", .action = READ_TYPE, .kind = TOP_BOND},
    {.name = "pairtypes", .action = READ_TYPE, .kind = TOP_PAIR},
    {.name = "angletypes", .action = READ_TYPE, .kind = TOP_ANGLE},
    {.name = "dihedraltypes", .action = READ_TYPE, .kind = TOP_DIHEDRAL},
    {.name = "nonbond_params", .action = READ_TYPE, .kind = TOP_NONBONDED},
    {.name = "cmaptypes", .action = READ_CMAP_TYPE},
    {.name = "constrainttypes", .action = READ_NOTHING},
    {.name = "implicit_genborn_params", .action = READ_NOTHING},
    {.name = "implicit_surface_params", .action = READ_NOTHING},
    {.name = "moleculetype", .action = READ_MOLECULE_TYPE},
    {.name = "atoms", .action = READ_ATOM},
    {.name = "bonds", .action = READ_TERM, .kind = TOP_BOND},
    {.name = "pairs", .action = READ_TERM, .kind = TOP_PAIR},
    {.name = "angles", .action = READ_TERM, .kind = TOP_ANGLE},
    {.name = "dihedrals", .action = READ_TERM, .kind = TOP_DIHEDRAL},
    {.name = "cmap", .action = READ_TERM, .kind = TOP_CMAP},
    {.name = "settles", .action = READ_TERM, .kind = TOP_SETTLE},
    {.name = "virtual_sites3", .action = READ_TERM, .kind = TOP_SITE},
    {.name = "dummies3", .action = READ_TERM, .kind = TOP_SITE},
    {.name = "position_restraints", .action = READ_TERM, .kind = TOP_RESTRAINT},
    {.name = "exclusions", .action = READ_EXCLUSIONS},
    {.name = "system", .action = READ_NOTHING},
    {.name = "molecules", .action = READ_BLOCK},
};

static const char *const unsupported_directives[] = {"constraints",
                                                     "pairs_nb",
                                                     "virtual_sites1",
                                                     "virtual_sites2",
                                                     "virtual_sites4",
                                                     "virtual_sitesn",
                                                     "dummies1",
                                                     "dummies2",
                                                     "dummies4",
                                                     "dummiesn",
                                                     "polarization",
                                                     "water_polarization",
                                                     "thole_polarization",
                                                     "distance_restraints",
                                                     "dihedral_restraints",
                                                     "orientation_restraints",
                                                     "angle_restraints",
                                                     "angle_restraints_z"};

int top_atom_count(TopKind kind) {
    static const int counts[] = {[TOP_BOND] = 2,      [TOP_PAIR] = 2,     [TOP_ANGLE] = 3, [TOP_DIHEDRAL] = 4,
                                 [TOP_CMAP] = 5,      [TOP_SETTLE] = 1,   [TOP_SITE] = 4,  [TOP_RESTRAINT] = 1,
                                 [TOP_EXCLUSION] = 2, [TOP_NONBONDED] = 2};
    return counts[kind];
}

bool top_expect(Top *top, int least, const char *layout) {
    return top->field_count >= least || REFUSE_LINE(top, "this line is too short; it should have: %s", layout);
}

bool top_real(Top *top, int field, const char *what, double *value) {
    const char *text = top->fields[field];
    return parse_real(text, value) ||
           REFUSE_LINE(top, "%s must be a finite number, not \"%.60s\"%s", what, text,
                       isalpha((unsigned char)text[0]) ? "; if that is a macro, set it in md.atoms.defines" : "");
}

bool top_integer(Top *top, int field, const char *what, int64_t least, int64_t most, int64_t *value) {
    return (parse_integer(top->fields[field], value) && *value >= least && *value <= most) ||
           REFUSE_LINE(top, "%s must be an integer from %" PRId64 " to %" PRId64 ", not \"%.60s\"", what, least, most,
                       top->fields[field]);
}

bool top_values(Top *top, int first_field, TopValues *values) {
    *values = (TopValues){.place = top->input.place};
    if (top->field_count - first_field > MAX_TOP_VALUES)
        return REFUSE_LINE(top, "this line has more than %d parameters; a comment starts with ;", MAX_TOP_VALUES);
    for (int field = first_field; field < top->field_count; field++) {
        if (!top_real(top, field, "a parameter", &values->values[values->count++])) return false;
    }
    return true;
}

// Keeps the error for when the system turns out to have this molecule.
static bool defer_refusal(Top *top) {
    if (!top->molecule->refusal) top->molecule->refusal = arena_format(top->scratch, "%s", top->error->message);
    return true;
}

static bool read_molecule_type(Top *top) {
    int64_t depth = 0;
    if (!top_expect(top, 2, "name nrexcl") || !top_integer(top, 1, "nrexcl", 0, MAX_NREXCL, &depth)) return false;
    const char *name = top->fields[0];
    if (dictionary_get(top->molecules, name, strlen(name)))
        return REFUSE_LINE(top, "the molecule type %.60s is defined twice; is its file included twice?", name);
    TopMolecule *molecule = ARENA_NEW(top->scratch, TopMolecule, 1);
    if (!molecule) return FAIL_ARENA(top->scratch, top->error);
    *molecule = (TopMolecule){
        .name = arena_format(top->scratch, "%s", name), .exclusion_depth = (int)depth, .earlier = top->molecule};
    dictionary_put(top->molecules, name, strlen(name), top->molecule = molecule);
    return true;
}

// State B may only repeat state A.
static bool check_atom(Top *top, const TopAtom *atom) {
    enum { TYPE_B = 8, CHARGE_B, MASS_B };
    double charge = top->field_count > TYPE_B ? atom->type->charge : atom->charge;
    double mass = top->field_count > TYPE_B ? atom->type->mass : atom->mass;
    if ((top->field_count > CHARGE_B && !top_real(top, CHARGE_B, "the charge of state B", &charge)) ||
        (top->field_count > MASS_B && !top_real(top, MASS_B, "the mass of state B", &mass)))
        return false;
    if ((top->field_count > TYPE_B && strcmp(top->fields[TYPE_B], atom->type->name) != 0) || charge != atom->charge ||
        mass != atom->mass)
        return REFUSE_LINE(top, "this atom has a state B, and free-energy topologies are not supported");
    return strchr("AVD", atom->type->particle) ||
           REFUSE_LINE(top, "the type %.60s has ptype %c; shells and Drude particles are not supported",
                       atom->type->name, atom->type->particle);
}

static bool read_atom(Top *top) {
    enum { NUMBER, TYPE, RESIDUE_NUMBER, RESIDUE, NAME, CHARGE = 6, MASS };
    TopMolecule *molecule = top->molecule;
    int64_t number = 0;
    if (!top_expect(top, NAME + 1, "nr type resnr residue atom cgnr [charge [mass]]") ||
        !top_integer(top, NUMBER, "the atom's number", 1, MD_MAX_ATOMS, &number))
        return false;
    if (number != molecule->atom_count + 1)
        return REFUSE_LINE(top, "atoms are numbered in order, so this must be atom %" PRId64, molecule->atom_count + 1);
    TopAtomType *type = dictionary_get(top->atom_types, top->fields[TYPE], strlen(top->fields[TYPE]));
    if (!type) return REFUSE_LINE(top, "no [ atomtypes ] before this line has the type %.60s", top->fields[TYPE]);
    const long residue = strtol(top->fields[RESIDUE_NUMBER], NULL, 10); // it may end in an insertion code
    TopAtom atom = {.type = type,
                    .names = {.atom = make_name(top->fields[NAME]),
                              .residue = make_name(top->fields[RESIDUE]),
                              .residue_number = (int32_t)(residue % MD_MAX_ATOMS),
                              .atomic_number = type->atomic_number},
                    .charge = type->charge,
                    .mass = type->mass};
    if ((top->field_count > CHARGE && !top_real(top, CHARGE, "the charge", &atom.charge)) ||
        (top->field_count > MASS && !top_real(top, MASS, "the mass", &atom.mass)))
        return false;
    molecule->atoms = arena_extend(top->scratch, molecule->atoms, molecule->atom_count, sizeof atom);
    if (!arena_ok(top->scratch, top->error)) return false;
    molecule->atoms[molecule->atom_count++] = atom;
    return check_atom(top, &atom) || defer_refusal(top);
}

static bool read_atom_number(Top *top, int field, uint32_t *atom) {
    int64_t number = 0;
    const bool ok = top_integer(top, field, "an atom of this molecule", 1, top->molecule->atom_count, &number);
    if (ok) *atom = (uint32_t)(number - 1);
    return ok;
}

static bool add_line(Top *top, const TopLine *line) {
    TopMolecule *molecule = top->molecule;
    molecule->lines = arena_extend(top->scratch, molecule->lines, molecule->line_count, sizeof *line);
    if (!arena_ok(top->scratch, top->error)) return false;
    molecule->lines[molecule->line_count++] = *line;
    return true;
}

static bool read_term(Top *top, TopKind kind) {
    const int count = top_atom_count(kind);
    TopLine line = {.kind = kind};
    int64_t function = 1;
    if (!top_expect(top, count, "the atoms' numbers, a function and any parameters")) return false;
    for (int slot = 0; slot < count; slot++) {
        if (!read_atom_number(top, slot, &line.atoms[slot])) return false;
        for (int earlier = 0; earlier < slot; earlier++) {
            if (line.atoms[earlier] == line.atoms[slot]) return REFUSE_LINE(top, "this line names an atom twice");
        }
    }
    if ((top->field_count > count && !top_integer(top, count, "the function", 1, 99, &function)) ||
        !top_values(top, count + 1, &line.parameters))
        return false;
    line.function = (int)function;
    order_as_leap(top, &line);
    return add_line(top, &line);
}

// The first atom is excluded from each of the others, of which there may be any number.
static bool read_exclusions(Top *top) {
    TopLine line = {.kind = TOP_EXCLUSION, .function = 1};
    char *rest = NULL;
    for (int slot = 0; (top->fields[0] = strtok_r(slot == 0 ? top->input.line : NULL, " \t", &rest)); slot = 1) {
        if (!read_atom_number(top, 0, &line.atoms[slot]) || (slot == 1 && !add_line(top, &line))) return false;
    }
    return true;
}

// Letter case matters only if it tells two types apart.
static const TopMolecule *find_molecule(const Top *top, const char *name) {
    const TopMolecule *exact = dictionary_get(top->molecules, name, strlen(name)), *similar = NULL;
    for (const TopMolecule *other = top->molecule; !exact && other; other = other->earlier) {
        if (strcasecmp(other->name, name) != 0) continue;
        if (similar) return NULL;
        similar = other;
    }
    return exact ? exact : similar;
}

static bool read_block(Top *top) {
    TopBlock block = {.molecule = find_molecule(top, top->fields[0]), .place = top->input.place};
    if (!top_expect(top, 2, "name count") || !top_integer(top, 1, "the count", 0, MD_MAX_ATOMS, &block.count))
        return false;
    if (!block.molecule)
        return REFUSE_LINE(top, "there is no molecule type %.60s; is the #include of its .itp missing?",
                           top->fields[0]);
    if (block.count == 0) return true;
    if (block.molecule->refusal) return FAIL(top->error, "%s", block.molecule->refusal);
    if (block.molecule->atom_count == 0)
        return REFUSE_LINE(top, "the molecule type %.60s has no atoms", top->fields[0]);
    top->blocks = arena_extend(top->scratch, top->blocks, top->block_count, sizeof block);
    if (!arena_ok(top->scratch, top->error)) return false;
    top->blocks[top->block_count++] = block;
    return true;
}

// GROMACS heeds neither letter case, hyphens nor underscores.
static bool is_directive(const char *written, const char *name) {
    for (;; written++, name++) {
        written += strspn(written, "-_ \t");
        name += strspn(name, "_");
        if (tolower((unsigned char)*written) != *name || !*name) return !*written && !*name;
    }
}

static bool start_section(Top *top, char *name, Directive *section) {
    if (!strchr(name, ']')) return REFUSE_LINE(top, "this section's name has no closing bracket");
    size_t length = strcspn(name, "]");
    while (length > 0 && isblank((unsigned char)name[length - 1])) length--;
    name[length] = '\0';
    *section = (Directive){0};
    for (int k = 0; k < COUNT_OF(directives); k++) {
        if (is_directive(name, directives[k].name)) *section = directives[k];
    }
    for (int k = 0; k < COUNT_OF(unsupported_directives); k++) {
        if (is_directive(name, unsupported_directives[k]))
            *section = (Directive){.name = unsupported_directives[k], .action = READ_UNSUPPORTED};
    }
    if (!section->name) return REFUSE_LINE(top, "the section [ %.60s ] is not supported", name);
    if (section->action != READ_DEFAULTS && top->combination_rule == 0)
        return REFUSE_LINE(top, "[ %s ] comes before any [ defaults ]; include the force field first", section->name);
    return section->action < READ_ATOM || top->molecule ||
           REFUSE_LINE(top, "[ %s ] comes before any [ moleculetype ]", section->name);
}

static bool read_line(Top *top, const Directive *section) {
    if (section->action == READ_NOTHING) return true;
    if (section->action == READ_CMAP_TYPE) return read_cmap_type(top);
    if (section->action == READ_EXCLUSIONS) return read_exclusions(top);
    top->field_count = (int)min_int64(split_fields(top->input.line, top->fields, MAX_TOP_FIELDS), MAX_TOP_FIELDS);
    if (!top_expect(top, 1, "at least one field")) return false;
    switch (section->action) {
    case READ_DEFAULTS: return read_defaults(top);
    case READ_ATOM_TYPE: return read_atom_type(top);
    case READ_TYPE: return read_interaction_type(top, section->kind);
    case READ_MOLECULE_TYPE: return read_molecule_type(top);
    case READ_BLOCK: return read_block(top);
    case READ_ATOM: return read_atom(top);
    case READ_TERM: return read_term(top, section->kind);
    default:
        (void)REFUSE_LINE(
            top, "[ %s ] is not supported%s", section->name,
            strcmp(section->name, "constraints") == 0
                ? "; give bonds in their place, or [ settles ] for water, since md.constraints holds those to hydrogen"
                : "");
        return defer_refusal(top);
    }
}

bool read_top(Top *top) {
    top->names = dictionary_new(top->scratch);
    top->atom_types = dictionary_new(top->scratch);
    top->types = dictionary_new(top->scratch);
    top->molecules = dictionary_new(top->scratch);
    top->impropers = dictionary_new(top->scratch);
    Directive section = {.action = READ_NOTHING}; // force fields open with a banner
    while (arena_ok(top->scratch, top->error) && preprocessor_next(&top->input, top->error)) {
        if (!top->input.line) {
            note_unused_defines(&top->input);
            return top->block_count > 0 ||
                   FAIL(top->error, "%s lists no molecules under [ molecules ]; is it truncated, or only an .itp?",
                        setting_text(top->group, "topology"));
        }
        char *start = top->input.line + strspn(top->input.line, " \t");
        if (!(*start == '[' ? start_section(top, start + 1 + strspn(start + 1, " \t"), &section)
                            : read_line(top, &section)))
            return false;
    }
    return false;
}
