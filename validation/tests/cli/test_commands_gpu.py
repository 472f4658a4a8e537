"""What the commands do only on a GPU."""

import shutil

import pytest
from harness import ROOT, deckhand, has_gpu, run_arguments, run_job, summary_of

if not has_gpu():
    pytest.skip("there is no GPU", allow_module_level=True)


def test_the_speedup_is_over_the_best_thread_count_and_adds_up(tmp_path):
    settings = {"md.atoms.cells": "[16, 16, 16]", "md.steps": 2000, "speedup.enabled": "true", "speedup.seconds": 0.1}
    job = run_job(
        tmp_path, {**settings, "output.every": 1000, "speedup.thorough": "true"}, "--threads=1", backend="auto"
    )
    summary = summary_of(job)
    rates, speedup = summary["rates"], summary["speedup"]
    assert (summary["status"], summary["backend"], speedup["label"]) == ("passed", "gpu", None)
    assert f" {rates['cpu_all_cores']['tried'][0]['threads']} cores" in deckhand("devices").stdout
    assert speedup["compute"] == pytest.approx(rates["gpu"]["rate"] / rates["cpu_all_cores"]["rate"])
    assert speedup["compute_interval"][0] <= speedup["compute"] <= speedup["compute_interval"][1]
    counted = sum(seconds for phase, seconds in summary["phases"].items() if phase not in ("validation", "timing"))
    assert speedup["end_to_end"] == pytest.approx(speedup["cpu_seconds"] / counted, rel=0.05)
    assert speedup["end_to_end"] < speedup["amdahl_limit"]
    assert 0 < summary["ceilings"]["gpu"]["arithmetic_share"] < 1
    # Each engine counts its own lists, on top of positions and velocities that are read and written.
    for name in ("gpu", "cpu_all_cores"):
        assert 2 * 6 * 4 < rates[name]["bytes_per_second"] / rates[name]["rate"] < 1000
    assert "validation passed" in deckhand("validate", job, hide_gpu=True).stdout


def test_an_unvalidated_speedup_carries_its_label(tmp_path):
    settings = {"validate.mode": "off", "speedup.enabled": "true", "speedup.seconds": 0.02}
    assert "(UNVALIDATED)" in deckhand(*run_arguments(tmp_path, settings, backend="gpu")).stdout
    assert summary_of(tmp_path / "out/job")["speedup"]["label"] == "unvalidated"


def test_the_example_compares_three_reductions(tmp_path):
    deckhand("run", ROOT / "inputs/md/reductions.cfg", "-o", tmp_path, "--set=speedup.seconds=0.05")
    variants = summary_of(tmp_path / "reductions")["variants"]
    assert variants["tree"]["spread"] == variants["atomic_fixed"]["spread"] == {"arrays": 0, "totals": 0}
    assert 0 < variants["atomic"]["spread"]["arrays"] < 1e-6
    assert all(0 < variant["error"]["arrays"] < 1e-4 for variant in variants.values())


@pytest.mark.parametrize("reduction", ["tree", "atomic_fixed"])
def test_a_large_run_repeats_bit_for_bit_whatever_is_validated(tmp_path, reduction):
    settings = {"md.atoms.cells": "[41, 43, 37]", "md.steps": 300, "output.every": 300, "precision": "mixed"}
    settings |= {"md.reduction": reduction, "md.thermostat.temperature": 1}
    first = shutil.copy(run_job(tmp_path, settings, backend="gpu") / "result.h5", tmp_path / "first.h5")
    second = run_job(tmp_path, {**settings, "validate.windows": 3}, backend="gpu")
    assert summary_of(second)["validation"]["mode"] == "patches"
    deckhand("diff", first, second)


def test_a_job_too_large_for_the_device_is_refused_with_bytes(tmp_path):
    settings = {"md.atoms.cells": "[64, 64, 64]", "md.pair.cutoff": 50}
    assert "not enough GPU memory: " in deckhand(*run_arguments(tmp_path, settings, backend="gpu"), status=2).stderr


def test_lists_that_outgrow_the_device_stop_the_run_with_bytes(tmp_path):
    settings = {"md.atoms.cells": "[50, 50, 50]", "md.atoms.box": "[1e4, 1e4, 1e4]", "md.pair.cutoff": 150}
    assert "not enough GPU memory: " in deckhand(*run_arguments(tmp_path, settings, backend="gpu"), status=3).stderr


def test_the_ladder_reports_each_rung_and_its_kernels(tmp_path):
    deckhand("run", ROOT / "inputs/reduction/ladder.cfg", "-o", tmp_path, "--set=speedup.seconds=0.01")
    summary = summary_of(tmp_path / "ladder")
    rungs, (kernel,) = summary["variants"], summary["kernels"]
    assert len(rungs) == 13
    assert rungs["reproducible"]["value"] == summary["value"] == summary["rates"]["cpu_all_cores"]["value"]
    for rung in rungs.values():
        assert rung["bytes_per_second"] * rung["seconds_per_step"] == pytest.approx(4 * summary["sites"])
        assert not rung["deterministic"] or (rung["spread"]["arrays"] == 0 and rung["error"]["arrays"] < 1e-6)
    assert kernel["name"].startswith(("reduce_tiles<", "kernel "))
    assert (kernel["block_threads"], 0 < kernel["registers"] < 256, 0 < kernel["occupancy"] <= 1) == (256, True, True)


def test_a_frozen_list_fails_in_a_liquid(tmp_path):
    solid = {"md.frozen_list": "true", "md.atoms.temperature": 0.02, "md.steps": 200}
    assert summary_of(run_job(tmp_path, solid, backend="gpu"))["status"] == "inexact"
    run_job(tmp_path, {"md.frozen_list": "true", "md.skin": 0.2}, backend="gpu", status=1)
