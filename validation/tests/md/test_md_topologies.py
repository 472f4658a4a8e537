"""AMBER's and GROMACS's files: what they mean, the forms that they come in, and what is refused."""

import gzip
import os
import re
import shutil

import h5py
import md_peptides as toy
import numpy as np
import pytest
from harness import TRAJECTORY, deckhand, run_job, summary_of

SINGLE_POINT = 'steps = 0; constraints = "none"; coulomb = { accuracy = 1e-4; };'
FIELDS = 'output = { fields = ["force", "velocity"]; };'
COULOMB_CONSTANTS = {"amber": 18.2223**2, "gromacs": 332.0637133}
SYSTEM = toy.make_system()


@pytest.fixture
def folder(tmp_path):
    toy.write_files(tmp_path, SYSTEM)
    return tmp_path


def start_of(folder, kind, atoms=""):
    """The energies by term, and the arrays, at step 0."""
    job = run_job(folder, {"validate.mode": "off"}, deck=toy.deck(kind, atoms, SINGLE_POINT, FIELDS), status=0)
    with h5py.File(job / "result.h5") as result:
        found = {name[:-7]: result[f"thermo/{name}"][0] for name in result["thermo"] if name.endswith("_energy")}
        return found | {name: result[f"{TRAJECTORY}/{name}/value"][0] for name in ["force", "velocity"]}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    toy.write_files(folder, SYSTEM)
    return {kind: start_of(folder, kind) for kind in toy.FILES}


def edit(folder, name, old, new):
    """Returns the number of the line on which the new text ends."""
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new, 1))
    return (text[: text.index(old)] + new.rstrip("\n")).count("\n") + 1


def refusal(folder, kind, atoms="", md="steps = 0;", rest=""):
    (folder / "job.cfg").write_text(toy.deck(kind, atoms, md, rest))
    return deckhand("check", folder / "job.cfg", "--backend", "cpu", status=2).stderr


@pytest.mark.parametrize(("box", "water_size"), [(toy.CUBE, 3), (toy.OCTAHEDRON, 4), (toy.DODECAHEDRON, 3)])
def test_both_formats_give_the_energies_of_the_formulas_and_the_same_forces(tmp_path, box, water_size):
    system = toy.make_system(box, water_size)
    toy.write_files(tmp_path, system)
    starts = {kind: start_of(tmp_path, kind) for kind in toy.FILES}
    for kind, start in starts.items():
        for term, wanted in toy.energies(system, toy.CUTOFF, COULOMB_CONSTANTS[kind]).items():
            assert start[term] == pytest.approx(wanted, rel=1e-6, abs=1e-5), (kind, term)
        assert start["velocity"][:36] == pytest.approx(system.velocities[:36] / 1000, abs=1e-8)
    amber, gromacs = starts.values()
    assert amber["cmap"] == pytest.approx(gromacs["cmap"], abs=1e-6)
    assert abs(amber["cmap"]) > 0.1
    assert amber["force"] == pytest.approx(
        gromacs["force"], abs=0.05
    )  # AMBER's water has bonds, which rounding strains
    assert amber["coulomb_self"] / gromacs["coulomb_self"] == pytest.approx(18.2223**2 / 332.0637133, abs=2e-6)


@pytest.mark.parametrize(
    ("kind", "old", "new", "wanted"),
    [
        ("amber", "", "", ["cutoff = 9.0", "tail = true"]),
        ("gromacs", "", "", ["cutoff = 10.0", "tail = true"]),
        ("gromacs", " 1 120 418.40000000000003", " 5 120 418.4 0.2 100", ["cutoff = 12.0", '"force"', "from = 10.0"]),
    ],
)
def test_two_files_are_all_that_a_deck_needs(folder, kind, old, new, wanted):
    edit(folder, "topol.top", old, new)
    deck = f'solver = "md"; md = {{ atoms = {{ {toy.FILES[kind]} replicate = [2, 2, 2]; }}; steps = 0; }};'
    job = run_job(folder, {"validate.mode": "off", "speedup.enabled": "false"}, deck=deck)
    resolved = (job / "deck.cfg").read_text()
    for text in [*wanted, 'units = "real"', 'constraints = "h_bonds"', "dt = 2.0", 'method = "pme"']:
        assert text in resolved
    assert summary_of(job)["sites"] == 8 * len(SYSTEM.atoms)


