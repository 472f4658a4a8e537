// SEG-Y files, whose headers are judged by us and not by segyio.
#include "validation/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fuzz_file(bytes, size);
    fuzz_array("");
    fuzz_array("dataset = \"geometry\";");
    fuzz_array("dataset = \"cube\"; index = [0];");
    return 0;
}
