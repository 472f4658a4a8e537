// LAMMPS data files and XYZ files, tidy and untidy, and the message for each way of being wrong.
#include "validation/tests/support/support.h"

#include "solvers/md/md.h"
#include <unistd.h>
#include <zlib.h>

#define HEADER "title\n3 atoms\n2 atom types\n-5 5 xlo xhi\n0 10 ylo yhi\n0 10 zlo zhi\n"
#define COEFFICIENTS "\nPair Coeffs # lj/cut\n\n1 1 1\n2 0.25 1\n"
#define MASSES "\nMasses\n\n1 2\n2 3\n"
#define ATOMS "\nAtoms # atomic\n\n2 1 0 1 2 0 0 0\n5 2 16 1 2 1 0 -1\n9 1 3 4 5 0 0 0\n"
#define VELOCITIES "\nVelocities\n\n2 0.1 0 0\n5 0 0.2 0\n9 0 0 0.3\n"

#define CUBE "Lattice=\"9 0 0 0 9 0 0 0 9\" "
#define PROPERTIES "Properties=species:S:1:pos:R:3"

static const char *load_file(Job *job, const char *name, const char *atom_keys, const char *md_keys) {
    return try_job(job, "solver = \"md\"; md = { atoms = { file = \"%s\"; %s }; steps = 0; %s };", name, atom_keys,
                   md_keys);
}

static const Atoms *atoms_of(const Job *job) { return &((const MdProblem *)job->problem)->atoms; }

static void require_three_atoms(const char *name) {
    Job job;
    assert_string_equal(load_file(&job, name, "", ""), "");
    const Atoms *atoms = atoms_of(&job);
    assert_memory_equal(atoms->id, ((int64_t[]){2, 5, 9}), 3 * sizeof(int64_t));
    assert_memory_equal(atoms->type, ((int32_t[]){0, 1, 0}), 3 * sizeof(int32_t));
    assert_memory_equal(atoms->velocity, ((double[]){0.1, 0, 0, 0, 0.2, 0, 0, 0, 0.3}), 9 * sizeof(double));
    require_near(atoms->mass[1], 3, 0);
    require_near(((const MdProblem *)job.problem)->model.pairs[1].epsilon, 0.5, 0);

    // The atom at x = 16 is two boxes out, which its image flag must absorb.
    const Run run = start_run(&job, 1);
    require_near(((double *)read_run(run, &job, MD_POSITION))[3], -4, 1e-14);
    assert_memory_equal((int32_t *)read_run(run, &job, MD_IMAGE) + 3, ((int32_t[]){3, 0, -1}), 3 * sizeof(int32_t));
    run.stepper->destroy(run.instance);
    job_free(&job);
}

static void data_files_are_read_as_people_write_them(void **state) {
    (void)state;
    static const char *const texts[] = {
        HEADER MASSES COEFFICIENTS ATOMS VELOCITIES,
        HEADER VELOCITIES ATOMS COEFFICIENTS MASSES,
        "\xEF\xBB\xBF"
        "7 atoms in the title\r\n\r\n# note\r\n0 10 zlo zhi\r\n2\tatom  types\r\n0 bonds\r\n1 bond types\r\n3 atoms # "
        "three\r\n"
        "-5.0D0 5 xlo xhi\r\n0 1e1 ylo yhi\r\n0 0 0 xy xz yz\r\n\r\nMasses\r\n\r\n2 3 # Kr\r\n1 "
        "2\r\n\r\nAtoms\r\n\r\n9\t1\t3 4 5 \r\n\r\n"
        "5 2 16 1 2 1 0 -1\r\n2 1 0 1 2\r\nPairIJ Coeffs # lj/cut 2.5\r\n\r\n1 1 1 1 2.5\r\n1 2 0.5 1\r\n2 2 7 "
        "1\r\nVelocities\r\n\r\n5 0 .2 0\r\n9 0 0 0.3\r\n2 0.1 0 0",
        HEADER MASSES COEFFICIENTS
        "\nAtoms # full\n\n2 1 1 0 0 1 2\n5 1 2 0.0 16 1 2 1 0 -1\n9 2 1 0 3 4 5\n" VELOCITIES,
    };
    for (int k = 0; k < COUNT_OF(texts); k++) {
        write_text("start.data", "%s", texts[k]);
        require_three_atoms("start.data");
    }
    gzFile file = gzopen("start.data.gz", "wb");
    assert_true(gzputs(file, texts[0]) > 0 && gzclose(file) == Z_OK);
    require_three_atoms("start.data.gz");

    Job job;
    assert_int_equal(truncate("start.data.gz", file_size("start.data.gz") - 6), 0);
    require_text(load_file(&job, "start.data.gz", "", ""), "the gzip data is truncated");
    job_free(&job);
}

