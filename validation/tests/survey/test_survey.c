// Seismic surveys on one tuned back end, in each precision.
#include "validation/tests/support/grid_support.h"

#include "solvers/survey/replay.h"

// Writes raw doubles, and returns the deck's group for them. `shape` is as "3, 4".
static Path array_file(const char *name, const double *values, int64_t count, const char *shape) {
    FILE *file = fopen(name, "wb");
    require(file, "cannot write %s", name);
    const bool is_written = fwrite(values, sizeof *values, (size_t)count, file) == (size_t)count;
    require(fclose(file) == 0 && is_written, "cannot write %s", name);
    return format_path("{ file = \"%s\"; type = \"float64\"; shape = [%s]; }", name, shape);
}

static double *random_values(Arena *arena, int64_t count, double least, double most, uint64_t seed) {
    double *values = ARENA_NEW(arena, double, count);
    require(values, "out of memory");
    for (int64_t k = 0; k < count; k++) values[k] = least + (most - least) * next_uniform(&seed);
    return values;
}

// `above` down to the level before `first_below`, and `below` from there on.
static Path two_layers(const char *name, int nx, int nz, int first_below, double above, double below) {
    Arena arena = {0};
    double *values = random_values(&arena, (int64_t)nx * nz, below, below, 0);
    for (int k = 0; k < nx * first_below; k++) values[k] = above;
    const Path group = array_file(name, values, (int64_t)nx * nz, format_path("%d, %d", nz, nx).text);
    arena_free(&arena);
    return group;
}

enum { ROUGH_SHOTS = 3, ROUGH_RECEIVERS = 5 };

// A small survey over random speeds, with random values for whichever task is asked of it.
typedef struct {
    int nx, ny, nz; // ny is 0 in 2-D
    const char *edges;
    bool has_density, is_moving;
    int samples;
} Rough;

typedef struct {
    char common[3000];
    Path tasks[4];
    const double *reflectivity, *traces;
    int64_t nodes, trace_values;
} RoughDeck;

static Path point_text(Rough rough, double x, double y, double z) {
    x *= 10 * (rough.nx - 1), y *= 12 * (rough.ny - 1), z *= 7 * (rough.nz - 1);
    return rough.ny ? format_path("[%.17g, %.17g, %.17g]", x, y, z) : format_path("[%.17g, %.17g]", x, z);
}

static RoughDeck rough_deck(Rough rough, Arena *arena) {
    const Path shape =
        rough.ny ? format_path("%d, %d, %d", rough.nz, rough.ny, rough.nx) : format_path("%d, %d", rough.nz, rough.nx);
    RoughDeck deck = {.nodes = (int64_t)rough.nx * max_int64(1, rough.ny) * rough.nz,
                      .trace_values = (int64_t)ROUGH_SHOTS * rough.samples * ROUGH_RECEIVERS};
    deck.reflectivity = random_values(arena, deck.nodes, -1, 1, 1);
    deck.traces = random_values(arena, deck.trace_values, -1e-12, 1e-12, 2);
    const Path speeds = array_file("c", random_values(arena, deck.nodes, 1500, 2200, 3), deck.nodes, shape.text),
               density = array_file("rho", random_values(arena, deck.nodes, 1000, 3000, 4), deck.nodes, shape.text),
               traces = array_file("traces", deck.traces, deck.trace_values,
                                   format_path("%d, %d, %d", ROUGH_SHOTS, rough.samples, ROUGH_RECEIVERS).text);
    snprintf(deck.common, sizeof deck.common,
             "velocity = %s; %s spacing = [10, %s7]; %s dispersion_limit = 2; sample_interval = 0.003; dt = 0.001;"
             "wavelet = { frequency = 40; delay = 0.02; }; shots = ( { position = %s; to = %s; count = %d; } );"
             "receivers = ( { position = %s; to = %s; count = %d; } ); spread = \"%s\";",
             speeds.text, rough.has_density ? format_path("density = %s;", density.text).text : "",
             rough.ny ? "12, " : "", rough.edges, point_text(rough, 0.37, 0.61, 0.2).text,
             point_text(rough, 1, 1, 1).text, ROUGH_SHOTS, point_text(rough, rough.is_moving ? -0.5 : 0, 0, 1).text,
             point_text(rough, 0.45, rough.is_moving ? 0 : 0.8, 0.1).text, ROUGH_RECEIVERS,
             rough.is_moving ? "moving" : "fixed");
    const double end_time = 0.003 * (rough.samples - 1);
    deck.tasks[TASK_MODEL] = format_path("end_time = %g;", end_time);
    deck.tasks[TASK_BORN] = format_path("task = \"born\"; end_time = %g; reflectivity = %s;", end_time,
                                        array_file("r", deck.reflectivity, deck.nodes, shape.text).text);
    deck.tasks[TASK_REVERSE] = format_path("task = \"reverse\"; traces = %s;", traces.text);
    deck.tasks[TASK_MIGRATE] = format_path("task = \"migrate\"; mute = false; traces = %s;", traces.text);
    return deck;
}

