// The text in an image's header: as the description of a TIFF, and with a line for each card as a FITS header.
#include "validation/fuzz/harness.h"

#include "solvers/io/arrays/array_tiff_layout.h"
#include "solvers/io/arrays/header_cards.h"
#include <string.h>

static void as_description(const char *text, int64_t pages, int64_t colours, Arena *arena) {
    const TiffFacts facts = {
        .description = text, .pages = pages, .colours = colours, .x_resolution = 2, .y_resolution = 3};
    TiffLayout layout;
    Error error;
    if (!find_tiff_layout(&facts, arena, &layout, &error)) return;
    int64_t planes = 1, last = 0;
    for (const PageAxis *axis = layout.axes; axis < layout.axes + layout.rank; axis++)
        planes *= axis->length, last += (axis->length - 1) * axis->stride;
    fuzz_require(planes == pages + layout.contiguous_pages && last == planes - 1, "the planes are not the pages");
    for (int64_t k = 0; layout.page_of_plane && k < planes; k++)
        fuzz_require(layout.page_of_plane[k] >= 0 && layout.page_of_plane[k] < pages, "a plane has no page");
}

static void as_cards(const char *text, Arena *arena) {
    char *header = ARENA_NEW(arena, char, ((int64_t)strlen(text) + 2) * FITS_CARD_BYTES), *end = header;
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n')
        end += snprintf(end, FITS_CARD_BYTES + 1, "%-80.*s",
                        (int)min_int64(FITS_CARD_BYTES, (int64_t)strcspn(line, "\n")), line);
    memcpy(end, FITS_END_CARD, FITS_CARD_BYTES);
    const PixelMap still[] = {{.step = 1}, {.step = 1}},
                   moved[] = {{.origin = -3, .step = 1}, {.origin = 0.25, .step = 1.5}};
    fuzz_require(strcmp(map_fits_headers(header, 2, still, arena), header) == 0, "a header changed for no reason");
    fuzz_require(strlen(map_fits_headers(header, 2, moved, arena)) % FITS_CARD_BYTES == 0, "a card is cut");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Arena arena = {0};
    const char *text = arena_format(&arena, "%.*s", (int)size, size > 0 ? (const char *)bytes : "");
    as_description(text, 6, 1, &arena);
    as_description(text, 1, 3, &arena);
    as_cards(text, &arena);
    arena_free(&arena);
    return 0;
}
