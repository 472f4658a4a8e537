"""Times OpenMM or GROMACS on the water of a finished water-100k job, and prints one line of JSON.

Each gets the same cutoff, constraints and time step, and no less force error than Deckhand has. Both programs' errors
are measured on the job's last frame, against a converged sum by the peer. OpenMM's tolerance is then set to match.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import gromacs
import numpy as np
from frames import Frame, accuracy_of, read_last_frame
from gromacs import Vectors
from gromacs_ewald import time_at_equal_error

SIGMA_NM, EPSILON_KJ_MOL = 0.316556, 4.184 * 0.15539  # oxygen's, in inputs/md/water.data
CUTOFF_NM, DT_PS = 0.9, 0.002
USUAL_TOLERANCE = 5e-4
WARM_UP_STEPS = 500
PLATFORM = "CUDA"
# GROMACS's fastest way to a force error of 4e-6, from a scan on an H100 and on 16 Xeon cores.
GROMACS_MESH: dict[str, gromacs.Parameters] = {
    "gpu": {"ewald-rtol": 7e-6, "pme-order": 4, "fourier-nx": 160, "fourier-ny": 160, "fourier-nz": 192},
    "cpu": {"ewald-rtol": 7e-6, "pme-order": 5, "fourier-nx": 108, "fourier-ny": 108, "fourier-nz": 128},
}


def read_water(result: Path) -> Frame:
    """With whole molecules. The atoms must come as O, H, H."""
    water = read_last_frame(result)
    molecules = water.positions.reshape(-1, 3, 3)
    molecules -= water.edges * np.rint((molecules - molecules[:, :1]) / water.edges)
    return water


def make_context(water: Frame, precision: str, tolerance: float | None) -> Any:
    """Without a tolerance, the sum is converged to about 1e-7."""
    import openmm

    system, pairs = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*np.diag(water.edges))
    pairs.setNonbondedMethod(pairs.PME)
    pairs.setCutoffDistance(CUTOFF_NM)
    pairs.setUseDispersionCorrection(False)
    if tolerance:
        pairs.setEwaldErrorTolerance(tolerance)
    else:
        splitting = 3.7 / CUTOFF_NM
        pairs.setPMEParameters(splitting, *(int(edge * splitting / 0.12) for edge in water.edges))
    for atom, (mass, charge) in enumerate(zip(water.masses, water.charges, strict=True)):
        system.addParticle(mass)
        pairs.addParticle(charge, SIGMA_NM, EPSILON_KJ_MOL if atom % 3 == 0 else 0)
    for a, b in ((0, 1), (0, 2), (1, 2)):
        length = float(np.linalg.norm(water.positions[a] - water.positions[b]))
        for oxygen in range(0, len(water.masses), 3):
            system.addConstraint(oxygen + a, oxygen + b, length)
            pairs.addException(oxygen + a, oxygen + b, 0, 1, 0)
    system.addForce(pairs)
    options = {"Precision": precision} if PLATFORM == "CUDA" else {}
    platform = openmm.Platform.getPlatformByName(PLATFORM)
    context = openmm.Context(system, openmm.VerletIntegrator(DT_PS), platform, options)
    context.setPositions(water.positions)
    return context


def forces_of(context: Any) -> Vectors:
    import openmm

    forces = context.getState(getForces=True).getForces(asNumpy=True)
    return np.asarray(forces.value_in_unit_system(openmm.unit.md_unit_system), dtype=np.float64)


def seconds_per_step(context: Any, water: Frame, steps: int) -> float:
    context.setVelocities(water.velocities)
    context.getIntegrator().step(WARM_UP_STEPS)
    context.getState(getEnergy=True)  # waits for the GPU
    start = time.perf_counter()
    context.getIntegrator().step(steps)
    context.getState(getEnergy=True)
    return (time.perf_counter() - start) / steps


def time_openmm(water: Frame, steps: int) -> dict[str, Any]:
    import openmm

    converged = forces_of(make_context(water, "double", None))
    ours = accuracy_of(water.forces, converged)
    usual = accuracy_of(forces_of(make_context(water, "mixed", USUAL_TOLERANCE)), converged)
    context = make_context(water, "mixed", 1.1 * USUAL_TOLERANCE * ours / usual)
    note = f"force error {ours:.1e}, and OpenMM's {accuracy_of(forces_of(context), converged):.1e}"
    rate = len(water.masses) / seconds_per_step(context, water, steps)
    return {"rate": rate, "note": note, "version": openmm.__version__}


def time_gromacs(water: Frame, device: str, steps: int) -> dict[str, Any]:
    oxygen, first, second = water.positions[:3]
    atoms = [f"{k + 1} {kind} 1 X X 1 {water.charges[k]} {water.masses[k]}" for k, kind in enumerate("OHH")]
    topology = {
        "defaults": "1 2",
        "atomtypes": f"O 1 0 A {SIGMA_NM} {EPSILON_KJ_MOL}\nH 1 0 A 0 0",
        "moleculetype": "X 0",
        "atoms": "\n".join(atoms),
        "settles": f"1 1 {np.linalg.norm(first - oxygen)} {np.linalg.norm(first - second)}",
        "exclusions": "1 2 3\n2 3",
        "system": "water",
        "molecules": f"X {len(water.masses) // 3}",
    }
    parameters = GROMACS_MESH[device] | {"dt": DT_PS, "rvdw": CUTOFF_NM, "rcoulomb": CUTOFF_NM}
    with tempfile.TemporaryDirectory() as name:
        gromacs.write_topology(Path(name), topology)
        return time_at_equal_error(Path(name), water, parameters, device, steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["openmm-mixed", "gromacs-gpu", "gromacs-cpu"])
    parser.add_argument("result", type=Path, help="the job's result.h5")
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()
    program, option = arguments.peer.split("-")
    water, steps = read_water(arguments.result), arguments.steps
    print(json.dumps(time_openmm(water, steps) if program == "openmm" else time_gromacs(water, option, steps)))


if __name__ == "__main__":
    main()
