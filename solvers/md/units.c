#include "solvers/md/units.h"

const Units md_units[3] = {
    {
        .name = "lj",
        .is_reduced = true,
        .boltzmann = 1,
        .inertia_of_mass = 1,
        .pressure_of_energy_density = 1,
        .coulomb_constant = 1,
        .density_of_mass = 1,
        .default_dt = 0.005,
        .relaxed_force = 1,
        .velocity_of_ase = 1,
        .length = "sigma",
        .time = "tau",
        .mass = "m",
        .velocity = "sigma tau-1",
        .force = "epsilon sigma-1",
        .energy = "epsilon",
        .temperature = "epsilon kB-1",
        .pressure = "epsilon sigma-3",
        .momentum = "m sigma tau-1",
        .charge = "q",
        .volume = "sigma3",
        .density = "m sigma-3",
        .atom_stress = "epsilon",
    },
    {
        .name = "metal",
        .boltzmann = 8.617343e-5,
        .inertia_of_mass = 1.0364269e-4,
        .pressure_of_energy_density = 1.6021765e6,
        .coulomb_constant = 14.399645,
        .density_of_mass = 1 / 0.602214129,
        .default_dt = 0.001,
        .relaxed_force = 0.01,
        .velocity_of_ase = 98.22694788464063,
        .length = "Angstrom",
        .time = "ps",
        .mass = "g mol-1",
        .velocity = "Angstrom ps-1",
        .force = "eV Angstrom-1",
        .energy = "eV",
        .temperature = "K",
        .pressure = "bar",
        .atom_stress = "bar Angstrom3",
        .momentum = "g mol-1 Angstrom ps-1",
        .charge = "e",
        .volume = "Angstrom3",
        .density = "g cm-3",
    },
    {
        .name = "real",
        .boltzmann = 0.0019872067,
        .inertia_of_mass = 48.88821291 * 48.88821291,
        .pressure_of_energy_density = 68568.415,
        .coulomb_constant = 332.06371,
        .density_of_mass = 1 / 0.602214129,
        .default_dt = 1,
        .relaxed_force = 0.25,
        .velocity_of_ase = 0.09822694788464063,
        .length = "Angstrom",
        .time = "fs",
        .mass = "g mol-1",
        .velocity = "Angstrom fs-1",
        .force = "kcal mol-1 Angstrom-1",
        .energy = "kcal mol-1",
        .temperature = "K",
        .pressure = "atm",
        .atom_stress = "atm Angstrom3",
        .momentum = "g mol-1 Angstrom fs-1",
        .charge = "e",
        .volume = "Angstrom3",
        .density = "g cm-3",
    },
};

const Units *md_flat_units(const Units *units, Arena *arena) {
    Units *flat = ARENA_NEW(arena, Units, 1);
    if (!flat) return NULL;
    *flat = *units;
    flat->volume = arena_format(arena, "%s2", units->length);
    flat->pressure =
        units->is_reduced ? "epsilon sigma-2" : arena_format(arena, "%s %s", units->pressure, units->length);
    flat->density = units->is_reduced ? "m sigma-2" : arena_format(arena, "%s %s", units->density, units->length);
    return flat->volume && flat->pressure && flat->density ? flat : NULL;
}
