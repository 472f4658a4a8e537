"""The rows of the benchmark table: each deck of inputs/benchmarks/, and what it is held against."""

from dataclasses import dataclass
from typing import Literal

Side = Literal["gpu", "cpu"]
Unit = Literal["M atom-steps/s", "G cell-steps/s", "GB/s", "ms"]


@dataclass(frozen=True)
class Peer:
    label: str
    # A script here and its arguments, in which RESULT is the deck's result.h5 and INPUTS its inputs' folder.
    command: str
    takes_decks: bool = False  # one process serves all its rows, whose names follow the command


@dataclass(frozen=True)
class OverPeers:
    """Our rate over the best of theirs."""

    peers: tuple[Peer, ...]
    side: Side = "gpu"
    is_on_request: bool = False  # for a peer that is known to be weaker than the row's first yardstick


@dataclass(frozen=True)
class OverVariant:
    """Our rate over that of a peer that is built in as one of the solver's variants."""

    variant: str
    label: str
    side: Side = "gpu"
    our_variant: str = ""  # in place of the deck's own method


@dataclass(frozen=True)
class OverDeck:
    """Our rate over that of another row's deck."""

    deck: str
    side: Side = "gpu"


@dataclass(frozen=True)
class ShareOfCopy:
    bytes_per_site: float | None  # None for Deckhand's own count
    side: Side = "gpu"


@dataclass(frozen=True)
class WholeCommand:
    """The wall time of a peer's process over that of `deckhand run`, from its start to its exit."""

    peer: Peer
    is_timed: bool  # whether the command also measures its speedup, as it does by default
    side: Side = "gpu"


RateYardstick = OverPeers | OverVariant | OverDeck | ShareOfCopy
Yardstick = RateYardstick | WholeCommand


@dataclass(frozen=True)
class Row:
    work: str
    unit: Unit
    yardsticks: tuple[Yardstick, ...]
    backend: Side = "gpu"  # a run on the GPU times the CPU too
    note: str = ""
    # A script here and its arguments. For each of `input_keys` it writes KEY.npy, or a folder KEY, into INPUTS.
    input_maker: str = ""
    input_keys: tuple[str, ...] = ()


GPU_CONVOLVERS = tuple(Peer(name, f"convolution.py {name.lower()}", True) for name in ("PyTorch", "CuPy", "JAX"))
CUDNN = tuple(Peer(f"cuDNN's {api} API", f"conv_layer.py {api}", True) for api in ("graph", "legacy"))
RESAMPLER = Peer("PyTorch", "resample.py pytorch", True)
PRICERS = tuple(Peer(name, f"monte_carlo.py asian-{name.lower()} RESULT") for name in ("PyTorch", "CuPy", "JAX"))
SCIPY = Peer("SciPy", "convolution.py scipy", True)
SCIPY_PROCESS = Peer("SciPy", "conv_file.py scipy-process INPUTS")
SCIPY_ON_FOLDER = Peer("SciPy", "conv_folder.py scipy-process INPUTS")
LAYERS = (
    "3 x 128² by 96 x 11²",
    "64 x 64² by 128 x 9²",
    "128 x 32² by 128 x 9²",
    "128 x 16² by 128 x 7²",
    "384 x 13² by 384 x 3²",
)

# By the start of a peer's label. The scripts have the whole of them.
SETTINGS = {
    "GROMACS": "dual pair list, rare energies",
    "LAMMPS": "best package and skin",
    "Devito": "best blocks or spread of shots",
    "cuDNN": "best algorithm and layout",
    "CuPy": "best method",
    "PyTorch": "best method",
    "SciPy": "best method",
    "JAX": "compiled",
}


def over(label: str, command: str, side: Side = "gpu") -> OverPeers:
    return OverPeers((Peer(label, command),), side)


def on_request(label: str, command: str) -> OverPeers:
    return OverPeers((Peer(label, command),), is_on_request=True)


def dynamics(work: str, *yardsticks: Yardstick, backend: Side = "gpu") -> Row:
    return Row(work, "M atom-steps/s", yardsticks, backend)


def grid(work: str, bytes_per_site: float | None, jax: str = "", note: str = "") -> Row:
    peers = [over("JAX", f"stencils.py {jax}")] if jax else []
    shares = ShareOfCopy(bytes_per_site), ShareOfCopy(bytes_per_site, "cpu")
    return Row(work, "G cell-steps/s", (*peers, *shares), note=note)


def own_stencil(work: str, bytes_per_site: float, name: str, *more: Yardstick, note: str = "") -> Row:
    jax, devito = over("JAX", f"stencils.py jax-{name}"), over("Devito", f"devito_stencils.py devito-{name}", "cpu")
    return Row(work, "G cell-steps/s", (jax, *more, ShareOfCopy(bytes_per_site), devito), note=note)


def convolution(work: str) -> Row:
    return Row(work, "ms", (OverPeers(GPU_CONVOLVERS), OverPeers((SCIPY,), "cpu")))


def file_to_file(work: str, peer: Peer, input_maker: str) -> Row:
    yardsticks = WholeCommand(peer, is_timed=False), WholeCommand(peer, is_timed=True)
    note = "whole processes: with `speedup.enabled = false`, then with defaults"
    return Row(
        work,
        "ms",
        yardsticks,
        note=note,
        input_maker=input_maker,
        input_keys=("convolution.input", "convolution.kernel"),
    )


