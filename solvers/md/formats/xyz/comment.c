// The comment line of an extended XYZ frame, as libAtoms specifies it.
#include "solvers/md/formats/xyz/parser.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

static char *end_of_quote(char *c, char closer) {
    for (; *c && *c != closer; c++) c += *c == '\\' && c[1];
    return c;
}

static char *end_of_word(char *c) {
    const bool is_array = *c == '[';
    for (int64_t depth = 0; *c && (depth > 0 || !isblank((unsigned char)*c)); c++) {
        if (is_array) depth += (*c == '[') - (*c == ']');
    }
    return c;
}

// Cuts the next key=value from `*cursor`. Either may be in quotes, and a value in brackets. A lone word has no value.
static bool next_pair(char **cursor, char **key, char **value) {
    char *c = *cursor + strspn(*cursor, " \t");
    if (*c == '\0') return false;
    const bool is_quoted = *c == '"' && *end_of_quote(c + 1, '"');
    *key = c + is_quoted;
    char *key_end = is_quoted ? end_of_quote(*key, '"') : c + strcspn(c, " \t=");
    c = key_end + is_quoted;
    c += strspn(c, " \t");
    *value = key_end;
    if (*c == '=') {
        c += 1 + strspn(c + 1, " \t");
        const bool is_enclosed = *c && strchr("\"'{", *c);
        *value = c + is_enclosed;
        c = !is_enclosed ? end_of_word(c) : *c == '{' ? end_of_quote(*value, '}') : end_of_quote(*value, *c);
        if (*c) *c++ = '\0';
    }
    *key_end = '\0';
    *cursor = c;
    return true;
}

static int split_value(Parser *parser, char *value, char **fields, int most) {
    for (char *c = strpbrk(value, "[]"); c; c = strpbrk(c, "[]")) *c = ' ';
    int words = 0;
    for (const char *c = value; *c; c++) words += !strchr(" \t;", *c) && (c == value || strchr(" \t;", c[-1]));
    // The count tells decimal commas from those between numbers.
    for (char *c = value; words != most && (c = strchr(c, ',')) != NULL;) *c = ' ';
    return split_row(&parser->reader, value, fields, most);
}

static bool read_cell_vectors(Parser *parser, char *value, double vectors[3][3]) {
    char *fields[9];
    const int count = split_value(parser, value, fields, 9);
    if (count != 9 && count != 3)
        return REJECT(parser, "Lattice must hold nine numbers, or the three edges of an orthogonal box");
    for (int k = 0; k < count; k++) {
        double *entry = count == 3 ? &vectors[k][k] : &vectors[k / 3][k % 3];
        if (!field_real(&parser->reader, fields[k], "a Lattice entry", entry, parser->error)) return false;
    }
    return true;
}

// Turns the cell so that its first vector lies along x and its second in the xy plane. A left-handed cell gets the
// opposite of its third vector, which spans the same lattice and mirrors nothing.
static bool read_lattice(Parser *parser, char *value) {
    double vectors[3][3] = {{0}};
    if (!read_cell_vectors(parser, value, vectors)) return false;
    double *x = parser->axes[0], *y = parser->axes[1], *z = parser->axes[2], *edges = parser->atoms->box.edges;
    edges[BOX_LX] = sqrt(dot(vectors[0], vectors[0]));
    for (int k = 0; k < 3; k++) x[k] = vectors[0][k] / edges[BOX_LX];
    edges[BOX_XY] = dot(vectors[1], x);
    for (int k = 0; k < 3; k++) y[k] = vectors[1][k] - edges[BOX_XY] * x[k];
    edges[BOX_LY] = sqrt(dot(y, y));
    for (int k = 0; k < 3; k++) y[k] /= edges[BOX_LY];
    for (int k = 0; k < 3; k++) z[k] = x[(k + 1) % 3] * y[(k + 2) % 3] - x[(k + 2) % 3] * y[(k + 1) % 3];
    parser->is_left_handed = dot(vectors[2], z) < 0;
    for (int k = 0; parser->is_left_handed && k < 3; k++) vectors[2][k] = -vectors[2][k];
    edges[BOX_XZ] = dot(vectors[2], x);
    edges[BOX_YZ] = dot(vectors[2], y);
    edges[BOX_LZ] = dot(vectors[2], z);
    parser->has_lattice = true;
    // ASE gives a slab no third vector until it is given a vacuum.
    parser->lacks_thickness = dot(vectors[2], vectors[2]) == 0 && edges[BOX_LY] > 0;
    if (parser->lacks_thickness) edges[BOX_LZ] = 1;
    return edges[BOX_LZ] > 0 || REJECT(parser, "the Lattice vectors must span a volume; correct or remove them");
}

