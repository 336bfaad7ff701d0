"""GNU find."""
