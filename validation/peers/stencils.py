"""Times JAX, compiled by XLA, on the stencil of a benchmark deck, and prints one line of JSON.

All sides are periodic, which spares the peer any boundary work.
"""

import argparse
import json
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

STEPS = 24
State = tuple[Any, ...]


def diffuse(state: State) -> State:
    field, coefficient = state
    axes = (1, 2)
    laplacian = 4 * field - sum(jnp.roll(field, shift, axis) for axis in axes for shift in (-1, 1))
    divergence = 0
    for axis in axes:
        flux = jnp.roll(laplacian, -1, axis) - laplacian
        flux = jnp.where(flux * (jnp.roll(field, -1, axis) - field) > 0, 0, flux)
        divergence += flux - jnp.roll(flux, 1, axis)
    return field - coefficient * divergence, coefficient


def leap_shallow_water(state: State) -> State:
    """Sadourny's scheme with unit spacing, a step of 0.01 and no rotation."""
    y, x = 0, 1

    def behind(values: Any, axis: int) -> Any:
        return jnp.roll(values, 1, axis)

    def ahead(values: Any, axis: int) -> Any:
        return jnp.roll(values, -1, axis)

    now, old = state[:3], state[3:]
    u, v, p = now
    p_at_u = (p + behind(p, x)) / 2
    east, north = p_at_u * u, (p + behind(p, y)) / 2 * v
    q = 2 * (v - behind(v, x) - u + behind(u, y)) / (p_at_u + behind(p_at_u, y))
    bernoulli = p + (u**2 + ahead(u**2, x) + v**2 + ahead(v**2, y)) / 4
    north_pairs, east_pairs = north + behind(north, x), east + behind(east, y)
    tendencies = (
        (q + ahead(q, y)) * (north_pairs + ahead(north_pairs, y)) / 8 - bernoulli + behind(bernoulli, x),
        -(q + ahead(q, x)) * (east_pairs + ahead(east_pairs, x)) / 8 - bernoulli + behind(bernoulli, y),
        east - ahead(east, x) + north - ahead(north, y),
    )
    new = [before + 0.02 * tendency for before, tendency in zip(old, tendencies, strict=True)]
    return (*new, *(b + 0.001 * (a - 2 * b + c) for a, b, c in zip(old, now, new, strict=True)))


def step_wave(state: State) -> State:
    pressure, older, courant_squared = state
    laplacian = -205 / 24 * pressure
    for offset, weight in enumerate((8 / 5, -1 / 5, 8 / 315, -1 / 560), start=1):
        laplacian += weight * sum(jnp.roll(pressure, shift, axis) for axis in range(3) for shift in (-offset, offset))
    return 2 * pressure - older + courant_squared * laplacian, pressure, courant_squared


def step_heat(state: State) -> State:
    (field,) = state
    return (0.4 * field + 0.1 * sum(jnp.roll(field, shift, axis) for axis in range(3) for shift in (-1, 1)),)


@dataclass(frozen=True)
class Stencil:
    step: Callable[[State], State]
    shape: tuple[int, ...]
    dtype: str
    ranges: tuple[tuple[float, float], ...]  # of each field's random values


STENCILS = {
    "jax-diffusion": Stencil(diffuse, (80, 1024, 1024), "float64", ((0, 1), (0, 1 / 64))),
    "jax-shallow-water": Stencil(leap_shallow_water, (8192, 8192), "float64", 2 * ((0, 0.01), (0, 0.01), (1, 1.01))),
    "jax-heat": Stencil(step_heat, (768, 768, 768), "float32", ((-1, 1),)),
    "jax-wave": Stencil(step_wave, (768, 768, 768), "float32", ((-1, 1), (-1, 1), (0.05, 0.1))),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=list(STENCILS))
    stencil = STENCILS[parser.parse_args().peer]
    jax.config.update("jax_enable_x64", True)
    state = tuple(
        jax.random.uniform(jax.random.key(seed), stencil.shape, stencil.dtype, least, most)
        for seed, (least, most) in enumerate(stencil.ranges)
    )
    run = jax.jit(lambda start: jax.lax.fori_loop(0, STEPS, lambda _, now: stencil.step(now), start, unroll=6)[0])
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        jax.block_until_ready(run(state))
        seconds.append(time.perf_counter() - start)
    rate = math.prod(stencil.shape) * STEPS / statistics.median(seconds[1:])  # the first run compiles
    print(json.dumps({"rate": rate, "version": jax.__version__}))


if __name__ == "__main__":
    main()
