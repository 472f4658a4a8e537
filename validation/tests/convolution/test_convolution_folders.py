"""Folders too large for a result to store, which are scanned, computed, exported and checked in pieces."""

import h5py
import numpy as np
from array_jobs import convolution, convolved, identity
from harness import deckhand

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
