"""The kinds of state that a checkpoint of md must hold. support/steppers.py gathers them."""

from harness import ROOT

WINDOWS = 'validate = { mode = "windows"; windows = 0; };'  # for decks whose reference is slow
LIQUID = 'solver = "md"; md = { atoms = { lattice = "fcc"; cells = [4, 4, 5]; density = 0.8442; temperature = 2; };'
COPPER = f"""solver = "md"; md = {{ units = "metal"; dt = 0.004;
    atoms = {{ lattice = "fcc"; cells = [3, 3, 4]; spacing = 3.65; temperature = 900; }};
    pair = {{ style = "eam"; file = "{ROOT}/inputs/md/copper.eam.alloy"; }};"""
WATER = f"""solver = "md"; md = {{ units = "real"; dt = 2; rigid_water = {{ }}; coulomb = {{ accuracy = 1e-3; }};
    atoms = {{ file = "{ROOT}/inputs/md/water.data"; temperature = 298; }}; pair = {{ cutoff = 5; }};"""

EARLIER_STAGES = """{ steps = 9; thermostat = { temperature = 900; end_temperature = 500; }; },
    { steps = 16; minimise = { force_tolerance = 1e-9; }; },"""

STEPPERS = {
    "nve": ("md.steps", LIQUID + "};"),
    "nose_hoover": ("md.steps", 'precision = "mixed";' + LIQUID + "thermostat = { temperature = 1; }; };"),
    "langevin": (
        "md.steps",
        'precision = "single";' + LIQUID + 'thermostat = { style = "langevin"; temperature = 1; }; };',
    ),
    "eam": ("md.steps", WINDOWS + 'precision = "mixed";' + COPPER + "};"),
    "water": (
        "md.steps",
        WINDOWS
        + 'precision = "mixed";'
        + WATER
        + "thermostat = { temperature = 298; }; barostat = { pressure = 1; };"
        + 'trajectory = { atoms = "molecule 1:9"; }; analysis = { rmsd = "molecule 1"; }; };',
    ),
    "h_bonds": (
        "md.steps",
        WINDOWS
        + 'precision = "mixed";'
        + WATER
        + 'constraints = "h_bonds"; thermostat = { temperature = 298; interval = 3; };'
        + 'barostat = { pressure = 1; coupling = "semi_isotropic"; }; };',
    ),
    "sheared_slab": (
        "md.steps",
        WINDOWS
        + LIQUID
        + 'periodic = ["x", "y"]; groups = ({ name = "base"; region = { z = [0.0, 1.0]; }; }); deform = { xy = 1.0; };'
        + 'thermostats = ({ group = "base"; temperature = 1; });'
        + 'walls = ({ face = "z_low"; }, { face = "z_high"; }); };',
    ),
    "transport": (
        "md.steps",
        WINDOWS
        + LIQUID
        + 'analysis = { per_atom = true; profile = { axis = "z"; bins = 6; every = 3; };'
        + "averages = { skip = 0; blocks = 4; };"
        + "green_kubo = { viscosity = true; conductivity = true; lag = 1e-3; }; }; };",
    ),
    "stages": (
        "md.steps",
        WINDOWS
        + COPPER
        + "stages = ("
        + EARLIER_STAGES
        + "{ steps = LENGTH - 25; thermostat = { temperature = 500; }; barostat = { pressure = 0; }; } ); };",
    ),
}
