"""The host's sudoers files, and what they allow."""

import stat
from collections.abc import Callable, Iterator, Sequence
from typing import Final, NamedTuple

from linuxops_env.host.formats.accounts import Group, User
from linuxops_env.host.formats.sudo_defaults import settings_after
from linuxops_env.host.formats.sudoers import (
    Alias,
    AliasUse,
    Default,
    Grant,
    Include,
    Member,
    Members,
    Mistake,
    Rule,
    parse_sudoers,
    unescape,
)
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.patterns import compile_regex, glob_match

SUDOERS: Final = "/etc/sudoers"
_MAX_NESTING: Final = 32

Test = Callable[[Member], bool]


class Request(NamedTuple):
    """`group` is None unless -g was given. `path` is empty when no command is to be run."""

    target: User
    group: Group | None = None
    path: str = ""
    arguments: Sequence[str] = ()


def _distrust(path: str, inode: Inode) -> str | None:
    if inode.uid:
        return f"{path} is owned by uid {inode.uid}, should be 0"
    if inode.mode & stat.S_IWOTH:
        return f"{path} is world writable"
    if inode.mode & stat.S_IWGRP and inode.gid:
        return f"{path} is owned by gid {inode.gid}, should be 0"
    return None


class Policy:
    """With `wary`, as sudo is and visudo is not, a file that others could write is passed over."""

    def __init__(self, process: Process, *, wary: bool) -> None:
        self._process, self._wary = process, wary
        self.paths: list[str] = []
        self.complaints: list[str] = []
        self.rules: list[Rule] = []
        self.defaults: list[Default] = []
        self.aliases: dict[tuple[str, str], tuple[str, Alias]] = {}
        self.references: list[tuple[str, AliasUse]] = []

    # Reading

    def read(self, path: str, depth: int = 0) -> None:
        files, name = self._process.files, self._process.name
        try:
            problem = _distrust(path, files.stat(path)) if self._wary else None
            text = files.read_text(path)
        except OSError as error:
            opening = "unable to open " if self._wary or not depth else ""
            problem = f"{opening}{path}: {error.strerror}"
        if depth > _MAX_NESTING:
            problem = f"{path}: too many levels of includes"
        if problem:
            self.complaints.append(f"{name}: {problem}")
        else:
            self.add(path, text, depth)

    def add(self, path: str, text: str, depth: int = 0) -> None:
        longest = max(map(len, text.split("\n")))
        self._process.machine.budget.spend(len(text) // 4 + (longest >> 6) ** 2)
        self.paths.append(path)
        for statement in parse_sudoers(text):
            self._process.machine.budget.spend(10)
            match statement:
                case Rule():
                    self.rules.append(statement)
                case Default():
                    self.defaults.append(statement)
                case AliasUse():
                    self.references.append((path, statement))
                case Alias(kind, name, _, _, end, line) if (kind, name) in self.aliases:
                    self.complaints.append(f'{path}:{end}: Alias "{name}" already defined\n{line}')
                case Alias(kind, name):
                    self.aliases[kind, name] = (path, statement)
                case Mistake(message):
                    self.complaints.append(f"{path}:{message}")
                case Include():
                    self._include(path, statement, depth + 1)

    def _include(self, parent: str, include: Include, depth: int) -> None:
        files, path = (
            self._process.files,
            include.path.replace("%h", self._process.machine.hostname),
        )
        if not path.startswith("/") and "/" in parent:
            path = f"{parent.rpartition('/')[0]}/{path}"
        if not include.is_directory:
            self.read(path, depth)
        elif not files.is_dir(path):
            return
        elif self._wary and (problem := _distrust(path, files.stat(path))):
            self.complaints.append(f"{self._process.name}: {problem}")
        else:
            for name in sorted(files.listdir(path)):
                inode = files.find(f"{path}/{name}")
                if inode and inode.is_file and "." not in name and not name.endswith("~"):
                    self.read(f"{path}/{name}", depth)

    # Matching

    def expand(self, kind: str, members: Members, inside: tuple[str, ...] = ()) -> Iterator[Member]:
        """A list with its aliases written out."""
        for member in members:
            self._process.machine.budget.spend(2 + len(inside))
            defined = self.aliases.get((kind, member.name))
            if defined is None or member.name in inside or len(inside) > _MAX_NESTING:
                yield member
                continue
            for item in self.expand(kind, defined[1].members, (*inside, member.name)):
                yield item._replace(negated=item.negated != member.negated)

    def _verdict(self, kind: str, members: Members, test: Test) -> bool | None:
        """The last match decides: True, False if it is negated, or None if nothing matches."""
        for member in reversed(list(self.expand(kind, members))):
            if member.name == "ALL" or test(member):
                return not member.negated
        return None

    def _lists_user(self, kind: str, members: Members, user: User) -> bool:
        accounts = self._process.machine.accounts
        cred, names = accounts.credentials(user), {user.name.lower(), f"#{user.uid}"}
        names |= {f"%{accounts.group_name(gid).lower()}" for gid in cred.groups}
        names |= {f"%#{gid}" for gid in cred.groups}
        self._process.machine.budget.spend(len(accounts.groups) >> 3)
        return bool(self._verdict(kind, members, lambda member: member.name.lower() in names))

    def _lists_host(self, members: Members) -> bool:
        full = self._process.machine.hostname

        def test(member: Member) -> bool:
            name = full if "." in member.name else full.partition(".")[0]
            return glob_match(member.name, name, ignore_case=True)

        return bool(self._verdict("Host", members, test))

    def _lists_command(self, members: Members, request: Request) -> bool | None:
        return self._verdict("Cmnd", members, lambda member: self._is_command(member, request))

    def _is_command(self, member: Member, request: Request) -> bool:
        if not request.path or not self._is_program(member.name, request.path):
            return False
        if member.has_digest:
            self._process.unsupported("a digest in sudoers")
        wanted, given = member.arguments, " ".join(request.arguments)
        if wanted is None or wanted == '""':
            return wanted is None or not request.arguments
        if wanted.startswith("^") and wanted.endswith("$"):
            return compile_regex(self._process, wanted, extended=True).search(given)
        self._process.machine.budget.spend(len(wanted) + len(given))
        return glob_match(unescape(wanted), given)

    def _is_program(self, pattern: str, path: str) -> bool:
        """Names must agree, and directories be the same one: /bin/ls is /usr/bin/ls."""
        if pattern.startswith("^"):
            return compile_regex(self._process, pattern, extended=True).search(path)
        files = self._process.files
        directory, slash, name = unescape(pattern).rpartition("/")
        actual_directory, _, actual_name = path.rpartition("/")
        if not slash or not glob_match(name or "*", actual_name):
            return False
        if files.find(f"{directory}/") is files.stat(f"{actual_directory}/"):
            return True
        parts, actual = directory.split("/"), files.realpath(f"{actual_directory}/").split("/")
        return len(parts) == len(actual) and all(map(glob_match, parts, actual))

    def _runs_as(self, grant: Grant, user: User, request: Request, default: str) -> bool:
        target, group = request.target, request.group
        users, groups = grant.runas or ((Member(default),), ())
        keeps_user = target == user and (group is not None or not users)
        if not (keeps_user and grant.runas) and not self._lists_user("Runas", users, target):
            return False
        if group is None:
            return True
        names = (group.name, f"#{group.gid}")
        listed = self._verdict("Runas", groups, lambda member: member.name in names)
        own = self._process.machine.accounts.credentials(target).in_group(group.gid)
        return own if listed is None else listed

    def mentions(self, user: User) -> bool:
        return any(self._lists_user("User", rule.users, user) for rule in self.rules)

    def rules_for(self, user: User) -> list[Rule]:
        return [
            rule
            for rule in self.rules
            if self._lists_user("User", rule.users, user) and self._lists_host(rule.hosts)
        ]

    def decide(self, user: User, request: Request, default_user: str) -> tuple[Grant | None, bool]:
        """The last grant that matches, and whether it allows the request."""
        for rule in reversed(self.rules_for(user)):
            for grant in reversed(rule.grants):
                if self._runs_as(grant, user, request, default_user):
                    verdict = self._lists_command((grant.command,), request)
                    if verdict is not None:
                        return grant, verdict
        return None, False

    def defaults_for(self, user: User, request: Request | None = None) -> list[Default]:
        def applies(default: Default) -> bool:
            if default.scope == ":":
                return self._lists_user("User", default.binding, user)
            if default.scope == ">":
                return bool(request and self._lists_user("Runas", default.binding, request.target))
            if default.scope == "!":
                return bool(request and self._lists_command(default.binding, request))
            return not default.scope or self._lists_host(default.binding)

        return sorted(filter(applies, self.defaults), key=lambda default: default.scope == "!")

    def settings(self, user: User, request: Request | None = None) -> dict[str, str]:
        defaults = self.defaults_for(user, request)
        self._process.machine.budget.spend(len(defaults) ** 2 >> 2)
        return settings_after((d.name, d.operator, d.value) for d in defaults)
