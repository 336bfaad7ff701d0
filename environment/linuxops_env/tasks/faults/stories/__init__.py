"""The faults that are written by hand, since each fits one part alone. One to a file."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Final

from linuxops_env.tasks.faults.fault import Fault

_MODULES: Final = [
    importlib.import_module(f"{__name__}.{name}")
    for name in sorted(module.name for module in pkgutil.iter_modules(__path__))
]
# Each copes with every layout.
STORIES: Final[Mapping[str, Fault[Any]]] = {
    module.FAULT.kind: replace(module.FAULT, layout={}, summary=module.__doc__)
    for module in _MODULES
}
