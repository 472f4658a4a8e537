#include "kernels/md/terms/mesh_plan.h"

#include "kernels/runtime/basics.h"
#include <math.h>

// The k-space sum is sampled at this many points along each axis, out to where its terms have fallen by e^-30.
enum { K_SAMPLES = 14 };
#define LARGEST_K 11.0 // over the splitting

// The cost of a mesh point in the transforms, over that of spreading a charge to a point and gathering from it.
#define POINT_COST 20.0

ChargeSums sum_charges(const double *charge, int64_t count) {
    ChargeSums sums = {.count = (double)count};
    for (int64_t i = 0; charge && i < count; i++) {
        const double q = charge[i];
        sums.net += q, sums.magnitudes += fabs(q), sums.squares += q * q, sums.fourth_powers += q * q * q * q;
        sums.largest = fmax(sums.largest, fabs(q));
    }
    return sums;
}

ChargeSpectrum lone_charge_spectrum(double cutoff) {
    ChargeSpectrum spectrum = {.step = 1.25 / cutoff};
    for (int n = 0; n < SPECTRUM_POINTS; n++) spectrum.power[n] = spectrum.self[n] = 1;
    return spectrum;
}

static double spectrum_at(const double values[SPECTRUM_POINTS], double step, double k) {
    if (!(k < step * (SPECTRUM_POINTS - 1.001))) return 1;
    const int n = (int)(k / step);
    return values[n] + (k / step - n) * (values[n + 1] - values[n]);
}

// Kolafa and Perram, Mol. Simul. 9, 351 (1992), with the next term in 1 / (splitting cutoff)^2. The force that is left
// out lies in a shell that decays over 1 / (2 splitting^2 cutoff), so it samples the spectrum with a Lorentzian of that
// width.
double screening_error(const EwaldSystem *system, double splitting) {
    enum { SAMPLES = 32 };
    const double z2 = pow(splitting * system->cutoff, 2), width = 2 * z2 / system->cutoff;
    double power = 0;
    for (int n = 0; n < SAMPLES; n++)
        power += spectrum_at(system->spectrum.power, system->spectrum.step, width * tan(M_PI_2 * (n + 0.5) / SAMPLES));
    const double density = power / SAMPLES / (system->sums.count * system->cutoff * box_volume(&system->box));
    return 2 * system->sums.squares * sqrt(density) * exp(-z2) * (1 + 0.375 / fmax(z2, 1));
}

double splitting_for(const EwaldSystem *system, double force_error) {
    double z2 = 4;
    for (int pass = 0; pass < 6; pass++)
        z2 = fmax(1, z2 + log(screening_error(system, sqrt(z2) / system->cutoff) / force_error));
    return sqrt(z2) / system->cutoff;
}

// A B-spline of order p turns a mode k into itself and aliases at k + j K, where K is 2 pi over the spacing, of
// amplitudes (-k / (k + j K))^p for j = -1 and 1.
typedef struct {
    double k;
    double amplitude, size, power, power_times_k2; // summed over the two
    bool is_on_mesh;
} Aliases;

static Aliases aliases_of(double k, double period, int order) {
    Aliases sum = {.k = k, .is_on_mesh = k < period / 2};
    for (int j = -1; sum.is_on_mesh && j <= 1; j += 2) {
        const double alias = k + j * period, amplitude = pow(-k / alias, order);
        sum.amplitude += amplitude, sum.size += fabs(amplitude), sum.power += amplitude * amplitude;
        sum.power_times_k2 += amplitude * amplitude * (alias * alias - k * k);
    }
    return sum;
}

// Spreading takes a short wave of charge for a long one, and gathering adds a short wave to a long one's field. A
// crystal that is aligned with the box can err twice as much in this way as its atoms would at random.
static double aliased_wave_variance(const EwaldSystem *system, double splitting, const MeshPlan *plan, int axis) {
    double field_squared = 0;
    for (int n = 0; n < system->spectrum.wave_count[axis]; n++) {
        const ChargeWave *wave = &system->spectrum.waves[axis][n];
        const double periods = fabs(remainder(wave->periods, plan->points[axis]));
        if (periods == 0) continue;
        const double k = 2 * M_PI * periods / box_width(&system->box, axis);
        const double field = 4 * M_PI / k * exp(-k * k / (4 * splitting * splitting)) * wave->amplitude;
        const double share = periods < wave->periods ? pow(periods / wave->periods, plan->order)
                                                     : pow(periods / (plan->points[axis] - periods), plan->order - 1);
        field_squared += pow(share * field, 2) / 2;
    }
    return field_squared * system->sums.squares / system->sums.count;
}

