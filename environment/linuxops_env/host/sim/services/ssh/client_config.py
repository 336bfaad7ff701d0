"""The client's settings for one host, from `-o`, ~/.ssh/config and /etc/ssh/ssh_config."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.network.config_files import MAX_INCLUDE_DEPTH, expand_glob
from linuxops_env.host.sim.services.ssh import client_keywords as table
from linuxops_env.host.sim.services.ssh.authorized_keys import is_secure
from linuxops_env.host.sim.services.ssh.config_syntax import (
    FatalError,
    Line,
    in_list,
    lines,
    printable,
    with_tokens,
)
from linuxops_env.host.sim.services.ssh.values import BadValueError

# These are checked and shown, and a connection that would act on one is refused.
_UNMODELLED: Final = """
bindaddress bindinterface canonicaldomains certificatefile dynamicforward fingerprinthash
hostbasedauthentication knownhostscommand localcommand localforward pkcs11provider proxycommand
proxyjump remoteforward requiredrsasize revokedhostkeys tunnel
"""
_USUAL_KEYS: Final = ("rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk", "xmss", "dsa")
_PROXIES: Final = {"proxycommand": "proxyjump", "proxyjump": "proxycommand"}


class ClientConfig:
    """The first value given for a keyword wins."""

    def __init__(self, process: Process, user: User, alias: str) -> None:
        self._process, self.local_user, self.alias = process, user, alias
        self._values: dict[str, list[str]] = {}

    def __getitem__(self, name: str) -> str:
        return self._values[name][0] if name in self._values else table.keywords()[name].default

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    @property
    def host(self) -> str:
        return with_tokens(self["hostname"], {"h": self.alias}).lower()

    @property
    def user(self) -> str:
        return self["user"] or self.local_user.name

    def path(self, text: str) -> str:
        home = self.local_user.home
        tokens = {
            "d": home,
            "h": self.host,
            "n": self.alias,
            "p": self["port"],
            "r": self.user,
            "u": self.local_user.name,
        }
        return with_tokens(f"%d{text[1:]}" if text.startswith("~/") else text, tokens)

    def refuse_unmodelled(self) -> None:
        for name in _UNMODELLED.split():
            if self[name] != table.keywords()[name].default and not (
                name in _PROXIES and self[name] == "none"
            ):
                self._process.unsupported(f"the option {name}")
        if self["requesttty"] == "force":
            self._process.unsupported("a terminal")
        for name in ("hostkeyalgorithms", "pubkeyacceptedalgorithms"):
            if not set(self[name].split(",")) >= set(table.keywords()[name].default.split(",")):
                self._process.unsupported(f"taking algorithms out of {name}")

    def listing(self, identities: Sequence[str]) -> Iterator[str]:
        """The lines of `ssh -G`. `identities` are those of `-i`."""
        known_hosts = " ".join(map(self.path, self["userknownhostsfile"].split()))
        keys = [*identities, *self.all("identityfile")]
        settled = {
            "user": [self.user],
            "hostname": [self.host],
            "identityfile": keys or [f"~/.ssh/id_{kind}" for kind in _USUAL_KEYS],
            "userknownhostsfile": [known_hosts],
            **{
                name: [self.path(value) for value in self.all(name) if value != "none"]
                for name in ("controlpath", "identityagent", "remotecommand")
            },
            **{name: [] for name in _PROXIES if self[name] == "none"},
        }
        if not self.all("updatehostkeys") and (
            self.all("userknownhostsfile") or self["verifyhostkeydns"] != "no"
        ):
            settled["updatehostkeys"] = ["no"]
        if not self.all("serveraliveinterval") and self["batchmode"] == "yes":
            settled["serveraliveinterval"] = ["300"]
        yield f"host {self.alias}"
        for name, keyword in table.keywords().items():
            for value in filter(None, settled.get(name, self.all(name) or [keyword.default])):
                yield f"{keyword.name} {table.shown(keyword, value)}"

    def load(self, overrides: Sequence[str], chosen_file: str | None) -> None:
        for line in lines(self._process.machine.budget, "\n".join(overrides)):
            if problem := self._take("command-line", line._replace(number=0), True):
                raise FatalError(problem)
        if chosen_file is None:
            self._read_own(f"{self.local_user.home}/.ssh/config")
            self._read("/etc/ssh/ssh_config", "/etc/ssh", 0)
        elif chosen_file != "none":
            try:
                self._process.files.read(chosen_file, 0, 1)
            except OSError as error:
                raise FatalError(
                    f"Can't open user config file {chosen_file}: {error.strerror}"
                ) from None
            self._read(chosen_file, f"{self.local_user.home}/.ssh", 0)
        for key in re.findall("%(.)", self["hostname"]):
            if key not in "%h":
                raise FatalError(
                    f"vdollar_percent_expand: unknown key %{key}\r\npercent_expand: failed"
                )

    def _read_own(self, path: str) -> None:
        inode = self._process.files.find(path)
        if inode and not is_secure(self._process.machine.accounts, inode, self.local_user):
            raise FatalError(f"Bad owner or permissions on {path}")
        self._read(path, path.rpartition("/")[0], 0)

    def _read(self, path: str, base: str, depth: int) -> None:
        files, budget = self._process.files, self._process.machine.budget
        if depth > MAX_INCLUDE_DEPTH:
            raise FatalError("Too many recursive configuration includes")
        try:
            text = files.read_text(path)
        except OSError:
            return
        applies, mistakes = True, 0
        for line in lines(budget, text):
            name, words, problem = line.keyword.lower(), line.words or [], None
            if name == "host" and words:
                applies = in_list(budget, ",".join(w for w in words if "," not in w), self.alias)
            elif name == "match" and words:
                try:
                    applies = self._matches(words)
                except BadValueError as error:
                    problem = f"{error}\r\n{path} line {line.number}: Bad Match condition"
            elif name == "include" and words:
                for word in map(self.path, words if applies else ()):
                    for found in expand_glob(files, word if word[:1] == "/" else f"{base}/{word}"):
                        self._read(found, base, depth + 1)
            else:
                problem = self._take(path, line, applies)
            if problem:
                self._process.write(f"{problem}\r\n", 2)
                mistakes += 1
        if mistakes:
            raise FatalError(f"{path}: terminating, {mistakes} bad configuration options")

    def _matches(self, words: list[str]) -> bool:
        facts = {
            "host": self.host, "originalhost": self.alias, "user": self.user,
            "localuser": self.local_user.name,
        }  # fmt: skip
        pending, result = words[::-1], True
        while pending:
            word = pending.pop()
            name, equals, value = word.removeprefix("!").partition("=")
            if name.lower() in ("canonical", "final"):
                self._process.unsupported(f"Match {name}")
            if name.lower() != "all" and not equals:
                if not pending:
                    raise BadValueError(f"Missing Match criteria for {name}")
                value = pending.pop()
            if name.lower() == "exec":
                holds = (
                    result and not self._process.capture(["/bin/sh", "-c", self.path(value)]).status
                )
            elif name.lower() in facts:
                holds = in_list(self._process.machine.budget, value, facts[name.lower()])
            elif not (holds := name.lower() == "all"):
                raise BadValueError(f"Unsupported Match attribute {name}")
            result = result and holds != word.startswith("!")
        return result

    def _take(self, path: str, line: Line, applies: bool) -> str | None:
        """Gives the line's mistake, if it has one."""
        given, words, place = line.keyword.lower(), line.words, f"{path} line {line.number}"
        name = table.ALIASES.get(given, given)
        if not line.rest:
            return f'{place}: no argument after keyword "{printable(given)}"'
        if not words:
            return f"{place}: {'invalid quotes' if words is None else 'Missing argument.'}"
        if (keyword := table.keywords().get(name)) is None:
            if name in table.REMOVED:
                self._process.write(f'{place}: Unsupported option "{name}"\r\n', 2)
            elif name not in table.IGNORED and not in_list(
                self._process.machine.budget, self["ignoreunknown"].lower(), name
            ):
                return f"{path}: line {line.number}: Bad configuration option: {printable(name)}"
            return None
        try:
            values = table.parse_values(keyword, line, words)
        except BadValueError as error:
            return f"{error.detail}\r\n" * bool(error.detail) + f"{place}: {error}"
        if len(words) > (table.word_count(keyword) or len(words)):
            return f"{place}: keyword {given} extra arguments at end of line"
        first = name not in self._values and _PROXIES.get(name) not in self._values
        if applies and (first or keyword.kind in table.ADDING_KINDS):
            self._values.setdefault(name, []).extend(values)
        for word in words if applies and name == "sendenv" else ():
            if word.startswith("-"):
                budget, names = self._process.machine.budget, self._values[name]
                names[:] = [n for n in names if n != word and not in_list(budget, word[1:], n)]
        return None
