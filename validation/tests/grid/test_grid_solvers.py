"""The atmosphere, shallow water and waves as a user meets them: bad decks, results in xarray, and planted faults."""

import json
import re
import struct
import subprocess

import h5py
import numpy as np
import pytest
from harness import checksum, deckhand, failures, planted, run_arguments, run_job, summary_of

xarray = pytest.importorskip("xarray")

QUIET = "speedup = { enabled = false; };"
DECKS = {
    "atmosphere": QUIET + 'solver = "atmosphere"; atmosphere = { case = "collision"; cells = [40, 20]; steps = 30; };',
    "shallow_water": QUIET
    + """solver = "shallow_water"; shallow_water = { cells = [30, 20]; depth = 100; coriolis = 1e-4; steps = 30;
         bumps = ( { height = 5; centre = [1e5, 1e5]; radius = 3e5; } ); };""",
    "wave": QUIET
    + """solver = "wave"; wave = { cells = [30, 20]; spacing = 10; speed = 2000; steps = 90;
         sources = ( { position = [105, 50]; frequency = 15; } );
         receivers = ( { position = [0, 10]; to = [290, 10]; count = 5; } ); };""",
}
SPHERE = QUIET + 'solver = "shallow_water"; shallow_water = { geometry = "sphere"; cells = [36, 18]; steps = 0; };'


def refusal(folder, deck, settings):
    return deckhand(*run_arguments(folder, settings, deck), status=2).stderr


def scale_checkpoint(job, names, factor):
    """Stands for a fault in memory: the arrays of the job's last checkpoint change, and their checksums with them."""
    path = job / "restart.ckpt"
    data = bytearray(path.read_bytes())
    (length,) = struct.unpack_from("<q", data, 24)
    start = 56 + length + 24
    for array in json.loads(data[56 : 56 + length])["arrays"]:
        end = start + array["bytes"]
        if array["name"] in names:
            values = factor * np.frombuffer(data[start:end])
            data[start : end + 24] = values.tobytes() + struct.pack("<3Q", *checksum(values))
        start = end + 24
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("solver", "name", "dims", "unit"),
    [
        ("atmosphere", "theta_pert", ("time", "z", "x"), "K"),
        ("shallow_water", "u", ("time", "y", "x_u"), "m s-1"),
        ("wave", "traces", ("trace_time", "receiver"), "Pa"),
    ],
)
def test_results_open_in_xarray_and_ncdump(tmp_path, solver, name, dims, unit):
    result = run_job(tmp_path, {"output.every": 10}, "--threads=1", deck=DECKS[solver]) / "result.h5"
    deckhand("validate", result)
    with xarray.open_dataset(result, engine="netcdf4", decode_timedelta=False) as data:
        assert (data[name].dims, data[name].attrs["units"]) == (dims, unit)
        assert all("units" in variable.attrs for variable in data.variables.values())
        assert all(np.all(np.diff(data[axis]) > 0) for axis in dims)
        assert abs(data[name][-1]).max() > 0
    header = subprocess.run(["ncdump", "-h", result], capture_output=True, text=True, check=True).stdout
    assert f"double {name}({', '.join(dims)})" in header


@pytest.mark.parametrize("mode", ["full", "windows", "patches"])
@pytest.mark.parametrize(("precision", "share"), [("double", 1e-10), ("single", 1e-3)])
@pytest.mark.parametrize(
    ("solver", "name", "index", "place"),
    [
        ("atmosphere", "w", (1, 0, 1), "step 30, z 0, x 1"),
        ("atmosphere", "theta_pert", (1, 19, 39), "step 30, z 19, x 39"),
        ("shallow_water", "v", (1, 2, 0), "step 30, y_v 2, x 0"),
        ("wave", "p", (1, 3, 4), "step 90, z 3, x 4"),
        ("wave", "traces", (90, 2), "step 90, trace_time 90, receiver 2"),
    ],
)
def test_a_wrong_value_is_named(tmp_path, mode, precision, share, solver, name, index, place):
    result = run_job(tmp_path, {"validate.mode": mode, "precision": precision}, deck=DECKS[solver]) / "result.h5"
    with h5py.File(result) as file:
        change = share * abs(file[name][:]).max()
    assert place in failures(planted(result, tmp_path, f"/{name}", index, change, reseal=True))[name]


