// The reference for option prices. It walks whole batches of paths, with a bound on what rounding can do to each path.
// The price and its error are then judged as functions of the job's own batches, which a large job's sample allows too.
#include "kernels/monte_carlo/monte_carlo.h"
#include "kernels/runtime/philox.h"
#include "validation/reference/one_shot/sampled.h"

#define SECONDS_PER_STEP 5e-8
#define SAMPLE_SECONDS 0.3
enum { MAX_SAMPLED_BATCHES = 64 };

// Relative errors: of one rounding, and of a logarithm, a root, a sine or an exponential.
typedef struct {
    double rounding, function;
} Accuracy;

static Accuracy accuracy_of(const ArrayProblem *arrays) {
    const bool is_double = arrays->task->is_double;
    const bool has_intrinsics =
        !is_double && resolved_method(arrays, arrays->problem.variant) >= MONTE_CARLO_INTRINSICS;
    const double rounding = unit_roundoff(arrays->task) * (is_double ? 2 : 1); // in double the reference rounds too
    return (Accuracy){.rounding = rounding, .function = (has_intrinsics ? 12 : 6) * rounding};
}

static void draw_normals(const MonteCarloTask *t, Accuracy accuracy, int64_t path, int draw, Expected normals[4]) {
    const RandomBits bits = random_bits(t->seed, (uint32_t)draw, path, 0);
    for (int k = 0; k < 4; k += 2) {
        const double radius = sqrt(-2 * log((bits.word[k] + 0.5) / 0x1p32)),
                     angle = 2 * M_PI * bits.word[k + 1] / 0x1p32;
        // The logarithm's error is absolute, so the root magnifies it for a small radius.
        const double error = accuracy.function * (radius + 1 / fmax(radius, sqrt(accuracy.function) / 2));
        normals[k] = (Expected){radius * cos(angle), error};
        normals[k + 1] = (Expected){radius * sin(angle), error};
    }
}

// The chance of not hitting the barrier in a step, given how far the logarithm is on the safe side at its two ends.
static double chance_of_no_hit(const MonteCarloTask *t, double before, double after) {
    if (t->watch != WATCH_CROSSINGS) return after > 0;
    return 1 - exp(-2 * fmax(before, 0) * fmax(after, 0) / (t->volatility * t->volatility * t->maturity / t->steps));
}

// A path that grazes the barrier may rightly fall on either side. So its survival is also followed with the barrier
// moved each way by the path's error.
typedef struct {
    double clearance, survival, least, most, widest_gap, rebate;
} Knock;

static void watch_barrier(const MonteCarloTask *t, int step, double log_level, double error, Knock *knock) {
    const double before = knock->clearance, after = (t->is_up ? -1 : 1) * (log_level - log(t->barrier / t->spot));
    const double survival = knock->survival * chance_of_no_hit(t, before, after);
    const double time = (step - (t->watch == WATCH_CROSSINGS ? 0.5 : 0)) * t->maturity / t->steps;
    if (t->rebate > 0) knock->rebate += (knock->survival - survival) * t->rebate * exp(-t->rate * time);
    knock->survival = survival, knock->clearance = after;
    knock->least *= chance_of_no_hit(t, before - error, after - error);
    knock->most *= chance_of_no_hit(t, before + error, after + error);
    knock->widest_gap = fmax(knock->widest_gap, knock->most - knock->least);
}

// Of an underlying price with this relative error.
static Expected plain_option(const MonteCarloTask *t, double price, double error) {
    const double gain = t->is_put ? t->strike - price : price - t->strike, slack = error * (price + t->strike);
    return (Expected){fmax(gain, 0), gain > -slack ? slack : 0};
}

