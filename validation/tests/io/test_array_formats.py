"""TIFF, WAV, FLAC, FITS tables and sets of files as inputs: as other programs write them, and damaged."""

import os
import struct

import numpy as np
import pytest
from array_jobs import (
    FLAC_16,
    FLAC_24,
    RF64_16,
    WAV_ADPCM,
    convolution,
    convolved,
    identity,
    read,
    refusal,
    write_sound,
)
from harness import deckhand, long, run_arguments, started

tifffile = pytest.importorskip("tifffile")
wavfile = pytest.importorskip("scipy.io.wavfile")
fits = pytest.importorskip("astropy.io.fits")

RANDOM = np.random.default_rng(1)
STACK = RANDOM.integers(0, 65535, (5, 37, 21)).astype("u2")
HYPERSTACK = RANDOM.random((2, 3, 4, 5, 6), "f4")
STEREO = RANDOM.integers(-(2**15), 2**15, (5000, 2))
equal = np.testing.assert_array_equal


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("u2", {"rowsperstrip": 8, "metadata": None}),
        ("i4", {"bigtiff": True, "byteorder": ">", "compression": "zlib", "predictor": True}),
        ("f8", {"tile": (16, 16), "compression": "zlib"}),
        ("f2", {"byteorder": ">"}),
        ("u2", {"imagej": True, "truncate": True, "byteorder": ">", "metadata": {"axes": "ZYX"}}),
        ("?", {}),
    ],
)
def test_tiff_stacks(tmp_path, kind, options):
    values = (STACK > 30000 if kind == "?" else STACK // 2).astype(kind)
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    equal(read(tmp_path, "a.tif", 3), values)


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ({"imagej": True, "metadata": {"axes": "TZCYX"}}, (0, 2, 1, 3, 4)),
        ({"ome": True, "metadata": {"axes": "ZTCYX"}}, (1, 2, 0, 3, 4)),
        ({"metadata": {"axes": "TZCYX"}}, (0, 2, 1, 3, 4)),
        ({"ome": True, "metadata": {"axes": "TZSYX"}, "planarconfig": "separate"}, (0, 2, 1, 3, 4)),
    ],
)
def test_a_hyperstack_is_a_volume_for_each_time_and_channel(tmp_path, options, order):
    tifffile.imwrite(
        tmp_path / "a.tif", HYPERSTACK, photometric="rgb" if "planarconfig" in options else "minisblack", **options
    )
    equal(read(tmp_path, "a.tif", 3), HYPERSTACK.transpose(order))
    (tmp_path / "a.tif").unlink()
    deckhand("validate", tmp_path / "out/job")


def test_colours_are_channels_and_thumbnails_are_no_pages(tmp_path):
    colours = RANDOM.integers(0, 255, (9, 7, 3)).astype("u1")
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(colours, photometric="rgb", metadata=None)
        file.write(colours[::3, ::3], photometric="rgb", subfiletype=1, metadata=None)
    equal(read(tmp_path, "a.tif", 2), colours.transpose(2, 0, 1))


def ome_header(sizes, planes=""):
    return (
        '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image><Pixels DimensionOrder="XYZCT" '
        f"{sizes}>{planes}</Pixels></Image></OME>"
    )


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        (
            {
                "description": ome_header(
                    'SizeZ="5"', "".join(f'<TiffData IFD="{4 - z}" FirstZ="{z}"/>' for z in range(5))
                )
            },
            STACK[::-1],
        ),
        ({"description": "ImageJ=1.54\nimages=5\ncf=0\nc0=-32768.0\nc1=1.0\n"}, STACK - 32768.0),
        (
            {"extratags": [(42113, "s", 0, str(STACK[1, 2, 3]))]},
            np.where(np.equal(STACK, STACK[1, 2, 3]), np.nan, STACK),
        ),
    ],
)
def test_what_a_tiff_says_of_its_values_is_honoured(tmp_path, options, wanted):
    tifffile.imwrite(tmp_path / "a.tif", STACK, metadata=None, **options)
    equal(read(tmp_path, "a.tif", 3), wanted)


