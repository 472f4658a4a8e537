// Thermostats against the canonical ensemble. The energies and pressures are NIST's Monte Carlo averages for
// 500 Lennard-Jones atoms with a cutoff of 3 and tail corrections (Standard Reference Simulation Website).
#include "validation/tests/support.h"

#include "solvers/md/md.h"

enum { BLOCKS = 20, SAMPLES_PER_BLOCK = 200, STEPS_PER_SAMPLE = 10, EQUILIBRATION_STEPS = 10000, ATOMS = 500 };

typedef struct {
    double temperature, density, energy, energy_error, pressure, pressure_error;
} StatePoint;

static const StatePoint liquid = {0.85, 0.776, -5.5121, 4.55e-4, 6.7714e-3, 1.77e-3};
static const StatePoint dense_liquid = {0.85, 0.86, -6.0305, 2.38e-3, 1.2660, 1.36e-2};

// Within four standard errors of the two averages together, and `most_error` keeps that a real test.
static void require_mean(const char *name, const double blocks[BLOCKS], double wanted, double wanted_error,
                         double most_error) {
    double mean = 0, variance = 0;
    for (int b = 0; b < BLOCKS; b++) mean += blocks[b] / BLOCKS;
    for (int b = 0; b < BLOCKS; b++) variance += pow(blocks[b] - mean, 2) / (BLOCKS - 1);
    const double error = sqrt(variance / BLOCKS);
    printf("  %s: %.4f +- %.4f, against %.4f\n", name, mean, error, wanted);
    require_near(error, 0, most_error);
    require_near(mean, wanted, 4 * hypot(error, wanted_error));
}

static void check_state_point(const StatePoint *point, const char *style, const char *precision) {
    printf("%s, %s, density %g\n", style, precision, point->density);
    Job job;
    // The hot start melts the crystal before the thermostat has cooled it.
    load_md(&job, (Mode){precision, "tree"}, "",
            "atoms = { lattice = \"fcc\"; cells = [5, 5, 5]; density = %g; temperature = 8; }; pair = { cutoff = 3; "
            "tail = true; };"
            "thermostat = { style = \"%s\"; temperature = %g; damping = 1; }; steps = 1;",
            point->density, style, point->temperature);
    const Run run = start_run(&job, 1);
    double energy[BLOCKS] = {0}, pressure[BLOCKS] = {0}, temperature[BLOCKS] = {0}, spread[BLOCKS] = {0},
           values[MOST_OBSERVABLES];
    // Langevin noise also drives the three degrees of freedom that the temperature leaves out.
    const double freedoms = strcmp(style, "langevin") == 0 ? 3 * ATOMS : 3 * ATOMS - 3;
    int64_t step = EQUILIBRATION_STEPS;
    for (int sample = 0; sample < BLOCKS * SAMPLES_PER_BLOCK; sample++) {
        advance_run(run, step += STEPS_PER_SAMPLE);
        observe_run(run, values);
        const int block = sample / SAMPLES_PER_BLOCK;
        const double kinetic_ratio = 2 * values[MD_KINETIC_ENERGY] / (freedoms * point->temperature);
        energy[block] += values[MD_POTENTIAL_ENERGY] / ATOMS / SAMPLES_PER_BLOCK;
        pressure[block] += values[MD_PRESSURE] / SAMPLES_PER_BLOCK;
        temperature[block] += kinetic_ratio / SAMPLES_PER_BLOCK;
        spread[block] += pow(kinetic_ratio - 1, 2) * freedoms / 2 / SAMPLES_PER_BLOCK;
    }
    require_mean("energy", energy, point->energy, point->energy_error, 0.006);
    require_mean("pressure", pressure, point->pressure, point->pressure_error, 0.03);
    require_mean("kinetic energy over its canonical mean", temperature, 1, 0, 0.006);
    require_mean("its variance over the canonical one", spread, 1, 0, 0.15);
    run.stepper->destroy(run.instance);
    job_free(&job);
}

static void nose_hoover_reaches_both_state_points(void **state) {
    (void)state;
    check_state_point(&liquid, "nose_hoover", "double");
    check_state_point(&dense_liquid, "nose_hoover", "mixed");
}

static void langevin_reaches_both_state_points(void **state) {
    (void)state;
    check_state_point(&liquid, "langevin", "single");
    check_state_point(&dense_liquid, "langevin", "mixed");
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nose_hoover_reaches_both_state_points),
        cmocka_unit_test(langevin_reaches_both_state_points),
    };
    return RUN_TESTS(tests) != 0;
}
