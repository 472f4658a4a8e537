// What all drawings share: the sheet, text and axes. Places are in pixels from the top left corner. Styles are
// attributes, which every editor of SVG reads.
#pragma once

#include "app/report/markup.h"
#include "app/report/scale.h"

enum { SVG_MARGIN = 10, SVG_LINE = 15 };

// The sheet of a picture on a job's card.
enum { THUMBNAIL_WIDTH = 340, THUMBNAIL_HEIGHT = 216 };

void svg_begin(FILE *out, double width, double height, const char *title);
void svg_end(FILE *out);

// An estimate, since the reader's fonts are not known.
double svg_text_width(const char *text);

#define SVG_CENTRED " text-anchor='middle'"
#define SVG_RIGHT " text-anchor='end'"

// `attributes` is markup. Text that is wider than `room` loses its middle.
void svg_text(FILE *out, double x, double y, const char *attributes, double room, const char *text);

// Reads upwards, and is centred on the place.
void svg_upright_text(FILE *out, double x, double y, double room, const char *text);

// Both break the text into lines under `top`, and return the height that those take. With `out` NULL they only measure.
double svg_title(FILE *out, double top, double width, const char *text);
double svg_footnote(FILE *out, double top, double width, const char *text);

typedef struct {
    double left, top, right, bottom;
} Frame;

void svg_frame(FILE *out, Frame frame);

typedef enum { SIDE_BOTTOM, SIDE_LEFT, SIDE_RIGHT } Side;

// How far an axis reaches out from its frame, with its ticks' labels and its own. The bottom needs no scale.
double svg_axis_depth(const Scale *scale, Side side);
void svg_axis(FILE *out, Frame frame, const Scale *scale, Side side, bool has_grid, const char *label);
