"""Exported states, read back by Deckhand, LAMMPS and ASE."""

import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from harness import ROOT, SMALL_MELT, TRAJECTORY, deckhand, planted, run_arguments, run_job

EXPORTS = {"output.export": '["lammps", "xyz"]'}
DECK = """
solver = "md"; speedup = { enabled = false; };
md = { units = "real"; atoms = { file = "start.data"; temperature = 600; }; steps = 40; dt = 2;
       pair = { cutoff = 5; coefficients = ({ types = [1, 1]; epsilon = 0.2; sigma = 2; },
                                            { types = [2, 2]; epsilon = 0.1; sigma = 1.8; }); };
       TERMS };
"""
BONDS = "bond = { coefficients = ({ type = 1; k = 20; r0 = 1.5; }); };"
ANGLES = "angle = { coefficients = ({ type = 1; k = 10; theta0 = 100; }); };"
COULOMB = "coulomb = { accuracy = 1e-7; };"
TERMS = {"atomic": "", "charge": COULOMB, "bond": BONDS, "molecular": BONDS + ANGLES, "full": BONDS + ANGLES + COULOMB}

# A cube of 20, described by edges that lean further than LAMMPS allows.
EDGES = np.array([[20, 0, 0], [21, 20, 0], [-13, 12, 20]])


def write_start(path, style):
    """Bent molecules of three atoms, with ids that have gaps."""
    centres = 5 * np.indices((4, 4, 4)).reshape(3, -1).T
    lines = ["start", "", "192 atoms", "2 atom types"]
    lines += ["128 bonds", "1 bond types"] * (BONDS in TERMS[style])
    lines += ["64 angles", "1 angle types"] * (ANGLES in TERMS[style])
    lines += ["-3 17 xlo xhi", "1 21 ylo yhi", "0 20 zlo zhi", "21 -13 12 xy xz yz"]
    lines += ["", "Masses", "", "1 16", "2 4", "", f"Atoms # {style}", ""]
    spread = 1 if BONDS in TERMS[style] else 1.4
    for molecule, centre in enumerate(centres):
        for k, offset in enumerate([(0, 0, 0), (1.5, 0, 0), (0, 0, 1.5)]):
            columns = [10 * molecule + k + 1, *[molecule + 1] * (BONDS in TERMS[style]), 1 + (k > 0)]
            columns += [0.1 if k else -0.2] * (COULOMB in TERMS[style])
            lines.append(" ".join(map(str, [*columns, *(centre + spread * np.array(offset))])))
    if BONDS in TERMS[style]:
        lines += ["", "Bonds", "", *(f"{k + 1} 1 {k // 2 * 10 + 1} {k // 2 * 10 + 2 + k % 2}" for k in range(128))]
    if ANGLES in TERMS[style]:
        lines += ["", "Angles", "", *(f"{k + 1} 1 {10 * k + 2} {10 * k + 1} {10 * k + 3}" for k in range(64))]
    path.write_text("\n".join(lines) + "\n")


def state_of(job, frame):
    with h5py.File(job / "result.h5") as result:
        state = {name: result[f"{TRAJECTORY}/{name}/value"][frame] for name in ["position", "velocity", "image"]}
        state["unwrapped"] = state["position"] + state["image"] @ result[f"{TRAJECTORY}/box/edges/value"][frame]
        return state | {name: result[f"thermo/{name}_energy"][frame] for name in ["potential", "kinetic"]}


@pytest.fixture(scope="module", params=TERMS)
def exported(request, tmp_path_factory):
    """An atom style, and a job in it."""
    folder = tmp_path_factory.mktemp(request.param)
    write_start(folder / "start.data", request.param)
    return request.param, run_job(folder, EXPORTS, deck=DECK.replace("TERMS", TERMS[request.param]))


def test_deckhand_reads_its_exports_back(exported, tmp_path):
    style, job = exported
    last = state_of(job, -1)
    assert f"Atoms # {style}" in (job / "last.data").read_text()
    for name in ["last.data", "last.xyz"] if style == "atomic" else ["last.data"]:
        deck = DECK.replace("TERMS", TERMS[style]).replace('"start.data"; temperature = 600', f'"{job / name}"')
        first = state_of(run_job(tmp_path, {"md.steps": 0}, deck=deck), 0)
        assert first["potential"] == pytest.approx(last["potential"], abs=1e-3 if COULOMB in deck else 1e-9)
        np.testing.assert_array_equal(first["velocity"], last["velocity"])
        key = "unwrapped" if name == "last.data" else "position"
        np.testing.assert_allclose(first[key], last[key], atol=1e-12)


@pytest.mark.skipif(not shutil.which("lmp"), reason="LAMMPS is not installed")
def test_lammps_finds_the_same_energies(exported, tmp_path):
    style, job = exported
    terms = TERMS[style]
    script = ["units real", f"atom_style {style}", f"read_data {job / 'last.data'}"]
    script += ["pair_style lj/cut/coul/long 5", "pair_modify table 0"] if COULOMB in terms else ["pair_style lj/cut 5"]
    script += ["kspace_style ewald 1e-8"] * (COULOMB in terms) + ["pair_coeff 1 1 0.2 2", "pair_coeff 2 2 0.1 1.8"]
    script += ["bond_style harmonic", "bond_coeff 1 20 1.5"] * (BONDS in terms)
    script += ["angle_style harmonic", "angle_coeff 1 10 100"] * (ANGLES in terms)
    script += ["thermo_style custom pe ke", "run 0", 'print "energies $(pe:%.15g) $(ke:%.15g)"']
    script += ["write_dump all custom atoms.txt xu yu zu modify sort id format float %.15g"]
    (tmp_path / "in").write_text("\n".join(script) + "\n")
    done = subprocess.run(["lmp", "-in", "in"], cwd=tmp_path, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "WARNING: Inconsistent image flags" not in done.stdout
    potential, kinetic = map(float, re.findall(r"^energies (\S+) (\S+)", done.stdout, re.MULTILINE)[0])
    last = state_of(job, -1)
    assert potential == pytest.approx(last["potential"], abs=1e-3 if COULOMB in terms else 1e-9)
    assert kinetic == pytest.approx(last["kinetic"], rel=1e-12)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "atoms.txt", skiprows=9), last["unwrapped"], atol=1e-11)


