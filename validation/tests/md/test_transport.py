"""Per-atom values, the heat flux, profiles and Green-Kubo against LAMMPS, exact relations and published values."""

import functools
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import ROOT, TRAJECTORY, deckhand, failures, has_gpu, long, planted, run_job, summary_of

MATERIALS = Path(os.environ.get("DECKHAND_REFERENCE_DATA", "/nonexistent")) / "materials"
QUIET = 'solver = "md"; speedup = { enabled = false; }; checkpoint = { at_end = false; };'
UNJUDGED = QUIET + 'validate = { mode = "off"; };'
LIQUID = 'atoms = { lattice = "fcc"; cells = [3, 3, 4]; density = 0.8; temperature = 3; };'
WATER = f"""units = "real"; dt = 2; rigid_water = {{ }}; coulomb = {{ accuracy = 1e-3; }}; pair = {{ cutoff = 5; }};
    atoms = {{ file = "{ROOT}/inputs/md/water.data"; temperature = 298; }};"""
gpu_is_there = functools.cache(has_gpu)


@pytest.fixture(params=["cpu", "gpu"])
def backend(request):
    if request.param == "gpu" and not gpu_is_there():
        pytest.skip("there is no GPU")
    return request.param


def result_of(folder, deck, backend="cpu"):
    return h5py.File(run_job(folder, None, "--threads=1", deck=deck, backend=backend) / "result.h5")


def frames(result, name):
    return result[f"{TRAJECTORY}/{name}/value"][:]


def vectors(result, name):
    return np.stack([result[f"thermo/{name}_{axis}"][:] for axis in "xyz"], axis=1)


def require_close(found, wanted, share):
    assert np.abs(found - wanted).max() <= share * np.sqrt(np.mean(wanted**2))


def potential(style, file, elements):
    if not MATERIALS.is_dir():
        pytest.skip("DECKHAND_REFERENCE_DATA has no materials")
    names = ", ".join(f'"{name}"' for name in elements.split())
    path = MATERIALS / "potentials" / file
    return f'units = "metal"; pair = {{ style = "{style}"; file = "{path}"; elements = [{names}]; }};'


POTENTIALS = {
    "tersoff_si": ("tersoff", "Si.tersoff", "Si"),
    "tersoff_sic": ("tersoff", "SiC.tersoff", "Si C"),
    "tersoff_sic_liquid": ("tersoff", "SiC_Erhart-Albe.tersoff", "C Si"),
    "sw_si": ("sw", "Si.sw", "Si"),
    "sw_gan": ("sw", "GaN.sw", "Ga N"),
    "eam_fs_fe": ("eam", "Fe_mm.eam.fs", "Fe"),
    "eam_fs_nialh": ("eam", "NiAlH_jea.eam.fs", "Al H Ni"),
    "nep_si": ("nep", "nep_Si.txt", "Si"),
    "nep_pbte": ("nep", "nep_PbTe.txt", "Pb Te"),
    "nep_batio3_zbl": ("nep", "nep_BaTiO3.txt", "Ba Ti O"),
    "nep_alloy16_zbl": ("nep", "nep_UNEP1.txt", "Ag Al Au Cr Cu Mg Mo Ni Pb Pd Pt Ta Ti V W Zr"),
}
SHAPES = {
    "slab_wall": 'periodic = ["x", "y"];',
    "lj_2d": "dimensions = 2;",
    **dict.fromkeys(["strain_uniaxial", "shear", "shear_flip", "add_force", "heat_flux"], ""),
}


def case_deck(case, steps, output=""):
    if not MATERIALS.is_dir():
        pytest.skip("DECKHAND_REFERENCE_DATA has no materials")
    like = [f"{{ types = [{k}, {k}]; epsilon = 1; sigma = 1; }}" for k in (1, 2)]
    pairs = ", ".join(like if case in ("slab_wall", "add_force") else like[:1])
    forces = (
        potential(*POTENTIALS[case])
        if case in POTENTIALS
        else f"pair = {{ cutoff = 2.5; shift = true; coefficients = ({pairs}); }}; dt = 0.005; {SHAPES[case]}"
    )
    return f"""{QUIET} output = {{ fields = ["atom_energy", "atom_virial"]; {output} }};
        md = {{ atoms = {{ file = "{MATERIALS}/{case}/start.data.gz"; }}; {forces} steps = {steps};
                analysis = {{ per_atom = true; heat_flux = true; }}; }};"""


