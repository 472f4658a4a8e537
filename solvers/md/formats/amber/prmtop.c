// The meaning of a prmtop's sections. Its units and the forms of its terms are Deckhand's own.
#include "solvers/md/formats/amber/amber.h"

#include "kernels/md/terms/cmap.h"
#include "kernels/md/terms/dihedral.h"
#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include "solvers/md/formats/amber/sections.h"
#include "solvers/md/formats/builder.h"
#include <inttypes.h>
#include <stdlib.h>

// Places in POINTERS, by AMBER's names.
enum {
    NATOM,
    NTYPES,
    NBONH,
    NTHETH = 4,
    NPHIH = 6,
    NPARM = 9,
    NNB,
    NRES,
    NBONA,
    NTHETA,
    NPHIA,
    NUMBND,
    NUMANG,
    NPTRA,
    NPHB = 19,
    IFPERT,
    IFBOX = 27,
    IFCAP = 29,
    POINTER_COUNT
};

// What 1-4 pairs are divided by in a file without sections for it.
#define USUAL_SCEE 1.2
#define USUAL_SCNB 2.0

enum { MAX_CHAINED_TERMS = 32 };

// The O-H, H-H and O-site bonds that place an extra point, gathered at the oxygen and its first hydrogen.
typedef struct {
    int hydrogen_count, heavy_count, site_count;
    uint32_t hydrogens[2], site;
    double lengths[2], site_length, angle;
} Bonding;

typedef struct {
    Prmtop file;
    int64_t counts[POINTER_COUNT];
    Builder builder;
    Atoms *atoms;
    Bonding *bonding; // by atom
    uint32_t *root;   // of the tree of each atom's molecule so far
    Error *error;
} Reading;

static bool need(Reading *reading, const char *name, SectionKind kind, int64_t count, const Section **section) {
    return require_section(&reading->file, name, kind, count, section, reading->error);
}

static bool refuse_nonzero(const Section *section, const char *meaning, Error *error) {
    for (int64_t k = 0; section && k < section->count; k++) {
        if (section->kind == SECTION_WORDS || section->numbers[k] != 0)
            return FAIL_IN_SECTION(section, k, error, "this value is not 0; %s", meaning);
    }
    return true;
}

static bool read_pointers(Reading *reading) {
    static const struct {
        int place;
        const char *meaning;
    } refused[] = {{NPARM, "NPARM asks for locally enhanced sampling"},
                   {IFPERT, "IFPERT asks for a perturbed state"},
                   {IFCAP, "IFCAP asks for a cap of solvent"}};
    const Section *section = find_section(&reading->file, "POINTERS");
    Error *error = reading->error;
    if (!need(reading, "POINTERS", SECTION_INTEGERS, max_int64(section ? section->count : 0, POINTER_COUNT), &section))
        return false;
    for (int k = 0; k < POINTER_COUNT; k++) {
        const bool is_needed = k == NATOM || k == NTYPES || k == NRES;
        if (!section_integer(section, k, k == NTYPES ? "the number of types" : "a count", is_needed,
                             k == NTYPES ? MD_MAX_TYPES : INT32_MAX, &reading->counts[k], error))
            return false;
    }
    for (int k = 0; k < COUNT_OF(refused); k++) {
        if (reading->counts[refused[k].place] != 0)
            return FAIL_IN_SECTION(section, refused[k].place, error, "%s, which is not supported", refused[k].meaning);
    }
    static const char polarisable[] = "polarisable force fields are not supported";
    return refuse_nonzero(find_section(&reading->file, "IPOL"), polarisable, error) &&
           refuse_nonzero(find_section(&reading->file, "POLARIZABILITY"), polarisable, error);
}

static bool read_residues(Reading *reading) {
    const int64_t count = reading->counts[NRES], atom_count = reading->atoms->count;
    const Section *labels, *starts;
    if (!need(reading, "RESIDUE_LABEL", SECTION_WORDS, count, &labels) ||
        !need(reading, "RESIDUE_POINTER", SECTION_INTEGERS, count, &starts))
        return false;
    for (int64_t residue = count - 1, end = atom_count; residue >= 0; residue--) {
        int64_t first = 0;
        if (!section_integer(starts, residue, "a residue's first atom", 1, residue == 0 ? min_int64(1, end) : end,
                             &first, reading->error))
            return false;
        for (; end >= first; end--) {
            reading->builder.names[end - 1].residue = labels->words[residue];
            reading->builder.names[end - 1].residue_number = (int32_t)residue + 1;
        }
    }
    return true;
}

