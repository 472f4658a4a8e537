// What a job's card shows of its result: the most telling of its pictures, drawn small, and its key numbers.
#pragma once

#include "app/report/chart.h"
#include "app/report/raster.h"
#include "solvers/io/files.h"
#include <jansson.h>

// How much a picture tells of a run. The cover takes the first picture of the highest rank.
typedef enum {
    RANK_NONE,
    RANK_BLANK, // all of its values are the same
    RANK_CURVE,
    RANK_MAIN_CURVE,
    RANK_ANALYSIS,
    RANK_FIELD,
    RANK_MAIN_FIELD,
    RANK_PURPOSE // what such a run is made for
} PictureRank;

enum { MAX_KEY_NUMBERS = 4 };

typedef struct {
    Label name, unit;
    Label text;        // as it is shown
    double value;      // to sort by
    const char *doubt; // NULL, or why it should not be relied on; it outlives the cover
} KeyNumber;

// A zeroed one is empty.
typedef struct {
    PictureRank rank;
    char *svg;
    Path caption;
    KeyNumber numbers[MAX_KEY_NUMBERS];
    int number_count;
    Label extent;  // how far the run went, as "to 900 s"
    Error failure; // has a message if a picture could not be drawn
} Cover;

void cover_offer_chart(Cover *cover, PictureRank rank, const Chart *chart);
void cover_offer_raster(Cover *cover, PictureRank rank, const Raster *raster);

// A full cover ignores it. Without a text, the value is shown to four digits.
void cover_add_number(Cover *cover, KeyNumber number);

// An object with `svg`, `caption`, `extent`, and `numbers`, which has each one's `text`, `value`, `unit` and `doubt` by
// its name. NULL if memory runs out.
json_t *cover_json(const Cover *cover);

void cover_free(Cover *cover);
