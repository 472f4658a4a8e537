// The lines of the atoms in an XYZ frame.
#include "solvers/md/formats/xyz/parser.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include "solvers/md/topology/elements.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

// ASE writes eight decimals.
#define ASE_ROUNDING 1e-8

typedef struct {
    Parser *parser;
    char *fields[MAX_COLUMNS];
    RowShape shape;

    const Property *naming;    // gives each atom's species, or is NULL
    const Property *numbering; // gives its type; NULL if the species are numbered in order
    bool are_names_fixed;      // by the deck
    const char *names[MD_MAX_TYPES];

    double *momenta;
    bool momenta_differ; // from the velocities
    bool has_spare_values;
    int64_t last_id;
} Columns;

static char *const *fields_of(const Columns *columns, const Property *property) {
    return columns->fields + property->column;
}

static bool is_integer(const Columns *columns, const Property *property) {
    int64_t number = 0;
    return property && parse_integer(*fields_of(columns, property), &number);
}

// By the first atom's line. Unless the deck lists the species, numbers in the file are the types themselves.
static void choose_type_columns(Columns *columns) {
    const Property *const *first = columns->parser->first, *species = first[GIVES_SPECIES], *type = first[GIVES_TYPE];
    columns->naming = species ? species : first[GIVES_ATOMIC_NUMBER] ? first[GIVES_ATOMIC_NUMBER] : type;
    if (columns->are_names_fixed) return;
    columns->numbering = is_integer(columns, species) ? species : is_integer(columns, type) ? type : NULL;
    if (columns->naming == columns->numbering) columns->naming = NULL;
}

static bool type_by_number(Columns *columns, int32_t *type) {
    Parser *parser = columns->parser;
    int64_t number = 1;
    if (columns->numbering &&
        !field_integer(&parser->reader, *fields_of(columns, columns->numbering), "without md.atoms.species, a type", 1,
                       MD_MAX_TYPES, &number, parser->error))
        return false;
    parser->atoms->type_count = (int)max_int64(parser->atoms->type_count, number);
    *type = (int32_t)(number - 1);
    if (!columns->naming) return true;
    const char *name = *fields_of(columns, columns->naming), **known = &columns->names[*type];
    if (!*known) *known = arena_format(parser->arena, "%s", name);
    if (!*known) return FAIL_ARENA(parser->arena, parser->error);
    return strcmp(*known, name) == 0 ||
           REJECT(parser, "type %d is %.40s here and %.40s before; list md.atoms.species to take the types from those",
                  *type + 1, name, *known);
}

static bool type_by_name(Columns *columns, int32_t *type) {
    Parser *parser = columns->parser;
    Atoms *atoms = parser->atoms;
    const char *name = columns->naming ? *fields_of(columns, columns->naming) : "1";
    for (*type = 0; *type < atoms->type_count; (*type)++) {
        if (strcmp(columns->names[*type], name) == 0) return true;
    }
    if (columns->are_names_fixed)
        return REJECT(parser, "the species \"%.40s\" is not in md.atoms.species; add it", name);
    if (atoms->type_count == MD_MAX_TYPES)
        return REJECT(parser, "there are more than the limit of %d species; merge some", MD_MAX_TYPES);
    columns->names[atoms->type_count++] = arena_format(parser->arena, "%s", name);
    return arena_ok(parser->arena, parser->error);
}

static bool has_types_by_name(const Columns *columns) {
    return columns->are_names_fixed || (columns->naming && !columns->numbering);
}

static void turn_into_box(const Parser *parser, double vector[3]) {
    const double original[3] = {vector[0], vector[1], vector[2]};
    for (int axis = 0; axis < 3; axis++) vector[axis] = dot(parser->axes[axis], original);
}

static bool read_vector(const Columns *columns, const Property *property, const char *what, double vector[3]) {
    Parser *parser = columns->parser;
    if (!field_vector(&parser->reader, fields_of(columns, property), what, vector, parser->error)) return false;
    turn_into_box(parser, vector);
    return true;
}

