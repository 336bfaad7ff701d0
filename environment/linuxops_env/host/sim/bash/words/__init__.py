"""From a word to its values: expansion, arithmetic, patterns and assignment."""
