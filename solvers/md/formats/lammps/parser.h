// What the readers of a LAMMPS data file's parts share. The file is a title line, a header of counts and box bounds,
// and then named sections in any order.
#pragma once

#include "solvers/io/text/fields.h"
#include "solvers/md/terms/bonded.h"

enum { MAX_FIELDS = 12 };

// A line of Atoms or Velocities, held until both can be put in id order.
typedef struct {
    int64_t id, line, molecule;
    double vector[3], charge;
    int32_t image[3], type;
} Row;

// A line of Bonds, Angles or the like, held until the atoms' ids are known.
typedef struct {
    int64_t atom_ids[MAX_BONDED_ATOMS], line;
    int32_t type;
} BondedRow;

// What a type is of: a bonded term, by its index, or atoms.
typedef int TypeKind;
enum { OF_ATOMS = STYLED_TERM_COUNT, TYPE_KIND_COUNT };

typedef struct {
    const char *name;
    int64_t line;
    int32_t type;
} TypeLabel;

typedef struct {
    LineReader reader;
    Error *error;
    Arena *arena, scratch;
    Atoms *atoms;

    char *fields[MAX_FIELDS];
    int field_count; // 0 at the end of the file
    char *comment;   // after the #, or NULL

    int64_t atom_count;
    bool has_bounds[3];
    const Setting *group; // md.atoms
    const struct AtomStyle *style;
    Row *positions, *velocities;
    BondedRow *bonded[STYLED_TERM_COUNT];
    TypeLabel *labels[TYPE_KIND_COUNT]; // one for each type, sorted by name; NULL if the file has given none yet
    TypeKind section_kind;              // of the section that is being read
    TypeLabel *new_labels;              // likewise; otherwise NULL
} Parser;

#define REJECT(parser, ...) FAIL_AT_LINE(&(parser)->reader, (parser)->error, __VA_ARGS__)

// parser.c

// Moves to the next line that holds more than a comment.
bool data_next_line(Parser *parser);
bool data_starts_with_word(const Parser *parser, int field);

// The fields from `first` on, with single spaces between them.
Label data_words_from(const Parser *parser, int first);

// The three joined, for the titles and keywords of a bonded term.
Label data_join(const char *before, const char *word, const char *after);

bool data_real_at(Parser *parser, int field, const char *what, double *value);
bool data_integer_at(Parser *parser, int field, const char *what, int64_t least, int64_t most, int64_t *value);

bool data_expect_fields(Parser *parser, int count, int other_count, const char *layout);

// Leaves the parser on the next section's title.
bool data_read_rows(Parser *parser, const char *section, int64_t count, bool (*read_row)(Parser *, int64_t));

// The style that a comment after a section's title names, without an accelerator suffix such as "/kk": its only word,
// or its first if that is a known style. NULL if there is none.
const char *data_style_hint(Parser *parser);

// type_labels.c

// A type, by its number or its label. `type` counts from 0.
bool data_type_at(Parser *parser, int field, TypeKind kind, int32_t *type);
int data_type_count(const Parser *parser, TypeKind kind);
bool data_is_label(const Parser *parser, const char *word);
bool data_read_labels(Parser *parser, const char *section, TypeKind kind);

// header.c: reads the title too, allocates the atoms, and leaves the parser on the first section's title.
bool data_read_header(Parser *parser, const Units *units);

// atom_sections.c
bool data_read_atoms(Parser *parser);
bool data_read_velocities(Parser *parser);
bool data_gather_atoms(Parser *parser);

// bond_sections.c: gathering follows that of the atoms.
bool data_read_interactions(Parser *parser, const char *section, int term);
bool data_gather_interactions(Parser *parser);
