#include "kernels/md/terms/tiles.h"

#include "kernels/runtime/basics.h"

// The evaluations of one kind in one tile.
typedef struct {
    int64_t count, filled, first_word;
} Section;

typedef struct {
    const Evaluation *evaluations;
    int64_t count;
    uint32_t *tile_of_atom, *next_slot; // by atom index
    Section *sections;                  // [tile_count][BATCH_KIND_COUNT]
} Tiler;

static int64_t words_of_kind(int kind) { return 2 * (int64_t)batch_atom_count(kind) + 1; }

// Turns the counts in `next_slot` into each atom's first slot.
static void cut_into_tiles(const Tiler *tiler, int64_t atom_count, int max_slots, Tiling *tiling) {
    int64_t atoms = MAX_TILE_ATOMS, slots = 0;
    for (int64_t i = 0; i < atom_count; i++, atoms++) {
        const uint32_t own = tiler->next_slot[i];
        if (atoms == MAX_TILE_ATOMS || slots + own > max_slots) tiling->tile_count++, atoms = slots = 0;
        tiler->tile_of_atom[i] = (uint32_t)(tiling->tile_count - 1);
        tiler->next_slot[i] = (uint32_t)slots;
        slots += own;
        tiling->slot_ends[i] = (uint32_t)slots;
    }
}

// The section of the tile of the atom at this place; NULL if an earlier atom has the same tile.
static Section *new_section(const Tiler *tiler, const Evaluation *evaluation, int place) {
    const int64_t tile = tiler->tile_of_atom[evaluation->atoms[place]];
    for (int earlier = 0; earlier < place; earlier++) {
        if (tiler->tile_of_atom[evaluation->atoms[earlier]] == tile) return NULL;
    }
    return &tiler->sections[tile * BATCH_KIND_COUNT + evaluation->kind];
}

#define FOR_EACH_ATOM_OF_EVALUATIONS(evaluation, place, tiler)                                                         \
    for (const Evaluation *evaluation = (tiler)->evaluations; (evaluation) < (tiler)->evaluations + (tiler)->count;    \
         (evaluation)++)                                                                                               \
        for (int place = 0; (place) < batch_atom_count((evaluation)->kind); (place)++)

static void size_sections(const Tiler *tiler, Tiling *tiling) {
    FOR_EACH_ATOM_OF_EVALUATIONS(evaluation, place, tiler) {
        Section *section = new_section(tiler, evaluation, place);
        if (section) section->count++;
    }
    for (int64_t k = 0; k < tiling->tile_count * BATCH_KIND_COUNT; k++) {
        tiler->sections[k].first_word = tiling->word_count;
        tiling->word_count += tiler->sections[k].count * words_of_kind((int)(k % BATCH_KIND_COUNT));
        tiling->batch_count += divide_up(tiler->sections[k].count, MAX_BATCH_SIZE);
    }
}

// The batch that starts with this one of a section's evaluations.
static Batch batch_at(const Section *section, int kind, int64_t first) {
    return (Batch){.first_word = section->first_word + first * words_of_kind(kind),
                   .kind = kind,
                   .size = (int32_t)min_int64(MAX_BATCH_SIZE, section->count - first)};
}

static void list_batches(const Tiler *tiler, int64_t atom_count, const Tiling *tiling) {
    for (int64_t i = atom_count - 1; i >= 0; i--) {
        Tile *tile = &tiling->tiles[tiler->tile_of_atom[i]];
        tile->first_atom = (uint32_t)i;
        tile->atom_count++;
    }
    uint32_t next = 0;
    for (int64_t t = 0; t < tiling->tile_count; t++) {
        tiling->tiles[t].first_batch = next;
        for (int kind = 0; kind < BATCH_KIND_COUNT; kind++) {
            const Section *section = &tiler->sections[t * BATCH_KIND_COUNT + kind];
            for (int64_t first = 0; first < section->count; first += MAX_BATCH_SIZE)
                tiling->batches[next++] = batch_at(section, kind, first);
        }
        tiling->tiles[t].batch_count = next - tiling->tiles[t].first_batch;
    }
}

static void fill_words(const Tiler *tiler, const Tiling *tiling) {
    FOR_EACH_ATOM_OF_EVALUATIONS(evaluation, place, tiler) {
        Section *section = new_section(tiler, evaluation, place);
        if (!section) continue;
        const int64_t lane = section->filled % MAX_BATCH_SIZE, count = batch_atom_count(evaluation->kind);
        const Batch batch = batch_at(section, evaluation->kind, section->filled++ - lane);
        const uint32_t tile = tiler->tile_of_atom[evaluation->atoms[place]];
        uint32_t *column = tiling->words + batch.first_word + lane;
        for (int64_t k = 0; k < count; k++) {
            const uint32_t atom = evaluation->atoms[k];
            column[k * batch.size] = atom;
            column[(count + k) * batch.size] = tiler->tile_of_atom[atom] == tile ? tiler->next_slot[atom]++ : NO_SLOT;
        }
        column[2 * count * batch.size] = evaluation->parameters;
    }
}

static bool lay_out(Tiler *tiler, int64_t atom_count, int max_slots, Arena *arena, Arena *scratch, Tiling *tiling,
                    Error *error) {
    tiler->tile_of_atom = ARENA_NEW(scratch, uint32_t, atom_count);
    tiler->next_slot = ARENA_NEW(scratch, uint32_t, atom_count);
    *tiling = (Tiling){.slot_ends = ARENA_NEW(arena, uint32_t, atom_count)};
    if (!arena_ok(scratch, error) || !arena_ok(arena, error)) return false;
    FOR_EACH_ATOM_OF_EVALUATIONS(evaluation, place, tiler) {
        if (++tiler->next_slot[evaluation->atoms[place]] == INT32_MAX)
            return FAIL(error, "an atom is in %d bonded interactions or more; check the topology", INT32_MAX);
    }
    cut_into_tiles(tiler, atom_count, max_slots, tiling);
    tiler->sections = ARENA_NEW(scratch, Section, tiling->tile_count * BATCH_KIND_COUNT);
    if (!arena_ok(scratch, error)) return false;
    size_sections(tiler, tiling);
    if (tiling->batch_count > UINT32_MAX)
        return FAIL(error, "there are too many bonded interactions for one engine; use fewer atoms");
    tiling->tiles = ARENA_NEW(arena, Tile, tiling->tile_count);
    tiling->batches = ARENA_NEW(arena, Batch, tiling->batch_count);
    tiling->words = ARENA_NEW(arena, uint32_t, tiling->word_count);
    if (!arena_ok(arena, error)) return false;
    list_batches(tiler, atom_count, tiling);
    fill_words(tiler, tiling);
    return true;
}

bool make_tiles(const Evaluation *evaluations, int64_t count, int64_t atom_count, int max_slots, Arena *arena,
                Tiling *tiling, Error *error) {
    Arena scratch = {0};
    Tiler tiler = {.evaluations = evaluations, .count = count};
    const bool ok = lay_out(&tiler, atom_count, max_slots, arena, &scratch, tiling, error);
    arena_free(&scratch);
    return ok;
}

double tile_bytes(const MdModel *model) {
    const Topology *topology = &model->topology;
    int64_t words = topology->special_count * words_of_kind(BATCH_OF_SPECIALS);
    for (int term = 0; term < BONDED_TERM_COUNT; term++) words += topology->bonded[term].count * words_of_kind(term);
    return words > 0 ? (double)(words + model->atom_count) * sizeof(uint32_t) : 0;
}