def test_ase_reads_both_formats(exported):
    read = pytest.importorskip("ase.io").read
    style, job = exported
    last = state_of(job, -1)
    atoms = read(job / "last.xyz")
    np.testing.assert_array_equal(atoms.positions, last["position"])
    np.testing.assert_array_equal(atoms.cell, EDGES)
    assert atoms.get_kinetic_energy() * 23.060548 == pytest.approx(last["kinetic"], rel=1e-6)
    assert list(atoms.get_initial_charges()[:2]) == ([-0.2, 0.1] if COULOMB in TERMS[style] else [0, 0])
    atoms = read(job / "last.data", format="lammps-data", style=style, units="real", sort_by_id=False)
    np.testing.assert_allclose(
        atoms.get_distances(0, range(192), mic=True),
        read(job / "last.xyz").get_distances(0, range(192), mic=True),
        atol=1e-9,
    )
    assert atoms.get_kinetic_energy() * 23.060548 == pytest.approx(last["kinetic"], rel=1e-6)


# For each example: its data file, what is added to that, a line that the export must have, and the styles of LAMMPS.
WITH_COEFFICIENTS = {
    "water": (
        "water.data",
        "",
        "1 45.770000000000003 109.47\n",
        "units real,pair_style lj/cut/coul/long 8.5,bond_style harmonic,angle_style harmonic",
    ),
    "polymer-melt": (  # its deck overrides these values
        "chains.data",
        "\nBond Coeffs # fene\n\n1 7 2 1 1\n",
        "Bond Coeffs # fene\n\n1 30 1.5 1 1\n",
        "pair_style lj/cut 1.12,bond_style fene,special_bonds fene",
    ),
}


@pytest.mark.parametrize("example", WITH_COEFFICIENTS)
def test_coefficients_from_a_data_file_are_passed_on(tmp_path, example):
    data, coefficients, expected, styles = WITH_COEFFICIENTS[example]

    def run(name, *settings):
        deck = ROOT / f"inputs/md/{example}.cfg"
        length = "md.stages=({ steps = 2; })" if "stages" in deck.read_text().split("md =")[1] else "md.steps=2"
        settings = (length, "precision=double", "speedup.enabled=false", "validate.mode=off", *settings)
        deckhand("run", deck, "-o", tmp_path / name, "--backend=cpu", *(f"--set={text}" for text in settings))
        return tmp_path / name / example

    start = tmp_path / "start.data"
    start.write_text((ROOT / "inputs/md" / data).read_text() + coefficients)
    job = run("first", "output.export=lammps", f"md.atoms.file={start}")
    assert expected in (job / "last.data").read_text()
    again = run("again", f'md.atoms={{ file = "{job / "last.data"}"; }}')
    assert state_of(again, 0)["potential"] == pytest.approx(state_of(job, -1)["potential"], rel=1e-10)
    if shutil.which("lmp"):
        style = re.findall(r"Atoms # (\w+)", (job / "last.data").read_text())[0]
        script = f"atom_style {style}\n{styles}\nread_data last.data\n".replace(",", "\n")
        subprocess.run(["lmp"], input=script, cwd=job, capture_output=True, text=True, timeout=60, check=True)


def test_the_command_writes_what_the_deck_does(tmp_path):
    job = run_job(tmp_path, EXPORTS | {"output.fields": "none"})
    deckhand("export", job, tmp_path / "a.data", tmp_path / "a.xyz")
    for ending in ["data", "xyz"]:
        assert (tmp_path / f"a.{ending}").read_text() == (job / f"last.{ending}").read_text()


def test_exports_stay_with_their_results(tmp_path):
    texts = [(run_job(tmp_path, EXPORTS | {"md.steps": steps}) / "last.data").read_text() for steps in (1, 2)]
    job = run_job(tmp_path, {"md.steps": 3})
    assert texts[0] != texts[1]
    assert [(job / older / "last.data").read_text() for older in ["previous/1", "previous"]] == texts
    assert not list(job.glob("*last.*"))


def test_what_cannot_be_exported_is_refused(tmp_path):
    def refusal(*arguments):
        return deckhand(*arguments, status=2).stderr

    assert 'no format "mol2"; choose among "lammps", "xyz"' in refusal(
        *run_arguments(tmp_path, {"output.export": "mol2"})
    )
    job = run_job(tmp_path, deck=SMALL_MELT)
    assert "end its name with .data (lammps) or .xyz" in refusal("export", job, tmp_path / "a.mol2")
    assert "AMBER or GROMACS topology" in refusal("export", job, tmp_path / "a.pdb")
    assert "missing/a.xyz" in refusal("export", job, tmp_path / "missing/a.xyz")
    damaged = planted(job / "result.h5", tmp_path, f"{TRAJECTORY}/position/value", (-1, 3, 1), 0.1)
    assert "has changed" in refusal("export", damaged, tmp_path / "a.xyz")
    run_job(tmp_path, {"output.fields": "position", "validate.mode": "off"})
    assert "its frames have no velocity" in refusal("export", job, tmp_path / "a.xyz")
    assert not list(tmp_path.glob("*a.*"))
