"""Studies. The GPU's figures here are made up, and written into the summaries of real runs on the CPU."""

import csv
import gzip
import json
import math
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, assessed, deckhand, summary_of

STUDY = """
solver = "cosmo"; cosmo = { operation = "diffusion"; cells = [8, 8, 2]; steps = 10; };
speedup = { seconds = 0.001; extra = { cores = 2; }; };
sweep = ( { key = "precision"; values = ["single", "double"]; names = ["single", "double"]; } );
published = {
  title = "A made-up " "<study>"; citation = "None"; hardware = "None"; rules = "Any";
  read = "abstract"; match = "exactly";
  figures = (
    { label = "plain"; value = 80; job = "single"; baseline = "reference_one_core"; baseline_job = "double"; },
    { label = "copies"; value = 5; job = "double"; baseline = "cpu_extra"; transfers = true; match = "same_grid"; },
    { label = "gpu"; value = 2; job = "single"; baseline = "gpu"; baseline_job = "double"; read = "primary"; },
    { label = "rate"; value = 1e3; job = "single"; measure = "rate"; },
    { label = "other"; value = 1; not_run = "no such solver"; } );
  trends = (
    { claim = "up"; figures = ["gpu", "copies", "plain"]; rising = true; },
    { claim = "down"; figures = ["plain", "other", "gpu"]; rising = true; },
    { claim = "level"; figures = ["plain", "rate"]; rising = true; },
    { claim = "near"; figures = "plain"; of = "over_ceilings"; at_least = 99; at_most = 101; },
    { claim = "fair"; figures = "plain"; of = "fair"; at_least = 6; },
    { claim = "open"; figures = ["plain", "other"]; at_least = 1; } );
  differences = "It is made up.";
  quick = "cosmo.steps=2"; slow_jobs = "double";
};
"""


def reproduce(folder, *extra, deck=STUDY, **options):
    (folder / "mine.cfg").write_text(deck)
    return deckhand("reproduce", folder / "mine.cfg", "-o", folder / "out", "--backend=cpu", *extra, **options)


def make_up_gpu(job, scale, **changes):
    summary = summary_of(job)
    rates = {"reference_one_core": 1, "cpu_one_core": 5 * scale, "cpu_extra": 8 * scale, "cpu_all_cores": 20 * scale}
    for name, rate in {**rates, "gpu": 200 * scale**2}.items():
        summary["rates"][name] = {"rate": rate, "interval": [0.8 * rate, 1.25 * rate], "threads": 2}
    summary["speedup"] = {"compute": 10 * scale, "end_to_end": 2.5 * scale, "gpu_seconds": 8}
    summary["phases"] |= {"planning": 1, "start": 9, "steps": 6.4, "observe": 0.6, "transfer": 7}
    summary["ceilings"] = {"cpu": {"bytes_per_second": 1}, "gpu": {"bytes_per_second": 8, "bound_by": "bandwidth"}}
    summary |= {"gpu_use": {"opening_seconds": 3}, "no_speedup_because": None, **changes}
    (job / "summary.json").write_text(json.dumps(summary))


def test_the_factors_multiply_up_to_the_gap(tmp_path):
    reproduce(tmp_path)
    make_up_gpu(tmp_path / "out/mine_single", 2)
    make_up_gpu(tmp_path / "out/mine_double", 1)
    output = reproduce(tmp_path).stdout
    study, figures = assessed(tmp_path)
    expected = {
        "plain": (800, [5, 4, 2, 2, 2, 1]),
        "copies": (8, [1, 2.5, 1, 0.64, 2, 1]),
        "gpu": (4, [1, 1, 2, 2, 2, 0.1]),
    }
    for label, (ours, factors) in expected.items():
        figure = figures[label]
        assert [figure["ours"], *figure["factors"].values()] == pytest.approx([ours, *factors])
        assert figure["fair"] * math.prod(factors) == pytest.approx(ours)
    assert figures["plain"]["interval"] == pytest.approx([512, 1250])
    assert (figures["rate"]["ours"], figures["other"]["missing"]) == (800, "no such solver")
    assert [(figures[label]["read"], figures[label]["match"]) for label in expected] == [
        ("abstract", "exactly"),
        ("abstract", "same_grid"),
        ("primary", "exactly"),
    ]
    verdicts = ["reproduced", "not reproduced", "not reproduced", "reproduced", "not reproduced", "not measured"]
    assert [trend["verdict"] for trend in study["trends"]] == verdicts
    with (tmp_path / "out/charts/published.mine.csv").open() as chart:
        rows = [row for row in csv.DictReader(chart) if row["figure"] == "plain"]
    assert [(float(row["speedup"]), "slower" in row["caveat"]) for row in rows] == [
        (80, False),
        (800, True),
        (5, False),
    ]
    assert "A made-up &lt;study&gt;" in (tmp_path / "out/report.html").read_text()
    assert "mine: A made-up <study>" in output
    assert "plain 80x abstract exactly 800x 5x 5x 4x 2x 2x 2x 1x" in " ".join(output.split())


