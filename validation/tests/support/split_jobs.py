"""Decks that can be split among ranks, and a place to run them."""

import os
import shutil
import subprocess

import pytest
from harness import PROGRAM, deckhand, enter_namespaces, summary_of

CLONE_NEWNET = 0x40000000
QUIET = "speedup = { enabled = false; }; output = { every = 7; thermo_every = 2; };"

# No number of ranks from 2 to 4 divides these. The long ones are thick enough for their halos to overlap the steps.
DECKS = {
    "atmosphere": 'solver = "atmosphere"; atmosphere = { case = "collision"; cells = [23, 43]; steps = 13; };',
    "ring": """solver = "shallow_water"; precision = "single";
        shallow_water = { case = "swm"; cells = [19, 1051]; steps = 13; };""",
    "sphere": 'solver = "shallow_water"; shallow_water = { case = "galewsky"; cells = [46, 29]; steps = 13; };',
    "cosmo": 'solver = "cosmo"; cosmo = { operation = "diffusion"; cells = [17, 11, 7]; steps = 13; };',
    "wave": """solver = "wave"; precision = "single"; wave = { cells = [9, 1801]; spacing = 10; speed = 2000;
        absorbing = 12; initial = { noise = 1e-3; }; dispersion_limit = 2; steps = 13;
        sources = ( { position = [45, 9003]; frequency = 15; } );
        receivers = ( { position = [0, 10]; to = [80, 17900]; count = 299; } ); };""",
    "storm": """solver = "storm"; precision = "single"; storm = { cells = [7, 37, 6]; size = [7000, 37000, 3000];
        steps = 5; sides = "open"; background = { brunt_vaisala = 0.012; relative_humidity = 1; wind = [9, 2]; };
        terrain = { height = 400; half_width = 9000; }; slices = ( { fields = ["w"]; x = 2500; } ); };""",
    "stencil": """solver = "stencil"; stencil = { cells = [13, 1201]; dt = 0.3; sides = "periodic"; steps = 13;
        fields = { p = "noise()"; old = "p"; c = "1 + y/2000"; };
        step = [ "new = 2*p - old + (c*dt)^2*laplacian(p)", "old = p", "p = new" ]; };""",
    "dot": """solver = "reduction"; precision = "single"; reduction = { operation = "dot"; stride = 3;
        input = { seed = 1; shape = [1000003]; }; second = { seed = 2; shape = [1000003]; }; };""",
    "least": """solver = "reduction"; reduction = { operation = "min"; elements = "int32"; method = "harris_7";
        input = { value = 7; shape = [40001]; }; };""",
}


def use_loopback_alone():
    """Where that is allowed, in a network that has nothing else."""
    os.environ["PATH"] += ":/usr/sbin"
    if shutil.which("ip") and enter_namespaces(CLONE_NEWNET):
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.environ.update(
        OMPI_MCA_pml="ob1",
        OMPI_MCA_btl="self,vader",
        OMPI_MCA_oob_tcp_if_include="lo",
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        NCCL_SOCKET_IFNAME="lo",
    )


def has_mpi():
    return shutil.which("mpirun") and "Open MPI" in deckhand("--version").stdout


def require_mpi():
    if not has_mpi():
        pytest.skip("it needs a build with Open MPI", allow_module_level=True)


def mpirun(ranks, *arguments, halos=""):
    """With halos that overlap the steps, as they would between nodes."""
    command = ["mpirun", "--oversubscribe", "-n", str(ranks), PROGRAM, *map(str, arguments)]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
        env={**os.environ, "DECKHAND_OVERLAP": "1", "DECKHAND_HALOS": halos},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def run_on_one_rank(folder, backend):
    """Writes the decks in folder/decks, and runs them into folder/1."""
    (folder / "decks").mkdir()
    for name, deck in DECKS.items():
        (folder / "decks" / f"{name}.cfg").write_text(QUIET + deck)
    deckhand("run", folder / "decks", "-o", folder / "1", "--backend", backend, "--threads=1")
    return folder


def require_same_bits(folder, out, ranks, route):
    layouts = {}
    for name in DECKS:
        summary = summary_of(out / name)
        assert (summary["status"], summary["ranks"]["count"], summary["ranks"]["halos_by"]) == (
            "passed",
            ranks,
            route,
        ), name
        deckhand("diff", folder / "1" / name, out / name)
        layouts[name] = summary["ranks"]
    assert layouts["wave"]["subdomains"] == layouts["ring"]["subdomains"] == 2 * ranks
    assert layouts["cosmo"]["subdomains"] == ranks
    assert 0 < layouts["wave"]["halo_share"] <= 1
