// The mesh and splitting that are chosen for an accuracy, against a converged sum: the error must be within what was
// asked for, and not so far within it that the user pays for much more.
#include "validation/tests/md/md_samples.h"

typedef struct {
    const char *name;
    Sample sample;
    const char *keys;
    double least_share; // of the accuracy that the error reaches
} Liquid;

#define PAIRS(more) "pair = { cutoff = 7; coefficients = (" SPCE_OXYGEN more "); };"
#define IONS ", { types = [3, 3]; epsilon = 0.1; sigma = 2.6; }, { types = [4, 4]; epsilon = 0.1; sigma = 3.9; }"
#define FOUR_TYPES "units = \"real\"; masses = [15.9994, 1.008, 22.99, 35.45];"

// Their molecules are turned at random, which screens less than a liquid's order does.
static const Liquid liquids[] = {
    {"water", {WATERS, 2, {6, 6, 6}, 3.1}, SPCE_ATOMS SPCE_CHARGES SPCE_SHAPE PAIRS(""), 0.45},
    {"brine",
     {WATERS, 4, {6, 6, 7}, 3.1, .tilt = 0.2},
     FOUR_TYPES "charges = [-0.8476, 0.4238, 2.0, -2.0];" SPCE_SHAPE PAIRS(IONS),
     0.3},
    {"a drop of water", {WATERS, 2, {5, 5, 5}, 3.1, .emptiness = 1}, SPCE_ATOMS SPCE_CHARGES SPCE_SHAPE PAIRS(""), 0.2},
};

static const double *forces_at(Job *job, const char *body, double accuracy) {
    load_md(job, (Mode){.precision = "double", .reduction = "tree"}, "", "%s coulomb = { accuracy = %g; }; steps = 0;",
            body, accuracy);
    const Run run = start_run(job, test_machine.threads);
    const double *forces = read_run(run, job, MD_FORCE);
    run.stepper->destroy(run.instance);
    return forces;
}

static void check_accuracies(const char *name, const char *body, double least_share) {
    static const double accuracies[] = {7.5e-5, 1e-5};
    Job converged;
    const double *exact = forces_at(&converged, body, 2e-7);
    for (int k = 0; k < COUNT_OF(accuracies); k++) {
        Job job;
        const double *found = forces_at(&job, body, accuracies[k]);
        const MdProblem *md = (const MdProblem *)job.problem;
        double squares = 0;
        for (int64_t n = 0; n < 3 * md->atoms.count; n++) squares += pow(found[n] - exact[n], 2);
        const double share = sqrt(squares / (double)md->atoms.count) / md->model.coulomb.constant / accuracies[k];
        printf("%s at %g: the error is %.2f of that\n", name, accuracies[k], share);
        require(share < 1 && share > least_share, "%s at %g: the error is %.2f of that", name, accuracies[k], share);
        job_free(&job);
    }
    job_free(&converged);
}

static void molecules_get_the_accuracy_asked_for(void **state) {
    (void)state;
    for (const Liquid *liquid = liquids; liquid < liquids + COUNT_OF(liquids); liquid++) {
        write_sample(&liquid->sample, "start.data");
        check_accuracies(liquid->name, format_path("atoms = { file = \"start.data\"; }; %s", liquid->keys).text,
                         liquid->least_share);
    }
}

static void published_proteins_get_the_accuracy_asked_for(void **state) {
    (void)state;
    static const char *const cases[] = {"amber_dhfr", "amber_ff19sb_opc", "amber_octahedron"};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        const Path folder = reference_path(format_path("molecules/%s", cases[k]).text);
        const Path body = format_path("atoms = { file = \"%s/system.rst7.gz\"; topology = \"%s/system.prmtop.gz\"; };",
                                      folder.text, folder.text);
        // The force on a four-site water's charge is shared among its atoms, and so is its error.
        check_accuracies(cases[k], body.text, strstr(cases[k], "opc") ? 0.25 : 0.35);
    }
}

int main(int argc, char **argv) {
    const bool is_published = argc > 2 && strncmp(argv[2], "published", strlen("published")) == 0;
    Path folder;
    if ((is_published && !find_reference_data("molecules", &folder)) || !open_test_machine(argc, argv))
        return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {cmocka_unit_test(molecules_get_the_accuracy_asked_for),
                                       cmocka_unit_test(published_proteins_get_the_accuracy_asked_for)};
    return RUN_TESTS(tests) != 0;
}