@pytest.mark.parametrize("status", ["failed", "inexact"])
def test_a_failed_baseline_gives_no_figure_and_an_inexact_one_its_label(tmp_path, status):
    reproduce(tmp_path)
    make_up_gpu(tmp_path / "out/mine_single", 2, timing_flags=["busy GPU"])
    make_up_gpu(tmp_path / "out/mine_double", 1, status=status, reason="made up")
    reproduce(tmp_path, status=int(status == "failed"))
    study, figures = assessed(tmp_path)
    outcome = (None, None, "the job double has no result: made up") if status == "failed" else (800, "inexact", None)
    assert (figures["plain"]["ours"], figures["plain"]["status_label"], figures["plain"]["missing"]) == outcome
    assert "A timing is flagged, busy GPU" in study["differences"]


def test_without_a_gpu_the_cpu_side_is_measured(tmp_path):
    assert "missing: the job did not run on the GPU" in " ".join(reproduce(tmp_path).stdout.split())
    study, figures = assessed(tmp_path)
    plain, rates = figures["plain"], summary_of(tmp_path / "out/mine_double")["rates"]
    assert plain["ours"] is plain["fair"] is plain["factors"]["transfers"] is None
    assert plain["factors"]["cpu_tuning"] == pytest.approx(
        rates["cpu_one_core"]["rate"] / rates["reference_one_core"]["rate"]
    )
    assert {trend["verdict"] for trend in study["trends"]} == {"not measured"}


def test_a_shortened_study_is_only_in_kind(tmp_path):
    reproduce(tmp_path, "--quick", "--set=limits.retries=1")
    study, figures = assessed(tmp_path)
    assert summary_of(tmp_path / "out/mine_single")["steps"] == 2
    assert {figure["match"] for figure in figures.values()} == {"in_kind"}
    assert figures["plain"]["missing"] == "the job double has not run"
    assert [text for text in study["differences"] if "override" in text] == ["This run had the override cosmo.steps=2"]
    deckhand("run", tmp_path / "out/mine_single/deck.cfg", "-o", tmp_path / "again", "--backend=cpu")
    deckhand("run", tmp_path / "mine.cfg", "-o", tmp_path / "out", "--backend=cpu")
    assert assessed(tmp_path)[1]["plain"]["match"] == "exactly"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('job = "single"', 'job = "singel"', 'the sweep has no job "singel"'),
        ('job = "single"; measure', "measure", '"job" is missing'),
        ('"gpu", "copies"', '"gpu", "copy"', 'exactly one figure must have the label "copy"'),
        ("at_least = 6;", "", "could not fail"),
        ("rising = true", "rising = false", "could not fail"),
        ("at_least = 99", "at_least = 102", "must not be above at_most"),
        ("value = 80", "value = -1", "must be above 0"),
        ('"gpu"; baseline_job = "double";', '"gpu";', "with itself"),
        ('"plain"; of = "fair"', '"rate"; of = "fair"', "is no speedup"),
        ('read = "abstract";', "", '"read" is missing'),
        ("figures = (", "figures = ( 1, ", "figures"),
        ("quick =", 'user_files = { keys = "cosmo.file"; source = ""; sites = 1; }; quick =', "names no file as"),
        ("published =", "unpublished =", "is no study"),
    ],
)
def test_a_faulty_study_is_refused(tmp_path, old, new, message):
    assert message in reproduce(tmp_path, deck=STUDY.replace(old, new, 1), status=2).stderr


