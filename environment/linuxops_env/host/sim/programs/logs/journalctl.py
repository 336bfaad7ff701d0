"""journalctl."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.spans import DAY, format_moment, parse_span
from linuxops_env.host.sim.kernel import journal_files
from linuxops_env.host.sim.kernel.inodes import BLOCK
from linuxops_env.host.sim.kernel.journal import FIRST_LOGIN_UID
from linuxops_env.host.sim.kernel.journal_entries import FACILITIES, Entry, format_bytes
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit, Routine, Wait
from linuxops_env.host.sim.libc.dates import parse_date
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import compile_regex, glob_match
from linuxops_env.host.sim.programs.logs import cursors
from linuxops_env.host.sim.programs.logs.catalog import explanation
from linuxops_env.host.sim.programs.logs.journal_formats import MODES, fields, render
from linuxops_env.host.sim.programs.systemd.invocation import is_pattern, unit_name

_JOURNALCTL = Options(
    "u|unit= t|identifier= p|priority= facility= n|lines=? b|boot=? S|since= U|until= o|output= "
    "output-fields= g|grep= case-sensitive=? k|dmesg r|reverse f|follow e|pager-end x|catalog "
    "q|quiet a|all l|full no-full no-pager no-hostname no-tail utc system m|merge F|field= "
    "list-boots disk-usage rotate flush sync vacuum-size= vacuum-time= vacuum-files= "
    "c|cursor= after-cursor= cursor-file= show-cursor N|fields verify"
)
_OPTIONAL_VALUE: Final = {
    re.compile("-[a-z]*n|--lines"): re.compile(r"\+?[0-9]+|all"),
    re.compile("-[a-z]*b|--boot"): re.compile("[+-]?[0-9]+|[0-9a-f]{32}|all"),
}
_ABSOLUTE: Final = re.compile(
    r"([A-Z][a-z]{2} )?([0-9]{2,4}-[0-9]{1,2}-[0-9]{1,2})? ?"
    r"([0-9]{1,2}(:[0-9]{1,2}){1,2}(\.[0-9]+)?)?( UTC)?|@[0-9.]+"
)
_HINT: Final = """\
Hint: You are currently not seeing messages from other users and the system.
      Users in groups 'adm', 'systemd-journal' can see all messages.
      Pass -q to turn off this notice."""

_Test = Callable[[Entry], object]


def _fail(process: Process, message: str) -> NoReturn:
    process.eprint(message)
    raise ProgramExit(1)


def _with_values_joined(args: list[str]) -> list[str]:
    """-n and -b take the next word only if it looks like theirs."""
    joined: list[str] = []
    for arg in args:
        if joined and any(
            o.fullmatch(joined[-1]) and v.fullmatch(arg) for o, v in _OPTIONAL_VALUE.items()
        ):
            joined[-1] += f"={arg}" if joined[-1].startswith("--") else arg
        else:
            joined.append(arg)
    return joined


def _moment(process: Process, text: str, now: float) -> float:
    midnight = now // DAY * DAY
    named = {
        "now": now,
        "today": midnight,
        "yesterday": midnight - DAY,
        "tomorrow": midnight + DAY,
    }
    when = named.get(text)
    if relative := re.fullmatch(r"([+-])(.+)|(.+) (ago|left)", text):
        span = parse_span(relative[2] or relative[3])
        sign = 1 if relative[1] == "+" or relative[4] == "left" else -1
        when = None if span is None else now + sign * span
    elif text and _ABSOLUTE.fullmatch(text):
        when = parse_date(text, now)
    if when is None:
        _fail(process, f"Failed to parse timestamp: {text}")
    return when


def _boots(process: Process) -> dict[str, list[Entry]]:
    """Each boot's first and last entry, the oldest boot first."""
    boots: dict[str, list[Entry]] = {}
    for entry in process.machine.journal.newest_first(process.cred):
        boots.setdefault(entry.boot.id, [entry, entry])[0] = entry
    return dict(reversed(boots.items()))


def _boot_id(process: Process, text: str) -> str:
    if text in ("", "0", "-0"):
        return process.machine.journal.boot_id
    boots = list(_boots(process))
    if text in boots:
        return text
    if re.fullmatch("[+-]?[0-9]{1,9}", text) and -len(boots) < int(text) <= len(boots):
        return boots[int(text) - 1]
    missing = "is not available: No such boot ID in journal"
    _fail(process, f"Data from the specified boot ({text}) {missing}")


def _priorities(process: Process, text: str) -> range:
    ends = [journal_files.parse_priority(end) for end in text.split("..", 1)]
    known = sorted(end for end in ends if end is not None)
    if len(known) < len(ends):
        _fail(process, f"Unknown log level {text}")
    return range(known[0] if len(known) > 1 else 0, known[-1] + 1)


