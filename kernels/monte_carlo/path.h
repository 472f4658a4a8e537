// A path and its payoff, for the cpu and gpu back ends. Lanes is one path on the GPU, and a vector of them on the CPU.
// Prices are in units of the spot, and logarithms are to base 2, which is the hardware's.
#pragma once

#include "kernels/monte_carlo/functions.h"
#include "kernels/monte_carlo/monte_carlo.h"

// The task, worked into what a step needs.
typedef struct {
    int64_t paths, batches;
    int steps;
    uint64_t seed;
    bool is_asian, is_knock_in, is_control_an_option;
    Real drift, spread; // the mean and the standard deviation of a step's logarithm
    Real sign, strike;  // the sign is 1 for a call, and -1 for a put
    Real side;          // 1 if paths start above the barrier, and -1 if below
    Real barrier, log_barrier, bridge;
    Real rebate, first_hit_value, step_discount; // a rebate paid at a hit is valued at maturity, like the payoff
    Real start_weight, end_weight;
    double unit; // today's value of one spot, paid at maturity
    double control_price;
} Terms;

static inline Terms terms_of(const ArrayTask *arrays) {
    const MonteCarloTask *t = (const MonteCarloTask *)arrays;
    const double dt = t->maturity / t->steps, variance = t->volatility * t->volatility * dt;
    const double first_hit_time = t->watch == WATCH_CROSSINGS ? dt / 2 : dt;
    const Terms terms = {.paths = t->paths,
                         .batches = t->batches,
                         .steps = t->steps,
                         .seed = t->seed,
                         .is_asian = t->is_asian,
                         .is_knock_in = t->is_knock_in,
                         .is_control_an_option = t->is_control_an_option,
                         .drift = (Real)(((t->rate - t->dividend_yield) * dt - variance / 2) / M_LN2),
                         .spread = (Real)(sqrt(variance) / M_LN2),
                         .sign = (Real)(t->is_put ? -1 : 1),
                         .strike = (Real)(t->strike / t->spot),
                         .side = (Real)(t->is_up ? -1 : 1),
                         .barrier = (Real)(t->barrier / t->spot),
                         .log_barrier = (Real)(t->barrier > 0 ? log2(t->barrier / t->spot) : 0),
                         .bridge = (Real)(-2 * M_LN2 / variance),
                         .rebate = (Real)(t->rebate / t->spot),
                         .first_hit_value = (Real)(t->rebate / t->spot * exp(t->rate * (t->maturity - first_hit_time))),
                         .step_discount = (Real)exp(-t->rate * dt),
                         .start_weight = (Real)t->start_weight,
                         .end_weight = (Real)t->end_weight,
                         .unit = t->spot * exp(-t->rate * t->maturity),
                         .control_price = t->control_price};
    return terms;
}

typedef struct {
    Lanes log_price, log_sum, sum;
    Lanes survival; // the chance of no hit so far
    Lanes rebate;   // paid at hits so far
    Real weight, hit_value;
} Path;

POINTWISE Path start_path(const Terms *t) {
    const Lanes zero = all_lanes(0);
    const Path path = {.log_price = zero,
                       .log_sum = zero,
                       .sum = all_lanes(t->start_weight),
                       .survival = all_lanes(1),
                       .rebate = zero,
                       .weight = t->start_weight,
                       .hit_value = t->first_hit_value};
    return path;
}

// `watch` is a constant in every caller, so a step has no branch.
POINTWISE void step_path(const Terms *t, Watch watch, Lanes normal, Path *path) {
    const Lanes before = path->log_price;
    path->log_price += t->drift + t->spread * normal;
    path->log_sum += path->log_price;
    if (watch == WATCH_AVERAGE || watch == WATCH_AVERAGE_HITS) path->sum += power_of_two(path->log_price);
    if (watch == WATCH_NOTHING || watch == WATCH_AVERAGE) return;

    path->weight += 1;
    const Lanes clearance = t->side * (watch == WATCH_AVERAGE_HITS ? path->sum - t->barrier * path->weight
                                                                   : path->log_price - t->log_barrier);
    // Between two prices the logarithm is a Brownian bridge, whose chance of touching a level is known.
    const Lanes hit =
        watch == WATCH_CROSSINGS
            ? power_of_two(t->bridge * positive_part(clearance) * positive_part(t->side * (before - t->log_barrier)))
            : 1 - one_if_positive(clearance);
    const Lanes lost = path->survival * hit;
    path->survival -= lost;
    path->rebate += lost * path->hit_value;
    path->hit_value *= t->step_discount;
}

typedef struct {
    Lanes payoff, control;
} Outcome;

POINTWISE Outcome finish_path(const Terms *t, Watch watch, const Path *path) {
    const Real excess = 1 - t->end_weight, per_weight = 1 / (t->start_weight + (Real)t->steps - excess);
    const Lanes lognormal =
        power_of_two(t->is_asian ? (path->log_sum - excess * path->log_price) * per_weight : path->log_price);
    const Lanes underlying = watch == WATCH_AVERAGE || watch == WATCH_AVERAGE_HITS
                                 ? (path->sum - excess * power_of_two(path->log_price)) * per_weight
                                 : lognormal;
    const Lanes plain = positive_part(t->sign * (underlying - t->strike));
    const Outcome outcome = {.payoff = t->is_knock_in ? (1 - path->survival) * plain + path->survival * t->rebate
                                                      : path->survival * plain + path->rebate,
                             .control = t->is_control_an_option ? positive_part(t->sign * (lognormal - t->strike))
                                                                : lognormal};
    return outcome;
}

POINTWISE int paths_in_batch(const Terms *t, int64_t batch) {
    return (int)(batch < t->batches - 1 ? (int64_t)BATCH_PATHS : t->paths - batch * BATCH_PATHS);
}

// Adds a batch's share to the moments of all paths. The variances need the two overall means, from an earlier pass.
POINTWISE void pool_batch(const Terms *t, const double *rows, int64_t batch, const double means[2],
                          double sums[MOMENT_COUNT]) {
    const double *row = rows + batch * MOMENT_COUNT, count = paths_in_batch(t, batch);
    const double y = row[PAYOFF_MEAN] - means[PAYOFF_MEAN], x = row[CONTROL_MEAN] - means[CONTROL_MEAN];
    sums[PAYOFF_MEAN] += count * row[PAYOFF_MEAN];
    sums[CONTROL_MEAN] += count * row[CONTROL_MEAN];
    sums[PAYOFF_VARIANCE] += count * (row[PAYOFF_VARIANCE] + y * y);
    sums[CONTROL_VARIANCE] += count * (row[CONTROL_VARIANCE] + x * x);
    sums[COVARIANCE] += count * (row[COVARIANCE] + x * y);
}

// Writes the price and its standard error. With the control, the payoff's regression on it corrects the price for the
// control's known error, and only the variance about that line remains.
POINTWISE void estimate_price(const Terms *t, bool uses_control, const double moments[MOMENT_COUNT], double answer[2]) {
    const double slope =
        uses_control && moments[CONTROL_VARIANCE] > 0 ? moments[COVARIANCE] / moments[CONTROL_VARIANCE] : 0;
    answer[0] = moments[PAYOFF_MEAN] - slope * (moments[CONTROL_MEAN] - t->control_price);
    answer[1] =
        sqrt(fmax(0.0, moments[PAYOFF_VARIANCE] - slope * moments[COVARIANCE]) / (double)(t->paths - 1 - uses_control));
}
