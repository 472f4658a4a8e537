"""Makes the inputs of inputs/benchmarks/conv-folder.cfg, or times SciPy on them and prints a line of JSON.

SciPy has all cores, either within each transform of a loop or as a pool of threads that take an image each. Its faster
scripts transform the kernel only once.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from scipy_process import time_scripts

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
    "pool of `fft.rfftn`": SCRIPT.format(convolver=BY_HAND, driver=POOL),
    "loop of `fft.rfftn`": SCRIPT.format(convolver=BY_HAND, driver=LOOP),
    "loop of `signal.fftconvolve`": SCRIPT.format(convolver=OF_SIGNAL, driver=LOOP),
}


def make_inputs(folder: Path, count: int, side: int) -> None:
    shutil.rmtree(folder / "input", ignore_errors=True)
    (folder / "input").mkdir(parents=True)
    random = np.random.default_rng(1)
    np.save(folder / "kernel.npy", random.random((KERNEL_SIDE, KERNEL_SIDE), np.float32))
    for number in range(count):
        np.save(folder / "input" / f"{number:03}.npy", random.random((side, side), np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "scipy-process"])
    parser.add_argument("folder", type=Path, help="of the inputs")
    parser.add_argument("--count", type=int, default=100, help="of the images that are made")
    parser.add_argument("--side", type=int, default=2048, help="of each")
    arguments = parser.parse_args()
    if arguments.action == "make":
        make_inputs(arguments.folder, arguments.count, arguments.side)
    else:
        samples = sum(np.load(path, mmap_mode="r").size for path in (arguments.folder / "input").iterdir())
        time_scripts(arguments.folder, METHODS, samples)


if __name__ == "__main__":
    main()
