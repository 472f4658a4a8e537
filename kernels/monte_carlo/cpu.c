// The cpu back end: a thread for each batch, and a vector lane for each path.
#include "kernels/monte_carlo/path.h"
#include "kernels/runtime/philox.h"

typedef uint64_t Wide VECTOR;
enum { WIDE_PER_WORDS = sizeof(uint64_t) / sizeof(Real), BATCH_VECTORS = BATCH_PATHS / LANE_COUNT };

// The whole product of each lane's low half.
POINTWISE Wide widening_product(Wide a, uint32_t b) {
#if VECTOR_BYTES == 64
    return (Wide)_mm512_mul_epu32((__m512i)a, _mm512_set1_epi64(b));
#elif VECTOR_BYTES == 32
    return (Wide)_mm256_mul_epu32((__m256i)a, _mm256_set1_epi64x(b));
#else
    return (a & UINT32_MAX) * b;
#endif
}

// random_bits for a vector of paths, since Random123 has no vector form. Only each lane's low half counts.
POINTWISE void philox(uint64_t seed, uint32_t draw, Wide paths, Wide words[4]) {
    uint32_t key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    words[0] = draw + (Wide){0}, words[1] = paths, words[2] = paths >> 32, words[3] = (Wide){0};
    UNROLLED for (int round = 0; round < 10; round++) {
        const Wide a = widening_product(words[0], PHILOX_M4x32_0), b = widening_product(words[2], PHILOX_M4x32_1);
        words[0] = b >> 32 ^ words[1] ^ key[0], words[1] = b;
        words[2] = a >> 32 ^ words[3] ^ key[1], words[3] = a;
        key[0] += PHILOX_W32_0, key[1] += PHILOX_W32_1;
    }
}

// Vector v has the paths from v LANE_COUNT on. In single precision its even and odd lanes are drawn apart.
POINTWISE void draw_words(uint64_t seed, int64_t vector, int draw, Words words[4]) {
    Wide paths = {0}, even[4], odd[4] = {{0}};
    UNROLLED for (int k = 0; k < LANE_COUNT / WIDE_PER_WORDS; k++) paths[k] = (uint64_t)k * WIDE_PER_WORDS;
    paths += (uint64_t)vector * LANE_COUNT;
    philox(seed, (uint32_t)draw, paths, even);
    if (WIDE_PER_WORDS == 2) philox(seed, (uint32_t)draw, paths + 1, odd);
    UNROLLED for (int k = 0; k < 4; k++) words[k] = (Words)((even[k] & UINT32_MAX) | odd[k] << 32);
}

// Two short loops let the processor overlap more of their long chains than one would.
static void make_normals(uint64_t seed, int64_t vector, int first_step, int count, Lanes *normals) {
    for (int k = 0; k < count; k += NORMALS_PER_DRAW) {
        Words words[4];
        draw_words(seed, vector, (first_step + k) / NORMALS_PER_DRAW, words);
        UNROLLED for (int w = 0; w < 4; w++) normals[k + w] = (Lanes)words[w];
    }
    for (int k = 0; k < count; k += 2) {
        const Lanes radius = square_root(-2 * natural_log(real_of((Words)normals[k]) * (Real)0x1p-32 + (Real)0x1p-33));
        Lanes cosine, sine;
        cosine_and_sine((Words)normals[k + 1], &cosine, &sine);
        normals[k] = radius * cosine, normals[k + 1] = radius * sine;
    }
}

// Stored normals lie in the order in which they are read.
static Lanes *stored_normals(const Workspace *space, const Terms *t, int64_t vector) {
    return (Lanes *)space->work + vector * divide_up(t->steps, NORMALS_PER_DRAW) * NORMALS_PER_DRAW;
}

static void store_normals(const Workspace *space) {
    const Terms t = terms_of(space->task);
#pragma omp parallel for schedule(static) num_threads(space->threads)
    for (int64_t vector = 0; vector < t.batches * BATCH_VECTORS; vector++)
        make_normals(t.seed, vector, 0, t.steps, stored_normals(space, &t, vector));
}

