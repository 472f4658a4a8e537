// The part of an image's header that goes with its values into a result.
#include "solvers/io/arrays/array_fits_library.h"

#include "kernels/runtime/basics.h"
#include "solvers/io/arrays/header_cards.h"
#include "solvers/io/text/text.h"
#include <string.h>

enum { MAX_CARDS = 100000 };

typedef struct {
    char *start, *end;
    bool has_lookup_tables;
} Header;

static bool starts_with_any(const char *card, const char *const *starts) {
    while (*starts && !text_starts_with(card, *starts)) starts++;
    return *starts;
}

// These point to other extensions, without which no program could read the coordinates at all.
static bool is_of_lookup_table(const char *card) {
    return starts_with_any(card, CHOICES("CPDIS", "CPERR", "D2IM", "DP1 ", "DP2 ", "AXISCORR"));
}

// The others say how the values were stored, and what range they had. The unit is kept apart.
static bool is_passed_on(char *card) {
    const int kind = fits_get_keyclass(card);
    const bool is_of_storage = kind <= TYP_DISP_KEY || kind == TYP_HDUID_KEY || kind == TYP_CKSUM_KEY;
    return !is_of_storage &&
           !starts_with_any(card, CHOICES("INHERIT ", "NEXTEND ", "ZDITHER0", "ZQUANTIZ", "ZBLANK  "));
}

// Commentary may repeat, and an inherited keyword yields to the image's own.
static bool is_shadowed(const Header *header, const char *own_end, const char *card) {
    if (card[8] != '=') return false;
    for (const char *own = header->start; own < own_end; own += FITS_CARD_BYTES) {
        if (strncmp(own, card, 8) == 0) return true;
    }
    return false;
}

static void copy_cards(fitsfile *file, int count, Header *header, int *status) {
    const char *own_end = header->end;
    bool is_kept = false; // a long text goes on in CONTINUE cards
    for (int number = 1; number <= count; number++) {
        char card[FLEN_CARD + FITS_CARD_BYTES] = "";
        if (fits_read_record(file, number, card, status) != 0) return;
        for (int k = 0; k < FITS_CARD_BYTES; k++) card[k] = (char)(card[k] >= ' ' && card[k] <= '~' ? card[k] : ' ');
        header->has_lookup_tables |= is_of_lookup_table(card);
        if (!text_starts_with(card, "CONTINUE"))
            is_kept = is_passed_on(card) && !is_of_lookup_table(card) && !is_shadowed(header, own_end, card);
        if (is_kept) header->end = mempcpy(header->end, card, FITS_CARD_BYTES);
    }
}

const char *keep_header(fitsfile *file, const Setting *group, Arena *arena, Error *error) {
    int status = 0, number = 0, own = 0, inherited = 0;
    fits_get_hdu_num(file, &number);
    fits_get_hdrspace(file, &own, NULL, &status);
    const bool inherits = number > 1 && strcmp(text_card(file, "INHERIT").text, "T") == 0;
    if (inherits) {
        fits_movabs_hdu(file, 1, NULL, &status);
        fits_get_hdrspace(file, &inherited, NULL, &status);
        fits_movabs_hdu(file, number, NULL, &status);
    }
    if ((int64_t)own + inherited > MAX_CARDS) {
        error_set(error, "its header has over %d cards", MAX_CARDS);
        return NULL;
    }
    Header header = {.start = ARENA_NEW(arena, char, ((int64_t)own + inherited + 1) * FITS_CARD_BYTES + 1)};
    if (!arena_ok(arena, error)) return NULL;
    header.end = header.start;
    copy_cards(file, own, &header, &status);
    if (inherits) {
        fits_movabs_hdu(file, 1, NULL, &status);
        copy_cards(file, inherited, &header, &status);
        fits_movabs_hdu(file, number, NULL, &status);
    }
    memcpy(header.end, FITS_END_CARD, FITS_CARD_BYTES);
    if (header.has_lookup_tables)
        setting_reading(group, "%s: its world coordinates are passed on without their lookup tables of distortion",
                        group->name);
    return fits_ok(status, "read", error) ? header.start : NULL;
}
