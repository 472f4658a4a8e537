#include "kernels/runtime/cufft_library.cuh"

#include <dlfcn.h>
#include <mutex>

#define QUOTE_EXPANDED(text) #text
#define QUOTE(text) QUOTE_EXPANDED(text)
#define LIBRARY_NAME "libcufft.so." QUOTE(CUFFT_VER_MAJOR)

#ifndef TOOLKIT_LIBRARY_FOLDER
#define TOOLKIT_LIBRARY_FOLDER "/usr/local/cuda/lib64"
#endif

const CufftLibrary *load_cufft(Error *error) {
    static CufftLibrary library;
    static bool is_loaded = false;
    static std::mutex lock;
    const std::lock_guard<std::mutex> guard(lock);
    if (is_loaded) return &library;
    void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
    if (!handle) handle = dlopen(TOOLKIT_LIBRARY_FOLDER "/" LIBRARY_NAME, RTLD_NOW);
    is_loaded = handle != nullptr;
#define FIND_FUNCTION(name)                                                                                            \
    library.name = is_loaded ? reinterpret_cast<decltype(library.name)>(dlsym(handle, #name)) : nullptr;               \
    is_loaded = library.name != nullptr;
    CUFFT_FUNCTIONS(FIND_FUNCTION)
#undef FIND_FUNCTION
    if (!is_loaded)
        error_set(error, "cannot load cuFFT (%s); install " LIBRARY_NAME ", or put it on LD_LIBRARY_PATH", dlerror());
    return is_loaded ? &library : nullptr;
}

bool cufft_ok(cufftResult status, const char *action, Error *error) {
    if (status == CUFFT_ALLOC_FAILED)
        return FAIL(error, "cuFFT ran out of GPU memory; free some, or for a convolution lower its device_memory");
    return status == CUFFT_SUCCESS ||
           FAIL(error, "cuFFT failed with status %d in %s", static_cast<int>(status), action);
}
