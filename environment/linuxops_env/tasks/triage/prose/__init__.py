"""Reading English. Nothing here is told the truth of a built-in incident."""
