// The unit systems, with the constants that LAMMPS uses.
#pragma once

#include "kernels/runtime/arena.h"
#include <stdbool.h>

typedef struct {
    const char *name;
    bool is_reduced;
    double boltzmann;       // energy per temperature
    double inertia_of_mass; // energy per (mass x velocity squared)
    double pressure_of_energy_density;
    double coulomb_constant; // the energy of two unit charges at unit distance
    double density_of_mass;  // of a unit of mass in a unit of volume
    double default_dt;
    double relaxed_force;   // the RMS force at which molecules are fit to start a run; about 10 kJ/mol/nm
    double velocity_of_ase; // one of ASE's velocity units, sqrt(eV / amu)
    const char *length, *time, *mass, *velocity, *force, *energy, *temperature, *pressure, *momentum, *charge, *volume,
        *density;
    const char *atom_stress; // a pressure times a volume
} Units;

// In the order of the choices of md.units.
extern const Units md_units[3];

// The same numbers, named for two dimensions, where an area takes the place of the volume. NULL if the arena has
// failed.
const Units *md_flat_units(const Units *units, Arena *arena);