static bool read_atoms(Reading *reading, Arena *arena, Arena *scratch) {
    const int64_t count = reading->counts[NATOM];
    Atoms *atoms = reading->atoms;
    Error *error = reading->error;
    const Section *names, *charges, *masses, *types, *elements;
    if (!need(reading, "ATOM_NAME", SECTION_WORDS, count, &names) ||
        !need(reading, "CHARGE", SECTION_REALS, count, &charges) ||
        !optional_section(&reading->file, "ATOMIC_NUMBER", SECTION_INTEGERS, count, &elements, error) ||
        !need(reading, "MASS", SECTION_REALS, count, &masses) ||
        !need(reading, "ATOM_TYPE_INDEX", SECTION_INTEGERS, count, &types) ||
        !start_building(&reading->builder, (double)count, atoms, arena, scratch, error))
        return false;
    atoms->type_count = (int)reading->counts[NTYPES];
    reading->bonding = ARENA_NEW(scratch, Bonding, count);
    reading->root = ARENA_NEW(scratch, uint32_t, count);
    if (!arena_ok(scratch, error)) return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t type = 0;
        if (!section_integer(types, i, "an atom's type", 1, atoms->type_count, &type, error)) return false;
        if (masses->numbers[i] < 0) return FAIL_IN_SECTION(masses, i, error, "a mass cannot be negative");
        atoms->type[i] = (int32_t)type - 1;
        atoms->charge[i] = charges->numbers[i] / AMBER_CHARGE_FACTOR;
        atoms->own_mass[i] = masses->numbers[i];
        reading->builder.names[i].atom = names->words[i];
        reading->builder.names[i].atomic_number = elements ? (int32_t)fmax(elements->numbers[i], 0) : 0;
        reading->root[i] = (uint32_t)i;
    }
    return read_residues(reading);
}

// A negative index points to the tables of the 10-12 term, and leaves the pair no Lennard-Jones.
static bool read_pair_table(Reading *reading, Arena *arena) {
    const int64_t types = reading->counts[NTYPES], distinct = types * (types + 1) / 2, old = reading->counts[NPHB];
    Error *error = reading->error;
    const Section *indices, *a, *b, *old_a, *old_b;
    if (!need(reading, "NONBONDED_PARM_INDEX", SECTION_INTEGERS, types * types, &indices) ||
        !need(reading, "LENNARD_JONES_ACOEF", SECTION_REALS, distinct, &a) ||
        !need(reading, "LENNARD_JONES_BCOEF", SECTION_REALS, distinct, &b) ||
        !need(reading, "HBOND_ACOEF", SECTION_REALS, old, &old_a) ||
        !need(reading, "HBOND_BCOEF", SECTION_REALS, old, &old_b))
        return false;
    static const char old_term[] = "the 10-12 term of hydrogen bonds is not supported";
    if (!refuse_nonzero(old_a, old_term, error) || !refuse_nonzero(old_b, old_term, error)) return false;
    double *repulsion = ARENA_NEW(arena, double, types *types), *dispersion = ARENA_NEW(arena, double, types *types);
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; k < types * types; k++) {
        int64_t index = 0;
        if (!section_integer(indices, k, "a pair's index", -old, distinct, &index, error)) return false;
        if (index == 0 || indices->numbers[k % types * types + k / types] != (double)index)
            return FAIL_IN_SECTION(indices, k, error,
                                   "an index must not be 0, nor depend on the order of its two types");
        repulsion[k] = index > 0 ? a->numbers[index - 1] : 0;
        dispersion[k] = index > 0 ? b->numbers[index - 1] : 0;
    }
    reading->atoms->force_field = (FileForceField){.format = "AMBER",
                                                   .repulsion = repulsion,
                                                   .dispersion = dispersion,
                                                   .coulomb_constant = AMBER_CHARGE_FACTOR * AMBER_CHARGE_FACTOR,
                                                   .tail = TAIL_AMBER};
    return true;
}

