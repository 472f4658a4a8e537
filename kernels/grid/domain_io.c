// Moving rows and totals between a domain's subdomains and the host.
#include "kernels/grid/domain_parts.h"

#include "kernels/runtime/device.h"
#include <math.h>

static int64_t packed_row_bytes(const Field *field) { return field->nx * field->element_bytes; }

static bool upload_rows(const Domain *domain, const Field *field, int64_t first_row, int64_t count, const char *rows,
                        Error *error) {
    const StridedCopy copy = {.to = field_row(field, first_row),
                              .to_pitch = field->pitch * field->element_bytes,
                              .from = rows,
                              .from_pitch = packed_row_bytes(field),
                              .run_bytes = packed_row_bytes(field),
                              .runs = count};
    return domain->table->copy_and_wait(domain->space, copy, error);
}

static bool download_rows(const Domain *domain, const Field *field, int64_t first_row, int64_t count, void *rows,
                          Error *error) {
    const StridedCopy copy = {.to = rows,
                              .to_pitch = packed_row_bytes(field),
                              .from = field_row(field, first_row),
                              .from_pitch = field->pitch * field->element_bytes,
                              .run_bytes = packed_row_bytes(field),
                              .runs = count};
    return domain->table->copy_and_wait(domain->space, copy, error);
}

// Copies rows of a whole field from `row` on into a subdomain's, from `local_row` on.
static bool load_rows(const Domain *domain, const Field *field, int64_t local_row, FieldStart start, int64_t row,
                      int64_t count, Error *error) {
    enum { BUFFER_BYTES = 16 << 20 };
    const int64_t row_bytes = packed_row_bytes(field);
    if (!start.fill)
        return upload_rows(domain, field, local_row, count, (const char *)start.source + row * row_bytes, error);
    const int64_t at_once = min_int64(count, divide_up(BUFFER_BYTES, row_bytes));
    Arena arena = {0};
    char *buffer = ARENA_NEW(&arena, char, at_once *row_bytes);
    bool ok = arena_ok(&arena, error);
    Error ignored; // a buffer that cannot be pinned is only slower
    const bool is_pinned =
        ok && domain->table->is_gpu && count > 2 * at_once && device_pin(buffer, at_once * row_bytes, &ignored);
    for (int64_t done = 0; ok && done < count; done += at_once) {
        const int64_t rows = min_int64(at_once, count - done);
        ok = start.fill(start.source, (row + done) * field->nx, rows * field->nx, buffer, error) &&
             upload_rows(domain, field, local_row + done, rows, buffer, error);
    }
    if (is_pinned && !device_unpin(buffer, ok ? error : &ignored)) ok = false;
    arena_free(&arena);
    return ok;
}

// The ghosts are loaded too, so a field that no pass writes never needs an exchange.
static bool load_subdomain(const Domain *domain, const StepContext *context, int index, FieldStart start,
                           Error *error) {
    const Field *field = &context->fields[index];
    const Slab slab = slab_of_field(domain->plan, index, context->slab);
    const bool is_along_y = domain->plan->split.axis == AXIS_Y;
    const int64_t length = slab.grid_length, in_plane = is_along_y ? 1 : field->ny;
    const bool skips_first = domain->plan->fields[index].has_wall_plane && slab.held.first > 0;
    if (slab.held.first == 0 && slab.held.end == length)
        return load_rows(domain, field, 0, start, 0, field->ny * field->nz, error);
    for (int64_t level = 0; level < (is_along_y ? field->nz : 1); level++) {
        for (int64_t plane = slab.held.first + skips_first, count = 0; plane < slab.held.end; plane += count) {
            const int64_t wrapped = (plane + length) % length;
            count = min_int64(slab.held.end - plane, length - wrapped);
            if (!load_rows(domain, field, level * field->ny + (plane - slab.held.first) * in_plane, start,
                           level * length + wrapped * in_plane, count * in_plane, error))
                return false;
        }
    }
    return true;
}

bool domain_load(Domain *domain, int field, const void *values, Error *error) {
    FOR_EACH_CONTEXT(context, domain) {
        if (!load_subdomain(domain, context, field, (FieldStart){.source = values}, error)) return false;
    }
    return true;
}

