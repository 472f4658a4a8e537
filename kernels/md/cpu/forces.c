#include "kernels/md/cpu/forces.h"

#include "kernels/md/cpu/lanes.h"

#include "kernels/md/terms/pair.h"

// The lists are too large to stay in cache, so they are fetched this many entries ahead.
enum { PREFETCH_ENTRIES = 256 };

// A block at work. Functions here are inlined with a constant `loop`, to give one loop for each case.
typedef struct {
    const MdConstants *constants;
    const MdTables *tables;
    const Site *sites; // by place
    const Site *copy;  // by slot, with the atom's strength in place of its kind
    SlotSum *slots;
    FastReal scale[TRIANGLE_SIZE];
} Work;

// The members of a cluster.
typedef struct {
    const Site *site[CLUSTER_SIZE];
    Centre centre[CLUSTER_SIZE];
    Lanes from_origin[CLUSTER_SIZE][3]; // if it is compact
    bool is_compact;
    int64_t end;             // of its list
    const Site *next_origin; // that of the cluster after it
} Members;

// A vector of entries.
typedef struct {
    Neighbours of_origin;
    WordLanes tags;
    Lanes strengths;
} Entries;

// From an offset to a force is too long a chain for a processor to overlap with the next. So each turn of a loop loads
// the next vector, which may be the next cluster's, beside this one's forces.
typedef struct {
    const uint32_t *offsets;
    const uint16_t *tags;
    int64_t next; // the first entry of `ahead`
    Entries ahead;
} Reader;

POINTWISE int origin_in(PairLoop loop) { return members_in(loop) == 1 ? 0 : ORIGIN_MEMBER; }

POINTWISE uint32_t slot_of(PairLoop loop, const PairCluster *cluster, int k) {
    return cluster->first_slot + (members_in(loop) == 1 ? 0 : member_at(cluster, k));
}

// Of cluster c, whose list starts at entry `start`.
POINTWISE void load_members(const Work *work, PairLoop loop, const BlockList *list, int64_t c, int64_t start,
                            Members *members) {
    const PairCluster *cluster = &list->clusters[c];
    const Site *origin = &work->copy[slot_of(loop, cluster, origin_in(loop))];
    members->is_compact = cluster->is_compact;
    members->end = start + cluster->length;
    members->next_origin = &work->copy[slot_of(loop, cluster + (c + 1 < list->cluster_count), origin_in(loop))];
    UNROLLED for (int k = 0; k < members_in(loop); k++) {
        const Site *site = &work->copy[slot_of(loop, cluster, k)];
        const bool has_types = loop != LOOP_PLAIN && loop != LOOP_EMBEDDED;
        const FastWord kind = has_types ? work->sites[cluster->first_place + member_at(cluster, k)].kind : 0;
        FastReal strength = 0;
        memcpy(&strength, &site->kind, sizeof strength);
        members->site[k] = site;
        members->centre[k] = (Centre){.type = kind & TYPE_MASK, .charge = strength, .embedding_slope = strength};
        if (k == origin_in(loop)) continue;
        WordLanes words[3];
        UNROLLED for (int axis = 0; axis < 3; axis++) words[axis] = lanes_of_word(origin->coordinate[axis]);
        const Separation apart = separation_of(work->scale, loop == LOOP_PLAIN, site, words);
        UNROLLED for (int axis = 0; axis < 3; axis++) members->from_origin[k][axis] = apart.vector[axis];
    }
}

