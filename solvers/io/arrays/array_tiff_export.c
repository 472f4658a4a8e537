// Writing an array as OME-TIFF: a page for each plane, and the axes and pixel sizes as XML in the first page.
#include "solvers/io/arrays/array_export.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/arrays/array_tiff_library.h"
#include "solvers/io/arrays/array_units.h"
#include "solvers/io/files.h"
#include "solvers/io/text/text.h"
#include <inttypes.h>
#include <string.h>

// Offsets in a classic file have 32 bits.
#define LARGEST_CLASSIC_FILE 4.2e9
enum { STRIP_BYTES = 1 << 18, PAGE_HEADER_BYTES = 1024, MAX_COLOURS = 4 };

enum { OME_X, OME_Y, OME_Z, OME_C, OME_T, OME_AXES };

typedef struct {
    const Axis *axes[OME_AXES]; // NULL for one that the array lacks
    char order[OME_AXES + 1];   // their letters, fastest first
    int64_t colours;            // samples in a pixel
    int64_t pages;
    double metres[OME_Z + 1], seconds; // the spacings, or 0
} Stack;

static int64_t length_of(const Stack *stack, int axis) { return stack->axes[axis] ? stack->axes[axis]->length : 1; }

static bool is_called(const Axis *axis, const char *name) { return strcmp(axis->name, name) == 0; }

// An axis that is not named for time or channels is z, or whichever of the three is left.
static bool arrange(const ArrayInfo *info, Stack *stack, Error *error) {
    *stack = (Stack){.order = "XY", .colours = 1, .pages = 1};
    int next = info->rank - 1;
    if (next > 1 && is_called(&info->axes[next], "channel") && info->axes[next].length <= MAX_COLOURS) {
        stack->axes[OME_C] = &info->axes[next];
        stack->colours = info->axes[next--].length;
        text_append(stack->order, sizeof stack->order, "C");
    }
    for (int place = OME_X; place <= OME_Y && next >= 0; place++) stack->axes[place] = &info->axes[next--];
    for (; next >= 0; next--) {
        const Axis *axis = &info->axes[next];
        int place = is_called(axis, "time") ? OME_T : is_called(axis, "channel") ? OME_C : OME_Z;
        for (int other = OME_T; stack->axes[place] && other >= OME_Z; other--) place = other;
        stack->axes[place] = axis;
        stack->pages *= axis->length;
        text_append(stack->order, sizeof stack->order, "%c", "XYZCT"[place]);
    }
    for (int place = OME_Z; place < OME_AXES; place++) {
        if (!stack->axes[place]) text_append(stack->order, sizeof stack->order, "%c", "XYZCT"[place]);
    }
    return (length_of(stack, OME_X) <= INT32_MAX && length_of(stack, OME_Y) <= INT32_MAX) ||
           FAIL(error, "%s has an axis of over 2^31 samples, which is too long for TIFF", info->name);
}

static bool check(const ArrayInfo *info, Error *error) {
    Stack stack;
    return refuse_complex(info, error) && arrange(info, &stack, error);
}

static bool spacing_in(const Axis *axis, const char *unit, double *spacing, Error *error) {
    if (!axis || !axis->unit || axis->spacing == 0) return true;
    const bool ok = find_unit_factor(axis->unit, unit, spacing, error);
    *spacing *= fabs(axis->spacing);
    return ok;
}

// ImageJ's names for the axes cannot be used, since with them it takes the pages to follow each other without gaps.
static Path describe(const ExportedArray *array, const Stack *stack) {
    const SampleType type = array->type;
    Path xml = format_path(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\">"
        "<Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" DimensionOrder=\"%s\" Type=\"%s\"",
        stack->order,
        type == SAMPLE_FLOAT32   ? "float"
        : type == SAMPLE_FLOAT64 ? "double"
                                 : sample_traits[type].name);
    for (int axis = 0; axis < OME_AXES; axis++)
        text_append(xml.text, sizeof xml, " Size%c=\"%" PRId64 "\"", "XYZCT"[axis], length_of(stack, axis));
    for (int axis = OME_X; axis <= OME_Z; axis++) {
        const double metres = stack->metres[axis];
        if (metres >= 1e-3)
            text_append(xml.text, sizeof xml, " PhysicalSize%c=\"%.12g\" PhysicalSize%cUnit=\"m\"", "XYZ"[axis], metres,
                        "XYZ"[axis]);
        if (metres > 0 && metres < 1e-3) // OME's default unit is the micrometre
            text_append(xml.text, sizeof xml, " PhysicalSize%c=\"%.12g\"", "XYZ"[axis], 1e6 * metres);
    }
    if (stack->seconds > 0) text_append(xml.text, sizeof xml, " TimeIncrement=\"%.12g\"", stack->seconds);
    text_append(xml.text, sizeof xml,
                "><Channel ID=\"Channel:0:0\" SamplesPerPixel=\"%" PRId64 "\"/><TiffData IFD=\"0\" "
                "PlaneCount=\"%" PRId64 "\"/></Pixels></Image></OME>",
                stack->colours, stack->pages);
    return xml;
}

