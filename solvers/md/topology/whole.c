#include "solvers/md/topology/whole.h"

#include "kernels/runtime/basics.h"

// Each atom has a linked list of the atoms that it is joined to.
typedef struct {
    int64_t count; // from 1, so that 0 ends a list
    int64_t *head, *next;
    uint32_t *partner;
} Links;

static void join(Links *links, uint32_t one, uint32_t other) {
    for (int end = 0; end < 2; end++) {
        const int64_t link = ++links->count;
        links->partner[link] = end ? one : other;
        links->next[link] = links->head[end ? other : one];
        links->head[end ? other : one] = link;
    }
}

static bool link_atoms(const Atoms *atoms, Arena *scratch, Links *links, Error *error) {
    const Topology *topology = &atoms->topology;
    const int64_t count =
        1 + 2 * (topology->bonded[BONDED_BOND].count + 2 * topology->water_count + topology->virtual_site_count);
    *links = (Links){.head = ARENA_NEW(scratch, int64_t, atoms->count),
                     .next = ARENA_NEW(scratch, int64_t, count),
                     .partner = ARENA_NEW(scratch, uint32_t, count)};
    if (!arena_ok(scratch, error)) return false;
    FOR_EACH_INTERACTION(bond, topology, BONDED_BOND) join(links, bond->atoms[0], bond->atoms[1]);
    for (int64_t k = 0; k < 2 * topology->water_count; k++)
        join(links, topology->waters[k / 2].atoms[0], topology->waters[k / 2].atoms[1 + k % 2]);
    for (int64_t k = 0; k < topology->virtual_site_count; k++)
        join(links, topology->virtual_sites[k].parents[0], topology->virtual_sites[k].atom);
    return true;
}

// `place` is one more than each atom's place among the members, or 0.
static void add_molecule(const Links *links, uint32_t root, uint32_t *place, WholeSelection *selection) {
    int64_t done = selection->member_count++;
    selection->members[done] = root;
    selection->parents[done] = (uint32_t)done;
    place[root] = (uint32_t)selection->member_count;
    for (; done < selection->member_count; done++) {
        const uint32_t atom = selection->members[done];
        selection->first_atom = min_int64(selection->first_atom, atom);
        selection->end_atom = max_int64(selection->end_atom, atom + 1);
        for (int64_t link = links->head[atom]; link > 0; link = links->next[link]) {
            if (place[links->partner[link]]) continue;
            selection->members[selection->member_count] = links->partner[link];
            selection->parents[selection->member_count++] = (uint32_t)done;
            place[links->partner[link]] = (uint32_t)selection->member_count;
        }
    }
}

static bool is_of_biopolymer(const Atoms *atoms, int64_t index) {
    const char *residue = atoms->names ? names_of(atoms, index)->residue.text : "";
    return is_protein_residue(residue) || is_nucleic_residue(residue);
}

bool plan_whole_selection(const Atoms *atoms, const uint32_t *selected, int64_t count, ComplexRule rule, Arena *arena,
                          WholeSelection *selection, Error *error) {
    uint32_t *all = selected ? NULL : ARENA_NEW(arena, uint32_t, count = atoms->count);
    if (!selected && !all) return FAIL_ARENA(arena, error);
    for (int64_t i = 0; all && i < count; i++) all[i] = (uint32_t)i;
    *selection = (WholeSelection){.count = count,
                                  .selected = selected ? selected : all,
                                  .places = ARENA_NEW(arena, uint32_t, count),
                                  .members = ARENA_NEW(arena, uint32_t, atoms->count),
                                  .parents = ARENA_NEW(arena, uint32_t, atoms->count),
                                  .first_atom = atoms->count};
    Arena scratch = {0};
    Links links;
    uint32_t *place = ARENA_NEW(&scratch, uint32_t, atoms->count);
    const bool ok = arena_ok(arena, error) && link_atoms(atoms, &scratch, &links, error);
    for (int pass = 0; ok && pass < 2; pass++) {
        for (int64_t k = 0; k < count; k++) {
            const uint32_t atom = selection->selected[k];
            if (!place[atom] && (pass == 1 || rule == COMPLEX_OF_ALL || is_of_biopolymer(atoms, atom)))
                add_molecule(&links, atom, place, selection);
            selection->places[k] = place[atom] - 1;
        }
        if (pass == 0) selection->complex_count = selection->member_count;
    }
    arena_free(&scratch);
    return ok;
}

