// Choosing the outputs of a large job that the reference computes: on the edges, beside the seams between blocks and
// tiles, around a NaN or else the brightest sample, and anywhere.
#include "validation/reference/convolution/state.h"

#include "kernels/runtime/philox.h"
#include "validation/compare/sites.h"

#define TAPS_IN_ALL 3e8   // unless the fewest samples need more
#define BOXES_SECONDS 1.0 // beyond the first
enum { FEWEST_SAMPLES = 256, MAX_SAMPLES = 16384, MAX_BANDS = 32, MAX_BOXES = 12, BOX_SIDE = 8 };

// Each tile that is drawn is computed up to three times more, so this adds about a tenth to a job.
enum { TILES_FOR_EACH_DRAWN = 32, MAX_DRAWN_TILES = 4 };

typedef struct {
    const ConvolutionProblem *convolution;
    Seams seams;
    uint64_t seed;
    int64_t draws;
    int64_t *keys, count; // for patch_from_keys
    Arena *arena;
} Sampler;

static int64_t draw(Sampler *sampler, int64_t below) {
    const RandomBits bits = random_bits(sampler->seed, 0, sampler->draws++, 0);
    return (int64_t)(((uint64_t)bits.word[0] << 32 | bits.word[1]) % (uint64_t)below);
}

enum { AT_START, AT_END, AT_TILE_SEAM, AT_BLOCK_SEAM, AT_NON_FINITE, ANYWHERE, NEAR_EDGE, KIND_COUNT };

static int64_t landmark(const ConvolutionProblem *convolution) {
    return convolution->summary.first_non_finite >= 0 ? convolution->summary.first_non_finite
                                                      : convolution->summary.brightest;
}

static int64_t draw_index(Sampler *sampler, int axis, int64_t kind) {
    const ConvolutionProblem *convolution = sampler->convolution;
    const Extent *extent = &convolution->shape.axes[axis];
    const int64_t n = extent->output, tile = axis == first_axis(convolution) ? sampler->seams.tile_rows : n,
                  block = sampler->seams.block[axis];
    const int64_t side = draw(sampler, 2);
    int64_t index = draw(sampler, n), stride = 1;
    for (int later = axis + 1; later < RANK; later++) stride *= convolution->shape.axes[later].input;
    if (kind == AT_START || kind == AT_END) index = kind == AT_START ? 0 : n - 1;
    if (kind == NEAR_EDGE) index = side ? index % extent->kernel : n - 1 - index % extent->kernel;
    if (kind == AT_BLOCK_SEAM || (kind == AT_TILE_SEAM && tile == n)) index -= index % tile % block + side;
    if (kind == AT_TILE_SEAM && tile < n) index = tile * (1 + draw(sampler, divide_up(n, tile) - 1)) - side;
    if (kind == AT_NON_FINITE)
        index =
            landmark(convolution) / stride % extent->input - extent->offset - side * extent->kernel + draw(sampler, 2);
    return min_int64(max_int64(index, 0), n - 1);
}

static int64_t draw_item(Sampler *sampler, int64_t kind) {
    const ConvolutionProblem *convolution = sampler->convolution;
    const int64_t items = convolution->shape.inputs * convolution->shape.kernels;
    if (kind == AT_NON_FINITE && convolution->shape.inputs > 1)
        return landmark(convolution) / input_samples(&convolution->shape);
    return kind == AT_START ? 0 : kind == AT_END ? items - 1 : draw(sampler, items);
}

static void add_site(Sampler *sampler, Place place, bool is_halo) {
    int64_t site = place.item;
    for (int axis = 0; axis < RANK; axis++)
        site = site * sampler->convolution->shape.axes[axis].output + place.at[axis];
    sampler->keys = arena_extend(sampler->arena, sampler->keys, sampler->count, sizeof *sampler->keys);
    if (sampler->keys) sampler->keys[sampler->count++] = 2 * site + is_halo;
}

// Each band of rows has to be read, so samples share a few of them. In 1-D they come in short runs across the place.
static void add_samples(Sampler *sampler) {
    const ConvolutionProblem *convolution = sampler->convolution;
    const int slowest = first_axis(convolution);
    const int64_t wanted =
        (int64_t)fmin(MAX_SAMPLES, fmax(FEWEST_SAMPLES, TAPS_IN_ALL / (double)kernel_samples(&convolution->shape)));
    const int64_t bands = convolution->rank == 1 ? wanted / 16 : MAX_BANDS;
    for (int64_t band = 0; band < bands; band++) {
        Place place = {draw_item(sampler, band % KIND_COUNT)};
        const int64_t row = place.at[slowest] = draw_index(sampler, slowest, band % KIND_COUNT), each = wanted / bands;
        for (int64_t k = 0; k < each; k++) {
            if (convolution->rank == 1)
                place.at[LAST] = min_int64(max_int64(row + k - each / 2, 0), convolution->shape.axes[LAST].output - 1);
            for (int axis = slowest + 1; axis < RANK; axis++)
                place.at[axis] = draw_index(sampler, axis,
                                            k < KIND_COUNT ? k : min_int64(draw(sampler, 2 * KIND_COUNT), KIND_COUNT));
            add_site(sampler, place, false);
        }
    }
}

