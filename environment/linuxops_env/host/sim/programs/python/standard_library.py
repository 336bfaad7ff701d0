"""Which modules Debian's python3 comes with."""

import sys
from typing import Final

# Debian ships these in packages of their own, which the host does not have.
NOT_INSTALLED: Final = frozenset({"ensurepip", "idlelib", "lib2to3", "tkinter", "turtledemo"})


def in_standard_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package in sys.stdlib_module_names and package not in NOT_INSTALLED
