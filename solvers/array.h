// The description of a named array of a solver.
#pragma once

#include "kernels/runtime/host.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_AXES = 5 };

typedef enum { ELEMENT_FLOAT64, ELEMENT_FLOAT32, ELEMENT_INT64, ELEMENT_INT32, ELEMENT_BYTE } ElementType;

enum {
    ROLE_OUTPUT = 1,     // a field that frames hold unless `output.fields` leaves it out
    ROLE_GEOMETRY = 2,   // in every frame, whatever the fields
    ROLE_STATE = 4,      // physical state: with the step, enough for any back end to carry on
    ROLE_RESTART = 8,    // needed only to carry on bit for bit; the reference has none, nor has step 0
    ROLE_EXTRA = 16,     // a field that frames hold only if `output.fields` names it, even with ROLE_OUTPUT
    ROLE_SERIES = 32,    // has a row for every step from 0, and is always written; see Problem.series_depth
    ROLE_RESULT = 64,    // written once, after the last step
    ROLE_ANALYSIS = 128, // with ROLE_RESULT: measured along the way, and not what the job is for
    ROLE_VIEW = 256,     // a copy for other programs, whose name starts with its own group of an H5MD file's particles
    ROLE_LAST = 512,     // with ROLE_RESULT: "last/NAME" has the last values of the state array NAME
    ROLE_SLICE = 1024,   // small, and always written, at the times of `output.slice_interval`
    ROLE_FIXED = 2048,   // with ROLE_RESULT: constant but too large to hold, and written with the first frame
};

typedef struct {
    const char *name;
    int64_t length;
    const int64_t *labels; // what users call each index, or NULL
    const char *letters;   // likewise, one letter for each
    const char *unit;      // of a grid's coordinate, start + index * spacing
    double start, spacing;
    char direction;                // 'X', 'Y', 'Z' or 'T' as CF has them, or 0
    int64_t gap_start, gap_length; // sites along a grid's axis that the array leaves out
    bool is_depth;                 // it grows downwards
    const double *points;          // the coordinates, if they are unevenly spaced
} Axis;

typedef struct {
    const char *name, *unit;
    ElementType type;
    int rank;
    Axis axes[MAX_AXES];
    unsigned roles;
    int per_site;         // consecutive elements that belong to one site; 0 if not indexed by site
    const void *constant; // the values of an array that never changes; it is written once
    bool is_complex;      // a result whose last axis holds the real and the imaginary part
    bool may_lack_values; // NaN and infinity can be right, so only the reference can judge them
    const char *cure;     // what usually helps if it fails validation; may be NULL
    const char *standard_name, *long_name, *coordinates; // attributes of the CF conventions; each may be NULL
} ArrayInfo;

static inline bool is_main_result(const ArrayInfo *array) {
    return (array->roles & (ROLE_RESULT | ROLE_ANALYSIS | ROLE_FIXED)) == ROLE_RESULT;
}

// Deflate shrinks data a thousand times at the most, so a header that claims much more is wrong.
static inline bool is_plausible_size(double claimed_bytes, double held_bytes) {
    return claimed_bytes < 2000 * (held_bytes + 1e6);
}

size_t element_size(ElementType type);
double element_value(ElementType type, const void *values, int64_t index);
int64_t array_elements(const ArrayInfo *array);
int64_t array_row_elements(const ArrayInfo *array);

// The first element that belongs to a site. A site in a gap gets that of the next site outside it along that axis, so
// the elements of rising sites may fall.
int64_t element_of_site(const ArrayInfo *array, int64_t site);

// With every digit that it has.
Label format_element(ElementType type, const void *element);

// As "atom 17, component z".
void name_element(const ArrayInfo *array, int64_t index, char *text, size_t size);

// Copies rows out of the whole array.
void copy_rows(const ArrayInfo *array, const void *whole, int64_t first_row, int64_t row_count, void *rows);
