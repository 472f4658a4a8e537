"""The benchmark table, between two markers in a Markdown file. That file is the only record of earlier runs."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from judge import Finding, Line
from rows import ROWS

BEGIN, END = "<!-- benchmarks: begin -->", "<!-- benchmarks: end -->"
WIDTH = 120
HEADS = ("deck", "work", "Deckhand", "strongest peer", "ratio", "speedup", "our CPU is", "card", "notes")
LOSES, NO_RATIO = "**loses to ", "**no ratio**"
TALLIES = {"Slower than a peer": LOSES, "Not compared": NO_RATIO}


class TableError(Exception):
    pass


def joined(texts: Iterable[str]) -> str:
    """Each once, in their order."""
    return "; ".join(filter(None, dict.fromkeys(texts)))


def table_line(cells: Iterable[str]) -> str:
    return "|" + "".join(f" {cell.replace('|', '/')} |" if cell else " |" for cell in cells)


def ratio_text(finding: Finding, is_labelled: bool = False) -> str:
    parts = [
        f"{finding.ratio} {finding.label}" if finding.ratio and is_labelled else finding.ratio,
        f"{LOSES}{finding.beaten_by}**" if finding.beaten_by else "",
        f"{NO_RATIO}: {finding.fault}" if finding.fault else "",
    ]
    return ", ".join(filter(None, parts))


def line_text(name: str, line: Line) -> str:
    return table_line(
        [
            f"`{name}`",
            ROWS[name].work,
            joined(finding.ours for finding in line.findings),
            joined(finding.against for finding in line.findings),
            "; ".join(ratio_text(finding) for finding in line.findings),
            line.speedup,
            joined(ratio_text(finding, is_labelled=True) for finding in line.of_baseline),
            line.card,
            joined(note for finding in (*line.findings, *line.of_baseline) for note in finding.notes),
        ]
    )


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
    lines: dict[str, str]  # by deck

    @classmethod
    def read(cls, path: Path) -> "Table":
        found = re.finditer(r"^\| `(.+?)` \|.*", split_page(path)[1], re.MULTILINE)
        return cls(path, {match[1]: match[0] for match in found})

    def text(self) -> str:
        tallies = {title: [n for n in ROWS if mark in self.lines.get(n, "")] for title, mark in TALLIES.items()}
        tallies["Not run"] = [name for name in ROWS if name not in self.lines]
        items = [f"- **{title}:** `{'`, `'.join(names)}`." for title, names in tallies.items() if names]
        body = [self.lines[name] for name in ROWS if name in self.lines]
        table = "\n".join([table_line(HEADS), table_line(["---"] * len(HEADS)), *body])
        return table + "\n\n" + ("\n".join(map(wrapped, items)) or "No peer that was run is faster.")

    def write(self) -> None:
        """In one step, so that an interruption leaves the old page or the new."""
        before, _, after = split_page(self.path)
        page = self.path.resolve()
        partial = page.with_name(page.name + ".partial")
        partial.write_text(f"{before}\n\n{self.text()}\n\n{after}", encoding="utf-8")
        partial.replace(page)


def wrapped(item: str) -> str:
    return textwrap.fill(item, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
