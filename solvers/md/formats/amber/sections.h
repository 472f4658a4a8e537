// An AMBER topology as it is written: named sections of numbers or words. prmtop.c gives them their meaning.
#pragma once

#include "kernels/runtime/arena.h"
#include "solvers/md/topology/names.h"

enum { MAX_PRMTOP_SECTIONS = 256 };

typedef enum { SECTION_INTEGERS, SECTION_REALS, SECTION_WORDS } SectionKind;

typedef struct {
    const char *path;
    char name[48];
    SectionKind kind;
    int64_t flag_line, first_line; // of its %FLAG, and of its first value
    int per_line, width;
    int64_t count;
    double *numbers; // unless it holds words
    Name *words;
} Section;

typedef struct {
    const char *path;
    int section_count;
    Section sections[MAX_PRMTOP_SECTIONS];
} Prmtop;

// Refuses any section that would change the physics and is not supported, and any that it does not know.
bool read_prmtop_sections(const char *path, Arena *arena, Prmtop *prmtop, Error *error);

// NULL if the file has no such section.
const Section *find_section(const Prmtop *prmtop, const char *name);

// Fails unless the file has this section, with exactly `count` values of this kind.
bool require_section(const Prmtop *prmtop, const char *name, SectionKind kind, int64_t count, const Section **section,
                     Error *error);

// The same for a section that may be absent, and is then NULL.
bool optional_section(const Prmtop *prmtop, const char *name, SectionKind kind, int64_t count, const Section **section,
                      Error *error);

// Value `index` of a section of integers, which must be from `least` to `most`.
bool section_integer(const Section *section, int64_t index, const char *what, int64_t least, int64_t most,
                     int64_t *value, Error *error);

// Sets the message to "path:line: SECTION: ...", with the line of value `index`, or of the %FLAG if that is negative.
PRINTF_LIKE(4) void section_error(const Section *section, int64_t index, Error *error, const char *format, ...);
#define FAIL_IN_SECTION(section, index, error, ...) (section_error(section, index, error, __VA_ARGS__), false)
