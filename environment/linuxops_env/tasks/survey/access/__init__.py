"""Who can do what on a host. Each module works out one kind of fact from a disk."""
