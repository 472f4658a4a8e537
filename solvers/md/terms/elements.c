#include "solvers/md/terms/elements.h"

#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include "solvers/md/topology/elements.h"
#include <string.h>
#include <strings.h>

// A mass this far from its element's is more than the choice of a usual isotope.
#define ODD_MASS 0.1

static int find_element(const char *const names[], int count, const char *name) {
    for (int k = 0; name && k < count; k++) {
        if (strcmp(names[k], name) == 0) return k;
    }
    for (int k = 0; name && k < count; k++) {
        if (strcasecmp(names[k], name) == 0) return k;
    }
    return -1;
}

static const char *name_of_type(const PairInput *input, int type) {
    return input->md->atoms.type_names ? input->md->atoms.type_names[type] : NULL;
}

// The element that a type's species or label names, or else the only one there is. -1 if there is none.
static int derive_element(const PairInput *input, const char *const names[], int count, int type) {
    return count == 1 ? 0 : find_element(names, count, name_of_type(input, type));
}

static const Setting *derive_elements(const PairInput *input, const char *const names[], int count) {
    for (int type = 0; type < input->type_count; type++) {
        if (derive_element(input, names, count, type) < 0) return NULL;
    }
    Setting *elements = setting_resolve(input->arena, input->group, "elements", NULL);
    for (int type = 0; type < input->type_count; type++) {
        const char *name = names[derive_element(input, names, count, type)];
        setting_resolve(input->arena, elements, NULL, arena_format(input->arena, "%s", name));
    }
    return elements;
}

bool choose_elements(const PairInput *input, const char *const names[], int name_count, TypePotential types[]) {
    const Setting *elements = setting_find(input->group, "elements");
    const char *path = types->setting->text;
    char known[400] = "";
    for (int k = 0; k < name_count; k++) text_append(known, sizeof known, " %s", names[k]);
    if (!elements) elements = derive_elements(input, names, name_count);
    for (int type = 0; !elements && type < input->type_count; type++) {
        const char *name = name_of_type(input, type);
        if (name && derive_element(input, names, name_count, type) < 0)
            return REFUSE(input, input->group,
                          "type %d is %.40s, and %s has no such element; use a file that has, or let \"elements\" name "
                          "an element for each of the %d atom types; the file has:%s",
                          type + 1, name, path, input->type_count, known);
    }
    if (!elements || elements->child_count != input->type_count) {
        return REFUSE(input, elements ? elements : input->group,
                      "\"elements\" must name an element for each of the %d atom types; the file has:%s",
                      input->type_count, known);
    }
    TypePotential *type = types;
    FOR_EACH_CHILD(name, elements) {
        type->element = find_element(names, name_count, name->text);
        if (type->element < 0)
            return REFUSE(input, name, "%s has no element \"%s\"; it has:%s", path, name->text, known);
        type->atomic_number = atomic_number_of(names[type->element]);
        type++->is_chosen = setting_is_given(input->group, "elements");
    }
    return true;
}

// Whether the potential of another element has been given to this type, as far as their names tell. A file of an
// unknown element cannot serve two.
static bool has_foreign_potential(const PairInput *input, const TypePotential types[], int type) {
    const int own = atomic_number_of(name_of_type(input, type)), given = types[type].atomic_number;
    for (int other = 0; own > 0 && given == 0 && other < type; other++) {
        const int theirs = atomic_number_of(name_of_type(input, other));
        if (theirs > 0 && theirs != own && types[other].setting == types[type].setting &&
            types[other].element == types[type].element)
            return true;
    }
    return own > 0 && given > 0 && own != given;
}

// A deck may put one element in the place of another, by saying so for that type. An exchange of two is a mistake.
bool check_species(const PairInput *input, const TypePotential types[], int type, const char *key) {
    if (!has_foreign_potential(input, types, type)) return true;
    const TypePotential *own = &types[type];
    const char *name = name_of_type(input, type), *symbol = element_symbol(own->atomic_number);
    for (int other = 0; other < input->type_count; other++) {
        if (types[other].atomic_number != atomic_number_of(name) || !has_foreign_potential(input, types, other))
            continue;
        return REFUSE(input, input->group,
                      "type %d is %.40s, but type %d is given that element's potential; correct \"%s\", or set the "
                      "order of the types",
                      type + 1, name, other + 1, key);
    }
    if (own->is_chosen) {
        setting_note(input->group, "type %d is %.40s, and runs with a potential for %s", type + 1, name,
                     symbol ? symbol : "another element");
        return true;
    }
    return REFUSE(input, own->setting,
                  "type %d is %.40s, but %s is a potential for %s alone; use a file that has every element, or "
                  "choose this type's potential in \"%s\"",
                  type + 1, name, own->setting->text, symbol ? symbol : "one element", key);
}

static bool has_odd_mass(const PairInput *input, int type, int atomic_number) {
    const double usual = atomic_weight(atomic_number);
    return fabs(input->md->atoms.mass[type] - usual) > ODD_MASS * usual;
}

// A data file has no species, so only its masses can show that two elements are exchanged.
static bool check_mass(const PairInput *input, const TypePotential types[], int type) {
    const double mass = input->md->atoms.mass[type];
    const int own = types[type].atomic_number;
    if (mass == 0 || !has_odd_mass(input, type, own)) return true;
    for (int other = 0; other < input->type_count; other++) {
        const int theirs = types[other].atomic_number;
        if (theirs == 0 || has_odd_mass(input, type, theirs) || !has_odd_mass(input, other, theirs)) continue;
        return REFUSE(input, input->group,
                      "type %d is given the potential of %s, but has the mass of %s (%g); correct the order of "
                      "\"elements\", or set md.masses",
                      type + 1, element_symbol(own), element_symbol(theirs), mass);
    }
    setting_note(input->group, "type %d has a mass of %g, and the potential of %s, whose usual mass is %g", type + 1,
                 mass, element_symbol(own), atomic_weight(own));
    return true;
}

bool match_elements(const PairInput *input, const char *const names[], int name_count, TypePotential types[]) {
    const Setting *file = setting_find(input->group, "file");
    for (int type = 0; type < input->type_count; type++) types[type] = (TypePotential){.setting = file};
    if (!choose_elements(input, names, name_count, types)) return false;
    const bool knows_masses = !input->md->units->is_reduced && !setting_find(input->group->parent, "masses");
    for (int type = 0; type < input->type_count; type++) {
        const bool is_element = knows_masses && types[type].atomic_number > 0;
        if (!check_species(input, types, type, "elements") || (is_element && !check_mass(input, types, type)))
            return false;
        double *mass = &input->md->atoms.mass[type];
        const bool takes_mass = is_element && *mass == 0;
        if (takes_mass) *mass = atomic_weight(types[type].atomic_number);
        setting_reading(input->group, "type %d has the potential of %s in %s%s", type + 1, names[types[type].element],
                        base_name(file->text), takes_mass ? ", and that element's standard atomic weight" : "");
    }
    return true;
}