static void require_faults(const char *name, const char *const cases[][2], int count) {
    for (int k = 0; k < count; k++) {
        write_text(name, "%s", cases[k][0]);
        Job job;
        const char *faults = load_file(&job, name, "", "");
        require_text(faults, cases[k][1]);
        job_free(&job);
    }
}

static void bad_data_files_name_the_line_and_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "the header ends without a line \"N atoms\""},
        {HEADER, "bad.data:6: the file ends without an Atoms section"},
        {HEADER "\nAtoms\n\n1 1 0 0 0\n2 1 3 3 3\n",
         "bad.data:11: the Atoms section ends after 2 of the 3 lines that the header promises; the file is truncated"},
        {HEADER "\nAtoms # atomic\n\n1 1 0 0 0\n2 1 3 3 3\n3 1 4", "bad.data:12: this line has 3 values"},
        {HEADER ATOMS "10 1 1 1 1\n", "bad.data:13: the Atoms section has more than the 3 lines"},
        {HEADER "\nAtoms\n\n1 1 0 0 0\n2 3 3 3 3\n",
         "bad.data:11: the atom type must be an integer from 1 to 2, not \"3\""},
        {HEADER "\nAtoms\n\n1 1 0 nan 0\n", "bad.data:10: a coordinate must be a finite number, not \"nan\""},
        {HEADER "\nAtoms\n\n1 1 0 0 0\n2 1 3 3 3\n1 1 4 4 4\n", "bad.data:12: atom id 1 is on line 10 too"},
        {HEADER "\nAtoms\n\n1 1 1 0 0 0 0\n", "name it after the section's title"},
        {HEADER COEFFICIENTS "\nAtoms # charge\n\n1 1 -0.8 0 0 0\n2 1 0 2 0 0\n3 1 0.8 4 0 0\n",
         "the atoms have charges; add coulomb"},
        {HEADER ATOMS "\nVelocities\n\n2 0 0 0\n4 0 0 0\n9 0 0 0\n",
         "bad.data:17: atom id 4 is in only one of the sections"},
        {HEADER "\nAtoms\n\n1 1 0 0 0.25\n2 1 3 3 3.50\n3 1 4 4 1.7", "bad.data:12: the file seems truncated"},
        {HEADER "\nAtoms\n\n1 1 0 0 0 0 0 1\n2 1 3 3 3 0 0 1\n3 1 4 4 1", "bad.data:12: the file seems truncated"},
        {"LAMMPS data file via write_data, version 2 Aug 2023, timestep = 0, units = metal\n",
         "bad.data:1: the title says that the file is in metal units"},
        {HEADER "\nPair Coeffs # epsilon sigma\n\n1 0.2 3.4\n2 0.2 3.4\n" ATOMS,
         "a cutoff of 2.5, which is inside their sigma of 3.4"},
        {HEADER "\nPair Coeffs # lj/smooth/linear\n\n1 1 1\n2 1 1\n" ATOMS, "for pair style \"lj/smooth/linear\""},
        {HEADER "\nPair Coeffs # born A rho C\n\n1 1 1 1\n2 1 1 1\n" ATOMS, "for pair style \"born\""},
        {HEADER "\nPair Coeffs\n\n1 0.3 1.4 2.4\n2 0.3 1.4 2.4\n" ATOMS,
         "bad.data:8: this section names no pair style"},
        {HEADER "\nPair Coeffs # lj/cut/coul/cut\n\n1 1 1\n2 1 1\n\nAtoms # charge\n\n1 1 -1 0 0 0\n2 1 0 2 0 0\n3 1 1 "
                "4 0 0\n",
         "bad.data:8: these coefficients are for charges that are cut off"},
        {HEADER "2 ellipsoids\n", "bad.data:7: \"2 ellipsoids\" is not supported"},
        {HEADER ATOMS "\nEllipsoids\n\n1 1\n", "bad.data:14: the section \"Ellipsoids\" is not supported"},
        {HEADER "\nPair Coeffs # lj/cut\n\n1 1 1\n2 1\n" ATOMS,
         "bad.data:11: this line has 1 coefficient, but should have: epsilon sigma [cutoff]"},
        {HEADER ATOMS, "type 2 has no coefficients"},
        {HEADER COEFFICIENTS "\nAtoms\n\n4 1 -5 0 0\n6 1 0 0 0\n8 2 4.99 10 0\n",
         "atoms 4 and 8 overlap at step 0: they are 0.01 apart"},
        {"t\n900000000000 atoms\n1 atom types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n",
         "too short for the 900000000000 atoms"},
    };
    require_faults("bad.data", cases, COUNT_OF(cases));
}

