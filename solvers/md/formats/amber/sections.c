#include "solvers/md/formats/amber/sections.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include "solvers/md/formats/columns.h"
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELDS_OF_A_LINE = 1000 };

// The names below are shell patterns.
// clang-format off
static const char *const used_sections[] = {
    "POINTERS", "ATOM_NAME", "CHARGE", "ATOMIC_NUMBER", "MASS", "ATOM_TYPE_INDEX", "RESIDUE_LABEL",
    "RESIDUE_POINTER", "NUMBER_EXCLUDED_ATOMS", "EXCLUDED_ATOMS_LIST", "NONBONDED_PARM_INDEX", "LENNARD_JONES_[AB]COEF",
    "HBOND_[AB]COEF", "BOND_FORCE_CONSTANT", "BOND_EQUIL_VALUE", "BONDS_*_HYDROGEN", "ANGLE_FORCE_CONSTANT",
    "ANGLE_EQUIL_VALUE", "ANGLES_*_HYDROGEN", "DIHEDRAL_FORCE_CONSTANT", "DIHEDRAL_PERIODICITY", "DIHEDRAL_PHASE",
    "DIHEDRALS_*_HYDROGEN", "SCEE_SCALE_FACTOR", "SCNB_SCALE_FACTOR", "CMAP_COUNT", "CMAP_RESOLUTION",
    "CMAP_PARAMETER_*", "CMAP_INDEX", "IPOL", "POLARIZABILITY",
    "BOX_DIMENSIONS", "RADII", "SCREEN", NULL};

// These have no bearing on the forces in explicit solvent.
static const char *const inert_sections[] = {
    "TITLE", "AMBER_ATOM_TYPE", "SOLTY", "HBCUT", "TREE_CHAIN_CLASSIFICATION", "JOIN_ARRAY", "IROTAT", "SOLVENT_POINTERS",
    "ATOMS_PER_MOLECULE", "RADIUS_SET", "RESIDUE_NUMBER", "RESIDUE_CHAINID",
    "RESIDUE_ICODE", "ATOM_NUMBER", "ATOM_BFACTOR", "ATOM_OCCUPANCY", "ATOM_ELEMENT", "ATOM_ALTLOC", NULL};
// clang-format on

#define CHAMBER "a CHARMM force field from CHAMBER, which is not supported; use the GROMACS files of the same system"

static const struct {
    const char *name, *meaning;
} refused_sections[] = {
    {"CTITLE", CHAMBER},
    {"CHARMM_*", CHAMBER},
    {"LENNARD_JONES_14_*", CHAMBER},
    {"FORCE_FIELD_TYPE", CHAMBER},
    {"LENNARD_JONES_[CD]*", "the 12-6-4 model of ions, which is not supported; build the system with 12-6 parameters"},
    {"AMOEBA_*", "the polarisable AMOEBA force field, which is not supported"},
    {"DIPOLE_DAMP_FACTOR", "a polarisable force field, which is not supported"},
    {"POL_GAUSS_*", "a polarisable force field, which is not supported"},
    {"LES_*", "locally enhanced sampling, which is not supported"},
    {"CAP_INFO*", "a cap of solvent, which is not supported; solvate the system in a periodic box"},
    {"*PERT*", "a perturbed state for free energies, which is not supported"},
    {"VIRTUAL_SITE_*", "general virtual sites, of which only those of four-site water are supported"},
};

static bool matches_any(const char *name, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, name, 0) != 0) patterns++;
    return *patterns;
}

static bool refuse_section(const LineReader *reader, const char *name, Error *error) {
    for (int k = 0; k < COUNT_OF(refused_sections); k++) {
        if (fnmatch(refused_sections[k].name, name, 0) == 0)
            return FAIL_AT_LINE(reader, error, "the section %s belongs to %s", name, refused_sections[k].meaning);
    }
    return FAIL_AT_LINE(reader, error, "the section %s is not supported; remove it if it does not change the forces",
                        name);
}

// `*section` is NULL for one whose lines are passed over.
static bool start_section(const LineReader *reader, Prmtop *prmtop, Section **section, Error *error) {
    Section fresh = {.path = prmtop->path, .flag_line = reader->line_number};
    *section = NULL;
    if (sscanf(reader->line, "%%FLAG %47s", fresh.name) != 1)
        return FAIL_AT_LINE(reader, error, "this %%FLAG names no section; is the file truncated?");
    if (matches_any(fresh.name, inert_sections)) return true;
    if (!matches_any(fresh.name, used_sections)) return refuse_section(reader, fresh.name, error);
    const Section *earlier = find_section(prmtop, fresh.name);
    if (earlier) {
        return FAIL_AT_LINE(reader, error, "the section %s was already given at line %" PRId64 "; remove one",
                            fresh.name, earlier->flag_line);
    }
    if (prmtop->section_count == MAX_PRMTOP_SECTIONS)
        return FAIL_AT_LINE(reader, error, "there are more than the limit of %d sections", MAX_PRMTOP_SECTIONS);
    *section = &prmtop->sections[prmtop->section_count++];
    **section = fresh;
    return true;
}

// As %FORMAT(10I8), %FORMAT(5E16.8), %FORMAT(20a4) or %FORMAT(8(F9.5)).
static bool read_format(const LineReader *reader, Section *section, Error *error) {
    char *text = reader->line + strlen("%FORMAT");
    text += strspn(text, " (");
    const long per_line = isdigit((unsigned char)*text) ? strtol(text, &text, 10) : 1;
    text += *text == '(';
    const int letter = toupper((unsigned char)*text);
    const long width = letter ? strtol(text + 1, NULL, 10) : 0;
    if (section->width > 0 || !letter || !strchr("IEFGDA", letter) || per_line < 1 || per_line > MAX_FIELDS_OF_A_LINE ||
        width < 1 || width > (letter == 'A' ? LONGEST_NAME : WIDEST_COLUMN)) {
        return FAIL_AT_LINE(reader, error, "%s needs one format such as %%FORMAT(10I8), (5E16.8) or (20a4)",
                            section->name);
    }
    section->kind = letter == 'I' ? SECTION_INTEGERS : letter == 'A' ? SECTION_WORDS : SECTION_REALS;
    section->per_line = (int)per_line;
    section->width = (int)width;
    return true;
}

