"""Makes the inputs of inputs/benchmarks/conv-file.cfg, or times SciPy on them and prints a line of JSON."""

import argparse
from pathlib import Path

import numpy as np
from scipy_process import time_scripts

SCRIPT = """
import numpy as np, scipy.fft
image, kernel = np.load("input.npy", mmap_mode="r"), np.load("kernel.npy")
with scipy.fft.set_workers(-1):{method}
np.save("scipy/result.npy", result)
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
METHODS = {"`fft.rfftn`": BY_HAND} | {
    f"`signal.{name}`": OF_SIGNAL.format(name=name) for name in ("fftconvolve", "oaconvolve")
}


def make_inputs(folder: Path, side: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(1)
    np.save(folder / "input.npy", random.random((side, side), np.float32))
    np.save(folder / "kernel.npy", random.random((127, 127), np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["make", "scipy-process"])
    parser.add_argument("folder", type=Path, help="of the inputs")
    parser.add_argument("--side", type=int, default=8192, help="of the image that is made")
    arguments = parser.parse_args()
    if arguments.action == "make":
        make_inputs(arguments.folder, arguments.side)
    else:
        scripts = {name: SCRIPT.format(method=method) for name, method in METHODS.items()}
        time_scripts(arguments.folder, scripts, np.load(arguments.folder / "input.npy", mmap_mode="r").size)


if __name__ == "__main__":
    main()
