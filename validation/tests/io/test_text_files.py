"""Text inputs as people save them, those that are ambiguous, and those past a limit."""

import gzip
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import PROGRAM, TRAJECTORY, deckhand

COMMON = 'speedup = { enabled = false; }; validate = { mode = "off"; }; checkpoint = { at_end = false; };\n'
PAIR = 'atoms = { lattice = "sc"; cells = [3, 3, 3]; spacing = 2.25; }; steps = 0;'
FORCE, POSITION = TRAJECTORY + "/force/value", TRAJECTORY + "/position/value"
ENERGY = "/observables/potential_energy/value"

# For each format: its deck, a clean file, and a dataset that depends on all the file's numbers.
FORMATS = {
    "data": (
        'solver = "md"; md = { atoms = { file = "FILE"; }; steps = 1; };',
        "Title\n\n3 atoms\n1 atom types\n-4.5 4.5 xlo xhi\n-4.5 4.5 ylo yhi\n-4.5 4.5 zlo zhi\n\nMasses\n\n1 39.948\n\n"
        "Velocities\n\n1 0.5 0.25 -0.5\n2 0.5 0.25 1.5\n30 -1.5 0.25 0.5\n\n"
        "Atoms # atomic\n\n30 1 -1.25 0.5 0.5\n1 1 0.25 0.5 0.5\n2 1 1.5 1.125 0.5\n",
        POSITION,
    ),
    "xyz": (
        'solver = "md"; md = { atoms = { file = "FILE"; format = "xyz"; }; steps = 1; };',
        '3\nLattice="9.5 0 0 0 9.5 0 0 0 9.5"\nAr -1.25 0.5 0.5\nAr 0.25 0.5 0.5\nAr 1.5 1.125 0.5\n',
        FORCE,
    ),
    "eam": (
        f'solver = "md"; md = {{ units = "metal"; {PAIR} pair = {{ style = "eam"; file = "FILE"; }}; }};',
        "Title\n29 63.55 2.25 fcc\n6 0.5 6 0.5 2.5\n0.0 -1.5 -2.25\n-2.5 -2.75 -2.875\n"
        "2.5 2.0 1.5\n1.0 0.5 0.25\n1.5 1.0 0.5\n0.25 0.125 0.0625\n",
        ENERGY,
    ),
    "table": (
        f'solver = "md"; md = {{ {PAIR} pair = {{ style = "table"; file = "FILE";'
        'coefficients = ({ types = [1, 1]; keyword = "LINE"; }); }; };',
        "LINE\nN 3 R 0.5 2.5\n\n1 0.5 -1.25 -0.5\n2 1.5 -0.75 -0.5\n3 2.5 -0.25 -0.5\n",
        ENERGY,
    ),
    "sounding": (
        'solver = "atmosphere"; atmosphere = { cells = [8, 8]; size = [4000, 4000]; end_time = 1;'
        'background = { sounding = "FILE"; }; };',
        "1000.5 300.5 0.0\n100.5 300.5 0.0 -1.5 0.0\n5000.5 310.25 0.0 7.5 0.0\n",
        "/u",
    ),
    "columns": (
        'solver = "convolution"; convolution = { input = { file = "FILE"; }; method = "direct";'
        'kernel = { builtin = "box"; shape = [1, 1]; }; };',
        "0.5 -1.25 3\n1.125 2.5 4.5\n",
        "/result",
    ),
}


def between_numbers(text, separator):
    return re.sub(r"(?<=[\dr]) (?=-?\d)", separator, text)


def commas(text):
    return text.replace(".", ",")


ENCODINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mark": lambda text: text.encode("utf-8-sig"),
    "cr_crlf": lambda text: text.replace("\n", "\r\r\n").encode(),
    "mixed_ends": lambda text: text.replace("\n", "\r", 1).replace("5\n", "5\r\n", 1).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no_newline": lambda text: text[:-1].encode(),
    "tabs": lambda text: text.replace(" ", "\t").replace("\n", " \t\n").encode(),
    "long_line": lambda text: (text[:-1] + " " * 2_000_000 + "\n").encode(),
    "comments": lambda text: text[:-1].encode() + b" # \xe9, \xfc; 1,234 \x81\n\n# end\n",
}
SPELLINGS = {
    "fortran": lambda text: re.sub(r"(\d\.25)\b", r"\1D+00", text).replace(" 0.5", " 5.0-001").encode(),
    "commas": lambda text: between_numbers(text, ", ").encode(),
    "spreadsheet": lambda text: re.sub(r"(?<=\d)\n", ",\n", between_numbers(text, ",")).encode(),
    "semicolons": lambda text: commas(between_numbers(text, ";")).encode(),
    "decimal_commas": lambda text: commas(text).encode(),
    "pasted": lambda text: re.sub(r" (?=-|0\.)", "\xa0", text).replace("-", "\u2212").encode(),
}
# Changes that suit one format.
LAYOUTS = {
    "data": [("Title\n", "\nTitle\nand more\n"), ("atomic\n\n", "ATOMIC\nid type x y z\n"), ("Masses", "MASSES")],
    "xyz": [("3\n", "# made by hand\n\n3\n"), ("0.5\nAr", "0.5 # one\n\nAr"), ("Lattice", 'a="\\" Lattice=1" LATTICE')],
    "eam": [("Title\n", "Title\nand more\n\n# and more\n\n"), ("fcc\n", "FCC\n\n")],
    "table": [("LINE\n", "A title\nLINE\n"), ("2.5\n\n", "2.5 FP 0 0\ni r e f\n"), ("N 3 R", "n 3 r")],
    "sounding": [("1000.5", "Norman, 12 UTC\np theta q\n1000.5"), ("\n100.5", "\nz theta q u v\n100.5")],
    "columns": [("0.5 -1.25", "Run 7\n\n2D field\na b c\n0.5 -1.25"), ("0.5", "\uff10.\uff15")],
}


def write_job(folder, name, kind, content):
    (folder / f"{name} é.txt").write_bytes(content)
    (folder / f"{name}.cfg").write_text(COMMON + FORMATS[kind][0].replace("FILE", f"{name} é.txt"))
    return folder / f"{name}.cfg"


def results(folder, dataset):
    """Runs every deck of a folder."""
    deckhand("run", folder, "-o", folder / "out", "--backend", "cpu", "--threads", "1")
    found = {}
    for deck in folder.glob("*.cfg"):
        with h5py.File(folder / "out" / deck.stem / "result.h5") as result:
            found[deck.stem] = result[dataset][:]
    return found


def require_all_as_clean(folder, dataset):
    found = results(folder, dataset)
    assert np.any(found["clean"] != 0)
    for name, values in found.items():
        np.testing.assert_array_equal(values, found["clean"], name)


@pytest.mark.parametrize("kind", FORMATS)
def test_every_way_of_saving_gives_the_clean_result(tmp_path, kind):
    _, text, dataset = FORMATS[kind]
    write_job(tmp_path, "clean", kind, text.encode())
    for name, change in (ENCODINGS | SPELLINGS).items():
        write_job(tmp_path, name, kind, change(text))
    for number, (old, new) in enumerate(LAYOUTS[kind]):
        assert old in text
        write_job(tmp_path, f"layout{number}", kind, text.replace(old, new).encode())
    require_all_as_clean(tmp_path, dataset)


def test_labels_stand_for_types(tmp_path):
    head = (
        "Title\n2 atoms\n1 bonds\n2 atom types\n2 bond types\n1 dihedral types\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n"
    )
    labels = "Atom Type Labels\n\n1 Ow\n2 Hw\nBond Type Labels\n\n1 O-O\n2 O-H\nDihedral Coeffs\n\n1 0.5 1 2\n"
    body = (
        "Masses\n{1} 1\n{0} 16\nPair Coeffs\n\n{0} 1 1\n{1} 0 1\nBond Coeffs # harmonic\n\n{2} 5 1\n{3} 90 1\n"
        "Atoms # bond\n\n1 1 {0} 1 1 1\n2 1 {1} 2.5 1 1\nBonds\n\n1 {3} 1 2\n"
    )
    write_job(tmp_path, "clean", "data", (head + body.format(1, 2, 1, 2)).encode())
    write_job(tmp_path, "labels", "data", (head + labels + body.format("Ow", "Hw", "O-O", "O-H")).encode())
    require_all_as_clean(tmp_path, POSITION)


def test_decks_and_their_includes_in_every_encoding(tmp_path):
    (tmp_path / "é").mkdir()
    (tmp_path / "é" / "a.txt").write_text("1.5 2\n3 4\n")
    part = '# a part\ninput={file="é/a.txt";};\nmethod="DIRECT";\n'
    deck = (
        '# a deck\nsolver="convolution";\nconvolution={\n@include "PART"\nkernel={builtin="box";shape=[1,1.0,];};};\n'
    )
    others = {"clean": str.encode, "backslash": lambda text: text.replace("é/", "é\\").encode()}
    for name, change in (ENCODINGS | others).items():
        (tmp_path / f"{name}.part").write_bytes(change(part))
        (tmp_path / f"{name}.cfg").write_bytes(change(COMMON + deck.replace("PART", f"{name}.part")))
    require_all_as_clean(tmp_path, "/result")