@pytest.mark.parametrize("solver", ["atmosphere", "shallow_water"])
def test_lost_mass_and_a_wrong_total_are_found(tmp_path, solver):
    result = run_job(tmp_path, {"validate.mode": "windows", "output.thermo_every": 5}, deck=DECKS[solver]) / "result.h5"
    with h5py.File(result) as file:
        mass, kinetic = file["thermo/mass"][0], file["thermo/kinetic_energy"][-1]
    assert "step 15" in failures(planted(result, tmp_path, "/thermo/mass", 3, 1e-12 * mass, True))["drift of mass"]
    assert "kinetic_energy" in failures(planted(result, tmp_path, "/thermo/kinetic_energy", 6, 1e-9 * kinetic, True))


@pytest.mark.parametrize("solver", list(DECKS))
def test_an_unstable_step_is_refused_with_a_limit_that_works(tmp_path, solver):
    (tmp_path / "a.cfg").write_text(DECKS[solver])
    message = deckhand("check", tmp_path / "a.cfg", f"--set={solver}.dt=1e6", status=2).stderr
    limit = float(re.search(r"is unstable; the limit is (\S+) s", message)[1])
    deckhand("check", tmp_path / "a.cfg", f"--set={solver}.dt={1.002 * limit}", status=2)
    run_job(tmp_path, {f"{solver}.dt": limit}, deck=DECKS[solver])


def test_a_dry_cell_is_named_at_its_first_step_and_the_frames_are_kept(tmp_path):
    np.save(tmp_path / "beach.npy", np.tile(np.linspace(-5, 9.8, 60).clip(0), (2, 1)))
    deck = (
        QUIET
        + """solver = "shallow_water"; shallow_water = { cells = [60, 2]; spacing = 30; sides = "wall"; depth = 10;
           orography = { file = "beach.npy"; }; bumps = ( { height = -0.6; centre = [0, 30]; radius = 500; } );
           end_time = 2000; };"""
    )
    settings = {"output.every": 700, "output.thermo_every": 10000}
    message = deckhand(*run_arguments(tmp_path, settings, deck), status=3).stderr
    step = int(re.search(r"broke down at step (\d+): h_min is -\S+ at y 0, x 59; a cell has run dry", message)[1])
    with xarray.open_dataset(tmp_path / "out/job/partial.h5", engine="netcdf4", decode_timedelta=False) as partial:
        assert len(partial.time) == 1 + (step - 1) // 700
    settings = {"output.every": 0, "output.thermo_every": 1}
    assert message == deckhand(*run_arguments(tmp_path, settings, deck), status=3).stderr


def test_a_wave_that_breaks_stops_the_run_with_a_cure_that_works(tmp_path):
    """A simple wave of height a on the depth H breaks after 2 H / (3 a c k)."""
    x, depth, height = np.arange(200), 10, 0.2
    k, c = 2 * np.pi / len(x), np.sqrt(9.80616 * depth)
    np.save(tmp_path / "h.npy", [depth + height * np.sin(k * (x + 0.5))])
    np.save(tmp_path / "u.npy", [c * height / depth * np.sin(k * x)])
    deck = (
        QUIET
        + """solver = "shallow_water"; validate = { mode = "windows"; };
           shallow_water = { cells = [200, 1]; spacing = 1; dt = 0.0125; end_time = 300;
           bores = "stop"; initial = { h = { file = "h.npy"; }; u = { file = "u.npy"; }; }; };"""
    )
    message = deckhand(*run_arguments(tmp_path, None, deck.replace('bores = "stop";', "")), status=3).stderr
    step = re.search(
        r'step (\d+): compression_max is \S+ at y 0, x \d+; .* cannot carry a bore unless bores = "capture"', message
    )[1]
    assert int(step) * 0.0125 == pytest.approx(2 * depth / (3 * height * c * k), rel=0.2)
    with h5py.File(run_job(tmp_path, {"shallow_water.bores": "capture"}, deck=deck) / "result.h5") as result:
        h = result["h"][-1, 0]
    assert abs(h - np.roll(h, 1)).sum() == pytest.approx(2 * np.ptp(h), rel=0.03)  # a sawtooth, with no ripples


