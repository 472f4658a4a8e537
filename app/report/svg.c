#include "app/report/svg.h"

#include "kernels/runtime/basics.h"
#include <string.h>

enum { TICK_LENGTH = 4, BOTTOM_DEPTH = 40 };

#define BOLD_WIDTH 1.17 // of the title's letters, over the plain ones

void svg_begin(FILE *out, double width, double height, const char *title) {
    markup(out,
           "<svg xmlns='http://www.w3.org/2000/svg' xmlns:xlink='http://www.w3.org/1999/xlink' width='%.0f' "
           "height='%.0f' viewBox='0 0 %.0f %.0f' font-family='Helvetica, Arial, sans-serif' font-size='12' "
           "fill='#1a1a1a' role='img'><title>%s</title><rect width='100%%' height='100%%' fill='#fff'/>\n",
           width, height, width, height, title);
}

void svg_end(FILE *out) { fputs("</svg>\n", out); }

// The character that a superscript stands for, or NULL. Few fonts have them all, so they are drawn as raised text.
static const char *lowered(uint32_t code) {
    static const uint32_t codes[] = {0x2070, 0xB9, 0xB2, 0xB3, 0x2074, 0x2075, 0x2076, 0x2077, 0x2078, 0x2079, 0x207B};
    static const char *const plain[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "−"};
    for (int k = 0; code > 0x7F && k < COUNT_OF(codes); k++) {
        if (code == codes[k]) return plain[k];
    }
    return NULL;
}

// A character's width, roughly as in Helvetica at 12 pixels.
static double character_width(uint32_t code) {
    if (code > 0x7F) return lowered(code) ? 5 : code >= 0x2E80 ? 13 : 7.5;
    return strchr(" .,:;'!|()[]/-fijlrtI", (int)code) ? 3.6
           : strchr("mwMW@%", (int)code)              ? 11
           : code >= 'A' && code <= 'Z'               ? 8.6
                                                      : 6.7;
}

// The bytes of the longest start that fits in `room`.
static size_t fitting_bytes(const char *text, double room, double *width) {
    size_t at = 0;
    for (*width = 0; text[at];) {
        uint32_t code = 0;
        const size_t length = next_character(text + at, &code);
        if (*width + character_width(code) > room) break;
        *width += character_width(code);
        at += length;
    }
    return at;
}

double svg_text_width(const char *text) {
    double width = 0;
    fitting_bytes(text, INFINITY, &width);
    return width;
}

static void put_characters(FILE *out, const char *text, size_t bytes) {
    bool is_raised = false;
    for (size_t at = 0; at < bytes;) {
        uint32_t code = 0;
        const size_t length = next_character(text + at, &code);
        const char *plain = lowered(code);
        if (plain && !is_raised) fputs("<tspan baseline-shift='4' font-size='9'>", out);
        if (!plain && is_raised) fputs("</tspan>", out);
        is_raised = plain;
        markup_text(out, plain ? plain : text + at, plain ? strlen(plain) : length);
        at += length;
    }
    if (is_raised) fputs("</tspan>", out);
}

static void put_fitted(FILE *out, const char *text, double room) {
    const double whole = svg_text_width(text), half = room / 2 - 10;
    double width = 0;
    if (whole > room + 0.5) {
        put_characters(out, text, fitting_bytes(text, half, &width));
        fputs("…", out);
        text += fitting_bytes(text, whole - half, &width);
    }
    put_characters(out, text, strlen(text));
    fputs("</text>\n", out);
}

void svg_text(FILE *out, double x, double y, const char *attributes, double room, const char *text) {
    fprintf(out, "<text x='%.0f' y='%.0f'%s>", x, y, attributes);
    put_fitted(out, text, room);
}

void svg_upright_text(FILE *out, double x, double y, double room, const char *text) {
    fprintf(out, "<text transform='translate(%.0f %.0f) rotate(-90)'" SVG_CENTRED ">", x, y);
    put_fitted(out, text, room);
}

static double put_lines(FILE *out, double top, double room, const char *attributes, const char *text) {
    double height = 0, width = 0;
    while (text && *text) {
        size_t bytes = fitting_bytes(text, room, &width);
        const char *space = text[bytes] ? memrchr(text, ' ', bytes + 1) : NULL;
        if (space) bytes = (size_t)(space - text) + 1;
        height += SVG_LINE;
        if (out) {
            fprintf(out, "<text x='%d' y='%.0f'%s>", SVG_MARGIN, top + height - 3, attributes);
            put_characters(out, text, bytes);
            fputs("</text>\n", out);
        }
        text += bytes;
    }
    return height;
}

