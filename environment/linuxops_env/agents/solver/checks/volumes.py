"""Can a volume be written, and has it room?"""

import re
from typing import Final

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, Work
from linuxops_env.agents.solver.checks import neighbours
from linuxops_env.agents.solver.outputs import first

_TABLE: Final = "/etc/fstab"
_LEAST_KILOBYTES: Final = 64
_NEARLY_FULL: Final = 90


def check_volume(case: Case, path: str) -> Work[None]:
    said = yield from case.run(
        f"It works on the volume {path}. I will see how that is mounted, how full it is, and what "
        "else uses it.",
        f"grep -F ' {path} ' {_TABLE}",
        f"df -k {path}; df -i {path}; ls -lA {path}",
        neighbours.search_for(f"{path}/"),
    )
    repairs, line = case.repairs, first(rf"^(\S+ {re.escape(path)} \S+ \S+)", said)
    options = line.rpartition(" ")[2].split(",")
    if "ro" in options:
        why = "fstab mounts it read-only. I will correct that line, and remount it."
        yield from _remount(case, why, line, [each for each in options if each != "ro"], "rw")
    elif 0 < (size := int(first(r"\bsize=(\d+)k", line) or 0)) < _LEAST_KILOBYTES:
        why = f"fstab gives it just {size} kB, too little to work in. I will raise that for good."
        grown = [re.sub(r"^size=.*", "size=1m", each) for each in options]
        yield from _remount(case, why, line, grown, "size=1m")
    shares = re.findall(rf"(?m)(\d+)% {re.escape(path)}$", said)
    is_full = any(int(share) >= _NEARLY_FULL for share in shares)
    if is_full:
        case.conclude("The volume is full.")
    for other in (yield from neighbours.meet(case, said, "the volume")):
        if other.timer and is_full:
            yield from _drain(case, other, path)
        elif other.units and not other.timer:
            made = [f"{path}/{name}" for name in outputs.listing(said)]
            litter = [each for each in made if f"touch {each}/" in other.text]
            finding = f"{other.name} fills the volume each time that it starts."
            if litter:
                finding += " The files that it leaves are empty, and can go with it."
            tidy = [*(f"rm -r {each}" for each in litter), f"df -k {path}; df -i {path}"]
            yield from neighbours.retire(case, other.name, other.record, finding, *tidy)
    if case.repairs == repairs and not is_full:
        case.conclude("The volume is writable, and has room.")


def _remount(case: Case, why: str, line: str, options: list[str], change: str) -> Work[None]:
    _, path, kind, old = line.split()
    new, remount = ",".join(options) or "defaults", f"mount -o remount,{change} {path}"
    yield from case.replace(why, _TABLE, f"{path} {kind} {old}", f"{path} {kind} {new}", remount)


def _drain(case: Case, sender: neighbours.Neighbour, path: str) -> Work[None]:
    timer = f"{sender.name}.timer"
    said = yield from case.run(
        f"What fills it waits for {sender.name}, and must not be deleted. Why has that not run?",
        f"systemctl status --no-pager {timer}",
    )
    if "Active: active" not in said:
        yield from case.mend(
            "Its timer is stopped. I will start that, and run the job once to clear the backlog.",
            f"systemctl start {timer} {sender.name}.service",
            f"df -k {path}",
        )
