"""Alanine dipeptide in TIP3P water, as a GROMACS topology and its coordinates. md_examples.py writes them.

The parameters are in their papers' units: kcal/mol, Angstrom and degrees, with no factor of 1/2 in a spring's energy.
"""

import itertools
import math
import random

CREDITS = """Alanine dipeptide (Ace-Ala-NMe) in water, written by md_dipeptide.py. The parameters are those of
  ff99SB: Hornak, Abel, Okur, Strockbine, Roitberg and Simmerling, Proteins 65, 712 (2006), which builds on
  parm99: Wang, Cieplak and Kollman, J. Comput. Chem. 21, 1049 (2000), and on the charges and types of
  ff94: Cornell and others, J. Am. Chem. Soc. 117, 5179 (1995);
  TIP3P: Jorgensen, Chandrasekhar, Madura, Impey and Klein, J. Chem. Phys. 79, 926 (1983)."""

KJ = 4.184
# Atomic number, mass, half the distance of the well, and its depth.
ATOM_TYPES = {
    "C": (6, 12.01, 1.908, 0.086),
    "CT": (6, 12.01, 1.908, 0.1094),
    "H": (1, 1.008, 0.6, 0.0157),
    "H1": (1, 1.008, 1.387, 0.0157),
    "HC": (1, 1.008, 1.487, 0.0157),
    "N": (7, 14.01, 1.824, 0.17),
    "O": (8, 16.0, 1.6612, 0.21),
    "OW": (8, 16.0, 3.15061 / 2 ** (5 / 6), 0.1521),
    "HW": (1, 1.008, 0, 0),
}
# Stiffness and rest value.
BOND_TYPES = {
    "C CT": (317, 1.522),
    "C N": (490, 1.335),
    "C O": (570, 1.229),
    "CT CT": (310, 1.526),
    "CT H1": (340, 1.09),
    "CT HC": (340, 1.09),
    "CT N": (337, 1.449),
    "H N": (434, 1.01),
}
ANGLE_TYPES = {
    "CT C N": (70, 116.6),
    "CT C O": (80, 120.4),
    "N C O": (80, 122.9),
    "C CT CT": (63, 111.1),
    "C CT H1": (50, 109.5),
    "C CT HC": (50, 109.5),
    "C CT N": (63, 110.1),
    "CT CT H1": (50, 109.5),
    "CT CT HC": (50, 109.5),
    "CT CT N": (80, 109.7),
    "H1 CT H1": (35, 109.5),
    "H1 CT N": (50, 109.5),
    "HC CT HC": (35, 109.5),
    "C N CT": (50, 121.9),
    "C N H": (50, 120),
    "CT N H": (50, 118.04),
}
# Terms k (1 + cos(n phi - phase)), as k, n and phase. X is any type.
DIHEDRAL_TYPES = {
    "C N CT C": [(0.27, 2, 0), (0.42, 3, 0)],
    "N CT C N": [(0.45, 1, 180), (1.58, 2, 180), (0.55, 3, 180)],
    "CT CT N C": [(2, 1, 0), (2, 2, 0), (0.4, 3, 0)],
    "CT CT C N": [(0.2, 1, 0), (0.2, 2, 0), (0.4, 3, 0)],
    "H N C O": [(2, 1, 0), (2.5, 2, 180)],
    "H1 CT C O": [(0.8, 1, 0), (0.08, 3, 180)],
    "HC CT C O": [(0.8, 1, 0), (0.08, 3, 180)],
    "X C CT X": [(0, 2, 0)],
    "X C N X": [(2.5, 2, 180)],
    "X CT CT X": [(1.4 / 9, 3, 0)],
    "X CT N X": [(0, 2, 0)],
}
IMPROPER_TYPES = {"C CT N H": [(1.1, 2, 180)], "CT N C O": [(10.5, 2, 180)]}
WATER = [("OW", "OW", -0.834), ("HW1", "HW", 0.417), ("HW2", "HW", 0.417)]
WATER_BOND, WATER_SPAN = 0.9572, 1.5139