// Whether one of these words, which have single spaces between them, is the first `length` letters of `text`.
static bool is_word_among(const char *text, size_t length, const char *words) {
    for (const char *word = words; *word; word += strspn(word, " ")) {
        const size_t own = strcspn(word, " ");
        if (own == length && strncasecmp(word, text, length) == 0) return true;
        word += own;
    }
    return false;
}

static bool is_among(const char *name, const char *words) { return is_word_among(name, strlen(name), words); }

// The names are those of libAtoms, ASE, GPUMD, OVITO and pymatgen.
static const struct {
    const char *names;
    int width; // 0 for any
} meanings[GIVES_UNKNOWN] = {
    [GIVES_SPECIES] = {"species", 1},
    [GIVES_ATOMIC_NUMBER] = {"Z", 1},
    [GIVES_TYPE] = {"type", 1},
    [GIVES_ID] = {"id", 1},
    [GIVES_POSITION] = {"pos", 3},
    [GIVES_VELOCITY] = {"velo vel velocities velocity", 3},
    [GIVES_MOMENTUM] = {"momenta", 3},
    [GIVES_MASS] = {"masses mass", 1},
    [GIVES_CHARGE] = {"charge charges initial_charges q", 1},
    [GIVES_MOLECULE] = {"molecule mol mol-id", 1},
    [GIVES_FREEDOM] = {"move_mask selective_dynamics"},
    [GIVES_CONSTRAINT] = {"fixed fix frozen fix_atoms fixatoms fixed_atoms"},
    [GIVES_NOTHING] = {"force forces acc energy energies local_energy stress stresses virial local_virial magmoms "
                       "initial_magmoms tags group image travel unwrapped_position color selection spacegroup_kinds"},
};

static bool add_property(Parser *parser, const char *name, int width) {
    if (parser->column_count + width > MAX_COLUMNS)
        return REJECT(parser, "Properties has more than the limit of %d columns; remove some", MAX_COLUMNS);
    Meaning meaning = 0;
    while (meaning < GIVES_UNKNOWN && !is_among(name, meanings[meaning].names)) meaning++;
    if (meaning < GIVES_UNKNOWN && meanings[meaning].width && width != meanings[meaning].width)
        return REJECT(parser, "the property %s must have %d columns", name, meanings[meaning].width);
    Property *property = &parser->properties[parser->property_count++];
    *property = (Property){.name = arena_format(parser->arena, "%.40s", name),
                           .meaning = meaning,
                           .column = parser->column_count,
                           .width = width};
    if (!parser->first[meaning]) parser->first[meaning] = property;
    parser->column_count += width;
    return arena_ok(parser->arena, parser->error);
}

static bool read_properties(Parser *parser, char *value) {
    if (parser->property_count > 0) return REJECT(parser, "Properties is given twice; remove one");
    for (char *rest = NULL, *name = strtok_r(value, ":", &rest); name; name = strtok_r(NULL, ":", &rest)) {
        const char *kind = strtok_r(NULL, ":", &rest), *width_text = kind ? strtok_r(NULL, ":", &rest) : NULL;
        int64_t width = 0;
        if (!width_text) return REJECT(parser, "Properties must be a series of name:type:columns");
        if (!field_integer(&parser->reader, width_text, "a column count", 1, MAX_COLUMNS, &width, parser->error) ||
            !add_property(parser, name, (int)width)) {
            return false;
        }
    }
    return parser->first[GIVES_POSITION] || REJECT(parser, "Properties has no pos:R:3");
}

// An export names its unit system. Other programs name units of any kind, of which only lengths matter here.
static bool read_units(Parser *parser, const char *text) {
    for (int k = 0; k < COUNT_OF(md_units); k++) {
        if (strcasecmp(text, md_units[k].name) != 0) continue;
        parser->names_units = true;
        return strcmp(parser->units->name, md_units[k].name) == 0 ||
               REJECT(parser, "the frame says that it is in %s units, but md.units is \"%s\"; set md.units to match",
                      md_units[k].name, parser->units->name);
    }
    static const char marks[] = " \t,;:/[]{}\"'";
    for (const char *word = text; *word && !parser->units->is_reduced; word += strspn(word, marks)) {
        const size_t length = strcspn(word, marks);
        if (is_word_among(word, length, "bohr au a.u. atomic atomic_unit nm nanometer pm si cgs electron micro nano")) {
            return REJECT(parser, "the frame gives its units as \"%.40s\", but %s units need angstroms; convert it",
                          text, parser->units->name);
        }
        word += length;
    }
    return true;
}

static bool check_bonds(Parser *parser, const char *text) {
    int64_t count = 0;
    return !parse_integer(text, &count) || count <= 0 || setting_find(parser->group, "topology") ||
           REJECT(parser,
                  "these atoms had %" PRId64 " bonds, which an XYZ file does not hold; name their data file as "
                  "md.atoms.topology",
                  count);
}

