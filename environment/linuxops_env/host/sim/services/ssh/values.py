"""The kinds of value that the keywords of sshd and ssh take."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from typing import Final

from linuxops_env.host.formats.accounts import parse_id
from linuxops_env.host.formats.sshd_keywords import Keyword
from linuxops_env.host.sim.kernel.network import parse_port, split_endpoint
from linuxops_env.host.sim.services.ssh.config_syntax import LOG_LEVELS, Line, wildcard

FACILITIES: Final = {
    "USER": 1, "DAEMON": 3, "AUTH": 4, "AUTHPRIV": 10, **{f"LOCAL{n}": 16 + n for n in range(8)}
}  # fmt: skip
SEVERAL_WORDS: Final = (
    "channels", "command", "environment", "line", "list", "methods", "names", "permits", "qos",
    "rekey", "subsystem", "words",
)  # fmt: skip
_SECONDS: Final = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LARGEST: Final = 2**31 - 1
_QUALITY: Final = re.compile(
    "af[1-4][1-3]|cs[0-7]|ef|le|lowdelay|throughput|reliability|none|[0-9]{1,3}|0x[0-9a-f]{1,2}"
)
_METHODS: Final = ("publickey", "password", "keyboard-interactive", "hostbased", "gssapi-with-mic")
_AVAILABLE: Final = {
    "ciphers": "3des-cbc aes128-cbc aes192-cbc aes256-cbc aes128-ctr aes192-ctr aes256-ctr "
    "aes128-gcm@openssh.com aes256-gcm@openssh.com chacha20-poly1305@openssh.com",
    "macs": "hmac-sha1 hmac-sha1-96 hmac-sha2-256 hmac-sha2-512 hmac-md5 hmac-md5-96 "
    "umac-64@openssh.com umac-128@openssh.com hmac-sha1-etm@openssh.com "
    "hmac-sha1-96-etm@openssh.com hmac-sha2-256-etm@openssh.com hmac-sha2-512-etm@openssh.com "
    "hmac-md5-etm@openssh.com hmac-md5-96-etm@openssh.com umac-64-etm@openssh.com "
    "umac-128-etm@openssh.com",
    "kexalgorithms": "diffie-hellman-group1-sha1 diffie-hellman-group14-sha1 "
    "diffie-hellman-group14-sha256 diffie-hellman-group16-sha512 diffie-hellman-group18-sha512 "
    "diffie-hellman-group-exchange-sha1 diffie-hellman-group-exchange-sha256 ecdh-sha2-nistp256 "
    "ecdh-sha2-nistp384 ecdh-sha2-nistp521 curve25519-sha256 curve25519-sha256@libssh.org "
    "sntrup761x25519-sha512 sntrup761x25519-sha512@openssh.com",
    "gssapikexalgorithms": "gss-gex-sha1- gss-group1-sha1- gss-group14-sha1- gss-group14-sha256- "
    "gss-group16-sha512- gss-nistp256-sha256- gss-curve25519-sha256-",
}
_KEY_TYPES: Final = " ".join(
    f"{name}{'@openssh.com' * name.startswith('sk-')} {name}-cert-v01@openssh.com"
    for name in (
        "ssh-ed25519", "sk-ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384",
        "ecdsa-sha2-nistp521", "sk-ecdsa-sha2-nistp256", "ssh-dss", "ssh-rsa", "rsa-sha2-256",
        "rsa-sha2-512",
    )
)  # fmt: skip
_BAD_LIST: Final = {
    "ciphers": "SSH2 cipher spec", "macs": "SSH2 mac spec", "kexalgorithms": "SSH2 KexAlgorithms"
}  # fmt: skip


class BadValueError(Exception):
    """`detail` is a line that sshd prints before the one that names the file."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


def parse_time(text: str) -> int | None:
    if not re.fullmatch("([0-9]{1,10}+[smhdw]?+){1,9}", text := text.lower()):
        return None
    total = sum(int(n) * _SECONDS[unit] for n, unit in re.findall("([0-9]+)([a-z]?)", text))
    return total if total <= _LARGEST else None


def is_bad_network(pattern: str) -> bool:
    """An address with a length that is too great, or that leaves bits of the address out."""
    try:
        ipaddress.ip_address(pattern.partition("/")[0])
    except ValueError:
        return False
    try:
        ipaddress.ip_network(pattern)
    except ValueError:
        return True
    return False


def available(keyword: Keyword) -> list[str]:
    """Every algorithm that the keyword may name."""
    return _AVAILABLE.get(keyword.name, _KEY_TYPES).split()


def algorithms(keyword: Keyword, text: str) -> str:
    """A list, or a change to the default one by `+`, `-` or `^`."""
    usual, given = keyword.default.split(","), text.lstrip("+-^").split(",")[:100]
    if text.startswith("-"):
        return ",".join(name for name in usual if not any(wildcard(p, name) for p in given))
    known, found = available(keyword), list[str]()
    # OpenSSH stops checking at the first empty name.
    checked = given[: given.index("")] if "" in given else given
    for name in given:
        matching = [each for each in known if wildcard(name, each)]
        if name in checked and not (name in known or (matching and keyword.name not in _BAD_LIST)):
            detail = (
                f'Unsupported KEX algorithm "{name}"' if keyword.name == "kexalgorithms" else ""
            )
            raise BadValueError(f"Bad {_BAD_LIST.get(keyword.name, 'key types')} '{text}'.", detail)
        found += matching
    return ",".join(dict.fromkeys({"+": usual + found, "^": found + usual}.get(text[:1], found)))


