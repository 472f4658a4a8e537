"""What a run from a topology writes, as MDAnalysis reads it with the user's own files."""

import gzip

import h5py
import md_peptides as toy
import numpy as np
import pytest
from harness import csv_rows, deckhand, failures, interrupt, planted, run_arguments, run_job, summary_of, unbroken

MDAnalysis = pytest.importorskip("MDAnalysis")
rms = pytest.importorskip("MDAnalysis.analysis.rms")
pytestmark = pytest.mark.filterwarnings("ignore")

SYSTEM = toy.make_system(toy.OCTAHEDRON, 4)
POSITIONS = "/particles/molecules/position/value"
QUICK = "coulomb = { accuracy = 1e-3; };"
DYNAMICS = QUICK + "steps = 12; thermostat = { temperature = 300; }; barostat = { pressure = 1; };"
OUTPUT = 'precision = "mixed"; output = { every = 4; thermo_every = 4; export = "rst7"; };'


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """It starts from atoms that were wrapped one by one."""
    folder = tmp_path_factory.mktemp("run")
    toy.write_files(folder, SYSTEM)
    return run_job(folder, deck=toy.deck("gromacs", md=DYNAMICS, rest=OUTPUT))


def universe_of(job, coordinates, **options):
    return MDAnalysis.Universe(str(job.parents[1] / "toy.prmtop"), str(coordinates), **options)


def test_mdanalysis_finds_whole_molecules_and_the_same_rmsd_and_gyration(job):
    universe = universe_of(job, job / "result.h5", format="H5MD")
    backbone, protein = universe.select_atoms("backbone"), universe.select_atoms("protein")
    start = backbone.positions.copy()
    assert start - start[0] == pytest.approx(SYSTEM.positions[backbone.ix] - SYSTEM.positions[0], abs=0.05)
    with h5py.File(job / "result.h5") as result:
        assert result[POSITIONS].dtype == np.float32
        assert "position" not in result["/particles/trajectory"]
        for frame in universe.trajectory:
            assert universe.bonds.values(pbc=False).max() < 1.8
            wanted = rms.rmsd(backbone.positions, start, superposition=True)
            assert result["thermo/rmsd"][frame.frame] == pytest.approx(wanted, abs=1e-5)
            assert result["thermo/radius_of_gyration"][frame.frame] == pytest.approx(
                protein.radius_of_gyration(), abs=1e-5
            )
        assert universe.trajectory[-1].time == pytest.approx(0.024)
        assert wanted > 0.02


@pytest.mark.parametrize(
    ("path", "index", "change", "check"),
    [
        (POSITIONS, (3, 7, 0), 1e-3, "molecules/position"),
        (POSITIONS, (0, 7, 0), toy.OCTAHEDRON[0, 0], "molecules/position"),
        ("/last/velocity", (7, 0), 1e-4, "last/velocity"),
        ("/thermo/rmsd", 3, 1e-4, "rmsd"),
        ("/thermo/radius_of_gyration", 0, 1e-4, "radius_of_gyration"),
    ],
)
def test_validation_judges_them(job, tmp_path, path, index, change, check):
    assert check in failures(planted(job / "result.h5", tmp_path, path, index, change, reseal=True))


def test_a_dcd_has_every_frame_with_its_cell(job, tmp_path):
    deckhand("export", job, tmp_path / "run.dcd")
    exported, stored = universe_of(job, tmp_path / "run.dcd"), universe_of(job, job / "result.h5", format="H5MD")
    assert len(exported.trajectory) == 4
    assert exported.trajectory.dt == pytest.approx(0.008)
    for one, other in zip(exported.trajectory, stored.trajectory, strict=True):
        assert np.array_equal(one.positions, other.positions)
        assert one.dimensions == pytest.approx(other.dimensions, abs=1e-4)


def continued(job, folder, start):
    """The first row of the series of a run from that file."""
    files = f'file = "{start}"; topology = "{job.parents[1]}/topol.top";'
    with h5py.File(run_job(folder, deck=toy.deck(files, md=QUICK + "steps = 0;")) / "result.h5") as result:
        return {name: result[f"thermo/{name}"][0] for name in ["kinetic_energy", "dihedral_energy", "pair_energy"]}


