"""The commands, their exit statuses, and what they leave in a job's folder."""

import contextlib
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    PROGRAM,
    ROOT,
    SMALL_MELT,
    SOLVERS,
    TRAJECTORY,
    deckhand,
    run_arguments,
    run_job,
    started,
    summary_of,
)

ENDLESS = {"md.steps": "1e9", "output.every": 0, "output.thermo_every": 1000000}


def last_step(path):
    with h5py.File(path) as result:
        return result[f"{TRAJECTORY}/position/step"][-1]


def test_a_job_writes_its_files(tmp_path):
    job = run_job(
        tmp_path, {"speedup.enabled": "true", "speedup.seconds": 0.02, "speedup.thorough": "true", "precision": "mixed"}
    )
    names = sorted(path.name for path in job.iterdir())
    assert names == [".lock", "deck.cfg", "restart.ckpt", "result.h5", "run.log", "summary.json"]
    summary = summary_of(job)
    assert [summary[key] for key in ("status", "solver", "backend", "precision")] == ["passed", "md", "cpu", "mixed"]
    assert summary["speedup"] is None
    rates = summary["rates"]
    assert rates["gpu"] is None
    assert rates["reference_one_core"]["rate"] > 0
    baseline = rates["cpu_all_cores"]
    assert baseline["interval"][0] <= baseline["rate"] <= baseline["interval"][1]
    assert baseline["rate"] == max(trial["rate"] for trial in baseline["tried"]) >= rates["cpu_one_core"]["rate"]
    assert summary["validation"]["mode"] == "full"
    assert all(check["passed"] and check["coverage"] == 1 for check in summary["validation"]["checks"])
    with h5py.File(job / "result.h5") as result:
        assert result.attrs["format_version"] == 1
        assert result["/provenance/deck"][:].tobytes() == (job / "deck.cfg").read_bytes()
        assert {"commit", "compiler", "libraries", "cpu", "gpu"} <= set(result["/provenance"].attrs)


def test_the_resolved_deck_runs_to_the_same_bits_from_anywhere(tmp_path):
    job = run_job(tmp_path)
    deckhand("run", job / "deck.cfg", "-o", "again", "--backend=cpu", "--threads=1", cwd=tmp_path)
    assert "identical" in deckhand("diff", job / "result.h5", tmp_path / "again/deck/result.h5").stdout


def test_diff_names_what_differs(tmp_path):
    first = shutil.copy(run_job(tmp_path) / "result.h5", tmp_path / "first.h5")
    second = run_job(tmp_path, backend="reference") / "result.h5"
    assert f"{TRAJECTORY}/force/value: " in deckhand("diff", first, second, status=1).stdout
    close = deckhand("diff", first, second, "--tolerance=1e-9", status=1).stdout
    assert TRAJECTORY + "/force" not in close
    fewer = run_job(tmp_path, {"output.fields": "position"}) / "result.h5"
    assert "velocity/value: only in the first file" in deckhand("diff", first, fewer, status=1).stdout


def test_a_finished_job_is_skipped_and_no_result_is_ever_lost(tmp_path):
    job = run_job(tmp_path)
    written = (job / "result.h5").stat().st_mtime_ns
    assert "finished already" in deckhand(*run_arguments(tmp_path, deck=SMALL_MELT + "# a comment")).stdout
    assert (job / "result.h5").stat().st_mtime_ns == written

    run_job(tmp_path, {"md.steps": 61})
    run_job(tmp_path, {"md.steps": 61}, "--force")
    run_job(tmp_path, {"md.steps": 62})
    folders = ["previous/1", "previous/2", "previous", "."]
    assert [last_step(job / folder / "result.h5") for folder in folders] == [60, 61, 61, 62]
    assert [summary_of(job / folder)["steps"] for folder in folders] == [60, 61, 61, 62]


def test_a_changed_input_or_back_end_runs_again(tmp_path):
    deck = 'solver = "md"; md = { atoms = { file = "pair.xyz"; box = [9, 9, 9]; }; steps = 0; };'
    for x, backend, is_skipped in [
        (1.1, "cpu", False),
        (1.1, "cpu", True),
        (1.2, "cpu", False),
        (1.2, "reference", False),
    ]:
        (tmp_path / "pair.xyz").write_text(f"2\n\nAr 0 0 0\nAr {x} 0 0\n")
        assert (
            "finished already" in deckhand(*run_arguments(tmp_path, deck=deck, backend=backend)).stdout
        ) == is_skipped


@pytest.mark.parametrize(
    ("settings", "status", "reason"),
    [({"md.dt": 0.2}, 3, "blew up at step 2: atom "), ({"md.dt": -1}, 2, "md.dt: must be")],
)
def test_a_failure_is_recorded_and_spares_the_old_result(tmp_path, settings, status, reason):
    job = run_job(tmp_path)
    old = (job / "result.h5").read_bytes()
    errors = deckhand(*run_arguments(tmp_path, settings), status=status).stderr
    assert "job.cfg" in errors
    assert reason in errors
    assert summary_of(job)["status"] == "error"
    assert reason in summary_of(job)["reason"]
    assert (job / "result.h5").read_bytes() == old
    assert "finished already" in deckhand(*run_arguments(tmp_path)).stdout
    assert summary_of(job)["status"] == "passed"


