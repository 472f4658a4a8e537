// The sections of a force field: its defaults, its atom types, and the parameters of terms by the types of their atoms.
#include "solvers/md/formats/gromacs/top.h"

#include "kernels/md/terms/cmap.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { MULTIPLE_DIHEDRAL = 9 };

typedef struct {
    int32_t kind, function, names[MAX_BONDED_ATOMS];
} TypeKey;

static int32_t number_of_name(Top *top, const char *name) {
    int32_t *number = dictionary_get(top->names, name, strlen(name));
    if (number) return *number;
    number = ARENA_NEW(top->scratch, int32_t, 1);
    const char *text = arena_format(top->scratch, "%s", name);
    const char **texts = arena_extend(top->scratch, (void *)top->name_texts, top->name_count, sizeof *texts);
    if (!number || !text || !texts) return TOP_WILDCARD;
    top->name_texts = texts;
    texts[top->name_count] = text;
    dictionary_put(top->names, name, strlen(name), number);
    return *number = ++top->name_count;
}

// The names read the same in either direction, but for a CMAP's. Dihedrals of functions 1 and 9 share their types.
static TypeKey make_key(TopKind kind, int function, const int32_t names[]) {
    const int count = top_atom_count(kind);
    TypeKey key = {.kind = (int32_t)kind,
                   .function = kind == TOP_DIHEDRAL && function == MULTIPLE_DIHEDRAL ? 1 : function};
    int first = 0;
    while (first < count / 2 && names[first] == names[count - 1 - first]) first++;
    const bool is_reversed = kind != TOP_CMAP && names[first] > names[count - 1 - first];
    for (int slot = 0; slot < count; slot++) key.names[slot] = names[is_reversed ? count - 1 - slot : slot];
    return key;
}

TopType *find_top_type(const Top *top, TopKind kind, int function, const int32_t names[]) {
    TopType *best = NULL;
    int fewest = MAX_BONDED_ATOMS;
    for (unsigned wild = 0; wild < (kind == TOP_DIHEDRAL ? 16U : 1U); wild++) {
        const int wild_count = __builtin_popcount(wild);
        if (wild_count > fewest) continue;
        int32_t pattern[MAX_BONDED_ATOMS] = {0};
        for (int slot = 0; slot < top_atom_count(kind); slot++)
            pattern[slot] = wild >> slot & 1 ? TOP_WILDCARD : names[slot];
        const TypeKey key = make_key(kind, function, pattern);
        TopType *type = dictionary_get(top->types, &key, sizeof key);
        if (!type || (best && wild_count == fewest && type->order > best->order)) continue;
        best = type;
        fewest = wild_count;
    }
    return best;
}

bool read_defaults(Top *top) {
    int64_t function = 0, rule = 0;
    double power = 12;
    if (top->combination_rule != 0)
        return REFUSE_LINE(top, "[ defaults ] has been given already; a topology takes one force field, so remove one");
    top->fudge_lj = top->fudge_qq = 1;
    if (!top_expect(top, 2, "nbfunc comb-rule [gen-pairs fudgeLJ fudgeQQ]") ||
        !top_integer(top, 0, "nbfunc", 1, 2, &function) || !top_integer(top, 1, "comb-rule", 1, 3, &rule) ||
        (top->field_count > 3 && !top_real(top, 3, "fudgeLJ", &top->fudge_lj)) ||
        (top->field_count > 4 && !top_real(top, 4, "fudgeQQ", &top->fudge_qq)) ||
        (top->field_count > 5 && !top_real(top, 5, "the power of the repulsion", &power)))
        return false;
    top->combination_rule = (int)rule;
    top->generates_pairs = top->field_count > 2 && toupper((unsigned char)top->fields[2][0]) == 'Y';
    return (function == 1 && power == 12) ||
           REFUSE_LINE(top, "%s is not supported; the pairs must be Lennard-Jones 12-6",
                       function == 1 ? "another power of the repulsion" : "nbfunc 2, the Buckingham potential,");
}

static bool has_same_values(const TopValues *a, const TopValues *b) {
    bool is_same = a->count == b->count;
    for (int k = 0; is_same && k < a->count; k++) is_same = a->values[k] == b->values[k];
    return is_same;
}

// grompp warns, and takes the later one.
static void note_override(const Top *top, const TopValues *earlier, const TopValues *later) {
    setting_note(top->group, "%s:%" PRId64 ": this type replaces that of %s:%" PRId64 ", as in GROMACS",
                 base_name(later->place.path), later->place.line, base_name(earlier->place.path), earlier->place.line);
}

static bool is_particle_type(const Top *top, int field) {
    return field < top->field_count && isalpha((unsigned char)top->fields[field][0]) && !top->fields[field][1];
}

