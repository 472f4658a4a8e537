"""The examples of metals, polymers and water, and starting from their results."""

import h5py
import md_dipeptide
import md_examples
import numpy as np
import pytest
from harness import ROOT, TRAJECTORY, deckhand, run_job, summary_of

EXAMPLES = ROOT / "inputs" / "md"
QUICK = {"speedup.enabled": "false", "validate.mode": "off"}
CHAINS = (EXAMPLES / "polymer-melt.cfg").read_text().replace("chains.data", str(EXAMPLES / "chains.data"))
WATER = f"""
solver = "md";
md = {{
  units = "real"; atoms = {{ file = "{EXAMPLES / "water.data"}"; temperature = 298; }};
  pair = {{ cutoff = 8.5; }}; coulomb = {{ accuracy = 1e-4; }}; rigid_water = {{}}; steps = 2;
}};
"""


def run(folder, name, deck, settings, **options):
    (folder / name).mkdir()
    return run_job(folder / name, {**QUICK, **settings}, deck=deck, backend="reference", **options)


def energies(job):
    with h5py.File(job / "result.h5") as result:
        return np.array([result[f"/observables/{kind}_energy/value"][:] for kind in ("potential", "kinetic")])


@pytest.mark.parametrize("name", md_examples.FILES)
def test_a_shipped_file_is_what_its_formula_makes(name):
    """Another machine's powers may differ in the last digit."""
    shipped, made = (EXAMPLES / name).read_text().split(), " ".join(md_examples.FILES[name]()).split()
    for found, wanted in zip(shipped, made, strict=True):
        assert found == wanted or float(found) == pytest.approx(float(wanted), rel=1e-9)


def test_the_copper_is_bound_like_copper(tmp_path):
    """The untapered form gives 3.50 eV an atom at 3.61 Angstrom, and the taper costs about 5% of that."""
    deck = f"""solver = "md"; md = {{ units = "metal"; steps = 0; atoms = {{ lattice = "fcc"; cells = [3, 3, 3]; }};
      pair = {{ style = "eam"; file = "{EXAMPLES / "copper.eam.alloy"}"; }}; }};"""
    spacings = (3.59, 3.625, 3.66)
    short, best, long = (energies(run(tmp_path, str(a), deck, {"md.atoms.spacing": a}))[0, 0] / 108 for a in spacings)
    assert -3.5 < best < min(short, long) < -3.25


@pytest.mark.parametrize(
    ("style", "file", "lattice", "elements", "spacing", "cohesion"),
    [
        ("tersoff", "silicon-carbide.tersoff", "diamond", '"Si"', 5.432, 4.63),
        ("tersoff", "silicon-carbide.tersoff", "diamond", '"C"', 3.566, 7.37),
        ("tersoff", "silicon-carbide.tersoff", "zincblende", '"Si", "C"', 4.321, 6.165),
        ("sw", "silicon.sw", "diamond", '"Si"', 5.431, 2 * 2.1682),
    ],
)
def test_a_covalent_crystal_has_its_papers_spacing_and_energy(
    tmp_path, style, file, lattice, elements, spacing, cohesion
):
    deck = f"""solver = "md"; md = {{ units = "metal"; steps = 0;
      atoms = {{ lattice = "{lattice}"; cells = [2, 2, 2]; spacing = {spacing}; }};
      pair = {{ style = "{style}"; file = "{EXAMPLES / file}"; elements = [{elements}]; }}; }};"""
    with h5py.File(run(tmp_path, "crystal", deck, {}) / "result.h5") as result:
        assert result["thermo/potential_energy"][0] / 64 == pytest.approx(-cohesion, abs=0.006)
        assert abs(result["thermo/pressure"][0]) < 2500  # bar; a spacing that is off by 0.1% gives more


def test_the_dipeptide_has_the_energies_of_ff99sb(tmp_path):
    """These kJ/mol are from GROMACS 2026.0, with a topology that pdb2gmx made from GROMACS's own amber99sb. That rounds
    the 1-4 factor of 1 / 1.2 to 0.8333, and its Ewald sum is in single precision."""
    wanted = {"bond": 751.541, "angle": 216.179, "dihedral": 62.5123, "improper": 42.9314, "lj14": 22.1513}
    wanted |= {"coulomb14": 204.937 / 0.8333 / 1.2, "pair": -763.062, "tail": -58.9545}
    (tmp_path / "shaken.gro").write_text("\n".join(md_dipeptide.coordinates(shake=0.15)) + "\n")
    deck = f"""solver = "md"; md = {{ steps = 0; constraints = "water"; coulomb = {{ accuracy = 1e-6; }};
      atoms = {{ file = "{tmp_path / "shaken.gro"}"; topology = "{EXAMPLES / "dipeptide.top"}"; }}; }};"""
    with h5py.File(run(tmp_path, "shaken", deck, {}) / "result.h5") as result:
        found = {name: md_dipeptide.KJ * result[f"thermo/{name}_energy"][0] for name in [*wanted, "potential"]}
    assert found.pop("potential") == pytest.approx(-352.224, abs=0.3)
    assert found == pytest.approx(wanted, rel=3e-5)


def test_the_dipeptide_is_of_l_alanine():
    """Its mirror image has the same energies. Seen from HA, the arms to C, CB and N of an L residue run clockwise."""
    n, centre, hydrogen, side, c = (np.array(md_dipeptide.peptide_positions())[k - 1] for k in (7, 9, 10, 11, 15))
    assert np.cross(side - c, n - side) @ (hydrogen - centre) < -5


