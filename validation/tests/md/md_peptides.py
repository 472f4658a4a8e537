"""A made-up pair of peptides in salt water, written as AMBER's files and as GROMACS's, with its energies by NumPy."""

import itertools
from dataclasses import dataclass, field

import numpy as np

KJ = 4.184
# By type: atomic number, mass, sigma and epsilon.
TYPES = {
    "N": (7, 14.01, 3.25, 0.17),
    "H": (1, 1.008, 1.07, 0.016),
    "CT": (6, 12.01, 3.4, 0.11),
    "HC": (1, 1.008, 2.47, 0.016),
    "C": (6, 12.01, 3.4, 0.086),
    "O": (8, 16.0, 2.96, 0.21),
    "OW": (8, 16.0, 3.15, 0.152),
    "HW": (1, 1.008, 0.0, 0.0),
    "EP": (0, 0.0, 0.0, 0.0),
    "Na": (11, 22.99, 2.44, 0.087),
    "Cl": (17, 35.45, 4.48, 0.036),
}
RESIDUE = [
    ("N", "N", -0.4),
    ("H", "H", 0.27),
    ("CA", "CT", 0.03),
    ("HA", "HC", 0.08),
    ("C", "C", 0.52),
    ("O", "O", -0.5),
]
CHAIN_SIZE = 3 * len(RESIDUE)
OH, HH, SITE = 0.9572, 1.5139, 0.15
CUBE = np.diag([18.0, 18.0, 18.0])
OCTAHEDRON = 20 * np.array([[1, 0, 0], [-1 / 3, 8**0.5 / 3, 0], [-1 / 3, -(2**0.5) / 3, 6**0.5 / 3]])
DODECAHEDRON = 21 * np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]])
CMAP = np.array([[np.cos(i * np.pi / 3) + 0.3 * np.sin((i + 2 * j) * np.pi / 3) for j in range(6)] for i in range(6)])


@dataclass
class System:
    box: np.ndarray
    water_size: int
    atoms: list = field(default_factory=list)  # name, type, charge, residue name and residue number
    positions: list = field(default_factory=list)
    velocities: np.ndarray = None
    waters: list = field(default_factory=list)  # their oxygens

    def add(self, residue, atoms, positions):
        number = self.atoms[-1][4] + 1 if self.atoms else 1
        self.atoms += [(*atom, residue, number) for atom in atoms]
        self.positions += list(positions)

    def nearest(self, vectors):
        return vectors - np.rint(vectors @ np.linalg.inv(self.box)) @ self.box


def chain_terms():
    """Of one chain: its bonds, angles, dihedrals, impropers and CMAPs, as atoms from 0 and then parameters."""
    pairs = [(r + a, r + b) for r in (0, 6, 12) for a, b in [(0, 1), (0, 2), (2, 3), (2, 4), (4, 5), (4, 6)]][:-1]
    joined = {i: [a + b - i for a, b in pairs if i in (a, b)] for i in range(CHAIN_SIZE)}
    bonds = [(a, b, 300 + 20 * (b % 6), [1.4, 1.01, 1.45, 1.09, 1.5, 1.23][b % 6]) for a, b in pairs]
    angles = [(a, b, c, 50 + 5 * (b % 6), 120) for b in joined for a, c in itertools.combinations(joined[b], 2)]
    quads = [(a, b, c, d) for b, c in pairs for a in joined[b] if a != c for d in joined[c] if d != b]
    dihedrals = [(*quad, [(0.4, 3, 20), (0.9, 1, 180)] if quad[0] % 6 == 0 else [(0.2, 2, 180)]) for quad in quads]
    return (
        bonds,
        angles,
        dihedrals,
        [(r + 2, r + 6, r + 4, r + 5, [(10.5, 2, 180)]) for r in (0, 6)],
        [(4, 6, 8, 10, 12)],
    )


