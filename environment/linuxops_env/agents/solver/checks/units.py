"""Can a service start, and does its unit give the program what it needs?"""

import re
from posixpath import basename
from typing import Final, NamedTuple

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import LOCAL, Case, NoLeadError, Work, listed, show, words
from linuxops_env.agents.solver.checks.notes import Notes, check_release, read_notes
from linuxops_env.agents.solver.checks.settings import values_in
from linuxops_env.agents.solver.checks.unit_files import Unit, correct, read_unit, retract
from linuxops_env.agents.solver.checks.workloads import Workload, check_workload
from linuxops_env.agents.solver.outputs import first, is_within

_OUT_OF_MEMORY: Final = re.compile(r"(?i)cannot allocate|out of memory|oom-kill")


class Service(NamedTuple):
    """`is_mended` tells whether anything that it starts from has been changed."""

    unit: Unit
    notes: Notes
    workload: Workload
    is_mended: bool

    @property
    def address(self) -> str:
        """On which it is meant to listen, with the port."""
        text = f"{self.unit.value('ExecStart')}\n{self.workload.code}"
        return first(r"--listen[ =]([\d.]+:\d+)", text)

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2] or 0)


def check_service(case: Case, name: str, why: str, notes: Notes) -> Work[Service]:
    """With empty `notes`, it reads those that the unit names."""
    repairs = case.repairs
    unit = yield from read_unit(case, name, why)
    if unit.state != "active" and unit.value("Type") != "oneshot":
        case.conclude(f"{name} is {unit.state}.")
    if not notes.path and (path := first(r"file:(\S+)", unit.value("Documentation"))):
        notes = yield from read_notes(case, path)
        yield from check_release(case, notes)
    yield from _check_start(case, unit, notes)
    account, directory = unit.value("User") or "root", unit.value("WorkingDirectory")
    workload = yield from check_workload(case, _command(unit), account, notes, directory)
    yield from _check_environment(case, unit, workload)
    yield from _check_places(case, unit, workload)
    yield from _check_memory(case, unit)
    return Service(unit, notes, workload, case.repairs > repairs)


def _command(unit: Unit) -> list[str]:
    """The last program that ExecStart names, since those before it only launch it."""
    line = unit.value("ExecStart").replace("%i", first(r"@(.*)\.", unit.name))
    if not (programs := outputs.paths(line)):
        raise NoLeadError(f"{unit.name} names no program by its path.")
    return [programs[-1], *line.rpartition(programs[-1])[2].split()]


def _check_start(case: Case, unit: Unit, notes: Notes) -> Work[None]:
    """What systemd needs before the program runs at all."""
    account, program = unit.value("User") or "root", _command(unit)[0]
    directory, required = unit.value("WorkingDirectory"), unit.words("Requires", "BindsTo")
    flags = [flag[1:] for flag in unit.words("ConditionPathExists") if flag.startswith("!")]
    files = [each for each in unit.all("EnvironmentFile") if not each.value.startswith("-")]
    places = [*filter(None, [directory]), *flags, *(each.value for each in files)]
    said = yield from case.run(
        "systemd can start it only if the account and the paths that the unit names are there.",
        f"id {account}",
        f"ls -ld {program}* {words(places)}".strip(),
        *(f"systemctl status --no-pager -n 0 {other}" for other in required),
        *(case.search_documents(other.partition(".")[0]) for other in required),
    )
    present = outputs.listing(said)
    if account not in case.identities:
        yield from _put_right(case, unit, "User", f"There is no account {account}.", notes.account)
    if directory and directory not in present:
        right = notes.directory or notes.live_link * is_within(program, notes.live_link)
        finding = f"Its working directory, {directory}, does not exist."
        yield from _put_right(case, unit, "WorkingDirectory", finding, right)
    if not any(path.startswith(program) for path in present):
        yield from _find_program(case, unit, program, notes)
    for flag in (flag for flag in flags if flag in present):
        why = f"systemd skips the unit while {flag} exists, and the ticket wants it to run. The"
        yield from case.mend(
            f"{why} flag was left behind, so I will remove it.", f"rm {flag}", gone=[flag]
        )
    for each in (each for each in files if each.value not in present):
        yield from retract(case, unit, f"It must read {each.value}, which is gone.", each)
    for other in (other for other in required if f"{other} could not be found" in said):
        naming = [each for each in unit.directives if each.value == other]
        yield from retract(case, unit, f"It requires {other}, which no longer exists.", *naming)


