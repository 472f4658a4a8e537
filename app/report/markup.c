#include "app/report/markup.h"

#include <stdarg.h>
#include <string.h>

enum { REPLACEMENT = 0xFFFD };

size_t next_character(const char *text, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char lead = (unsigned char)text[0];
    const size_t length = lead < 0xC0 || lead >= 0xF8 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    *code = lead < 0x80 ? lead : REPLACEMENT;
    if (length == 1) return 1;
    uint32_t value = lead & (0x7FU >> length);
    for (size_t k = 1; k < length; k++) {
        if (((unsigned char)text[k] & 0xC0) != 0x80) return 1;
        value = value << 6 | ((unsigned char)text[k] & 0x3FU);
    }
    if (value >= least[length] && value <= 0x10FFFF && (value < 0xD800 || value > 0xDFFF)) *code = value;
    return length;
}

static const char *substitute_for(uint32_t code) {
    switch (code) {
    case '&': return "&amp;";
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '"': return "&quot;";
    case '\'': return "&#39;";
    case '\n':
    case '\t': return NULL;
    default: break;
    }
    const bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0),
               sets_direction = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return is_control || sets_direction || (code >= REPLACEMENT && code <= 0xFFFF) ? "\uFFFD" : NULL;
}

void markup_text(FILE *out, const char *text, size_t bytes) {
    size_t written = 0, at = 0;
    while (at < bytes) {
        uint32_t code = 0;
        const size_t length = next_character(text + at, &code);
        const char *substitute = substitute_for(code);
        if (substitute) {
            fwrite(text + written, 1, at - written, out);
            fputs(substitute, out);
            written = at + length;
        }
        at += length;
    }
    fwrite(text + written, 1, at - written, out);
}

void markup(FILE *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (const char *rest = format; *rest;) {
        const size_t plain = strcspn(rest, "%");
        fwrite(rest, 1, plain, out);
        rest += plain;
        if (!*rest) break;
        char conversion[16] = "";
        const size_t length = 2 + strspn(rest + 1, "0123456789.+l");
        memcpy(conversion, rest, length < sizeof conversion ? length : 0);
        rest += length;
        if (rest[-1] == 's') {
            const char *text = va_arg(arguments, const char *);
            markup_text(out, text, strlen(text));
        } else if (rest[-1] == '%') {
            fputc('%', out);
        } else if (rest[-1] == 'd' && rest[-2] == 'l') {
            const int64_t value = va_arg(arguments, int64_t);
            fprintf(out, conversion, value);
        } else if (rest[-1] == 'd') {
            const int value = va_arg(arguments, int);
            fprintf(out, conversion, value);
        } else {
            const double value = va_arg(arguments, double);
            fprintf(out, conversion, value);
        }
    }
    va_end(arguments);
}
