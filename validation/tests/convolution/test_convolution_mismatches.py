"""A kernel or a background that does not suit the input is refused, or gets a note."""

import h5py
import numpy as np
import pytest
from array_jobs import convolution, refusal
from harness import deckhand

fits = pytest.importorskip("astropy.io.fits")
tifffile = pytest.importorskip("tifffile")
wavfile = pytest.importorskip("scipy.io.wavfile")

IMAGE = np.random.default_rng(1).poisson(100, (20, 24)).astype("f4")
RESTORE = 'operation = "richardson_lucy"; iterations = 1;'
ARRAYS = ('file = "x.npy";', 'file = "k.npy";')


def bell(length, peak):
    y, x = np.mgrid[:length, :length]
    return np.exp(-((y - peak[0]) ** 2 + (x - peak[1]) ** 2) / 4).astype("f4")


def checked(folder, *parts):
    done = deckhand("check", *convolution(folder, *parts)[1:])
    return done.stdout + done.stderr


def write_tiff(path, values, size, unit):
    tifffile.imwrite(path, values, imagej=True, resolution=(1 / size, 1 / size), metadata={"unit": unit})


def test_a_tiff_kernel_must_have_the_pixel_size_in_any_unit(tmp_path):
    files = ('file = "x.tif";', 'file = "k.tif";')
    write_tiff(tmp_path / "x.tif", IMAGE, 0.1, "um")
    write_tiff(tmp_path / "k.tif", bell(7, (3, 3)), 100, "nm")
    said = checked(tmp_path, *files, RESTORE)
    assert "note" not in said
    assert "normalize" not in said
    write_tiff(tmp_path / "k.tif", bell(7, (3, 3)), 50, "nm")
    assert "50 nm against 0.1 um along x" in refusal(tmp_path, *files)
    assert "50 nm against 0.1 um along x" in checked(tmp_path, files[0], files[1] + "strict = false;")


def test_a_recorded_kernel_must_have_the_sample_rate(tmp_path):
    wavfile.write(tmp_path / "x.wav", 48000, IMAGE[0])
    wavfile.write(tmp_path / "k.wav", 44100, IMAGE[1, :5])
    assert "44100 Hz against 48000 Hz" in refusal(tmp_path, 'file = "x.wav";', 'file = "k.wav";')
    assert "against" not in checked(tmp_path, 'file = "x.wav"; sample_rate = 44100;', 'file = "k.wav";')


def test_fits_pixel_sizes_that_differ_get_a_note(tmp_path):
    turned = {"CD1_1": -6e-4, "CD1_2": 8e-4, "CD2_1": 8e-4, "CD2_2": 6e-4}
    fits.writeto(tmp_path / "x.fits", IMAGE, fits.Header(turned))
    scaled = {"CDELT1": 3.6, "CDELT2": 3600, "PC2_2": 0.5, "CUNIT1": "arcsec", "CUNIT2": "mas"}
    fits.writeto(tmp_path / "k.fits", bell(7, (3, 3)), fits.Header(scaled))
    assert "(1800 milliarcsec against 0.001 degree along y)" in checked(
        tmp_path, 'file = "x.fits";', 'file = "k.fits";'
    )
    assert "spacing differs" in refusal(tmp_path, 'file = "x.fits";', 'file = "k.fits"; strict = true;')


def test_coordinates_that_differ_get_a_note(tmp_path):
    for name, count, step in (("x", 24, 2.0), ("k", 5, 1.0)):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file["v"], file["x"] = IMAGE[0, :count], step * np.arange(count)
            file["x"].attrs["units"] = "m"
            file["x"].make_scale("x")
            file["v"].dims[0].attach_scale(file["x"])
    assert "(1 m against 2 m)" in checked(tmp_path, 'file = "x.h5"; dataset = "v";', 'file = "k.h5"; dataset = "v";')


@pytest.mark.parametrize(
    ("length", "peak", "centering", "note"),
    [
        (8, (4, 4), "signal", 'moves by [-1, -1] samples; set centering = "ndimage"'),
        (8, (4, 4), "ndimage", None),
        (8, (3.5, 3.5), "signal", None),
        (11, (2, 5), "signal", "moves by [3, 0] samples; crop or pad"),
    ],
)
def test_a_peak_off_the_centre_gets_a_note(tmp_path, length, peak, centering, note):
    np.save(tmp_path / "x.npy", IMAGE)
    np.save(tmp_path / "k.npy", bell(length, peak))
    said = checked(tmp_path, *ARRAYS, f'{RESTORE} centering = "{centering}";')
    assert note in said if note else "note" not in said


@pytest.mark.parametrize(("level", "declared"), [(100, 100), (0.1, 0.1), (2.01, 2.01), (100, 115)])
def test_only_a_background_that_is_too_high_gets_a_note(tmp_path, level, declared):
    np.save(tmp_path / "x.npy", np.random.default_rng(2).poisson(level, (40, 40)))
    np.save(tmp_path / "k.npy", bell(7, (3, 3)))
    said = checked(tmp_path, *ARRAYS, f"{RESTORE} background = {declared};")
    assert ("the background is above" in said) == (declared > level)


def test_planes_that_are_taken_for_a_stack_get_the_cure(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", np.stack([IMAGE] * 5), imagej=True)
    np.save(tmp_path / "k.npy", np.ones((3, 3, 3)))
    assert "add stack = false" in refusal(tmp_path, 'file = "x.tif";', 'file = "k.npy";')
