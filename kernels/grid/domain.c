// Making a domain, and running its steps.
#include "kernels/grid/domain_parts.h"

#include "kernels/runtime/host.h"
#include <stdlib.h>

enum { CELLS_PER_THREAD = 2048 };

static bool run_pass(Domain *domain, int64_t step, int pass, Error *error) {
    const GridKernels *kernels = domain->kernels;
    if (!exchange_halos(domain, pass, step, error)) return false;
    FOR_EACH_CONTEXT(context, domain) {
        const bool ok = pass == PASS_BLOCKED_STEPS  ? kernels->run_blocked_steps(context, step, error)
                        : pass == PASS_FINISH_STEPS ? kernels->finish_steps(context, step, error)
                                                    : kernels->run_pass(context, step, pass, error);
        if (!ok) return false;
    }
    return true;
}

static bool enqueue_steps(void *owner, int64_t step, int64_t end, const int64_t *replay_shift, Error *error) {
    Domain *domain = owner;
    FOR_EACH_CONTEXT(context, domain) context->replay_shift = replay_shift;
    bool ok = true;
    while (ok && step < end) {
        if (domain_steps_in_pass(domain) > 1 && step > 0 && end - step >= BLOCKED_STEPS) {
            ok = run_pass(domain, step, PASS_BLOCKED_STEPS, error);
            step += BLOCKED_STEPS;
        } else {
            for (int pass = 0; ok && pass < domain->plan->pass_count; pass++) ok = run_pass(domain, step, pass, error);
            step++;
        }
    }
    FOR_EACH_CONTEXT(context, domain) context->replay_shift = NULL;
    return ok;
}

bool domain_run(Domain *domain, int64_t first_step, int64_t count, double dt, Error *error) {
    const StepSource source = {
        .enqueue = enqueue_steps, .owner = domain, .cells = field_cells(domain->contexts->fields)};
    const int64_t end = first_step + count;
    FOR_EACH_CONTEXT(context, domain) context->dt = dt;
    return domain->table->enqueue_steps(domain->space, source, first_step, end, error) &&
           (!domain->kernels->finish_steps || run_pass(domain, end, PASS_FINISH_STEPS, error)) &&
           domain->table->wait(domain->space, error);
}

// For the context's slab and threads. Returns their bytes, or 0 if the arena has failed.
static double shape_fields(const GridPlan *plan, bool is_on_gpu, Arena *arena, StepContext *context) {
    context->fields = ARENA_NEW(arena, Field, plan->field_count);
    if (!context->fields) return 0;
    for (int k = 0; k < plan->field_count; k++) context->fields[k] = shape_in_slab(plan, k, context->slab);
    if (plan->shape_scratch) plan->shape_scratch(context, is_on_gpu);
    double bytes = 0;
    for (int k = 0; k < plan->field_count; k++)
        bytes += (double)(field_bytes(&context->fields[k]) + 2 * plan->fields[k].margin_bytes);
    return bytes;
}

static int64_t stage_bytes(const GridPlan *plan, bool is_on_gpu) {
    const Field *grid = &plan->fields->shape;
    return is_on_gpu ? staged_rows(grid) * grid->nx * grid->element_bytes : 0;
}

bool undivided_bytes(const GridPlan *plan, const void *constants, bool is_on_gpu, int threads, double *bytes,
                     Error *error) {
    Arena arena = {0};
    StepContext context = {.slab = whole_slab(plan), .constants = constants, .threads = threads};
    *bytes = shape_fields(plan, is_on_gpu, &arena, &context) + (double)stage_bytes(plan, is_on_gpu);
    const bool ok = arena_ok(&arena, error);
    arena_free(&arena);
    return ok;
}

static bool allocate_field(const Domain *domain, Field *field, int index, Error *error) {
    if (field_bytes(field) == 0) return true;
    const int64_t margin = index < domain->plan->field_count ? domain->plan->fields[index].margin_bytes : 0;
    char *memory = domain->table->allocate(domain->space, field_bytes(field) + 2 * margin, index, error);
    field->values = memory ? memory + margin : NULL;
    return memory != NULL;
}

static int useful_threads(const Field *grid, int threads) {
    return (int)min_int64(threads, divide_up(field_cells(grid), CELLS_PER_THREAD));
}

