// A grid that is cut into subdomains must give the bits of one that is not, in every field, series and total.
#include "validation/tests/support/grid_support.h"

#include "kernels/grid/domain.h"
#include "kernels/grid/slabs.h"
#include "kernels/runtime/nccl_library.h"
#include "validation/compare/sites.h"
#include <unistd.h>

// With links, each two subdomains act as a rank that sends its halos to itself. Six make an odd ring.
typedef struct {
    int subdomains;
    bool has_links;
} Cut;

static const Cut cuts[] = {{.subdomains = 2}, {.subdomains = 7}, {.subdomains = 6, .has_links = true}};

static Route own_route = ROUTE_HOST;
static Comm to_itself;
static Swap in_flight[CHANNEL_COUNT];

static bool start_swap_with_itself(Channel channel, const Swap *swaps, int count, Error *error) {
    (void)error;
    require(count == 1 && swaps->peer == 0 && swaps->in_bytes == swaps->out_bytes && !in_flight[channel].out,
            "a swap is out of turn");
    in_flight[channel] = *swaps;
    return true;
}

static bool finish_swap_with_itself(Channel channel, Error *error) {
    (void)error;
    memcpy(in_flight[channel].in, in_flight[channel].out, (size_t)in_flight[channel].in_bytes);
    in_flight[channel] = (Swap){0};
    return true;
}

static Run try_run(const Job *job, Cut cut) {
    const InstanceOptions options = {.backend = test_machine.backend,
                                     .threads = 2,
                                     .variant = job->problem->variant,
                                     .subdomains = cut.subdomains,
                                     .comm = cut.has_links ? &to_itself : NULL};
    return (Run){.stepper = &grid_stepper, .instance = grid_stepper.create(job->problem, options, &test_error)};
}

static Run start_split_run(const Job *job, Cut cut) {
    const Run run = try_run(job, cut);
    require_ok(run.instance);
    return run;
}

// An array, or the newest rows of a series, read in two pieces.
static void *read_rows(Run run, Job *job, int array, int64_t step, int64_t first_of_series, size_t *bytes) {
    const ArrayInfo *info = &job->problem->arrays[array];
    const bool is_series = info->roles & ROLE_SERIES;
    const int64_t first = is_series ? first_of_series : 0, end = is_series ? step + 1 : info->axes[0].length;
    const int64_t row_bytes = array_row_elements(info) * (int64_t)element_size(info->type), some = (end - first) / 3;
    *bytes = (size_t)((end - first) * row_bytes);
    char *rows = arena_alloc(&job->arena, 1, *bytes);
    require_ok(arena_ok(&job->arena, &test_error));
    require_ok(some == 0 || run.stepper->read(run.instance, array, first, some, rows, &test_error));
    require_ok(
        run.stepper->read(run.instance, array, first + some, end - first - some, rows + some * row_bytes, &test_error));
    return rows;
}

static void require_same_state(Job *job, Run whole, Run split, int64_t step, int64_t first_of_series,
                               const char *what) {
    const Problem *problem = job->problem;
    double wanted[MAX_OBSERVABLES] = {0}, found[MAX_OBSERVABLES] = {0};
    for (int array = 0; array < problem->array_count; array++) {
        if (problem->arrays[array].constant) continue;
        size_t bytes = 0;
        const void *a = read_rows(whole, job, array, step, first_of_series, &bytes),
                   *b = read_rows(split, job, array, step, first_of_series, &bytes);
        require(memcmp(a, b, bytes) == 0, "%s differs at step %d in %s", problem->arrays[array].name, (int)step, what);
    }
    observe_run(whole, wanted);
    observe_run(split, found);
    for (int k = 0; k < problem->observable_count; k++)
        require(isfinite(wanted[k]) && wanted[k] == found[k], "%s is %a, not %a, at step %d in %s",
                problem->observables[k].name, found[k], wanted[k], (int)step, what);
}

// The stretches are a single step, blocked steps, and one that is long enough for a CUDA graph. The last starts from
// the undivided run's state, in a new instance.
static void require_same_when_split(Job *job, Cut cut, const char *what) {
    const int64_t end = job->problem->step_count, pauses[] = {0, 1, 6, end - 5};
    const Run whole = start_split_run(job, (Cut){0}), split = start_split_run(job, cut),
              resumed = start_split_run(job, cut);
    for (int k = 0; k < COUNT_OF(pauses); k++) {
        advance_run(whole, pauses[k]);
        advance_run(split, pauses[k]);
        require_same_state(job, whole, split, pauses[k], 0, what);
    }
    State state;
    require_ok(capture_state(whole, job->problem, end - 5, NULL, &job->arena, &state, &test_error));
    require_ok(resumed.stepper->set_state(resumed.instance, &state, &test_error));
    advance_run(whole, end);
    advance_run(resumed, end);
    require_same_state(job, whole, resumed, end, end - 5, what);
    grid_stepper.destroy(whole.instance);
    grid_stepper.destroy(split.instance);
    grid_stepper.destroy(resumed.instance);
}

