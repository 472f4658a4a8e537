// A recursive descent over
//
//   any := every {"or" every}    every := one {"and" one}    one := "not" one | "(" any ")" | class | property values
#include "solvers/md/topology/selection.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include "solvers/md/topology/elements.h"
#include "solvers/md/topology/molecules.h"
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const Atoms *atoms;
    const char *rest; // after the token
    Label token;      // "" at the end
    int depth;
    Error *error;
} Scanner;

static void advance(Scanner *scanner) {
    const char *start = scanner->rest + strspn(scanner->rest, " \t\r\n");
    const size_t length = *start == '(' || *start == ')' ? 1 : strcspn(start, " \t\r\n()");
    scanner->token = (Label){""};
    text_append(scanner->token.text, sizeof scanner->token.text, "%.*s", (int)length, start);
    scanner->rest = start + length;
}

static bool is_at(const Scanner *scanner, const char *word) { return strcmp(scanner->token.text, word) == 0; }

static bool take(Scanner *scanner, const char *word) {
    const bool is_there = is_at(scanner, word);
    if (is_there) advance(scanner);
    return is_there;
}

static bool is_any(const Atoms *atoms, int64_t i) { return i < atoms->count; }
static bool is_protein(const Atoms *atoms, int64_t i) { return is_protein_residue(names_of(atoms, i)->residue.text); }
static bool is_nucleic(const Atoms *atoms, int64_t i) { return is_nucleic_residue(names_of(atoms, i)->residue.text); }
static bool is_water(const Atoms *atoms, int64_t i) { return is_water_residue(names_of(atoms, i)->residue.text); }

static bool is_backbone(const Atoms *atoms, int64_t i) {
    const char *name = names_of(atoms, i)->atom.text;
    return (strcmp(name, "CA") == 0 || (strlen(name) == 1 && strchr("NCO", name[0]))) && is_protein(atoms, i);
}

// A molecule of one atom. The formats that name atoms keep each molecule's together.
static bool is_ion(const Atoms *atoms, int64_t i) {
    const int64_t *molecule = atoms->molecule;
    return (i == 0 || molecule[i - 1] != molecule[i]) && (i == atoms->count - 1 || molecule[i + 1] != molecule[i]);
}

static bool is_solute(const Atoms *atoms, int64_t i) { return !is_water(atoms, i) && !is_ion(atoms, i); }

static bool is_heavy(const Atoms *atoms, int64_t i) { return mass_of(atoms, i) > 0 && !is_hydrogen(atoms, i); }

static const struct {
    const char *word;
    bool (*holds)(const Atoms *atoms, int64_t i);
    bool needs_names;
} classes[] = {
    {.word = "all", .holds = is_any},
    {.word = "protein", .holds = is_protein, .needs_names = true},
    {.word = "backbone", .holds = is_backbone, .needs_names = true},
    {.word = "nucleic", .holds = is_nucleic, .needs_names = true},
    {.word = "water", .holds = is_water, .needs_names = true},
    {.word = "ions", .holds = is_ion, .needs_names = true},
    {.word = "solute", .holds = is_solute, .needs_names = true},
    {.word = "hydrogen", .holds = is_hydrogen},
    {.word = "heavy", .holds = is_heavy},
};

static const char *atom_name(const Atoms *atoms, int64_t i) { return names_of(atoms, i)->atom.text; }
static const char *residue_name(const Atoms *atoms, int64_t i) { return names_of(atoms, i)->residue.text; }
static const char *molecule_name(const Atoms *atoms, int64_t i) { return names_of(atoms, i)->molecule; }
static const char *element(const Atoms *atoms, int64_t i) { return element_symbol(names_of(atoms, i)->atomic_number); }
static int64_t residue_number(const Atoms *atoms, int64_t i) { return names_of(atoms, i)->residue_number; }
static int64_t atom_id(const Atoms *atoms, int64_t i) { return atoms->id[i]; }
static int64_t type_number(const Atoms *atoms, int64_t i) { return atoms->type[i] + 1; }
static int64_t molecule_id(const Atoms *atoms, int64_t i) { return atoms->molecule ? atoms->molecule[i] : 0; }