def test_a_field_from_a_tiff_must_have_the_grids_spacing(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.full((30, 40), 1500, "f4"), imagej=True, resolution=(0.1, 0.1), metadata={"unit": "m"}
    )
    deck = """solver = "wave"; wave = { cells = [40, 30]; spacing = %d; velocity = { file = "a.tif"; }; steps = 1;
              sources = ( { position = [100, 100]; frequency = 5; } ); };"""
    deckhand("check", *run_arguments(tmp_path, deck=deck % 10)[1:])
    assert "10 m" in deckhand("check", *run_arguments(tmp_path, deck=deck % 20)[1:], status=2).stderr


def test_recordings_have_a_row_for_each_channel_and_a_full_scale_of_one(tmp_path):
    wavfile.write(tmp_path / "16.wav", 8000, STEREO.astype("i2"))
    wavfile.write(tmp_path / "real.wav", 8000, (STEREO / 2**15).astype("f4"))
    content = (tmp_path / "16.wav").read_bytes()
    (tmp_path / "piped.wav").write_bytes(content[:4] + 4 * b"\xff" + content[8:40] + 4 * b"\xff" + content[44:])
    write_sound(tmp_path / "24.flac", 8000, STEREO << 16, FLAC_24)
    write_sound(tmp_path / "64.wav", 8000, STEREO << 16, RF64_16)
    equal(read(tmp_path, "*.*[cv]", 1), 5 * [STEREO.T / 2**15])
    equal(read(tmp_path, "24.flac", 1, "index = 1;"), STEREO[:, 1] / 2**15)


def write_tables(path):
    columns = [
        fits.Column("TIME", "D", array=np.arange(5.0)),
        fits.Column("FLUX", "E", unit="Jy", array=[1, 2, np.inf, np.nan, 5]),
        fits.Column("COUNTS", "I", null=7, bzero=32768, array=np.array([1, 32775, 60000, 4, 5], "u2")),
        fits.Column("SPECTRUM", "3J", array=np.arange(15).reshape(5, 3)),
        fits.Column("NAME", "4A", array=list("abcde")),
    ]
    text = fits.TableHDU.from_columns([fits.Column("TIME", "F8.3", array=[0.5, 1.5, 2.5])], name="TEXT")
    fits.HDUList([fits.PrimaryHDU(), fits.BinTableHDU.from_columns(columns, name="CURVE"), text]).writeto(path)


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ('column = "flux";', [1, 2, np.inf, np.nan, 5]),
        ("column = 2;", [1, np.nan, 60000, 4, 5]),
        ('column = "SPECTRUM";', np.arange(15).reshape(5, 3)),
        ('dataset = "TEXT";', [0.5, 1.5, 2.5]),
    ],
)
def test_columns_of_fits_tables(tmp_path, keys, wanted):
    write_tables(tmp_path / "a.fits")
    equal(read(tmp_path, "a.fits", np.ndim(wanted), keys), wanted)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("", "1 (CURVE), with TIME FLUX COUNTS SPECTRUM NAME; 2 (TEXT), with TIME"),
        ('column = "TIME";', "not clear which table"),
        ('column = "FLAX";', "no such column"),
        ('column = "NAME";', "has the form 4A"),
    ],
)
def test_an_unclear_column_is_asked_for(tmp_path, keys, cause):
    write_tables(tmp_path / "a.fits")
    assert cause in refusal(tmp_path, f'file = "a.fits"; {keys}', identity(1))


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def retagged(path, values, **tags):
    tifffile.imwrite(path, values, metadata=None, compression="zlib" if "RowsPerStrip" in tags else None)
    with tifffile.TiffFile(path, mode="r+b") as file:
        for name, value in tags.items():
            file.pages[0].tags[name].overwrite(value)