def _unit_test(process: Process, written: list[str]) -> _Test:
    names = {unit_name(process, name) for name in written}
    if patterns := set(filter(is_pattern, names)):
        seen = {entry.unit or "" for entry in process.machine.journal.newest_first(process.cred)}
        names = names - patterns | {
            n for n in seen if n and any(glob_match(p, n) for p in patterns)
        }
    if not names:
        _fail(process, "Failed to add filter for units: No data available")
    return lambda entry: entry.unit in names


def _match_test(process: Process, operands: list[str]) -> _Test:
    """Values of one field are alternatives, different fields must all hold, and `+` means or."""
    groups: list[dict[str, set[str]]] = [{}]
    for operand in operands:
        name, equals, value = operand.partition("=")
        if operand == "+":
            groups.append({})
        elif operand.startswith("/"):
            groups[-1].setdefault("_COMM", set()).add(operand.rpartition("/")[2])
        elif equals and re.fullmatch("[A-Z0-9_]+", name):
            groups[-1].setdefault(name, set()).add(value)
        else:
            _fail(process, f"Failed to add match '{operand}': Invalid argument")

    def test(entry: Entry) -> bool:
        process.machine.budget.spend(10)
        found = fields(process.machine, entry)
        return any(all(found.get(k) in values for k, values in g.items()) for g in groups if g)

    return test


def _tests(process: Process, options: Parsed, now: float) -> Iterator[_Test]:
    if "u" in options:
        yield _unit_test(process, options.all("u"))
    if tags := options.all("t"):
        yield lambda entry: entry.identifier in tags
    if "p" in options:
        levels = _priorities(process, options.get("p") or "")
        yield lambda entry: entry.priority in levels
    if (
        facilities := ",".join(options.all("facility")).split(",")
        if "facility" in options
        else None
    ):
        yield (
            lambda entry: (
                FACILITIES[entry.facility] in facilities or str(entry.facility) in facilities
            )
        )
    if "k" in options:
        yield lambda entry: entry.transport == "kernel"
    if options.last_of("b", "k", "e") and options.get("b") != "all":
        boot = _boot_id(process, options.get("b") or "")
        yield lambda entry: entry.boot.id == boot
    since = _moment(process, options.get("S") or "", now) if "S" in options else -math.inf
    until = _moment(process, options.get("U") or "", now) if "U" in options else math.inf
    if since > until:
        _fail(process, "--since= must be before --until=.")
    yield lambda entry: since <= entry.time <= until
    if (pattern := options.get("g")) is not None:
        exact = options.get("case-sensitive")
        ignore_case = pattern == pattern.lower() if exact is None else exact in ("no", "false", "0")
        regex = compile_regex(process, pattern, perl=True, ignore_case=ignore_case)
        yield lambda entry: regex.search(entry.message)
    if options.operands:
        yield _match_test(process, options.operands)


def _limit(process: Process, options: Parsed) -> int | None:
    usual = "1000" if "e" in options else "10" if "f" in options and "S" not in options else "all"
    text = options.get("n") or "10" if "n" in options else usual
    if text != "all" and parse_id(text.removeprefix("+")) is None:
        _fail(process, f"Failed to parse lines '{text}'")
    return None if "no-tail" in options else parse_id(text.removeprefix("+"))


@command("/usr/bin/journalctl")
def journalctl(process: Process) -> int | Routine:
    options = _JOURNALCTL.parse(process, _with_values_joined(process.args))
    machine, mode = process.machine, options.get("o") or "short"
    if mode not in MODES:
        _fail(process, f"Unknown output format '{mode}'.")
    _check_access(process, options)
    if _maintain(process, options):
        return 0
    after = cursors.start(process, options)
    selected = _newest(process, options, process.now, after)
    if "N" in options:
        names = (name for entry in islice(selected, 1000) for name in fields(machine, entry))
        process.write("".join(f"{n}\n" for n in dict.fromkeys(names) if not n.startswith("__")))
        return 0
    if name := options.get("F"):
        values = (fields(machine, entry).get(name) for entry in selected)
        process.write("".join(f"{value}\n" for value in dict.fromkeys(values) if value))
        return 0
    limit = _limit(process, options)
    if not after:
        found = list(islice(selected, limit))
    else:
        # From a cursor, -n counts forwards.
        found = list(selected)[::-1][: limit if "n" in options else None][::-1]
    last = _last_number(process)
    _show(process, options, found if "r" in options else found[::-1])
    if "f" in options:
        return _Follower(options, process.now, last)
    if not found and "q" not in options and (mode.startswith("short") or mode == "with-unit"):
        process.print("-- No entries --")
    if found:
        cursors.finish(process, options, found[-1 if "r" in options else 0])
    return int("g" in options and not found)


