#include "kernels/runtime/c_module.h"

#include "kernels/runtime/code_cache.h"
#include "kernels/runtime/isa.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

// The source says where to fuse a multiply with an add.
#define OPTIONS "-std=gnu11 -O2 -shared -fPIC -fopenmp-simd -ffp-contract=off -fno-math-errno -fno-trapping-math -w"

enum { MAX_WORDS = 32 };

static const char *const isa_options[ISA_COUNT] = {
    [ISA_GENERIC] = "",
    [ISA_AVX2] = "-mavx2 -mfma",
    [ISA_AVX512] = "-mavx2 -mfma -mavx512f -mavx512dq -mavx512vl -mprefer-vector-width=512"};

static const char *compiler(void) {
    const char *own = getenv("DECKHAND_CC");
    return own && own[0] ? own : "cc";
}

// Keeps the start of what it prints. The compiler has a process group of its own, so that Ctrl-C stops only the job.
static int spawn_and_read(char *const words[], pid_t *child, Error *output) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return errno;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int cause = posix_spawn_file_actions_init(&actions) | posix_spawnattr_init(&attributes);
    if (cause == 0) cause = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (cause == 0) cause = posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    if (cause == 0) cause = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    if (cause == 0) cause = posix_spawnp(child, words[0], &actions, &attributes, words, environ);
    (void)posix_spawn_file_actions_destroy(&actions), (void)posix_spawnattr_destroy(&attributes), (void)close(ends[1]);
    *output = (Error){""};
    for (ssize_t count = 1; count > 0 || (count < 0 && errno == EINTR);) {
        char text[256];
        const size_t kept = strlen(output->message);
        count = read(ends[0], text, sizeof text);
        if (count > 0) snprintf(output->message + kept, sizeof output->message - kept, "%.*s", (int)count, text);
    }
    (void)close(ends[0]); // read only
    return cause;
}

static bool run_compiler(char *const words[], Error *output, Error *error) {
    pid_t child = 0;
    const int cause = spawn_and_read(words, &child, output);
    if (cause != 0)
        return FAIL(
            error,
            "the cpu back end needs a C compiler for these kernels, and cannot run \"%s\" (%s); install gcc and "
            "libc6-dev, or name a compiler in DECKHAND_CC",
            words[0], strerror(cause));
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) return FAIL_ERRNO(error, "wait for", words[0]);
    }
    return status == 0 ||
           FAIL(error, "\"%s\" failed; install gcc and libc6-dev, or name a compiler in DECKHAND_CC. It said: %s",
                words[0], output->message);
}

static bool build(const void *options, const char *source, const char *path, Error *error) {
    char source_path[PATH_MAX + 3], text[512], *words[MAX_WORDS] = {(char *)compiler()}, *rest = NULL;
    int count = 1;
    snprintf(source_path, sizeof source_path, "%s.c", path);
    snprintf(text, sizeof text, "%s", (const char *)options);
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) words[count++] = word;
    const char *const last[] = {"-o", path, source_path, "-lm"};
    memcpy((void *)(words + count), (const void *)last, sizeof last);
    Error output;
    const bool ok = write_new_file(source_path, source, strlen(source), error) && run_compiler(words, &output, error);
    (void)unlink(source_path); // it may not be there
    return ok;
}

static void unload(void *library) { (void)dlclose(library); }

const void *load_c_module(const char *source, const char *symbol, Arena *arena, Error *error) {
    Error version;
    if (!run_compiler((char *[]){(char *)compiler(), "--version", NULL}, &version, error)) return NULL;
    struct utsname host = {0};
    (void)uname(&host); // it fails only for a bad address
    Arena scratch = {0};
    const char *options = arena_format(&scratch, OPTIONS " %s", isa_options[isa_in_use()]);
    const CodeRecipe recipe = {.source = source,
                               .tools = arena_format(&scratch, "%s\n%s\nglibc %s on %s", version.message, options,
                                                     gnu_get_libc_version(), host.machine),
                               .build = build,
                               .builder = options};
    CompiledCode code;
    const bool is_built = arena_ok(&scratch, error) && find_or_build_code(recipe, &scratch, &code, error);
    void *library = is_built ? dlopen(code.path, RTLD_NOW | RTLD_LOCAL) : NULL;
    const void *address = library ? dlsym(library, symbol) : NULL;
    if (is_built && !address) error_set(error, "cannot load the compiled kernels: %s", dlerror());
    arena_free(&scratch);
    return library && arena_adopt(arena, unload, library, error) ? address : NULL;
}