static void require_splits(Job *job, Form form, const char *body) {
    for (int k = 0; k < COUNT_OF(cuts); k++)
        require_same_when_split(job, cuts[k],
                                format_path("%d subdomains of %s %s %s", cuts[k].subdomains, form.precision,
                                            form.variant ? form.variant : "", body)
                                    .text);
    job_free(job);
}

static void require_splittable(Form form, const char *body) {
    Job job;
    load_grid(&job, form, "", "steps = 31; %s", body);
    require_splits(&job, form, body);
}

static void atmosphere_keeps_its_bits(Form form) {
    require_splittable(form, "case = \"collision\"; cells = [67, 131];");
    require_splittable(form, "case = \"injection\"; cells = [41, 59];");
    require_splittable(form, "case = \"gravity_waves\"; cells = [13, 5, 47];");
    require_splittable(form, "cells = [11, 7, 53]; size = [3000, 2500, 2000]; viscosity = 50; coriolis = 0.01; "
                             "sides = [\"periodic\", \"wall\"]; sponge = { depth = 900; }; "
                             "background = { wind = [3, 0]; brunt_vaisala = 0.01; }; "
                             "bubbles = ( { amplitude = -5; centre = [200, 300, 900]; radius = 2500; } );");
    // Slabs that are thinner than their ghosts.
    require_splittable(form, "case = \"thermal\"; cells = [523, 11];");
    Job job;
    const char *sliver = "case = \"collision\"; cells = [11, 3, 75]; end_time = 12.0000001;";
    load_grid(&job, form, "", "%s", sliver);
    require(((const GridProblem *)job.problem)->clock.sliver > 0, "the last step has no sliver");
    require_splits(&job, form, sliver);
}

static void shallow_water_keeps_its_bits(Form form) {
    require_splittable(form, "case = \"kelvin\"; cells = [131, 67];");
    require_splittable(form, "case = \"swm\"; cells = [191, 71]; "
                             "mountains = ( { height = 90; centre = [9e6, 2e6]; radius = 2e6; } );");
    require_splittable(form, "cells = [211, 61]; depth = 100; sides = \"wall\"; coriolis = 1e-4; beta = 1e-11; "
                             "bumps = ( { height = 3; centre = [5e6, 4e6]; radius = 3e6; } );");
    for (int has_walls = 0; has_walls < 2; has_walls++)
        require_splittable(form, format_path("cells = [157, 59]; depth = 100; sides = \"%s\"; bores = \"capture\"; "
                                             "bumps = ( { height = 60; centre = [5e6, 5e6]; radius = 2e6; } );",
                                             has_walls ? "wall" : "periodic")
                                     .text);
    require_splittable(form, "case = \"galewsky\"; cells = [131, 67];");
    require_splittable(form, "case = \"williamson2\"; cells = [523, 23]; polar_filter = 20;");
}

static void wave_keeps_its_bits(Form form) {
    static const char *const edges[] = {"absorbing = 0;", "absorbing = 0; free_surface = true;", "absorbing = 12;",
                                        "absorbing = 13; free_surface = true;"};
    static const char *const medium = "spacing = 10; speed = 1500; speed_gradient = 2; initial = { noise = 1e-3; }; "
                                      "dt = 1.2e-3; dispersion_limit = 2;";
    for (int k = 0; k < COUNT_OF(edges); k++) {
        require_splittable(form, format_path("cells = [131, 47]; %s %s sources = ( { position = [33, 3.3]; frequency = "
                                             "90; }, { position = [707, 233]; frequency = 60; } ); receivers = ( { "
                                             "position = [5, 1]; to = [900, 460]; count = 53; } );",
                                             medium, edges[k])
                                     .text);
        if (k == 1 || k == 2)
            require_splittable(form, format_path("cells = [9, 5, 17]; %s %s sources = ( { position = [33, 7, 83]; "
                                                 "frequency = 90; } ); %s",
                                                 medium, edges[k],
                                                 k == 1 ? "receivers = ( { position = [5, 1, 77]; } );" : "")
                                         .text);
    }
}

