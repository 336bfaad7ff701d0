"""python3, on the Monty sandbox.

`guest/` holds the part of the standard library that Monty lacks. It is Python that runs inside the
sandbox only, hence its own suffix.
"""
