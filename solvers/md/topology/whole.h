// The positions of a selection of atoms with their molecules whole, though the engines wrap each atom by itself.
//
// Each atom goes to the image that is nearest to the one it is bonded to. Some molecules form a complex: each goes to
// the image nearest to those before it, and all others go around them. Without a complex, each molecule has its centre
// in the box. So the result depends on the present positions alone.
#pragma once

#include "solvers/md/topology/atoms.h"

typedef enum { COMPLEX_OF_BIOPOLYMERS, COMPLEX_OF_ALL } ComplexRule;

// Members are all the atoms of the molecules that the selection touches, molecule by molecule.
typedef struct {
    int64_t count;
    const uint32_t *selected; // atom indices, ascending
    uint32_t *places;         // of those among the members

    int64_t member_count;
    uint32_t *members;     // atom indices
    uint32_t *parents;     // the earlier member that each is bonded to; itself, if it is the first of its molecule
    int64_t complex_count; // the first so many members are of the complex
    int64_t first_atom, end_atom; // bound the members' indices
} WholeSelection;

// `selected` must last as long as the selection. NULL stands for all atoms.
bool plan_whole_selection(const Atoms *atoms, const uint32_t *selected, int64_t count, ComplexRule rule, Arena *arena,
                          WholeSelection *selection, Error *error);

// `positions` is by atom index, and is read only from `first_atom` to `end_atom`. `whole` is [count][3], and `images`
// is scratch of [member_count][3].
void make_whole(const WholeSelection *selection, const Box *box, const double *positions, double *images,
                double *whole);

// The same into new memory. NULL on failure.
double *new_whole_positions(const WholeSelection *selection, const Box *box, const double *positions, Arena *arena,
                            Error *error);

// From the three edge vectors of MD_BOX_EDGES.
static inline Box box_with_vectors(const Box *start, const double v[9]) {
    return (Box){
        .origin = {start->origin[0], start->origin[1], start->origin[2]},
        .edges = {
            [BOX_LX] = v[0], [BOX_LY] = v[4], [BOX_LZ] = v[8], [BOX_XY] = v[3], [BOX_XZ] = v[6], [BOX_YZ] = v[7]}};
}
