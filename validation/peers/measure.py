"""Runs decks and peers, one at a time and each at most once. All that they print goes to standard error."""

import contextlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rows import ROWS, Peer, Side, peers_of

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FAULT_OF_EXIT_STATUS = {1: "failed validation", 2: "was refused"}
COMMAND_REPEATS = 3
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # for the peers' memory, since Deckhand asks for them too
RATE_OF_SIDE = {"gpu": "gpu", "cpu": "cpu_all_cores"}


@dataclass(frozen=True)
class DeckRun:
    summary: dict[str, Any]  # empty if the run wrote none
    fault: str  # empty if it passed validation
    seconds: float  # of the whole command

    def at(self, *keys: str) -> Any:
        """A field of the summary, or None if that or one around it is null or absent."""
        value: Any = self.summary
        for key in keys:
            value = (value or {}).get(key)
        return value

    def timing(self, side: Side, key: str = "rate") -> Any:
        return self.at("rates", RATE_OF_SIDE[side], key)


@dataclass(frozen=True)
class PeerRun:
    rate: float = 0  # site-steps a second
    version: str = ""
    note: str = ""
    fault: str = ""  # why there is no rate


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def run_deck(program: str, name: str, output: Path, settings: list[str]) -> DeckRun:
    deck, path = ROOT / "inputs" / "benchmarks" / f"{name}.cfg", output / name / "summary.json"
    earlier = text_of(path)
    command = [program, "run", str(deck), "-o", str(output), "--backend", ROWS[name].backend, "--force"]
    start = time.perf_counter()
    status = subprocess.run([*command, *(f"--set={s}" for s in settings)], stdout=sys.stderr, check=False).returncode
    seconds = time.perf_counter() - start
    # Each summary holds its time of writing, so an unchanged one is left from an earlier run.
    summary = json.loads(text) if (text := text_of(path)) not in ("", earlier) else {}
    if status != 0 or not summary:
        return DeckRun(summary, FAULT_OF_EXIT_STATUS.get(status, "did not finish"), seconds)
    return DeckRun(summary, "" if summary["status"] == "passed" else f"is {summary['status']}", seconds)


def run_script(words: list[str], seconds: float) -> tuple[list[Any], str]:
    """Returns the lines of JSON that a peer's script printed in time, and why any other would be missing."""
    command = [sys.executable, "-u", str(HERE / words[0]), *words[1:]]
    fault, pipe = "failed", subprocess.PIPE
    # In a group of its own, so that the programs that it starts end with it.
    with subprocess.Popen(
        command, stdout=pipe, stderr=pipe, errors="replace", env=HUGE_PAGES | os.environ, start_new_session=True
    ) as process:
        try:
            process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            fault = f"took over {seconds:g} s"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output, errors = process.communicate()
    say((errors + output).rstrip())
    if errors.rstrip().rpartition("\n")[2].startswith(("ModuleNotFoundError", "FileNotFoundError")):
        fault = "is not installed"
    figures = []
    for line in output.splitlines():
        with contextlib.suppress(ValueError):  # a library may print too
            figures.append(json.loads(line))
    return [entry for entry in figures if isinstance(entry, dict) and entry.get("rate", 0) > 0], fault


@dataclass
class Bench:
    program: str
    output: Path
    names: list[str]  # of the rows that will be asked for
    peer_seconds: float
    is_quick: bool
    decks: dict[str, DeckRun] = field(default_factory=dict)
    peers: dict[tuple[Peer, str], PeerRun] = field(default_factory=dict)

    def inputs(self, name: str) -> Path:
        return self.output.resolve() / f"{name}.inputs"

    def words(self, command: str, name: str) -> list[str]:
        places = {"RESULT": self.output / name / "result.h5", "INPUTS": self.inputs(name)}
        return [str(places.get(word, word)) for word in command.split()]

    def input_settings(self, name: str) -> list[str]:
        paths = {key: self.inputs(name) / key.rpartition(".")[2] for key in ROWS[name].input_keys}
        return [f"{key}.file={path if path.is_dir() else path.with_suffix('.npy')}" for key, path in paths.items()]

    def deck(self, name: str) -> DeckRun:
        if name not in self.decks:
            if ROWS[name].input_maker:  # if it fails, the deck is refused
                run_script(self.words(ROWS[name].input_maker, name), self.peer_seconds)
            timing = ["speedup.seconds=2"] if self.is_quick else ["speedup.seconds=0.25", "speedup.thorough=true"]
            settings = [*timing, "speedup.one_core=false", *self.input_settings(name)]
            self.decks[name] = run_deck(self.program, name, self.output, settings)
        return self.decks[name]

    def whole_command(self, name: str, is_timed: bool) -> DeckRun:
        """The median of a few runs with default settings, each into an empty folder; or else the first that fails."""
        folder, runs = self.output / f"{name}.whole", []
        settings = [*([] if is_timed else ["speedup.enabled=false"]), *self.input_settings(name)]
        for _ in range(COMMAND_REPEATS):
            runs.append(run_deck(self.program, name, folder, settings))
            shutil.rmtree(folder, ignore_errors=True)
            if runs[-1].fault:
                return runs[-1]
        return DeckRun(runs[-1].summary, "", statistics.median(run.seconds for run in runs))

    def peer(self, peer: Peer, name: str) -> PeerRun:
        if not peer.takes_decks and self.words(peer.command, name) == peer.command.split():
            name = ""  # it needs nothing of the deck, so one run serves every row
        if (peer, name) not in self.peers:
            self.run_peer(peer, name)
        return self.peers[peer, name]

    def run_peer(self, peer: Peer, name: str) -> None:
        words = self.words(peer.command, name)
        served = [other for other in self.names if peer in peers_of(ROWS[other])] if peer.takes_decks else [name]
        start = time.monotonic()
        figures, fault = run_script(words + served if peer.takes_decks else words, self.peer_seconds)
        say(f"{peer.command} took {time.monotonic() - start:.0f} s")
        self.peers |= {(peer, other): PeerRun(fault=fault) for other in served}
        for entry in figures:
            run = PeerRun(entry["rate"], entry.get("version", ""), entry.get("note", ""))
            self.peers[peer, entry.get("deck", name)] = run
