"""bc, the calculator."""
