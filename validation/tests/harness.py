"""Running the program as a user would, and altering its results."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("DECKHAND", str(ROOT / "build" / "deckhand"))
PRIME = 2**61 - 1
TRAJECTORY = "/particles/trajectory"

SMALL_MELT = """
solver = "md";
output = { every = 20; };
speedup = { enabled = false; };
md = {
  atoms = { lattice = "fcc"; cells = [5, 5, 5]; density = 0.8442; temperature = 1.44; };
  steps = 60;
};
"""


def deckhand(*arguments, status=0, hide_gpu=False, **options):
    environment = {**os.environ, **({"CUDA_VISIBLE_DEVICES": ""} if hide_gpu else {})}
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=600,
        env=environment,
        check=False,
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_arguments(folder, settings=None, deck=SMALL_MELT, backend="cpu"):
    """Writes folder/job.cfg, and returns the arguments that run it into folder/out/job."""
    (folder / "job.cfg").write_text(deck)
    overrides = [f"--set={key}={value}" for key, value in (settings or {}).items()]
    return ["run", str(folder / "job.cfg"), "-o", str(folder / "out"), "--backend", backend, *overrides]


def run_job(folder, settings=None, *extra, deck=SMALL_MELT, backend="cpu", **options):
    """Returns the job's folder."""
    deckhand(*run_arguments(folder, settings, deck, backend), *extra, **options)
    return folder / "out" / "job"


def summary_of(job):
    return json.loads((job / "summary.json").read_text())


def has_gpu():
    return "gpu 0: " in deckhand("devices").stdout


def checksum(values):
    a = b = c = 0
    for bits in np.ascontiguousarray(values).view(f"<u{values.itemsize}").ravel().tolist():
        a += bits
        b += a
        c += b
    return [a % PRIME, b % PRIME, c % PRIME]


def planted(original, folder, path, index, change, reseal=False):
    copy = shutil.copy(original, folder / "planted.h5")
    with h5py.File(copy, "r+") as result:
        values = result[path][:]
        values[index] += change
        result[path][:] = values
        if reseal:
            sums = result["/checksums" + path]
            sums[:] = [checksum(block) for block in (values if len(sums) > 1 else [values])]
    return copy


def failures(path):
    """What `validate` says of each failed check."""
    return dict(re.findall(r'check "(.+?)" failed: (.*)', deckhand("validate", path, status=1, hide_gpu=True).stderr))
