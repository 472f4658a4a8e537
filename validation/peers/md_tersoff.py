"""Times LAMMPS on the silicon of inputs/benchmarks/tersoff-1m.cfg, on all cores, and prints one line of JSON.

It gets the same lattice, potential file, temperature and time step. Each accelerated package that the build has is
tried with two skins on a crystal of half the width, and the fastest is timed on the whole. Its lists are checked at
every step, so that it misses no pair either.
"""

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

POTENTIAL = Path(__file__).resolve().parents[2] / "inputs" / "md" / "silicon-carbide.tersoff"
WARM_UP_STEPS = 20
SKINS = (0.5, 1.0)  # in angstrom; the first leaves out most second neighbours, and the second is LAMMPS's own choice
SCRIPT = """
units metal
lattice diamond 5.431
region box block 0 {cells} 0 {cells} 0 {cells}
create_box 1 box
create_atoms 1 box
mass 1 28.085
pair_style tersoff
pair_coeff * * "{potential}" Si
velocity all create 1000 1 dist gaussian loop geom
neighbor {skin} bin
neigh_modify every 1 delay 0 check yes
fix 1 all nve
timestep 0.001
run {warm_up} post no
run {steps} pre no
"""


@dataclass(frozen=True)
class Launch:
    label: str
    words: list[str]


def launches(style_list: str, cores: int, precision: str) -> list[Launch]:
    """A process for each core is LAMMPS's fastest way, so threads serve only a build without MPI."""
    has_ranks = shutil.which("mpirun") is not None and "MPI STUBS" not in style_list
    start = ["mpirun", "-np", str(cores), "lmp"] if has_ranks and cores > 1 else ["lmp"]
    threads = "1" if has_ranks else str(cores)
    found = []
    if "tersoff/intel" in style_list:
        options = ["-sf", "intel", "-pk", "intel", "0", "omp", threads, "mode", precision]
        found.append(Launch(f"its INTEL package in {precision}", [*start, *options]))
    if "tersoff/omp" in style_list:
        found.append(Launch("its OPENMP package", [*start, "-sf", "omp", "-pk", "omp", threads]))
    if has_ranks or not found:
        found.append(Launch("no package" if has_ranks else "no package and one core", start))
    return found


def time_lammps(launch: Launch, skin: float, cells: int, steps: int) -> float:
    """In atom-steps a second."""
    script = SCRIPT.format(cells=cells, potential=POTENTIAL, skin=skin, warm_up=WARM_UP_STEPS, steps=steps)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "in.silicon").write_text(script)
        command = [*launch.words, "-in", "in.silicon", "-log", "none"]
        log = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds, atoms = re.findall(r"Loop time of (\S+) on .* with (\d+) atoms", log)[-1]
    return int(atoms) * steps / float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["lammps-mixed", "lammps-double"])
    parser.add_argument("cells", type=int, help="diamond cells along an edge; there are 8 cells^3 atoms")
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()
    described = subprocess.run(["lmp", "-h"], stdout=subprocess.PIPE, text=True, check=True).stdout
    version = re.findall(r"Massively Parallel Simulator - (.*)", described)[0]
    ways = launches(described, len(os.sched_getaffinity(0)), arguments.peer.removeprefix("lammps-"))
    launch, skin = max(
        itertools.product(ways, SKINS),
        key=lambda way: time_lammps(way[0], way[1], arguments.cells // 2, arguments.steps),
    )
    rate = time_lammps(launch, skin, arguments.cells, arguments.steps)
    print(
        json.dumps({"rate": rate, "version": version, "note": f"LAMMPS has {launch.label}, and a skin of {skin:g} Å"})
    )


if __name__ == "__main__":
    main()