def _put_right(case: Case, unit: Unit, key: str, finding: str, documented: str) -> Work[None]:
    *earlier, last = unit.all(key)
    if documented and not earlier:
        why = f"{finding} By the README it is {documented}, so I will put that in the unit."
        yield from correct(case, unit, why, last, documented)
    elif earlier or key != "User":
        yield from retract(case, unit, finding, last)
    else:
        raise NoLeadError(f"{finding} Nothing says whom {unit.name} should run as.")


def _find_program(case: Case, unit: Unit, program: str, notes: Notes) -> Work[None]:
    *earlier, last = unit.all("ExecStart")
    finding = f"ExecStart names {program}, which does not exist."
    if earlier:
        own = [d for d in unit.directives if (d.file, d.key) == (last.file, "ExecStart")]
        yield from retract(case, unit, f"{finding} It overrides the unit's own command.", *own)
        return
    if notes.live_link and (rest := first(r"/releases/[^/]+(/.*)", program)):
        right, source = notes.live_link + rest, "The README says that it runs the current release"
    elif basename(notes.program) == basename(program):
        right, source = notes.program, "The README says where it is"
    else:
        search = f"find {LOCAL} -type f -name '{basename(program)}*'"
        said = yield from case.run(f"{finding} I will look for it by name.", search)
        name = re.escape(basename(program))
        right, source = first(rf"^(/\S+/{name})(?:~|\.(?!md|service)[\w-]+)?$", said), "Here it is"
        if not right:
            raise NoLeadError(f"{basename(program)} is nowhere on this host.")
        finding = "It has only moved."
    why = f"{finding} {source}, so I will name {right}."
    yield from correct(case, unit, why, last, last.value.replace(program, right))


def _check_environment(case: Case, unit: Unit, workload: Workload) -> Work[None]:
    for directive in (*unit.all("Environment"), *unit.all("EnvironmentFile")):
        text = directive.value
        if directive.key == "EnvironmentFile":
            path = text.lstrip("-")
            said = yield from case.run(f"The unit also takes variables from {path}.", show(path))
            text = outputs.files(said).get(path, "")
        for key, value in values_in(text).items():
            if workload.values.get(key, value) != value:
                finding = (
                    f"Through {directive.key}, the unit sets {key} to {value}, which outranks the "
                    f"{workload.values[key]} in the settings."
                )
                yield from retract(case, unit, finding, directive)
                break


def _check_places(case: Case, unit: Unit, workload: Workload) -> Work[None]:
    """Those in which the program writes must exist at each boot, and be open to the unit."""
    written = [use for use in workload.uses if "w" in use.rights]
    in_run = {first(r"^/run/([^/]+)/", use.path) for use in written} - {"", "lock"}
    for name in sorted(in_run - {*unit.words("RuntimeDirectory")}):
        yield from case.edit(
            f"The program writes in /run/{name}, which is gone after each boot, and the unit does "
            "not make it. RuntimeDirectory will.",
            unit.file,
            rf"/^\[Service\]/a RuntimeDirectory={name}",
        )
    if unit.value("ProtectSystem") != "strict":
        return
    allowed, closed = ["/run", *unit.words("ReadWritePaths")], dict[str, None]()
    for use in (u for u in written if not any(is_within(u.path, top) for top in allowed)):
        place = use.path.rpartition("/")[0] if use.creates == "afresh" else use.path
        closed[next((v for v in workload.values.values() if is_within(place, v)), place)] = None
    if closed:
        file = unit.all("ProtectSystem")[-1].file
        yield from case.edit(
            f"ProtectSystem=strict makes {listed(closed)} read-only for the service, whatever the "
            "modes say. I will keep the sandbox, and list only that as writable.",
            file,
            f"/^ProtectSystem=/a ReadWritePaths={' '.join(closed)}",
        )


def _check_memory(case: Case, unit: Unit) -> Work[None]:
    for limit in (*unit.all("LimitAS"), *unit.all("MemoryMax")):
        if not (megabytes := int(first(r"^(\d+)M$", limit.value) or 0)):
            continue
        said = yield from case.run(
            f"The unit has {limit}. I will see whether the program has run into that.",
            f"journalctl -u {unit.name} --no-pager -n 20",
        )
        # Another fault may have kept it from getting that far.
        if (has_failed := bool(_OUT_OF_MEMORY.search(said))) or megabytes < 32:
            finding = (
                "It has run out of memory" if has_failed else "Not yet, but that is very little"
            )
            why = f"{finding}, and large pieces of work must go through. I will raise the limit."
            yield from correct(case, unit, why, limit, f"{megabytes * 20}M")