def make_system(box=CUBE, water_size=3):
    """The first chain lies across a face of the box."""
    random = np.random.default_rng(5)
    system = System(box, water_size)
    for corner in ([-5, 3, 4], [1, 8, 5]):
        for first in (0, 3, 6):
            places = []
            for k, length in zip(range(first, first + 3), (1.01, 1.09, 1.23), strict=True):
                side = (-1) ** k
                backbone = np.array([1.25 * k, 0.36 * side, 0]) + corner + random.normal(0, 0.04, 3)
                places += [backbone, backbone + length * np.array([0, 0.96 * side, 0.28])]
            system.add("ALA", RESIDUE, places)
    fractions = (np.array(list(itertools.product(range(4), repeat=3))) + 0.5) / 4
    solute = np.array(system.positions)
    sites = [x for x in fractions @ box if np.linalg.norm(system.nearest(solute - x), axis=1).min() > 3.3]
    system.add("NA", [("NA", "Na", 1)], sites[:1])
    system.add("CL", [("CL", "Cl", -1)], sites[-1:])
    height = (OH**2 - HH**2 / 4) ** 0.5
    shape = np.array([[0, 0, 0], [HH / 2, height, 0], [-HH / 2, height, 0], [0, SITE, 0]])[:water_size]
    water = [("OW", "OW", -0.834 * (water_size == 3)), ("HW1", "HW", 0.417), ("HW2", "HW", 0.417), ("MW", "EP", -0.834)]
    for site in sites[1:-1]:
        system.waters.append(len(system.atoms))
        system.add("WAT", water[:water_size], site + shape @ np.linalg.qr(random.normal(size=(3, 3)))[0])
    system.positions = np.round(np.array(system.positions), 5)
    system.velocities = np.round(random.normal(0, 3, system.positions.shape), 4)
    system.velocities[[atom[1] == "EP" for atom in system.atoms]] = 0
    return system


def both_chains(terms, count):
    return [(*(a + first for a in term[:count]), *term[count:]) for first in (0, CHAIN_SIZE) for term in terms]


def lj_pair(one, other):
    sigma, epsilon = (TYPES[one][2] + TYPES[other][2]) / 2, (TYPES[one][3] * TYPES[other][3]) ** 0.5
    return 4 * epsilon * sigma**12, 4 * epsilon * sigma**6


def exclusions(system):
    bonds, angles, dihedrals, _, _ = chain_terms()
    ends = [(t[0], t[count - 1]) for terms, count in [(bonds, 2), (angles, 3), (dihedrals, 4)] for t in terms]
    within = [pair for o in system.waters for pair in itertools.combinations(range(o, o + system.water_size), 2)]
    return {tuple(sorted(pair)) for pair in both_chains(ends, 2) + within}


def energies(system, cutoff, coulomb_constant):
    """The terms that need no Ewald sum or spline, by the names of their series. Water has no bonded energy."""
    x, atoms = system.positions, system.atoms
    bonds, angles, dihedrals, impropers, _ = chain_terms()

    def distance(a, b):
        return np.linalg.norm(system.nearest(x[b] - x[a]))

    def bend(a, b, c):
        return np.arccos((x[a] - x[b]) @ (x[c] - x[b]) / distance(a, b) / distance(c, b))

    def torsion(a, b, c, d, terms):
        u, v, w = x[b] - x[a], x[c] - x[b], x[d] - x[c]
        phi = np.arctan2(np.linalg.norm(v) * u @ np.cross(v, w), np.cross(u, v) @ np.cross(v, w))
        return sum(k * (1 + np.cos(n * phi - np.radians(phase))) for k, n, phase in terms)

    def lj(a, b):
        repulsion, dispersion = lj_pair(atoms[a][1], atoms[b][1])
        return repulsion / distance(a, b) ** 12 - dispersion / distance(a, b) ** 6

    ends = [(term[0], term[3]) for term in both_chains(dihedrals, 4)]
    close = np.argwhere(np.triu(np.linalg.norm(system.nearest(x[:, None] - x), axis=2) < cutoff, 1))
    return {
        "bond": sum(k * (distance(a, b) - r) ** 2 for a, b, k, r in both_chains(bonds, 2)),
        "angle": sum(k * (bend(a, b, c) - np.radians(angle)) ** 2 for a, b, c, k, angle in both_chains(angles, 3)),
        "dihedral": sum(torsion(*term) for term in both_chains(dihedrals, 4)),
        "improper": sum(torsion(*term) for term in both_chains(impropers, 4)),
        "lj14": sum(lj(a, b) / 2 for a, b in ends),
        "coulomb14": sum(coulomb_constant * atoms[a][2] * atoms[b][2] / distance(a, b) / 1.2 for a, b in ends),
        "pair": sum(lj(a, b) for a, b in set(map(tuple, close.tolist())) - exclusions(system)),
    }