POINTWISE Outcome walk(const Workspace *space, const Terms *t, Watch watch, int64_t vector) {
    enum { STRETCH = 64 }; // steps, whose normals stay in the L1 cache
    Lanes made[STRETCH];
    Path path = start_path(t);
    for (int first = 0; first < t->steps; first += STRETCH) {
        const int count = (int)min_int64(STRETCH, t->steps - first);
        const Lanes *normals = stores_normals(space->method) ? stored_normals(space, t, vector) + first : made;
        if (normals == made) make_normals(t->seed, vector, first, count, made);
        for (int k = 0; k < count; k++) step_path(t, watch, normals[k], &path);
    }
    return finish_path(t, watch, &path);
}

static Outcome simulate(const Workspace *space, const Terms *t, int64_t vector) {
    switch (((const MonteCarloTask *)space->task)->watch) {
    case WATCH_NOTHING: return walk(space, t, WATCH_NOTHING, vector);
    case WATCH_AVERAGE: return walk(space, t, WATCH_AVERAGE, vector);
    case WATCH_AVERAGE_HITS: return walk(space, t, WATCH_AVERAGE_HITS, vector);
    case WATCH_HITS: return walk(space, t, WATCH_HITS, vector);
    default: return walk(space, t, WATCH_CROSSINGS, vector);
    }
}

static void run_batch(const Workspace *space, const Terms *t, int64_t batch) {
    const int count = paths_in_batch(t, batch);
    Real payoffs[BATCH_PATHS], controls[BATCH_PATHS];
    for (int first = 0; first < count; first += LANE_COUNT) {
        const Outcome outcome = simulate(space, t, batch * BATCH_VECTORS + first / LANE_COUNT);
        store_lanes(payoffs + first, outcome.payoff);
        store_lanes(controls + first, outcome.control);
    }
    double y = 0, x = 0, yy = 0, xx = 0, xy = 0;
#pragma omp simd reduction(+ : y, x)
    for (int k = 0; k < count; k++) y += (double)payoffs[k], x += (double)controls[k];
    y /= count, x /= count;
#pragma omp simd reduction(+ : yy, xx, xy)
    for (int k = 0; k < count; k++) {
        const double dy = (double)payoffs[k] - y, dx = (double)controls[k] - x;
        yy += dy * dy, xx += dx * dx, xy += dx * dy;
    }
    double *row = (double *)space->result + batch * MOMENT_COUNT;
    const double scale = t->unit * t->unit / count;
    row[PAYOFF_MEAN] = t->unit * y, row[CONTROL_MEAN] = t->unit * x;
    row[PAYOFF_VARIANCE] = scale * yy, row[CONTROL_VARIANCE] = scale * xx, row[COVARIANCE] = scale * xy;
}

static bool prepare(Workspace *space, Error *error) {
    (void)error;
    if (space->method == MONTE_CARLO_PREGENERATED) store_normals(space);
    return true;
}

static bool compute(Workspace *space, Error *error) {
    (void)error;
    const Terms t = terms_of(space->task);
    if (space->method == MONTE_CARLO_STORED) store_normals(space);
#pragma omp parallel for schedule(guided) num_threads(space->threads) if (t.batches > 1)
    for (int64_t batch = 0; batch < t.batches; batch++) run_batch(space, &t, batch);

    double *rows = space->result, moments[MOMENT_COUNT] = {0};
    for (int pass = 0; pass < 2; pass++) {
        double sums[MOMENT_COUNT] = {0};
        for (int64_t batch = 0; batch < t.batches; batch++) pool_batch(&t, rows, batch, moments, sums);
        for (int k = 0; k < MOMENT_COUNT; k++) moments[k] = sums[k] / (double)t.paths;
    }
    estimate_price(&t, space->method == MONTE_CARLO_CONTROL_VARIATE, moments, rows + t.batches * MOMENT_COUNT);
    return true;
}

const ArrayKernels ISA_NAME(PRECISION_NAME(monte_carlo_cpu)) = {
    .work_bytes = normals_bytes, .prepare = prepare, .compute = compute};
