"""One job on several CPU ranks, over loopback."""

import contextlib
import csv
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    EVERY_PAUSE,
    PROGRAM,
    SMALL_MELT,
    checkpoint_steps,
    deckhand,
    interrupt,
    long,
    run_arguments,
    run_job,
    started,
    summary_of,
    unbroken,
    wait_until,
)
from split_jobs import DECKS, QUIET, mpirun, require_mpi, require_same_bits, run_on_one_rank, use_loopback_alone

require_mpi()
use_loopback_alone()

FAULTY = Path(PROGRAM).parent / "validation/tests/faulty_deckhand"
LONG_WAVE = """solver = "wave"; speedup = { enabled = false; }; output = { every = 100; thermo_every = 5; };
    validate = { mode = "windows"; };
    wave = { cells = [21, 61]; spacing = 10; speed = 2000; absorbing = 0; steps = 400;
             sources = ( { position = [55, 300]; frequency = 15; } );
             receivers = ( { position = [0, 10]; to = [120, 590]; count = 9; } ); };"""


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return run_on_one_rank(tmp_path_factory.mktemp("alone"), "cpu")


@pytest.fixture(scope="module")
def long_wave(tmp_path_factory):
    return unbroken(tmp_path_factory.mktemp("long"), LONG_WAVE)


def descendants(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):  # a thread may just have ended
            found += map(int, children.read_text().split())
    return found + [deeper for child in found for deeper in descendants(child)]


def process_of_rank(pids, rank):
    wanted = f"OMPI_COMM_WORLD_RANK={rank}".encode()
    return next(pid for pid in pids if wanted in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"))


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(("ranks", "route"), [(2, "shared memory"), (3, "MPI"), (4, "shared memory")])
def test_every_solver_gives_the_bits_of_one_rank(alone, tmp_path, ranks, route):
    mpirun(ranks, "run", alone / "decks", "-o", tmp_path, "--backend=cpu", halos="host" if route == "MPI" else "")
    require_same_bits(alone, tmp_path, ranks, route)


def test_a_stopped_run_resumes_on_other_numbers_of_ranks(tmp_path, long_wave):
    arguments, job = run_arguments(tmp_path, deck=LONG_WAVE), tmp_path / "out/job"
    first = interrupt([*arguments, "--ranks=2"], job)
    deckhand(*arguments, "--ranks=3")
    assert 0 < first == summary_of(job)["resumed_from"] < 400
    deckhand("diff", job, long_wave)


@pytest.mark.parametrize(
    ("rank", "number", "cause"),
    [
        (1, signal.SIGKILL, r"a rank died: rank 1 (with PID [1-9]\d* )?on node .* signal 9"),
        (0, signal.SIGSTOP, r"rank 0 on \S+ gave no sign of life"),
    ],
)
def test_a_lost_rank_ends_the_job_which_then_resumes(tmp_path, long_wave, rank, number, cause):
    arguments, job = run_arguments(tmp_path, deck=LONG_WAVE), tmp_path / "out/job"
    patience = ["--set=limits.rank_seconds=2"] if number == signal.SIGSTOP else []
    with started(*arguments, "--ranks=2", EVERY_PAUSE, *patience) as driver:
        wait_until(lambda: checkpoint_steps(job))
        processes = descendants(driver.pid)
        os.kill(process_of_rank(processes, rank), number)
        assert driver.wait(20) == 3
    assert re.search(cause, summary_of(job)["reason"])
    assert not any(map(is_alive, processes))
    deckhand(*arguments)
    assert summary_of(job)["resumed_from"] > 0
    deckhand("diff", job, long_wave)


def test_a_killed_driver_leaves_no_rank(tmp_path):
    with started(
        *run_arguments(tmp_path, {"wave.steps": 1e6, "wave.dispersion_limit": 2}, deck=LONG_WAVE), "--ranks=2"
    ) as driver:
        wait_until((tmp_path / "out/job/partial.h5").exists)
        processes = descendants(driver.pid)
        driver.kill()
    assert len(processes) == 4
    wait_until(lambda: not any(map(is_alive, processes)), 20)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("STUCK_RANK", r"the ranks were stuck .* waiting for rank 1 on"),
        ("FAILING_RANK", r"rank 1 on \S+: it was told to fail"),
    ],
)
def test_a_rank_that_is_stuck_or_fails_is_named(tmp_path, fault, cause):
    arguments = run_arguments(tmp_path, {"limits.rank_seconds": 2}, deck=LONG_WAVE)
    start = time.monotonic()
    done = subprocess.run(
        [FAULTY, *arguments, "--ranks=2"], env={**os.environ, fault: "1"}, capture_output=True, check=False
    )
    assert (done.returncode, time.monotonic() - start < 30) == (3, True)
    assert re.search(cause, summary_of(tmp_path / "out/job")["reason"])