// An atom without partners has a single entry of 0.
static bool read_exclusions(Reading *reading) {
    const int64_t count = reading->atoms->count, total = reading->counts[NNB];
    const Section *lengths, *list;
    if (!need(reading, "NUMBER_EXCLUDED_ATOMS", SECTION_INTEGERS, count, &lengths) ||
        !need(reading, "EXCLUDED_ATOMS_LIST", SECTION_INTEGERS, total, &list))
        return false;
    int64_t next = 0;
    for (int64_t i = 0, length = 0, partner = 0; i < count; i++) {
        if (!section_integer(lengths, i, "an atom's number of exclusions", 0, total - next, &length, reading->error))
            return false;
        for (; length > 0; length--) {
            if (!section_integer(list, next++, "an excluded atom", 0, count, &partner, reading->error)) return false;
            if (partner > 0) add_exclusion(&reading->builder, (uint32_t)i, (uint32_t)partner - 1);
        }
    }
    return next == total ||
           FAIL_IN_SECTION(lengths, -1, reading->error,
                           "it adds up to %" PRId64 ", but EXCLUDED_ATOMS_LIST has %" PRId64 " entries", next, total);
}

// A row of a list of bonds, angles or dihedrals.
typedef struct {
    const Section *list;
    int64_t start;
    uint32_t atoms[4];
    int64_t type; // from 0
    bool has_hydrogen;
} Row;

typedef struct {
    const char *lists[2]; // with hydrogen, and without
    int counts[2], type_count, atom_count;
    const char *tables[3];
    bool (*add)(Reading *reading, const Row *row, const Section *const tables[]);
} TermLayout;

// An atom is stored as three times its index. Only a dihedral's last two may have a sign.
static bool read_row(Reading *reading, const TermLayout *layout, Row *row) {
    const int64_t last = 3 * (reading->atoms->count - 1);
    for (int slot = 0; slot < layout->atom_count; slot++) {
        int64_t offset = 0;
        const int64_t place = row->start + slot, least = layout->atom_count == 4 && slot >= 2 ? -last : 0;
        if (!section_integer(row->list, place, "an atom's offset", least, last, &offset, reading->error)) return false;
        row->atoms[slot] = (uint32_t)(llabs(offset) / 3);
        bool is_repeated = false;
        for (int earlier = 0; earlier < slot; earlier++) is_repeated |= row->atoms[earlier] == row->atoms[slot];
        if (offset % 3 != 0 || is_repeated)
            return FAIL_IN_SECTION(row->list, place, reading->error, "a term's atoms must be different multiples of 3");
    }
    const bool ok = section_integer(row->list, row->start + layout->atom_count, "a term's type", 1,
                                    reading->counts[layout->type_count], &row->type, reading->error);
    row->type--;
    return ok;
}

static bool read_terms(Reading *reading, const TermLayout *layout) {
    const Section *tables[COUNT_OF(layout->tables)] = {0};
    for (int k = 0; k < COUNT_OF(tables) && layout->tables[k]; k++) {
        if (!need(reading, layout->tables[k], SECTION_REALS, reading->counts[layout->type_count], &tables[k]))
            return false;
    }
    const int width = layout->atom_count + 1;
    for (int k = 0; k < 2; k++) {
        Row row = {.has_hydrogen = k == 0};
        if (!need(reading, layout->lists[k], SECTION_INTEGERS, width * reading->counts[layout->counts[k]], &row.list))
            return false;
        for (; row.start < row.list->count; row.start += width) {
            if (!read_row(reading, layout, &row) || !layout->add(reading, &row, tables)) return false;
        }
    }
    return true;
}

static uint32_t find_root(uint32_t *root, uint32_t atom) {
    while (root[atom] != atom) atom = root[atom] = root[root[atom]];
    return atom;
}

