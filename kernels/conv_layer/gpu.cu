// The gpu back end, which launches the rungs of ladder.cuh and transforms.cuh. Those that store matrices take the
// images or the tiles in runs, so that their work area is bounded.
#include "kernels/conv_layer/transforms.cuh"

namespace {

constexpr int64_t RUN_BYTES = 1 << 30;
constexpr int THREADS = 256;
constexpr int COLUMN_ALIGNMENT = 16, COLUMNS_IN_PRODUCT_TILE = 128;

Arrays arrays_of(const Workspace &space) {
    const Layer &layer = *layer_of(space.task);
    return {.layer = layer,
            .input = static_cast<const Real *>(space.inputs[0]),
            .weights = static_cast<const Real *>(space.inputs[1]),
            .output = static_cast<Real *>(space.result),
            .input_area = static_cast<int>(area(layer.input)),
            .output_area = static_cast<int>(area(layer.output)),
            .terms = static_cast<int>(terms_per_output(&layer))};
}

Matrix<const Real> as_input(const Matrix<Real> &matrix) {
    return {
        .values = matrix.values, .rows = matrix.rows, .columns = matrix.columns, .batch_stride = matrix.batch_stride};
}

int64_t round_up(int64_t count, int64_t unit) { return divide_up(count, unit) * unit; }

// Of runs that are about equal, and take no more than RUN_BYTES unless one unit does.
int run_length(int64_t count, int64_t unit, int64_t values_each) {
    const int64_t most = max_int64(1, RUN_BYTES / int64_t{sizeof(Real)} / values_each / unit) * unit;
    return static_cast<int>(min_int64(count, round_up(divide_up(count, divide_up(count, most)), unit)));
}

int64_t unfolded_values(const Layer &layer) { return terms_per_output(&layer) * area(layer.output); }

bool enqueue_im2col(const Workspace &space, Error *error) {
    const Arrays arrays = arrays_of(space);
    const Layer &layer = arrays.layer;
    Real *columns = static_cast<Real *>(space.work);
    const int64_t outputs = layer.filters * area(layer.output);
    for (int first = 0, longest = run_length(layer.images, 1, unfolded_values(layer)); first < layer.images;
         first += longest) {
        const int images = std::min(longest, layer.images - first);
        const Product<Real> product = {.a = {.values = arrays.weights, .rows = layer.filters, .columns = arrays.terms},
                                       .b = {.values = columns,
                                             .rows = arrays.terms,
                                             .columns = arrays.output_area,
                                             .batch_stride = unfolded_values(layer)},
                                       .c = {.values = arrays.output + first * outputs,
                                             .rows = layer.filters,
                                             .columns = arrays.output_area,
                                             .batch_stride = outputs}};
        if (!launch(unfold, area(layer.output) * layer.channels * images, THREADS, space.stream, error, arrays, first,
                    images, columns) ||
            !enqueue_products(product, images, space.stream, error))
            return false;
    }
    return true;
}

// Sizes the three matrices for the longest run. They have no place yet.
Transformed size_matrices(const Layer &layer, int method) {
    const Tiles tiles = tiles_of(&layer, method);
    const int rows = tiles.parts * layer.filters, depth = tiles.parts * layer.channels;
    const int count =
        run_length(layer.images * area(tiles.count), COLUMNS_IN_PRODUCT_TILE, int64_t{tiles.points} * (rows + depth));
    const int columns = static_cast<int>(round_up(count, COLUMN_ALIGNMENT));
    const auto matrix = [](int height, int width) {
        return Matrix<Real>{
            .rows = height, .columns = width, .batch_stride = round_up(int64_t{height} * width, COLUMN_ALIGNMENT)};
    };
    return {.tiles = tiles,
            .tile_count = count,
            .weights = matrix(rows, depth),
            .inputs = matrix(depth, columns),
            .outputs = matrix(rows, columns)};
}

using TransformKernel = void (*)(Arrays, Transformed);

struct Transform {
    TransformKernel weights, inputs, outputs;
    int tiles_in_block, threads, shared_bytes = 0;
};

template <int TILE> Transform winograd() {
    return {.weights = winograd_weights<TILE>,
            .inputs = winograd_inputs<TILE>,
            .outputs = winograd_outputs<TILE>,
            .tiles_in_block = THREADS,
            .threads = THREADS};
}

// The more tiles a block has, the longer are its runs in global memory.
template <int TILE> Transform fft(int most_shared_bytes) {
    constexpr int TILE_BYTES = Spectra<TILE>::PITCH * sizeof(Complex);
    int tiles = (sizeof(Real) == 4 ? 512 : 256) / TILE;
    while (tiles * TILE_BYTES > most_shared_bytes) tiles /= 2;
    return {.weights = fft_weights<TILE>,
            .inputs = fft_inputs<TILE>,
            .outputs = fft_outputs<TILE>,
            .tiles_in_block = tiles,
            .threads = tiles * Spectra<TILE>::ROWS,
            .shared_bytes = tiles * TILE_BYTES};
}

bool choose_transform(const Workspace &space, Transform *transform, Error *error) {
    int shared_bytes = 0;
    if (!most_shared_bytes(&shared_bytes, error)) return false;
    switch (tiles_of(layer_of(space.task), space.method).side) {
    case 4: *transform = winograd<4>(); break;
    case 6: *transform = winograd<6>(); break;
    case 16: *transform = fft<16>(shared_bytes); break;
    default: *transform = fft<32>(shared_bytes);
    }
    return true;
}

bool enqueue_transforms(const Workspace &space, Error *error) {
    const Arrays arrays = arrays_of(space);
    const Layer &layer = arrays.layer;
    Transformed data = size_matrices(layer, space.method);
    data.weights.values = static_cast<Real *>(space.work);
    data.inputs.values = data.weights.values + data.tiles.points * data.weights.batch_stride;
    data.outputs.values = data.inputs.values + data.tiles.points * data.inputs.batch_stride;
    Transform transform = {};
    const auto enqueue = [&](TransformKernel kernel, int64_t rows, int columns) {
        return launch_sharing(kernel, divide_up(rows * columns, transform.tiles_in_block), transform.threads,
                              transform.shared_bytes, space.stream, error, arrays, data);
    };
    bool ok = choose_transform(space, &transform, error) && enqueue(transform.weights, layer.filters, layer.channels);
    for (const int64_t total = layer.images * area(data.tiles.count); ok && data.first_tile < total;
         data.first_tile += data.tile_count) {
        data.tile_count = static_cast<int>(min_int64(data.tile_count, total - data.first_tile));
        data.inputs.columns = data.outputs.columns = static_cast<int>(round_up(data.tile_count, COLUMN_ALIGNMENT));
        const Product<Real> product = {.a = as_input(data.weights), .b = as_input(data.inputs), .c = data.outputs};
        ok = enqueue(transform.inputs, layer.channels, data.inputs.columns) &&
             enqueue_products(product, data.tiles.points, space.stream, error) &&
             enqueue(transform.outputs, layer.filters, data.outputs.columns);
    }
    return ok;
}

int64_t work_bytes(const ArrayTask *task, int method, int /*threads*/) {
    const Layer &layer = *layer_of(task);
    if (method == CONV_DIRECT) return 0;
    if (method == CONV_IMPLICIT_GEMM) return terms_per_output(&layer) * int64_t{sizeof(Tap)};
    if (method == CONV_IM2COL)
        return run_length(layer.images, 1, unfolded_values(layer)) * unfolded_values(layer) * int64_t{sizeof(Real)};
    const Transformed data = size_matrices(layer, method);
    return data.tiles.points * (data.weights.batch_stride + data.inputs.batch_stride + data.outputs.batch_stride) *
           int64_t{sizeof(Real)};
}

bool prepare(Workspace *space, Error *error) {
    const Arrays arrays = arrays_of(*space);
    if (space->method == CONV_IMPLICIT_GEMM)
        return launch(list_taps, arrays.terms, THREADS, space->stream, error, arrays, static_cast<Tap *>(space->work));
    Transform transform = {};
    return space->method != CONV_FFT ||
           (choose_transform(*space, &transform, error) && allow_shared_bytes(transform.weights, error) &&
            allow_shared_bytes(transform.inputs, error) && allow_shared_bytes(transform.outputs, error));
}

bool compute(Workspace *space, Error *error) {
    const Arrays arrays = arrays_of(*space);
    const Layer &layer = arrays.layer;
    const int pixels = layer.images * arrays.output_area;
    switch (space->method) {
    case CONV_DIRECT: return launch(direct, int64_t{pixels} * layer.filters, THREADS, space->stream, error, arrays);
    case CONV_IM2COL: return enqueue_im2col(*space, error);
    case CONV_IMPLICIT_GEMM:
        return launch_blocks(
            implicit_gemm, tile_count<ImplicitTiling::ROWS, ImplicitTiling::COLUMNS>(layer.filters, pixels),
            ImplicitTiling::THREADS, space->stream, error, arrays, static_cast<const Tap *>(space->work));
    default: return enqueue_transforms(*space, error);
    }
}

} // namespace

const ArrayKernels PRECISION_NAME(conv_layer_gpu) = {
    .work_bytes = work_bytes, .prepare = prepare, .compute = compute, .release = nullptr};
