// The cpu engine must meet each pair exactly once, however its rows, blocks and clusters fall. Random boxes are counted
// pair by pair: needles, sheets, tilts and clumps, with exclusions and with atoms that have only a charge.
#include "validation/tests/support/support.h"

#include "kernels/md/engine.h"

enum { CASE_COUNT = 60, MOST_ATOMS = 1200, STEPS = 12 };

typedef struct {
    MdModel model;
    int32_t type[MOST_ATOMS], image[3 * MOST_ATOMS];
    double charge[MOST_ATOMS], position[3 * MOST_ATOMS], velocity[3 * MOST_ATOMS];
    SpecialPair specials[MOST_ATOMS / 2];
} Case;

// The cutoff is 1. The forces are faint, so that atoms may lie anywhere.
static const LjCoefficients only_first_type[4] = {{.epsilon = 1e-12, .sigma = 1e-3, .cutoff = 1}};
static const double inertia[2] = {1, 1};

static Box random_box(uint64_t *random, bool is_small) {
    Box box = {0};
    do {
        for (int axis = 0; axis < 3; axis++) box.edges[axis] = 2 * pow(is_small ? 6 : 40, pow(next_uniform(random), 2));
        const bool is_tilted = next_uniform(random) < 0.5;
        for (int k = 3; k < TRIANGLE_SIZE; k++)
            box.edges[k] = is_tilted ? (next_uniform(random) - 0.5) * box.edges[ROW_OF(k)] : 0;
    } while (box_least_width(&box) < 2);
    return box;
}

// Atoms 2 k and 2 k + 1 are close, and with `has_exclusions` they are an excluded pair.
static void make_case(uint64_t *random, bool has_charges, bool has_exclusions, Case *made) {
    const int count = 2 + (int)((MOST_ATOMS - 2) * next_uniform(random));
    MdModel *model = &made->model;
    *model = (MdModel){.atom_count = count,
                       .type = made->type,
                       .type_count = 2,
                       .inertia = inertia,
                       .pairs = only_first_type,
                       .topology = {.specials = made->specials, .special_count = has_exclusions ? count / 2 : 0},
                       .cutoff = 1,
                       .box = random_box(random, has_charges),
                       .dt = 0.05,
                       .skin = 0.4 * next_uniform(random)};
    model->skin = md_skin_that_fits(model);
    if (has_charges) {
        model->coulomb = (Coulomb){
            .charge = made->charge, .constant = 1e-12, .cutoff = 1, .splitting = 1, .order = 4, .spacing = {1, 1, 1}};
    }
    double fill[3];
    for (int axis = 0; axis < 3; axis++) fill[axis] = fmin(1, 0.05 + 2 * next_uniform(random));
    for (int64_t i = 0; i < count; i++) {
        made->type[i] = next_uniform(random) < (has_charges ? 0.6 : 0.1);
        made->charge[i] = i % 2 ? 1 : -1;
        made->specials[i / 2] = (SpecialPair){.atoms = {(uint32_t)i & ~1U, (uint32_t)i | 1}, .bonds_apart = 1};
        double fraction[3];
        for (int axis = 0; axis < 3; axis++) fraction[axis] = fill[axis] * (next_uniform(random) - 0.5);
        const double anywhere[3] = TRIANGLE_TIMES(model->box.edges, fraction);
        for (int axis = 0; axis < 3; axis++) {
            made->position[3 * i + axis] =
                i % 2 ? made->position[3 * (i - 1) + axis] + next_uniform(random) - 0.5 : anywhere[axis];
            made->velocity[3 * i + axis] = next_uniform(random) - 0.5;
        }
    }
}

// Within a little less than the cutoff, and within a little more.
static void count_pairs(const Case *given, const double *x, int64_t counts[2]) {
    const MdModel *model = &given->model;
    double inverse[TRIANGLE_SIZE];
    box_inverse(&model->box, inverse);
    for (int64_t i = 0; i < model->atom_count; i++) {
        for (int64_t j = 0; j < i; j++) {
            if (model->topology.special_count > 0 && i / 2 == j / 2) continue;
            if (!model->coulomb.charge && given->type[i] + given->type[j] > 0) continue;
            const double apart[3] = {x[3 * i] - x[3 * j], x[3 * i + 1] - x[3 * j + 1], x[3 * i + 2] - x[3 * j + 2]};
            double fraction[3] = TRIANGLE_TIMES(inverse, apart);
            for (int axis = 0; axis < 3; axis++) fraction[axis] -= rint(fraction[axis]);
            const double d[3] = TRIANGLE_TIMES(model->box.edges, fraction),
                         r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
            counts[0] += r2 < 1 - 1e-6, counts[1] += r2 < 1 + 1e-6;
        }
    }
}

static void run_case(const Case *given, Precision precision, int threads, double totals[TOTAL_COUNT], double *position,
                     double *force) {
    const MdEngine *engine = md_cpu_engine(precision);
    const int64_t count = given->model.atom_count;
    MdState start = {.position = given->position, .image = given->image, .velocity = given->velocity};
    memcpy(start.edges, given->model.box.edges, sizeof start.edges);
    Error error = {0};
    void *instance = engine->create(&given->model, (MdOptions){.threads = threads}, &error);
    assert_true(instance && engine->load(instance, &start, &error) && engine->advance(instance, STEPS, &error) &&
                engine->measure(instance, totals, &error) &&
                engine->read(instance, FIELD_POSITION, 0, count, position, &error) &&
                engine->read(instance, FIELD_FORCE, 0, count, force, &error));
    assert_int_equal(engine->status(instance).step, STEPS);
    engine->destroy(instance);
}

static void each_pair_is_met_once_by_any_number_of_threads(void **state) {
    (void)state;
    static Case made;
    static double position[3 * MOST_ATOMS], force[2][3 * MOST_ATOMS];
    uint64_t random = 21;
    for (int k = 0; k < CASE_COUNT; k++) {
        make_case(&random, k & 1, k & 2, &made);
        double totals[2][TOTAL_COUNT] = {{0}};
        for (int run = 0; run < 2; run++)
            run_case(&made, (Precision)(k % PRECISION_COUNT), run == 0 ? 1 : 5, totals[run], position, force[run]);
        assert_memory_equal(totals[0], totals[1], sizeof *totals);
        assert_memory_equal(force[0], force[1], sizeof *force);
        int64_t counts[2] = {0};
        count_pairs(&made, position, counts);
        const double found = totals[0][TOTAL_PAIRS];
        require(found >= (double)counts[0] && found <= (double)counts[1], "case %d has %.0f pairs, not %.0f", k, found,
                (double)counts[0]);
    }
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_pair_is_met_once_by_any_number_of_threads)};
    return RUN_TESTS(tests) != 0;
}
