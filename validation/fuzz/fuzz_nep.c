// GPUMD's nep.txt.
#include "validation/fuzz/harness.h"

#include "solvers/md/formats/nep_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    NepFile file;
    Error error;
    if (read_nep_file(fuzz_file(bytes, size), &arena, &file, &error))
        fuzz_require(file.nep.angular.cutoff > 0 && isfinite(file.nep.scales[file.nep.descriptor_count - 1]),
                     "a bad model");
    arena_free(&arena);
    return 0;
}
