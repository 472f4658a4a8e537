"""The stencil solver as a user meets it: the examples, mistakes, sweeps, and the cache of compiled kernels."""

import json
import os
import re
import stat
import subprocess

import h5py
import numpy as np
import pytest
from harness import PROGRAM, ROOT, deckhand, failures, planted, run_arguments, run_job
from scipy.optimize import brentq

QUIET = "speedup = { enabled = false; };"
HEAT = (
    QUIET
    + """solver = "stencil"; stencil = { cells = [12, 10]; dt = 0.2; steps = 4; constants = { D = 1; };
         fields = { u = "noise()"; }; step = [ "u = u + dt*D*laplacian(u)" ];
         series = { heat = { total = "u"; conserved = true; }; }; };"""
)
UNJUDGED = {"validate.mode": "off"}


def example(name):
    return QUIET + (ROOT / "inputs/stencil" / f"{name}.cfg").read_text()


def read(job, *names):
    with h5py.File(job / "result.h5") as result:
        return [result[name][:] for name in names]


def refusal(folder, settings, deck=HEAT):
    return deckhand(*run_arguments(folder, settings, deck), status=2).stderr


def stoker(x, time, upstream, downstream, g=9.81):
    """The depth after a dam at x = 0 has broken onto a wet bed."""
    c = np.sqrt(g * upstream)
    middle = brentq(
        lambda h: 2 * (c - np.sqrt(g * h)) - (h - downstream) * np.sqrt(g * (h + downstream) / (2 * h * downstream)),
        downstream,
        upstream,
    )
    speed = 2 * (c - np.sqrt(g * middle))
    fan = np.clip((2 * c - x / time) ** 2 / (9 * g), middle, upstream)
    return np.where(x / time < speed * middle / (middle - downstream), fan, downstream)


def test_the_dam_break_meets_stokers_solution_and_then_floods_the_beach(tmp_path):
    job = run_job(tmp_path, UNJUDGED, deck=example("dam-break"))
    x, time, h, bed, volume, run_up = read(job, "x", "time", "h", "bed", "thermo/volume", "thermo/run_up")
    exact = stoker(x - 30, time[1], 2, 0.5)
    assert time[1] == pytest.approx(4)
    assert np.abs(h[1] - exact)[x < 60].mean() < 2e-3
    assert np.abs(h[1] - exact)[(x > 28) & (x < 45)].max() < 1e-3
    assert np.abs(h[1] + bed[1] - 0.5)[(x > 50) & (x < 65)].max() < 1e-13  # the lake is still at rest
    assert h.min() > -1e-12
    assert np.ptp(volume) < 1e-12 * volume[0]
    assert run_up[0] < 0.5 < 2 < run_up.max()


def test_light_in_the_maxwell_deck_travels_at_its_speed_and_keeps_its_energy(tmp_path):
    settings = UNJUDGED | {"stencil.constants.index": 1, "stencil.cells": "[768, 2]", "stencil.steps": 600}
    job = run_job(tmp_path, settings, deck=example("maxwell"))
    x, time, ez, energy = read(job, "x", "time", "Ez", "thermo/energy")
    moved = x - 3 - time[-1]
    assert np.abs(ez[-1, 0] - np.exp(-(moved**2)) * np.cos(2 * np.pi * moved)).max() < 0.03
    assert np.ptp(energy) < 1e-13 * energy[0]


def test_the_mixture_separates_and_its_free_energy_falls(tmp_path):
    settings = UNJUDGED | {"stencil.cells": "[32, 32]", "stencil.steps": 2000}
    c, energy = read(run_job(tmp_path, settings, deck=example("cahn-hilliard")), "c", "thermo/energy")
    assert np.all(np.diff(energy) < 0)
    assert (c[-1].min(), c[-1].max()) == pytest.approx((-1, 1), abs=0.1)


