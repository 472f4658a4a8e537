// Atoms that are close in one row of cells share their candidates, which are copied together once. Each
// atom then tests them in one long vector loop, instead of in two dozen short ones.
#include "kernels/md/cpu/neighbours.h"

#include "kernels/runtime/basics.h"
#include "kernels/runtime/host.h"
#include <stdlib.h>
#include <string.h>

#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif

typedef float Floats VECTOR;
typedef int32_t Integers VECTOR;
typedef uint32_t Words VECTOR;
enum { WIDTH = VECTOR_BYTES / sizeof(uint32_t) };

POINTWISE Words load_words(const uint32_t *from) {
    Words words;
    memcpy(&words, from, sizeof words);
    return words;
}

POINTWISE void store_words(uint32_t *to, Words words) { memcpy(to, &words, sizeof words); }

POINTWISE Words count_from(uint32_t first) {
    static const uint32_t steps[LIST_SLACK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return first + load_words(steps);
}

// store_hits packs the indices whose distance is under the limit at `to`, and returns how many. It may
// write a whole vector.
#if VECTOR_BYTES == 64

POINTWISE int store_hits(uint32_t *to, Words indices, Floats distance, Floats limit) {
    const __mmask16 hits = _mm512_cmp_ps_mask(distance, limit, _CMP_LT_OQ);
    store_words(to, (Words)_mm512_maskz_compress_epi32(hits, (__m512i)indices));
    return __builtin_popcount(hits);
}

#elif VECTOR_BYTES == 32

// For each 8-bit mask, the places of its set bits, one in each byte from the lowest.
#define PLACE(mask, bit)                                                                                               \
    ((uint64_t)((((mask) >> (bit)) & 1) * (bit)) << 8 * __builtin_popcount((mask) & ((1 << (bit)) - 1)))
#define PLACES(m) (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7))
#define PLACES_4(m) PLACES(m), PLACES((m) + 1), PLACES((m) + 2), PLACES((m) + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4((m) + 4), PLACES_4((m) + 8), PLACES_4((m) + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16((m) + 16), PLACES_16((m) + 32), PLACES_16((m) + 48)
static const uint64_t set_bit_places[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

POINTWISE int store_hits(uint32_t *to, Words indices, Floats distance, Floats limit) {
    const unsigned hits = (unsigned)_mm256_movemask_ps((Floats)(distance < limit));
    const __m256i places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)set_bit_places[hits]));
    store_words(to, (Words)_mm256_permutevar8x32_epi32((__m256i)indices, places));
    return __builtin_popcount(hits);
}

#else

POINTWISE int store_hits(uint32_t *to, Words indices, Floats distance, Floats limit) {
    int count = 0;
    for (int k = 0; k < WIDTH; k++) {
        to[count] = indices[k];
        count += distance[k] < limit[k];
    }
    return count;
}

#endif

// Keeps the contents. Returns 0, or the bytes that it could not allocate.
static int64_t resize(uint32_t **words, int64_t count) {
    const int64_t bytes = count * (int64_t)sizeof **words;
    const bool fits = bytes < (1 << 20) || (double)bytes < host_free_bytes();
    uint32_t *resized = fits ? realloc(*words, (size_t)bytes) : NULL;
    if (!resized) return bytes;
    *words = resized;
    prefer_huge_pages(resized, (size_t)bytes);
    return 0;
}

// Returns the number of candidates, which were copied only if that leaves a vector's room to spare.
static int64_t copy_range(const SortedAnchors *anchors, uint32_t begin, uint32_t end, ListStore *store, int64_t count) {
    const int64_t capacity = store->candidate_capacity, total = count + (end - begin);
    if (total + WIDTH > capacity) return total;
    for (uint32_t j = begin; j < end; j += WIDTH) {
        uint32_t *to = store->candidates + count + (j - begin);
        for (int axis = 0; axis < 3; axis++) store_words(to + axis * capacity, load_words(anchors->fraction[axis] + j));
        store_words(to + 3 * capacity, count_from(j) * anchors->entry_scale);
    }
    return total;
}

