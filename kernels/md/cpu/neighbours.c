// A cluster's candidates are a short run of each partner row. They are copied end to end, and then tested in one long
// vector loop, instead of in two dozen short ones.
#include "kernels/md/cpu/neighbours.h"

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

// `hits_of` has a bit for each word that is not zero, and `packed` moves the words with such bits to the front.
#if VECTOR_BYTES == 64

POINTWISE unsigned hits_of(Words test) { return _mm512_test_epi32_mask((__m512i)test, (__m512i)test); }

POINTWISE Words packed(Words words, unsigned hits) {
    return (Words)_mm512_mask_compress_epi32((__m512i)words, (__mmask16)hits, (__m512i)words);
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

POINTWISE unsigned hits_of(Words test) { return (unsigned)_mm256_movemask_ps((Floats)(test != 0)); }

POINTWISE Words packed(Words words, unsigned hits) {
    const __m256i places = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((long long)set_bit_places[hits]));
    return (Words)_mm256_permutevar8x32_epi32((__m256i)words, places);
}

#else

POINTWISE unsigned hits_of(Words test) {
    const Words bits = (Words)(test != 0) & (Words){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
}

POINTWISE Words packed(Words words, unsigned hits) {
    // For each mask, the places of its set bits, two bits for each from the lowest.
    static const uint8_t set_bit_places[16] = {0, 0, 1, 4, 2, 8, 9, 36, 3, 12, 13, 52, 14, 56, 57, 228};
    const unsigned places = set_bit_places[hits];
    return (Words){words[places & 3], words[places >> 2 & 3], words[places >> 4 & 3], words[places >> 6]};
}

#endif

POINTWISE int count_hits(unsigned hits) {
    return WIDTH > 4 ? __builtin_popcount(hits) : (int)(0x4332322132212110U >> 4 * hits & 7);
}

// The bits of a builder's tag that stand for member 0.
enum { FIRST_MEMBER = 1 | 1 << WITH_POTENTIAL_SHIFT | 1 << CHARGE_ONLY_SHIFT };

// A run that wraps round the end of its row is two.
enum { MAX_RUNS = (2 * MAX_PARTNER_ROWS / WIDTH + 1) * WIDTH };

typedef struct {
    int run_count;
    uint32_t first_place[MAX_RUNS], length[MAX_RUNS], first_slot[MAX_RUNS], first_candidate[MAX_RUNS];
    uint32_t count;
    uint32_t *fraction[3], *tag, *offset;
} Candidates;

POINTWISE void add_run(Candidates *candidates, const PartnerRow *partner, uint32_t begin, uint32_t end) {
    const int run = candidates->run_count;
    const uint32_t length = end > begin ? end - begin : 0;
    candidates->first_place[run] = begin;
    candidates->length[run] = length;
    candidates->first_slot[run] = begin + partner->slot_less_place;
    candidates->first_candidate[run] = candidates->count;
    candidates->count += length;
    candidates->run_count += length > 0;
}

// In a cluster's own row, the atom with the lower place owns a pair.
POINTWISE void find_runs(const SortedAnchors *anchors, const PartnerRow *partners, int partner_count,
                         const PairCluster *cluster, Candidates *candidates) {
    const int count = anchors->rows.count[ALONG], first_cell = partners[0].row * count;
    const int low = (int)anchors->cell[cluster->first_place] - first_cell;
    const int high = (int)anchors->cell[cluster->first_place + cluster->size - 1] - first_cell;
    candidates->run_count = 0, candidates->count = 0;
    for (int k = 0; k < partner_count; k++) {
        const PartnerRow *partner = &partners[k];
        const uint32_t *start = anchors->cell_start + (int64_t)partner->row * count;
        const uint32_t least = k == 0 ? cluster->first_place + 1 : 0;
        const CellSpan span = cell_span(low - partner->reach_along, high + partner->reach_along, count);
        const int end = span.first + span.length;
        add_run(candidates, partner, (uint32_t)max_int64(start[span.first], least), start[end > count ? count : end]);
        if (end > count) add_run(candidates, partner, (uint32_t)max_int64(start[0], least), start[end - count]);
    }
}

// Most runs fit two vectors, and copying both is quicker than a branch that cannot be predicted.
enum { COPIED_AT_ONCE = 2 * WIDTH };

POINTWISE void copy_runs(const SortedAnchors *anchors, Candidates *candidates) {
    const uint32_t *from[4] = {anchors->fraction[0], anchors->fraction[1], anchors->fraction[2], anchors->tag};
    uint32_t *to[4] = {candidates->fraction[0], candidates->fraction[1], candidates->fraction[2], candidates->tag};
    uint32_t *offset = candidates->offset;
    const uint32_t scale = anchors->offset_scale;
    const Words steps = count_from(0) * scale;
    for (int run = 0; run < candidates->run_count; run++) {
        const size_t place = candidates->first_place[run], first = candidates->first_candidate[run];
        const uint32_t length = candidates->length[run], slot = candidates->first_slot[run];
        for (uint32_t done = 0; done < length; done += COPIED_AT_ONCE) {
            UNROLLED for (uint32_t part = 0; part < COPIED_AT_ONCE; part += WIDTH) {
                const uint32_t k = done + part;
                UNROLLED for (int n = 0; n < 4; n++) store_words(to[n] + first + k, load_words(from[n] + place + k));
                store_words(offset + first + k, (slot + k) * scale + steps);
            }
        }
    }
    store_words(candidates->tag + candidates->count, (Words){0});
}

// Keeps the atom at `place`, if it is a candidate, from pairing with the members that have these bits.
POINTWISE void forbid(const Candidates *candidates, uint32_t place, uint32_t members) {
    for (int run = 0; run < candidates->run_count; run += WIDTH) {
        const Words within = place - load_words(candidates->first_place + run);
        const unsigned hits = hits_of((Words)((within < load_words(candidates->length + run)) &
                                              (count_from((uint32_t)run) < (uint32_t)candidates->run_count)));
        if (hits == 0) continue;
        const int found = run + __builtin_ctz(hits);
        candidates->tag[candidates->first_candidate[found] + (place - candidates->first_place[found])] &=
            ~(members * FIRST_MEMBER);
    }
}

POINTWISE void forbid_unwanted_pairs(const SortedAnchors *anchors, const PairCluster *cluster,
                                     const Candidates *candidates) {
    for (uint32_t k = 0; k < cluster->size; k++) {
        const uint32_t place = cluster->first_place + k, atom_index = anchors->index[place];
        if (k > 0) forbid(candidates, place, ALL_MEMBERS & ALL_MEMBERS << k);
        if (!anchors->special_start) continue;
        for (int64_t n = anchors->special_start[atom_index]; n < anchors->special_start[atom_index + 1]; n++)
            forbid(candidates, anchors->place_of_atom[anchors->special_partners[n]], 1U << k);
    }
}

POINTWISE void separation_from(const SortedAnchors *anchors, uint32_t place, const Words other[3], Floats apart[3]) {
    Floats offset[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) offset[axis] =
        __builtin_convertvector((Integers)(other[axis] - anchors->fraction[axis][place]), Floats);
    const Floats scaled[3] = TRIANGLE_TIMES(anchors->metric.scale, offset);
    UNROLLED for (int axis = 0; axis < 3; axis++) apart[axis] = scaled[axis];
}

// Clears each candidate's bits for the members that are too far from it. Pass a constant `is_compact`.
POINTWISE void test_candidates(const SortedAnchors *anchors, const PairCluster *cluster, bool is_compact,
                               const Candidates *candidates) {
    const uint32_t origin = cluster->first_place + member_at(cluster, ORIGIN_MEMBER);
    Floats members[CLUSTER_SIZE][3], limit[CLUSTER_SIZE];
    UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) {
        Words own[3];
        UNROLLED for (int axis = 0; axis < 3; axis++) own[axis] =
            anchors->fraction[axis][cluster->first_place + member_at(cluster, k)] + (Words){0};
        separation_from(anchors, origin, own, members[k]);
        limit[k] = (k < cluster->size ? anchors->metric.radius_squared : 0) - (Floats){0};
    }
    const size_t count = candidates->count;
    uint32_t *restrict tag = candidates->tag;
    for (size_t n = 0; n < count; n += WIDTH) {
        Words other[3], tags = load_words(tag + n);
        Floats from_origin[3], d[3];
        UNROLLED for (int axis = 0; axis < 3; axis++) other[axis] = load_words(candidates->fraction[axis] + n);
        separation_from(anchors, origin, other, from_origin);
        UNROLLED for (int k = 0; k < CLUSTER_SIZE; k++) {
            UNROLLED for (int axis = 0; axis < 3; axis++) d[axis] = from_origin[axis] - members[k][axis];
            if (!is_compact) separation_from(anchors, cluster->first_place + member_at(cluster, k), other, d);
            const Floats excess = d[0] * d[0] + (d[1] * d[1] + (d[2] * d[2] - limit[k]));
            tags &= (Words)((Integers)excess >> 31) | ~((uint32_t)FIRST_MEMBER << k);
        }
        store_words(tag + n, tags);
    }
}

