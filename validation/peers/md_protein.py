"""Times GROMACS on the AMBER system of a finished dhfr job, and prints one line of JSON.

ParmEd converts the topology that the result holds. GROMACS gets the same cutoff, constraints and time step, a
thermostat, and its default mesh.
"""

import argparse
import json
import tempfile
from pathlib import Path

import gromacs
import h5py
from frames import read_last_frame
from gromacs_ewald import time_at_equal_error

PARAMETERS: gromacs.Parameters = {"dt": 0.002, "rvdw": 0.9, "rcoulomb": 0.9, "constraints": "h-bonds"}


def convert_topology(result: Path, folder: Path) -> None:
    import parmed

    with h5py.File(result) as file:
        [stored] = [entry for entry in file["provenance/inputs"].values() if ".prmtop" in str(entry.attrs["path"])]
        prmtop = folder / Path(stored.attrs["path"]).name
        prmtop.write_bytes(stored["content"][()].tobytes())
    parmed.load_file(str(prmtop)).save(str(folder / "topol.top"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["gromacs-gpu", "gromacs-cpu"])
    parser.add_argument("result", type=Path, help="the job's result.h5")
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()
    device, frame = arguments.peer.removeprefix("gromacs-"), read_last_frame(arguments.result)
    with tempfile.TemporaryDirectory() as name:
        convert_topology(arguments.result, Path(name))
        print(
            json.dumps(time_at_equal_error(Path(name), frame, PARAMETERS, device, arguments.steps, f"-bonded {device}"))
        )


if __name__ == "__main__":
    main()
