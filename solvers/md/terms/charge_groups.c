#include "solvers/md/terms/charge_groups.h"

#include "kernels/runtime/basics.h"
#include <complex.h>
#include <math.h>

enum { MAX_GROUP_SIZE = 8, SAMPLED_GROUPS = 1000, SAMPLED_ATOMS = 2000, MAX_PERIODS = 4096 };

// Whether atom i is in a sample of this share. Multiples of the golden ratio spread evenly, and scrambling them leaves
// no period that a lattice or a file's molecules could share.
static bool is_sampled(int64_t i, double share) {
    const uint64_t spread = (uint64_t)i * UINT64_C(0x9e3779b97f4a7c15);
    return 0x1p-64 * (double)((spread ^ spread >> 29) * UINT64_C(0xbf58476d1ce4e5b9)) < share;
}

// Each atom of a group leads to the next, from the centre on.
typedef struct {
    uint32_t *next; // or NO_ATOM
    uint8_t *size;  // at a centre, of its group; 0 at the other members
} Groups;

static void join(Groups *groups, uint32_t centre, uint32_t end) {
    if (groups->size[end] != 1 || groups->size[centre] == 0 || groups->size[centre] == MAX_GROUP_SIZE) return;
    groups->next[end] = groups->next[centre];
    groups->next[centre] = end;
    groups->size[centre]++;
    groups->size[end] = 0;
}

static void find_groups(const MdProblem *md, uint32_t *bond_counts, Groups *groups) {
    const Topology *file = &md->atoms.topology, *model = &md->model.topology;
    for (int64_t i = 0; i < md->atoms.count; i++) groups->next[i] = NO_ATOM, groups->size[i] = 1;
    for (int64_t k = 0; k < 2 * model->water_count; k++)
        join(groups, model->waters[k / 2].atoms[0], model->waters[k / 2].atoms[1 + k % 2]);
    for (int64_t k = 0; k < file->virtual_site_count; k++)
        join(groups, file->virtual_sites[k].parents[0], file->virtual_sites[k].atom);
    FOR_EACH_INTERACTION(bond, file, BONDED_BOND) bond_counts[bond->atoms[0]]++, bond_counts[bond->atoms[1]]++;
    FOR_EACH_INTERACTION(bond, file, BONDED_BOND) {
        for (int end = 0; end < 2; end++) {
            if (bond_counts[bond->atoms[end]] == 1) join(groups, bond->atoms[1 - end], bond->atoms[end]);
        }
    }
}

// Adds a group's terms to the sums over atoms of q c and (q c)^2. Here c is the group's charge as the atom sees it at a
// wave number: the sum of q sin(k r) / (k r).
static void add_group(const Atoms *atoms, const Groups *groups, uint32_t centre, ChargeSpectrum *sums) {
    for (uint32_t i = centre; i != NO_ATOM; i = groups->next[i]) {
        double seen[SPECTRUM_POINTS] = {0}, vector[3];
        for (uint32_t j = centre; j != NO_ATOM; j = groups->next[j]) {
            const double angle = sums->step * nearest_image(atoms, i, j, vector, NULL);
            for (int n = 0; n < SPECTRUM_POINTS; n++)
                seen[n] += atoms->charge[j] * (n * angle > 0 ? sin(n * angle) / (n * angle) : 1);
        }
        for (int n = 0; n < SPECTRUM_POINTS; n++) {
            sums->power[n] += atoms->charge[i] * seen[n];
            sums->self[n] += pow(atoms->charge[i] * seen[n], 2);
        }
    }
}

// Lone atoms count in full, since a few ions may matter most. Of the other groups, a sample gives the shape.
static void fill_spectrum(const Atoms *atoms, const Groups *groups, const ChargeSums *all, ChargeSpectrum *spectrum) {
    int64_t group_count = 0;
    double lone[2] = {0}, sampled[2] = {0}; // sums of q^2 and q^4
    for (int64_t i = 0; i < atoms->count; i++) {
        const double square = groups->size[i] == 1 ? atoms->charge[i] * atoms->charge[i] : 0;
        group_count += groups->size[i] > 1;
        lone[0] += square, lone[1] += square * square;
    }
    ChargeSpectrum sums = {.step = spectrum->step};
    for (int64_t i = 0; i < atoms->count; i++) {
        if (groups->size[i] < 2 || !is_sampled(i, SAMPLED_GROUPS / (double)group_count)) continue;
        add_group(atoms, groups, (uint32_t)i, &sums);
        for (uint32_t j = (uint32_t)i; j != NO_ATOM; j = groups->next[j])
            sampled[0] += pow(atoms->charge[j], 2), sampled[1] += pow(atoms->charge[j], 4);
    }
    for (int n = 0; sampled[1] > 0 && n < SPECTRUM_POINTS; n++) {
        const double power = fmax(0, sums.power[n]) / sampled[0], self_squared = sums.self[n] / sampled[1];
        spectrum->power[n] = power + (1 - power) * lone[0] / all->squares;
        spectrum->self[n] = sqrt(self_squared + (1 - self_squared) * lone[1] / all->fourth_powers);
    }
}

// The start's Bragg peaks along one axis, from a sample of its atoms. `sums` is scratch for MAX_PERIODS.
static void find_waves(const Atoms *atoms, double cutoff, int axis, double complex *sums, ChargeSpectrum *spectrum) {
    const int count = (int)fmin(20 * box_width(&atoms->box, axis) / cutoff, MAX_PERIODS); // shorter ones do no harm
    const double share = fmin(1, SAMPLED_ATOMS / (double)atoms->count);
    double inverse[TRIANGLE_SIZE], squares = 0;
    box_inverse(&atoms->box, inverse);
    for (int n = 0; n < count; n++) sums[n] = 0;
    for (int64_t i = 0; i < atoms->count; i++) {
        if (!is_sampled(i, share)) continue;
        const double fraction[3] = TRIANGLE_TIMES(inverse, atoms->position + 3 * i);
        const double complex turn = cexp(2 * M_PI * I * fraction[axis]);
        double complex term = atoms->charge[i];
        for (int n = 0; n < count; n++) sums[n] += term *= turn;
        squares += pow(atoms->charge[i], 2);
    }
    for (int n = 0; n < count && spectrum->wave_count[axis] < MAX_CHARGE_WAVES; n++) {
        if (!(pow(cabs(sums[n]), 2) > 12 * squares)) continue; // which random charges pass once in 160,000 times
        spectrum->waves[axis][spectrum->wave_count[axis]++] =
            (ChargeWave){.periods = n + 1, .amplitude = 2 * cabs(sums[n]) / share / box_volume(&atoms->box)};
    }
}

ChargeSpectrum md_charge_spectrum(const MdProblem *md, const ChargeSums *sums, double cutoff) {
    ChargeSpectrum spectrum = lone_charge_spectrum(cutoff);
    const int64_t count = md->atoms.count;
    Arena scratch = {0};
    Groups groups = {.next = ARENA_NEW(&scratch, uint32_t, count), .size = ARENA_NEW(&scratch, uint8_t, count)};
    uint32_t *bond_counts = ARENA_NEW(&scratch, uint32_t, count);
    double complex *wave_sums = ARENA_NEW(&scratch, double complex, MAX_PERIODS);
    if (groups.next && groups.size && bond_counts && wave_sums) {
        for (int axis = 0; axis < 3; axis++) find_waves(&md->atoms, cutoff, axis, wave_sums, &spectrum);
        find_groups(md, bond_counts, &groups);
        fill_spectrum(&md->atoms, &groups, sums, &spectrum);
    }
    arena_free(&scratch);
    return spectrum;
}
