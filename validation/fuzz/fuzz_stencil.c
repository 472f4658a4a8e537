// The stencil solver's language, from text to the sources of its kernels. The first byte chooses the grid and the
// integrator. The lines are then a constant, a starting value, a side, a series, and statements.
#include "validation/fuzz/harness.h"

#include "solvers/stencil/stencil.h"
#include <string.h>

#define FIELD "zzz" // no source may show it

static Setting *read_deck(uint8_t choice, Job *job) {
    static const char *const cells[] = {"40", "20, 18", "16, 17, 60", "1, 2, 1"};
    char deck[600];
    snprintf(deck, sizeof deck,
             "solver = \"stencil\"; stencil = { cells = [%s]; dt = 0.1; steps = 1; constants = { c = \"c\"; }; fields "
             "= { u = \"u\"; v = 0; " FIELD " = 1; }; sides = \"\"; series = { s = \"\"; }; %s = [\"\"]; %s };",
             cells[choice % 4], choice & 4 ? "rates" : "step", (choice & 12) == 12 ? "integrator = \"rk4\";" : "");
    fuzz_job(deck, job);
    return setting_find(job->deck, "stencil");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static Faults faults;
    if (size == 0) return 0;
    faults.count = 0;
    Job job;
    Setting *group = read_deck(bytes[0], &job), *statements = setting_find(group, bytes[0] & 4 ? "rates" : "step");
    char *rest = arena_format(&job.arena, "%.*s", (int)size - 1, size > 1 ? (const char *)bytes + 1 : "");
    for (const char *const *key = CHOICES("constants.c", "fields.u.start", "sides.all", "series.s.total"); *key && rest;
         key++)
        setting_find(group, *key)->text = strsep(&rest, "\n");
    if (rest) statements->first->text = strsep(&rest, "\n");
    while (rest && rest[0] && statements->child_count < MAX_STATEMENTS)
        setting_resolve(&job.arena, statements, NULL, strsep(&rest, "\n"));

    StencilProblem stencil = {.grid.problem.precision = bytes[0] & 16 ? PRECISION_SINGLE : PRECISION_DOUBLE};
    const StencilLoader loader = {.stencil = &stencil, .group = group, .arena = &job.arena, .faults = &faults};
    CodeFacts facts;
    if (compile_equations(&loader, &facts)) {
        fuzz_require(!strstr(stencil.code.c_source, FIELD) && !strstr(stencil.code.cuda_sources[STENCIL_TUNED], FIELD),
                     "a deck's text is in a source");
        if (grid_begin(&stencil.grid, stencil.equations.field_count, &job.arena)) set_starts(&loader, &job.arena);
    } else {
        fuzz_require(faults.count > 0, "a refusal has no message");
    }
    job_free(&job);
    return 0;
}
