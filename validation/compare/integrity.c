// Checks on every stored value: that it is what the run wrote, and that it is finite.
#include "validation/compare/parts.h"

#include "solvers/io/checksum.h"
#include "solvers/io/text/text.h"
#include "validation/compare/sites.h"
#include <inttypes.h>
#include <string.h>

typedef struct {
    hid_t file;
    const char *path;
    H5Shape shape;
    const ArrayInfo *array;          // NULL if it is none of the problem's
    bool is_by_frame, is_unfinished; // of a result that is still being written
    int64_t block_elements;          // that one checksum covers
    Check *checksums, *finite;
    bool (*should_stop)(void);
    int threads;
} Dataset;

// As "/path[1, 16, 2] (atom 17, component z)".
static void name_worst(const Dataset *dataset, Check *check, int64_t index, const char *complaint) {
    char meaning[128] = "";
    if (dataset->array) name_element(dataset->array, index % array_elements(dataset->array), meaning, sizeof meaning);
    check_name_worst(check, "%s[%s]%s%s%s %s", dataset->path, h5_format_index(&dataset->shape, index).text,
                     meaning[0] ? " (" : "", meaning, meaning[0] ? ")" : "", complaint);
}

// In a form that the compiler turns into a vector loop for each type. Zero times a value is NaN unless that is finite.
static bool has_non_finite(const void *values, ElementType type, int64_t count, int threads) {
    const bool is_shared = count > (1 << 18);
    float of_singles = 0;
    double of_doubles = 0;
    if (type == ELEMENT_FLOAT32) {
#pragma omp parallel for simd num_threads(threads) reduction(+ : of_singles) if (parallel : is_shared)
        for (int64_t k = 0; k < count; k++) of_singles += 0 * ((const float *)values)[k];
    } else if (type == ELEMENT_FLOAT64) {
#pragma omp parallel for simd num_threads(threads) reduction(+ : of_doubles) if (parallel : is_shared)
        for (int64_t k = 0; k < count; k++) of_doubles += 0 * ((const double *)values)[k];
    }
    return isnan(of_singles) || isnan(of_doubles);
}

static void check_finite(const Dataset *dataset, const void *values, int64_t first, int64_t count) {
    const ElementType type = dataset->shape.type;
    if (dataset->array ? dataset->array->may_lack_values : text_starts_with(dataset->path, PROVENANCE_GROUP "/inputs/"))
        return;
    const bool has_any = has_non_finite(values, type, count, dataset->threads);
    for (int64_t k = 0; has_any && k < count; k++) {
        const double value = type == ELEMENT_FLOAT64 ? ((const double *)values)[k] : ((const float *)values)[k];
        if (isfinite(value)) continue;
        if (check_element(dataset->finite, 1, 0))
            name_worst(dataset, dataset->finite, first + k, isnan(value) ? "is NaN" : "is infinite");
        return;
    }
}

// Reads one frame, or the whole dataset, in slabs of rows.
static bool check_block(const Dataset *dataset, int64_t block, Checksum stored, void *slab, int64_t slab_rows,
                        Error *error) {
    const int64_t rows = dataset->shape.length[dataset->is_by_frame], row_elements = dataset->block_elements / rows;
    Checksum found = {{0}};
    for (int64_t row = 0; row < rows; row += slab_rows) {
        if (dataset->should_stop && dataset->should_stop()) return FAIL(error, "interrupted");
        const int64_t count = min_int64(slab_rows, rows - row);
        const H5Block part =
            dataset->is_by_frame ? (H5Block){2, {block, row}, {1, count}} : (H5Block){1, {row}, {count}};
        if (!h5_read(dataset->file, dataset->path, part, dataset->shape.type, count * row_elements, slab, error))
            return false;
        const int64_t elements = count * row_elements;
        checksum_join(&found, checksum_in_parallel(slab, elements, element_size(dataset->shape.type), dataset->threads),
                      elements);
        check_finite(dataset, slab, block * dataset->block_elements + row * row_elements, count * row_elements);
    }
    const int64_t changed = checksum_locate(stored, found, dataset->block_elements);
    if (changed == CHECKSUM_AGREES || !check_element(dataset->checksums, 1, 0)) return true;
    if (changed >= 0) {
        name_worst(dataset, dataset->checksums, block * dataset->block_elements + changed,
                   "has changed since it was written");
    } else {
        check_name_worst(dataset->checksums,
                         "several values of %s, in block %" PRId64 ", have changed since they were written",
                         dataset->path, block);
    }
    return true;
}

