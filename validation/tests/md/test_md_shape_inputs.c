// Loading boundaries, groups, walls, holds and deformations: what they choose, and what they refuse.
#include "validation/tests/md/md_samples.h"

#define CRYSTAL "atoms = { lattice = \"sc\"; cells = [6, 6, 6]; spacing = 1.1; temperature = 1; };"
#define SLAB CRYSTAL "periodic = [\"x\", \"y\"];"
#define BASE "groups = ({ name = \"base\"; region = { z = [0.0, 1.1]; }; });"
#define WATER_KEYS                                                                                                     \
    SPCE_ATOMS SPCE_SHAPE "atoms = { file = \"waters.data\"; }; pair = { cutoff = 5; coefficients = (" SPCE_OXYGEN     \
                          "); };"

static const MdProblem *loaded(Job *job, const char *keys) {
    assert_string_equal(try_job(job, "solver = \"md\"; md = { %s steps = 10; };", keys), "");
    return (const MdProblem *)job->problem;
}

static void groups_take_the_atoms_that_meet_all_their_keys(void **state) {
    (void)state;
    static const struct {
        const char *keys;
        int count;
    } cases[] = {
        {"region = { z = [1.1, 3.3]; };", 108}, // with the planes on its bounds
        {"region = { z = [1.1, 3.3]; x = [-1.0, 0.5]; outside = true; };", 216 - 18},
        {"region = { radius = 1.1; };", 7},
        {"region = { radius = 1.6; axis = \"y\"; centre = [0.0, 0.0, 0.0]; };", 4 * 6},
        {"ids = [7, 1, 7, 216];", 3},
        {"ids = [1, 2, 216]; types = [1]; region = { z = [0.0, 1.0]; };", 2},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        const MdProblem *md = loaded(&job, format_path(CRYSTAL "groups = ({ name = \"g\"; %s });", cases[k].keys).text);
        assert_int_equal(md->groups[1].count, cases[k].count);
        assert_null(md->model.surroundings.memberships); // nothing acts on it
        job_free(&job);
    }
}

static void the_temperature_counts_only_what_is_free(void **state) {
    (void)state;
    static const struct {
        const char *keys;
        double freedoms;
    } cases[] = {
        {SLAB, 3 * 216 - 3},
        {SLAB "walls = ({ face = \"z_low\"; });", 3 * 216 - 2},
        {SLAB BASE "frozen = [\"base\"];", 3 * 144},
        {SLAB BASE "moving = ({ group = \"base\"; velocity = [1.0, 0.0, 0.0]; axes = [\"x\"]; });", 3 * 216 - 72 - 2},
        {SLAB BASE "thermostats = ({ group = \"base\"; temperature = 1; });", 3 * 216},
        {"atoms = { lattice = \"square\"; cells = [6, 7]; density = 0.7; temperature = 1; };", 2 * 42 - 2},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        const MdProblem *md = loaded(&job, cases[k].keys);
        require_near(md->model.thermostat.degrees_of_freedom, cases[k].freedoms, 0);
        require_near(twice_kinetic_energy(&md->atoms, &md->model), cases[k].freedoms, 1e-10);
        job_free(&job);
    }
}

static void a_carved_wire_gets_its_vacuum_and_its_own_volume(void **state) {
    (void)state;
    Job job;
    const MdProblem *md = loaded(&job, "atoms = { lattice = \"sc\"; cells = [6, 6, 6]; spacing = 1.1; vacuum = 2; "
                                       "region = { axis = \"z\"; radius = 1.2; }; };"
                                       "periodic = [\"z\"]; deform = { z = 0.1; };");
    assert_int_equal(md->atoms.count, 30);
    assert_int_equal(md->atoms.id[29], 30);
    require_near(md->model.box.origin[0], 0.2, 1e-14);
    require_near(md->model.box.edges[BOX_LY], 6.2, 1e-14);
    require_near(md->sample_share, 5 * 1.1 * 1.1 / (6.2 * 6.2), 1e-14);
    job_free(&job);
}

// As ASE writes a slab that has been given no vacuum, and a cluster.
static void an_xyz_file_gives_its_boundaries_and_holds(void **state) {
    (void)state;
    write_text("slab.xyz", "3\nLattice=\"6.0 0.0 0.0 0.0 6.0 0.0 0.0 0.0 0.0\" "
                           "Properties=species:S:1:pos:R:3:move_mask:L:1 pbc=\"T T F\"\n"
                           "Ar 0 0 0 F\nAr 0 0 1.1 T\nAr 0 0 2.2 T\n");
    Job job;
    const MdProblem *md = loaded(&job, "atoms = { file = \"slab.xyz\"; replicate = [2, 1, 1]; };");
    assert_true(!md->model.box.is_open[0] && !md->model.box.is_open[1] && md->model.box.is_open[2]);
    assert_true(md->model.box.origin[2] < -5 && md->model.box.edges[BOX_LZ] > 12);
    for (int k = 0; k < 18; k++) assert_int_equal(md_is_held(&md->model, k / 3, k % 3), k / 3 % 3 == 0);
    job_free(&job);

    write_text("cluster.xyz", "2\nProperties=species:S:1:pos:R:3 pbc=\"F F F\"\nAr -3 0 0\nAr -4.1 0 0\n");
    md = loaded(&job, "atoms = { file = \"cluster.xyz\"; vacuum = 1; };");
    require_near(box_volume(&md->model.box), 3.1 * 2 * 2, 1e-13);
    job_free(&job);
}

