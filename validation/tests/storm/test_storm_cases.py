"""The shipped storm decks against published results, linear theory and CM1.

The bands are wide enough for two models of this class. Each case runs in both precisions on the GPU, and in one on the
CPU. Under DECKHAND_EXHAUSTIVE all of that runs; otherwise only the quick ones do.
"""

import functools
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import ROOT, deckhand, has_gpu, long

G, R, RV, CP, CPV, CL = 9.81, 287.04, 461.5, 1005.7, 1870.0, 4190.0
gpu_is_there = functools.cache(has_gpu)


def forms(quick=None):
    """`quick` is the precision that runs on the CPU in every build, if any does."""
    cpu = [pytest.param(("cpu", p), marks=() if p == quick else long, id=f"cpu-{p}") for p in ("single", "double")]
    gpu = [pytest.param(("gpu", p), id=f"gpu-{p}") for p in ("single", "double")]
    return pytest.mark.parametrize("form", cpu + gpu)


def run(folder, name, form, *settings):
    """The deck's result, which has passed validation."""
    backend, precision = form
    if backend == "gpu" and not gpu_is_there():
        pytest.skip("there is no GPU")
    common = [f"precision={precision}", "speedup.enabled=false", "checkpoint.at_end=false"]
    deck = ROOT / "inputs/storm" / f"{name}.cfg"
    deckhand("run", deck, "-o", folder, "--backend", backend, *(f"--set={s}" for s in (*common, *settings)))
    result = h5py.File(folder / name / "result.h5")
    if precision == "double" and name not in ("squall-line", "supercell"):
        for total in {"dry_mass", "water_mass"} & set(result["thermo"]):
            series = result["thermo"][total][:]
            assert np.abs(series / series[0] - 1).max() < 1e-12, total
    return result


def within(**bands):
    """Each is (value, least, most). All are printed, and any that is outside fails."""
    print({name: float(f"{band[0]:.5g}") for name, band in bands.items()})
    assert not {name: band for name, band in bands.items() if not band[1] <= band[0] <= band[2]}


def around(value, middle, reach):
    return value, middle - reach, middle + reach


def frame(result, name, time, axis="time"):
    (index,) = np.flatnonzero(np.isclose(result[axis][:], time))
    return result[name][index].astype(float)


@forms(quick="double")
def test_air_stays_at_rest_over_a_steep_mountain(tmp_path, form):
    """The background is subtracted exactly, so a small bubble seeds any instability of the slope's term."""
    seed = "storm.bubbles=({amplitude=1e-9;centre=[1000,2500];radius=1500;})"
    thermo = run(tmp_path, "rest", form, seed)["thermo"]
    speeds = np.maximum(thermo["w_max"][:], -thermo["w_min"][:])
    within(w=(speeds.max(), 1e-12, 1e-8))


@forms()
def test_the_error_of_the_pressure_gradient_is_small_over_a_steep_mountain(tmp_path, form):
    thermo = run(tmp_path, "rest", form, "storm.background.base_brunt_vaisala=0.01")["thermo"]
    within(w=(max(thermo["w_max"][:].max(), -thermo["w_min"][:].min()), 0.01, 1))


def top_of(excess, z, threshold):
    peaks = excess.max(axis=1)
    k = np.flatnonzero(peaks >= threshold)[-1]
    return np.interp(threshold, peaks[[k + 1, k]], z[[k + 1, k]])


@forms()
def test_the_dry_bubble_matches_bryan_and_fritsch(tmp_path, form):
    result = run(tmp_path, "dry-bubble", form)
    excess, w = result["theta_pert"][-1], result["w"][-1]
    within(
        warmest=around(excess.max(), 2.07178, 0.05),
        coldest=around(excess.min(), -0.144409, 0.04),
        updraft=around(w.max(), 14.5396, 0.2),
        downdraft=around(w.min(), -8.58069, 0.15),
        top=(top_of(excess, result["z"][:], 0.5), 7940, 8140),
    )


