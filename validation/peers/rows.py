"""The rows of the benchmark table: each deck of inputs/benchmarks/, and what it is held against."""

from dataclasses import dataclass
from typing import Literal

Side = Literal["gpu", "cpu"]
Unit = Literal["M atom-steps/s", "G cell-steps/s", "GB/s", "ms"]


@dataclass(frozen=True)
class Peer:
    label: str
    command: (
        str  # a script here and its arguments, in which RESULT is the deck's result.h5 and INPUTS its inputs' folder
    )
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
CONVOLUTION = Row("ms", (OverPeers(GPU_CONVOLVERS), OverPeers((SCIPY,), "cpu")))


def over(label: str, command: str, side: Side = "gpu") -> OverPeers:
    return OverPeers((Peer(label, command),), side)


def on_request(label: str, command: str) -> OverPeers:
    return OverPeers((Peer(label, command),), is_on_request=True)


def dynamics(*yardsticks: Yardstick, backend: Side = "gpu") -> Row:
    return Row("M atom-steps/s", yardsticks, backend)


def grid(bytes_per_site: float | None, jax: str = "", note: str = "") -> Row:
    peers = [on_request("JAX", f"stencils.py {jax}")] if jax else []
    return Row("G cell-steps/s", (ShareOfCopy(bytes_per_site), *peers, ShareOfCopy(bytes_per_site, "cpu")), note=note)


def own_stencil(bytes_per_site: float, name: str, *more: Yardstick, note: str = "") -> Row:
    peers = (over("JAX", f"stencils.py jax-{name}"), over("Devito", f"devito_stencils.py devito-{name}", "cpu"))
    return Row("G cell-steps/s", (*more, ShareOfCopy(bytes_per_site), *peers), note=note)


ROWS = {
    "lj-1m": dynamics(
        over("GROMACS", "md_lj.py gromacs-gpu 64 1800"), on_request("OpenMM mixed", "md_lj.py openmm-mixed 64 1000")
    ),
    "lj-1m-double": dynamics(over("OpenMM double", "md_lj.py openmm-double 64 1000")),
    "lj-32k": dynamics(
        over("GROMACS", "md_lj.py gromacs-gpu 20 18000"), on_request("OpenMM single", "md_lj.py openmm-single 20 10000")
    ),
    "lj-1m-npt": dynamics(OverDeck("lj-1m")),
    "lj-8m": dynamics(OverDeck("lj-1m")),
    "lj-256k": dynamics(over("GROMACS", "md_lj.py gromacs-cpu 40 600", "cpu"), backend="cpu"),
    "eam-1m": dynamics(OverDeck("lj-1m")),
    "tersoff-1m": dynamics(OverDeck("lj-1m"), over("LAMMPS", "md_tersoff.py lammps-mixed 50 30", "cpu")),
    "tersoff-1m-double": dynamics(OverDeck("lj-1m-double"), over("LAMMPS", "md_tersoff.py lammps-double 50 30", "cpu")),
    "nep-1m": dynamics(OverDeck("tersoff-1m")),
    "water-100k": dynamics(
        over("GROMACS", "md_water.py gromacs-gpu RESULT 3000"),
        on_request("OpenMM mixed", "md_water.py openmm-mixed RESULT 3000"),
        over("GROMACS", "md_water.py gromacs-cpu RESULT 240", "cpu"),
    ),
    "dhfr": dynamics(
        over("GROMACS", "md_protein.py gromacs-gpu RESULT 12000"),
        over("GROMACS", "md_protein.py gromacs-cpu RESULT 1200", "cpu"),
    ),
    "dhfr-npt": dynamics(OverDeck("dhfr")),
    "sum-256m": Row("GB/s", (OverVariant("cub", "CUB"),)),
    "atmosphere-2d": grid(None),
    "atmosphere-3d": grid(None),
    "storm-3d": grid(None),
    "shallow-water": grid(96, "jax-shallow-water"),
    "cosmo-diffusion": grid(24, "jax-diffusion"),
    "cosmo-advection": grid(48),
    "wave-3d": grid(16, "jax-wave"),
    "wave-3d-layer": grid(16, note="the layer's nodes count, and are 14% of all"),
    "marmousi-shots": Row("G cell-steps/s", (over("Devito on the host", "survey.py RESULT"),)),
    "stencil-heat": own_stencil(8, "heat", note="two steps share a pass over memory on the GPU, and four on the CPU"),
    "stencil-wave": own_stencil(16, "wave", OverDeck("wave-3d")),
    "conv-1d-257": CONVOLUTION,
    "conv-1d-2049": CONVOLUTION,
    "conv-1d-65537": CONVOLUTION,
    "conv-2d-15": CONVOLUTION,
    "conv-2d-127": CONVOLUTION,
    "conv-2d-1025": CONVOLUTION,
    "conv-3d-33": CONVOLUTION,
    "matmul-4096": Row(
        "ms",
        (
            OverVariant("cublas", "cuBLAS"),
            OverVariant("cublas_half", "cuBLAS on tensor cores", our_variant="tensor_cores"),
        ),
    ),
    **{f"conv-layer-{number}": Row("ms", (OverPeers(CUDNN),)) for number in range(1, 6)},
    "transpose-16k": Row("ms", (ShareOfCopy(8), ShareOfCopy(8, "cpu"))),
    "scan-256m": Row("ms", (OverVariant("cub", "CUB"), ShareOfCopy(8, "cpu"))),
    "resample-8k": Row("ms", (ShareOfCopy(5), OverPeers((RESAMPLER,)), ShareOfCopy(5, "cpu"))),
    "monte-carlo": Row(
        "ms", (OverPeers(PRICERS), on_request("PyTorch compiled", "monte_carlo.py asian-pytorch-compiled RESULT"))
    ),
    "conv-file": Row(
        "ms",
        (WholeCommand(SCIPY_PROCESS, is_timed=False), WholeCommand(SCIPY_PROCESS, is_timed=True)),
        input_maker="conv_file.py make INPUTS",
        input_keys=("convolution.input", "convolution.kernel"),
    ),
    "conv-folder": Row(
        "ms",
        (WholeCommand(SCIPY_ON_FOLDER, is_timed=False), WholeCommand(SCIPY_ON_FOLDER, is_timed=True)),
        input_maker="conv_folder.py make INPUTS",
        input_keys=("convolution.input", "convolution.kernel"),
    ),
}


def peers_of(row: Row) -> list[Peer]:
    return [peer for yardstick in row.yardsticks if isinstance(yardstick, OverPeers) for peer in yardstick.peers]
