// From the velocities or momenta of the start's file to velocities in the deck's units.
#include "solvers/md/parts.h"

#include "solvers/io/files.h"

// In the order of the choices of md.atoms.velocity_unit.
typedef enum { PER_FS, PER_PS, OF_ASE, IN_DOUBT } VelocityUnit;

// In kelvin. Mistaking one of the first two units for the other changes a temperature a million times, so that at most
// one of them gives a temperature in this range.
#define COLDEST_USUAL_START 1.0
#define HOTTEST_USUAL_START 5e4

// One of ASE's units of velocity, in angstrom/fs.
#define ASE_PER_FS 0.09822694788464063

static double factor_of(VelocityUnit unit, const Units *units) {
    const double per_fs = round(units->velocity_of_ase / ASE_PER_FS);
    return unit == PER_FS ? per_fs : unit == PER_PS ? per_fs / 1000 : units->velocity_of_ase;
}

// What the velocities would give, times `factor`.
static double temperature_of(const MdProblem *md, double factor) {
    const Atoms *atoms = &md->atoms;
    double twice_kinetic = 0;
    for (int64_t k = 0; k < 3 * atoms->count; k++)
        twice_kinetic += md_inertia_of(&md->model, k / 3) * atoms->velocity[k] * atoms->velocity[k];
    return factor * factor * twice_kinetic / degrees_of_freedom(&md->model) / md->units->boltzmann;
}

// libAtoms and GPUMD write angstrom/fs. OVITO uses the same column for whatever LAMMPS gave it, which is angstrom/ps in
// metal units.
static VelocityUnit usual_unit(const MdProblem *md, double if_per_fs, double if_per_ps) {
    const bool is_usual_per_ps = if_per_ps >= COLDEST_USUAL_START;
    if (factor_of(PER_FS, md->units) == 1) return is_usual_per_ps ? IN_DOUBT : PER_FS;
    if (is_usual_per_ps) return PER_PS;
    const bool is_per_fs =
        md->atoms.motion == MOTION_USUALLY_PER_FS ? if_per_fs <= HOTTEST_USUAL_START : if_per_fs == 0;
    return is_per_fs ? PER_FS : IN_DOUBT;
}

static bool convert_unstated(Setting *group, Arena *arena, MdProblem *md, Faults *faults) {
    const char *name = base_name(setting_text(group, "file"));
    const Setting *choice = setting_find(group, "velocity_unit");
    if (!choice) {
        const double if_per_fs = temperature_of(md, factor_of(PER_FS, md->units)), if_per_ps = 1e-6 * if_per_fs;
        const VelocityUnit unit = usual_unit(md, if_per_fs, if_per_ps);
        if (unit == IN_DOUBT) {
            setting_fault(faults, group,
                          "the velocities of %s give %.3g K in angstrom/fs, and %.3g K in angstrom/ps; name their unit "
                          "as \"velocity_unit\", or draw new ones with \"temperature\"",
                          name, if_per_fs, if_per_ps);
            return false;
        }
        if (unit == PER_PS && md->atoms.motion == MOTION_USUALLY_PER_FS) {
            setting_note(group,
                         "%s: the velocities were taken as angstrom/ps, since the usual angstrom/fs would give %.3g K; "
                         "md.atoms.velocity_unit settles this",
                         name, if_per_fs);
        }
        const char *const *names = schema_member(group->key, "velocity_unit")->choices;
        choice = setting_resolve(arena, group, "velocity_unit", names[unit]);
        if (!choice) return false;
    }
    const double factor = factor_of((VelocityUnit)choice->integer, md->units);
    for (int64_t k = 0; k < 3 * md->atoms.count; k++) md->atoms.velocity[k] *= factor;
    setting_reading(group, "%s: velocities are in %s%s", name, choice->text, choice->is_default ? " (assumed)" : "");
    return true;
}

bool md_convert_velocities(Setting *md_group, Arena *arena, MdProblem *md, Faults *faults) {
    Setting *group = setting_find(md_group, "atoms");
    Atoms *atoms = &md->atoms;
    const bool is_unstated = atoms->motion == MOTION_USUALLY_PER_FS || atoms->motion == MOTION_OF_UNKNOWN_UNIT;
    if (!is_unstated && setting_find(group, "velocity_unit")) {
        setting_fault(faults, setting_find(group, "velocity_unit"),
                      "applies only in metal or real units, to an XYZ file with velocities that does not name its "
                      "units; remove it");
        return false;
    }
    if (atoms->motion == MOTION_NONE) return true;
    const char *name = base_name(setting_text(group, "file"));
    if (!md_keeps_start_velocities(md_group)) {
        setting_reading(group, "%s: its velocities are not used, since the deck draws new ones or minimises first",
                        name);
        return true;
    }
    if (is_unstated && !convert_unstated(group, arena, md, faults)) return false;
    if (atoms->motion == MOTION_ASE_MOMENTA) {
        for (int64_t k = 0; k < 3 * atoms->count; k++)
            atoms->velocity[k] *= mass_of(atoms, k / 3) > 0 ? md->units->velocity_of_ase / mass_of(atoms, k / 3) : 0;
        setting_reading(group, "%s: momenta are in ASE's units", name);
    }
    atoms->motion = MOTION_IN_DECK_UNITS;
    return true;
}

void md_report_start_temperature(const Setting *md_group, const MdProblem *md) {
    if (md->atoms.motion == MOTION_NONE || !md_keeps_start_velocities(md_group)) return;
    const Setting *group = setting_find(md_group, "atoms");
    const char *name = base_name(setting_text(group, "file"));
    const double free_motions = degrees_of_freedom(&md->model) - (double)count_constraints(&md->model.topology);
    const double temperature = temperature_of(md, 1) * degrees_of_freedom(&md->model) / free_motions;
    setting_reading(group, "%s: its velocities give a temperature of %.4g", name, temperature);
}