def _port(line: Line, text: str) -> str:
    if text != "ssh" and parse_port(text) is None:
        raise BadValueError("Badly formatted port number.")
    return "22" if text == "ssh" else str(int(text))


def _address(line: Line, text: str) -> str:
    if (port := split_endpoint(text)[1]) and parse_port(port) is None:
        raise BadValueError("bad port number")
    return text


def _number(line: Line, text: str) -> str:
    if not re.fullmatch("[+]?[0-9]{1,10}", text) or int(text) > _LARGEST:
        beyond = "too small" if text.startswith("-") else "too large"
        problem = beyond if re.fullmatch("-?[0-9]+", text) else "invalid"
        raise BadValueError(f"{line.keyword} integer value {problem}.")
    return str(int(text))


def _time(line: Line, text: str) -> str:
    if (seconds := parse_time(text)) is None:
        raise BadValueError("invalid time value.")
    return str(seconds)


def _level(line: Line, text: str) -> str:
    if text.upper() == "SILENT":
        return "QUIET"
    if text.upper() not in LOG_LEVELS:
        raise BadValueError(f"unsupported log level '{text}'")
    return text.upper().removesuffix("1")


def _facility(line: Line, text: str) -> str:
    if text.upper() not in FACILITIES:
        raise BadValueError(f"unsupported log facility '{text}'")
    return text.upper()


def _methods(line: Line, text: str) -> str:
    if text != "any" and "any" in text.split():
        raise BadValueError(f'"any" must appear alone in {line.keyword}')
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


def _digest(line: Line, text: str) -> str:
    if text.upper() not in ("MD5", "SHA1", "SHA256", "SHA384", "SHA512"):
        raise BadValueError(f'Invalid {line.keyword} algorithm "{text}".')
    return text.upper()


def _quality(line: Line, text: str) -> str:
    words = text.lower().split()[:2] or [""]
    for word in words:
        if not _QUALITY.fullmatch(word):
            raise BadValueError(f"Bad {line.keyword} value: {word}")
    return f"{words[0]} {words[-1]}"


def _rekey(line: Line, text: str) -> str:
    amount, _, time = text.partition(" ")
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)([BKMGT]?)|DEFAULT", amount.upper())
    if match is None:
        raise BadValueError(f"Bad {line.keyword} number '{amount}': Invalid argument")
    size = int(float(match[1] or 0) * 1024 ** "BKMGT".index(match[2] or "B"))
    if 0 < size < 16:
        raise BadValueError(f"{line.keyword} too small")
    return f"{size} {0 if time in ('', 'none') else _time(line, time)}"


def _mask(line: Line, text: str) -> str:
    if not re.fullmatch("0*[0-7]{1,3}", text):
        raise BadValueError(f"Invalid {line.keyword}.")
    return f"0{int(text, 8):o}"


def _permits(line: Line, text: str) -> str:
    if text in ("any", "none"):
        return text
    listens = line.keyword.lower() == "permitlisten"
    words = [f"*:{word}" if listens and ":" not in word else word for word in text.split()]
    for port in (split_endpoint(word)[1] for word in words):
        if port != "*" and parse_port(port) is None:
            raise BadValueError(f"{line.keyword} bad port number")
    return " ".join(words)


def _block_sizes(line: Line, text: str) -> str:
    match = re.fullmatch("([0-9]{1,2})(?::([0-9]{1,3}))?", text)
    if match is None or int(match[1]) > 32 or int(match[2] or 0) > 128:
        raise BadValueError(f"Invalid {line.keyword} spec.")
    return f"{int(match[1])}:{int(match[2] or 0)}"


def _command(line: Line, text: str) -> str:
    if not text.startswith("/") and text.lower() != "none":
        raise BadValueError(f"{line.keyword} must be an absolute path")
    return line.rest


def _check_word(kind: str, line: Line, word: str) -> None:
    name, equals, value = word.partition("=")
    if kind == "list" and not word:
        raise BadValueError(f"empty {line.keyword} pattern")
    if kind == "list" and any(map(is_bad_network, word.partition("@")[2].split(",")[:100])):
        raise BadValueError(f'invalid {line.keyword} pattern: "{word}"')
    if kind == "names" and (equals or not name):
        raise BadValueError("Invalid environment name.")
    if kind == "environment" and not equals:
        raise BadValueError("Invalid environment.")
    if kind == "channels" and word != "none" and parse_time(value) is None:
        raise BadValueError(f"invalid channel timeout {word}")


_PARSERS: Final[Mapping[str, Callable[[Line, str], str]]] = {
    "address": _address,
    "blocks": _block_sizes,
    "command": _command,
    "count": lambda line, text: text if text == "none" else _number(line, text),
    "digest": _digest,
    "facility": _facility,
    "mask": _mask,
    "permits": _permits,
    "qos": _quality,
    "rekey": _rekey,
    "timeout": lambda line, text: text if text == "none" else _time(line, text),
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
    if keyword.kind in ("list", "names", "environment", "channels"):
        for word in words:
            _check_word(keyword.kind, line, word)
        return (text,) if keyword.kind == "channels" else tuple(words)
    if keyword.kind == "algorithms":
        return (algorithms(keyword, text),)
    if "," in keyword.kind:
        if text.lower() not in keyword.kind.split(","):
            if keyword.name == "permittunnel":
                raise BadValueError(f"bad {line.keyword} argument {text}")
            raise BadValueError(f'unsupported option "{text}".')
        return (_SYNONYMS.get(text.lower(), text.lower()),)
    return (_PARSERS[keyword.kind](line, text) if keyword.kind in _PARSERS else text,)
