// Selections of atoms. One that can be read must be the complement of its own negation.
#include "validation/fuzz/harness.h"

#include "solvers/md/topology/selection.h"

enum { COUNT = 3 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const AtomNames names[COUNT] = {
        {.atom = {"CA"}, .residue = {"ALA"}, .atomic_number = 6, .molecule = "Chain"},
        {.atom = {"HA"}, .residue = {"ALA"}, .atomic_number = 1},
        {.atom = {"NA"}, .residue = {"NA"}, .residue_number = 2}};
    const Atoms atoms = {.count = COUNT,
                         .id = (int64_t[]){1, 2, 3},
                         .type = (int32_t[]){0, 1, 2},
                         .own_mass = (double[]){12, 1, 23},
                         .molecule = (int64_t[]){1, 1, 2},
                         .names = names,
                         .named_count = COUNT};
    Arena arena = {0};
    Error error;
    bool chosen[COUNT], others[COUNT];
    const char *text = arena_format(&arena, "%.*s", (int)size, size > 0 ? (const char *)bytes : "");
    if (select_atoms(&atoms, text, chosen, &error) &&
        select_atoms(&atoms, arena_format(&arena, "not (%s)", text), others, &error)) {
        for (int i = 0; i < COUNT; i++) fuzz_require(chosen[i] != others[i], "an atom is in both or in neither");
    }
    arena_free(&arena);
    return 0;
}
