// Preloaded into the program. SIGUSR2 then makes it launch a kernel that writes to a wild address, which is a fault
// that ruins the process's CUDA context. The signal must go to a thread that is idle. The declarations follow the
// driver API's reference, so that building needs no part of CUDA.
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static const char wild_write[] = ".version 6.3\n.target sm_75\n.address_size 64\n"
                                 ".visible .entry wild() { .reg .u64 at; mov.u64 at, 8; st.global.u64 [at], at; ret; }";

static void find_call(const char *name, void *function) {
    // NOLINTNEXTLINE(bugprone-signal-handler): the process is about to be spoiled in any case
    void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    if (!symbol) abort();
    memcpy(function, (const void *)&symbol, sizeof symbol);
}

static void launch_wild_write(int number) {
    (void)number;
    int (*load)(void **module, const void *image) = NULL;
    int (*find)(void **kernel, void *module, const char *name) = NULL;
    int (*launch)(void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned shared_bytes,
                  void *stream, void **arguments, void **extra) = NULL;
    find_call("cuModuleLoadData", (void *)&load);
    find_call("cuModuleGetFunction", (void *)&find);
    find_call("cuLaunchKernel", (void *)&launch);
    void *module = NULL, *kernel = NULL;
    if (load(&module, wild_write) != 0 || find(&kernel, module, "wild") != 0 ||
        launch(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) != 0)
        abort();
}

__attribute__((constructor)) static void await_signal(void) {
    if (signal(SIGUSR2, launch_wild_write) == SIG_ERR) abort();
}
