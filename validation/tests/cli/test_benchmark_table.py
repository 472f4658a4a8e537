"""validation/peers/compare.py, in a copy of its folder whose peers are fakes. The GPU's figures are made up, and edited
into the summary of a real run."""

import copy
import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, SMALL_MELT, run_job, summary_of, wait_until

BEGIN, END = "<!-- benchmarks: begin -->", "<!-- benchmarks: end -->"
TIMED_MELT = SMALL_MELT.replace("enabled = false", "seconds = 0.01; thorough = true")

# It ends as plan.json says for the deck.
FAKE_PROGRAM = """
import json, pathlib, sys, time
name, output = pathlib.Path(sys.argv[2]).stem, pathlib.Path(sys.argv[4])
print(name, sys.argv[6], file=open("calls", "a"))
summary = json.load(open("plan.json"))[name]
if "status" in summary:
    (output / name).mkdir(parents=True, exist_ok=True)
    (output / name / "summary.json").write_text(json.dumps({**summary, "written": time.time()}))
sys.exit(summary["exit_status"])
"""

# plan.json has a rate for it, or one for each deck. A rate of 0 makes it wait for a child that never ends.
FAKE_PEER = """
import json, subprocess, sys
print(*sys.argv[1:], file=open("calls", "a"))
plan = json.load(open("plan.json"))
if sys.argv[1] not in plan:
    import a_peer_that_is_not_installed
print("a library's greeting")
rates = plan[sys.argv[1]]
for extra, rate in (({"deck": d}, rates[d]) for d in sys.argv[2:]) if isinstance(rates, dict) else [({}, rates)]:
    if rate == 0:
        child = subprocess.Popen(["sleep", "600"])
        print(child.pid, file=open("child", "w"), flush=True)
        child.wait()
    print(json.dumps({"rate": rate, "version": "9.9", **extra}))
"""


class Tree:
    def __init__(self, root):
        self.root, self.page, program = root, root / "docs" / "performance.md", root / "fake"
        peers = shutil.copytree(ROOT / "validation" / "peers", root / "validation" / "peers")
        scripts = (
            "md_lj",
            "md_water",
            "md_protein",
            "md_tersoff",
            "devito_stencils",
            "survey",
            "stencils",
            "convolution",
            "conv_file",
            "conv_folder",
            "conv_layer",
            "resample",
            "monte_carlo",
        )
        for script in scripts:
            (peers / f"{script}.py").write_text(FAKE_PEER)
        program.write_text(f"#!{sys.executable}{FAKE_PROGRAM}")
        program.chmod(0o755)
        self.page.parent.mkdir()
        self.page.write_text(f"# Before\n\n{BEGIN}\n{END}\n\nAfter, in µs.\n", encoding="utf-8")

    def command(self, plan, *arguments):
        (self.root / "plan.json").write_text(json.dumps(plan))
        (self.root / "calls").write_text("")
        return [sys.executable, "-B", "validation/peers/compare.py", "--program", "./fake", *arguments]

    def run(self, plan, *arguments, status=0):
        command = self.command(plan, *arguments)
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == status, done.stderr
        return done

    def calls(self):
        return (self.root / "calls").read_text().splitlines()

    def text(self):
        return self.page.read_text(encoding="utf-8")

    def line(self, deck):
        """The deck's cells by their columns' heads, or None."""
        lines = re.findall(r"^\|.*", self.text(), re.MULTILINE)
        head, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        return next((dict(zip(head, cells, strict=True)) for cells in body if cells[0] == f"`{deck}`"), None)

    def ratios(self, deck):
        """The GPU's, and then the CPU's."""
        line = self.line(deck)
        return [ratio for cell in (line["ratio"], line["our CPU is"]) if cell for ratio in cell.split("; ")]

    def tallies(self):
        return dict(re.findall(r"^- \*\*(.+?):\*\* (.+)\.$", self.text().replace("\n  ", " "), re.MULTILINE))

    def child(self):
        path = self.root / "child"
        return path.exists() and path.read_text().strip()


def has_ended(pid):
    try:
        return " Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.fixture(scope="module")
