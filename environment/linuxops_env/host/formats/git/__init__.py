"""The files of a git repository: objects, packs, references and the index."""
