"""Surveys as users run them: positions and traces from files, SEG-Y both ways, refusals, resumes and planted faults."""

import os
import re
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import EVERY_PAUSE, ROOT, deckhand, failures, has_gpu, interrupt, long, planted, run_arguments, run_job
from reports import chart_names

segyio = pytest.importorskip("segyio")
FIELD = segyio.TraceField

MEDIUM = "cells = [41, 21]; speed = 1800; speed_gradient = 2; spacing = 10; absorbing = 12;"
RICKER = "wavelet = { frequency = 15; };"
LINES = """shots = ( { position = [55, 12]; to = [355, 12]; count = 4; } ); spread = "moving";
           receivers = ( { position = [-100, 25]; to = [100, 25]; count = 9; } );"""
SHOTS = f"{MEDIUM} {RICKER} {LINES} end_time = 0.4;"
MIGRATE = f'task = "migrate"; {MEDIUM} {RICKER}'


def deck_of(body, rest=""):
    return f'solver = "survey"; precision = "single"; speedup = {{ enabled = false; }}; {rest} survey = {{ {body} }};'


def result_of(folder, body, *names, rest='validate = { mode = "off"; };'):
    with h5py.File(run_job(folder, None, "--force", deck=deck_of(body, rest)) / "result.h5") as result:
        return [result[name][:] for name in names]


def refusal(folder, body):
    (folder / "job.cfg").write_text(deck_of(body))
    return deckhand("check", folder / "job.cfg", status=2).stderr


def from_segy(path):
    return f'traces = {{ file = "{path}"; }}; geometry = {{ file = "{path}"; dataset = "geometry"; }};'


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    return run_job(tmp_path_factory.mktemp("shots"), deck=deck_of(SHOTS, 'output = { export = ["segy"]; };'))


@pytest.fixture(scope="module")
def image(shots, tmp_path_factory):
    body = f'{MIGRATE} {LINES} traces = {{ file = "{shots}/result.h5"; dataset = "traces"; }};'
    return run_job(tmp_path_factory.mktemp("image"), deck=deck_of(body))


def read(job, name):
    with h5py.File(job / "result.h5") as result:
        return result[name][:]


def rewritten(shots, path, sample_format=5, endian="big", change=lambda header: None):
    with segyio.open(shots / "last.sgy", ignore_geometry=True) as old:
        spec = segyio.tools.metadata(old)
        spec.format, spec.endian = sample_format, endian
        with segyio.create(path, spec) as new:
            for k in range(old.tracecount):
                header = dict(old.header[k])
                change(header)
                new.header[k], new.trace[k] = header, old.trace[k]
    return path


def test_segyio_reads_the_traces_and_their_positions(shots):
    traces, x = read(shots, "traces"), read(shots, "receiver_x")
    is_live = ~np.isnan(x)
    assert is_live.sum() == 31
    assert not traces.transpose(0, 2, 1)[~is_live].any()
    with segyio.open(shots / "last.sgy", ignore_geometry=True) as file:
        assert np.array_equal(file.trace.raw[:], traces.transpose(0, 2, 1)[is_live])
        assert segyio.tools.dt(file) == 4000
        assert set(file.attributes(FIELD.SourceGroupScalar)[:]) == {-1000}
        assert np.array_equal(file.attributes(FIELD.GroupX)[:], 1000 * x[is_live])
        assert np.array_equal(file.attributes(FIELD.SourceX)[:], 55000 + 100000 * np.nonzero(is_live)[0])
        assert np.array_equal(file.attributes(FIELD.FieldRecord)[:], 1 + np.nonzero(is_live)[0])
        assert set(file.attributes(FIELD.ReceiverGroupElevation)[:]) == {-25000}


def test_the_report_draws_the_traces_and_not_their_positions(shots):
    assert read(shots, "receiver_x").ndim == 2
    names = chart_names(shots.parent)
    assert "job.job.traces" in names
    assert not [name for name in names if "receiver" in name]


