"""The table of builtins that are written in Python. Each gives one result, or raises."""

from collections.abc import Callable
from typing import Final

from linuxops_env.host.sim.programs.text.jq.values import Value

# Takes the machine, the input and the value of each argument.
Native = Callable[..., Value]
NATIVES: Final[dict[str, Native]] = {}


def native(signature: str) -> Callable[[Native], Native]:
    return lambda function: NATIVES.setdefault(signature, function)