def test_patches_cover_the_seams(tmp_path):
    deck = QUIET + 'solver = "shallow_water"; shallow_water = { case = "swm"; cells = [101, 6001]; steps = 1; };'
    job = run_job(
        tmp_path,
        {"validate.mode": "patches", "output.fields": "[]", "checkpoint.at_end": "false"},
        "--ranks=3",
        deck=deck,
    )
    count = summary_of(job)["ranks"]["subdomains"]
    with h5py.File(job / "result.h5") as result:
        state = result["validation/states/0"]
        rows = set(state["sites"][:][state["is_core"][:] != 0] // 101)
    assert len(rows) < 6001 / 4
    assert all({6001 * k // count - 1, 6001 * k // count + 1} <= rows for k in range(1, count))


@pytest.mark.parametrize(
    ("deck", "options", "reason"),
    [
        (SMALL_MELT, [], "the md solver cannot be split"),
        (DECKS["cosmo"], ["--backend=reference"], "the reference back end has one rank"),
        (DECKS["cosmo"], ["--ranks=8"], "room for 7 slabs along z, not 8"),
        ('solver = "storm"; storm = { case = "dry_bubble"; };', [], "which a 2-D grid in x and z lacks"),
    ],
)
def test_what_cannot_be_split_is_refused_by_name(tmp_path, deck, options, reason):
    assert reason in deckhand(*run_arguments(tmp_path, deck=deck), "--ranks=2", *options, status=2).stderr


@long
def test_a_large_input_is_read_by_range_or_else_refused(tmp_path):
    """The file has too many values to be kept for the result."""
    with h5py.File(tmp_path / "c.h5", "w") as file:
        speeds = np.full((8200, 4100), 200, np.uint8)
        file.create_dataset("c", data=speeds)
    deck = """solver = "wave"; wave = { velocity = { file = "c.h5"; dataset = "c"; }; spacing = 1; absorbing = 0;
        steps = 1; initial = { noise = 1; }; };"""
    (tmp_path / "a.cfg").write_text(deck)
    with started("check", tmp_path / "a.cfg", "--backend=cpu", "--ranks=4") as check:
        _, status, usage = os.wait4(check.pid, 0)
    assert (status, usage.ru_maxrss * 1024 < speeds.size * 8 * 0.75) == (0, True)
    turned = deckhand(
        "check", tmp_path / "a.cfg", "--backend=cpu", "--ranks=4", "--set=wave.velocity.axes=xz", status=2
    )
    assert "cannot be split among ranks: c.h5 can only be read whole" in turned.stderr


def test_check_gives_each_ranks_memory_which_falls_with_their_number(tmp_path):
    (tmp_path / "a.cfg").write_text(DECKS["cosmo"].replace("[17, 11, 7]", "[512, 256, 400]"))
    whole = float(re.search(r"(\S+) GB of host", deckhand("check", tmp_path / "a.cfg", "--backend=cpu").stdout)[1])
    said = deckhand("check", tmp_path / "a.cfg", "--backend=cpu", "--ranks=7").stdout
    sizes = [float(size) / 1000 for size in re.findall(r"^  ranks? \d.*: (\S+) MB of host memory", said, re.MULTILINE)]
    assert sizes
    assert all(whole / 14 < size < whole / 7 for size in sizes)  # one process also keeps a copy of the state


@long
def test_a_job_that_is_too_large_names_the_ranks_that_fit(tmp_path):
    def check(*options, status):
        limit = lambda: resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))  # noqa: E731
        return deckhand("check", tmp_path / "a.cfg", "--backend=cpu", *options, status=status, preexec_fn=limit).stderr

    (tmp_path / "a.cfg").write_text(
        """solver = "wave"; output = { fields = []; }; checkpoint = { at_end = false; }; validate = { mode = "off"; };
           wave = { cells = [640, 640, 640]; spacing = 1; speed = 1; absorbing = 0; steps = 1;
                    sources = ( { position = [9, 9, 9]; frequency = 0.01; } ); };"""
    )
    assert "run it with --ranks 3 on as many such nodes" in check(status=2)
    check("--ranks=2", status=2)
    check("--ranks=3", status=0)


def test_another_librarys_launcher_is_detected(tmp_path, monkeypatch):
    """MPICH's mpirun sets the first two, and srun without PMIx the others."""
    arguments = run_arguments(tmp_path, deck=DECKS["cosmo"])
    for size, rank in (("PMI_SIZE", "PMI_RANK"), ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID")):
        with monkeypatch.context() as patch:
            patch.setenv(size, "2")
            patch.setenv(rank, "0")
            assert "sees each as a job of its own" in deckhand(*arguments, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_one_rank_needs_no_mpi_and_several_say_what_is_missing(tmp_path, monkeypatch):
    arguments = run_arguments(tmp_path, deck=QUIET + DECKS["cosmo"])
    monkeypatch.setenv("PATH", "/nonexistent")
    assert "mpirun is not on the PATH" in deckhand(*arguments, "--ranks=2", status=2).stderr
    monkeypatch.setenv("LD_DEBUG", "files")
    loaded = deckhand(*arguments, "--ranks=1").stderr
    assert "libhdf5" in loaded
    assert not re.search("libmpi|libnccl", loaded)


def test_a_sweep_over_ranks_gives_scaling_charts(tmp_path):
    wave = QUIET + LONG_WAVE[LONG_WAVE.index("wave = {") :].replace("400", "20") + 'solver = "wave";'
    (tmp_path / "strong.cfg").write_text(wave + 'sweep = ( { key = "ranks"; values = [1, 2]; } );')
    (tmp_path / "weak.cfg").write_text(
        wave + 'sweep = ( { keys = ["ranks", "wave.cells"]; values = ( (1, [21, 61]), (2, [21, 122]) ); } );'
    )
    deckhand("run", tmp_path, "-o", tmp_path / "out", "--backend=cpu")
    one, two = (summary_of(tmp_path / f"out/strong_ranks={ranks}")["phases"] for ranks in (1, 2))

    def points(name):
        (path,) = (tmp_path / "out").rglob(f"scaling.{name}.csv")
        with path.open() as file:
            return {(row[0], row[1]): float(row[2]) for row in list(csv.reader(file))[1:]}

    strong = points("strong.speedup")
    serial = sum(seconds for phase, seconds in one.items() if phase not in ("steps", "validation", "timing", "waiting"))
    assert strong["steps", "2"] == pytest.approx(one["steps"] / two["steps"], rel=1e-3)
    assert strong["Amdahl's limit", "2"] == pytest.approx(
        (serial + one["steps"]) / (serial + one["steps"] / 2), rel=1e-3
    )
    assert points("weak.efficiency")["steps", "1"] == 100
    assert 0 < points("weak.halos")["halos", "2"] <= 100