// An iteration reaches a whole kernel's length, and its total variation one sample.
static void add_box(Sampler *sampler, Place centre) {
    const Extent *axes = sampler->convolution->shape.axes;
    int64_t first[RANK], lengths[RANK], count = 1;
    for (int axis = 0; axis < RANK; axis++) {
        const int64_t reach = BOX_SIDE / 2 + max_int64(1, axes[axis].kernel - 1);
        const bool wraps = axes[axis].boundary == BOUNDARY_WRAP;
        first[axis] = wraps ? centre.at[axis] - reach : max_int64(0, centre.at[axis] - reach);
        lengths[axis] = min_int64(centre.at[axis] + reach, axes[axis].output + (wraps ? first[axis] : 0)) - first[axis];
        count *= lengths[axis];
    }
    for (int64_t k = 0; k < count; k++) {
        Place place = centre;
        bool is_halo = false;
        int64_t rest = k;
        for (int axis = LAST; axis >= 0; rest /= lengths[axis--]) {
            place.at[axis] = extended_index(&axes[axis], first[axis] + rest % lengths[axis]);
            is_halo |=
                place.at[axis] < centre.at[axis] - BOX_SIDE / 2 || place.at[axis] >= centre.at[axis] + BOX_SIDE / 2;
        }
        add_site(sampler, place, is_halo);
    }
}

typedef struct {
    int64_t site;
    double size;
} Brightest;

// Among the sites from `first` to `end - 1`, or a few more.
static bool find_brightest(const ConvolutionProblem *convolution, Run run, int64_t first, int64_t end,
                           Brightest *brightest, Error *error) {
    const int index = convolution->deconvolves_by_tile ? ESTIMATE_ARRAY : RESULT_ARRAY;
    const ArrayInfo *array = &convolution->problem.arrays[index];
    const int64_t width = array_row_elements(array), end_row = divide_up(end, width),
                  slab_rows = slab_row_count(end_row - first / width, width);
    Arena arena = {0};
    void *slab = arena_alloc(&arena, slab_rows * width, element_size(array->type));
    bool ok = arena_ok(&arena, error);
    for (int64_t row = first / width; ok && row < end_row; row += slab_rows) {
        const int64_t rows = min_int64(slab_rows, end_row - row);
        ok = run.stepper->read(run.instance, index, row, rows, slab, error);
        for (int64_t k = 0; ok && k < rows * width; k++) {
            const double size = fabs(element_value(array->type, slab, k));
            if (size > brightest->size) *brightest = (Brightest){row * width + k, size};
        }
    }
    arena_free(&arena);
    return ok;
}

// The first box is at the brightest point, which sets the size of the rounding errors everywhere. If tiles are costly
// to read, the boxes keep to a few that are drawn at random.
static bool add_boxes(Sampler *sampler, Run run, int most_boxes, Error *error) {
    const ConvolutionProblem *convolution = sampler->convolution;
    const int64_t inputs = convolution->shape.inputs, each = output_samples(&convolution->shape),
                  costly = sampler->seams.costly_inputs, tiles = costly ? divide_up(inputs, costly) : 1,
                  drawn = min_int64(MAX_DRAWN_TILES, max_int64(1, tiles / TILES_FOR_EACH_DRAWN));
    int64_t firsts[MAX_DRAWN_TILES] = {0}, ends[MAX_DRAWN_TILES] = {inputs};
    for (int64_t k = 0; costly && k < drawn; k++)
        firsts[k] = draw(sampler, tiles) * costly, ends[k] = min_int64(inputs, firsts[k] + costly);
    Brightest brightest = {.site = firsts[0] * each};
    for (int64_t k = 0; k < drawn; k++) {
        if (!find_brightest(convolution, run, firsts[k] * each, ends[k] * each, &brightest, error)) return false;
    }
    add_box(sampler, place_of_site(&convolution->shape, brightest.site));
    for (int box = 0; box < fmin(most_boxes, BOXES_SECONDS / box_seconds(convolution, BOX_SIDE)); box++) {
        const int64_t kind = (AT_BLOCK_SEAM + box) % KIND_COUNT, tile = box % drawn;
        Place centre = {costly ? firsts[tile] + draw(sampler, ends[tile] - firsts[tile]) : draw_item(sampler, kind)};
        for (int axis = 0; axis < RANK; axis++) centre.at[axis] = draw_index(sampler, axis, kind);
        add_box(sampler, centre);
    }
    return true;
}

bool choose_samples(const Problem *problem, Run run, PatchRequest request, Arena *arena, Patch *patch, Error *error) {
    const ConvolutionProblem *convolution = (const ConvolutionProblem *)problem;
    const Extent *axes = convolution->shape.axes;
    const Seams none = {axes[first_axis(convolution)].output, {axes[0].output, axes[1].output, axes[2].output}};
    Sampler sampler = {convolution, run.stepper == &convolution_stepper ? seams_of(run.instance) : none, request.seed,
                       .arena = arena};
    if (!convolution->shape.deconvolves) add_samples(&sampler);
    return (!convolution->shape.deconvolves || add_boxes(&sampler, run, request.is_small ? 1 : MAX_BOXES, error)) &&
           arena_ok(arena, error) && patch_from_keys(sampler.keys, sampler.count, arena, patch, error);
}
