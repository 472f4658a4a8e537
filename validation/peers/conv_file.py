"""Makes the inputs of inputs/benchmarks/conv-file.cfg, or times SciPy on them and prints a line of JSON.

SciPy is timed as a user waits for it: a whole process that loads, convolves on all cores and saves. It is credited with
its fastest method. It does not sync or check its result, as Deckhand does.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import scipy

REPEATS = 3
SCRIPT = """
import numpy as np, scipy.fft
image, kernel = np.load("input.npy", mmap_mode="r"), np.load("kernel.npy")
with scipy.fft.set_workers(-1):{method}
np.save("scipy.npy", result)
"""
OF_SIGNAL = """
    import scipy.signal
    result = scipy.signal.{name}(image, kernel, mode="same")
"""
# This spares the import of scipy.signal, which takes longer than the transforms.
BY_HAND = """
    pairs = list(zip(image.shape, kernel.shape))
    lengths = [scipy.fft.next_fast_len(n + m - 1, real=True) for n, m in pairs]
    product = scipy.fft.rfftn(image, lengths)
    product *= scipy.fft.rfftn(kernel, lengths)
    whole = scipy.fft.irfftn(product, lengths, overwrite_x=True)
    result = np.ascontiguousarray(whole[tuple(slice((m - 1) // 2, (m - 1) // 2 + n) for n, m in pairs)])
"""
METHODS = {f"signal.{name}": OF_SIGNAL.format(name=name) for name in ("fftconvolve", "oaconvolve")}
METHODS["fft.rfftn"] = BY_HAND


def make_inputs(folder: Path, side: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(1)
    np.save(folder / "input.npy", random.random((side, side), np.float32))
    np.save(folder / "kernel.npy", random.random((127, 127), np.float32))


def process_seconds(folder: Path, method: str) -> float:
    (folder / "scipy.npy").unlink(missing_ok=True)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", SCRIPT.format(method=method)], cwd=folder, check=True)
    return time.perf_counter() - start


def time_scipy(folder: Path, repeats: int) -> None:
    seconds = {
        name: statistics.median(process_seconds(folder, method) for _ in range(repeats))
        for name, method in METHODS.items()
    }
    samples = np.load(folder / "input.npy", mmap_mode="r").size
    note = "SciPy's " + ", ".join(
        f"`{name}` {seconds[name]:.2f} s" for name in sorted(seconds, key=seconds.__getitem__)
    )
    print(json.dumps({"rate": samples / min(seconds.values()), "note": note, "version": scipy.__version__}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "scipy-process"])
    parser.add_argument("folder", type=Path, help="of the inputs")
    parser.add_argument("--side", type=int, default=8192, help="of the image that is made")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="of each method, whose median counts")
    arguments = parser.parse_args()
    if arguments.action == "make":
        make_inputs(arguments.folder, arguments.side)
    else:
        time_scipy(arguments.folder, arguments.repeats)


if __name__ == "__main__":
    main()