static bool add_word(Section *section, const char *word, Arena *arena, Error *error) {
    section->words = arena_extend(arena, section->words, section->count, sizeof *section->words);
    if (!arena_ok(arena, error)) return false;
    section->words[section->count++] = make_name(word);
    return true;
}

static bool add_number(const LineReader *reader, size_t start, Section *section, Arena *arena, Error *error) {
    int64_t integer = 0;
    double real = 0;
    const bool is_integer = section->kind == SECTION_INTEGERS;
    if (!(is_integer ? column_integer(reader, start, section->width, section->name, &integer, error)
                     : column_real(reader, start, section->width, section->name, &real, error)))
        return false;
    section->numbers = arena_extend(arena, section->numbers, section->count, sizeof *section->numbers);
    if (!arena_ok(arena, error)) return false;
    section->numbers[section->count++] = is_integer ? (double)integer : real;
    return true;
}

static bool read_values(const LineReader *reader, Section *section, Arena *arena, Error *error) {
    if (section->width == 0) return FAIL_AT_LINE(reader, error, "%s has no %%FORMAT before its values", section->name);
    if (section->count == 0) section->first_line = reader->line_number;
    for (size_t start = 0; start < reader->length; start += (size_t)section->width) {
        if (!(section->kind == SECTION_WORDS
                  ? add_word(section, column_text(reader, start, section->width).text, arena, error)
                  : add_number(reader, start, section, arena, error)))
            return false;
    }
    return true;
}

static bool read_lines(LineReader *reader, Arena *arena, Prmtop *prmtop, Error *error) {
    Section *section = NULL;
    bool has_flag = false;
    while (line_reader_next(reader, error)) {
        if (!reader->line) return has_flag || FAIL(error, "%s has no %%FLAG sections; is it truncated?", prmtop->path);
        trim_line(reader);
        const char *line = reader->line;
        if (!line[0] || text_starts_with(line, "%VERSION") || text_starts_with(line, "%COMMENT")) continue;
        bool ok = true;
        if (text_starts_with(line, "%FLAG")) {
            has_flag = true;
            ok = start_section(reader, prmtop, &section, error);
        } else if (!has_flag) {
            ok = FAIL_AT_LINE(reader, error,
                              "an AMBER topology opens with %%VERSION and %%FLAG; convert one from before AMBER 7 with "
                              "ParmEd");
        } else if (section) {
            ok = text_starts_with(line, "%FORMAT") ? read_format(reader, section, error)
                                                   : read_values(reader, section, arena, error);
        }
        if (!ok) return false;
    }
    return false;
}

bool read_prmtop_sections(const char *path, Arena *arena, Prmtop *prmtop, Error *error) {
    prmtop->path = path;
    prmtop->section_count = 0;
    LineReader reader;
    const bool ok = line_reader_open(&reader, path, error) && read_lines(&reader, arena, prmtop, error);
    line_reader_close(&reader);
    return ok;
}

const Section *find_section(const Prmtop *prmtop, const char *name) {
    for (int k = 0; k < prmtop->section_count; k++) {
        if (strcmp(prmtop->sections[k].name, name) == 0) return &prmtop->sections[k];
    }
    return NULL;
}

bool optional_section(const Prmtop *prmtop, const char *name, SectionKind kind, int64_t count, const Section **section,
                      Error *error) {
    static const char *const kinds[] = {"integers", "real numbers", "words"};
    const Section *found = *section = find_section(prmtop, name);
    if (!found) return true;
    if (found->count != count) {
        const bool is_cut = found->count < count && found == &prmtop->sections[prmtop->section_count - 1];
        return FAIL_IN_SECTION(found, -1, error,
                               "it has %" PRId64 " values, but the file's counts call for %" PRId64 "; %s",
                               found->count, count, is_cut ? "the file is truncated" : "was it edited by hand?");
    }
    return count == 0 || found->kind == kind || (kind == SECTION_REALS && found->kind == SECTION_INTEGERS) ||
           FAIL_IN_SECTION(found, -1, error, "its %%FORMAT must be one for %s", kinds[kind]);
}

bool require_section(const Prmtop *prmtop, const char *name, SectionKind kind, int64_t count, const Section **section,
                     Error *error) {
    static const Section empty = {0};
    if (!optional_section(prmtop, name, kind, count, section, error)) return false;
    if (!*section && count == 0) *section = &empty;
    if (*section) return true;
    const Section *last = prmtop->section_count > 0 ? &prmtop->sections[prmtop->section_count - 1] : NULL;
    return FAIL(error, "%s has no section %s; is it truncated%s%s?", prmtop->path, name, last ? " in or after " : "",
                last ? last->name : "");
}

bool section_integer(const Section *section, int64_t index, const char *what, int64_t least, int64_t most,
                     int64_t *value, Error *error) {
    *value = (int64_t)section->numbers[index];
    return (*value >= least && *value <= most) ||
           FAIL_IN_SECTION(section, index, error, "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, what,
                           least, most, *value);
}

void section_error(const Section *section, int64_t index, Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    const int64_t line = index < 0 ? section->flag_line : section->first_line + index / section->per_line;
    error_prefix(error, "%s:%" PRId64 ": %s", section->path, line, section->name);
}
