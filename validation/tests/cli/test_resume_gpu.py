"""Checkpoints and batches on a GPU. Every deck goes in one batch, as opening the device takes longer than a job."""

import os
import shutil
import signal

import pytest
from harness import (
    EVERY_PAUSE,
    checkpoint_steps,
    csv_rows,
    deckhand,
    has_gpu,
    run_arguments,
    started,
    summary_of,
    wait_until,
    worker_in,
)
from steppers import STEPPERS, deck_of

if not has_gpu():
    pytest.skip("there is no GPU", allow_module_level=True)

LONG = 400
MORE_MD = {"atomic_fixed": 'reduction = "atomic_fixed"; lanes = 2;', "thin_skin": "skin = 0.05; lanes = 1;"}
NAMES = [*STEPPERS, *MORE_MD]


def batch(folder, out, backend, steps=LONG):
    for name in NAMES:
        deck = (
            deck_of(name, steps)
            if name in STEPPERS
            else deck_of("nve", steps).replace("md = {", "md = {" + MORE_MD[name])
        )
        (folder / f"{name}.cfg").write_text(deck)
    return ["run", folder, "-o", folder / out, "--backend", backend, "--jobs=6", "--set=validate.mode=windows"]


def stop_each(folder, out, backend):
    running = {folder / out / name for name in NAMES}
    # A signal to a GPU's worker stops all of its jobs.
    with started(*batch(folder, out, backend), EVERY_PAUSE, *["--jobs=1"] * (backend == "gpu")) as driver:
        while running:
            job = wait_until(lambda: next((job for job in running if max(checkpoint_steps(job), default=0) > 12), None))
            os.kill(worker_in(job, driver), signal.SIGUSR1)
            running.remove(job)
        assert driver.wait(120) == 4


def summaries(out):
    return [summary_of(out / name) for name in NAMES]


@pytest.fixture(scope="module")
def stopped_on_gpu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    stop_each(folder, "stopped", "gpu")
    return folder


def test_a_run_that_is_resumed_and_then_extended_has_the_same_bits(stopped_on_gpu):
    folder = stopped_on_gpu
    shutil.copytree(folder / "stopped", folder / "resumed")
    deckhand(*batch(folder, "resumed", "gpu"))
    assert all(12 < summary["resumed_from"] < LONG for summary in summaries(folder / "resumed"))
    for out in ("resumed", "unbroken"):
        deckhand(*batch(folder, out, "gpu", LONG + 31))
    for name in NAMES:
        assert summary_of(folder / "resumed" / name)["resumed_from"] == LONG
        deckhand("diff", folder / "resumed" / name, folder / "unbroken" / name)


def test_a_checkpoint_of_the_gpu_resumes_on_the_cpu(stopped_on_gpu):
    folder = stopped_on_gpu
    shutil.copytree(folder / "stopped", folder / "moved")
    deckhand(*batch(folder, "moved", "cpu"), hide_gpu=True)
    for summary in summaries(folder / "moved"):
        assert summary["backends"] == f"gpu from step 0, cpu from step {summary['resumed_from']}"


def test_a_checkpoint_of_the_cpu_resumes_on_the_gpu_and_earns_no_speedup(tmp_path):
    stop_each(tmp_path, "out", "cpu")
    deckhand(*batch(tmp_path, "out", "gpu"))
    for summary in summaries(tmp_path / "out"):
        assert summary["backends"] == f"cpu from step 0, gpu from step {summary['resumed_from']}"
        assert "part of the run was on the CPU" in summary["no_speedup_because"]


def test_a_timing_beside_another_program_is_flagged(tmp_path):
    (tmp_path / "rival").mkdir()
    endless = {"md.atoms.cells": "[40, 40, 40]", "md.steps": 1e8, "output.every": 0, "output.thermo_every": 1e6}
    with started(*run_arguments(tmp_path / "rival", endless, backend="gpu")) as rival:
        worker_in(tmp_path / "rival/out/job", rival)
        deckhand(*run_arguments(tmp_path, {"speedup.enabled": "true", "speedup.seconds": 0.02}, backend="gpu"))
    assert "busy GPU" in csv_rows(tmp_path / "out")[0]["timing_flags"]