@pytest.mark.parametrize("case", [*POTENTIALS, *SHAPES])
def test_each_atoms_energy_and_virial_are_those_of_lammps(tmp_path, backend, case):
    with result_of(tmp_path, case_deck(case, 0), backend) as result:
        energy, virial = frames(result, "atom_energy")[0], frames(result, "atom_virial")[0]
    wanted = np.loadtxt(MATERIALS / case / "step0_virial.txt.gz")[:, 1:]
    if wanted.shape[1] == 9:
        wanted = (wanted[:, [0, 4, 8, 1, 2, 5]] + wanted[:, [0, 4, 8, 3, 6, 7]]) / 2
    share = 1e-9 if "tersoff_sic" in case else 1e-10
    require_close(energy, np.loadtxt(MATERIALS / case / "step0.txt.gz")[:, 4], share)
    require_close(virial, wanted, share)


def test_the_heat_flux_of_a_liquid_is_that_of_lammps(tmp_path, backend):
    with result_of(tmp_path, case_deck("heat_flux", 100, "thermo_every = 10;"), backend) as result:
        rows = np.loadtxt(MATERIALS / "heat_flux/thermo.csv", delimiter=",", skiprows=1)
        require_close(vectors(result, "heat_flux"), rows[:, -6:-3], 1e-10)
        require_close(vectors(result, "convected_flux"), rows[:, -3:], 1e-10)
        last = np.loadtxt(MATERIALS / "heat_flux/step100_peratom.txt.gz")
        require_close(frames(result, "atom_energy")[-1], last[:, 1], 1e-10)
        require_close(frames(result, "atom_virial")[-1], last[:, 2:], 1e-10)


CHAIN = """units = "metal";
    pair = { cutoff = 5; shift = true; coefficients = ({ types = [1, 1]; epsilon = 0.01; sigma = 2.2; }); };
    bond = { special = [0, 0, 0.5]; coefficients = ({ type = 1; k = 0.1; r0 = 3; }); };
    angle = { coefficients = ({ type = 1; k = 0.5; theta0 = 110; }); };
    dihedral = { style = "opls"; coefficients = ({ type = 1; k1 = 0.1; k2 = -0.05; k3 = 0.2; k4 = 0; }); };"""


def write_cluster(path, spacing, masses, is_chain):
    """A jumbled ball in the middle of an empty box."""
    random = np.random.default_rng(5)
    sites = np.mgrid[-2:3, -2:3, -2:3].reshape(3, -1).T
    sites = spacing * (sites[np.linalg.norm(sites, axis=1) < 1.8] + random.uniform(-0.1, 0.1, (27, 3))) + 20
    terms = {"bond": 2, "angle": 3, "dihedral": 4} if is_chain else {}
    lines = [
        "",
        "27 atoms",
        f"{len(masses)} atom types",
        *(f"{28 - n} {term}s\n1 {term} types" for term, n in terms.items()),
    ]
    lines += [f"0 40 {axis}lo {axis}hi" for axis in "xyz"] + ["", "Masses", ""]
    lines += [f"{k + 1} {mass}" for k, mass in enumerate(masses)] + ["", "Atoms # molecular", ""]
    lines += [f"{k + 1} 1 {k % len(masses) + 1} {x} {y} {z}" for k, (x, y, z) in enumerate(sites)]
    for term, n in terms.items():
        lines += ["", f"{term.title()}s", ""] + [
            f"{k} 1 " + " ".join(map(str, range(k, k + n))) for k in range(1, 29 - n)
        ]
    path.write_text("cluster\n" + "\n".join(lines) + "\n")


