"""Includes point one way, and the driver knows no physics."""

import graphlib
import re

from harness import ROOT, SOLVERS

LAYERS = ["kernels", "solvers", "validation", "app"]
WHOLE_PROGRAM = ("validation/tests/", "validation/fuzz/")

# The code that serves every solver.
GENERAL = ("app/", "validation/compare/", "kernels/runtime/", "solvers/schema/", "solvers/io/", "solvers/one_shot/")
GENERAL += ("solvers/solver.", "solvers/array.", "solvers/random.", "solvers/list.")
GENERAL += ("solvers/correlation.", "solvers/refinement.")
GENERAL += ("kernels/one_shot/", "validation/reference/one_shot/")

SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for layer in LAYERS
    for path in (ROOT / layer).rglob("*")
    if path.suffix in (".c", ".h", ".cu", ".cuh")
}
INCLUDES = [
    (name, header)
    for name, text in SOURCES.items()
    for header in re.findall(r'^#\s*include "(.+)"', text, re.MULTILINE)
    if not name.startswith(WHOLE_PROGRAM)
]


def height(name):
    return LAYERS.index(name.split("/")[0])


def is_general(name):
    return name.startswith(GENERAL)


def test_includes_point_down():
    assert ("app/job/job.c", "app/job/job.h") in INCLUDES
    assert [(name, header) for name, header in INCLUDES if height(header) > height(name)] == []


def test_general_code_includes_nothing_of_one_solver():
    allowed = (*GENERAL, "validation/reference/reference.h")
    assert [(name, header) for name, header in INCLUDES if is_general(name) and not header.startswith(allowed)] == []


def test_general_code_names_no_solver():
    assert "md" in SOLVERS
    mention = re.compile(rf'"({"|".join(SOLVERS)})(\.[\w.]+)?"')
    code = {name: re.sub(r"//.*", "", text) for name, text in SOURCES.items() if is_general(name)}
    assert [name for name, text in code.items() if mention.search(text)] == []


def reached_from(name):
    found, queue = set(), [name]
    while queue:
        including = queue.pop()
        fresh = {header for source, header in INCLUDES if source == including} - found
        found |= fresh
        queue += fresh
    return found


def is_tuned_arithmetic(header):
    """It is compiled for each precision, or has functions for the cpu and gpu back ends to share."""
    has_functions = re.search(r"^(POINTWISE|ONE_COPY|RARE_PATH|.*__device__) ", SOURCES.get(header, ""), re.MULTILINE)
    return header == "kernels/runtime/precision.h" or bool(has_functions)


def test_references_include_no_tuned_arithmetic_however_indirectly():
    references = [name for name in SOURCES if name.startswith("validation/reference/")]
    reached = {header for name in references for header in reached_from(name) if is_tuned_arithmetic(header)}
    # They share the random bits. A convolution's shape comes with the engines' index, which they must not call.
    assert reached - {"kernels/runtime/linkage.h"} == {"kernels/runtime/philox.h", "kernels/convolution/shape.h"}
    assert [name for name in references if re.search(r"\bsource_index\(", SOURCES[name])] == []


def test_no_two_modules_of_the_driver_include_each_other():
    uses = {}
    for name, header in INCLUDES:
        if name.startswith("app/") and name.split(".")[0] != header.split(".")[0]:
            uses.setdefault(name.split(".")[0], set()).add(header.split(".")[0])
    order = list(graphlib.TopologicalSorter(uses).static_order())
    assert order.index("app/deck/deck") < order.index("app/main")