def rows(values, layout, count):
    values = list(values)
    return "".join("".join(layout % v for v in values[k : k + count]) + "\n" for k in range(0, len(values), count))


def section(name, values, kind="10I8"):
    layout, count = {"10I8": ("%8d", 10), "5E16.8": ("%16.8E", 5), "20a4": ("%-4s", 20)}[kind]
    return f"%FLAG {name}\n%FORMAT({kind})\n" + (rows(values, layout, count) or "\n")


def cell_of(box):
    lengths = np.linalg.norm(box, axis=1)
    cosines = [box[a] @ box[b] / lengths[a] / lengths[b] for a, b in [(1, 2), (0, 2), (0, 1)]]
    return np.concatenate([lengths, np.degrees(np.arccos(cosines))])


def amber_terms(system):
    """By kind: rows of signed offsets, each with its parameters."""
    bonds, angles, dihedrals, impropers, _ = chain_terms()
    bonds = both_chains(bonds, 2)
    for o in system.waters:
        bonds += [(o, o + 1, 553, OH), (o, o + 2, 553, OH), (o + 1, o + 2, 553, HH)]
        bonds += [(o, o + 3, 553, SITE)] * (system.water_size == 4)
    torsions = []
    for terms, is_improper in [(dihedrals, False), (impropers, True)]:
        for a, b, c, d, series in both_chains(terms, 4):
            for place, (k, n, phase) in enumerate(series):
                signs = (-1 if place or is_improper else 1, -1 if is_improper else 1)
                torsions.append(((3 * a, 3 * b, 3 * c * signs[0], 3 * d * signs[1]), (k, n, np.radians(phase))))
    return {
        "BOND": [((3 * a, 3 * b), (k, r)) for a, b, k, r in bonds],
        "ANGLE": [((3 * a, 3 * b, 3 * c), (k, np.radians(t))) for a, b, c, k, t in both_chains(angles, 3)],
        "DIHEDRAL": torsions,
    }


