"""Every kind of check must fail when it should.

Altering a stored value trips its checksum. Resealing the checksum afterwards makes the file look like the work of a
wrong solver, which only the comparison with the reference can catch.
"""

import shutil

import h5py
import numpy as np
import pytest
from harness import ROOT, TRAJECTORY, deckhand, failures, planted, run_arguments, run_job, summary_of
from md_steppers import COPPER, WATER

FORCE, POSITION = f"{TRAJECTORY}/force/value", f"{TRAJECTORY}/position/value"
MODES = {
    "full": {},
    "mixed": {"precision": "mixed"},
    "windows": {"validate.mode": "windows", "md.thermostat.temperature": 1},
    "patches": {"validate.mode": "patches", "md.atoms.cells": "[60, 4, 4]"},
    "long step": {"md.dt": 0.01, "output.every": 19},
    "off": {"validate.mode": "off"},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return {mode: run_job(tmp_path_factory.mktemp(mode), settings) / "result.h5" for mode, settings in MODES.items()}


@pytest.mark.parametrize("mode", MODES)
def test_a_result_validates_alone_and_without_a_gpu(results, tmp_path, mode):
    output = deckhand("validate", planted(results[mode], tmp_path, FORCE, 0, 0, reseal=True), hide_gpu=True).stdout
    assert ("unvalidated" if mode == "off" else "validation passed") in output
    assert summary_of(results[mode].parent)["status"] == ("unvalidated" if mode == "off" else "passed")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("path", [FORCE, POSITION])
def test_one_altered_value_is_named_in_any_frame(results, tmp_path, mode, path):
    found = failures(planted(results[mode], tmp_path, path, (2, 16, 1), 1e-13))
    assert f"{path}[2, 16, 1] (atom 17, component y)" in found["checksums"]


@pytest.mark.parametrize("path", [FORCE, "/validation/states/50/position"])
def test_nan_is_named(results, tmp_path, path):
    index = (1, 4, 2) if path == FORCE else (4, 2)
    assert (
        f"{path}{list(index)}"
        in failures(planted(results["windows"], tmp_path, path, index, np.nan, reseal=True))["finite"]
    )


@pytest.mark.parametrize(
    ("mode", "path", "index", "change", "check", "element"),
    [
        ("full", FORCE, (0, 7, 0), 1e-10, "force", "step 0, atom 8, component x"),
        ("full", FORCE, (3, 7, 0), 1e-9, "force", "step 60, atom 8, component x"),
        ("full", POSITION, (2, 7, 2), 1e-10, "position", "step 40, atom 8, component z"),
        ("full", f"{TRAJECTORY}/velocity/value", (1, 0, 0), 1e-10, "velocity", "step 20, atom 1, component x"),
        ("full", f"{TRAJECTORY}/image/value", (3, 9, 1), 1, "image", "step 60, atom 10, component y"),
        ("full", f"{TRAJECTORY}/box/edges/value", (1, 2, 2), 1e-12, "box/edges", "step 20, edge c"),
        ("full", f"{TRAJECTORY}/mass", 5, 1e-12, "mass", "mass[5]"),
        ("full", "/observables/potential_energy/value", 0, 1e-8, "potential_energy", "value[0] (step 0)"),
        ("full", "/thermo/pressure", 1, 1e-9, "pressure", "(step 10)"),
        ("full", "/thermo/time", 2, 1e-9, "time", "(step 20)"),
        # The force of one missed pair at the cutoff is 0.039.
        ("mixed", FORCE, (2, 7, 0), 0.01, "force", "step 40, atom 8, component x"),
        ("mixed", POSITION, (2, 7, 0), 1e-5, "position", "step 40, atom 8, component x"),
        ("long step", FORCE, (1, 7, 0), 1e-6, "force", "step 19, atom 8, component x"),
        ("windows", FORCE, (3, 7, 0), 1e-9, "force", "step 60, atom 8, component x"),
        ("windows", "/validation/states/60/thermostat", 0, 1e-9, "thermostat", "step 60, variable 0"),
        ("windows", "/thermo/conserved_energy", 3, 20, "drift of conserved_energy", "(step 30)"),
        ("patches", "/thermo/momentum_y", 3, 1e-7, "drift of momentum_y", "(step 30)"),
        ("patches", FORCE, (3, 0, 0), 1e-9, "force", "step 60, atom 1, component x"),
        ("patches", "/thermo/virial", 0, 1e-5, "virial", "(step 0)"),
        ("patches", "/observables/potential_energy/value", 3, 1e-6, "potential_energy", "(step 60)"),
    ],
)
def test_a_wrong_value_with_a_right_checksum_is_caught(results, tmp_path, mode, path, index, change, check, element):
    found = failures(planted(results[mode], tmp_path, path, index, change, reseal=True))
    assert list(found) == [check]
    assert element in found[check]


EVERY = "speedup = { enabled = false; }; output = { every = 10; thermo_every = 5; };"
PISTON = "thermostat = { temperature = 298; }; barostat = { pressure = 1; }; steps = 20; };"
CHAINS = f"""solver = "md"; md = {{ atoms = {{ file = "{ROOT}/inputs/md/chains.data"; temperature = 1; }}; steps = 20;
    pair = {{ cutoff = 1.12; }}; bond = {{ coefficients = ( {{ type = 1; k = 100; r0 = 1; }} ); }}; }};"""
PATCHES = 'validate = { mode = "patches"; windows = 0; };'
MATERIALS = {
    "eam": COPPER + PISTON,
    "mixed eam": 'precision = "mixed";' + COPPER + "steps = 20; };",
    "eam patches": PATCHES + COPPER + PISTON,
    "fire": COPPER.replace("[3, 3, 4];", "[3, 3, 4]; box = [11, 11, 16];") + "minimise = { }; steps = 20; };",
    "chains": CHAINS,
    "water": 'precision = "mixed";' + WATER.replace("1e-3", "1e-5").replace("cutoff = 5", "cutoff = 7") + PISTON,
    "water at every step": 'precision = "mixed";'
    + WATER.replace("1e-3", "1e-5").replace("cutoff = 5", "cutoff = 7")
    + PISTON.replace("thermostat = {", "thermostat = { interval = 1;"),
    "sample": PATCHES + WATER.replace("1e-3", "1e-5").replace("cutoff = 5", "cutoff = 7") + PISTON,
}
STATES = "/validation/states"


@pytest.fixture(scope="module")
def materials(tmp_path_factory):
    return {
        name: run_job(tmp_path_factory.mktemp("material"), deck=EVERY + deck) / "result.h5"
        for name, deck in MATERIALS.items()
    }


@pytest.mark.parametrize(
    ("name", "path", "index", "change", "check"),
    [
        ("eam", FORCE, (0, 7, 0), 1e-10, "force"),
        ("eam", f"{TRAJECTORY}/box/edges/value", (1, 0, 0), 1e-10, "box/edges"),
        ("eam", "/thermo/pressure_xy", 1, 1e-4, "pressure_xy"),
        ("eam", "/thermo/density", 1, 1e-10, "density"),
        ("eam", "/thermo/conserved_energy", 1, 1e-7, "conserved_energy"),
        ("eam", f"{STATES}/20/barostat", 0, 1e-9, "barostat"),
        ("mixed eam", FORCE, (1, 7, 0), 1e-3, "force"),
        ("mixed eam", "/thermo/potential_energy", 0, 0.02, "potential_energy"),
        ("eam patches", f"{STATES}/20/barostat", 0, 1e-9, "barostat"),
        ("fire", f"{STATES}/20/minimiser", 0, 1e-12, "minimiser"),
        ("fire", "/thermo/force_rms", 1, 1e-9, "force_rms"),
        ("chains", "/thermo/bond_energy", 1, 1e-7, "bond_energy"),
        # The RMS force on an atom is 20 kcal/mol/angstrom, and the mesh's error about 0.0002.
        ("water", FORCE, (1, 7, 0), 0.01, "force"),
        ("water at every step", f"{STATES}/20/barostat", 0, 1e-6, "barostat"),
        ("water", f"{STATES}/20/barostat", 0, 3e-6, "barostat"),  # one kick of the piston stands for ten steps
        ("water", POSITION, (1, 7, 0), 3e-4, "position"),
        ("water", "/thermo/coulomb_real_energy", 0, 1.5, "coulomb_real_energy"),
        ("water", "/thermo/coulomb_wave_energy", 0, 1, "coulomb_wave_energy"),
        ("water", "/thermo/coulomb_excluded_energy", 0, 1, "coulomb_excluded_energy"),
        ("water", "/thermo/coulomb_self_energy", 1, 1e-6, "coulomb_self_energy"),
        ("water", "/thermo/pressure", 0, 100, "pressure"),
        ("water", f"{TRAJECTORY}/charge", 5, 1e-12, "charge"),
        ("sample", f"{STATES}/20/barostat", 0, 1e-6, "barostat"),
        ("sample", "/observables/potential_energy/value", 2, 1, "potential_energy"),
    ],
)
def test_a_wrong_value_of_a_material_is_caught(materials, tmp_path, name, path, index, change, check):
    assert check in failures(planted(materials[name], tmp_path, path, index, change, reseal=True))


@pytest.mark.parametrize(("array", "change"), [("position", 1e-4), ("velocity", 1e-4), ("force", 0.03)])
def test_a_sample_of_charges_is_judged_to_the_end_of_its_step(materials, tmp_path, array, change):
    with h5py.File(materials["sample"]) as result:
        atom = np.flatnonzero(result[f"{STATES}/19/is_core"][:])[4]
    found = failures(planted(materials["sample"], tmp_path, f"{STATES}/20/{array}", (atom, 1), change, reseal=True))
    assert f"step 20, atom {atom + 1}, component y" in found[array]


def test_a_patch_that_starts_from_another_state_does_not_land(results, tmp_path):
    with h5py.File(results["patches"]) as result:
        core_atom = np.flatnonzero(result["/validation/states/59/is_core"][:])[5]
    path = "/validation/states/59/velocity"
    assert "step 60" in failures(planted(results["patches"], tmp_path, path, (core_atom, 0), 1e-7, True))["position"]


def test_a_damaged_result_is_no_start(results, tmp_path):
    planted(results["full"], tmp_path, POSITION, (3, 0, 0), 1e-3)
    deck = 'solver = "md"; md = { atoms = { file = "planted.h5"; }; steps = 0; };'
    assert "has changed since it was written" in deckhand(*run_arguments(tmp_path, deck=deck), status=2).stderr


def test_a_window_that_starts_from_another_state_does_not_land(results, tmp_path):
    found = failures(planted(results["windows"], tmp_path, "/validation/states/50/velocity", (3, 0), 1e-7, reseal=True))
    assert "step 60, atom 4, component x" in found["position"]


@pytest.mark.parametrize("path", [f"{TRAJECTORY}/velocity/value", "/validation/windows", "/thermo/step"])
def test_a_removed_dataset_is_missed(results, tmp_path, path):
    copy = shutil.copy(results["full"], tmp_path)
    with h5py.File(copy, "r+") as result:
        del result[path]
    assert f"{path} has been removed" in failures(copy)["structure"]


def test_a_damaged_deck_is_a_failure(results, tmp_path):
    assert "/provenance/deck[0]" in failures(planted(results["full"], tmp_path, "/provenance/deck", 0, 1))["checksums"]


def test_a_newer_format_is_refused_by_name(results, tmp_path):
    copy = shutil.copy(results["full"], tmp_path)
    with h5py.File(copy, "r+") as result:
        result.attrs["format_version"] = 2
    assert "format version 2" in deckhand("validate", copy, status=2).stderr


def test_a_time_step_that_loses_energy_fails_the_run(tmp_path):
    errors = deckhand(
        *run_arguments(tmp_path, {"md.dt": 0.026, "md.steps": 600, "speedup.enabled": "true"}), status=1
    ).stderr
    assert "drift of conserved_energy" in errors
    summary = summary_of(tmp_path / "out/job")
    assert (summary["status"], summary["speedup"]) == ("failed", None)
    assert "lower md.dt" in errors
    assert (
        summary_of(run_job(tmp_path, {"md.dt": 0.026, "md.steps": 600, "validate.drift_factor": 50}))["status"]
        == "passed"
    )


def test_the_cure_for_a_ringing_piston_works(tmp_path):
    deck = f"""solver = "md"; speedup = {{ enabled = false; }}; validate = {{ mode = "windows"; }};
      output = {{ thermo_every = 10; }};
      md = {{ units = "real"; atoms = {{ file = "{ROOT}/inputs/md/argon.data"; replicate = [2, 2, 2]; }};
             pair = {{ cutoff = 8.5; tail = true; }}; thermostat = {{ style = "langevin"; temperature = 20; }};
             barostat = {{ pressure = 100; }}; dt = 10; steps = 150; }};"""
    assert "set thermostat.interval = 1" in deckhand(*run_arguments(tmp_path, None, deck), status=1).stderr
    run_job(tmp_path, {"md.thermostat.interval": 1}, deck=deck)


@pytest.mark.parametrize("padding", [0, 33 << 20])
def test_inputs_are_stored_or_else_found_by_checksum(tmp_path, padding):
    start = tmp_path / "pair.xyz"
    start.write_text("2\n\nAr 0 0 0\nAr 1.1 0 0\n" + (" " * 1023 + "\n") * (padding // 1024))
    deck = 'solver = "md"; md = { atoms = { file = "pair.xyz"; box = [9, 9, 9]; }; steps = 0; };'
    job = run_job(tmp_path, deck=deck)
    shutil.move(start, tmp_path / "moved")
    start.write_text("something else")
    if padding:
        assert "no file with its SHA-256" in deckhand("validate", job, status=2).stderr
        shutil.move(tmp_path / "moved", job / "pair.xyz")
    assert "validation passed" in deckhand("validate", job).stdout
