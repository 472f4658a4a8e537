"""Exports of arrays, as astropy, tifffile, SciPy and NumPy read them."""

from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from array_jobs import convolution, convolved, identity, refusal
from harness import TRAJECTORY, deckhand, planted, run_job, summary_of

tifffile = pytest.importorskip("tifffile")
wavfile = pytest.importorskip("scipy.io.wavfile")
fits = pytest.importorskip("astropy.io.fits")
wcs = pytest.importorskip("astropy.wcs")
xarray = pytest.importorskip("xarray")
pytestmark = pytest.mark.filterwarnings("ignore:Chunk|The WCS transformation has more axes")

RANDOM = np.random.default_rng(1)
SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 10.0, "CRVAL2": 20.0, "BUNIT": "MJy/sr", "OBJECT": "M 31"}
PIXELS = {"CRPIX1": 12.0, "CRPIX2": 9.5}
HEADERS = {
    "cdelt": SKY | PIXELS | {"CDELT1": -1e-4, "CDELT2": 2e-4, "CROTA2": 30.0},
    "defaults": SKY | {"CDELT1": -1e-4, "CDELT2": 2e-4, "PC1_2": 0.3},
    "sip": SKY
    | PIXELS
    | {"CD1_1": -1e-4, "CD1_2": 3e-5, "CD2_1": 2e-5, "CD2_2": 1e-4, "CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP"}
    | {"A_ORDER": 2, "B_ORDER": 2, "A_2_0": 1e-3, "A_1_1": 2e-3, "B_0_2": -3e-3, "B_2_0": 1e-3},
}
QUIET = "speedup = { enabled = false; };"
SHOT = QUIET + (
    'solver = "wave"; output = { every = 20; };'
    "wave = { cells = [40, 30]; spacing = 10; speed = 1500; dt = 0.002; steps = 40;"
    "sources = ( { position = [200, 50]; frequency = 15; } );"
    "receivers = ( { position = [100, 20]; to = [300, 20]; count = 3; } ); };"
)
equal = np.testing.assert_array_equal


def exported(folder, name, *options):
    deckhand("export", folder / "out/job", folder / name, *options)
    return folder / name


def ome_pixels(path):
    with tifffile.TiffFile(path) as file:
        return ElementTree.fromstring(file.ome_metadata).find("{*}Image/{*}Pixels").attrib


@pytest.mark.parametrize(("mode", "name"), [("same", "cdelt"), ("full", "defaults"), ("valid", "sip")])
def test_a_star_keeps_its_place_on_the_sky(tmp_path, mode, name):
    image = np.zeros((20, 30), "u2")
    image[11, 17] = 40000
    given = fits.PrimaryHDU(image, fits.Header(HEADERS[name] | {"DATAMAX": 40000, "LONGTEXT": 40 * "long "}))
    given.writeto(tmp_path / "a.fits", checksum=True)
    result, _ = convolved(
        tmp_path, 'file = "a.fits";', 'builtin = "gaussian"; sigma = 1; shape = [5, 9];', f'mode = "{mode}";'
    )
    (tmp_path / "a.fits").unlink()
    with fits.open(exported(tmp_path, "b.fits"), checksum=True) as file:
        file.verify("exception")
        equal(file[0].data, result)
        header = file[0].header
    y, x = np.unravel_index(result.argmax(), result.shape)
    np.testing.assert_allclose(
        wcs.WCS(header).all_pix2world(x, y, 0), wcs.WCS(given.header).all_pix2world(17, 11, 0), 1e-13
    )
    assert (header["BUNIT"], header["OBJECT"], header["LONGTEXT"]) == (
        "MJy/sr",
        "M 31",
        given.header["LONGTEXT"].strip(),
    )
    assert "convolution, convolve" in str(header["HISTORY"])
    assert not {"DATAMAX", "BZERO", "CHECKSUM"} & set(header)


@pytest.mark.parametrize(
    ("centering", "name"), [("half_pixel", "sip"), ("corners", "defaults"), ("half_pixel", "cdelt")]
)
def test_a_resampled_pixel_keeps_its_place_on_the_sky(tmp_path, centering, name):
    y, x = np.mgrid[:20, :30].astype(float)
    fits.writeto(tmp_path / "a.fits", np.array([x, y]), fits.Header(HEADERS[name]))
    deck = f"""{QUIET} solver = "resample";
               resample = {{ input = {{ file = "a.fits"; }}; shape = [8, 7]; centering = "{centering}"; }};"""
    sources, header = fits.getdata(
        run_job(tmp_path, {"output.export": '["fits"]'}, deck=deck) / "last.fits", header=True
    )
    y, x = np.mgrid[:8, :7]
    wanted = wcs.WCS(fits.Header(HEADERS[name]), naxis=2).all_pix2world(*sources, 0)
    np.testing.assert_allclose(wcs.WCS(header, naxis=2).all_pix2world(x, y, 0), wanted, 1e-12)