@pytest.mark.parametrize(
    "name",
    [
        "copper",
        "silicon",
        "glass-quench",
        "nanowire",
        "channel",
        "morse",
        "tabulated",
        "polymer-melt",
        "water",
        "dipeptide",
    ],
)
def test_an_example_loads_with_no_note(name):
    assert deckhand("check", EXAMPLES / f"{name}.cfg", "--backend=cpu").stderr == ""


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("eam-1m", "md.atoms.cells=[6, 6, 6]"),
        ("tersoff-1m", "md.atoms.cells=[3, 3, 3]"),
        ("tersoff-1m-double", "md.atoms.cells=[3, 3, 3]"),
        ("water-100k", "md.atoms.replicate=[2, 2, 2]"),
    ],
)
def test_a_benchmark_loads_with_no_note(name, setting):
    deck = ROOT / "inputs" / "benchmarks" / f"{name}.cfg"
    assert deckhand("check", deck, "--set", setting, "--backend=cpu").stderr == ""


@pytest.mark.parametrize("deck", [CHAINS, WATER], ids=["chains", "water"])
def test_a_resolved_deck_runs_as_it_is(tmp_path, deck):
    first = run(tmp_path, "first", deck, {"md.steps": 2})
    second = tmp_path / "second/out/deck"
    deckhand("run", first / "deck.cfg", "-o", second.parent, "--backend=reference")
    assert (second / "deck.cfg").read_text() == (first / "deck.cfg").read_text()
    assert np.array_equal(energies(first), energies(second))


def test_a_result_needs_its_topology(tmp_path):
    first = run(tmp_path, "first", CHAINS, {"md.steps": 20})
    again = CHAINS.replace("temperature = 1.0; };", "};", 1)
    settings = {"md.steps": 0, "md.atoms.file": first / "result.h5"}
    second = run(tmp_path, "second", again, {**settings, "md.atoms.topology": EXAMPLES / "chains.data"})
    assert energies(second)[:, 0] == pytest.approx(energies(first)[:, -1], rel=1e-12)

    deck = tmp_path / "second" / "job.cfg"
    refusal = deckhand("check", deck, f"--set=md.atoms.file={first / 'result.h5'}", status=2).stderr
    assert "name the data file that has them as md.atoms.topology" in refusal


def test_a_result_keeps_its_charges_and_rigid_waters(tmp_path):
    first = run(tmp_path, "first", WATER, {})
    again = f"""solver = "md"; md = {{ units = "real"; atoms = {{ file = "{first / "result.h5"}"; }}; steps = 0;
      coulomb = {{ accuracy = 1e-4; }}; pair = {{ cutoff = 8.5; coefficients = (
        {{ types = [1, 1]; epsilon = 0.15539; sigma = 3.16556; }},
        {{ types = [2, 2]; epsilon = 0; sigma = 0; }}); }}; }};"""
    shape = {"md.rigid_water": "{ types = [1, 2]; bond_length = 1; angle = 109.47; }"}
    second = run(tmp_path, "second", again, shape)
    assert energies(second)[:, 0] == pytest.approx(energies(first)[:, -1], rel=1e-10)
    with h5py.File(first / "result.h5") as before, h5py.File(second / "result.h5") as after:
        for name in ("charge", "molecule"):
            assert np.array_equal(before[f"{TRAJECTORY}/{name}"], after[f"{TRAJECTORY}/{name}"])
    assert "its atoms were bonded" in deckhand("check", tmp_path / "second" / "job.cfg", status=2).stderr


def test_a_salt_crystal_at_rest_has_the_madelung_energy_and_keeps_it(tmp_path):
    sites = [(x, y, z) for x in range(8) for y in range(8) for z in range(8)]
    rows = [f"{k + 1} 1 {(-1) ** (x + y + z)} {2.82 * x} {2.82 * y} {2.82 * z}" for k, (x, y, z) in enumerate(sites)]
    bounds = [f"0 22.56 {axis}lo {axis}hi" for axis in "xyz"]
    lines = ["salt", "512 atoms", "1 atom types", *bounds, "", "Atoms # charge", "", *rows, ""]
    (tmp_path / "salt.data").write_text("\n".join(lines))
    deck = f"""solver = "md"; precision = "mixed"; speedup = {{ enabled = false; }}; output = {{ thermo_every = 1; }};
    md = {{ units = "metal"; atoms = {{ file = "{tmp_path}/salt.data"; }}; masses = [30]; coulomb = {{}}; steps = 10;
           pair = {{ cutoff = 9; coefficients = ({{ types = [1, 1]; epsilon = 1e-5; sigma = 2.5; }}); }}; }};"""
    job = run_job(tmp_path, deck=deck)
    assert summary_of(job)["status"] == "passed"
    with h5py.File(job / "result.h5") as result:
        coulomb = result["thermo/potential_energy"][0] - result["thermo/pair_energy"][0]
    assert coulomb == pytest.approx(-256 * 1.747565 * 14.399645 / 2.82, rel=1e-4)


COPPER = f"""solver = "md"; speedup = {{ enabled = false; }}; validate = {{ mode = "windows"; }};
md = {{ units = "metal"; atoms = {{ lattice = "fcc"; cells = [4, 4, 4]; spacing = 3.6; }}; steps = 300;
       pair = {{ style = "eam"; file = "{EXAMPLES}/copper.eam.alloy"; }}; }};"""


@pytest.mark.parametrize(("temperature", "pressure"), [(10, 1e5), (0.01, 0)])
def test_the_default_barostat_suits_a_cold_crystal(tmp_path, temperature, pressure):
    settings = {"md.thermostat.style": "langevin", "md.thermostat.temperature": temperature}
    job = run_job(tmp_path, settings | {"md.barostat.pressure": pressure}, deck=COPPER)
    assert summary_of(job)["status"] == "passed"
