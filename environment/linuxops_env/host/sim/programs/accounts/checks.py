"""pwck and grpck, which look for faults in the account files."""

from collections import Counter
from typing import Final

from linuxops_env.host.formats.accounts import parse_id, parse_shadow
from linuxops_env.host.formats.acl import READ
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.accounts import database as db
from linuxops_env.host.sim.programs.accounts.login import ask, today

_OPTIONS: Final = db.ShadowOptions(
    "r|read-only q|quiet", "[options]", status=1, unmodelled="s|sort"
)
_FAULTS_FOUND: Final = 2
_CANNOT_OPEN: Final = 3


class _Check:
    """One run over a file and its shadow."""

    def __init__(self, process: Process, name: str, shadow_name: str) -> None:
        self.process, options = process, _OPTIONS.parse(process)
        if options.operands:
            process.unsupported("checking other files")
        self.read_only, self.quiet = "r" in options, "q" in options
        self.faulty = self.changed = False
        if not self.read_only:
            db.Database(process, name, 4)
        for path in (f"/etc/{name}", f"/etc/{shadow_name}"):
            if not process.files.access(path, READ):
                process.die(f"cannot open {path}", _CANNOT_OPEN)
        self.main, self.shadow = db.Table(process, name), db.Table(process, shadow_name)

    def report(self, message: str) -> None:
        self.process.print(message)
        self.faulty = True

    def agrees(self, message: str, question: str) -> bool:
        self.report(message)
        if self.read_only:
            self.process.print(f"{question}? No")
            return False
        agreed = (ask(self.process, f"{question}? ", 1) or "")[:1] in ("y", "Y")
        self.changed |= agreed
        return agreed

    def drops(self, table: db.Table, row: db.Row, message: str) -> bool:
        if agreed := self.agrees(message, f"delete line '{':'.join(row)}'"):
            self.process.machine.budget.spend(len(table.rows) >> 3)
            table.rows = [other for other in table.rows if other is not row]
        return agreed

    def keeps(self, table: db.Table, row: db.Row, kind: str, names: Counter[str]) -> bool:
        """Whether a line is valid, and stays."""
        self.process.machine.budget.spend(20)
        if row[0].startswith(("+", "-")):
            return False
        numbers = {"/etc/passwd": row[2:4], "/etc/group": row[2:3]}.get(table.path, [])
        valid = len(row) == table.width and None not in map(parse_id, numbers)
        if not valid or (table.path == "/etc/shadow" and not parse_shadow(row)):
            self.drops(table, row, f"invalid {kind} file entry")
            return False
        if names[row[0]] > 1 and self.drops(table, row, f"duplicate {kind} entry"):
            names[row[0]] -= 1
            return False
        return True

    def finish(self) -> int:
        self.main.save()
        self.shadow.save()
        if self.faulty:
            outcome = "the files have been updated" if self.changed else "no changes"
            self.process.print(f"{self.process.name}: {outcome}")
        return _FAULTS_FOUND * self.faulty


def _names(table: db.Table) -> Counter[str]:
    return Counter(row[0] for row in table.entries())


@command("/usr/sbin/pwck")
def pwck(process: Process) -> int:
    check, files, machine = _Check(process, "passwd", "shadow"), process.files, process.machine
    users, shadows, settings = _names(check.main), _names(check.shadow), db.Limits(process)
    homeless, system_ids = settings.values.get("NONEXISTENT"), settings.id_range("UID", system=True)
    for row in check.main.rows:
        if not check.keeps(check.main, row, "password", users):
            continue
        name, password, uid, gid, _, home, shell = row
        if not db.is_valid_name(name):
            check.report(f"invalid user name '{name}': use --badname to ignore")
        if not check.quiet and int(gid) not in machine.accounts.group_by_id:
            check.report(f"user '{name}': no group {gid}")
        needs_home = home != homeless and int(uid) not in system_ids
        if not check.quiet and needs_home and not files.find(home):
            check.report(f"user '{name}': directory '{home}' does not exist")
        if not check.quiet and shell and not files.find(shell):
            check.report(f"user '{name}': program '{shell}' does not exist")
        if name not in shadows:
            lack = "no matching password file entry in /etc/shadow"
            if check.agrees(lack, f"add user '{name}' in /etc/shadow"):
                check.shadow.put(
                    [name, password, str(today(machine)), "0", "99999", "7", "", "", ""]
                )
                row[db.PASSWORD] = "x"
        elif password != "x" and not check.quiet:
            check.report(
                f"user {name} has an entry in /etc/shadow, but its password field in /etc/passwd "
                "is not set to 'x'"
            )
    for row in check.shadow.rows:
        if not check.keeps(check.shadow, row, "shadow password", shadows):
            continue
        if not users[row[0]]:
            check.drops(check.shadow, row, "no matching password file entry in /etc/passwd")
        elif not check.quiet and (parse_id(row[2]) or 0) > today(machine):
            check.report(f"user {row[0]}: last password change in the future")
    return check.finish()


def _check_members(check: _Check, row: db.Row, column: int, complaint: str, role: str) -> None:
    known, kept = check.process.machine.accounts.user_by_name, []
    for name in db.names_in(row[column]):
        check.process.machine.budget.spend(2)
        if name in known or not check.agrees(f"{complaint} {name}", f"delete {role} '{name}'"):
            kept.append(name)
    row[column] = ",".join(kept) if check.changed else row[column]


@command("/usr/sbin/grpck")
def grpck(process: Process) -> int:
    check = _Check(process, "group", "gshadow")
    groups, shadows = _names(check.main), _names(check.shadow)
    members = {row[0]: row[db.MEMBERS] for row in check.main.entries()}
    for row in check.main.rows:
        if not check.keeps(check.main, row, "group", groups):
            continue
        name = row[0]
        if not db.is_valid_name(name):
            check.report(f"invalid group name '{name}'")
        _check_members(check, row, db.MEMBERS, f"group {name}: no user", "member")
        if shadow := check.shadow.find(name):
            _compare(check, row, shadow[db.MEMBERS], check.main, check.shadow)
        elif check.agrees(
            "no matching group file entry in /etc/gshadow", f"add group '{name}' in /etc/gshadow"
        ):
            check.shadow.put([name, row[db.PASSWORD], "", row[db.MEMBERS]])
            row[db.PASSWORD], members[name] = "x", row[db.MEMBERS]
    for row in check.shadow.rows:
        if not check.keeps(check.shadow, row, "shadow group", shadows):
            continue
        if groups[row[0]]:
            _compare(check, row, members[row[0]], check.shadow, check.main)
        elif check.drops(check.shadow, row, "no matching group file entry in /etc/group"):
            continue
        start = f"shadow group {row[0]}: no"
        _check_members(
            check, row, db.ADMINS, f"{start} administrative user", "administrative member"
        )
        _check_members(check, row, db.MEMBERS, f"{start} user", "member")
    return check.finish()


def _compare(check: _Check, row: db.Row, others: str, here: db.Table, there: db.Table) -> None:
    known = set(db.names_in(others))
    for name in db.names_in(row[db.MEMBERS]):
        if name not in known:
            check.process.print(
                f"'{name}' is a member of the '{row[0]}' group in {here.path} "
                f"but not in {there.path}"
            )