static void xyz_frames_species_and_columns_are_honoured(void **state) {
    (void)state;
    write_text("two.xyz", "1\nLattice=\"9 0 0 0 9 0 0 0 9\"\nAr 1 1 1\n"
                          "2\ntime=1 Properties=id:I:1:pos:R:3:species:S:1:velo:R:3:masses:R:1 note=\"a=b c\" Lattice "
                          "= \"9 0 0 1 8 0 2 3 10\" pbc=\"T T T\"\n"
                          "1 1 2 3 Kr 0.5 0 0 84\n2 4 5 6 Ar 0 0 -1 40\n\n");
    static const char pairs[] = "pair = { coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = [2, "
                                "2]; epsilon = 1; sigma = 1; }); };";
    Job job;
    assert_string_equal(load_file(&job, "two.xyz", "species = [\"Ar\", \"Kr\"];", pairs), "");
    const Atoms *atoms = atoms_of(&job);
    assert_memory_equal(atoms->type, ((int32_t[]){1, 0}), 2 * sizeof(int32_t));
    assert_memory_equal(atoms->box.edges, ((double[]){9, 8, 10, 1, 2, 3}), sizeof atoms->box.edges);
    assert_memory_equal(atoms->position, ((double[]){1, 2, 3, 4, 5, 6}), 6 * sizeof(double));
    assert_memory_equal(atoms->mass, ((double[]){40, 84}), 2 * sizeof(double));
    require_near(atoms->velocity[5], -1, 0);
    job_free(&job);
    assert_string_equal(load_file(&job, "two.xyz", "frame = 0;", ""), "");
    assert_int_equal(atoms_of(&job)->count, 1);
    job_free(&job);
    require_text(load_file(&job, "two.xyz", "frame = 2;", ""), "has 2 frames, counted from 0, so there is no frame 2");
    job_free(&job);
}

static void require_note(const char *name, const char *atom_keys, const char *md_keys, const char *note) {
    Job job;
    assert_string_equal(load_file(&job, name, atom_keys, md_keys), "");
    assert_int_equal(job.notebook->notes.count, 1);
    require_text(job.notebook->notes.texts[0], note);
    job_free(&job);
}

