// LAMMPS data files of a peptide, a protein and organic liquids, against the energies and forces of other programs.
#include "validation/tests/md/md_molecule_cases.h"

static void require_lammps_case(const char *name, const char *keys) {
    const Path all = format_path("units = \"real\"; atoms = { file = \"%s\"; }; %s",
                                 molecule_path(name, "system.data.gz").text, keys);
    Mode modes[9];
    for (int m = 0, count = test_modes(modes); m < count; m++) require_molecule_case(modes[m], name, all.text);
}

static void the_charmm_styles_match(void **state) {
    (void)state;
    require_lammps_case("lammps_peptide", "pair = { cutoff = 10; switch = \"charmm\"; switch_from = 8; };"
                                          "angle = { style = \"charmm\"; }; dihedral = { style = \"charmm\"; };");
}

static void opls_dihedrals_and_cvff_impropers_match(void **state) {
    (void)state;
    require_lammps_case("lammps_opls", "pair = { cutoff = 11; tail = true; }; bond = { special = [0.0, 0.0, 0.5]; };");
}

static void harmonic_dihedrals_match(void **state) {
    (void)state;
    require_lammps_case("lammps_crambin",
                        "pair = { cutoff = 10; tail = true; }; bond = { special = [0.0, 0.0, 1.0]; };");
}

int main(int argc, char **argv) {
    Path folder;
    if (!find_reference_data("molecules", &folder) || !open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_charmm_styles_match),
        cmocka_unit_test(opls_dihedrals_and_cvff_impropers_match),
        cmocka_unit_test(harmonic_dihedrals_match),
    };
    return RUN_TESTS(tests) != 0;
}
