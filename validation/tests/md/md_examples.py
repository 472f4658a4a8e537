"""The files of inputs/md that come from formulas. Run this file to write them again."""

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


FILES = {
    "copper.eam.alloy": sutton_chen_copper,
    "exp6.table": exp6_table,
    "chains.data": folded_chains,
    "dipeptide.top": md_dipeptide.topology,
    "dipeptide.gro": md_dipeptide.coordinates,
}

if __name__ == "__main__":
    for name, make in FILES.items():
        (FOLDER / name).write_text("\n".join(make()) + "\n")