static void doubtful_readings_get_a_note(void **state) {
    (void)state;
    write_text("own.data", HEADER "\nPair Coeffs # lj/cut\n\n1 1 1 3\n2 1 1 3\n" ATOMS);
    require_note("own.data", "", "pair = { cutoff = 2; };", "the data file has cutoffs of its own");
    write_text("open.data", HEADER COEFFICIENTS ATOMS "\nMasses\n\n1 2\n2 3");
    require_note("open.data", "", "", "ends with no newline");
    write_text("growing.xyz", "2\nLattice=\"9 0 0 0 9 0 0 0 9\" Properties=Z:I:1:pos:R:3\n36 0 0 0\n18 2 2 2\n2\n");
    require_note("growing.xyz", "frame = 0;",
                 "pair = { coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = [2, 2]; epsilon = 1; "
                 "sigma = 1; }); };",
                 "first appear (1 is Kr, 2 is Ar)");
    write_text("bare.data", HEADER "\nPair Coeffs\n\n1 1 1\n2 1 1\n" ATOMS);
    require_note("bare.data", "", "", "it is assumed that md.pair.style is lj");
    write_text("unlike.data", HEADER "\nPair Coeffs # lj/cut\n\n1 1 1\n2 1 2\n" ATOMS);
    require_note("unlike.data", "", "", "unlike pairs were mixed by the geometric rule");
    write_text("more.xyz", "1\n" CUBE "\nAr 0 0 0 1 1 1\n");
    require_note("more.xyz", "", "", "the values after each position were not used");
    write_text("odd.xyz", "1\n" CUBE PROPERTIES ":forces:R:3:radius:R:1:move_mask:L:1\nAr 0 0 0 1 1 1 2 T\n");
    require_note("odd.xyz", "", "", "these columns are unknown, and were not used: radius");
}

static void a_turned_xyz_cell_is_turned_back_with_its_atoms(void **state) {
    (void)state;
    write_text("turned.xyz",
               "1\nLattice=\"0 7 0 0 0 8 9 0 0\" Properties=species:S:1:pos:R:3:vel:R:3\nAr 3 1 2 6 4 5\n");
    Job job;
    assert_string_equal(load_file(&job, "turned.xyz", "", ""), "");
    for (int axis = 0; axis < 3; axis++) {
        require_near(atoms_of(&job)->box.edges[axis], 7 + axis, 1e-15);
        require_near(atoms_of(&job)->position[axis], 1 + axis, 1e-15);
        require_near(atoms_of(&job)->velocity[axis], 4 + axis, 1e-15);
    }
    job_free(&job);
}

static void bad_xyz_files_name_the_line_and_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"2\nLattice=\"9 0 0 0 9 0 0 0 9\"\nAr 0 0 0\n", "bad.xyz:3: the file ends in the middle of a frame"},
        {"1\nLattice=\"9 0 0 0 9 0 0 0 9\"\nAr 0 0 0\nAr 1 1 1\n",
         "bad.xyz:4: a frame must start with its atom count alone"},
        {"", "bad.xyz holds no atoms"},
        {"1\nno box here\nAr 0 0 0\n", "bad.xyz:2: this frame has no Lattice"},
        {"1\nLattice=\"9 0 0 0 9 0\"\nAr 0 0 0\n", "bad.xyz:2: Lattice must hold nine numbers"},
        {"1\nLattice=\"0 9 0 9 0 0 9 9 0\"\nAr 0 0 0\n", "must span a volume"},
        {"2\n" CUBE PROPERTIES ":move_mask:L:1\nAr 0 0 0 T\nAr 2 0 0 no\n", "bad.xyz:4: move_mask must be T or F"},
        {"1\n" CUBE PROPERTIES ":move_mask:I:2\nAr 0 0 0 0 1\n", "move_mask must have one column or three"},
        {"1\nLattice=\"9 0 0 1 9 0 0 0 9\" " PROPERTIES ":selective_dynamics:L:3\nAr 0 0 0 True True False\n",
         "selective_dynamics holds this atom along directions that are not the box's"},
        {"1\n" CUBE PROPERTIES ":fixed:L:1\nAr 0 0 0 T\n", "every atom is held"},
        {"1\n" CUBE "fixed_atoms=\"0\"\nAr 0 0 0\n", "bad.xyz:2: fixed_atoms holds atoms still"},
        {"1\n" CUBE PROPERTIES ":initial_charges:R:1:charge:R:1\nAr 0 0 0 0.0 0.3\n",
         "bad.xyz:3: initial_charges is 0.0 and charge is 0.3"},
        {"2\n" CUBE PROPERTIES ":type:I:1\nAr 0 0 0 1\nKr 2 0 0 1\n", "bad.xyz:4: type 1 is Kr here and Ar before"},
        {"1\nLattice=\"9 0 0 0 9 0 0 0 9\" pbc=\"T F\"\nAr 0 0 0\n", "pbc must hold three of T and F"},
        {"1\nLattice=\"9 0 0 0 9 0 0 0 9\" Properties=species:S:1:pos:R:3:velo:R:3\nAr 0 0 0\n",
         "bad.xyz:3: this line has 4 values, where an atom has 7"},
    };
    require_faults("bad.xyz", cases, COUNT_OF(cases));
}

