#include "kernels/runtime/code_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool write_with_mode(const char *path, const char *mode, const void *bytes, size_t size, Error *error) {
    FILE *file = fopen(path, mode);
    if (!file) return FAIL_ERRNO(error, "write", path);
    const bool is_written = fwrite(bytes, 1, size, file) == size;
    return (fclose(file) == 0 && is_written) || FAIL_ERRNO(error, "write", path);
}

bool write_new_file(const char *path, const void *bytes, size_t size, Error *error) {
    return write_with_mode(path, "we", bytes, size, error);
}

static bool is_private(const struct stat *facts) {
    return facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

// NULL if it cannot be read.
static unsigned char *read_whole(const char *path, Arena *arena, size_t *size) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    struct stat facts;
    unsigned char *bytes = file >= 0 && fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && is_private(&facts)
                               ? ARENA_NEW(arena, unsigned char, facts.st_size + 1)
                               : NULL;
    *size = bytes ? (size_t)facts.st_size : 0;
    if (bytes && read(file, bytes, *size) != (ssize_t)*size) bytes = NULL;
    if (file >= 0) (void)close(file); // read only
    return bytes;
}

static bool read_entry(Arena *arena, CompiledCode *code) {
    size_t size = 0;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    const unsigned char *bytes = read_whole(code->path, arena, &size);
    code->bytes = (const char *)bytes;
    return bytes && size > sizeof digest &&
           memcmp(SHA256(bytes, size - sizeof digest, digest), bytes + size - sizeof digest, sizeof digest) == 0;
}

static bool build_entry(CodeRecipe recipe, Arena *arena, CompiledCode *code, Error *error) {
    char *draft = arena_format(arena, "%s.XXXXXX", code->path);
    if (!arena_ok(arena, error)) return false;
    const int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0) return FAIL_ERRNO(error, "write", draft);
    (void)close(file); // it only reserves the name
    size_t size = 0;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    bool ok = recipe.build(recipe.builder, recipe.source, draft, error) &&
              (chmod(draft, S_IRWXU) == 0 || FAIL_ERRNO(error, "protect", draft));
    const unsigned char *bytes = ok ? read_whole(draft, arena, &size) : NULL;
    ok = ok && (bytes || FAIL(error, "cannot read %s, which the compiler should have written", draft)) &&
         write_with_mode(draft, "ae", SHA256(bytes, size, digest), sizeof digest, error) &&
         (rename(draft, code->path) == 0 || FAIL_ERRNO(error, "write", code->path));
    if (!ok) (void)unlink(draft); // the first failure is the one to tell
    code->bytes = (const char *)bytes;
    return ok;
}

// The lock only spares repeated work, so a file system that has none does without it.
static bool find_or_build_in_cache(CodeRecipe recipe, Arena *arena, CompiledCode *code, Error *error) {
    if (read_entry(arena, code)) return true;
    const char *lock_path = arena_format(arena, "%s.lock", code->path);
    if (!arena_ok(arena, error)) return false;
    const int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (lock >= 0) (void)flock(lock, LOCK_EX);
    const bool ok = read_entry(arena, code) || build_entry(recipe, arena, code, error);
    if (lock >= 0) (void)unlink(lock_path), (void)close(lock);
    return ok;
}

// NULL unless it is the user's own, and its programs may be run. Code from any other could be anyone's.
static const char *open_cache_folder(Arena *arena) {
    const char *own = getenv("DECKHAND_CACHE"), *shared = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *folder = own && own[0]                ? arena_format(arena, "%s", own)
                   : shared && shared[0] == '/' ? arena_format(arena, "%s/deckhand", shared)
                   : home && home[0] == '/'     ? arena_format(arena, "%s/.cache/deckhand", home)
                                                : NULL;
    if (!folder) return NULL;
    for (char *slash = folder; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        (void)mkdir(folder, S_IRWXU); // the last call tells
    }
    struct stat facts;
    struct statvfs system;
    const bool is_usable = (mkdir(folder, S_IRWXU) == 0 || errno == EEXIST) && stat(folder, &facts) == 0 &&
                           S_ISDIR(facts.st_mode) && is_private(&facts) && statvfs(folder, &system) == 0 &&
                           !(system.f_flag & ST_NOEXEC);
    return is_usable ? folder : NULL;
}

static void remove_path(void *path) { (void)remove(path); }

static bool build_for_once(CodeRecipe recipe, const char *name, Arena *arena, CompiledCode *code, Error *error) {
    const char *parent = getenv("TMPDIR");
    char *folder = arena_format(arena, "%s/deckhand.XXXXXX", parent && parent[0] ? parent : "/tmp");
    if (!arena_ok(arena, error)) return false;
    if (!mkdtemp(folder))
        return FAIL(error,
                    "there is nowhere to compile the kernels (%s: %s); set DECKHAND_CACHE to a folder of your own",
                    folder, strerror(errno));
    if (!arena_adopt(arena, remove_path, folder, error)) return false;
    char *path = arena_format(arena, "%s/%s", folder, name);
    code->path = path;
    return arena_ok(arena, error) && arena_adopt(arena, remove_path, path, error) &&
           build_entry(recipe, arena, code, error);
}

bool find_or_build_code(CodeRecipe recipe, Arena *arena, CompiledCode *code, Error *error) {
    const char *key = arena_format(arena, "%zu %s%s", strlen(recipe.tools), recipe.tools, recipe.source),
               *folder = open_cache_folder(arena);
    if (!arena_ok(arena, error)) return false;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char name[2 * sizeof digest + 1];
    SHA256((const unsigned char *)key, strlen(key), digest);
    for (size_t k = 0; k < sizeof digest; k++) snprintf(name + 2 * k, 3, "%02x", digest[k]);
    code->path = folder ? arena_format(arena, "%s/%s", folder, name) : NULL;
    // A cache that is full or read-only is no reason to fail, and a compiler that fails will do so again.
    return (code->path && find_or_build_in_cache(recipe, arena, code, error)) ||
           build_for_once(recipe, name, arena, code, error);
}