def test_a_result_has_each_field_and_the_folder_each_source(tmp_path):
    start = np.random.default_rng(1).random((10, 12))
    np.save(tmp_path / "u.npy", start)
    job = run_job(tmp_path, {"stencil.fields.u": f'{{ file = "{tmp_path}/u.npy"; }}', "stencil.steps": 1}, deck=HEAT)
    (u,) = read(job, "u")
    around = sum(np.roll(start, shift, axis) for axis in (0, 1) for shift in (-1, 1))
    np.testing.assert_allclose(u, [start, start + 0.2 * (around - 4 * start)], rtol=1e-14)
    assert "kernel0" in (job / "kernels.c").read_text()
    assert "__global__" in (job / "kernels.cu").read_text()
    assert "step 1, y 3, x 4" in failures(planted(job / "result.h5", tmp_path, "/u", (1, 3, 4), 1e-12, True))["u"]


def test_a_total_that_leaks_fails_validation(tmp_path):
    done = deckhand(*run_arguments(tmp_path, {"stencil.sides": "value = 0"}, HEAT), status=1)
    assert "drift of heat" in done.stderr


def test_an_unstable_run_stops_with_its_step_and_cell(tmp_path):
    """The shortest wave grows 7 times in each step."""
    settings = UNJUDGED | {"stencil.dt": 1, "stencil.steps": 8}
    said = deckhand(*run_arguments(tmp_path, settings, HEAT), status=3).stderr
    assert re.search(
        r"at step \d: m\w+_u is \S+ at y (\d+), x (\d+) \(cell indices; y = \1, x = \2\); the scheme", said
    )
    settings = UNJUDGED | {"stencil.step": '["u = u + sqrt(0.5 - t)*(x == 3)"]'}
    assert (
        "blew up at step 4: u is not finite at y 0, x 0"
        in deckhand(*run_arguments(tmp_path, settings, HEAT), status=3).stderr
    )


@pytest.mark.parametrize(("change", "is_unstable"), [("laplacian(u)/2", True), ("u + laplacian(u)/5", False)])
def test_a_short_unstable_run_gets_a_note(tmp_path, change, is_unstable):
    deck = HEAT.replace("dt*D*laplacian(u)", f"D*{change}").replace("conserved = true;", "")
    summary = (run_job(tmp_path, UNJUDGED, deck=deck) / "summary.json").read_text()
    assert ("alternates from cell to cell" in summary) == is_unstable


@pytest.mark.parametrize(
    ("field", "rate", "last"),
    [
        ("0", "3e7*D", 2.4e7),
        ("1e-12", "1e4*D*u", 1e-12 * 2001**4),
        ("{ start = 1; limit = 1e30; }", "1e4*D*u", 2001**4),
    ],
)
def test_growth_that_is_meant_is_not_stopped(tmp_path, field, rate, last):
    deck = HEAT.replace('"noise()"', field).replace("D*laplacian(u)", rate).replace("conserved = true;", "")
    (u,) = read(run_job(tmp_path, UNJUDGED, deck=deck), "u")
    assert u[-1] == pytest.approx(last)


@pytest.mark.parametrize("key", ["constants.d", "fields.U", "fields.U.start"])
def test_a_sweep_of_a_misspelt_name_is_refused(tmp_path, key):
    sweep = f'sweep = ( {{ key = "stencil.{key}"; values = [0.25, 0.5]; }} );'
    assert "check its spelling" in refusal(tmp_path, None, HEAT + sweep)


def test_a_formula_without_quotes_is_told_to_take_them(tmp_path):
    assert "put it in double quotes" in refusal(tmp_path, None, HEAT.replace("D = 1;", "D = 1/4;"))
    assert "the nearest is nu" in refusal(tmp_path, None, HEAT.replace("D = 1", "nu = 1").replace("*D*", "*mu*"))