def on_gpu(tmp_path_factory):
    real = summary_of(run_job(tmp_path_factory.mktemp("real"), None, "--threads=1", deck=TIMED_MELT))

    def make(rate, cpu_rate=1e8, cell_bytes=16, **fields):
        summary = copy.deepcopy(real)
        for side, kind, value, copying in (("gpu", "gpu", rate, 3e12), ("cpu", "cpu_all_cores", cpu_rate, 1e11)):
            figures = {"rate": value, "bytes_per_second": value * cell_bytes, "threads": 16}
            assert {kind, *figures} <= {*real["rates"], *real["rates"]["cpu_all_cores"]}
            summary["rates"][kind] = real["rates"]["cpu_all_cores"] | figures
            summary["ceilings"][side] = real["ceilings"]["cpu"] | {"bytes_per_second": copying}
        summary["hardware"] |= {"gpu": "NVIDIA H100", "cpu": "Intel(R) Xeon(R)"}
        speedup = {"compute": rate / cpu_rate, "end_to_end": 2}
        return summary | {"sites": 10**6, "timing_flags": [], "speedup": speedup} | fields

    return make


def test_a_real_run_on_the_cpu(tree):
    decks = tree.root / "inputs" / "benchmarks"
    decks.mkdir(parents=True)
    (decks / "lj-256k.cfg").write_text(TIMED_MELT)
    done = tree.run({"gromacs-cpu": 1000}, "lj-256k", "--program", PROGRAM, "-o", "elsewhere")
    summary = summary_of(tree.root / "elsewhere" / "lj-256k")
    line, timing = tree.line("lj-256k"), summary["rates"]["cpu_all_cores"]
    assert float(line["ratio"][:-1].replace(",", "")) == pytest.approx(timing["rate"] / 1000, rel=0.01)
    assert float(line["Deckhand"].split()[0]) == pytest.approx(timing["rate"] / 1e6, rel=0.01)
    assert (line["speedup"], line["our CPU is"], line["card"]) == ("", "", "")
    assert tree.text() == f"# Before\n\n{BEGIN}\n\n{done.stdout}\n{END}\n\nAfter, in µs.\n"
    assert re.search(r"row lj-256k took \d+ s", done.stderr)


def test_every_deck_has_a_row(tree, on_gpu):
    decks = {deck.stem for deck in (ROOT / "inputs" / "benchmarks").glob("*.cfg")} - {
        "lj-drift",
        "dhfr-drift",
        "sweep-16",
        "sweep-64",
    }
    variants = {name: {"rate": 1e9} for name in ("cub", "cublas", "cublas_half", "tensor_cores")}
    plan = {deck: on_gpu(2e11, 1e10, variants=variants) for deck in decks}
    plan |= dict.fromkeys(["openmm-double", "gromacs-gpu", "gromacs-cpu"], 1e9)
    plan |= dict.fromkeys(["lammps-mixed", "lammps-double"], 1e9)
    plan |= dict.fromkeys(
        ["jax-heat", "jax-wave", "jax-shallow-water", "jax-diffusion", "devito-heat", "devito-wave"], 1e9
    )
    plan[f"{tree.root}/outputs/marmousi-shots/result.h5"] = 1e9
    plan |= {"make": 1, "scipy-process": 1}
    plan |= dict.fromkeys(["asian-pytorch", "asian-cupy", "asian-jax"], 1e9)
    tree.run(plan | dict.fromkeys(["pytorch", "cupy", "jax", "scipy", "graph", "legacy"], dict.fromkeys(decks, 1e9)))
    assert all(re.match(r"[\d.,]+[x%]", ratio) for deck in decks for ratio in tree.ratios(deck) or [""])
    assert "No peer that was run is faster" in tree.text()
    assert {call for call in tree.calls() if tree.calls().count(call) > 1} == {"conv-file gpu", "conv-folder gpu"}
    assert tree.line("conv-file")["notes"].endswith("`speedup.enabled = false`, then with defaults")
    assert f"gromacs-gpu {tree.root}/outputs/water-100k/result.h5 3000" in tree.calls()
    assert {"lj-1m gpu", "lj-256k cpu"} <= set(tree.calls())


