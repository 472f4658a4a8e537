// The world coordinates are those of the FITS standard, version 4, section 8, with the SIP convention for distortion
// and IRAF's for physical pixels.
#include "solvers/io/arrays/header_cards.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/text/text.h"
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// A header may have a primary description of its coordinates, and others with a letter at the end of their keywords.
enum { KEYWORD_BYTES = 8, VALUE_AT = 10, DESCRIPTIONS = 27, MAX_MAPPED_AXES = 9 };

typedef struct {
    Label stem;      // the letters before the first digit, as "CRPIX", "PC" or "A_"
    int numbers[2];  // as in PC1_2; -1 where there is none
    int description; // 0 for the primary one
} Keyword;

// Which keywords one description has. The masks have a bit for each axis.
typedef struct {
    unsigned named, with_crpix, with_cdelt, with_diagonal;
    bool has_pc, has_cd;
} Description;

typedef struct {
    int count;
    const PixelMap *maps;
    Description descriptions[DESCRIPTIONS];
    char *out;
} Mapping;

static Keyword keyword_of(const char *card) {
    Keyword key = {.numbers = {-1, -1}};
    const char *c = card, *end = card + KEYWORD_BYTES;
    while (c < end && *c != ' ' && !isdigit((unsigned char)*c)) c++;
    memcpy(key.stem.text, card, (size_t)(c - card));
    for (int k = 0; k < 2 && c < end && isdigit((unsigned char)*c); k++) {
        for (key.numbers[k] = 0; c < end && isdigit((unsigned char)*c); c++)
            key.numbers[k] = 10 * key.numbers[k] + *c - '0';
        c += c < end && *c == '_';
    }
    if (c < end && *c >= 'A' && *c <= 'Z') key.description = 1 + *c++ - 'A';
    if (c < end && *c != ' ') key.stem = (Label){""};
    return key;
}

static bool is_called(const Keyword *key, const char *stem) { return strcmp(key->stem.text, stem) == 0; }

static bool names_axis(const Keyword *key) {
    return is_called(key, "CTYPE") || is_called(key, "CRVAL") || is_called(key, "CDELT");
}

static PixelMap map_of(const Mapping *mapping, int number) {
    return number >= 1 && number <= mapping->count ? mapping->maps[number - 1] : (PixelMap){.step = 1};
}

static void take_stock(const char *card, Mapping *mapping) {
    const Keyword key = keyword_of(card);
    Description *description = &mapping->descriptions[key.description];
    if (key.numbers[0] < 1 || key.numbers[0] > MAX_MAPPED_AXES) return;
    const unsigned bit = 1U << key.numbers[0];
    if (names_axis(&key)) description->named |= bit;
    if (is_called(&key, "CRPIX")) description->with_crpix |= bit;
    if (is_called(&key, "CDELT")) description->with_cdelt |= bit;
    if (is_called(&key, "PC") && key.numbers[0] == key.numbers[1]) description->with_diagonal |= bit;
    description->has_pc |= is_called(&key, "PC") && key.numbers[1] > 0;
    description->has_cd |= is_called(&key, "CD") && key.numbers[1] > 0;
}

// FITS counts pixels from 1.
static double mapped_pixel(PixelMap map, double pixel) { return (pixel - 1 - map.origin) / map.step + 1; }

static double mapped_value(const Mapping *mapping, const Keyword *key, double value) {
    const Description *description = &mapping->descriptions[key->description];
    const PixelMap first = map_of(mapping, key->numbers[0]), x = map_of(mapping, 1), y = map_of(mapping, 2);
    if (is_called(key, "CRPIX") || is_called(key, "LTV"))
        return first.origin == 0 && first.step == 1 ? value : mapped_pixel(first, value);
    if (is_called(key, "CNPIX")) return value + first.origin;
    if (is_called(key, "LTM")) return value / first.step;
    if (is_called(key, "CDELT")) return description->has_pc ? value : value * first.step;
    if (is_called(key, "CD") || is_called(key, "PC")) return value * map_of(mapping, key->numbers[1]).step;
    const bool is_along_x = is_called(key, "A_") || is_called(key, "AP_");
    if (key->numbers[1] < 0 || !(is_along_x || is_called(key, "B_") || is_called(key, "BP_"))) return value;
    return value * pow(x.step, key->numbers[0]) * pow(y.step, key->numbers[1]) / (is_along_x ? x : y).step;
}

// The comment stays as far as there is room.
static void put_number(Mapping *mapping, const char *name, double value, const char *comment, int comment_bytes) {
    Label number = format_real(value), card = {""};
    for (char *c = number.text; *c; c++) *c = (char)toupper((unsigned char)*c);
    text_append(card.text, sizeof card, "%-8.8s= %20s %.*s", name, number.text, comment_bytes, comment);
    mapping->out += snprintf(mapping->out, FITS_CARD_BYTES + 1, "%-80.80s", card.text);
}

static const char *end_of_value(const char *card) {
    const char *slash = memchr(card + VALUE_AT, '/', FITS_CARD_BYTES - VALUE_AT);
    return slash ? slash : card + FITS_CARD_BYTES;
}

static bool read_number(const char *card, double *value) {
    const char *start = card + VALUE_AT, *end = end_of_value(card);
    while (start < end && *start == ' ') start++;
    Label text = {""};
    for (size_t k = 0; start + k < end && start[k] != ' '; k++) text.text[k] = start[k];
    return card[KEYWORD_BYTES] == '=' && parse_real(text.text, value);
}

