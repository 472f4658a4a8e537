"""Times GROMACS on the AMBER system of a finished dhfr job, and prints one line of JSON.

ParmEd converts the topology that the result holds. GROMACS gets the same cutoff, constraints and time step, a
thermostat, and its default mesh. gromacs-drift has no thermostat, and gives the drift of the energy in place of a rate.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

import gromacs
import h5py
from frames import Frame, read_last_frame
from gromacs_ewald import time_at_equal_error

PARAMETERS: gromacs.Parameters = {"dt": 0.002, "rvdw": 0.9, "rcoulomb": 0.9, "constraints": "h-bonds"}


def convert_topology(result: Path, folder: Path) -> None:
    import parmed

    with h5py.File(result) as file:
        [stored] = [entry for entry in file["provenance/inputs"].values() if ".prmtop" in str(entry.attrs["path"])]
        prmtop = folder / Path(stored.attrs["path"]).name
        prmtop.write_bytes(stored["content"][()].tobytes())
    system = parmed.load_file(str(prmtop))
    # ParmEd guesses elements from masses, which may be repartitioned. It would then miss that the water can be settled,
    # and GROMACS would constrain it slowly, on the CPU.
    for atom in system.atoms:
        if atom.residue.name == "WAT":
            atom.atomic_number = 8 if atom.name == "O" else 1
    system.save(str(folder / "topol.top"))


def measure_drift(folder: Path, frame: Frame, steps: int) -> float:
    """In kJ/mol/ps an atom, with the tighter list buffer and constraints that suit a run at constant energy."""
    gromacs.write_gro(folder, frame.positions, frame.velocities, frame.edges)
    constant_energy: gromacs.Parameters = {"coulombtype": "pme", "tcoupl": "no", "tc-grps": "", "nsteps": steps}
    tight: gromacs.Parameters = {"verlet-buffer-tolerance": 1e-6, "nstlist": 40, "lincs-iter": 2, "ewald-rtol": 1e-6}
    gromacs.run(folder, PARAMETERS | constant_energy | tight, "")
    return float(re.findall(r"Conserved energy drift:\s+(\S+)", (folder / "md.log").read_text())[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["gromacs-gpu", "gromacs-cpu", "gromacs-drift"])
    parser.add_argument("result", type=Path, help="the job's result.h5")
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()
    option, frame = arguments.peer.removeprefix("gromacs-"), read_last_frame(arguments.result)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        convert_topology(arguments.result, folder)
        if option == "drift":
            print(json.dumps({"drift": measure_drift(folder, frame, arguments.steps)}))
        else:
            print(
                json.dumps(time_at_equal_error(folder, frame, PARAMETERS, option, arguments.steps, f"-bonded {option}"))
            )


if __name__ == "__main__":
    main()
