#include "solvers/monte_carlo/closed_form.h"

#include <math.h>

// A barrier on dates acts as a continuous one that is this many of a step's deviations farther away (the continuity
// correction of Broadie, Glasserman and Kou).
#define CONTINUITY_CORRECTION 0.5826

typedef struct {
    double mean, variance;
} Normal;

static double normal_below(double x) { return erfc(-x * M_SQRT1_2) / 2; }

static Normal log_of_underlying(const MonteCarloTask *t) {
    const double dt = t->maturity / t->steps, step_variance = t->volatility * t->volatility * dt;
    Normal law = {.mean = log(t->spot)};
    for (int later = 0; later < t->steps; later++) { // a step moves its own date and all later ones
        const double share =
            t->is_asian ? (later + t->end_weight) / (t->start_weight + t->steps - 1 + t->end_weight) : 1;
        law.mean += share * ((t->rate - t->dividend_yield) * dt - step_variance / 2);
        law.variance += share * share * step_variance;
    }
    return law;
}

double closed_form(const MonteCarloTask *t, bool is_option) {
    const Normal law = log_of_underlying(t);
    const double forward = exp(law.mean + law.variance / 2), deviation = sqrt(law.variance),
                 d = (law.mean - log(t->strike)) / deviation, sign = t->is_put ? -1 : 1;
    const double option = sign * (forward * normal_below(sign * (d + deviation)) - t->strike * normal_below(sign * d));
    return exp(-t->rate * t->maturity) * (is_option ? option : forward);
}

static double chance_between(Normal law, double low, double high) {
    const double deviation = sqrt(law.variance);
    return fmax(0, normal_below((high - law.mean) / deviation) - normal_below((low - law.mean) / deviation));
}

// That a Brownian motion from 0 ends between `low` and `high` without having reached `level`, which is at least `high`.
// By the reflection principle.
static double chance_of_surviving(Normal law, double low, double high, double level) {
    const double image = chance_between(law, low - 2 * level, high - 2 * level);
    return chance_between(law, low, high) - (image > 0 ? exp(2 * law.mean * level / law.variance + log(image)) : 0);
}

// In ln(price / spot), with the sign that puts any barrier above 0.
double chance_of_payoff(const MonteCarloTask *t) {
    const double sign = t->is_up ? 1 : -1, strike = sign * log(t->strike / t->spot);
    Normal law = log_of_underlying(t);
    law.mean = sign * (law.mean - log(t->spot));
    const bool pays_above = t->is_put != t->is_up;
    const double low = pays_above ? strike : -INFINITY, high = pays_above ? INFINITY : strike;
    const double in_the_money = chance_between(law, low, high);
    if (t->barrier == 0) return in_the_money;

    const double barrier = sign * log(t->barrier / t->spot);
    const double level =
        barrier + (t->watch == WATCH_CROSSINGS ? 0 : CONTINUITY_CORRECTION * sqrt(law.variance / t->steps));
    const double unhit = chance_of_surviving(law, low, fmin(high, barrier), level);
    if (t->is_knock_in) return fmax(0, in_the_money - unhit);
    return fmax(0, unhit + (t->rebate > 0 ? 1 - chance_of_surviving(law, -INFINITY, barrier, level) : 0));
}
