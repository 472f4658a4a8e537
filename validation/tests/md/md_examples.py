"""The files of inputs/md that come from formulas. Run this file to write them again."""

import itertools
import math
from pathlib import Path

import md_dipeptide

FOLDER = Path(__file__).resolve().parents[3] / "inputs" / "md"


def sutton_chen_copper():
    """E = epsilon (sum of (a / r)^9 over pairs - c sum of sqrt(rho) over atoms), where rho is the sum of (a / r)^6."""
    epsilon, a, c = 1.2382e-2, 3.61, 39.432
    core, taper_start, cutoff = 1.0, 4.5, 4.95
    points, density_step, distance_step = 500, 0.8, 0.01

    def power(r, exponent):
        """A tangent stands in for the singular core. The taper keeps two derivatives continuous."""
        if r < core:
            return (a / core) ** exponent * (1 + exponent * (1 - r / core))
        x = min(max((cutoff - r) / (cutoff - taper_start), 0), 1)
        return (a / r) ** exponent * x**3 * (10 - 15 * x + 6 * x * x)

    distances = [k * distance_step for k in range(points)]
    values = [0 - epsilon * c * math.sqrt(k * density_step) for k in range(points)]
    values += [power(r, 6) for r in distances]
    values += [r * epsilon * power(r, 9) for r in distances]
    return [
        "UNITS: metal  Copper of Sutton and Chen, Phil. Mag. Lett. 61, 139 (1990), written by md_examples.py",
        f"epsilon = {epsilon} eV, a = {a} Angstrom, c = {c}, n = 9, m = 6",
        f"Both powers are tapered to zero from {taper_start} to {cutoff} Angstrom, and are straight below {core}",
        "1 Cu",
        f"{points} {density_step} {points} {distance_step} {cutoff}",
        f"29 63.546 {a} fcc",
        *(" ".join(f"{value:.10e}" for value in values[k : k + 5]) for k in range(0, len(values), 5)),
    ]


def exp6_table():
    alpha, first, last, points = 13, 0.6, 2.5, 381
    lines = [
        "# The exp-6 potential in lj units, with a well of depth 1 at r = 1, written by md_examples.py:",
        f"# u = (6 exp(alpha (1 - r)) - alpha / r^6) / (alpha - 6), with alpha = {alpha}",
        "",
        "EXP6",
        f"N {points} R {first} {last}",
        "",
    ]
    for k in range(points):
        r = first + (last - first) * k / (points - 1)
        repulsion, attraction = 6 * math.exp(alpha * (1 - r)) / (alpha - 6), alpha / r**6 / (alpha - 6)
        lines.append(f"{k + 1} {r:.3f} {repulsion - attraction:.10e} {alpha * repulsion - 6 * attraction / r:.10e}")
    return lines


def folded_chains():
    """A path that snakes through a cubic lattice, cut into chains."""
    side, beads_of_chain, density = 6, 27, 0.85
    count, spacing = side**3, density ** (-1 / 3)
    bonds = [(bead, bead + 1) for bead in range(1, count) if bead % beads_of_chain]
    lines = [f"{count // beads_of_chain} chains of {beads_of_chain} beads on a lattice, written by md_examples.py", ""]
    lines += [f"{count} atoms", "1 atom types", f"{len(bonds)} bonds", "1 bond types", ""]
    lines += [f"0 {side * spacing:.6f} {axis}lo {axis}hi" for axis in "xyz"]
    lines += ["", "Masses", "", "1 1", "", "Atoms # bond", ""]
    for bead in range(count):
        row, z = bead // side, bead // side**2
        x = side - 1 - bead % side if row % 2 else bead % side
        y = side - 1 - row % side if z % 2 else row % side
        place = " ".join(f"{(cell + 0.5) * spacing:.6f}" for cell in (x, y, z))
        lines.append(f"{bead + 1} {bead // beads_of_chain + 1} 1 {place}")
    return [*lines, "", "Bonds", "", *(f"{k + 1} 1 {a} {b}" for k, (a, b) in enumerate(bonds))]


def tersoff_silicon_carbide():
    keys = ("A", "B", "lambda", "mu", "beta", "n", "c", "d", "h", "R", "S")
    published = {
        "Si": (1830.8, 471.18, 2.4799, 1.7322, 1.1e-6, 0.78734, 100390, 16.217, -0.59825, 2.7, 3.0),
        "C": (1393.6, 346.7, 3.4879, 2.2119, 1.5724e-7, 0.72751, 38049, 4.3484, -0.57058, 1.8, 2.1),
    }
    heading = "j k m gamma lambda3 c d costheta0 n beta lambda2 B R D lambda1 A"
    rows = [["# i", *heading.split()]]
    for i, j, k in itertools.product(published, repeat=3):
        own, other = (dict(zip(keys, published[name], strict=True)) for name in (i, k))
        mixed = {key: math.sqrt(own[key] * other[key]) for key in ("A", "B", "R", "S")}
        mixed |= {key: (own[key] + other[key]) / 2 for key in ("lambda", "mu")}
        attraction = [own["n"], own["beta"], mixed["mu"], mixed["B"] * (1 if i == k else 0.9776)]
        numbers = [3, 1, 0, own["c"], own["d"], own["h"], *(attraction if j == k else [0] * 4)]
        numbers += [(mixed["R"] + mixed["S"]) / 2, (mixed["S"] - mixed["R"]) / 2]
        numbers += [mixed["lambda"], mixed["A"]] if j == k else [0, 0]
        rows.append([i, j, k, *(f"{number:.7g}" for number in numbers)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "# UNITS: metal",
        "# Silicon and carbon of J. Tersoff, Phys. Rev. B 39, 5566 (1989) and 41, 3248 (1990), written by",
        "# md_examples.py. The paper's switch runs from R to S, so here R is (R + S) / 2 and D is (S - R) / 2.",
        "# The unlike pair has arithmetic means of lambda and mu, geometric means of A, B, R and S, and B times",
        "# chi = 0.9776.",
        "#",
        *(" ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
    ]


def silica_cell():
    """The fluorite lattice at the density of the glass, 2.2 g/cm^3, where it is so loose that it melts at once."""
    edge, corners = 5.661, [(0, 0, 0), (0, 2, 2), (2, 0, 2), (2, 2, 0)]
    lines = ["12", f'Lattice="{edge} 0 0 0 {edge} 0 0 0 {edge}" Properties=species:S:1:pos:R:3']
    for (name, quarters), corner in itertools.product([("Si", 0), ("O", 1), ("O", 3)], corners):
        lines.append(f"{name} " + " ".join(f"{edge * ((x + quarters) % 4) / 4:.5f}" for x in corner))
    return lines


FILES = {
    "silicon-carbide.tersoff": tersoff_silicon_carbide,
    "silica.xyz": silica_cell,
    "copper.eam.alloy": sutton_chen_copper,
    "exp6.table": exp6_table,
    "chains.data": folded_chains,
    "dipeptide.top": md_dipeptide.topology,
    "dipeptide.gro": md_dipeptide.coordinates,
}

if __name__ == "__main__":
    for name, make in FILES.items():
        (FOLDER / name).write_text("\n".join(make()) + "\n")
