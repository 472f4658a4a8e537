// Thermostats and the barostat against their ensembles. The energies and pressures are NIST's Monte Carlo averages for
// 500 Lennard-Jones atoms with a cutoff of 3 and tail corrections (Standard Reference Simulation Website).
#include "validation/tests/md/md_samples.h"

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
            "thermostat = { style = \"%s\"; temperature = %g; damping = 1; }; dt = 0.005; steps = 1;",
            point->density, style, point->temperature);
    const Run run = start_run(&job, 1);
    double energy[BLOCKS] = {0}, pressure[BLOCKS] = {0}, temperature[BLOCKS] = {0}, spread[BLOCKS] = {0},
           values[MAX_OBSERVABLES];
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

static void v_rescale_reaches_both_state_points(void **state) {
    (void)state;
    check_state_point(&liquid, "v_rescale", "mixed");
    check_state_point(&dense_liquid, "v_rescale", "single");
}

// Means of an observable and of its square, in blocks of `samples` that are `stride` steps apart.
typedef struct {
    double means[BLOCKS], squares[BLOCKS];
} Blocks;

static Blocks sample_blocks(Job *job, int observable, int64_t first_step, int samples, int stride, int threads) {
    const int place = ((const MdProblem *)job->problem)->place_of_observable[observable];
    const Run run = start_run(job, threads);
    Blocks blocks = {{0}};
    for (int sample = 0; sample < BLOCKS * samples; sample++) {
        double values[MAX_OBSERVABLES];
        advance_run(run, first_step + (int64_t)(sample + 1) * stride);
        observe_run(run, values);
        blocks.means[sample / samples] += values[place] / samples;
        blocks.squares[sample / samples] += values[place] * values[place] / samples;
    }
    run.stepper->destroy(run.instance);
    job_free(job);
    return blocks;
}

// The error in NIST's pressure is worth 0.0005 in the density.
static void the_barostat_finds_the_density_of_a_state_point(void **state) {
    (void)state;
    Job job;
    load_md(
        &job, (Mode){"mixed", "tree"}, "",
        "atoms = { lattice = \"fcc\"; cells = [5, 5, 5]; density = 0.75; temperature = 4; }; pair = { cutoff = 3; tail "
        "= true; };"
        "thermostat = { temperature = %g; damping = 0.5; }; barostat = { pressure = [%g]; damping = 2; }; steps = 1;",
        dense_liquid.temperature, dense_liquid.pressure);
    const Blocks density = sample_blocks(&job, MD_DENSITY, 6000, 50, 20, 1);
    require_mean("density", density.means, dense_liquid.density, 5e-4, 0.0015);
}

static Blocks sample_volume(double pressure, int samples) {
    Job job;
    load_md(&job, (Mode){"mixed", "tree"}, "",
            "atoms = { lattice = \"fcc\"; cells = [4, 4, 4]; density = 0.75; temperature = 3; }; steps = 1; pair = { "
            "force_shift = true; }; thermostat = { style = \"v_rescale\"; temperature = 1.5; }; barostat = { pressure "
            "= %g; };",
            pressure);
    assert_int_equal(((const MdProblem *)job.problem)->model.thermostat.interval, 10);
    return sample_blocks(&job, MD_VOLUME, 5000, samples, 47, 1);
}

// The variance is -kT dV/dP. A piston that acts only now and then would be the first thing to spoil it.
static void a_liquids_volume_fluctuates_by_its_compressibility(void **state) {
    (void)state;
    const Blocks low = sample_volume(3.6, 60), high = sample_volume(4.4, 60);
    Blocks middle = sample_volume(4, 240);
    double slope = 0, mean = 0;
    for (int b = 0; b < BLOCKS; b++) {
        slope += (low.means[b] - high.means[b]) / 0.8 / BLOCKS;
        mean += middle.means[b] / BLOCKS;
    }
    for (int b = 0; b < BLOCKS; b++)
        middle.squares[b] = (middle.squares[b] - 2 * mean * middle.means[b] + mean * mean) / (1.5 * slope);
    require_mean("variance over -kT dV/dP", middle.squares, 1, 0.02, 0.05);
}

