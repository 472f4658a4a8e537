"""The pictures of results in a report, held against the results themselves."""

import base64
import contextlib
import fcntl
import os
import random
import re
import shutil
import signal
import struct
import time
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import long, started, summary_of, wait_until
from reports import (
    TINY,
    caption_of,
    cards_of,
    chart_names,
    chart_rows,
    chart_words,
    edit_summary,
    key_numbers,
    page_of,
    report,
    run_batch,
    words,
)

QUIET = "speedup = { enabled = false; };"
THERMAL = QUIET + 'solver = "atmosphere"; atmosphere = { case = "thermal"; cells = [40, 20]; steps = 3; };'
SHOT = QUIET + (
    'solver = "wave"; wave = { cells = [60, 40]; spacing = 10; speed = 1500; steps = 80;'
    "sources = ( { position = [300, 50]; frequency = 15; } );"
    "receivers = ( { position = [0, 20]; to = [500, 20]; count = 11; } ); };"
)


def convolution(folder, values):
    np.save(folder / "input.npy", values)
    kernel = f'kernel = {{ builtin = "box"; shape = {[3] * values.ndim}; }};'
    return f'{QUIET} solver = "convolution"; convolution = {{ input = {{ file = "{folder}/input.npy"; }}; {kernel} }};'


def table(out, name):
    """The coordinates across and down, and the values."""
    rows = chart_rows(out, name)
    body = np.array([[cell or "nan" for cell in row] for row in rows[1:]], float)
    return np.array(rows[0][1:], float), body[:, 0], body[:, 1:]


def pixels(out, name):
    """The indices into the palette, from the top row."""
    png = base64.b64decode(re.search("base64,(.*?)'", (out / "charts" / f"{name}.svg").read_text())[1], validate=True)
    chunks, at = {}, 8
    while at < len(png):
        (size,) = struct.unpack_from(">I", png, at)
        chunk = png[at + 4 : at + 8 + size]
        assert struct.unpack_from(">I", png, at + 8 + size) == (zlib.crc32(chunk),)
        chunks[chunk[:4]], at = chunks.get(chunk[:4], b"") + chunk[4:], at + 12 + size
    columns, rows = struct.unpack_from(">II", chunks[b"IHDR"])
    return np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(rows, columns + 1)[:, 1:]


def test_a_field_is_its_last_frame_the_right_way_up(tmp_path):
    out = run_batch(tmp_path, {"job": THERMAL})
    x, z, values = table(out, "job.job.theta_pert")
    with h5py.File(out / "job/result.h5") as result:
        assert (x.tolist(), z.tolist()) == (result["x"][:].tolist(), result["z"][:].tolist())
        np.testing.assert_allclose(values, result["theta_pert"][-1], rtol=1e-6)
        peak, energy = result["thermo/w_max"][:].max(), result["thermo/total_energy"][:]
    card = cards_of(page_of(out))["job"]
    assert caption_of(card).startswith("theta_pert, time = ")
    assert key_numbers(card)["peak updraft"] == pytest.approx([peak], rel=1e-3)
    assert key_numbers(card)["energy change"] == pytest.approx([100 * (energy[-1] - energy[0]) / energy[0]], rel=0.05)
    assert np.corrcoef(pixels(out, "job.job.theta_pert")[::-1].ravel(), values.ravel())[0, 1] > 0.999
    for label in ["x (m)", "z (m)", "theta_pert (K)"]:
        assert label in chart_words(out, "job.job.theta_pert")


def test_a_volume_is_cut_in_its_middle(tmp_path):
    out = run_batch(tmp_path, {"job": THERMAL.replace("[40, 20]", "[20, 12, 10]")})
    with h5py.File(out / "job/result.h5") as result:
        np.testing.assert_allclose(table(out, "job.job.w")[2], result["w"][-1, :, 6], rtol=1e-6)
        assert f"y = {result['y'][6]:g} m" in chart_words(out, "job.job.w")


def test_a_gather_has_time_running_down(tmp_path):
    out = run_batch(tmp_path, {"job": SHOT})
    assert chart_names(out) == {"job.job.p", "job.job.traces", "phases"}
    _, times, values = table(out, "job.job.traces")
    with h5py.File(out / "job/result.h5") as result:
        np.testing.assert_allclose(values, result["traces"], rtol=1e-6)
        np.testing.assert_allclose(times, result["trace_time"], rtol=1e-8)
    card = cards_of(page_of(out))["job"]
    assert caption_of(card) == "traces"
    assert key_numbers(card)["shape of traces"] == list(values.shape)
    assert key_numbers(card)["range of traces"] == pytest.approx([values.min(), values.max()], rel=5e-3)
    clip = max(np.percentile(abs(values), 90), 0.002 * abs(values).max())
    assert np.corrcoef(pixels(out, "job.job.traces").ravel(), values.clip(-clip, clip).ravel())[0, 1] > 0.99


