"""Running the program as a user would, and altering its results."""

import contextlib
import csv
import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[3]
PROGRAM = os.environ.get("DECKHAND", str(ROOT / "build" / "deckhand"))
SOLVERS = re.findall(r"^SOLVER\((\w+)\)$", (ROOT / "solvers/list.h").read_text(), re.MULTILINE)
PRIME = 2**61 - 1
TRAJECTORY = "/particles/trajectory"
EVERY_PAUSE = "--set=checkpoint.minutes=1e-9"

SMALL_MELT = """
solver = "md";
output = { every = 20; };
speedup = { enabled = false; };
md = {
  atoms = { lattice = "fcc"; cells = [4, 4, 4]; density = 0.8442; temperature = 1.44; };
  steps = 60;
};
"""

long = pytest.mark.skipif(not os.environ.get("DECKHAND_EXHAUSTIVE"), reason="it is slow, and left to .ci/release")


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


def unbroken(folder, deck, settings=None, backend="cpu"):
    """Runs a deck in a folder of its own, to compare a broken run with. Returns the job's folder."""
    (folder / "unbroken").mkdir()
    return run_job(folder / "unbroken", settings, deck=deck, backend=backend)


def summary_of(job):
    return json.loads((job / "summary.json").read_text())


def assessed(folder):
    """The one study that was reproduced into folder/out, and its figures by label."""
    (study,) = json.loads((folder / "out/published.json").read_text())
    return study, {figure["label"]: figure for figure in study["figures"]}


def has_gpu():
    """A GPU that is there and cannot be used is a failure, and no reason to skip."""
    said = deckhand("devices").stdout
    absences = ("no NVIDIA driver is", "no CUDA-capable device is detected", "this build has no CUDA")
    assert "gpu 0: " in said or any(reason in said for reason in absences), said
    return "gpu 0: " in said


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


def wait_until(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)
    return value


@contextlib.contextmanager
def started(*arguments, **options):
    """The program, running in a process group of its own, which is gone afterwards."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen([PROGRAM, *map(str, arguments)], start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def checkpoint_steps(job):
    try:
        return sorted(int(name.split(".")[0]) for name in os.listdir(job / "checkpoints") if name[0].isdigit())
    except FileNotFoundError:
        return []


def interrupt(arguments, job, past_step=0, number=signal.SIGTERM):
    """Stops a run soon after a step. A checkpoint at every pause slows it, so that the signal is in time."""
    with started(*arguments, EVERY_PAUSE) as process:
        wait_until(lambda: max(checkpoint_steps(job), default=0) > past_step or process.poll() is not None)
        process.send_signal(number)
        assert process.wait(60) == 4, process.stderr.read()
    return checkpoint_steps(job)[-1]


def worker_in(job, driver):
    """The id of the process that runs a job, once that is taking steps."""
    wait_until((job / "partial.h5").exists)
    for pid in Path(f"/proc/{driver.pid}/task/{driver.pid}/children").read_text().split():
        with contextlib.suppress(OSError):  # another worker may just have ended
            if job / ".lock" in map(Path.resolve, Path(f"/proc/{pid}/fd").iterdir()):
                return int(pid)
    raise AssertionError(f"no worker has {job}")


def csv_rows(folder):
    with (folder / "summary.csv").open(newline="", errors="surrogateescape") as file:
        return list(csv.DictReader(file))


def enter_namespaces(flags):
    """Whether this process, and what it starts from now on, could be given namespaces of its own."""
    return ctypes.CDLL(None).unshare(flags) == 0