// Collects the atoms within reach of the cells from `first_cell` to `last_cell` of one row.
static int64_t collect(const SortedAnchors *anchors, uint32_t first_cell, uint32_t last_cell, ListStore *store) {
    const int *count = anchors->grid.count, *reach = anchors->grid.reach;
    const int x = (int)first_cell % count[0], row = (int)first_cell / count[0];
    const int y = row % count[1], z = row / count[1];
    const CellSpan xs = cell_span(x - reach[0], x + (int)(last_cell - first_cell) + reach[0], count[0]);
    const CellSpan ys = cell_span(y - reach[1], y + reach[1], count[1]);
    const CellSpan zs = cell_span(z - reach[2], z + reach[2], count[2]);
    const int wrapped = xs.first + xs.length - count[0];
    int64_t found = 0;
    for (int kz = 0; kz < zs.length; kz++) {
        for (int ky = 0; ky < ys.length; ky++) {
            const int64_t other_row = (int64_t)span_cell(zs, kz, count[2]) * count[1] + span_cell(ys, ky, count[1]);
            const uint32_t *start = anchors->cell_start + other_row * count[0];
            found = copy_range(anchors, start[xs.first], start[wrapped > 0 ? count[0] : xs.first + xs.length], store,
                               found);
            if (wrapped > 0) found = copy_range(anchors, start[0], start[wrapped], store, found);
        }
    }
    return found;
}

POINTWISE int64_t list_atom(const SortedAnchors *anchors, bool is_tilted, uint32_t i, const ListStore *store,
                            int64_t found, uint32_t *restrict entries) {
    const CellGrid grid = anchors->grid;
    const uint32_t own[3] = {anchors->fraction[0][i], anchors->fraction[1][i], anchors->fraction[2][i]};
    const uint32_t *words = store->candidates;
    const int64_t capacity = store->candidate_capacity;
    Floats limit = grid.radius_squared - (Floats){0};
    int64_t length = 0;
    for (int64_t k = 0; k < found; k += WIDTH) {
        if (__builtin_expect(k + WIDTH > found, 0)) {
            limit = (Floats)((Integers)limit & (count_from(0) < (uint32_t)(found - k)));
        }
        Floats offset[3];
        for (int axis = 0; axis < 3; axis++) {
            offset[axis] =
                __builtin_convertvector((Integers)(own[axis] - load_words(words + axis * capacity + k)), Floats);
        }
        const Floats tilted[3] = TRIANGLE_TIMES(grid.scale, offset), upright[3] = DIAGONAL_TIMES(grid.scale, offset);
        const Floats *d = is_tilted ? tilted : upright;
        const Floats distance = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
        length += store_hits(entries + length, load_words(words + 3 * capacity + k), distance, limit);
    }
    store_words(entries + length, i * anchors->entry_scale + (Words){0});
    return (length + anchors->list_multiple - 1) & -(int64_t)anchors->list_multiple;
}

// One past the last atom from `first` that is near enough along the row to share its candidates.
static uint32_t group_end(const SortedAnchors *anchors, uint32_t first, uint32_t chunk_end) {
    const uint32_t cell = anchors->cell[first], row_length = (uint32_t)anchors->grid.count[0];
    const int64_t end_cell =
        min_int64(cell + 2 * (uint32_t)anchors->grid.reach[0], cell - cell % row_length + row_length);
    return (uint32_t)min_int64(anchors->cell_start[end_cell], chunk_end);
}

int64_t ISA_NAME(md_build_chunk_list)(const SortedAnchors *anchors, ChunkList *list, ListStore *store) {
    const uint32_t chunk_end = (uint32_t)(list->first_atom + list->atom_count);
    int64_t lacking = 0;
    list->store = store;
    for (uint32_t i = (uint32_t)list->first_atom; i < chunk_end;) {
        const uint32_t end = group_end(anchors, i, chunk_end);
        const int64_t found = collect(anchors, anchors->cell[i], anchors->cell[end - 1], store);
        if (found + WIDTH > store->candidate_capacity) {
            const int64_t capacity = 2 * (found + WIDTH);
            lacking = resize(&store->candidates, 4 * capacity);
            if (lacking) return lacking;
            store->candidate_capacity = capacity;
            continue;
        }
        for (; i < end; i++) {
            const int64_t room = store->length + found + 2 * (int64_t)WIDTH;
            if (room > store->capacity) {
                lacking = resize(&store->entries, room + room / 4);
                if (lacking) return lacking;
                store->capacity = room + room / 4;
            }
            list->start[i - list->first_atom] = store->length;
            uint32_t *entries = store->entries + store->length;
            store->length += anchors->grid.is_tilted ? list_atom(anchors, true, i, store, found, entries)
                                                     : list_atom(anchors, false, i, store, found, entries);
        }
    }
    list->start[list->atom_count] = store->length;
    store_words(store->entries + store->length, (Words){0});
    return 0;
}
