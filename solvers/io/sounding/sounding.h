// Soundings: the input_sounding files of WRF and CM1, and the University of Wyoming's tables.
#pragma once

#include "solvers/schema/settings.h"

enum { MAX_SOUNDING_LEVELS = 1000000 };

typedef struct {
    double height;  // above the surface (m)
    double theta;   // K
    double vapour;  // kg per kg of dry air; as the file has it, so it may be negative
    double wind[2]; // u and v (m/s)
    int64_t line;   // of the file
} SoundingLevel;

typedef struct {
    double surface_pressure; // Pa
    double station_height;   // of the surface above sea level (m), or 0 if the file does not say
    SoundingLevel *levels;   // at least one; they rise from the surface, at height 0
    int64_t count;
} Sounding;

// Tells the format from the contents.
bool read_sounding(const Setting *file, Arena *arena, Sounding *sounding, Error *error);

// The index of the highest level at or below a height, or 0.
int64_t sounding_level_below(const Sounding *sounding, double height);