// Blocked steps of one pass and of several, arrays that trade places, and sides that follow the place and the time.
static void stencil_keeps_its_bits(Form form) {
    require_splittable(form, "cells = [12, 9, 53]; dt = 0.1; fields = { u = \"noise()\"; }; "
                             "step = [\"u = u + dt*(laplacian(u) + z/99)\"]; series = { s = \"ddz(u, 4)^2\"; };");
    require_splittable(form, "cells = [37, 149]; dt = 0.1; fields = { u = \"noise()\"; c = \"1 + y/200\"; }; "
                             "sides = { y_low = \"value = sin(x + t)\"; y_high = \"gradient = 1\"; }; "
                             "rates = [\"u = c[0,1]*laplacian(u)\"];");
    require_splittable(form,
                       "cells = [9, 5, 17]; order = 8; dt = 0.3; fields = { p = \"noise()\"; q = \"p\"; }; "
                       "sides = \"gradient = 0\"; step = [\"r = 2*p - q + dt^2*laplacian(p)\", \"q = p\", \"p = r\"];");
}

static void cosmo_keeps_its_bits(Form form) {
    require_splittable(form, "operation = \"diffusion\"; cells = [67, 41, 11];");
    require_splittable(form, "operation = \"advection\"; cells = [67, 61, 5];");
}

// Beside walls and open sides the slabs are thinner than their ghosts, and a band of a reduction spans several. Each
// level of each slab is a copy of its own from a GPU, so the grids are low, and only the last has profiles.
static void storm_keeps_its_bits(Form form) {
    static const char *const set_ups[] = {
        "cells = [26, 41, 5]; size = [26000, 41000, 8000]; profiles = false;",
        "cells = [7, 11, 5]; size = [7000, 11000, 8000]; sides = \"open\"; terrain = { height = 300; half_width = "
        "2500; "
        "}; tracers = ( { name = \"a\"; sources = ( { position = [3000, 5000, 900]; size = [900, 7000, 0]; rate = 50; "
        "stop = 99; } ); } ); profiles = false;",
        "cells = [4, 10, 4]; size = [4000, 10000, 8000]; sides = [\"periodic\", \"wall\"]; microphysics = "
        "\"reversible\";"};
    for (int k = 0; k < COUNT_OF(set_ups); k++)
        require_splittable(
            form,
            format_path("%s dt = 4; background = { relative_humidity = 1; brunt_vaisala = 0.01; wind = [9, %d]; }; "
                        "coriolis = 1e-3; surface = { roughness = 0.2; theta = 303; }; noise = { amplitude = 3; depth "
                        "= 9000; };",
                        set_ups[k], k == 2 ? 0 : -5)
                .text);
}

typedef struct {
    const char *solver;
    void (*test)(Form form);
} SolverTest;

static void run_solver_test(void **state) {
    const SolverTest *test = *state;
    tested_solver = test->solver;
    for_each_form(test->test);
}

#define SOLVER_TEST(solver_name, function)                                                                             \
    {                                                                                                                  \
        .name = #function, .test_func = run_solver_test, .initial_state = &(SolverTest) {                              \
            .solver = (solver_name), .test = (function)                                                                \
        }                                                                                                              \
    }

// NCCL takes no two ranks on one GPU, so this is as much of its path as one card can run.
static void nccl_sends_periodic_halos_to_itself(void **state) {
    (void)state;
    if (test_machine.backend != BACKEND_GPU || !nccl_load(&test_error)) skip();
    to_itself.nccl = nccl_connect(&to_itself, &test_error);
    require_ok(to_itself.nccl);
    own_route = ROUTE_NCCL;
    tested_solver = "shallow_water";
    require_splittable((Form){.precision = "single"}, "case = \"swm\"; cells = [191, 171];");
    own_route = ROUTE_HOST;
    nccl_disconnect(to_itself.nccl);
}

static void require_refusal(const char *solver, const char *body, int subdomains, const char *reason) {
    Job job;
    tested_solver = solver;
    load_grid(&job, (Form){.precision = "double"}, "", "steps = 1; %s", body);
    assert_null(try_run(&job, (Cut){.subdomains = subdomains}).instance);
    require_text(test_error.message, reason);
    job_free(&job);
}

