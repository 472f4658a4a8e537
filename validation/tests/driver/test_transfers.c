// Fields so large that the GPU's copies of them are relayed by several threads.
#include "validation/tests/support/support.h"

#include "kernels/grid/domain.h"

// Pieces of this size go the plain way, so a fault in one direction cannot hide behind its twin in the other.
enum { SMALL_COPY_BYTES = 16 << 20 };

static uint32_t pattern(int64_t index) { return (uint32_t)index * 2654435761U + 1; }

// Downloads rows into a buffer with a guard word at each end.
static void require_rows(Domain *domain, const Field *field, int64_t first_row, int64_t rows) {
    const int64_t count = rows * field->nx;
    Arena arena = {0};
    uint32_t *words = ARENA_NEW(&arena, uint32_t, count + 2);
    require_ok(arena_ok(&arena, &test_error) && domain_read(domain, 0, first_row, rows, words + 1, &test_error));
    require(words[0] == 0 && words[count + 1] == 0, "a download wrote outside its rows");
    for (int64_t k = 0; k < count; k++) {
        require(words[k + 1] == pattern(first_row * field->nx + k), "element %lld of %lld rows from %lld is wrong",
                (long long)k, (long long)rows, (long long)first_row);
    }
    arena_free(&arena);
}

static void require_round_trip(int64_t nx, int64_t ny) {
    Arena arena = {0};
    uint32_t *words = ARENA_NEW(&arena, uint32_t, nx *ny);
    require_ok(arena_ok(&arena, &test_error));
    for (int64_t k = 0; k < nx * ny; k++) words[k] = pattern(k);
    FieldPlan field = {
        .shape = field_shaped(nx, ny, 1, sizeof *words), .start = {.source = words}, .placement = FIELD_SPLIT};
    const GridPlan plan = {.fields = &field, .field_count = 1, .split = {.axis = AXIS_Z}};
    const GridKernels kernels = {.reduced_count = 1};
    Domain *domain =
        domain_create((DomainOptions){.plan = &plan,
                                      .kernels = &kernels,
                                      .space = test_machine.backend == BACKEND_GPU ? gpu_space() : &cpu_space,
                                      .threads = test_machine.threads},
                      &test_error);
    require_ok(domain);
    arena_free(&arena);
    const int64_t few = SMALL_COPY_BYTES / (nx * (int64_t)sizeof *words);
    for (int64_t row = 0; row < ny; row += few) require_rows(domain, &field.shape, row, min_int64(few, ny - row));
    require_rows(domain, &field.shape, 0, ny);
    require_rows(domain, &field.shape, 1, ny - 2);
    domain_destroy(domain);
}

static void packed_rows_come_back_whole(void **state) {
    (void)state;
    require_round_trip(4096, 9001);
}

static void padded_rows_come_back_whole(void **state) {
    (void)state;
    require_round_trip(4099, 9001);
    require_round_trip(31, 1200007);
}

static void very_long_rows_come_back_whole(void **state) {
    (void)state;
    require_round_trip(524287, 71);
    require_round_trip(524289, 71);
}

int main(int argc, char **argv) {
    if (!open_test_machine(argc, argv)) return STATUS_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packed_rows_come_back_whole),
        cmocka_unit_test(padded_rows_come_back_whole),
        cmocka_unit_test(very_long_rows_come_back_whole),
    };
    return RUN_TESTS(tests) != 0;
}
