"""Runs benchmark decks with their peers on this machine, and writes the table of docs/performance.md.

The table is written after each row, and printed at the end. Rows that are not named stay as they are. The exit status
is 1 if a deck did not pass validation. A loss or a missing peer shows only in the table.
"""

import argparse
import shutil
import signal
import sys
import time
from pathlib import Path

from judge import judge
from measure import ROOT, Bench, say
from rows import ROWS
from table import BEGIN, END, Table, TableError, line_text

EXIT_DECK_FAILED, EXIT_REFUSED, EXIT_INTERRUPTED = 1, 2, 4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", default=list(ROWS), help=f"among {', '.join(ROWS)}; all by default")
    add("--program", default=str(ROOT / "build" / "deckhand"), help="build/deckhand by default")
    add("-o", "--output", type=Path, default=ROOT / "outputs", help="where the job folders go")
    add("--table", type=Path, default=ROOT / "docs" / "performance.md", help=f"a page with {BEGIN} and {END}")
    add(
        "--all-peers",
        action="store_true",
        help="also the weaker or slower ones: OpenMM beside GROMACS, and torch.compile",
    )
    add("--peer-seconds", type=float, default=120, help="the time limit of a peer's process; 120 by default")
    add("--quick", action="store_true", help="time each deck within about 4 s, and not thoroughly")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(sorted(unknown))}")
    if not shutil.which(arguments.program):
        parser.error(f"there is no program {arguments.program}; build it with ./run.sh build, or give --program")
    return arguments


def run_rows(arguments: argparse.Namespace) -> int:
    table = Table.read(arguments.table)
    names = list(dict.fromkeys(arguments.rows))
    bench = Bench(arguments.program, arguments.output, names, arguments.peer_seconds, arguments.quick)
    start = time.monotonic()
    for index, name in enumerate(bench.names):
        row_start = time.monotonic()
        try:
            table.lines[name] = line_text(name, judge(bench, name, arguments.all_peers))
        except KeyboardInterrupt:
            say(f"compare.py: interrupted; the rows that are left: {' '.join(bench.names[index:])}")
            return EXIT_INTERRUPTED
        table.write()
        say(table.lines[name])
        say(f"row {name} took {time.monotonic() - row_start:.0f} s; {time.monotonic() - start:.0f} s so far")
    print(table.text())
    return EXIT_DECK_FAILED if any(run.fault for run in bench.decks.values()) else 0


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a running peer is ended too
    try:
        return run_rows(arguments)
    except TableError as error:
        say(f"compare.py: {error}")
        return EXIT_REFUSED


if __name__ == "__main__":
    sys.exit(main())
