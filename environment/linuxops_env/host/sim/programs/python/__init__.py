"""python3, on the Monty sandbox.

`guest/` holds the part of the standard library that Monty lacks. It is Python that runs inside the
sandbox only, hence its own suffix. `rewrite` turns a script into what Monty can run, `metering`
makes it pay for its work, `script` holds it between turns, and `sandbox` runs one turn in a worker.
"""
