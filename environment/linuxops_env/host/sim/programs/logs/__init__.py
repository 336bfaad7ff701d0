"""The journal: its daemon, and the programs that read and write it."""
