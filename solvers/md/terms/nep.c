// The neuroevolution potential NEP4, from GPUMD's nep.txt. kernels/md/many_body/nep.h has the equations.
#include "solvers/io/files.h"
#include "solvers/md/formats/nep_file.h"
#include "solvers/md/terms/elements.h"
#include <string.h>

// In eV and angstrom. A model does not tell its scales, and these give about the usual time steps of the elements.
#define TYPICAL_ENERGY 1.0
#define TYPICAL_LENGTH 2.0
#define COULOMB_CONSTANT 14.399645

// Returns the end of what it wrote.
static double *copy_coefficients(const NepFunctions *functions, int64_t element_count, const TypePotential types[],
                                 int type_count, double *to) {
    for (int k = 0; k < functions->count * functions->basis_count; k++) {
        for (int pair = 0; pair < type_count * type_count; pair++) {
            const int centre = types[pair / type_count].element, neighbour = types[pair % type_count].element;
            *to++ = functions->coefficients[(k * element_count + centre) * element_count + neighbour];
        }
    }
    return to;
}

// In the file's order, but by type, and in the deck's unit of energy.
static void copy_numbers(const NepFile *file, const TypePotential types[], int type_count, double energy_factor,
                         double *to) {
    const Nep *nep = &file->nep;
    const int64_t size = nep_network_size(nep);
    for (int type = 0; type < type_count; type++, to += size) {
        memcpy(to, nep->networks + types[type].element * size, (size_t)size * sizeof *to);
        for (int64_t k = size - nep->neuron_count; k < size; k++) to[k] *= energy_factor;
    }
    *to++ = nep->bias * energy_factor;
    to = copy_coefficients(&nep->radial, file->element_count, types, type_count, to);
    to = copy_coefficients(&nep->angular, file->element_count, types, type_count, to);
    memcpy(to, nep->scales, (size_t)nep->descriptor_count * sizeof *to);
}

// Both ends of a pair, there and back, with their share of the network.
static double operations_per_pair(const MdModel *model, const Nep *nep) {
    const NepFunctions *radial = &nep->radial, *angular = &nep->angular;
    const double angular_share = pow(angular->cutoff / radial->cutoff, 3);
    return 2 * (6.0 * radial->count * radial->basis_count +
                angular_share * (angular->count * (6.0 * angular->basis_count + 6 * 24) + 250) +
                4.0 * nep->neuron_count * nep->descriptor_count / fmax(1, md_mean_neighbours(model, radial->cutoff)));
}

static bool build(const PairInput *input, const NepFile *file, double energy_factor) {
    const int count = input->type_count;
    TypePotential types[NEP_MAX_TYPES];
    if (!match_elements(input, file->elements, file->element_count, types)) return false;
    const int64_t number_count = nep_number_count(&file->nep, count);
    ManyBody *potential = ARENA_NEW(input->arena, ManyBody, 1);
    double *numbers = ARENA_NEW(input->arena, double, number_count + count);
    if (!potential || !numbers) return false;
    MdModel *model = &input->md->model;
    *potential = (ManyBody){.kind = MANY_BODY_NEP,
                            .numbers = numbers,
                            .number_count = number_count + count,
                            .nep = file->nep,
                            .operations_per_pair = operations_per_pair(model, &file->nep)};
    copy_numbers(file, types, count, energy_factor, numbers);
    for (int type = 0; type < count; type++) numbers[number_count + type] = types[type].atomic_number;
    nep_adopt_numbers(&potential->nep, count, numbers);
    potential->nep.atomic_numbers = numbers + number_count;
    potential->nep.coulomb_constant = COULOMB_CONSTANT * energy_factor;
    model->pair_form = PAIR_MANY_BODY;
    model->many_body = potential;
    model->cutoff = file->nep.radial.cutoff;
    model->length_scale = fmin(TYPICAL_LENGTH, model->cutoff / 2);
    model->energy_scale = TYPICAL_ENERGY * energy_factor;
    return true;
}

static bool load(const PairInput *input) {
    const Setting *setting = setting_find(input->group, "file");
    if (!setting) return REFUSE(input, input->group, "\"file\" is missing; name the model's nep.txt");
    const double energy_factor = energy_conversion("metal", input->md->units);
    if (energy_factor == 0)
        return REFUSE(input, setting, "a NEP is in eV and angstrom; set md.units to \"metal\" or \"real\"");
    Arena scratch = {0};
    NepFile file;
    Error error;
    const Nep *nep = &file.nep;
    bool ok = read_nep_file(setting->text, &scratch, &file, &error) || REFUSE(input, setting, "%s", error.message);
    if (ok)
        setting_reading(setting, "%s: NEP4%s, with cutoffs of %g and %g, %d descriptors and %d neurons%s",
                        base_name(setting->text), nep->zbl_cutoff > 0 ? " and ZBL" : "", nep->radial.cutoff,
                        nep->angular.cutoff, nep->descriptor_count, nep->neuron_count,
                        energy_factor == 1 ? "" : ", converted from eV");
    ok = ok && build(input, &file, energy_factor);
    arena_free(&scratch);
    return ok;
}

const PairStyle nep_style = {
    .options = CHOICES("file", "elements"),
    .most_types = NEP_MAX_TYPES,
    .reach = 2,
    .skin = 0.4,
    .is_of_elements = true,
    .load = load,
};