static void every_kernel_runs(Form form) {
    static const Rough cases[] = {
        {1, 0, 2, "absorbing = 13;", false, false, 12},
        {2, 0, 3, "absorbing = 12; free_surface = true;", true, true, 12},
        {32, 0, 9, "absorbing = 0;", true, false, 17},
        {5, 0, 6, "absorbing = 0; free_surface = true;", false, true, 17},
        {131, 0, 19, "absorbing = 14;", true, true, 23},
        {107, 0, 21, "absorbing = 15; free_surface = true;", false, false, 23},
        {7, 9, 5, "absorbing = 0; free_surface = true;", true, true, 11},
        {3, 2, 3, "absorbing = 12; free_surface = true;", true, false, 6},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Arena arena = {0};
        const RoughDeck deck = rough_deck(cases[k], &arena);
        for (int task = 0; task < COUNT_OF(deck.tasks); task++) {
            const bool is_costly = cases[k].ny > 0 && !strstr(cases[k].edges, "= 0");
            if (!is_costly || task == TASK_MIGRATE)
                require_valid_grid(form, is_costly ? 1 : k + task, "%s %s", deck.common, deck.tasks[task].text);
        }
        arena_free(&arena);
    }
}

// As [shot][sample][receiver]. The survey must fit in an instance's ring.
static double *gathers_of(Trial *trial) {
    require(trial->job.problem->series_depth == trial->job.problem->step_count, "the ring is too short");
    finish_trial(trial);
    return array_named(trial, trial->job.problem->arrays[GATHERS_ARRAY].name);
}

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) sum += a[k] * b[k];
    return sum;
}

static double relative_distance(const double *found, const double *wanted, int64_t count) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) sum += pow(found[k] - wanted[k], 2);
    return sqrt(sum / dot(wanted, wanted, count));
}

static void migration_is_the_transpose_of_scattering(Form form) {
    static const Rough cases[] = {{41, 0, 29, "absorbing = 12;", true, false, 90},
                                  {37, 0, 23, "absorbing = 13; free_surface = true;", false, true, 90},
                                  {6, 5, 7, "absorbing = 12; free_surface = true;", true, true, 24}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Arena arena = {0};
        const RoughDeck deck = rough_deck(cases[k], &arena);
        Trial born, migration;
        start_trial(&born, form, "%s %s", deck.common, deck.tasks[TASK_BORN].text);
        start_trial(&migration, form, "%s %s", deck.common, deck.tasks[TASK_MIGRATE].text);
        finish_trial(&migration);
        const double in_data = dot(gathers_of(&born), deck.traces, deck.trace_values),
                     in_model = dot(array_named(&migration, "adjoint"), deck.reflectivity, deck.nodes);
        print_message("%s: the two products differ by %.1e\n", form.precision, fabs(in_model / in_data - 1));
        require_near(in_model / in_data, 1, form.is_double ? 1e-12 : 1e-3);
        free_trial(&born), free_trial(&migration);
        arena_free(&arena);
    }
}

static void bits_ignore_memory_threads_and_restarts(Form form) {
    Arena arena = {0};
    const RoughDeck deck = rough_deck((Rough){45, 0, 31, "absorbing = 12;", true, true, 61}, &arena);
    Trial ample;
    start_trial(&ample, form, "%s %s", deck.common, deck.tasks[TASK_MIGRATE].text);
    finish_trial(&ample);
    const SurveyProblem *survey = (const SurveyProblem *)ample.job.problem;
    const double *wanted = array_named(&ample, "image");
    require(dot(wanted, wanted, deck.nodes) > 0, "the image is empty");
    static const int reruns[] = {1, 2, 3, 7};
    for (int k = 0; k < COUNT_OF(reruns); k++) {
        const double bytes = least_replay_bytes(survey, reruns[k]) * (k == 0 ? 2 : 1);
        Trial tight = {0};
        load_grid(&tight.job, form, "", "%s %s wavefield_memory = %.1f;", deck.common, deck.tasks[TASK_MIGRATE].text,
                  bytes);
        tight.run = start_run(&tight.job, 2 + k % 2);
        const double saved = ample.run.stepper->profile(ample.run.instance).bytes_held -
                             tight.run.stepper->profile(tight.run.instance).bytes_held;
        require(saved > 0, "less memory was given, and no less is held");
        advance_run(tight.run, 1 + k % 2);
        tight.run = restarted(tight.run, &tight.job, 1 + k % 2);
        finish_trial(&tight);
        require_near(largest_difference(array_named(&tight, "image"), wanted, deck.nodes), 0, 0);
        free_trial(&tight);
    }
    free_trial(&ample);
    arena_free(&arena);
}

