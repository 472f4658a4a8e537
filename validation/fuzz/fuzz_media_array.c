// TIFF, WAV and FLAC files. Their libraries parse them, and Deckhand then checks the sizes and picks out the samples.
#include "validation/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    enum { STRETCH = 2000 }; // a compressed file may hold far more
    fuzz_file(bytes, size);
    Arena arena = {0};
    ArrayStream stream;
    Error error;
    if (fuzz_open_array("", &arena, &stream)) {
        double values[2 * STRETCH];
        const int64_t count = min_int64(STRETCH, stream.array.count);
        if (read_array_stream(&stream, 0, count, values, &error))
            (void)read_array_stream(&stream, stream.array.count - count, count, values, &error); // it may be refused
    }
    arena_free(&arena);
    return 0;
}
