#include "solvers/grid/bubbles.h"

#include "solvers/grid/inputs.h"

const Key bubble_keys[] = {
    {"amplitude", KEY_REAL, .help = "The excess at the centre (K).", .is_required = true},
    BUBBLE_SHAPE_KEYS,
    {"of", KEY_CHOICE, .help = "What the amplitude is an excess of.", .default_value = "theta",
     .choices = CHOICES("theta", "temperature")},
    {0},
};

double bubble_at(const Bubble *bubble, const double point[AXIS_COUNT]) {
    double squares[AXIS_COUNT];
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const double distance = distance_from_bubble(bubble, axis, point[axis]) * bubble->inverse_radius[axis];
        squares[axis] = distance * distance;
    }
    const double level = squares[AXIS_X] + squares[AXIS_Y], whole = level + squares[AXIS_Z];
    if (bubble->is_lorentzian)
        return squares[AXIS_Z] < 1 ? bubble->amplitude * cos(M_PI / 2 * sqrt(squares[AXIS_Z])) / (1 + level) : 0;
    return whole < 1 ? bubble->amplitude * pow(cos(M_PI / 2 * sqrt(whole)), 2) : 0;
}

static bool misses_every_cell(const GridProblem *grid, const Bubble *bubble) {
    double nearest[AXIS_COUNT];
    for (int k = 0; k < AXIS_COUNT; k++) {
        const Axis *axis = &grid->axes[k];
        const double index = round((bubble->centre[k] - axis->start) / axis->spacing);
        nearest[k] = axis->start +
                     axis->spacing * (bubble->period[k] > 0 ? index : fmin(fmax(0, index), (double)(axis->length - 1)));
        for (int64_t i = 0; axis->points && i < axis->length; i++) {
            if (i == 0 || fabs(axis->points[i] - bubble->centre[k]) < fabs(nearest[k] - bubble->centre[k]))
                nearest[k] = axis->points[i];
        }
    }
    return bubble->amplitude != 0 && bubble_at(bubble, nearest) == 0;
}

bool read_bubble(const GridProblem *grid, const BubbleDomain *domain, const Setting *item, Faults *faults,
                 Bubble *bubble) {
    const Setting *centre = setting_find(item, "centre"), *radii = setting_find(item, "radius");
    if (centre->child_count == AXIS_COUNT && !require_each_axis(grid, centre, faults)) return false;
    if (radii->child_count != 1 && radii->child_count != centre->child_count) {
        setting_fault(faults, radii, "needs one number, or as many as \"centre\" has");
        return false;
    }
    *bubble = (Bubble){.amplitude = setting_real(item, "amplitude"),
                       .is_lorentzian = setting_integer(item, "shape"),
                       .is_of_temperature = setting_integer(item, "of")};
    double radius[AXIS_COUNT] = {0};
    numbers_by_axis(centre, bubble->centre);
    numbers_by_axis(radii, radius);
    if (centre->child_count < AXIS_COUNT) radius[AXIS_Y] = 0;
    bool is_inside = true;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        const double from_middle = bubble->centre[axis] - domain->low[axis] - domain->size[axis] / 2;
        bubble->inverse_radius[axis] = radius[axis] > 0 ? 1 / radius[axis] : 0;
        if (domain->wraps[axis]) bubble->period[axis] = domain->size[axis];
        is_inside &= (fabs(from_middle) - domain->size[axis] / 2) * bubble->inverse_radius[axis] < 1;
    }
    if (!is_inside) setting_fault(faults, centre, "puts the bubble wholly outside the domain; lengths are in metres");
    if (is_inside && misses_every_cell(grid, bubble))
        setting_note(item, "a bubble is so small that it misses the centre of every cell; lengths are in metres");
    return is_inside;
}
