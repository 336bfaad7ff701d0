"""ps, with its three styles of options: -ef, aux and --sort. No process here has a terminal."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.sim.kernel.killing import everyone
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.records import ProcessRecord
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.programs.processes.ps_columns import (
    COLUMNS,
    UNMODELLED_COLUMNS,
    Column,
    Row,
    lay_out,
)

_USAGE: Final = """
Usage:
 ps [options]

 Try 'ps --help <simple|list|output|threads|misc|all>'
  or 'ps --help <s|l|o|t|m|a>'
 for additional help text.

For more details see ps(1)."""
# Each option that takes a value: the long option that it stands for, and its complaint without one.
_VALUED: Final = {
    "-p": ("pid", "list of process IDs must follow -p"),
    "p": ("pid", "list of process IDs must follow p"),
    "-q": ("pid", "List of process IDs must follow -q."),
    "q": ("pid", "List of process IDs must follow q."),
    "-u": ("user", "list of users must follow -u"),
    "-U": ("user", "list of real users must follow -U"),
    "U": ("user", "list of users must follow U"),
    "-G": ("group", "list of real groups must follow -G"),
    "-g": ("sid-or-group", "list of session leaders OR effective group names must follow -g"),
    "-s": ("sid", "list of session IDs must follow -s"),
    "-C": ("command", "list of command names must follow -C"),
    "-t": ("tty", "list of terminals (pty, tty...) must follow -t"),
    "-o": ("format", "format specification must follow -o"),
    "o": ("format", "format specification must follow o"),
    "-O": ("extra", "format or sort specification must follow -O"),
    "k": ("sort", "long sort specification must follow 'k'"),
}
_LONG_VALUED: Final = {
    **{name: name for name in ("pid", "ppid", "user", "group", "sid", "tty", "format", "sort")},
    "User": "user",
    "Group": "group",
    "quick-pid": "pid",
    **dict.fromkeys(("cols", "columns", "width"), "width"),
}
_LONG_FLAGS: Final = {
    "forest": "f",
    "deselect": "-N",
    "headers": "-w",
    "cumulative": "S",
    **dict.fromkeys(("no-headers", "no-header", "noheaders", "noheader"), "h"),
    **dict.fromkeys(("no-heading", "no-headings", "noheading", "noheadings"), "h"),
}
_FLAGS: Final = {"-": "AeadNfFljyHLTw", "": "axrujlfechwSgT"}
_UNMODELLED_FLAGS: Final = {"-": "cmMPZV", "": "HLmMnOstvVXZ"}
MAX_WIDTH: Final = 4096


class _Request:
    """A parsed command line. `flags` has each letter, with its dash if it had one."""

    def __init__(self, process: Process) -> None:
        self.process, self.flags, self.bsd = process, set[str](), False
        self.lists: list[Callable[[ProcessRecord], bool]] = []
        self.columns: list[Column] = []
        self.sort: list[tuple[Column, bool]] = []
        self.width = parse_id(process.env.get("COLUMNS", ""))
        pending = process.args[::-1]
        while pending:
            arg = pending.pop()
            if arg.startswith("--"):
                self._long(arg[2:], pending)
            elif arg[:1].isdigit() or re.fullmatch(r"-[0-9]+", arg):
                self.bsd = True
                self._take("pid", arg.lstrip("-"))
            else:
                # As in procps, -aux is taken for aux.
                dashed = arg.startswith("-") and not re.fullmatch(r"-[aufwjl]*x[aufwjl]*o?", arg)
                self._letters("-" * dashed, arg.removeprefix("-"), pending)

    def fail(self, message: str) -> NoReturn:
        self.process.eprint(f"error: {message}\n{_USAGE}")
        raise ProgramExit(1)

    def _long(self, text: str, pending: list[str]) -> None:
        name, _, value = text.partition("=")
        if name in _LONG_FLAGS:
            self.flags.add(_LONG_FLAGS[name])
        elif name in ("help", "version", "info", "context", "rows", "lines"):
            self.process.unsupported(f"option --{name}")
        elif name not in _LONG_VALUED:
            self.fail("unknown gnu long option")
        elif value or pending:
            self._take(_LONG_VALUED[name], value or pending.pop())
        else:
            self.fail(f"a value must follow --{name}")

    def _letters(self, dash: str, letters: str, pending: list[str]) -> None:
        self.bsd |= not dash
        for index, letter in enumerate(letters):
            if dash + letter in _VALUED:
                kind, complaint = _VALUED[dash + letter]
                if not letters[index + 1 :] and not pending:
                    self.fail(complaint)
                return self._take(kind, letters[index + 1 :] or pending.pop())
            if letter in _UNMODELLED_FLAGS[dash]:
                self.process.unsupported(f"option {dash}{letter}")
            if letter == "x" and dash:
                self.bsd, dash = True, ""
            if letter not in _FLAGS[dash]:
                self.fail("unsupported SysV option" if dash else "unsupported option (BSD syntax)")
            self.flags.add(dash + letter)
        return None

    def _take(self, kind: str, text: str) -> None:
        words = re.split(r"[,\s]", text.strip())
        self.process.machine.budget.spend(5 * len(words))
        if "" in words:
            self.fail("improper format list" if kind == "format" else "improper list")
        if kind == "width":
            self.width = parse_id(text) or self.fail("number of columns must follow --cols")
        elif kind == "format":
            self.columns += map(self.column, words)
        elif kind == "extra":
            self.columns += map(self.column, ["pid", *words, "s", "tname", "time", "command"])
        elif kind == "sort":
            for word in words:
                column = self._known(word.lstrip("+-"), "unknown sort specifier")
                self.sort.append((column, word.startswith("-")))
        else:
            self.lists.append(self._selection(kind, words))

    def _known(self, name: str, complaint: str) -> Column:
        if name in UNMODELLED_COLUMNS or re.fullmatch(r"%\w", name):
            self.process.unsupported(f"the column {name}")
        return COLUMNS.get(name) or self.fail(complaint)

    def column(self, word: str) -> Column:
        """From `name`, `name:width` or `name=header`."""
        spec, renamed, header = word.partition("=")
        name, sized, width = spec.partition(":")
        column = self._known(name, f'unknown user-defined format specifier "{name}"')
        if sized and not 0 < (parse_id(width) or 0) <= MAX_WIDTH:
            self.fail("column widths must be unsigned decimal numbers")
        return column._replace(
            header=header if renamed else column.header,
            width=int(width) if sized else max(column.width, len(header)),
        )

    def _selection(self, kind: str, words: list[str]) -> Callable[[ProcessRecord], bool]:
        accounts = self.process.machine.accounts
        if kind == "command":
            names = {word[:15] for word in words}
            return lambda record: record.name in names
        if kind == "tty":
            if set(words) - {"?", "-"}:
                self.fail("TTY could not be found")
            return lambda record: True
        if kind == "sid-or-group":
            kind = "sid" if all(map(str.isdigit, words)) else "group"
        lookup = {"user": accounts.uid, "group": accounts.gid}.get(kind, parse_id)
        numbers, is_name = set(map(lookup, words)), kind in ("user", "group")
        if None in numbers:
            self.fail(f"{kind} name does not exist" if is_name else "process ID list syntax error")
        if 0 in numbers and not is_name:
            self.fail("process ID out of range")
        fields: dict[str, Callable[[ProcessRecord], int]] = {
            "pid": lambda record: record.pid,
            "ppid": lambda record: record.ppid,
            "sid": lambda record: record.session,
            "user": lambda record: record.cred.uid,
            "group": lambda record: record.cred.gid,
        }
        return lambda record: fields[kind](record) in numbers

    def selects(self, record: ProcessRecord) -> bool:
        flags, own = self.flags, record.cred.uid == self.process.cred.uid
        if flags & {"-e", "-A"} or any(test(record) for test in self.lists):
            chosen = True
        elif "x" in flags:
            chosen = own or "a" in flags
        elif "-d" in flags:
            chosen = record.session != record.pid
        elif "r" in flags or "T" in flags:
            chosen = own
        else:
            chosen = own and not (self.lists or self.bsd or "-a" in flags)
        return (chosen and ("r" not in flags or record.state == "R")) != ("-N" in flags)

    def standard_format(self) -> str:
        flags = self.flags
        for letter, names in (
            ("u", "user pid %cpu %mem vsz rss tname stat start_time bsdtime args"),
            ("j", "ppid pid pgid sid tname tpgid stat uid bsdtime args"),
            ("l", "f uid pid ppid priority ni vsz rss wchan stat tname bsdtime args"),
        ):
            if letter in flags:
                return names
        full, long, threads = bool(flags & {"-f", "-F"}), "-l" in flags, "-L" in flags
        parts = (
            ("f", long and "-y" not in flags),
            ("s", long),
            ("user=UID" if full else "uid", full or long),
            ("pid", True),
            ("spid", "-T" in flags),
            ("ppid", full or long),
            ("pgid sid", "-j" in flags),
            ("lwp", threads),
            ("c", full or long),
            ("nlwp", full and threads),
            ("opri ni rss sz wchan" if "-y" in flags else "opri ni addr sz wchan", long),
            ("rss psr" if long else "sz rss psr", "-F" in flags),
            ("stime", full),
            ("tname stat bsdtime" if self.bsd else "tname time", True),
            ("cmd" if full else "args" if self.bsd else "ucmd", True),
        )
        return " ".join(names for names, wanted in parts if wanted)


def _forest(rows: list[Row], *, drawn: bool) -> Iterator[Row]:
    """Each process before its children. The drawn forest does not indent those of init."""
    children, shown = defaultdict[int, list[Row]](list), {row.record.pid for row in rows}
    for row in rows:
        children[row.record.ppid if row.record.ppid in shown else 0].append(row)
    pending = [(row, "", "") for row in reversed(children[0])]
    while pending:
        row, branch, below = pending.pop()
        yield row._replace(branch=branch)
        for index, child in enumerate(reversed(children[row.record.pid])):
            if not drawn:
                pending.append((child, below + "  ", below + "  "))
            elif row.record.pid == 1:
                pending.append((child, "", ""))
            else:
                pending.append((child, below + " \\_ ", below + (" |  " if index else "    ")))


def _arguments(request: _Request, record: ProcessRecord) -> str:
    text = record.name if "c" in request.flags else record.command_line
    if "e" in request.flags and request.process.cred.uid in (0, record.cred.uid):
        text += "".join(f" {name}={value}" for name, value in record.env.items())
    return re.sub(r"[\x00-\x1f]", "?", text.replace("\n", " "))


@command("/usr/bin/ps")
def ps(process: Process) -> int:
    request, machine = _Request(process), process.machine
    if request.columns and request.flags & {"-f", "-F", "-l", "-j", "u", "j", "l"}:
        request.fail("conflicting format options")
    columns = request.columns or list(map(request.column, request.standard_format().split()))
    accounts, records = machine.accounts, everyone(process)
    machine.budget.spend(len(records) * (len(request.lists) + 2 * len(request.sort)))
    rows = [
        Row(r, machine, accounts, _arguments(request, r)) for r in records if request.selects(r)
    ]
    for column, descending in reversed(request.sort):
        rows.sort(key=column.order or column.value, reverse=descending)
    if request.flags & {"f", "-H"}:
        rows = list(_forest(rows, drawn="f" in request.flags))
    width = None if request.flags & {"w", "-w"} else request.width
    headers = [column.header for column in columns]
    if any(headers) and "h" not in request.flags:
        process.print(lay_out(columns, headers, heading=True)[:width])
    for row in rows:
        machine.budget.spend(3 * len(columns))
        process.print(lay_out(columns, (str(column.value(row)) for column in columns))[:width])
    return int(not rows)
