// An input array of a one-shot solver: from a file, a seed or one value.
#pragma once

#include "solvers/io/arrays/array_file.h"
#include "solvers/solver.h"

extern const Key operand_keys[];

#define OPERAND_KEY(name, text) {name, KEY_GROUP, .help = (text), .is_required = true, .members = operand_keys}

typedef struct {
    ElementType type; // a float of either size, or ELEMENT_INT32
    int least_rank, most_rank;
    const char *axes;     // in words, for the message about a wrong rank
    bool may_lack_values; // otherwise NaN and infinity are refused
    bool is_streamed;     // it is checked, and then read again by range, so that it need not fit in memory
} OperandForm;

typedef struct {
    int rank;
    int64_t shape[MAX_FILE_AXES], count;
    const ArrayMetadata *metadata; // may be NULL
    ElementType type;
    void *values; // NULL if it is streamed
    const struct OperandSource *source;
    bool has_whole_file;      // it is in memory even if it is streamed, for its format or the order of its axes
    double least, most, peak; // of the finite values before rounding; the peak is the largest magnitude
} Operand;

// For a solver's `check`. The group may be NULL.
void check_operand(const Setting *group, Faults *faults);

// Each `use` has its own random numbers, so two arrays with one seed differ. Returns false after reporting a fault.
bool load_operand(const Setting *group, OperandForm form, uint32_t use, Arena *arena, Operand *operand, Faults *faults);

// Elements of a streamed operand, in its type.
bool read_operand(const Operand *operand, int64_t first, int64_t count, void *values, Error *error);

static inline ElementType real_type(Precision precision) {
    return precision == PRECISION_DOUBLE ? ELEMENT_FLOAT64 : ELEMENT_FLOAT32;
}
