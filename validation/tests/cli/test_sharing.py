"""Jobs that run as threads of one shared worker. Here that is the cpu back end's; test_sharing_gpu.py has the GPU's."""

import contextlib
import ctypes
import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    EVERY_PAUSE,
    PROGRAM,
    checkpoint_steps,
    csv_rows,
    deckhand,
    started,
    summary_of,
    wait_until,
    worker_in,
)
from steppers import STEPPERS, deck_of

ONE_SHOT = {
    "convolution": 'input = { seed = 1; shape = [70, 90]; }; kernel = { builtin = "random"; shape = [5, 7]; };',
    "reduction": "input = { seed = 1; shape = [9001]; };",
}
REPLICAS = """
solver = "md";
speedup = { enabled = false; };
output = { thermo_every = 10; };
validate = { mode = "windows"; };
sweep = ( { key = "md.atoms.seed"; values = [1, 2, 3]; names = ["a", "b", "c"]; } );
md = { atoms = { lattice = "fcc"; cells = [3, 3, 3]; density = 0.8442; temperature = 1.44; }; steps = 1500; };
"""
NAMES = ["melt_a", "melt_b", "melt_c"]


@pytest.fixture(scope="module")
def backend():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DECKHAND_SHARED_WORKER", "1")
        yield "cpu"


def checksums(job):
    found = {}
    with h5py.File(job / "result.h5") as result:
        result["checksums"].visititems(
            lambda name, item: found.update({name: item[:].tolist()}) if isinstance(item, h5py.Dataset) else None
        )
    assert found
    return {name: sums for name, sums in found.items() if not name.startswith(("provenance", "validation"))}


def replicas(folder, backend, *extra, deck=REPLICAS):
    (folder / "melt.cfg").write_text(deck)
    return ["run", folder / "melt.cfg", "-o", folder / "out", "--backend", backend, "--threads=1", *extra]


@pytest.fixture(scope="module")
def alone(tmp_path_factory, backend):
    folder = tmp_path_factory.mktemp("alone")
    deckhand(*replicas(folder, backend, "--jobs=1"))
    return [checksums(folder / "out" / name) for name in NAMES]


@contextlib.contextmanager
def under_way(folder, backend, **options):
    """Gives the driver and the one worker of all three jobs. A checkpoint at every pause keeps them busy."""
    with started(*replicas(folder, backend), EVERY_PAUSE, **options) as driver:
        wait_until(lambda: all(max(checkpoint_steps(folder / "out" / name), default=0) > 20 for name in NAMES))
        (worker,) = {worker_in(folder / "out" / name, driver) for name in NAMES}
        yield driver, worker


def signal_thread(process, thread, number):
    assert ctypes.CDLL(None).tgkill(process, thread, number) == 0


def thread_of(name, worker):
    """The job's helper threads inherit its name, and come later."""
    tasks = Path(f"/proc/{worker}/task").iterdir()
    return min(int(task.name) for task in tasks if (task / "comm").read_text().strip() == name)


def assert_carried_on(folder, alone, names=NAMES):
    for name in names:
        summary = summary_of(folder / "out" / name)
        assert (summary["status"], summary["resumed_from"] > 0) == ("passed", True)
        assert checksums(folder / "out" / name) == alone[NAMES.index(name)]


def test_every_solver_has_the_bits_that_it_has_alone(tmp_path, backend):
    decks = {name: deck_of(name, 30) for name in STEPPERS}
    for name, keys in ONE_SHOT.items():
        decks[name] = f'solver = "{name}"; speedup = {{ enabled = false; }}; {name} = {{ {keys} }};'
    for name, deck in decks.items():
        (tmp_path / f"{name}.cfg").write_text(deck)
    run = ["run", tmp_path, "--backend", backend, "--threads=1"]
    deckhand(*run, "-o", tmp_path / "alone", "--jobs=1", "--set=validate.mode=off")
    assert f"[{len(decks)}/{len(decks)}]" in deckhand(*run, "-o", tmp_path / "shared").stdout
    for name in decks:
        job = tmp_path / "shared" / name
        assert checksums(job) == checksums(tmp_path / "alone" / name), name
        assert summary_of(job)["status"] == "passed"
        assert [other for other in decks if f"/{other}.cfg" in (job / "run.log").read_text()] == [name]


def test_a_killed_worker_costs_each_job_a_restart_and_no_retry(tmp_path, backend, alone):
    with under_way(tmp_path, backend) as (driver, worker):
        os.kill(worker, signal.SIGKILL)
        said = driver.communicate(timeout=120)[1]
        assert driver.returncode == 0, said
    assert said.count("it starts again from its last checkpoint, as the worker that it shared was lost") == 3
    assert_carried_on(tmp_path, alone)


