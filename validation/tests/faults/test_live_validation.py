"""A run that goes wrong between its ends, or at a resume, is caught while it runs.

support/faulty.c makes the program that goes wrong. DECKHAND_TEST_BACKEND=gpu runs all this on a GPU.
"""

import itertools
import json
import os
import re
import struct
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    PROGRAM,
    checkpoint_steps,
    checksum,
    deckhand,
    failures,
    interrupt,
    planted,
    run_arguments,
    run_job,
    summary_of,
    unbroken,
)
from steppers import QUIET, deck_of

FAULTY = Path(PROGRAM).parent / "validation/tests/faulty_deckhand"
BACKEND = os.environ.get("DECKHAND_TEST_BACKEND", "cpu")
STEPS = 2000
SPREAD = {"validate.mode": "windows", "validate.windows": 9, "output.every": 0, "output.thermo_every": 50}

# No invariant of these three sees the fault: a loss of amplitude, of a thermal's own winds, and of energy.
BORES = """solver = "shallow_water"; shallow_water = { cells = [19, 13]; depth = 100; bores = "capture"; steps = LENGTH;
    bumps = ( { height = 5; centre = [1e5, 1e5]; radius = 3e5; } ); };"""
THERMAL = 'solver = "atmosphere"; atmosphere = { case = "thermal"; cells = [16, 12]; steps = LENGTH; };'
SPOILED = {"wave": "p", "thermal": "rho_w", "bores": "u", "nose_hoover": "velocity", "cosmo": "field"}
SPOILED["deconvolution"] = "result"


def deck_for(name, steps=STEPS):
    own = {"bores": BORES, "thermal": THERMAL}.get(name)
    return QUIET + own.replace("LENGTH", str(steps)) if own else deck_of(name, steps)


