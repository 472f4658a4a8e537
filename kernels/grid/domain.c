// Making a domain, and running its steps.
#include "kernels/grid/domain_parts.h"

#include "kernels/runtime/host.h"
#include <stdlib.h>

enum { CELLS_PER_THREAD = 2048 };

static bool run_kernels(const Domain *domain, PassCall call, bool leading, Error *error) {
    const GridKernels *kernels = domain->kernels;
    for (int k = 0; k < domain->local_count; k++) {
        const StepContext *context = &domain->contexts[k];
        if (is_leading(domain, domain->first_local + k) != leading) continue;
        const bool ok = call.pass == PASS_BLOCKED_STEPS  ? kernels->run_blocked_steps(context, call.step, error)
                        : call.pass == PASS_FINISH_STEPS ? kernels->finish_steps(context, call.step, error)
                                                         : kernels->run_pass(context, call.step, call.pass, error);
        if (!ok) return false;
    }
    return true;
}

static bool run_pass(Domain *domain, PassCall call, const PassCall *next, Error *error) {
    return fill_leading_ghosts(domain, call, error) && run_kernels(domain, call, true, error) &&
           fill_trailing_ghosts(domain, call, next, error) && run_kernels(domain, call, false, error);
}

static PassCall first_call(const Domain *domain, int64_t step, int64_t end) {
    const bool is_blocked = domain_steps_in_pass(domain) > 1 && step > 0 && end - step >= BLOCKED_STEPS;
    return (PassCall){.step = step, .pass = is_blocked ? PASS_BLOCKED_STEPS : 0};
}

static PassCall next_call(const Domain *domain, PassCall call, int64_t end) {
    if (call.pass == PASS_BLOCKED_STEPS) return first_call(domain, call.step + BLOCKED_STEPS, end);
    if (call.pass + 1 == domain->plan->pass_count) return first_call(domain, call.step + 1, end);
    return (PassCall){.step = call.step, .pass = call.pass + 1};
}

static bool enqueue_steps(void *owner, int64_t step, int64_t end, const int64_t *replay_shift, Error *error) {
    Domain *domain = owner;
    FOR_EACH_CONTEXT(context, domain) context->replay_shift = replay_shift;
    PassCall call = first_call(domain, step, end);
    bool ok = step == end || send_early_halos(domain, call, error);
    while (ok && call.step < end) {
        const PassCall next = next_call(domain, call, end);
        ok = run_pass(domain, call, next.step < end ? &next : NULL, error);
        call = next;
    }
    FOR_EACH_CONTEXT(context, domain) context->replay_shift = NULL;
    return ok;
}

