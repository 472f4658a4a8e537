#include "kernels/matmul/openblas.h"

#include "kernels/runtime/isa.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY_NAME "libopenblas.so.0"

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 }; // as the CBLAS standard numbers them

static struct {
    void (*sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int, float, float *, int);
    void (*dgemm)(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *,
                  int);
    const char *(*core_name)(void);
    Error failure;
} library;

// POSIX lets a function's address be stored through a pointer to void *.
static bool find(void *handle, const char *name, void *function) { return (*(void **)function = dlsym(handle, name)); }

// OpenBLAS reads its settings from the environment as it is loaded. It must start no threads. It must also be told the
// instruction set, since on a processor newer than itself it picks slow kernels, which would flatter the GPU. The
// user's own OPENBLAS_CORETYPE comes first, and so wins.
//
// setenv is not safe while other threads run. So the whole list is exchanged, and the copy is never freed.
static void *open_library(void) {
    static char *const core_types[ISA_COUNT] = {[ISA_AVX2] = "OPENBLAS_CORETYPE=Haswell",
                                                [ISA_AVX512] = "OPENBLAS_CORETYPE=SkylakeX"};
    static char **settings;
    char **const own = environ;
    size_t count = 0;
    while (own[count]) count++;
    settings = (char **)calloc(count + 3, sizeof *settings);
    if (!settings) return NULL;
    settings[0] = "OPENBLAS_NUM_THREADS=1";
    for (size_t k = 0; k < count; k++) settings[k + 1] = own[k];
    settings[count + 1] = core_types[isa_in_use()];
    __atomic_store_n(&environ, settings, __ATOMIC_RELEASE);
    void *handle = dlopen(LIBRARY_NAME, RTLD_NOW);
    __atomic_store_n(&environ, own, __ATOMIC_RELEASE);
    return handle;
}

static void load(void) {
    void *handle = open_library();
    if (handle && find(handle, "cblas_sgemm", (void *)&library.sgemm) &&
        find(handle, "cblas_dgemm", (void *)&library.dgemm) &&
        find(handle, "openblas_get_corename", (void *)&library.core_name))
        return;
    const char *reason = dlerror();
    error_set(&library.failure,
              "cannot load OpenBLAS (%s); install libopenblas0, or put " LIBRARY_NAME " on LD_LIBRARY_PATH",
              reason ? reason : "out of memory");
}

bool load_openblas(Label *plan, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (pthread_once(&once, load) != 0) return FAIL(error, "cannot load OpenBLAS");
    if (!library.core_name) return FAIL(error, "%s", library.failure.message);
    (void)snprintf(plan->text, sizeof plan->text, "OpenBLAS, with its %s kernels", library.core_name());
    return true;
}

void openblas_multiply(const BlasProduct *product) {
    const int m = (int)product->m, n = (int)product->n, k = (int)product->k;
    const int a_pitch = (int)product->a_pitch, b_pitch = (int)product->b_pitch, c_pitch = (int)product->c_pitch;
    if (product->is_double) {
        library.dgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, m, n, k, 1, product->a, a_pitch, product->b, b_pitch, 0,
                      product->c, c_pitch);
    } else {
        library.sgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, m, n, k, 1, product->a, a_pitch, product->b, b_pitch, 0,
                      product->c, c_pitch);
    }
}
