"""patch: reading diffs, placing their hunks, and changing the files."""
