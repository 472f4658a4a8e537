// TIFF and BigTIFF, through libtiff: [time, channel, z, y, x], less the first three where their length is 1. A pixel's
// colours count as channels. One band of rows is held decoded: a strip, or a row of tiles.
#include "solvers/io/arrays/array_tiff_layout.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/arrays/array_tiff_library.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

enum { GDAL_NODATA_TAG = 42113 };

// Deflate and LZW compress by less than this. Others can do better on an empty image, for which the spare bytes allow.
#define MAX_COMPRESSION 2000
#define SPARE_BYTES 1e8

// What every page must have alike.
typedef struct {
    uint32_t rows, columns;
    uint16_t bits, format, colours;
} PageForm;

// How one page is cut into blocks, which are strips or tiles.
typedef struct {
    bool is_tiled, is_planar, is_compressed; // a planar page has blocks for each colour
    int64_t rows, columns, across, down;
    int64_t row_bytes, bytes;
} Blocks;

typedef struct {
    TIFF *file;
    PageForm form;
    TiffLayout layout;
    int colour_axis;       // the one of the layout's that also counts the colours, as its fastest part
    uint64_t *directories; // of each page
    int64_t page_count;
    int64_t largest_band; // bytes
    int64_t page, block;  // the first that `band` holds; -1 if there is none
    Blocks blocks;        // of that page
    uint8_t *band;
} Stack;

static void close_file(void *file) { TIFFClose(file); }

static uint16_t short_field(TIFF *file, uint32_t tag) {
    uint16_t value = 0;
    (void)TIFFGetFieldDefaulted(file, tag, &value); // 0 serves for one that has no default
    return value;
}

static uint32_t long_field(TIFF *file, uint32_t tag) {
    uint32_t value = 0;
    (void)TIFFGetFieldDefaulted(file, tag, &value); // likewise
    return value;
}

static PageForm form_of(TIFF *file) {
    const uint16_t format = short_field(file, TIFFTAG_SAMPLEFORMAT);
    return (PageForm){.rows = long_field(file, TIFFTAG_IMAGELENGTH),
                      .columns = long_field(file, TIFFTAG_IMAGEWIDTH),
                      .bits = short_field(file, TIFFTAG_BITSPERSAMPLE),
                      .format = format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format,
                      .colours = short_field(file, TIFFTAG_SAMPLESPERPIXEL)};
}

static Label describe_form(PageForm form) {
    Label text = {""};
    text_append(text.text, sizeof text, "%" PRIu32 " x %" PRIu32 " pixels of %d x %d-bit %s", form.columns, form.rows,
                form.colours, form.bits,
                form.format == SAMPLEFORMAT_UINT     ? "unsigned integers"
                : form.format == SAMPLEFORMAT_INT    ? "integers"
                : form.format == SAMPLEFORMAT_IEEEFP ? "reals"
                                                     : "complex numbers");
    return text;
}

static bool is_supported(PageForm form) {
    const bool is_whole = form.bits == 8 || form.bits == 16 || form.bits == 32 || form.bits == 64;
    return form.rows > 0 && form.columns > 0 && form.colours > 0 &&
           (form.format == SAMPLEFORMAT_UINT  ? is_whole || (form.bits >= 1 && form.bits < 16)
            : form.format == SAMPLEFORMAT_INT ? is_whole
                                              : form.format == SAMPLEFORMAT_IEEEFP && is_whole && form.bits > 8);
}

