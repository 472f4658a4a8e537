// The lists and inboxes of cpu.h.
#include "kernels/md/many_body/cpu.h"

#include "kernels/md/many_body/shares.h"
#include "kernels/runtime/host.h"
#include <string.h>

double many_body_bytes(const MdModel *model) {
    const double entries = 1.25 * md_mean_neighbours(model, model->cutoff + model->skin) + 4;
    return (double)model->atom_count * (entries * (sizeof(ListEntry) + sizeof(Quad)) + sizeof(uint32_t));
}

static void release(void *own) { arena_free(&((ManyBodyCpu *)own)->list_arena); }

ManyBodyCpu *many_body_create(const MdModel *model, int threads, Arena *arena, Error *error) {
    ManyBodyCpu *own = ARENA_NEW(arena, ManyBodyCpu, 1);
    if (own) {
        *own = (ManyBodyCpu){.model = model,
                             .terms = many_body_terms(model, arena),
                             .chunk_sites = ISA_SELECT(FAST_NAME(md_chunk_sites)),
                             .threads = threads,
                             .chunks = ARENA_NEW(arena, ChunkTotals, divide_up(model->atom_count, CHUNK_ATOMS)),
                             .counts = ARENA_NEW(arena, uint32_t, model->atom_count)};
    }
    return arena_ok(arena, error) && arena_adopt(arena, release, own, error) ? own : NULL;
}

