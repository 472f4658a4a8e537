"""Times SciPy as a user waits for it: a whole process that loads, convolves and saves. It is credited with its fastest
script. It does not sync or check its results, as Deckhand does."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import scipy

REPEATS = 3
HOPELESS = 1.5  # a script that takes this many times the best so far is not repeated


def process_seconds(folder: Path, script: str) -> float:
    shutil.rmtree(folder / "scipy", ignore_errors=True)
    (folder / "scipy").mkdir()
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    return time.perf_counter() - start


def time_scripts(folder: Path, scripts: dict[str, str], samples: int) -> None:
    """Each runs in `folder`, and saves into its subfolder scipy. Prints a line of JSON."""
    process_seconds(folder, "import scipy.fft, scipy.signal")  # so that no script pays for a cold cache
    seconds: dict[str, float] = {}
    for name, script in scripts.items():
        runs = [process_seconds(folder, script)]
        if not seconds or runs[0] < HOPELESS * min(seconds.values()):
            runs += [process_seconds(folder, script) for _ in range(REPEATS - 1)]
        seconds[name] = statistics.median(runs)
    note = "SciPy's " + ", ".join(f"{name} {seconds[name]:.2f} s" for name in sorted(seconds, key=seconds.__getitem__))
    print(json.dumps({"rate": samples / min(seconds.values()), "note": note, "version": scipy.__version__}))
