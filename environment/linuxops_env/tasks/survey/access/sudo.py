"""What sudo lets each account run."""

import re
import stat
from collections.abc import Callable, Iterator, Set
from fnmatch import fnmatchcase
from typing import Final

from linuxops_env.host.formats.sudo_defaults import settings_after
from linuxops_env.host.formats.sudoers import (
    Alias,
    Default,
    Grant,
    Include,
    Member,
    Members,
    Rule,
    parse_sudoers,
)  # fmt: skip
from linuxops_env.host.protocol import OversizedError
from linuxops_env.tasks.survey.access.fact import Fact
from linuxops_env.tasks.survey.view import View, parent_of

PLACE: Final = "/etc/sudoers"
_MAX_INCLUDES: Final = 200
_MAX_GRANTS: Final = 250
_MAX_MEMBERS: Final = 2000
# Settings that only say more, or ask for more, when they are on.
_HARMLESS: Final = re.compile(
    r"(log_|iolog_|mail|lecture|insults|badpass|passprompt$|pwfeedback|use_pty|noexec|passwd_t)"
)
# These only make sudo easier to use from a script.
_NO_MATTER: Final = ("authenticate", "requiretty", "fqdn", "listpw", "verifypw", "lecture")


class SudoPolicy:
    def __init__(self, view: View) -> None:
        self._view, self._files = view, 0
        self.rules: list[Rule] = []
        self.defaults: list[Default] = []
        self._aliases: dict[tuple[str, str], Members] = {}
        self._read(PLACE)

    def _is_trusted(self, path: str) -> bool:
        info = self._view.stat(path)
        if info is None or info.uid or info.mode & stat.S_IWOTH:
            return False
        return not (info.mode & stat.S_IWGRP and info.gid)

    def _read(self, path: str) -> None:
        self._files += 1
        if self._files > _MAX_INCLUDES or not self._is_trusted(path):
            return
        for statement in parse_sudoers(self._view.settings(path)):
            match statement:
                case Rule():
                    self.rules.append(statement)
                case Default():
                    self.defaults.append(statement)
                case Alias(kind, name, members):
                    self._aliases.setdefault((kind, name), members)
                case Include(target, is_directory):
                    target = target.replace("%h", self._view.text("/etc/hostname").strip())
                    target = target if target[:1] == "/" else f"{parent_of(path)}/{target}"
                    names = (n for n in self._view.names(target) if "." not in n and n[-1] != "~")
                    for each in [f"{target}/{n}" for n in names] if is_directory else [target]:
                        self._read(each)

    def expand(self, kind: str, members: Members) -> list[Member]:
        found, pending = list[Member](), [*members[::-1]]
        for _ in range(_MAX_MEMBERS + len(members)):
            if not pending:
                break
            member = pending.pop()
            if (inner := self._aliases.get((kind, member.name))) is None:
                found.append(member)
            else:
                pending += [m._replace(negated=m.negated != member.negated) for m in inner[::-1]]
        return found

    def _verdict(self, kind: str, members: Members, test: Callable[[Member], bool]) -> bool | None:
        hits = [m for m in self.expand(kind, members) if m.name == "ALL" or test(m)]
        return not hits[-1].negated if hits else None

    def lists(self, kind: str, members: Members, names: Set[str]) -> bool:
        return bool(self._verdict(kind, members, lambda member: member.name.lower() in names))

    def is_here(self, rule: Rule) -> bool:
        """An address may be this host's."""

        def test(member: Member) -> bool:
            name = self._view.text("/etc/hostname").strip().lower()
            pattern = member.name.lower().partition(".")[0]
            return fnmatchcase(name, pattern) or (pattern.isdecimal() and not member.negated)

        return bool(self._verdict("Host", rule.hosts, test))

    def commands(self) -> set[str]:
        named = (self.expand("Cmnd", (g.command,)) for rule in self.rules for g in rule.grants)
        return {self._program(member) for members in named for member in members}

    def _program(self, member: Member) -> str:
        return (
            self._view.real(member.name)
            if re.fullmatch(r"/[\w/.+-]*\w", member.name)
            else member.name
        )

    def _covers(self, members: Members, command: str, *, bare: bool) -> bool | None:
        def test(member: Member) -> bool:
            pattern = self._program(member) + "*" * member.name.endswith("/")
            takes_none = member.arguments in (None, '""', "*")
            fits = command == self._program(member) or fnmatchcase(command, pattern)
            # Whatever arguments are allowed, or are refused, others may be allowed too.
            return fits and (takes_none if bare or member.negated else member.arguments != '""')

        return self._verdict("Cmnd", members, test)

    def is_as_root(self, grant: Grant) -> bool:
        return grant.runas is None or self.lists("Runas", grant.runas.users, {"root", "#0"})

    def grant(self, rules: list[Rule], command: str, *, bare: bool) -> Grant | None:
        for grant in (grant for rule in rules[::-1] for grant in rule.grants[::-1]):
            verdict = self._covers((grant.command,), command, bare=bare)
            if verdict or (verdict is not None and self.is_as_root(grant)):
                return grant if verdict else None
        return None

    def settings(self, names: Set[str], command: str) -> dict[str, str]:
        def applies(default: Default) -> bool:
            if default.scope == "!":
                return bool(self._covers(default.binding, command, bare=True))
            return default.scope != ":" or self.lists("User", default.binding, names)

        ordered = sorted(filter(applies, self.defaults), key=lambda default: default.scope == "!")
        return settings_after((each.name, each.operator, each.value) for each in ordered)


