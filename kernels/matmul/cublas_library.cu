#include "kernels/matmul/cublas_library.cuh"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <list>
#include <mutex>

#define QUOTE_EXPANDED(text) #text
#define QUOTE(text) QUOTE_EXPANDED(text)
#define LIBRARY_NAME "libcublas.so." QUOTE(CUBLAS_VER_MAJOR)

#ifndef TOOLKIT_LIBRARY_FOLDER
#define TOOLKIT_LIBRARY_FOLDER "/usr/local/cuda/lib64"
#endif

struct Cublas {
    cublasHandle_t handle;
    int device;
    bool is_lent;
};

namespace {

struct {
    decltype(&cublasCreate_v2) create;
    decltype(&cublasSetStream_v2) set_stream;
    decltype(&cublasSetWorkspace_v2) set_workspace;
    cublasStatus_t (*multiply)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void *,
                               const void *, cudaDataType, int, const void *, cudaDataType, int, const void *, void *,
                               cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
} library;

// Destroying a handle synchronises the whole device, which other jobs may share. So handles are kept and lent again.
std::list<Cublas> handles;
std::mutex lock;

template <class Function> bool find(void *file, const char *name, Function &function) {
    function = reinterpret_cast<Function>(dlsym(file, name));
    return function != nullptr;
}

bool load(Error *error) {
    if (library.multiply) return true;
    void *file = dlopen(LIBRARY_NAME, RTLD_NOW);
    if (!file) file = dlopen(TOOLKIT_LIBRARY_FOLDER "/" LIBRARY_NAME, RTLD_NOW);
    return (file && find(file, "cublasCreate_v2", library.create) &&
            find(file, "cublasSetStream_v2", library.set_stream) &&
            find(file, "cublasSetWorkspace_v2", library.set_workspace) &&
            find(file, "cublasGemmEx", library.multiply)) ||
           FAIL(error,
                "cannot load cuBLAS (%s); put " LIBRARY_NAME " on LD_LIBRARY_PATH, or use method = \"double_buffered\"",
                dlerror());
}

bool cublas_ok(cublasStatus_t status, const char *action, Error *error) {
    if (status == CUBLAS_STATUS_ALLOC_FAILED) return FAIL(error, "cuBLAS ran out of GPU memory; free some");
    return status == CUBLAS_STATUS_SUCCESS ||
           FAIL(error, "cuBLAS failed with status %d in %s", static_cast<int>(status), action);
}

Cublas *take_handle(Error *error) {
    const std::lock_guard<std::mutex> guard(lock);
    Cublas fresh = {.handle = nullptr, .device = 0, .is_lent = true};
    if (!load(error) || !CUDA_OK(cudaGetDevice(&fresh.device), error)) return nullptr;
    for (Cublas &kept : handles) {
        if (kept.is_lent || kept.device != fresh.device) continue;
        kept.is_lent = true;
        return &kept;
    }
    return cublas_ok(library.create(&fresh.handle), "cublasCreate", error) ? &handles.emplace_back(fresh) : nullptr;
}

template <class T>
constexpr cudaDataType DATA_TYPE = sizeof(T) == 2   ? CUDA_R_16F
                                   : sizeof(T) == 4 ? CUDA_R_32F
                                                    : CUDA_R_64F;

} // namespace

Cublas *borrow_cublas(cudaStream_t stream, void *work, Error *error) {
    Cublas *cublas = take_handle(error);
    if (cublas && cublas_ok(library.set_stream(cublas->handle, stream), "cublasSetStream", error) &&
        cublas_ok(library.set_workspace(cublas->handle, work, CUBLAS_WORK_BYTES), "cublasSetWorkspace", error))
        return cublas;
    return_cublas(cublas);
    return nullptr;
}

void return_cublas(Cublas *cublas) {
    const std::lock_guard<std::mutex> guard(lock);
    if (cublas) cublas->is_lent = false;
}

// cuBLAS is column-major, and so sees each matrix transposed. It is asked for C' = B' A'.
template <class Input, class T>
bool enqueue_cublas(Cublas *cublas, Matrix<const Input> a, Matrix<const Input> b, Matrix<T> c, Error *error) {
    const T one = 1, zero = 0;
    return cublas_ok(library.multiply(cublas->handle, CUBLAS_OP_N, CUBLAS_OP_N, c.columns, c.rows, a.columns, &one,
                                      b.values, DATA_TYPE<Input>, b.columns, a.values, DATA_TYPE<Input>, a.columns,
                                      &zero, c.values, DATA_TYPE<T>, c.columns,
                                      sizeof(T) == 4 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT),
                     "cublasGemmEx", error);
}

template bool enqueue_cublas(Cublas *, Matrix<const __half>, Matrix<const __half>, Matrix<float>, Error *);
template bool enqueue_cublas(Cublas *, Matrix<const float>, Matrix<const float>, Matrix<float>, Error *);
template bool enqueue_cublas(Cublas *, Matrix<const double>, Matrix<const double>, Matrix<double>, Error *);