def test_a_job_that_crashes_is_blamed_only_once_it_has_crashed_alone(tmp_path, backend, alone):
    culprit = tmp_path / "out/melt_b"
    with under_way(tmp_path, backend) as (driver, worker):
        signal_thread(worker, thread_of("melt_b", worker), signal.SIGSEGV)
        said = [driver.stderr.readline() for _ in NAMES]
        assert [", alone" in line for line in sorted(said)] == [False, True, False]
        reached = checkpoint_steps(culprit)[-1]
        wait_until(lambda: max(checkpoint_steps(culprit), default=0) > reached)
        worker = worker_in(culprit, driver)
        signal_thread(worker, thread_of("melt_b", worker), signal.SIGSEGV)
        assert driver.wait(120) == 3
    assert "died of signal 11" in summary_of(culprit)["reason"]
    assert_carried_on(tmp_path, alone, ["melt_a", "melt_c"])


@pytest.mark.parametrize("is_to_group", [False, True])
def test_a_signal_stops_every_job_at_a_checkpoint(tmp_path, backend, alone, is_to_group):
    with under_way(tmp_path, backend) as (driver, worker):
        os.killpg(driver.pid, signal.SIGINT) if is_to_group else driver.terminate()
        assert driver.wait(60) == 4
    assert not Path(f"/proc/{worker}").exists()
    assert [row["status"] for row in csv_rows(tmp_path / "out")] == ["interrupted"] * 3
    deckhand(*replicas(tmp_path, backend))
    assert_carried_on(tmp_path, alone)


def test_a_time_limit_or_a_blow_up_ends_only_its_own_job(tmp_path, backend, alone):
    sweep = """{ keys = ["md.atoms.seed", "md.steps", "limits.minutes", "md.dt"]; names = ["a", "b", "c"];
                 values = ( (1, 1500, 9.0, 0.005), (2, 10000000, 0.01, 0.005), (3, 1500, 9.0, 0.3) ); }"""
    deck = REPLICAS.replace('{ key = "md.atoms.seed"; values = [1, 2, 3]; names = ["a", "b", "c"]; }', sweep)
    said = deckhand(*replicas(tmp_path, backend, deck=deck), status=4).stderr
    assert [row["status"] for row in csv_rows(tmp_path / "out")] == ["passed", "interrupted", "error"]
    assert "starts again" not in said
    assert checksums(tmp_path / "out/melt_a") == alone[0]


def test_jobs_that_read_one_result_wait_for_it_and_then_run_together(tmp_path, backend):
    (tmp_path / "first.cfg").write_text(deck_of("nve", 20))
    start = 'lattice = "fcc"; cells = [3, 3, 3]; density = 0.8442;'
    deck = REPLICAS.replace(start, 'file = "out/first/result.h5";').replace("1500", "20")
    said = deckhand(*replicas(tmp_path, backend, tmp_path / "first.cfg", deck=deck)).stdout
    assert [row["status"] for row in csv_rows(tmp_path / "out")] == ["passed"] * 4
    assert ["first.cfg: md" in said, "melt_a): md" in said, "[4/4] melt_" in said] == [True, False, True]


def test_more_jobs_than_run_at_once_each_read_their_own_netcdf_file(tmp_path, backend):
    netcdf_file = pytest.importorskip("scipy.io").netcdf_file
    count, length = 36, 500
    for k in range(count):
        with netcdf_file(tmp_path / f"{k}.nc", "w") as file:
            file.createDimension("x", length + k)
            for name in ["a", *(f"other{n}" for n in range(100))]:  # a long header keeps the library busy
                file.createVariable(name, "d", ["x"])[:] = np.arange(length + k)
    files = ", ".join(f'"{k}.nc"' for k in range(count))
    deck = f"""solver = "convolution"; speedup = {{ enabled = false; }};
               sweep = ( {{ key = "convolution.input.file"; values = [{files}]; }} );
               convolution = {{ input = {{ file = "0.nc"; dataset = "a"; }}; kernel = {{ file = "kernel.npy"; }};
                                method = "fft"; }};"""
    np.save(tmp_path / "kernel.npy", [0.0, 2.0, 0.0])
    assert deckhand(*replicas(tmp_path, backend, deck=deck)).stderr == ""
    for k in range(count):
        with h5py.File(tmp_path / f"out/melt_file={k}.nc/result.h5") as result:
            assert result["result"][:] == pytest.approx(2 * np.arange(length + k), abs=1e-2)


def test_jobs_are_timed_in_turn_on_a_file_system_without_locks(tmp_path, backend, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(Path(PROGRAM).parent / "validation/tests/libno_locks.so"))
    deck = REPLICAS.replace("enabled = false;", "seconds = 0.02;").replace("1500", "20")
    deckhand(*replicas(tmp_path, backend, deck=deck))
    phases = [summary_of(tmp_path / "out" / name)["phases"] for name in NAMES]
    assert max(job["waiting"] for job in phases) > 0.5 * min(job["timing"] for job in phases)