static bool copy_field(const Domain *domain, const Field *to, const Field *from, Error *error) {
    const int64_t pitch = to->pitch * to->element_bytes;
    const StridedCopy copy = {.to = to->values,
                              .to_pitch = pitch,
                              .from = from->values,
                              .from_pitch = pitch,
                              .run_bytes = packed_row_bytes(to),
                              .runs = to->ny * to->nz};
    return domain->table->enqueue_copy(domain->space, copy, error);
}

// A field with the same function as an earlier one is copied from that, which saves evaluating it again.
bool load_starts(const Domain *domain, Error *error) {
    const FieldPlan *fields = domain->plan->fields;
    for (int k = 0; k < domain->plan->field_count; k++) {
        const FieldStart start = fields[k].start;
        if (!start.source) continue;
        int first = start.fill ? 0 : k;
        while (fields[first].start.source != start.source) first++;
        FOR_EACH_CONTEXT(context, domain) {
            if (!(first < k ? copy_field(domain, &context->fields[k], &context->fields[first], error)
                            : load_subdomain(domain, context, k, start, error)))
                return false;
        }
    }
    return true;
}

// Rows of a whole field that follow each other in the subdomain that owns them.
typedef struct {
    int owner;
    int64_t local_row, count;
} OwnedRows;

// The longest such run from `row`, up to `end`.
static OwnedRows find_rows(const Domain *domain, int field, int64_t row, int64_t end) {
    const int64_t ny = domain->plan->fields[field].shape.ny;
    const bool is_along_y = domain->plan->split.axis == AXIS_Y;
    const int64_t plane = is_along_y ? row % ny : row / ny;
    int owner = 0;
    Slab slab = slab_of_field(domain->plan, field, domain->slabs[0]);
    while (plane >= slab.owned.end && owner + 1 < domain->subdomain_count)
        slab = slab_of_field(domain->plan, field, domain->slabs[++owner]);
    if (slab.owned.first == 0 && slab.owned.end == slab.grid_length) // its levels follow each other too
        return (OwnedRows){.owner = owner, .local_row = row, .count = end - row};
    if (!is_along_y)
        return (OwnedRows){.owner = owner,
                           .local_row = row - slab.held.first * ny,
                           .count = min_int64(end, slab.owned.end * ny) - row};
    return (OwnedRows){.owner = owner,
                       .local_row = row / ny * (slab.held.end - slab.held.first) + plane - slab.held.first,
                       .count = min_int64(end - row, slab.owned.end - plane)};
}

static bool read_owned_rows(const Domain *domain, int field, OwnedRows run, void *rows, Error *error) {
    const StepContext *context = local_context(domain, run.owner);
    return (!context || download_rows(domain, &context->fields[field], run.local_row, run.count, rows, error)) &&
           comm_send_to_root(domain->comm, rank_of(domain, run.owner), rows,
                             run.count * packed_row_bytes(&domain->plan->fields[field].shape), error);
}

// Adds the other subdomains' elements to the first's. Unlike a sum, a bitwise OR keeps the sign of a zero.
static bool merge_rows(const Domain *domain, int field, int64_t first_row, int64_t row_count, unsigned char *rows,
                       Error *error) {
    const int64_t bytes = row_count * packed_row_bytes(&domain->plan->fields[field].shape);
    Arena arena = {0};
    unsigned char *others = ARENA_NEW(&arena, unsigned char, bytes);
    bool ok = arena_ok(&arena, error);
    for (int owner = 1; ok && owner < domain->subdomain_count; owner++) {
        const OwnedRows run = {.owner = owner, .local_row = first_row, .count = row_count};
        ok = read_owned_rows(domain, field, run, others, error);
        for (int64_t k = 0; ok && k < bytes; k++) rows[k] |= others[k];
    }
    arena_free(&arena);
    return ok;
}

bool domain_read(Domain *domain, int field, int64_t first_row, int64_t row_count, void *rows, Error *error) {
    const FieldPlan *plan = &domain->plan->fields[field];
    for (int64_t done = 0; done < row_count;) {
        const OwnedRows run = find_rows(domain, field, first_row + done, first_row + row_count);
        if (!read_owned_rows(domain, field, run, (char *)rows + done * packed_row_bytes(&plan->shape), error))
            return false;
        done += run.count;
    }
    return plan->placement != FIELD_MERGED || domain->subdomain_count == 1 ||
           merge_rows(domain, field, first_row, row_count, rows, error);
}