// The entries as member k sees them. Those that it does not pair with are at no distance, and so count for nothing.
POINTWISE Neighbours seen_by(PairLoop loop, int k, Separation apart, WordLanes tags, Lanes strengths) {
    const Lanes *d = apart.vector;
    const LaneMask is_paired = lanes_with_bits(tags, members_in(loop) == 1 ? ALL_MEMBERS : 1U << k);
    apart.squared = lanes_where(is_paired, d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    Neighbours others =
        neighbours_at(loop, apart, loop == LOOP_EMBEDDED ? lanes_to_bits(strengths) : tags >> TAG_TYPE_SHIFT);
    others.embedding_slopes = strengths;
    return others;
}

POINTWISE void read_ahead(const Work *work, PairLoop loop, const Site *origin, Reader *reader) {
    __builtin_prefetch(reader->offsets + reader->next + PREFETCH_ENTRIES);
    __builtin_prefetch(reader->tags + reader->next + PREFETCH_ENTRIES);
    WordLanes site[4];
    gather_rows(work->copy, reader->offsets + reader->next, site);
    Entries *entries = &reader->ahead;
    entries->tags = lanes_widened(reader->tags + reader->next);
    entries->strengths = lanes_from_bits(site[3]);
    entries->of_origin = seen_by(loop, origin_in(loop), separation_of(work->scale, loop == LOOP_PLAIN, origin, site),
                                 entries->tags, entries->strengths);
}

POINTWISE Reader start_reading(const Work *work, PairLoop loop, const BlockList *list) {
    Reader reader = {.offsets = list->offsets, .tags = list->tags};
    read_ahead(work, loop, &work->copy[slot_of(loop, list->clusters, origin_in(loop))], &reader);
    return reader;
}

POINTWISE Entries read_entries(const Work *work, PairLoop loop, const Members *members, Reader *reader) {
    const Entries entries = reader->ahead;
    reader->next += LANE_COUNT;
    const Site *origins[2] = {members->site[origin_in(loop)], members->next_origin};
    read_ahead(work, loop, origins[reader->next == members->end], reader);
    return entries;
}

POINTWISE Neighbours neighbours_of(const Work *work, PairLoop loop, const Members *members, int k,
                                   const Entries *entries, const uint32_t *offsets) {
    if (k == origin_in(loop)) return entries->of_origin;
    Separation apart = entries->of_origin.apart;
    if (__builtin_expect(members->is_compact, 1)) {
        UNROLLED for (int axis = 0; axis < 3; axis++) apart.vector[axis] += members->from_origin[k][axis];
    } else {
        WordLanes site[4];
        gather_rows(work->copy, offsets, site);
        apart = separation_of(work->scale, loop == LOOP_PLAIN, members->site[k], site);
    }
    return seen_by(loop, k, apart, entries->tags, entries->strengths);
}

// Adds the forces of a cluster's entries up to `end`. Only the members with a bit in `with_potential` are given the
// pair potential.
POINTWISE void add_forces(const Work *work, PairLoop loop, const Members *members, unsigned with_potential,
                          Reader *reader, int64_t end, Lanes forces[CLUSTER_SIZE][3], Lanes *totals) {
    const MdConstants *constants = work->constants;
    while (reader->next < end) {
        const uint32_t *offsets = reader->offsets + reader->next;
        const Entries entries = read_entries(work, loop, members, reader);
        Lanes reaction[3] = {{0}};
        UNROLLED for (int k = 0; k < members_in(loop); k++) {
            const Centre *own = &members->centre[k];
            const Neighbours others = neighbours_of(work, loop, members, k, &entries, offsets);
            PairForce pair = {.force_over_r = -lanes_of(0)}; // adding to minus zero takes no instruction
            if (with_potential >> k & 1) pair = potential_force(constants, work->tables, loop, own, &others, totals);
            if (has_charges(constants, loop))
                add_screened_pair(&constants->screening, own->charge * entries.strengths, others.apart.squared,
                                  others.inverse_r, &pair, totals);
            if (totals) add_pair_totals(loop, &others.apart, &pair, totals);
            UNROLLED for (int axis = 0; axis < 3; axis++) {
                forces[k][axis] += pair.force_over_r * others.apart.vector[axis];
                reaction[axis] -= pair.force_over_r * others.apart.vector[axis];
            }
        }
        add_to_rows(work->slots, offsets, reaction);
    }
}

POINTWISE void sum_forces(const Work *work, PairLoop loop, const BlockList *list, double *totals) {
    const bool may_have_charges = loop >= LOOP_CHARGED_LJ && loop <= LOOP_CURVES;
    Reader reader = start_reading(work, loop, list);
    for (int64_t c = 0; c < list->cluster_count; c++) {
        const PairCluster cluster = list->clusters[c];
        Members members;
        load_members(work, loop, list, c, reader.next, &members);
        Lanes forces[CLUSTER_SIZE][3], parts[PAIR_TOTAL_COUNT], *own_totals = totals ? parts : NULL;
        UNROLLED for (int k = 0; k < 3 * CLUSTER_SIZE; k++) forces[k / 3][k % 3] = lanes_of(0);
        UNROLLED for (int t = 0; t < PAIR_TOTAL_COUNT; t++) parts[t] = lanes_of(0);
        add_forces(work, loop, &members, may_have_charges ? cluster.with_potential : ALL_MEMBERS, &reader,
                   reader.next + cluster.potential_length, forces, own_totals);
        if (may_have_charges) add_forces(work, loop, &members, 0, &reader, members.end, forces, own_totals);
        UNROLLED for (int k = 0; k < members_in(loop); k++)
            add_sums_to_row(work->slots[slot_of(loop, &cluster, k)].value, forces[k]);
        UNROLLED for (int t = 0; t < PAIR_TOTAL_COUNT; t++) {
            if (totals) totals[t] += (double)lanes_sum(parts[t]);
        }
    }
}

// An embedded atom is a cluster of one.
POINTWISE void sum_densities(const Work *work, PairLoop loop, const BlockList *list) {
    Reader reader = start_reading(work, loop, list);
    for (int64_t c = 0; c < list->cluster_count; c++) {
        Members members;
        load_members(work, loop, list, c, reader.next, &members);
        const FastWord type = members.centre[0].type;
        Lanes received = {0};
        while (reader.next < members.end) {
            const uint32_t *offsets = reader.offsets + reader.next;
            const Neighbours others = read_entries(work, loop, &members, &reader).of_origin;
            const Lanes density = density_of_pair(work->constants, work->tables, loop, DENSITY_RECEIVED, type, &others);
            received += density;
            add_to_first_column(work->slots, offsets,
                                loop == LOOP_EMBEDDED ? density
                                                      : density_of_pair(work->constants, work->tables, loop,
                                                                        DENSITY_GIVEN, type, &others));
        }
        work->slots[list->clusters[c].first_slot].value[0] += lanes_sum(received);
    }
}

// A function for each loop gives each the registers to itself.
#define DEFINE_LOOP(name, statement)                                                                                   \
    static __attribute__((noinline, nonnull)) void name(const Work *restrict work, const BlockList *list,              \
                                                        double *totals) {                                              \
        (void)totals;                                                                                                  \
        statement;                                                                                                     \
    }
#define DEFINE_FORCE_LOOPS(name, loop)                                                                                 \
    DEFINE_LOOP(name##_forces, sum_forces(work, loop, list, NULL))                                                     \
    DEFINE_LOOP(name##_totals, sum_forces(work, loop, list, totals))

DEFINE_LOOP(plain_forces, sum_forces(work, LOOP_PLAIN, list, NULL))
DEFINE_FORCE_LOOPS(lj, LOOP_LJ)
DEFINE_FORCE_LOOPS(charged_lj, LOOP_CHARGED_LJ)
DEFINE_FORCE_LOOPS(switched_lj, LOOP_SWITCHED_LJ)
DEFINE_FORCE_LOOPS(curve, LOOP_CURVES)
DEFINE_FORCE_LOOPS(embedded, LOOP_EMBEDDED)
DEFINE_FORCE_LOOPS(alloy, LOOP_ALLOY)
DEFINE_LOOP(embedded_densities, sum_densities(work, LOOP_EMBEDDED, list))
DEFINE_LOOP(alloy_densities, sum_densities(work, LOOP_ALLOY, list))

typedef void Loop(const Work *work, const BlockList *list, double *totals);

// LOOP_PLAIN would leave out the virial tensor.
static const struct {
    Loop *forces, *totals, *densities;
} loops[LOOP_COUNT] = {
    [LOOP_PLAIN] = {.forces = plain_forces, .totals = lj_totals},
    [LOOP_LJ] = {.forces = lj_forces, .totals = lj_totals},
    [LOOP_CHARGED_LJ] = {.forces = charged_lj_forces, .totals = charged_lj_totals},
    [LOOP_SWITCHED_LJ] = {.forces = switched_lj_forces, .totals = switched_lj_totals},
    [LOOP_CURVES] = {.forces = curve_forces, .totals = curve_totals},
    [LOOP_EMBEDDED] = {.forces = embedded_forces, .totals = embedded_totals, .densities = embedded_densities},
    [LOOP_ALLOY] = {.forces = alloy_forces, .totals = alloy_totals, .densities = alloy_densities},
};

static void copy_sites(const ForceInputs *inputs, const Block *block, bool wants_strengths, Site *restrict copy) {
    const RowCopy *rows = inputs->layout->copies + block->first_copy;
    const int row_count = block->copied[ACROSS].length * block->copied[UP].length;
    const Site *end = copy + block->slot_count;
    for (int r = 0; r < row_count; copy += rows[r++].length) {
        const size_t first = rows[r].first_place, length = rows[r].length;
        memcpy(copy, inputs->sites + first, length * sizeof *copy);
        for (size_t k = 0; wants_strengths && k < length; k++)
            memcpy(&copy[k].kind, &inputs->strengths[first + k], sizeof copy->kind);
    }
    memset(copy, 0, (size_t)(end - copy) * sizeof *copy);
}

void ISA_NAME(PRECISION_NAME(md_block_pairs))(const ForceInputs *inputs, PairPass pass, const Block *block,
                                              const BlockList *list, Site *copy, double *totals) {
    Work work = {.constants = inputs->constants,
                 .tables = inputs->tables,
                 .sites = inputs->sites,
                 .copy = copy,
                 .slots = inputs->slots + block->first_slot};
    memcpy(work.scale, inputs->metric->site_scale, sizeof work.scale);
    copy_sites(inputs, block, inputs->strengths && pass == PASS_FORCES, copy);
    memset(work.slots, 0, (size_t)block->slot_count * sizeof *work.slots);
    const PairLoop loop = inputs->constants->loop;
    double sums[PAIR_TOTAL_COUNT] = {0};
    Loop *run = pass == PASS_DENSITIES ? loops[loop].densities : totals ? loops[loop].totals : loops[loop].forces;
    if (list->cluster_count > 0) run(&work, list, sums);
    if (totals) memcpy(totals, sums, sizeof sums);
}

static void sum_slots(const ForceInputs *inputs, int64_t first, int count, SlotSum *restrict sums) {
    const BlockLayout *layout = inputs->layout;
    const SortedAnchors *anchors = inputs->anchors;
    memset(sums, 0, (size_t)count * sizeof *sums);
    for (int64_t place = first, end = 0; place < first + count; place = end) {
        const int row = (int)anchors->cell[place] / anchors->rows.count[ALONG];
        end = min_int64(row_start(&anchors->rows, anchors->cell_start, row + 1), first + count);
        for (int64_t k = layout->first_copy_of_row[row]; k != NO_COPY; k = layout->copies[k].next) {
            const RowCopy *copy = &layout->copies[k];
            const SlotSum *slots = inputs->slots + copy->first_slot + (place - copy->first_place);
            const FastReal *from = (const void *)slots;
            FastReal *to = (void *)(sums + (place - first));
#pragma omp simd
            for (int64_t n = 0; n < 4 * (end - place); n++) to[n] += from[n];
        }
    }
}

void ISA_NAME(PRECISION_NAME(md_collect_forces))(const ForceInputs *inputs, int64_t first, int count,
                                                 FastReal (*forces)[3]) {
    SlotSum sums[CHUNK_ATOMS];
    sum_slots(inputs, first, count, sums);
    for (int k = 0; k < count; k++) {
        for (int axis = 0; inputs->bonded_forces && axis < 3; axis++)
            sums[k].value[axis] += inputs->bonded_forces[inputs->anchors->index[first + k]][axis];
        memcpy(forces[first + k], sums[k].value, sizeof *forces);
    }
}

double ISA_NAME(PRECISION_NAME(md_embed_atoms))(const ForceInputs *inputs, int64_t first, int count, FastReal *slopes) {
    SlotSum sums[CHUNK_ATOMS];
    sum_slots(inputs, first, count, sums);
    double energy = 0;
    for (int k = 0; k < count; k++) {
        const uint32_t kind = (uint32_t)inputs->sites[first + k].kind;
        const CurvePoint embedding = embedding_at(inputs->tables, kind, sums[k].value[0]);
        slopes[first + k] = lanes_first(embedding.slope);
        energy += (double)lanes_first(embedding.value);
    }
    return energy;
}
