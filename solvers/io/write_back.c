#include "solvers/io/write_back.h"

#include "solvers/io/files.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_own_entry(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

// Syncs that wait at the same time share one flush of the disk.
bool sync_flat_folder(const char *path, Error *error) {
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, is_own_entry, NULL);
    if (count < 0) return FAIL_ERRNO(error, "list", path);
    bool ok = true;
#pragma omp parallel for schedule(dynamic)
    for (int k = 0; k < count; k++) {
        Error own;
        const bool is_synced = sync_path(path_within(path, entries[k]->d_name).text, &own);
        free(entries[k]);
        if (is_synced) continue;
#pragma omp critical(sync_flat_folder)
        *error = own, ok = false;
    }
    free((void *)entries);
    return ok && sync_path(path, error);
}

void start_write_back(const char *path) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return;
    (void)sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    (void)close(descriptor); // read only
}