def test_a_refusal_deletes_nothing(tmp_path):
    job = run_job(tmp_path, {"md.dt": 0.2}, status=3)
    run_job(tmp_path, {"md.stpes": 1}, status=2)
    assert {"partial.h5", "deck.cfg"} <= {path.name for path in job.iterdir()}
    assert "blew up" in (job / "run.log").read_text()

    (job / "deck.cfg").write_text(SMALL_MELT)
    assert "which it reads" in deckhand(*run_arguments(tmp_path, deck='@include "out/job/deck.cfg"'), status=2).stderr
    assert (job / "deck.cfg").read_text() == SMALL_MELT


def test_a_failed_write_is_an_error_and_never_a_result(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    errors = deckhand(*run_arguments(tmp_path), status=3, preexec_fn=limit_files).stderr
    assert "File too large" in errors
    assert not (tmp_path / "out/job/result.h5").exists()


@pytest.mark.parametrize(
    ("settings", "resource_name"),
    [
        ({"md.atoms.cells": "[9000, 9000, 9000]"}, "host memory"),
        ({"md.atoms.cells": "[100, 100, 100]", "md.pair.cutoff": 80, "output.fields": "none"}, "host memory"),
        ({"md.steps": "1e13", "output.every": 1}, "disk space"),
    ],
)
def test_a_job_that_is_too_large_is_refused_with_bytes(tmp_path, settings, resource_name):
    errors = deckhand(*run_arguments(tmp_path, settings), status=2).stderr
    assert f"not enough {resource_name}: " in errors
    assert "needed" in errors
    assert "free" in errors


def test_without_a_gpu_auto_says_why_and_gpu_is_an_error(tmp_path):
    output = deckhand(*run_arguments(tmp_path, backend="auto"), hide_gpu=True).stdout
    assert output.startswith("Using the cpu back end: ")
    assert "cannot use the GPU" in deckhand(*run_arguments(tmp_path, backend="gpu"), status=2, hide_gpu=True).stderr
    assert summary_of(tmp_path / "out/job")["backend"] == "cpu"


def test_a_folder_runs_every_deck_and_reports_the_worst(tmp_path):
    (tmp_path / "a bad.cfg").write_text("solver = 1;")
    (tmp_path / "good.cfg").write_text(SMALL_MELT)
    table = deckhand("run", tmp_path, "-o", tmp_path / "out", "--backend=cpu", status=2).stdout.splitlines()
    assert table[-4].split()[:3] == ["a", "bad", "error"]
    assert table[-3].split()[:2] == ["good", "passed"]


@pytest.mark.parametrize(
    ("patterns", "settings"),
    [
        (
            [
                *(f"{solver}/*" for solver in SOLVERS),
                "published/[afhlmw]*",
                "benchmarks/conv-2d-1025",
            ],
            [],
        ),
        # At full size the benchmarks need more memory than a laptop has.
        (["showcase/bubbles", "showcase/jet", "showcase/deconvolution", "showcase/seismic-shot"], []),
        (["benchmarks/lj-*", "showcase/melt"], ["--set=md.atoms.cells=[6, 6, 6]"]),
        (["benchmarks/cosmo-*"], ["--set=cosmo.cells=[6, 6, 6]"]),
        (["benchmarks/atmosphere-*"], ["--set=atmosphere.cells=[6, 6]"]),
        (["benchmarks/shallow-*"], ["--set=shallow_water.cells=[6, 6]"]),
        (["benchmarks/wave-*"], ["--set=wave.cells=[6, 6, 6]"]),
    ],
)
def test_check_accepts_the_shipped_decks_and_runs_nothing(tmp_path, patterns, settings):
    decks = [deck for pattern in patterns for deck in (ROOT / "inputs").glob(pattern + ".cfg")]
    output = deckhand("check", *decks, *settings, "--backend=cpu", cwd=tmp_path).stdout
    assert output.count("of host memory") == output.count("validation: ") >= len(decks)
    assert all(str(deck) in output for deck in decks)
    assert not list(tmp_path.iterdir())


def test_set_reaches_lists_and_makes_groups(tmp_path):
    settings = {
        "md.pair.coefficients": "({ types = [1, 1]; epsilon = 1; sigma = 1; })",
        "md.pair.coefficients[0].epsilon": 0.75,
        "md.thermostat.style": "langevin",
        "md.thermostat.temperature": 2,
    }
    deck = (run_job(tmp_path, settings) / "deck.cfg").read_text()
    assert "epsilon = 0.75;" in deck
    assert 'style = "langevin";' in deck


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a command"),
        (["fly"], 'no command "fly"'),
        (["run"], "deckhand run DECK"),
        (["run", "absent.cfg"], "absent.cfg: cannot read"),
        (["run", ROOT / "inputs/md/argon.data"], "does not look like a deck"),
        (["run", "a.cfg", "--jobs=0"], "--jobs takes an integer"),
        (["status"], "cannot list outputs"),
        (["run", "a.cfg", "--threads=0"], "--threads takes an integer"),
        (["run", "a.cfg", "--backend=tpu"], "--backend takes"),
        (["run", "a.cfg", "--frobnicate"], "unknown option --frobnicate"),
        (["check", ROOT / "inputs/md/lj-melt.cfg", "--set", "md.stpes=1"], 'did you mean "steps"'),
        (["check", ROOT / "inputs/md/lj-melt.cfg", "--set", "md.steps"], "--set key=value"),
        (["validate", "a.h5", "--force"], "--force does not apply"),
        (["validate", ROOT / "CMakeLists.txt"], "cannot open the HDF5 file"),
        (["explain", "weather"], 'no solver "weather"'),
    ],
)
def test_bad_usage_is_refused(tmp_path, arguments, message):
    assert message in deckhand(*arguments, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_help_version_and_explain():
    assert "deckhand validate RESULT.h5" in deckhand("--help").stdout
    assert deckhand("--version").stdout.startswith("deckhand 0.")
    assert "md.pair.coefficients[].sigma" in deckhand("explain", "md").stdout
    assert deckhand("explain", "--markdown").stdout == (ROOT / "docs/deck-reference.md").read_text()


def test_a_signal_during_timing_keeps_the_result(tmp_path):
    arguments = run_arguments(tmp_path, {"speedup.enabled": "true", "speedup.seconds": 20})
    with subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.PIPE, text=True) as process:
        assert any("validation passed" in line for line in process.stdout)
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 4
    assert "finished already" in deckhand(*arguments).stdout