static void a_case_that_cannot_be_split_is_refused(void **state) {
    (void)state;
    require_refusal("cosmo", "operation = \"diffusion\"; cells = [9, 9, 3];", 4, "room for 3 slabs along z");
    require_refusal("wave", "cells = [9, 3]; spacing = 1; speed = 1; initial = { noise = 1; };", 6,
                    "room for 5 slabs along z");
    require_refusal("shallow_water", "case = \"swm\"; cells = [9, 9];", 2, "longer than the grid's 9 cells along y");
}

static void loading_holds_no_whole_field(void **state) {
    (void)state;
    static const char *const decks[][2] = {
        {"atmosphere", "case = \"thermal\"; cells = [1024, 256];"},
        {"shallow_water", "case = \"swm\"; cells = [1024, 256];"},
        {"wave", "cells = [1024, 256]; spacing = 1; speed = 1; initial = { noise = 1; };"},
        {"cosmo", "operation = \"advection\"; cells = [256, 256, 4];"}};
    for (int k = 0; k < COUNT_OF(decks); k++) {
        Job job;
        tested_solver = decks[k][0];
        load_grid(&job, (Form){.precision = "double"}, "", "steps = 1; %s", decks[k][1]);
        require(job.arena.bytes < 2 * job.problem->site_count, "%s holds %g bytes", tested_solver,
                (double)job.arena.bytes);
        job_free(&job);
    }
}

// The file is too large to be kept for the result, so each subdomain reads its own planes from it.
static void a_large_input_is_read_by_range(void **state) {
    (void)state;
    enum { NX = 2111, NZ = 2003 };
    Arena arena = {0};
    double *speeds = ARENA_NEW(&arena, double, NX *NZ), *found = ARENA_NEW(&arena, double, NX *NZ);
    require_ok(arena_ok(&arena, &test_error));
    for (int k = 0; k < NX * NZ; k++) speeds[k] = 1500 + 1e-5 * k;
    require_ok(write_file("speeds.raw", speeds, sizeof *speeds * NX * NZ, &test_error));
    Job job;
    tested_solver = "wave";
    load_grid(&job, (Form){.precision = "double"}, "",
              "steps = 1; spacing = 1; absorbing = 0; initial = { noise = 1; };"
              "velocity = { file = \"speeds.raw\"; shape = [%d, %d]; type = \"float64\"; };",
              NZ, NX);
    assert_true(job.arena.bytes < job.problem->site_count);
    const Run run = start_split_run(&job, (Cut){.subdomains = 3});
    const int velocity = job.problem->array_count - 1;
    assert_string_equal(job.problem->arrays[velocity].name, "velocity");
    require_ok(run.stepper->read(run.instance, velocity, 0, NZ, found, &test_error));
    assert_memory_equal(found, speeds, sizeof *speeds * NX * NZ);
    grid_stepper.destroy(run.instance);
    assert_int_equal(truncate("speeds.raw", NX), 0);
    assert_null(try_run(&job, (Cut){0}).instance);
    require_text(test_error.message, "overwritten");
    job_free(&job);
    arena_free(&arena);
}

static void slabs_cover_the_grid_once_and_keep_its_ends_whole(void **state) {
    (void)state;
    enum { LONGEST = 40 };
    uint64_t seed = 1;
    for (int trial = 0; trial < 2000; trial++) {
        const int64_t low = (int64_t)(9 * next_uniform(&seed)), high = (int64_t)(9 * next_uniform(&seed)),
                      inner = 1 + (int64_t)((LONGEST - 18) * next_uniform(&seed)), length = low + inner + high;
        const int count = 1 + (int)((double)inner * next_uniform(&seed));
        FieldPlan grid = {.shape = field_shaped(700, 3, length, 8), .placement = FIELD_SPLIT};
        const GridPlan plan = {.fields = &grid, .field_count = 1, .split = {.axis = AXIS_Z, .uncut_ends = {low, high}}};
        Slab slabs[LONGEST];
        require(count >= 1 && count <= LONGEST, "%d slabs", count);
        require_ok(cut_into_slabs(&plan, count, slabs, &test_error));
        int64_t plane = 0, band = 0;
        for (int k = 0; k < count; k++) {
            const int64_t planes = slabs[k].owned.end - slabs[k].owned.first;
            assert_true(slabs[k].owned.first == plane && planes > 0 && bands_of(&plan, slabs[k]).first == band);
            assert_true(planes <= max_int64(divide_up(length, count), max_int64(low, high)));
            plane = slabs[k].owned.end, band = bands_of(&plan, slabs[k]).end;
        }
        assert_true(plane == length && band == bands_of(&plan, slabs[0]).count);
        assert_true(slabs[0].owned.end >= low && slabs[count - 1].owned.first <= length - high);
    }
}

