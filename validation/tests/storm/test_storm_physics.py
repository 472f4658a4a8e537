"""What the storm model must keep exactly: its budgets, uniform tracers and symmetries. And its step and guards."""

import re

import h5py
import numpy as np
import pytest
from harness import long
from storm_runs import failure, run

SHOWER = """size = [12000, 8000, 8000]; cells = [12, 8, 12]; stretch = 0.5; dt = 8; steps = 120;
    background = { theta = 298; brunt_vaisala = 0.011; relative_humidity = 0.95; };
    terrain = { shape = "gaussian"; height = 700; half_width = 2000; }; coriolis = 1e-4; surface = { roughness = 0.1; };
    bubbles = ( { amplitude = 4; centre = [4000, 3000, 1300]; radius = [3000, 3000, 1200]; } );"""
HILL = """background = { theta = 288; brunt_vaisala = 0.011; relative_humidity = 0.98; wind = [%s]; };
    surface = { roughness = 0.1; }; dt = 6; steps = 40; stretch = 0.3;"""


def drift(result, name):
    series = result["thermo"][name][:]
    return np.abs(series / series[0] - 1).max()


@pytest.mark.parametrize("sides", ['["wall", "periodic"]', '["periodic", "wall"]'])
def test_a_closed_domain_keeps_its_air_water_and_tracers(tmp_path, sides):
    tracers = """tracers = ( { name = "even"; initial = 0.25; },
        { name = "puff"; puffs = ( { amplitude = 1; centre = [4000, 3000, 900]; radius = 1500; } ); } );"""
    result = run(tmp_path, f"{SHOWER} {tracers} sides = {sides};")
    assert result["thermo/rain_mass"][-1] > 1e-4 * result["thermo/water_mass"][0]
    assert result["rain"][-1].sum() * 1e6 == pytest.approx(result["thermo/rain_mass"][-1])
    assert max(drift(result, f"{name}_mass") for name in ("dry", "water", "even", "puff")) < 1e-13
    assert np.abs(result["even"][-1] - 0.25).max() < 1e-13
    assert min(result[name][-1].min() for name in ("qv", "qc", "qr")) >= 0


def test_a_uniform_tracer_stays_uniform_through_open_sides_in_single(tmp_path):
    tracer = 'tracers = ( { name = "even"; initial = 3; } ); sides = "open";'
    result = run(tmp_path, SHOWER + tracer, 'precision = "single";', {"storm.background.wind": "[6, -3]"})
    assert np.abs(result["even"][-1] / 3 - 1).max() < 1e-5


def test_open_sides_let_no_tracer_in_where_air_leaves(tmp_path):
    """A stencil that overshoots ahead of the plume would draw it in."""
    body = """cells = [12, 4]; size = [12000, 4000]; sides = "open"; background = { wind = 10; }; dt = 10; steps = 30;
        tracers = ( { name = "a"; sources = ( { position = [9500, 500]; rate = 1; } ); } );"""
    thermo = run(tmp_path, body, "output = { thermo_every = 1; };")["thermo"]
    assert np.diff(thermo["a_mass"][:]).max() <= 10 * (1 + 1e-12)
    assert thermo["a_mass"][-1] < 280


def test_cloud_and_rain_on_an_inflow_side_blow_away_from_it(tmp_path):
    """The wind is the grid's motion. The cold air that made the cloud goes on coming in, but brings none with it."""
    body = """cells = [12, 8]; size = [12000, 4000]; sides = "open"; grid_motion = -20; dt = 5; end_time = 300;
        background = { brunt_vaisala = 0.01; relative_humidity = 0.97; }; mixing = "none";
        bubbles = ( { amplitude = -6; centre = [0, 2000]; radius = [4000, 0]; } );"""
    result = run(tmp_path, body, 'output = { interval = 5; fields = ["qc", "qr"]; };')
    water = (result["qc"][:] + result["qr"][:])[:, :, 0].max(axis=1)
    assert water[1] > 1e-3
    assert water[-1] < 0.1 * water[1]