def on_a_map(header):
    """The line runs north-east from a far origin, in centimetres, with the source below a raised surface."""
    for x, y in ((FIELD.SourceX, FIELD.SourceY), (FIELD.GroupX, FIELD.GroupY)):
        header[x], header[y] = 50000000 + round(header[x] * 0.06), 600000000 + round(header[x] * 0.08)
    header |= {FIELD.SourceGroupScalar: -100, FIELD.SourceDepth: 15000, FIELD.SourceSurfaceElevation: 3000}


@pytest.mark.parametrize(
    ("form", "keys", "tolerance"),
    [
        ({}, "", 0),
        ({"sample_format": 1}, "", 1e-4),
        ({"endian": "little"}, "", 0),
        ({"change": on_a_map}, f"origin = [5e5, 6e6]; azimuth = {np.degrees(np.arctan(0.75))};", 1e-5),
    ],
)
def test_segy_gives_the_image_of_the_result(shots, image, tmp_path, form, keys, tolerance):
    path = rewritten(shots, tmp_path / "line", **form)
    (found,), wanted = result_of(tmp_path, f"{MIGRATE} {keys} {from_segy(path)}", "image"), read(image, "image")
    assert np.abs(found - wanted).max() <= tolerance * np.abs(wanted).max() > -np.abs(wanted).max()


def test_tables_give_the_traces_of_the_lines(shots, tmp_path):
    np.savetxt(tmp_path / "shots.csv", [[55 + 100 * k, 12] for k in range(4)], delimiter=",", header="x,z")
    lines = LINES.replace("position = [55, 12]; to = [355, 12]; count = 4;", 'positions = { file = "shots.csv"; };')
    wanted = read(shots, "traces")
    assert np.array_equal(result_of(tmp_path, f"{MEDIUM} {RICKER} {lines} end_time = 0.4;", "traces")[0], wanted)
    np.savetxt(tmp_path / "traces.txt", [[155, 12, 55, 25], [155, 12, 255, 25], [255, 12, 255, 25]])
    body = f'{MEDIUM} {RICKER} geometry = {{ file = "traces.txt"; }}; end_time = 0.4;'
    (traces,) = result_of(tmp_path, body, "traces")
    assert np.array_equal(traces[0], wanted[1][:, [0, 8]])
    assert np.array_equal(traces[1, :, 0], wanted[2, :, 4])


def write_model(path, speeds, sample_format, dtype):
    """By hand, with a text header in ASCII, since segyio 1.8 cuts short a trace of narrow integers."""
    order, samples = dtype[0], speeds.shape[-1]
    data = b"C 1 a model".ljust(3200) + struct.pack(f"{order}20xh2xh374x", samples, sample_format)
    for (inline, crossline), _ in np.ndenumerate(np.atleast_2d(speeds[..., 0])):
        trace = speeds.reshape(-1, speeds.shape[-2], samples)[inline, crossline]
        data += struct.pack(f"{order}188xii44x", 10 + inline, 20 + 2 * crossline) + trace.astype(dtype).tobytes()
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("shape", "sample_format", "dtype"),
    [((7, 5), 5, ">f4"), ((3, 7, 5), 2, ">i4"), ((7, 5), 3, ">i2"), ((3, 7, 5), 3, "<i2"), ((7, 5), 8, ">i1")],
)
def test_a_model_in_segy_is_read_upright_and_written_back(tmp_path, shape, sample_format, dtype):
    speeds = np.arange(20, 20 + np.prod(shape)).reshape(shape)
    write_model(tmp_path / "model.sgy", speeds, sample_format, dtype)
    cube = 'dataset = "cube";' * (len(shape) == 3)
    deck = f"""solver = "wave"; output = {{ fields = ["velocity"]; }}; speedup = {{ enabled = false; }};
               wave = {{ velocity = {{ file = "model.sgy"; {cube} }}; spacing = 12.5; absorbing = 0; steps = 1;
                         initial = {{ noise = 1; }}; }};"""
    job = run_job(tmp_path, deck=deck)
    assert np.array_equal(read(job, "velocity")[-1], np.moveaxis(speeds, -1, 0))
    deckhand("export", job / "result.h5", tmp_path / "back.sgy")
    with segyio.open(tmp_path / "back.sgy") as file:
        assert np.array_equal(segyio.tools.cube(file).reshape(shape), speeds)
        assert segyio.tools.dt(file) == 12500
        assert file.header[2][FIELD.CDP_X] == 25000


