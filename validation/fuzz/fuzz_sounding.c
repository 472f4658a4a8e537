// Soundings of every format, and the backgrounds and steps that the two models of the air make of them.
#include "validation/fuzz/harness.h"

#include "kernels/storm/storm.h"

// The fuzzers have no kernels, so the storm gets a plan without fields.
int storm_field_count(const StormModel *model) { return STORM_SCALARS + model->water_count; }

bool plan_storm(const StormModel *model, Precision precision, Arena *arena, GridPlan *plan, StormKernels *kernels) {
    (void)model, (void)precision, (void)arena, (void)plan;
    *kernels = (StormKernels){0};
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const decks[] = {
        "solver = \"atmosphere\"; atmosphere = { cells = [8, 8]; size = [2000, 2000]; end_time = 1;"
        "background = { sounding = \"%s\"; }; };",
        "solver = \"storm\"; storm = { cells = [8, 8]; size = [2000, 2000]; end_time = 1;"
        "background = { sounding = \"%s\"; }; };"};
    fuzz_file(bytes, size);
    for (int k = 0; k < COUNT_OF(decks); k++) {
        Job job;
        fuzz_job(decks[k], &job);
        (void)fuzz_load(&job); // a refusal is as good as a problem
        job_free(&job);
    }
    return 0;
}
