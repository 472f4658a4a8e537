// In each of these kernels a thread has one element, and the threads of one shot are consecutive.
#include "kernels/survey/sections.cuh"

namespace {

constexpr int THREADS = 128;

cudaStream_t stream_of(Crew crew) { return static_cast<cudaStream_t>(crew.stream); }

// Blocks are shared out among the shots, so that no thread divides 64-bit numbers.
struct Place {
    int64_t shot, index;
};

__device__ __forceinline__ Place place_among(uint32_t shots) {
    const uint32_t blocks_of_shot = gridDim.x / shots;
    return {blockIdx.x / blocks_of_shot, int64_t{blockIdx.x % blocks_of_shot} * THREADS + threadIdx.x};
}

template <class... Parameters, class... Arguments>
bool launch_for_shots(void (*kernel)(uint32_t, Parameters...), Crew crew, int64_t count, Error *error,
                      Arguments... arguments) {
    return launch_blocks(kernel, crew.shots * divide_up(count, THREADS), THREADS, stream_of(crew), error,
                         static_cast<uint32_t>(crew.shots), arguments...);
}

__global__ void multiply_rows(uint32_t shots, const __grid_constant__ SparseMatrix matrix, Span from, Span to) {
    const Place place = place_among(shots);
    if (place.index < matrix.row_count) multiply_row(&matrix, place.shot, place.index, from, to);
}

__global__ void add_pack_products(uint32_t shots, int64_t packs, Span a, Span b, Span sum) {
    const Place place = place_among(shots);
    if (place.index >= packs) return;
    const auto pack_of = [&](Span span) { return reinterpret_cast<Pack *>(of_shot(span, place.shot)) + place.index; };
    const Pack first = *pack_of(a), second = *pack_of(b);
    Pack total = *pack_of(sum);
    UNROLLED for (int i = 0; i < PACK; i++) total.of[i] += first.of[i] * second.of[i];
    *pack_of(sum) = total;
}

__global__ void interpolate_traces(uint32_t shots, int64_t count, RealTaps taps, Span samples, Span values) {
    const Place place = place_among(shots);
    if (place.index < count)
        of_shot(values, place.shot)[place.index] =
            interpolated(&taps, of_shot(samples, place.shot) + place.index, count);
}

__global__ void spread_traces(uint32_t shots, int64_t count, RealTaps taps, Span samples, Span values) {
    const Place place = place_among(shots);
    if (place.index < count)
        spread_value(&taps, of_shot(values, place.shot)[place.index], of_shot(samples, place.shot) + place.index,
                     count);
}

bool clear(Crew crew, void *values, int64_t count, Error *error) {
    return CUDA_OK(cudaMemsetAsync(values, 0, count * sizeof(Real), stream_of(crew)), error);
}

bool multiply_sparse(Crew crew, SparseMatrix matrix, Span from, Span to, Error *error) {
    return launch_for_shots(multiply_rows, crew, matrix.row_count, error, matrix, from, to);
}

// Fields are whole packs long.
bool add_product(Crew crew, int64_t count, Span a, Span b, Span sum, Error *error) {
    return launch_for_shots(add_pack_products, crew, count / PACK, error, count / PACK, a, b, sum);
}

bool interpolate(Crew crew, int64_t count, Taps taps, Span samples, Span values, Error *error) {
    return launch_for_shots(interpolate_traces, crew, count, error, count, rounded_taps(&taps), samples, values);
}

bool spread(Crew crew, int64_t count, Taps taps, Span samples, Span values, Error *error) {
    return launch_for_shots(spread_traces, crew, count, error, count, rounded_taps(&taps), samples, values);
}

} // namespace

extern "C" const SurveyKernels PRECISION_NAME(survey_gpu) = {clear,       multiply_sparse, add_product,
                                                             interpolate, spread,          enqueue_sections};
