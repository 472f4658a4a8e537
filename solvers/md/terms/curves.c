#include "solvers/md/terms/curves.h"

Curve draw_curve(Formula *formula, const void *coefficients, double start, double end, int intervals, Arena *arena) {
    double *value = ARENA_NEW(arena, double, intervals + 1), *slope = ARENA_NEW(arena, double, intervals + 1);
    if (!value || !slope) return (Curve){0};
    const double spacing = (end - start) / intervals;
    for (int k = 0; k <= intervals; k++) {
        const CurvePoint point = formula(coefficients, start + k * spacing);
        value[k] = point.value;
        slope[k] = point.slope;
    }
    return (Curve){.start = start, .spacing = spacing, .knots = intervals + 1, .value = value, .slope = slope};
}

int intervals_of_formula(Precision precision) { return precision == PRECISION_DOUBLE ? 16384 : 2048; }

Curve curve_through(const double *values, int knots, double spacing, Arena *arena) {
    double *slope = ARENA_NEW(arena, double, knots);
    if (!values || !slope) return (Curve){0};
    for (int k = 0; k < knots; k++) {
        const double *v = values + k;
        const double rise = k == 0                     ? v[1] - v[0]
                            : k == knots - 1           ? v[0] - v[-1]
                            : k == 1 || k == knots - 2 ? (v[1] - v[-1]) / 2
                                                       : (8 * (v[1] - v[-1]) - (v[2] - v[-2])) / 12;
        slope[k] = rise / spacing;
    }
    return (Curve){.start = 0, .spacing = spacing, .knots = knots, .value = values, .slope = slope};
}

CurvePoint hermite_piece(CurvePoint left, CurvePoint right, double width, double share) {
    const double chord = (right.value - left.value) / width;
    const double square = 3 * chord - 2 * left.slope - right.slope, cube = left.slope + right.slope - 2 * chord;
    return (CurvePoint){.value = left.value + width * share * (left.slope + share * (square + share * cube)),
                        .slope = left.slope + share * (2 * square + 3 * share * cube)};
}

static double distance_of_knot(const Curve *curve, int knot) { return curve->start + knot * curve->spacing; }

// The last knot that is not beyond `distance`, or else the first.
static int knot_before(const Curve *curve, double distance) {
    return (int)fmax(0, fmin((distance - curve->start) / curve->spacing, curve->knots - 1));
}

// The length is where neighbours sit: in the well, or at their mean spacing if that is less. The energy is the well's
// depth, or the repulsion at that length. For a Lennard-Jones core that is cut at its minimum, they are sigma and
// epsilon.
static void widen_scales(const PairCurve *pair, double mean_spacing, MdModel *model) {
    const Curve *curve = &pair->curve;
    const int last = knot_before(curve, pair->cutoff);
    const int first = knot_before(curve, pair->barrier);
    int lowest = last;
    for (int k = last; k >= first; k--) {
        if (curve->value[k] < curve->value[lowest]) lowest = k;
    }
    double length = fmin(mean_spacing, 0.89 * pair->cutoff);
    if (lowest > first) length = fmin(length, distance_of_knot(curve, lowest));
    length = fmax(length, fmax(curve->start, pair->barrier));
    const double depth = curve->value[last] - curve->value[lowest];
    const double repulsion = curve->value[knot_before(curve, length)] - curve->value[last];
    model->energy_scale = fmax(model->energy_scale, fmax(depth, repulsion));
    model->length_scale = fmin(model->length_scale, length);
    model->cutoff = fmax(model->cutoff, pair->cutoff);
}

void adopt_pair_curves(const PairCurve *curves, MdModel *model) {
    model->pair_form = PAIR_CURVES;
    model->curves = curves;
    model->length_scale = INFINITY;
    const double mean_spacing = cbrt(box_volume(&model->box) / (double)model->atom_count);
    for (int k = 0; k < model->type_count * model->type_count; k++) {
        if (curves[k].cutoff > 0) widen_scales(&curves[k], mean_spacing, model);
    }
}

double pair_core(const PairCurve *pair, PairForm form, double energy) {
    const Curve *curve = &pair->curve;
    const int last = knot_before(curve, pair->cutoff);
    for (int k = last; k > 0; k--) {
        const double distance = distance_of_knot(curve, k);
        const double excess = form == PAIR_EMBEDDED ? curve->value[k] / distance : curve->value[k] - curve->value[last];
        if (excess > energy) return distance;
    }
    return curve->start;
}