def test_a_step_needs_its_bore_captured_and_the_sphere_cannot(tmp_path):
    np.save(tmp_path / "h.npy", [[2] * 10 + [1] * 10])
    deck = """solver = "shallow_water";
              shallow_water = { cells = [20, 1]; spacing = 1; steps = 5; initial = { h = { file = "h.npy"; }; }; };"""
    assert "cannot carry a bore unless" in refusal(tmp_path, deck, {"shallow_water.bores": "ignore"})
    settings = {"shallow_water.bores": "capture", "shallow_water.depth": 100}
    assert "only on a plane" in refusal(tmp_path, SPHERE, settings)


@pytest.mark.parametrize("factor", [0, 1.1])
def test_winds_that_change_between_windows_are_found(tmp_path, factor):
    """With no windows at all, the energy alone must tell."""
    deck = (
        QUIET
        + """solver = "shallow_water"; validate = { mode = "off"; }; output = { thermo_every = 100; };
           shallow_water = { case = "swm"; cells = [32, 32]; steps = 330; };"""
    )
    job = run_job(tmp_path, deck=deck)
    scale_checkpoint(job, ["u", "v", "u_old", "v_old"], factor)
    run_job(tmp_path, {"shallow_water.steps": 3000}, deck=deck)
    message = deckhand("validate", job, status=1).stderr
    assert re.search(r'"drift of energy" failed: .*step 400', message)


def test_a_files_units_and_axes_are_honoured(tmp_path):
    lon, lat = np.arange(0, 360, 10.0), np.linspace(90, -90, 19)
    globe, ones = {"lat": lat, "lon": lon}, np.ones((19, 36))
    z = xarray.DataArray(9.80616 * 5500 * ones, globe, attrs={"units": "m**2 s**-2"})
    u = xarray.DataArray(20 * ones, globe, attrs={"units": "knots"})
    xarray.Dataset({"z": z, "u": u}).to_netcdf(tmp_path / "globe.nc")
    settings = {
        f"shallow_water.initial.{key}": f'{{ file = "{tmp_path}/globe.nc"; dataset = "{name}"; }}'
        for key, name in [("h", "z"), ("u", "u")]
    }
    with h5py.File(run_job(tmp_path, settings, deck=SPHERE) / "result.h5") as result:
        np.testing.assert_allclose(result["h"][0], 5500)
        np.testing.assert_allclose(result["u"][0], 20 * 1852 / 3600)
    x, y = 1e5 * np.arange(30), 1e5 * np.arange(20)
    ground = xarray.DataArray(1e-9 * (x + 3 * y[:, None]), {"y": y, "x": x}, name="b", attrs={"units": "km"})
    ground[::-1].T.to_netcdf(tmp_path / "b.nc")
    settings = {"shallow_water.orography": f'{{ file = "{tmp_path}/b.nc"; dataset = "b"; }}'}
    with h5py.File(run_job(tmp_path, settings, deck=DECKS["shallow_water"]) / "result.h5") as result:
        np.testing.assert_allclose(result["orography"], 1000 * ground)


def test_a_velocity_model_in_km_is_converted_or_refused(tmp_path):
    depth = 10.0 * np.arange(20)
    speeds = xarray.DataArray(
        np.tile(2 + depth[:, None] / 1000, 30), {"depth": depth, "x": 10.0 * np.arange(30)}, name="vp"
    )
    np.save(tmp_path / "vp.npy", speeds)
    deck = DECKS["wave"].replace("speed = 2000;", 'velocity = { file = "vp.npy"; };')
    assert re.search("too coarse to carry the source.*km/s", refusal(tmp_path, deck, None))
    speeds.assign_attrs(units="km/s")[::-1].to_netcdf(tmp_path / "vp.nc")
    job = run_job(tmp_path, {"output.fields": "velocity"}, deck=deck.replace('"vp.npy";', '"vp.nc"; dataset = "vp";'))
    with h5py.File(job / "result.h5") as result:
        np.testing.assert_allclose(result["velocity"][0, 20:-20, 20:-20], 1000 * speeds)