static void the_diffusion_coefficient_follows_the_dimensions_and_the_baths(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "diffusion_coefficient"},
        {"thermostats = ({ group = \"all\"; style = \"langevin\"; temperature = 1; });", "damped_msd_slope"}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        loaded(&job,
               format_path(
                   "atoms = { lattice = \"square\"; cells = [6, 7]; density = 0.7; }; analysis = { msd = { }; }; %s",
                   cases[k][0])
                   .text);
        const Growth *growth = &job.problem->observables[job.problem->observable_count - 1].growth;
        assert_string_equal(growth->name, cases[k][1]);
        require_near(growth->factor, 0.25, 0);
        job_free(&job);
    }
}

static void a_test_that_would_mislead_gets_a_note(void **state) {
    (void)state;
    static const char *const cases[][2] = {{CRYSTAL
                                            "stages = ({ steps = 100; thermostat = { temperature = 1; }; barostat = { "
                                            "pressure = 0; }; }, { steps = 9; deform = { x = 0.1; }; });",
                                            "this stage lasts 0.5 tau, which is under the barostat's damping of 5"},
                                           {"atoms = { lattice = \"sc\"; cells = [6, 6, 6]; spacing = 1.1; box = [6.6, "
                                            "6.6, 6.6, 1.65, 0, 0]; }; deform = { x = 0.1; }; steps = 9;",
                                            "also shears this cell; for a pure stretch add xy = 0.025,"}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        assert_string_equal(try_job(&job, "solver = \"md\"; md = { %s };", cases[k][0]), "");
        assert_int_equal(job.notebook->notes.count, 1);
        require_text(job.notebook->notes.texts[0], cases[k][1]);
        job_free(&job);
    }
}