TRACE_BYTES = 240 + 4 * 101


def patched(at, layout, value):
    return lambda data: data[:at] + struct.pack(layout, value) + data[at + struct.calcsize(layout) :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-7], "it is truncated"),
        (lambda data: data[:3000], "ends within its headers"),
        (lambda data: data[:3600], "it has no traces"),
        (patched(3220, ">H", 60000), "trace 0 has 101 samples, and the file's header or first trace has 60000"),
        (patched(3504, ">h", 30000), "it is truncated, or its header is wrong"),
        (patched(3224, ">h", 4), "SEG-Y format 4"),
        (patched(3600 + 2 * TRACE_BYTES + 114, ">H", 90), "uneven: trace 2 has 90 samples"),
        (patched(3600 + 2 * TRACE_BYTES + 116, ">H", 2000), "uneven: trace 2 has a sample interval of 2000"),
        (patched(3600 + TRACE_BYTES + 108, ">h", 40), "trace 1 starts 40 ms after its shot"),
        (patched(3600 + 88, ">h", 3), "in degrees"),
        (patched(3600 + 80, ">i", 900000), "the receiver of trace 0 has x = 900 m, outside the model"),
        (patched(3600 + 84, ">i", 90000), "90 m to the side of the model"),
        (patched(3600 + 30 * TRACE_BYTES + 240 + 4 * 99, ">f", np.nan), "shot 3, receiver 5 has nan at sample 99"),
    ],
)
def test_damaged_segy_is_refused_with_the_cause(shots, tmp_path, damage, message):
    (tmp_path / "bad.sgy").write_bytes(damage((shots / "last.sgy").read_bytes()))
    assert message in refusal(tmp_path, f"{MIGRATE} {from_segy('bad.sgy')}")


def test_decks_that_would_mislead_are_refused(shots, tmp_path):
    recorded = f'traces = {{ file = "{shots}/result.h5"; dataset = "traces"; }};'
    np.save(tmp_path / "bare.npy", read(shots, "traces"))
    np.save(tmp_path / "air.npy", np.where(np.arange(21)[:, None] < 3, 1.2, 1000) * np.ones(41))
    for body, message in [
        (f"{SHOTS} sample_interval = 0.02;", "lose about"),
        (f"{SHOTS} dt = 0.0007;", "does not divide the sample interval"),
        (f"{SHOTS} dt = 0.004;", "is unstable"),
        (f'{SHOTS} density = {{ file = "air.npy"; }};', "changes too sharply near z = "),
        (SHOTS.replace("[55, 12]", "[55, 0]") + "free_surface = true;", "shot 0 is on the free surface"),
        (f"{MIGRATE} {LINES} {recorded} sample_interval = 0.002;", "its samples are 0.004 s apart"),
        (f"{MIGRATE} {LINES} {recorded} end_time = 0.5;", "must be from 1 to 100"),
        (f"{MIGRATE} {LINES} {recorded} wavefield_memory = 1000;", "is too little to replay a shot"),
        (f"{MIGRATE} {LINES.replace('count = 9', 'count = 8')} {recorded}", "need [4, time, 8]"),
        (f'{MIGRATE} {LINES} traces = {{ file = "bare.npy"; }};', 'add "sample_interval"'),
    ]:
        assert message in refusal(tmp_path, body)


def test_a_small_error_in_a_trace_or_an_image_fails_validation(shots, image, tmp_path):
    for job, name, index in [(shots, "traces", (2, 60, 0)), (image, "adjoint", (9, 20)), (image, "image", (9, 20))]:
        size = np.abs(read(job, name)[..., index[-1]] if name == "traces" else read(job, name)[5:]).max()
        copy = planted(job / "result.h5", tmp_path, f"/{name}", index, 0.01 * size, reseal=True)
        assert list(failures(copy)) == [name]


