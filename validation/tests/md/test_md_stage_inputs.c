// Stages: the problem that they give, and each way of being wrong.
#include "validation/tests/md/md_data_files.h"

static const char *load_stages(Job *job, int first_steps, int last_steps) {
    return try_job(job,
                   "solver = \"md\"; md = { units = \"metal\"; masses = [40]; dt = 0.002;"
                   "atoms = { lattice = \"sc\"; cells = [6, 6, 6]; spacing = 3.5; temperature = 90; seed = 10; };"
                   "pair = { cutoff = 8; coefficients = ({ types = [1, 1]; epsilon = 0.01; sigma = 3.4; }); };"
                   "stages = ({ steps = %d; dt = 0.01; minimise = {}; },"
                   "{ name = \"heat\"; steps = 200; thermostat = { temperature = 50; end_temperature = 100; };"
                   "  barostat = { pressure = [1, 2, 3]; axes = [\"x\", \"z\"]; }; },"
                   "{ steps = 5; minimise = { force_tolerance = 0.5; }; }, { steps = 5; temperature = 20; seed = 3; }, "
                   "{ steps = %d; }); };",
                   first_steps, last_steps);
}

static void stages_follow_each_other(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = problem_of(&job, load_stages(&job, 10, 30));
    const MdStage *stages = md->stages;
    const double boltzmann = md->units->boltzmann;
    assert_true(md->stage_count == 5 && md->problem.step_count == 250 && md->model.minimiser.is_on &&
                md->model.dt == 0.01);
    for (int64_t k = 0; k < 3 * md->atoms.count; k++) require_near(md->atoms.velocity[k], 0, 0);
    for (int k = 0; k < 5; k++) {
        assert_int_equal(stages[k].first_step, ((int[]){0, 10, 210, 215, 220})[k]);
        assert_int_equal(stages[k].sets_velocities, k > 0 && k < 4);
        require_near(stages[k].start_thermal_energy / boltzmann, ((double[]){0, 90, 0, 20, 0})[k], 1e-12);
        require_near(stages[k].thermostat.degrees_of_freedom, 645, 0);
    }
    assert_string_equal(stages[1].name, "heat");
    assert_true(stages[1].seed > 1000 && stages[3].seed == 3 && stages[2].minimiser.force_tolerance == 0.5);
    require_near(stages[2].first_time, 0.5, 1e-15);
    assert_true(stages[1].thermostat.ramp_start == 10 && stages[1].thermostat.ramp_steps == 200);
    require_near(stages[1].thermostat.end_thermal_energy, 100 * boltzmann, 0);
    const Barostat *barostat = &stages[1].barostat;
    assert_true(barostat->is_on && barostat->coupling == COUPLING_PER_AXIS && barostat->moves[0] &&
                !barostat->moves[1] && barostat->damping == 2);
    require_near(barostat->pressure[2] * 1.6021765e6, 3, 1e-14);

    Job other;
    assert_string_equal(try_job(&other, "%s", job.resolved_deck), "");
    assert_string_equal(other.resolved_deck, job.resolved_deck);
    job_free(&other);
    job_free(&job);
}

static bool extends(Job *earlier, Job *later) {
    Origins origins = {earlier->portable_deck};
    for (int k = 0; k < earlier->input_count; k++) origins.inputs[k] = earlier->inputs[k].sha256;
    const bool takes_steps = job_differences(later, &origins, REACH_STEPS).count == 0;
    job_free(earlier);
    job_free(later);
    return takes_steps;
}

static void only_the_end_of_a_run_can_be_moved(void **state) {
    (void)state;
    Job earlier, later;
    problem_of(&earlier, load_stages(&earlier, 10, 30));
    problem_of(&later, load_stages(&later, 10, 60));
    assert_true(extends(&earlier, &later));
    problem_of(&earlier, load_stages(&earlier, 10, 30));
    problem_of(&later, load_stages(&later, 20, 30));
    assert_false(extends(&earlier, &later));
    static const char ramp[] =
        "solver = \"md\"; md = { steps = %d; " LATTICE "thermostat = { temperature = 1; end_temperature = 2; %s }; };";
    problem_of(&earlier, try_job(&earlier, ramp, 10, ""));
    problem_of(&later, try_job(&later, ramp, 20, ""));
    assert_false(extends(&earlier, &later));
    problem_of(&earlier, try_job(&earlier, ramp, 10, ""));
    problem_of(&later, try_job(&later, ramp, 20, "ramp_steps = 10;"));
    assert_true(extends(&earlier, &later));
}

