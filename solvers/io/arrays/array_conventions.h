// What the attributes of the CF conventions and of the NetCDF User's Guide say of a variable's stored numbers.
#pragma once

#include "kernels/runtime/host.h"
#include <math.h>

enum { MAX_MISSING_VALUES = 16 };

// A loop over fewer values than this is not worth sharing among threads.
enum { FEWEST_SHARED_VALUES = 1 << 18 };

// All but the scale and the offset are in terms of the stored numbers.
typedef struct {
    double scale, offset;
    double valid[2];                        // the least and the most
    double missing[1 + MAX_MISSING_VALUES]; // the fill value, or NaN, and then those of missing_value
    int missing_count;
    double wrap_span; // 2^bits if _Unsigned makes signed integers unsigned, and -2^bits for the reverse; otherwise 0
    bool is_single;

    // Real limits on packed integers may be meant for the unpacked values. See settle_limits.
    enum { LIMITS_STORED, LIMITS_LIKELY_STORED, LIMITS_LIKELY_UNPACKED, LIMITS_UNPACKED } limits;
    double type_range[2];
    double plain_fill; // what an HDF5 dataset's unwritten cells hold, where that does not mean missing; otherwise 0

    Label unit, standard_name, axis, positive; // the attributes' text, or ""
    Label ignored;                             // the names of attributes that should hold numbers, and do not
} Conventions;

#define NO_CONVENTIONS ((Conventions){1, 0, {-INFINITY, INFINITY}})

typedef struct {
    int count; // 0 if there is no such attribute
    bool is_real;
} AttributeInfo;

// A variable, as its format presents it.
typedef struct {
    const void *variable;
    // Fails for an attribute that is anything but `most` numbers or fewer. Without one, the values stay as they are.
    bool (*read_numbers)(const void *variable, const char *name, int most, double *values, AttributeInfo *info);
    // False unless there is such an attribute, and it is one text. A long one is cut.
    bool (*read_text)(const void *variable, const char *name, Label *text);
    double default_fill; // what unwritten cells hold if that means missing, or NaN
    int integer_bytes;   // 0 for reals
    bool is_signed, is_single;
} Attributes;

// `conventions` starts as NO_CONVENTIONS.
bool read_conventions(Attributes attributes, Conventions *conventions, Error *error);

// Decides between the two meanings of limits that are only LIKELY, from a sample of the stored numbers.
void settle_limits(Conventions *conventions, int64_t count, const double *sample);

typedef struct {
    int64_t filled, invalid; // masked as a fill or missing value, and as out of range
    int64_t not_numbers, plain_fills;
} MissingCounts;

// Adds what is among these stored numbers to the counts.
void count_missing(const Conventions *conventions, int64_t count, const double *values, MissingCounts *counts);

// Turns stored numbers into values times `scale`, with NaN for those that are missing.
void unpack_values(const Conventions *conventions, double scale, int64_t count, double *values);
