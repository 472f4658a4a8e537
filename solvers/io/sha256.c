#include "solvers/io/sha256.h"

#include <stdio.h>
#include <string.h>

// OpenSSL's direct calls allocate nothing and cannot fail, unlike its EVP layer, which also loads providers.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

enum { BYTES_AT_ONCE = 1 << 18 }; // stays in the L2 cache between the read and the hash

static Sha256 finish(SHA256_CTX *context) {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
    Sha256 digest = {""};
    SHA256_Final(bytes, context);
    for (size_t k = 0; k < 2 * sizeof bytes; k++)
        digest.hex[k] = "0123456789abcdef"[bytes[k / 2] >> (k % 2 ? 0 : 4) & 15];
    return digest;
}

bool file_sha256(const char *path, Sha256 *digest, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file) return FAIL_ERRNO(error, "read", path);
    SHA256_CTX context;
    SHA256_Init(&context);
    while (!feof(file) && !ferror(file)) {
        char bytes[BYTES_AT_ONCE];
        SHA256_Update(&context, bytes, fread(bytes, 1, sizeof bytes, file));
    }
    const bool ok = !ferror(file) || FAIL_ERRNO(error, "read", path);
    (void)fclose(file); // read only
    if (ok) *digest = finish(&context);
    return ok;
}

Sha256 text_sha256(const char *text) {
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, text, strlen(text));
    return finish(&context);
}