typedef struct {
    const char *word;
    const char *(*text)(const Atoms *atoms, int64_t i); // may give NULL
    int64_t (*number)(const Atoms *atoms, int64_t i);   // in its place
    bool needs_names;
} Property;

static const Property properties[] = {
    {.word = "name", .text = atom_name, .needs_names = true},
    {.word = "resname", .text = residue_name, .needs_names = true},
    {.word = "resid", .number = residue_number, .needs_names = true},
    {.word = "moltype", .text = molecule_name, .needs_names = true},
    {.word = "element", .text = element, .needs_names = true},
    {.word = "id", .number = atom_id},
    {.word = "type", .number = type_number},
    {.word = "molecule", .number = molecule_id},
};

static bool is_at_value(const Scanner *scanner) {
    static const char *const others[] = {"", "(", ")", "and", "or", "not"};
    bool is_value = true;
    for (int k = 0; k < COUNT_OF(others); k++) is_value &= !is_at(scanner, others[k]);
    for (int k = 0; k < COUNT_OF(classes); k++) is_value &= !is_at(scanner, classes[k].word);
    for (int k = 0; k < COUNT_OF(properties); k++) is_value &= !is_at(scanner, properties[k].word);
    return is_value;
}

// 7, 1:20, 1-20 or 1 to 20. Both ends are included.
static bool read_range(Scanner *scanner, const char *word, int64_t range[2]) {
    const Label first = scanner->token;
    char *end = NULL;
    range[0] = range[1] = strtoll(first.text, &end, 10);
    bool ok = end > first.text && (!*end || ((*end == ':' || *end == '-') && parse_integer(end + 1, &range[1])));
    advance(scanner);
    if (ok && !*end && take(scanner, "to")) {
        ok = parse_integer(scanner->token.text, &range[1]);
        advance(scanner);
    }
    return (ok && range[0] <= range[1]) ||
           FAIL(scanner->error, "%s takes numbers and rising ranges such as 1:20, not \"%s\"", word, first.text);
}

static bool read_values(Scanner *scanner, const Property *property, bool *chosen) {
    const Atoms *atoms = scanner->atoms;
    if (!is_at_value(scanner)) return FAIL(scanner->error, "%s needs a value after it", property->word);
    memset(chosen, 0, (size_t)atoms->count);
    while (is_at_value(scanner)) {
        int64_t range[2];
        if (property->number && !read_range(scanner, property->word, range)) return false;
        for (int64_t i = 0; property->number && i < atoms->count; i++)
            chosen[i] |= property->number(atoms, i) >= range[0] && property->number(atoms, i) <= range[1];
        for (int64_t i = 0; property->text && i < atoms->count; i++)
            chosen[i] |= property->text(atoms, i) && fnmatch(scanner->token.text, property->text(atoms, i), 0) == 0;
        if (property->text) advance(scanner);
    }
    return true;
}

static bool check_names(const Scanner *scanner, const char *word, bool needs_names) {
    return !needs_names || scanner->atoms->names ||
           FAIL(scanner->error,
                "\"%s\" needs the names that an AMBER or GROMACS topology gives; select these atoms by id, type or "
                "molecule",
                word);
}

static bool refuse_token(const Scanner *scanner) {
    char words[300] = "";
    for (int k = 0; k < COUNT_OF(classes); k++) text_append(words, sizeof words, " %s", classes[k].word);
    for (int k = 0; k < COUNT_OF(properties); k++) text_append(words, sizeof words, " %s", properties[k].word);
    if (is_at(scanner, "")) return FAIL(scanner->error, "it ends where it needs one of:%s", words);
    return FAIL(scanner->error, "it has \"%s\" where it needs one of:%s", scanner->token.text, words);
}

static bool read_joined(Scanner *scanner, bool is_union, bool *chosen);