static bool read_mass(Parser *parser, const char *field, int32_t type) {
    double mass = 0, *known = &parser->atoms->mass[type];
    if (!field_real(&parser->reader, field, "the mass", &mass, parser->error)) return false;
    if (mass <= 0) return REJECT(parser, "the mass must be above 0");
    if (*known != 0 && *known != mass)
        return REJECT(parser, "this species had the mass %g before; give each mass its own species", *known);
    *known = mass;
    return true;
}

// One column holds an atom along all axes, and three along each.
static bool read_holds(const Columns *columns, const Property *property, int64_t i) {
    Parser *parser = columns->parser;
    Atoms *atoms = parser->atoms;
    if (property->width != 1 && property->width != 3)
        return REJECT(parser, "%s must have one column or three", property->name);
    unsigned held = 0;
    for (int axis = 0; axis < 3; axis++) {
        const char *field = fields_of(columns, property)[axis % property->width];
        double number = 0;
        const bool is_number = parse_field(field, &number);
        if (!is_number && !strchr("TtFf", field[0]))
            return REJECT(parser, "%s must be T or F, not \"%.40s\"", property->name, field);
        const bool is_true = is_number ? number != 0 : field[0] == 'T' || field[0] == 't';
        held |= (unsigned)(is_true != (property->meaning == GIVES_FREEDOM)) << axis;
    }
    if (held == 0) return true;
    // VASP's flags are along the cell's vectors, and ASE's along the file's axes.
    const bool is_skew = parser->axes[0][0] != 1 || parser->axes[1][1] != 1 ||
                         (strcasecmp(property->name, "selective_dynamics") == 0 && box_is_tilted(&atoms->box));
    if (held != 7 && is_skew)
        return REJECT(
            parser, "%s holds this atom along directions that are not the box's x, y and z; hold it along all or none",
            property->name);
    if (!atoms->held_axes) atoms->held_axes = ARENA_NEW(parser->arena, uint8_t, atoms->count);
    if (atoms->held_axes) atoms->held_axes[i] |= (uint8_t)held;
    return arena_ok(parser->arena, parser->error);
}

// A topology's atoms are matched by their order.
static bool check_id(Columns *columns, const char *field, bool is_first_atom) {
    Parser *parser = columns->parser;
    const int64_t before = columns->last_id;
    if (!setting_find(parser->group, "topology")) return true;
    return field_integer(&parser->reader, field, "the id", 0, INT64_MAX, &columns->last_id, parser->error) &&
           (is_first_atom || columns->last_id > before ||
            REJECT(parser, "id %" PRId64 " follows %" PRId64 "; sort the atoms by id, as md.atoms.topology has them",
                   columns->last_id, before));
}

// Of two properties with one meaning, neither can be preferred.
static bool check_repeat(const Columns *columns, const Property *property) {
    Parser *parser = columns->parser;
    const Property *first = parser->first[property->meaning];
    if (property->meaning == GIVES_CHARGE && setting_find(parser->group->parent, "charges")) return true;
    for (int k = 0; k < property->width; k++) {
        const char *one = fields_of(columns, first)[k], *other = fields_of(columns, property)[k];
        double a = 0, b = 0;
        if (strcmp(one, other) == 0 || (parse_field(one, &a) && parse_field(other, &b) && a == b)) continue;
        return REJECT(parser, "%s is %.40s and %s is %.40s; remove the column that should not be used", first->name,
                      one, property->name, other);
    }
    return true;
}