@pytest.mark.parametrize("kind", toy.FILES)
def test_gzipped_files_from_windows_give_the_same_bits(folder, clean, kind):
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        packed = gzip.compress(path.read_bytes().replace(b"\n", b"  \r\n"))
        path.with_name(path.name + ".gz").write_bytes(packed)
        path.unlink()
    assert np.array_equal(start_of(folder, toy.FILES[kind].replace('";', '.gz";'))["force"], clean[kind]["force"])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("topol.top", "[ angles ]", '#ifdef NEVER\n#include "absent.itp"\n#error no\n#else\n[Angles]\n#endif'),
        ("topol.top", "Chain 2", "chain 1 ; again below\nNA 0\nChain \\\n 1"),
        (
            "topol.top",
            "[ system ]",
            "[ moleculetype ]\nUnused 1\n[ atoms ]\n1 N 1 A N 1\n[ polarization ]\n1 1\n[ system ]",
        ),
        ("topol.top", "1 Na 1 NA NA 1 1", "1 Na 1 NA NA 1 1 22.99 Na 1 22.99"),
        ("toy.ff/forcefield.itp", "Na 11 ", "Na "),
        ("toy.ff/forcefield.itp", "Cl 17 ", "Cl Chloride 17 "),
        ("toy.ff/bonded.itp", "X X X X 9", "X X 1"),
        ("toy.ff/bonded.itp", "#define IMPROPER 180", "#define TRANS 180\n#define IMPROPER TRANS"),
    ],
)
def test_other_spellings_of_a_top_give_the_same_forces(folder, clean, name, old, new):
    edit(folder, name, old, new)
    assert start_of(folder, "gromacs")["force"] == pytest.approx(clean["gromacs"]["force"], abs=1e-9)


def test_listed_pairs_override_the_rule_and_are_not_scaled(folder, clean):
    edit(
        folder,
        "toy.ff/bonded.itp",
        "[ bondtypes ]",
        "[ nonbond_params ]\nCl Na 1 0.3 0\n[ pairtypes ]\nO H 1 0.3 2\n[ bondtypes ]",
    )
    ends = [(term[0], term[3]) for term in toy.both_chains(toy.chain_terms()[2], 4)]
    lengths = [np.linalg.norm(np.subtract(*SYSTEM.positions[[a, b]])) for a, b in ends if {a % 6, b % 6} == {1, 5}]
    repulsion, dispersion = toy.lj_pair("O", "H")
    change = sum(
        8 / toy.KJ * ((3 / r) ** 12 - (3 / r) ** 6) - (repulsion / r**12 - dispersion / r**6) / 2 for r in lengths
    )
    start = start_of(folder, "gromacs")
    assert start["lj14"] - clean["gromacs"]["lj14"] == pytest.approx(change, rel=1e-6)
    assert change != 0
    assert start["tail"] > clean["gromacs"]["tail"]


def test_a_cmap_may_be_for_one_residue(folder, clean):
    zeros = "C-* N-GLY CT-GLY C-GLY N-* 1 3 3" + " 0" * 9
    edit(folder, "toy.ff/bonded.itp", "C N CT C N 1 6 6", zeros + "\nC-* N-ALA CT-ALA C-ALA N-* 1 6 6")
    assert start_of(folder, "gromacs")["cmap"] == clean["gromacs"]["cmap"]


def test_impropers_take_the_order_of_leap_where_the_force_field_asks(folder, clean):
    """The first of its types stays. In the second the atoms of the two wildcards are sorted."""
    edit(folder, "topol.top", "3 7 5 6 4 IMPROPER", "7 3 5 6 4 IMPROPER")
    wanted = start_of(folder, "gromacs")["force"]
    edit(folder, "topol.top", "7 3 5 6 4 IMPROPER\n9 13 11 12 4 IMPROPER", "7 3 5 6 4\n13 9 11 12 4")
    types = f"#define _FF_AMBER_LEAP_ATOM_REORDERING\n[ dihedraltypes ]\nX X C O 4 180 {10.5 * toy.KJ} 2\n"
    edit(folder, "toy.ff/bonded.itp", "[ dihedraltypes ]\n", types)
    assert start_of(folder, "gromacs")["force"] == pytest.approx(wanted, abs=1e-9)
    assert abs(wanted - clean["gromacs"]["force"]).max() > 0.01


