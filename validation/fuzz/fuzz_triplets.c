// Tersoff and Stillinger-Weber files.
#include "validation/fuzz/harness.h"

#include "solvers/md/formats/triplet_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *path = fuzz_file(bytes, size);
    for (ManyBodyKind kind = MANY_BODY_TERSOFF; kind <= MANY_BODY_SW; kind++) {
        Arena arena = {0};
        TripletFile file;
        Error error;
        if (read_triplet_file(path, kind, &arena, &file, &error)) {
            const TripletEntry *last = &file.entries[file.entry_count - 1];
            fuzz_require(last->elements[2] < file.element_count && isfinite(last->numbers[SW_TOL]), "a bad entry");
        }
        arena_free(&arena);
    }
    return 0;
}
