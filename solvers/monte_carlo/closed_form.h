// What Black and Scholes's model gives without sampling. The underlying is the last price or the geometric average,
// which are lognormal.
#pragma once

#include "kernels/monte_carlo/monte_carlo.h"

// Today's value of the underlying, or of the plain option on it.
double closed_form(const MonteCarloTask *t, bool is_option);

// The chance that the option is exercised, or is knocked out with a rebate. It is only an estimate for an arithmetic
// average, and for a barrier on dates.
double chance_of_payoff(const MonteCarloTask *t);
