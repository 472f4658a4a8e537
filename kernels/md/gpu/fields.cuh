// Kernels that convert between fields, which are by atom index, and the device's arrays, which are sorted by cell.
#pragma once

#include "kernels/md/gpu/bodies.cuh"
#include "kernels/md/many_body/shares.h"

namespace {

__global__ void start_drive(const __grid_constant__ System system) {
    resume_box_motion(&system.control->drive, &system.constants, system.control->step);
}

// `values` is [atom_count][3], by atom index, without the copies. The images are in place already.
__global__ void import_field(const System system, MdField field, const double *values) {
    const int64_t i = thread_index();
    if (i >= system.atom_count) return;
    Atom atom = load_atom(system.atoms, i);
    atom.index = static_cast<uint32_t>(i);
    atom.kind = system.tables.kinds[i];
    const double *row = values + 3 * int64_t{original_of(&system.constants, atom.index)};
    if (field == FIELD_POSITION) {
        place_atom(&atom, &system.constants, &system.control->drive.present.metric, row, system.images + 3 * i);
        offset_copy(&atom, &system.constants);
    } else {
        for (int axis = 0; axis < 3; axis++) atom.velocity[axis] = static_cast<Real>(row[axis]);
    }
    store_atom(system.atoms, i, atom);
}

// The same for an exact field. Anchors come first, while the atoms are in the order of their indices.
__global__ void import_exact_rows(const System system, MdField field, const uint64_t *words) {
    const int64_t i = thread_index();
    if (i >= system.atom_count) return;
    Atom atom = load_atom(system.atoms, i);
    if (field == FIELD_ANCHOR) atom.index = static_cast<uint32_t>(i), atom.kind = system.tables.kinds[i];
    import_exact_field(&atom, field, words + 3 * int64_t{original_of(&system.constants, atom.index)});
    if (field != FIELD_HALF_STEP_VELOCITY) offset_copy(&atom, &system.constants);
    store_atom(system.atoms, i, atom);
    system.sites(system.control->step)[i] = site_of(&atom, &system.constants);
}

// Writes the atoms with indices `first` to `first + count - 1`.
__global__ void export_exact_rows(const System system, MdField field, int64_t first, int64_t count, uint64_t *words) {
    const int64_t i = thread_index();
    if (i >= system.atom_count) return;
    const Atom atom = load_atom(system.atoms, i);
    if (is_in_rows(&atom, first, count))
        export_exact_field(&atom, &system.anchors[i], field, words + 3 * (atom.index - first));
}

// After export_exact_rows has written the fractions of a doubled box.
__global__ void export_users_view(const __grid_constant__ System system, uint64_t *fractions, int32_t *images) {
    const int64_t i = thread_index();
    if (i < system.constants.own_count)
        to_users_box(&system.constants, fractions + 3 * i, system.images + 3 * i, images + 3 * i);
}

// As export_exact_rows, after the forces.
template <bool HAS_TABLE>
__global__ void __launch_bounds__(BLOCK_SIZE)
    export_rows(const __grid_constant__ System system, MdField field, int64_t first, int64_t count, double *values) {
    with_body<HAS_TABLE>(system, phase_of(system, system.control->step), [&](Body &body, auto form, const uint32_t *) {
        export_rows_of_body(&body, form.value, &system.constants, &system.control->drive, field, first, count, values);
    });
}

// A thread for each value of [atom_count][SHARE_COUNT].
__global__ void export_shares(const System system, const int64_t *by_place, double quantum, double *shares) {
    const int64_t element = thread_index(), place = element / SHARE_COUNT;
    if (place >= system.atom_count) return;
    const int64_t atom_index = system.atoms.particles[place].index;
    if (atom_index < system.constants.own_count)
        shares[atom_index * SHARE_COUNT + element % SHARE_COUNT] = quantum * static_cast<double>(by_place[element]);
}

} // namespace
