#include "app/report/scale.h"

#include "solvers/io/text/text.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_DRAWN 1e280
#define NARROWEST_SPAN 1e-13 // of the values' size; ticks any closer would have the same label

bool is_drawable(double value, bool is_log) {
    return fabs(value) < LARGEST_DRAWN && (!is_log || value > 1 / LARGEST_DRAWN);
}

void span_include(Span *span, double value, bool is_log) {
    if (is_drawable(value, is_log)) *span = (Span){fmin(span->least, value), fmax(span->most, value)};
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_values(double *values, size_t count) { qsort(values, count, sizeof *values, by_value); }

Scale scale_over(Span span, bool is_log, double margin, double from, double to) {
    if (!(span.least <= span.most)) span = (Span){1, 1};
    if (is_log) {
        const double factor = fmax(pow(fmin(span.most / span.least, 1e100), margin), 1.15);
        return (Scale){{span.least / factor, span.most * factor}, true, from, to};
    }
    const double size = fmax(fabs(span.least), fabs(span.most)), width = span.most - span.least;
    const double added = size < 1 / LARGEST_DRAWN ? 1 : width > NARROWEST_SPAN * size ? margin * width : 0.1 * size;
    return (Scale){{span.least - (span.least == 0 && width > 0 ? 0 : added), span.most + added}, false, from, to};
}

double scale_place(const Scale *scale, double value) {
    const Span span = scale->span;
    const double share = scale->is_log ? (log(value) - log(span.least)) / (log(span.most) - log(span.least))
                                       : (value - span.least) / (span.most - span.least);
    return scale->from + share * (scale->to - scale->from);
}

Label raise_exponents(const char *unit) {
    static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    Label label = {""};
    bool follows_name = false;
    for (const char *c = unit; *c; c++) {
        const bool is_digit = *c >= '0' && *c <= '9', is_minus = *c == '-' && isdigit((unsigned char)c[1]);
        if (follows_name && (is_digit || is_minus)) {
            text_append(label.text, sizeof label, "%s", is_digit ? raised[*c - '0'] : "⁻");
        } else {
            if (*c != '^') text_append(label.text, sizeof label, "%c", *c);
            follows_name = isalpha((unsigned char)*c) || *c == '^';
        }
    }
    return label;
}

static int exponent_of(double value) { return (int)floor(log10(value) + 1e-14); }

// As a multiple of ten to the `exponent`, with the digits that tell it from a value `step` away.
static Label tick_label(double value, double step, int exponent, bool may_drop_one) {
    Label label = {""}, power;
    if (value == 0) return (Label){"0"};
    if (!may_drop_one || exponent == 0)
        text_append(label.text, sizeof label, "%s%.*f%s", value < 0 ? "−" : "",
                    (int)fmax(0, exponent - exponent_of(step)), fabs(value) / pow(10, exponent), exponent ? "×" : "");
    snprintf(power.text, sizeof power, "10^%d", exponent);
    if (exponent != 0) text_append(label.text, sizeof label, "%s", raise_exponents(power.text).text);
    return label;
}

static int even_ticks(Span span, double most_labels, Tick ticks[MAX_TICKS]) {
    const double size = fmax(fabs(span.least), fabs(span.most)), rough = (span.most - span.least) / most_labels,
                 decade = pow(10, floor(log10(rough)));
    const double step = decade * (rough <= 1.2 * decade ? 1 : rough <= 2.6 * decade ? 2 : rough <= 6 * decade ? 5 : 10);
    const double first = ceil(span.least / step - 1e-9);
    int count = 0;
    for (; count < MAX_TICKS && (first + count) * step <= span.most + 1e-9 * step; count++) {
        const double value = (first + count) * step;
        ticks[count] =
            (Tick){value, tick_label(value, step, size >= 1e6 || size < 1e-3 ? exponent_of(size) : 0, false)};
    }
    return count;
}

static int decade_ticks(Span span, double most_labels, Tick ticks[MAX_TICKS]) {
    const double low = log10(span.least), high = log10(span.most), decades = high - low;
    const int stride = (int)ceil(decades / most_labels);
    const bool has_exponent = span.most >= 1e6 || span.least < 1e-4, labels_between = 3 * decades <= most_labels;
    int count = 0;
    for (int exponent = (int)floor(low); exponent <= high; exponent++) {
        const double decade = pow(10, exponent);
        for (int digit = 1; digit <= (decades <= 8 ? 9 : 1) && count < MAX_TICKS; digit++) {
            const double value = digit * decade;
            const bool is_labelled = digit == 1 ? exponent % stride == 0 : labels_between && (digit == 2 || digit == 5);
            if (value < span.least || value > span.most || (!is_labelled && decades > 40)) continue;
            ticks[count++] = (Tick){
                value, is_labelled ? tick_label(value, decade, has_exponent ? exponent : 0, digit == 1) : (Label){""}};
        }
    }
    return count;
}

int scale_ticks(const Scale *scale, double spacing, Tick ticks[MAX_TICKS]) {
    const double most_labels = fmax(3, fabs(scale->to - scale->from) / spacing);
    if (!scale->is_log) return even_ticks(scale->span, most_labels, ticks);
    const double decades = log10(scale->span.most) - log10(scale->span.least);
    if (decades < 0.8) return even_ticks(scale->span, 4, ticks);
    return decade_ticks(scale->span, decades < 2 ? fmax(most_labels, 6) : most_labels, ticks);
}

Label with_minus_signs(const char *number) {
    Label label = {""};
    for (const char *c = number; *c; c++)
        text_append(label.text, sizeof label, "%s", *c == '-' ? "−" : (char[]){*c, '\0'});
    return label;
}

Label brief_number(double value, int digits) {
    if (!isfinite(value)) return (Label){"–"};
    Label plain = {""};
    const bool is_whole = fabs(value) >= pow(10, digits) - 0.5 && fabs(value) < 1e6;
    text_append(plain.text, sizeof plain, is_whole ? "%.*f" : "%.*g", is_whole ? 0 : digits, value == 0 ? 0 : value);
    char *exponent = strchr(plain.text, 'e');
    if (exponent) snprintf(exponent + 1, sizeof "-308", "%d", (int)strtol(exponent + 1, NULL, 10) % 1000);
    return with_minus_signs(plain.text);
}