static void a_replay_keeps_within_its_bytes(void **state) {
    (void)state;
    Arena arena = {0};
    const RoughDeck deck = rough_deck((Rough){45, 0, 31, "", false, false, 500}, &arena);
    Job job;
    load_grid(&job, (Form){.precision = "double"}, "", "%s %s", deck.common, deck.tasks[TASK_MIGRATE].text);
    const SurveyProblem *survey = (const SurveyProblem *)job.problem;
    const double frame = 8.0 * (45 + 40) * (31 + 40);
    for (int reruns = 0; reruns <= 10; reruns++) {
        const double bytes = least_replay_bytes(survey, reruns);
        const Replay replay = plan_replay(survey, bytes);
        require(replay.reruns <= reruns && plan_replay(survey, bytes - 1).reruns > reruns, "%d reruns", reruns);
        require(((double)replay.frames + 2 * replay.checkpoints) * frame <= bytes, "%d reruns", reruns);
    }
    job_free(&job);
    arena_free(&arena);
}

static double ricker(double frequency, double time) {
    const double squared = pow(M_PI * (frequency * time - 1.5), 2);
    return (1 - 2 * squared) * exp(-squared);
}

// The 2-D Green's function, convolved with the wavelet.
static double cylindrical_wave(double frequency, double travel_time, double time) {
    const double step = 0.004;
    double sum = 0;
    for (int k = 0; travel_time * cosh((k + 0.5) * step) < time; k++)
        sum += ricker(frequency, time - travel_time * cosh((k + 0.5) * step));
    return sum * step / (2 * M_PI);
}

// Where only the density jumps, every angle is reflected alike, so the echo is that of an image source.
static void a_jump_in_density_gives_the_exact_echo(Form form) {
    enum { SAMPLES = 151 };
    const double echo = (2600.0 - 1000) / (2600 + 1000), interface = 347.5;
    Trial trial;
    start_trial(&trial, form,
                "cells = [101, 101]; spacing = 5; speed = 2000; density = %s; wavelet = { frequency = 15; };"
                "shots = ( { position = [101, 203]; } ); end_time = 0.6;"
                "receivers = ( { position = [352, 131]; }, { position = [303, 452]; } );",
                two_layers("rho", 101, 101, 70, 1000, 2600).text);
    const double *traces = gathers_of(&trial);
    double found[2][SAMPLES], wanted[2][SAMPLES];
    for (int k = 0; k < SAMPLES; k++) {
        found[0][k] = traces[2 * (int64_t)k] - cylindrical_wave(15, hypot(251, 72) / 2000, 0.004 * k);
        wanted[0][k] = echo * cylindrical_wave(15, hypot(251, 2 * interface - 203 - 131) / 2000, 0.004 * k);
        found[1][k] = traces[2 * k + 1];
        wanted[1][k] = (1 + echo) * cylindrical_wave(15, hypot(202, 249) / 2000, 0.004 * k);
    }
    require_near(relative_distance(found[0], wanted[0], SAMPLES), 0, 0.03);
    require_near(relative_distance(found[1], wanted[1], SAMPLES), 0, 0.015);
    free_trial(&trial);
}

#define LINE_OF_SHOTS                                                                                                  \
    "spacing = 10; absorbing = 12; shots = ( { position = [200, 20]; to = [600, 20]; count = 3; } );"                  \
    "receivers = ( { position = [0, 20]; to = [800, 20]; count = 81; } ); sample_interval = 0.004;"
#define RICKER "wavelet = { frequency = 15; };"
enum { NX = 81, NZ = 61, LINE_SAMPLES = 201, LINE_VALUES = 3 * LINE_SAMPLES * 81 };

static void a_sampled_wavelet_gives_the_traces_of_its_formula(Form form) {
    double samples[80];
    for (int k = 0; k < COUNT_OF(samples); k++) samples[k] = ricker(15, 0.003 * k);
    Trial formula, file;
    const char *rest = "cells = [81, 9]; speed = 2000; end_time = 0.8; dt = 0.001;" LINE_OF_SHOTS;
    start_trial(&formula, form, "%s" RICKER, rest);
    start_trial(&file, form, "%s wavelet = { samples = %s; interval = 0.003; };", rest,
                array_file("s", samples, COUNT_OF(samples), "80").text);
    require_near(((const SurveyProblem *)file.job.problem)->frequency, 15, 0.1);
    require_near(relative_distance(gathers_of(&file), gathers_of(&formula), LINE_VALUES), 0, 1e-3);
    free_trial(&formula), free_trial(&file);
}