def prmtop(system):
    names, types, charges, residues, numbers = zip(*system.atoms, strict=True)
    kinds = list(dict.fromkeys(types))
    starts = [i for i, number in enumerate(numbers) if i == 0 or numbers[i - 1] != number]
    excluded = exclusions(system)
    partners = [sorted(b + 1 for a, b in excluded if a == i) or [0] for i in range(len(names))]
    pairs = [lj_pair(a, b) for k, a in enumerate(kinds) for b in kinds[: k + 1]]
    index = [max(a, b) * (max(a, b) + 1) // 2 + min(a, b) + 1 for a in range(len(kinds)) for b in range(len(kinds))]
    tables, lists, counts, type_counts = "", "", [], []
    for kind, terms in amber_terms(system).items():
        distinct = list(dict.fromkeys(parameters for _, parameters in terms))
        columns = ["FORCE_CONSTANT", *(["PERIODICITY", "PHASE"] if kind == "DIHEDRAL" else ["EQUIL_VALUE"])]
        tables += "".join(
            section(f"{kind}_{name}", values, "5E16.8")
            for name, values in zip(columns, zip(*distinct, strict=True), strict=True)
        )
        type_counts.append(len(distinct))
        for title, wanted in [("INC", True), ("WITHOUT", False)]:
            own = [t for t in terms if any(TYPES[types[abs(a) // 3]][0] == 1 for a in t[0]) == wanted]
            lists += section(f"{kind}S_{title}_HYDROGEN", [v for a, p in own for v in (*a, distinct.index(p) + 1)])
            counts.append(len(own))
    pointers = [len(names), len(kinds), *counts, 0, 0, sum(map(len, partners)), len(starts), *counts[1::2]]
    pointers += [*type_counts, len(kinds), *[0] * 8, 1, len(RESIDUE), 0, types.count("EP")]
    cmaps = [v for term in both_chains(chain_terms()[4], 5) for v in (*(a + 1 for a in term), 1)]
    return (
        "%VERSION  VERSION_STAMP = V0001.000\n"
        + section("TITLE", ["toy"], "20a4")
        + section("POINTERS", pointers)
        + section("ATOM_NAME", names, "20a4")
        + section("CHARGE", [18.2223 * charge for charge in charges], "5E16.8")
        + section("ATOMIC_NUMBER", [TYPES[kind][0] for kind in types])
        + section("MASS", [TYPES[kind][1] for kind in types], "5E16.8")
        + section("ATOM_TYPE_INDEX", [kinds.index(kind) + 1 for kind in types])
        + section("NUMBER_EXCLUDED_ATOMS", map(len, partners))
        + section("NONBONDED_PARM_INDEX", index)
        + section("RESIDUE_LABEL", [residues[i] for i in starts], "20a4")
        + section("RESIDUE_POINTER", [i + 1 for i in starts])
        + tables
        + section("LENNARD_JONES_ACOEF", [a for a, _ in pairs], "5E16.8")
        + section("LENNARD_JONES_BCOEF", [b for _, b in pairs], "5E16.8")
        + lists
        + section("EXCLUDED_ATOMS_LIST", itertools.chain(*partners))
        + section("AMBER_ATOM_TYPE", types, "20a4")
        + section("BOX_DIMENSIONS", [90, 1, 1, 1], "5E16.8")
        + section("RADII", [1.5] * len(names), "5E16.8")
        + section("CMAP_COUNT", [2, 1])
        + section("CMAP_RESOLUTION", [len(CMAP)])
        + section("CMAP_PARAMETER_01", CMAP.ravel(), "5E16.8")
        + section("CMAP_INDEX", cmaps)
    )


def rst7(system):
    blocks = [system.positions.ravel(), system.velocities.ravel() / 20.455, cell_of(system.box)]
    return f"toy\n{len(system.atoms):5d}  0.0000000e+00\n" + "".join(rows(block, "%12.7f", 6) for block in blocks)


def gro(system):
    """Atoms are wrapped one by one, as GROMACS leaves them."""
    wrapped = system.positions - np.floor(system.positions @ np.linalg.inv(system.box)) @ system.box
    lines = [
        f"{atom[4]:5d}{atom[3]:<5}{atom[0]:>5}{i + 1:5d}" + rows(x / 10, "%14.9f", 3)[:-1] + rows(v / 10, "%14.10f", 3)
        for i, (atom, x, v) in enumerate(zip(system.atoms, wrapped, system.velocities, strict=True))
    ]
    box = system.box.ravel()[[0, 4, 8, 1, 2, 3, 5, 6, 7]] / 10
    return f"toy\n{len(lines)}\n" + "".join(lines) + rows(box if box[3:].any() else box[:3], " %.9f", 9)


FORCE_FIELD = f"""* A banner
[ defaults ]
1 2 yes 0.5 {1 / 1.2!r}
[ atomtypes ]
ATOMTYPES
#include "bonded.itp"
"""
BONDED = f"""#define IMPROPER 180 {10.5 * KJ} 2
[ bondtypes ]
BONDTYPES
[ dihedraltypes ]
X X X X 9 180 {0.2 * KJ} 2
N X X X 9 20 {0.4 * KJ} 3 ; loses to every line below, which has fewer wildcards
DIHEDRALTYPES
[ cmaptypes ]
C N CT C N 1 6 6\\
"""
WATER = f"""[ moleculetype ]
WAT 2
[ atoms ]
ATOMS
#ifndef FLEXIBLE
[ settles ]
1 1 {OH / 10} {HH / 10}
[ exclusions ]
EXCLUSIONS
#else
[ bonds ]
1 2 1 {OH / 10} 4e5
1 3 1 {OH / 10} 4e5
[ angles ]
2 1 3 1 100 600
#endif
"""


def top_atoms(atoms):
    return "\n".join(
        f"{i + 1} {t} {number} {residue} {name} 1 {q}" for i, (name, t, q, residue, number) in enumerate(atoms)
    )


def top_files(system):
    """By name. Bonds and dihedrals are looked up, angles have their own parameters, and impropers a macro."""
    bonds, angles, dihedrals, impropers, cmaps = chain_terms()
    types = [atom[1] for atom in system.atoms]

    def lines(terms, count, rest):
        return "".join(" ".join(str(a + 1) for a in term[:count]) + f" {rest(*term[count:])}\n" for term in terms)

    atom_types = [
        f"{name} {z} {mass} 0 {'A' if mass else 'D'} {sigma / 10} {epsilon * KJ}"
        for name, (z, mass, sigma, epsilon) in TYPES.items()
    ]
    bond_types = {f"{types[b]} {types[a]} 1 {r / 10} {200 * k * KJ}" for a, b, k, r in bonds}
    series = {
        tuple(types[a] for a in term[:4]): term[4] for term in dihedrals if "N" in (types[term[0]], types[term[3]])
    }
    dihedral_types = [f"{' '.join(key)} 9 {phase} {k * KJ} {n}" for key, own in series.items() for k, n, phase in own]
    first, size = system.waters[0], system.water_size
    water = WATER.replace("ATOMS", top_atoms(system.atoms[first : first + size]))
    water = water.replace("EXCLUSIONS", "\n".join(" ".join(map(str, range(k, size + 1))) for k in range(1, size)))
    weight = SITE / 2 / (OH**2 - HH**2 / 4) ** 0.5
    top = (
        '#include "toy.ff/forcefield.itp"\n[ moleculetype ]\nChain 3\n[ atoms ]\n'
        + top_atoms(system.atoms[:CHAIN_SIZE])
        + f"\n[ bonds ]\n{lines(bonds, 2, lambda *_: 1)}"
        + f"[ pairs ]\n{lines([(term[0], term[3]) for term in dihedrals], 2, lambda: 1)}"
        + f"[ angles ]\n{lines(angles, 3, lambda k, angle: f'1 {angle} {2 * k * KJ}')}"
        + f"[ dihedrals ]\n{lines(dihedrals, 4, lambda _: 9)}"
        + f"[ dihedrals ]\n{lines(impropers, 4, lambda _: '4 IMPROPER')}"
        + f"[ cmap ]\n{lines(cmaps, 5, lambda: 1)}"
        + "#ifdef POSRES\n[ position_restraints ]\n3 1 STIFFNESS STIFFNESS STIFFNESS\n#endif\n"
        + "[ moleculetype ]\nNA 1\n[ atoms ]\n1 Na 1 NA NA 1 1\n[ moleculetype ]\nCL 1\n[ atoms ]\n1 Cl 1 CL CL 1 -1\n"
        + f'#include "water.itp"\n[ system ]\nA toy\n[ molecules ]\nChain 2\nNA 1\nCL 1\nWAT {len(system.waters)}\n'
    )
    bonded = BONDED.replace("BONDTYPES", "\n".join(sorted(bond_types))).replace(
        "DIHEDRALTYPES", "\n".join(dihedral_types)
    )
    return {
        "topol.top": top,
        "water.itp": water + f"[ virtual_sites3 ]\n4 1 2 3 1 {weight} {weight}\n" * (size == 4),
        "toy.ff/forcefield.itp": FORCE_FIELD.replace("ATOMTYPES", "\n".join(atom_types)),
        "toy.ff/bonded.itp": bonded + rows(CMAP.ravel() * KJ, " %.10f", 6).replace("\n", "\\\n")[:-2] + "\n",
    }


def write_files(folder, system):
    files = {"toy.prmtop": prmtop(system), "toy.rst7": rst7(system), "conf.gro": gro(system)} | top_files(system)
    (folder / "toy.ff").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


FILES = {
    "amber": 'file = "toy.rst7"; topology = "toy.prmtop";',
    "gromacs": 'file = "conf.gro"; topology = "topol.top";',
}
CUTOFF = 6.5


def deck(kind, atoms="", md="steps = 0;", rest=""):
    """`kind` is a key of FILES, or the two files' own keys."""
    return f"""solver = "md"; speedup = {{ enabled = false; }}; {rest}
        md = {{ atoms = {{ {FILES.get(kind, kind)} {atoms} }}; pair = {{ cutoff = {CUTOFF}; }}; {md} }};"""
