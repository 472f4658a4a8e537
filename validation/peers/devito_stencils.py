"""Times Devito, with OpenMP on all cores, on the stencil of a benchmark deck, and prints one line of JSON.

Cells beyond the grid stay zero, which spares the peer any boundary work. Its block shape and its count of
threads are the fastest of a few. Rows stay whole, since blocks along them make it four times slower.
"""

import argparse
import json
import math
import os
import statistics
from typing import Any

os.environ.setdefault("DEVITO_LANGUAGE", "openmp")
os.environ.setdefault("DEVITO_LOGGING", "WARNING")

import devito
import numpy as np

SHAPE = (768, 768, 768)
BLOCKS = ((8, 8), (16, 16), (48, 8), (48, 16), (16, 32), (96, 24), (32, 4))
STEPS = 4


def fill(function: Any, least: float, most: float) -> None:
    """With one random plane, which is as hard to compute with as many."""
    function.data[:] = np.random.default_rng(1).uniform(least, most, SHAPE[1:]).astype(np.float32)


def heat(grid: Any) -> Any:
    u = devito.TimeFunction(name="u", grid=grid, time_order=1, space_order=2)
    fill(u, -1, 1)
    return devito.Eq(u.forward, u + 0.1 * u.laplace)


def wave(grid: Any) -> Any:
    """With two time levels in memory and not Devito's usual three, so the newest overwrites the oldest."""
    p = devito.TimeFunction(name="p", grid=grid, time_order=2, space_order=8, save=devito.Buffer(2))
    courant_squared = devito.Function(name="c", grid=grid, space_order=0)
    fill(p, -1, 1)
    fill(courant_squared, 0.05, 0.1)
    return devito.Eq(p.forward, 2 * p - p.backward + courant_squared * p.laplace)


STENCILS = {"devito-heat": heat, "devito-wave": wave}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=list(STENCILS))
    devito.configuration["first-touch"] = True
    grid = devito.Grid(shape=SHAPE, extent=tuple(length - 1.0 for length in SHAPE), dtype=np.float32)
    equation = STENCILS[parser.parse_args().peer](grid)
    operator = devito.Operator(equation, subs=grid.spacing_map)

    def seconds(block: tuple[int, int], threads: int, steps: int) -> float:
        summary = operator.apply(time_m=1, time_M=steps, x0_blk0_size=block[0], y0_blk0_size=block[1], nthreads=threads)
        return float(sum(entry.time for entry in summary.values()))

    cores = len(os.sched_getaffinity(0))
    seconds(BLOCKS[0], cores, 1)
    block = min(BLOCKS, key=lambda shape: seconds(shape, cores, 2))
    threads = min((cores, (cores + 1) // 2), key=lambda count: seconds(block, count, 2))
    rate = math.prod(SHAPE) * STEPS / statistics.median(seconds(block, threads, STEPS) for _ in range(3))
    note = f"Devito has blocks of {block[0]} x {block[1]} rows, on {threads} threads"
    print(json.dumps({"rate": rate, "version": devito.__version__, "note": note}))


if __name__ == "__main__":
    main()
