// An AMBER restart in NetCDF, as sander and pmemd write by default, or a frame of a NetCDF trajectory.
#include "solvers/md/formats/amber/amber.h"

#include "solvers/io/arrays/array_formats.h"
#include "solvers/io/text/text_stream.h"
#include "solvers/md/formats/molecule_export.h"
#include <string.h>
#include <strings.h>

enum { FIRST_CAPACITY = 1 << 20 };

// The title of an export is its first attribute, and lies within this many bytes.
enum { TITLE_REACH = 512 };

typedef struct {
    char *bytes;
    int64_t size;
    int64_t frame, frame_count; // the count is 0 for a restart, whose variables have no such axis
    Arena scratch;
    Error *error;
} Container;

// Unpacks it if it is gzipped.
static bool read_container(const char *path, Container *file) {
    TextStream *stream = text_stream_open(path, file->error);
    size_t capacity = FIRST_CAPACITY;
    file->bytes = ARENA_NEW(&file->scratch, char, FIRST_CAPACITY);
    bool ok = stream && (file->bytes || FAIL_ARENA(&file->scratch, file->error));
    for (size_t count = 1; ok && count > 0;) {
        ok = text_stream_read(stream, file->bytes + file->size, capacity - (size_t)file->size, &count, file->error);
        file->size += (int64_t)count;
        if (!ok || (size_t)file->size < capacity) continue;
        char *larger = ARENA_NEW(&file->scratch, char, 2 * file->size);
        ok = larger || FAIL_ARENA(&file->scratch, file->error);
        if (larger) file->bytes = memcpy(larger, file->bytes, capacity);
        capacity *= 2;
    }
    text_stream_close(stream);
    return ok;
}

// Takes `count` values of the chosen frame, with their scale_factor.
static bool take_values(const Container *file, const StoredArray *stored, const char *unit, double scale, int64_t count,
                        double values[]) {
    const char *name = stored->name.text, *own_unit = stored->conventions.unit.text;
    if (stored->array.count != count * (file->frame_count > 0 ? file->frame_count : 1))
        return FAIL(file->error, "%s does not have the shape that AMBER's convention gives it", name);
    if (own_unit[0] && strncasecmp(own_unit, unit, strlen(unit)) != 0)
        return FAIL(file->error, "%s must be in %s, not in %s", name, unit, own_unit);
    memcpy(values, stored->array.values + file->frame * count, (size_t)count * sizeof *values);
    unpack_values(&stored->conventions, scale, count, values);
    for (int64_t k = 0; k < count; k++) {
        if (!isfinite(values[k]))
            return FAIL(file->error, "%s has a value that is not finite, or was never written", name);
    }
    return true;
}

static bool find(Container *file, const char *name, StoredArray *stored) {
    return find_netcdf3_array(file->bytes, file->size, name, &file->scratch, stored, file->error);
}

static bool read_frame(Container *file, const Setting *group, Arena *arena, Atoms *atoms) {
    StoredArray positions, velocities, lengths, angles;
    if (!find(file, "coordinates", &positions) || !find(file, "velocities", &velocities) ||
        !find(file, "cell_lengths", &lengths) || !find(file, "cell_angles", &angles))
        return false;
    const int rank = positions.array.rank;
    if (rank < 2 || rank > 3 || positions.array.shape[rank - 1] != 3)
        return FAIL(file->error, "it has no coordinates of atoms, so it is not an AMBER restart");
    if (!lengths.array.values || !angles.array.values)
        return FAIL(file->error, "it has no box, and Deckhand needs a periodic one; solvate the system");
    file->frame_count = rank == 3 ? positions.array.shape[0] : 0;
    double cell[6];
    if (!choose_frame(group, rank == 3 ? file->frame_count : 1, &file->frame, file->error) ||
        !atoms_allocate(atoms, (double)positions.array.shape[rank - 2], arena, file->error) ||
        !take_values(file, &positions, "angstrom", 1, 3 * atoms->count, atoms->position) ||
        !take_values(file, &lengths, "angstrom", 1, 3, cell) || !take_values(file, &angles, "degree", 1, 3, cell + 3) ||
        (velocities.array.values &&
         !take_values(file, &velocities, "angstrom/picosecond", 1e-3, 3 * atoms->count, atoms->velocity)))
        return false;
    for (int64_t k = 0; k < 3 * atoms->count; k++) {
        if (atoms->velocity[k] != 0) atoms->motion = MOTION_IN_DECK_UNITS;
    }
    atoms->is_own_output =
        memmem(file->bytes, (size_t)min_int64(file->size, TITLE_REACH), MD_RESTART_TITLE, strlen(MD_RESTART_TITLE));
    return box_from_cell(cell, &atoms->box, file->error);
}

bool atoms_from_amber_netcdf(const Setting *group, Arena *arena, Atoms *atoms, Error *error) {
    const char *path = setting_text(group, "file");
    Container file = {.error = error};
    const bool ok = read_container(path, &file) && read_frame(&file, group, arena, atoms);
    arena_free(&file.scratch);
    return ok || FAIL_WITHIN(error, "%s", path);
}