def ragged(path):
    with tifffile.TiffWriter(path) as file:
        file.write(STACK[0])
        file.write(STACK[1, :20])


def long_table(path):
    fits.BinTableHDU.from_columns([fits.Column("A", "D", array=np.ones(9))]).writeto(path)
    path.write_bytes(path.read_bytes().replace(b"NAXIS2  =                    9", b"NAXIS2  =          90000000000"))


def packed_fits(path, tile_bytes=None, **cards):
    fits.CompImageHDU(np.arange(42, dtype="i2").reshape(6, 7)).writeto(path)
    content = bytearray(path.read_bytes())
    for name, value in cards.items():
        start = content.rindex(f"{name:8}= ".encode()) + 10
        content[start : start + 20] = b"%20d" % value
    if tile_bytes:
        struct.pack_into(">i", content, len(content) - 2880, tile_bytes)
    path.write_bytes(content)


def long_flac(path):
    write_sound(path, 8000, STEREO << 16, FLAC_16)
    content = bytearray(path.read_bytes())
    struct.pack_into(">I", content, 22, 4 * 10**9)
    path.write_bytes(content)


BAD_FILES = {
    "cut stack": (lambda path: (tifffile.imwrite(path, STACK), cut(path, 0.95)), "truncated"),
    "cut image": (lambda path: (tifffile.imwrite(path, STACK[0]), cut(path, 0.7)), "truncated"),
    "cut imagej": (
        lambda path: (tifffile.imwrite(path, STACK, imagej=True, truncate=True), cut(path, 0.7)),
        "claims 5 images",
    ),
    "wide tiff": (lambda path: retagged(path, STACK[0], ImageWidth=2**31 - 1), "header is wrong"),
    "vast strip": (
        lambda path: retagged(path, STACK[0], ImageWidth=10**6, ImageLength=10**6, RowsPerStrip=10**6),
        "header is wrong",
    ),
    "ragged": (ragged, "page 0 has 21 x 37 pixels of 1 x 16-bit unsigned integers, and page 1 has 21 x 20"),
    "jpeg 2000": (
        lambda path: retagged(path, STACK[0], Compression=33005),
        "compression (unknown, number 33005) is not supported",
    ),
    "part of ome": (
        lambda path: tifffile.imwrite(path, STACK, metadata=None, description=ome_header('SizeZ="5" SizeT="9"')),
        "claims 45 planes",
    ),
    "cut wav": (lambda path: (wavfile.write(path, 8000, STEREO.astype("i2")), cut(path, 0.9)), "claims 20000 bytes"),
    "cut rf64": (lambda path: (write_sound(path, 8000, STEREO << 16, RF64_16), cut(path, 0.9)), "claims 20000 bytes"),
    "cut flac": (lambda path: (write_sound(path, 8000, STEREO << 16, FLAC_16), cut(path, 0.9)), "truncated"),
    "long flac": (long_flac, "claims 4000000000 samples"),
    "adpcm": (
        lambda path: write_sound(path, 8000, STEREO << 16, WAV_ADPCM),
        "compression (IMA ADPCM) is not supported",
    ),
    "long table": (long_table, "truncated"),
    "fits columns": (lambda path: packed_fits(path, TFIELDS=9000000), "impossible TFIELDS of 9000000"),
    "fits empty tile": (lambda path: packed_fits(path, ZTILE1=0), "impossible ZTILE1 of 0"),
    "fits empty block": (lambda path: packed_fits(path, ZVAL1=0), "impossible ZVAL1"),
    "fits vast tile": (lambda path: packed_fits(path, ZTILE1=2 * 10**9), "claims tiles of [1, 2000000000]"),
    "fits long tile": (lambda path: packed_fits(path, tile_bytes=2 * 10**9), "claims 2000000000 values"),
    "png": (
        lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(99)),
        "a PNG image, which Deckhand does not read; convert it to TIFF",
    ),
    "dicom": (lambda path: path.write_bytes(bytes(128) + b"DICM" + bytes(99)), "a DICOM image"),
    "matlab": (lambda path: path.write_bytes(b"MATLAB 5.0 MAT-file".ljust(300)), "-v7.3"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name):
    write, cause = BAD_FILES[name]
    write(tmp_path / "a")
    assert cause in refusal(tmp_path, 'file = "a";', 'builtin = "gaussian"; sigma = 1;')


