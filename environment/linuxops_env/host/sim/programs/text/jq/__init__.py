"""jq 1.6: its language, compiled to steps of a backtracking machine, and its JSON."""
