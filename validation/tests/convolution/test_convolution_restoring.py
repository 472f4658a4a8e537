"""Filters in Hz, normalisation, Wiener's filter and Richardson-Lucy's options, against SciPy and scikit-image."""

import re

import numpy as np
import pytest
from array_jobs import convolved, identity, refusal
from harness import failures, has_gpu, planted

signal = pytest.importorskip("scipy.signal")
ndimage = pytest.importorskip("scipy.ndimage")
wavfile = pytest.importorskip("scipy.io.wavfile")
pytestmark = pytest.mark.filterwarnings("ignore:Chunk|The WCS transformation has more axes")

RANDOM = np.random.default_rng(1)
Y, X = np.mgrid[-24:24, -28:28]
PSF = np.exp(-(X**2 + Y**2 + X * Y) / 6)[18:31, 22:35]
PSF /= PSF.sum()
SCENE = 20.0 + 200 * (abs(X + 8) < 9) * (abs(Y) < 12) + 100 * (np.hypot(X - 14, Y - 6) < 7)
BLURRED = ndimage.convolve(SCENE, PSF)
FILES = ('file = "x.npy";', 'file = "k.npy";')
close = np.testing.assert_allclose


@pytest.fixture(params=["reference", "cpu", "gpu"])
def backend(request):
    if request.param == "gpu" and not has_gpu():
        pytest.skip("there is no GPU")
    return request.param


def restored(folder, image, psf, rest, **named):
    np.save(folder / "x.npy", image)
    np.save(folder / "k.npy", psf)
    return convolved(folder, *FILES, rest, **named)[0]


def iterate(steps):
    return f'operation = "richardson_lucy"; iterations = {steps};'


def error_of(estimate):
    return np.sqrt(np.mean((estimate - SCENE) ** 2))


def test_cutoffs_are_in_hertz_where_the_rate_is_known(tmp_path):
    samples = RANDOM.random(400, "f4")
    wavfile.write(tmp_path / "a.wav", 8000, samples)
    np.save(tmp_path / "a.npy", samples)
    wanted = np.convolve(samples, signal.firwin(41, [500, 1500], pass_zero=False, fs=8000), "same")
    kernel = 'builtin = "bandpass"; cutoff = [500, 1500]; shape = [41];'
    for source in ('file = "a.wav";', 'file = "a.npy"; sample_rate = 8000;'):
        close(convolved(tmp_path, source, kernel, top='output = { export = ["wav"]; };')[0], wanted, atol=1e-14)
        assert wavfile.read(tmp_path / "out/job/last.wav")[0] == 8000
    assert "stay under 4000" in refusal(tmp_path, 'file = "a.wav";', 'builtin = "lowpass"; cutoff = 5000;')


@pytest.mark.parametrize(("rule", "norms"), [("sum", [2, -4]), ("peak", [4, 3]), ("energy", [26**0.5, 10**0.5])])
def test_each_kernel_of_a_bank_is_normalised_before_its_scale(tmp_path, rule, norms):
    bank = np.array([[1.0, 4, -3], [-1, -3, 0]])
    np.save(tmp_path / "x.npy", [0, 1.0, 0])
    np.save(tmp_path / "k.npy", bank)
    found, _ = convolved(tmp_path, FILES[0], f'file = "k.npy"; bank = true; normalize = "{rule}"; scale = -3;')
    close(found, -3 * bank / np.array(norms)[:, None], 1e-15)


@pytest.mark.parametrize(
    ("shape", "taps", "boundary", "penalty"),
    [
        ((48, 56), (13, 13), "wrap", "laplacian"),
        ((31, 20), (4, 7), "reflect", "identity"),
        ((9, 11), (9, 4), "wrap", "laplacian"),
    ],
)
def test_wiener_is_scikit_images(tmp_path, shape, taps, boundary, penalty):
    restoration = pytest.importorskip("skimage.restoration")
    image, psf = RANDOM.random(shape), RANDOM.random(taps) / np.prod(taps)
    keys = (
        f'operation = "wiener"; balance = 0.02; boundary = "{boundary}"; penalty = "{penalty}"; centering = "ndimage";'
    )
    periodic = image if boundary == "wrap" else np.pad(image, [(0, n) for n in shape], "symmetric")
    wanted = restoration.wiener(periodic, psf, 0.02, np.ones((1, 1)) if penalty == "identity" else None, clip=False)
    close(restored(tmp_path, image, psf, keys), wanted[tuple(map(slice, shape))], atol=1e-10)


def test_wiener_cuts_its_kernel_where_the_response_has_died_away(tmp_path, backend):
    volume, psf = RANDOM.random((3, 4, 700)), RANDOM.random((3, 3, 1)) * signal.windows.gaussian(9, 1) / 10
    spectrum = np.fft.fftn(np.roll(np.pad(psf, [(0, 0), (0, 1), (0, 691)]), (-1, -1, -4), (0, 1, 2)))
    laplacian = sum(2 - 2 * np.cos(2 * np.pi * f) for f in np.ix_(*map(np.fft.fftfreq, volume.shape)))
    wanted = np.fft.ifftn(np.fft.fftn(volume) * spectrum.conj() / (abs(spectrum) ** 2 + 0.01 * laplacian**2)).real
    keys = 'operation = "wiener"; balance = 0.01; boundary = "wrap";'
    close(restored(tmp_path, volume, psf, keys, backend=backend), wanted, atol=1e-10)
    assert int(re.search(r"a kernel of \[3, 5, (\d+)", (tmp_path / "out/job/run.log").read_text())[1]) < 350


