"""Runs that are killed without warning, for real."""

import itertools
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import (
    EVERY_PAUSE,
    PROGRAM,
    csv_rows,
    deckhand,
    long,
    run_arguments,
    run_job,
    started,
    summary_of,
    unbroken,
)
from steppers import deck_of

KILLER = Path(PROGRAM).parent / "validation/tests/libkiller.so"


@pytest.mark.parametrize(("name", "seed"), [("nose_hoover", 1), ("wave", 2)])
def test_fifty_kills_at_random_moments_change_nothing(tmp_path, name, seed):
    deck, job = deck_of(name, 60), tmp_path / "out/job"
    expected = unbroken(tmp_path, deck)
    arguments = [*run_arguments(tmp_path, None, deck), EVERY_PAUSE, "--force"]
    start = time.monotonic()
    deckhand(*arguments)
    seconds = time.monotonic() - start
    moments, kills, resumed = random.Random(seed), 0, 0
    while kills < 50:
        with started(*arguments) as process:
            time.sleep(moments.uniform(0, seconds / 2))
            (os.killpg if kills % 2 else os.kill)(process.pid, signal.SIGKILL)
            assert process.stderr.read() == ""  # which ends only when the worker is gone too
            assert process.wait() in (0, -signal.SIGKILL)
        kills += process.returncode != 0
    deckhand(*arguments)
    for result in job.rglob("result.h5"):
        deckhand("diff", expected, result)
        deckhand("validate", result)
        resumed += summary_of(result.parent)["resumed_from"] is not None
    assert resumed > 0


@pytest.mark.parametrize("extends", [pytest.param(False, marks=long), True])
def test_a_kill_before_each_change_of_a_name_loses_no_result(tmp_path, extends):
    deck, start, job = deck_of("cosmo", 6), tmp_path / "start", tmp_path / "out/job"
    expected = unbroken(tmp_path, deck)
    for steps in (4, 3) if extends else (8, 7):
        run_job(tmp_path, deck=deck_of("cosmo", steps))
    (tmp_path / "out").rename(start)
    arguments = [*run_arguments(tmp_path, None, deck), EVERY_PAUSE]
    for count in itertools.count(1):
        shutil.copytree(start, tmp_path / "out")
        with started(*arguments, env={**os.environ, "LD_PRELOAD": str(KILLER), "KILL_BEFORE": str(count)}) as process:
            if process.wait() == 0:
                break
        deckhand(*arguments)
        deckhand("diff", expected, job)
        found = [summary_of(job / folder)["steps"] for folder in ("previous/1", "previous", ".")]
        assert found == ([4, 3, 6] if extends else [8, 7, 6]), count
        assert (len(list(job.rglob("result.h5"))), len(list(job.rglob("deck.cfg")))) == (3, 3), count
        assert (job / "restart.ckpt").exists(), count
        assert csv_rows(tmp_path / "out")[0]["status"] == "passed"
        shutil.rmtree(tmp_path / "out")
    assert count > 20