def test_the_grids_dispersion_is_foretold_and_the_advised_spacing_cures_it(tmp_path):
    """The error is measured against the 2-D Green's function, with a step too short to add to it."""
    deck = (
        QUIET
        + """solver = "wave"; validate = { mode = "windows"; };
           wave = { cells = [81, 9]; spacing = 25; speed = 2000; end_time = 1.35; dt = 4e-4;
           sources = ( { position = [0, 100]; frequency = 10; } ); receivers = ( { position = [2000, 100]; } ); };"""
    )
    job = run_job(tmp_path, deck=deck)
    (note,) = summary_of(job)["notes"]
    foretold, spacing = map(float, re.search(r"grid distorts .* about (\d+)%; a spacing of (\S+) m", note).groups())
    with h5py.File(job / "result.h5") as result:
        time, trace = result["trace_time"][:], result["traces"][:, 0]
    squared = (np.pi * 10 * (time[:, None] - 0.15 - np.cosh(np.arange(0.001, 1, 0.002)))) ** 2
    exact = ((1 - 2 * squared) * np.exp(-squared)).sum(axis=1) * 0.002 / (2 * np.pi)
    assert 100 * np.linalg.norm(trace - exact) / np.linalg.norm(exact) == pytest.approx(foretold, rel=0.2)
    assert "too coarse to carry the source" in refusal(tmp_path, deck, {"wave.spacing": 30})
    finer = {"wave.spacing": spacing, "wave.cells": f"[{int(2000 / spacing) + 2}, 12]"}
    assert not summary_of(run_job(tmp_path, finer, deck=deck))["notes"]
    (note,) = summary_of(run_job(tmp_path, finer | {"wave.dt": 3e-3}, deck=deck))["notes"]
    assert "dt = 0.003 s distorts" in note


def test_an_atmosphere_carries_on_from_its_own_result(tmp_path):
    settings = {"output.fields": '["u", "w", "theta_pert", "pressure_pert"]', "output.every": 10, "atmosphere.dt": 1}
    first = run_job(tmp_path, settings, deck=DECKS["atmosphere"]) / "result.h5"
    for name in ("u", "w", "theta_pert", "pressure_pert"):
        settings[f"atmosphere.initial.{name}"] = f'{{ file = "{first}"; dataset = "{name}"; index = 2; }}'
    (tmp_path / "later").mkdir()
    settings |= {"atmosphere.steps": 10}
    second = run_job(tmp_path / "later", settings, deck=DECKS["atmosphere"]) / "result.h5"
    with h5py.File(first) as whole, h5py.File(second) as continued:
        np.testing.assert_allclose(continued["w"][-1], whole["w"][-1], atol=1e-11, rtol=0)


def test_level_water_over_a_mountain_passes_in_single(tmp_path):
    np.save(tmp_path / "h.npy", np.full((32, 32), 1000.0))
    deck = """solver = "shallow_water"; precision = "single"; shallow_water = { cells = [32, 32]; steps = 200;
              initial = { h = { file = "h.npy"; }; };
              mountains = ( { height = 100; centre = [1e6, 1e6]; radius = 5e5; } ); };"""
    run_job(tmp_path, deck=QUIET + deck)


def test_a_late_shot_gets_a_window_and_its_result_can_start_a_run(tmp_path):
    settings = {"validate.mode": "windows", "wave.sources[0].delay": 0.25, "wave.dt": 0.002, "wave.steps": 200}
    first = run_job(tmp_path, settings, deck=DECKS["wave"]) / "result.h5"
    (tmp_path / "later").mkdir()
    settings = {"wave.initial.p": f'{{ file = "{first}"; dataset = "p"; index = 1; }}'}
    second = run_job(tmp_path / "later", settings, deck=DECKS["wave"]) / "result.h5"
    with h5py.File(first) as before, h5py.File(second) as after:
        assert before["validation/windows"][:].tolist() == [[0, 10], [125, 135], [190, 200]]
        np.testing.assert_array_equal(after["p"][0], before["p"][1])


def test_a_results_v_at_the_pole_is_not_taken_as_data(tmp_path):
    lon, lat = np.arange(5, 360, 10.0), np.arange(-90, 90, 10.0)
    v = 20 * np.sin(np.radians(lon)) * (lat[:, None] > -90)
    xarray.DataArray(v, {"lat_v": lat, "lon": lon}, name="v").to_netcdf(tmp_path / "v.nc")
    settings = {"shallow_water.cells": "[36, 72]", "shallow_water.depth": 1e4}
    settings["shallow_water.initial.v"] = f'{{ file = "{tmp_path}/v.nc"; dataset = "v"; }}'
    with h5py.File(run_job(tmp_path, settings, deck=SPHERE) / "result.h5") as result:
        np.testing.assert_allclose(result["v"][0, 1], v[1], atol=1e-12)