def test_a_plane_of_a_cube_keeps_its_frequency_and_what_it_inherits(tmp_path):
    cube = HEADERS["cdelt"] | {"CTYPE3": "FREQ", "CRVAL3": 1e9, "CDELT3": 1e6, "CRPIX3": 1.0, "INHERIT": True}
    primary = fits.PrimaryHDU(header=fits.Header({"TELESCOP": "VLA", "OBJECT": "field"}))
    fits.HDUList([primary, fits.CompImageHDU(np.ones((4, 5, 6), "i2"), fits.Header(cube), name="SCI")]).writeto(
        tmp_path / "a.fits"
    )
    convolved(tmp_path, 'file = "a.fits"; index = 2;', identity(2))
    values, header = fits.getdata(exported(tmp_path, "b.fits"), header=True)
    equal(values, np.ones((5, 6)))
    assert wcs.WCS(header).wcs_pix2world(0, 0, 0, 0)[2] == 1.002e9
    assert (header["TELESCOP"], header["OBJECT"]) == ("VLA", "M 31")


@pytest.mark.parametrize(
    "options",
    [
        {
            "imagej": True,
            "resolution": (4, 2),
            "metadata": {"axes": "TZCYX", "spacing": 1.5, "unit": "micron", "finterval": 0.1},
        },
        {
            "ome": True,
            "metadata": {
                "axes": "TZCYX",
                "PhysicalSizeX": 250,
                "PhysicalSizeXUnit": "nm",
                "PhysicalSizeY": 0.5,
                "PhysicalSizeZ": 1.5,
                "TimeIncrement": 100,
                "TimeIncrementUnit": "ms",
            },
        },
    ],
)
def test_a_stack_keeps_its_axes_and_pixel_sizes(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", RANDOM.random((2, 5, 2, 6, 7), "f4"), **options)
    result, _ = convolved(
        tmp_path, 'file = "a.tif";', 'builtin = "box"; shape = [3, 3, 3];', top='output = { export = ["tiff"]; };'
    )
    with tifffile.TiffFile(tmp_path / "out/job/last.tif") as file:
        equal(file.asarray(), result)
        assert (file.series[0].axes, file.pages[0].tags["XResolution"].value) == ("TCZYX", (40000, 1))
    pixels = ome_pixels(tmp_path / "out/job/last.tif")
    assert [pixels[name] for name in ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement")] == [
        "0.25",
        "0.5",
        "1.5",
        "0.1",
    ]


def test_a_recording_keeps_its_rate_and_channels(tmp_path):
    frames = RANDOM.integers(-(2**15), 2**15, (300, 3)).astype("i2")
    wavfile.write(tmp_path / "a.wav", 44100, frames)
    convolved(tmp_path, 'file = "a.wav";', identity(1), top='output = { export = ["wav"]; };')
    deckhand("validate", tmp_path / "out/job")
    for path, wanted in [
        (tmp_path / "out/job/last.wav", frames / 2**15),
        (exported(tmp_path, "16.wav", "--type=int16"), frames),
        (exported(tmp_path, "24.wav", "--type=int24"), frames.astype("i4") << 16),
    ]:
        rate, found = wavfile.read(path)
        assert rate == 44100
        equal(found, wanted)


def test_netcdf_coordinates_follow_the_result(tmp_path):
    lat, lon = np.array([50.0, 40, 35, 33, 32]), np.arange(0, 70, 10.0)
    coordinates = {"lat": ("lat", lat, {"units": "degrees_north"}), "lon": ("lon", lon, {"units": "degrees_east"})}
    xarray.Dataset({"t": (("lat", "lon"), RANDOM.random((5, 7)), {"units": "K"})}, coordinates).to_netcdf(
        tmp_path / "a.nc"
    )
    convolved(tmp_path, 'file = "a.nc"; dataset = "t";', 'builtin = "box"; shape = [3, 3];', 'mode = "valid";')
    with xarray.open_dataset(tmp_path / "out/job/result.h5", engine="netcdf4") as found:
        assert (found.result.dims, found.result.units, found.lat.units) == (("lat", "lon"), "K", "degrees_north")
        equal(found.lat, lat[1:-1])
        equal(found.lon, lon[1:-1])
    assert "lat is not evenly spaced" in deckhand("export", tmp_path / "out/job", tmp_path / "a.fits").stderr
    assert [fits.getval(tmp_path / "a.fits", name) for name in ("CRVAL1", "CDELT1", "CUNIT1", "BUNIT")] == [
        10,
        10,
        "deg",
        "K",
    ]


def test_clipping_is_never_silent(tmp_path):
    np.save(tmp_path / "a.npy", [[-3, 0.4, 0.6], [65535.4, 70000, np.nan]])
    top = 'output = { export = ["fits", "tiff", "npy"]; export_type = "uint16"; };'
    convolved(tmp_path, 'file = "a.npy";', identity(2), 'nan = "propagate";', top)
    job, loss = (
        tmp_path / "out/job",
        "2 of 6 values, from -3 to 70000, were clipped to the range of uint16; 1 of 6 values are NaN",
    )
    assert [loss in note for note in summary_of(job)["notes"]] == 3 * [True]
    for found in (fits.getdata(job / "last.fits"), tifffile.imread(job / "last.tif"), np.load(job / "last.npy")):
        assert (found.dtype, found.tolist()) == (np.uint16, [[0, 0, 1], [65535, 65535, 0]])
    assert loss in deckhand("export", job, tmp_path / "b.tif", "--type=uint16").stderr


def test_fields_frames_and_traces(tmp_path):
    job = run_job(tmp_path, deck=SHOT)
    with h5py.File(job / "result.h5") as result:
        p, traces = result["p"][:], result["traces"][:]
    equal(np.load(exported(tmp_path, "a.npy")), p[-1])
    equal(fits.getdata(exported(tmp_path, "a.fits", "--frame=1")), p[1])
    assert [fits.getval(tmp_path / "a.fits", name) for name in ("CTYPE2", "CDELT2", "CUNIT2", "BUNIT")] == [
        "Z",
        10,
        "m",
        "Pa",
    ]
    equal(tifffile.imread(exported(tmp_path, "a.tif", "--frame=all")), p)
    assert [ome_pixels(tmp_path / "a.tif")[name] for name in ("SizeT", "TimeIncrement", "PhysicalSizeX")] == [
        "3",
        "0.04",
        "10",
    ]
    exported(tmp_path, "movie/p{}.npy", "--frame=all")
    equal([np.load(tmp_path / f"movie/p{k}.npy") for k in range(3)], p)
    rate, sound = wavfile.read(exported(tmp_path, "a.wav"))
    assert rate == 500
    equal(sound, traces.astype("f4"))
    for options, cause in [
        (["b.npy", "--frame=3"], "from 0 to 2"),
        (["b.npy", "--array=traces", "--frame=0"], "has no frames"),
        (["b.npy", "--array=q"], " p "),
        (["b.wav", "--array=p"], "has no sample rate"),
        (["b.tif", "--type=int24"], "choose among float32"),
        (["b.png"], ".fits or .tif"),
        (["missing/b.fits"], "No such file"),
    ]:
        assert cause in deckhand("export", job, tmp_path / options[0], *options[1:], status=2).stderr
    assert (
        "has changed"
        in deckhand(
            "export", planted(job / "result.h5", tmp_path, "/p", (2, 5, 5), 1), tmp_path / "b.npy", status=2
        ).stderr
    )
    assert not list(tmp_path.glob("b.*"))


def test_atoms_and_complex_values_go_to_npy(tmp_path):
    job = run_job(tmp_path, {"md.steps": 2, "output.export": '["xyz", "npy"]', "output.export_array": "position"})
    with h5py.File(job / "result.h5") as result:
        equal(np.load(job / "last.npy"), result[f"{TRAJECTORY}/position/value"][-1])
    assert (job / "last.xyz").exists()
    source = 'seed = 1; shape = [4, 5]; type = "complex64";'
    result, _ = convolved(tmp_path, source, identity(2))
    equal(np.load(exported(tmp_path, "a.npy")), result)
    assert "is complex" in refusal(tmp_path, source, identity(2), top='output = { export = ["fits"]; };')


def test_each_input_has_its_export_which_stays_with_its_result(tmp_path):
    images = RANDOM.random((3, 6, 7))
    for k, image in enumerate(images):
        fits.writeto(tmp_path / f"night{k}.fits", image, fits.Header(HEADERS["cdelt"] | {"CRVAL1": 10.0 + k}))
    job, top = tmp_path / "out/job", 'output = { export = ["fits"]; };'
    convolved(tmp_path, 'file = "night*";', identity(2))
    assert "no step is taken again" in convolved(tmp_path, 'file = "night*";', identity(2), top=top)[1]
    convolved(tmp_path, 'file = "night*";', identity(2) + "scale = 2;", top=top)
    assert "night0.fits is an input" in deckhand("export", job, tmp_path / "{}.fits", status=2).stderr
    exported(tmp_path, "smooth/{}.fits")
    for k, image in enumerate(images):
        for path, factor in [
            (job / f"previous/last/night{k}.fits", 1),
            (job / f"last/night{k}.fits", 2),
            (tmp_path / f"smooth/night{k}.fits", 2),
        ]:
            equal(fits.getdata(path), factor * image)
            assert fits.getval(path, "CRVAL1") == 10 + k
    assert "is taken back" in deckhand(*convolution(tmp_path, 'file = "night*";', identity(2), top=top)).stdout
    equal(fits.getdata(job / "last/night1.fits"), images[1])


def test_a_job_waits_for_the_exports_that_it_reads(tmp_path):
    np.save(tmp_path / "x1.npy", [1.0, 2])
    np.save(tmp_path / "x2.npy", [3.0, 4])
    for name, source in {"a": "out/b/last", "b": "x?.npy"}.items():
        convolution(tmp_path, f'file = "{source}";', identity(1) + "scale = 2;", top='output = { export = ["npy"]; };')
        (tmp_path / "job.cfg").rename(tmp_path / f"{name}.cfg")
    deckhand("run", tmp_path / "a.cfg", tmp_path / "b.cfg", "-o", tmp_path / "out", "--backend=cpu")
    equal(np.load(tmp_path / "out/a/last/x2.npy"), [12, 16])