@forms()
def test_the_moist_bubble_matches_bryan_and_fritsch(tmp_path, form):
    result = run(tmp_path, "moist-bubble", form)
    theta, p, qv, qc, w = (frame(result, name, 1000) for name in ("theta", "pressure", "qv", "qc", "w"))
    t, c = theta * (p / 1e5) ** (R / CP), CP + CL * (qv + qc)
    latent = 2.501e6 - (CL - CPV) * (t - 273.15)
    excess = t * (p / (1 + qv * RV / R) / 1e5) ** (-R / c) * np.exp(latent * qv / (c * t)) - 320
    assert np.allclose(result["theta"][0, :, 0][[0, 49, 99]], [290.109, 314.224, 328.758], rtol=0, atol=0.002)
    assert np.allclose(result["pressure"][0, :, 0][[0, 49, 99]], [99412, 54056, 26579], rtol=0, atol=2)
    within(
        warmest=around(excess.max(), 4.09521, 0.15),
        coldest=around(excess.min(), -0.305695, 0.15),
        updraft=around(w.max(), 15.713, 0.5),
        downdraft=around(w.min(), -9.92698, 0.3),
        top=(top_of(excess, result["z"][:], 1), 8240, 8540),
    )


def agnesi(width):
    return lambda k: np.pi * width * np.exp(-k * width)


def schaer(k, width=5000, ripple=2 * np.pi / 4000):
    bell = lambda k: np.exp(-((k * width) ** 2) / 4)  # noqa: E731
    return np.sqrt(np.pi) * width / 4 * (2 * bell(k) + bell(k - ripple) + bell(k + ripple))


def linear_wave(spectrum, wind, scorer, x, z, largest_k):
    """Over a ridge of unit height: w times the root of the density's ratio to the ground's, and M over that density."""
    k = (np.arange(8000) + 0.5) * largest_k / 8000
    m, weights = np.sqrt(scorer**2 - k**2 + 0j), spectrum(k) * largest_k / 8000
    w = wind / np.pi * ((np.exp(1j * np.outer(z, m)) * 1j * k * weights) @ np.exp(1j * np.outer(k, x))).real
    return w, -(wind**2) / np.pi * np.sum(k * m.real * spectrum(k) * weights)


ISOTHERMAL = np.sqrt((0.0195643 / 20) ** 2 - (G / (2 * R * 250)) ** 2)
# The deck, the height, the spectrum and its reach, U, l, theta, the window, the sponge's width, and the bands.
WAVES = {
    "hydrostatic": ("mountain", 1, agnesi(1e4), 2e-3, 20, ISOTHERMAL, 250, (60e3, 500, 12e3), 60e3, 0.13, 0.90, 1.03),
    "narrow": ("narrow-mountain", 1, agnesi(1e3), 2e-2, 10, 1e-3, 288, (15e3, 500, 8e3), 10e3, 0.14, 0.88, 1.03),
    "low_schaer": ("schaer", 25, schaer, 4e-3, 10, 1e-3, 288, (20e3, 2e3, 10e3), 15e3, 0.16, 0.93, 1.08),
    "schaer": ("schaer", 250, schaer, 4e-3, 10, 1e-3, 288, (20e3, 2e3, 10e3), 15e3, 0.24, 0.95, 1.15),
}


@forms()
@pytest.mark.parametrize("wave", WAVES)
def test_mountain_waves_match_linear_theory(tmp_path, form, wave):
    name, height, spectrum, reach, wind, scorer, theta, window, sponge, most_error, *band = WAVES[wave]
    height = max(height, 10) if form[1] == "single" else height
    result = run(tmp_path, name, form, f"storm.terrain.height={height}")
    x, z, heights = result["x"][:], np.arange(window[1], window[2] + 1, 100), result["height"][:]
    u, w, rho = (
        np.array([np.interp(z, heights[:, i], column) for i, column in enumerate(result[field][-1].T)]).T
        for field in ("u", "w", "rho")
    )
    inside, free, ground = np.abs(x) < window[0], np.abs(x) < x[-1] - sponge, 1e5 / (R * theta)
    exact, flux = linear_wave(spectrum, wind, scorer, x[inside], z, reach)
    exact *= height * np.sqrt(ground / rho[:, :1])
    fluxes = (rho * (u - wind) * w)[:, free].sum(axis=1) * (x[1] - x[0]) / (flux * ground * height**2)
    within(
        error=(np.linalg.norm(w[:, inside] - exact) / np.linalg.norm(exact), 0, most_error),
        **{f"flux_at_{level}": (fluxes[z == level][0], *band) for level in (1000, 3000, 6000) if level in z},
    )
    other = Path(os.environ.get("DECKHAND_REFERENCE_DATA", "/nonexistent")) / "storms/runs.h5"
    if wave == "schaer" and other.exists():
        theirs = h5py.File(other)["schaer/w"][7:33, 60:140]
        within(apart=(np.linalg.norm(result["w"][-1, 7:33, 60:140] - theirs) / np.linalg.norm(theirs), 0, 0.1))


