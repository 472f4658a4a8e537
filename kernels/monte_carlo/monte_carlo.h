// Option prices as the mean of discounted payoffs over random paths of one asset, whose exact step is
//   ln S += (r - q - sigma^2 / 2) dt + sigma sqrt(dt) Z.
// The normals Z of steps 4g to 4g + 3 of path p come from the four words of random_bits(seed, g, p, 0). Each pair (a,
// b) gives R cos(2 pi b / 2^32) and then the sine, where R^2 = -2 ln((a + 1/2) / 2^32). That is Box and Muller's
// transform.
#pragma once

#include "kernels/one_shot/task.h"

C_LINKAGE_BEGIN

#define MONTE_CARLO_METHODS(X)                                                                                         \
    X(MONTE_CARLO_AUTO, "auto", true)                                                                                  \
    X(MONTE_CARLO_PREGENERATED, "pregenerated", true)                                                                  \
    X(MONTE_CARLO_STORED, "stored", true)                                                                              \
    X(MONTE_CARLO_IN_KERNEL, "in_kernel", true)                                                                        \
    X(MONTE_CARLO_INTRINSICS, "intrinsics", true)                                                                      \
    X(MONTE_CARLO_CONTROL_VARIATE, "control_variate", true)

typedef enum { MONTE_CARLO_METHODS(METHOD_ENUMERATOR) MONTE_CARLO_METHOD_COUNT } MonteCarloMethod;

// What a step has to follow besides the logarithm of the price.
typedef enum {
    WATCH_NOTHING,      // a European option, or one on the geometric average
    WATCH_AVERAGE,      // the arithmetic average
    WATCH_AVERAGE_HITS, // the same, and whether it is past the barrier after each step
    WATCH_HITS,         // whether the price is past the barrier after each step
    WATCH_CROSSINGS,    // the chance that it has crossed the barrier at any time
} Watch;

enum { BATCH_PATHS = 1024, NORMALS_PER_DRAW = 4 };

// The result is a row of these doubles for each batch of paths, and then the price and its standard error. The control
// is a second function of the path, whose mean is known. Variances are divided by the number of paths.
enum { PAYOFF_MEAN, CONTROL_MEAN, PAYOFF_VARIANCE, CONTROL_VARIANCE, COVARIANCE, MOMENT_COUNT };

typedef struct {
    ArrayTask arrays;
    int64_t paths, batches;
    int steps;
    uint64_t seed;
    Watch watch;
    bool is_put, is_asian, is_up, is_knock_in;
    double spot, strike, barrier, rebate, rate, dividend_yield, volatility, maturity;
    double start_weight, end_weight; // in an average, where the dates between them have 1
    // The control is the geometric average of an Asian option, or else the last price; or the plain option on that.
    bool is_control_an_option;
    double control_price; // its exact discounted mean
} MonteCarloTask;

static inline bool stores_normals(int method) {
    return method == MONTE_CARLO_PREGENERATED || method == MONTE_CARLO_STORED;
}

// The work area, for whole batches and whole draws.
static inline int64_t normals_bytes(const ArrayTask *arrays, int method, int threads) {
    (void)threads;
    const MonteCarloTask *task = (const MonteCarloTask *)arrays;
    const int64_t count = task->batches * BATCH_PATHS * divide_up(task->steps, NORMALS_PER_DRAW) * NORMALS_PER_DRAW;
    return stores_normals(method) ? count * (arrays->is_double ? 8 : 4) : 0;
}

const ArrayKernels *monte_carlo_cpu(bool is_double);
extern const ArrayKernels monte_carlo_gpu_double, monte_carlo_gpu_single;

C_LINKAGE_END
