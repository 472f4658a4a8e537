// Every frame as a DCD trajectory, in CHARMM's layout with a unit cell, as NAMD writes it. The file is a series of
// Fortran records in the host's byte order, each with its length before and after it.
#include "solvers/md/formats/molecule_export.h"

#include "solvers/md/analysis/analysis.h"
#include "solvers/md/formats/amber/amber.h"
#include <string.h>

#define FS_PER_AKMA_TIME 48.88821

// Places among the header's twenty numbers.
enum { FRAME_COUNT, FIRST_STEP, STEPS_BETWEEN, LAST_STEP, TIME_STEP = 9, HAS_CELL, CHARMM_VERSION = 19, HEADER_COUNT };

static void put_record(FILE *out, const void *bytes, size_t size) {
    const int32_t length = (int32_t)size;
    fwrite(&length, sizeof length, 1, out);
    fwrite(bytes, 1, size, out);
    fwrite(&length, sizeof length, 1, out);
}

// The format knows only even frames. They are given the spacing of the last full interval, and the time step of the
// last stage.
static void put_header(FILE *out, const MdProblem *md, const StoredFrames *frames, int64_t atom_count) {
    const int64_t last = frames->count > 2 ? frames->count - 2 : frames->count - 1;
    const int64_t between = last > 0 ? frames->steps[last] - frames->steps[last - 1] : 1;
    const double in_akma =
        md->units->is_reduced ? 1 : (strcmp(md->units->time, "ps") == 0 ? 1000 : 1) / FS_PER_AKMA_TIME;
    const float dt = (float)(md->problem.dt * in_akma);
    struct {
        char kind[4];
        int32_t numbers[HEADER_COUNT];
    } header = {.kind = {'C', 'O', 'R', 'D'},
                .numbers = {[FRAME_COUNT] = (int32_t)frames->count,
                            [STEPS_BETWEEN] = (int32_t)min_int64(between, INT32_MAX),
                            [LAST_STEP] = (int32_t)min_int64(frames->steps[frames->count - 1], INT32_MAX),
                            [HAS_CELL] = 1,
                            [CHARMM_VERSION] = 24}};
    memcpy(&header.numbers[TIME_STEP], &dt, sizeof dt);
    put_record(out, &header, sizeof header);
    const struct {
        int32_t line_count;
        char line[80];
    } title = {.line_count = 1, .line = "REMARKS Written by Deckhand"};
    put_record(out, &title, sizeof title);
    put_record(out, &(int32_t){(int32_t)atom_count}, sizeof(int32_t));
}

// The cell is a, cos(gamma), b, cos(beta), cos(alpha), c. Then come all x, all y and all z.
static void put_frame(FILE *out, const Box *box, int64_t count, const double *positions, float *column) {
    double cell[6];
    cell_of_box(box, cell);
    for (int k = 3; k < 6; k++) cell[k] = sin((90 - cell[k]) * M_PI / 180);
    put_record(out, (double[]){cell[0], cell[5], cell[1], cell[4], cell[3], cell[2]}, sizeof cell);
    for (int axis = 0; axis < 3; axis++) {
        for (int64_t i = 0; i < count; i++) column[i] = (float)positions[3 * i + axis];
        put_record(out, column, (size_t)count * sizeof *column);
    }
}

static bool write_frames(const MdProblem *md, const StoredFrames *frames, Arena *arena, FILE *out, Error *error) {
    const bool is_whole = has_trajectory(md);
    if (!is_whole && !frames->holds[MD_POSITION])
        return FAIL(error, "its frames have no positions; run the deck without output.fields, or with them in it");
    WholeSelection selection;
    if (is_whole) selection = md->analysis->trajectory;
    if (!is_whole && !plan_whole_selection(&md->atoms, NULL, 0, COMPLEX_OF_BIOPOLYMERS, arena, &selection, error))
        return false;
    if (selection.count > INT32_MAX / (int64_t)sizeof(float) || frames->count > INT32_MAX)
        return FAIL(error, "it has more atoms or frames than a DCD file can count");
    double *stored = ARENA_NEW(arena, double, 3 * md->atoms.count),
           *whole = ARENA_NEW(arena, double, 3 * selection.count),
           *images = ARENA_NEW(arena, double, 3 * selection.member_count);
    float *column = ARENA_NEW(arena, float, selection.count);
    if (!arena_ok(arena, error)) return false;
    put_header(out, md, frames, selection.count);
    for (int64_t frame = 0; frame < frames->count && !ferror(out); frame++) {
        double vectors[9];
        if (!frames->read(frames, frame, MD_BOX_EDGES, vectors, error) ||
            !frames->read(frames, frame, is_whole ? MD_WHOLE_POSITION : MD_POSITION, is_whole ? whole : stored, error))
            return false;
        const Box box = box_with_vectors(&md->model.box, vectors);
        if (!is_whole) make_whole(&selection, &box, stored, images, whole);
        put_frame(out, &box, selection.count, whole, column);
    }
    return true;
}

bool md_export_dcd(const Problem *problem, const StoredFrames *frames, FILE *out, Error *error) {
    Arena arena = {0};
    const bool ok = write_frames((const MdProblem *)problem, frames, &arena, out, error);
    arena_free(&arena);
    return ok;
}
