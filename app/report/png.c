#include "app/report/png.h"

#include "kernels/runtime/arena.h"
#include <png.h>
#include <resolv.h>

bool put_png_address(FILE *out, const IndexedImage *image, Error *error) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)image->columns,
                     .height = (png_uint_32)image->rows,
                     .format = PNG_FORMAT_RGB_COLORMAP,
                     .flags = PNG_IMAGE_FLAG_FAST,
                     .colormap_entries = (png_uint_32)image->colour_count};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(png);
    const size_t text_size = 4 * (bytes / 3 + 1) + 1;
    Arena arena = {0};
    uint8_t *file = arena_alloc(&arena, 1, bytes);
    char *text = arena_alloc(&arena, 1, text_size);
    const bool ok = arena_ok(&arena, error) &&
                    (png_image_write_to_memory(&png, file, &bytes, 0, image->pixels, 0, image->palette) ||
                     FAIL(error, "cannot encode an image: %s", png.message)) &&
                    (b64_ntop(file, bytes, text, text_size) >= 0 || FAIL(error, "cannot encode an image as base64"));
    if (ok) fprintf(out, "data:image/png;base64,%s", text);
    arena_free(&arena);
    return ok;
}