static bool read_property(Columns *columns, const Property *property, int64_t i) {
    Parser *parser = columns->parser;
    Atoms *atoms = parser->atoms;
    const char *field = *fields_of(columns, property);
    if (property->meaning < GIVES_FREEDOM && property != parser->first[property->meaning])
        return check_repeat(columns, property);
    switch (property->meaning) {
    case GIVES_ID: return check_id(columns, field, i == 0);
    case GIVES_POSITION: return read_vector(columns, property, "a coordinate", atoms->position + 3 * i);
    case GIVES_VELOCITY: return read_vector(columns, property, "a velocity", atoms->velocity + 3 * i);
    case GIVES_MOMENTUM: return read_vector(columns, property, "a momentum", columns->momenta + 3 * i);
    case GIVES_MASS: return read_mass(parser, field, atoms->type[i]);
    case GIVES_CHARGE: return field_real(&parser->reader, field, "the charge", &atoms->charge[i], parser->error);
    case GIVES_MOLECULE:
        return field_integer(&parser->reader, field, "the molecule id", 0, INT64_MAX, &atoms->molecule[i],
                             parser->error);
    case GIVES_FREEDOM:
    case GIVES_CONSTRAINT: return read_holds(columns, property, i);
    default: return true;
    }
}

static bool read_atom(Columns *columns, int64_t i) {
    Parser *parser = columns->parser;
    Atoms *atoms = parser->atoms;
    if (!xyz_require_row(parser)) return false;
    const int count = split_row(&parser->reader, parser->reader.line, columns->fields, MAX_COLUMNS);
    if (parser->column_count ? count != parser->column_count : count < 4) {
        return REJECT(parser, "this line has %d values, where an atom has %d; is the file truncated?", count,
                      parser->column_count ? parser->column_count : 4);
    }
    columns->has_spare_values |= !parser->column_count && count > 4;
    atoms->may_be_cut = parser->reader.is_unterminated;
    if (count <= MAX_COLUMNS &&
        !check_row_is_whole(&parser->reader, &columns->shape, count, columns->fields[count - 1], parser->error))
        return false;
    if (i == 0) choose_type_columns(columns);
    if (!(has_types_by_name(columns) ? type_by_name : type_by_number)(columns, &atoms->type[i])) return false;
    for (int k = 0; k < parser->property_count; k++) {
        if (!read_property(columns, &parser->properties[k], i)) return false;
    }
    for (int64_t k = 3 * i; columns->momenta && k < 3 * i + 3; k++) {
        const double scale = atoms->mass[atoms->type[i]] / parser->units->velocity_of_ase;
        columns->momenta_differ |= fabs(scale * atoms->velocity[k] - columns->momenta[k]) > ASE_ROUNDING * (1 + scale);
    }
    return true;
}

// An export has both velocities and momenta. ASE changes only the momenta, and writes the other column back as it was.
static void choose_motion(const Columns *columns) {
    const Parser *parser = columns->parser;
    const Property *velocity = parser->first[GIVES_VELOCITY];
    Atoms *atoms = parser->atoms;
    if (columns->momenta && (!velocity || !parser->names_units || columns->momenta_differ)) {
        memcpy(atoms->velocity, columns->momenta, 3 * (size_t)atoms->count * sizeof *atoms->velocity);
        atoms->motion = MOTION_ASE_MOMENTA;
    } else if (velocity) {
        atoms->is_own_output = columns->momenta || parser->is_export;
        const bool is_per_fs = strcasecmp(velocity->name, "velo") == 0 || strcasecmp(velocity->name, "vel") == 0;
        atoms->motion = parser->names_units || parser->units->is_reduced ? MOTION_IN_DECK_UNITS
                        : is_per_fs                                      ? MOTION_USUALLY_PER_FS
                                                                         : MOTION_OF_UNKNOWN_UNIT;
    }
}

// The order in which the species were met goes into the resolved deck.
static bool name_types(const Columns *columns, Setting *group) {
    const Parser *parser = columns->parser;
    Atoms *atoms = parser->atoms;
    if (!columns->naming) return true;
    const bool is_met = has_types_by_name(columns) && !columns->are_names_fixed;
    Setting *species = is_met ? setting_resolve(parser->arena, group, "species", NULL) : NULL;
    atoms->type_names = ARENA_NEW(parser->arena, const char *, atoms->type_count);
    for (int type = 0; atoms->type_names && type < atoms->type_count; type++) {
        const char *name = columns->names[type];
        int64_t number = 0;
        if (species) setting_resolve(parser->arena, species, NULL, name);
        const bool is_number = name && columns->naming->meaning == GIVES_ATOMIC_NUMBER && parse_integer(name, &number);
        atoms->type_names[type] = is_number && element_symbol(number) ? element_symbol(number) : name;
    }
    return arena_ok(parser->arena, parser->error);
}

