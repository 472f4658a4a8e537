// The sections that list the interactions of a bonded term: Bonds, Angles and the like.
#include "solvers/md/formats/lammps/parser.h"

#include <inttypes.h>
#include <string.h>

static bool read_interaction(Parser *parser, int64_t index) {
    const TypeKind term = parser->section_kind;
    const BondedTerm *own = md_bonded_terms[term];
    const int atom_count = bonded_atom_count(term);
    BondedRow *row = &parser->bonded[term][index];
    int64_t id = 0;
    row->line = parser->reader.line_number;
    if (parser->field_count != 2 + atom_count)
        return data_expect_fields(parser, 2 + atom_count, 2 + atom_count,
                                  data_join("id type ", own->atom_layout, "").text);
    if (!data_integer_at(parser, 0, "the id", 0, INT64_MAX, &id) || !data_type_at(parser, 1, term, &row->type))
        return false;
    for (int k = 0; k < atom_count; k++) {
        if (!data_integer_at(parser, 2 + k, "an atom id", 1, INT64_MAX, &row->atom_ids[k])) return false;
        for (int earlier = 0; earlier < k; earlier++) {
            if (row->atom_ids[k] != row->atom_ids[earlier]) continue;
            return REJECT(parser, "atom %" PRId64 " is named twice; the atoms of %s %s must differ", row->atom_ids[k],
                          strchr("aeiou", own->name[0]) ? "an" : "a", own->name);
        }
    }
    return true;
}

bool data_read_interactions(Parser *parser, const char *section, int term) {
    const int64_t count = parser->atoms->topology.bonded[term].count;
    if (parser->bonded[term]) return REJECT(parser, "there is a second %s section", section);
    parser->bonded[term] = ARENA_NEW(&parser->scratch, BondedRow, count);
    parser->section_kind = term;
    return (arena_ok(&parser->scratch, parser->error) || FAIL_WITHIN(parser->error, "%s", parser->reader.path)) &&
           data_read_rows(parser, section, count, read_interaction);
}

// -1 if there is no such atom.
static int64_t index_of_id(const Atoms *atoms, int64_t id) {
    if (id <= atoms->count && atoms->id[id - 1] == id) return id - 1;
    int64_t low = 0;
    for (int64_t high = atoms->count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(id < atoms->id[middle] ? &high : &low) = middle;
    }
    return atoms->id[low] == id ? low : -1;
}

static bool gather_interaction(Parser *parser, int term, const BondedRow *row, Interaction *interaction) {
    interaction->type = (uint32_t)row->type;
    for (int k = 0; k < bonded_atom_count(term); k++) {
        const int64_t atom_index = index_of_id(parser->atoms, row->atom_ids[k]);
        interaction->atoms[k] = (uint32_t)atom_index;
        if (atom_index >= 0) continue;
        parser->reader.line_number = row->line;
        return REJECT(parser, "this %s names atom %" PRId64 ", which is not in the Atoms section; correct the id",
                      md_bonded_terms[term]->name, row->atom_ids[k]);
    }
    return true;
}

bool data_gather_interactions(Parser *parser) {
    InteractionList *lists = parser->atoms->topology.bonded;
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        if (lists[term].count == 0 || parser->bonded[term]) continue;
        return REJECT(parser, "the file ends without the %ss section that the header promises; is it truncated?",
                      md_bonded_terms[term]->title);
    }
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        lists[term].items = ARENA_NEW(parser->arena, Interaction, lists[term].count);
        if (!arena_ok(parser->arena, parser->error)) return false;
        for (int64_t k = 0; k < lists[term].count; k++) {
            if (!gather_interaction(parser, term, &parser->bonded[term][k], &lists[term].items[k])) return false;
        }
    }
    return true;
}