// The bonded type and the atomic number may each be left out, so the particle type shows where the others are.
bool read_atom_type(Top *top) {
    static const char layout[] = "name [bonded-type] [atomic-number] mass charge ptype V W";
    const int particle = is_particle_type(top, 5) ? 5 : is_particle_type(top, 3) ? 3 : 4;
    if (!top_expect(top, particle + 3, layout)) return false;
    if (!is_particle_type(top, particle)) return REFUSE_LINE(top, "this line should have: %s", layout);
    const bool has_bonded = particle == 5 || (particle == 4 && isalpha((unsigned char)top->fields[1][0]));
    const char *name = top->fields[0];
    TopAtomType own = {.name = arena_format(top->scratch, "%s", name),
                       .own_name = number_of_name(top, name),
                       .bonded_name = number_of_name(top, top->fields[has_bonded]),
                       .particle = (char)toupper((unsigned char)top->fields[particle][0]),
                       .lj = {.count = 2, .place = top->input.place},
                       .index = -1};
    int64_t atomic_number = 0;
    if ((particle - has_bonded == 4 && !top_integer(top, particle - 3, "the atomic number", -1, 999, &atomic_number)) ||
        !top_real(top, particle - 2, "the mass", &own.mass) ||
        !top_real(top, particle - 1, "the charge", &own.charge) ||
        !top_real(top, particle + 1, "sigma or C6", &own.lj.values[0]) ||
        !top_real(top, particle + 2, "epsilon or C12", &own.lj.values[1]))
        return false;
    own.atomic_number = atomic_number > 0 ? (int32_t)atomic_number : 0;
    TopAtomType *type = dictionary_get(top->atom_types, name, strlen(name));
    if (type && (!has_same_values(&type->lj, &own.lj) || type->bonded_name != own.bonded_name))
        note_override(top, &type->lj, &own.lj);
    if (!type) type = ARENA_NEW(top->scratch, TopAtomType, 1);
    if (type) *type = own;
    dictionary_put(top->atom_types, name, strlen(name), type);
    return true;
}

static TopType *new_type(Top *top, const TopValues *parameters) {
    TopType *type = ARENA_NEW(top->scratch, TopType, 1);
    if (type) *type = (TopType){.parameters = *parameters, .order = top->type_count++, .grid_first = -1};
    return type;
}

// Adjacent lines of function 9 are the terms of one dihedral. A line that only repeats one is dropped.
static bool add_further_term(Top *top, TopType *first, const TopValues *parameters) {
    TopType *last = first;
    int count = 1;
    for (; last->next && !has_same_values(&last->parameters, parameters); last = last->next) count++;
    if (has_same_values(&last->parameters, parameters)) return true;
    if (top->open_dihedral != first) {
        return REFUSE_LINE(top,
                           "these types have other parameters at %s:%" PRId64 "; the terms of one dihedral must be on "
                           "adjacent lines",
                           first->parameters.place.path, first->parameters.place.line);
    }
    if (count == MAX_TERMS_OF_A_DIHEDRAL) return REFUSE_LINE(top, "a dihedral may have at most %d terms", count);
    last->next = new_type(top, parameters);
    return true;
}

// A dihedral type may name only two atoms: the outer ones of an improper of function 2, and otherwise the inner ones.
bool read_interaction_type(Top *top, TopKind kind) {
    const bool is_short =
        kind == TOP_DIHEDRAL && top->field_count > 2 && isdigit((unsigned char)top->fields[2][0]) && !top->fields[2][1];
    const int count = is_short ? 2 : top_atom_count(kind);
    int64_t function = 0;
    TopValues parameters;
    if (!top_expect(top, count + 1, "the atoms' types, a function and its parameters") ||
        !top_integer(top, count, "the function", 1, 99, &function) || !top_values(top, count + 1, &parameters))
        return false;
    int32_t names[MAX_BONDED_ATOMS] = {TOP_WILDCARD};
    for (int k = 0; k < count; k++) {
        const bool is_wild = kind == TOP_DIHEDRAL && strcmp(top->fields[k], "X") == 0;
        names[!is_short       ? k
              : function == 2 ? 3 * k
                              : k + 1] = is_wild ? TOP_WILDCARD : number_of_name(top, top->fields[k]);
    }
    if (kind == TOP_NONBONDED && (function != 1 || parameters.count != 2))
        return REFUSE_LINE(top, "[ nonbond_params ] takes only function 1, with two parameters");
    const TypeKey key = make_key(kind, (int)function, names);
    TopType *type = dictionary_get(top->types, &key, sizeof key);
    if (type && kind == TOP_DIHEDRAL && function == MULTIPLE_DIHEDRAL) return add_further_term(top, type, &parameters);
    if (type && !has_same_values(&type->parameters, &parameters)) note_override(top, &type->parameters, &parameters);
    if (type) {
        type->parameters = parameters;
        type->next = NULL;
    } else {
        top->open_dihedral = type = new_type(top, &parameters);
        if (type) memcpy(type->names, names, sizeof names);
        dictionary_put(top->types, &key, sizeof key, type);
    }
    return true;
}