bool domain_run(Domain *domain, int64_t first_step, int64_t count, double dt, Error *error) {
    const StepSource source = {.enqueue = enqueue_steps,
                               .owner = domain,
                               .cells = field_cells(domain->contexts->fields),
                               .has_links = domain->comm != NULL};
    const PassCall finish = {.step = first_step + count, .pass = PASS_FINISH_STEPS};
    FOR_EACH_CONTEXT(context, domain) context->dt = dt;
    domain->is_in_step = domain->table->enqueue_steps(domain->space, source, first_step, finish.step, error) &&
                         (!domain->kernels->finish_steps ||
                          (send_early_halos(domain, finish, error) && run_pass(domain, finish, NULL, error))) &&
                         domain->table->wait(domain->space, error) && measure_halo_time(domain, error);
    return domain->is_in_step;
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

bool planned_bytes(const GridPlan *plan, const void *constants, Placement placement, double *bytes, Error *error) {
    Arena arena = {0};
    const int per_rank = subdomains_per_rank(plan, placement.ranks, placement.is_on_gpu);
    Slab *slabs = ARENA_NEW(&arena, Slab, (int64_t)per_rank * placement.ranks);
    bool ok = arena_ok(&arena, error) && cut_into_slabs(plan, per_rank * placement.ranks, slabs, error);
    *bytes = (double)stage_bytes(plan, placement.is_on_gpu) + (placement.ranks > 1 ? halo_buffer_bytes(plan) : 0);
    for (int k = 0; ok && k < per_rank; k++) {
        StepContext context = {
            .slab = slabs[placement.rank * per_rank + k], .constants = constants, .threads = placement.threads};
        *bytes += shape_fields(plan, placement.is_on_gpu, &arena, &context);
        ok = arena_ok(&arena, error);
    }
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
    if (domain->kernels->open) {
        domain->opened = domain->kernels->open(options.constants, options.variant, error);
        if (!domain->opened) return false;
    }
    const Slab *slab = domain->slabs + domain->first_local;
    FOR_EACH_CONTEXT(context, domain) {
        *context = (StepContext){.slab = *slab++,
                                 .constants = options.constants,
                                 .variant = options.variant,
                                 .threads = options.threads,
                                 .stream = stream,
                                 .blocking = {.steps_in_pass = 1}};
        domain->bytes += shape_fields(plan, domain->table->is_gpu, &domain->arena, context);
        if (!context->fields) return FAIL_ARENA(&domain->arena, error);
        if (domain->opened) context->constants = domain->opened;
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
    bool is_declined = !is_used;
    if (!comm_merge(domain->comm, &is_declined, sizeof is_declined, error)) return false;
    FOR_EACH_CONTEXT(context, domain) {
        if (is_declined) context->blocking = (Blocking){.steps_in_pass = 1};
        if (!allocate_field(domain, &context->blocking.spare, domain->plan->field_count, error)) return false;
        domain->bytes += (double)field_bytes(&context->blocking.spare);
    }
    return true;
}

static void count_subdomains(Domain *domain, int wanted) {
    const int ranks = comm_size(domain->comm);
    const bool overlaps = domain->comm && domain->comm->overlaps_halos;
    domain->local_count = wanted > 0 ? wanted
                          : overlaps ? subdomains_per_rank(domain->plan, ranks, domain->table->is_gpu)
                                     : 1;
    domain->per_rank = ranks > 1 ? domain->local_count : 2;
    domain->first_local = comm_rank(domain->comm) * domain->local_count;
    domain->subdomain_count = ranks * domain->local_count;
}

Domain *domain_create(DomainOptions options, Error *error) {
    Domain *domain = new_zeroed(sizeof *domain, error);
    if (!domain) return NULL;
    const GridPlan *plan = options.plan;
    *domain = (Domain){.plan = plan, .kernels = options.kernels, .comm = options.comm, .table = options.space};
    count_subdomains(domain, options.subdomains);
    domain->slabs = ARENA_NEW(&domain->arena, Slab, domain->subdomain_count);
    domain->contexts = ARENA_NEW(&domain->arena, StepContext, domain->local_count);
    bool ok = arena_ok(&domain->arena, error) && cut_into_slabs(plan, domain->subdomain_count, domain->slabs, error) &&
              create_subdomains(domain, options, error) && allocate_buffers(domain, error) &&
              (!options.kernels->run_blocked_steps || prepare_blocking(domain, error)) && plan_halos(domain, error);
    if (ok && load_starts(domain, error)) return domain;
    domain_destroy(domain);
    return NULL;
}

void domain_destroy(Domain *domain) {
    if (!domain) return;
    close_halos(domain);
    domain->table->destroy(domain->space);
    if (domain->opened) domain->kernels->close(domain->opened);
    arena_free(&domain->arena);
    free(domain);
}

int domain_steps_in_pass(const Domain *domain) { return domain->contexts->blocking.steps_in_pass; }

int domain_subdomain_count(const Domain *domain) { return domain->subdomain_count; }

double domain_halo_seconds(const Domain *domain) { return domain->halos.seconds; }

double domain_bytes(const Domain *domain) { return domain->bytes; }
