"""What an MD deck gets without asking: its step, its start, its noise and its guards."""

import re

import h5py
import numpy as np
import pytest
from harness import ROOT, TRAJECTORY, deckhand, run_arguments, run_job, summary_of

WATER = f"""units = "real"; pair = {{ cutoff = 6; }}; coulomb = {{ accuracy = 1e-3; }};
    atoms = {{ file = "{ROOT}/inputs/md/water.data"; }};"""
LIQUID = 'atoms = { lattice = "fcc"; cells = [4, 4, 4]; density = 0.7; temperature = 1.2; };'
CRYSTAL = 'atoms = { lattice = "fcc"; cells = [4, 4, 4]; density = 1; };'
LANGEVIN = 'thermostat = { style = "langevin"; temperature = 1.2; };'
COLD = CRYSTAL + 'thermostat = { style = "langevin"; temperature = 0.2; damping = 0.1; }; steps = 600;'
UNCHECKED = {"validate.mode": "off"}


def deck_of(keys):
    return f'solver = "md"; speedup = {{ enabled = false; }}; md = {{ {keys} }};'


@pytest.fixture(name="run")
def runner(tmp_path):
    """Runs each deck in a folder of its own."""

    def run(keys, settings=None, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        return run_job(folder, settings, deck=deck_of(keys), **options)

    return run


def read(job, path):
    with h5py.File(job / "result.h5") as result:
        return result[path][:]


def frames(job, name):
    return read(job, f"{TRAJECTORY}/{name}/value")


def momenta(job):
    return np.linalg.norm([read(job, f"thermo/momentum_{axis}") for axis in "xyz"], axis=0)


def resolved(job, key):
    return re.findall(rf"\b{key} = (.*?);", (job / "deck.cfg").read_text())


def likeness(first, second):
    """The correlation of two sets of velocities. By chance it is about 0.04 for 256 atoms."""
    return abs(np.corrcoef(first.ravel(), second.ravel())[0, 1])


def last_velocities(job):
    return frames(job, "velocity")[-1]


def write_data(path, positions, velocities, head="", tail="", width=20):
    lines = ["start", f"{len(positions)} atoms", "1 atom types", head, *(f"0 {width} {a}lo {a}hi" for a in "xyz")]
    lines += ["", "Atoms # molecular", "", *(f"{k + 1} 1 1 {x} {y} {z}" for k, (x, y, z) in enumerate(positions))]
    lines += ["", "Velocities", "", *(f"{k + 1} {x} {y} {z}" for k, (x, y, z) in enumerate(velocities))]
    path.write_text("\n".join([*lines, "", tail, ""]))
    return path


@pytest.mark.parametrize(
    "settings",
    [{}, {"md.atoms.temperature": 100}, {"md.masses": 0.01}],
    ids=["liquid", "hot", "light"],
)
def test_the_default_step_gives_the_converged_trajectory(run, settings):
    """Over 100 steps, in which each atom has several collisions."""
    job = run(LIQUID + "steps = 100;", settings)
    dt = float(resolved(job, "dt")[0])
    fine = run(LIQUID + "steps = 1000;", settings | UNCHECKED | {"md.dt": dt / 10})
    found, wanted = last_velocities(job), last_velocities(fine)
    assert likeness(frames(fine, "velocity")[0], wanted) < 0.5
    assert np.linalg.norm(found - wanted) < 0.04 * np.linalg.norm(wanted)
    assert read(job, "thermo/pressure")[-1] == pytest.approx(read(fine, "thermo/pressure")[-1], rel=0.02)
    assert (dt == 0.005) == (not settings)


@pytest.mark.parametrize("k", [300, 1283, 20000])
def test_the_default_step_follows_a_bond(run, tmp_path, k):
    """Five periods of a diatomic molecule, against the exact oscillation."""
    bonds = f"Bond Coeffs # harmonic\n\n1 {k} 1\n\nBonds\n\n1 1 1 2"
    start = write_data(
        tmp_path / "pair.data", [(5, 5, 5), (6.1, 5, 5)], np.zeros((2, 3)), "1 bonds\n1 bond types", bonds
    )
    keys = f"""units = "real"; atoms = {{ file = "{start}"; }}; masses = [2];
        pair = {{ cutoff = 8; coefficients = ({{ types = [1, 1]; epsilon = 0.03; sigma = 2.9; }}); }};"""
    job = run(keys + "steps = 160;", {"output.every": 1})
    frequency = np.sqrt(2 * k * 4.184e-4)  # per fs, for a reduced mass of 1 g/mol
    stretch = np.diff(frames(job, "position")[:, :, 0])[:, 0] - 1
    times = read(job, "frames/time")
    assert frequency * times[-1] > 15
    np.testing.assert_allclose(stretch, 0.1 * np.cos(frequency * times), atol=0.006)


def test_flexible_water_keeps_its_energy_and_rigid_water_its_step(run):
    settings = {"md.atoms.temperature": 300, "precision": "mixed", "validate.mode": "windows"}
    job = run(WATER + "steps = 200;", settings)
    assert np.ptp(read(job, "thermo/conserved_energy")) < 0.005 * read(job, "thermo/kinetic_energy")[0]
    assert resolved(run(WATER + "rigid_water = {}; steps = 0;", settings | UNCHECKED), "dt") == ["1.0"]


def test_water_is_soon_minimised(run):
    job = run(WATER + "rigid_water = {}; minimise = {}; steps = 500;", UNCHECKED | {"precision": "mixed"})
    forces = read(job, "thermo/force_rms")
    assert summary_of(job)["idle_steps"] > 0
    assert forces[-1] < 0.04 * forces[0]


def test_shared_noise_makes_two_runs_one(run):
    first, second = (
        run(COLD, UNCHECKED | {"md.thermostat.stream": 0, "md.atoms.temperature": 0.2, "md.atoms.seed": seed})
        for seed in (1, 2)
    )
    assert likeness(last_velocities(first), last_velocities(second)) > 0.99


@pytest.mark.parametrize(
    "change",
    [
        {"md.atoms.seed": 2},
        {"md.thermostat.seed": 8},
        {"md.atoms.temperature": 0.21},
        {"md.atoms.density": 1.001},
        {"md.thermostat.temperature": 0.21},
        {"md.thermostat.damping": 0.11},
        {"md.masses": 1.01},
        {"md.pair.coefficients": "({ types = [1, 1]; epsilon = 1.01; sigma = 1; })"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_runs_that_differ_have_their_own_noise(run, change):
    settings = UNCHECKED | {"md.atoms.temperature": 0.2, "md.thermostat.seed": 7, "md.steps": 150}
    assert likeness(last_velocities(run(COLD, settings)), last_velocities(run(COLD, settings | change))) < 0.15


def test_noise_ignores_the_length_the_precision_the_tuning_and_the_analysis(run):
    ramp = UNCHECKED | {"md.thermostat.end_temperature": 0.3}
    other = {"md.steps": 7, "precision": "single", "md.skin": 0.2, "md.analysis.rdf.bins": 10, "md.reduction": "atomic"}
    assert resolved(run(COLD, ramp | {"md.steps": 0}), "stream") == resolved(run(COLD, ramp | other), "stream") != ["0"]


def test_a_resolved_deck_repeats_its_run_until_the_seed_changes(run, tmp_path):
    first = run(COLD, UNCHECKED)
    deck = (first / "deck.cfg").read_text()
    assert np.array_equal(last_velocities(first), last_velocities(run_job(tmp_path, deck=deck)))
    assert likeness(last_velocities(first), last_velocities(run_job(tmp_path, {"md.atoms.seed": 2}, deck=deck))) < 0.15


@pytest.mark.parametrize("earlier", ["steps = 11;", "steps = 10; temperature = 0.2; seed = 5;"])
def test_a_stage_has_its_own_noise_after_another_history(run, earlier):
    stages = (
        'stages = ({ %s }, { steps = 200; thermostat = { style = "langevin"; temperature = 0.2; damping = 0.1; }; });'
    )
    jobs = [
        run(CRYSTAL + stages % first, UNCHECKED | {"output.every": 200})
        for first in ("steps = 10; temperature = 0.2;", earlier)
    ]
    assert likeness(*(frames(job, "velocity")[1] for job in jobs)) < 0.15


def test_runs_that_continue_one_another_repeat_neither_noise_nor_kicks(run):
    jobs = [run(COLD, UNCHECKED)]
    for _ in range(2):
        again = COLD.replace(CRYSTAL, f'atoms = {{ file = "{jobs[-1]}/result.h5"; temperature = 0.2; }};')
        jobs.append(run(again, UNCHECKED))
    for frame in (0, -1):
        assert likeness(*(frames(job, "velocity")[frame] for job in jobs[1:])) < 0.15


@pytest.mark.parametrize("key", ["md.atoms.seed", "md.thermostat.seed"])
def test_a_seed_that_changes_nothing_is_noted(run, key):
    start = run(LIQUID + "steps = 0;") / "result.h5"
    keys = f'atoms = {{ file = "{start}"; }}; thermostat = {{ temperature = 1; }}; steps = 1;'
    assert not summary_of(run(keys)).get("notes")
    assert "changes nothing" in summary_of(run(keys, {key: 2}))["notes"][0]


@pytest.mark.parametrize(
    ("backend", "settings"),
    [
        ("reference", {}),
        ("cpu", {"validate.mode": "full"}),
        ("cpu", {"validate.mode": "patches", "precision": "single"}),
    ],
)
@pytest.mark.parametrize("later", ["", "thermostat = { temperature = 1.2; }; barostat = { pressure = 1; };"])
def test_a_later_stage_inherits_no_momentum(run, backend, settings, later):
    stages = f"stages = ({{ steps = 20; {LANGEVIN} }}, {{ steps = 20; {later} }});"
    momentum = momenta(run(LIQUID + stages, settings, backend=backend))
    assert momentum[2] > 1
    assert momentum[3:].max() < 1e-3


def test_a_later_run_inherits_no_momentum(run):
    first = run(LIQUID + LANGEVIN + "steps = 50;", {"output.export": '["lammps", "xyz"]'})
    assert momenta(first)[-1] > 1
    for name in ("result.h5", "last.data", "last.xyz"):
        second = run(f'atoms = {{ file = "{first / name}"; }}; steps = 10;')
        assert momenta(second).max() < 1e-9
        assert read(second, "thermo/temperature")[0] == pytest.approx(read(first, "thermo/temperature")[-1])


def test_a_files_own_momentum_is_kept_and_noted(run, tmp_path):
    start = write_data(tmp_path / "shot.data", [(1, 1, 1), (9, 9, 9)], [(2, 0, 0), (0, 0, 0)])
    job = run(f'atoms = {{ file = "{start}"; }}; masses = [1]; steps = 400;')
    assert momenta(job) == pytest.approx(2)
    assert "net momentum" in summary_of(job)["notes"][0]


def test_a_small_langevin_system_reports_its_target(run):
    """With the centre of mass, four atoms would seem a third too hot."""
    keys = 'atoms = { lattice = "fcc"; cells = [1, 1, 1]; density = 0.01; }; steps = 40000;' + LANGEVIN
    job = run(keys, {"md.thermostat.damping": 0.05, "output.thermo_every": 20, "validate.mode": "windows"})
    assert read(job, "thermo/temperature")[1:].mean() == pytest.approx(1.2, rel=0.05)


def test_friction_gives_no_diffusion_coefficient(run):
    stages = f"stages = ({{ steps = 200; {LANGEVIN} }}, {{ steps = 200; }});"
    for first_stage, name in [("stage 1", "damped_msd_slope"), ("stage 2", "diffusion_coefficient")]:
        summary = summary_of(run(LIQUID + stages, UNCHECKED | {"md.analysis.msd.from_stage": f'"{first_stage}"'}))
        assert {"damped_msd_slope", "diffusion_coefficient"} & set(summary["stages"][1]["averages"]["values"]) == {name}
        assert any("friction" in note for note in summary.get("notes", [])) == (first_stage == "stage 1")


def test_nose_hoover_gets_velocities_to_scale(run):
    temperatures = read(run(CRYSTAL + "thermostat = { temperature = 1; }; steps = 4000;"), "thermo/temperature")
    assert temperatures[0] == pytest.approx(1)
    assert temperatures[10:].mean() == pytest.approx(1, abs=0.04)


def test_copies_of_a_liquid_move_apart_at_its_temperature(run):
    first = run(LIQUID + "steps = 100;")
    job = run(f'atoms = {{ file = "{first}/result.h5"; replicate = [2, 1, 1]; }}; steps = 10;')
    assert likeness(*np.split(frames(job, "velocity")[0], 2)) < 0.15
    assert read(job, "thermo/temperature")[0] == pytest.approx(read(first, "thermo/temperature")[-1], rel=0.005)
    assert not summary_of(job).get("notes")


@pytest.mark.parametrize("motion", ["projectile", "shear"])
def test_copies_keep_motion_that_is_not_heat(run, tmp_path, motion):
    positions = 1.5 * np.indices((6, 6, 6)).reshape(3, -1).T
    velocities = np.random.default_rng(1).normal(0, 0.3, positions.shape)
    if motion == "projectile":
        velocities[0, 0] = 5
    else:
        velocities[:, 0] += 0.5 * np.sin(2 * np.pi * positions[:, 2] / 9)
    start = write_data(tmp_path / "start.data", positions, velocities, width=9)
    job = run(f'atoms = {{ file = "{start}"; replicate = [1, 2, 2]; }}; masses = [1]; steps = 1;')
    np.testing.assert_allclose(frames(job, "velocity")[0], np.tile(velocities, (4, 1)))
    assert "move alike" in summary_of(job)["notes"][0]


@pytest.mark.parametrize(("steps", "cause"), [(50, "cannot heat atoms that are at rest"), (4000, "target of 1;")])
def test_a_thermostat_far_from_its_target_fails(tmp_path, steps, cause):
    deck = deck_of(CRYSTAL + f"thermostat = {{ temperature = 1; }}; steps = {steps};")
    done = deckhand(*run_arguments(tmp_path, {"md.atoms.temperature": 0}, deck), status=1)
    assert cause in done.stdout + done.stderr


@pytest.mark.parametrize(
    "thermostat",
    [
        "temperature = 0.01; damping = 0.1;",
        "temperature = 30; damping = 0.04;",
        "temperature = 0.1; end_temperature = 4; damping = 0.1;",
        "temperature = 1; damping = 500;",
        'style = "langevin"; temperature = 1e-6; damping = 0.2;',
        'style = "langevin"; temperature = 3; end_temperature = 0.01; damping = 0.2;',
    ],
)
@pytest.mark.parametrize("cells", [1, 4])
def test_quenches_ramps_and_small_systems_raise_no_alarm(run, thermostat, cells):
    settings = {"md.atoms.cells": f"[{cells}, {cells}, {cells}]", "md.atoms.density": 0.7 if cells > 1 else 0.03}
    job = run(LIQUID + f"thermostat = {{ {thermostat} }}; steps = 1500;", settings | {"validate.mode": "windows"})
    checks = {check["name"] for check in summary_of(job)["validation"]["checks"]}
    assert ("range of temperature" in checks) == ("500" not in thermostat)


def test_a_liquid_that_boils_away_at_no_pressure_fails(tmp_path):
    deck = deck_of(
        LIQUID + "thermostat = { temperature = 2; }; barostat = { pressure = 0; damping = 2; }; steps = 2000;"
    )
    done = deckhand(*run_arguments(tmp_path, deck=deck), status=3)
    assert "the sample has boiled or torn" in done.stdout + done.stderr
