"""The client's settings for one host, from `-o`, ~/.ssh/config and /etc/ssh/ssh_config."""

from collections.abc import Sequence
from typing import Final

from linuxops_env.host.formats.accounts import User
from linuxops_env.host.sim.kernel.network import parse_port
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.network.config_files import MAX_INCLUDE_DEPTH, expand_glob
from linuxops_env.host.sim.services.ssh.authorized_keys import is_secure
from linuxops_env.host.sim.services.ssh.config_syntax import (
    LOG_LEVELS,
    FatalError,
    Line,
    in_list,
    lines,
    with_tokens,
)

_DEFAULTS: Final = {
    "batchmode": "no",
    "globalknownhostsfile": "/etc/ssh/ssh_known_hosts",
    "hashknownhosts": "no",
    "hostkeyalias": "",
    "hostname": "%h",
    "loglevel": "info",
    "nohostauthenticationforlocalhost": "no",
    "numberofpasswordprompts": "3",
    "passwordauthentication": "yes",
    "port": "22",
    "preferredauthentications": "publickey,keyboard-interactive,password",
    "pubkeyauthentication": "yes",
    "stricthostkeychecking": "ask",
    "user": "",
    "userknownhostsfile": "~/.ssh/known_hosts",
    "addressfamily": "any",
}
_LISTS: Final = ("identityfile", "sendenv", "setenv")
# There is no agent, terminal, display or delay here for these to act on.
_NO_EFFECT: Final = """
addkeystoagent challengeresponseauthentication checkhostip compression connectionattempts
connecttimeout controlmaster controlpath controlpersist forwardagent forwardx11 forwardx11trusted
gssapiauthentication gssapidelegatecredentials identitiesonly identityagent ipqos
kbdinteractiveauthentication protocol serveralivecountmax serveraliveinterval tcpkeepalive
updatehostkeys verifyhostkeydns visualhostkey
"""
_UNMODELLED: Final = """
bindaddress bindinterface canonicaldomains canonicalizehostname casignaturealgorithms
certificatefile ciphers clearallforwardings dynamicforward escapechar exitonforwardfailure
fingerprinthash forkafterauthentication gatewayports hostbasedauthentication hostkeyalgorithms
ignoreunknown kexalgorithms knownhostscommand localcommand localforward macs match
permitlocalcommand pkcs11provider proxycommand proxyjump pubkeyacceptedalgorithms
pubkeyacceptedkeytypes rekeylimit remotecommand remoteforward requesttty requiredrsasize
revokedhostkeys sessiontype stdinnull syslogfacility tunnel
"""
_SYNONYMS: Final = {"true": "yes", "false": "no", "off": "no"}
_CHOICES: Final = {
    **{name: ("yes", "no") for name, value in _DEFAULTS.items() if value in ("yes", "no")},
    "addressfamily": ("any", "inet", "inet6"),
    "loglevel": tuple(map(str.lower, LOG_LEVELS)),
    "stricthostkeychecking": ("yes", "no", "ask", "accept-new"),
}


class ClientConfig:
    """The first value given for a keyword wins."""

    def __init__(self, process: Process, user: User, alias: str) -> None:
        self._process, self.local_user, self.alias = process, user, alias
        self._values: dict[str, str] = {}
        self.lists: dict[str, list[str]] = {name: [] for name in _LISTS}

    def __getitem__(self, name: str) -> str:
        return self._values.get(name, _DEFAULTS[name])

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
            "p": self["port"],
            "r": self.user,
            "u": self.local_user.name,
        }
        return with_tokens(f"%d{text[1:]}" if text.startswith("~/") else text, tokens)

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
            name, words = line.keyword.lower(), line.words or []
            if name == "host":
                applies = in_list(budget, ",".join(words), self.alias)
            elif name == "include":
                for word in map(self.path, words if applies else ()):
                    for found in expand_glob(files, word if word[:1] == "/" else f"{base}/{word}"):
                        self._read(found, base, depth + 1)
            elif problem := self._take(path, line, applies or name == "match"):
                self._process.write(f"{problem}\r\n", 2)
                mistakes += 1
        if mistakes:
            raise FatalError(f"{path}: terminating, {mistakes} bad configuration options")

    def _take(self, path: str, line: Line, applies: bool) -> str | None:
        """Gives the line's mistake, if it has one."""
        name, words, place = line.keyword.lower(), line.words, f"{path} line {line.number}"
        if not words:
            return f'{place}: no argument after keyword "{name}"'
        value = " ".join(words)
        if name in _CHOICES:
            value = _SYNONYMS.get(value.lower(), value.lower())
            if value not in _CHOICES[name]:
                return f'{place}: unsupported option "{words[0]}".'
        if name == "port" and parse_port(value) is None:
            return f"{place}: Bad port '{value}'."
        if name in _UNMODELLED.split():
            if applies:
                self._process.unsupported(f"the option {line.keyword}")
        elif name not in (*_DEFAULTS, *_LISTS, *_NO_EFFECT.split()):
            return f"{path}: line {line.number}: Bad configuration option: {name}"
        elif applies and name in _LISTS:
            self.lists[name] += words
        elif applies:
            self._values.setdefault(name, value)
        return None
