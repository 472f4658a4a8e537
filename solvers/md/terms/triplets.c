#include "solvers/md/terms/triplets.h"

#include "solvers/io/files.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

// Beyond this, single precision overflows.
#define LARGEST_NUMBER 1e15

bool refuse_triplet(const Triplets *triplets, const TripletEntry *entry, const char *format, ...) {
    char reason[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    const char *const *names = triplets->file.elements;
    return REFUSE(triplets->input, triplets->setting, "%s:%" PRId64 ": in the entry %.20s %.20s %.20s, %s",
                  triplets->setting->text, entry->line, names[entry->elements[0]], names[entry->elements[1]],
                  names[entry->elements[2]], reason);
}

// As in LAMMPS, a file that names no units is in the deck's.
static bool find_energy_factor(Triplets *triplets) {
    const Units *units = triplets->input->md->units;
    const char *own = triplets->file.units.text, *name = base_name(triplets->setting->text);
    triplets->energy_factor = energy_conversion(own[0] ? own : units->name, units);
    if (triplets->energy_factor == 0)
        return REFUSE(triplets->input, triplets->setting,
                      "%s is in %s units, which do not convert to %s; set md.units to match", triplets->setting->text,
                      own, units->name);
    if (!own[0] && energy_conversion("metal", units) != 1)
        setting_note(triplets->setting,
                     "%s names no units, so it is taken to be in %s; if it is in eV, begin it with \"# UNITS: metal\"",
                     name, units->name);
    setting_reading(triplets->setting, "%s: %" PRId64 " entr%s, %sin %s units%s", name, triplets->file.entry_count,
                    triplets->file.entry_count == 1 ? "y" : "ies", own[0] ? "" : "assumed to be ",
                    own[0] ? own : units->name, triplets->energy_factor == 1 ? "" : ", and converted");
    return true;
}

// `first_type` is the first one that has each of the file's elements, or -1.
static bool index_entries(const Triplets *triplets, const int first_type[]) {
    const int count = triplets->input->type_count;
    for (int64_t k = 0; k < triplets->file.entry_count; k++) {
        const TripletEntry *entry = &triplets->file.entries[k];
        const int a = first_type[entry->elements[0]], b = first_type[entry->elements[1]],
                  c = first_type[entry->elements[2]];
        if (a < 0 || b < 0 || c < 0) continue;
        const TripletEntry **place = &triplets->entries[(a * count + b) * count + c];
        if (*place)
            return refuse_triplet(triplets, entry, "the elements are those of line %" PRId64 " again; remove one",
                                  (*place)->line);
        *place = entry;
    }
    return true;
}

static bool find_entries(const Triplets *triplets, const TypePotential types[]) {
    const int count = triplets->input->type_count;
    const char *const *names = triplets->file.elements;
    int first_type[MAX_TRIPLET_ELEMENTS];
    for (int element = 0; element < MAX_TRIPLET_ELEMENTS; element++) first_type[element] = -1;
    for (int type = count - 1; type >= 0; type--) first_type[types[type].element] = type;
    if (!index_entries(triplets, first_type)) return false;
    for (int k = 0; k < count * count * count; k++) {
        const int a = types[k / (count * count)].element, b = types[k / count % count].element,
                  c = types[k % count].element;
        triplets->entries[k] = triplet_entry(triplets, first_type[a], first_type[b], first_type[c]);
        if (!triplets->entries[k])
            return REFUSE(triplets->input, triplets->setting,
                          "%s has no entry for %.20s %.20s %.20s, and every three of the atoms' elements need one, in "
                          "every order; add it, or check that the file is whole",
                          triplets->setting->text, names[a], names[b], names[c]);
    }
    return true;
}

static bool check_sizes(const Triplets *triplets, ManyBodyKind kind, const TripletEntry *entry) {
    const char *const *names = triplet_number_names(kind);
    for (int k = 0; names[k]; k++) {
        const double number = entry->numbers[k];
        const bool may_be_negative =
            kind == MANY_BODY_TERSOFF ? k == TERSOFF_LAMBDA3 || k == TERSOFF_COS_THETA0 : k == SW_COS_THETA0;
        if (number < 0 && !may_be_negative)
            return refuse_triplet(triplets, entry, "%s is %g, and must not be negative", names[k], number);
        if (fabs(number) > LARGEST_NUMBER)
            return refuse_triplet(triplets, entry, "%s is %g, over the limit of %g", names[k], number, LARGEST_NUMBER);
    }
    return true;
}

static bool convert_all(const Triplets *triplets, ManyBodyKind kind, ConvertTriplet *convert) {
    const PairInput *input = triplets->input;
    const int count = input->type_count, entries = count * count * count;
    const int64_t size = triplet_number_count(kind);
    ManyBody *potential = ARENA_NEW(input->arena, ManyBody, 1);
    double *numbers = ARENA_NEW(input->arena, double, entries *size);
    if (!potential || !numbers) return false;
    MdModel *model = &input->md->model;
    model->length_scale = INFINITY;
    for (int k = 0; k < entries; k++) {
        const int types[3] = {k / (count * count), k / count % count, k % count};
        if (!check_sizes(triplets, kind, triplets->entries[k]) || !convert(triplets, types, numbers + k * size))
            return false;
    }
    if (model->cutoff == 0)
        return REFUSE(input, triplets->setting, "%s gives these elements no cutoff", triplets->setting->text);
    model->length_scale = fmin(model->length_scale, model->cutoff);
    // Each end of a pair works out its own bond, with three others beside it.
    *potential = (ManyBody){.kind = kind,
                            .numbers = numbers,
                            .number_count = entries * size,
                            .operations_per_pair = kind == MANY_BODY_TERSOFF ? 2 * (70 + 3 * 45) : 2 * (55 + 3 * 15)};
    model->pair_form = PAIR_MANY_BODY;
    model->many_body = potential;
    return true;
}

static bool load_file(Triplets *triplets, ManyBodyKind kind, ConvertTriplet *convert, Arena *scratch) {
    const PairInput *input = triplets->input;
    const TripletFile *file = &triplets->file;
    const int64_t count = input->type_count;
    Error error;
    triplets->entries = ARENA_NEW(scratch, const TripletEntry *, count * count * count);
    if (!arena_ok(scratch, &error) ||
        !read_triplet_file(triplets->setting->text, kind, scratch, &triplets->file, &error))
        return REFUSE(input, triplets->setting, "%s", error.message);
    if (file->may_be_cut)
        setting_note(triplets->setting, "%s ends with no newline; check that its last number is whole",
                     base_name(triplets->setting->text));
    TypePotential types[MAX_TRIPLET_TYPES];
    return find_energy_factor(triplets) && match_elements(input, file->elements, file->element_count, types) &&
           find_entries(triplets, types) && convert_all(triplets, kind, convert);
}

bool load_triplets(const PairInput *input, ManyBodyKind kind, ConvertTriplet *convert) {
    Triplets triplets = {.input = input, .setting = setting_find(input->group, "file")};
    if (!triplets.setting) return REFUSE(input, input->group, "\"file\" is missing; name the potential's file");
    Arena scratch = {0};
    const bool ok = load_file(&triplets, kind, convert, &scratch);
    arena_free(&scratch);
    return ok;
}
