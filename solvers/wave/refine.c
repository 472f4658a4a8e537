// The deck at another resolution. The first and the last node of the model stay where they are.
#include "solvers/grid/refine.h"
#include "solvers/wave/parts.h"

#include <inttypes.h>

static bool refine_nodes(Refinement *refinement, Error *error) {
    const double factor = grid_factor(refinement);
    FOR_EACH_CHILD(nodes, setting_find(refinement->group, "cells")) {
        const double gaps = (double)(nodes->integer - 1) * factor;
        if (gaps != floor(gaps))
            return FAIL(error,
                        "a coarser level cannot divide the %" PRId64
                        " gaps between the nodes of wave.cells by %g; change it, or use --finest 4",
                        nodes->integer - 1, 1 / factor);
        nodes->integer = (int64_t)gaps + 1;
    }
    scale_reals(setting_find(refinement->group, "spacing"), 1 / factor);
    Setting *layer = setting_find(refinement->group, "absorbing");
    if (layer->integer > 0) scale_roughly(layer, factor, THINNEST_LAYER);
    layer->integer = min_int64(layer->integer, THICKEST_LAYER);
    return true;
}

// The pressure in the absorbing layer is not part of the answer.
static void mark_model(const WaveProblem *wave, Extent region[AXIS_COUNT]) {
    for (int axis = 0; axis < AXIS_COUNT; axis += wave->constants.is_3d ? 1 : 2) {
        const Axis *own = &wave->grid.axes[axis];
        const int64_t nodes = own->length - wave->constants.low_layer[axis] - wave->constants.high_layer[axis];
        *region++ = (Extent){.direction = own->direction, .least = 0, .most = (double)(nodes - 1) * own->spacing};
    }
}

bool wave_refine(Refinement *refinement, Error *error) {
    const Setting *group = refinement->group;
    Comparability *comparability = &refinement->comparability;
    if (setting_find(group, "initial.p_old") || setting_real(group, "initial.noise") > 0)
        return FAIL(error,
                    "wave.initial.%s gives the pressure one step earlier, so no other grid or step has the same "
                    "start; start from sources, or from initial.p alone",
                    setting_find(group, "initial.p_old") ? "p_old" : "noise");
    keep_grid_for_file(refinement, "velocity");
    keep_grid_for_file(refinement, "initial.p");
    const bool has_walls = setting_integer(group, "absorbing") == 0 && !comparability->keeps_grid;
    comparability->order = has_walls ? 1 : 2;
    if (has_walls) add_caveat(refinement, "A reflecting edge is one node beyond the model, so echoes are first order.");
    mark_model((const WaveProblem *)refinement->problem, comparability->region);
    setting_find(group, "dispersion_limit")->real = 2; // the study is there to measure that error
    refine_clock(refinement, 1);
    return refine_nodes(refinement, error);
}