def sw_site_energies(x):
    """Stillinger and Weber's silicon, with each triplet's energy at its centre."""
    apart = x[None] - x[:, None]
    r = np.linalg.norm(apart, axis=2) / 2.0951 + 9 * np.eye(len(x))
    fade = np.where(r < 1.8, np.exp(1 / np.minimum(r - 1.8, -1e-9)), 0)
    cosine = np.einsum("ija,ika->ijk", *2 * [apart / (2.0951 * r[..., None])])
    angles = (cosine + 0.333333333333) ** 2 * (fade[:, :, None] * fade[:, None]) ** 1.2 * (1 - np.eye(len(x)))
    return 2.1683 / 2 * (np.sum(7.049556277 * (0.6022245584 / r**4 - 1) * fade, axis=1) + 21 * angles.sum(axis=(1, 2)))


# The per-atom energy is the site energy, except with Stillinger-Weber, whose triplets are shared in thirds.
@pytest.mark.parametrize("case", ["copper", "silicon", "chain", "eam_fs_nialh", "nep_pbte"])
def test_the_flux_of_a_free_cluster_is_the_rate_of_its_energy_moment(tmp_path, backend, case):
    (tmp_path / "Si.sw").write_text(
        "Si Si Si 2.1683 2.0951 1.8 21 1.2 -0.333333333333 7.049556277 0.6022245584 4 0 0\n"
    )
    own = {
        "copper": f'units = "metal"; pair = {{ style = "eam"; file = "{ROOT}/inputs/md/copper.eam.alloy"; }};',
        "silicon": 'units = "metal"; pair = { style = "sw"; file = "Si.sw"; elements = ["Si"]; };',
        "chain": CHAIN,
    }
    forces = own.get(case) or potential(*POTENTIALS[case])
    masses = {
        "copper": [63.546],
        "silicon": [28.0],
        "chain": [14.0],
        "eam_fs_nialh": [26.982, 1.008, 58.71],
        "nep_pbte": [207.2, 127.6],
    }
    write_cluster(tmp_path / "cluster.data", 3.1 if case == "nep_pbte" else 2.5, masses[case], is_chain=case == "chain")
    deck = f"""{UNJUDGED} output = {{ every = 1; thermo_every = 1;
                                     fields = ["position", "velocity", "atom_energy", "atom_virial"]; }};
        md = {{ atoms = {{ file = "cluster.data"; temperature = 1500; }}; {forces} dt = 1e-6; steps = 2;
                analysis = {{ per_atom = true; heat_flux = true; }}; }};"""
    with result_of(tmp_path, deck, backend) as result:
        x, v, flux = frames(result, "position"), frames(result, "velocity"), vectors(result, "heat_flux")[1]
        sites = np.array([sw_site_energies(own) for own in x]) if case == "silicon" else frames(result, "atom_energy")
        energy = sites + 1.0364269e-4 / 2 * result[f"{TRAJECTORY}/mass"][:] * np.sum(v**2, axis=2)
        moment = np.einsum("ti,tia->ta", energy, x - 20)
        stress = frames(result, "atom_virial")[1][:, [0, 3, 4, 3, 1, 5, 4, 5, 2]].reshape(-1, 3, 3)
    rate = (moment[2] - moment[0]) / 2e-6
    require_close(flux, rate, 1e-5)
    from_stress = energy[1] @ v[1] + np.einsum("iab,ib->a", stress, v[1])
    assert np.abs(from_stress - rate).max() > 1e-3 * np.abs(rate).max()