def mean_peak_updraft(result, first, last):
    time = result["thermo/time"][:]
    return result["thermo/w_max"][:][(time >= first) & (time <= last)].mean()


@forms(quick="single")
def test_the_squall_line_matches_cm1(tmp_path, form):
    result = run(tmp_path, "squall-line", form)
    time, updraft = result["thermo/time"][:], result["thermo/w_max"][:]
    peak = np.argmax(np.where(time <= 2400, updraft, 0))

    def gust_front(time):
        return (result["x"][:][frame(result, "theta_pert_z0", time, "slice_time") < -1].max() + 12.5 * time) / 1000

    assert np.allclose(result["pressure"][0, :, 0][[0, 9, 23]], [97205, 56438, 21006], rtol=0, atol=20)
    assert np.allclose(1000 * result["qv"][0, :, 0][[0, 9, 23]], [14, 3.103, 0.0312], rtol=3e-3)
    within(
        first_peak=(updraft[peak], 21, 30),
        its_minute=(time[peak] / 60, 27, 33),
        rain_water=(1000 * frame(result, "qr", 1800).max(), 8, 11),
        cold_pool=(frame(result, "theta_pert", 3600)[0].min(), -4.5, -3.2),
        updraft=(mean_peak_updraft(result, 3600, 10800), 13, 24),
        early_front=(gust_front(3600), 55, 65),
        late_front=(gust_front(10800), 172, 206),
        early_rain=(frame(result, "rain", 3600).mean(), 0.4, 0.7),
        late_rain=(frame(result, "rain", 10800).mean(), 3, 8),
    )


@forms()
def test_the_supercell_splits_as_in_cm1(tmp_path, form):
    result = run(tmp_path, "supercell", form)
    w, x, y = result["w_z4750"][-1], result["x"][:] / 1000, result["y"][:] / 1000
    right, left = (np.unravel_index(np.argmax(w * side[:, None]), w.shape) for side in (y < 16, y > 16))
    spin = result["vorticity_z4750"][-1][right[0] - 1 : right[0] + 2, right[1] - 1 : right[1] + 2].mean()
    within(
        first_updraft=(mean_peak_updraft(result, 1800, 1800), 9, 21),
        updraft=(mean_peak_updraft(result, 3600, 7200), 29, 41),
        right_mover=(w[right], 23, 34),
        right_offset=(np.hypot(x[right[1]] - 5, y[right[0]] + 4), 0, 6),
        left_mover=(w[left], 10, w[right]),
        left_offset=(np.hypot(x[left[1]] + 10, y[left[0]] - 37), 0, 8),
        vorticity=(spin, 0.004, 0.009),
        cold_pool=(result["theta_pert"][-1, 0].min(), -9, -5),
        mean_rain=(result["rain"][-1].mean(), 1.5, 2.8),
        most_rain=(result["rain"][-1].max(), 95, 165),
    )


@forms()
def test_the_boundary_layer_matches_cm1(tmp_path, form):
    result = run(tmp_path, "boundary-layer", form)
    z, heating = result["z"][:], 0.24

    def inversion(time):
        return (z[np.diff(frame(result, "theta", time), axis=0).argmax(axis=0)] + 25).mean()

    def heat(time):
        return 50 * (frame(result, "rho", time) * frame(result, "theta", time)).mean(axis=(1, 2)).sum()

    flux, variance, third = (
        result[name][result["slice_time"][:] >= 3600].mean(axis=0)
        for name in ("theta_flux", "w_variance", "w_third_moment")
    )
    convective = (G * heating * inversion(5400) / 300) ** (1 / 3)
    within(
        heat=((heat(7200) - heat(0)) / (result["rho"][0, 0].mean() * heating * 7200), 0.98, 1.02),
        theta=(result["theta_mean"][-1][(z > 200) & (z < 800)].mean(), 301.9, 302.25),
        inversion=(inversion(7200), 1090, 1190),
        entrainment=(flux.min() / heating, -0.28, -0.10),
        variance=(variance.max() / convective**2, 0.30, 0.50),
        its_height=(z[variance.argmax()], 300, 550),
        skewness=(np.interp(500, z, third / variance**1.5), 0.6, 1.3),
    )