# Its last number was 7.5125e-05.
CUT_DATA = "Title\n9 atoms\n1 atom types\n0 20 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\nAtoms\n\n" + "\n".join(
    f"{k} 1 {2 * k} 0 {7.5125 if k == 9 else 1.125}" for k in range(1, 10)
)


def refusal(deck):
    """Within a few seconds and 1 GB."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    # AddressSanitizer reserves terabytes of addresses.
    is_sanitized = b"__asan_init" in Path(PROGRAM).read_bytes()
    done = deckhand("check", deck, "--backend=cpu", "--threads=1", status=2, preexec_fn=None if is_sanitized else cap)
    return done.stderr


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        ("data", "39.948", "39,948", ':11: "39,948" in column 3 is ambiguous: its comma'),
        ("data", "1.125", "1,125.5", 'not "1,125.5" (column 10); write decimal points'),
        ("data", "1.125", "1\xa0125", "(column 10); type it in ASCII"),
        ("data", "1.125", "1.1\xd710", "(column 12); type it in ASCII"),
        ("data", "3 atoms", "900000000 atoms", "too short for the 900000000 atoms"),
        ("data", "3 atoms", "3 atoms\n2000000000 bonds\n1 bond types", "too short for the 2000000000 bonds"),
        ("data", "30 1", "30 Ar", 'the atom type "Ar" is no number, and no label'),
        ("data", "30 1", "2 1", ":23: atom id 2 is on line 21 too"),
        ("data", "Masses", "Pair Coeffs\n\n1" + " 1" * 30 + "\n\nMasses", "has 30 coefficients"),
        ("xyz", "Ar 0.25 0.5 0.5", "Ar,0.25,,0.5,0.5", ":4: this line has 3 values"),
        ("xyz", "3\n", "900000000\n", "it is truncated"),
        ("xyz", "Lattice", "units=real Lattice", 'in real units, but md.units is "lj"'),
        ("xyz", "Lattice", "bonds=2 Lattice", "had 2 bonds"),
        ("eam", "6 0.5 6", "1000000 0.5 6", "too short for the 1000000 values"),
        ("table", "N 3", "N 1000000", "too short for the 1000000 lines"),
        ("sounding", "5000.5", "5,000", ':3: "5,000" in column 1 is ambiguous'),
        ("sounding", "100.5 300", "l00.5 300", ":2: the height must be a finite number"),
        ("sounding", "100.5 300.5 0.0", "NA NA NA", ":2: the height must be a finite number"),
        ("sounding", None, "1000,300,0\n1,300,0,0,0\n5000 310,5 0 0 0\n", ":3: commas separate the fields of other"),
        ("data", None, CUT_DATA, ':17: the file seems truncated: it ends at "7.5125"'),
        ("columns", None, "1,234;2\n3;4\n", ':1: "1,234" in column 1 is ambiguous: its comma'),
        ("columns", None, "0,5;2\n3;1.234\n", ':2: "1.234" in column 3 is ambiguous: its point'),
        ("columns", None, "1,5\n2,7\n", ":1: this line is ambiguous"),
        ("columns", None, "1O.5,2.5\n3,4\n", '"1O.5" is not a number'),
        ("columns", None, "about 1.5,2.5\n3,4\n", '"about 1.5" is not a number'),
        ("columns", None, "50%,20%\n", '"50%,20%" is not a number'),
        ("columns", None, "1.5,2\n#DIV/0!,4\n", '"#DIV/0!" is not a number'),
    ],
)
def test_doubtful_files_are_refused_with_the_place(tmp_path, kind, old, new, message):
    text = FORMATS[kind][1].replace(old, new) if old else new
    said = refusal(write_job(tmp_path, "job", kind, text.encode()))
    assert message in said
    assert not re.search(r"(/\S+): \1:", said)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: gzip.compress((b" " * 999 + b"\n") * 1000) * 10_000, "unpacks to over 64 MiB"),
        (lambda: b" " * ((64 << 20) + 1), ":1: this line is longer than 64 MiB"),
        (lambda: b"Title\n3 at\0oms\n", ":2: this line has a zero byte"),
    ],
)
def test_files_past_a_limit(tmp_path, content, message):
    assert message in refusal(write_job(tmp_path, "job", "data", content()))


@pytest.mark.parametrize("kind", ["data", "columns"])
@pytest.mark.parametrize(("encoding", "pack"), [("utf-16", bytes), ("utf-16-be", bytes), ("utf-16", gzip.compress)])
def test_utf16_is_refused_with_a_command_that_works(tmp_path, kind, encoding, pack):
    deck = write_job(tmp_path, "it's", kind, pack(FORMATS[kind][1].encode(encoding)))
    subprocess.run(re.search("convert it with: (.*)", refusal(deck))[1], shell=True, check=True)
    deck.write_text(deck.read_text().replace("it's", "utf8-it's"))
    deckhand("check", deck, "--backend=cpu")


def test_a_deck_in_utf16_is_refused(tmp_path):
    (tmp_path / "job.cfg").write_text('solver = "md";', encoding="utf-16")
    assert "iconv -f UTF-16 -t UTF-8" in refusal(tmp_path / "job.cfg")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: "#" * (17 << 20), "may total 16 MiB"),
        (lambda: '@include "empty"\n' * 20_000, "may total 16 MiB"),
        (lambda: '@include "job.cfg"\n' * 9, "includes nest more than 10 deep"),
        (lambda: "a = " + "(" * 100_000, "brackets nest more than 50 deep"),
        (lambda: "a = 1;" * 1_000_000, "at most 200 keys"),
        (lambda: "a = [" + "1," * 4_000_000, "at most 2000000 keys, values and marks"),
        (lambda: "a = " + '"b " ' * 300_000, '"solver" is missing'),
        (lambda: "\xa0" * 300_000, "column 1 has a no-break space"),
        (lambda: "a = [0,001, 2];", ":1: a: the comma in column 7 is ambiguous"),
        (lambda: "a = [0,5, 1,5];", ":1: a: the comma in column 7 is ambiguous"),
        (lambda: 'a = 1; "b";', "syntax error"),
    ],
)
def test_decks_past_a_limit_or_in_doubt(tmp_path, text, message):
    (tmp_path / "empty").touch()
    (tmp_path / "job.cfg").write_text(text())
    assert message in refusal(tmp_path / "job.cfg")


def test_control_bytes_reach_neither_the_screen_nor_the_log(tmp_path):
    # A window title, an 8-bit CSI in UTF-8 and bare, and an override of the text's direction.
    controls = os.fsdecode(b"\x1b]0x\x07 \xc2\x9b \x9b \xe2\x80\xae")
    shown = "\ufffd]0x\ufffd \ufffd \ufffd \ufffd"
    decks, out = tmp_path / "decks", tmp_path / "out"
    decks.mkdir()
    write_job(decks, "content", "data", os.fsencode(f"Title\n1 atoms\n{controls} é\n"))
    (decks / "string.cfg").write_text(r'solver = "\x1b[2J\r";')
    (decks / "a.txt").write_bytes(os.fsencode(f"t,{controls}\n0,1.5\n"))
    named = FORMATS["columns"][0].replace('"FILE";', '"a.txt"; column = 1;').replace("[1, 1]", "[1]")
    (decks / f"{controls}.cfg").write_text(COMMON + named)
    result = out / controls / "result.h5"
    commands = [
        ["check", decks, "--backend=cpu"],
        ["submit", decks, "-o", tmp_path / controls, "--dry-run"],
        ["run", decks, "-o", out, "--backend=cpu", "--threads=1"],
        ["status", out],
        ["validate", result],
        ["diff", result, tmp_path / controls],
        ["report", out, "--against", tmp_path / controls],
        ["explain", controls],
        [controls],
    ]
    screens = [subprocess.run([PROGRAM, *words], capture_output=True, check=False, timeout=60) for words in commands]
    texts = [(done.stdout + done.stderr).decode() for done in screens]
    texts.append((out / controls / "run.log").read_bytes().decode())
    assert f"{shown} é" in texts[0]
    for text in texts:
        assert shown in text
        assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", text)


def test_a_list_that_is_too_long_is_told_its_limit(tmp_path):
    (tmp_path / "job.cfg").write_text('solver = "md"; sweep = (' + '{ key = "md.dt"; values = [1]; },' * 33 + ");")
    assert "has 33 items, and at most 32 are allowed" in refusal(tmp_path / "job.cfg")


def test_the_locale_changes_nothing(tmp_path, monkeypatch):
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", str(tmp_path / "de_DE")]
    if not shutil.which("localedef") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs the package locales")
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    assert subprocess.check_output(["locale", "decimal_point"], env=os.environ | german) == b",\n"
    deck = write_job(tmp_path, "job", "data", FORMATS["data"][1].encode())
    outcomes = []
    for variables in {"LC_ALL": "C"}, german:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        positions = results(deck.parent, POSITION)["job"]
        outcomes.append((positions.tolist(), (tmp_path / "out/job/deck.cfg").read_bytes()))
    assert outcomes[0] == outcomes[1]