// Both are discounted to today.
static void walk(const MonteCarloTask *t, Accuracy accuracy, int64_t path, Expected *payoff, Expected *control) {
    const double dt = t->maturity / t->steps, spread = t->volatility * sqrt(dt), u = accuracy.rounding;
    const double drift = (t->rate - t->dividend_yield - t->volatility * t->volatility / 2) * dt;
    const double start_clearance = t->barrier > 0 ? fabs(log(t->barrier / t->spot)) : 0;
    const bool is_arithmetic = t->watch == WATCH_AVERAGE || t->watch == WATCH_AVERAGE_HITS;
    double x = 0, x_error = 0, x_peak = 0; // x is ln(price / spot)
    double weights = t->start_weight, sum = t->start_weight, log_sum = 0, error = 0;
    Knock knock = {.clearance = start_clearance, .survival = 1, .least = 1, .most = 1};
    Expected normals[4] = {{0}};
    for (int step = 1; step <= t->steps; step++) {
        if (step % 4 == 1) draw_normals(t, accuracy, path, step / 4, normals);
        const Expected z = normals[(step - 1) % 4];
        x += drift + spread * z.value;
        x_error += spread * z.tolerance + u * (fabs(x) + 3 * fabs(drift) + 3 * spread * fabs(z.value));
        x_peak = fmax(x_peak, fabs(x));
        const double weight = step == t->steps ? t->end_weight : 1;
        weights += weight, log_sum += weight * x;
        if (is_arithmetic) sum += weight * exp(x);
        error = x_error + accuracy.function + (t->is_asian ? u * (step + 4) * (1 + x_peak) : 0); // of any price so far
        if (t->barrier > 0)
            watch_barrier(t, step, is_arithmetic ? log(sum / weights) : x, error + 2 * u * start_clearance, &knock);
    }
    const double discount = exp(-t->rate * t->maturity), lognormal = t->spot * exp(t->is_asian ? log_sum / weights : x);
    const Expected plain = plain_option(t, is_arithmetic ? t->spot * sum / weights : lognormal, error);
    const double product_error = t->barrier > 0 ? t->steps * accuracy.function : 0; // of the survival and the discounts
    const double share = t->is_knock_in ? 1 - knock.survival : knock.survival;
    *payoff = (Expected){discount * share * plain.value +
                             (t->is_knock_in ? discount * knock.survival * t->rebate : knock.rebate),
                         discount * (plain.tolerance + (knock.most - knock.least + product_error) * plain.value) +
                             2 * (knock.widest_gap + product_error) * t->rebate * fmax(1, discount)};
    *control = t->is_control_an_option ? plain_option(t, lognormal, error) : (Expected){lognormal, lognormal * error};
    control->value *= discount, control->tolerance *= discount;
}

static int batch_paths(const MonteCarloTask *t, int64_t batch) {
    return (int)min_int64(BATCH_PATHS, t->paths - batch * BATCH_PATHS);
}

// `summing` is the relative error of adding up a batch.
static Expected mean_of(const Expected *values, int count, double summing) {
    Expected mean = {0};
    for (int k = 0; k < count; k++) mean.value += values[k].value, mean.tolerance += values[k].tolerance;
    return (Expected){mean.value / count, (mean.tolerance + summing * mean.value) / count};
}

static Expected covariance_of(const Expected *a, Expected a_mean, const Expected *b, Expected b_mean, int count,
                              double summing) {
    Expected sum = {0};
    for (int k = 0; k < count; k++) {
        const double da = a[k].value - a_mean.value, ea = a[k].tolerance + a_mean.tolerance;
        const double db = b[k].value - b_mean.value, eb = b[k].tolerance + b_mean.tolerance;
        sum.value += da * db;
        sum.tolerance += fabs(da) * eb + fabs(db) * ea + ea * eb + summing * fabs(da * db);
    }
    return (Expected){sum.value / count, sum.tolerance / count};
}

static void walk_batch(const ArrayProblem *arrays, int64_t batch, Expected row[MOMENT_COUNT]) {
    const MonteCarloTask *t = (const MonteCarloTask *)arrays->task;
    const Accuracy accuracy = accuracy_of(arrays);
    const int count = batch_paths(t, batch);
    const double summing = 16 * accuracy.rounding + count * DBL_EPSILON;
    Expected y[BATCH_PATHS], x[BATCH_PATHS];
    for (int k = 0; k < count; k++) walk(t, accuracy, batch * BATCH_PATHS + k, &y[k], &x[k]);
    const Expected y_mean = row[PAYOFF_MEAN] = mean_of(y, count, summing),
                   x_mean = row[CONTROL_MEAN] = mean_of(x, count, summing);
    row[PAYOFF_VARIANCE] = covariance_of(y, y_mean, y, y_mean, count, summing);
    row[CONTROL_VARIANCE] = covariance_of(x, x_mean, x, x_mean, count, summing);
    row[COVARIANCE] = covariance_of(y, y_mean, x, x_mean, count, summing);
}