// QUIP writes `mass` in eV fs^2 / angstrom^2, which makes it 103.6 times the mass in g/mol.
static bool check_mass_unit(const Parser *parser) {
    const Atoms *atoms = parser->atoms;
    const Property *mass = parser->first[GIVES_MASS];
    if (!mass || strcasecmp(mass->name, "mass") != 0 || !atoms->type_names || parser->units->is_reduced ||
        setting_find(parser->group->parent, "masses"))
        return true;
    for (int type = 0; type < atoms->type_count; type++) {
        const int protons = atomic_number_of(atoms->type_names[type]);
        if (protons == 0 || atoms->mass[type] < 100 * protons) continue;
        return FAIL(parser->error, "%s gives %.40s a mass of %g, which cannot be in g/mol; set md.masses",
                    parser->reader.path, atoms->type_names[type], atoms->mass[type]);
    }
    return true;
}

static bool is_used(const Columns *columns, const Property *property) {
    const Parser *parser = columns->parser;
    const bool has_momenta = parser->atoms->motion == MOTION_ASE_MOMENTA;
    if (property->meaning <= GIVES_ID) return property == columns->naming || property == columns->numbering;
    if (property->meaning == (has_momenta ? GIVES_VELOCITY : GIVES_MOMENTUM)) return false;
    return property->meaning < GIVES_NOTHING;
}

static void report_columns(const Columns *columns) {
    const Parser *parser = columns->parser;
    const char *name = base_name(parser->reader.path);
    char used[300] = "", unused[300] = "", unknown[300] = "";
    for (const Property *property = parser->properties; property < parser->properties + parser->property_count;
         property++) {
        char *list = property->meaning == GIVES_UNKNOWN ? unknown : is_used(columns, property) ? used : unused;
        text_append(list, sizeof used, " %s", property->name);
    }
    setting_reading(parser->group, "%s: used the columns%s%s%s", name, used, unused[0] ? ", and had no need of" : "",
                    unused);
    if (unknown[0]) setting_note(parser->group, "%s: these columns are unknown, and were not used:%s", name, unknown);
    if (columns->has_spare_values) {
        setting_note(parser->group,
                     "%s: the values after each position were not used; name them in the comment line, as in "
                     "Properties=species:S:1:pos:R:3:velo:R:3",
                     name);
    }
}

bool xyz_read_atoms(Parser *parser, Setting *group) {
    Atoms *atoms = parser->atoms;
    Arena scratch = {0};
    Columns columns = {.parser = parser};
    FOR_EACH_CHILD(name, setting_find(group, "species")) columns.names[atoms->type_count++] = name->text;
    columns.are_names_fixed = atoms->type_count > 0;
    if (parser->first[GIVES_CHARGE]) atoms->charge = ARENA_NEW(parser->arena, double, atoms->count);
    if (parser->first[GIVES_MOLECULE]) atoms->molecule = ARENA_NEW(parser->arena, int64_t, atoms->count);
    if (parser->first[GIVES_MOMENTUM]) columns.momenta = ARENA_NEW(&scratch, double, 3 * atoms->count);
    turn_into_box(parser, atoms->box.origin);
    bool ok = arena_ok(parser->arena, parser->error) && arena_ok(&scratch, parser->error);
    for (int64_t i = 0; ok && i < atoms->count; i++) ok = read_atom(&columns, i);
    if (ok) {
        choose_motion(&columns);
        report_columns(&columns);
    }
    arena_free(&scratch);
    return ok && name_types(&columns, group) && check_mass_unit(parser);
}
