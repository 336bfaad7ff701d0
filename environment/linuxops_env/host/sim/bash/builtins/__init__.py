"""The commands that the shell runs itself, by subject."""