// The price and its standard error, from the moments of every batch.
static void pool(const ArrayProblem *arrays, const double *rows, Expected answer[2]) {
    const MonteCarloTask *t = (const MonteCarloTask *)arrays->task;
    const double n = (double)t->paths, summing = (double)(t->batches + 16) * DBL_EPSILON;
    double y = 0, x = 0, yy = 0, xx = 0, xy = 0;
    for (int64_t batch = 0; batch < t->batches; batch++) {
        y += batch_paths(t, batch) / n * rows[batch * MOMENT_COUNT + PAYOFF_MEAN];
        x += batch_paths(t, batch) / n * rows[batch * MOMENT_COUNT + CONTROL_MEAN];
    }
    for (int64_t batch = 0; batch < t->batches; batch++) {
        const double *row = rows + batch * MOMENT_COUNT, share = batch_paths(t, batch) / n;
        const double dy = row[PAYOFF_MEAN] - y, dx = row[CONTROL_MEAN] - x;
        yy += share * (row[PAYOFF_VARIANCE] + dy * dy);
        xx += share * (row[CONTROL_VARIANCE] + dx * dx);
        xy += share * (row[COVARIANCE] + dx * dy);
    }
    const bool uses_control = arrays->problem.variant == MONTE_CARLO_CONTROL_VARIATE;
    const double slope = uses_control && xx > 0 ? xy / xx : 0, freedom = n - 1 - uses_control;
    const double variance = fmax(yy - slope * xy, 0), slack = 8 * summing * (yy + y * sqrt(yy) + summing * y * y);
    answer[0] =
        (Expected){y - slope * (x - t->control_price), 4 * summing * (y + fabs(slope) * (x + t->control_price))};
    answer[1] = (Expected){sqrt(variance / freedom),
                           sqrt((variance + slack) / freedom) - sqrt(fmax(variance - slack, 0) / freedom)};
    if (!isfinite(y + x + yy + xx + xy)) answer[0].value = NAN; // a broken batch fails, even outside the sample
}

static bool walk_batches(const ArrayProblem *arrays, const Patch *patch, int threads, Expected *expected,
                         Error *error) {
    const MonteCarloTask *t = (const MonteCarloTask *)arrays->task;
    const int64_t count = t->batches * MOMENT_COUNT;
    for (int64_t k = 0; k < count + 2; k++) expected[k] = (Expected){NAN, INFINITY};
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t batch = 0; batch < t->batches; batch++) {
        if (find_site(patch, batch * BATCH_PATHS) >= 0) walk_batch(arrays, batch, expected + batch * MOMENT_COUNT);
    }
    if (patch) return true;
    Arena arena = {0};
    double *rows = ARENA_NEW(&arena, double, count);
    const bool ok = arena_ok(&arena, error);
    for (int64_t k = 0; ok && k < count; k++) rows[k] = expected[k].value;
    if (ok) pool(arrays, rows, expected + count);
    arena_free(&arena);
    return ok;
}

static ReferenceLimits limits(const Problem *problem) {
    const MonteCarloTask *t = (const MonteCarloTask *)((const ArrayProblem *)problem)->task;
    return sampled_limits(SECONDS_PER_STEP * t->steps * (t->barrier > 0 ? 2 : 1));
}

// The paths of the first batch, the last, which may be short, and others at seeded places.
static bool sample_batches(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch,
                           Error *error) {
    (void)run;
    const MonteCarloTask *t = (const MonteCarloTask *)((const ArrayProblem *)problem)->task;
    const double affordable = SAMPLE_SECONDS / (limits(problem).seconds_per_site_step * BATCH_PATHS);
    const int64_t batches = (int64_t)fmax(3, fmin(affordable, MAX_SAMPLED_BATCHES));
    int64_t *keys = ARENA_NEW(arena, int64_t, batches *BATCH_PATHS), count = 0;
    if (!arena_ok(arena, error)) return false;
    for (int64_t k = 0; k < batches; k++) {
        const int64_t batch = k < 2 ? k * (t->batches - 1) : random_bits(request.seed, 0, k, 0).word[0] % t->batches;
        for (int path = 0; path < batch_paths(t, batch); path++) keys[count++] = 2 * (batch * BATCH_PATHS + path);
    }
    return patch_from_keys(keys, count, arena, patch, error);
}

SAMPLED_REFERENCE(monte_carlo_reference, ((Formula){.elements = walk_batches, .summarise = pool}), .limits = limits,
                  .choose_patch = sample_batches);
