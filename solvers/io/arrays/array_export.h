// The formats in which an array of a result can be written for other programs. A format is one entry in
// `array_formats`. It is told about the array, and never sees the result's file.
#pragma once

#include "solvers/array.h"
#include "solvers/io/arrays/header_cards.h"
#include "solvers/schema/schema.h"

// Text parameters of a problem that go into its exports.
#define FITS_HEADERS_PARAMETER "fits_headers" // cards of 80 characters; each input's header ends with an END card
#define INPUT_NAMES_PARAMETER "input_names"   // a line for each entry of the result's first axis

// In the order of SAMPLE_TYPE_NAMES. SAMPLE_INT24 is held in an int32_t.
typedef enum {
    SAMPLE_FLOAT32,
    SAMPLE_FLOAT64,
    SAMPLE_UINT8,
    SAMPLE_INT16,
    SAMPLE_UINT16,
    SAMPLE_INT24,
    SAMPLE_INT32,
    SAMPLE_INT64,
    SAMPLE_TYPE_COUNT
} SampleType;

#define SAMPLE_TYPE_NAMES "float32", "float64", "uint8", "int16", "uint16", "int24", "int32", "int64"

typedef struct {
    const char *name;
    int bytes;
    char kind;          // 'f', 'i' or 'u'
    double least, most; // that it holds
} SampleTraits;

extern const SampleTraits sample_traits[SAMPLE_TYPE_COUNT];

// What was lost in turning values into samples.
typedef struct {
    int64_t clipped, not_numbers;
    double least, most; // of the clipped values
} SampleLosses;

// Multiplies by `gain`, rounds to the nearest integer if the type is one, and clips to its range. An integer's NaN is
// 0.
void make_samples(const double *values, int64_t count, double gain, SampleType type, void *samples,
                  SampleLosses *losses);

// Calls on different arrays may run on several threads at once.
typedef struct ExportedArray {
    // Its name, unit and axes. An axis has a `spacing` other than 0, or `points`, only if the result gives
    // them. Units are NULL where there is none. A complex array has one more axis, of length 2.
    ArrayInfo info;
    SampleType type;
    const char *fits_cards; // those that the input's header passes on, without END; or ""
    const char *history;    // one line on what made it
    // Samples of `type`, in row-major order. Read each once, since the values that are clipped are counted here.
    bool (*read)(const struct ExportedArray *array, int64_t first, int64_t count, void *samples, Error *error);
    // Another dataset of the result, whole, such as "/receiver_x" or "/parameters/start". If there is none, this
    // succeeds with a count of 0.
    bool (*read_dataset)(const struct ExportedArray *array, const char *path, Arena *arena, const double **values,
                         int64_t *count, Error *error);
    Error *remark; // a writer sets it to tell the user of something that its format cannot keep
} ExportedArray;

typedef struct {
    // Fails if the format cannot hold such an array, or the build lacks its library. It also runs before a job does.
    bool (*check)(const ArrayInfo *info, Error *error);
    // Creates the file. The caller syncs it and gives it its name, or removes it after a failure.
    bool (*write)(const ExportedArray *array, const char *path, Error *error);
} ArrayWriter;

extern const ArrayWriter npy_writer, fits_writer, tiff_writer, wav_writer, segy_writer;

typedef struct {
    const char *name;                // in output.export
    const char *const *endings;      // the first is the one in a job's folder
    const char *const *usual_arrays; // the first of these that a result has is its default; may be NULL
    unsigned types;                  // a bit for each SampleType that it has
    bool has_full_scale;             // its integers stand for values in [-1, 1)
    const ArrayWriter *writer;
} ArrayFormat;

extern const ArrayFormat array_formats[];
extern const int array_format_count;

// NULL if there is none.
const ArrayFormat *find_array_format(const char *name);
const ArrayFormat *array_format_of_path(const char *path);

// `wanted` is one of SAMPLE_TYPE_NAMES. Without it, the type is the array's own, or else the format's widest real.
bool choose_sample_type(const ArrayFormat *format, const ArrayInfo *info, const char *wanted, SampleType *type,
                        Error *error);

// Reads the array through, a bounded piece at a time, and hands each piece of `count` samples to `put`.
bool for_each_piece_of(const ExportedArray *array,
                       bool (*put)(void *file, int64_t first, int64_t count, void *samples, Error *error), void *file,
                       Error *error);

// For a format without complex numbers.
bool refuse_complex(const ArrayInfo *info, Error *error);

// Whether its points are evenly spaced seconds, so that it has a sample rate.
bool is_time_axis(const Axis *axis);