@pytest.mark.parametrize(("ending", "digit"), [("rst7", 1e-6), ("ncrst", 1e-6), ("gro", 6e-3), ("h5", 1e-6)])
def test_a_restart_carries_on_from_the_last_state(job, tmp_path, ending, digit):
    path = {"rst7": job / "last.rst7", "h5": job / "result.h5"}.get(ending, tmp_path / f"last.{ending}")
    if not path.exists():
        deckhand("export", job, path)
    with h5py.File(job / "result.h5") as result:
        for name, value in continued(job, tmp_path, path).items():
            assert value == pytest.approx(
                result[f"thermo/{name}"][-1], rel=max(20 * digit, 2e-3 * ("kinetic" in name)), abs=100 * digit
            ), name
        last, velocities = result[POSITIONS][-1], 1000 * result["/last/velocity"][:]
    if ending == "ncrst":
        netcdf = pytest.importorskip("netCDF4").Dataset(path)
        assert netcdf.Conventions == "AMBERRESTART"
        assert netcdf["coordinates"][:].data == pytest.approx(last, abs=1e-5)
        assert netcdf["velocities"][:].data == pytest.approx(velocities, abs=1e-9)
        (tmp_path / "cut.gz").write_bytes(gzip.compress(path.read_bytes()[:-60]))
        files = f'file = "cut.gz"; topology = "{job.parents[1]}/toy.prmtop";'
        assert "truncated" in deckhand(*run_arguments(tmp_path, deck=toy.deck(files)), status=2).stderr
    elif ending != "h5":
        universe = universe_of(job, path, format={"rst7": "INPCRD", "gro": "GRO"}[ending])
        assert universe.atoms.positions == pytest.approx(last, abs=max(digit, 1e-5))


@pytest.mark.parametrize(
    ("text", "theirs"),
    [
        ("protein and not hydrogen", "protein and not name H*"),
        ("name C* O and resid 2 to 3 9 or ions", "(name C* O and resid 2:3 5:6) or resname NA CL"),
        ("not (water or molecule 1) and heavy", "resid 4:8 and not name H*"),
        ("moltype Chain and element N or id 40-42", "name N or bynum 40:42"),
    ],
)
def test_frames_hold_a_selection(job, tmp_path, text, theirs):
    files = f'file = "{job.parents[1]}/conf.gro"; topology = "{job.parents[1]}/topol.top";'
    own = run_job(tmp_path, deck=toy.deck(files, md=QUICK + f'steps = 0; trajectory = {{ atoms = "{text}"; }};'))
    wanted = universe_of(job, job / "result.h5", format="H5MD").select_atoms(theirs)
    part = MDAnalysis.Merge(wanted).load_new(str(own / "result.h5"), format="H5MD")
    with h5py.File(own / "result.h5") as result:
        assert result["/particles/molecules/id"][:].tolist() == (wanted.ix + 1).tolist()
    assert SYSTEM.nearest(part.atoms.positions - wanted.positions) == pytest.approx(0, abs=1e-4)
    deckhand("export", own, tmp_path / "part.pdb", tmp_path / "part.dcd")
    viewed = MDAnalysis.Universe(str(tmp_path / "part.pdb"), str(tmp_path / "part.dcd"))
    assert list(viewed.atoms.names) == list(wanted.names)
    assert list(viewed.atoms.resnames) == list(wanted.resnames)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("protien", 'has "protien" where'),
        ("resid 9:1", "rising"),
        ("(all", "not closed"),
        ("nucleic", "selects no atom"),
    ],
)
def test_a_faulty_selection_is_explained(job, text, wanted):
    said = deckhand("check", job / "deck.cfg", "--backend", "cpu", f'--set=md.analysis.rmsd="{text}"', status=2).stderr
    assert wanted in said


def test_rates_are_in_nanoseconds_a_day_too(job):
    summary = summary_of(job)
    assert summary["ns_per_day"] == pytest.approx(summary["rate"] / summary["sites"] * 2e-6 * 86400, rel=1e-6)
    assert float(csv_rows(job.parent)[0]["ns_per_day"]) == pytest.approx(summary["ns_per_day"])
    assert " ns/day" in deckhand("status", job.parent).stdout
    page = (job.parent / "report.html").read_text()
    assert all(text in page for text in [" ns/day", "RMSD from the start", "Radius of gyration"])


def test_a_protein_resumes_bit_for_bit_and_validates_in_patches(tmp_path):
    toy.write_files(tmp_path, SYSTEM)
    files = f'file = "{tmp_path}/conf.gro"; topology = "{tmp_path}/topol.top";'
    deck = toy.deck(files, md=DYNAMICS.replace("12", "60"), rest=OUTPUT + 'validate = { mode = "patches"; };')
    whole = unbroken(tmp_path, deck)
    arguments = run_arguments(tmp_path, deck=deck)
    assert interrupt(arguments, tmp_path / "out/job", past_step=2) < 60
    deckhand(*arguments)
    assert summary_of(tmp_path / "out/job")["resumed_from"] > 0
    deckhand("diff", whole, tmp_path / "out/job")
    deckhand("export", tmp_path / "out/job", tmp_path / "again.rst7")
    assert (tmp_path / "again.rst7").read_text() == (whole / "last.rst7").read_text()