@pytest.mark.parametrize("deck", [TINY, THERMAL])
def test_energy_is_drawn_even_without_fields(tmp_path, deck):
    out = run_batch(tmp_path, {"job": deck}, "--set=output.fields=none")
    drawn = np.array([row[1:3] for row in chart_rows(out, "job.job.energy") if row[0] == "kinetic_energy"], float)
    with h5py.File(out / "job/result.h5") as result:
        energy = result["thermo/kinetic_energy"][:]
        np.testing.assert_allclose(drawn.T, [result["thermo/time"], energy - energy[0]], rtol=1e-8)


@pytest.mark.parametrize(("shape", "kind"), [((30, 500), float), ((5, 20, 30), float), ((20, 30), complex)])
def test_an_image_is_shown_before_and_after(tmp_path, shape, kind):
    image = np.random.default_rng(1).random(shape) * (1 + 2j if kind is complex else 1)
    image[..., 6, 6] = np.nan
    out = run_batch(tmp_path, {"job": convolution(tmp_path, image)})
    (tmp_path / "input.npy").unlink()
    report(out)
    with h5py.File(out / "job/result.h5") as result:
        for name, whole in {"input": image, "result": result["result"][:]}.items():
            columns, _, values = table(out, f"job.job.{name}")
            plane = whole[2] if whole.ndim == 3 else whole
            np.testing.assert_allclose(values, abs(plane[:, columns.astype(int)]), rtol=1e-6)
            assert len(columns) <= 512
            assert "Grey values are not finite" in chart_words(out, f"job.job.{name}")