ROWS = {
    "lj-1m": dynamics(
        "Lennard-Jones melt, 1,048,576 atoms",
        over("GROMACS", "md_lj.py gromacs-gpu 64 1800"),
        on_request("OpenMM mixed", "md_lj.py openmm-mixed 64 1000"),
    ),
    "lj-1m-double": dynamics("The same in double", over("OpenMM double", "md_lj.py openmm-double 64 1000")),
    "lj-1m-npt": dynamics("The same in mixed, under a barostat", OverDeck("lj-1m")),
    "lj-32k": dynamics(
        "The melt, 32,000 atoms",
        over("GROMACS", "md_lj.py gromacs-gpu 20 18000"),
        on_request("OpenMM single", "md_lj.py openmm-single 20 10000"),
    ),
    "lj-8m": dynamics("The melt, 8,388,608 atoms", OverDeck("lj-1m")),
    "lj-256k": dynamics(
        "The melt, 256,000 atoms, on the CPU", over("GROMACS", "md_lj.py gromacs-cpu 40 600", "cpu"), backend="cpu"
    ),
    "eam-1m": dynamics("EAM copper, 1,048,576 atoms", OverDeck("lj-1m")),
    "tersoff-1m": dynamics(
        "Tersoff silicon, a million atoms", OverDeck("lj-1m"), over("LAMMPS", "md_tersoff.py lammps-mixed 50 30", "cpu")
    ),
    "tersoff-1m-double": dynamics(
        "The same in double", OverDeck("lj-1m-double"), over("LAMMPS", "md_tersoff.py lammps-double 50 30", "cpu")
    ),
    "nep-1m": dynamics("NEP silicon, a million atoms", OverDeck("tersoff-1m")),
    "water-100k": dynamics(
        "Rigid SPC/E water, 97,200 atoms",
        over("GROMACS", "md_water.py gromacs-gpu RESULT 3000"),
        on_request("OpenMM mixed", "md_water.py openmm-mixed RESULT 3000"),
        over("GROMACS", "md_water.py gromacs-cpu RESULT 240", "cpu"),
    ),
    "dhfr": dynamics(
        "A protein in water, 23,558 atoms, 2 fs",
        over("GROMACS", "md_protein.py gromacs-gpu RESULT 12000"),
        over("GROMACS", "md_protein.py gromacs-cpu RESULT 1200", "cpu"),
    ),
    "dhfr-npt": dynamics("The same under a barostat", OverDeck("dhfr")),
    "storm-3d": grid("Supercell, 512² x 128, single", None),
    "atmosphere-2d": grid("miniWeather's scheme, 4096 x 2048, double", None),
    "atmosphere-3d": grid("The same, 512² x 256", None),
    "shallow-water": grid("8192², double", 96, "jax-shallow-water"),
    "cosmo-diffusion": grid("1024² x 80, double", 24, "jax-diffusion"),
    "cosmo-advection": grid("1024² x 80, double", 48),
    "wave-3d": grid("25-point wave, 768³, single", 16, "jax-wave"),
    "wave-3d-layer": grid("The same with an absorbing layer", 16, note="the layer's nodes count, and are 14% of all"),
    "marmousi-shots": Row(
        "100 shots in 2-D, single", "G cell-steps/s", (over("Devito on the host", "survey.py RESULT"),)
    ),
    "stencil-heat": own_stencil("A deck's 7-point stencil, 768³, single", 8, "heat", note="two steps share a pass"),
    "stencil-wave": own_stencil("`wave-3d`, written in a deck", 16, "wave", OverDeck("wave-3d")),
    "conv-1d-257": convolution("2²⁶ samples by 257"),
    "conv-1d-2049": convolution("2²⁶ samples by 2,049"),
    "conv-1d-65537": convolution("2²⁶ samples by 65,537"),
    "conv-2d-15": convolution("8192² by 15²"),
    "conv-2d-127": convolution("8192² by 127²"),
    "conv-2d-1025": convolution("4096² by 1025²"),
    "conv-3d-33": convolution("512³ by 33³"),
    "conv-file": file_to_file("8192² by 127², file to file", SCIPY_PROCESS, "conv_file.py make INPUTS"),
    "conv-folder": file_to_file(
        "100 images of 2048² by 63², file to file", SCIPY_ON_FOLDER, "conv_folder.py make INPUTS"
    ),
    **{
        f"conv-layer-{number}": Row(f"128 images of {shapes}", "ms", (OverPeers(CUDNN),))
        for number, shapes in enumerate(LAYERS, 1)
    },
    "matmul-4096": Row(
        "4096² in single, then on tensor cores",
        "ms",
        (
            OverVariant("cublas", "cuBLAS"),
            OverVariant("cublas_half", "cuBLAS on tensor cores", our_variant="tensor_cores"),
        ),
    ),
    "sum-256m": Row("Reproducible sum of 2²⁸ floats", "GB/s", (OverVariant("cub", "CUB"),)),
    "scan-256m": Row("Their reproducible prefix sum", "ms", (OverVariant("cub", "CUB"), ShareOfCopy(8, "cpu"))),
    "transpose-16k": Row("16,384² floats", "ms", (ShareOfCopy(8), ShareOfCopy(8, "cpu"))),
    "resample-8k": Row(
        "Three planes from 4K to 8K", "ms", (OverPeers((RESAMPLER,)), ShareOfCopy(5), ShareOfCopy(5, "cpu"))
    ),
    "monte-carlo": Row(
        "8,192,000 Asian paths of 365 steps",
        "ms",
        (OverPeers(PRICERS), on_request("PyTorch compiled", "monte_carlo.py asian-pytorch-compiled RESULT")),
    ),
}


def peers_of(row: Row) -> list[Peer]:
    return [peer for yardstick in row.yardsticks if isinstance(yardstick, OverPeers) for peer in yardstick.peers]