def test_the_report_charts_the_decks_own_series(tmp_path):
    run_job(tmp_path, UNJUDGED | {"output.thermo_every": 1}, deck=HEAT)
    deckhand("report", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out/charts").glob("job.job.*heat*.csv")] == ["job.job.heat.csv"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("step[0]", "u = u + dt*laplacain(u)", 'step[0]: column 12 of "u = u + dt*laplacain(u)": there is no function'),
        ("step[0]", "u = u + d*u", 'column 9 of "u = u + d*u": d is no field, constant or earlier temporary'),
        ("step[0]", "du/dt = u", 'write a time derivative as u = ..., in "rates"'),
        ("step[0]", "u = ln(u)", "there is no function ln; write log"),
        ("step[0]", "u = 2u", "a product needs its *"),
        ("step[0]", "u = (u + 1", "column 11"),
        ("step[0]", "u = u \u2212 1", "this is a Unicode minus; type -"),
        ("step[0]", "u = u[1]", "write the offsets as [x, y]"),
        ("step[0]", "u = u[i+1,j]", "as in u[-1], must be written as a whole number"),
        ("step[0]", "u = u[17,0]", "16 cells at most"),
        ("step[0]", "u = 0 < u < 1", "cannot be chained"),
        ("step[0]", "u = ddz(u)", "the grid is 2-D"),
        ("step[0]", "u = noise()", "only in a field's starting value"),
        ("step[0]", "U = u", "U is no field, and no later statement uses it"),
        ("step[0]", "D = u", "cannot be assigned"),
        ("step[0]", 'u = u; system("ls")', "a string of its own"),
        ("step[0]", "u = " + "(" * 70 + "u" + ")" * 70, "nested 64 deep"),
        pytest.param("step[0]", "u = u" + "+u" * 1001, "2000 numbers, names and operations", id="long"),
        ("step", '["a = u[9,0]", "u = a[9,0]"]', "it reaches 18 cells along x"),
        ("constants.d", 2, "no formula uses this constant"),
        ("constants.D", "D + 1", "defined by itself"),
        ("constants.D", "1/0", "must be finite"),
        ("constants.D", "x", "a constant cannot depend on x"),
        ("constants.dx", 2, "dx is built in"),
        ("fields.time", 0, "a result has a /time of its own"),
        ("fields.u", "log(x)", "u starts as -inf at y 0, x 0"),
        ("fields.u", "u + 1", "starts from itself"),
        ("sides", "wall", 'must be "periodic", or as "value = 0"'),
        ("sides.x_low", "value = 0", "x must be periodic at both sides"),
        ("series.heat.maximum", "u", "give one of"),
        ("integrator", "rk4", 'applies only to "rates"'),
    ],
)
def test_a_mistake_is_refused_with_its_place(tmp_path, key, value, message):
    assert message in refusal(tmp_path, {f"stencil.{key}": value})


def test_the_order_of_names_does_not_make_another_job_and_a_removed_one_does(tmp_path):
    run_job(tmp_path, deck=HEAT.replace("D = 1;", "D = 1; E = 2;"))
    said = deckhand(*run_arguments(tmp_path, deck=HEAT.replace("D = 1;", "E = 2.0; D = 1;"))).stdout
    assert "finished already" in said
    assert "stencil.constants.E from 2 to none" in deckhand(*run_arguments(tmp_path, deck=HEAT)).stdout


def test_converge_finds_the_order_and_the_error_of_a_mode_between_walls(tmp_path):
    """The sides are half a cell beyond the ends, and the step must fall with the square of the spacing."""
    deck = """solver = "stencil"; stencil = { cells = 10; spacing = 0.1; origin = 0.05; sides = "value = 0"; dt = 0.004;
              steps = 25; fields = { u = "sin(pi*x)"; }; step = [ "u = u + dt*d2x(u)" ]; };"""
    x, u = read(run_job(tmp_path, deck=QUIET + deck), "x", "u")
    error = np.sqrt(np.mean((u[-1] - np.exp(-0.1 * np.pi**2) * np.sin(np.pi * x)) ** 2))
    deckhand("converge", tmp_path / "job.cfg", "-o", tmp_path / "study", "--backend=cpu", "--set=validate.mode=off")
    study = json.loads((tmp_path / "study/convergence.json").read_text())[-1]
    (row,) = (row for row in study["quantities"] if (row["kind"], row["name"]) == ("field", "u"))
    assert row["order"] == pytest.approx(2, abs=0.1)
    assert error <= row["error"] <= 1.4 * error