@pytest.mark.parametrize("task", ["model", "reverse"])
def test_an_interrupted_survey_resumes_with_the_same_bits(tmp_path, task):
    np.save(tmp_path / "traces.npy", np.random.default_rng(1).normal(size=(200, 26, 9)))
    recorded = 'traces = { file = "traces.npy"; };' * (task == "reverse")
    body = f"""task = "{task}"; {MEDIUM} {RICKER} {LINES.replace("count = 4", "count = 200")} {recorded}
               end_time = 0.1; sample_interval = 0.004;"""
    names = ["traces"] if task == "model" else ["source_traces", "focus"]
    arguments = [*run_arguments(tmp_path, deck=deck_of(body, 'validate = { mode = "windows"; };')), EVERY_PAUSE]
    interrupt(arguments, tmp_path / "out/job", past_step=1)
    assert "resum" in deckhand(*arguments).stdout
    resumed = [read(tmp_path / "out/job", name) for name in names]
    assert all(map(np.array_equal, resumed, result_of(tmp_path, body, *names)))


@long
def test_the_documented_decks_image_marmousi(tmp_path):
    model = Path(os.environ.get("DECKHAND_REFERENCE_DATA", "")) / "weather/marmousi_vp_801x201_15m.f32"
    if not model.exists():
        pytest.skip("the Marmousi model is not there")
    (tmp_path / "marmousi.f32").symlink_to(model)
    for deck, name in re.findall(
        r"```libconfig\n(# (\w+\.cfg)\n.*?)```", (ROOT / "docs/surveys.md").read_text(), re.DOTALL
    ):
        (tmp_path / name).write_text(deck)
        deckhand("run", name, "--set=speedup.enabled=false", "--backend", "gpu" if has_gpu() else "cpu", cwd=tmp_path)
    # The true reflectivity, within the band of depths' wavelengths that the wavelet carries.
    wavenumbers = np.fft.rfftfreq(402, 15)
    band = (wavenumbers / 0.007) ** 2 * np.exp(-((wavenumbers / 0.007) ** 2))
    slopes = np.gradient(np.log(np.fromfile(model, "<f4").reshape(801, 201)), axis=1)
    wanted = np.fft.irfft(np.fft.rfft(slopes, 402) * band)[100:700, 20:170].T
    found = read(tmp_path / "outputs/image", "image")[20:170, 100:700]
    match = np.corrcoef((found / found.std(axis=1, keepdims=True)).ravel(), wanted.ravel())[0, 1]
    print(f"the image's correlation with the model's reflectivity is {match:.3f}")
    assert match > 0.6


def test_the_report_draws_the_gather_and_not_the_positions(shots):
    assert [path.name for path in (shots.parent / "charts").glob("job.*.svg")] == ["job.job.traces.svg"]


def test_traces_in_midpoint_order_are_gathered_into_their_shots(shots, image, tmp_path):
    with segyio.open(shots / "last.sgy", ignore_geometry=True) as old:
        midpoints = old.attributes(FIELD.SourceX)[:] + old.attributes(FIELD.GroupX)[:]
        with segyio.create(tmp_path / "sorted.sgy", segyio.tools.metadata(old)) as new:
            for k, row in enumerate(np.argsort(midpoints, kind="stable").tolist()):
                new.header[k], new.trace[k] = old.header[row], old.trace[row]
    found, sources = result_of(tmp_path, f"{MIGRATE} {from_segy(tmp_path / 'sorted.sgy')}", "image", "source_x")
    assert sources.tolist() == [55, 155, 255, 355]
    wanted = read(image, "image")
    np.testing.assert_allclose(found, wanted, atol=1e-5 * abs(wanted).max())


@pytest.mark.parametrize("interval", [0.002, 2])
def test_a_wavelet_that_outlasts_the_record_gets_a_note(tmp_path, interval):
    squared = (np.pi * 15 * (0.002 * np.arange(101) - 0.1)) ** 2
    np.save(tmp_path / "w.npy", (1 - 2 * squared) * np.exp(-squared))
    wavelet = f'wavelet = {{ samples = {{ file = "w.npy"; }}; interval = {interval}; }};'
    (tmp_path / "job.cfg").write_text(deck_of(SHOTS.replace(RICKER, wavelet)))
    assert ("100% of its energy comes after" in deckhand("check", tmp_path / "job.cfg").stderr) == (interval == 2)
