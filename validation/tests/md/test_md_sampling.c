// Thermostats and the barostat on a gas of molecules that do not meet, whose distributions are known exactly. Each is
// an ethane: two constrained methyls and a spring, which turns through 1.2 radians in a step of 4 fs.
// test_md_ensembles.c has real liquids, and takes far longer.
#include "validation/tests/support/support.h"

#include "solvers/md/md.h"

enum { MOLECULES = 4, BLOCKS = 20 };
enum { FREEDOMS = MOLECULES * (3 * 8 - 6) - 3 };

#define THERMAL_ENERGY (300 * 0.0019872067)
#define PRESSURE 10.0
#define IDEAL_VOLUME (THERMAL_ENERGY * 68568.415 / PRESSURE) // kB T / P, in cubic angstroms

static void write_gas(void) {
    FILE *file = fopen("gas.data", "w");
    require(file, "cannot write gas.data");
    fprintf(file,
            "gas\n%d atoms\n%d bonds\n2 atom types\n2 bond types\n0 27 xlo xhi\n0 27 ylo yhi\n0 27 zlo zhi\n\n"
            "Masses\n\n1 12.011\n2 1.008\n\nAtoms # molecular\n\n",
            8 * MOLECULES, 7 * MOLECULES);
    for (int i = 0; i < 8 * MOLECULES; i++) {
        const int molecule = i / 8, k = i % 4;
        const double side = i % 8 < 4 ? -1 : 1, arm = k == 0 ? 0 : 1.03;
        fprintf(file, "%d %d %d %g %g %g\n", i + 1, molecule + 1, k == 0 ? 1 : 2,
                6 * molecule + side * (k == 0 ? 0.765 : 1.12), 5 * molecule + arm * cos(2.094 * k),
                3 * molecule + arm * sin(2.094 * k));
    }
    fputs("\nBonds\n\n", file);
    for (int i = 0, bond = 0; i < 8 * MOLECULES; i++) {
        if (i % 8 > 0)
            fprintf(file, "%d %d %d %d\n", ++bond, i % 4 == 0 ? 1 : 2, 1 + (i % 4 == 0 ? i - 4 : i - i % 4), i + 1);
    }
    assert_int_equal(fclose(file), 0);
}

// The mean and the variance of each observable, in blocks.
typedef struct {
    double means[MD_OBSERVABLE_COUNT][BLOCKS], squares[MD_OBSERVABLE_COUNT][BLOCKS];
} Blocks;

static const Blocks *sample_gas(const char *protocol, int samples, int stride) {
    static Blocks blocks;
    blocks = (Blocks){0};
    write_gas();
    Job job;
    load_md(
        &job, (Mode){"mixed", "tree"}, "",
        "units = \"real\"; atoms = { file = \"gas.data\"; temperature = 300; }; constraints = \"h_bonds\"; steps = 1; "
        "hydrogen_mass = 3.024; pair = { cutoff = 0.5; coefficients = ({ types = [1, 1]; epsilon = 1e-30; sigma = 0.1; "
        "}, "
        "{ types = [2, 2]; epsilon = 0; sigma = 0.1; }); }; skin = 3; bond = { special = [1.0, 1.0, 1.0]; coefficients "
        "= ("
        "{ type = 1; k = 310; r0 = 1.53; }, { type = 2; k = 340; r0 = 1.09; }); }; %s",
        protocol);
    const int *places = ((const MdProblem *)job.problem)->place_of_observable;
    const Run run = start_run(&job, 1);
    for (int sample = 0; sample < BLOCKS * samples; sample++) {
        double values[MAX_OBSERVABLES];
        advance_run(run, 2000 + (int64_t)sample * stride);
        observe_run(run, values);
        for (int k = 0; k < MD_OBSERVABLE_COUNT; k++) {
            const double value = places[k] < 0 ? 0 : values[places[k]];
            blocks.means[k][sample / samples] += value / samples;
            blocks.squares[k][sample / samples] += value * value / samples;
        }
    }
    run.stepper->destroy(run.instance);
    job_free(&job);
    return &blocks;
}

