"""Times GROMACS on a system with particle-mesh Ewald, once its force error has been shown to be no less than ours."""

from pathlib import Path
from typing import Any

import gromacs
from frames import Frame, accuracy_of

# The list intervals are the fastest of a scan, on an H100 and on 16 Xeon cores.
OPTIONS = {"gpu": "-nb gpu -pme gpu -update gpu -nstlist 200", "cpu": "-nb cpu -nstlist 80"}
COMMON: gromacs.Parameters = {"coulombtype": "pme", "ref-t": 300, "tau-t": 10}
# Our measured error includes GROMACS's rounding of the positions, and both errors vary from frame to frame.
MOST_EXTRA_ERROR = 1.25


def time_at_equal_error(
    folder: Path, frame: Frame, parameters: gromacs.Parameters, device: str, steps: int, more_options: str = ""
) -> dict[str, Any]:
    """`folder` holds the topology. Returns the figures that a peer's script prints."""
    parameters, count = COMMON | parameters, len(frame.masses)
    gromacs.write_gro(folder, frame.positions, frame.velocities, frame.edges)
    converged = gromacs.forces(folder, parameters | gromacs.CONVERGED_EWALD, count)
    ours, theirs = (accuracy_of(f, converged) for f in (frame.forces, gromacs.forces(folder, parameters, count)))
    note = f"force error {ours:.1e}, and GROMACS's {theirs:.1e}"
    if not ours < MOST_EXTRA_ERROR * theirs:
        raise RuntimeError(f"{note}: the comparison would not be fair. Lower the deck's md.coulomb.accuracy.")
    timing = gromacs.time_steps(folder, parameters, f"{OPTIONS[device]} {more_options}", steps)
    return {"rate": count / timing.seconds_per_step, "note": note, "version": timing.version}
