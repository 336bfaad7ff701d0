"""Programs that read, compare and reshape text and bytes."""