def test_profiles_are_the_means_over_the_frames_in_a_box_that_changes(tmp_path, backend):
    deck = f"""{QUIET} output = {{ every = 5; }};
        md = {{ atoms = {{ lattice = "fcc"; cells = [3, 3, 4]; density = 0.8; temperature = 3;
                           fractions = [0.6, 0.4]; }};
                masses = [1, 3]; steps = 20;
                thermostat = {{ temperature = 2; }}; barostat = {{ pressure = 9; damping = 1; }};
                pair = {{ cutoff = 2; coefficients = ({{ types = [1, 1]; epsilon = 1; sigma = 1; }},
                                                      {{ types = [2, 2]; epsilon = 1; sigma = 1; }}); }};
                analysis = {{ profile = {{ axis = "z"; bins = 5; every = 5; skip = 10; }}; }}; }};"""
    with result_of(tmp_path, deck, backend) as result:
        edges, v = frames(result, "box/edges")[2:], frames(result, "velocity")[2:]
        mass, kind = result[f"{TRAJECTORY}/mass"][:], result[f"{TRAJECTORY}/species"][:]
        z = frames(result, "position")[2:, :, 2] - result["parameters/box_origin"][2]
        inside = np.floor(5 * z / edges[:, 2, 2, None])[..., None] == np.arange(5)
        found = {name: values[:] for name, values in result["analysis/profile"].items()}
    per_volume = inside * 5 / np.linalg.det(edges)[:, None, None] / 3
    flow = np.einsum("tib,i,tia->ba", inside, mass, v) / np.einsum("tib,i->b", inside, mass)[:, None]
    heat = np.einsum("tib,i,tiba->b", inside, mass, (v[:, :, None] - flow) ** 2)
    require_close(found["position"], (np.arange(5) + 0.5) / 5 * edges[:, 2, 2].mean(), 1e-12)
    require_close(found["density"], np.einsum("tib,i->b", per_volume, mass), 1e-12)
    require_close(found["number_density"], np.einsum("tib,ik->bk", per_volume, kind[:, None] == [1, 2]), 1e-12)
    require_close(found["velocity"], flow, 1e-12)
    require_close(found["temperature"], heat / (3 * inside.sum(axis=(0, 1)) - 3), 1e-12)
    assert (tmp_path / "out/charts/job.job.profile.temperature.svg").exists()


def test_one_slab_of_rigid_water_has_the_systems_temperature_and_density(tmp_path, backend):
    deck = f"""{QUIET} md = {{ {WATER} steps = 0; analysis = {{ profile = {{ axis = "x"; bins = 1; }}; }}; }};"""
    with result_of(tmp_path, deck, backend) as result:
        assert result["analysis/profile/temperature"][0] == pytest.approx(result["thermo/temperature"][0], rel=1e-9)
        grams, volume = (
            result[f"{TRAJECTORY}/mass"][:].sum() / 6.02214e23,
            np.linalg.det(frames(result, "box/edges")[0]),
        )
        assert result["analysis/profile/density"][0] == pytest.approx(grams / (volume * 1e-24), rel=1e-6)


@pytest.mark.parametrize("group", ["all", "base"])
def test_held_atoms_count_only_in_the_density_of_a_flat_sample(tmp_path, backend, group):
    deck = f"""{QUIET} md = {{ dimensions = 2; steps = 3; frozen = ["base"];
        atoms = {{ lattice = "square"; cells = [6, 6]; spacing = 1.1; temperature = 1; }};
        groups = ({{ name = "base"; ids = [1, 2, 3, 4]; }});
        analysis = {{ profile = {{ axis = "y"; bins = 1; skip = 3; group = "{group}"; }}; }}; }};"""
    with result_of(tmp_path, deck, backend) as result:
        v, profile = frames(result, "velocity")[-1, 4:], result["analysis/profile"]
        assert profile["density"][0] == pytest.approx((36 if group == "all" else 4) / 6.6**2)
        heat = np.sum((v - v.mean(axis=0)) ** 2) / (2 * 32 - 2)
        assert profile["temperature"][0] == pytest.approx(heat if group == "all" else 0)


def argon(units, sigma, epsilon, mass, tau, temperature):
    return f"""{QUIET} md = {{ units = "{units}"; masses = [{mass}]; dt = {0.004 * tau}; steps = 203;
        atoms = {{ lattice = "fcc"; cells = [3, 3, 4]; spacing = {1.71 * sigma}; temperature = {3 * temperature}; }};
        pair = {{ cutoff = {2.5 * sigma};
                  coefficients = ({{ types = [1, 1]; epsilon = {epsilon}; sigma = {sigma}; }}); }};
        analysis = {{ green_kubo = {{ viscosity = true; conductivity = true; by_axis = true; lag = {0.06 * tau}; }};
                      averages = {{ blocks = 4; skip = 0; }}; }}; }};"""