static bool read_periodicity(Parser *parser, char *value) {
    char *fields[3];
    const int count = split_value(parser, value, fields, 3);
    if (count != 1 && count != 3) return REJECT(parser, "pbc must hold three of T and F");
    for (int axis = 0; axis < 3; axis++) {
        const char *field = fields[axis % count];
        if (!is_among(field, "T true 1 F false 0")) return REJECT(parser, "pbc must hold three of T and F");
        parser->atoms->box.is_open[axis] = is_among(field, "F false 0");
    }
    return true;
}

static bool read_key(Parser *parser, const char *key, char *value) {
    // i-PI writes positions{atomic_unit}.
    if (text_starts_with(key, "positions{") || text_starts_with(key, "x_centroid{")) return read_units(parser, key);
    if (value[0] == '\0') return true; // a word of an ordinary comment
    if (is_among(key, "units unit length_unit length_units")) return read_units(parser, value);
    parser->is_export |= is_among(key, "program") && is_among(value, "deckhand");
    if (is_among(key, "bonds")) return check_bonds(parser, value);
    if (is_among(key, "Lattice")) return read_lattice(parser, value);
    if (is_among(key, "Properties")) return read_properties(parser, value);
    if (is_among(key, "Origin")) {
        char *fields[3];
        parser->has_origin = true;
        return (split_value(parser, value, fields, 3) == 3 || REJECT(parser, "Origin must hold three numbers")) &&
               field_vector(&parser->reader, fields, "an Origin entry", parser->atoms->box.origin, parser->error);
    }
    if ((is_among(key, "constraint constraints") || is_among(key, meanings[GIVES_CONSTRAINT].names)) &&
        !is_among(value, "none F false []"))
        return REJECT(parser,
                      "%s holds atoms still in a way that is not read; use a move_mask column, or remove that key and "
                      "set md.frozen",
                      key);
    parser->atoms->box.is_flat |= is_among(key, "dimensions") && is_among(value, "2");
    return !is_among(key, "pbc") || read_periodicity(parser, value);
}

static bool settle_box(Parser *parser) {
    const Setting *group = parser->group;
    const char *name = base_name(parser->reader.path);
    const bool is_turned = parser->axes[0][0] != 1 || parser->axes[1][1] != 1;
    if (is_turned) setting_reading(group, "%s: the cell was turned, with its atoms, to lie along x and in xy", name);
    Box *box = &parser->atoms->box;
    const Setting *periodic = setting_find(group->parent, "periodic");
    if (setting_find(group, "box")) {
        apply_deck_box(group, box);
        memset(box->is_open, 0, sizeof box->is_open);
        setting_reading(group, "%s: the box is md.atoms.box%s", name, periodic ? "" : ", periodic along every edge");
        return true;
    }
    if (parser->is_left_handed) setting_reading(group, "%s: the third vector of a left-handed cell was reversed", name);
    for (int axis = 0; periodic && axis < 3; axis++) box->is_open[axis] = true;
    FOR_EACH_CHILD(axis, periodic) box->is_open[axis->integer] = false;
    parser->atoms->has_loose_box = !parser->has_origin;
    if (parser->lacks_thickness && !box->is_open[2] && setting_integer(group->parent, "dimensions") != 2)
        return REJECT(parser, "the Lattice vectors must span a volume; correct or remove them");
    if (parser->has_lattice) return true;
    for (int axis = 0; axis < 3; axis++) box->edges[axis] = 1; // until it is fitted to the atoms
    return (box->is_open[0] && box->is_open[1] && box->is_open[2]) ||
           REJECT(parser, "this frame has no Lattice=\"...\"; give its box as md.atoms.box, or set md.periodic = [] "
                          "for a cluster");
}

// Some plain XYZ files give an orthogonal box as "cell: lx ly lz".
bool xyz_read_comment(Parser *parser) {
    char *cursor = parser->reader.line, *key = NULL, *value = NULL, *fields[4];
    if (strncasecmp(cursor + strspn(cursor, " \t"), "cell:", strlen("cell:")) == 0) {
        parser->has_lattice = split_row(&parser->reader, cursor, fields, 4) == 4;
        if (parser->has_lattice &&
            !field_vector(&parser->reader, fields + 1, "a cell length", parser->atoms->box.edges, parser->error)) {
            return false;
        }
    } else {
        while (next_pair(&cursor, &key, &value)) {
            if (!read_key(parser, key, value)) return false;
        }
    }
    if (parser->property_count == 0) {
        if (!add_property(parser, "species", 1) || !add_property(parser, "pos", 3)) return false;
        parser->column_count = 0;
    }
    return settle_box(parser);
}
