"""The storm's soundings, terrain and output, and what it refuses."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import deckhand, failures, planted, run_arguments
from storm_runs import deck, refusal, run

COLUMN = 'cells = [4, 6]; size = [4000, 6000]; steps = 0; background = { sounding = "sounding"; };'
WRF = "1000 300 14\n500 300 14 2 1\n1500 304 8 6 -1\n7000 326 0.5 17 -1\n"
RULE = "-" * 77
# Invented, in the layout of the "Text: List" page. The first level is under the ground, and one is repeated.
WYOMING = f"""99999 XYZ Nowhere Observations at 12Z 01 May 2020

{RULE}
   PRES   HGHT   TEMP   DWPT   RELH   MIXR   DRCT   SKNT   THTA   THTE   THTV
    hPa     m      C      C      %    g/kg    deg   knot     K      K      K
{RULE}
 1000.0     80
  965.0    400   22.0   18.0     78  13.64    180     10  298.2  338.0  300.6
  911.0    900   18.0   14.0     78  11.14    270     20  299.0  331.7  301.0
  910.9    898   18.0   14.0     78  11.14    270     20  299.0  331.7  301.0
  810.0   1900   12.0    2.0     50   5.47                302.8  319.5  303.8
  718.0   2900    5.0                          90     40  305.8         305.8
  635.0   3900   -2.0  -12.0     47   2.41      0     30  308.7  316.6  309.2
  430.0   6900  -22.0  -32.0     40   0.60      0     30  319.6  321.8  319.7
