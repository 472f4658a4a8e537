// The gpu back end, which launches the rungs of ladder.cuh and tensor_cores.cuh, or cuBLAS.
#include "kernels/matmul/matmul.h"

#include "kernels/matmul/cublas_library.cuh"
#include "kernels/matmul/ladder.cuh"
#include "kernels/matmul/tensor_cores.cuh"

template <class T> bool enqueue_products(const Product<T> &product, int64_t batch, cudaStream_t stream, Error *error) {
    using Shape = SquareTiling<T>;
    const int64_t tiles = tile_count<Shape::ROWS, Shape::COLUMNS>(product.c.rows, product.c.columns);
    return launch_blocks(double_buffered<Shape, T>, batch * tiles, Shape::THREADS, stream, error, product,
                         static_cast<unsigned>(tiles));
}

template bool enqueue_products(const Product<float> &, int64_t, cudaStream_t, Error *);
template bool enqueue_products(const Product<double> &, int64_t, cudaStream_t, Error *);

namespace {

using WideTensorTiling = TensorTiling<128, 256, 3>;
using SmallTensorTiling = TensorTiling<128, 128, 2>; // fits Turing's 64 kB of shared memory

template <class T> Product<T> product_of(const Workspace &space) {
    const auto &task = *reinterpret_cast<const MatmulTask *>(space.task);
    const int m = static_cast<int>(task.m), n = static_cast<int>(task.n), k = static_cast<int>(task.k);
    return {.a = {.values = static_cast<const T *>(space.inputs[0]), .rows = m, .columns = k},
            .b = {.values = static_cast<const T *>(space.inputs[1]), .rows = k, .columns = n},
            .c = {.values = static_cast<T *>(space.result), .rows = m, .columns = n}};
}

// The work area has cuBLAS's own, if it is used, and then A and B in half precision, if they are.
struct WorkLayout {
    int m, n, k; // padded to whole tiles
    int64_t a_start, b_start = 0, bytes = 0;
};

bool uses_cublas(int method) { return method == MATMUL_CUBLAS || method == MATMUL_CUBLAS_HALF; }

WorkLayout work_layout(const ArrayTask *arrays, int method) {
    const auto &task = *reinterpret_cast<const MatmulTask *>(arrays);
    const auto padded = [&](int64_t length, int tile) {
        return has_half_inputs(method) ? static_cast<int>(divide_up(length, tile) * tile) : 0;
    };
    WorkLayout layout = {.m = padded(task.m, WideTensorTiling::ROWS),
                         .n = padded(task.n, WideTensorTiling::COLUMNS),
                         .k = padded(task.k, TENSOR_DEPTH),
                         .a_start = uses_cublas(method) ? CUBLAS_WORK_BYTES : 0};
    layout.b_start = layout.a_start + int64_t{sizeof(__half)} * layout.m * layout.k;
    layout.bytes = layout.b_start + int64_t{sizeof(__half)} * layout.k * layout.n;
    return layout;
}

int64_t work_bytes(const ArrayTask *task, int method, int /*threads*/) { return work_layout(task, method).bytes; }

template <class Half> Matrix<Half> half_input(const Workspace &space, int input) {
    const WorkLayout layout = work_layout(space.task, space.method);
    char *start = static_cast<char *>(space.work) + (input == 0 ? layout.a_start : layout.b_start);
    return {.values = reinterpret_cast<Half *>(start),
            .rows = input == 0 ? layout.m : layout.k,
            .columns = input == 0 ? layout.k : layout.n};
}

// Half precision is these methods' form of input, so the conversion belongs to the upload and is not timed with them.
bool convert_inputs(const Workspace &space, Error *error) {
    const Product<float> product = product_of<float>(space);
    for (int input = 0; input < 2; input++) {
        const Matrix<__half> to = half_input<__half>(space, input);
        if (!launch(round_to_half, int64_t{to.rows} * to.columns, 256, space.stream, error,
                    input == 0 ? product.a : product.b, to))
            return false;
    }
    return CUDA_OK(cudaStreamSynchronize(space.stream), error);
}

bool prepare(Workspace *space, Error *error) {
    if (has_half_inputs(space->method) && !convert_inputs(*space, error)) return false;
    if (space->method == MATMUL_TENSOR_CORES) {
        return allow_shared_bytes(tensor_cores<WideTensorTiling>, error) &&
               allow_shared_bytes(tensor_cores<SmallTensorTiling>, error);
    }
    if (!uses_cublas(space->method)) return true;
    space->state = borrow_cublas(space->stream, space->work, error);
    return space->state != nullptr;
}

void release(Workspace *space) { return_cublas(static_cast<Cublas *>(space->state)); }

template <class Shape> bool enqueue_tensor_cores(const HalfProduct &p, cudaStream_t stream, Error *error) {
    return launch_sharing(tensor_cores<Shape>, tile_count<Shape::ROWS, Shape::COLUMNS>(p.c.rows, p.c.columns),
                          Shape::THREADS, Shape::SHARED_BYTES, stream, error, p);
}

bool multiply_halves(const Workspace &space, Error *error) {
    const HalfProduct p = {.a = half_input<const __half>(space, 0),
                           .b = half_input<const __half>(space, 1),
                           .c = product_of<float>(space).c};
    if (space.method == MATMUL_CUBLAS_HALF)
        return enqueue_cublas(static_cast<Cublas *>(space.state), p.a, p.b, p.c, error);
    int shared_bytes = 0;
    return most_shared_bytes(&shared_bytes, error) &&
           (shared_bytes >= WideTensorTiling::SHARED_BYTES && p.c.columns > SmallTensorTiling::COLUMNS
                ? enqueue_tensor_cores<WideTensorTiling>(p, space.stream, error)
                : enqueue_tensor_cores<SmallTensorTiling>(p, space.stream, error));
}

template <class T> bool multiply(const Workspace &space, Error *error) {
    const Product<T> p = product_of<T>(space);
    const auto element_each = [&](void (*kernel)(Product<T>)) {
        return launch_blocks(kernel, tile_count<SIDE, SIDE>(p.c.rows, p.c.columns), dim3(SIDE, SIDE), space.stream,
                             error, p);
    };
    switch (space.method) {
    case MATMUL_NAIVE: return element_each(naive<T>);
    case MATMUL_COALESCED: return element_each(coalesced<T>);
    case MATMUL_SHARED_TILES: return element_each(shared_tiles<T>);
    case MATMUL_REGISTER_TILES:
        return launch_blocks(register_tiles<T>, tile_count<REGISTER_TILE, REGISTER_TILE>(p.c.rows, p.c.columns),
                             dim3(REGISTER_THREADS, REGISTER_THREADS), space.stream, error, p);
    case MATMUL_DOUBLE_BUFFERED: return enqueue_products(p, 1, space.stream, error);
    default: return enqueue_cublas(static_cast<Cublas *>(space.state), p.a, p.b, p.c, error);
    }
}

bool compute(Workspace *space, Error *error) {
    if (has_half_inputs(space->method)) return multiply_halves(*space, error);
    return space->task->is_double ? multiply<double>(*space, error) : multiply<float>(*space, error);
}

} // namespace

const ArrayKernels matmul_gpu = {.work_bytes = work_bytes, .prepare = prepare, .compute = compute, .release = release};
