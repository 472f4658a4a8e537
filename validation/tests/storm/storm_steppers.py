"""The kinds of state that a checkpoint of storm must hold. support/steppers.py gathers them."""

STEPPERS = {
    "storm": (
        "storm.steps",
        """solver = "storm"; precision = "single";
        storm = { cells = [7, 5, 6]; size = [7000, 5000, 3000]; sides = "open";
            background = { brunt_vaisala = 0.012; relative_humidity = 1; wind = [9, 2]; };
            terrain = { height = 400; half_width = 1500; }; slices = ( { fields = ["w"]; y = 2500; } );
            tracers = ( { name = "smoke"; sources = ( { position = [900, 2500, 50]; rate = 1; stop = 99; } ); } );
        };""",
    ),
}
