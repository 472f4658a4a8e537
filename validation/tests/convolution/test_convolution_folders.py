"""Folders too large for a result to store, which are scanned, computed, exported and checked in pieces."""

import h5py
import numpy as np
import pytest
from array_jobs import convolution, convolved, identity
from harness import deckhand, failures, has_gpu, planted

RANDOM = np.random.default_rng(1)
SINGLE = 'precision = "single";'
equal = np.testing.assert_array_equal


def save_folder(folder, images):
    (folder / "in").mkdir()
    for number, image in enumerate(images):
        np.save(folder / "in" / f"{number}.npy", image)


def test_every_piece_is_scanned_exported_and_checked(tmp_path):
    images = RANDOM.random((3, 1499, 2001), "f4")
    images[1, 700, 3] = images[2, -1, -1] = np.nan
    images[0, -1, -2] = -np.inf
    save_folder(tmp_path, images)
    parts = (
        'file = "in";',
        identity(2),
        "",
        SINGLE + 'output = { export = ["npy"]; }; validate = { mode = "patches"; };',
    )
    found, printed = convolved(tmp_path, *parts)
    assert "has 2 NaN" in printed
    assert "has 1 infinite" in printed
    equal(found, images)
    equal([np.load(tmp_path / f"out/job/last/{number}.npy") for number in range(3)], images)
    with h5py.File(tmp_path / "out/job/result.h5", "r+") as result:
        result["result"][2, 1498, 1000] += 1
    judged_again = deckhand(*convolution(tmp_path, *parts), "--set", "validate.drift_factor=2", status=1)
    assert "/result[2, 1498, 1000]" in judged_again.stderr


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_richardson_lucy_by_tile_is_that_of_the_whole_stack(tmp_path, backend):
    if backend == "gpu" and not has_gpu():
        pytest.skip("there is no GPU")
    images = 1 + RANDOM.random((7, 1100, 1101), "f4")
    images[range(7), range(7), 5] = np.nan
    save_folder(tmp_path, images)
    np.save(tmp_path / "stack.npy", images)
    np.save(tmp_path / "mask.npy", RANDOM.random(images.shape[1:], "f4") < 0.1)
    kernel = 'builtin = "gaussian"; sigma = 1; shape = [3, 3];'
    keys = """operation = "richardson_lucy"; iterations = 4; method = "direct";
              background = 0.5; mask = { file = "mask.npy"; }; nan = "interpolate";"""
    unchecked = SINGLE + 'validate = { mode = "off"; }; checkpoint = { at_end = false; };'
    wanted, _ = convolved(tmp_path, 'file = "stack.npy"; stack = true;', kernel, keys, unchecked, backend)
    found, printed = convolved(tmp_path, 'file = "in";', kernel, keys + "device_memory = 6e7;", SINGLE, backend)
    assert "streamed in 4 tiles" in printed
    assert "sample-steps/s" in printed
    equal(found, wanted)
    path = tmp_path / "out/job/result.h5"
    with h5py.File(path) as result:
        window = result["validation/states/3"]
        site = window["sites"][np.argmax(window["is_core"])]
    fault = planted(path, path.parent, "/result", np.unravel_index(site, images.shape), 0.01)
    assert "the reference has" in failures(fault)["result"]
