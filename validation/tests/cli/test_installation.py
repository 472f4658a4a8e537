"""An installed tree that has been moved, and the agreement of its man page and completion with the program."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, deckhand

HELP = deckhand("--help").stdout
COMMANDS = set(re.findall(r"^  deckhand (\w+)", HELP, re.MULTILINE))
OPTIONS = set(re.findall(r"--[a-z][a-z-]+", HELP))
STUDIES = {deck.stem for deck in (ROOT / "inputs/published").glob("*.cfg")}


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of(os.environ.get("CMAKE", "cmake"), "--install", Path(PROGRAM).parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved élsewhere")


def completions(prefix, *words, cwd=None):
    script = """source "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
                _deckhand "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    file = prefix / "share/bash-completion/completions/deckhand"
    return set(output_of("bash", "-c", script, "bash", file, prefix / "bin/deckhand", *words, cwd=cwd).splitlines())


def test_studies_are_found_from_any_folder_and_through_a_link(prefix, tmp_path):
    (tmp_path / "link").symlink_to(prefix / "bin/deckhand")
    listed = output_of(tmp_path / "link", "reproduce", cwd=tmp_path).splitlines()[1:-1]
    assert {line.split()[0] for line in listed} == STUDIES


def test_examples_come_with_their_input_files(prefix, tmp_path):
    inputs = prefix / "share/deckhand/inputs"
    assert "copper" in output_of(prefix / "bin/deckhand", "check", inputs / "md", inputs / "atmosphere", cwd=tmp_path)


def test_the_help_has_every_command_and_option_of_the_tables():
    listed = set(re.findall(r'\{"(\w+)", ".*", command_', (ROOT / "app/main.c").read_text()))
    assert listed == COMMANDS | {"rank"}  # with which a job starts its own ranks
    options = set(re.findall(r'\{"([a-z-]{2,})", \w+_argument', (ROOT / "app/options.c").read_text()))
    assert {f"--{name}" for name in options - {"array-task"}} == OPTIONS  # which is only for submit's scripts


def test_the_man_page_has_the_commands_and_options_of_the_help(prefix):
    page = (prefix / "share/man/man1/deckhand.1").read_text().replace("\\-", "-")
    assert set(re.findall(r"^\.TP\n\\fB([a-z]+)\\fR", page, re.MULTILINE)) == COMMANDS
    assert set(re.findall(r"\\fB(--[a-z-]+)\\fR", page)) == OPTIONS
    assert " ".join(deckhand("--version").stdout.split()[:2]) in page.lower()


def test_completion_knows_the_commands_solvers_and_studies(prefix, tmp_path):
    assert completions(prefix, "") == COMMANDS
    assert completions(prefix, "init", "") == set(re.findall(r"^  (\w+) ", deckhand("explain").stdout, re.MULTILINE))
    assert completions(prefix, "reproduce", "", cwd=tmp_path) == STUDIES | {"all"}


def test_completion_offers_the_options_that_each_command_takes(prefix):
    table = (ROOT / "app/options.c").read_text()
    letters = dict(re.findall(r"\{\"([a-z-]+)\", \w+_argument, NULL, '(\w)'\}", table))
    taken = dict(re.findall(r'\{"(\w+)", ".*", command_\w+, \w+, \w+, "(\w*)"', (ROOT / "app/main.c").read_text()))
    for command in COMMANDS:
        expected = {option for option in OPTIONS if letters[option[2:]] in taken[command]}
        assert completions(prefix, command, "--") == expected | {"--help"}, command


def test_completion_offers_values_and_the_right_kind_of_file(prefix, tmp_path):
    (tmp_path / "folder").mkdir()
    for name in ("my deck.cfg", "result.h5"):
        (tmp_path / name).touch()
    assert completions(prefix, "run", "", cwd=tmp_path) == {"folder", "my deck.cfg"}
    assert completions(prefix, "diff", "", cwd=tmp_path) == {"folder", "result.h5"}
    assert completions(prefix, "run", "-o", "", cwd=tmp_path) == {"folder"}
    assert completions(prefix, "run", "--backend", "=", "r", cwd=tmp_path) == {"reference"}