// Masses do not tell, since they may have been repartitioned. They only settle a bond whose atoms give no other sign.
static void mark_hydrogens(Reading *reading, const uint32_t ends[2]) {
    Atoms *atoms = reading->atoms;
    bool is_found = false;
    for (int k = 0; k < 2; k++) {
        const AtomNames *names = names_of(atoms, ends[k]);
        atoms->is_hydrogen[ends[k]] |=
            names->atomic_number > 0 ? names->atomic_number == 1 : is_hydrogen_name(names->atom.text);
        is_found |= atoms->is_hydrogen[ends[k]];
    }
    if (!is_found) atoms->is_hydrogen[ends[atoms->own_mass[ends[1]] < atoms->own_mass[ends[0]]]] = true;
}

static void note_partner(Reading *reading, uint32_t atom, uint32_t partner, double length) {
    Bonding *bonding = &reading->bonding[atom];
    if (reading->atoms->own_mass[partner] == 0) {
        bonding->site_count++;
        bonding->site = partner;
        bonding->site_length = length;
    } else if (!reading->atoms->is_hydrogen[partner]) {
        bonding->heavy_count++;
    } else if (bonding->hydrogen_count++ < 2) {
        bonding->hydrogens[bonding->hydrogen_count - 1] = partner;
        bonding->lengths[bonding->hydrogen_count - 1] = length;
    }
}

// The bond to an extra point only gives its distance.
static bool add_bond(Reading *reading, const Row *row, const Section *const tables[]) {
    const uint32_t *ends = row->atoms;
    const double k = tables[0]->numbers[row->type], length = tables[1]->numbers[row->type];
    const bool is_to_site = reading->atoms->own_mass[ends[0]] == 0 || reading->atoms->own_mass[ends[1]] == 0;
    if (k < 0 || length < 0)
        return FAIL_IN_SECTION(tables[length < 0], row->type, reading->error, "this value cannot be negative");
    if (row->has_hydrogen && !is_to_site) mark_hydrogens(reading, ends);
    if (!is_to_site) add_interaction(&reading->builder, BONDED_BOND, ends, (double[MAX_TERM_PARAMETERS]){k, length});
    note_partner(reading, ends[0], ends[1], length);
    note_partner(reading, ends[1], ends[0], length);
    const uint32_t one = find_root(reading->root, ends[0]), other = find_root(reading->root, ends[1]);
    reading->root[one > other ? one : other] = one > other ? other : one;
    return true;
}

static bool add_angle(Reading *reading, const Row *row, const Section *const tables[]) {
    const double angle = reading->bonding[row->atoms[1]].angle = tables[1]->numbers[row->type];
    add_interaction(&reading->builder, BONDED_ANGLE, row->atoms,
                    (double[MAX_TERM_PARAMETERS]){tables[0]->numbers[row->type], angle});
    return true;
}

static bool find_divisor(Reading *reading, const char *name, int64_t type, double *divisor) {
    const Section *section;
    if (!optional_section(&reading->file, name, SECTION_REALS, reading->counts[NPTRA], &section, reading->error))
        return false;
    if (section) *divisor = section->numbers[type];
    return !section || *divisor > 0 ||
           FAIL_IN_SECTION(section, type, reading->error, "a 1-4 pair is divided by this, so it must be above 0");
}

