"""The last frame of a finished job, in the units of GROMACS and OpenMM, from which a peer starts."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from gromacs import Vectors

FORCE_UNIT = 41.84  # kJ/mol/nm in a kcal/mol/Angstrom
UNIT_CHARGES_FORCE = 332.06371  # kcal/mol/Angstrom; an accuracy is an RMS force error over this


@dataclass
class Frame:
    positions: Vectors
    velocities: Vectors
    forces: Vectors
    edges: Vectors
    charges: Vectors
    masses: Vectors


def read_last_frame(result: Path) -> Frame:
    """The job must be in real units, and its box rectangular."""
    with h5py.File(result) as file:
        atoms = file["particles/trajectory"]
        return Frame(
            positions=0.1 * atoms["position/value"][-1],
            velocities=100 * atoms["velocity/value"][-1],
            forces=FORCE_UNIT * atoms["force/value"][-1],
            edges=0.1 * np.diag(atoms["box/edges/value"][-1]),
            charges=atoms["charge"][:],
            masses=atoms["mass"][:],
        )


def accuracy_of(forces: Vectors, converged: Vectors) -> float:
    return float(np.sqrt(3 * np.mean((forces - converged) ** 2))) / FORCE_UNIT / UNIT_CHARGES_FORCE
