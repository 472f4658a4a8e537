// The embedded-atom method:  E = sum of F(rho_i) + sum of phi(r_ij),  where rho_i is the sum of rho_j(r_ij).
// In Finnis and Sinclair's form, rho_j also depends on the element of i.
// The curves are those that LAMMPS makes of the same files.
#include "solvers/io/files.h"
#include "solvers/md/formats/eam_file.h"
#include "solvers/md/terms/curves.h"
#include "solvers/md/terms/elements.h"
#include "solvers/md/topology/elements.h"
#include <inttypes.h>

// r phi(r) over Z(r)^2 in a funcfl file: the hartree and the bohr, as DYNAMO rounds them.
#define HARTREE_BOHR (27.2 * 0.529)

// In eV: about the depth of a Lennard-Jones pair that would hold a metal together.
#define BOND_OF_A_METAL 0.4

typedef struct {
    EamFile file;
    const Setting *setting; // that names the file
    int element;
    double energy_factor; // from the file's units to the deck's
} Source;

static bool read_source(const PairInput *input, const Setting *setting, Arena *scratch, Source *source) {
    Error error;
    source->setting = setting;
    if (!read_eam_file(setting->text, scratch, &source->file, &error))
        return REFUSE(input, setting, "%s", error.message);
    const char *units = source->file.units.text[0] ? source->file.units.text : "metal";
    source->energy_factor = energy_conversion(units, input->md->units);
    if (source->energy_factor == 0) {
        return REFUSE(input, setting, "%s is in %s units, which do not convert to %s; set md.units to match",
                      setting->text, units, input->md->units->name);
    }
    const char *name = base_name(setting->text);
    setting_reading(setting, "%s: read as a %s file with a cutoff of %g, %sin %s units%s", name,
                    source->file.is_fs      ? "Finnis-Sinclair"
                    : source->file.is_setfl ? "setfl"
                                            : "funcfl",
                    source->file.cutoff, source->file.units.text[0] ? "" : "assumed to be ", units,
                    source->energy_factor == 1 ? "" : ", and converted");
    if (source->file.spare_values > 0) {
        setting_reading(setting, "%s: values past the ends of its functions were dropped, as in LAMMPS: %" PRId64, name,
                        source->file.spare_values);
    }
    return true;
}

static bool read_sources(const PairInput *input, Arena *scratch, Source sources[]) {
    const int count = input->type_count;
    for (int k = 0; k < count * count; k++) {
        if (input->entries[k] && k / count != k % count)
            return REFUSE(input, input->entries[k], "funcfl files are mixed for unlike types; list only like pairs");
    }
    for (int type = 0; type < count; type++) {
        const Setting *entry = input->entries[type * count + type];
        const Setting *file = setting_find(entry ? entry : input->group, "file");
        if (!file)
            return REFUSE(input, input->group, "type %d has no potential; add \"file\", a funcfl or setfl file",
                          type + 1);
        if (type > 0 && sources[type - 1].setting == file) {
            sources[type] = sources[type - 1];
        } else if (!read_source(input, file, scratch, &sources[type])) {
            return false;
        }
        if (sources[type].file.is_setfl && setting_find(input->group, "coefficients"))
            return REFUSE(input, file,
                          "a setfl file serves all types; name it as md.pair.file, and remove \"coefficients\"");
    }
    return true;
}

static bool choose_sources(const PairInput *input, Source sources[], TypePotential types[]) {
    const EamFile *file = &sources[0].file;
    for (int type = 0; type < input->type_count; type++) {
        types[type] = (TypePotential){.setting = sources[type].setting,
                                      .atomic_number = sources[type].file.elements->atomic_number,
                                      .is_chosen = input->entries[type * input->type_count + type] != NULL};
    }
    const Setting *elements = setting_find(input->group, "elements");
    if (!file->is_setfl)
        return !elements || REFUSE(input, elements, "applies only to a setfl file, and this is funcfl; remove it");
    const char *names[MAX_EAM_ELEMENTS];
    for (int k = 0; k < file->element_count; k++) names[k] = file->elements[k].name;
    if (!choose_elements(input, names, file->element_count, types)) return false;
    for (int type = 0; type < input->type_count; type++) sources[type].element = types[type].element;
    return true;
}

// The potential's mass replaces the start's, as in LAMMPS. One that differs, other than a stand-in of 1, is of an
// isotope or of another element, and only the deck can say which.
static bool take_mass(const PairInput *input, const Source *source, int type) {
    const double mass = source->file.elements[source->element].mass;
    double *own = &input->md->atoms.mass[type];
    if (mass == 0 || setting_find(input->group->parent, "masses")) return true;
    if (*own != 0 && *own != 1 && fabs(*own - mass) > 0.01 * mass) {
        return REFUSE(input, input->group,
                      "type %d has a mass of %g, but its potential is for an element of mass %g; check which "
                      "potential each type gets, or set md.masses",
                      type + 1, *own, mass);
    }
    *own = mass;
    return true;
}

static bool match_types(const PairInput *input, Source sources[]) {
    TypePotential types[MD_MAX_CURVE_TYPES];
    if (!choose_sources(input, sources, types)) return false;
    for (int type = 0; type < input->type_count; type++) {
        const Source *source = &sources[type];
        if (!check_species(input, types, type, source->file.is_setfl ? "elements" : "coefficients") ||
            !take_mass(input, source, type))
            return false;
        const EamElement *element = &source->file.elements[source->element];
        const char *name = element->name ? element->name : element_symbol(element->atomic_number);
        const bool has_mass = element->mass > 0 && !setting_find(input->group->parent, "masses");
        setting_reading(input->group, "type %d has the potential%s of %s in %s", type + 1,
                        has_mass ? " and the mass" : "", name ? name : "the element", base_name(source->setting->text));
    }
    return true;
}