// Each site has its structure's number of nearest neighbours, at the right distance, and of the other type in a
// compound.
static void crystals_have_their_coordination(void **state) {
    (void)state;
    const struct {
        const char *name;
        int sites, neighbours, types;
        double distance; // in lattice constants
    } cases[] = {{"diamond", 8, 4, 1, sqrt(3) / 4},
                 {"hcp", 4, 12, 1, 1},
                 {"rock_salt", 8, 6, 2, 0.5},
                 {"zincblende", 8, 4, 2, sqrt(3) / 4}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        Job job;
        assert_string_equal(
            try_job(&job,
                    "solver = \"md\"; md = { atoms = { lattice = \"%s\"; cells = [4, 3, 3]; density = 0.4; }; "
                    "pair = { coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }%s); }; steps = 0; };",
                    cases[k].name, cases[k].types == 2 ? ", { types = [2, 2]; epsilon = 1; sigma = 1; }" : ""),
            "");
        const Atoms *atoms = atoms_of(&job);
        assert_int_equal(atoms->count, 36 * cases[k].sites);
        require_near((double)atoms->count / box_volume(&atoms->box), 0.4, 1e-14);
        const double nearest = cases[k].distance * atoms->box.edges[BOX_LX] / 4;
        for (int64_t i = 0; i < atoms->count; i++) {
            int found = 0;
            for (int64_t j = 0; j < atoms->count; j++) {
                const double distance = nearest_image(atoms, i, j, (double[3]){0}, NULL);
                if (j == i || distance > 1.01 * nearest) continue;
                require_near(distance, nearest, 1e-13);
                assert_int_equal(atoms->type[i] + atoms->type[j], cases[k].types - 1);
                found++;
            }
            assert_int_equal(found, cases[k].neighbours);
        }
        job_free(&job);
    }
}

static void lattices_are_read_in_every_form(void **state) {
    (void)state;
    static const char *const forms[] = {"Lattice=[7,8,9]", "Lattice = \"7 8 9\"", "\"Lattice\"={7 0 0 0 8 0 0 0 9}",
                                        "Lattice=[[7, 0, 0], [0, 8, 0], [0, 0, 9]]", "Lattice=\"7 0 0 0 8 0 0 0 -9\""};
    for (int k = 0; k < COUNT_OF(forms); k++) {
        write_text("form.txt", "1\n\"a key\"=1 %s pbc=[T, T, T]\nAr 1 2 3\n", forms[k]);
        Job job;
        assert_string_equal(load_file(&job, "form.txt", "", ""), "");
        for (int entry = 0; entry < TRIANGLE_SIZE; entry++)
            require_near(atoms_of(&job)->box.edges[entry], entry < 3 ? 7 + entry : 0, 0);
        assert_memory_equal(atoms_of(&job)->position, ((double[]){1, 2, 3}), 3 * sizeof(double)); // not mirrored
        job_free(&job);
    }
}