bool domain_read_cells(Domain *domain, int field, int64_t first, int64_t count, void *values, Error *error) {
    const Field *row = &domain->contexts->fields[field];
    const StridedCopy copy =
        one_run(values, (char *)row->values + first * row->element_bytes, count * row->element_bytes);
    return domain->table->copy_and_wait(domain->space, copy, error);
}

static bool derive_owned_rows(const Domain *domain, int64_t step, int quantity, OwnedRows run, char *rows,
                              Error *error) {
    const StepContext *context = local_context(domain, run.owner);
    const Field *grid = &domain->plan->fields->shape;
    if (!context) return true;
    if (!domain->stage) return domain->kernels->derive(context, step, quantity, run.local_row, run.count, rows, error);
    for (int64_t done = 0; done < run.count; done += staged_rows(grid)) {
        const int64_t count = min_int64(staged_rows(grid), run.count - done), row_bytes = packed_row_bytes(grid);
        if (!domain->kernels->derive(context, step, quantity, run.local_row + done, count, domain->stage, error) ||
            !domain->table->enqueue_copy(domain->space,
                                         one_run(rows + done * row_bytes, domain->stage, count * row_bytes), error))
            return false;
    }
    return domain->table->wait(domain->space, error);
}

bool domain_derive(Domain *domain, int64_t step, int quantity, int64_t first_row, int64_t row_count, void *rows,
                   Error *error) {
    const int64_t row_bytes = packed_row_bytes(&domain->plan->fields->shape);
    if (!fill_ghosts(domain, (PassCall){.step = step, .pass = PASS_QUANTITIES}, error)) return false;
    for (int64_t done = 0; done < row_count;) {
        const OwnedRows run = find_rows(domain, 0, first_row + done, first_row + row_count);
        char *first = (char *)rows + done * row_bytes;
        if (!derive_owned_rows(domain, step, quantity, run, first, error) ||
            !comm_send_to_root(domain->comm, rank_of(domain, run.owner), first, run.count * row_bytes, error))
            return false;
        done += run.count;
    }
    return true;
}

// Leaves the summary of every band of the grid on the host.
static bool summarise_bands(Domain *domain, int64_t step, int64_t band_count, Error *error) {
    const int quantities = domain->kernels->reduced_count;
    const int64_t band_bytes = quantities * (int64_t)sizeof(FieldSummary);
    FOR_EACH_CONTEXT(context, domain) {
        const Bands bands = bands_of(domain->plan, context->slab);
        if (bands.end > bands.first &&
            !domain->kernels->reduce(context, step, bands, domain->band_summaries + bands.first * quantities, error))
            return false;
    }
    const StridedCopy copy = one_run(domain->host_band_summaries, domain->band_summaries, band_count * band_bytes);
    // The other ranks' bands stay zero in this one's memory.
    return domain->table->copy_and_wait(domain->space, copy, error) &&
           comm_merge(domain->comm, domain->host_band_summaries, band_count * band_bytes, error);
}

const FieldSummary *domain_reduce(Domain *domain, int64_t step, Error *error) {
    const int quantities = domain->kernels->reduced_count;
    const int64_t band_count = bands_of(domain->plan, domain->slabs[0]).count;
    if (!fill_ghosts(domain, (PassCall){.step = step, .pass = PASS_QUANTITIES}, error) ||
        !summarise_bands(domain, step, band_count, error))
        return NULL;
    for (int quantity = 0; quantity < quantities; quantity++) {
        FieldSummary total = {.sum = 0, .least = INFINITY, .most = -INFINITY};
        for (int64_t k = 0; k < band_count; k++) {
            const FieldSummary band = domain->host_band_summaries[k * quantities + quantity];
            total = (FieldSummary){.sum = total.sum + band.sum,
                                   .least = fmin(total.least, band.least),
                                   .most = fmax(total.most, band.most)};
        }
        domain->totals[quantity] = total;
    }
    return domain->totals;
}
