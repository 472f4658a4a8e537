// What a solver declares so that its grid can be cut into subdomains: its fields, what its passes read, and the axis to
// cut. It is the same for every back end.
#pragma once

#include "kernels/grid/pass.h"

typedef enum {
    FIELD_REPLICATED, // every subdomain has all of it: a table, or scratch
    FIELD_SPLIT,      // as long as the grid along the axis that is cut, and cut with it
    FIELD_AT_ENDS,    // along that axis it has only the planes of Split.uncut_ends, side by side, and no ghosts
    FIELD_MERGED,     // replicated, but each element is written by one subdomain and stays zero in the others
} FieldPlacement;

// Where a field's starting values come from. Without `fill`, the source is an array of them, or NULL for zeros.
typedef struct {
    // Writes elements of the whole field, which are numbered in row-major order without padding.
    bool (*fill)(const void *source, int64_t first, int64_t count, void *values, Error *error);
    const void *source;
} FieldStart;

typedef struct {
    Field shape; // in the whole grid
    FieldStart start;
    FieldPlacement placement;
    // Its plane 0 is zero, and the kernels wrap round to it for the far wall. Every subdomain then keeps its plane 0
    // so.
    bool has_wall_plane;
    // Zeroed memory before and after each subdomain's values, in which its kernels may keep ghosts of their own. It is
    // a multiple of ROW_ALIGNMENT.
    int64_t margin_bytes;
} FieldPlan;

// The passes of a step are numbered from 0. These stand for the other calls of GridKernels.
enum { PASS_BLOCKED_STEPS = -3, PASS_FINISH_STEPS, PASS_QUANTITIES };

// A pass reads a split field up to `reach` planes from the cells that it updates. A field that no pass writes needs no
// such entry. One that is read only in place needs none either, except for PASS_QUANTITIES.
typedef struct {
    int pass;
    int field[2]; // at even and at odd steps
    int reach;
} FieldRead;

typedef struct {
    int axis; // AXIS_Y or AXIS_Z
    bool is_periodic;
    int64_t uncut_ends[2]; // planes that the first and the last subdomain must own
    int origin_multiple;   // for kernels whose rounding may depend on a plane's index modulo this; 0 if none does
} Split;

// The first field has the grid's shape.
typedef struct {
    FieldPlan *fields;
    int field_count;
    int pass_count; // of a step
    FieldRead *reads;
    int read_count;
    Split split;
    // Shapes a subdomain's scratch fields for a back end, once its other fields are cut. May be NULL.
    void (*shape_scratch)(StepContext *context, bool is_on_gpu);
} GridPlan;
