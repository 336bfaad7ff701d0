"""GNU wget, one URL at a time."""