@pytest.mark.parametrize(
    ("shape", "columns", "cut", "title"),
    [
        ([9, 7, 3], 500, np.s_[:, :, 1], "result, channel = 1"),
        ([4, 9, 7, 2], 40000, np.s_[2, :, :, 1], "result, image = 2, channel = 1"),
        ([2, 5, 9, 7], 11, np.s_[1, 2], "result, image = 1, channel = 2"),
    ],
)
def test_an_image_is_drawn_by_its_rows_and_columns_wherever_its_channels_are(tmp_path, shape, columns, cut, title):
    deck = f'solver = "resample"; resample = {{ input = {{ seed = 1; shape = {shape}; }}; shape = [3, {columns}]; }};'
    out = run_batch(tmp_path, {"job": QUIET + deck})
    across, _, values = table(out, "job.job.result")
    with h5py.File(out / "job/result.h5") as result:
        blocks = np.split(result["result"][:][cut], range(0, columns, -(-columns // 512))[1:], axis=1)
    np.testing.assert_allclose(values.T, [block.mean(axis=1) for block in blocks], rtol=1e-6)
    assert across[-1] > 0.9 * columns
    assert title in chart_words(out, "job.job.result")


def test_an_input_too_large_to_store_is_shown_only_while_it_is_the_same(tmp_path):
    image = np.random.default_rng(1).random((2050, 2050))
    deck = convolution(tmp_path, image)
    out = run_batch(tmp_path, {"job": deck}, "--set=validate.mode=off")
    np.testing.assert_allclose(table(out, "job.job.input")[2], image.reshape(410, 5, 410, 5).mean((1, 3)), rtol=1e-6)
    (tmp_path / "input.npy").touch()
    assert "The input is not shown" not in report(out)
    np.save(tmp_path / "input.npy", image[::-1])
    assert "no file with its SHA-256" in report(out)


def test_a_long_signal_is_shown_whole_with_its_spikes(tmp_path):
    samples = np.random.default_rng(1).random(5000)
    samples[4321] = 9
    out = run_batch(tmp_path, {"job": convolution(tmp_path, samples)})
    drawn = np.array([row[2] for row in chart_rows(out, "job.job.input")[1:]], float)
    blocks = samples.reshape(500, 10)
    np.testing.assert_allclose(drawn.reshape(500, 2).T, [blocks.min(axis=1), blocks.max(axis=1)], rtol=1e-8)


def test_the_sky_is_the_right_way_up_with_its_stars_and_its_faint_parts(tmp_path):
    fits = pytest.importorskip("astropy.io.fits")
    sky = np.random.default_rng(1).normal(1000, 4, (60, 2048))
    sky[:20] += 10
    sky[41, 1001], sky[50, 303] = 60000, 1100
    fits.writeto(tmp_path / "sky.fits", sky)
    out = run_batch(tmp_path, {"job": convolution(tmp_path, sky).replace("input.npy", "sky.fits")})
    values, colours = table(out, "job.job.input")[2], pixels(out, "job.job.input")[::-1]
    assert (values[41, 250], values[50, 75]) == (60000, 1100)
    assert colours[41, 250] == colours[50, 75] == colours.max()
    assert colours[:20].mean() > colours[20:].mean() + 20
    assert "of values saturate" in chart_words(out, "job.job.input")


def test_spectra_show_what_a_filter_does(tmp_path):
    wavfile = pytest.importorskip("scipy.io.wavfile")
    wavfile.write(tmp_path / "a.wav", 8000, np.random.default_rng(1).normal(0, 0.1, (40000, 2)).astype("f4"))
    deck = f'input = {{ file = "{tmp_path}/a.wav"; }}; kernel = {{ builtin = "lowpass"; cutoff = 1000; }};'
    out = run_batch(tmp_path, {"job": f'{QUIET} solver = "convolution"; convolution = {{ {deck} }};'})
    rows = chart_rows(out, "job.job.spectra")
    (hertz, before), (_, after) = (
        np.array([row[1:3] for row in rows if row[0] == name], float).T for name in ("input", "result")
    )
    assert before[hertz > 100].mean() == pytest.approx(0.1**2 / 4000, rel=0.05)
    np.testing.assert_allclose((after / before)[(hertz > 20) & (hertz < 700)], 1, atol=0.03)
    assert (after / before)[hertz > 1300].max() < 1e-4
    assert "time (s)" in chart_words(out, "job.job.result")
    assert "frequency (Hz)" in chart_words(out, "job.job.spectra")


def test_water_over_a_mountain_is_shown_by_its_surface(tmp_path):
    np.save(tmp_path / "bed.npy", np.outer(np.hanning(12), np.hanning(16)) * 100)
    deck = f"""solver = "shallow_water"; shallow_water = {{ cells = [16, 12]; spacing = 100; depth = 300; steps = 2;
               orography = {{ file = "{tmp_path}/bed.npy"; }}; }};"""
    out = run_batch(tmp_path, {"job": QUIET + deck})
    with h5py.File(out / "job/result.h5") as result:
        np.testing.assert_allclose(table(out, "job.job.surface")[2], result["h"][-1] + result["orography"], rtol=1e-6)
    assert "job.job.h" not in chart_names(out)


def test_a_single_number_is_told_and_not_drawn(tmp_path):
    out = run_batch(
        tmp_path, {"job": QUIET + 'solver = "reduction"; reduction = { input = { seed = 1; shape = [9]; }; };'}
    )
    assert "Result: " in page_of(out)
    assert key_numbers(cards_of(page_of(out))["job"]) == {"result": [float(summary_of(out / "job")["value"])]}
    assert chart_names(out) == {"phases"}


def test_a_price_has_its_error_and_a_stencil_its_own_series(tmp_path):
    price = 'solver = "monte_carlo"; monte_carlo = { type = "put"; spot = 100; strike = 100; rate = 0.05;'
    price += "volatility = 0.2; maturity = 1; paths = 2000; };"
    own = """solver = "stencil"; stencil = { cells = [8, 8]; dt = 1.0; steps = 2; fields = { a = "y"; c = "x"; };
             step = ["c = c + 1"]; series = { temperature = { maximum = "2*c"; }; }; };"""
    out = run_batch(tmp_path, {"price": QUIET + price, "own": QUIET + own})
    cards, summary = cards_of(page_of(out)), summary_of(out / "price")
    assert key_numbers(cards["price"]) == {
        "estimate": pytest.approx([float(summary["value"]), summary["standard_error"]], abs=0.006),
        "closed form": pytest.approx([5.57353], abs=0.006),
    }
    assert key_numbers(cards["own"]) == {"final temperature": [18], "final c": [2, 9]}
    assert caption_of(cards["own"]) == "c, time = 2"


def test_a_huge_result_is_sampled(tmp_path):
    out = run_batch(tmp_path, {"job": convolution(tmp_path, np.ones((9, 9)))})
    with h5py.File(out / "job/result.h5", "r+") as result:
        del result["result"]
        result.create_dataset("result", (102_400, 102_400), "f8", chunks=(1, 102_400), fillvalue=3)
        result["ballast"] = np.zeros(6 * 10**6)  # a file far too small for its claims is refused
    edit_summary(out / "job", result_bytes=(out / "job/result.h5").stat().st_size, sites=10**10)
    start = time.monotonic()
    assert "The input is not shown: it is too large" in report(out)
    assert time.monotonic() - start < 10
    assert table(out, "job.job.result")[2].tolist() == 512 * [512 * [3]]


def test_a_damaged_result_costs_only_its_pictures(tmp_path):
    out = run_batch(tmp_path, {"sound": TINY, **{f"hurt{k}": THERMAL for k in range(12)}})
    chance = random.Random(1)
    for k in range(12):
        content = bytearray((out / f"hurt{k}/result.h5").read_bytes())
        start = chance.randrange(len(content) // 4) if k else 0
        content[start : start + 3000] = chance.randbytes(3000)
        (out / f"hurt{k}/result.h5").write_bytes(content)
    page = report(out)
    assert "There is no picture of result.h5: cannot open" in page
    assert words(page).count("Validation (") == 13
    assert "job.sound.energy" in chart_names(out)
    assert "job.hurt0.w" not in chart_names(out)


def stuck_reader(driver):
    """The id of the child that waits for a pipe to be opened."""
    for pid in Path(f"/proc/{driver.pid}/task/{driver.pid}/children").read_text().split():
        try:
            if Path(f"/proc/{pid}/stat").read_text().split()[2] == "S":
                return int(pid)
        except OSError:  # it has ended
            continue
    return None


@pytest.mark.parametrize(
    ("crashes", "why"), [(True, "the process that read it died"), pytest.param(False, "made no progress", marks=long)]
)
def test_a_reader_that_crashes_or_hangs_costs_only_that_picture(tmp_path, crashes, why):
    out = run_batch(tmp_path, dict.fromkeys("abc", TINY))
    (out / "a/result.h5").unlink()
    os.mkfifo(out / "a/result.h5")
    edit_summary(out / "a", result_bytes=0)
    with started("report", out) as driver:
        if crashes:
            os.kill(wait_until(lambda: stuck_reader(driver)), signal.SIGSEGV)
        assert driver.wait(120) == 0
    assert why in page_of(out)
    assert {"job.b.energy", "job.c.energy"} <= chart_names(out)


def has_open(process, path):
    with contextlib.suppress(OSError):  # another of its files may just have been closed
        return path in map(Path.resolve, Path(f"/proc/{process.pid}/fd").iterdir())


def test_an_interrupted_report_keeps_its_page_and_is_completed_later(tmp_path):
    out = run_batch(tmp_path, {"job": TINY})
    shutil.rmtree(out / "charts")
    (turns,) = (out / ".deckhand").glob("host-*")
    with turns.open("w") as timed_job:
        fcntl.lockf(timed_job, fcntl.LOCK_EX)
        with started("report", out) as driver:
            wait_until(lambda: has_open(driver, turns))
            time.sleep(0.3)
            assert not (out / "charts").exists(), "it should wait for the timing"
            driver.terminate()
            assert driver.wait(60) == 4
    assert "Its pictures were not drawn" in page_of(out)
    run_batch(tmp_path, {"job": TINY})
    assert "Energy against time" in page_of(out)


def test_a_gather_is_clipped_so_that_weak_arrivals_show(tmp_path):
    out = run_batch(tmp_path, {"job": SHOT.replace("steps = 80", "end_time = 0.4")})
    assert "of values saturate" in chart_words(out, "job.job.traces")
    assert np.isin(pixels(out, "job.job.traces"), [0, 126]).mean() > 0.05


def test_a_pull_shows_its_load_and_a_minimiser_no_temperature(tmp_path):
    stages = """groups = ( { name = "grip"; region = { z = [-1, 0.4]; }; } );
                stages = ( { name = "minimise"; steps = 4; minimise = {}; },
                           { steps = 60; moving = ( { group = "grip"; velocity = [0, 0, 0.5]; } ); } )"""
    out = run_batch(tmp_path, {"job": TINY.replace("steps = 4", stages) + "output = { thermo_every = 1; };"})
    with h5py.File(out / "job/result.h5") as result:
        load = result["thermo/force_z_on_grip"][5:]
    card = cards_of(page_of(out))["job"]
    assert caption_of(card) == "Force along z on the held groups"
    assert key_numbers(card)["peak force_z_on_grip"] == pytest.approx([load[abs(load).argmax()]], rel=1e-3)
    assert "minimise" in chart_words(out, "job.job.force_z")
    assert {"job.job.force_x", "job.job.force_rms"} <= chart_names(out)
    header, *rows = chart_rows(out, "job.job.temperature")
    column = next(k for k, name in enumerate(header) if name.startswith("temperature"))
    assert [bool(row[column]) for row in rows] == [False] * 5 + [True] * 60


def test_the_averages_of_a_ramp_are_not_told_to_run_longer(tmp_path):
    ramp = """steps = 400; analysis = { averages = {}; };
              thermostat = { style = "langevin"; temperature = 1; end_temperature = 6; damping = 0.05; }"""
    out = run_batch(tmp_path, {"job": TINY.replace("steps = 4", ramp) + "output = { thermo_every = 4; };"})
    assert "drifts" in summary_of(out / "job")["stages"][0]["averages"]["values"]["temperature"]["warning"]


def test_a_sections_card_starts_at_the_ground(tmp_path):
    storm = 'solver = "storm"; storm = { case = "squall_line"; cells = [24, 12]; size = [24000, 12000]; steps = 2; };'
    assert "height (m) 0 to 11500" in cards_of(page_of(run_batch(tmp_path, {"job": QUIET + storm})))["job"]
