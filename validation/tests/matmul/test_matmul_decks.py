"""The matrix product as users meet it: against NumPy, with planted faults, and with bad input."""

import h5py
import numpy as np
import pytest
from harness import deckhand, failures, has_gpu, planted, run_arguments, run_job, summary_of

DECK = """solver = "matmul"; precision = "single"; speedup = { enabled = false; };
          matmul = { a = { file = "a.npy"; }; b = { file = "b.npy"; }; };"""
GPU = pytest.param("gpu", marks=pytest.mark.skipif(not has_gpu(), reason="there is no GPU"))


def save(folder, m=37, k=53, n=71):
    random = np.random.default_rng(1)
    a, b = random.normal(size=(m, k)), random.normal(size=(k, n))
    np.save(folder / "a.npy", np.asfortranarray(a))
    np.save(folder / "b.npy", b.astype(">f8"))
    return a, b


def result_of(job):
    assert summary_of(job)["status"] == "passed"
    with h5py.File(job / "result.h5") as result:
        return result["/result"][:]


@pytest.mark.parametrize("backend", ["reference", "cpu", GPU])
def test_the_product_is_numpys(tmp_path, backend):
    a, b = save(tmp_path)
    job = run_job(tmp_path, {"precision": "double"}, deck=DECK, backend=backend)
    np.testing.assert_allclose(result_of(job), a @ b, rtol=0, atol=1e-13)
    (tmp_path / "a.npy").unlink()
    deckhand("validate", job)


@pytest.mark.parametrize("backend", ["cpu", GPU])
def test_tensor_cores_round_as_numpy_does_and_say_so(tmp_path, backend):
    a = np.float32([65504, 2049, 2051, -1 / 3, 6e-5, 3e-8, 2e-8, 0, 1 + 2**-11, *np.geomspace(1e-8, 6e4, 99)])[:, None]
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", [[1.0001]])
    job = run_job(tmp_path, {"matmul.method": "tensor_cores"}, deck=DECK, backend=backend)
    np.testing.assert_array_equal(result_of(job), a.astype("f2"))
    assert "rounded to half precision" in (job / "summary.json").read_text()


@pytest.mark.parametrize(("mode", "index"), [("full", (20, 30)), ("patches", (-1, -1)), ("patches", (-1, 400))])
def test_a_small_error_in_one_element_fails(tmp_path, mode, index):
    save(tmp_path, m=500, n=503)
    job = run_job(tmp_path, {"validate.mode": mode}, deck=DECK)
    assert list(failures(planted(job / "result.h5", tmp_path, "/result", index, 1e-3, reseal=True))) == ["result"]


def test_a_long_sum_that_lacks_one_term_fails(tmp_path):
    save(tmp_path, m=2, k=4096, n=2)
    job = run_job(tmp_path, deck=DECK)
    assert list(failures(planted(job / "result.h5", tmp_path, "/result", (1, 1), 0.2, reseal=True))) == ["result"]


@pytest.mark.parametrize(
    ("a", "settings", "message"),
    [
        (np.ones((3, 4)), {}, "a is [3, 4] and b is [2, 2], but b needs as many rows as a has columns"),
        (np.ones(2), {}, "has the shape [2], and must have rows and columns"),
        (np.ones((0, 2)), {}, "empty"),
        ([[1j, 1]], {}, "is complex"),
        ([[1, np.nan]], {}, "element 1 is nan"),
        ([[1, 1e39]], {}, "too large for single precision"),
        ([[1, 1e30]], {"matmul.b.scale": 1e10}, "could overflow; use double"),
        ([[1e-20, 0]], {"matmul.b.scale": 1e-20}, "could underflow; use double"),
        ([[1, 7e4]], {"matmul.method": "tensor_cores"}, "that of a is 70000"),
        ([[1, 1]], {"matmul.method": "cublas_half", "matmul.b.scale": 1e-6}, "that of b is 1e-06"),
        ([[1, 1]], {"matmul.method": "tensor_cores", "precision": "double"}, 'needs precision = "single"'),
        ([[1, 1]], {"matmul.a.seed": 1}, "seed"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, a, settings, message):
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", np.eye(2))
    assert message in deckhand(*run_arguments(tmp_path, settings, DECK), status=2).stderr