def test_a_heading_is_not_taken_for_a_signature(tmp_path):
    (tmp_path / "a.csv").write_text("GRIB_ID,WAVELENGTH\n1,5\n2,6\n")
    equal(read(tmp_path, "a.csv", 1, "column = 1;"), [5, 6])


def test_a_folder_is_read_in_the_order_of_its_numbers_and_is_part_of_the_job(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/.hidden").write_text("1")
    for number, image in zip([1, 2, 9, 10, 11], STACK, strict=True):
        tifffile.imwrite(tmp_path / f"in/frame{number}.tif", image)
    equal(read(tmp_path, "in", 2), STACK)
    equal(read(tmp_path, "in/*.tif", 3, "stack = false;"), STACK)
    tifffile.imwrite(tmp_path / "in/frame9.tif", STACK[0])
    equal(read(tmp_path, "in/*.tif", 3, "stack = false;"), STACK[[0, 1, 0, 3, 4]])
    tifffile.imwrite(tmp_path / "in/frame9.tif", STACK[0, :5])
    assert "frame9.tif is [5, 21] and frame1.tif is [37, 21]" in refusal(tmp_path, 'file = "in";', identity(2))
    assert "no file matches" in refusal(tmp_path, 'file = "in/*.fits";', identity(2))


def test_recordings_of_different_rates_are_no_set(tmp_path):
    for rate in (8000, 9000):
        wavfile.write(tmp_path / f"{rate}.wav", rate, STEREO.astype("i2"))
    assert "run a job for each rate" in refusal(tmp_path, 'file = "*.wav";', identity(1))


@long
@pytest.mark.parametrize(
    "operation",
    [
        "",
        'operation = "wiener"; balance = 0.01;',
        'operation = "richardson_lucy"; iterations = 2; nan = "interpolate"; device_memory = 1e9;',
    ],
)
def test_memory_does_not_grow_with_the_number_of_files(tmp_path, operation):
    np.save(tmp_path / "image.npy", RANDOM.random((1024, 2048), "f4"))
    peaks = []
    for count in (16, 64):
        for k in range(count):
            (tmp_path / f"{count}-{k}").hardlink_to(tmp_path / "image.npy")
        top = 'precision = "single"; output = { export = ["tiff"]; };'
        with started(*convolution(tmp_path, f'file = "{count}-*";', identity(2), operation, top)) as process:
            _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0
        peaks.append(usage.ru_maxrss)
    assert peaks[1] < 1.1 * peaks[0]


@long
def test_files_too_large_to_store_are_streamed_and_must_stay_as_they_were(tmp_path):
    images = RANDOM.random((3, 1500, 2000), "f4")
    tifffile.imwrite(tmp_path / "a0", images[0], tile=(256, 256))
    fits.writeto(tmp_path / "a1", images[1])
    tifffile.imwrite(tmp_path / "a2", images[2])
    parts = (
        'file = "a?";',
        identity(2),
        "device_memory = 4e7;",
        'precision = "single"; output = { export = ["npy"]; };',
    )
    found, printed = convolved(tmp_path, *parts)
    assert "streamed in" in printed
    equal(found, images)
    equal(np.load(tmp_path / "out/job/last/a1.npy"), images[1])
    assert "finished already" in deckhand(*convolution(tmp_path, *parts)).stdout
    (tmp_path / "a2").rename(tmp_path / "a3")
    assert "no file with its SHA-256" in deckhand("validate", tmp_path / "out/job", status=2).stderr