double svg_title(FILE *out, double top, double width, const char *text) {
    return put_lines(out, top, (width - 2 * SVG_MARGIN) / BOLD_WIDTH, " font-size='13' font-weight='bold'", text);
}

double svg_footnote(FILE *out, double top, double width, const char *text) {
    return put_lines(out, top, (width - 2 * SVG_MARGIN) * 12 / 11, " font-size='11' fill='#555'", text);
}

void svg_frame(FILE *out, Frame frame) {
    fprintf(out, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='none' stroke='#333'/>\n", frame.left,
            frame.top, frame.right - frame.left, frame.bottom - frame.top);
}

static double widest_label(const Tick *ticks, int count) {
    double widest = 0;
    for (int k = 0; k < count; k++) widest = fmax(widest, svg_text_width(ticks[k].label.text));
    return widest;
}

static int ticks_on(const Scale *scale, Side side, Tick ticks[MAX_TICKS]) {
    const int count = scale_ticks(scale, side == SIDE_BOTTOM ? 52 : 38, ticks);
    const double needed = 1.3 * widest_label(ticks, count) + 12;
    return side == SIDE_BOTTOM && needed > 52 ? scale_ticks(scale, needed, ticks) : count;
}

double svg_axis_depth(const Scale *scale, Side side) {
    Tick ticks[MAX_TICKS];
    return side == SIDE_BOTTOM ? BOTTOM_DEPTH : ceil(widest_label(ticks, ticks_on(scale, side, ticks))) + 28;
}

// Each line starts on the frame's side, and goes `length` inwards.
static void put_across(FILE *out, Frame frame, Side side, double place, double length) {
    if (side == SIDE_BOTTOM) fprintf(out, "M%.1f %.1fv%.0f", place, frame.bottom, -length);
    if (side == SIDE_LEFT) fprintf(out, "M%.1f %.1fh%.0f", frame.left, place, length);
    if (side == SIDE_RIGHT) fprintf(out, "M%.1f %.1fh%.0f", frame.right, place, -length);
}

void svg_axis(FILE *out, Frame frame, const Scale *scale, Side side, bool has_grid, const char *label) {
    Tick ticks[MAX_TICKS];
    const int count = ticks_on(scale, side, ticks);
    const double width = frame.right - frame.left, height = frame.bottom - frame.top;
    if (has_grid) {
        fputs("<path stroke='#e4e4e4' d='", out);
        for (const Tick *tick = ticks; tick < ticks + count; tick++) {
            if (tick->label.text[0])
                put_across(out, frame, side, scale_place(scale, tick->value), side == SIDE_BOTTOM ? height : width);
        }
        fputs("'/>\n", out);
    }
    fputs("<path stroke='#333' d='", out);
    for (const Tick *tick = ticks; tick < ticks + count; tick++)
        put_across(out, frame, side, scale_place(scale, tick->value), -TICK_LENGTH / (tick->label.text[0] ? 1.0 : 2));
    fputs("'/>\n", out);
    for (const Tick *tick = ticks; tick < ticks + count; tick++) {
        const double place = scale_place(scale, tick->value);
        const char *text = tick->label.text;
        if (text[0] && side == SIDE_BOTTOM) svg_text(out, place, frame.bottom + 18, SVG_CENTRED, INFINITY, text);
        if (text[0] && side == SIDE_LEFT) svg_text(out, frame.left - 7, place + 4, SVG_RIGHT, INFINITY, text);
        if (text[0] && side == SIDE_RIGHT) svg_text(out, frame.right + 7, place + 4, "", INFINITY, text);
    }
    const double depth = svg_axis_depth(scale, side);
    if (side == SIDE_BOTTOM) {
        svg_text(out, frame.left + width / 2, frame.bottom + depth - 4, SVG_CENTRED, width + 60, label);
    } else {
        svg_upright_text(out, side == SIDE_LEFT ? frame.left - depth + 11 : frame.right + depth - 3,
                         frame.top + height / 2, height + 50, label);
    }
}
