#include "solvers/md/formats/nep_file.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/fields.h"
#include "solvers/io/text/text.h"
#include "solvers/md/topology/elements.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { MAX_FIELDS = NEP_MAX_TYPES + 2 };

typedef struct {
    LineReader reader;
    Error *error;
    Arena *arena;
    NepFile *file;
    int count; // of the present line's fields; 0 at the end of the file
    char *fields[MAX_FIELDS];
} Parser;

#define REJECT(parser, ...) FAIL_AT_LINE(&(parser)->reader, (parser)->error, __VA_ARGS__)

static int64_t coefficient_count(const NepFunctions *functions, int64_t types) {
    return types * types * functions->count * functions->basis_count;
}

int64_t nep_number_count(const Nep *nep, int types) {
    return types * nep_network_size(nep) + 1 + coefficient_count(&nep->radial, types) +
           coefficient_count(&nep->angular, types) + nep->descriptor_count;
}

void nep_adopt_numbers(Nep *nep, int types, const double *numbers) {
    nep->networks = numbers;
    nep->bias = numbers[types * nep_network_size(nep)];
    nep->radial.coefficients = numbers + types * nep_network_size(nep) + 1;
    nep->angular.coefficients = nep->radial.coefficients + coefficient_count(&nep->radial, types);
    nep->scales = nep->angular.coefficients + coefficient_count(&nep->angular, types);
}

// Passes over blank lines and comments.
static bool next_row(Parser *parser) {
    LineReader *reader = &parser->reader;
    for (parser->count = 0; parser->count == 0;) {
        if (!line_reader_next(reader, parser->error)) return false;
        if (!reader->line) return true;
        reader->line[strcspn(reader->line, "#")] = '\0';
        parser->count = split_row(reader, reader->line, parser->fields, MAX_FIELDS);
    }
    return true;
}

// `layout` is the whole line, from its keyword on.
static bool read_header_line(Parser *parser, const char *layout, int least_values) {
    if (!next_row(parser)) return false;
    if (parser->count == 0) return REJECT(parser, "the file ends before the line \"%s\"; it is truncated", layout);
    const size_t length = strcspn(layout, " ");
    return (strlen(parser->fields[0]) == length && strncasecmp(parser->fields[0], layout, length) == 0 &&
            parser->count > least_values) ||
           REJECT(parser, "this line should be: %s", layout);
}

static bool read_count(Parser *parser, int field, const char *what, int least, int most, int *count) {
    int64_t value = 0;
    const bool ok = field_integer(&parser->reader, parser->fields[field], what, least, most, &value, parser->error);
    *count = (int)value;
    return ok;
}

static bool read_real(Parser *parser, int field, const char *what, double *value) {
    return field_real(&parser->reader, parser->fields[field], what, value, parser->error);
}

static bool read_version(Parser *parser, bool *has_zbl) {
    if (!next_row(parser)) return false;
    if (parser->count == 0) return FAIL(parser->error, "%s is empty; is it the right file?", parser->reader.path);
    const char *version = parser->fields[0];
    *has_zbl = strcasecmp(version, "nep4_zbl") == 0;
    if (*has_zbl || strcasecmp(version, "nep4") == 0) return true;
    if (strncasecmp(version, "nep", 3) == 0)
        return REJECT(parser, "this is a %.40s model, which is not supported; use one of nep4 or nep4_zbl", version);
    return REJECT(parser, "a nep.txt begins with nep4 or nep4_zbl, not \"%.40s\"; is it the right file?", version);
}

static bool read_elements(Parser *parser) {
    NepFile *file = parser->file;
    if (parser->count < 2) return REJECT(parser, "this line should go on to count and name the elements");
    if (!read_count(parser, 1, "the number of elements", 1, NEP_MAX_TYPES, &file->element_count)) return false;
    if (parser->count != file->element_count + 2)
        return REJECT(parser, "this line promises %d elements, but names %d", file->element_count, parser->count - 2);
    for (int k = 0; k < file->element_count; k++) {
        const char *name = parser->fields[k + 2];
        if (atomic_number_of(name) == 0) return REJECT(parser, "\"%.40s\" is no element's symbol", name);
        for (int earlier = 0; earlier < k; earlier++) {
            if (strcmp(name, parser->fields[earlier + 2]) == 0) return REJECT(parser, "%.40s is named twice", name);
        }
        file->elements[k] = arena_format(parser->arena, "%s", name);
    }
    return arena_ok(parser->arena, parser->error);
}

static bool read_zbl(Parser *parser, Nep *nep) {
    if (!read_header_line(parser, "zbl inner_radius outer_radius", 2) ||
        !read_real(parser, 1, "ZBL's inner radius", &nep->zbl_from) ||
        !read_real(parser, 2, "ZBL's outer radius", &nep->zbl_cutoff))
        return false;
    if (parser->count > 3)
        return REJECT(parser, "a third number asks for ZBL cutoffs by element, which are not supported");
    if (nep->zbl_from == 0 && nep->zbl_cutoff == 0)
        return REJECT(parser, "\"zbl 0 0\" asks for flexible ZBL, which is not supported");
    return (nep->zbl_from >= 0 && nep->zbl_from < nep->zbl_cutoff) ||
           REJECT(parser, "ZBL's inner radius must be from 0 to under its outer one");
}

