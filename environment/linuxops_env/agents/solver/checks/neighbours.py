"""Other programs that use the same port, volume or lock, and whether anyone still needs them."""

import re
import shlex
from collections.abc import Collection
from posixpath import basename
from typing import Final, NamedTuple

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import LOCAL, Case, NoLeadError, Work, listed, show

_FAREWELL: Final = re.compile(r"no longer|any more|is over|has moved|[Rr]etired|for good")
_MOST: Final = 3


class Neighbour(NamedTuple):
    """`record` is what the change log says of it. `units` are the files that bear its name."""

    name: str
    program: str
    text: str
    units: list[str]
    record: str

    @property
    def timer(self) -> str:
        return next((path for path in self.units if path.endswith(".timer")), "")


def search_for(*texts: str) -> str:
    """The command whose output `meet` needs."""
    return f"grep -rlsF {' '.join(f'-e {shlex.quote(text)}' for text in texts)} {LOCAL}"


def programs_in(said: str) -> list[str]:
    found = (path for path in outputs.path_lines(said) if "/etc/" not in path)
    return [path for path in found if re.fullmatch(r"[a-z][\w-]*", basename(path))]


def meet(case: Case, said: str, what: str) -> Work[list[Neighbour]]:
    met = []
    for program in [path for path in programs_in(said) if path not in case.programs][:_MOST]:
        name = basename(program)
        seen = yield from case.run(
            f"{program} names {what} too. I will see what it does, what starts it, and what the "
            "change log says of it.",
            f"ls /etc/systemd/system/{name}.*",
            case.search_documents(name),
            show(program),
        )
        before, text = seen.partition("==> ")[0], outputs.files(seen).get(program, "")
        units = outputs.path_lines(before)
        record = "\n".join(line for line in before.splitlines() if line not in units)
        case.programs[program] = text
        met.append(Neighbour(name, program, text, units, record))
    return met


def retire(case: Case, name: str, record: str, finding: str, *then: str) -> Work[None]:
    """Only if the change log's `record` lets it go."""
    if not _FAREWELL.search(record):
        raise NoLeadError(f"{finding} Nothing says that it may go, so its owners must decide.")
    yield from case.mend(
        f"{finding} By the change log nobody needs it now, so I will stop and disable it.",
        f"systemctl disable --now {name}",
        *then,
    )


def check_ports(case: Case, ports: Collection[int]) -> Work[None]:
    """Nothing else may take them, now or at the next boot."""
    what = f"port {listed(ports)}"
    said = yield from case.run(
        f"I will see whether anything else holds {what}, or is set up to take it at boot.",
        f"ss -ltnp | grep -wE '{'|'.join(map(str, ports))}'",
        search_for(*(f":{port} " for port in ports)),
    )
    rivals = [each for each in (yield from meet(case, said, "the port")) if each.units]
    for rival in (each for each in rivals if "listen" in each.text):
        finding = f"{rival.name} is a service that listens on the same port."
        yield from retire(case, rival.name, rival.record, finding)
    if not rivals:
        case.conclude("No other service is after the port.")
