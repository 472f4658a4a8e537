#include "solvers/io/arrays/array_tiff_layout.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include <expat.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_UNIT = 30 };

// The order in which the array has them.
enum { OF_TIME, OF_CHANNEL, OF_Z, NAMED_AXES };
static const char axis_letters[] = "TCZ";
static const char *const axis_names[NAMED_AXES] = {"time", "channel", "z"};

static double number_or(const char *text, double otherwise) {
    double value = 0;
    return text && parse_real(text, &value) ? value : otherwise;
}

// -1 for one that is no count of pages.
static int64_t count_or(const char *text, int64_t otherwise) {
    int64_t value = otherwise;
    return (!text || parse_integer(text, &value)) && value >= 0 && value <= MAX_TIFF_PAGES ? value : -1;
}

// In the spelling of UDUNITS and of FITS.
static EvenAxis even_axis(double spacing, const char *unit, Arena *arena) {
    static const char *const spellings[][2] = {
        {"micron", "um"},  {"microns", "um"},      {"\\u00B5m", "um"},      {"\xB5m", "um"}, {"\u00B5m", "um"},
        {"\u03BCm", "um"}, {"\u00C5", "Angstrom"}, {"\\u00C5", "Angstrom"}, {"sec", "s"},    {"\u00B5s", "us"}};
    if (!(spacing > 0 && isfinite(spacing)) || !unit || !unit[0] || text_starts_with(unit, "pixel"))
        return (EvenAxis){0};
    for (int k = 0; k < COUNT_OF(spellings); k++) {
        if (strcmp(unit, spellings[k][0]) == 0) unit = spellings[k][1];
    }
    return (EvenAxis){.spacing = spacing,
                      .unit =
                          arena_format(arena, "%.*s", (int)min_int64(LONGEST_UNIT, (int64_t)strcspn(unit, ",")), unit)};
}

// `order` has the three letters, fastest first. Returns the number of planes, or -1 if it is impossible.
static int64_t set_named_axes(const int64_t lengths[NAMED_AXES], const char *order, TiffLayout *layout) {
    int64_t planes = 1;
    layout->rank = NAMED_AXES;
    for (int place = 0; place < NAMED_AXES; place++) {
        const int axis = (int)(strchr(axis_letters, order[place]) - axis_letters);
        layout->axes[axis] = (PageAxis){.name = axis_names[axis], .length = lengths[axis], .stride = planes};
        planes *= lengths[axis];
        if (planes < 1 || planes > MAX_TIFF_PAGES) return -1;
    }
    return planes;
}

// ImageJ writes a line NAME=VALUE for each fact. NULL if there is none.
static const char *imagej_value(const char *description, const char *name, Arena *arena) {
    Label start = {""};
    text_append(start.text, sizeof start, "\n%s=", name);
    const char *line = strstr(description, start.text), *value = line ? line + strlen(start.text) : NULL;
    return value ? arena_format(arena, "%.*s", (int)strcspn(value, "\r\n"), value) : NULL;
}

static const char *first_of(const char *text, const char *otherwise) { return text ? text : otherwise; }

static bool read_imagej(const TiffFacts *facts, Arena *arena, TiffLayout *layout, Error *error) {
#define FACT(name) imagej_value(facts->description, name, arena)
    const int64_t images = count_or(FACT("images"), facts->pages);
    int64_t lengths[NAMED_AXES] = {count_or(FACT("frames"), 1), count_or(FACT("channels"), 1),
                                   count_or(FACT("slices"), 1)};
    if (lengths[OF_TIME] == 1 && lengths[OF_CHANNEL] == 1 && lengths[OF_Z] == 1) lengths[OF_Z] = images;
    const int64_t planes = set_named_axes(lengths, "CZT", layout);
    if (facts->pages == 1 && planes > 1) layout->contiguous_pages = planes - 1;
    if (planes < 0 || planes != images || (facts->pages > 1 && planes != facts->pages))
        return FAIL(error,
                    "its ImageJ header claims %" PRId64 " images, as %" PRId64 " frames of %" PRId64
                    " slices of %" PRId64 " channels, and it has %" PRId64
                    " pages; it is truncated, or its header is wrong",
                    images, lengths[OF_TIME], lengths[OF_Z], lengths[OF_CHANNEL], facts->pages);
    const char *unit = FACT("unit");
    if (unit && facts->x_resolution > 0 && facts->y_resolution > 0) {
        layout->x = even_axis(1 / facts->x_resolution, unit, arena);
        layout->y = even_axis(1 / facts->y_resolution, first_of(FACT("yunit"), unit), arena);
    }
    layout->axes[OF_Z].even = even_axis(number_or(FACT("spacing"), 1), first_of(FACT("zunit"), unit), arena);
    layout->axes[OF_TIME].even = even_axis(number_or(FACT("finterval"), 0), first_of(FACT("tunit"), "s"), arena);
    // A straight line as the calibration is how ImageJ stores signed 16-bit pixels.
    if (number_or(FACT("cf"), -1) == 0)
        layout->offset = number_or(FACT("c0"), 0), layout->scale = number_or(FACT("c1"), 1);
    return true;
#undef FACT
}