// GPUMD sizes its lists by the two numbers that may follow.
static bool read_cutoffs(Parser *parser, Nep *nep) {
    if (!read_header_line(parser, "cutoff radial angular", 2)) return false;
    if (parser->count > 5) return REJECT(parser, "this line has cutoffs for each element, which are not supported");
    if (!read_real(parser, 1, "the radial cutoff", &nep->radial.cutoff) ||
        !read_real(parser, 2, "the angular cutoff", &nep->angular.cutoff))
        return false;
    return (nep->angular.cutoff > 0 && nep->angular.cutoff <= nep->radial.cutoff &&
            nep->zbl_cutoff <= nep->radial.cutoff) ||
           REJECT(parser, "the angular cutoff must be above 0, and neither it nor ZBL's may exceed the radial one");
}

// The file has the last index of each, where the model has counts.
static bool read_last_indices(Parser *parser, const char *layout, const char *what, int *radial, int *angular) {
    if (!read_header_line(parser, layout, 2)) return false;
    if (parser->count > 3) return REJECT(parser, "this line should be: %s", layout);
    if (!read_count(parser, 1, what, 0, NEP_MAX_FUNCTIONS - 1, radial) ||
        !read_count(parser, 2, what, 0, NEP_MAX_FUNCTIONS - 1, angular))
        return false;
    ++*radial, ++*angular;
    return true;
}

static bool has_only_zeros_from(const Parser *parser, int first) {
    double value = 0;
    for (int k = first; k < parser->count; k++) {
        if (k >= MAX_FIELDS || !parse_field(parser->fields[k], &value) || value != 0) return false;
    }
    return true;
}

static bool read_degrees(Parser *parser, Nep *nep) {
    int four = 0, five = 0;
    if (!read_header_line(parser, "l_max three_body four_body five_body", 3) ||
        !read_count(parser, 1, "the three-body l_max", 0, NEP_MAX_DEGREE, &nep->degree) ||
        !read_count(parser, 2, "the four-body l_max", 0, 2, &four) ||
        !read_count(parser, 3, "the five-body l_max", 0, 1, &five))
        return false;
    if (!has_only_zeros_from(parser, 4))
        return REJECT(parser, "the numbers after the third ask for more descriptors, which are not supported");
    nep->has_four_body = four > 0, nep->has_five_body = five > 0;
    nep->descriptor_count = nep->radial.count + nep->angular.count * (nep->degree + (four > 0) + (five > 0));
    return nep->degree >= (four > 0 ? 2 : five) ||
           REJECT(parser, "four-body terms need a three-body l_max of at least 2, and five-body terms of 1");
}

static bool read_neurons(Parser *parser, Nep *nep) {
    return read_header_line(parser, "ANN neurons 0", 1) &&
           read_count(parser, 1, "the number of neurons", 1, NEP_MAX_NEURONS, &nep->neuron_count) &&
           (has_only_zeros_from(parser, 2) || REJECT(parser, "a second hidden layer is not supported"));
}

static bool read_numbers(Parser *parser, Nep *nep) {
    LineReader *reader = &parser->reader;
    const int64_t count = nep_number_count(nep, parser->file->element_count);
    if (!check_count_fits_file(reader, count, sizeof "0", "numbers", parser->error)) return false;
    double *numbers = ARENA_NEW(parser->arena, double, count);
    if (!numbers) return FAIL_ARENA(parser->arena, parser->error);
    RowShape shape = {0};
    for (int64_t k = 0; k < count; k++) {
        if (!next_row(parser)) return false;
        if (parser->count == 0)
            return REJECT(parser, "the file ends after %" PRId64 " of its %" PRId64 " numbers; it is truncated", k,
                          count);
        if (parser->count > 1) return REJECT(parser, "this line has %d values, and should have one", parser->count);
        if (!read_real(parser, 0, "a parameter", &numbers[k]) ||
            !check_row_is_whole(reader, &shape, 1, parser->fields[0], parser->error))
            return false;
    }
    nep_adopt_numbers(nep, parser->file->element_count, numbers);
    return next_row(parser) &&
           (parser->count == 0 ||
            REJECT(parser, "the file goes on after the %" PRId64 " numbers that its header calls for; check the header",
                   count));
}

static bool read_model(Parser *parser) {
    Nep *nep = &parser->file->nep;
    bool has_zbl = false;
    return read_version(parser, &has_zbl) && read_elements(parser) && (!has_zbl || read_zbl(parser, nep)) &&
           read_cutoffs(parser, nep) &&
           read_last_indices(parser, "n_max radial angular", "n_max", &nep->radial.count, &nep->angular.count) &&
           read_last_indices(parser, "basis_size radial angular", "basis_size", &nep->radial.basis_count,
                             &nep->angular.basis_count) &&
           read_degrees(parser, nep) && read_neurons(parser, nep) && read_numbers(parser, nep);
}

bool read_nep_file(const char *path, Arena *arena, NepFile *file, Error *error) {
    *file = (NepFile){0};
    Parser parser = {.error = error, .arena = arena, .file = file};
    const bool ok = line_reader_open(&parser.reader, path, error) && read_model(&parser);
    return finish_reading(&parser.reader, ok, error);
}
