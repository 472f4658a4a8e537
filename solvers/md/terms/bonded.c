#include "solvers/md/terms/bonded.h"

#include "solvers/io/text/text.h"
#include <string.h>

#define ADDRESS_OF_TERM(NAME, name, ...) &md_##name##_term,
const BondedTerm *const md_bonded_terms[STYLED_TERM_COUNT] = {MD_STYLED_TERMS(ADDRESS_OF_TERM)};

static Label list_terms(bool by_title, const char *ending, const char *last_joint) {
    Label list = {""};
    for (int term = 0; term < STYLED_TERM_COUNT; term++) {
        const char *joint = term == 0 ? "" : term == STYLED_TERM_COUNT - 1 ? last_joint : ", ";
        text_append(list.text, sizeof list.text, "%s%s%s", joint,
                    by_title ? md_bonded_terms[term]->title : md_bonded_terms[term]->name, ending);
    }
    return list;
}

Label list_bonded_names(const char *ending, const char *last_joint) { return list_terms(false, ending, last_joint); }

Label list_bonded_titles(const char *ending, const char *last_joint) { return list_terms(true, ending, last_joint); }

bool is_in_degrees(const BondedStyle *style, int parameter) {
    return style->in_degrees && strcmp(style->keys[parameter + 1], style->in_degrees) == 0;
}

bool reserve_implied(Topology *topology, int term, int64_t count, Arena *arena, Error *error) {
    topology->bonded[term] =
        (InteractionList){.items = ARENA_NEW(arena, Interaction, count),
                          .parameters = ARENA_NEW(arena, double, count *bonded_parameter_count(term))};
    return arena_ok(arena, error);
}

double *add_implied(Topology *topology, int term, const uint32_t *atoms) {
    InteractionList *list = &topology->bonded[term];
    Interaction *interaction = &list->items[list->count++];
    memcpy(interaction->atoms, atoms, (size_t)bonded_atom_count(term) * sizeof *atoms);
    interaction->type = (uint32_t)list->type_count++;
    return parameters_of(topology, term, interaction->type);
}
