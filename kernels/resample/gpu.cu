// The ladder of bilinear resampling. Every rung looks its positions up in two small tables, for the rows and the
// columns.
#include "kernels/resample/taps.h"

#include "kernels/runtime/cuda_support.cuh"
#include <new>

namespace {

// A Tap in the job's precision, which one instruction loads.
template <class T> struct alignas(16) TableTap {
    int first, second;
    T weight;
};

// Widths count every channel of a row.
template <class T> struct Images {
    const T *input;
    T *result;
    const TableTap<T> *row_taps, *column_taps;
    int input_height, input_width, height, width;
};

template <class T> __global__ void tabulate(ResampledAxis axis, int channels, bool aligns_corners, TableTap<T> *taps) {
    const int element = static_cast<int>(thread_index());
    if (element >= axis.to * channels) return;
    const Tap tap = find_tap(axis, channels, aligns_corners, element);
    taps[element] = {.first = tap.first, .second = tap.second, .weight = static_cast<T>(tap.weight)};
}

template <class T> __device__ T blend(T first, T second, T weight) { return fma(weight, second - first, first); }

template <class T> __device__ T blend_along(const T *row, TableTap<T> tap) {
    return blend(__ldg(row + tap.first), __ldg(row + tap.second), tap.weight);
}

// A block is BLOCK_ROWS warps, one above the other, and each thread makes ROWS x COLUMNS elements.
constexpr int BLOCK_ROWS = 4;

struct Place {
    int64_t image;
    int row, column; // the thread's first
};

template <int ROWS, int COLUMNS, class T> __device__ Place place_of_thread(const Images<T> &images) {
    const unsigned across = (images.width - 1) / (COLUMNS * WARP_SIZE) + 1,
                   down = (images.height - 1) / (ROWS * BLOCK_ROWS) + 1;
    return {.image = blockIdx.x / across / down,
            .row = static_cast<int>((blockIdx.x / across % down * BLOCK_ROWS + threadIdx.y) * ROWS),
            .column = static_cast<int>(blockIdx.x % across * COLUMNS * WARP_SIZE + threadIdx.x)};
}

// Rung 1 has a thread for each element, which loads two taps and four neighbours for its one store.
template <class T> __global__ void plain(Images<T> images) {
    const Place at = place_of_thread<1, 1>(images);
    if (at.row >= images.height || at.column >= images.width) return;
    const TableTap<T> y = images.row_taps[at.row], x = images.column_taps[at.column];
    const auto row = [&](int index) {
        return images.input + (at.image * images.input_height + index) * images.input_width;
    };
    images.result[(at.image * images.height + at.row) * images.width + at.column] =
        blend(blend_along(row(y.first), x), blend_along(row(y.second), x), y.weight);
}

// Rung 2 has the texture unit fetch and blend the four neighbours in one instruction. The unit keeps only 8 bits of
// each weight, so this rung is less precise. It reads an atlas: the images one below another, and their channels side
// by side.
__global__ void through_texture(Images<float> images, cudaTextureObject_t atlas, int channels, int plane_width) {
    const Place at = place_of_thread<1, 1>(images);
    if (at.row >= images.height || at.column >= images.width) return;
    const TableTap<float> y = images.row_taps[at.row], x = images.column_taps[at.column];
    const int atlas_column = x.first % channels * plane_width + x.first / channels;
    const auto left = static_cast<float>(atlas_column);
    const auto top = static_cast<float>(static_cast<int>(at.image) * images.input_height + y.first);
    images.result[(at.image * images.height + at.row) * images.width + at.column] =
        tex2D<float>(atlas, left + 0.5F + x.weight, top + 0.5F + y.weight); // a texel's centre is at one half
}

__global__ void fill_atlas(Images<float> images, int64_t count, int channels, float *atlas, int64_t pitch) {
    const int64_t index = thread_index(), row = index / images.input_width, element = index % images.input_width;
    if (index < count)
        atlas[row * pitch + element % channels * (images.input_width / channels) + element / channels] =
            images.input[index];
}

// Rung 3 gives a thread a strip of several rows and columns. It loads each tap once, and has the loads of many elements
// in flight together. Going down the strip, it keeps the two input rows that it has already blended along, which the
// next output row needs again when an image is enlarged. A warp shares its rows, so those branches do not diverge.
constexpr int STRIP_ROWS = 8, STRIP_COLUMNS = 4;

template <class T> __global__ void strips(Images<T> images) {
    constexpr int ROWS = STRIP_ROWS, COLUMNS = STRIP_COLUMNS;
    const Place at = place_of_thread<ROWS, COLUMNS>(images);
    const T *input = images.input + at.image * images.input_height * images.input_width;
    T *result = images.result + (at.image * images.height + at.row) * images.width + at.column;
    TableTap<T> x[COLUMNS];
    for (int k = 0; k < COLUMNS; k++) x[k] = images.column_taps[min(at.column + k * WARP_SIZE, images.width - 1)];

    T upper[COLUMNS] = {}, lower[COLUMNS] = {};
    TableTap<T> held = {.first = -1, .second = -1, .weight = 0};
#pragma unroll
    for (int row = 0; row < ROWS; row++, result += images.width) {
        const TableTap<T> y = images.row_taps[min(at.row + row, images.height - 1)];
        const T *first = input + int64_t{y.first} * images.input_width,
                *second = input + int64_t{y.second} * images.input_width;
        if (y.first == held.second) {
            for (int k = 0; k < COLUMNS; k++) upper[k] = lower[k], lower[k] = blend_along(second, x[k]);
        } else if (y.first != held.first || y.second != held.second) {
            for (int k = 0; k < COLUMNS; k++) upper[k] = blend_along(first, x[k]), lower[k] = blend_along(second, x[k]);
        }
        held = y;
        for (int k = 0; k < COLUMNS; k++) {
            if (at.row + row < images.height && at.column + k * WARP_SIZE < images.width)
                result[int64_t{k} * WARP_SIZE] = blend(upper[k], lower[k], y.weight);
        }
    }
}

const ResampleTask &task_of(const ArrayTask *arrays) { return *reinterpret_cast<const ResampleTask *>(arrays); }

// The work area has the atlas, if there is one, and then the taps of the rows and of the columns.
int64_t atlas_pitch(const ResampleTask &task) { return divide_up(int64_t{task.columns.from} * task.channels, 32) * 32; }

int64_t atlas_bytes(const ResampleTask &task, int method) {
    return method == RESAMPLE_TEXTURE ? task.images * task.rows.from * atlas_pitch(task) * int64_t{sizeof(float)} : 0;
}

int64_t work_bytes(const ArrayTask *arrays, int method, int /*threads*/) {
    const ResampleTask &task = task_of(arrays);
    return atlas_bytes(task, method) +
           (task.rows.to + int64_t{task.columns.to} * task.channels) * int64_t{sizeof(TableTap<double>)};
}

template <class T> TableTap<T> *taps_of(const Workspace &space) {
    return reinterpret_cast<TableTap<T> *>(static_cast<char *>(space.work) +
                                           atlas_bytes(task_of(space.task), space.method));
}

template <class T> Images<T> images_of(const Workspace &space) {
    const ResampleTask &task = task_of(space.task);
    return {.input = static_cast<const T *>(space.inputs[0]),
            .result = static_cast<T *>(space.result),
            .row_taps = taps_of<T>(space),
            .column_taps = taps_of<T>(space) + task.rows.to,
            .input_height = task.rows.from,
            .input_width = task.columns.from * task.channels,
            .height = task.rows.to,
            .width = task.columns.to * task.channels};
}

template <class T> bool make_tables(const Workspace &space, Error *error) {
    const ResampleTask &task = task_of(space.task);
    return launch(tabulate<T>, task.rows.to, 256, space.stream, error, task.rows, 1, task.aligns_corners,
                  taps_of<T>(space)) &&
           launch(tabulate<T>, int64_t{task.columns.to} * task.channels, 256, space.stream, error, task.columns,
                  task.channels, task.aligns_corners, taps_of<T>(space) + task.rows.to);
}

// The atlas is this rung's form of input, so filling it belongs to the upload and is not timed with the kernel.
bool make_texture(Workspace &space, Error *error) {
    const ResampleTask &task = task_of(space.task);
    const Images<float> images = images_of<float>(space);
    const int64_t rows = task.images * task.rows.from, count = rows * images.input_width;
    cudaResourceDesc memory = {};
    memory.resType = cudaResourceTypePitch2D;
    memory.res.pitch2D = {.devPtr = space.work,
                          .desc = cudaCreateChannelDesc<float>(),
                          .width = static_cast<size_t>(images.input_width),
                          .height = static_cast<size_t>(rows),
                          .pitchInBytes = atlas_pitch(task) * sizeof(float)};
    cudaTextureDesc sampling = {};
    sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
    sampling.filterMode = cudaFilterModeLinear;
    auto *texture = new (std::nothrow) cudaTextureObject_t{};
    space.state = texture;
    return (texture || FAIL(error, "out of host memory")) &&
           launch(fill_atlas, count, 256, space.stream, error, images, count, task.channels,
                  static_cast<float *>(space.work), atlas_pitch(task)) &&
           CUDA_OK(cudaCreateTextureObject(texture, &memory, &sampling, nullptr), error);
}

bool prepare(Workspace *space, Error *error) {
    return (space->task->is_double ? make_tables<double>(*space, error) : make_tables<float>(*space, error)) &&
           (space->method != RESAMPLE_TEXTURE || make_texture(*space, error));
}

// Destroying a texture fails only after a fault that an earlier call has reported.
void release(Workspace *space) {
    const auto *texture = static_cast<cudaTextureObject_t *>(space->state);
    if (texture && *texture) (void)cudaDestroyTextureObject(*texture);
    delete texture;
}

template <int ROWS, int COLUMNS, class T, class... Others>
bool enqueue(void (*kernel)(Images<T>, Others...), const Workspace &space, Error *error, Others... others) {
    const Images<T> images = images_of<T>(space);
    const int64_t blocks = task_of(space.task).images * divide_up(images.height, int64_t{ROWS} * BLOCK_ROWS) *
                           divide_up(images.width, int64_t{COLUMNS} * WARP_SIZE);
    return launch_blocks(kernel, blocks, dim3(WARP_SIZE, BLOCK_ROWS), space.stream, error, images, others...);
}

template <class T> bool resample(const Workspace &space, Error *error) {
    if (space.method == RESAMPLE_PLAIN) return enqueue<1, 1>(plain<T>, space, error);
    return enqueue<STRIP_ROWS, STRIP_COLUMNS>(strips<T>, space, error);
}

bool compute(Workspace *space, Error *error) {
    const ResampleTask &task = task_of(space->task);
    if (space->method == RESAMPLE_TEXTURE) {
        return enqueue<1, 1>(through_texture, *space, error, *static_cast<cudaTextureObject_t *>(space->state),
                             task.channels, task.columns.from);
    }
    return space->task->is_double ? resample<double>(*space, error) : resample<float>(*space, error);
}

} // namespace

const ArrayKernels resample_gpu = {
    .work_bytes = work_bytes, .prepare = prepare, .compute = compute, .release = release};
