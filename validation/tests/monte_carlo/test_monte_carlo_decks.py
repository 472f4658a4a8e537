"""Option prices as users meet them: the same on every back end, with planted faults, and with bad input."""

import re

import h5py
import numpy as np
import pytest
from harness import deckhand, failures, has_gpu, planted, run_arguments, run_job, summary_of

DECK = """solver = "monte_carlo"; precision = "single"; speedup = { enabled = false; };
          monte_carlo = { option = "european"; type = "call"; spot = 100; strike = 100; rate = 0.05; volatility = 0.2;
                          maturity = 1; paths = 1e5; };"""
GPU = pytest.param("gpu", marks=pytest.mark.skipif(not has_gpu(), reason="there is no GPU"))


def keys(**settings):
    return {f"monte_carlo.{key}": value for key, value in settings.items()}


def price_of(job):
    assert summary_of(job)["status"] == "passed"
    with h5py.File(job / "result.h5") as result:
        assert summary_of(job)["standard_error"] == pytest.approx(result["/standard_error"][0])
        return result["/result"][0], result["/standard_error"][0]


def documented_normals(seed, paths):
    """The first four of each path, as docs/monte-carlo.md defines them."""
    zero = np.zeros(paths, "u8")
    a, b, c, d, low = zero, np.arange(paths, dtype="u8"), zero, zero, np.uint64(2**32 - 1)
    for k in range(10):
        key = np.uint64([seed % 2**32 + k * 0x9E3779B9, seed // 2**32 + k * 0xBB67AE85]) & low
        p, q = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = q >> np.uint64(32) ^ b ^ key[0], q & low, p >> np.uint64(32) ^ d ^ key[1], p & low
    pairs = [np.sqrt(-2 * np.log((u + 0.5) / 2**32)) * np.exp(2j * np.pi * (v / 2**32)) for u, v in ((a, b), (c, d))]
    return np.array([pairs[0].real, pairs[0].imag, pairs[1].real, pairs[1].imag])


@pytest.mark.parametrize("backend", ["reference", "cpu", GPU])
def test_every_back_end_draws_the_documented_numbers(tmp_path, backend):
    seed = 2**40 + 7
    settings = {"precision": "double", **keys(option="asian", steps=4, paths=3001, seed=seed)}
    job = run_job(tmp_path, settings, deck=DECK, backend=backend)
    prices = 100 * np.exp(np.cumsum(0.03 / 4 + 0.1 * documented_normals(seed, 3001), axis=0))
    payoffs = np.exp(-0.05) * np.maximum(prices.mean(axis=0) - 100, 0)
    np.testing.assert_allclose(price_of(job), [payoffs.mean(), payoffs.std(ddof=1) / np.sqrt(3001)], rtol=1e-12)
    deckhand("validate", job)


@pytest.mark.parametrize(
    ("mode", "dataset", "index", "change", "failed"),
    [
        ("full", "/result", (0,), 1e-8, {"result"}),
        ("patches", "/result", (0,), 1e-8, {"result"}),
        ("patches", "/standard_error", (0,), 1e-9, {"standard_error"}),
        ("full", "/batches", (50, 0), 1e-3, {"batches", "result", "standard_error"}),
        ("patches", "/batches", (-1, 4), 0.1, {"batches"}),
    ],
)
def test_a_small_error_fails(tmp_path, mode, dataset, index, change, failed):
    job = run_job(tmp_path, {"validate.mode": mode}, deck=DECK)
    assert set(failures(planted(job / "result.h5", tmp_path, dataset, index, change, reseal=True))) == failed


def test_a_path_that_grazes_the_barrier_may_fall_either_way(tmp_path):
    prices = 100 * np.exp(0.03 + 0.2 * documented_normals(1, 100)[0])
    grazed, answers = np.sort(prices)[80], []
    for name, barrier in (("above", grazed * (1 + 1e-9)), ("below", grazed * (1 - 1e-9))):
        (tmp_path / name).mkdir()
        settings = keys(option="barrier", monitoring="discrete", steps=1, paths=100, barrier=repr(float(barrier)))
        answers.append(price_of(run_job(tmp_path / name, settings, deck=DECK))[0])
    assert answers[0] == answers[1]  # single precision cannot tell them apart, so one differs from the reference


def test_a_price_that_no_path_supports_is_not_given_as_certain(tmp_path):
    job = run_job(tmp_path, keys(strike=300), deck=DECK)
    assert price_of(job) == (0, 0)
    assert "one of 0 does not mean that the price is exact" in str(summary_of(job)["notes"])


@pytest.mark.parametrize(
    "terms",
    [
        {"strike": 200},
        {"type": "put", "strike": 55},
        {"option": "barrier", "barrier": 102},
        {"option": "barrier", "barrier": 98, "type": "put"},
        {"option": "barrier", "barrier": 72, "barrier_type": "down_and_in"},
        {"option": "barrier", "barrier": 200, "barrier_type": "up_and_in"},
        {"option": "barrier", "barrier": 52, "strike": 300, "rebate": 1},
        {},
    ],
)
def test_rare_payoffs_are_counted_beforehand(tmp_path, terms):
    x, step = np.linspace(-2, 2, 400001, retstep=True)  # ln(last price / spot), of mean 0.03 and variance 0.04
    weights = np.exp(-((x - 0.03) ** 2) / 0.08) * step / np.sqrt(0.08 * np.pi)
    pays = (x > np.log(terms.get("strike", 100) / 100)) != ("type" in terms)
    if "barrier" in terms:
        level = np.log(terms["barrier"] / 100)
        hit = np.exp(-2 * np.maximum(level * (level - x), 0) / 0.04)  # by a Brownian bridge
        pays = pays * hit if "barrier_type" in terms else pays * (1 - hit) + ("rebate" in terms) * hit
    expected = 1e5 * (weights * pays).sum()
    (tmp_path / "job.cfg").write_text(DECK)
    said = deckhand("check", tmp_path / "job.cfg", *(f"--set={key}={value}" for key, value in keys(**terms).items()))
    counts = [float(count) for count in re.findall(r"about (\S+) of the 100000 paths", said.stdout + said.stderr)]
    assert counts == pytest.approx([expected] if terms else [], rel=0.05)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (keys(spot=0), "monte_carlo.spot"),
        (keys(volatility=-0.2), "monte_carlo.volatility"),
        (keys(maturity=0), "monte_carlo.maturity"),
        (keys(paths=1), "monte_carlo.paths"),
        (keys(volatility=20), "write 20% as 0.2"),
        (keys(rate=5), "write 5% as 0.05"),
        (keys(strike=1e9), "give all prices in one unit"),
        (keys(volatility=3), "needs at least 8.1e+06"),
        (keys(option="asian"), 'needs "steps"'),
        (keys(option="barrier"), 'needs "barrier"'),
        (keys(barrier=90), 'applies only to option = "barrier"'),
        (keys(rebate=1), 'applies only to an option with a "barrier"'),
        (keys(average="geometric"), "applies only to an Asian option"),
        (keys(option="barrier", barrier=110, barrier_type="down_and_in"), "must be below the spot"),
        (keys(option="barrier", barrier=100), "starts with the barrier hit"),
        (keys(steps=20000), "in single precision; use double"),
    ],
)
def test_impossible_terms_are_refused_with_their_cause(tmp_path, settings, message):
    assert message in deckhand(*run_arguments(tmp_path, settings, DECK), status=2).stderr
