"""Running the program as a user would."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("DECKHAND", str(ROOT / "build" / "deckhand"))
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