static void scattering_is_the_slope_of_modelling(Form form) {
    if (!form.is_double) return;
    const double change = 1e-4;
    const char *rest = "end_time = 0.8; dt = 0.001;" RICKER LINE_OF_SHOTS;
    Arena arena = {0};
    double *reflectivity = random_values(&arena, (int64_t)NX * NZ, 0, 0, 0), *sides[2],
           *speeds = random_values(&arena, (int64_t)NX * NZ, 0, 0, 0);
    for (int k = 0; k < 3 * 30; k++) reflectivity[(30 + k / 30) * NX + 20 + k % 30] = 1;
    Trial trials[3];
    for (int side = 0; side < 2; side++) {
        for (int k = 0; k < NX * NZ; k++) speeds[k] = 2000 * (1 + (side ? change : -change) * reflectivity[k]);
        start_trial(&trials[side], form, "velocity = %s; %s", array_file("c", speeds, (int64_t)NX * NZ, "61, 81").text,
                    rest);
        sides[side] = gathers_of(&trials[side]);
    }
    start_trial(&trials[2], form, "task = \"born\"; cells = [81, 61]; speed = 2000; reflectivity = %s; %s",
                array_file("r", reflectivity, (int64_t)NX * NZ, "61, 81").text, rest);
    for (int k = 0; k < LINE_VALUES; k++) sides[1][k] = (sides[1][k] - sides[0][k]) / (2 * change);
    require_near(relative_distance(gathers_of(&trials[2]), sides[1], LINE_VALUES), 0, 3e-3);
    for (int k = 0; k < COUNT_OF(trials); k++) free_trial(&trials[k]);
    arena_free(&arena);
}

static void a_flat_reflector_is_imaged_at_its_depth(Form form) {
    Trial survey, migration;
    start_trial(&survey, form, "velocity = %s; end_time = 0.8;" RICKER LINE_OF_SHOTS,
                two_layers("c", NX, NZ, 41, 2000, 2300).text);
    start_trial(&migration, form,
                "task = \"migrate\"; cells = [81, 61]; speed = 2000; traces = %s;" RICKER LINE_OF_SHOTS,
                array_file("traces", gathers_of(&survey), LINE_VALUES, "3, 201, 81").text);
    finish_trial(&migration);
    const double *image = array_named(&migration, "image");
    for (int x = 30; x <= 50; x += 5) {
        int z = 1;
        for (int level = 1; level < NZ - 1; level++)
            z = fabs(image[level * NX + x]) > fabs(image[z * NX + x]) ? level : z;
        const double above = image[(z - 1) * NX + x], peak = image[z * NX + x], below = image[(z + 1) * NX + x];
        require(peak > 0, "a rise of the speed has a negative image");
        require_near(10 * (z + (above - below) / (2 * (above - 2 * peak + below))), 405, 2);
    }
    free_trial(&survey), free_trial(&migration);
}

static void reversed_traces_focus_on_their_source(Form form) {
    const char *ring = "cells = [81, 61]; speed = 1800; speed_gradient = 1; spacing = 10; absorbing = 12;" RICKER
                       "shots = ( { position = [530, 220]; } ); sample_interval = 0.004; receivers = ("
                       "{ position = [0, 0]; to = [800, 0]; count = 41; }, { position = [0, 600]; to = [800, 600]; "
                       "count = 41; } );";
    Trial survey, reversal;
    start_trial(&survey, form, "%s end_time = 0.6;", ring);
    start_trial(&reversal, form, "%s task = \"reverse\"; traces = %s;", ring,
                array_file("traces", gathers_of(&survey), (int64_t)151 * 82, "1, 151, 82").text);
    const double *at_source = gathers_of(&reversal), *focus = array_named(&reversal, "focus");
    int node = 0, sample = 0;
    for (int k = 0; k < NX * NZ; k++) node = focus[k] > focus[node] ? k : node;
    for (int k = 0; k < 151; k++) sample = at_source[k] > at_source[sample] ? k : sample;
    require(node == 22 * NX + 53 && sample == 25, "the focus is at node %d and sample %d", node, sample);
    free_trial(&survey), free_trial(&reversal);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        FORM_TEST(every_kernel_runs),
        FORM_TEST(migration_is_the_transpose_of_scattering),
        FORM_TEST(bits_ignore_memory_threads_and_restarts),
        cmocka_unit_test(a_replay_keeps_within_its_bytes),
        FORM_TEST(a_jump_in_density_gives_the_exact_echo),
        FORM_TEST(a_sampled_wavelet_gives_the_traces_of_its_formula),
        FORM_TEST(scattering_is_the_slope_of_modelling),
        FORM_TEST(a_flat_reflector_is_imaged_at_its_depth),
        FORM_TEST(reversed_traces_focus_on_their_source),
    };
    tested_solver = "survey";
    return !open_test_machine(argc, argv) ? STATUS_SKIPPED : RUN_TESTS(tests) != 0;
}
