// A deck's sweep: the values that make it many jobs.
#pragma once

#include "app/deck/deck.h"
#include "solvers/io/files.h"

enum { MAX_JOBS = 100000 };

typedef struct {
    const char *path;
    const char *label;      // the last part of the path, if no other swept key ends so
    const Setting **values; // `count` of them
    const char **names;     // in place of the values in a folder's name; NULL if the deck gives none
    int64_t count;
    int64_t stride; // the points for which it keeps one value
    bool is_led;    // it varies together with the key before it
} SweptKey;

// A deck that has none is a sweep of no keys and one point.
typedef struct {
    SweptKey keys[MAX_SWEPT_KEYS];
    int key_count;
    int64_t point_count;
} Sweep;

// Takes the sweep out of a deck that is not yet bound. Returns false after reporting a fault.
bool sweep_take(Setting *deck, Arena *arena, Sweep *sweep, Faults *faults);

// Puts one point's values in the deck, or in a copy of it.
void sweep_apply(const Sweep *sweep, int64_t point, Setting *deck, Arena *arena, Faults *faults);

// A key's value at a point, as a deck would have it but without quotes. A long one is cut short.
Path sweep_value(const SweptKey *key, int64_t point);

// What a point adds to its folder's name, as "_dt=0.002_reduction=tree". It depends on no other point.
Path sweep_suffix(const Sweep *sweep, int64_t point);

// Whether a key, by its name or its path, only chooses random numbers. Jobs that differ in no other are replicas.
bool is_seed_key(const char *key);