def test_a_narrow_loss_is_not_rounded_up_and_is_named(tree, on_gpu):
    plan = {"lj-1m": on_gpu(2.9999e9), "openmm-mixed": 5e8, "gromacs-gpu": 3e9}
    plan["sum-256m"] = on_gpu(7.99e11, variants={"cub": {"rate": 8e11}})
    tree.run(plan, "lj-1m", "sum-256m", "--all-peers")
    assert tree.ratios("lj-1m") == ["0.999x, **loses to GROMACS**", "5.99x"]
    assert tree.ratios("sum-256m") == ["0.998x, **loses to CUB**"]
    first = tree.line("lj-1m")
    assert (first["card"], first["Deckhand"], first["speedup"]) == ("H100", "3,000 M atom-steps/s", "29.9x, 2x")
    assert first["strongest peer"].startswith("GROMACS (9.9, dual pair list, rare energies), 3,000 M atom-steps/s; ")
    assert tree.line("sum-256m")["strongest peer"] == "CUB, 3,200 GB/s"
    assert tree.tallies()["Slower than a peer"] == "`lj-1m`, `sum-256m`"


def test_a_variant_is_held_against_the_peer_of_its_own_precision(tree, on_gpu):
    rates = {"cublas": 5e9, "cublas_half": 8e10, "tensor_cores": 4e10}
    tree.run({"matmul-4096": on_gpu(6e9, variants={name: {"rate": rates[name]} for name in rates})}, "matmul-4096")
    assert tree.ratios("matmul-4096") == ["1.2x", "0.5x, **loses to cuBLAS on tensor cores**"]


def test_shares_of_copy_use_the_stated_bytes(tree, on_gpu):
    plan = {
        "wave-3d-layer": on_gpu(1.2e11, 5e9, cell_bytes=20, timing_flags=["busy CPU: other programs took 20%"]),
        "shallow-water": on_gpu(4e10, 5e8, cell_bytes=48),
        "atmosphere-3d": on_gpu(5.9e9, 3e8, cell_bytes=240, timing_flags=["throttled GPU: by heat"]),
    }
    tree.run(plan | {"jax-shallow-water": 1e10}, *plan)
    assert tree.ratios("wave-3d-layer") == ["64%", "80% of copy"]
    assert tree.ratios("shallow-water") == ["4x", "128%", "48% of copy"]
    assert tree.ratios("atmosphere-3d") == ["47.2%", "72% of copy"]
    assert re.search("moves 20 B a cell, or 80%.*layer's nodes.*; busy CPU;", tree.line("wave-3d-layer")["notes"])
    assert "`gpu` moves 48 B a cell, or 64%" in tree.line("shallow-water")["notes"]
    assert tree.line("atmosphere-3d")["notes"] == "throttled GPU"


def test_relative_rows_run_their_base_again_and_other_rows_are_kept(tree, on_gpu):
    tree.run({"lj-1m": on_gpu(1e9), "gromacs-gpu": 1e9, "wave-3d": on_gpu(1e11)}, "wave-3d", "lj-1m")
    kept = tree.line("lj-1m"), tree.line("wave-3d")
    later = {"hardware": {"gpu": "NVIDIA H200"}}
    plan = {"lj-1m": on_gpu(4e9), "lj-8m": on_gpu(3.8e9, **later), "eam-1m": on_gpu(1.6e9)}
    for _ in range(2):
        tree.run(plan, "lj-8m", "eam-1m")
    assert tree.calls() == ["lj-8m gpu", "lj-1m gpu", "eam-1m gpu"]
    assert tree.ratios("lj-8m") == ["0.95x"]
    assert tree.ratios("eam-1m") == ["0.4x"]
    assert (tree.line("lj-8m")["card"], tree.line("eam-1m")["card"]) == ("H200", "H100")
    assert (tree.line("lj-1m"), tree.line("wave-3d")) == kept
    assert tree.tallies()["Not run"].startswith("`lj-1m-double`, `lj-1m-npt`, ")


def test_convolution_is_held_against_the_best_peer_or_none(tree, on_gpu):
    a, b = decks = "conv-2d-15", "conv-3d-33"
    plan = {a: on_gpu(1e9, 4e7), b: on_gpu(1e9, 5e6), "scipy": {a: 1e7, b: 1e7}}
    plan |= {"pytorch": {a: 1e8, b: 2e9}, "cupy": {a: 1.25e8, b: 1e8}, "jax": {a: 1e7}}
    tree.run(plan, *decks)
    assert tree.ratios(a) == ["8x", "4x SciPy"]
    assert tree.line(a)["strongest peer"] == "CuPy (9.9, best method), 8 ms"
    assert tree.ratios(b) == [
        "**loses to PyTorch**, **no ratio**: JAX failed",
        "0.5x SciPy, **loses to SciPy**",
    ]
    assert [call for call in tree.calls() if not call.endswith(" gpu")] == [
        f"{peer} {a} {b}" for peer in ("pytorch", "cupy", "jax", "scipy")
    ]