"""
FOOTER = "\nStation information and sounding indices\n  Station number: 99999\n1000 hPa to 500 hPa thickness: 5700.00\n"


def as_csv(separator):
    rows = [[line[k : k + 7].strip() for k in range(0, 56, 7)] for line in WYOMING.splitlines()[6:]]
    heading = "time,pressure_hPa,geopotential height_m,temperature_C,dew point temperature_C,relative humidity_%"
    lines = [f"{heading},mixing ratio_g/kg,wind direction_degree,wind speed_m/s"]
    for *others, knots in rows:
        lines.append(",".join(["2020-05-01 11:02:03", *others, knots and repr(float(knots) * (1852 / 3600))]))
    return "\n".join(lines).replace(",", separator) + "\n"


def column_of(folder, text):
    folder.mkdir(exist_ok=True)
    (folder / "sounding").write_text(text)
    result = run(folder, COLUMN)
    return {name: result[name][0, :, 0] for name in ("theta", "qv", "u", "v", "pressure")}


def test_an_input_sounding_keeps_its_moisture_and_is_hydrostatic(tmp_path):
    air = column_of(tmp_path, WRF)
    assert np.allclose([air[name][1] for name in ("theta", "qv", "u", "v")], [304, 0.008, 6, -1], rtol=1e-9)
    virtual_theta = 300 * (1 + 0.014 * 461.5 / 287.04) / 1.014
    assert air["pressure"][0] == pytest.approx(1e5 * (1 - 9.81 * 500 / 1005.7 / virtual_theta) ** (1005.7 / 287.04))


def test_a_wyoming_table_is_read_in_each_of_its_forms(tmp_path):
    air = column_of(tmp_path, WYOMING + FOOTER)
    knot = 1852 / 3600
    assert np.allclose(air["theta"][:4], [299.0, 302.8, 305.8, 308.7], atol=0.1)
    assert np.allclose(1000 * air["qv"][:4], [11.14, 5.47, (5.47 + 2.41) / 2, 2.41], rtol=5e-3)
    assert np.allclose(air["u"][:4] / knot, [20, -10, -40, 0], atol=0.05)
    assert np.allclose(air["v"][:4] / knot, [0, 0, 0, -30], atol=0.05)
    assert np.allclose(air["pressure"][:4], [91100, 81000, 71800, 63500], rtol=4e-3)
    page = f"<HTML><BODY>\n<H2>Observations</H2>\n<PRE>\n{WYOMING[WYOMING.index(RULE) :]}</PRE><H3>Station</H3>{FOOTER}"
    for k, text in enumerate((page.replace("\n", "\r\n"), as_csv(",").rstrip(), as_csv(";"))):
        other = column_of(tmp_path / f"{k}", text)
        assert all(np.allclose(other[name], air[name], rtol=1e-12, atol=1e-12) for name in air)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WRF[: WRF.index("7000")], "ends at 1500 m, on line 3; extend it to the highest cell's centre at 5500 m"),
        (WRF.replace("1500", "400"), "sounding:3: the height 400 m is not above the 500 m"),
        (WRF.replace("304 8", "304 -999"), "sounding:3: the vapour is -999 g/kg, and water cannot be negative"),
        (WRF.replace("304 8", "304 999"), "sounding:3: the vapour is 999 g/kg, and the most is 100"),
        (WYOMING.replace("3900", "2700"), "sounding:13: the height 2700 m is not above the 2900 m"),
        (WYOMING.replace("  -22.0", " -999.0"), "sounding:14: the temperature (C) is -999"),
        (WYOMING.replace("  635.0", "  6e5.0"), "sounding:13: the pressure (hPa) must be a finite number"),
        (re.sub(" +", " ", WYOMING), "sounding:11: has 9 of the 11 fields, and they do not line up"),
        (as_csv(",")[:-30], "sounding:9: the file ends inside this row"),
        (WYOMING + WYOMING, "sounding:18: a second sounding starts here"),
        (WYOMING.replace("SKNT", "GUST"), "needs the columns PRES"),
    ],
    ids=lambda text: text[-24:],
)
def test_bad_soundings_are_refused(tmp_path, text, message):
    (tmp_path / "sounding").write_text(text)
    assert message in refusal(tmp_path, COLUMN)


def test_atmosphere_runs_a_moist_sounding_only_if_told_to_dry_it(tmp_path):
    (tmp_path / "sounding").write_text(WRF)
    dry = f'solver = "atmosphere"; speedup = {{ enabled = false; }}; atmosphere = {{ {COLUMN} }};'
    said = deckhand(*run_arguments(tmp_path, deck=dry), status=2).stderr
    assert 'sounding:1: has 14 g/kg of vapour, and this model is dry; use the solver storm, or add vapour = "ig' in said
    deckhand(*run_arguments(tmp_path, {"atmosphere.background.vapour": "ignore"}, dry))


BOX = "cells = [8, 8]; size = [8000, 8000]; steps = 1;"
SOURCE = 'tracers = ( { name = "a"; sources = ( { rate = 1; %s } ); } );'


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("terrain = { height = 3000; half_width = 1000; };", "slope is 1.48 between the columns x 2 and x 3"),
        ("terrain = { height = 4000; half_width = 1e4; centre = -4e3; }; ", "periodic sides join those"),
        ("terrain = { height = 5500; half_width = 3e4; };", "must stay under the sponge, which starts at 5333"),
        ("terrain = { height = 100; };", '"half_width" is missing'),
        ("terrain = { height = 100; half_width = 2e3; }; grid_motion = 3;", "would carry the terrain"),
        ("background = { wind = 50; }; dt = 30;", "30 s is unstable: the background's wind allows at most 28.59 s"),
        ("substeps = 4; dt = 11;", 'sound, with so few "substeps", allows at most 10.3'),
        ("sponge = { rate = 1; }; dt = 2;", "the sponge's rate allows"),
        ("substeps = 5;", "must be even"),
        ("sponge = { depth = 8000; };", "must be less than the domain's height"),
        ("sponge = { side_width = 4000; };", "leaves no air outside the sponges along x"),
        ("surface = { roughness = 200; };", "must be under 125 m"),
        ("surface = { wetness = 1; };", 'needs the ground\'s "theta"'),
        ("background = { relative_humidity = -0.1; };", "relative_humidity"),
        ('background = { profile = "supercell"; theta = 290; };', "applies only to the uniform profile"),
        ("bubbles = ( { amplitude = 302; centre = [4e3, 2e3]; radius = 1e3; } );", "an amplitude is a difference"),
        ("cold_pools = ( { amplitude = -3; depth = 900; x = [4, 0]; } );", "holds the centre of no cell"),
        ('tracers = ( { name = "a/b"; } );', "must be a letter and then"),
        ('tracers = ( { name = "Theta"; } );', "is in use"),
        ('tracers = ( { name = "time"; } );', '"time" is in use'),
        ('tracers = ( { name = "a"; initial = -1; } );', "initial"),
        ('tracers = ( { name = "a"; puffs = ( { amplitude = -1; centre = [0, 0]; radius = 0; } ); } );', "amplitude"),
        (SOURCE % "position = [9000, 0];", "runs from 0 to 8000 m along x"),
        (SOURCE % "position = [0, 0]; start = 5; stop = 5;", "must be after the start"),
        (SOURCE % "position = [0, 0];" + "grid_motion = 1;", "would move along with the grid"),
        ('slices = ( { fields = ["w"]; y = 0; } );', 'needs just one of "x" and "z"'),
        ('slices = ( { fields = ["rain"]; z = 0; } );', '"rain" cannot be sliced'),
    ],
)
def test_bad_decks_are_refused(tmp_path, body, message):
    assert message in refusal(tmp_path, BOX + body)


GRID = 'cells = [6, 5, 6]; size = [6000, 5000, 6000]; sides = "open"; steps = 2; terrain = { file = "dem.nc"; %s };'


def write_terrain(path, heights, spacing=1.0):
    """In km, with x first and y running south, as a map might have it."""
    xarray = pytest.importorskip("xarray")
    x, y = (("x", spacing * np.arange(6), {"units": "km"}), ("y", spacing * np.arange(5)[::-1], {"units": "km"}))
    xarray.Dataset({"h": (("x", "y"), heights[::-1].T / 1000, {"units": "km"})}, {"x": x, "y": y}).to_netcdf(path)


def test_terrain_comes_from_netcdf_and_lines_up_with_a_wyoming_station(tmp_path):
    heights = 350 + 40.0 * np.arange(6) + 7.0 * np.arange(5)[:, None]
    write_terrain(tmp_path / "dem.nc", heights)
    (tmp_path / "sounding").write_text(WYOMING)
    result = run(tmp_path, GRID % 'dataset = "h";' + 'background = { sounding = "sounding"; };')
    ground = heights - 400
    assert np.allclose(result["terrain"], ground)
    assert np.allclose(result["height"][2], ground + (1 - ground / 6000) * 2500)
    for name in ("terrain", "height"):
        assert "standard_name" not in result[name].attrs
        assert "above a datum at an altitude of 400 m" in str(result[name].attrs["long_name"])


@pytest.mark.parametrize(
    ("sounding", "ground", "note"),
    [
        (WYOMING, 400, "subtracted the datum of 400 m, the sounding's station, from the terrain"),
        (WYOMING, 0, "the lowest ground is 400 m below the surface of sounding"),
        (WRF, 900, "the lowest ground is 900 m above the surface of sounding"),
        (WRF.replace("304 8", "304 20"), 0, "sounding is supersaturated, with a relative humidity of up to"),
    ],
    ids=["datum", "below", "above", "supersaturated"],
)
def test_a_sounding_that_suits_its_ground_badly_gets_a_note(tmp_path, sounding, ground, note):
    write_terrain(tmp_path / "dem.nc", np.full((5, 6), float(ground)))
    (tmp_path / "sounding").write_text(sounding)
    (tmp_path / "job.cfg").write_text(deck(GRID % 'dataset = "h";' + 'background = { sounding = "sounding"; };'))
    done = deckhand("check", tmp_path / "job.cfg", "--backend=cpu")
    said = done.stdout + done.stderr
    assert note in said
    assert said.count("the lowest ground is") + said.count("is supersaturated") == (ground != 400)


@pytest.mark.parametrize(
    ("value", "spacing", "message"),
    [(np.nan, 1, "the value at y 1, x 4 is missing"), (-9999, 1, "y 1, x 4, and the least"), (0, 2, "2000 m apart")],
)
def test_bad_terrain_files_are_refused(tmp_path, value, spacing, message):
    heights = np.zeros((5, 6))
    heights[1, 4] = value
    write_terrain(tmp_path / "dem.nc", heights, spacing)
    assert message in refusal(tmp_path, GRID % 'dataset = "h";')


@pytest.fixture(scope="module")
def shower(tmp_path_factory):
    body = """cells = [10, 6, 12]; size = [10000, 6000, 8000]; stretch = 0.5; dt = 10; end_time = 900;
        background = { theta = 298; brunt_vaisala = 0.011; relative_humidity = 0.95; wind = 3; };
        terrain = { height = 500; half_width = 2000; }; tracers = ( { name = "even"; initial = 1; } );
        bubbles = ( { amplitude = 4; centre = [4000, 3000, 1300]; radius = [3000, 3000, 1200]; } );
        slices = ( { fields = ["w", "rho"]; z = 2000; }, { fields = ["qr"]; y = 2600; },
            { fields = ["u"]; x = 0; } );"""
    return Path(
        run(tmp_path_factory.mktemp("shower"), body, "output = { interval = 450; slice_interval = 90; };").filename
    )


def test_the_result_opens_in_xarray_with_slices_and_profiles(shower):
    data = pytest.importorskip("xarray").open_dataset(shower)
    assert data.w.dims == ("time", "z", "y", "x")
    assert data.rain.dims == ("time", "y", "x")
    assert data.w.standard_name == "upward_air_velocity"
    assert data.terrain.standard_name == "surface_altitude"
    assert "on the terrain-following level" in data.w_z2000.long_name
    assert "height" in data.w.coords
    assert list(data.slice_time) == list(range(0, 901, 90))
    assert np.ptp(np.diff(data.z)) > 400
    volume, sliced = data.sel(time=450), data.sel(slice_time=450)
    assert np.array_equal(sliced.w_z2000, volume.w.sel(z=2000, method="nearest"))
    assert np.array_equal(sliced.qr_y2600, volume.qr.sel(y=2500))
    assert np.array_equal(sliced.u_x0, volume.u.isel(x=0))
    w, theta = (field - field.mean(("y", "x")) for field in (volume.w, volume.theta))
    assert np.allclose(sliced.qv_mean, volume.qv.mean(("y", "x")), rtol=1e-12)
    assert np.allclose(sliced.theta_flux, (w * theta).mean(("y", "x")), rtol=1e-9)
    assert np.allclose(sliced.w_third_moment, (w**3).mean(("y", "x")), rtol=1e-9)
    level = data.isel(time=-1, slice_time=-1).sel(z=2000, method="nearest")
    factor = 3.63e9 * (level.rho_z2000 * level.qr) ** 1.75  # Marshall and Palmer's, in mm^6 / m^3
    assert factor.max() > 1e3
    assert np.allclose(level.reflectivity, 10 * np.log10(factor.clip(1e-3)), atol=0.01)


@pytest.mark.parametrize(("name", "index"), [("w_z2000", (-1, 2, 3)), ("theta_flux", (-1, 4))])
def test_validation_reads_the_slices_and_profiles(shower, tmp_path, name, index):
    assert name in failures(planted(shower, tmp_path, f"/{name}", index, 1e-6, reseal=True))


def test_the_report_shows_a_section_a_plan_and_the_updraft(shower):
    charts = shower.parents[1] / "charts"
    section = np.genfromtxt(charts / "job.job.cloud.csv", delimiter=",")[1:, 1:]
    with h5py.File(shower) as result:
        assert np.nanmax(section) == pytest.approx(1000 * (result["qc"][-1] + result["qr"][-1]).max(), rel=0.3)
    assert np.isnan(section[1, 5])
    assert not np.isnan(section[1, 0])
    assert "Grey is the ground" in (charts / "job.job.cloud.svg").read_text()
    assert all((charts / f"job.job.{name}.svg").exists() for name in ("reflectivity.plan", "rain.plan", "updraft"))
    assert "terrain-following level" in (charts / "job.job.reflectivity.plan.svg").read_text()


def test_the_report_has_no_picture_of_rain_that_did_not_fall(tmp_path):
    body = """cells = [6, 4, 6]; size = [6000, 4000, 6000]; steps = 2; background = { relative_humidity = 1; };
        bubbles = ( { amplitude = -1; centre = [3000, 2000]; radius = 2000; } );"""
    run(tmp_path, body)
    pictures = {path.name.split(".")[2] for path in (tmp_path / "out/charts").glob("job.job.*.svg")}
    assert "cloud" in pictures
    assert not pictures & {"rain", "reflectivity"}