@pytest.mark.parametrize(("cells", "size", "y"), [("16, 8", "1600, 800", ""), ("16, 5, 8", "1600, 1000, 800", "300,")])
def test_a_source_releases_its_rate_for_its_time_and_stays_positive(tmp_path, cells, size, y):
    result = run(
        tmp_path,
        f"""cells = [{cells}]; size = [{size}]; stretch = 0.5; background = {{ wind = 7; }}; dt = 2; steps = 20;
        tracers = ( {{ name = "a"; sources = ( {{ position = [500, {y} 130]; rate = 3; start = 1.5; stop = 22.7; }},
                                    {{ position = [900, {y} 0]; rate = 10; start = 4.2; stop = 4.7; }} ); }},
            {{ name = "b"; sources = ( {{ position = [800, {y} 0]; size = [600, {y} 0]; rate = 2; }} ); }} );""",
    )
    assert result["thermo/a_mass"][-1] == pytest.approx(3 * 21.2 + 10 * 0.5, rel=1e-12)
    assert result["thermo/b_mass"][-1] == pytest.approx(2 * 40, rel=1e-12)
    assert result["a"][-1].min() > -1e-15 * result["a"][-1].max()


def test_a_ridge_along_either_axis_gives_the_2d_flow(tmp_path):
    """No wind blows along it, since in 3-D the limiter would count that among a cell's outflows."""

    def ridge(name, cells, size, sides, wind, widths):
        grid = f"cells = [{cells}]; size = [{size}]; sides = [{sides}];"
        return run(tmp_path / name, f"{HILL % wind} {grid} terrain = {{ height = 600; half_width = [{widths}]; }};")

    flat = ridge("2d", "20, 10", "2e4, 8e3", '"open"', "12, 0", "2500")
    along_y = ridge("y", "20, 4, 10", "2e4, 4e3, 8e3", '"open", "periodic"', "12, 0", "2500, 0")
    along_x = ridge("x", "4, 20, 10", "4e3, 2e4, 8e3", '"periodic", "open"', "0, 12", "0, 2500")
    assert flat["qc"][-1].max() > 1e-4
    for name, turned in {"u": "v", "w": "w", "theta": "theta", "qc": "qc", "qr": "qr"}.items():
        wanted = flat[name][-1]
        assert np.abs(along_y[name][-1] - wanted[:, None, :]).max() <= 1e-10 * np.abs(wanted).max(), name
        assert np.abs(along_x[turned][-1] - wanted[:, :, None]).max() <= 1e-10 * np.abs(wanted).max(), name


def test_the_flow_past_a_round_hill_is_symmetric(tmp_path):
    hill = (
        'cells = [12, 12, 10]; size = [12e3, 12e3, 8e3]; sides = "open"; terrain = { height = 700; half_width = 2e3; };'
    )
    straight, slanted = run(tmp_path / "x", HILL % "10" + hill), run(tmp_path / "xy", HILL % "7, 7" + hill)
    assert np.abs(straight["v"][-1]).max() > 0.3
    for name, sign in {"u": 1, "v": -1, "w": 1, "qc": 1}.items():
        field = straight[name][-1]
        assert np.abs(field - sign * field[:, ::-1]).max() <= 1e-10 * np.abs(field).max(), name
    assert np.allclose(slanted["u"][-1], slanted["v"][-1].transpose(0, 2, 1), rtol=0, atol=1e-9)


def test_a_moving_grid_feels_the_wind_over_the_ground(tmp_path):
    """The lowest layer slows as the log law says, and its bulk flux heats it, however the grid moves."""
    layer = """cells = [4, 8]; size = [4000, 800]; background = { wind = [8, 6]; }; mixing = "none"; dt = 1; steps = 1;
        surface = { roughness = 0.1; theta = 305; exchange = 0.002; }; noise = { amplitude = 0; };"""
    for name, motion in {"still": [0, 0], "moving": [5, -2]}.items():
        result = run(tmp_path / name, f"{layer} grid_motion = {motion};")
        drag = (0.4 / np.log(50 / 0.1)) ** 2 * 10 / 100
        assert result["u"][-1, 0, 0] + motion[0] - 8 == pytest.approx(-8 * drag, rel=2e-3)
        assert result["v"][-1, 0, 0] + motion[1] - 6 == pytest.approx(-6 * drag, rel=2e-3)
        assert result["theta_pert"][-1, 0, 0] == pytest.approx(0.002 * 10 * 5 / 100, rel=2e-3)


