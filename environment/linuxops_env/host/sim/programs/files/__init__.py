"""Programs that look at and change files."""
