// The steps from a stored array to the one that a solver wants, each in a file of its own.
#pragma once

#include "solvers/io/arrays/array_formats.h"

typedef struct {
    const Setting *group;
    ArrayForm form; // `axes` is the set that suits the file
    StoredArray *stored;
    // The file's dimensions, of which the first are picked from by "index", and the others are the array's axes.
    int dimensions[MAX_FILE_AXES], picked;
    bool is_reversed[MAX_FILE_AXES]; // by the array's axis
    char account[900];               // for the log
} ArrayReading;

// array_file.c

// Finds where an opened stream lies in its file, and reads it whole if it is out of order there.
bool start_stream(ArrayStream *stream, Arena *arena, Error *error);

// The same for open_field_stream. An array of more than `form.most_values` gets only its shape.
bool start_field_stream(ArrayStream *stream, ArrayForm form, Arena *arena, Error *error);

// Fails unless the values that a result stored have the form's axes.
bool excerpt_suits(const struct ArrayExcerpt *excerpt, ArrayForm form, Error *error);

// array_stream.c

// Opens the one file at the stream's path.
bool open_stream_file(ArrayStream *stream, Arena *arena, Error *error);

// Fails, and marks the job as one that has read from a file that changed.
bool refuse_overwritten(const ArrayStream *stream, Error *error);

// For arena_adopt.
void free_arena(void *arena);

// array_set.c

bool open_array_set(ArrayStream *stream, Arena *arena, Error *error);
bool read_array_set(const ArrayStream *stream, int64_t first, int64_t count, double *values, Error *error);

// array_metadata.c

// Sets the metadata of a stream that has its shape and its scale.
bool describe_stream(const ArrayReading *reading, Arena *arena, ArrayStream *stream, Error *error);

// That of the deck's notebook, which lasts as long as any excerpt does.
Arena *lasting_arena(const Setting *group, Arena *otherwise);

// array_account.c

// Adds a clause to the account.
PRINTF_LIKE(2) void account_for(ArrayReading *reading, const char *format, ...);

// Starts the account with the file, the dataset and its dimensions.
void account_for_source(ArrayReading *reading);

void log_account(const ArrayReading *reading);
void log_missing(const Setting *group, const StoredArray *stored, int64_t count);

// array_axes.c

// Fills `dimensions`. The names of the file's dimensions count only if `by_name`.
bool order_dimensions(ArrayReading *reading, bool by_name, Error *error);

// 'x', 'y', 'z' or 't', or 0 if neither its name nor its coordinate's attributes tell.
char dimension_letter(const StoredArray *stored, int dimension);

// Its name, or else its number.
Label dimension_name(const StoredArray *stored, int dimension);

// array_coordinates.c

// Fills `is_reversed`, and the array's coordinates or its spacings. Its shape is set already.
bool read_coordinates(ArrayReading *reading, Arena *arena, FileArray *array, Error *error);

// array_scale.c

// What the unpacked values are multiplied by: the conversion of their unit, or the deck's "scale".
bool find_scale(ArrayReading *reading, double *scale, Error *error);