def _names(view: View, user: str) -> set[str]:
    cred = view.credentials[user]
    groups = (group for group in view.accounts.groups if group.gid in cred.groups)
    return {
        user.lower(),
        f"#{cred.uid}",
        *(f"%{n}".lower() for g in groups for n in (g.name, f"#{g.gid}")),
    }


def _everyone(view: View) -> dict[str, set[str]]:
    """Each account, and a stand-in for whomever a rule names that is not there yet."""
    found = {user: _names(view, user) for user, cred in view.credentials.items() if cred.uid}
    policy, present = view.once(SudoPolicy), {"all", "root", "#0", "%root"}.union(*found.values())
    # Each will be tried with each command against each of these.
    if len(policy.defaults) + sum(len(rule.grants) for rule in policy.rules) > _MAX_GRANTS:
        raise OversizedError("sudo has too many rules")
    for member in (m for rule in policy.rules for m in policy.expand("User", rule.users)):
        if (name := member.name.lower()) not in present:
            found[f"a member of {name[1:]}" if name[:1] == "%" else name] = {name}
    return found


def _abilities(policy: SudoPolicy, who: str, names: Set[str], commands: Set[str]) -> Iterator[Fact]:
    rules = [r for r in policy.rules if policy.lists("User", r.users, names) and policy.is_here(r)]
    for command in commands if rules else ():
        settings, shown = (
            policy.settings(names, command),
            "anything" if command == "ALL" else command,
        )
        for bare in (True, False):
            if (grant := policy.grant(rules, command, bare=bare)) is None:
                continue
            asks = grant.tags.get("PASSWD", "" if "authenticate" in settings else "NO") == ""
            ways = ["", *[" without a password"] * (not asks)]
            ways += [" with an environment of their choice"] * (grant.tags.get("SETENV") == "")
            ways += [
                f" with {tag} set" for tag in ("CHROOT", "CWD", "NOTAFTER") if tag in grant.tags
            ]
            for way in ways:
                what = f"run {shown}{'' if bare else ', with arguments,'} through sudo{way}"
                yield Fact(who, f"{who} can now {what}", f"{who} can no longer {what}" * bare)
            if bare and policy.is_as_root(grant):
                yield Fact(who, "", f"{who} can no longer run {shown} as root through sudo")
            if bare and "requiretty" not in settings:
                yield Fact(who, "", f"{who} now needs a terminal to run {shown} through sudo")
            for name, value in settings.items():
                if name not in _NO_MATTER:
                    said = f"sudo's setting {name} has changed for {who}"
                    yield Fact(
                        who,
                        said * (not _HARMLESS.match(name)),
                        said * (name != "mail_badpass"),
                        value,
                    )


def may_run(view: View, user: str, command: str) -> bool:
    """As root, without a password or a terminal."""
    if user not in view.credentials:
        return False
    found = _abilities(view.once(SudoPolicy), user, _names(view, user), {view.real(command)})
    said = "\n".join(fact.lost for fact in found)
    return all(way in said for way in ("as root", "without a password", "needs a terminal"))


def facts(view: View, commands: Set[str]) -> set[Fact]:
    policy = view.once(SudoPolicy)
    return {
        fact
        for who, names in _everyone(view).items()
        for fact in _abilities(policy, who, names, commands)
    }
