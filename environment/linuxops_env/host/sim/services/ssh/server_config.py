"""sshd_config: reading it, and the settings that it gives for one connection."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Final, NamedTuple

from linuxops_env.host.formats.sshd_keywords import ADDING_KINDS, ALIASES, keywords
from linuxops_env.host.sim.kernel.accounts import read_accounts
from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.network import parse_port
from linuxops_env.host.sim.kernel.rereading import Rereader
from linuxops_env.host.sim.programs.network.config_files import MAX_INCLUDE_DEPTH, expand_glob
from linuxops_env.host.sim.services.ssh import values as table
from linuxops_env.host.sim.services.ssh.config_syntax import (
    FatalError,
    Line,
    in_list,
    lines,
    printable,
)

DEFAULT_PATH: Final = "/etc/ssh/sshd_config"
_CRITERIA: Final = ("user", "group", "host", "address", "localaddress", "localport", "rdomain")
_DEPRECATED: Final = (
    "authorizedkeysfile2", "checkmail", "keyregenerationinterval", "pamauthenticationviakbdint",
    "reversemappingcheck", "rhostsauthentication", "rhostsrsaauthentication", "rsaauthentication",
    "serverkeybits", "uselogin", "useprivilegeseparation", "verifyreversemapping",
)  # fmt: skip
_REMOVED: Final = ("afstokenpassing", "kerberosgetafstoken", "kerberostgtpassing")
_UNMODELLED: Final = ("hostcertificate", "logverbose", "rdomain")
_KEY_OPTIONS: Final = ("none", "touch-required", "verify-required")
_FILES: Final = (
    "authorizedprincipalsfile", "banner", "hostkey", "modulifile", "pidfile", "revokedkeys",
    "trustedusercakeys", "xauthlocation",
)  # fmt: skip
_SWITCHES: Final = {
    "publickey": "pubkeyauthentication", "password": "passwordauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
    "hostbased": "hostbasedauthentication", "gssapi-with-mic": "gssapiauthentication",
}  # fmt: skip
_USUAL_HOST_KEYS: Final = [f"/etc/ssh/ssh_host_{kind}_key" for kind in ("rsa", "ecdsa", "ed25519")]

# Each criterion of the Match lines in force, with its patterns. None outside any Match.
Conditions = tuple[tuple[str, str], ...] | None


class UnmodelledKeywordError(Exception):
    pass


class Entry(NamedTuple):
    keyword: str
    values: tuple[str, ...]
    conditions: Conditions


_REREADER: Final = Rereader[tuple[Entry, ...]]()


class Settings(dict[str, list[str]]):
    def one(self, name: str) -> str:
        return self[name][0]

    def yes(self, name: str) -> bool:
        return self[name] == ["yes"]


def groups_of(files: Files, name: str) -> list[str]:
    accounts = read_accounts(files)
    user = accounts.user_by_name.get(name)
    return [accounts.group_name(gid) for gid in accounts.credentials(user).groups] if user else []


def _gather(entries: Sequence[Entry]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, values, _ in entries:
        if name not in found or keywords()[name].kind in ADDING_KINDS:
            found.setdefault(name, []).extend(values)
    return found


@cache
def _defaults() -> Mapping[str, list[str]]:
    found = {name: [each.default] * bool(each.default) for name, each in keywords().items()}
    return found | {"hostkey": _USUAL_HOST_KEYS}


def settings(files: Files, entries: Sequence[Entry], facts: Mapping[str, str] | None) -> Settings:
    """`facts` has the connection's value for each criterion that is known."""
    budget = files.table.budget
    budget.spend(40 + 2 * len(entries))

    def holds(criterion: str, patterns: str) -> bool:
        known = facts or {}
        if criterion == "group":
            return in_list(budget, patterns, *groups_of(files, known.get("user", "")))
        return criterion in known and in_list(budget, patterns, known[criterion])

    result = Settings(_defaults())
    result.update(_gather([entry for entry in entries if not entry.conditions]))
    if facts is not None:
        inside = [entry for entry in entries if entry.conditions is not None]
        result.update(_gather([e for e in inside if all(holds(*c) for c in e.conditions or ())]))
    return result


def check_together(given: Settings, say: Callable[[str], None]) -> None:
    """The mistakes that take two keywords."""
    for name in ("AuthorizedKeysCommand", "AuthorizedPrincipalsCommand"):
        if given.one(name.lower()) != "none" and given.one(f"{name.lower()}user") == "none":
            raise FatalError(f"{name} set without {name}User")
    if given.one("authenticationmethods") == "any":
        return
    for methods in given.one("authenticationmethods").split():
        names = (method.partition(":")[0] for method in methods.split(","))
        disabled = next((name for name in names if not given.yes(_SWITCHES[name])), None)
        if disabled is None:
            return
        say(f'Disabled method "{disabled}" in AuthenticationMethods list "{methods}"')
    raise FatalError("AuthenticationMethods cannot be satisfied by enabled authentication methods")