def coefficients(job):
    return summary_of(job)["stages"][-1]["averages"]["values"]


def test_the_integrals_are_those_of_the_series(tmp_path):
    with result_of(tmp_path, argon("lj", 1, 1, 1, 1, 1)) as result:
        rows, volume = slice(1, 41), np.linalg.det(frames(result, "box/edges")[0])
        temperature = result["thermo/temperature"][rows].mean()
        stress = np.stack([result[f"thermo/pressure_{pair}"][rows] for pair in ("xy", "xz", "yz")], axis=1)
        flux = vectors(result, "conducted_flux")[rows]
        for name, series, factor in [
            ("viscosity", stress, volume / temperature),
            ("thermal_conductivity", flux, 1 / (volume * temperature**2)),
            ("thermal_conductivity_y", flux[:, 1:2], 1 / (volume * temperature**2)),
        ]:
            products = np.array(
                [(series[:36] * series[lag : lag + 36]).reshape(4, -1).mean(axis=1) for lag in range(4)]
            )
            blocks = factor * 0.02 * (products.sum(axis=0) - (products[0] + products[-1]) / 2)
            found = coefficients(tmp_path / "out/job")[name]
            assert (found["mean"], found["error"]) == pytest.approx((blocks.mean(), blocks.std(ddof=1) / 2), rel=1e-7)
            require_close(result[f"analysis/green_kubo/1/{name}/correlation"][:], factor * products.mean(axis=1), 1e-10)
    assert (tmp_path / "out/charts/job.job.viscosity.1.svg").exists()


@pytest.mark.parametrize(
    ("units", "joules", "second"), [("metal", 1.602176634e-19, 1e-12), ("real", 6.947695e-21, 1e-15)]
)
def test_argon_in_si_units_is_the_reduced_liquid(tmp_path, units, joules, second):
    sigma, epsilon, mass, boltzmann = 3.405e-10, 1.654e-21, 39.948e-3 / 6.02214076e23, 1.380649e-23
    tau = sigma * np.sqrt(mass / epsilon)
    reduced = coefficients(run_job(tmp_path, deck=argon("lj", 1, 1, 1, 1, 1)))
    found = coefficients(
        run_job(tmp_path, deck=argon(units, 3.405, epsilon / joules, 39.948, tau / second, epsilon / boltzmann))
    )
    assert found["viscosity"]["mean"] == pytest.approx(
        reduced["viscosity"]["mean"] * 1e3 * epsilon * tau / sigma**3, rel=2e-3
    )
    assert found["thermal_conductivity"]["mean"] == pytest.approx(
        reduced["thermal_conductivity"]["mean"] * boltzmann / (sigma * tau), rel=2e-3
    )


def test_the_conducted_flux_leaves_out_the_enthalpy_of_each_type(tmp_path, backend):
    """Two ideal gases stream through each other with no net momentum. An atom's enthalpy is 5/3 of its energy."""
    atoms = [f"{k + 1} {k % 2 + 1} {3 * k + 1} 1 1" for k in range(4)]
    velocities = [f"{k + 1} 0 {3 if k % 2 else -1} 0" for k in range(4)]
    box = ["4 atoms", "2 atom types", "0 12 xlo xhi", "0 9 ylo yhi", "0 9 zlo zhi"]
    (tmp_path / "gas.data").write_text(
        "\n".join(["gas", "", *box, "", "Atoms # atomic", "", *atoms, "", "Velocities", "", *velocities, ""])
    )
    deck = f"""{QUIET} md = {{ atoms = {{ file = "gas.data"; }}; masses = [3, 1]; steps = 10;
        pair = {{ cutoff = 2; coefficients = ({{ types = [1, 1]; epsilon = 1; sigma = 1; }},
                                              {{ types = [2, 2]; epsilon = 1; sigma = 1; }}); }};
        analysis = {{ green_kubo = {{ conductivity = true; lag = 1e-4; }}; }}; }};"""
    with result_of(tmp_path, deck, backend) as result:
        assert vectors(result, "heat_flux")[-1] == pytest.approx([0, 24, 0])
        assert vectors(result, "conducted_flux")[-1] == pytest.approx([0, 24 * (1 - 5 / 3), 0])