// A chain of fields on a periodic grid. Pass k copies field k into field k + 1, from one row further north.
enum { CHAIN_FIELDS = 100, CHAIN_NX = 300, CHAIN_NY = 41 };

static bool shift_along_chain(const StepContext *context, int64_t step, int pass, Error *error) {
    (void)step, (void)error;
    const Field *from = &context->fields[pass], *to = from + 1;
    for (int64_t y = 0; y < to->ny; y++)
        memcpy(field_row(to, y), field_row(from, (y + 1) % to->ny), (size_t)to->nx * sizeof(double));
    return true;
}

// Quantity k is the square of the row's index times field k.
static bool reduce_chain(const StepContext *context, int64_t step, Bands bands, FieldSummary *summaries, Error *error) {
    (void)step, (void)error;
    for (int64_t band = bands.first; band < bands.end; band++) {
        for (int k = 0; k < CHAIN_FIELDS; k++, summaries++) {
            *summaries = (FieldSummary){.sum = 0};
            for (int64_t y = CHAIN_NY * band / bands.count; y < CHAIN_NY * (band + 1) / bands.count; y++)
                summaries->sum += (double)(y * y) * *(double *)field_row(&context->fields[k], y - bands.origin_row);
        }
    }
    return true;
}

static void a_grid_may_have_any_number_of_fields_passes_and_quantities(void **state) {
    (void)state;
    if (test_machine.backend != BACKEND_CPU) skip();
    static double start[CHAIN_NY][CHAIN_NX];
    for (int y = 0; y < CHAIN_NY; y++) start[y][0] = y;
    Arena arena = {0};
    static GridProblem grid = {.nx = CHAIN_NX, .ny = CHAIN_NY, .nz = 1, .type = ELEMENT_FLOAT64};
    assert_true(grid_begin(&grid, CHAIN_FIELDS, &arena));
    grid.plan.pass_count = CHAIN_FIELDS - 1;
    grid.plan.split = (Split){.axis = AXIS_Y, .is_periodic = true};
    grid.plan.fields[0].start.source = start;
    for (int k = 0; k < CHAIN_FIELDS; k++) {
        grid_add_field(&grid, k);
        if (k < grid.plan.pass_count) grid_add_read(&grid, k, k, k, 1, &arena);
        grid_add_read(&grid, PASS_QUANTITIES, k, k, 0, &arena);
    }
    const GridKernels kernels = {.run_pass = shift_along_chain, .reduce = reduce_chain, .reduced_count = CHAIN_FIELDS};
    const DomainOptions options = {
        .plan = &grid.plan, .kernels = &kernels, .space = &cpu_space, .subdomains = 4, .threads = 1};
    Domain *domain = domain_create(options, &test_error);
    require_ok(domain && domain_run(domain, 0, 1, 1, &test_error));
    const FieldSummary *totals = domain_reduce(domain, 1, &test_error);
    require_ok(totals);
    for (int k = 0; k < CHAIN_FIELDS; k++) {
        double wanted = 0;
        for (int y = 0; y < CHAIN_NY; y++) wanted += y * y * ((y + k) % CHAIN_NY);
        require_near(totals[k].sum, wanted, 0);
    }
    domain_destroy(domain);
    arena_free(&arena);
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    to_itself = (Comm){.size = 1,
                       .routes = &own_route,
                       .start_swaps = start_swap_with_itself,
                       .finish_swaps = finish_swap_with_itself};
    const struct CMUnitTest tests[] = {
        SOLVER_TEST("atmosphere", atmosphere_keeps_its_bits),
        SOLVER_TEST("shallow_water", shallow_water_keeps_its_bits),
        SOLVER_TEST("wave", wave_keeps_its_bits),
        SOLVER_TEST("stencil", stencil_keeps_its_bits),
        SOLVER_TEST("cosmo", cosmo_keeps_its_bits),
        SOLVER_TEST("storm", storm_keeps_its_bits),
        cmocka_unit_test(nccl_sends_periodic_halos_to_itself),
        cmocka_unit_test(a_case_that_cannot_be_split_is_refused),
        cmocka_unit_test(loading_holds_no_whole_field),
        cmocka_unit_test(a_large_input_is_read_by_range),
        cmocka_unit_test(slabs_cover_the_grid_once_and_keep_its_ends_whole),
        cmocka_unit_test(a_grid_may_have_any_number_of_fields_passes_and_quantities),
    };
    return RUN_TESTS(tests) != 0;
}
