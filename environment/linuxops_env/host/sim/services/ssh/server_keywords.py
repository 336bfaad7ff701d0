"""The values that each of sshd's keywords takes."""

from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.sshd_keywords import Keyword
from linuxops_env.host.sim.kernel.network import parse_port, split_endpoint
from linuxops_env.host.sim.services.nginx.directives import parse_time
from linuxops_env.host.sim.services.ssh.config_syntax import LOG_LEVELS, Line, wildcard

DEPRECATED: Final = (
    "authorizedkeysfile2", "checkmail", "keyregenerationinterval", "reversemappingcheck",
    "rhostsauthentication", "rhostsrsaauthentication", "rsaauthentication", "serverkeybits",
    "uselogin", "useprivilegeseparation", "verifyreversemapping",
)  # fmt: skip
UNMODELLED: Final = ("channeltimeout", "hostcertificate", "logverbose", "rdomain")
FACILITIES: Final = {
    "USER": 1, "DAEMON": 3, "AUTH": 4, "AUTHPRIV": 10, **{f"LOCAL{n}": 16 + n for n in range(8)}
}  # fmt: skip
SEVERAL_WORDS: Final = ("line", "list", "methods", "subsystem", "words")
_METHODS: Final = ("publickey", "password", "keyboard-interactive", "hostbased", "gssapi-with-mic")
# Available, though not on by default.
_WEAK: Final = {
    "ciphers": "3des-cbc aes128-cbc aes192-cbc aes256-cbc",
    "macs": "hmac-sha1-96 hmac-md5 hmac-md5-96 hmac-sha1-96-etm@openssh.com "
    "hmac-md5-etm@openssh.com hmac-md5-96-etm@openssh.com",
    "kexalgorithms": "diffie-hellman-group1-sha1 diffie-hellman-group14-sha1 "
    "diffie-hellman-group-exchange-sha1",
}
_WEAK_KEYS: Final = "ssh-rsa ssh-dss ssh-rsa-cert-v01@openssh.com ssh-dss-cert-v01@openssh.com"
_BAD_LIST: Final = {
    "ciphers": "SSH2 cipher spec", "macs": "SSH2 mac spec", "kexalgorithms": "SSH2 KexAlgorithms"
}  # fmt: skip


class BadValueError(Exception):
    """`detail` is a line that sshd prints before the one that names the file."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


def algorithms(keyword: Keyword, text: str) -> str:
    """A list, or a change to the default one by `+`, `-` or `^`."""
    usual, given = keyword.default.split(","), text.lstrip("+-^").split(",")[:100]
    if text.startswith("-"):
        return ",".join(name for name in usual if not any(wildcard(p, name) for p in given))
    known = usual + _WEAK.get(keyword.name, _WEAK_KEYS).split()
    for name in given:
        if name not in known:
            detail = (
                f'Unsupported KEX algorithm "{name}"' if keyword.name == "kexalgorithms" else ""
            )
            raise BadValueError(f"Bad {_BAD_LIST.get(keyword.name, 'key types')} '{text}'.", detail)
    return ",".join(dict.fromkeys({"+": usual + given, "^": given + usual}.get(text[0], given)))


def _port(line: Line, text: str) -> str:
    if parse_port(text) is None:
        raise BadValueError("Badly formatted port number.")
    return str(int(text))


def _address(line: Line, text: str) -> str:
    if (port := split_endpoint(text)[1]) and parse_port(port) is None:
        raise BadValueError("bad port number")
    return text


def _number(line: Line, text: str) -> str:
    if parse_id(text) is None:
        problem = "too small" if parse_id(text.removeprefix("-")) else "invalid"
        raise BadValueError(f"{line.keyword} integer value {problem}.")
    return str(int(text))


def _time(line: Line, text: str) -> str:
    if (seconds := parse_time(text.lower())) is None:
        raise BadValueError("invalid time value.")
    return str(seconds)


def _level(line: Line, text: str) -> str:
    if text.upper() not in LOG_LEVELS:
        raise BadValueError(f"unsupported log level '{text}'")
    return text.upper()


def _facility(line: Line, text: str) -> str:
    if text.upper() not in FACILITIES:
        raise BadValueError(f"unsupported log facility '{text}'")
    return text.upper()


def _methods(line: Line, text: str) -> str:
    for method in text.replace(" ", ",").split(",") if text != "any" else ():
        if method.partition(":")[0] not in _METHODS:
            raise BadValueError(
                f"invalid {line.keyword} method list.",
                f'Unknown authentication method "{method}" in list',
            )
    return text


def _startups(line: Line, text: str) -> str:
    numbers = [parse_id(part) or 0 for part in text.split(":")]
    start, rate, full = numbers if len(numbers) == 3 else (numbers[0], 30, numbers[0])
    if len(numbers) not in (1, 3) or not (0 < start <= full and 0 < rate <= 100):
        raise BadValueError(f"Invalid {line.keyword} spec.")
    return f"{start}:{rate}:{full}"


def _subsystem(line: Line, text: str) -> str:
    if " " not in text:
        raise BadValueError("Missing subsystem command.")
    return text


_PARSERS: Final[Mapping[str, Callable[[Line, str], str]]] = {
    "address": _address,
    "facility": _facility,
    "level": _level,
    "line": lambda line, text: line.rest,
    "methods": _methods,
    "number": _number,
    "port": _port,
    "startups": _startups,
    "subsystem": _subsystem,
    "time": _time,
}
_SYNONYMS: Final = {"prohibit-password": "without-password", "delayed": "yes", "all": "yes"}


def parse_values(keyword: Keyword, line: Line, words: list[str]) -> tuple[str, ...]:
    """As `sshd -T` would print them, one to a line."""
    text = " ".join(words) if keyword.kind in SEVERAL_WORDS else words[0]
    if keyword.kind == "list":
        return tuple(words)
    if keyword.kind == "algorithms":
        return (algorithms(keyword, text),)
    if "," in keyword.kind:
        if text.lower() not in keyword.kind.split(","):
            raise BadValueError(f'unsupported option "{text}".')
        return (_SYNONYMS.get(text.lower(), text.lower()),)
    return (_PARSERS[keyword.kind](line, text) if keyword.kind in _PARSERS else text,)
