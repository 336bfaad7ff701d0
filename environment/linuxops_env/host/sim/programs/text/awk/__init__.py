"""gawk 5.2.1. A program is parsed, translated to Python once, and run by a routine."""
