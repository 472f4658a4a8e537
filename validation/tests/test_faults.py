"""Kills and full disks, for real."""

import itertools
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    EVERY_PAUSE,
    PROGRAM,
    checkpoint_steps,
    csv_rows,
    deckhand,
    enter_namespaces,
    run_arguments,
    run_job,
    started,
    summary_of,
    wait_until,
)
from steppers import deck_of

KILLER = Path(PROGRAM).parent / "validation/tests/libkiller.so"
CLONE_NEWNS = 0x20000


def kept_result(folder, deck):
    result = shutil.copy(run_job(folder, deck=deck) / "result.h5", folder / "unbroken.h5")
    shutil.rmtree(folder / "out")
    return result


@pytest.mark.parametrize(("name", "seed"), [("nose_hoover", 1), ("wave", 2)])
def test_fifty_kills_at_random_moments_change_nothing(tmp_path, name, seed):
    deck, job = deck_of(name, 60), tmp_path / "out/job"
    expected = kept_result(tmp_path, deck)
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


@pytest.mark.parametrize("extends", [False, True])
def test_a_kill_before_each_change_of_a_name_loses_no_result(tmp_path, extends):
    deck, start, job = deck_of("cosmo", 6), tmp_path / "start", tmp_path / "out/job"
    expected = kept_result(tmp_path, deck)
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


@pytest.fixture
def small_disk(tmp_path):
    if not enter_namespaces(CLONE_NEWNS):
        pytest.skip("mounting a small disk needs root")
    (tmp_path / "out").mkdir()
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=30m", "none", tmp_path / "out"], check=True)
    yield tmp_path / "out"
    subprocess.run(["umount", tmp_path / "out"], check=True)


@pytest.mark.parametrize("room", [0, 30_000, 100_000, 300_000, 700_000])
def test_a_full_disk_is_an_error_and_resumes_once_there_is_room(tmp_path, small_disk, room):
    deck, job = deck_of("nve", 1000), small_disk / "job"
    arguments = run_arguments(tmp_path, {"validate.mode": "windows"}, deck)
    with started(*arguments, EVERY_PAUSE) as process:
        wait_until(lambda: checkpoint_steps(job))
        os.killpg(process.pid, signal.SIGSTOP)
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - room - 4096))
        os.killpg(process.pid, signal.SIGCONT)
        assert process.wait(60) == 3
        assert "No space left on device" in process.stderr.read()
    assert not (job / "result.h5").exists()
    assert "No space left on device" in summary_of(job)["reason"]
    assert csv_rows(small_disk)[0]["status"] == "error"
    (small_disk / "filler").unlink()
    assert "resuming" in deckhand(*arguments).stdout
    (tmp_path / "whole").mkdir()
    deckhand("diff", job, run_job(tmp_path / "whole", {"validate.mode": "windows"}, deck=deck))


def test_a_run_that_outgrows_its_file_limit_resumes_without_it(tmp_path):
    deck = deck_of("atmosphere", 400)
    expected = kept_result(tmp_path, deck)
    arguments = [*run_arguments(tmp_path, None, deck), "--set=checkpoint.minutes=1e-5"]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    assert "File too large" in deckhand(*arguments, status=3, preexec_fn=limit_files).stderr
    assert "resuming" in deckhand(*arguments[:-1]).stdout
    deckhand("diff", expected, tmp_path / "out/job")
