"""curl, for the servers on this host."""
