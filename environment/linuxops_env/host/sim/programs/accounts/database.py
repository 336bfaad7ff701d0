"""Editing /etc/passwd and its kin, and the checks that the shadow tools share."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, timedelta
from typing import Final, NoReturn

from linuxops_env.host.formats.accounts import (
    MAX_DATABASE_BYTES,
    Group,
    Shadow,
    User,
    parse_id,
    parse_shadow,
)
from linuxops_env.host.formats.acl import EXECUTE, WRITE
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.accounts.login import Pam, login_defs

# Exit statuses of the shadow tools.
BAD_ARGUMENT: Final = 3
ID_IN_USE: Final = 4
NOT_FOUND: Final = 6
BUSY: Final = 8
NAME_IN_USE: Final = 9
GROUP_FAILED: Final = 10
HOME_FAILED: Final = 12
# Field numbers.
PASSWORD: Final = 1
ID: Final = 2
ADMINS: Final = 2
MEMBERS: Final = 3
PRIMARY_GID: Final = 3
GECOS: Final = 4
HOME: Final = 5
SHELL: Final = 6
_WIDTHS: Final = {"passwd": 7, "shadow": 9, "group": 4, "gshadow": 4, "subuid": 3, "subgid": 3}
_EPOCH: Final = date(1970, 1, 1)
_LAST_DAY: Final = (date.max - _EPOCH).days

Row = list[str]


class ShadowOptions(Options):
    """Adds the options that every shadow tool has, and answers a mistake with the usage line."""

    def __init__(self, spec: str, usage: str, *, status: int = 2, unmodelled: str = "") -> None:
        others = f"root= prefix= {unmodelled}"
        super().__init__(f"{others} {spec}", complete=True)
        self._unmodelled = [re.split("[|=]", entry)[0] for entry in others.split()]
        self._usage, self._status, self._listed = usage, status, spec

    def parse(self, process: Process, args: list[str] | None = None) -> Parsed:
        parsed = super().parse(process, args)
        for key in self._unmodelled:
            if key in parsed:
                process.unsupported(f"option {'-' if len(key) == 1 else '--'}{key}")
        return parsed

    def usage_error(self, process: Process, message: str) -> NoReturn:
        if message:
            process.warn(message)
        process.eprint(f"Usage: {process.name} {self._usage}")
        raise ProgramExit(self._status)

    def one_operand(self, process: Process, parsed: Parsed) -> str:
        if len(parsed.operands) != 1:
            self.usage_error(process, "")
        return parsed.operands[0]

    def require_with(self, process: Process, parsed: Parsed, pairs: str) -> None:
        """`pairs` is such as "ou km": -o needs -u, and -k needs -m."""
        for pair in pairs.split():
            if pair[0] in parsed and pair[1] not in parsed:
                self.usage_error(
                    process, f"-{pair[0]} flag is only allowed with the -{pair[1]} flag"
                )


class Table:
    """One file, as rows of fields. Lines that it does not understand are written back untouched."""

    def __init__(self, process: Process, name: str) -> None:
        self.path, self.width = f"/etc/{name}", _WIDTHS[name]
        self._process, self.inode = process, process.files.find(self.path)
        if self.inode and self.inode.size > MAX_DATABASE_BYTES:
            process.unsupported(f"{self.path} larger than 1 MiB")
        self._lines = text_lines(process.files.read(self.path)) if self.inode else []
        process.machine.budget.spend(2 * len(self._lines))
        self.rows = [line.split(":") for line in self._lines]

    def entries(self) -> list[Row]:
        self._process.machine.budget.spend(len(self.rows) >> 3)
        return [row for row in self.rows if len(row) == self.width]

    def find(self, name: str) -> Row | None:
        return next((row for row in self.entries() if row[0] == name), None)

    def remove(self, name: str) -> None:
        self.rows = [row for row in self.rows if row[0] != name]

    def put(self, fields: Row) -> None:
        row = self.find(fields[0])
        if row is None:
            self.rows.append(fields)
        else:
            row[:] = fields

    def save(self) -> None:
        """Through a new file, so that a full disk leaves the old one whole."""
        lines, files = [":".join(row) for row in self.rows], self._process.files
        if self.inode is None or lines == self._lines:
            return
        draft = f"{self.path}+"
        try:
            files.write(draft, "".join(f"{line}\n" for line in lines))
            files.chown(draft, self.inode.uid, self.inode.gid)
            files.chmod(draft, self.inode.permissions)
            # At no moment is the file missing.
            with suppress(FileNotFoundError):
                files.unlink(f"{self.path}-")
            files.link(self.path, f"{self.path}-")
            files.rename(draft, self.path)
        except OSError:
            with suppress(OSError):
                files.unlink(draft)
            self._process.die(f"failure while writing changes to {self.path}")
        self._lines = lines


class Database:
    """The account files, opened for a change. Nothing is written or logged until `commit`."""

    def __init__(self, process: Process, first: str = "passwd", status: int = 1) -> None:
        self.process, self._tables = process, dict[str, Table]()
        self._notes: list[str] = []
        if not process.files.access("/etc", WRITE | EXECUTE) or self._is_locked(first):
            if process.cred.uid:
                process.warn("Permission denied.")
            process.die(f"cannot lock /etc/{first}; try again later.", status)
        if process.files.find(f"/etc/{first}") is None:
            process.die(f"cannot open /etc/{first}", status)

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = Table(self.process, name)
        return self._tables[name]

    def _is_locked(self, name: str) -> bool:
        process, path = self.process, f"/etc/{name}.lock"
        if process.files.find(path) is None:
            return False
        text = process.files.read_text(path).strip("\0")
        pid = parse_id(text)
        if pid is None:
            fault = f"with an invalid PID '{text}'" if text else "without a PID"
            process.warn(f"existing lock file {path} {fault}")
        elif process.machine.processes.get(pid):
            process.warn(f"lock {path} already used by PID {pid}")
        else:
            process.files.unlink(path)
            return False
        return True

    def note(self, message: str) -> None:
        self._notes.append(message)

    def commit(self) -> None:
        for table in self._tables.values():
            table.save()
        pam = Pam(self.process)
        for message in self._notes:
            pam.log(message)

    def shadow_of(self, name: str) -> Shadow:
        row = self["shadow"].find(name)
        return (parse_shadow(row) if row else None) or Shadow(name, "!")

    def change_shadow(self, entry: Shadow) -> None:
        self["shadow"].put(entry.fields())

    def add_group(self, name: str, gid: int, password: str = "!") -> None:
        self["group"].rows.append([name, "x", str(gid), ""])
        self["gshadow"].put([name, password, "", ""])

    def remove_group(self, name: str) -> None:
        self["group"].remove(name)
        self["gshadow"].remove(name)

    def set_membership(self, user: str, groups: Mapping[str, bool]) -> None:
        """Put a user in each group that maps to True, and out of each that maps to False."""
        for table, kind in (("group", "group"), ("gshadow", "shadow group")):
            for row in self[table].entries():
                if row[0] not in groups or groups[row[0]] == (user in names_in(row[MEMBERS])):
                    continue
                others = [name for name in names_in(row[MEMBERS]) if name != user]
                row[MEMBERS] = ",".join([*others, user] if groups[row[0]] else others)
                verb, way = ("add", "to") if groups[row[0]] else ("delete", "from")
                self.note(f"{verb} '{user}' {way} {kind} '{row[0]}'")


def names_in(field: str) -> list[str]:
    return [name for name in field.split(",") if name]


def is_valid_name(name: str) -> bool:
    """Debian's rule, which is laxer than upstream's."""
    return len(name) <= 32 and bool(re.fullmatch(r"[^-~+:,\s][^:,\s]*", name))


def field_value(process: Process, text: str, what: str) -> str:
    if ":" in text or "\n" in text:
        process.die(f"invalid {what} '{text}'", BAD_ARGUMENT)
    return text


def id_value(process: Process, text: str, what: str) -> int:
    number = parse_id(text)
    if number is None:
        process.die(f"invalid {what} ID '{text}'", BAD_ARGUMENT)
    return number


def shell_value(process: Process, shell: str) -> str:
    if field_value(process, shell, "shell")[:1] not in ("", "/", "*"):
        process.die(f"invalid shell '{shell}'", BAD_ARGUMENT)
    usable = process.files.access(shell, EXECUTE) and not process.files.is_dir(shell)
    if shell.startswith("/") and not usable:
        process.warn(f"Warning: missing or non-executable shell '{shell}'")
    return shell


def parse_days(text: str) -> int | None:
    return -1 if text == "-1" else parse_id(text)


def parse_day(process: Process, text: str) -> int | None:
    """A date as days since 1970, with -1 for none. None if the text is not a date."""
    if text == "" or parse_days(text) is not None:
        return parse_days(text or "-1")
    with suppress(ValueError):
        return (date.fromisoformat(text) - _EPOCH).days
    status, seconds, _ = process.capture(["/usr/bin/date", "-u", "-d", text, "+%s"])
    return None if status or seconds.startswith(b"-") else int(seconds) // 86400


def day_text(day: int, style: str = "%Y-%m-%d") -> str:
    if day > _LAST_DAY:
        return "future"
    return "never" if day < 0 else (_EPOCH + timedelta(day)).strftime(style)


def require_user(process: Process, name: str, status: int = NOT_FOUND) -> User:
    user = process.machine.accounts.user_by_name.get(name)
    if user is None:
        process.die(f"user '{name}' does not exist", status)
    return user


def require_groups(process: Process, names: Iterable[str]) -> list[Group]:
    """Groups by name or number. Every missing one is reported."""
    accounts, found, missing = process.machine.accounts, [], False
    for name in names:
        gid = parse_id(name)
        group = accounts.group_by_name.get(name) if gid is None else accounts.group_by_id.get(gid)
        if group is None:
            process.warn(f"group '{name}' does not exist")
            missing = True
        else:
            found.append(group)
    if missing:
        raise ProgramExit(NOT_FOUND)
    return found


class Limits:
    """The numbers of /etc/login.defs, with any -K overrides."""

    def __init__(self, process: Process, overrides: Iterable[str] = ()) -> None:
        self._process, self.values = process, dict(login_defs(process.machine))
        for override in overrides:
            name, equals, value = override.partition("=")
            if not equals:
                process.die("-K requires KEY=VALUE", BAD_ARGUMENT)
            self.values[name] = value

    def number(self, name: str, default: int) -> int:
        text = self.values.get(name, "")[:12]
        try:
            return int(text, 8 if text.startswith("0") else 10)
        except ValueError:
            return default

    def id_range(self, kind: str, *, system: bool) -> range:
        first = self.number(f"{kind}_MIN", 1000)
        if system:
            last = self.number(f"SYS_{kind}_MAX", first - 1)
            return range(self.number(f"SYS_{kind}_MIN", 101), last + 1)
        return range(first, self.number(f"{kind}_MAX", 60000) + 1)

    def free_id(self, kind: str, *, system: bool, preferred: int = -1) -> int:
        """One past the furthest in use, counting down for system ids; failing that, a gap."""
        accounts = self._process.machine.accounts
        used = accounts.user_by_id if kind == "UID" else accounts.group_by_id
        allowed = self.id_range(kind, system=system)[:: -1 if system else 1]
        if preferred in allowed and preferred not in used:
            return preferred
        after = max((allowed.index(taken) + 1 for taken in used if taken in allowed), default=0)
        found = next((free for free in allowed[after:] or allowed if free not in used), None)
        if found is None:
            self._process.die(f"Can't get unique {kind} (no more available {kind}s)", ID_IN_USE)
        return found
