"""The manual's links lead somewhere, the messages that it quotes exist, and its decks run."""

import functools
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import md_peptides as toy
import numpy as np
import pytest
from harness import ROOT, csv_rows, deckhand

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
PRODUCT = ["app", "kernels", "solvers", "validation/compare", "cmake", "run.sh"]


def files_under(*names):
    paths = [path for name in names for path in [ROOT / name, *(ROOT / name).rglob("*")]]
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    """Each relative link, as its file and its anchor."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in parts]


@functools.cache
def anchors(page):
    """As GitHub makes them from the headings."""
    names = [
        re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in re.findall(r"(?m)^#+ (.*)", prose(page))
    ]
    return {f"{name}-{names[:k].count(name)}" if name in names[:k] else name for k, name in enumerate(names)}


def resolves(path, anchor):
    return path.exists() and (not anchor or anchor in anchors(path))


def test_every_link_resolves():
    broken = [f"{page.name}: {p.name}#{a}" for page in PAGES for p, a in links(page) if not resolves(p, a)]
    assert not broken, "\n".join(broken)


def test_every_page_is_reachable_from_the_readme():
    reached = [PAGES[0]]
    for page in reached:
        reached += {path for path, _ in links(page) if path in PAGES} - set(reached)
    assert not set(PAGES) - set(reached)


def test_every_page_that_the_source_names_exists():
    named = {
        (path.relative_to(ROOT), name, anchor)
        for path in files_under(*PRODUCT, "validation", "inputs", "packaging", ".ci", "outputs/README.md")
        for name, anchor in re.findall(r"(docs/[\w-]+\.md)(?:#([\w-]+))?", path.read_text(errors="replace"))
    }
    assert named
    assert not [(path, name, anchor) for path, name, anchor in named if not resolves(ROOT / name, anchor)]


def test_every_message_under_troubleshooting_is_in_the_source():
    source = "".join(path.read_text() for path in files_under(*PRODUCT))
    source = re.sub(r'"\s*\n\s*"', "", source).replace('\\"', '"')  # a long literal is written in pieces
    cells = re.findall(r"(?m)^\| (`.*?`[^|]*) \|", (ROOT / "docs/troubleshooting.md").read_text())
    messages = [message for cell in cells for message in re.findall(r"`(.*?)`", cell)]
    assert len(messages) > 50
    assert not [text for text in messages if not all(part.strip() in source for part in text.split("…"))]


def picture(rows=48, columns=64):
    """Counts of two spots on a background."""
    y, x = np.mgrid[:rows, :columns]
    spots = sum(1000 * np.exp(-((x - columns * at) ** 2 + (y - rows * at) ** 2) / 8) for at in (0.3, 0.5))
    return (100 + spots).astype(np.float32)


def point_spread():
    y, x = np.mgrid[-4:5, -4:5]
    return np.exp(-(x**2 + y**2) / 4).astype(np.float32)


def write_tiff(path, values):
    pytest.importorskip("tifffile").imwrite(path, values)


def solvated_peptides():
    return toy.make_system(box=np.diag([22.0, 22.0, 22.0]))


# The users' files that the manual's decks name, each with a function that writes a small one at a given path.
STAND_INS = {
    "cells.tif": lambda path: write_tiff(path, picture()),
    "psf.tif": lambda path: write_tiff(path, point_spread()),
    "scope.csv": lambda path: path.write_text("time,volts\n" + "".join(f"{k},{k % 7}\n" for k in range(100))),
    "system.prmtop": lambda path: path.write_text(toy.prmtop(solvated_peptides())),
    "system.rst7": lambda path: path.write_text(toy.rst7(solvated_peptides())),
}

# The public data that they name, each with its path under DECKHAND_REFERENCE_DATA.
OUTSIDE_DATA = {
    "marmousi.f32": "weather/marmousi_vp_801x201_15m.f32",
}

# Where `shortened` does too little or too much: a text in the deck, and a list of KEY=VALUE for --set.
OVERRIDES = {}

# test_survey_files.py runs these whole.
RUN_ELSEWHERE = {("surveys.md", "shots"), ("surveys.md", "image")}


class Deck(NamedTuple):
    page: Path
    name: str
    text: str


def decks_of(page):
    """A deck whose first line is `# NAME.cfg` has that name, by which a later one may read its output."""
    blocks = FENCED.findall(page.read_text())
    texts = [text for kind, text in blocks if kind == "cfg" or re.search(r"(?m)^ *solver *=", text)]
    names = [re.match(r"# ([\w-]+)\.cfg\b", text) for text in texts]
    return [Deck(page, names[k][1] if names[k] else f"deck{k + 1}", text) for k, text in enumerate(texts)]


def without_comments(text):
    return re.sub(r'("[^"\n]*")|#.*', lambda match: match[1] or "", text)


def shortened(text):
    """Cuts each length, those of stages included, to a few steps or to a tenth of its time."""

    def change(keys, rule, text):
        return re.sub(rf"\b({keys}) *= *(\d[\d.e]*)", lambda match: f"{match[1]} = {rule(float(match[2])):g}", text)

    text = change("steps|iterations", lambda count: min(count, 10), text)
    return change("end_time", lambda time: time / 10, change("skip", lambda _: 0, text))


def provide_files(deck, folder):
    for name in re.findall(r'"([^"\n]*)"', without_comments(deck.text)):
        if name in STAND_INS and not (folder / name).exists():
            STAND_INS[name](folder / name)
        elif name in OUTSIDE_DATA and not (folder / name).exists():
            path = Path(os.environ.get("DECKHAND_REFERENCE_DATA", "")) / OUTSIDE_DATA[name]
            if not path.exists():
                pytest.skip(f"DECKHAND_REFERENCE_DATA has no {OUTSIDE_DATA[name]}")
            (folder / name).symlink_to(path.resolve())


def run(deck, folder):
    """Checks the deck as it is printed, and runs it shortened. A file with no stand-in gets it refused."""
    for earlier in decks_of(deck.page):
        if earlier != deck and f"outputs/{earlier.name}/" in deck.text:
            run(earlier, folder)
    provide_files(deck, folder)
    path = folder / f"{deck.name}.cfg"
    options = ["--backend=cpu", "--threads=1", "--ranks=1", "--set=speedup.enabled=false"]
    path.write_text(deck.text)
    deckhand("check", path, *options, cwd=folder)
    path.write_text(shortened(deck.text))
    overrides = [f"--set={item}" for text, items in OVERRIDES.items() if text in deck.text for item in items]
    deckhand("run", path, *options, "--set=validate.mode=windows", *overrides, cwd=folder)


DECKS = [deck for page in PAGES for deck in decks_of(page) if (page.name, deck.name) not in RUN_ELSEWHERE]


@pytest.mark.parametrize("deck", DECKS, ids=lambda deck: f"{deck.page.stem}-{deck.name}")
def test_a_deck_runs_and_passes(tmp_path, deck):
    for path in (ROOT / "inputs").glob("*/*"):
        if path.is_file() and path.suffix != ".cfg":
            shutil.copy(path, tmp_path)
    run(deck, tmp_path)
    assert {row["status"] for row in csv_rows(tmp_path / "outputs")} == {"passed"}


def test_no_deck_escapes_by_having_no_fence():
    assert not [page.name for page in PAGES if re.search(r'(?m)^ +solver *= *"', prose(page))]
