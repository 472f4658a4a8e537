// Between the user's box and an engine's. They differ in three ways:
//   - an engine's is doubled along an axis that is open or narrow (see `doublings` in model.h);
//   - under a deformation it is the force box, one step behind the state's, and a flip renames its edges;
//   - its origin is always that of the start, while a deformation moves the user's.
// An atom has the same fractions of the force box as of the state's.
#pragma once

#include "solvers/md/instance.h"

MdModel md_engine_model(const MdProblem *md, const MdModel *model);

// The edges of the force box, in the user's terms, and the box of the state at the present step.
void md_force_edges(const MdInstance *instance, double edges[TRIANGLE_SIZE]);
Box md_state_box(const MdInstance *instance);

// Turns a state in the user's terms into one for the instance's engine. Its exact fields are the engine's already.
bool md_to_engine_state(const MdInstance *instance, const double force_edges[TRIANGLE_SIZE], Arena *arena,
                        MdState *state, Error *error);

// As an engine's `read`, with the positions and the images of the state's box.
bool md_read_field(const MdInstance *instance, MdField field, int64_t first, int64_t count, void *values, Error *error);

// Takes whole edges off each tilt of a sheared box that has passed half of one. The unwrapped positions stay as they
// are. `fractions` are the engine's, and `images` the user's.
void md_flip_box(MdInstance *instance, double force_edges[TRIANGLE_SIZE], uint64_t *fractions, int32_t *images);