@pytest.mark.parametrize(
    ("path", "index", "check"),
    [
        (f"{TRAJECTORY}/atom_energy/value", (1, 7), "atom_energy"),
        (f"{TRAJECTORY}/atom_stress/value", (1, 7, 4), "atom_stress"),
        ("/thermo/heat_flux_y", 1, "heat_flux_y"),
        ("/analysis/profile/temperature", 2, "profile/temperature"),
    ],
)
def test_validation_finds_a_small_error(tmp_path, path, index, check):
    analysis = (
        'analysis = { per_atom = true; heat_flux = true; profile = { axis = "x"; bins = 5; every = 2; skip = 2; }; };'
    )
    job = run_job(tmp_path, deck=f"{QUIET} md = {{ {LIQUID} steps = 4; {analysis} }};")
    assert check in failures(planted(job / "result.h5", tmp_path, path, index, 1e-6, reseal=True))


GREEN_KUBO = "green_kubo = { viscosity = true; lag = 0.1; };"


@pytest.mark.parametrize(
    ("system", "analysis", "message"),
    [
        (
            WATER,
            "per_atom = true;",
            "md.analysis.per_atom: needs each atom's energy and virial, which are not worked out for Ewald",
        ),
        (LIQUID, "green_kubo = { lag = 1; };", "asks for nothing"),
        (LIQUID + 'thermostat = { style = "langevin"; temperature = 1; };', GREEN_KUBO, "has Langevin friction"),
        (LIQUID + "deform = { xy = 0.01; };", GREEN_KUBO, "is driven from outside"),
        (LIQUID + 'periodic = ["x", "y"];', GREEN_KUBO, "periodic in three dimensions"),
        (LIQUID, 'profile = { axis = "x"; group = "wall"; };', 'there is no group "wall"'),
    ],
)
def test_what_cannot_be_measured_rightly_is_refused(tmp_path, system, analysis, message):
    (tmp_path / "job.cfg").write_text(f"{QUIET} md = {{ {system} steps = 1000; analysis = {{ {analysis} }}; }};")
    assert message in deckhand("check", tmp_path / "job.cfg", "--backend=cpu", status=2).stderr


def test_a_run_that_is_too_short_has_a_note_and_no_coefficient(tmp_path):
    job = run_job(tmp_path, deck=f"{UNJUDGED} md = {{ {LIQUID} steps = 100; analysis = {{ {GREEN_KUBO} }}; }};")
    assert "viscosity" not in coefficients(job)
    assert "is too short" in summary_of(job)["notes"][0]


@long
def test_the_triple_point_has_the_published_viscosity_and_conductivity(tmp_path, backend):
    """At T = 0.722 and a density of 0.8442, Meier, Laesecke and Kabelac (2004) give a viscosity of 3.258, for a longer
    cutoff, which is allowed 2%. Viscardy, Servantie and Gaspard (2007) give a conductivity of 6.946 +- 0.12."""
    sweep = '--set=sweep=({ key = "md.atoms.seed"; values = [1, 2, 3, 4, 5, 6, 7, 8]; })'
    settings = [sweep, "--set=md.thermostat.end_temperature=0.722", "--set=md.atoms.cells=[6, 6, 6]"]
    deckhand("run", ROOT / "inputs/md/green-kubo.cfg", "-o", tmp_path, f"--backend={backend}", *settings)
    replicas = [coefficients(job) for job in tmp_path.glob("green-kubo_*")]
    for name, published, theirs in [("viscosity", 3.258, 0.065), ("thermal_conductivity", 6.946, 0.12)]:
        values = np.array([replica[name]["mean"] for replica in replicas])
        error = values.std(ddof=1) / np.sqrt(8)
        assert error < 0.05 * published
        assert abs(values.mean() - published) < 2.5 * np.hypot(error, theirs)
