"""Runs GROMACS at its fastest, in a folder that holds a conf.gro and a topol.top. Units are GROMACS's own.

GROMACS gives up its dual pair list without a thermostat, and is then several times slower. So every run has a weak
one, and all that interrupts its CUDA graphs (coupling, centre-of-mass removal, energies) is rare.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float64]
Parameters = dict[str, str | float]

RARELY = 600  # steps
FASTEST: Parameters = {
    "tcoupl": "v-rescale",
    "tc-grps": "System",
    "nsttcouple": RARELY,
    "nstcomm": RARELY,
    "nstcalcenergy": RARELY,
    "nstenergy": 0,
    "nstlog": 0,
    "continuation": "yes",
    "verlet-buffer-pressure-tolerance": -1,
}
CONVERGED_EWALD: Parameters = {
    "rcoulomb": 1.6,
    "ewald-rtol": 1e-8,
    "pme-order": 8,
    "fourierspacing": 0.1,
    "fourier-nx": 0,
    "fourier-ny": 0,
    "fourier-nz": 0,
}


@dataclass(frozen=True)
class Timing:
    seconds_per_step: float
    log: str

    @property
    def version(self) -> str:
        return str(re.findall(r"GROMACS version:\s+(\S+)", self.log)[0])


def write_gro(folder: Path, positions: Vectors, velocities: Vectors, edges: Vectors) -> None:
    """With enough decimals to lose nothing in single precision. The topology supplies the names."""
    np.savetxt(
        folder / "conf.gro",
        np.hstack([positions, velocities]),
        fmt="    1X        X    1" + 3 * "%12.7f" + 3 * "%12.7f",
        header=f"start\n{len(positions)}",
        footer=" ".join(f"{edge:.7f}" for edge in edges),
        comments="",
    )


def write_topology(folder: Path, sections: dict[str, str]) -> None:
    (folder / "topol.top").write_text("".join(f"[{name}]\n{lines}\n" for name, lines in sections.items()))


def run(folder: Path, parameters: Parameters, options: str) -> None:
    (folder / "grompp.mdp").write_text("".join(f"{key} = {value}\n" for key, value in (FASTEST | parameters).items()))
    mdrun = f"mdrun -ntmpi 1 -ntomp {len(os.sched_getaffinity(0))} -pin on -notunepme -noconfout {options}"
    for command in ("grompp -maxwarn 5", mdrun):
        words = ["gmx", "-quiet", "-nobackup", *command.split()]
        done = subprocess.run(
            words, cwd=folder, env=os.environ | {"GMX_CUDA_GRAPH": "1"}, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise RuntimeError(f"gmx {command} failed:\n{done.stderr}")


def time_steps(folder: Path, parameters: Parameters, options: str, steps: int) -> Timing:
    """Times `steps`, after as many again to warm up."""
    run(folder, parameters | {"nsteps": 2 * steps}, f"-resethway {options}")
    log = (folder / "md.log").read_text()
    ns_per_day = float(re.findall(r"Performance:\s+(\S+)", log)[0])
    return Timing(86400 * float(parameters["dt"]) / 1000 / ns_per_day, log)


def forces(folder: Path, parameters: Parameters, atom_count: int) -> Vectors:
    """At the start. They end the trajectory file, as big-endian floats."""
    # Left to choose its list intervals for a protein and so long a cutoff, GROMACS takes half a minute.
    run(folder, parameters | {"nsteps": 0, "nstfout": 1, "nstlist": 1}, "-nb cpu")
    values = np.frombuffer((folder / "traj.trr").read_bytes()[-12 * atom_count :], ">f4")
    return values.reshape(-1, 3).astype(np.float64)
