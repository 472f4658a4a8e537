"""Times JAX, compiled by XLA, on the stencil of inputs/benchmarks/cosmo-diffusion.cfg, and prints one line of JSON."""

import argparse
import json
import math
import statistics
import time
from typing import Any

import jax
import jax.numpy as jnp

SHAPE = (80, 1024, 1024)
STEPS = 24


def diffuse(field: Any, coefficient: Any) -> Any:
    axes = (1, 2)
    laplacian = 4 * field - sum(jnp.roll(field, shift, axis) for axis in axes for shift in (-1, 1))
    divergence = 0
    for axis in axes:
        flux = jnp.roll(laplacian, -1, axis) - laplacian
        flux = jnp.where(flux * (jnp.roll(field, -1, axis) - field) > 0, 0, flux)
        divergence += flux - jnp.roll(flux, 1, axis)
    return field - coefficient * divergence


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["jax-diffusion"])
    parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    field, coefficient = (jax.random.uniform(key, SHAPE, jnp.float64) for key in jax.random.split(jax.random.key(1)))
    coefficient /= 64
    run = jax.jit(lambda start, c: jax.lax.fori_loop(0, STEPS, lambda _, now: diffuse(now, c), start, unroll=6))
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        jax.block_until_ready(run(field, coefficient))
        seconds.append(time.perf_counter() - start)
    rate = math.prod(SHAPE) * STEPS / statistics.median(seconds[1:])  # the first run compiles
    print(json.dumps({"rate": rate, "version": jax.__version__}))


if __name__ == "__main__":
    main()