def _newest(process: Process, options: Parsed, now: float, after: int = 0) -> Iterator[Entry]:
    """The entries that the options select. `now` is when they were given."""
    tests = list(_tests(process, options, now))
    entries = process.machine.journal.newest_first(process.cred)
    unseen = takewhile(lambda entry: entry.number > after, entries)
    return (entry for entry in unseen if all(test(entry) for test in tests))


def _show(process: Process, options: Parsed, entries: list[Entry]) -> None:
    machine, mode = process.machine, options.get("o") or "short"
    only = [name for value in options.all("output-fields") for name in value.split(",")]
    is_short, hostname = mode.startswith("short"), "no-hostname" not in options
    for before, entry in zip([*entries[:1], *entries], entries, strict=False):
        machine.budget.spend(4)
        if before.boot != entry.boot and is_short and "q" not in options:
            process.print(f"-- Boot {entry.boot.id} --")
        process.print(render(machine, entry, mode, only, hostname=hostname))
        if is_short and "x" in options:
            process.write(explanation(entry))


def _last_number(process: Process) -> int:
    return next((entry.number for entry in process.machine.journal.newest_first()), 0)


class _Follower(Routine):
    def __init__(self, options: Parsed, began: float, seen: int) -> None:
        self.options, self.began, self.seen = options, began, seen

    def resume(self, process: Process) -> int | Wait:
        if (last := _last_number(process)) > self.seen:
            fresh = list(_newest(process, self.options, self.began, self.seen))
            self.seen = last
            _show(process, self.options, fresh[::-1])
        # It watches its output too, so `journalctl -f | grep -m1` ends.
        pipe = process.table.descriptions.pipes.get(process.description(1).ino)
        return 1 if pipe is not None and not pipe.readers else Wait(polls=True)


def _check_access(process: Process, options: Parsed) -> None:
    journal = process.machine.journal
    if journal.reads_everything(process.cred):
        return
    if "q" not in options:
        process.eprint(_HINT)
    if process.cred.uid < FIRST_LOGIN_UID or not any(journal.newest_first(process.cred)):
        _fail(process, "No journal files were opened due to insufficient permissions.")


def _maintain(process: Process, options: Parsed) -> bool:
    """Whether an option asked for something other than entries."""
    files, journal = process.files, process.machine.journal
    vacuums = options.last_of("vacuum-size", "vacuum-time", "vacuum-files")
    if options.last_of("rotate", "flush", "sync") and process.cred.uid:
        _fail(
            process,
            "Failed to connect to /run/systemd/journal/io.systemd.journal: Permission denied",
        )
    if "flush" in options:
        journal.flush()
    if "rotate" in options:
        journal.rotate()
    if vacuums:
        _vacuum(process, options)
    if "disk-usage" in options:
        found = (
            file
            for top in journal_files.directories(files)
            for file in journal_files.files_in(files, top)
        )
        used = format_bytes(sum(inode.blocks * BLOCK for _, inode in found))
        process.print(f"Archived and active journals take up {used} in the file system.")
    for top in journal_files.directories(files) if "verify" in options else ():
        for path, _ in journal_files.files_in(files, top):
            process.eprint(f"PASS: {path}")
    if "list-boots" in options:
        boots = _boots(process)
        process.write(f"IDX {'BOOT ID':32} {'FIRST ENTRY':27} LAST ENTRY\n" * ("q" not in options))
        for index, (boot, ends) in enumerate(boots.items(), 1 - len(boots)):
            process.print(f"{index:3} {boot} {' '.join(format_moment(end.time) for end in ends)}")
    others = ("flush", "rotate", "sync", "disk-usage", "list-boots", "verify")
    return bool(vacuums or options.last_of(*others))


def _vacuum(process: Process, options: Parsed) -> None:
    def limit(what: str, parse: Callable[[str], float | None]) -> float:
        text = options.get(f"vacuum-{what}")
        if text is not None and parse(text) is None:
            _fail(process, f"Failed to parse vacuum {what}: {text}")
        return parse(text or "0") or math.inf

    size, count = limit("size", journal_files.parse_size), limit("files", parse_id)
    before, files = process.now - limit("time", parse_span), process.files
    say = process.eprint if "q" not in options else lambda line: None
    for directory in journal_files.directories(files):
        excess = journal_files.excess_archives(
            files, directory, size=size, count=count, before=before
        )
        for path, taken in excess:
            files.unlink(path)
            say(f"Deleted archived journal {path} ({format_bytes(taken)}).")
        freed = format_bytes(sum(taken for _, taken in excess))
        say(f"Vacuuming done, freed {freed} of archived journals from {directory}.")
