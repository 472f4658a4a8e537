"""Times OpenMM or GROMACS on the Lennard-Jones melt of inputs/benchmarks/, and prints one line of JSON.

Both want physical units, so the fluid is argon. Each gets the same lattice, density, temperature, cutoff and time
step as Deckhand, and a warm-up that melts the crystal before the clock starts.
"""

import argparse
import json
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import gromacs
import numpy as np
from numpy.typing import NDArray

SIGMA_NM, EPSILON_KJ_MOL, MASS_U = 0.3405, 0.996, 39.948
DENSITY, TEMPERATURE = 0.8442, 1.44  # reduced
CUTOFF_NM = 2.5 * SIGMA_NM
DT_PS = 0.005 * SIGMA_NM * (MASS_U / EPSILON_KJ_MOL) ** 0.5
MELTED_KELVIN = 84  # where the melt settles by itself, so the thermostat has nothing to do
WARM_UP_STEPS = 500
# The list intervals are the fastest of a scan, on an H100 and on 16 Xeon cores.
GROMACS_OPTIONS = {"gpu": "-nb gpu -update gpu -nstlist 100", "cpu": "-nb cpu -nstlist 40"}


@dataclass
class Melt:
    positions: NDArray[np.float64]
    velocities: NDArray[np.float64]
    edge: float


@dataclass
class Timing:
    seconds_per_step: float
    potential_energy: float  # kJ/mol; it shows that the same liquid was simulated
    version: str


def make_melt(cells: int) -> Melt:
    spacing = SIGMA_NM * (4 / DENSITY) ** (1 / 3)
    basis = 0.25 + 0.5 * np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1]])
    corners = np.indices((cells, cells, cells)).reshape(3, -1).T
    positions = spacing * (corners[:, None] + basis).reshape(-1, 3)
    velocities = np.random.default_rng(1).normal(size=positions.shape)
    velocities -= velocities.mean(axis=0)
    velocities *= np.sqrt(TEMPERATURE * EPSILON_KJ_MOL / MASS_U / np.mean(velocities**2))
    return Melt(positions, velocities, spacing * cells)


def time_openmm(melt: Melt, precision: str, steps: int) -> Timing:
    """`steps` should be a multiple of 250, the interval at which OpenMM sorts its atoms."""
    import openmm

    system, pairs = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*(melt.edge * np.eye(3)))
    pairs.setNonbondedMethod(pairs.CutoffPeriodic)
    pairs.setCutoffDistance(CUTOFF_NM)
    pairs.setUseDispersionCorrection(False)
    for _ in melt.positions:
        system.addParticle(MASS_U)
        pairs.addParticle(0, SIGMA_NM, EPSILON_KJ_MOL)
    system.addForce(pairs)
    integrator = openmm.VerletIntegrator(DT_PS)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("CUDA"), {"Precision": precision})
    context.setPositions(melt.positions)
    context.setVelocities(melt.velocities)

    def run(count: int) -> float:
        integrator.step(count)
        energy = context.getState(getEnergy=True).getPotentialEnergy()  # waits for the GPU
        return float(energy.value_in_unit(openmm.unit.kilojoule_per_mole))

    run(WARM_UP_STEPS)
    start = time.perf_counter()
    energy = run(steps)
    return Timing((time.perf_counter() - start) / steps, energy, openmm.__version__)


def time_gromacs(melt: Melt, device: str, steps: int) -> Timing:
    parameters: gromacs.Parameters = {
        "dt": DT_PS,
        "rvdw": CUTOFF_NM,
        "rcoulomb": CUTOFF_NM,
        "vdw-modifier": "none",
        "ref-t": MELTED_KELVIN,
        "tau-t": 100,
    }
    topology = {
        "defaults": "1 2",
        "atomtypes": f"AR {MASS_U} 0 A {SIGMA_NM} {EPSILON_KJ_MOL}",
        "moleculetype": "X 0",
        "atoms": f"1 AR 1 X X 1 0 {MASS_U}",
        "system": "melt",
        "molecules": f"X {len(melt.positions)}",
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gromacs.write_gro(folder, melt.positions, melt.velocities, np.full(3, melt.edge))
        gromacs.write_topology(folder, topology)
        timing = gromacs.time_steps(folder, parameters, GROMACS_OPTIONS[device], steps)
    energy = float(re.findall(r"LJ \(SR\).*\n\s*(\S+)", timing.log)[1])
    return Timing(timing.seconds_per_step, energy, timing.version)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "peer", choices=["openmm-single", "openmm-mixed", "openmm-double", "gromacs-gpu", "gromacs-cpu"]
    )
    parser.add_argument("cells", type=int, help="fcc cells along an edge; there are 4 cells^3 atoms")
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()
    program, option = arguments.peer.split("-")
    melt = make_melt(arguments.cells)
    timing = (time_openmm if program == "openmm" else time_gromacs)(melt, option, arguments.steps)
    atoms = len(melt.positions)
    energy = timing.potential_energy / EPSILON_KJ_MOL / atoms
    print(json.dumps({"rate": atoms / timing.seconds_per_step, "energy_per_atom": energy, "version": timing.version}))


if __name__ == "__main__":
    main()
