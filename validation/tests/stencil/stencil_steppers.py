"""The kinds of state that a checkpoint of stencil must hold. support/steppers.py gathers them."""

STEPPERS = {
    "stencil": (
        "stencil.steps",
        """solver = "stencil"; stencil = { cells = [13, 11]; dt = 0.3; sides = "value = sin(t)";
           fields = { p = "noise()"; old = "p"; c = "1 + x/20"; };
           step = [ "new = 2*p - old + (c*dt)^2*laplacian(p)", "old = p", "p = new" ]; };""",
    ),
}
