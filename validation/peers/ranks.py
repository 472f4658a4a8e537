#!/usr/bin/env python3
"""What splitting a job among ranks costs on this machine.

usage: ranks.py cpu|gpu [DECK...] [--set=KEY=VALUE...] [--without-mpi=PROGRAM]

On the CPU it sets two ranks, with half of the cores each, beside one process on all of them. On the GPU it sets two and
four ranks beside one. PROGRAM is a build with -DDECKHAND_MPI=OFF. The decks default to wave-3d and storm-3d.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("DECKHAND", str(ROOT / "build" / "deckhand"))


def summary_of_run(program: str, deck: str, options: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        path = ROOT / "inputs" / "benchmarks" / f"{deck}.cfg"
        command = [program, "run", str(path), "-o", folder, "--set=speedup.enabled=false", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return dict(json.loads((Path(folder) / deck / "summary.json").read_text()))


def show(deck: str, name: str, summary: dict[str, Any], one: dict[str, Any]) -> None:
    ranks = summary.get("ranks")
    halos = f"; halos by {ranks['halos_by']} take {ranks['halo_share']:.1%}" if ranks else ""
    print(
        f"{deck:12} {name:12} {summary['hardware']['threads']:3} threads {summary['rate'] / 1e9:8.3f} G cell-steps/s, "
        f"{summary['rate'] / one['rate']:.3f} of one rank; {summary['memory_bytes'] / 1e9:.2f} GB a rank; "
        f"{summary['status']}{halos}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("backend", choices=["cpu", "gpu"])
    parser.add_argument("decks", nargs="*", default=["wave-3d", "storm-3d"])
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--without-mpi")
    arguments = parser.parse_args()
    options = [f"--backend={arguments.backend}", *(f"--set={setting}" for setting in arguments.set)]
    for deck in arguments.decks:
        one = summary_of_run(PROGRAM, deck, options)
        show(deck, "1 rank", one, one)
        for ranks in (2,) if arguments.backend == "cpu" else (2, 4):
            show(deck, f"{ranks} ranks", summary_of_run(PROGRAM, deck, [*options, f"--ranks={ranks}"]), one)
        if arguments.without_mpi:
            show(deck, "without MPI", summary_of_run(arguments.without_mpi, deck, options), one)


if __name__ == "__main__":
    main()
