"""A unit as `systemctl cat` and `systemctl status` show it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from linuxops_env.agents.solver.case import Case, NoLeadError, Work
from linuxops_env.agents.solver.outputs import first


class Directive(NamedTuple):
    file: str
    key: str
    value: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


@dataclass
class Unit:
    name: str
    status: str
    directives: list[Directive]

    def all(self, key: str) -> list[Directive]:
        return [each for each in self.directives if each.key == key and each.value]

    def value(self, key: str) -> str:
        return "".join(each.value for each in self.all(key)[-1:])

    def words(self, *keys: str) -> list[str]:
        return [word for key in keys for each in self.all(key) for word in each.value.split()]

    @property
    def file(self) -> str:
        return self.directives[0].file

    @property
    def state(self) -> str:
        return first(r"^ *Active: (\w+)", self.status)

    @property
    def is_disabled(self) -> bool:
        return first(r"^ *Loaded: loaded \([^;]*; (\w+)", self.status) == "disabled"


def _parse(name: str, said: str) -> Unit:
    status, *files = re.split(r"(?m)^# (/\S+)\n", said)
    directives = [
        Directive(file, key, value)
        for file, text in zip(files[::2], files[1::2], strict=True)
        for key, value in re.findall(r"(?m)^(\w+)=(.*)", text)
    ]
    return Unit(name, status, directives)


def read_unit(case: Case, name: str, why: str) -> Work[Unit]:
    look = f"systemctl status --no-pager -l -n 8 {name}", f"systemctl cat {name}"
    said = yield from case.run(why, *look)
    if "Loaded: masked" in said:
        why = f"{name} is masked, and what the ticket asks for needs it. I will unmask it."
        said = yield from case.mend(why, f"systemctl unmask {name}", *look)
    unit = _parse(name, said)
    if not unit.directives:
        raise NoLeadError(f"There is no unit {name}.")
    return unit


def retract(case: Case, unit: Unit, finding: str, *directives: Directive) -> Work[None]:
    """The directives are of one file, which goes too if it says nothing else."""
    file = directives[0].file
    unit.directives = [each for each in unit.directives if each not in directives]
    if any(each.file == file for each in unit.directives):
        script = "; ".join(rf"\|^{each}$|d" for each in directives)
        yield from case.edit(f"{finding} I will take that line out of {file}.", file, script)
    else:
        why = f"{finding} The drop-in {file} says nothing else, so I will remove it."
        yield from case.mend(why, f"rm {file}", gone=[file])


def correct(case: Case, unit: Unit, why: str, directive: Directive, value: str) -> Work[None]:
    right = directive._replace(value=value)
    unit.directives[unit.directives.index(directive)] = right
    yield from case.replace(why, directive.file, str(directive), str(right))