def study_of(folder, equations, start="sin(2*pi*x)"):
    (folder / "job.cfg").write_text(
        f"""solver = "stencil"; stencil = {{ cells = 16; size = 1; dt = 0.001; steps = 16;
            fields = {{ u = "{start}"; }}; series = {{ mass = "u"; }}; {equations} }};"""
    )
    deckhand("converge", folder / "job.cfg", "-o", folder / "study", "--backend=cpu", "--set=validate.mode=off")
    study = json.loads((folder / "study/convergence.json").read_text())[-1]
    return study, {row["name"]: row for row in study["quantities"]}


@pytest.mark.parametrize(
    ("equations", "start", "reason"),
    [
        ('constants = { h = 0.0625; }; rates = ["u = (u[1] - 2*u + u[-1])/h^2 - ddx(u)"];', "sin(2*pi*x)", "offsets"),
        ('rates = ["u = d2x(u)"];', "sin(2*pi*ix/16)", "ix, iy and iz"),
    ],
)
def test_converge_keeps_a_grid_that_is_part_of_the_problem(tmp_path, equations, start, reason):
    study, rows = study_of(tmp_path, equations, start)
    assert study["keeps_grid"]
    assert reason in study["caveat"]
    assert rows["u"]["order"] == pytest.approx(3, abs=0.2)
    assert rows["mean_u"]["trend"] == rows["mass"]["trend"] == "rounding"


def test_converge_follows_the_spacing_through_a_constant(tmp_path):
    study, rows = study_of(tmp_path, 'constants = { r = "dt/dx^2"; }; step = ["u = u + r*(u[1] - 2*u + u[-1])"];')
    assert not study["keeps_grid"]
    assert rows["u"]["order"] == pytest.approx(2, abs=0.1)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, and a compiler that counts its builds in the file `builds`."""
    compiler = tmp_path / "counting-cc"
    compiler.write_text(f'#!/bin/sh\n[ "$1" = --version ] || echo >> "{tmp_path}/builds"\nexec cc "$@"\n')
    compiler.chmod(0o700)
    monkeypatch.setenv("DECKHAND_CC", str(compiler))
    monkeypatch.setenv("DECKHAND_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def builds(folder):
    return len((folder / "builds").read_text())


@pytest.mark.parametrize("as_threads", ["", "1"])
def test_the_jobs_of_a_sweep_share_one_build(tmp_path, cache, monkeypatch, as_threads):
    if as_threads:
        monkeypatch.setenv("DECKHAND_SHARED_WORKER", as_threads)
    sweep = 'sweep = ( { key = "stencil.constants.D"; values = [0.25, 0.5, 1.0]; } );'
    deckhand(*run_arguments(tmp_path, deck=HEAT + sweep), "--jobs", 3)
    peaks = [read(tmp_path / f"out/job_D={d}", "thermo/maximum_u")[0][-1] for d in (0.25, 0.5, 1)]
    assert peaks[0] > peaks[1] > peaks[2]
    assert builds(tmp_path) == len(list(cache.iterdir())) == 1
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700


def test_an_entry_that_is_damaged_or_open_to_others_is_not_used(tmp_path, cache):
    run_job(tmp_path, deck=HEAT)
    (entry,) = cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    run_job(tmp_path, None, "--force", deck=HEAT)
    run_job(tmp_path, None, "--force", deck=HEAT)
    assert builds(tmp_path) == 2
    cache.chmod(0o777)
    run_job(tmp_path, None, "--force", deck=HEAT)
    assert builds(tmp_path) == 3


def test_without_a_compiler_only_the_cpu_back_end_is_lost(tmp_path):
    job = run_job(tmp_path, deck=HEAT)
    bare = {**os.environ, "DECKHAND_CC": str(tmp_path / "none")}
    subprocess.run([PROGRAM, "validate", job], env=bare, check=True, capture_output=True)
    arguments = [*run_arguments(tmp_path, deck=HEAT), "--force"]
    done = subprocess.run([PROGRAM, *arguments], env=bare, check=False, capture_output=True, text=True)
    assert done.returncode == 3
    assert "install gcc" in done.stderr