// The whole edges that shorten a vector most. In a tilted box, rounding its fractions may miss them by one.
static void find_shift(const Box *box, const double fraction[3], double shift[3]) {
    const bool is_tilted = box_is_tilted(box);
    double least = INFINITY;
    for (int k = 0; k < (is_tilted ? 27 : 1); k++) {
        const int step[3] = {(k + 1) % 3 - 1, (k / 3 + 1) % 3 - 1, (k / 9 + 1) % 3 - 1};
        double trial[3], moved[3];
        for (int axis = 0; axis < 3; axis++) {
            trial[axis] = step[axis] - rint(fraction[axis]);
            moved[axis] = fraction[axis] + trial[axis];
        }
        const double v[3] = TRIANGLE_TIMES(box->edges, moved), square = v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
        if (k > 0 && !(square < least)) continue;
        least = square;
        for (int axis = 0; axis < 3; axis++) shift[axis] = trial[axis];
    }
}

// Sets the images of the molecule that starts at member `first`, and adds up its fractions of the edges. Returns its
// end.
static int64_t join_molecule(const WholeSelection *selection, const Box *box, const double inverse[TRIANGLE_SIZE],
                             const double *positions, int64_t first, double *images, double sum[3]) {
    int64_t member = first;
    for (; member == first || (member < selection->member_count && selection->parents[member] != member); member++) {
        const int64_t parent = selection->parents[member];
        const double *own = positions + 3 * (int64_t)selection->members[member],
                     *other = positions + 3 * (int64_t)selection->members[parent];
        double bond[3], relative[3];
        for (int axis = 0; axis < 3; axis++) {
            bond[axis] = own[axis] - other[axis];
            relative[axis] = own[axis] - box->origin[axis];
        }
        const double across[3] = TRIANGLE_TIMES(inverse, bond), fraction[3] = TRIANGLE_TIMES(inverse, relative);
        for (int axis = 0; axis < 3; axis++) {
            images[3 * member + axis] = member == first ? 0 : images[3 * parent + axis] - rint(across[axis]);
            sum[axis] += fraction[axis] + images[3 * member + axis];
        }
    }
    return member;
}

void make_whole(const WholeSelection *selection, const Box *box, const double *positions, double *images,
                double *whole) {
    double inverse[TRIANGLE_SIZE], complex_sum[3] = {0};
    box_inverse(box, inverse);
    for (int64_t first = 0, end = 0; first < selection->member_count; first = end) {
        double sum[3] = {0}, shift[3], offset[3];
        end = join_molecule(selection, box, inverse, positions, first, images, sum);
        const double size = (double)(end - first), placed = (double)min_int64(first, selection->complex_count);
        for (int axis = 0; axis < 3; axis++) {
            shift[axis] = -floor(sum[axis] / size);
            offset[axis] = placed > 0 ? sum[axis] / size - complex_sum[axis] / placed : 0;
        }
        if (placed > 0) find_shift(box, offset, shift);
        for (int64_t k = 3 * first; k < 3 * end; k++) images[k] += shift[k % 3];
        for (int axis = 0; first < selection->complex_count && axis < 3; axis++)
            complex_sum[axis] += sum[axis] + size * shift[axis];
    }
    for (int64_t k = 0; k < selection->count; k++) {
        const double *image = images + 3 * (int64_t)selection->places[k], move[3] = TRIANGLE_TIMES(box->edges, image);
        for (int axis = 0; axis < 3; axis++)
            whole[3 * k + axis] = positions[3 * (int64_t)selection->selected[k] + axis] + move[axis];
    }
}

double *new_whole_positions(const WholeSelection *selection, const Box *box, const double *positions, Arena *arena,
                            Error *error) {
    Arena scratch = {0};
    double *whole = ARENA_NEW(arena, double, 3 * selection->count),
           *images = ARENA_NEW(&scratch, double, 3 * selection->member_count);
    const bool ok = arena_ok(arena, error) && arena_ok(&scratch, error);
    if (ok) make_whole(selection, box, positions, images, whole);
    arena_free(&scratch);
    return ok ? whole : NULL;
}
