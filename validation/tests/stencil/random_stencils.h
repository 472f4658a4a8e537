// Seeded random decks that use the whole language, and whose values stay near 1.
#pragma once

#include "solvers/io/text/text.h"
#include "validation/tests/support/support.h"

typedef struct {
    char text[7000];
    uint64_t seed;
    int dimensions, field_count, temporary_count;
    int reach; // of one read
} RandomDeck;

#define SAY(deck, ...) text_append((deck)->text, sizeof(deck)->text, __VA_ARGS__)

static int draw(RandomDeck *deck, int count) { return (int)(count * next_uniform(&deck->seed)); }

static void say_read(RandomDeck *deck, bool takes_offsets) {
    const int which = draw(deck, deck->field_count + deck->temporary_count + 1);
    if (which < deck->field_count) SAY(deck, "f%d", which);
    if (which == deck->field_count) SAY(deck, "fixed");
    if (which > deck->field_count) SAY(deck, "e%d", which - deck->field_count - 1);
    for (int axis = 0; takes_offsets && axis < deck->dimensions; axis++)
        SAY(deck, "%c%d%s", axis ? ',' : '[', draw(deck, 2) * (draw(deck, 2 * deck->reach + 1) - deck->reach),
            axis + 1 < deck->dimensions ? "" : "]");
}

static void say_leaf(RandomDeck *deck) {
    const char axis = "xyz"[draw(deck, deck->dimensions)];
    const int kind = draw(deck, 16);
    if (kind == 0) SAY(deck, "%s", CHOICES("0.37", "c", "2", "t", "(c/dt)")[draw(deck, 5)]);
    if (kind == 1) SAY(deck, draw(deck, 2) ? "(%c/50)" : "(mod(i%c, 3) == 1)", axis);
    if (kind == 2) SAY(deck, "laplacian(");
    if (kind == 3) SAY(deck, draw(deck, 2) ? "dd%c(" : "d2%c(", axis);
    if (kind >= 2) say_read(deck, kind > 5);
    if (kind == 2 || kind == 3) SAY(deck, ", %d)", 2 + 2 * draw(deck, deck->reach));
}

static void say_formula(RandomDeck *deck, int depth) {
    static const char *const forms[] = {"(@ + @)",
                                        "(@ - @)",
                                        "(@ + @*@)",
                                        "(@*@ - @)",
                                        "@*@",
                                        "@/(2 + (@)^2)",
                                        "where(@ < @, @, @)",
                                        "min(@, @)",
                                        "max(@, -@)",
                                        "abs(@)",
                                        "sqrt(1 + (@)^2)",
                                        "sin(@)",
                                        "exp(-abs(@))",
                                        "(@ > 0.1 && !(@ >= 0.3) || @ <= -0.5)",
                                        "(1.5 + cos(@))^-1.5",
                                        "(@/c)"};
    if (depth == 0) {
        say_leaf(deck);
        return;
    }
    for (const char *form = forms[draw(deck, COUNT_OF(forms))]; *form; form++) {
        if (*form == '@') say_formula(deck, draw(deck, 3) ? depth - 1 : 0);
        if (*form != '@') SAY(deck, "%c", *form);
    }
}

static void say_sides(RandomDeck *deck, const bool is_periodic[3]) {
    SAY(deck, "sides = { ");
    for (int k = 0; k < 2 * deck->dimensions; k++) {
        if (is_periodic[k / 2]) continue;
        SAY(deck, "%c_%s = \"%s = ", "xyz"[k / 2], k % 2 ? "high" : "low",
            CHOICES("value", "gradient", "outside")[draw(deck, 3)]);
        SAY(deck, CHOICES("0\"; ", "c\"; ", "t - %c/40\"; ", "sin(%c + x*t)\"; ")[draw(deck, 4)],
            "xyz"[draw(deck, deck->dimensions)]);
    }
    SAY(deck, "}; ");
}

// Some fields are assigned twice, or become copies of others.
static void say_statements(RandomDeck *deck, bool has_rates) {
    const int count = has_rates ? deck->field_count : 1 + draw(deck, deck->field_count + 1);
    SAY(deck, "%s = [ ", has_rates ? "rates" : "step");
    for (int k = 0; k < count; k++) {
        const int field = has_rates ? k : draw(deck, deck->field_count), own = deck->temporary_count;
        SAY(deck, "%s\"e%d = ", k ? ", " : "", own);
        say_formula(deck, 2);
        SAY(deck, " + ");
        say_read(deck, true);
        if (!has_rates && draw(deck, 3) == 0) SAY(deck, "\", \"f%d = f%d", draw(deck, deck->field_count), field);
        SAY(deck, "\", \"f%d = e%d/(1 + abs(e%d))\"", field, own, own);
        if (own < 2 && deck->reach <= 2) deck->temporary_count++;
    }
    SAY(deck, " ]; ");
    if (has_rates) SAY(deck, "integrator = \"%s\"; ", CHOICES("euler", "rk3", "rk4")[draw(deck, 3)]);
}

// The body of a stencil group. Its last axis is often long enough for blocked steps, and for subdomains.
static RandomDeck random_deck(int number) {
    static const int lengths[][3][4] = {
        {{8, 67, 1100, 2077}}, {{7, 18, 36, 1076}, {9, 53, 100, 8}}, {{7, 10, 12, 8}, {7, 8, 9, 6}, {6, 9, 50, 7}}};
    RandomDeck deck = {.seed = 7919 * (uint64_t)number + 1, .dimensions = 1 + (number + number / 6 + 1) % 3};
    deck.field_count = 1 + draw(&deck, 3);
    deck.reach = draw(&deck, 2) ? 1 : 2 + draw(&deck, 3);
    bool is_periodic[3] = {0};
    const int kind_of_sides = draw(&deck, 3);
    int length = 0;
    for (int axis = 0; axis < deck.dimensions; axis++) {
        length = length > 1000 ? 8 : lengths[deck.dimensions - 1][axis][draw(&deck, 4)];
        is_periodic[axis] = kind_of_sides == 0 || (kind_of_sides == 1 && draw(&deck, 2));
        SAY(&deck, "%s%d", axis ? ", " : "cells = [",
            is_periodic[axis] && draw(&deck, 8) == 0 ? 1 + draw(&deck, 3) : length);
    }
    SAY(&deck, "]; spacing = %s; origin = -3.1; dt = 0.3; constants = { c = 0.7; }; fields = { ",
        deck.dimensions == 1 || draw(&deck, 2) ? "1.3"
        : deck.dimensions == 2                 ? "[1.1, 1.7]"
                                               : "[1.7, 1.1, 1.7]");
    for (int k = 0; k <= deck.field_count; k++) {
        SAY(&deck, k < deck.field_count ? "f%d = { start = \"noise()\"; " : "fixed = { start = \"c*noise()\"; ", k);
        say_sides(&deck, is_periodic);
        SAY(&deck, "}; ");
    }
    SAY(&deck, "}; series = { own = { %s = \"", CHOICES("total", "mean", "minimum", "maximum")[draw(&deck, 4)]);
    say_formula(&deck, 1);
    SAY(&deck, "\"; }; }; ");
    say_statements(&deck, draw(&deck, 3) == 0);
    return deck;
}