static void a_column_of_types_numbers_the_species(void **state) {
    (void)state;
    write_text("typed.xyz", "2\n" CUBE PROPERTIES ":type:I:1\nKr 0 0 0 2\nAr 2 0 0 1\n");
    static const char pairs[] = "pair = { coefficients = ({ types = [1, 1]; epsilon = 1; sigma = 1; }, { types = [2, "
                                "2]; epsilon = 1; sigma = 1; }); };";
    for (int is_listed = 0; is_listed < 2; is_listed++) {
        Job job;
        assert_string_equal(load_file(&job, "typed.xyz", is_listed ? "species = [\"Kr\", \"Ar\"];" : "", pairs), "");
        assert_int_equal(atoms_of(&job)->type[0], !is_listed);
        assert_string_equal(atoms_of(&job)->type_names[!is_listed], "Kr");
        job_free(&job);
    }
}

// Argon at 0.002 angstrom/fs is at about 130 K. ASE's unit of velocity is 1 / 10.1805057 angstrom/fs.
static void velocities_are_converted_from_their_own_unit(void **state) {
    (void)state;
    static const struct {
        const char *units, *columns, *values, *keys;
        double speed; // 0 for a refusal
        const char *message;
    } cases[] = {
        {"metal", ":velo:R:3", "0.002 0 0", "", 2},
        {"metal", ":vel:R:3", "0.002 0 0", "", 2},
        {"real", ":velo:R:3", "0.002 0 0", "", 0.002},
        {"metal", ":velo:R:3 units=metal", "0.002 0 0", "", 0.002},
        {"metal", ":velo:R:3", "2 0 0", "", 2, "the velocities were taken as angstrom/ps"},
        {"metal", ":velocities:R:3", "2 0 0", "", 2},
        {"metal", ":velo:R:3", "0.1 0 0", "", 0, "name their unit as \"velocity_unit\""},
        {"metal", ":velocities:R:3", "0.002 0 0", "", 0, "name their unit"},
        {"real", ":velo:R:3", "2 0 0", "", 0, "name their unit"},
        {"real", ":velo:R:3", "2 0 0", "velocity_unit = \"angstrom/ps\";", 0.002},
        {"metal", ":velo:R:3", "0.1 0 0", "velocity_unit = \"angstrom/fs\";", 100},
        {"metal", ":vel:R:3", "0.0203610114 0 0", "velocity_unit = \"ase\";", 2},
        {"metal", ":momenta:R:3", "0.814440456 0 0", "", 2},
        {"metal", ":velo:R:3:momenta:R:3:masses:R:1 units=metal", "7 0 0 0.814440456 0 0 40", "", 2},
        {"metal", ":momenta:R:3", "1 0 0", "velocity_unit = \"ase\";", 0, "velocity_unit: applies only"},
        {"metal", " units=\"eV, Bohr\"", "", "", 0, "but metal units need angstroms"},
    };
    for (int k = 0; k < COUNT_OF(cases); k++) {
        write_text("moving.xyz", "2\n" CUBE PROPERTIES "%s\nAr 0 0 0 %s\nAr 4 0 0 %s\n", cases[k].columns,
                   cases[k].values, cases[k].values);
        const Path keys = format_path("units = \"%s\"; masses = [40]; pair = { cutoff = 4; coefficients = ({ types = "
                                      "[1, 1]; epsilon = 0.01; sigma = 3.4; }); };",
                                      cases[k].units);
        Job job, again;
        const char *faults = load_file(&job, "moving.xyz", cases[k].keys, keys.text);
        if (cases[k].speed == 0 && cases[k].message) {
            require_text(faults, cases[k].message);
        } else {
            assert_string_equal(faults, "");
            require_near(atoms_of(&job)->velocity[0] / cases[k].speed, 1, 1e-7);
            assert_int_equal(job.notebook->notes.count, cases[k].message != NULL);
            if (cases[k].message) require_text(job.notebook->notes.texts[0], cases[k].message);
            assert_string_equal(try_job(&again, "%s", job.resolved_deck), "");
            require_near(atoms_of(&again)->velocity[0], atoms_of(&job)->velocity[0], 0);
            job_free(&again);
        }
        job_free(&job);
    }
    Job job;
    write_text("heavy.xyz", "1\n" CUBE PROPERTIES ":mass:R:1\nAr 0 0 0 4140.3\n");
    require_text(load_file(&job, "heavy.xyz", "", "units = \"metal\";"), "which cannot be in g/mol; set md.masses");
    job_free(&job);
}