static void bad_protocols_name_the_key_and_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"steps = 1; barostat = { pressure = 1; };", "md.barostat: needs a thermostat"},
        {"steps = 1; frozen_list = true; " NVT "barostat = { pressure = 1; };", "does not go with md.frozen_list"},
        {"steps = 1; " NVT "barostat = { pressure = [1, 2]; };", "must be one value or three"},
        {"steps = 1; " NVT "barostat = { pressure = [1, 2, 1]; coupling = \"isotropic\"; };",
         "isotropic axes cannot have different pressures"},
        {"steps = 1; " NVT "barostat = { pressure = 1; axes = [\"x\", \"x\"]; };",
         "md.barostat.axes[1]: this axis is listed twice"},
        {"steps = 1; " NVT "barostat = { pressure = 1; damping = 0.001; };", "a barostat needs at least 5 dt"},
        {"steps = 1; " NVT "minimise = {};", "md.thermostat: does not go with \"minimise\""},
        {"steps = 1; minimise = { longest_move = 1; };", "must be under a quarter of the cutoff, which is 0.625"},
        {"steps = 1; thermostat = { temperature = 1; ramp_steps = 5; };", "applies only with \"end_temperature\""},
        {"steps = 1; stages = ({ steps = 1; });", "md.steps: belongs in each stage"},
        {NVT "stages = ({ steps = 1; });", "md.thermostat: belongs in each stage"},
        {"stages = ();", "md.stages: must be a list of groups"},
        {"stages = { steps = 1; };", "write it as ( { ... }, { ... } )"},
        {"stages = ({ steps = 1; }, { dt = 1; });", "md.stages[1]: \"steps\" is missing"},
        {"stages = ({ steps = 1; temperature = 1; minimise = {}; });", "which starts from rest"},
        {"stages = ({ steps = 1; seed = 2; });", "md.stages[0].seed: applies only to a stage that draws velocities"},
        {"stages = ({ steps = 1; name = \"a\"; }, { steps = 1; name = \"a\"; });",
         "md.stages[1].name: an earlier stage has this name"},
        {"stages = ({ steps = 1e14; }, { steps = 1; });", "md.stages[1]: the stages so far have more than"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        const char *faults = try_job(&job, "solver = \"md\"; md = { " LATTICE "%s };", cases[k][0]);
        require_text(faults, cases[k][1]);
        job_free(&job);
    }
}

static void restraints_belong_to_their_stage(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = problem_of(&job, try_job(&job, "solver = \"md\"; md = { " LATTICE
                                                         "stages = ({ steps = 1; restraints = ({ atoms = \"id 1:4\"; k "
                                                         "= 2; }, { atoms = \"id 4:6\"; k = [0, 0, 1]; }); },"
                                                         "{ steps = 1; }); };"));
    assert_true(md->stages[0].restraints.count == 6 && md->stages[1].restraints.count == 0 &&
                md->stages[1].removes_drift);
    assert_memory_equal(parameters_of(&md->model.topology, BONDED_RESTRAINT, 3), ((double[]){2, 2, 3}),
                        sizeof(double[3]));
    job_free(&job);
    static const char *const cases[][2] = {
        {"steps = 1; restraints = ({ atoms = \"id 1000\"; k = 1; });", "selects no atom"},
        {"steps = 1; restraints = ({ atoms = \"all\"; k = [1, 2]; });", "one value or three"},
        {"stages = ({ steps = 1; }); restraints = ({ atoms = \"all\"; k = 1; });", "belongs in each stage"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        const char *faults = try_job(&job, "solver = \"md\"; md = { " LATTICE "%s };", cases[k][0]);
        require_text(faults, cases[k][1]);
        job_free(&job);
    }
}

static void restraints_free_the_centre_of_mass(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = problem_of(
        &job, try_job(&job, "solver = \"md\"; md = { " LATTICE "stages = ("
                            "{ steps = 1; temperature = 2; restraints = ({ atoms = \"id 1\"; k = 2; }); },"
                            "{ steps = 1; restraints = ({ atoms = \"id 1\"; k = [0, 0, 1]; }); }, { steps = 1; },"
                            "{ steps = 1; restraints = ({ atoms = \"id 1\"; k = 2; });"
                            "  thermostat = { style = \"langevin\"; temperature = 1; }; }); };"));
    for (int k = 0; k < 4; k++)
        require_near(md->stages[k].thermostat.degrees_of_freedom, ((double[]){648, 646, 645, 645})[k], 0);
    require_near(twice_kinetic_energy(&md->atoms, &md->model), 648 * 2, 1e-9);
    job_free(&job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stages_follow_each_other),
        cmocka_unit_test(only_the_end_of_a_run_can_be_moved),
        cmocka_unit_test(bad_protocols_name_the_key_and_cause),
        cmocka_unit_test(restraints_belong_to_their_stage),
        cmocka_unit_test(restraints_free_the_centre_of_mass),
    };
    return RUN_TESTS(tests) != 0;
}
