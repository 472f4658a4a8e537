// AMBER restarts in text, and .gro files.
#include "validation/fuzz/harness.h"

#include "solvers/md/formats/amber/amber.h"
#include "solvers/md/formats/gromacs/gromacs.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *path = fuzz_file(bytes, size);
    for (int is_gro = 0; is_gro < 2; is_gro++) {
        Arena arena = {0};
        Atoms atoms = {0};
        Error error;
        if ((is_gro ? atoms_from_gro : atoms_from_amber_restart)(path, &arena, &atoms, &error))
            fuzz_require(atoms.count > 0 && atoms.box.edges[BOX_LX] > 0 && atoms.box.edges[BOX_LZ] > 0,
                         "there is no box");
        arena_free(&arena);
    }
    return 0;
}
