"""The convolution layer as users meet it: against NumPy, with planted faults, and with bad input."""

import h5py
import numpy as np
import pytest
from harness import deckhand, failures, has_gpu, planted, run_arguments, run_job, summary_of

DECK = """solver = "conv_layer"; precision = "single"; speedup = { enabled = false; };
          conv_layer = { input = { file = "x.npy"; }; weights = { file = "w.npy"; }; };"""
GPU = pytest.param("gpu", marks=pytest.mark.skipif(not has_gpu(), reason="there is no GPU"))


def save(folder, images=(2, 3, 11, 14), filters=(4, 3, 3, 3)):
    random = np.random.default_rng(1)
    x, w = random.normal(size=images), random.normal(size=filters)
    np.save(folder / "x.npy", x)
    np.save(folder / "w.npy", w)
    return x, w


def layer(x, w, padding, stride):
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    return np.einsum("ncpqrs,kcrs->nkpq", windows, w)


@pytest.mark.parametrize("backend", ["reference", "cpu", GPU])
@pytest.mark.parametrize(("method", "padding", "stride"), [("auto", 3, 2), ("fft", 1, 1)])
def test_the_layer_is_numpys(tmp_path, backend, method, padding, stride):
    x, w = save(tmp_path, filters=(4, 3, 2, 5))
    settings = {"conv_layer.method": method, "conv_layer.padding": padding, "conv_layer.stride": stride}
    job = run_job(tmp_path, {"precision": "double", **settings}, deck=DECK, backend=backend)
    assert summary_of(job)["status"] == "passed"
    with h5py.File(job / "result.h5") as result:
        np.testing.assert_allclose(result["/result"][:], layer(x, w, padding, stride), rtol=0, atol=1e-13)


@pytest.mark.parametrize(("method", "change"), [("direct", 1e-4), ("fft", 1e-3), ("winograd_4", 1e-2)])
def test_each_method_is_held_to_its_own_tolerance(tmp_path, method, change):
    save(tmp_path)
    job = run_job(tmp_path, {"conv_layer.method": method}, deck=DECK)
    assert list(failures(planted(job / "result.h5", tmp_path, "/result", (1, 2, 3, 4), change, True))) == ["result"]


def test_auto_takes_no_transform_if_a_bright_pixel_would_swamp_its_neighbours(tmp_path):
    x, _ = save(tmp_path, (16, 32, 32, 32), (32, 32, 9, 9))
    arguments = ("check", run_arguments(tmp_path, deck=DECK)[1])
    assert "by fft" in deckhand(*arguments).stdout
    x[3, 4, 5, 6] = 1e6
    np.save(tmp_path / "x.npy", x)
    assert "by implicit_gemm" in deckhand(*arguments).stdout


@pytest.mark.parametrize(
    ("filters", "settings", "message"),
    [
        ((4, 2, 3, 3), {}, "need the same number of channels"),
        ((3, 3, 3), {}, "must have four axes: filter, channel, row and column"),
        ((4, 3, 12, 3), {}, "the filters are [12, 3], and do not fit in the padded images of [11, 14]"),
        ((4, 3, 3, 3), {"stride": 0}, "stride"),
        ((4, 3, 3, 3), {"padding": '"same"'}, 'not "same"\n'),
        ((4, 3, 3, 3), {"padding": 100000}, "cut it into parts"),
        ((4, 3, 3, 3), {"method": "fft", "stride": 2}, "fft needs a stride of 1"),
        ((4, 3, 3, 2), {"method": "winograd_2"}, "needs filters of 3 x 3, not 3 x 2"),
        ((1, 3, 26, 1), {"method": "fft", "padding": 9}, "up to 25 x 25, not 26 x 1"),
        ((4, 3, 3, 3), {"input.scale": 1e36}, "could overflow"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, filters, settings, message):
    save(tmp_path, filters=filters)
    settings = {f"conv_layer.{key}": value for key, value in settings.items()}
    assert message in deckhand(*run_arguments(tmp_path, settings, DECK), status=2).stderr
