"""A finished job of every solver, as format 1 stored it. The archive is never written again."""

import re
import tarfile

import h5py
import numpy as np
import pytest
from harness import ROOT, deckhand, summary_of

# The last length in each of these decks is 4. A reduction takes no steps, and so has no checkpoint.
STEPPING = ["atmosphere", "cosmo", "deconvolution", "eam", "shallow_water", "sphere", "water", "wave"]


# Solvers that came later have an archive each, 1-later-NAME.tar.xz.
ARCHIVES = ROOT / "validation/tests/formats"
LATER = [path.name.removeprefix("1-later-").split(".")[0] for path in sorted(ARCHIVES.glob("1-later-*"))]


def unpack(name, folder):
    with tarfile.open(ARCHIVES / f"1-{name}.tar.xz") as archive:
        for member in archive:
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture
def stored(tmp_path):
    return unpack("every-solver", tmp_path)


def test_every_solver_has_a_result_that_validates(stored):
    jobs = [stored / "out" / name for name in [*STEPPING, "reduction"]]
    jobs += [unpack(f"later-{name}", stored) / "out" / name for name in LATER]
    deckhand("validate", *jobs)
    solvers = {path.parent.name for path in (ROOT / "solvers").glob("*/load.c")}
    assert {summary_of(job)["solver"] for job in jobs} == solvers


def lengthened(deck, length=7):
    return re.sub(r"(steps|iterations) = 4;", rf"\1 = {length};", deck)


def test_a_stored_job_is_not_run_again_whatever_the_defaults_have_become(stored):
    results = {path: path.read_bytes() for path in stored.glob("out/*/result.h5")}
    arguments = ["run", stored, "-o", stored / "out", "--backend=cpu"]
    assert deckhand(*arguments).stdout.count("no step is taken again") == len(results)
    assert deckhand(*arguments).stdout.count("finished already in") == len(results)
    assert {path: path.read_bytes() for path in stored.glob("out/**/result.h5")} == results


# A survey has no length to extend.
@pytest.mark.parametrize("name", [name for name in STEPPING + LATER if name != "survey"])
def test_a_stored_checkpoint_carries_on_under_the_deck_that_it_was_started_with(stored, name):
    if name in LATER:
        unpack(f"later-{name}", stored)
    deck, job = stored / f"{name}.cfg", stored / "out" / name
    old_steps, old_lines = summary_of(job)["steps"], lengthened((job / "deck.cfg").read_text()).splitlines()
    deck.write_text(lengthened(deck.read_text()))
    deckhand("run", deck, "-o", stored / "out", "--backend=cpu")
    assert (summary_of(job)["status"], summary_of(job)["resumed_from"]) == ("passed", old_steps)
    resolved = (job / "deck.cfg").read_text()
    for line in old_lines:
        assert all(setting in resolved for setting in re.findall(r"\w+ = [^;{(]*;", line) if "/" not in setting)
    deckhand("run", job / "deck.cfg", "-o", stored / "fresh", "--backend=cpu")
    # The bits depend on the instruction set that took the first steps.
    with h5py.File(job / "result.h5") as one, h5py.File(stored / "fresh/deck/result.h5") as other:
        path = next(
            path for path in ["particles/trajectory/position/value", "result", "u", "field", "p"] if path in one
        )
        np.testing.assert_allclose(one[path], other[path], atol=1e-5 * np.abs(other[path]).max(), rtol=0)


@pytest.mark.parametrize("name", ["water", "shallow_water", "deconvolution"])
def test_a_stored_run_keeps_its_defaults_over_later_legs_and_trials(stored, name):
    deck, job = stored / f"{name}.cfg", stored / "out" / name
    text, old_steps = deck.read_text(), summary_of(job)["steps"]
    for length, extra in [(6, []), (2, ["--set=output.compression=3"]), (8, [])]:
        deck.write_text(lengthened(text, length))
        deckhand("run", deck, "-o", stored / "out", "--backend=cpu", *extra)
    assert summary_of(job)["resumed_from"] == old_steps + 2


def test_a_default_that_was_kept_gets_a_note_and_force_takes_the_new_one(stored):
    arguments, job = ["run", stored / "water.cfg", "-o", stored / "out", "--backend=cpu"], stored / "out/water"
    deckhand(*arguments)
    assert any("keeps the defaults that it was started with" in note for note in summary_of(job)["notes"])
    assert any(note.startswith("it was resumed by another build") for note in extended(stored, "cosmo")["notes"])
    deckhand(*arguments, "--force")
    assert "defaults_edition = 3;" in (job / "deck.cfg").read_text()
    assert not any("keeps the defaults" in note for note in summary_of(job)["notes"])


def extended(stored, name):
    deck = stored / f"{name}.cfg"
    deck.write_text(lengthened(deck.read_text()))
    deckhand("run", deck, "-o", stored / "out", "--backend=cpu")
    return summary_of(stored / "out" / name)