static bool create_subdomains(Domain *domain, DomainOptions options, Error *error) {
    const GridPlan *plan = domain->plan;
    void *stream = NULL;
    domain->space = domain->table->create(useful_threads(&plan->fields->shape, options.threads), &stream, error);
    if (!domain->space) return false;
    const Slab *slab = domain->slabs + domain->comm.first_local;
    FOR_EACH_CONTEXT(context, domain) {
        *context = (StepContext){.slab = *slab++,
                                 .constants = options.constants,
                                 .variant = options.variant,
                                 .threads = options.threads,
                                 .stream = stream,
                                 .blocking = {.steps_in_pass = 1}};
        domain->bytes += shape_fields(plan, domain->table->is_gpu, &domain->arena, context);
        if (!context->fields) return FAIL_ARENA(&domain->arena, error);
        context->threads = useful_threads(context->fields, options.threads);
        for (int k = 0; k < plan->field_count; k++) {
            if (!allocate_field(domain, &context->fields[k], k, error)) return false;
        }
    }
    return true;
}

static bool allocate_buffers(Domain *domain, Error *error) {
    const int quantities = domain->kernels->reduced_count;
    const int64_t summaries = bands_of(domain->plan, domain->slabs[0]).count * quantities,
                  stage = stage_bytes(domain->plan, domain->table->is_gpu);
    domain->totals = ARENA_NEW(&domain->arena, FieldSummary, quantities);
    domain->host_band_summaries = ARENA_NEW(&domain->arena, FieldSummary, summaries);
    if (!arena_ok(&domain->arena, error)) return false;
    domain->band_summaries =
        domain->table->allocate(domain->space, summaries * (int64_t)sizeof(FieldSummary), 0, error);
    if (!domain->band_summaries) return false;
    if (stage == 0) return true;
    domain->bytes += (double)stage;
    domain->stage = domain->table->allocate(domain->space, stage, 0, error);
    return domain->stage != NULL;
}

// All subdomains block their steps or none does, since they exchange halos in step. The spare fields must leave room
// for the second instance that is timed.
static bool prepare_blocking(Domain *domain, Error *error) {
    bool is_used = true;
    double spare_bytes = 0, free_bytes = 0;
    FOR_EACH_CONTEXT(context, domain) {
        if (!domain->kernels->plan_blocking(context, &context->blocking, error)) return false;
        is_used &= context->blocking.steps_in_pass > 1;
        spare_bytes += (double)field_bytes(&context->blocking.spare);
    }
    if (spare_bytes > 0) {
        if (!domain->table->free_bytes(&free_bytes, error)) return false;
        is_used &= domain->bytes + 2 * spare_bytes <= free_bytes;
    }
    for (int root = 0; root < domain->comm.subdomain_count; root++) {
        bool is_used_there = is_used;
        if (!domain->comm.broadcast(&domain->comm, root, &is_used_there, sizeof is_used_there, error)) return false;
        is_used &= is_used_there;
    }
    FOR_EACH_CONTEXT(context, domain) {
        if (!is_used) context->blocking = (Blocking){.steps_in_pass = 1};
        if (!allocate_field(domain, &context->blocking.spare, domain->plan->field_count, error)) return false;
        domain->bytes += (double)field_bytes(&context->blocking.spare);
    }
    return true;
}

Domain *domain_create(DomainOptions options, Error *error) {
    Domain *domain = new_zeroed(sizeof *domain, error);
    if (!domain) return NULL;
    const GridPlan *plan = options.plan;
    *domain = (Domain){.plan = plan, .kernels = options.kernels, .comm = options.comm, .table = options.space};
    domain->slabs = ARENA_NEW(&domain->arena, Slab, options.comm.subdomain_count);
    domain->contexts = ARENA_NEW(&domain->arena, StepContext, options.comm.local_count);
    bool ok = arena_ok(&domain->arena, error) &&
              cut_into_slabs(plan, options.comm.subdomain_count, domain->slabs, error) &&
              create_subdomains(domain, options, error) && allocate_buffers(domain, error) &&
              (!options.kernels->run_blocked_steps || prepare_blocking(domain, error)) && plan_exchanges(domain, error);
    if (ok && load_starts(domain, error)) return domain;
    domain_destroy(domain);
    return NULL;
}

void domain_destroy(Domain *domain) {
    if (!domain) return;
    domain->table->destroy(domain->space);
    arena_free(&domain->arena);
    free(domain);
}

int domain_steps_in_pass(const Domain *domain) { return domain->contexts->blocking.steps_in_pass; }

double domain_bytes(const Domain *domain) { return domain->bytes; }