// Of the present page, which it also prepares for reading.
static bool find_blocks(TIFF *file, PageForm form, Blocks *blocks, Error *error) {
    const uint16_t compression = short_field(file, TIFFTAG_COMPRESSION);
    if (!TIFFIsCODECConfigured(compression)) {
        const TIFFCodec *codec = TIFFFindCODEC(compression);
        return FAIL(error,
                    "its compression (%s, number %d) is not supported by this libtiff; save it uncompressed, as with "
                    "ImageJ or tifffile",
                    codec ? codec->name : "unknown", compression);
    }
    if (short_field(file, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR &&
        !(compression == COMPRESSION_JPEG && TIFFSetField(file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB)))
        return FAIL(error, "its colours are YCbCr, which is not supported; convert it with tiff2rgba");
    if (long_field(file, TIFFTAG_IMAGEDEPTH) > 1)
        return FAIL(error, "its pages are volumes; save it with a page for each plane");
    const bool is_tiled = TIFFIsTiled(file);
    *blocks = (Blocks){.is_tiled = is_tiled,
                       .is_planar = short_field(file, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
                       .is_compressed = compression != COMPRESSION_NONE,
                       .rows = is_tiled ? long_field(file, TIFFTAG_TILELENGTH)
                                        : min_int64(long_field(file, TIFFTAG_ROWSPERSTRIP), form.rows),
                       .columns = is_tiled ? long_field(file, TIFFTAG_TILEWIDTH) : form.columns};
    blocks->row_bytes = divide_up(blocks->columns * (blocks->is_planar ? 1 : form.colours) * form.bits, 8);
    if (blocks->rows < 1 || blocks->columns < 1 || (double)blocks->rows * (double)blocks->row_bytes > 0x1p50)
        return FAIL(error, "its strips or tiles have an impossible size");
    blocks->across = divide_up(form.columns, blocks->columns), blocks->down = divide_up(form.rows, blocks->rows);
    blocks->bytes = blocks->rows * blocks->row_bytes;
    return true;
}

// The last strip of a plane may be short.
static int64_t decoded_bytes(const Blocks *blocks, PageForm form, int64_t block) {
    return blocks->is_tiled
               ? blocks->bytes
               : min_int64(blocks->rows, form.rows - block % blocks->down * blocks->rows) * blocks->row_bytes;
}

// Every block must lie within the file. Adds the bytes that they decode to.
static bool check_blocks(const Stack *stack, const Blocks *blocks, int64_t file_bytes, double *decoded, Error *error) {
    const int64_t count = (blocks->is_tiled ? TIFFNumberOfTiles : TIFFNumberOfStrips)(stack->file);
    if ((double)count != (double)blocks->across * (double)blocks->down * (blocks->is_planar ? stack->form.colours : 1))
        return FAIL(error, "its strips or tiles have an impossible size");
    for (int64_t block = 0; block < count; block++) {
        const double offset = (double)TIFFGetStrileOffset(stack->file, (uint32_t)block),
                     bytes = (double)TIFFGetStrileByteCount(stack->file, (uint32_t)block),
                     needed = (double)decoded_bytes(blocks, stack->form, block);
        *decoded += needed;
        if (bytes == 0 || offset + (blocks->is_compressed ? bytes : needed) > (double)file_bytes ||
            (!blocks->is_compressed && bytes < needed) || *decoded > MAX_COMPRESSION * (double)file_bytes + SPARE_BYTES)
            return FAIL(error,
                        "its page %" PRId64 " claims %s, which its %" PRId64
                        " bytes do not hold; it is truncated, or its header is wrong",
                        stack->page_count, describe_form(stack->form).text, file_bytes);
    }
    return true;
}

static bool add_page(Stack *stack, int64_t file_bytes, double *decoded, Arena *arena, Error *error) {
    const PageForm own = form_of(stack->file), first = stack->form;
    if (own.rows != first.rows || own.columns != first.columns || own.bits != first.bits ||
        own.format != first.format || own.colours != first.colours)
        return FAIL(error, "its pages are ragged: page 0 has %s, and page %" PRId64 " has %s; split it with tiffsplit",
                    describe_form(first).text, stack->page_count, describe_form(own).text);
    Blocks blocks;
    if (!find_blocks(stack->file, own, &blocks, error) || !check_blocks(stack, &blocks, file_bytes, decoded, error))
        return false;
    if (stack->page_count == MAX_TIFF_PAGES) return FAIL(error, "it has over %d pages", MAX_TIFF_PAGES);
    stack->largest_band = max_int64(stack->largest_band, blocks.across * blocks.bytes);
    stack->directories = arena_extend(arena, stack->directories, stack->page_count, sizeof *stack->directories);
    if (stack->directories) stack->directories[stack->page_count++] = TIFFCurrentDirOffset(stack->file);
    return arena_ok(arena, error);
}

// Thumbnails, the coarser levels of a pyramid and masks of transparency are no planes.
static bool list_pages(Stack *stack, int64_t file_bytes, Arena *arena, Error *error) {
    double decoded = 0;
    for (bool has_more = true; has_more;) {
        if (!(long_field(stack->file, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))) {
            if (stack->page_count == 0) stack->form = form_of(stack->file);
            if (!is_supported(stack->form))
                return FAIL(error, "it has %s, which is not supported; save it as 16-bit integers or 32-bit reals",
                            describe_form(stack->form).text);
            if (!add_page(stack, file_bytes, &decoded, arena, error)) return false;
        }
        has_more = !TIFFLastDirectory(stack->file);
        forget_tiff_errors();
        if (has_more && !TIFFReadDirectory(stack->file)) {
            tiff_error(error, "read");
            return FAIL_WITHIN(error, "it is truncated or damaged after page %" PRId64, stack->page_count - 1);
        }
    }
    return stack->page_count > 0 || FAIL(error, "it has only thumbnails");
}

static bool turn_to(Stack *stack, int64_t page, Error *error) {
    if (stack->page == page) return true;
    stack->page = stack->block = -1;
    if (!TIFFSetSubDirectory(stack->file, stack->directories[page])) return FAIL_TIFF(error, "read");
    if (!find_blocks(stack->file, stack->form, &stack->blocks, error)) return false;
    stack->page = page;
    return stack->blocks.across * stack->blocks.bytes <= stack->largest_band ||
           FAIL(error, "it has changed; was it written just now?");
}

static int64_t page_bytes(const Stack *stack) { return stack->form.rows * stack->blocks.row_bytes; }

// A page without a directory is laid out as the first, further on in the file.
static bool read_contiguous(const Stack *stack, int64_t page, int64_t block, int64_t bytes, Error *error) {
    const int64_t start =
        (int64_t)TIFFGetStrileOffset(stack->file, 0) + page * page_bytes(stack) + block * stack->blocks.bytes;
    return read_at(TIFFFileno(stack->file), start, stack->band, bytes) || FAIL_ERRNO(error, "read", "it");
}

static bool load_band(Stack *stack, int64_t page, int64_t colour, int64_t row, Error *error) {
    const bool is_contiguous = stack->layout.contiguous_pages > 0;
    if (!turn_to(stack, is_contiguous ? 0 : page, error)) return false;
    const Blocks *blocks = &stack->blocks;
    const int64_t first = ((blocks->is_planar ? colour : 0) * blocks->down + row / blocks->rows) * blocks->across,
                  key = first + (is_contiguous ? page * blocks->down : 0),
                  bytes = decoded_bytes(blocks, stack->form, first);
    if (stack->block == key) return true;
    stack->block = -1;
    forget_tiff_errors();
    if (is_contiguous && !read_contiguous(stack, page, first, bytes, error)) return false;
    for (int64_t k = 0; !is_contiguous && k < blocks->across; k++) {
        if ((blocks->is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
                stack->file, (uint32_t)(first + k), stack->band + k * blocks->bytes, bytes) == bytes &&
            !tiff_has_complained())
            continue;
        tiff_error(error, "read");
        return FAIL_WITHIN(error, "its page %" PRId64 " is damaged", page);
    }
    stack->block = key;
    return true;
}

// Samples of under 16 bits are packed from the highest bit of each byte on.
static double packed_sample(const uint8_t *row, int64_t index, int bits) {
    unsigned value = 0;
    for (int64_t bit = index * bits; bit < (index + 1) * bits; bit++)
        value = value << 1 | ((unsigned)row[bit / 8] >> (7 - bit % 8) & 1U);
    return value;
}

// `count` pixels that lie in one row of one block.
static void decode_pixels(const Stack *stack, int64_t colour, int64_t row, int64_t column, int64_t count,
                          double *values) {
    const Blocks *blocks = &stack->blocks;
    const PageForm form = stack->form;
    const uint8_t *line =
        stack->band + column / blocks->columns * blocks->bytes + row % blocks->rows * blocks->row_bytes;
    const int64_t stride = blocks->is_planar ? 1 : form.colours,
                  first = column % blocks->columns * stride + (blocks->is_planar ? 0 : colour);
    for (int64_t k = 0; form.bits % 8 != 0 && k < count; k++)
        values[k] = packed_sample(line, first + k * stride, form.bits);
    if (form.bits % 8 != 0) return;
    const RawLayout numbers = {.kind = (char)(form.format == SAMPLEFORMAT_IEEEFP ? 'f'
                                              : form.format == SAMPLEFORMAT_INT  ? 'i'
                                                                                 : 'u'),
                               .size = form.bits / 8,
                               .is_big_endian = stack->layout.contiguous_pages > 0
                                                    ? TIFFIsBigEndian(stack->file)
                                                    : __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__};
    decode_numbers(line + first * numbers.size, stride, numbers, count, values);
}

static int64_t find_page(const Stack *stack, int64_t plane, int64_t *colour) {
    const TiffLayout *layout = &stack->layout;
    int64_t page = 0;
    for (int axis = layout->rank - 1; axis >= 0; plane /= layout->axes[axis--].length) {
        if (axis == stack->colour_axis) *colour = plane % stack->form.colours, plane /= stack->form.colours;
        page += plane % layout->axes[axis].length * layout->axes[axis].stride;
    }
    if (stack->colour_axis < 0) *colour = plane;
    return layout->page_of_plane ? layout->page_of_plane[page] : page;
}

static bool read_pixels(const StoredArray *stored, int64_t first, int64_t count, double *values, Error *error) {
    Stack *stack = stored->handle;
    const int64_t rows = stack->form.rows, columns = stack->form.columns;
    for (int64_t done = 0; done < count;) {
        const int64_t line = (first + done) / columns, column = (first + done) % columns;
        int64_t colour = 0;
        const int64_t page = find_page(stack, line / rows, &colour);
        if (!load_band(stack, page, colour, line % rows, error)) return false;
        const int64_t now = min_int64(min_int64(count - done, columns - column),
                                      stack->blocks.columns - column % stack->blocks.columns);
        decode_pixels(stack, colour, line % rows, column, now, values + done);
        done += now;
    }
    return true;
}

static double resolution_of(TIFF *file, uint32_t tag) {
    float value = 0;
    return TIFFGetField(file, tag, &value) ? value : 0;
}

// GDAL marks the cells of a map that have no value. Whether libtiff knows the tag depends on its version.
static void read_no_data(TIFF *file, PageForm form, Conventions *conventions) {
    const TIFFField *field = TIFFFindField(file, GDAL_NODATA_TAG, TIFF_ANY);
    const char *text = NULL;
    uint32_t length = sizeof(Label);
    if (!field || TIFFFieldDataType(field) != TIFF_ASCII ||
        !(TIFFFieldPassCount(field) ? TIFFGetField(file, GDAL_NODATA_TAG, &length, &text)
                                    : TIFFGetField(file, GDAL_NODATA_TAG, &text)) ||
        !text)
        return;
    double value = 0;
    if (!parse_real(format_path("%.*s", (int)min_int64(length, sizeof(Label)), text).text, &value)) return;
    const bool is_single = form.format == SAMPLEFORMAT_IEEEFP && form.bits == 32 && fabs(value) < 0x1.ffffffp127;
    conventions->missing[conventions->missing_count++] = is_single ? (float)value : value;
}

static bool read_layout(Stack *stack, int64_t file_bytes, Arena *arena, Error *error) {
    TiffFacts facts = {.pages = stack->page_count,
                       .colours = stack->form.colours,
                       .x_resolution = resolution_of(stack->file, TIFFTAG_XRESOLUTION),
                       .y_resolution = resolution_of(stack->file, TIFFTAG_YRESOLUTION),
                       .is_in_centimetres = short_field(stack->file, TIFFTAG_RESOLUTIONUNIT) == RESUNIT_CENTIMETER};
    (void)TIFFGetField(stack->file, TIFFTAG_IMAGEDESCRIPTION, &facts.description); // it may have none
    if (!find_tiff_layout(&facts, arena, &stack->layout, error)) return false;
    const Blocks *blocks = &stack->blocks;
    const int64_t images = stack->layout.contiguous_pages + 1;
    return images == 1 ||
           (!blocks->is_compressed && !blocks->is_tiled && !(blocks->is_planar && stack->form.colours > 1) &&
            (double)TIFFGetStrileOffset(stack->file, 0) + (double)images * (double)page_bytes(stack) <=
                (double)file_bytes) ||
           FAIL(error,
                "its ImageJ header claims %" PRId64 " images of %s, which its %" PRId64
                " bytes do not hold; it is truncated, or its header is wrong",
                images, describe_form(stack->form).text, file_bytes);
}

static void add_axis(StoredArray *stored, const char *name, int64_t length, EvenAxis even) {
    const int axis = stored->array.rank++;
    stored->array.shape[axis] = length, stored->dimension_names[axis] = name, stored->even_axes[axis] = even;
    if (stored->listing_axes == axis && name && (strcmp(name, "time") == 0 || strcmp(name, "channel") == 0))
        stored->listing_axes++;
}

static void set_axes(Stack *stack, StoredArray *stored) {
    const TiffLayout *layout = &stack->layout;
    const int64_t colours = stack->form.colours;
    stack->colour_axis = -1;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (layout->axes[axis].name && strcmp(layout->axes[axis].name, "channel") == 0) stack->colour_axis = axis;
    }
    if (stack->colour_axis < 0 && colours > 1) add_axis(stored, "channel", colours, (EvenAxis){0});
    for (int axis = 0; axis < layout->rank; axis++) {
        const int64_t length = layout->axes[axis].length * (axis == stack->colour_axis ? colours : 1);
        if (length > 1) add_axis(stored, layout->axes[axis].name, length, layout->axes[axis].even);
    }
    add_axis(stored, "y", stack->form.rows, layout->y);
    add_axis(stored, "x", stack->form.columns, layout->x);
}

bool open_tiff_array(const char *path, Arena *arena, StoredArray *stored, Error *error) {
    Stack *stack = ARENA_NEW(arena, Stack, 1);
    if (!arena_ok(arena, error)) return false;
    // Without mapping it to memory, since a mapped file that is then cut short would end the process.
    *stack = (Stack){.file = open_tiff(path, "rm"), .page = -1};
    if (!stack->file) {
        tiff_error(error, "read");
        return FAIL_WITHIN(error, "it is truncated or damaged");
    }
    if (!arena_adopt(arena, close_file, stack->file, error) || !list_pages(stack, file_size(path), arena, error) ||
        !turn_to(stack, 0, error) || !read_layout(stack, file_size(path), arena, error))
        return false;
    set_axes(stack, stored);
    read_no_data(stack->file, stack->form, &stored->conventions);
    stored->conventions.scale = stack->layout.scale, stored->conventions.offset = stack->layout.offset;
    stack->band = ARENA_NEW(arena, uint8_t, stack->largest_band);
    stored->read = read_pixels, stored->handle = stack;
    return arena_ok(arena, error) && count_stored_elements(&stored->array, error);
}