// A negative periodicity chains the next type to this one. A negative third atom means no 1-4 pair, and a negative
// fourth an improper.
static bool add_dihedral(Reading *reading, const Row *row, const Section *const tables[]) {
    const double *stored = row->list->numbers + row->start;
    bool is_chained = true;
    for (int64_t type = row->type; is_chained; type++) {
        if (type == tables[1]->count || type - row->type == MAX_CHAINED_TERMS)
            return FAIL_IN_SECTION(tables[1], type - 1, reading->error, "this chain of negative values does not end");
        const double multiplicity = fabs(tables[1]->numbers[type]);
        if (multiplicity != rint(multiplicity) || multiplicity > MAX_MULTIPLICITY)
            return FAIL_IN_SECTION(tables[1], type, reading->error, "this must be a whole number up to %d",
                                   MAX_MULTIPLICITY);
        is_chained = tables[1]->numbers[type] < 0;
        if (tables[0]->numbers[type] == 0) continue;
        add_interaction(&reading->builder, stored[3] < 0 ? BONDED_IMPROPER : BONDED_DIHEDRAL, row->atoms,
                        (double[MAX_TERM_PARAMETERS]){[TORSION_FORM] = TORSION_PERIODIC,
                                                      [TORSION_K] = tables[0]->numbers[type],
                                                      [TORSION_PHASE] = tables[2]->numbers[type],
                                                      [TORSION_MULTIPLICITY] = multiplicity});
    }
    if (stored[2] < 0 || stored[3] < 0) return true;
    double scee = USUAL_SCEE, scnb = USUAL_SCNB;
    if (!find_divisor(reading, "SCEE_SCALE_FACTOR", row->type, &scee) ||
        !find_divisor(reading, "SCNB_SCALE_FACTOR", row->type, &scnb))
        return false;
    const Atoms *atoms = reading->atoms;
    const int pair = atoms->type[row->atoms[0]] * atoms->type_count + atoms->type[row->atoms[3]];
    add_pair_14(&reading->builder, (uint32_t[]){row->atoms[0], row->atoms[3]},
                atoms->force_field.repulsion[pair] / scnb, atoms->force_field.dispersion[pair] / scnb, 1 / scee);
    return true;
}

static const TermLayout term_layouts[] = {
    {.lists = {"BONDS_INC_HYDROGEN", "BONDS_WITHOUT_HYDROGEN"},
     .counts = {NBONH, NBONA},
     .type_count = NUMBND,
     .atom_count = 2,
     .tables = {"BOND_FORCE_CONSTANT", "BOND_EQUIL_VALUE"},
     .add = add_bond},
    {.lists = {"ANGLES_INC_HYDROGEN", "ANGLES_WITHOUT_HYDROGEN"},
     .counts = {NTHETH, NTHETA},
     .type_count = NUMANG,
     .atom_count = 3,
     .tables = {"ANGLE_FORCE_CONSTANT", "ANGLE_EQUIL_VALUE"},
     .add = add_angle},
    {.lists = {"DIHEDRALS_INC_HYDROGEN", "DIHEDRALS_WITHOUT_HYDROGEN"},
     .counts = {NPHIH, NPHIA},
     .type_count = NPTRA,
     .atom_count = 4,
     .tables = {"DIHEDRAL_FORCE_CONSTANT", "DIHEDRAL_PERIODICITY", "DIHEDRAL_PHASE"},
     .add = add_dihedral},
};

static bool read_cmap_grid(Reading *reading, const Section *sizes, int64_t type, double grid[MAX_TERM_PARAMETERS]) {
    int64_t size = 0;
    Label name = {""};
    const Section *energies;
    text_append(name.text, sizeof name.text, "CMAP_PARAMETER_%02" PRId64, type + 1);
    if (!section_integer(sizes, type, "a grid's size", MIN_CMAP_SIZE, MAX_CMAP_SIZE, &size, reading->error) ||
        !need(reading, name.text, SECTION_REALS, size * size, &energies))
        return false;
    grid[CMAP_SIZE] = (double)size;
    grid[CMAP_FIRST] = add_cmap_grid(&reading->builder, (int)size, energies->numbers, 1);
    return true;
}

static bool read_cmaps(Reading *reading) {
    enum { WIDTH = 6 };
    if (!find_section(&reading->file, "CMAP_COUNT") && !find_section(&reading->file, "CMAP_INDEX")) return true;
    Error *error = reading->error;
    const Section *counts, *sizes, *list;
    int64_t count = 0, type_count = 0, value = 0;
    if (!need(reading, "CMAP_COUNT", SECTION_INTEGERS, 2, &counts) ||
        !section_integer(counts, 0, "the number of terms", 0, INT32_MAX, &count, error) ||
        !section_integer(counts, 1, "the number of grids", 0, MAX_PRMTOP_SECTIONS, &type_count, error) ||
        !need(reading, "CMAP_RESOLUTION", SECTION_INTEGERS, type_count, &sizes) ||
        !need(reading, "CMAP_INDEX", SECTION_INTEGERS, WIDTH * count, &list))
        return false;
    double grids[MAX_PRMTOP_SECTIONS][MAX_TERM_PARAMETERS] = {{0}};
    for (int64_t type = 0; type < type_count; type++) {
        if (!read_cmap_grid(reading, sizes, type, grids[type])) return false;
    }
    for (int64_t start = 0; start < list->count; start += WIDTH) {
        uint32_t atoms[WIDTH - 1];
        for (int slot = 0; slot < WIDTH - 1; slot++) {
            if (!section_integer(list, start + slot, "an atom", 1, reading->atoms->count, &value, error)) return false;
            atoms[slot] = (uint32_t)value - 1;
        }
        if (!section_integer(list, start + WIDTH - 1, "a grid", 1, type_count, &value, error)) return false;
        add_interaction(&reading->builder, BONDED_CMAP, atoms, grids[value - 1]);
    }
    return true;
}