static double start_energy(Job *job) {
    const Run run = start_run(job, 1);
    double values[MAX_OBSERVABLES];
    observe_run(run, values);
    run.stepper->destroy(run.instance);
    return values[MD_POTENTIAL_ENERGY];
}

#define TWO_ATOMS "t\n2 atoms\n2 atom types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n"

static void labels_may_hold_the_comment_sign(void **state) {
    (void)state;
    write_text("labels.data", TWO_ATOMS
               "\nAtom Type Labels\n\n1 C#N # a nitrile\n2 C#C\n\nMasses#all\n\nC#C 3#heavy\nC#N 2\n" COEFFICIENTS
               "\nAtoms#atomic\n\n1 C#N 5 5 5\n2 C#C 6.2 5 5\n");
    Job job;
    assert_string_equal(load_file(&job, "labels.data", "", ""), "");
    assert_memory_equal(atoms_of(&job)->mass, ((double[]){2, 3}), 2 * sizeof(double));
    require_near(start_energy(&job), 4 * 0.5 * (pow(1.2, -12) - pow(1.2, -6)), 1e-13);
    job_free(&job);
}

static void a_sigma_of_zero_is_mixed_as_it_is(void **state) {
    (void)state;
    write_text("point.data",
               TWO_ATOMS "\nPair Coeffs # lj/cut\n\n1 1 1\n2 0.25 0\n\nAtoms\n\n1 1 5 5 5\n2 2 5.75 5 5\n");
    static const char *const rules[] = {"arithmetic", "geometric", "sixthpower"};
    for (int k = 0; k < COUNT_OF(rules); k++) {
        Job job, again;
        assert_string_equal(load_file(&job, "point.data", "", format_path("pair = { mix = \"%s\"; };", rules[k]).text),
                            "");
        assert_string_equal(try_job(&again, "%s", job.resolved_deck), "");
        const double energy = k == 0 ? 4 * 0.5 * (pow(1.5, -12) - pow(1.5, -6)) : 0;
        require_near(start_energy(&job), energy, 1e-13);
        require_near(start_energy(&again), energy, 1e-13);
        job_free(&again);
        job_free(&job);
    }
}

static void require_reading(const Job *job, const char *text) {
    const TextList *readings = &job->notebook->readings;
    int64_t k = 0;
    while (k < readings->count && !strstr(readings->texts[k], text)) k++;
    require(k < readings->count, "the log lacks \"%s\"", text);
}

static void the_log_and_the_resolved_deck_give_the_coefficients(void **state) {
    (void)state;
    write_text("start.data", HEADER COEFFICIENTS ATOMS);
    Job job, again;
    assert_string_equal(load_file(&job, "start.data", "", ""), "");
    require_reading(&job, "start.data: 3 atoms of 2 types, no charges, no velocities");
    require_reading(&job, "1 unlike pair was mixed by the geometric rule");
    require_reading(&job, "lj pair 1 2: epsilon 0.5, sigma 1, cutoff 2.5 (mixed)");
    require_reading(&job, "lj pair 2 2: epsilon 0.25, sigma 1, cutoff 2.5 (the data file)");
    require_text(job.resolved_deck, "mixed = true");

    write_text("start.data", HEADER ATOMS);
    assert_string_equal(try_job(&again, "%s", job.resolved_deck), "");
    assert_string_equal(again.resolved_deck, job.resolved_deck);
    assert_memory_equal(((const MdProblem *)again.problem)->model.pairs, ((const MdProblem *)job.problem)->model.pairs,
                        4 * sizeof(LjCoefficients));
    job_free(&again);

    char *edited = arena_format(&job.arena, "%s", job.resolved_deck), *value = strstr(edited, "epsilon = 0.25");
    assert_non_null(value);
    value[strlen("epsilon = 0.")] = '3';
    require_text(try_job(&again, "%s", edited), "is marked as mixed, but the geometric rule gives epsilon 0.591608");
    job_free(&again);
    job_free(&job);
}