PHI, PSI = -75, 150  # polyproline II, its most common shape in water
# Residue, name, type and charge; then the Z-matrix: the atom that it is bonded to, the atoms that complete its angle
# and its dihedral, and that dihedral. Atoms count from 1, and bonds and angles take their rest values.
PEPTIDE = [
    ("ACE", "HH31", "HC", 0.1123, ()),
    ("ACE", "CH3", "CT", -0.3662, (1,)),
    ("ACE", "C", "C", 0.5972, (2, 1)),
    ("ACE", "HH32", "HC", 0.1123, (2, 3, 1, 120)),
    ("ACE", "HH33", "HC", 0.1123, (2, 3, 1, -120)),
    ("ACE", "O", "O", -0.5679, (3, 2, 1, 0)),
    ("ALA", "N", "N", -0.4157, (3, 2, 1, 180)),
    ("ALA", "H", "H", 0.2719, (7, 3, 2, 0)),
    ("ALA", "CA", "CT", 0.0337, (7, 3, 2, 180)),
    ("ALA", "HA", "H1", 0.0823, (9, 7, 3, PHI + 119)),
    ("ALA", "CB", "CT", -0.1825, (9, 7, 3, PHI - 122)),
    ("ALA", "HB1", "HC", 0.0603, (11, 9, 7, 60)),
    ("ALA", "HB2", "HC", 0.0603, (11, 9, 7, 180)),
    ("ALA", "HB3", "HC", 0.0603, (11, 9, 7, -60)),
    ("ALA", "C", "C", 0.5973, (9, 7, 3, PHI)),
    ("ALA", "O", "O", -0.5679, (15, 9, 7, PSI - 180)),
    ("NME", "N", "N", -0.4157, (15, 9, 7, PSI)),
    ("NME", "H", "H", 0.2719, (17, 15, 9, 0)),
    ("NME", "CH3", "CT", -0.149, (17, 15, 9, 180)),
    ("NME", "HH31", "H1", 0.0976, (19, 17, 15, 60)),
    ("NME", "HH32", "H1", 0.0976, (19, 17, 15, 180)),
    ("NME", "HH33", "H1", 0.0976, (19, 17, 15, -60)),
]
IMPROPERS = [(2, 7, 3, 6), (3, 9, 7, 8), (9, 17, 15, 16), (15, 19, 17, 18)]
RESIDUES = ["ACE", "ALA", "NME"]

# Waters start on a cubic lattice, in a box that is wide enough for a cutoff of 10 Angstrom. Those whose oxygen would be
# nearer to an atom of the peptide than CLEARANCE are left out.
SIDE, EDGE, CLEARANCE = 7, 21.8, 2.3


def moved(point, *steps):
    """Each step is a length and a direction."""
    return [x + sum(length * direction[axis] for length, direction in steps) for axis, x in enumerate(point)]


def unit(vector):
    return [x / math.hypot(*vector) for x in vector]


def cross(u, v):
    return [u[k - 2] * v[k - 1] - u[k - 1] * v[k - 2] for k in range(3)]


def rest_value(table, *atoms):
    types = [PEPTIDE[atom - 1][2] for atom in atoms]
    return (table.get(" ".join(types)) or table[" ".join(reversed(types))])[1]


def peptide_positions():
    """Centred in the box."""
    places = {0: [0, 1, 0], 1: [0, 0, 0], 2: [rest_value(BOND_TYPES, 1, 2), 0, 0]}  # 0 only fixes the first plane
    for atom, (*_, row) in enumerate(PEPTIDE[2:], start=3):
        near, middle, far, torsion = (*row, 0, 0)[:4]
        length, angle = rest_value(BOND_TYPES, atom, near), math.radians(rest_value(ANGLE_TYPES, atom, near, middle))
        along = unit(moved(places[near], (-1, places[middle])))
        normal = unit(cross(moved(places[middle], (-1, places[far])), along))
        radius, turn = length * math.sin(angle), math.radians(torsion)
        places[atom] = moved(
            places[near],
            (-length * math.cos(angle), along),
            (radius * math.cos(turn), cross(normal, along)),
            (radius * math.sin(turn), normal),
        )
    del places[0]
    shift = [EDGE / 2 - sum(column) / len(places) for column in zip(*places.values(), strict=True)]
    return [moved(place, (1, shift)) for place in places.values()]


def water_positions():
    """Three for each water, which is turned at random."""
    draw, peptide = random.Random(1).random, peptide_positions()
    height = math.sqrt(WATER_BOND**2 - WATER_SPAN**2 / 4)
    waters = []
    for cell in itertools.product(range(SIDE), repeat=3):
        oxygen = [(k + 0.5) * EDGE / SIDE for k in cell]
        bisector = unit([draw() - 0.5 for _ in range(3)])
        across = unit(cross(bisector, [draw() - 0.5 for _ in range(3)]))
        hydrogens = [moved(oxygen, (height, bisector), (side * WATER_SPAN / 2, across)) for side in (-1, 1)]
        if min(math.dist(oxygen, atom) for atom in peptide) > CLEARANCE:
            waters.append([oxygen, *hydrogens])
    return waters