def richardson_lucy(image, psf, start, background, mask):
    """Eight steps of Dey's formula with a weight of 0.01, and the expected counts in place of those that are masked."""
    estimate = np.full(image.shape, start)
    for _ in range(8):
        ratio = np.where(mask, 1, image / (ndimage.convolve(estimate, psf) + background))
        slopes = [np.diff(estimate, axis=k, append=estimate.take([-1], k)) for k in range(image.ndim)]
        length = np.sqrt(sum(s**2 for s in slopes) + (4 * image.ndim * 0.01 * estimate) ** 2)
        curvature = sum(np.diff(s / length, axis=k, prepend=0) for k, s in enumerate(slopes))
        estimate = estimate * ndimage.correlate(ratio, psf) / (1 - 0.01 * curvature)
    return estimate


@pytest.mark.parametrize(("shape", "precision"), [((2, 33, 47), "double"), ((2, 7, 9, 21), "single")])
def test_background_mask_and_total_variation_together(tmp_path, backend, shape, precision):
    images, psf, sky = (
        RANDOM.poisson(60, shape).astype(float),
        RANDOM.random([3] * (len(shape) - 1)),
        20 * RANDOM.random(shape[1:]),
    )
    mask = RANDOM.random(shape) < 0.1
    np.save(tmp_path / "sky.npy", sky)
    np.save(tmp_path / "mask.npy", mask)
    np.save(tmp_path / "x.npy", np.where(mask, 1e30, images))
    np.save(tmp_path / "k.npy", psf)
    keys = (
        'background = 5; background_map = { file = "sky.npy"; }; mask = { file = "mask.npy"; }; total_variation = 0.01;'
    )
    found, _ = convolved(
        tmp_path, FILES[0] + "stack = true;", FILES[1], iterate(8) + keys, f'precision = "{precision}";', backend
    )
    start = round(4 * np.maximum(images - sky - 5, 0)[~mask].mean()) / 4  # to 8 bits
    wanted = [richardson_lucy(images[k], psf / psf.sum(), start, sky + 5, mask[k]) for k in range(2)]
    close(found, wanted, 1e-11 if precision == "double" else 2e-5)
    assert failures(planted(tmp_path / "out/job/result.h5", tmp_path, "/result", (1, 2, 3), 0.05, reseal=True))


def test_a_background_is_taken_out_and_not_sharpened(tmp_path):
    stars = np.zeros_like(SCENE)
    stars[[10, 30], [15, 40]] = [3000, 500]
    found = restored(tmp_path, ndimage.convolve(stars, PSF) + 100, PSF, iterate(400) + "background = 100;")
    close([found[8:13, 13:18].sum(), found[28:33, 38:43].sum()], [3000, 500], 0.08)
    assert np.median(found) < 0.5


def test_masked_samples_do_no_harm(tmp_path):
    damaged = BLURRED.copy()
    damaged[:, 20] = damaged[5:8, 40:43] = np.nan
    whole = restored(tmp_path, BLURRED, PSF, iterate(50))
    assert (
        error_of(restored(tmp_path, damaged, PSF, iterate(50) + 'nan = "interpolate";'))
        < 1.02 * error_of(whole)
        < 0.8 * error_of(BLURRED)
    )
    assert 'nan = "interpolate"' in refusal(tmp_path, *FILES, iterate(50))


def test_total_variation_keeps_noise_from_growing(tmp_path):
    noisy = RANDOM.poisson(BLURRED).astype(float)
    plain, regular = (
        error_of(restored(tmp_path, noisy, PSF, iterate(200) + keys)) for keys in ("", "total_variation = 0.005;")
    )
    assert regular < 0.7 * min(plain, error_of(noisy))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('operation = "wiener";', '"balance" is missing'),
        ('operation = "wiener"; balance = 1; mode = "full";', "does not apply to wiener"),
        ("background = 1;", 'only to the operation "richardson_lucy"'),
        (iterate(1) + 'total_variation = 0.01; safeguards = "scikit_image";', 'needs safeguards = "scaled"'),
        (
            iterate(1) + 'mask = { file = "k.npy"; };',
            "it is [13, 13], and must be real with the shape of the input, [48, 56]",
        ),
        (iterate(1) + 'mask = { file = "x.npy"; };', "all its samples are masked"),
        (iterate(1) + 'background_map = { file = "x.npy"; scale = -1; };', "not negative"),
    ],
)
def test_contradictions_are_refused(tmp_path, keys, cause):
    np.save(tmp_path / "x.npy", BLURRED)
    np.save(tmp_path / "k.npy", PSF)
    assert cause in refusal(tmp_path, FILES[0], identity(2), keys)
