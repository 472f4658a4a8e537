"""Convolution jobs on files, with which the tests read and write arrays as a user would."""

import ctypes
import ctypes.util

import h5py
import numpy as np
import pytest
from harness import deckhand, run_arguments

FLAC_16, FLAC_24, RF64_16, WAV_ADPCM = 0x170002, 0x170003, 0x220002, 0x10012


def identity(rank):
    return f'builtin = "box"; shape = {[1] * rank};'


def convolution(folder, source, kernel, rest="", top="", backend="cpu"):
    """The arguments that run it into folder/out/job."""
    deck = f"""solver = "convolution"; speedup = {{ enabled = false; }}; {top}
               convolution = {{ input = {{ {source} }}; kernel = {{ {kernel} }}; {rest} }};"""
    return run_arguments(folder, deck=deck, backend=backend)


def convolved(folder, *parts, **named):
    """The result, and all that was printed."""
    done = deckhand(*convolution(folder, *parts, **named))
    with h5py.File(folder / "out/job/result.h5") as result:
        return result["result"][:], done.stdout + done.stderr


def read(folder, name, rank, keys=""):
    """A file's array as Deckhand sees it. The rank is that of the kernel."""
    return convolved(folder, f'file = "{name}"; {keys}', identity(rank), 'nan = "propagate";')[0]


def refusal(folder, *parts, **named):
    return deckhand("check", *convolution(folder, *parts, **named)[1:], status=2).stderr


class SoundInfo(ctypes.Structure):
    _fields_ = (
        ("frames", ctypes.c_int64),
        *((name, ctypes.c_int) for name in ("rate", "channels", "format", "sections", "seekable")),
    )


def write_sound(path, rate, frames, encoding):
    """With libsndfile, for the formats that SciPy cannot write. The frames are int32 at full scale."""
    name = ctypes.util.find_library("sndfile") or pytest.skip("there is no libsndfile")
    library, frames = ctypes.CDLL(name), np.ascontiguousarray(frames, "i4")
    library.sf_open.restype = ctypes.c_void_p
    info = SoundInfo(rate=rate, channels=frames.shape[1], format=encoding)
    file = ctypes.c_void_p(library.sf_open(bytes(path), 0x20, ctypes.byref(info)))
    assert library.sf_writef_int(file, ctypes.c_void_p(frames.ctypes.data), ctypes.c_int64(len(frames))) == len(frames)
    assert library.sf_close(file) == 0