// The same argon in each unit system must be the same physics. CODATA's constants differ from those that
// LAMMPS uses in the sixth digit.
static void unit_systems_agree(void **state) {
    (void)state;
    const double sigma = 3.405, kelvin = 119.8, mass = 39.948, joule = 1.380649e-23 * kelvin, per_mole = 6.02214076e23;
    const double tau = 1e-10 * sigma * sqrt(1e-3 * mass / per_mole / joule), pascal = joule / pow(1e-10 * sigma, 3);
    const struct {
        const char *name;
        double length, mass, energy, temperature, time, pressure;
    } systems[] = {{"lj", 1, 1, 1, 1, 1, 1},
                   {"metal", sigma, mass, joule / 1.602176634e-19, kelvin, tau / 1e-12, pascal / 1e5},
                   {"real", sigma, mass, joule * per_mole / 4184, kelvin, tau / 1e-15, pascal / 101325}};
    double reduced[MAX_OBSERVABLES] = {0}, values[MAX_OBSERVABLES];
    for (int k = 0; k < COUNT_OF(systems); k++) {
        Job job;
        load_md(&job, (Mode){"double", "tree"}, "",
                "units = \"%s\"; atoms = { lattice = \"bcc\"; cells = [5, 5, 5]; spacing = %.17g; temperature = %.17g; "
                "}; masses = [%.17g];"
                "pair = { cutoff = %.17g; force_shift = true; coefficients = ({ types = [1, 1]; epsilon = %.17g; sigma "
                "= %.17g; }); };"
                "thermostat = { temperature = %.17g; }; dt = %.17g; steps = 30;",
                systems[k].name, 1.3 * systems[k].length, 2 * systems[k].temperature, systems[k].mass,
                2.5 * systems[k].length, systems[k].energy, systems[k].length, systems[k].temperature,
                0.004 * systems[k].time);
        const Run run = start_run(&job, 1);
        advance_run(run, 30);
        observe_run(run, values);
        if (k == 0) memcpy(reduced, values, sizeof reduced);
        require_near(values[MD_POTENTIAL_ENERGY] / systems[k].energy / reduced[MD_POTENTIAL_ENERGY], 1, 2e-5);
        require_near(values[MD_TEMPERATURE] / systems[k].temperature / reduced[MD_TEMPERATURE], 1, 2e-5);
        require_near(values[MD_PRESSURE] / systems[k].pressure / reduced[MD_PRESSURE], 1, 2e-5);
        run.stepper->destroy(run.instance);
        job_free(&job);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_files_are_read_as_people_write_them),
        cmocka_unit_test(bad_data_files_name_the_line_and_cause),
        cmocka_unit_test(xyz_frames_species_and_columns_are_honoured),
        cmocka_unit_test(doubtful_readings_get_a_note),
        cmocka_unit_test(a_turned_xyz_cell_is_turned_back_with_its_atoms),
        cmocka_unit_test(bad_xyz_files_name_the_line_and_cause),
        cmocka_unit_test(crystals_have_their_coordination),
        cmocka_unit_test(lattices_are_read_in_every_form),
        cmocka_unit_test(a_column_of_types_numbers_the_species),
        cmocka_unit_test(velocities_are_converted_from_their_own_unit),
        cmocka_unit_test(labels_may_hold_the_comment_sign),
        cmocka_unit_test(a_sigma_of_zero_is_mixed_as_it_is),
        cmocka_unit_test(the_log_and_the_resolved_deck_give_the_coefficients),
        cmocka_unit_test(unit_systems_agree),
    };
    return RUN_TESTS(tests) != 0;
}
