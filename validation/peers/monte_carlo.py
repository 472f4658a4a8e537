"""Times array code on the Asian call of inputs/benchmarks/monte-carlo.cfg, and prints a line of JSON.

Each form works in single precision, makes its normals on the GPU, takes exact steps, and fuses what its library can. A
library's fastest form counts, compilation does not, and the price must agree with the one in Deckhand's result.
"""

import argparse
import json
import math
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py

DECK = Path(__file__).resolve().parents[2] / "inputs" / "benchmarks" / "monte-carlo.cfg"
KEYS = {key: float(value) for key, value in re.findall(r"(\w+) = ([\d.]+);", DECK.read_text())}
PATHS, STEPS = int(KEYS["paths"]), int(KEYS["steps"])
DT = KEYS["maturity"] / STEPS
DRIFT, SPREAD = (KEYS["rate"] - KEYS["volatility"] ** 2 / 2) * DT, KEYS["volatility"] * math.sqrt(DT)
DISCOUNT = math.exp(-KEYS["rate"] * KEYS["maturity"])
STRETCH, SAMPLES = 5, 3  # a stretch of steps is fused, so that the state stays in registers between them

Form = Callable[[], float]


def advance(exp: Any, log_price: Any, total: Any, normals: Any) -> tuple[Any, Any]:
    for normal in normals:
        log_price = log_price + (DRIFT + SPREAD * normal)
        total = total + exp(log_price)
    return log_price, total


def price_of(total: Any) -> Any:
    return DISCOUNT * (KEYS["spot"] / STEPS * total - KEYS["strike"]).clip(0, None).mean()


def cupy_forms() -> tuple[str, dict[str, Form]]:
    import cupy

    def stretch(log_price: Any, total: Any, *normals: Any) -> Any:
        return advance(cupy.exp, log_price, total, normals)

    fused = cupy.fuse()(stretch)

    def price(random: Any) -> float:
        log_price, total = cupy.zeros((2, PATHS), "f4")
        for _ in range(STEPS // STRETCH):
            log_price, total = fused(log_price, total, *random.standard_normal((STRETCH, PATHS), "f4"))
        return float(price_of(total))

    random = cupy.random.RandomState(1, cupy.cuda.curand.CURAND_RNG_PSEUDO_PHILOX4_32_10)
    return cupy.__version__, {"fused": lambda: price(random)}


def pytorch_forms() -> tuple[str, dict[str, Form]]:
    import torch

    def price() -> float:
        log_price, total, scratch = torch.zeros(3, PATHS, device="cuda")
        for _ in range(STEPS):
            log_price += scratch.normal_(DRIFT, SPREAD)
            total += torch.exp(log_price, out=scratch)
        return float(price_of(total))

    return torch.__version__, {"in place": price}


def compiled_pytorch_forms() -> tuple[str, dict[str, Form]]:
    import torch

    def stretch(log_price: Any, total: Any) -> Any:
        return advance(torch.exp, log_price, total, [torch.randn_like(total) for _ in range(STRETCH)])

    compiled = torch.compile(stretch)

    def price() -> float:
        log_price, total = torch.zeros(PATHS, device="cuda"), torch.zeros(PATHS, device="cuda")
        for _ in range(STEPS // STRETCH):
            log_price, total = compiled(log_price, total)
        return float(price_of(total))

    return torch.__version__, {"compiled": price}


def jax_forms() -> tuple[str, dict[str, Form]]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    import jax.numpy as jnp

    def stretch(state: Any, keys: Any) -> Any:
        return advance(jnp.exp, state[0], state[1], [jax.random.normal(key, (PATHS,)) for key in keys]), None

    def price(key: Any) -> Any:
        keys = jax.random.split(key, (STEPS // STRETCH, STRETCH))
        return price_of(jax.lax.scan(stretch, (jnp.zeros(PATHS), jnp.zeros(PATHS)), keys)[0][1])

    compiled = jax.jit(price)

    def form(generator: str) -> Form:
        key = jax.random.key(1, impl=generator)
        return lambda: float(compiled(key))

    return jax.__version__, {generator: form(generator) for generator in ("threefry2x32", "rbg")}


def median_seconds(form: Form, expected: float, tolerance: float) -> float:
    if not abs((price := form()) - expected) <= tolerance:  # this call also compiles
        raise SystemExit(f"the price is {price}, and Deckhand's is {expected}")
    samples = []
    for _ in range(SAMPLES):
        start = time.perf_counter()
        form()
        samples.append(time.perf_counter() - start)
    return sorted(samples)[SAMPLES // 2]


def main() -> None:
    libraries = {
        "asian-cupy": cupy_forms,
        "asian-pytorch": pytorch_forms,
        "asian-pytorch-compiled": compiled_pytorch_forms,
        "asian-jax": jax_forms,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=libraries)
    parser.add_argument("result", help="the deck's result.h5")
    arguments = parser.parse_args()
    assert STEPS % STRETCH == 0
    with h5py.File(arguments.result) as result:
        expected, tolerance = result["result"][0], 4 * math.sqrt(2) * result["standard_error"][0]
    version, forms = libraries[arguments.library]()
    seconds = {name: median_seconds(form, expected, tolerance) for name, form in forms.items()}
    print(
        json.dumps(
            {
                "rate": PATHS / min(seconds.values()),
                "seconds": min(seconds.values()),
                "forms": seconds,
                "backend": "gpu",
                "version": version,
            }
        )
    )


if __name__ == "__main__":
    main()