def test_defines_and_the_include_path_serve_a_top(folder, clean, monkeypatch):
    (folder / "library").mkdir()
    shutil.move(folder / "toy.ff", folder / "library")
    assert 'topol.top:1: cannot find "toy.ff/forcefield.itp"' in refusal(folder, "gromacs")
    start = start_of(folder, "gromacs", 'include_path = "library"; defines = ["-DFLEXIBLE", "POSRES", "STIFFNESS=10"];')
    bend = np.degrees(2 * np.arcsin(toy.HH / 2 / toy.OH)) - 100
    wanted = len(SYSTEM.waters) * 300 / toy.KJ * np.radians(bend) ** 2
    assert start["angle"] - clean["gromacs"]["angle"] == pytest.approx(wanted, rel=1e-3)
    assert start["restraint"] == pytest.approx(0, abs=1e-9)
    deckhand("check", folder / "out/job/deck.cfg", "--backend", "cpu")
    monkeypatch.setenv("GMXLIB", f"/absent:{folder / 'library'}")
    assert "STIFFNESS" in refusal(folder, "gromacs", 'defines = "POSRES";')


def test_includes_are_inputs(folder):
    deck = toy.deck("gromacs", md="steps = 2;")
    job = run_job(folder, deck=deck)
    first = summary_of(job)["fingerprint"]
    edit(folder, "toy.ff/bonded.itp", "IMPROPER 180", "IMPROPER 170")
    assert (
        "bonded.itp"
        in deckhand("run", folder / "job.cfg", "-o", folder / "out", "--backend", "cpu", "--force").stdout
        + (job / "deck.cfg").read_text()
    )
    assert summary_of(job)["fingerprint"] != first
    (folder / "alone").mkdir()
    alone = shutil.copy(job / "result.h5", folder / "alone")
    shutil.rmtree(folder / "toy.ff")
    for name in ["topol.top", "water.itp", "conf.gro"]:
        os.remove(folder / name)
    assert "passed" in deckhand("validate", alone).stdout


LAST_SECTION = "%FLAG CMAP_COUNT"


@pytest.mark.parametrize(
    ("name", "old", "new", "wanted"),
    [
        ("toy.prmtop", "%FLAG TITLE", "%FLAG CTITLE", "CTITLE belongs to a CHARMM force field from CHAMBER"),
        ("toy.prmtop", LAST_SECTION, "%FLAG LENNARD_JONES_CCOEF", "12-6-4"),
        ("toy.prmtop", LAST_SECTION, "%FLAG NEW_PHYSICS", "NEW_PHYSICS is not supported"),
        ("toy.prmtop", "%FLAG AMBER_ATOM_TYPE", "%FLAG IPOL\n%FORMAT(1I8)\n       1\n%FLAG SOLTY", "polarisable"),
        ("toy.prmtop", "  1.40100000E+01", "****************", "too large for the field"),
        ("toy.prmtop", "  1.40100000E+01", " 14.01", "fixed"),
        ("toy.rst7", "  90.0000000\n", "  90.00", "truncated"),
        ("toy.rst7", "  90.0000000  90.0000000  90.0000000", "", "three angles"),
        ("conf.gro", " 1.800000000 1.800000000 1.800000000", " 0 0 0", "periodic box"),
        ("conf.gro", "1.800000000\n", "1.8", "truncated"),
        ("topol.top", "\n1 2 1\n", "\n1 2 2 0.1 1e7\n", "function 2 of [ bonds ] is not supported (it is GROMOS's)"),
        ("topol.top", "\n1 2 1\n", "\n1 2 1 0.1 3e5 0.12 3e5\n", "state B"),
        ("topol.top", "\n1 2 1\n", "\n1 6 1\n", "none of function 1 for the atom types N O"),
        ("topol.top", "\n1 2 1\n", "\n1 19 1\n", "from 1 to 18"),
        ("topol.top", "1 Na 1 NA NA 1 1", "1 Na 1 NA NA 1 1 22.99 Na 0 22.99", "state B"),
        ("topol.top", "[ cmap ]\n", "[ constraints ]\n1 2 1 0.1\n", "[ constraints ] is not supported"),
        ("topol.top", "[ cmap ]\n", "[ virtual_sites2 ]\n1 2 3 1 0.1\n", "[ virtual_sites2 ] is not supported"),
        ("topol.top", "[ system ]", "[ intermolecular_interactions ]", "is not supported"),
        ("topol.top", "#ifdef POSRES", "#if POSRES > 1", "#if is not supported"),
        ("topol.top", "Chain 2", "Protein 2", "no molecule type Protein"),
        ("water.itp", "#endif\n", '#endif\n#include "topol.top"\n', "includes itself"),
        ("water.itp", "[ exclusions ]", "#define LOOP LOOP\nLOOP", "does not stop expanding"),
        ("toy.ff/forcefield.itp", "1 2 yes", "2 2 yes", "Buckingham"),
    ],
)
def test_what_is_not_supported_is_refused_by_name_and_line(folder, name, old, new, wanted):
    line = edit(folder, name, old, new) - new.endswith("SOLTY")
    said = refusal(folder, "amber" if name.endswith(("prmtop", "rst7")) else "gromacs")
    assert f"{name}:{line}: " in said
    assert wanted in said