typedef struct {
    const TiffFacts *facts;
    Arena *arena;
    TiffLayout *layout;
    int images;
    int64_t planes; // of the first image, or -1 if its sizes are impossible
    bool is_misplaced;
} OmeReader;

static const char *attribute(const XML_Char **attributes, const char *name) {
    while (*attributes && strcmp(*attributes, name) != 0) attributes += 2;
    return *attributes ? attributes[1] : NULL;
}

static EvenAxis ome_spacing(const XML_Char **attributes, const char *name, const char *unit, Arena *arena) {
    Label unit_name = {""};
    text_append(unit_name.text, sizeof unit_name, "%sUnit", name);
    return even_axis(number_or(attribute(attributes, name), 0), first_of(attribute(attributes, unit_name.text), unit),
                     arena);
}

static void read_pixels(OmeReader *reader, const XML_Char **attributes) {
    TiffLayout *layout = reader->layout;
    const char *order = first_of(attribute(attributes, "DimensionOrder"), "");
    const int64_t channels = count_or(attribute(attributes, "SizeC"), 1), colours = reader->facts->colours;
    const int64_t lengths[NAMED_AXES] = {count_or(attribute(attributes, "SizeT"), 1),
                                         channels % colours == 0 ? channels / colours : channels,
                                         count_or(attribute(attributes, "SizeZ"), 1)};
    const bool is_order = strlen(order) == 5 && text_starts_with(order, "XY") && strchr(order, 'T') &&
                          strchr(order, 'C') && strchr(order, 'Z');
    reader->planes = is_order ? set_named_axes(lengths, order + 2, layout) : -1;
    layout->x = ome_spacing(attributes, "PhysicalSizeX", "um", reader->arena);
    layout->y = ome_spacing(attributes, "PhysicalSizeY", "um", reader->arena);
    layout->axes[OF_Z].even = ome_spacing(attributes, "PhysicalSizeZ", "um", reader->arena);
    layout->axes[OF_TIME].even = ome_spacing(attributes, "TimeIncrement", "s", reader->arena);
}

// Says that some planes, from a given one, are the pages from a given one. An entry is a page's number plus 1.
static void read_tiff_data(OmeReader *reader, const XML_Char **attributes) {
    static const char *const firsts[NAMED_AXES] = {"FirstT", "FirstC", "FirstZ"};
    TiffLayout *layout = reader->layout;
    if (!layout->page_of_plane) layout->page_of_plane = ARENA_NEW(reader->arena, int64_t, reader->planes);
    int64_t plane = 0;
    for (int axis = 0; axis < NAMED_AXES; axis++) {
        const int64_t first = count_or(attribute(attributes, firsts[axis]), 0);
        reader->is_misplaced |= first < 0 || first >= layout->axes[axis].length;
        plane += first * layout->axes[axis].stride;
    }
    const int64_t page = count_or(attribute(attributes, "IFD"), 0),
                  count = count_or(attribute(attributes, "PlaneCount"),
                                   attribute(attributes, "IFD") ? 1 : reader->planes - plane);
    reader->is_misplaced |= page < 0 || count < 0 || page + count > reader->planes || plane + count > reader->planes;
    for (int64_t k = 0; layout->page_of_plane && !reader->is_misplaced && k < count; k++) {
        reader->is_misplaced |= layout->page_of_plane[plane + k] != 0;
        layout->page_of_plane[plane + k] = page + k + 1;
    }
}

static void XMLCALL start_element(void *opaque, const XML_Char *name, const XML_Char **attributes) {
    OmeReader *reader = opaque;
    const char *colon = strrchr(name, ':');
    if (colon) name = colon + 1;
    if (strcmp(name, "Pixels") == 0 && reader->images++ == 0) read_pixels(reader, attributes);
    if (strcmp(name, "TiffData") == 0 && reader->images == 1 && reader->planes == reader->facts->pages)
        read_tiff_data(reader, attributes);
}

