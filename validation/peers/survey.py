"""Times Devito on the shots of a survey's result, on all the host's cores, and prints one line of JSON.

Devito gets the same grid, steps, sources and receivers. Its edges are a damping sponge and its points are bilinear, as
in its own examples, and both cost less than ours. It is timed with a shot on each core and with all cores on each shot,
and the faster counts. Compiling and setting up are left out.
"""

import argparse
import json
import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

LAYER, SPACING = 20, 15.0
MODEL = Path(__file__).resolve().parents[2] / "inputs/benchmarks/marmousi/vp.f32"
SHOTS_A_CORE, SHOTS_ON_ALL_CORES = 2, 6


@dataclass(frozen=True)
class Survey:
    sources: Any  # [shot, (x, z)]
    receivers: Any
    dt: float
    steps: int
    frequency: float


def read_survey(path: Path) -> Survey:
    with h5py.File(path) as result:
        deck = result["/provenance/deck"][:].tobytes().decode()
        dt, frequency = (float(re.findall(rf"\b{key} = ([^;]+);", deck)[0]) for key in ("dt", "frequency"))
        sources, receivers = (np.stack([result[f"{kind}_{a}"][:] for a in "xz"], 1) for kind in ("source", "receiver"))
        return Survey(sources, receivers, dt, round(result["trace_time"][-1] / dt), frequency)


def fire(survey: Survey, shots: int, threads: int, start: Any) -> tuple[float, float, int, str]:
    """Returns when the shots began and ended, their node-steps, and Devito's version."""
    os.environ |= {"DEVITO_LANGUAGE": "openmp" if threads > 1 else "C", "DEVITO_LOGGING": "ERROR"}
    os.environ |= {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "close" if threads > 1 else "false"}
    import devito  # here, since it reads those settings as it loads

    speed = np.pad(1000 * np.fromfile(MODEL, "<f4").reshape(801, 201), LAYER, "edge")
    extent = tuple(SPACING * (length - 1) for length in speed.shape)
    grid = devito.Grid(shape=speed.shape, extent=extent, origin=(-LAYER * SPACING,) * 2)
    depths = [np.maximum(0, np.abs(np.arange(n) - (n - 1) / 2) - (n - 1) / 2 + LAYER) / LAYER for n in speed.shape]
    damping = 0.02 * (depths[0][:, None] ** 2 + depths[1] ** 2)
    stiffness, keep = (devito.Function(name=name, grid=grid, space_order=2) for name in ("stiffness", "keep"))
    stiffness.data[:], keep.data[:] = (speed * survey.dt) ** 2, 1 / (1 + damping)
    p = devito.TimeFunction(name="p", grid=grid, time_order=2, space_order=8, save=devito.Buffer(2))
    source = devito.SparseTimeFunction(name="source", grid=grid, npoint=1, nt=survey.steps + 1)
    traces = devito.SparseTimeFunction(name="traces", grid=grid, npoint=len(survey.receivers), nt=survey.steps + 1)
    traces.coordinates.data[:] = survey.receivers
    squared = (np.pi * (survey.frequency * survey.dt * np.arange(survey.steps + 1) - 1.5)) ** 2
    source.data[:, 0] = (1 - 2 * squared) * np.exp(-squared)
    update = devito.Eq(p.forward, p.backward + keep * (2 * (p - p.backward) + stiffness * p.laplace))
    points = source.inject(field=p.forward, expr=source * stiffness / SPACING**2) + traces.interpolate(expr=p)
    operator = devito.Operator([update, *points], subs=grid.spacing_map)
    source.coordinates.data[0] = survey.sources[0]
    operator.apply(time_m=0, time_M=50)
    start.wait()
    began = time.monotonic()
    for position in survey.sources[:: len(survey.sources) // shots][:shots]:
        p.data[:] = 0
        source.coordinates.data[0] = position
        operator.apply(time_m=0, time_M=survey.steps - 1)
    ended = time.monotonic()
    if not 0 < np.abs(traces.data).max() < 1:
        raise ArithmeticError("Devito's traces are empty, or its run was unstable")
    return began, ended, shots * speed.size * survey.steps, devito.__version__


def rate_of(survey: Survey, processes: int, threads: int, shots: int) -> tuple[float, str]:
    context = multiprocessing.get_context("fork")
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        start = manager.Barrier(processes, timeout=100)
        runs = [run.result() for run in [pool.submit(fire, survey, shots, threads, start) for _ in range(processes)]]
    began, ended, work, versions = zip(*runs, strict=True)
    return sum(work) / (max(ended) - min(began)), versions[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    survey, cores = read_survey(parser.parse_args().result), len(os.sched_getaffinity(0))
    apart, version = rate_of(survey, cores, 1, SHOTS_A_CORE)
    together, _ = rate_of(survey, 1, cores, SHOTS_ON_ALL_CORES)
    note = f"{apart / 1e9:.3g} G with a shot on each of {cores} cores, and {together / 1e9:.3g} G with all on one shot"
    print(json.dumps({"rate": max(apart, together), "version": version, "note": note}))


if __name__ == "__main__":
    main()