// The volume of N free atoms has the distribution V^N exp(-P V / kT), whose mean and variance are N + 1 here. So few
// atoms tell that from N. The box changes too often for a GPU, which lays out its lists again each time.
static void an_ideal_gas_has_the_isobaric_distribution(void **state) {
    (void)state;
    if (test_machine.backend == BACKEND_GPU) skip();
    static const char *const axes[] = {"\"x\", \"y\", \"z\"", "\"z\""};
    for (int k = 0; k < COUNT_OF(axes); k++) {
        Job job;
        load_md(
            &job, (Mode){"double", "tree"}, "",
            "atoms = { lattice = \"sc\"; cells = [2, 2, 2]; density = 0.001; temperature = 1; }; dt = 0.02; steps = 1;"
            "pair = { cutoff = 0.5; coefficients = ({ types = [1, 1]; epsilon = 1e-30; sigma = 0.1; }); }; skin = 0.5;"
            "thermostat = { style = \"langevin\"; temperature = 1; damping = 1; };"
            "barostat = { pressure = [0.001]; damping = 2; axes = [%s]; };",
            axes[k]);
        Blocks volume = sample_blocks(&job, MD_VOLUME, 1000, 400, 25, 1);
        for (int b = 0; b < BLOCKS; b++) {
            volume.means[b] /= 1000;
            volume.squares[b] = volume.squares[b] / 1e6 - 18 * volume.means[b] + 81;
        }
        require_mean("volume", volume.means, 9, 0, 0.16);
        require_mean("its variance", volume.squares, 9, 0, 1);
    }
}

// The ramp ends after 15 of the 20 blocks.
static void the_temperature_follows_a_ramp_and_then_stays(void **state) {
    (void)state;
    static const char *const styles[] = {"nose_hoover", "langevin"};
    for (int k = 0; k < COUNT_OF(styles); k++) {
        Job job;
        load_md(&job, (Mode){"mixed", "tree"}, "",
                "atoms = { lattice = \"fcc\"; cells = [5, 5, 5]; density = 0.7; temperature = 2; }; steps = 1;"
                "thermostat = { style = \"%s\"; temperature = 1; end_temperature = 2.5; ramp_steps = 6000; damping = "
                "0.05; };",
                styles[k]);
        Blocks temperature = sample_blocks(&job, MD_TEMPERATURE, 0, 40, 10, 1);
        for (int b = 0; b < BLOCKS; b++) {
            temperature.means[b] /= fmin(1.05 + 0.1 * b, 2.5);
            require_near(temperature.means[b], 1, 0.04);
        }
        require_mean("temperature over the target", temperature.means, 1, 0.001, 0.003);
    }
}

// A cpu has the time for fewer molecules and steps, and so for a looser answer.
static void water_has_its_density_at_room_conditions(void **state) {
    (void)state;
    const bool is_long = test_machine.backend == BACKEND_GPU;
    const int cells = is_long ? 7 : 6, samples = is_long ? 80 : 8;
    write_sample(&(Sample){WATERS, 2, {cells, cells, cells}, 3.2}, "water.data");
    Job job;
    load_md(&job, (Mode){"mixed", "tree"}, "",
            "atoms = { file = \"water.data\"; }; " SPCE_ATOMS SPCE_CHARGES SPCE_SHAPE
            "dt = 2; coulomb = { accuracy = %g; };"
            "pair = { cutoff = %d; tail = true; coefficients = (" SPCE_OXYGEN "); };"
            "stages = ({ steps = 50; minimise = { }; }, { steps = 1; thermostat = { style = \"langevin\"; "
            "temperature = 298; damping = 500; }; barostat = { pressure = [0.986923]; damping = 700; }; });",
            is_long ? 1e-5 : 1e-4, is_long ? 9 : 8);
    const Blocks density = sample_blocks(&job, MD_DENSITY, is_long ? 8000 : 3000, samples, 50, test_machine.threads);
    require_mean("density", density.means, 0.998, 0.002, is_long ? 0.003 : 0.007);
    double mean = 0;
    for (int b = 0; b < BLOCKS; b++) mean += density.means[b] / BLOCKS;
    require_near(mean / 0.998, 1, is_long ? 0.01 : 0.02);
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nose_hoover_reaches_both_state_points),
        cmocka_unit_test(langevin_reaches_both_state_points),
        cmocka_unit_test(v_rescale_reaches_both_state_points),
        cmocka_unit_test(a_liquids_volume_fluctuates_by_its_compressibility),
        cmocka_unit_test(the_barostat_finds_the_density_of_a_state_point),
        cmocka_unit_test(an_ideal_gas_has_the_isobaric_distribution),
        cmocka_unit_test(the_temperature_follows_a_ramp_and_then_stays),
        cmocka_unit_test(water_has_its_density_at_room_conditions),
    };
    return RUN_TESTS(tests) != 0;
}
