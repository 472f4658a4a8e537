// NVRTC needs no GPU, so any machine with the toolkit can check that the generated CUDA compiles.
#include "validation/tests/stencil/random_stencils.h"

#include "kernels/runtime/cuda_module.h"
#include "kernels/runtime/device.h"

static void random_stencils_compile_for_the_oldest_card_and_for_one_that_is_too_new(void **state) {
    (void)state;
    for (int number = 0; number < 2; number++) {
        Job job;
        const char *faults =
            try_job(&job, "solver = \"stencil\"; precision = \"%s\"; stencil = { steps = 1; variant = \"tuned\"; %s };",
                    number ? "single" : "double", random_deck(number).text);
        require(!faults[0], "%s", faults);
        CompiledCode code;
        require_ok(compile_cuda(job.problem->cuda_source, number ? 990 : 75, &job.arena, &code, &test_error));
        if (number) require_text(code.bytes, ".entry pass0");
        if (!number) assert_memory_equal(code.bytes, "\177ELF", 4);
        job_free(&job);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_stencils_compile_for_the_oldest_card_and_for_one_that_is_too_new)};
    return device_toolkit() ? RUN_TESTS(tests) != 0 : STATUS_SKIPPED;
}
