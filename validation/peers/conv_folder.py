"""Makes the inputs of inputs/benchmarks/conv-folder.cfg, or times SciPy on them and prints a line of JSON.

SciPy is timed as a user waits for it: a whole process that loads, convolves and saves every image. It has all cores,
either within each transform of a loop or as a pool of threads that take an image each. It is credited with its fastest
method, which transforms the kernel once. It does not sync or check its results, as Deckhand does.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import scipy

REPEATS = 3
KERNEL_SIDE = 63
SCRIPT = """
import os, numpy as np, scipy.fft
kernel, names, cores = np.load("kernel.npy"), sorted(os.listdir("input")), len(os.sched_getaffinity(0))
{convolver}
def process(name):
    np.save("scipy/" + name, convolve(np.load("input/" + name, mmap_mode="r")))
{driver}
"""
OF_SIGNAL = """
import scipy.signal
def convolve(image):
    return scipy.signal.fftconvolve(image, kernel, mode="same")
"""
BY_HAND = """
pairs = list(zip(np.load("input/" + names[0], mmap_mode="r").shape, kernel.shape))
lengths = [scipy.fft.next_fast_len(n + m // 2, real=True) for n, m in pairs]
spectrum = scipy.fft.rfftn(kernel, lengths)
def convolve(image):
    product = scipy.fft.rfftn(image, lengths)
    product *= spectrum
    whole = scipy.fft.irfftn(product, lengths, overwrite_x=True)
    return np.ascontiguousarray(whole[tuple(slice((m - 1) // 2, (m - 1) // 2 + n) for n, m in pairs)])
"""
LOOP = """
with scipy.fft.set_workers(cores):
    for name in names:
        process(name)
"""
POOL = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(cores) as pool:
    list(pool.map(process, names))
"""
METHODS = {
    "loop of `signal.fftconvolve`": SCRIPT.format(convolver=OF_SIGNAL, driver=LOOP),
    "loop of `fft.rfftn`": SCRIPT.format(convolver=BY_HAND, driver=LOOP),
    "pool of `fft.rfftn`": SCRIPT.format(convolver=BY_HAND, driver=POOL),
}


def make_inputs(folder: Path, count: int, side: int) -> None:
    shutil.rmtree(folder / "input", ignore_errors=True)
    (folder / "input").mkdir(parents=True)
    random = np.random.default_rng(1)
    np.save(folder / "kernel.npy", random.random((KERNEL_SIDE, KERNEL_SIDE), np.float32))
    for number in range(count):
        np.save(folder / "input" / f"{number:03}.npy", random.random((side, side), np.float32))


def process_seconds(folder: Path, script: str) -> float:
    shutil.rmtree(folder / "scipy", ignore_errors=True)
    (folder / "scipy").mkdir()
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    return time.perf_counter() - start


def time_scipy(folder: Path, repeats: int) -> None:
    seconds = {
        name: statistics.median(process_seconds(folder, script) for _ in range(repeats))
        for name, script in METHODS.items()
    }
    samples = sum(np.load(path, mmap_mode="r").size for path in (folder / "input").iterdir())
    note = "SciPy's " + ", ".join(f"{name} {seconds[name]:.2f} s" for name in sorted(seconds, key=seconds.__getitem__))
    print(json.dumps({"rate": samples / min(seconds.values()), "note": note, "version": scipy.__version__}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "scipy-process"])
    parser.add_argument("folder", type=Path, help="of the inputs")
    parser.add_argument("--count", type=int, default=100, help="of the images that are made")
    parser.add_argument("--side", type=int, default=2048, help="of each")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="of each method, whose median counts")
    arguments = parser.parse_args()
    if arguments.action == "make":
        make_inputs(arguments.folder, arguments.count, arguments.side)
    else:
        time_scipy(arguments.folder, arguments.repeats)


if __name__ == "__main__":
    main()
