"""The prefix sum as users meet it: against NumPy, with planted faults, and with bad input."""

import h5py
import numpy as np
import pytest
from harness import deckhand, failures, has_gpu, planted, run_arguments, run_job, summary_of

DECK = """solver = "scan"; speedup = { enabled = false; }; scan = { input = { file = "a.npy"; }; };"""
BACKENDS = ["reference", "cpu", pytest.param("gpu", marks=pytest.mark.skipif(not has_gpu(), reason="there is no GPU"))]


def run_on(values, folder, settings=None, backend="cpu"):
    """Returns the job's folder and its result."""
    np.save(folder / "a.npy", values)
    job = run_job(folder, settings, "--force", deck=DECK, backend=backend)
    assert summary_of(job)["status"] == "passed"
    with h5py.File(job / "result.h5") as result:
        return job, result["/result"][:]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_sums_are_numpys(tmp_path, backend):
    values = np.random.default_rng(1).normal(size=(7, 1001))
    job, sums = run_on(values, tmp_path, backend=backend)
    np.testing.assert_allclose(sums, np.cumsum(values), rtol=0, atol=1e-11)
    assert "scanned as one sequence" in (job / "summary.json").read_text()


@pytest.mark.parametrize("backend", BACKENDS)
def test_exclusive_sums_of_integers_are_exact_past_32_bits(tmp_path, backend):
    values = np.random.default_rng(1).integers(-(2**30), 2**31, 9001, dtype="i4")
    _, sums = run_on(values, tmp_path, {"scan.elements": "int32", "scan.inclusive": "false"}, backend)
    assert sums.dtype == "i8"
    np.testing.assert_array_equal(sums, np.cumsum(values, dtype="i8") - values)


@pytest.mark.parametrize("backend", BACKENDS[1:])
def test_floats_do_not_drift_as_a_serial_loop_does(tmp_path, backend):
    values = np.full(300_000, 1.23, "f4")
    exact = np.cumsum(values, dtype="f8")
    assert abs(np.cumsum(values)[-1] / exact[-1] - 1) > 1e-3
    np.testing.assert_allclose(run_on(values, tmp_path, {"precision": "single"}, backend)[1], exact, rtol=5e-7)


@pytest.mark.parametrize(
    ("mode", "elements", "index"), [("full", "real", 54321), ("patches", "real", -1), ("patches", "int32", -1)]
)
def test_a_sum_that_lacks_one_term_fails(tmp_path, mode, elements, index):
    settings = {"precision": "single", "validate.mode": mode, "scan.elements": elements}
    job, _ = run_on(np.ones(100_000), tmp_path, settings)
    assert list(failures(planted(job / "result.h5", tmp_path, "/result", index, -1, reseal=True))) == ["result"]


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        (np.ones(0), {}, "empty"),
        ([1, np.nan], {}, "element 1 is nan"),
        ([1, 2.5], {"scan.elements": "int32"}, "element 1 is 2.5"),
        ([3e38, 3e38], {"precision": "single"}, "could overflow; use double"),
        ([1e308, 1e308], {}, "could overflow"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, values, settings, message):
    np.save(tmp_path / "a.npy", values)
    assert message in deckhand(*run_arguments(tmp_path, settings, DECK), status=2).stderr
