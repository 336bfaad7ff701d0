"""What would undo a repair: at night, or at the next boot."""