static bool check_dataset(Dataset *dataset, Arena *arena, Error *error) {
    const Path twin = format_path(CHECKSUM_GROUP "%s", dataset->path);
    if (!h5_shape(dataset->file, dataset->path, &dataset->shape, error)) return false;
    if (dataset->is_unfinished && dataset->shape.elements == 0) return true;
    if (!h5_exists(dataset->file, twin.text))
        return FAIL(error, "%s has no checksum, so the run did not write it", dataset->path);
    int64_t words = 0;
    const Checksum *stored = h5_read_all(dataset->file, twin.text, ELEMENT_INT64, arena, &words, error);
    if (!stored) return false;
    const H5Shape *shape = &dataset->shape;
    const int64_t blocks = words / CHECKSUM_WORDS;
    dataset->is_by_frame = blocks > 1;
    if (blocks == 0 || shape->elements == 0 || shape->rank < 1 + dataset->is_by_frame ||
        (dataset->is_by_frame && blocks != shape->length[0])) {
        return FAIL(error, "%s no longer has the shape that it was written with", dataset->path);
    }
    dataset->block_elements = shape->elements / blocks;
    const int64_t rows = shape->length[dataset->is_by_frame], row_elements = dataset->block_elements / rows;
    const int64_t slab_rows = slab_row_count(rows, row_elements);
    void *slab = arena_alloc(arena, slab_rows * row_elements, element_size(shape->type));
    bool ok = arena_ok(arena, error);
    for (int64_t block = 0; ok && block < blocks; block++)
        ok = check_block(dataset, block, stored[block], slab, slab_rows, error);
    return ok;
}

static const ArrayInfo *array_at(const Subject *subject, const char *path) {
    for (int k = 0; subject && subject->problem && k < subject->problem->array_count; k++) {
        if (strcmp(array_path(subject->layout, &subject->problem->arrays[k]).text, path) == 0)
            return &subject->problem->arrays[k];
    }
    return NULL;
}

static bool check_datasets(hid_t file, const Subject *subject, bool is_unfinished, Verdict *verdict, Error *error) {
    Check *finite = verdict_check(verdict, "finite", 1), *checksums = verdict_check(verdict, "checksums", 1);
    Arena arena = {0};
    H5Paths list;
    const bool takes_turn = h5_file_bytes(file) < H5_TURN_BYTES;
    if (takes_turn) h5_begin_turn();
    bool ok = h5_list_datasets(file, &arena, &list, error);
    for (int64_t k = 0; ok && k < list.count; k++) {
        const char *path = list.paths[k];
        if (strncmp(path, CHECKSUM_GROUP "/", sizeof CHECKSUM_GROUP) == 0) {
            path += strlen(CHECKSUM_GROUP);
            H5Shape shape; // a dataset whose header is damaged is not listed as one
            ok = (h5_exists(file, path) || FAIL(error, "%s has been removed", path)) &&
                 h5_shape(file, path, &shape, error);
            continue;
        }
        Arena scratch = {0};
        Dataset dataset = {.file = file,
                           .array = array_at(subject, path),
                           .path = path,
                           .is_unfinished = is_unfinished,
                           .checksums = checksums,
                           .finite = finite,
                           .should_stop = subject && !takes_turn ? subject->should_stop : NULL,
                           .threads = subject && subject->threads > 1 ? subject->threads : 1};
        ok = check_dataset(&dataset, &scratch, error);
        arena_free(&scratch);
    }
    if (takes_turn) h5_end_turn();
    arena_free(&arena);
    return ok;
}

bool check_integrity(hid_t file, const Subject *subject, Verdict *verdict, Error *error) {
    return check_datasets(file, subject, false, verdict, error);
}

bool check_unfinished(hid_t file, const Subject *subject, Error *error) {
    Verdict verdict = {.checks = (Check[GENERAL_CHECKS]){{""}}};
    if (!check_datasets(file, subject, true, &verdict, error)) return false;
    const Check *checksums = verdict_check(&verdict, "checksums", 1);
    return !checksums->has_failed || FAIL(error, "%s", checksums->worst);
}
