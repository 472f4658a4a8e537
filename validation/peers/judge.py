"""Holds a row's measurements against its yardsticks."""

from dataclasses import dataclass, field, replace
from decimal import ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

from measure import Bench, DeckRun, PeerRun
from rows import (
    ROWS,
    SETTINGS,
    OverDeck,
    OverPeers,
    OverVariant,
    RateYardstick,
    ShareOfCopy,
    Unit,
    WholeCommand,
    Yardstick,
)

FLOAT_BYTES = 4


@dataclass(frozen=True)
class Finding:
    """How a deck stands against one yardstick. With a fault there is no ratio."""

    ours: str = ""
    label: str = ""  # of what it is held against
    against: str = ""  # with its settings and its figure
    ratio: str = ""
    beaten_by: str = ""
    fault: str = ""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Line:
    card: str
    speedup: str
    findings: list[Finding]  # of the back end that the row is about
    of_baseline: list[Finding]  # of the cpu back end, which the speedup is over


def figure(value: float, digits: int = 3, rounding: str = ROUND_HALF_EVEN) -> str:
    return f"{Context(digits, rounding).create_decimal(Decimal(f'{value:.12g}')):,f}"


def times(ratio: float) -> str:
    """Rounded down, so that a narrow loss never reads as a tie."""
    return f"{figure(ratio, rounding=ROUND_FLOOR)}x"


def percent(share: float) -> str:
    return f"{figure(100 * share, rounding=ROUND_FLOOR)}%"


def rate_text(rate: float, unit: Unit, sites: int) -> str:
    values = {"M atom-steps/s": rate / 1e6, "G cell-steps/s": rate / 1e9, "GB/s": FLOAT_BYTES * rate / 1e9}
    value = 1e3 * sites / rate if unit == "ms" else values[unit]
    return f"{figure(value, 4 if value >= 1000 else 3)} {unit}"


def peer_text(label: str, run: PeerRun, unit: Unit, sites: int) -> str:
    settings = [text for start, text in SETTINGS.items() if label.startswith(start)]
    details = ", ".join(filter(None, [run.version, *settings]))
    return f"{label}{f' ({details})' if details else ''}, {rate_text(run.rate, unit, sites)}"


def over_peers(rate: float, peers: dict[str, PeerRun], unit: Unit, sites: int) -> Finding:
    """A peer that is missing might have been the best, so there is then no ratio."""
    fault = ", ".join(f"{label} {run.fault}" for label, run in peers.items() if run.fault)
    label, best = max(peers.items(), key=lambda entry: entry[1].rate)
    if best.fault:
        return Finding(fault=fault)
    return Finding(
        label=label,
        against=peer_text(label, best, unit, sites),
        ratio="" if fault else times(rate / best.rate),
        beaten_by=label if best.rate > rate else "",
        fault=fault,
        notes=[best.note],
    )


def over_deck(rate: float, base: DeckRun, yardstick: OverDeck) -> Finding:
    theirs = base.timing(yardstick.side)
    if base.fault or not theirs:
        return Finding(fault=f"`{yardstick.deck}` {base.fault or 'was not timed'}")
    against = f"`{yardstick.deck}`, {rate_text(theirs, ROWS[yardstick.deck].unit, base.at('sites'))}"
    return Finding(label=f"`{yardstick.deck}`", against=against, ratio=times(rate / theirs))


def share_of_copy(rate: float, run: DeckRun, yardstick: ShareOfCopy) -> Finding:
    copy = run.at("ceilings", yardstick.side, "bytes_per_second")
    if not copy:
        return Finding(fault="the copy rate was not measured")
    counted = run.timing(yardstick.side, "bytes_per_second") / rate
    stated = yardstick.bytes_per_site or counted
    share, notes = rate * stated / copy, []
    if abs(counted / stated - 1) > 0.01:
        notes.append(f"`{yardstick.side}` moves {counted:.3g} B a cell, or {percent(rate * counted / copy)}")
    against = f"copy, {copy / 1e9:,.0f} GB/s, at {figure(stated)} B a cell"
    return Finding(label="of copy", against=against, ratio=percent(share), notes=notes)


def whole_command(bench: Bench, name: str, yardstick: WholeCommand) -> Finding:
    run, unit = bench.whole_command(name, yardstick.is_timed), ROWS[name].unit
    if run.fault:
        return Finding(fault=f"the deck {run.fault}")
    sites = run.at("sites")
    finding = over_peers(sites / run.seconds, {yardstick.peer.label: bench.peer(yardstick.peer, name)}, unit, sites)
    return replace(finding, ours=rate_text(sites / run.seconds, unit, sites), notes=[ROWS[name].note, *finding.notes])


def compare(bench: Bench, name: str, yardstick: RateYardstick, rate: float) -> Finding:
    run, unit = bench.deck(name), ROWS[name].unit
    sites = run.at("sites")
    match yardstick:
        case OverPeers():
            peers = {peer.label: bench.peer(peer, name) for peer in yardstick.peers}
            return over_peers(rate, peers, unit, sites)
        case OverVariant():
            theirs = run.at("variants", yardstick.variant, "rate")
            peer = PeerRun(theirs) if theirs else PeerRun(fault="was not timed")
            return over_peers(rate, {yardstick.label: peer}, unit, sites)
        case OverDeck():
            return over_deck(rate, bench.deck(yardstick.deck), yardstick)
        case ShareOfCopy():
            return share_of_copy(rate, run, yardstick)


def find(bench: Bench, name: str, yardstick: Yardstick) -> Finding:
    run, row = bench.deck(name), ROWS[name]
    variant = yardstick.our_variant if isinstance(yardstick, OverVariant) else ""
    rate = run.at("variants", variant, "rate") if variant else run.timing(yardstick.side)
    if run.fault or not rate:
        return Finding(fault=f"the deck {run.fault or 'was not timed'}")
    if isinstance(yardstick, WholeCommand):
        return whole_command(bench, name, yardstick)
    finding = compare(bench, name, yardstick, rate)
    flags = [flag.partition(":")[0] for flag in run.at("timing_flags") or []]
    return replace(finding, ours=rate_text(rate, row.unit, run.at("sites")), notes=[*finding.notes, row.note, *flags])


def card_of(run: DeckRun) -> str:
    return str(run.at("hardware", "gpu") or "").removeprefix("NVIDIA ").removesuffix(" 80GB HBM3")


def speedup_text(run: DeckRun) -> str:
    figures = [run.at("speedup", kind) for kind in ("compute", "end_to_end")]
    return ", ".join(map(times, figures)) if all(figures) and not run.fault else ""


def judge(bench: Bench, name: str, has_all_peers: bool) -> Line:
    """Runs whatever the row still needs."""
    run, row = bench.deck(name), ROWS[name]
    found = [
        (yardstick.side, find(bench, name, yardstick))
        for yardstick in row.yardsticks
        if has_all_peers or not (isinstance(yardstick, OverPeers) and yardstick.is_on_request)
    ]
    return Line(
        card_of(run),
        speedup_text(run),
        [finding for side, finding in found if side == row.backend],
        [finding for side, finding in found if side != row.backend],
    )
