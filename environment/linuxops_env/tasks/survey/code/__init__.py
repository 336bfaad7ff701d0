"""Shell code that a repair has left to run, taken apart without running it."""
