"""The benchmark table, between two markers in a Markdown file. That file is the only record of earlier runs."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from judge import Finding, Line
from rows import ROWS, Side

BEGIN, END = "<!-- benchmarks: begin -->", "<!-- benchmarks: end -->"
WIDTH = 120
HEADS: dict[Side, str] = {
    "gpu": "| deck | card | commit | `gpu` | against | ratio | speedup | notes |",
    "cpu": "| deck | processor | commit | `cpu` | against | ratio | notes |",
}
LOSES, NO_RATIO = "**loses to ", "**no ratio**"
TALLIES = {"Slower than a peer": LOSES, "Not compared": NO_RATIO}
NOTES = (
    "Each line's peer or ceiling was measured by the same command on the same machine. A ratio is rounded down, and "
    "is to the best peer where there are several. The speedup is over `cpu` at its best thread count: for compute, "
    "then end to end.",
    "A share of copy is the rate times the stated bytes a cell, over the copy rate. Those bytes are what one pass over "
    "memory for each step must move. They are not measured traffic: a kernel that takes several steps in a pass, or "
    "finds its data in a cache, moves fewer.",
)


class TableError(Exception):
    pass


def ratio_text(finding: Finding) -> str:
    parts = [
        finding.ratio,
        f"{LOSES}{finding.beaten_by}**" if finding.beaten_by else "",
        f"{NO_RATIO}: {finding.fault}" if finding.fault else "",
    ]
    return "; ".join(filter(None, parts))


def line_text(name: str, line: Line) -> str:
    finding = line.finding
    cells = [f"`{name}`", line.hardware, line.commit, finding.ours, finding.against, ratio_text(finding)]
    cells += [*([line.speedup] if line.side == "gpu" else []), "; ".join(finding.notes)]
    return "|" + "".join(f" {cell.replace('|', '/')} |" if cell else " |" for cell in cells)


def split_page(path: Path) -> tuple[str, str, str]:
    """What comes before the table, the table, and what follows it."""
    try:
        page = path.read_text(encoding="utf-8")
    except OSError as error:
        raise TableError(f"cannot read {path}: {error.strerror}") from error
    if page.count(BEGIN) != 1 or page.count(END) != 1 or page.index(END) < page.index(BEGIN):
        raise TableError(f"{path} must have the line {BEGIN} and then the line {END}, once each")
    start, end = page.index(BEGIN) + len(BEGIN), page.index(END)
    return page[:start], page[start:end], page[end:]


@dataclass
class Table:
    path: Path
    lines: dict[tuple[Side, str], list[str]]  # by side and deck

    @classmethod
    def read(cls, path: Path) -> "Table":
        table = cls(path, {})
        side: Side = "gpu"
        for text in split_page(path)[1].splitlines():
            if text.startswith("| deck |"):
                side = "cpu" if "`cpu`" in text else "gpu"
            elif deck := re.match(r"\| `(.+?)` \|", text):
                table.lines.setdefault((side, deck[1]), []).append(text)
        return table

    def replace(self, name: str, lines: list[Line]) -> None:
        for side in HEADS:
            self.lines[side, name] = [line_text(name, line) for line in lines if line.side == side]

    def tally(self, mark: str) -> str:
        return ", ".join(
            f"`{name}`" + (" on the CPU" if side == "cpu" else "")
            for side in HEADS
            for name in ROWS
            if any(mark in text for text in self.lines.get((side, name), []))
        )

    def text(self) -> str:
        tallies = {title: self.tally(mark) for title, mark in TALLIES.items()}
        tallies["Not run"] = ", ".join(f"`{n}`" for n in ROWS if not any(self.lines.get((side, n)) for side in HEADS))
        items = [f"- **{title}:** {names}." for title, names in tallies.items() if names]
        blocks = ["\n".join(wrapped(item, "  ") for item in items) or "No peer that was run is faster."]
        for side, head in HEADS.items():
            if body := [text for name in ROWS for text in self.lines.get((side, name), [])]:
                blocks.append("\n".join([head, "| --- " * (head.count("|") - 1) + "|", *body]))
        return "\n\n".join([*blocks, *map(wrapped, NOTES)])

    def write(self) -> None:
        """In one step, so that an interruption leaves the old page or the new."""
        before, _, after = split_page(self.path)
        page = self.path.resolve()
        partial = page.with_name(page.name + ".partial")
        partial.write_text(f"{before}\n\n{self.text()}\n\n{after}", encoding="utf-8")
        partial.replace(page)


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, WIDTH, subsequent_indent=indent, break_on_hyphens=False)
