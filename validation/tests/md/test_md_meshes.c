// The gpu's mesh against the cpu's, which has FFTW and no tiles. On the same mesh they differ only by rounding, so this
// is far sharper than validation, which must allow for the mesh's own error.
#include "validation/tests/md/md_samples.h"

typedef struct {
    int order, grid[3];
    double emptiness;
} MeshCase;

// Between them they have every radix of the gpu's own transforms, lines of one to three passes, and sizes that it
// leaves to cuFFT. In the last two, clouds miss their tiles: the cell grid is folded, or a cell is wider than a tile.
static const MeshCase cases[] = {
    {8, {8, 8, 8}},     {4, {12, 9, 10}},  {5, {28, 16, 12}},    {6, {30, 21, 18}},
    {5, {20, 250, 14}}, {6, {17, 22, 19}}, {4, {40, 36, 42}, 9}, {4, {700, 10, 10}},
};

typedef struct {
    const double *force;
    double values[MAX_OBSERVABLES];
} Answer;

static Answer answer_of(Job *job, Backend backend) {
    const Backend under_test = test_machine.backend;
    test_machine.backend = backend;
    const Run run = start_run(job, 1);
    test_machine.backend = under_test;
    advance_run(run, 3);
    Answer answer = {.force = read_run(run, job, MD_FORCE)};
    observe_run(run, answer.values);
    run.stepper->destroy(run.instance);
    return answer;
}

static void check_case(const MeshCase *mesh, Mode mode) {
    write_sample(&(Sample){LONE_ATOMS, 2, {7, 6, 8}, 1.15, .tilt = 0.2, .emptiness = mesh->emptiness}, "start.data");
    Job job;
    load_md(&job, mode, "",
            "atoms = { file = \"start.data\"; temperature = 1; }; masses = [1, 2]; charges = [3.0, -2.0]; pair = { "
            "cutoff = 2.4; coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = [2, 2]; epsilon = 1; "
            "sigma = 0.9; }); force_shift = true; }; coulomb = { splitting = 1.4; order = %d; grid = [%d, %d, %d]; };"
            "analysis = { pressure_tensor = true; }; steps = 3;",
            mesh->order, mesh->grid[0], mesh->grid[1], mesh->grid[2]);
    const MdProblem *md = (const MdProblem *)job.problem;
    const Answer found = answer_of(&job, test_machine.backend), wanted = answer_of(&job, BACKEND_CPU);
    const double rounding = mode.is_double ? 1e-12 : 1e-5;
    double largest = 0;
    for (int64_t k = 0; k < 3 * md->atoms.count; k++) largest = fmax(largest, fabs(wanted.force[k]));
    for (int64_t k = 0; k < 3 * md->atoms.count; k++) {
        require(fabs(found.force[k] - wanted.force[k]) <= 10 * rounding * largest,
                "mesh %d, %s: atom %d has force %.17g, not %.17g", (int)(mesh - cases), mode.precision, (int)(k / 3),
                found.force[k], wanted.force[k]);
    }
    const double energy = fabs(md->self_energy), pressure = energy / box_volume(&md->model.box);
    require_near(found.values[MD_POTENTIAL_ENERGY], wanted.values[MD_POTENTIAL_ENERGY], rounding * energy);
    for (int k = 0; k < 6; k++) {
        const int place = md->place_of_observable[MD_PRESSURE_XX + k];
        require_near(found.values[place], wanted.values[place], rounding * pressure);
    }
    job_free(&job);
}

static void every_kernel_runs(void **state) {
    (void)state;
    for (const MeshCase *mesh = cases; mesh < cases + COUNT_OF(cases); mesh++) {
        check_case(mesh, (Mode){.precision = "mixed", .reduction = "tree"});
        check_case(mesh, (Mode){.precision = "double", .reduction = "tree", .is_double = true});
    }
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_runs)};
    return RUN_TESTS(tests) != 0;
}
