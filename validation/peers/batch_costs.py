#!/usr/bin/env python3
"""What batches and checkpoints cost, on the cpu back end.

usage: batch_costs.py [--long]    with --long, the checkpoints are timed at their default interval, for half an hour
       batch_costs.py --gpu       in place of those, the wall time of the two sweeps of inputs/benchmarks/
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("DECKHAND", str(ROOT / "build" / "deckhand"))
QUIET = "speedup = { enabled = false; };"
LIQUID = QUIET + 'solver = "md"; md = { atoms = { lattice = "fcc"; density = 0.8442; temperature = 1.44; }; };'
DEFAULT_INTERVAL_SECONDS = 600


def run(folder: Path, name: str, deck: str, *settings: str, backend: str = "cpu") -> tuple[float, int]:
    """Returns the seconds, and the most bytes that any of its processes held."""
    (folder / f"{name}.cfg").write_text(deck)
    command = [PROGRAM, "run", f"{name}.cfg", "-o", name, f"--backend={backend}", *(f"--set={one}" for one in settings)]
    start = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.monotonic() - start, 1024 * usage.ru_maxrss


def report_seconds(results: Path) -> float:
    start = time.monotonic()
    subprocess.run([PROGRAM, "report", results], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def phases(job: Path) -> dict[str, float]:
    return dict(json.loads((job / "summary.json").read_text())["phases"])


def show(what: str, value: float) -> None:
    print(f"{what:68} {value:8.3g}", flush=True)


def many_jobs(folder: Path) -> None:
    """The jobs are so small that all of their time is counted as the driver's."""
    settings = ["md.atoms.cells=[3, 3, 3]", "md.steps=1"]
    decks = {n: LIQUID + f'sweep = ( {{ key = "md.atoms.seed"; values = {list(range(n))}; }} );' for n in (200, 2000)}
    for count, deck in decks.items():
        show(f"ms a job, of {count:,}", 1000 * run(folder, f"jobs{count}", deck, *settings)[0] / count)
    show("seconds to run the finished 2,000 again", run(folder, "jobs2000", decks[2000], *settings)[0])
    show("seconds to write their report from scratch", report_seconds(folder / "jobs2000"))


def checkpoints(folder: Path, is_long: bool) -> None:
    liquid = ["md.atoms.cells=[64, 64, 64]", "precision=mixed", "validate.mode=off", "output.fields=none"]
    run(folder, "short", LIQUID, *liquid, "md.steps=50")
    one = phases(folder / "short/short")
    share = 100 * one["checkpoint"] / DEFAULT_INTERVAL_SECONDS
    show("a checkpoint of 1,048,576 atoms, as % of the default interval", share)
    if is_long:
        run(folder, "long", LIQUID, *liquid, f"md.steps={round(50 * 3 * DEFAULT_INTERVAL_SECONDS / one['steps'])}")
        spent = phases(folder / "long/long")
        seconds = sum(spent.values())
        show(f"all checkpoints, as % of a run of {seconds:.0f} s", 100 * spent["checkpoint"] / seconds)


def memory(folder: Path) -> None:
    settings = ["md.atoms.cells=[3, 3, 3]", "validate.mode=windows", "output.every=1000", "checkpoint.minutes=0.01"]
    short, long = (run(folder, f"steps{n}", LIQUID, *settings, f"md.steps={n}")[1] for n in (10**5, 10**6))
    show(f"MB more at 1,000,000 steps than the {short / 1e6:.1f} at 100,000", (long - short) / 1e6)


def sweep_on_gpu(folder: Path, name: str, repeat: int) -> tuple[float, float]:
    """Returns the whole command's seconds, and its atom-steps. Every job must pass validation."""
    deck = (ROOT / "inputs" / "benchmarks" / f"{name}.cfg").read_text()
    seconds = run(folder, f"{name}-{repeat}", deck, backend="gpu")[0]
    summaries = [json.loads(path.read_text()) for path in (folder / f"{name}-{repeat}").glob("*/summary.json")]
    if {summary["status"] for summary in summaries} != {"passed"}:
        raise RuntimeError(f"not every job of {name} passed")
    return seconds, sum(summary["sites"] * summary["steps"] for summary in summaries)


def sweeps(folder: Path) -> None:
    short = statistics.median(sweep_on_gpu(folder, "sweep-16", repeat)[0] for repeat in range(3))
    show("seconds for sweep-16, the median of three", short)
    seconds, work = sweep_on_gpu(folder, "sweep-64", 0)
    show(f"seconds for sweep-64, which is {work / seconds / 1e6:,.0f} M atom-steps a second", seconds)


def main() -> None:
    # In the working folder, so that it measures the disk that results go to.
    with tempfile.TemporaryDirectory(dir=".") as name:
        folder = Path(name).resolve()
        if "--gpu" in sys.argv:
            sweeps(folder)
        else:
            many_jobs(folder)
            checkpoints(folder, "--long" in sys.argv)
            memory(folder)


if __name__ == "__main__":
    main()
