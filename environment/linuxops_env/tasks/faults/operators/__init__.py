"""The operators, by subject. A new one is a function in one of these files, or in a new file."""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Final

from linuxops_env.tasks.faults.operator import Operator

OPERATORS: Final[Mapping[str, Operator]] = {
    each.name: each
    for name in sorted(module.name for module in pkgutil.iter_modules(__path__))
    for each in vars(importlib.import_module(f"{__name__}.{name}")).values()
    if isinstance(each, Operator)
}
