#include "kernels/scan/cub_scan.cuh"

#include <cub/device/device_scan.cuh>

// The type of the initial value is the type in which CUB adds.
template <class Input, class Sum>
bool enqueue_cub_scan(const Scan<Input, Sum> &scan, void *work, cudaStream_t stream, Error *error) {
    size_t bytes = cub_work_bytes(scan.count);
    const cuda::std::plus<> add;
    return cuda_ok(
        scan.is_inclusive
            ? cub::DeviceScan::InclusiveScanInit(work, bytes, scan.input, scan.result, add, Sum{0}, scan.count, stream)
            : cub::DeviceScan::ExclusiveScan(work, bytes, scan.input, scan.result, add, Sum{0}, scan.count, stream),
        "CUB's scan", error);
}

template bool enqueue_cub_scan(const Scan<float, float> &, void *, cudaStream_t, Error *);
template bool enqueue_cub_scan(const Scan<double, double> &, void *, cudaStream_t, Error *);
template bool enqueue_cub_scan(const Scan<int32_t, int64_t> &, void *, cudaStream_t, Error *);