static bool read_one(Scanner *scanner, bool *chosen) {
    const Atoms *atoms = scanner->atoms;
    if (take(scanner, "(")) {
        if (++scanner->depth > DEEPEST_SELECTION)
            return FAIL(scanner->error, "its parentheses are more than %d deep", DEEPEST_SELECTION);
        const bool ok = read_joined(scanner, true, chosen);
        scanner->depth--;
        return ok && (take(scanner, ")") || FAIL(scanner->error, "a parenthesis is not closed"));
    }
    for (int k = 0; k < COUNT_OF(classes); k++) {
        if (!take(scanner, classes[k].word)) continue;
        if (!check_names(scanner, classes[k].word, classes[k].needs_names)) return false;
        for (int64_t i = 0; i < atoms->count; i++) chosen[i] = classes[k].holds(atoms, i);
        return true;
    }
    for (const Property *property = properties; property < properties + COUNT_OF(properties); property++) {
        if (take(scanner, property->word))
            return check_names(scanner, property->word, property->needs_names) &&
                   read_values(scanner, property, chosen);
    }
    return refuse_token(scanner);
}

static bool read_operand(Scanner *scanner, bool is_of_union, bool *chosen) {
    if (is_of_union) return read_joined(scanner, false, chosen);
    bool is_negated = false;
    while (take(scanner, "not")) is_negated = !is_negated;
    if (!read_one(scanner, chosen)) return false;
    for (int64_t i = 0; is_negated && i < scanner->atoms->count; i++) chosen[i] = !chosen[i];
    return true;
}

static bool read_joined(Scanner *scanner, bool is_union, bool *chosen) {
    const int64_t count = scanner->atoms->count;
    Arena scratch = {0};
    bool *other = NULL;
    bool ok = read_operand(scanner, is_union, chosen);
    while (ok && take(scanner, is_union ? "or" : "and")) {
        if (!other) other = ARENA_NEW(&scratch, bool, count);
        ok = arena_ok(&scratch, scanner->error) && read_operand(scanner, is_union, other);
        for (int64_t i = 0; ok && i < count; i++) chosen[i] = is_union ? chosen[i] || other[i] : chosen[i] && other[i];
    }
    arena_free(&scratch);
    return ok;
}

bool select_atoms(const Atoms *atoms, const char *text, bool *is_selected, Error *error) {
    if (strlen(text) > LONGEST_SELECTION)
        return FAIL(error, "a selection may have at most %d characters; use ranges such as 1:20", LONGEST_SELECTION);
    Scanner scanner = {.atoms = atoms, .rest = text, .error = error};
    advance(&scanner);
    return (read_joined(&scanner, true, is_selected) &&
            (is_at(&scanner, "") ||
             FAIL(error, "it has \"%s\" where it needs \"and\", \"or\" or its end", scanner.token.text))) ||
           FAIL_WITHIN(error, "the selection \"%.200s\"", text);
}

bool select_indices(const Atoms *atoms, const Setting *setting, Arena *arena, const uint32_t **indices, int64_t *count,
                    Faults *faults) {
    Arena scratch = {0};
    Error error;
    bool *is_selected = ARENA_NEW(&scratch, bool, atoms->count);
    bool ok = arena_ok(&scratch, &error) && select_atoms(atoms, setting->text, is_selected, &error);
    *count = 0;
    for (int64_t i = 0; ok && i < atoms->count; i++) *count += is_selected[i];
    ok = ok && (*count > 0 || FAIL(&error, "\"%.200s\" selects no atom", setting->text));
    uint32_t *list = ok ? ARENA_NEW(arena, uint32_t, *count) : NULL;
    ok = ok && arena_ok(arena, &error);
    *indices = list;
    for (int64_t i = 0; ok && i < atoms->count; i++) {
        if (is_selected[i]) *list++ = (uint32_t)i;
    }
    if (!ok) setting_fault(faults, setting, "%s", error.message);
    arena_free(&scratch);
    return ok;
}
