// .npy files, and raw ones.
#include "validation/fuzz/harness.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char magic[] = "\x93NUMPY";
    static const char *const types[] = {"int8", "uint16", "int32", "float32", "int64", "float64", "complex64"};
    fuzz_file(bytes, size);
    if (size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0) {
        fuzz_array("");
        fuzz_array("index = [1]; axes = \"xy\";");
    } else if (size >= 4) {
        fuzz_array(format_path("shape = [%d, %d]; type = \"%s\"; byte_order = \"%s\"; axes = \"xy\";", 1 + bytes[0] % 4,
                               1 + bytes[1] % 4, types[bytes[2] % COUNT_OF(types)], bytes[3] % 2 ? "big" : "little")
                       .text);
    }
    return 0;
}