// Within four standard errors. `most_error` keeps that a real test.
static void require_ratio(const char *name, const double ratios[BLOCKS], double most_error) {
    double mean = 0, variance = 0;
    for (int b = 0; b < BLOCKS; b++) mean += ratios[b] / BLOCKS;
    for (int b = 0; b < BLOCKS; b++) variance += pow(ratios[b] - mean, 2) / (BLOCKS - 1);
    const double error = sqrt(variance / BLOCKS);
    printf("  %s: %.4f +- %.4f of the exact value\n", name, mean, error);
    require_near(error, 0, most_error);
    require_near(mean, 1, 4 * error);
}

// A gamma distribution has the mean shape x scale, and the variance shape x scale^2.
static void require_gamma(const Blocks *blocks, int observable, double shape, double scale, double most_error) {
    double means[BLOCKS], variances[BLOCKS];
    for (int b = 0; b < BLOCKS; b++) {
        means[b] = blocks->means[observable][b] / (shape * scale);
        variances[b] = (blocks->squares[observable][b] / pow(shape * scale, 2) - 2 * means[b] + 1) * shape;
    }
    require_ratio("mean", means, most_error);
    require_ratio("variance", variances, 0.2);
}

static void each_thermostat_gives_the_canonical_kinetic_energy(void **state) {
    (void)state;
    static const char *const styles[] = {"v_rescale", "nose_hoover", "langevin"};
    for (int k = 0; k < COUNT_OF(styles); k++) {
        printf("%s\n", styles[k]);
        const Path protocol =
            format_path("dt = 0.5; thermostat = { style = \"%s\"; temperature = 300; damping = 25; };", styles[k]);
        require_gamma(sample_gas(protocol.text, 80, 33), MD_TEMPERATURE, FREEDOMS / 2.0, 600.0 / FREEDOMS, 0.009);
    }
}

// At a whole step, the temperature would be 2% low, and with Langevin's noise there the springs' energy 56% high.
static void the_middle_scheme_samples_stiff_springs_at_4_fs(void **state) {
    (void)state;
    const Blocks *blocks =
        sample_gas("dt = 4; thermostat = { style = \"langevin\"; temperature = 300; damping = 50; };", 300, 11);
    require_gamma(blocks, MD_TEMPERATURE, FREEDOMS / 2.0, 600.0 / FREEDOMS, 0.0045);
    require_gamma(blocks, MD_BONDED_ENERGY + BONDED_BOND, MOLECULES / 2.0, THERMAL_ENERGY, 0.02);
}

// N molecules have the distribution V^N exp(-P V / kT), however many bodies each is made of. That needs the springs'
// virial to cancel the flux of all bodies but one in each.
static void the_barostat_gives_the_isobaric_volume(void **state) {
    (void)state;
    static const char *const couplings[] = {"", "coupling = \"semi_isotropic\"; axes = [\"x\", \"y\"];"};
    for (int k = 0; k < COUNT_OF(couplings); k++) {
        const Path protocol =
            format_path("dt = 4; thermostat = { style = \"langevin\"; temperature = 300; damping = 200; interval = "
                        "%d; }; barostat = { pressure = %g; damping = 1000; %s };",
                        3 + k, PRESSURE, couplings[k]);
        require_gamma(sample_gas(protocol.text, 40, 200), MD_VOLUME, MOLECULES + 1, IDEAL_VOLUME, 0.05);
    }
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thermostat_gives_the_canonical_kinetic_energy),
        cmocka_unit_test(the_middle_scheme_samples_stiff_springs_at_4_fs),
        cmocka_unit_test(the_barostat_gives_the_isobaric_volume),
    };
    return RUN_TESTS(tests) != 0;
}