static void bad_shapes_are_refused_by_name(void **state) {
    (void)state;
    write_sample(&(Sample){.kind = WATERS, .types = 2, .cells = {4, 4, 4}, .spacing = 3.3}, "waters.data");
    write_text("two.data", "two\n2 atoms\n1 atom types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n0 0 1 xy xz "
                           "yz\n\nAtoms\n\n4 1 1 1 1\n7 1 3 3 9.5\n");
    static const char *const cases[][2] = {
        {CRYSTAL "groups = ({ name = \"g\"; region = { z = [0.2, 0.4]; }; });",
         "md.groups[0]: group \"g\": it is empty"},
        {CRYSTAL "groups = ({ name = \"g\"; types = [2]; });", "no atom has the type 2"},
        {CRYSTAL "groups = ({ name = \"g\"; ids = [1, 217]; });", "no atom has the id 217"},
        {CRYSTAL "groups = ({ name = \"g\"; molecules = [1]; });", "the atoms have no molecule ids"},
        {CRYSTAL "groups = ({ name = \"g\"; });", "it chooses no atoms"},
        {CRYSTAL "groups = ({ name = \"a/b\"; ids = [1]; });", "letters, digits and underscores"},
        {CRYSTAL "groups = ({ name = \"all\"; ids = [1]; });", "this name is taken"},
        {CRYSTAL "groups = ({ name = \"g\"; region = { z = [2.0, 1.0]; }; });", "lowest z is above its highest"},
        {CRYSTAL BASE "frozen = [\"bass\"];",
         "there is no group \"bass\"; add it to md.groups, or choose among \"all\", \"base\""},
        {CRYSTAL "frozen = [\"all\"];", "every atom is held"},
        {CRYSTAL "forces = ({ group = \"all\"; force = [1.0, 0.0]; });", "must be three numbers"},
        {CRYSTAL BASE "moving = ({ group = \"base\"; velocity = [1.0, 1.0, 0.0]; axes = [\"x\"]; });",
         "has a velocity along y"},
        {CRYSTAL BASE "thermostats = ({ group = \"base\"; temperature = 1; }, { group = \"all\"; temperature = 1; });",
         "atom 1 has an earlier thermostat too"},
        {CRYSTAL BASE "frozen = [\"base\"]; thermostats = ({ group = \"base\"; temperature = 1; });",
         "has nothing to heat"},
        {CRYSTAL "thermostat = { temperature = 1; }; thermostats = ({ group = \"all\"; temperature = 1; });",
         "does not go with \"thermostats\""},
        {CRYSTAL
         "integrator = \"middle\"; thermostats = ({ group = \"all\"; style = \"v_rescale\"; temperature = 1; });",
         "must be langevin"},
        {CRYSTAL "walls = ({ face = \"z_low\"; });", "z is periodic, so it can have no wall"},
        {SLAB "walls = ({ face = \"z_high\"; position = 5; epsilon = 1; sigma = 1; });",
         "md.walls[0]: atom 181 is behind this wall at step 0: it is at z = 5.5, and the wall at 5"},
        {SLAB "walls = ({ face = \"z_low\"; position = -0.1; epsilon = 1; sigma = 1; });",
         "atom 1 is too close to this wall"},
        {SLAB "walls = ({ face = \"z_low\"; epsilon = 1; });", "\"sigma\" is missing"},
        {SLAB "walls = ({ face = \"z_low\"; }, { face = \"z_low\"; });", "this face has a wall already"},
        {SLAB "pair = { tail = true; };", "the tail correction is for a fluid that fills a periodic box"},
        {SLAB "deform = { z = 0.1; };", "moves atoms along z, which is not periodic"},
        {SLAB "thermostat = { temperature = 1; }; barostat = { pressure = 1; axes = [\"z\"]; };",
         "this axis is not periodic"},
        {CRYSTAL
         "deform = { x = 0.1; }; thermostat = { temperature = 1; }; barostat = { pressure = 1; axes = [\"x\"]; };",
         "\"deform\" stretches this axis"},
        {CRYSTAL "deform = { y = -3.9; }; dt = 0.005; stages = ({ steps = 9; });", "belongs in each stage"},
        {CRYSTAL "stages = ({ steps = 9; }, { steps = 500; deform = { y = -0.1; }; });",
         "md.stages[1].deform.y: strains the box too thin: after step 493 it would be under 5 along y"},
        {CRYSTAL "deform = { x = 1e8; };", "gives over 2% in one step"},
        {CRYSTAL "deform = { x = 0.1; }; minimise = { };", "does not go with \"minimise\""},
        {SLAB "analysis = { rdf = { }; };", "md.analysis.rdf: is for a fluid that fills a periodic box"},
        {CRYSTAL "deform = { xy = 0.1; }; analysis = { msd = { }; };", "cannot follow atoms through"},
        {CRYSTAL "dimensions = 2;", "but md.dimensions is 2; put all atoms in one plane"},
        {"atoms = { lattice = \"square\"; cells = [6, 6]; density = 0.7; }; deform = { xz = 1; };",
         "does not apply in two dimensions"},
        {"atoms = { lattice = \"fcc\"; cells = [6, 6]; density = 0.7; };", "needs three numbers"},
        {"atoms = { lattice = \"sc\"; cells = [6, 6, 6]; density = 0.7; vacuum = 3; };",
         "applies only to axes that md.periodic leaves out"},
        {"atoms = { lattice = \"sc\"; cells = [6, 6, 6]; density = 0.7; region = { x = [20.0, 30.0]; }; };",
         "md.atoms.region holds no atom"},
        {"atoms = { lattice = \"sc\"; cells = [1, 1, 1]; spacing = 0.2; };", "the box is only 0.2 wide along x"},
        {"atoms = { file = \"two.data\"; }; periodic = [\"x\", \"y\"];", "atom 7 is outside the box, at z = 9.5"},
        {"atoms = { file = \"two.data\"; }; periodic = [\"x\", \"z\"]; walls = ({ face = \"y_low\"; });",
         "the box is tilted, so this face is not at one y"},
        {"atoms = { file = \"two.data\"; }; periodic = [\"y\", \"z\"]; charges = [1]; coulomb = { };",
         "Ewald's sum needs a box that is periodic along all three axes"},
        {WATER_KEYS "deform = { x = 1e-5; };", "would stretch the constrained bonds"},
        {WATER_KEYS "groups = ({ name = \"g\"; molecules = [2]; }); frozen = [\"g\"];",
         "cannot be held, since constraints tie it to others"},
        {WATER_KEYS "groups = ({ name = \"g\"; types = [1]; }); thermostats = ({ group = \"g\"; temperature = 300; });",
         "must act on the whole of each constrained cluster"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        require_text(try_job(&job, "solver = \"md\"; md = { %s %s };", cases[k][0],
                             strstr(cases[k][0], "stages") ? "" : "steps = 10;"),
                     cases[k][1]);
        job_free(&job);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_take_the_atoms_that_meet_all_their_keys),
        cmocka_unit_test(the_temperature_counts_only_what_is_free),
        cmocka_unit_test(a_carved_wire_gets_its_vacuum_and_its_own_volume),
        cmocka_unit_test(an_xyz_file_gives_its_boundaries_and_holds),
        cmocka_unit_test(the_diffusion_coefficient_follows_the_dimensions_and_the_baths),
        cmocka_unit_test(a_test_that_would_mislead_gets_a_note),
        cmocka_unit_test(bad_shapes_are_refused_by_name),
    };
    return RUN_TESTS(tests) != 0;
}
