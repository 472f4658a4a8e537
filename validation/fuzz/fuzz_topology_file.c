// AMBER and GROMACS topologies. Whatever a .top includes is the file itself.
#include "validation/fuzz/harness.h"

#include "solvers/md/formats/topology_file.h"
#include "solvers/md/topology/whole.h"

enum { ATOMS_OF_THE_START = 2000 };

static void check_indices(const Atoms *atoms) {
    const Topology *topology = &atoms->topology;
    for (int64_t i = 0; i < atoms->count; i++)
        fuzz_require(atoms->type[i] >= 0 && atoms->type[i] < atoms->type_count, "an atom has no type");
    for (int term = 0; term < BONDED_TERM_COUNT; term++) {
        FOR_EACH_INTERACTION(interaction, topology, term) {
            fuzz_require(interaction->type < (uint32_t)topology->bonded[term].type_count, "an interaction has no type");
            for (int slot = 0; slot < bonded_atom_count(term); slot++)
                fuzz_require(interaction->atoms[slot] < atoms->count, "an interaction has no atom");
        }
    }
    for (const SpecialPair *pair = topology->specials; pair && pair < topology->specials + topology->special_count;
         pair++)
        fuzz_require(pair->atoms[0] < pair->atoms[1] && pair->atoms[1] < atoms->count, "an exclusion has no atom");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Job job;
    Atoms atoms = {0};
    Error error;
    FileFormat format = FORMAT_AUTO;
    WholeSelection selection;
    const char *path = fuzz_file(bytes, size);
    fuzz_job(
        format_path("solver = \"md\"; md = { steps = 0; atoms = { file = \"%s\"; topology = \"%s\"; includes = \"%s\"; "
                    "defines = \"POSRES\"; }; };",
                    path, path, path)
            .text,
        &job);
    if (detect_topology_format(path, &format, &error) && format != FORMAT_LAMMPS &&
        atoms_from_topology_file(setting_find(job.deck, "md.atoms"), format, &(Atoms){.count = ATOMS_OF_THE_START},
                                 &job.arena, &atoms, &error)) {
        check_indices(&atoms);
        fuzz_require(plan_whole_selection(&atoms, NULL, 0, COMPLEX_OF_BIOPOLYMERS, &job.arena, &selection, &error) &&
                         selection.member_count == atoms.count,
                     "an atom is in no molecule");
    }
    job_free(&job);
    return 0;
}