// The coarsest spacing and the longest reach. LAMMPS counts the intervals as points, so it loses the last.
static EamGrid common_grid(const Source sources[], int count, bool is_of_distances) {
    double spacing = 0, reach = 0;
    for (int type = 0; type < count; type++) {
        const EamGrid grid = is_of_distances ? sources[type].file.distances : sources[type].file.densities;
        spacing = fmax(spacing, grid.spacing);
        reach = fmax(reach, (grid.count - 1) * grid.spacing);
    }
    return (EamGrid){.count = (int)lround(reach / spacing) + sources[0].file.is_setfl, .spacing = spacing};
}

// The cubic through the four nearest values, which stays at the last one beyond the grid.
static double value_on(const double *values, EamGrid own, EamGrid common, int point) {
    if (own.spacing == common.spacing) return values[point < own.count ? point : own.count - 1];
    const double place = point * common.spacing / own.spacing;
    const int second = (int)fmax(1, fmin(place, own.count - 3));
    const double p = fmin(place - second, 2), *v = values + second;
    return (p - 1) * (p - 2) * (3 * (p + 1) * v[0] - p * v[-1]) / 6 +
           p * (p + 1) * ((p - 1) * v[2] - 3 * (p - 2) * v[1]) / 6;
}

static Curve regridded(const double *values, double factor, EamGrid own, EamGrid common, Arena *arena) {
    double *knots = ARENA_NEW(arena, double, common.count);
    for (int k = 0; knots && k < common.count; k++) knots[k] = factor * value_on(values, own, common, k);
    return curve_through(knots, common.count, common.spacing, arena);
}

static Curve pair_curve(const Source *a, const Source *b, EamGrid grid, Arena *arena) {
    const EamFile *file = &a->file;
    if (file->is_setfl)
        return regridded(file->pairs[a->element * file->element_count + b->element], a->energy_factor, grid, grid,
                         arena);
    double *knots = ARENA_NEW(arena, double, grid.count);
    for (int k = 0; knots && k < grid.count; k++) {
        knots[k] = sqrt(a->energy_factor * b->energy_factor) * HARTREE_BOHR *
                   value_on(file->elements->charge, file->distances, grid, k) *
                   value_on(b->file.elements->charge, b->file.distances, grid, k);
    }
    return curve_through(knots, grid.count, grid.spacing, arena);
}

// What type `giver` gives to each type. NULL unless the file has those.
static const Curve *densities_by_receiver(const Source sources[], int count, int giver, EamGrid grid, Arena *arena) {
    const EamFile *file = &sources[giver].file;
    Curve *curves = file->is_fs ? ARENA_NEW(arena, Curve, count) : NULL;
    for (int receiver = 0; curves && receiver < count; receiver++) {
        const double *values = file->elements[sources[giver].element].densities[sources[receiver].element];
        curves[receiver] = regridded(values, 1, grid, grid, arena);
    }
    return curves;
}

static bool build(const PairInput *input, const Source sources[]) {
    const int count = input->type_count;
    MdModel *model = &input->md->model;
    Arena *arena = input->arena;
    const EamGrid densities = common_grid(sources, count, false), distances = common_grid(sources, count, true);
    Embedding *embeddings = ARENA_NEW(arena, Embedding, count);
    PairCurve *curves = ARENA_NEW(arena, PairCurve, (int64_t)count * count);
    if (!embeddings || !curves) return false;
    for (int a = 0; a < count; a++) model->cutoff = fmax(model->cutoff, sources[a].file.cutoff);
    model->length_scale = INFINITY;
    for (int a = 0; a < count; a++) {
        const EamFile *file = &sources[a].file;
        const EamElement *element = &file->elements[sources[a].element];
        embeddings[a] = (Embedding){
            .energy = regridded(element->energy, sources[a].energy_factor, file->densities, densities, arena),
            .density = regridded(element->density, 1, file->distances, distances, arena),
            .densities = densities_by_receiver(sources, count, a, distances, arena)};
        for (int b = 0; b <= a; b++) {
            curves[a * count + b] = curves[b * count + a] =
                (PairCurve){.curve = pair_curve(&sources[a], &sources[b], distances, arena), .cutoff = model->cutoff};
        }
        // LAMMPS ignores the lattice, so some files have nonsense there.
        const double distance = element->neighbour_distance;
        const bool is_plausible = distance > 0.25 * file->cutoff && distance < file->cutoff;
        model->length_scale = fmin(model->length_scale, is_plausible ? distance : file->cutoff / 2);
    }
    const double factor = energy_conversion("metal", input->md->units);
    model->energy_scale = BOND_OF_A_METAL * (factor > 0 ? factor : 1);
    model->pair_form = PAIR_EMBEDDED;
    model->embeddings = embeddings;
    model->curves = curves;
    return arena->failed_bytes == 0;
}

static bool load(const PairInput *input) {
    Source sources[MD_MAX_CURVE_TYPES] = {0};
    Arena scratch = {0};
    const bool ok = read_sources(input, &scratch, sources) && match_types(input, sources) && build(input, sources);
    arena_free(&scratch);
    return ok;
}

const PairStyle eam_style = {
    .options = CHOICES("file", "elements", "coefficients"),
    .needed = CHOICES("file"),
    .most_types = MD_MAX_CURVE_TYPES,
    .reach = 2, // a neighbour's embedding energy depends on its own neighbours
    .skin = 0.25,
    .is_of_elements = true,
    .load = load,
};
