// Types, which a file gives by number, or by a label once a section has named them all.
#include "solvers/md/formats/lammps/parser.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int data_type_count(const Parser *parser, TypeKind kind) {
    return kind == OF_ATOMS ? parser->atoms->type_count : parser->atoms->topology.bonded[kind].type_count;
}

#define TYPE_NAME(NAME, name, ...) "the " #name " type",
static const char *const type_names[TYPE_KIND_COUNT] = {MD_STYLED_TERMS(TYPE_NAME) "the atom type"};

static int compare_labels(const void *a, const void *b) {
    return strcmp(((const TypeLabel *)a)->name, ((const TypeLabel *)b)->name);
}

static const TypeLabel *find_label(const Parser *parser, const char *word, TypeKind kind) {
    if (!parser->labels[kind] || isdigit((unsigned char)word[0])) return NULL;
    return bsearch(&(TypeLabel){.name = word}, parser->labels[kind], (size_t)data_type_count(parser, kind),
                   sizeof(TypeLabel), compare_labels);
}

bool data_is_label(const Parser *parser, const char *word) {
    for (TypeKind kind = 0; kind < TYPE_KIND_COUNT; kind++) {
        if (find_label(parser, word, kind)) return true;
    }
    return false;
}

bool data_type_at(Parser *parser, int field, TypeKind kind, int32_t *type) {
    const TypeLabel *label = find_label(parser, parser->fields[field], kind);
    int64_t number = 0;
    if (!label && data_starts_with_word(parser, field)) {
        return REJECT(parser, "%s \"%.40s\" is no number, and no label of an earlier section of Type Labels",
                      type_names[kind], parser->fields[field]);
    }
    if (!label && !data_integer_at(parser, field, type_names[kind], 1, data_type_count(parser, kind), &number))
        return false;
    *type = label ? label->type : (int32_t)(number - 1);
    return true;
}

static bool read_label(Parser *parser, int64_t row) {
    TypeLabel *label = &parser->new_labels[row];
    if (!data_expect_fields(parser, 2, 2, "type label") || !data_type_at(parser, 0, parser->section_kind, &label->type))
        return false;
    label->line = parser->reader.line_number;
    label->name = arena_format(&parser->scratch, "%s", parser->fields[1]);
    return arena_ok(&parser->scratch, parser->error);
}

static bool name_atom_types(Parser *parser, const TypeLabel *labels) {
    Atoms *atoms = parser->atoms;
    atoms->type_names = ARENA_NEW(parser->arena, const char *, atoms->type_count);
    for (int k = 0; atoms->type_names && k < atoms->type_count; k++)
        atoms->type_names[labels[k].type] = arena_format(parser->arena, "%s", labels[k].name);
    return arena_ok(parser->arena, parser->error);
}

bool data_read_labels(Parser *parser, const char *section, TypeKind kind) {
    if (parser->labels[kind]) return REJECT(parser, "there is a second %s section", section);
    const int count = data_type_count(parser, kind);
    TypeLabel *labels = parser->new_labels = ARENA_NEW(&parser->scratch, TypeLabel, count);
    parser->section_kind = kind;
    if (!arena_ok(&parser->scratch, parser->error) || !data_read_rows(parser, section, count, read_label)) return false;
    parser->new_labels = NULL;
    qsort(labels, (size_t)count, sizeof *labels, compare_labels);
    for (int k = 1; k < count; k++) {
        if (compare_labels(&labels[k - 1], &labels[k]) != 0) continue;
        parser->reader.line_number = labels[k].line;
        return REJECT(parser, "the label %.40s is on line %" PRId64 " too; labels must differ", labels[k].name,
                      labels[k - 1].line);
    }
    parser->labels[kind] = labels;
    return kind != OF_ATOMS || name_atom_types(parser, labels);
}
