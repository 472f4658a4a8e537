"""`deckhand converge`: its estimates against exact solutions, and its silence where there is no order."""

import csv
import json

import h5py
import numpy as np
import pytest
from harness import deckhand

KELVIN = """
solver = "shallow_water";
shallow_water = { case = "kelvin"; cells = [16, 16]; spacing = 2e5; amplitude = 1e-6; time_filter = 0; dt = 500;
                  end_time = 16000; };
"""

SHOT = """
solver = "wave";
wave = { cells = [33, 21]; spacing = 10; speed = 2000; absorbing = 12; dt = 0.002; end_time = 0.2;
         sources = ( { position = [60, 100]; frequency = 15; } ); receivers = ( { position = [260, 100]; } ); };
"""

BUBBLE = """
solver = "atmosphere";
atmosphere = { cells = [20, 10]; size = [20000, 10000]; end_time = 40;
               bubbles = ( { amplitude = 2; centre = [10000, 5000]; radius = 4500; } ); };
"""

LIQUID = """
solver = "md";
md = { atoms = { lattice = "fcc"; cells = [4, 4, 4]; density = 0.8442; temperature = 1.44; };
       pair = { force_shift = true; }; steps = 40; };
"""


def converge(folder, deck, *options, status=0):
    (folder / "job.cfg").write_text(deck)
    arguments = ["-o", folder / "out", "--backend=cpu", "--threads=1", "--set=validate.mode=off", *options]
    return deckhand("converge", folder / "job.cfg", *arguments, status=status)


def quantities(folder):
    study = json.loads((folder / "out/convergence.json").read_text())[-1]
    return {(row["kind"], row["name"]): row for row in study["quantities"]}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def kelvin_errors(result):
    with h5py.File(result) as file:
        speed, time = 100.0, file["time"][-1]
        k, decay = np.pi / (8 * 2e5), np.exp(-1e-4 * file["y"][:] / speed)[:, None]
        height = 1e-6 * decay * np.cos(k * (file["x"][:] - speed * time))
        u = 9.80616e-6 / speed * decay * np.cos(k * (file["x_u"][:] - speed * time))
        return {"h": rms(file["h"][-1] - 1e4 / 9.80616 - height), "u": rms(file["u"][-1] - u)}


@pytest.mark.parametrize(("finest", "most"), [(4, 1.1), (2, 1.2)])
def test_the_error_of_a_kelvin_wave_on_staggered_points_is_near_the_true_one(tmp_path, finest, most):
    converge(tmp_path, KELVIN, f"--finest={finest}")
    found = quantities(tmp_path)
    for name, true in kelvin_errors(tmp_path / "out/job_x1/result.h5").items():
        assert found["field", name]["order"] == pytest.approx(2, abs=0.15)
        assert true <= found["field", name]["error"] <= most * true
    assert found["drift", "mass"]["trend"] == "rounding"


def test_a_deck_that_is_the_finest_level_has_its_error_extrapolated(tmp_path):
    finer = ["cells=[64, 64]", "spacing=5e4", "dt=125"]
    converge(tmp_path, KELVIN, "--finest=1", *(f"--set=shallow_water.{setting}" for setting in finer))
    true = kelvin_errors(tmp_path / "out/job_x1/result.h5")["h"]
    assert true <= quantities(tmp_path)["field", "h"]["error"] <= 1.4 * true


def test_the_error_of_a_trace_is_near_that_from_the_greens_function(tmp_path):
    converge(tmp_path, SHOT)
    with h5py.File(tmp_path / "out/job_x1/result.h5") as file:
        times, trace = file["trace_time"][:], file["traces"][:, 0]
    # With t' = (r / c) cosh(s), the Green's function of the plane has no singularity.
    s = (np.arange(3000) + 0.5) * 1e-3
    since = times[:, None] - 0.1 * np.cosh(s)
    phase = (np.pi * 15 * (since - 0.1)) ** 2
    exact = np.sum((since >= 0) * (1 - 2 * phase) * np.exp(-phase), axis=1) * 1e-3 / (2 * np.pi)
    found = quantities(tmp_path)["field", "traces"]
    assert found["order"] == pytest.approx(2, abs=0.15)
    assert rms(trace - exact) <= found["error"] <= 1.1 * rms(trace - exact)


def test_cell_means_are_averaged_and_the_estimate_is_near_a_finer_runs(tmp_path):
    converge(tmp_path, BUBBLE, "--finest=2", "--set=atmosphere.cells=[40, 20]")
    estimate = quantities(tmp_path)["field", "u"]["error"]
    converge(tmp_path, BUBBLE, "--set=atmosphere.cells=[40, 20]")
    with h5py.File(tmp_path / "out/job_x1/result.h5") as own, h5py.File(tmp_path / "out/job_x4/result.h5") as fine:
        difference = rms(own["u"][-1] - fine["u"][-1].reshape(20, 4, 40, 4).mean(axis=(1, 3)))
    assert difference < quantities(tmp_path)["field", "u"]["error"] < 1.2 * difference
    assert difference < estimate < 1.6 * difference


def test_a_storm_on_stretched_levels_is_second_order_unless_it_has_noise(tmp_path):
    deck = 'solver = "storm"; storm = { case = "dry_bubble"; cells = [20, 12]; stretch = 0.3; end_time = 120; };'
    converge(tmp_path, deck)
    assert quantities(tmp_path)["field", "u"]["order"] == pytest.approx(2, abs=0.35)
    converge(tmp_path, deck, "--set=storm.noise={}")
    assert quantities(tmp_path)["field", "u"]["trend"] == "noise"