def faulty(arguments, status, **faults):
    environment = {**os.environ, **{name: str(value) for name, value in faults.items()}}
    done = subprocess.run(
        [FAULTY, *arguments], capture_output=True, text=True, timeout=600, env=environment, check=False
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def stopped(job):
    """The step at which the job was stopped, and those of the window that failed."""
    summary = summary_of(job)
    found = re.match(r"stopped at step (\d+) of \d+, since the window of steps (\d+) to (\d+)", summary["reason"])
    step, first, last = map(int, found.groups())
    assert (summary["status"], summary["exit_status"], summary["validation"]["passed"]) == ("failed", 1, False)
    assert summary["validation"]["rerun"]["stopped_at"] == step == checkpoint_steps(job)[-1]
    assert first <= int(re.search(r"failed: .*?step (\d+)", summary["reason"])[1]) <= last
    assert (job / "partial.h5").exists()
    return step, first, last


def windows_of(job):
    with h5py.File(job / "result.h5") as result:
        return result["/validation/windows"][:].tolist()


@pytest.mark.parametrize(
    ("name", "mode", "judge"),
    [
        ("nose_hoover", "windows", {"JUDGE_IN_BACKGROUND": 1}),
        ("nose_hoover", "patches", {}),
        ("wave", "patches", {"JUDGE_IN_BACKGROUND": 1}),
        ("thermal", "windows", {}),
        ("bores", "windows", {}),
        ("cosmo", "patches", {}),
        ("deconvolution", "windows", {}),
    ],
)
def test_a_fault_in_the_middle_stops_the_run(tmp_path, name, mode, judge):
    arguments = run_arguments(tmp_path, {**SPREAD, "validate.mode": mode}, deck_for(name), BACKEND)
    faulty(arguments, 1, FAULT_ARRAY=SPOILED[name], FAULT_FROM=350, FAULT_TO=450, STEP_SECONDS=1.5e-3, **judge)
    step, first, last = stopped(tmp_path / "out/job")
    assert 350 < first < last < 450
    assert step < 0.8 * STEPS


def test_a_stopped_run_stays_failed_and_loses_nothing(tmp_path):
    deck, job = deck_for("wave"), tmp_path / "out/job"
    run_job(tmp_path, {"wave.speed": 1900}, deck=deck_for("wave", 20), backend=BACKEND)
    earlier = (job / "result.h5").read_bytes()
    arguments = run_arguments(tmp_path, SPREAD, deck, BACKEND)
    sound_step = interrupt(arguments, job, 20)
    fault = {"FAULT_ARRAY": "p", "FAULT_FROM": 1150, "FAULT_TO": 1250, "STEP_SECONDS": 1e-3}
    assert f"to go back to step {sound_step}, delete the checkpoints after" in faulty(arguments, 1, **fault)
    verdict = stopped(job)
    assert (job / "result.h5").read_bytes() == earlier
    assert "A failure stopped the run" in (tmp_path / "out/report.html").read_text()

    deckhand(*arguments, status=1)  # a sound program cannot make those steps right
    assert stopped(job) == verdict

    (job / f"checkpoints/{verdict[0]}.ckpt").unlink()
    assert f"resuming from step {sound_step}\n" in deckhand(*arguments).stdout
    deckhand("diff", job, unbroken(tmp_path, deck, SPREAD, BACKEND))


def test_force_shelves_a_stopped_run(tmp_path):
    arguments, job = run_arguments(tmp_path, SPREAD, deck_for("wave"), BACKEND), tmp_path / "out/job"
    faulty(arguments, 1, FAULT_ARRAY="p", FAULT_FROM=100, FAULT_TO=STEPS, STEP_SECONDS=1e-3)
    deckhand(*arguments, "--force")
    assert summary_of(job)["resumed_from"] is None
    assert (job / "shelved/1/partial.h5").exists()


def test_a_fault_that_no_window_meets_is_stopped_by_its_drift(tmp_path):
    settings = {**SPREAD, "output.thermo_every": 1, "validate.drift_factor": 0.5}
    arguments, job = run_arguments(tmp_path, settings, deck_for("nve"), BACKEND), tmp_path / "out/job"
    faulty(arguments, 1, FAULT_ARRAY="velocity", FAULT_FROM=230, FAULT_TO=330, STEP_SECONDS=1e-3)
    summary = summary_of(job)
    assert re.search(
        r'the series up to step \d+ failed validation: check "drift of conserved_energy"', summary["reason"]
    )
    step = summary["validation"]["rerun"]["stopped_at"]
    deckhand(*arguments, status=1)
    assert checkpoint_steps(job)[-1] == step < STEPS
    assert f"resuming from step {step}\n" in deckhand(*arguments, "--set=validate.drift_factor=50").stdout


def interrupted(folder, name, mode):
    settings = {"validate.mode": mode, "output.every": 0, "output.thermo_every": 5}
    arguments, job = run_arguments(folder, settings, deck_for(name), BACKEND), folder / "out/job"
    return arguments, job, interrupt(arguments, job, 20)


@pytest.mark.parametrize(
    ("name", "mode"),
    [("nose_hoover", "windows"), ("nose_hoover", "patches"), ("wave", "windows"), ("bores", "patches")],
)
def test_a_state_that_is_loaded_wrongly_stops_the_run(tmp_path, name, mode):
    arguments, job, resume = interrupted(tmp_path, name, mode)
    said = faulty(arguments, 1, FAULT_ARRAY=SPOILED[name], FAULT_ON_LOAD=1, STEP_SECONDS=1e-3)
    step, first, _ = stopped(job)
    assert first == resume < step < 0.8 * STEPS
    assert f"at the resume from step {resume}" in said


def test_a_checkpoint_that_holds_another_state_stops_the_run(tmp_path):
    """Its first array is scaled, and its checksum made to agree."""
    arguments, job, resume = interrupted(tmp_path, "thermal", "windows")
    path = job / f"checkpoints/{resume}.ckpt"
    content = bytearray(path.read_bytes())
    (header_bytes,) = struct.unpack_from("<q", content, 24)
    start = 56 + header_bytes + 24
    end = start + json.loads(content[56 : 56 + header_bytes])["arrays"][0]["bytes"]
    values = np.frombuffer(bytes(content[start:end])) * 0.999
    content[start : end + 24] = values.tobytes() + struct.pack("<3Q", *checksum(values))
    path.write_bytes(content)
    faulty(arguments, 1, STEP_SECONDS=1e-3)
    assert stopped(job)[1] == resume


def test_an_extension_that_is_loaded_wrongly_is_stopped(tmp_path):
    job = run_job(tmp_path, SPREAD, deck=deck_for("wave", 60), backend=BACKEND)
    arguments = run_arguments(tmp_path, SPREAD, deck_for("wave"), BACKEND)
    faulty(arguments, 1, FAULT_ARRAY="p", FAULT_ON_LOAD=1, STEP_SECONDS=1e-3)
    assert stopped(job)[2] == 60


@pytest.mark.parametrize(("name", "mode"), [("nose_hoover", "patches"), ("wave", "windows")])
def test_a_sound_run_keeps_its_bits_and_validate_repeats_its_verdict(tmp_path, name, mode):
    deck, job, settings = deck_for(name, 800), tmp_path / "out/job", {**SPREAD, "validate.mode": mode}
    arguments = run_arguments(tmp_path, settings, deck, BACKEND)
    resume = interrupt(arguments, job, 20)
    said = faulty([*arguments, "--set=checkpoint.minutes=0.002"], 0, STEP_SECONDS=1e-3, JUDGE_IN_BACKGROUND=1)
    windows, rerun = windows_of(job), summary_of(job)["validation"]["rerun"]
    assert any(first <= resume <= last for first, last in windows)
    assert (rerun["windows"], rerun["resumes"]) == (len(windows), 1)
    assert 0 < rerun["judged_during_run"] < len(windows)
    assert rerun["longest_gap"] == max(later[0] - earlier[1] for earlier, later in itertools.pairwise(windows))
    assert all(any(first <= window[0] <= last for first, last in rerun["steps"]) for window in windows)
    verdict = re.search(r"validation passed: .*", said)[0]
    assert verdict in deckhand("validate", job).stdout
    deckhand("diff", job, unbroken(tmp_path, deck, {**settings, "validate.mode": "off"}, BACKEND))


def test_a_long_run_is_watched_with_no_key_set(tmp_path):
    deck = """solver = "wave"; output = { thermo_every = 5000; }; wave = { cells = [13, 11]; spacing = 10;
        speed = 2000; absorbing = 0; initial = { noise = 1; }; dt = 1e-3; steps = 400000; };"""
    arguments = run_arguments(tmp_path, {"speedup.enabled": "false"}, deck, BACKEND)
    faulty(arguments, 1, FAULT_ARRAY="p", FAULT_FROM=70000, FAULT_TO=170000, STEP_SECONDS=4e-6)
    assert stopped(tmp_path / "out/job")[0] < 300000


@pytest.mark.parametrize(("name", "path"), [("wave", "/p"), ("thermal", "/w"), ("bores", "/u")])
def test_a_short_run_has_windows_on_its_frames(tmp_path, name, path):
    settings = {"output.every": 1500, "output.thermo_every": 100}
    job = run_job(tmp_path, settings, deck=deck_for(name, 4500), backend=BACKEND)
    assert {1500, 3000} <= {last for _, last in windows_of(job)}
    assert "step 3000" in failures(planted(job / "result.h5", tmp_path, path, 2, 1e-4, reseal=True))[path[1:]]