def test_the_shipped_studies_are_listed_and_sound(tmp_path):
    decks = sorted((ROOT / "inputs/published").glob("*.cfg"))
    listing = deckhand("reproduce", cwd=ROOT).stdout
    assert [line.split()[0] for line in listing.splitlines()[1:-1]] == [deck.stem for deck in decks]
    assert ".cfg" not in listing  # as a fault's place would be
    assert 'no study "harris"' in deckhand("reproduce", "harris", cwd=tmp_path, status=2).stderr


NEEDY = """
solver = "md"; speedup = { enabled = false; };
md = { atoms = { file = "mine/chains.data"; }; steps = 0;
       bond = { coefficients = ({ type = 1; k = 100; r0 = 1; }); }; };
published = {
  title = "Needy"; citation = "None"; hardware = "None"; rules = "Any"; read = "primary"; match = "exactly";
  user_files = { keys = "md.atoms.file"; source = "Ask for them."; sites = 216; };
  figures = ( { label = "rate"; value = 1; measure = "rate"; } );
};
"""
CHAINS = (ROOT / "inputs/md/chains.data").read_bytes()


def test_a_study_without_its_files_says_what_to_get(tmp_path):
    said = " ".join(reproduce(tmp_path, deck=NEEDY, status=2, cwd=tmp_path).stdout.split())
    assert said.startswith("mine: not run this study needs your own copy of mine/chains.data,")
    assert said.endswith("Ask for them.")
    assert not (tmp_path / "out").exists()
    assert "Ask for them." in deckhand("run", "mine.cfg", cwd=tmp_path, status=2).stderr


def test_all_studies_carry_on_without_one_that_lacks_its_files(tmp_path):
    """A program finds its studies by where it lies."""
    studies = tmp_path / "inputs/published"
    studies.mkdir(parents=True)
    (studies / "needy.cfg").write_text(NEEDY)
    (studies / "plain.cfg").write_text(STUDY)
    (tmp_path / "build").mkdir()
    program = shutil.copy(PROGRAM, tmp_path / "build")

    def output_of(*arguments):
        command = [program, "reproduce", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=True).stdout

    assert "Needy (needs files of yours)" in output_of()
    output = output_of("all", "--quick", "-o", "out", "--backend=cpu")
    assert output.index("plain: A made-up") < output.index("needy: not run")
    assert assessed(tmp_path)[0]["name"] == "plain"


@pytest.mark.parametrize(
    ("place", "sites", "match"), [("mine/chains.data", 216, "exactly"), ("work/mine/chains.data.gz", 217, "in_kind")]
)
def test_a_users_files_lie_beside_the_deck_or_in_the_working_folder(tmp_path, place, sites, match):
    for folder in ("mine", "work/mine"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / place).write_bytes(gzip.compress(CHAINS) if place.endswith(".gz") else CHAINS)
    reproduce(tmp_path, deck=NEEDY.replace("216", str(sites)), cwd=tmp_path / "work")
    study, figures = assessed(tmp_path)
    assert figures["rate"]["match"] == match
    assert ("The input files hold a problem of another size." in study["differences"]) == (match == "in_kind")
    deckhand("check", tmp_path / "out/mine/deck.cfg", "--backend=cpu", cwd=ROOT)


@pytest.mark.skipif("DECKHAND_REFERENCE_DATA" not in os.environ, reason="there is no reference data")
def test_the_dhfr_study_loads_a_users_copy(tmp_path):
    (tmp_path / "dhfr").symlink_to(Path(os.environ["DECKHAND_REFERENCE_DATA"]) / "molecules/amber_dhfr")
    done = deckhand("check", ROOT / "inputs/published/openmm-dhfr.cfg", "--backend=cpu", cwd=tmp_path)
    assert done.stdout.count("md, 23558 atoms, Langevin NVT") == 3
    assert "accuracy" not in done.stderr