def test_a_10_12_term_is_refused(folder):
    text = (folder / "toy.prmtop").read_text().split("\n")
    text[7] = text[7][:72] + "       1"  # NPHB
    old_terms = toy.section("HBOND_ACOEF", [7557.0], "5E16.8") + toy.section("HBOND_BCOEF", [2385.0], "5E16.8")
    (folder / "toy.prmtop").write_text("\n".join(text) + old_terms)
    assert re.search(r"toy.prmtop:\d+: HBOND_ACOEF: .*10-12", refusal(folder, "amber"))


@pytest.mark.parametrize("name", ["toy.prmtop", "toy.rst7", "conf.gro", "topol.top", "toy.ff/bonded.itp"])
def test_a_truncated_file_is_named(folder, name):
    whole = (folder / name).read_text()
    for share in (0.3, 0.7, 0.9, 0.98) if name != "toy.ff/bonded.itp" else (0.9,):
        (folder / name).write_text(whole[: int(share * len(whole))])
        assert re.search(
            f"{name}|atoms, but md.atoms.topology",
            refusal(folder, "amber" if "toy." in name[:4] and "/" not in name else "gromacs"),
        )


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        (
            "NA 1\nCL 1\nWAT",
            "NA 1\nWAT",
            f"it has {len(SYSTEM.atoms)} atoms, but md.atoms.topology has {len(SYSTEM.atoms) - 1}",
        ),
        ("Chain 2", "Chain 900000000", "adds up to 16200000"),
        ("Chain 2\nNA 1\n", "NA 1\nChain 2\n", "same order"),
    ],
)
def test_files_of_other_atoms_are_refused(folder, old, new, wanted):
    edit(folder, "topol.top", old, new)
    assert wanted in refusal(folder, "gromacs")


@pytest.mark.parametrize(
    ("files", "md", "rest", "wanted"),
    [
        ('file = "toy.rst7";', "", "", "name its prmtop as md.atoms.topology"),
        ('file = "topol.top";', "", "", "is a topology"),
        ('file = "toy.prmtop"; topology = "toy.rst7";', "", "", "has coordinates"),
        (toy.FILES["amber"] + 'defines = "POSRES";', "", "", "only to a GROMACS topology"),
        ("amber", 'units = "metal";', "", "real units"),
        ("amber", "charges = [0.0];", "", "remove md.charges"),
        ("amber", "", 'output = { export = "lammps"; };', "cannot hold this AMBER force field"),
        ("amber", "", 'output = { export = "dcd"; };', "deckhand export RESULT"),
    ],
)
def test_a_deck_that_does_not_suit_its_files_is_refused(folder, files, md, rest, wanted):
    assert wanted in refusal(folder, files, md="steps = 0;" + md, rest=rest)