def test_a_terminal_shows_each_activity_however_soon_it_follows_another(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    # Under a budget, which rates are timed depends on the machine's load.
    timed = {"speedup.enabled": "true", "speedup.seconds": 0.001, "speedup.thorough": "true"}
    with started(*run_arguments(tmp_path, timed), stdout=terminal):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while part := os.read(screen, 4096):
                shown += part
    os.close(screen)
    activities = re.findall(r"\r  (validating(?! \()|timing the \w+)", shown.decode())
    # One core is timed on its own only if the search for the best thread count stopped short of it.
    assert list(dict.fromkeys(activities)) == ["validating", "timing the cpu", "timing the reference"]


def test_a_terminal_shows_progress_and_a_signal_stops_the_job(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with subprocess.Popen([PROGRAM, *run_arguments(tmp_path, ENDLESS)], stdout=terminal, stderr=terminal) as process:
        try:
            shown, deadline = b"", time.monotonic() + 60
            while b" left" not in shown and time.monotonic() < deadline:
                shown += os.read(screen, 4096)
            assert b"\r  step " in shown
            assert b"atom-steps/s" in shown
            assert "another deckhand is running" in deckhand(*run_arguments(tmp_path), status=2).stderr
            for _ in range(2):  # as `timeout` does
                process.send_signal(signal.SIGTERM)
                time.sleep(0.001)
            assert process.wait(60) == 4
        finally:
            process.kill()
    job = tmp_path / "out/job"
    assert summary_of(job)["status"] == "interrupted"
    assert "did not finish" in deckhand("validate", job / "partial.h5", status=2).stderr
    assert summary_of(run_job(tmp_path))["status"] == "passed"


def test_a_run_continues_from_a_frame_of_an_earlier_result(tmp_path):
    whole = shutil.copy(
        run_job(tmp_path, {"md.atoms.box": "[8.5, 8.5, 8.5, 0.2, 0.1, 0]"}) / "result.h5", tmp_path / "whole.h5"
    )
    deck = """solver = "md"; speedup = { enabled = false; };
              md = { atoms = { file = "whole.h5"; frame = 1; }; steps = 40; };"""
    with h5py.File(whole) as first, h5py.File(run_job(tmp_path, deck=deck) / "result.h5") as second:
        for name in ("position", "velocity", "image", "box/edges"):
            path = f"{TRAJECTORY}/{name}/value"
            np.testing.assert_allclose(second[path][-1], first[path][-1], rtol=0, atol=1e-10)
    assert 'set md.units = "lj"' in deckhand(*run_arguments(tmp_path, {"md.units": "real"}, deck), status=2).stderr


def test_devices_measures_the_ceilings():
    assert re.search(
        r"^cpu: .*\n  measured: copy [\d.]+ .B/s, single [\d.]+ .FLOP/s, double", deckhand("devices").stdout
    )


def test_a_profiler_sees_the_phases(tmp_path, monkeypatch):
    listener = Path(PROGRAM).parent / "validation/tests/libnvtx_listener.so"
    if not listener.exists():
        pytest.skip("this build has no CUDA")
    monkeypatch.setenv("NVTX_INJECTION64_PATH", str(listener))
    lines = deckhand(*run_arguments(tmp_path, {"speedup.enabled": "true", "speedup.seconds": 0.01})).stderr.splitlines()
    assert lines[1::2] == ["pop"] * len(lines[::2])
    phases = ["load", "start", "write", "observe", "validation", "steps", "checkpoint", "timing"]
    assert list(dict.fromkeys(lines[::2])) == [f"push {phase}" for phase in phases]
