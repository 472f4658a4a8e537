"""Small storm decks, run as a user would."""

import h5py
from harness import deckhand, run_arguments, run_job


def deck(body, rest=""):
    return f'solver = "storm"; speedup = {{ enabled = false; }}; {rest} storm = {{ {body} }};'


def run(folder, body, rest="", settings=None):
    """The result, on the GPU if there is one. It has passed validation."""
    folder.mkdir(exist_ok=True)
    settings = {"validate.mode": "windows", **(settings or {})}
    return h5py.File(run_job(folder, settings, "--threads=1", deck=deck(body, rest), backend="auto") / "result.h5")


def refusal(folder, body, rest=""):
    (folder / "job.cfg").write_text(deck(body, rest))
    return deckhand("check", folder / "job.cfg", "--backend=cpu", status=2).stderr


def failure(folder, body, rest=""):
    done = deckhand(*run_arguments(folder, deck=deck(body, rest), backend="auto"), "--threads=1", status=3)
    return done.stdout + done.stderr