static bool widen(ManyBodyCpu *own, int64_t width, Error *error) {
    if (width >= NO_MIRROR)
        return FAIL(error, "an atom has over %d neighbours; check the units, the box and md.skin", NO_MIRROR * 7 / 8);
    Arena *arena = &own->list_arena;
    arena_free(arena);
    own->width = width;
    const int64_t numbers = own->terms.kind == MANY_BODY_NEP
                                ? nep_work_size(&own->terms.nep, width + 1)
                                : (width + 1) * VECTORS_IN_BOND * WIDEST_VECTOR_BYTES / (int64_t)sizeof(FastReal);
    own->scratch_size = divide_up(numbers, CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
    own->entries = ARENA_NEW(arena, ListEntry, own->model->atom_count * width);
    own->inboxes = ARENA_NEW(arena, Quad, own->model->atom_count * width);
    own->scratch = ARENA_NEW(arena, FastReal, own->threads * own->scratch_size);
    if (arena_ok(arena, error)) return true;
    own->width = 0;
    return FAIL_WITHIN(error, "the neighbour lists cannot grow");
}

static Anchor anchor_of(const SortedAnchors *anchors, uint32_t place) {
    return (Anchor){{anchors->fraction[0][place], anchors->fraction[1][place], anchors->fraction[2][place]}, 0};
}

// Returns the atom's number of neighbours, of which only the first `width` are stored.
static int64_t list_atom(const ManyBodyCpu *own, const SortedAnchors *anchors, uint32_t place) {
    const RowGrid *grid = &anchors->rows;
    const int *count = grid->count;
    const CellGrid metric = anchors->metric;
    CellSpan spans[3];
    for (int direction = ALONG, rest = (int)anchors->cell[place]; direction <= UP; rest /= count[direction++]) {
        const int cell = rest % count[direction], reach = grid->reach[direction];
        spans[direction] = cell_span(cell - reach, cell + reach, count[direction]);
    }
    const Anchor centre = anchor_of(anchors, place);
    int64_t found = 0;
    for (int up = 0; up < spans[UP].length; up++) {
        for (int across = 0; across < spans[ACROSS].length; across++) {
            const int64_t row =
                span_cell(spans[UP], up, count[UP]) * count[ACROSS] + span_cell(spans[ACROSS], across, count[ACROSS]);
            const uint32_t *starts = anchors->cell_start + row * count[ALONG];
            // A span that passes the end of the row continues from its start.
            for (int first = spans[ALONG].first, end = first + spans[ALONG].length; end > 0;
                 first = 0, end -= count[ALONG]) {
                for (uint32_t j = starts[first], last = starts[min_int64(end, count[ALONG])]; j < last; j++) {
                    const Anchor other = anchor_of(anchors, j);
                    if (anchor_distance_squared(&metric, &centre, &other, metric.is_tilted) >= metric.radius_squared ||
                        j == place)
                        continue;
                    if (found < own->width) own->entries[place * own->width + found].place = j;
                    found++;
                }
            }
        }
    }
    return found;
}

static void find_mirrors(const ManyBodyCpu *own, int64_t place) {
    for (uint32_t slot = 0; slot < own->counts[place]; slot++) {
        ListEntry *entry = &own->entries[place * own->width + slot];
        const ListEntry *theirs = own->entries + entry->place * own->width;
        const uint32_t count = own->counts[entry->place];
        uint32_t mirror = 0;
        while (mirror < count && theirs[mirror].place != place) mirror++;
        entry->mirror = mirror < count ? mirror : NO_MIRROR;
    }
}

bool many_body_list(ManyBodyCpu *own, const SortedAnchors *anchors, Error *error) {
    const int64_t atom_count = own->model->atom_count;
    for (;;) {
        int64_t longest = 1;
#pragma omp parallel for num_threads(own->threads) schedule(dynamic, CHUNK_ATOMS) reduction(max : longest)
        for (int64_t place = 0; place < atom_count; place++) {
            own->counts[place] = (uint32_t)list_atom(own, anchors, (uint32_t)place);
            longest = max_int64(longest, own->counts[place]);
        }
        if (longest <= own->width) break;
        if (!widen(own, longest + longest / 8 + 1, error)) return false;
    }
#pragma omp parallel for num_threads(own->threads) schedule(static)
    for (int64_t place = 0; place < atom_count; place++) find_mirrors(own, place);
    return true;
}

static void empty_inboxes(const ManyBodyCpu *own, int64_t chunk, FastReal (*forces)[3]) {
    const int64_t first = chunk * CHUNK_ATOMS, end = first + atoms_in_chunk(chunk, own->model->atom_count);
    for (int64_t place = first; place < end; place++) {
        Quad *inbox = own->inboxes + place * own->width, sum = {{0}};
        for (uint32_t slot = 0; slot < own->counts[place]; slot++) {
            for (int c = 0; c < 4; c++) sum.value[c] += inbox[slot].value[c];
        }
        for (int axis = 0; axis < 3; axis++) forces[place][axis] += sum.value[axis];
    }
    memset(own->inboxes + first * own->width, 0, (size_t)((end - first) * own->width) * sizeof *own->inboxes);
}

void many_body_forces(const ManyBodyCpu *own, const SiteInputs *inputs, FastReal (*forces)[3], double *totals) {
    const int64_t chunk_count = divide_up(own->model->atom_count, CHUNK_ATOMS);
#pragma omp parallel num_threads(own->threads)
    {
        // Runs of chunks keep most neighbours in one thread's cache.
#pragma omp for schedule(dynamic, min_int64(divide_up(chunk_count, 8 * (int64_t)own->threads), 32))
        for (int64_t chunk = 0; chunk < chunk_count; chunk++) own->chunk_sites(own, inputs, chunk, forces, NULL);
#pragma omp for schedule(static) nowait
        for (int64_t chunk = 0; chunk < chunk_count; chunk++) empty_inboxes(own, chunk, forces);
    }
    for (int64_t chunk = 0; totals && chunk < chunk_count; chunk++) {
        for (int k = 0; k < PAIR_TOTAL_COUNT; k++) totals[k] += own->chunks[chunk].totals[k];
    }
}

void many_body_shares(const ManyBodyCpu *own, const SiteInputs *inputs, int64_t *shares) {
    const int64_t atom_count = own->model->atom_count;
    memset(shares, 0, (size_t)atom_count * SHARE_COUNT * sizeof *shares);
#pragma omp parallel for num_threads(own->threads) schedule(dynamic)
    for (int64_t chunk = 0; chunk < divide_up(atom_count, CHUNK_ATOMS); chunk++)
        own->chunk_sites(own, inputs, chunk, NULL, shares);
}