// Aliases add noise to the force between two charges, both when spreading and when gathering. They also make a
// charge's energy depend on its place among the mesh points, which is a force on itself. In both, the larger part is
// the alias of a smooth potential, which is weak where molecules are neutral. The alias of a charge is not.
MeshError mesh_error(const EwaldSystem *system, double splitting, const MeshPlan *plan) {
    const ChargeSums *sums = &system->sums;
    const ChargeSpectrum *spectrum = &system->spectrum;
    const Box *box = &system->box;
    const double step = LARGEST_K * splitting / K_SAMPLES;
    Aliases along[3][K_SAMPLES];
    double period[3], pair_variance = 0, ripple[3] = {0}, bias = 0;
    for (int axis = 0; axis < 3; axis++) {
        period[axis] = 2 * M_PI * plan->points[axis] / box_edge_length(box, axis);
        for (int n = 0; n < K_SAMPLES; n++) along[axis][n] = aliases_of((n + 0.5) * step, period[axis], plan->order);
    }
    for (int n = 0; n < K_SAMPLES * K_SAMPLES * K_SAMPLES; n++) {
        const Aliases mode[3] = {along[0][n % K_SAMPLES], along[1][n / K_SAMPLES % K_SAMPLES],
                                 along[2][n / K_SAMPLES / K_SAMPLES]};
        const double k2 = mode[0].k * mode[0].k + mode[1].k * mode[1].k + mode[2].k * mode[2].k;
        const double potential = 4 * M_PI / k2 * exp(-k2 / (4 * splitting * splitting));
        const bool is_lost = !(mode[0].is_on_mesh && mode[1].is_on_mesh && mode[2].is_on_mesh);
        const double power = spectrum_at(spectrum->power, spectrum->step, sqrt(k2));
        const double self = spectrum_at(spectrum->self, spectrum->step, sqrt(k2));
        pair_variance += is_lost * potential * potential * k2 * power;
        bias += is_lost * potential;
        for (int axis = 0; !is_lost && axis < 3; axis++) {
            const Aliases *own = &mode[axis];
            pair_variance +=
                potential * potential * (k2 * own->power + power * (k2 * own->power + own->power_times_k2));
            ripple[axis] += potential * own->amplitude * (self + (1 - self) * own->k / period[axis]);
            // A crystal can put every charge at the ripple's crest.
            bias += potential * (own->power + 2 * own->size);
        }
    }
    const double weight = pow(step / M_PI, 3); // eight octants, over (2 pi)^3
    double variance = sums->squares * sums->squares / (sums->count * box_volume(box)) * weight * pair_variance;
    for (int axis = 0; axis < 3; axis++) {
        variance += sums->fourth_powers / sums->count * pow(weight * ripple[axis] * period[axis], 2) / 2 +
                    aliased_wave_variance(system, splitting, plan, axis);
    }
    return (MeshError){.force = sqrt(variance), .energy = sums->squares * weight * bias / 2};
}

// The least even number with no factor over 7.
static double fast_points(double least) {
    if (least > 0x1p31) return least;
    for (int64_t points = 2 * (int64_t)ceil(fmax(least, MAX_SPLINE_ORDER) / 2);; points += 2) {
        int64_t rest = points;
        for (int64_t factor = 2; factor <= 7; factor++) {
            while (rest % factor == 0) rest /= factor;
        }
        if (rest == 1) return (double)points;
    }
}

static MeshPlan mesh_with_spacing(const Box *box, int order, double spacing) {
    MeshPlan plan = {.order = order};
    for (int axis = 0; axis < 3; axis++) plan.points[axis] = box_edge_length(box, axis) / spacing;
    return plan;
}

static MeshPlan coarsest_mesh(const EwaldSystem *system, double splitting, int order, double force_error) {
    const Box *box = &system->box;
    double fine = 1e-3 / splitting, coarse = 0.6 / splitting; // no coarser: the estimate assumes small aliases
    for (int halving = 0; halving < 12; halving++) {
        const double spacing = sqrt(fine * coarse);
        const MeshPlan plan = mesh_with_spacing(box, order, spacing);
        *(mesh_error(system, splitting, &plan).force <= force_error ? &fine : &coarse) = spacing;
    }
    // With a crystal's waves, a finer mesh may err more.
    for (int tries = 0;; tries++, fine *= 0.97) {
        MeshPlan plan = mesh_with_spacing(box, order, fine);
        for (int axis = 0; axis < 3; axis++) plan.points[axis] = fast_points(plan.points[axis]);
        if (tries == 20 || mesh_error(system, splitting, &plan).force <= force_error) return plan;
    }
}

MeshPlan cheapest_mesh(const EwaldSystem *system, double splitting, int order, double force_error) {
    static const int orders[] = {4, 5, 6, 8};
    MeshPlan best = {0};
    double least_cost = INFINITY;
    for (int k = 0; k < COUNT_OF(orders); k++) {
        if (order != 0 && order != orders[k]) continue;
        const MeshPlan plan = coarsest_mesh(system, splitting, orders[k], force_error);
        const double cost =
            system->sums.count * pow(orders[k], 3) + POINT_COST * plan.points[0] * plan.points[1] * plan.points[2];
        if (best.order == 0 || cost < least_cost) best = plan, least_cost = cost;
    }
    return best;
}

double best_splitting(const EwaldSystem *system, const MeshPlan *plan, double least) {
    double best = least, least_error = INFINITY;
    for (int percent = 0; percent <= 10; percent++) {
        const double splitting = least * (1 + 0.01 * percent);
        const double error = hypot(screening_error(system, splitting), mesh_error(system, splitting, plan).force);
        if (!(error < least_error)) break;
        best = splitting, least_error = error;
    }
    return best;
}

MeshPlan mesh_of_model(const MdModel *model) {
    MeshPlan plan = {.order = model->coulomb.order};
    for (int axis = 0; axis < 3; axis++) {
        const double points =
            box_edge_length(&model->box, axis) * (1 + md_most_stretch(model)) / model->coulomb.spacing[axis];
        const bool is_decks_own = fabs(points - round(points)) < 1e-3 * points && points > MAX_SPLINE_ORDER - 0.5;
        plan.points[axis] = is_decks_own ? round(points) : fast_points(points);
    }
    return plan;
}
