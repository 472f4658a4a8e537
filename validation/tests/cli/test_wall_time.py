"""Where a job's wall time goes, and what keeps it short."""

import hashlib
import re
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import SOLVERS, deckhand, run_job, summary_of
from steppers import STEPPERS, deck_of

FILE_DECK = """
solver = "convolution";
precision = "single";
speedup = { enabled = false; };
convolution = { input = { file = "image.npy"; }; kernel = { builtin = "box"; shape = [1, 1]; }; };
"""


def check_phases(summary):
    assert min(summary["phases"].values()) >= 0
    assert sum(summary["phases"].values()) == pytest.approx(summary["wall_seconds"], rel=0.05)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_phases_add_up_to_the_wall_time(tmp_path, solver):
    deck = next((deck_of(name, 20) for name, (key, _) in STEPPERS.items() if key.startswith(f"{solver}.")), None)
    if deck is None:  # it takes no steps
        deckhand("init", solver, tmp_path / "starter.cfg")
        deck = (tmp_path / "starter.cfg").read_text()
    start = time.monotonic()
    job = run_job(
        tmp_path, {"speedup.enabled": "true", "speedup.seconds": 0.005}, "--threads=1", deck=deck, backend="auto"
    )
    summary = summary_of(job)
    check_phases(summary)
    assert 0 < summary["wall_seconds"] < time.monotonic() - start
    if summary["speedup"]:
        own = summary["wall_seconds"] - sum(summary["phases"][name] for name in ("validation", "timing", "waiting"))
        assert summary["speedup"]["gpu_seconds"] == pytest.approx(own, rel=0.05, abs=0.02)


def test_an_extended_run_counts_all_its_legs(tmp_path):
    first = summary_of(run_job(tmp_path, {"md.steps": 200}))
    second = summary_of(run_job(tmp_path, {"md.steps": 201}))
    assert second["resumed_from"] == 200
    check_phases(second)
    assert second["phases"]["steps"] > first["phases"]["steps"]


@pytest.mark.parametrize("kind", ["<f4", ">i2"])
def test_a_file_that_is_read_on_several_threads_keeps_its_values_and_its_sha256(tmp_path, kind):
    image = np.random.default_rng(1).integers(1, 1000, (611, 907)).astype(kind)
    np.save(tmp_path / "image.npy", image)
    for attempt in range(2):  # the second has the hash from the check of its batch
        job = run_job(tmp_path, None, "--threads=2", *["--force"] * attempt, deck=FILE_DECK, backend="auto")
        with h5py.File(job / "result.h5") as result:
            stored = result["/provenance/inputs/0/sha256"][:].tobytes().decode()
            assert stored == hashlib.sha256((tmp_path / "image.npy").read_bytes()).hexdigest()
            assert np.array_equal(result["/result"][:], image)
        image = image[::-1]
        np.save(tmp_path / "image.npy", image)


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="the kernel does not count the bytes that are read")
def test_a_file_is_hashed_once_for_all_the_jobs_of_a_command(tmp_path):
    def bytes_read():  # by this process and the children that it has waited for
        return int(Path("/proc/self/io").read_text().split()[1])

    with h5py.File(tmp_path / "image.h5", "w") as file:
        file["image"], file["ballast"] = np.ones((9, 9)), np.zeros(5 * 10**6)
    deck = FILE_DECK.replace('"image.npy"', '"image.h5"; dataset = "image"')
    before = bytes_read()
    run_job(tmp_path, deck=deck + 'sweep = ( { key = "convolution.mode"; values = ["same", "full"]; } );')
    assert (bytes_read() - before) // (tmp_path / "image.h5").stat().st_size == 1


def test_waiting_threads_spin_briefly_unless_the_user_chooses(monkeypatch):
    def spin_count():
        return int(re.findall(r"GOMP_SPINCOUNT = '(\d+)'", deckhand("--version").stderr)[-1])

    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    if "GOMP_SPINCOUNT" not in deckhand("--version").stderr:
        pytest.skip("this build does not use GNU OpenMP")
    assert 0 < spin_count() <= 10000
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    assert spin_count() == 0
