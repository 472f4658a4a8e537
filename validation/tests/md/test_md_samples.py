"""Samples with surfaces and strain, as other programs and the report see them."""

import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from harness import TRAJECTORY, run_job, summary_of

START = 'solver = "md"; speedup = { enabled = false; }; output = { export = ["xyz", "lammps"]; };'
SLAB = """
md = { atoms = { lattice = "fcc"; cells = [4, 4, 2]; density = 0.9; temperature = 1; }; periodic = ["x", "y"];
       groups = ({ name = "base"; region = { z = [0.0, 0.1]; }; }); frozen = ["base"];
       deform = { x = 0.3; xy = 3.0; }; steps = 40; };
"""


def run(folder, text):
    folder.mkdir(exist_ok=True)
    return run_job(folder, deck=START + text)


def frame_of(job, frame):
    with h5py.File(job / "result.h5") as result:
        names = ["position", "velocity", "image", "box/edges"]
        state = {name: result[f"{TRAJECTORY}/{name}/value"][frame] for name in names}
        state["unwrapped"] = state["position"] + state["image"] @ state["box/edges"]
        state["boundary"] = [text.decode() for text in result[f"{TRAJECTORY}/box"].attrs["boundary"]]
        return state | {name: result[f"thermo/{name}"][frame] for name in ["potential_energy", "temperature"]}


@pytest.fixture(scope="module")
def slab(tmp_path_factory):
    return run(tmp_path_factory.mktemp("slab"), SLAB)


def test_ase_reads_the_boundaries_and_the_frozen_atoms(slab):
    atoms = pytest.importorskip("ase.io").read(slab / "last.xyz")
    last = frame_of(slab, -1)
    assert list(atoms.pbc) == [True, True, False]
    assert last["boundary"] == ["periodic", "periodic", "none"]
    assert list(atoms.constraints[0].index) == list(np.flatnonzero(frame_of(slab, 0)["position"][:, 2] < 0.1))
    np.testing.assert_allclose(atoms.cell[:], last["box/edges"], rtol=1e-15)
    assert last["box/edges"][1, 0] < 0  # it has flipped


def test_a_run_goes_on_from_a_result_or_an_export(slab, tmp_path):
    last = frame_of(slab, -1)
    starts = []
    for path in [slab / "result.h5", slab / "last.xyz", slab / "last.data"]:
        keys = 'periodic = ["x", "y"];' * (path.suffix == ".data")
        job = run(tmp_path / path.suffix[1:], f'md = {{ atoms = {{ file = "{path}"; }}; {keys} steps = 0; }};')
        starts.append(frame_of(job, 0))
        assert starts[-1]["boundary"] == last["boundary"]
        assert 'periodic = ["x", "y"];' in (job / "deck.cfg").read_text()
        if path.suffix == ".xyz":
            assert f"a temperature of {last['temperature']:.4g}" in (job / "run.log").read_text()
        periods = (starts[-1]["position"] - last["position"]) @ np.linalg.inv(last["box/edges"])
        np.testing.assert_allclose(periods, np.round(periods), atol=1e-12)
        assert starts[-1]["potential_energy"] == pytest.approx(starts[0]["potential_energy"], rel=1e-12)
    assert starts[1]["temperature"] == pytest.approx(last["temperature"], rel=1e-12)  # the XYZ file keeps the holds


@pytest.mark.parametrize(
    ("keys", "commands"),
    [
        (
            "deform = { x = 0.08; y = -0.05; xz = -2.5; };",
            "fix 2 all deform 1 x erate 0.08 y erate -0.05 xz erate -2.5 remap x units box",
        ),
        (
            'periodic = ["x", "y"]; walls = ({ face = "z_low"; }, { face = "z_high"; });',
            "fix 2 all wall/reflect zlo EDGE zhi EDGE",
        ),
    ],
    ids=["flip_while_stretching", "mirrors"],
)
def test_a_narrow_box_follows_lammps(tmp_path, keys, commands):
    if not shutil.which("lmp"):
        pytest.skip("LAMMPS is not installed")
    is_open = "periodic" in keys
    shape = 'vacuum = 0.1; }; periodic = ["x", "y"];' if is_open else "};"
    lattice = (
        f'md = {{ atoms = {{ lattice = "fcc"; cells = [3, 2, 3]; density = 0.8; temperature = 2; {shape} steps = 0; }};'
    )
    start = run(tmp_path / "start", lattice) / "last.data"
    job = run(tmp_path / "run", f'md = {{ atoms = {{ file = "{start}"; }}; {keys} steps = 60; }};')
    script = f"""boundary p p {"f" if is_open else "p"}
        read_data {start}
        {"" if is_open else "change_box all triclinic"}
        pair_style lj/cut 2.5
        pair_coeff * * 1 1
        neighbor 1.0 bin
        neigh_modify every 1 delay 0 check no
        fix 1 all nve
        {commands}
        run 60
        write_dump all custom last.dump id xu yu zu modify sort id format float %.17g
        """
    subprocess.run(["lmp", "-log", "none"], input=script, text=True, cwd=tmp_path, check=True, capture_output=True)
    theirs = np.loadtxt(tmp_path / "last.dump", skiprows=9)[:, 1:]
    np.testing.assert_allclose(frame_of(job, -1)["unwrapped"], theirs, atol=1e-9)


def test_the_report_gives_the_elastic_constant_of_a_crystal(tmp_path):
    """With nearest neighbours at the bottom of their well, fcc has C44 = u'' / a."""
    spacing = 2 ** (1 / 6) * 2**0.5
    job = run(
        tmp_path,
        f"""md = {{ atoms = {{ lattice = "fcc"; cells = [3, 3, 3]; spacing = {spacing}; }};
                    pair = {{ cutoff = 1.35; }}; deform = {{ xy = 0.01; }}; steps = 100; }};""",
    )
    modulus = re.search(r"Modulus (\S+): the least-squares slope", (job.parent / "report.html").read_text())
    assert float(modulus[1]) == pytest.approx(72 / 2 ** (1 / 3) / spacing, rel=3e-3)


def test_a_box_that_is_being_squeezed_can_be_timed(tmp_path):
    """It would be too thin 150 steps after its end, and a timing takes many more."""
    deck = """solver = "md"; speedup = { seconds = 0.2; };
        md = { atoms = { lattice = "sc"; cells = [6, 6, 6]; spacing = 1.5; }; pair = { cutoff = 4; };
               deform = { x = -0.14; }; steps = 8; };"""
    assert summary_of(run_job(tmp_path, deck=deck))["rates"]["cpu_one_core"]["rate"] > 0


def test_a_sheet_has_its_own_units_and_owns_up_to_a_stress_at_the_start(tmp_path):
    job = run(
        tmp_path,
        """md = { units = "metal"; masses = [40]; atoms = { lattice = "triangular"; cells = [4, 3]; spacing = 3.4; };
                  pair = { cutoff = 4.5; coefficients = ({ types = [1, 1]; epsilon = 0.1; sigma = 3; }); };
                  deform = { x = 0.01; }; steps = 60; };""",
    )
    with h5py.File(job / "result.h5") as result:
        assert result["thermo/volume"].attrs["units"] in ("Angstrom2", b"Angstrom2")
        slope = np.polyfit(result["thermo/strain_x"][1:], result["thermo/stress_x"][1:], 1)[0]
    page = (job.parent / "report.html").read_text()
    assert float(re.search(r"Modulus (\S+) N/m", page)[1]) == pytest.approx(slope * 1e5 * 1e-10, rel=5e-3)
    assert "began under a stress" in page