def notes_of(folder, atoms="", md="steps = 1;"):
    (folder / "job.cfg").write_text(toy.deck("gromacs", atoms, md))
    lines = deckhand("check", folder / "job.cfg", "--backend", "cpu", status=0).stderr.splitlines()
    return [line for line in lines if "note:" in line and "net momentum" not in line]


@pytest.mark.parametrize(
    ("atoms", "md", "wanted"),
    [
        ("", "steps = 1; dt = 0.002;", "for 0.002 ps, write 2"),
        ("", "stages = ({ steps = 1; dt = 4; });", "needs heavy hydrogens"),
        ("", "steps = 1; dt = 20;", "too long"),
        ("", "steps = 1; thermostat = { temperature = 300; damping = 0.1; };", "for 0.1 ps, write 100"),
        ("", 'steps = 1; restraints = ({ atoms = "backbone"; k = 1000; });', "write 1.195"),
        ('defines = ["-DPOSRE"];', "steps = 1;", 'never uses "POSRE"'),
    ],
)
def test_the_slips_of_a_gromacs_user_get_a_note(folder, atoms, md, wanted):
    (note,) = notes_of(folder, atoms, md)
    assert wanted in note


def test_the_right_values_get_no_note(folder):
    (folder / "topol.top").write_text("#ifdef FLAG\n#endif\n" + (folder / "topol.top").read_text())
    edit(folder, "topol.top", " 1 120 418.40000000000003", " 1 ANGLE 418.4")
    md = """steps = 1; dt = 4; hydrogen_mass = 3.024; thermostat = { temperature = 300; damping = 100; };
        restraints = ({ atoms = "backbone"; k = 10; });"""
    assert notes_of(folder, 'defines = ["FLAG", "ANGLE=120"];', md) == []


@pytest.mark.parametrize(("nanometres", "is_noted"), [(0.01, False), (0.15, True)])
def test_only_a_hydrogen_far_from_its_place_gets_a_note(folder, nanometres, is_noted):
    lines = (folder / "conf.gro").read_text().splitlines()
    row = next(k for k, line in enumerate(lines) if k > 1 and line[10:15].strip().startswith("H"))
    first = lines[row].index(".", 20)
    width = lines[row].index(".", first + 1) - first
    x = float(lines[row][20 : 20 + width]) + nanometres
    lines[row] = f"{lines[row][:20]}{x:{width}.{width - 5}f}{lines[row][20 + width :]}"
    (folder / "conf.gro").write_text("\n".join(lines) + "\n")
    assert any("atoms were moved" in note for note in notes_of(folder)) == is_noted


def test_a_run_from_any_export_loses_the_drift_of_langevin(folder):
    md = 'steps = 2; thermostat = { style = "langevin"; temperature = 300; damping = 20; };'
    job = run_job(folder, {"validate.mode": "off"}, deck=toy.deck("amber", md=md), status=0)
    for ending in ["rst7", "ncrst", "gro", "xyz"]:
        deckhand("export", job, folder / f"last.{ending}", status=0)
        (folder / "next.cfg").write_text(toy.deck(f'file = "last.{ending}"; topology = "toy.prmtop";', md="steps = 1;"))
        said = deckhand("check", folder / "next.cfg", "--backend", "cpu", status=0).stdout
        assert "net momentum is removed" in said, ending


def test_slow_waters_under_large_constraint_forces_pass_validation(tmp_path):
    toy.write_files(tmp_path, toy.make_system(toy.CUBE, 4))
    md = """hydrogen_mass = 3.024;
        stages = ({ steps = 300; minimise = { force_tolerance = 0.01; }; }, { steps = 1; temperature = 0; });"""
    deck = toy.deck("amber", md=md, rest='precision = "mixed";')
    checks = summary_of(run_job(tmp_path, {"validate.mode": "windows"}, deck=deck, status=0))["validation"]["checks"]
    assert next(check for check in checks if check["name"] == "velocity")["tolerance_used"] < 0.5