// Programs that do not read OME's XML take the pixel's size from here.
static bool set_resolution(TIFF *file, const Stack *stack) {
    const double across = stack->metres[OME_X], down = stack->metres[OME_Y];
    return across == 0 || down == 0 ||
           (TIFFSetField(file, TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER) &&
            TIFFSetField(file, TIFFTAG_XRESOLUTION, 0.01 / across) &&
            TIFFSetField(file, TIFFTAG_YRESOLUTION, 0.01 / down));
}

static bool start_page(TIFF *file, const ExportedArray *array, const Stack *stack, int64_t strip_rows) {
    const SampleTraits *traits = &sample_traits[array->type];
    const bool is_rgb = stack->colours >= 3;
    const uint16_t extras[1] = {EXTRASAMPLE_UNSPECIFIED};
    return TIFFSetField(file, TIFFTAG_IMAGEWIDTH, (uint32_t)length_of(stack, OME_X)) &&
           TIFFSetField(file, TIFFTAG_IMAGELENGTH, (uint32_t)length_of(stack, OME_Y)) &&
           TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, (uint32_t)strip_rows) &&
           TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 8 * traits->bytes) &&
           TIFFSetField(file, TIFFTAG_SAMPLEFORMAT,
                        traits->kind == 'f'   ? SAMPLEFORMAT_IEEEFP
                        : traits->kind == 'i' ? SAMPLEFORMAT_INT
                                              : SAMPLEFORMAT_UINT) &&
           TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, (int)stack->colours) &&
           TIFFSetField(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
           TIFFSetField(file, TIFFTAG_PHOTOMETRIC, is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK) &&
           (stack->colours % 2 == 1 || TIFFSetField(file, TIFFTAG_EXTRASAMPLES, 1, extras)) &&
           set_resolution(file, stack);
}

static bool put_pages(const ExportedArray *array, const Stack *stack, TIFF *file, Error *error) {
    const int64_t rows = length_of(stack, OME_Y), width = length_of(stack, OME_X) * stack->colours,
                  row_bytes = width * sample_traits[array->type].bytes,
                  strip_rows = min_int64(rows, divide_up(STRIP_BYTES, row_bytes));
    Arena arena = {0};
    void *strip = ARENA_NEW(&arena, char, strip_rows *row_bytes);
    bool ok = arena_ok(&arena, error) && ((TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, describe(array, stack).text) &&
                                           TIFFSetField(file, TIFFTAG_SOFTWARE, array->history)) ||
                                          FAIL_TIFF(error, "write"));
    for (int64_t page = 0; ok && page < stack->pages; page++) {
        ok = start_page(file, array, stack, strip_rows) || FAIL_TIFF(error, "write");
        for (int64_t row = 0; ok && row < rows; row += strip_rows) {
            const int64_t count = min_int64(strip_rows, rows - row);
            ok = array->read(array, (page * rows + row) * width, count * width, strip, error) &&
                 (TIFFWriteEncodedStrip(file, (uint32_t)(row / strip_rows), strip, count * row_bytes) >= 0 ||
                  FAIL_TIFF(error, "write"));
        }
        ok = ok && (TIFFWriteDirectory(file) || FAIL_TIFF(error, "write"));
    }
    arena_free(&arena);
    return ok;
}

static bool write_tiff(const ExportedArray *array, const char *path, Error *error) {
    Stack stack;
    bool ok = arrange(&array->info, &stack, error) && spacing_in(stack.axes[OME_T], "s", &stack.seconds, error);
    for (int axis = OME_X; ok && axis <= OME_Z; axis++)
        ok = spacing_in(stack.axes[axis], "m", &stack.metres[axis], error);
    if (!ok) return false;
    const double bytes = (double)array_elements(&array->info) * sample_traits[array->type].bytes +
                         (double)stack.pages * PAGE_HEADER_BYTES;
    TIFF *file = open_tiff(path, bytes > LARGEST_CLASSIC_FILE ? "w8" : "w");
    if (!file) return FAIL_ERRNO(error, "create", "it");
    ok = put_pages(array, &stack, file, error);
    TIFFClose(file);
    return ok && (!tiff_has_complained() || FAIL_TIFF(error, "write"));
}

const ArrayWriter tiff_writer = {.check = check, .write = write_tiff};