// Appends the candidates that have any of the `wanted` bits. It may write a vector past them.
POINTWISE void append_entries(const Candidates *candidates, uint32_t wanted, BlockList *list) {
    typedef uint16_t Tags __attribute__((vector_size(WIDTH * sizeof(uint16_t))));
    const uint32_t *from_tags = candidates->tag, *from_offsets = candidates->offset;
    uint32_t *offsets = list->offsets;
    uint16_t *tags = list->tags;
    int64_t length = list->length;
    for (size_t n = 0, count = candidates->count; n < count; n += WIDTH) {
        const Words own = load_words(from_tags + n);
        const unsigned hits = hits_of(own & wanted);
        const Tags narrow = __builtin_convertvector(packed(own, hits), Tags);
        store_words(offsets + length, packed(load_words(from_offsets + n), hits));
        memcpy(tags + length, &narrow, sizeof narrow);
        length += count_hits(hits);
    }
    list->length = length;
}

POINTWISE uint32_t whole_vectors(const SortedAnchors *anchors, int64_t length) {
    return ((uint32_t)length + anchors->list_multiple - 1) & -anchors->list_multiple;
}

// Lists the candidates that pair with any of these `members`.
POINTWISE void append_cluster(const SortedAnchors *anchors, const Candidates *candidates, PairCluster cluster,
                              uint32_t members, BlockList *list) {
    const int64_t start = list->length;
    append_entries(candidates, members << WITH_POTENTIAL_SHIFT, list);
    cluster.potential_length = cluster.with_potential ? whole_vectors(anchors, list->length - start) : 0;
    if (anchors->has_charge_only_atoms) append_entries(candidates, members << CHARGE_ONLY_SHIFT, list);
    store_words(list->offsets + list->length, count_from(0) * anchors->offset_scale);
    store_words(list->offsets + list->length + WIDTH, (Words){0});
    memset(list->tags + list->length, 0, (size_t)2 * WIDTH * sizeof *list->tags);
    cluster.length = whole_vectors(anchors, list->length - start);
    list->length = start + cluster.length;
    if (cluster.length > 0) list->clusters[list->cluster_count++] = cluster;
}

