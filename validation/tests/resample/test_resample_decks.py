"""Resampling as users meet it: against SciPy and OpenCV's values, with planted faults, and with bad input."""

import h5py
import numpy as np
import pytest
from harness import deckhand, failures, has_gpu, planted, run_arguments, run_job, summary_of
from scipy import ndimage

DECK = """solver = "resample"; speedup = { enabled = false; };
          resample = { input = { file = "a.npy"; }; shape = [31, 17]; };"""
BACKENDS = ["reference", "cpu", pytest.param("gpu", marks=pytest.mark.skipif(not has_gpu(), reason="there is no GPU"))]


def run_on(values, folder, settings=None, backend="cpu"):
    """Returns the job's folder and its result."""
    np.save(folder / "a.npy", values)
    job = run_job(folder, settings, "--force", deck=DECK, backend=backend)
    assert summary_of(job)["status"] == "passed"
    with h5py.File(job / "result.h5") as result:
        return job, result["/result"][:]


def zoomed(values, shape, centering="half_pixel"):
    factors = np.divide(shape, values.shape)
    return ndimage.zoom(values, factors, order=1, grid_mode=centering == "half_pixel", mode="nearest")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("centering", ["half_pixel", "corners"])
def test_both_conventions_are_scipys(tmp_path, backend, centering):
    values = np.random.default_rng(1).normal(size=(13, 40))
    _, image = run_on(values, tmp_path, {"resample.centering": centering}, backend)
    np.testing.assert_allclose(image, zoomed(values, (31, 17), centering), rtol=0, atol=1e-13)


@pytest.mark.parametrize("wanted", [[5, 35], [5 / 3, 15, 45], [0, 2.5, 7.5, 12.5, 17.5, 27.5, 42.5, 50]])
def test_the_default_gives_opencvs_values(tmp_path, wanted):
    _, image = run_on(np.uint8([[0, 10, 20, 50]]), tmp_path, {"resample.shape": [1, len(wanted)]})
    np.testing.assert_allclose(image, [wanted], rtol=1e-15)


@pytest.mark.parametrize(
    ("shape", "channels", "wanted"),
    [
        ((9, 8, 3), "auto", (31, 17, 3)),
        ((3, 9, 8), "auto", (3, 31, 17)),
        ((2, 3, 9, 4), "first", (2, 3, 31, 17)),
        ((2, 9, 8, 6), "last", (2, 31, 17, 6)),
    ],
)
def test_images_and_channels_stay_apart(tmp_path, shape, channels, wanted):
    values = np.random.default_rng(1).normal(size=shape)
    job, images = run_on(values, tmp_path, {"resample.channels": channels})
    np.testing.assert_allclose(images, zoomed(values, wanted), rtol=0, atol=1e-13)
    assert ("is taken as images of [9, 8]" in (job / "summary.json").read_text()) == (channels == "auto")


@pytest.mark.parametrize(
    ("method", "mode", "change"), [("auto", "full", 1e-5), ("auto", "patches", 1e-5), ("texture", "full", 0.02)]
)
def test_a_small_error_in_one_pixel_fails(tmp_path, method, mode, change):
    settings = {"precision": "single", "resample.shape": [300, 203], "resample.method": method, "validate.mode": mode}
    job, _ = run_on(np.random.default_rng(1).random((20, 30)), tmp_path, settings)
    assert ("8 bits of each weight" in (job / "summary.json").read_text()) == (method == "texture")
    assert list(failures(planted(job / "result.h5", tmp_path, "/result", (-1, -2), change, reseal=True))) == ["result"]


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        (np.ones(5), {}, "has the shape [5], and must have rows and columns"),
        (np.ones((3, 0)), {}, "empty"),
        ([[1, np.inf]], {}, "element 1 is inf"),
        ([[-3e38, 3e38]], {"precision": "single"}, "differences could overflow"),
        ([[1, 2]], {"resample.shape": [0, 4]}, "resample.shape"),
        ([[1, 2]], {"resample.shape": [1, 2_000_000_000]}, "at most 1073741824 rows"),
        ([[1, 2]], {"resample.shape": [10**9, 10**9]}, "the result would take"),
        ([[1, 2]], {"resample.channels": "last"}, "no axis of channels"),
        ([[1, 2]], {"resample.method": "texture"}, 'needs precision = "single"'),
        (np.ones((65001, 1)), {"resample.method": "texture", "precision": "single"}, "at most 65000 input rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, values, settings, message):
    np.save(tmp_path / "a.npy", values)
    assert message in deckhand(*run_arguments(tmp_path, settings, DECK), status=2).stderr
