"""Sweeps, workers, limits, status and summary.csv."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import EVERY_PAUSE, checkpoint_steps, csv_rows, deckhand, started, summary_of, wait_until, worker_in

TINY = 'solver = "cosmo"; speedup = { enabled = false; }; cosmo = { operation = "diffusion"; cells = [8, 8, 2]; };'
LIQUID = """solver = "md"; speedup = { enabled = false; }; validate = { mode = "windows"; };
            md = { atoms = { lattice = "fcc"; cells = [4, 4, 4]; density = 0.8442; temperature = 1; }; steps = 20; };"""
ENDLESS = LIQUID.replace("steps = 20", "steps = 1e9") + "output = { thermo_every = 1e6; };"


def batch(folder, **decks):
    """Writes the decks, and returns the arguments that run them into folder/out."""
    (folder / "decks").mkdir(exist_ok=True)
    for name, text in decks.items():
        (folder / "decks" / f"{name}.cfg").write_text(text)
    return ["run", folder / "decks", "-o", folder / "out", "--backend=cpu"]


def sweep(key, values):
    return f'sweep = ( {{ key = "{key}"; values = ({", ".join(map(str, values))}); }} );'


def statuses(folder):
    return {row["job"]: row["status"] for row in csv_rows(folder / "out")}


def test_entries_multiply_and_keys_move_together(tmp_path):
    deck = (
        LIQUID
        + """sweep = ( { key = "md.dt"; values = [0.0020, 4e-3]; },
        { keys = ["md.atoms.cells", "precision"]; values = ( ([4, 4, 5], "mixed"), ([5, 4, 4], "double") ); } );"""
    )
    deckhand(*batch(tmp_path, melt=deck))
    rows = csv_rows(tmp_path / "out")
    assert [(row["job"], row["md.dt"], row["md.atoms.cells"], row["precision"], row["status"]) for row in rows] == [
        ("melt_dt=0.002_cells=4x4x5_precision=mixed", "0.002", "[4, 4, 5]", "mixed", "passed"),
        ("melt_dt=0.002_cells=5x4x4_precision=double", "0.002", "[5, 4, 4]", "double", "passed"),
        ("melt_dt=0.004_cells=4x4x5_precision=mixed", "0.004", "[4, 4, 5]", "mixed", "passed"),
        ("melt_dt=0.004_cells=5x4x4_precision=double", "0.004", "[5, 4, 4]", "double", "passed"),
    ]
    resolved = (tmp_path / "out" / rows[2]["job"] / "deck.cfg").read_text()
    assert all(part in resolved for part in ("dt = 0.004;", "cells = [4, 4, 5];", 'precision = "mixed";'))
    assert "sweep" not in resolved

    output = deckhand(*batch(tmp_path, melt=deck.replace("0.0020, 4e-3", "0.001, 0.002"))).stdout
    assert "4 jobs: 2 to run, 2 finished already, 0 refused" in output
    assert [row["md.dt"] for row in csv_rows(tmp_path / "out")] == ["0.001", "0.001", "0.002", "0.002"]


def test_groups_list_items_and_names(tmp_path):
    deck = (
        LIQUID
        + """sweep = ( { key = "md.atoms.cells[2]"; values = [5]; },
        { key = "md.thermostat"; values = ( { temperature = 1; }, { temperature = 2; } ); names = ["cool", "hot"]; },
        { key = "md.atoms.temperature"; values = 1; }, { key = "md.thermostat.damping"; values = 0.5; } );"""
    )
    deckhand(*batch(tmp_path, a=deck))
    assert list(statuses(tmp_path)) == [f"a_cells.2=5_{name}_temperature=1_damping=0.5" for name in ("cool", "hot")]
    assert summary_of(tmp_path / "out/a_cells.2=5_hot_temperature=1_damping=0.5")["sites"] == 320


def test_odd_values_stay_inside_the_folder_and_never_become_formulas(tmp_path):
    names = [
        "../up",
        "a/b",
        "a_b",
        "a b",
        "=1+1",
        "@x",
        "-x",
        "+x",
        "\\t=x",
        " =x",
        "a;=x",
        "x" * 300,
        "x" * 301,
        "-1.5",
    ]
    deck = TINY + sweep("output.fields", [f'"{name}"' for name in names])
    deckhand(*batch(tmp_path, **{"=cmd": deck}), status=2)
    rows = csv_rows(tmp_path / "out")
    assert len({row["job"] for row in rows}) == len(names) == len(list((tmp_path / "out").glob("*/summary.json")))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["decks", "out"]
    cells = [part.strip() for row in rows for cell in row.values() for part in cell.split(";")]
    assert [cell for cell in cells if cell[:1] in set("=+-@")] == ["-1.5"]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ('{ key = "md.dtt"; values = [1]; }', "the nearest at that place is dt"),
        ('{ key = "md.dt"; values = []; }', "must be a list of values"),
        ('{ key = "md.dt"; value = [1]; }', 'did you mean "values"'),
        ("{ values = [1]; }", 'give "key"'),
        ('{ key = "md.dt"; values = [0.5, 5e-1]; }', "has dt=0.5 twice"),
        ('{ key = "md.dt"; values = [1]; }, { key = "md.dt"; values = [2]; }', "would undo the sweep of md.dt"),
        ('{ keys = ["md.dt", "md.steps"]; values = ([1, 2], [3]); }', "must be a list of 2 values"),
        ('{ key = "md.dt"; values = [1, 2]; names = ["a"]; }', "one name for each of the 2 values"),
        ('{ key = "md.dt"; values = [1]; }, { key = "md..dt "; values = [2]; }', "would undo the sweep of md.dt"),
        ('{ key = "md"; values = ({ steps = 1; }); }', "--set cannot fix it"),
        ('{ key = "sweep"; values = [1]; }', "cannot be swept"),
        ('{ key = "md.skin"; values = [1]; }', "--set cannot fix it"),
        (
            ",".join(f'{{ key = "md.{key}"; values = {list(range(1, 48))}; }}' for key in ("dt", "steps", "lanes")),
            "makes 103823 jobs",
        ),
    ],
)
def test_a_faulty_sweep_is_one_refused_job(tmp_path, entries, message):
    arguments = batch(tmp_path, bad=LIQUID + f"\nsweep = ( {entries} );")
    errors = deckhand(*arguments, "--set=md.skin=0.3", status=2).stderr
    assert re.search(rf"bad.cfg:3: sweep.*{re.escape(message)}", errors), errors
    assert statuses(tmp_path) == {"bad": "error"}


def test_too_many_jobs_in_all_are_refused_at_once(tmp_path):
    deck = TINY + f'sweep = ( {{ key = "cosmo.steps"; values = {list(range(300))}; }}, '
    deck += f'{{ key = "validate.seed"; values = {list(range(200))}; }} );'
    assert "over 100000 jobs" in deckhand(*batch(tmp_path, a=deck, b=deck), status=2).stderr
    assert not (tmp_path / "out").exists()


def test_bad_jobs_are_reported_before_the_first_starts(tmp_path):
    arguments = batch(tmp_path, a=ENDLESS, y=LIQUID + sweep("md.atoms.cells[0]", [5, 9e8]), z="solver = 1;")
    assert "no job was run" in deckhand(*arguments, "--strict", status=2).stderr
    assert list(statuses(tmp_path).values()) == ["unfinished", "unfinished", "error", "error"]
    assert not (tmp_path / "out/a").exists()
    with started(*arguments) as process:
        assert any("y_cells.0=900000000: " in line for line in process.stderr)
        assert any("z.cfg:1" in line for line in process.stderr)
        worker_in(tmp_path / "out/a", process)


def test_decks_with_one_name_get_folders_of_their_own(tmp_path):
    decks = [tmp_path / folder / "run.cfg" for folder in ("cold", "hot", "x/same", "y/same")]
    for steps, deck in enumerate(decks, 1):
        deck.parent.mkdir(parents=True)
        deck.write_text(TINY.replace("cells", f"steps = {steps}; cells"))
    deckhand("run", *decks, decks[0], "-o", tmp_path / "out", "--backend=cpu")
    rows = csv_rows(tmp_path / "out")
    assert [(row["job"].split("~")[0], row["steps"]) for row in rows] == [
        ("run@cold", "1"),
        ("run@hot", "2"),
        ("run@same", "3"),
        ("run@same", "4"),
    ]
    assert "4 finished already" in deckhand("run", *reversed(decks), "-o", tmp_path / "out", "--backend=cpu").stdout


@pytest.mark.parametrize(
    ("number", "reason"), [(signal.SIGSEGV, "Segmentation fault"), (signal.SIGKILL, "memory runs out")]
)
def test_a_worker_that_dies_costs_only_its_job(tmp_path, number, reason):
    with started(*batch(tmp_path, a=ENDLESS, b=TINY)) as process:
        os.kill(worker_in(tmp_path / "out/a", process), number)
        assert process.wait(60) == 3
    assert statuses(tmp_path) == {"a": "error", "b": "passed"}
    assert reason in summary_of(tmp_path / "out/a")["reason"]
    output = deckhand("status", tmp_path / "out", status=3).stdout
    assert reason in output
    assert "1 done, 0 running, 1 failed" in output


def test_workers_die_with_their_driver_and_so_do_their_locks(tmp_path):
    with started(*batch(tmp_path, a=TINY, b=ENDLESS, c=TINY)) as process:
        worker_in(tmp_path / "out/b", process)
        wait_until(lambda: statuses(tmp_path)["a"] == "passed")
        process.kill()
        process.communicate(timeout=10)  # the worker holds this pipe too
    assert statuses(tmp_path) == {"a": "passed", "b": "unfinished", "c": "unfinished"}
    assert (
        "1 done, 0 running, 0 failed, 1 interrupted, 1 waiting" in deckhand("status", tmp_path / "out", status=4).stdout
    )
    deckhand(*batch(tmp_path, b=TINY))


def test_an_old_success_does_not_stand_for_a_job_that_is_still_to_run(tmp_path):
    deckhand(*batch(tmp_path, a=TINY, b=TINY))
    with started(*batch(tmp_path, a=ENDLESS, b=LIQUID)) as process:
        worker_in(tmp_path / "out/a", process)
        process.terminate()
        assert process.wait(60) == 4
    assert statuses(tmp_path) == {"a": "interrupted", "b": "unfinished"}
    deckhand(*batch(tmp_path, a=TINY, b=TINY))
    assert statuses(tmp_path) == {"a": "passed", "b": "passed"}
    (tmp_path / "out/b/result.h5").unlink()
    assert "result.h5 is missing" in deckhand("status", tmp_path / "out", status=3).stdout


def test_a_time_limit_stops_one_job_at_a_checkpoint(tmp_path):
    arguments = batch(tmp_path, a=ENDLESS + "limits = { minutes = 0.01; retries = 3; };", b=TINY)
    assert "reached limits.minutes" in deckhand(*arguments, status=4).stderr
    assert statuses(tmp_path) == {"a": "interrupted", "b": "passed"}
    first = checkpoint_steps(tmp_path / "out/a")
    deckhand(*arguments, status=4)
    assert checkpoint_steps(tmp_path / "out/a")[0] == first[0] > 0


@pytest.mark.parametrize("retries", [0, 1])
def test_the_watchdog_kills_a_stalled_job_and_a_retry_resumes_it(tmp_path, retries):
    deck = (
        LIQUID.replace("20", "600")
        + f"output = {{ thermo_every = 2; }}; limits = {{ stall_minutes = 0.04; retries = {retries}; }};"
    )
    job = tmp_path / "out/a"
    with started(*batch(tmp_path, a=deck, b=TINY), EVERY_PAUSE) as process:
        wait_until(lambda: checkpoint_steps(job))
        os.kill(worker_in(job, process), signal.SIGSTOP)
        assert process.wait(120) == (0 if retries else 3)
    assert statuses(tmp_path) == {"a": "passed" if retries else "error", "b": "passed"}
    assert "without progress" in (job / "run.log").read_text()
    assert ("resuming" in (job / "run.log").read_text()) == bool(retries)


def test_retries_end(tmp_path):
    errors = deckhand(*batch(tmp_path, a=LIQUID), "--set=md.dt=0.2", "--set=limits.retries=2", status=3).stderr
    assert (errors.count("blew up"), errors.count("retry")) == (3, 2)


def test_status_shows_progress_and_time_left(tmp_path):
    with started(*batch(tmp_path, a=TINY, b=ENDLESS + sweep("md.atoms.seed", [1, 2, 3])), "--jobs=2") as process:

        def showing_two():
            output = deckhand("status", tmp_path / "out").stdout
            return output if output.count(" of 1000000000 (0%)") == 2 else None

        worker_in(tmp_path / "out/b_seed=2", process)
        output = wait_until(showing_two)
        assert "1 done, 2 running, 0 failed, 0 interrupted, 1 waiting" in output
        assert re.search(r"\nAbout \d+ h \d+ min left.\n", output)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 4
    assert list(statuses(tmp_path).values()) == ["passed", "interrupted", "interrupted", "unfinished"]
    assert "holds no jobs" in deckhand("status", tmp_path / "decks", status=2).stderr


def test_two_batches_share_a_folder_and_run_each_job_once(tmp_path):
    arguments = batch(tmp_path, both=TINY + sweep("cosmo.steps", range(40)))
    (tmp_path / "own.cfg").write_text(LIQUID + sweep("md.steps", [1, 2]))
    with started(*arguments) as one, started(*arguments, tmp_path / "own.cfg") as other:
        assert (one.wait(120), other.wait(120)) == (0, 0)
    assert list(statuses(tmp_path).values()) == ["passed"] * 42
    assert not list((tmp_path / "out").glob("*/previous"))


def processor_ticks(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15]))


def test_other_jobs_pause_for_a_timing(tmp_path):
    def is_timing():
        return "timing the cpu back end" in deckhand("status", tmp_path / "out").stdout

    timed = LIQUID.replace("enabled = false", "seconds = 120")  # so that it lasts until the signal ends it
    with started(*batch(tmp_path, a=ENDLESS, b=timed), "--jobs=2") as process:
        neighbour = worker_in(tmp_path / "out/a", process)
        wait_until(is_timing)
        before = processor_ticks(neighbour)
        time.sleep(1)
        assert processor_ticks(neighbour) - before <= 3
        assert is_timing()
        os.kill(worker_in(tmp_path / "out/b", process), signal.SIGTERM)
        wait_until(lambda: processor_ticks(neighbour) - before > 30)
    assert summary_of(tmp_path / "out/b")["status"] == "passed"


def test_a_timing_on_a_busy_or_partial_cpu_is_flagged(tmp_path):
    arguments = batch(tmp_path, a=TINY.replace("enabled = false", "seconds = 0.4"))
    core = {min(os.sched_getaffinity(0))}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            os.sched_setaffinity(rival.pid, core)
            output = deckhand(*arguments, preexec_fn=lambda: os.sched_setaffinity(0, core)).stdout
        finally:
            rival.kill()
    assert "* The timing is flagged" in output
    flags = csv_rows(tmp_path / "out")[0]["timing_flags"]
    assert "busy CPU" in flags
    assert ("part of the CPU" in flags) == (os.cpu_count() > 1)
    assert "ceilings were not measured: the machine is busy" in (tmp_path / "out/a/run.log").read_text()


def test_the_folder_of_an_earlier_release_is_listed(tmp_path):
    deckhand(*batch(tmp_path, a=TINY))
    (tmp_path / "out/.deckhand/jobs.json").unlink()
    assert "1 done" in deckhand("status", tmp_path / "out").stdout


def test_a_job_keeps_its_folder_when_a_namesake_comes_or_goes(tmp_path):
    cold, hot = decks = [tmp_path / folder / "run.cfg" for folder in ("cold", "hot")]
    for deck in decks:
        deck.parent.mkdir()
        deck.write_text(TINY)
    options = ["-o", tmp_path / "out", "--backend=cpu"]
    deckhand("run", cold, *options)
    assert "1 to run, 1 finished already" in deckhand("run", hot, cold, *options).stdout
    assert "finished already in " + str(tmp_path / "out/run@hot") in deckhand("run", hot, *options).stdout
    assert statuses(tmp_path) == {"run": "passed", "run@hot": "passed"}


def test_a_trial_or_a_typo_leaves_the_rows_of_a_sweep(tmp_path):
    arguments = batch(tmp_path, a=LIQUID + sweep("md.steps", [1, 2]))
    rows = {"a_steps=1": "passed", "a_steps=2": "passed"}
    deckhand(*arguments)
    deckhand(*arguments, "--set=sweep=()")
    assert statuses(tmp_path) == {**rows, "a": "passed"}
    deckhand(*batch(tmp_path, a=LIQUID + sweep("md.stepz", [1, 2])), status=2)
    assert statuses(tmp_path) == {**rows, "a": "error"}
    deckhand(*batch(tmp_path, a=LIQUID + sweep("md.steps", [1])))
    assert statuses(tmp_path) == {"a_steps=1": "passed"}


@pytest.mark.parametrize(("rival", "status"), [("md.dt=0.001", "unfinished"), ("md.dtt=1", "passed")])
def test_a_row_is_not_settled_by_another_command(tmp_path, rival, status):
    arguments = batch(tmp_path, a=LIQUID.replace("steps = 20", "steps = 500"))
    with started(*arguments, EVERY_PAUSE) as driver:
        worker = worker_in(tmp_path / "out/a", driver)
        os.kill(worker, signal.SIGSTOP)
        deckhand(*arguments, f"--set={rival}", status=2)
        os.kill(worker, signal.SIGCONT)
        assert driver.wait(60) == 0
    assert statuses(tmp_path) == {"a": status}


def test_a_command_that_runs_nothing_unsettles_nothing(tmp_path, monkeypatch):
    arguments = batch(tmp_path, a=TINY)
    deckhand(*arguments)
    (tmp_path / "sbatch").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "sbatch").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "did not take" in deckhand("submit", *arguments[1:], "--force", "--", "--wait", status=2).stderr
    assert statuses(tmp_path) == {"a": "passed"}
    deckhand(*batch(tmp_path, bad=TINY + "oops = 1;"), "--force", "--strict", status=2)
    assert statuses(tmp_path) == {"a": "passed", "bad": "error"}


def test_a_time_limit_that_allows_no_progress_is_an_error(tmp_path):
    arguments = batch(tmp_path, a=LIQUID.replace("steps = 20", "steps = 2000").replace('"windows"', '"full"'))
    with started(*arguments, "--set=checkpoint.minutes=1e-4") as driver:
        wait_until(lambda: 2000 in checkpoint_steps(tmp_path / "out/a"))
        driver.terminate()
        assert driver.wait(60) == 4
    assert "give it more time" in deckhand(*arguments, "--set=limits.minutes=1e-4", status=3).stderr
    assert "resuming from step 2000" in deckhand(*arguments).stdout


def test_a_time_limit_during_the_timing_costs_only_the_speedup(tmp_path):
    settings = ["--set=speedup.enabled=true", "--set=speedup.seconds=60", "--set=limits.minutes=0.03"]
    deckhand(*batch(tmp_path, a=TINY), *settings)
    assert summary_of(tmp_path / "out/a")["rates"]["cpu_all_cores"]["reason"] == "interrupted"
