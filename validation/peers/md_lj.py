"""Times OpenMM or GROMACS on the Lennard-Jones melt of inputs/benchmarks/, and prints one line of JSON.

Both want physical units, so the fluid is argon. Each gets the same lattice, density, temperature, cutoff and time
step as Deckhand, and a warm-up that melts the crystal before the clock starts.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SIGMA_NM, EPSILON_KJ_MOL, MASS_U = 0.3405, 0.996, 39.948
DENSITY, TEMPERATURE = 0.8442, 1.44  # reduced
CUTOFF_NM = 2.5 * SIGMA_NM
DT_PS = 0.005 * SIGMA_NM * (MASS_U / EPSILON_KJ_MOL) ** 0.5
WARM_UP_STEPS = 500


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


def write_gromacs_inputs(folder: Path, melt: Melt, steps: int) -> None:
    count = len(melt.positions)
    np.savetxt(
        folder / "conf.gro",
        np.hstack([melt.positions, melt.velocities]),
        fmt="    1AR      AR    1" + 3 * "%8.3f" + 3 * "%8.4f",
        header=f"melt\n{count}",
        footer=f"{melt.edge} {melt.edge} {melt.edge}",
        comments="",
    )
    topology = {
        "defaults": "1 2",
        "atomtypes": f"AR {MASS_U} 0 A {SIGMA_NM} {EPSILON_KJ_MOL}",
        "moleculetype": "AR 0",
        "atoms": f"1 AR 1 AR AR 1 0 {MASS_U}",
        "system": "melt",
        "molecules": f"AR {count}",
    }
    (folder / "topol.top").write_text("".join(f"[{name}]\n{line}\n" for name, line in topology.items()))
    parameters = {
        "dt": DT_PS,
        "nsteps": WARM_UP_STEPS + steps,
        "rvdw": CUTOFF_NM,
        "rcoulomb": CUTOFF_NM,
        "vdw-modifier": "none",
        "comm-mode": "none",
        "continuation": "yes",
        "nstcalcenergy": 1000,
        "nstenergy": 0,
        "nstlog": 0,
        "verlet-buffer-pressure-tolerance": -1,
    }
    (folder / "grompp.mdp").write_text("".join(f"{name} = {value}\n" for name, value in parameters.items()))


def time_gromacs(melt: Melt, device: str, steps: int) -> Timing:
    """The best of several list intervals counts."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_gromacs_inputs(folder, melt, steps)
        subprocess.run(["gmx", "grompp", "-maxwarn", "5"], cwd=folder, check=True, capture_output=True)
        timings = []
        for interval in (20, 40, 80) if device == "gpu" else (20, 40):
            command = (
                f"gmx mdrun -ntmpi 1 -ntomp {len(os.sched_getaffinity(0))} -pin on -nb {device} -update {device} "
                f"-nstlist {interval} -resetstep {WARM_UP_STEPS} -noconfout -nobackup"
            )
            subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
            log = (folder / "md.log").read_text()
            ns_per_day = float(re.findall(r"Performance:\s+(\S+)", log)[0])
            energy = float(re.findall(r"LJ \(SR\).*\n\s*(\S+)", log)[1])
            version = re.findall(r"GROMACS version:\s+(\S+)", log)[0]
            timings.append(Timing(86400 * DT_PS / 1000 / ns_per_day, energy, version))
        return min(timings, key=lambda timing: timing.seconds_per_step)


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