static bool read_ome(const TiffFacts *facts, Arena *arena, TiffLayout *layout, Error *error) {
    OmeReader reader = {.facts = facts, .arena = arena, .layout = layout};
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser) return FAIL(error, "out of host memory");
    XML_SetUserData(parser, &reader);
    XML_SetStartElementHandler(parser, start_element);
    const bool ok =
        XML_Parse(parser, facts->description, (int)strnlen(facts->description, INT32_MAX), true) == XML_STATUS_OK ||
        FAIL(error, "its OME header is damaged (%s)", XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    if (!ok) return false;
#define AS_ONE "write one image to one file, as with `bfconvert -series 0 IN OUT.ome.tif`"
    if (reader.images != 1) return FAIL(error, "its OME header describes %d images; " AS_ONE, reader.images);
    if (reader.planes < 0) return FAIL(error, "its OME header has impossible sizes, or no DimensionOrder");
    if (reader.planes != facts->pages)
        return FAIL(error,
                    "its OME header claims %" PRId64 " planes, and it has %" PRId64
                    " pages; it is truncated, or if it is one of several files, " AS_ONE,
                    reader.planes, facts->pages);
    for (int64_t k = 0; layout->page_of_plane && k < reader.planes; k++)
        reader.is_misplaced |= layout->page_of_plane[k]-- == 0;
    return !reader.is_misplaced || FAIL(error, "its OME header does not give each plane one of its pages; " AS_ONE);
#undef AS_ONE
}

// tifffile writes {"shape": [...]}, and sometimes "axes". A shape that does not suit the pages is passed over, as it is
// by tifffile itself.
static void read_shape(const TiffFacts *facts, TiffLayout *layout) {
    const char *shape = strstr(facts->description, "\"shape\": ["), *next = shape ? strchr(shape, '[') : NULL,
               *letters = strstr(facts->description, "\"axes\": \"");
    const int64_t of_page = (facts->colours > 1) + 2;
    int64_t lengths[MAX_FILE_AXES], count = 0, planes = 1;
    for (char *end = NULL; next && (*next == '[' || *next == ',') && count < MAX_FILE_AXES; next = end)
        lengths[count++] = strtoll(next + 1, &end, 10);
    if (count <= of_page || count - of_page > MAX_PAGE_AXES) return;
    if (letters) letters += strlen("\"axes\": \"");
    TiffLayout shaped = *layout;
    shaped.rank = (int)(count - of_page);
    for (int axis = shaped.rank - 1; axis >= 0; planes *= lengths[axis--]) {
        if (lengths[axis] < 1 || lengths[axis] > facts->pages / planes) return;
        const char *letter =
            letters && (int64_t)strcspn(letters, "\"") == count ? strchr(axis_letters, letters[axis]) : NULL;
        shaped.axes[axis] = (PageAxis){
            .name = letter ? axis_names[letter - axis_letters] : NULL, .length = lengths[axis], .stride = planes};
    }
    for (int axis = 1; axis < shaped.rank; axis++) { // channels go before z
        const PageAxis later = shaped.axes[axis];
        if (later.name == axis_names[OF_CHANNEL] && shaped.axes[axis - 1].name == axis_names[OF_Z])
            shaped.axes[axis] = shaped.axes[axis - 1], shaped.axes[axis - 1] = later;
    }
    if (planes == facts->pages) *layout = shaped;
}

bool find_tiff_layout(const TiffFacts *facts, Arena *arena, TiffLayout *layout, Error *error) {
    const char *description = first_of(facts->description, "");
    *layout =
        (TiffLayout){.rank = 1, .axes = {{.name = axis_names[OF_Z], .length = facts->pages, .stride = 1}}, .scale = 1};
    // Dots per inch are nearly always a program's default, and say nothing of the sample.
    if (facts->is_in_centimetres && facts->x_resolution > 0 && facts->y_resolution > 0) {
        layout->x = even_axis(1 / facts->x_resolution, "cm", arena);
        layout->y = even_axis(1 / facts->y_resolution, "cm", arena);
    }
    if (description[0] == '{') read_shape(facts, layout);
    const bool is_ome = description[0] == '<' && strstr(description, "openmicroscopy.org/");
    return (!text_starts_with(description, "ImageJ=") || read_imagej(facts, arena, layout, error)) &&
           (!is_ome || read_ome(facts, arena, layout, error)) && arena_ok(arena, error);
}