POINTWISE void append_members(const SortedAnchors *anchors, const Candidates *candidates, const PairCluster *cluster,
                              BlockList *list) {
    for (uint32_t k = 0; k < cluster->size; k++) {
        const PairCluster alone = {.first_place = cluster->first_place + k,
                                   .first_slot = cluster->first_slot + k,
                                   .size = 1,
                                   .with_potential = cluster->with_potential >> k & 1};
        append_cluster(anchors, candidates, alone, 1U << k, list);
    }
}

POINTWISE PairCluster cluster_at(const SortedAnchors *anchors, const PartnerRow *row, uint32_t first,
                                 uint32_t row_end) {
    PairCluster cluster = {.first_place = first,
                           .first_slot = first + row->slot_less_place,
                           .size = (uint8_t)min_int64(CLUSTER_SIZE, row_end - first),
                           .is_compact = true};
    const uint32_t origin = first + member_at(&cluster, ORIGIN_MEMBER);
    for (uint32_t k = 0; k < cluster.size; k++) {
        cluster.with_potential |= (uint8_t)((anchors->tag[first + k] >> WITH_POTENTIAL_SHIFT & 1) << k);
        for (int axis = 0; axis < 3; axis++) {
            const int32_t offset = (int32_t)(anchors->fraction[axis][first + k] - anchors->fraction[axis][origin]);
            cluster.is_compact &= llabs(offset) <= anchors->compact_limit[axis];
        }
    }
    return cluster;
}

