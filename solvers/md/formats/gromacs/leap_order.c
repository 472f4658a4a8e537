// GROMACS's ports of ff14SB and ff19SB define a macro by which grompp puts the atoms of impropers in the order that
// AMBER's LEaP would give them. That changes their angles, and so their energies.
//
// The atoms are ordered by their names in the matching dihedral type, where a wildcard comes first. The first improper
// of each such type is left as it is.
#include "solvers/md/formats/gromacs/top.h"

#include "solvers/io/files.h"
#include <string.h>

enum { CENTRE = 2 };

typedef struct {
    const char *type;
    uint32_t atom;
} Corner;

static void swap(Corner *a, Corner *b) {
    const Corner old = *a;
    *a = *b;
    *b = old;
}

static void sort_pair(Corner *a, Corner *b) {
    const int order = strcmp(a->type, b->type);
    if (order > 0 || (order == 0 && a->atom > b->atom)) swap(a, b);
}

static bool matches_forwards(const TopType *type, const int32_t names[]) {
    bool matches = true;
    for (int slot = 0; slot < 4; slot++)
        matches &= type->names[slot] == TOP_WILDCARD || type->names[slot] == names[slot];
    return matches;
}

// Tells whether an earlier improper of this function had the same types or the same atoms, and notes them if not.
static bool is_repeat(Top *top, int function, const Corner corners[4]) {
    const Path types = format_path("%d types %s %s %s %s", function, corners[0].type, corners[1].type, corners[2].type,
                                   corners[3].type),
               atoms = format_path("%d atoms %u %u %u %u", function, corners[0].atom, corners[1].atom, corners[2].atom,
                                   corners[3].atom);
    if (dictionary_get(top->impropers, types.text, strlen(types.text)) ||
        dictionary_get(top->impropers, atoms.text, strlen(atoms.text)))
        return true;
    dictionary_put(top->impropers, types.text, strlen(types.text), top);
    dictionary_put(top->impropers, atoms.text, strlen(atoms.text), top);
    return false;
}

void order_as_leap(Top *top, TopLine *line) {
    if (line->kind != TOP_DIHEDRAL || (line->function != 2 && line->function != 4) || line->parameters.count > 0 ||
        !is_macro_defined(&top->input, "_FF_AMBER_LEAP_ATOM_REORDERING"))
        return;
    int32_t names[MAX_BONDED_ATOMS] = {0};
    for (int slot = 0; slot < 4; slot++) names[slot] = top->molecule->atoms[line->atoms[slot]].type->bonded_name;
    const TopType *type = find_top_type(top, TOP_DIHEDRAL, line->function, names);
    if (!type) return;
    const Place place = line->parameters.place;
    line->parameters = type->parameters; // the new order might match another type
    line->parameters.place = place;

    const bool is_forwards = matches_forwards(type, names);
    Corner corners[4];
    for (int slot = 0; slot < 4; slot++) {
        const int32_t name = type->names[is_forwards ? slot : 3 - slot];
        corners[slot] =
            (Corner){.type = name == TOP_WILDCARD ? "" : top->name_texts[name - 1], .atom = line->atoms[slot]};
    }
    const int outer = strcmp(corners[0].type, corners[3].type), inner = strcmp(corners[1].type, corners[2].type);
    if (type->parameters.values[1] != 0 && (outer > 0 || (outer == 0 && inner > 0))) {
        swap(&corners[0], &corners[3]);
        swap(&corners[1], &corners[CENTRE]);
    }
    if (is_repeat(top, line->function, corners)) {
        sort_pair(&corners[0], &corners[1]);
        sort_pair(&corners[1], &corners[3]);
        sort_pair(&corners[0], &corners[1]);
    }
    for (int slot = 0; slot < 4; slot++) line->atoms[slot] = corners[slot].atom;
}