static bool add_cmap_type(Top *top, TopType *type) {
    const TypeKey key = make_key(TOP_CMAP, 1, type->names);
    TopType *earlier = dictionary_get(top->types, &key, sizeof key);
    if (!earlier) dictionary_put(top->types, &key, sizeof key, type);
    for (; earlier && memcmp(earlier->residues, type->residues, sizeof type->residues) != 0; earlier = earlier->next) {
        if (earlier->next) continue;
        earlier->next = type;
        return true;
    }
    bool is_same = earlier && earlier->grid_size == type->grid_size;
    for (int k = 0; is_same && k < type->grid_size * type->grid_size; k++) is_same = earlier->grid[k] == type->grid[k];
    return !earlier || is_same ||
           REFUSE_LINE(top, "these types have another grid at %s:%" PRId64 "; remove one",
                       earlier->parameters.place.path, earlier->parameters.place.line);
}

// Its line is too long to be cut into fields in advance. ff19SB adds a residue to each type, as in N-GLY.
bool read_cmap_type(Top *top) {
    enum { FUNCTION = 5, SIZES, HEAD_COUNT = SIZES + 2 };
    char *rest = NULL, *field = strtok_r(top->input.line, " \t", &rest);
    for (top->field_count = 0; field && top->field_count < HEAD_COUNT; field = strtok_r(NULL, " \t", &rest))
        top->fields[top->field_count++] = field;
    int64_t function = 0, size = 0, other_size = 0, count = 0;
    if (!top_expect(top, HEAD_COUNT, "five types, a function, two sizes and a grid") ||
        !top_integer(top, FUNCTION, "the function", 1, 1, &function) ||
        !top_integer(top, SIZES, "the grid's size", MIN_CMAP_SIZE, MAX_CMAP_SIZE, &size) ||
        !top_integer(top, SIZES + 1, "the grid's second size", size, size, &other_size))
        return false;
    TopType *type = new_type(top, &(TopValues){.place = top->input.place});
    double *grid = ARENA_NEW(top->scratch, double, size *size);
    if (!type || !grid) return FAIL_ARENA(top->scratch, top->error);
    for (int k = 0; k < FUNCTION; k++) {
        char *hyphen = strchr(top->fields[k], '-');
        type->residues[k] = make_name(hyphen ? hyphen + 1 : "*");
        if (hyphen) *hyphen = '\0';
        type->names[k] = number_of_name(top, top->fields[k]);
    }
    for (; field && count < size * size; field = strtok_r(NULL, " \t", &rest)) {
        top->fields[0] = field;
        if (!top_real(top, 0, "an energy of the grid", &grid[count++])) return false;
    }
    if (field || count < size * size)
        return REFUSE_LINE(top, "this grid must have %" PRId64 " energies; is the file truncated?", size * size);
    type->grid = grid;
    type->grid_size = (int)size;
    return add_cmap_type(top, type);
}

// Under rule 1 the values are C6 and C12. Otherwise they are sigma and epsilon, and a negative sigma means no C6.
void convert_lj(const Top *top, const double values[2], double coefficients[2]) {
    const double sixth = pow(ANGSTROM_PER_NM * values[0], 6), depth = 4 * values[1] / KJ_PER_KCAL;
    const bool is_direct = top->combination_rule == 1;
    coefficients[0] = is_direct ? values[1] * 1e12 / KJ_PER_KCAL : depth * sixth * sixth;
    coefficients[1] = is_direct ? values[0] * 1e6 / KJ_PER_KCAL : values[0] < 0 ? 0 : depth * sixth;
}

void combine_lj(const Top *top, const TopAtomType *one, const TopAtomType *other, double coefficients[2]) {
    const TopType *listed =
        find_top_type(top, TOP_NONBONDED, 1, (int32_t[MAX_BONDED_ATOMS]){one->own_name, other->own_name});
    const double *a = one->lj.values, *b = other->lj.values;
    const double mean = top->combination_rule == 2 ? (fabs(a[0]) + fabs(b[0])) / 2 : sqrt(fabs(a[0] * b[0]));
    const double mixed[2] = {a[0] < 0 || b[0] < 0 ? -mean : mean, sqrt(a[1] * b[1])};
    convert_lj(top, listed ? listed->parameters.values : mixed, coefficients);
}