def test_rotation_turns_a_slowed_wind_towards_low_pressure(tmp_path):
    body = "cells = [4, 8]; size = [4e4, 800]; background = { wind = 10; }; surface = { roughness = 1; }; steps = 20;"
    north, south = (run(tmp_path / f"{f}", f"{body} coriolis = {f};")["v"][-1, 0, 0] for f in (1e-4, -1e-4))
    assert north == pytest.approx(-south)
    assert north > 0.01


def test_a_cold_pool_spreads_at_a_density_currents_speed(tmp_path):
    result = run(
        tmp_path,
        """cells = [80, 20]; size = [20000, 5000]; sides = "wall"; end_time = 400;
        cold_pools = ( { amplitude = -6; depth = 1500; x = [0, 8000]; } );""",
    )
    assert result["theta_pert"][0, 0, 0] == pytest.approx(-6 * (1 - 125 / 1500))
    front = result["x"][:][result["theta_pert"][-1, 0] < -1].max()
    # A lock exchange moves at half the root of its mean buoyancy times its depth, or up to 0.7 of it under deep air.
    assert 0.5 < (front - 8000) / 400 / np.sqrt(9.81 * 3 / 300 * 1500) < 0.8


def test_noise_follows_its_seed(tmp_path):
    body = "cells = [40, 8]; size = [4000, 800]; steps = 0; noise = { amplitude = 0.5; depth = 200; seed = %d; };"
    first, again, other = (run(tmp_path / f"{k}", body % seed)["theta_pert"][0] for k, seed in enumerate((7, 7, 8)))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert 0.4 < first.max() <= 0.5
    assert -0.5 <= first.min() < -0.4
    assert np.abs(first[2:]).max() < 1e-12


STORM = 'case = "squall_line"; cells = [30, 60]; size = [30000, 15000]; end_time = 1800;'


def test_the_default_step_leaves_room_for_the_storm(tmp_path):
    thermo = run(tmp_path, STORM, 'precision = "single"; output = { thermo_every = 2; };')["thermo"]
    assert thermo["w_max"][:].max() > 15
    assert 0.25 < thermo["courant_max"][:].max() < 1


@long
def test_the_default_step_leaves_room_for_a_downslope_windstorm(tmp_path):
    body = """cells = [50, 50]; size = [1e5, 2e4]; stretch = 0.7; sides = "open"; end_time = 5400;
        background = { theta = 288; brunt_vaisala = 0.012; wind = 20; }; surface = { roughness = 0.1; };
        terrain = { height = 2200; half_width = 10000; };"""
    assert run(tmp_path, body, 'precision = "single";')["thermo/u_max"][:].max() > 50


def test_a_run_that_outgrows_its_step_stops_with_the_place_and_the_cure(tmp_path):
    rest = 'precision = "single"; validate = { mode = "off"; }; output = { interval = 660; };'
    said = failure(tmp_path, STORM + "dt = 22;", rest)
    assert re.search(
        r"at step \d+: courant_max is 1\.\d+ at z \d+, x \d+; the flow has outgrown .* set dt = 12\b", said
    )
    with h5py.File(tmp_path / "out/job/partial.h5") as partial:
        assert partial["height"].shape == partial["w"].shape[1:]


@pytest.mark.parametrize(
    "grid",
    [
        pytest.param("cells = [200, 6]; size = [2e5, 4e3];", id="2d"),
        pytest.param("cells = [60, 110, 4]; size = [6e4, 11e4, 4e3];", id="3d", marks=long),
    ],
)
def test_a_patchs_halo_holds_all_that_its_core_depends_on(tmp_path, grid):
    """Noise everywhere makes the cuts as wrong as they can be."""
    body = f"""{grid} sides = ["open", "periodic"]; dt = 6; steps = 3; noise = {{ amplitude = 1; depth = 4000; }};
        background = {{ brunt_vaisala = 0.011; relative_humidity = 1; wind = [30, -30]; }};
        terrain = {{ height = 500; half_width = 2e4; }};"""
    result = run(tmp_path, body, settings={"validate.mode": "patches"})
    is_core = result["validation/states/2/is_core"][:]
    assert 0 < is_core.sum() < len(is_core) < result["height"].size
