"""The transpose as users meet it: against NumPy, with planted faults, and with bad input."""

import h5py
import numpy as np
import pytest
from harness import deckhand, failures, has_gpu, planted, run_arguments, run_job, summary_of

DECK = """solver = "transpose"; speedup = { enabled = false; }; transpose = { input = { file = "a.npy"; }; };"""
BACKENDS = ["reference", "cpu", pytest.param("gpu", marks=pytest.mark.skipif(not has_gpu(), reason="there is no GPU"))]


def run_on(values, folder, settings=None, backend="cpu"):
    """Returns the job's folder and its result."""
    np.save(folder / "a.npy", values)
    job = run_job(folder, settings, "--force", deck=DECK, backend=backend)
    assert summary_of(job)["status"] == "passed"
    with h5py.File(job / "result.h5") as result:
        return job, result["/result"][:]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_result_is_numpys_with_missing_values_in_their_places(tmp_path, backend):
    values = np.random.default_rng(1).normal(size=(37, 71))
    values[3, 5], values[36, 0] = np.nan, -np.inf
    np.testing.assert_array_equal(run_on(np.asfortranarray(values), tmp_path, backend=backend)[1], values.T)


@pytest.mark.parametrize(("mode", "index", "change"), [("full", (20, 30), 1e-15), ("patches", (-1, -1), np.nan)])
def test_any_change_to_an_element_fails(tmp_path, mode, index, change):
    job, _ = run_on(np.random.default_rng(1).random((300, 203)), tmp_path, {"validate.mode": mode})
    assert list(failures(planted(job / "result.h5", tmp_path, "/result", index, change, reseal=True))) == ["result"]


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        (np.ones((2, 3, 4)), {}, "has the shape [2, 3, 4], and must have rows and columns"),
        (np.ones((9, 9)), {"transpose.method": "narrow"}, "narrow needs at most 8 rows"),
        (np.ones((0, 2)), {}, "empty"),
        ([[1, 1e39]], {"precision": "single"}, "too large for single precision"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, values, settings, message):
    np.save(tmp_path / "a.npy", values)
    assert message in deckhand(*run_arguments(tmp_path, settings, DECK), status=2).stderr