class _Reader:
    def __init__(self, files: Files, say: Callable[[str], None]) -> None:
        self.files, self.say = files, say
        self.entries: list[Entry] = []

    def read_file(self, path: str, outer: Conditions, depth: int) -> None:
        try:
            text = "" if self.files.is_dir(path) else self.files.read_text(path)
        except OSError as error:
            raise FatalError(f"{path}: {error.strerror}", 1) from None
        self.read(path, list(lines(self.files.table.budget, text)), outer, depth)

    def read(self, path: str, found: Sequence[Line], outer: Conditions, depth: int) -> None:
        """A Match block ends with its file."""
        conditions, mistakes = outer, 0
        for line in found:
            place, words = f"{path} line {line.number}", line.words
            try:
                if not line.rest:
                    problem = f'{place}: no argument after keyword "{printable(line.keyword)}"'
                elif words is None:
                    problem = f"{place}: invalid quotes"
                elif not words:
                    raise table.BadValueError("missing argument.")
                elif line.keyword.lower() == "match":
                    conditions, problem = (*(outer or ()), *_criteria(line, words)), ""
                else:
                    problem = self._take(path, line, words, conditions, depth)
            except table.BadValueError as error:
                if error.detail:
                    self.say(error.detail)
                raise FatalError(f"{place}: {error}") from None
            if problem:
                self.say(problem)
                mistakes += 1
        if mistakes:
            raise FatalError(f"{path}: terminating, {mistakes} bad configuration options")

    def _take(
        self, path: str, line: Line, words: list[str], conditions: Conditions, depth: int
    ) -> str:
        """Gives any mistake after which sshd reads on."""
        name, place = line.keyword.lower(), f"{path} line {line.number}"
        keyword = keywords().get(ALIASES.get(name, name))
        if name == "include":
            self._include(words, conditions, depth)
        elif name in _DEPRECATED:
            self.say(f"{place}: Deprecated option {line.keyword}")
        elif name in _REMOVED:
            self.say(f"{place}: Unsupported option {line.keyword}")
        elif name in _UNMODELLED:
            raise UnmodelledKeywordError(f"the keyword {line.keyword}")
        elif keyword is None and name != "protocol":
            return (
                f"{path}: line {line.number}: Bad configuration option: {printable(line.keyword)}"
            )
        elif conditions and not (keyword and keyword.in_match):
            raise table.BadValueError(
                f"Directive '{line.keyword}' is not allowed within a Match block"
            )
        elif keyword is not None:
            values = table.parse_values(keyword, line, words)
            if words[1:] and keyword.kind not in table.SEVERAL_WORDS:
                return f"{place}: keyword {line.keyword} extra arguments at end of line"
            if name == "subsystem" and words[0] in self._subsystems():
                raise table.BadValueError(f"Subsystem '{words[0]}' already defined.")
            if name == "pubkeyauthoptions" and (odd := set(words) - set(_KEY_OPTIONS)):
                return f"{place}: unsupported {line.keyword} option {min(odd)}"
            self.entries.append(Entry(keyword.name, self._placed(name, values), conditions))
        return ""

    def _placed(self, name: str, values: tuple[str, ...]) -> tuple[str, ...]:
        """`~` is the home of whoever runs sshd, not of who logs in."""
        if name not in (*_FILES, "authorizedkeysfile") or values == ("none",):
            return values
        user = read_accounts(self.files).user_by_id.get(self.files.cred.uid)
        text = re.sub(r"(?<!\S)~(?=/)", lambda _: user.home if user else "~", values[0])
        return (text if name.startswith("authorized") else self.files.absolute(text),)

    def _subsystems(self) -> list[str]:
        self.files.table.budget.spend(len(self.entries))
        return [e.values[0].partition(" ")[0] for e in self.entries if e.keyword == "subsystem"]

    def _include(self, patterns: list[str], conditions: Conditions, depth: int) -> None:
        if depth >= MAX_INCLUDE_DEPTH:
            raise FatalError("Too many recursive configuration includes")
        for pattern in patterns:
            absolute = pattern if pattern.startswith("/") else f"/etc/ssh/{pattern}"
            for path in expand_glob(self.files, absolute):
                self.read_file(path, conditions, depth + 1)


def _criteria(line: Line, given: list[str]) -> list[tuple[str, str]]:
    words = [part for word in given for part in word.split("=", 1) if part]
    if [word.lower() for word in words] == ["all"]:
        return []
    if "all" in map(str.lower, words[::2]):
        detail = "'all' cannot be combined with other Match attributes"
        raise table.BadValueError("Bad Match condition", detail)
    if len(words) % 2:
        raise table.BadValueError("Bad Match condition", f"Missing Match criteria for {words[-1]}")
    for name, value in zip(words[::2], words[1::2], strict=True):
        patterns = value.replace("!", "").split(",")
        if name.lower() == "address" and any(map(table.is_bad_network, patterns)):
            raise FatalError(f"Invalid Match address argument '{value}' at line {line.number}")
        if name.lower() == "localport" and parse_port(value) is None:
            detail = f"Invalid LocalPort '{value}' on Match line"
            raise table.BadValueError("Bad Match condition", detail)
        if name.lower() not in _CRITERIA:
            raise table.BadValueError("Bad Match condition", f"Unsupported Match attribute {name}")
    return list(zip(map(str.lower, words[::2]), words[1::2], strict=True))


def read_config(
    files: Files, path: str, overrides: Sequence[str], say: Callable[[str], None]
) -> tuple[Entry, ...]:
    """`overrides` are the lines of `-o`. Raises FatalError or UnmodelledKeywordError."""
    return _REREADER.read(files, (path, *overrides), say, partial(_read, path, overrides))


def _read(
    path: str, overrides: Sequence[str], files: Files, say: Callable[[str], None]
) -> tuple[Entry, ...]:
    reader = _Reader(files, say)
    given = [line._replace(number=0) for line in lines(files.table.budget, "\n".join(overrides))]
    reader.read("command-line", given, None, 0)
    reader.read_file(path, None, 0)
    return tuple(reader.entries)