def test_a_missing_peer_or_timing_gives_no_ratio(tree, on_gpu):
    plan = {"lj-1m": on_gpu(3e9), "sum-256m": on_gpu(1e9, variants={"cub": {"rate": None}})}
    plan |= {"wave-3d": on_gpu(1e9, ceilings={"cpu": None, "gpu": None}), "lj-32k": on_gpu(1e9, rates={"gpu": None})}
    tree.run(plan, *plan)
    assert tree.ratios("lj-1m") == ["**no ratio**: GROMACS is not installed"]
    assert tree.ratios("sum-256m") == ["**no ratio**: CUB was not timed"]
    assert tree.ratios("wave-3d")[1] == "**no ratio**: the copy rate was not measured"
    assert tree.ratios("lj-32k") == ["**no ratio**: the deck was not timed"]
    assert tree.tallies()["Not compared"] == "`lj-1m`, `lj-32k`, `wave-3d`, `sum-256m`"


def test_a_slow_peer_is_ended_and_keeps_what_it_finished(tree, on_gpu):
    a, b = decks = "conv-2d-15", "conv-3d-33"
    tree.run({a: on_gpu(1e9), b: on_gpu(1e9), "scipy": {a: 1e7, b: 0}}, *decks, "--peer-seconds=3")
    assert tree.ratios(a)[1] == "10x SciPy"
    assert tree.ratios(b)[1] == "**no ratio**: SciPy took over 3 s"
    assert wait_until(lambda: has_ended(tree.child()))


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ({"status": "failed", "exit_status": 1}, "failed validation"),
        ({"status": "unvalidated"}, "is unvalidated"),
        ({"status": "error", "exit_status": 3}, "did not finish"),
        (None, "was refused"),  # which leaves the earlier summary
    ],
)
def test_a_deck_that_fails_loses_its_figures(tree, on_gpu, ending, words):
    plan = {"lj-1m": on_gpu(3e9), "eam-1m": on_gpu(2e9), "gromacs-gpu": 1e8}
    tree.run(plan, "lj-1m", "eam-1m")
    plan["lj-1m"] = on_gpu(3e9, **ending) if ending else {"exit_status": 2}
    tree.run(plan, "lj-1m", "eam-1m", status=1)
    assert tree.ratios("lj-1m") == [f"**no ratio**: the deck {words}"]
    assert tree.ratios("eam-1m") == [f"**no ratio**: `lj-1m` {words}"]
    line = tree.line("lj-1m")
    assert (line["Deckhand"], line["speedup"], line["card"]) == ("", "", "H100" if ending else "")
    assert tree.calls() == ["lj-1m gpu", "eam-1m gpu"]


def test_an_interrupted_run_keeps_its_finished_rows(tree, on_gpu):
    plan = {"atmosphere-2d": on_gpu(2e10), "lj-1m": on_gpu(3e9), "gromacs-gpu": 0}
    command = tree.command(plan, "atmosphere-2d", "lj-1m", "lj-8m")
    with subprocess.Popen(command, cwd=tree.root, stderr=subprocess.PIPE, text=True) as process:
        child = wait_until(tree.child)
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60)[1].endswith("the rows that are left: lj-1m lj-8m\n")
        assert process.returncode == 4
    assert tree.ratios("atmosphere-2d")[0] == "10.6%"
    assert not tree.line("lj-1m")
    assert wait_until(lambda: has_ended(child))


@pytest.mark.parametrize("page", ["no markers", BEGIN, f"{END}\n{BEGIN}", f"{BEGIN}\n{END}\n{BEGIN}\n{END}"])
def test_a_page_without_its_markers_is_refused_before_any_run(tree, page):
    (tree.root / "other.md").write_text(page)
    assert f"other.md must have the line {BEGIN}" in tree.run({}, "--table=other.md", status=2).stderr
    assert (tree.root / "other.md").read_text() == page
    assert not tree.calls()