def coordinates(shake=0):
    """`shake` moves the peptide's atoms by up to that much along each axis, which strains every term."""
    atoms = [(RESIDUES.index(residue) + 1, residue, name) for residue, name, *_ in PEPTIDE]
    places = [
        moved(place, (shake, [math.sin(k * k + 2 * axis) for axis in range(3)]))
        for k, place in enumerate(peptide_positions())
    ]
    for number, water in enumerate(water_positions(), start=len(RESIDUES) + 1):
        atoms += [(number, "SOL", name) for name, *_ in WATER]
        places += water
    lines = [
        f"{number:5}{residue:<5}{name:>5}{k:5}" + "".join(f"{x / 10:10.5f}" for x in place)
        for k, ((number, residue, name), place) in enumerate(zip(atoms, places, strict=True), start=1)
    ]
    return ["Alanine dipeptide in water, written by md_dipeptide.py", str(len(lines)), *lines, f"{EDGE / 10:10.5f}" * 3]


def chains(length):
    """Every path along the peptide's bonds that has this many atoms, in one direction."""
    bonds = [(row[0], atom) for atom, (*_, row) in enumerate(PEPTIDE, start=1) if row]
    paths = steps = bonds + [bond[::-1] for bond in bonds]
    for _ in range(length - 2):
        paths = [(*path, end) for path in paths for start, end in steps if start == path[-1] and end not in path]
    return sorted(path for path in paths if path[0] < path[-1])


def section(name, heading, rows):
    def cell(value):
        return f"{value:.7g}" if isinstance(value, float) else str(value)

    return ["", f"[ {name} ]", f"; {heading}", *(" ".join(f"{cell(value):>4}" for value in row) for row in rows)]


def force_field():
    atom_types = [
        (name, number, mass, 0, "A", radius * 2 ** (5 / 6) / 10, depth * KJ)
        for name, (number, mass, radius, depth) in ATOM_TYPES.items()
    ]
    bonds = [(*types.split(), 1, length / 10, 200 * k * KJ) for types, (k, length) in BOND_TYPES.items()]
    angles = [(*types.split(), 1, angle, 2 * k * KJ) for types, (k, angle) in ANGLE_TYPES.items()]
    dihedrals = [
        (*types.split(), function, phase, k * KJ, n)
        for function, table in [(9, DIHEDRAL_TYPES), (4, IMPROPER_TYPES)]
        for types, terms in table.items()
        for k, n, phase in terms
    ]
    return [
        *section("defaults", "nbfunc, comb-rule, gen-pairs, fudgeLJ, fudgeQQ", [(1, 2, "yes", 0.5, 1 / 1.2)]),
        *section("atomtypes", "name, atomic number, mass, charge, kind, sigma (nm), epsilon (kJ/mol)", atom_types),
        *section("bondtypes", "types, function, length (nm), k (kJ/mol/nm^2)", bonds),
        *section("angletypes", "types, function, angle (degrees), k (kJ/mol/rad^2)", angles),
        *section("dihedraltypes", "types, function, phase (degrees), k (kJ/mol), multiplicity", dihedrals),
    ]


def molecule(name, excluded_bonds, atoms):
    """An atom is its residue's number and name, and its own name, type and charge."""
    rows = [(k, kind, *residue, own, k, charge) for k, (*residue, own, kind, charge) in enumerate(atoms, start=1)]
    return [
        *section("moleculetype", "name, nrexcl", [(name, excluded_bonds)]),
        *section("atoms", "number, type, residue number, residue, name, charge group, charge", rows),
    ]


def topology():
    torsions = [(*chain, 9) for chain in chains(4)] + [(*atoms, 4) for atoms in IMPROPERS]
    return [
        *(f"; {line}" for line in CREDITS.splitlines()),
        *force_field(),
        *molecule("Peptide", 3, [(RESIDUES.index(atom[0]) + 1, *atom[:4]) for atom in PEPTIDE]),
        *section("bonds", "atoms, function", [(*chain, 1) for chain in chains(2)]),
        *section("pairs", "atoms, function", [(chain[0], chain[3], 1) for chain in chains(4)]),
        *section("angles", "atoms, function", [(*chain, 1) for chain in chains(3)]),
        *section("dihedrals", "atoms, function", torsions),
        *molecule("SOL", 2, [(1, "SOL", *atom) for atom in WATER]),
        *section("settles", "oxygen, function, O-H (nm), H-H (nm)", [(1, 1, WATER_BOND / 10, WATER_SPAN / 10)]),
        *section("exclusions", "an atom, and those that it does not meet", [(1, 2, 3), (2, 1, 3), (3, 1, 2)]),
        *section("system", "name", [("Alanine dipeptide in water",)]),
        *section("molecules", "name, count", [("Peptide", 1), ("SOL", len(water_positions()))]),
    ]