static void put_card(const char *card, Mapping *mapping) {
    const Keyword key = keyword_of(card);
    const char *end = end_of_value(card);
    double value = 0;
    const bool is_number = read_number(card, &value);
    const double mapped = is_number ? mapped_value(mapping, &key, value) : value;
    if (mapped != value && isfinite(mapped)) {
        put_number(mapping, card, mapped, end, (int)(card + FITS_CARD_BYTES - end));
    } else {
        mapping->out = mempcpy(mapping->out, card, FITS_CARD_BYTES);
    }
}

// A keyword that is left out has a default, which has to change too.
static void put_defaults(Mapping *mapping, int which) {
    const Description *description = &mapping->descriptions[which];
    const char letter[2] = {(char)(which > 0 ? 'A' + which - 1 : 0), '\0'};
    for (int number = 1; number <= mapping->count; number++) {
        const PixelMap map = map_of(mapping, number);
        const unsigned bit = 1U << number;
        Label name;
        if (!(description->named & bit)) continue;
        snprintf(name.text, sizeof name, "CRPIX%d%s", number, letter);
        if (!(description->with_crpix & bit) && mapped_pixel(map, 0) != 0)
            put_number(mapping, name.text, mapped_pixel(map, 0), "", 0);
        if (map.step == 1 || description->has_cd ||
            ((description->has_pc ? description->with_diagonal : description->with_cdelt) & bit))
            continue;
        if (description->has_pc) snprintf(name.text, sizeof name, "PC%d_%d%s", number, number, letter);
        if (!description->has_pc) snprintf(name.text, sizeof name, "CDELT%d%s", number, letter);
        put_number(mapping, name.text, map.step, "", 0);
    }
}

// Sections of the detector no longer apply to an image whose pixels have moved.
static bool is_section(const char *card) {
    return text_starts_with(card, "DATASEC ") || text_starts_with(card, "TRIMSEC ") ||
           text_starts_with(card, "BIASSEC ");
}

static bool moves_pixels(const Mapping *mapping) {
    const PixelMap x = map_of(mapping, 1), y = map_of(mapping, 2);
    return x.origin != 0 || y.origin != 0 || x.step != 1 || y.step != 1;
}

const char *map_fits_headers(const char *headers, int count, const PixelMap maps[], Arena *arena) {
    const char *end = headers + strlen(headers) / FITS_CARD_BYTES * FITS_CARD_BYTES;
    int64_t bytes = end - headers + 1;
    for (const char *card = headers; card < end; card += FITS_CARD_BYTES) { // each may call for two defaults
        const Keyword key = keyword_of(card);
        if (names_axis(&key)) bytes += 2 * FITS_CARD_BYTES;
    }
    char *mapped = ARENA_NEW(arena, char, bytes);
    Mapping mapping = {.count = (int)min_int64(count, MAX_MAPPED_AXES), .maps = maps, .out = mapped};
    for (const char *header = headers, *card = headers; mapped && card < end; card += FITS_CARD_BYTES) {
        take_stock(card, &mapping);
        if (strncmp(card, FITS_END_CARD, FITS_CARD_BYTES) != 0) continue;
        for (; header < card; header += FITS_CARD_BYTES) {
            if (!is_section(header) || !moves_pixels(&mapping)) put_card(header, &mapping);
        }
        for (int which = 0; which < DESCRIPTIONS; which++) put_defaults(&mapping, which);
        mapping.out = mempcpy(mapping.out, card, FITS_CARD_BYTES);
        memset(mapping.descriptions, 0, sizeof mapping.descriptions);
        header = card + FITS_CARD_BYTES;
    }
    return mapped;
}

// The first word of a string, if it has one.
static void read_word(const char *card, Label *word) {
    const char *end = card + FITS_CARD_BYTES, *quote = memchr(card, '\'', FITS_CARD_BYTES);
    int length = 0;
    while (quote && quote + 1 + length < end && !strchr("' ", quote[1 + length])) length++;
    if (length > 0) snprintf(word->text, sizeof word->text, "%.*s", length, quote + 1);
}

double fits_pixel_size(const char *headers, int number, Label *unit) {
    double cdelt[MAX_MAPPED_AXES + 1], pc[MAX_MAPPED_AXES + 1], by_cd = 0, by_pc = 0;
    for (int world = 0; world <= MAX_MAPPED_AXES; world++) cdelt[world] = 1, pc[world] = world == number;
    *unit = (Label){""};
    for (const char *card = headers; *card && strncmp(card, FITS_END_CARD, KEYWORD_BYTES) != 0;
         card += FITS_CARD_BYTES) {
        const Keyword key = keyword_of(card);
        const int world = key.numbers[0];
        if (key.description != 0 || world < 1 || world > MAX_MAPPED_AXES) continue;
        if (is_called(&key, "CUNIT") && world == number) read_word(card, unit);
        double value = 0;
        if (!read_number(card, &value)) continue;
        if (is_called(&key, "CDELT")) cdelt[world] = value;
        if (is_called(&key, "PC") && key.numbers[1] == number) pc[world] = value;
        if (is_called(&key, "CD") && key.numbers[1] == number) by_cd = hypot(by_cd, value);
    }
    for (int world = 1; world <= MAX_MAPPED_AXES; world++) by_pc = hypot(by_pc, cdelt[world] * pc[world]);
    const double size = by_cd > 0 ? by_cd : by_pc;
    if (strcmp(unit->text, "mas") == 0) *unit = (Label){"milliarcsec"};
    if (unit->text[0] && strcmp(unit->text, "deg") != 0) return size;
    *unit = (Label){"degree"};
    return size == 1 ? 0 : size;
}