def test_verlet_is_second_order_and_the_first_level_is_the_deck_itself(tmp_path):
    converge(tmp_path, LIQUID)
    found = quantities(tmp_path)
    for key in [("field", "displacement"), ("field", "velocity"), ("drift", "conserved_energy")]:
        assert found[key]["order"] == pytest.approx(2, abs=0.1)
    plain = ["-o", tmp_path / "plain", "--backend=cpu", "--set=speedup.enabled=false", "--set=validate.mode=off"]
    deckhand("run", tmp_path / "job.cfg", *plain)
    with h5py.File(tmp_path / "out/job_x1/result.h5") as own, h5py.File(tmp_path / "plain/job/result.h5") as deck:
        path = "particles/trajectory/position/value"
        assert np.array_equal(own[path][-1], deck[path][-1])


@pytest.mark.parametrize(
    ("setting", "trend"),
    [("md.steps=1200", "not converging"), ('md.thermostat={style="langevin"; temperature=1;}', "noise")],
)
def test_chaos_and_noise_have_no_order_and_no_error(tmp_path, setting, trend):
    said = converge(tmp_path, LIQUID, f"--set={setting}", "--set=md.analysis={}").stdout
    found = quantities(tmp_path)
    velocity = found["field", "velocity"]
    assert (velocity["trend"], velocity["order"], velocity["error"]) == (trend, None, None)
    assert "cannot tell the error of displacement, velocity" in said
    assert found["average", "temperature"]["order"] is None


def test_a_deformation_is_first_order_and_a_groups_noise_is_seen(tmp_path):
    converge(tmp_path, LIQUID, "--set=md.deform={x=0.5;}")
    assert quantities(tmp_path)["field", "velocity"]["order"] == pytest.approx(1, abs=0.3)
    converge(tmp_path, LIQUID, '--set=md.thermostats=({group="all"; style="langevin"; temperature=1;})')
    assert quantities(tmp_path)["field", "velocity"]["trend"] == "noise"


def test_a_grid_that_is_far_too_coarse_gets_no_estimate(tmp_path):
    converge(tmp_path, KELVIN, "--set=shallow_water.waves=7", "--set=shallow_water.end_time=64000")
    assert quantities(tmp_path)["field", "h"]["error"] is None


def test_an_input_file_keeps_the_grid_and_the_result_says_so(tmp_path):
    np.save(tmp_path / "model.npy", np.full((21, 33), 2000.0))
    said = converge(tmp_path, SHOT.replace("speed = 2000;", 'velocity = { file = "model.npy"; };')).stdout
    assert "THE GRID'S ERROR IS NOT MEASURED" in said
    assert "wave.velocity is read from a file" in said
    assert quantities(tmp_path)["field", "traces"]["order"] == pytest.approx(2, abs=0.05)


def test_each_job_of_a_sweep_is_charted_until_one_of_its_levels_changes(tmp_path):
    converge(
        tmp_path, KELVIN + 'sweep = ( { key = "shallow_water.coriolis"; values = [1e-4, 2e-4]; names = ["a", "b"]; } );'
    )
    with (tmp_path / "out/charts/convergence.job_b.csv").open() as file:
        assert any("h, order" in cell for row in csv.reader(file) for cell in row)
    level = tmp_path / "out/.deckhand/levels/job_b_x1.cfg"
    deckhand("run", level, "-o", tmp_path / "out", "--backend=cpu", "--set=shallow_water.gravity=9")
    assert (tmp_path / "out/charts/convergence.job_a.svg").exists()
    assert not (tmp_path / "out/charts/convergence.job_b.svg").exists()


@pytest.mark.parametrize(
    ("deck", "option", "message"),
    [
        ('solver = "cosmo"; cosmo = { operation = "diffusion"; cells = [8, 8, 2]; };', "--finest=4", "no spacing"),
        (KELVIN.replace("16, 16", "18, 16"), "--finest=1", "cells has 18, which a coarser level cannot divide by 4"),
        (KELVIN, "--finest=3", "--finest takes 1, 2 or 4"),
        (SHOT, "--set=wave.initial.noise=1", "wave.initial.noise gives the pressure one step earlier"),
        (LIQUID, "--set=md.minimise={}", "only minimises"),
        (LIQUID, "--set=md.steps=0", "takes no steps"),
    ],
)
def test_what_cannot_be_refined_is_refused(tmp_path, deck, option, message):
    assert message in converge(tmp_path, deck, option, status=2).stderr
    assert not (tmp_path / "out/convergence.json").exists()


def test_a_level_without_a_result_leaves_no_estimate(tmp_path):
    done = converge(tmp_path, LIQUID, "--finest=1", "--set=md.dt=0.02", "--set=md.steps=200", status=3)
    assert "job has no estimate of its error, since job_x0.25 has no sound result" in done.stderr


def test_a_series_that_is_nothing_beside_its_field_has_no_order(tmp_path):
    deck = """solver = "stencil"; output = { thermo_every = 1; };
              stencil = { cells = [100]; size = 50.0; centered = true; sides = "gradient = 0"; dt = "0.2*dx^2";
                          steps = 20; fields = { u = "1/(1 + exp(2*(x - 5)))"; };
                          rates = ["u = laplacian(u) + u*(1 - u)"]; };"""
    said = converge(tmp_path, deck).stdout
    found = quantities(tmp_path)
    assert (found["series", "minimum_u"]["trend"], found["series", "minimum_u"]["order"]) == ("negligible", None)
    assert found["series", "mean_u"]["trend"] == "converging"
    assert "over 100%" not in said