def depth_at(longitude, latitude):
    return 5000 + 100 * np.cos(np.radians(latitude)) * np.sin(np.radians(longitude)) + latitude


@pytest.mark.parametrize("version", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("axes", ["yx", "xy"])
def test_a_global_field_is_placed_by_its_own_coordinates(tmp_path, version, axes):
    lon, lat = np.arange(-180, 180, 1.5), 90 * np.sin(np.radians(np.linspace(89, -89, 150)))
    field = xarray.DataArray(depth_at(lon, lat[:, None]), {"phi": lat, "lambda": lon}, name="h")
    settings = {"shallow_water.initial.h": f'{{ file = "{tmp_path}/h.nc"; dataset = "h"; axes = "{axes}"; }}'}
    (field if axes == "yx" else field.T).to_netcdf(tmp_path / "h.nc", format=version)
    with h5py.File(run_job(tmp_path, settings, deck=SPHERE) / "result.h5") as result:
        np.testing.assert_allclose(result["h"][0], depth_at(result["lon"][:], result["lat"][:][:, None]), atol=0.03)
    (field.T if axes == "yx" else field).to_netcdf(tmp_path / "h.nc", format=version)
    assert '"axes" tells another order' in refusal(tmp_path, SPHERE, settings)
    (field[:70] if axes == "yx" else field[:70].T).to_netcdf(tmp_path / "h.nc", format=version)
    assert "needs the whole globe" in refusal(tmp_path, SPHERE, settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("1000 300 0\n900, 301, 0, -999, 1\n", ":2: the wind is over 300 m/s"),
        ("1000 300 0\n5000 310 0 1 1\n", "ends at 5000 m, below the domain's top at 10000 m"),
        ("100000 300 0\n", ":1: the surface pressure is 100000; it must be in hPa"),
        ("1000 300 0\n100 27 0 1 1\n", ":2: theta is 27; it must be in kelvin"),
        ("1000 300 0\n900 301 0 1 1\n800 302 0 1 1\n", ":3: the height 800 m is not above"),
        ("1000 300 0\n900 301 0 1\n", ":2: has 4 fields, and needs 5"),
        ("1000 300 0\n900 301 x 1 1\n", "the vapour"),
    ],
)
def test_bad_soundings_are_refused(tmp_path, text, message):
    (tmp_path / "input_sounding").write_text(text)
    settings = {"atmosphere.background.sounding": tmp_path / "input_sounding"}
    assert message in refusal(tmp_path, DECKS["atmosphere"], settings)


@pytest.mark.parametrize(
    ("solver", "key", "value", "message"),
    [
        ("atmosphere", "end_time", 5, "say the same thing"),
        ("atmosphere", "size", "[1e4, 1e4, 1e4]", "the grid is 2-D"),
        ("atmosphere", "size", "[2e4, 4e4]", "no air left"),
        ("atmosphere", "bubbles", "({ amplitude = -400; centre = [1e4, 5e3]; radius = 2e3; })", "no positive density"),
        ("atmosphere", "bubbles", "({ amplitude = 1; centre = [1e5, 5e3]; radius = 2e3; })", "wholly outside"),
        ("atmosphere", "cells", "[1e9, 1e9, 1e9]", "host memory"),
        ("shallow_water", "radius", 1e6, "does not apply to a plane"),
        ("shallow_water", "mountains", "({ height = 200; centre = [1e6, 1e6]; radius = 5e5; })", "cannot run dry"),
        ("wave", "sources[0].position", "[300, 50]", "x = 300 m, outside the model, which runs from 0 to 290 m"),
        ("wave", "receivers[0].to", "[1, 2, 3]", "the grid is 2-D"),
        ("wave", "initial.p_old", '{ file = "job.cfg"; }', 'add "dt"'),
        ("wave", "absorbing", 5, "too thin"),
        ("wave", "speed_gradient", -20, "must be positive"),
    ],
)
def test_bad_set_ups_are_refused(tmp_path, solver, key, value, message):
    assert message in refusal(tmp_path, DECKS[solver], {f"{solver}.{key}": value})