// Returns 0, or the bytes that it could not allocate.
POINTWISE int64_t make_room(Candidates *candidates, CandidateStore *store, BlockList *list) {
    const int64_t room = divide_up(candidates->count + COPIED_AT_ONCE, WIDTH) * WIDTH;
    const int64_t entries = list->length + CLUSTER_SIZE * room, clusters = list->cluster_count + CLUSTER_SIZE;
    const int64_t words = 5 * room;
    if (words > store->capacity || entries > min_int64(list->offset_capacity, list->tag_capacity) ||
        clusters > list->cluster_capacity) {
        const int64_t lacking =
            reserve_items(&store->words, &store->capacity, words, sizeof *store->words) +
            reserve_items(&list->offsets, &list->offset_capacity, entries, sizeof *list->offsets) +
            reserve_items(&list->tags, &list->tag_capacity, entries, sizeof *list->tags) +
            reserve_items(&list->clusters, &list->cluster_capacity, clusters, sizeof *list->clusters);
        if (lacking) return lacking;
    }
    for (int axis = 0; axis < 3; axis++) candidates->fraction[axis] = store->words + axis * room;
    candidates->tag = store->words + 3 * room;
    candidates->offset = store->words + 4 * room;
    return 0;
}

static int64_t list_row(const SortedAnchors *anchors, const PartnerRow *partners, int partner_count,
                        Candidates *candidates, CandidateStore *store, BlockList *list) {
    const uint32_t end = row_start(&anchors->rows, anchors->cell_start, partners[0].row + 1);
    for (uint32_t first = row_start(&anchors->rows, anchors->cell_start, partners[0].row); first < end;
         first += CLUSTER_SIZE) {
        const PairCluster cluster = cluster_at(anchors, &partners[0], first, end);
        find_runs(anchors, partners, partner_count, &cluster, candidates);
        const int64_t lacking = make_room(candidates, store, list);
        if (lacking) return lacking;
        copy_runs(anchors, candidates);
        forbid_unwanted_pairs(anchors, &cluster, candidates);
        if (cluster.is_compact) {
            test_candidates(anchors, &cluster, true, candidates);
        } else {
            test_candidates(anchors, &cluster, false, candidates);
        }
        if (anchors->splits_clusters) {
            append_members(anchors, candidates, &cluster, list);
        } else {
            append_cluster(anchors, candidates, cluster, ALL_MEMBERS, list);
        }
    }
    return 0;
}

int64_t ISA_NAME(md_build_block_list)(const SortedAnchors *anchors, const BlockLayout *layout, const Block *block,
                                      CandidateStore *store, BlockList *list) {
    const RowGrid *grid = &anchors->rows;
    const CellSpan *own = block->own;
    Candidates candidates = {0};
    list->cluster_count = list->length = 0;
    for (int up = own[UP].first; up < own[UP].first + own[UP].length; up++) {
        for (int across = own[ACROSS].first; across < own[ACROSS].first + own[ACROSS].length; across++) {
            const int row = up * grid->count[ACROSS] + across;
            if (row_start(grid, anchors->cell_start, row) == row_start(grid, anchors->cell_start, row + 1)) continue;
            PartnerRow partners[MAX_PARTNER_ROWS];
            const int partner_count = find_partner_rows(grid, layout, block, across, up, partners);
            const int64_t lacking = list_row(anchors, partners, partner_count, &candidates, store, list);
            if (lacking) return lacking;
        }
    }
    return 0;
}