// The site lies on the bisector, at its bond's length from the oxygen. A rigid water has an H-H bond and no angle.
static bool add_extra_point(Reading *reading, uint32_t oxygen) {
    const Bonding *own = &reading->bonding[oxygen];
    const bool is_water =
        own->site_count == 1 && own->hydrogen_count == 2 && own->heavy_count == 0 && own->lengths[0] == own->lengths[1];
    const Bonding *hydrogen = &reading->bonding[own->hydrogens[0]];
    const double length = own->lengths[0],
                 half_gap = hydrogen->hydrogen_count == 1 ? hydrogen->lengths[0] / 2 : length * sin(own->angle / 2);
    if (!is_water || !(half_gap > 0 && half_gap < length)) {
        const AtomNames *names = names_of(reading->atoms, own->site);
        return FAIL_IN_SECTION(find_section(&reading->file, "MASS"), own->site, reading->error,
                               "atom %" PRIu32 " (%s of %s) is an extra point, and only that of a four-site water is "
                               "supported; TIP5P and lone pairs are not",
                               own->site + 1, names->atom.text, names->residue.text);
    }
    add_virtual_site(&reading->builder,
                     (VirtualSite){.atom = own->site,
                                   .parents = {oxygen, own->hydrogens[0], own->hydrogens[1]},
                                   .weight = own->site_length / (2 * sqrt(length * length - half_gap * half_gap))});
    return true;
}

// These sections have no use here, not even the box, which is stale. But CMAP follows them, and would be lost unnoticed
// if the file were cut among them.
static bool check_is_whole(Reading *reading) {
    const Section *section;
    const int64_t count = reading->atoms->count;
    return (reading->counts[IFBOX] == 0 || need(reading, "BOX_DIMENSIONS", SECTION_REALS, 4, &section)) &&
           optional_section(&reading->file, "RADII", SECTION_REALS, count, &section, reading->error) &&
           optional_section(&reading->file, "SCREEN", SECTION_REALS, count, &section, reading->error);
}

static bool read_topology(Reading *reading, Arena *arena, Arena *scratch) {
    if (!read_pointers(reading) || !read_atoms(reading, arena, scratch) || !read_pair_table(reading, arena))
        return false;
    for (int k = 0; k < COUNT_OF(term_layouts); k++) {
        if (!read_terms(reading, &term_layouts[k])) return false;
    }
    if (!read_exclusions(reading) || !check_is_whole(reading) || !read_cmaps(reading)) return false;
    Atoms *atoms = reading->atoms;
    int64_t molecule_count = 0;
    for (uint32_t i = 0; i < atoms->count; i++) {
        const uint32_t root = find_root(reading->root, i); // the molecule's first atom
        atoms->molecule[i] = root == i ? ++molecule_count : atoms->molecule[root];
        if (reading->bonding[i].site_count > 0 && !add_extra_point(reading, i)) return false;
    }
    return finish_building(&reading->builder, reading->file.path, reading->error);
}

bool atoms_from_prmtop(const char *path, Arena *arena, Atoms *atoms, Error *error) {
    Arena scratch = {0};
    Reading reading = {.atoms = atoms, .error = error};
    const bool ok =
        read_prmtop_sections(path, &scratch, &reading.file, error) && read_topology(&reading, arena, &scratch);
    arena_free(&scratch);
    return ok;
}
