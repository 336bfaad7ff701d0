"""ssh's keywords, and the values that each takes."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Final

from linuxops_env.host.formats import sshd_keywords
from linuxops_env.host.formats.sshd_keywords import Keyword
from linuxops_env.host.sim.kernel.network import parse_port
from linuxops_env.host.sim.services.ssh import values
from linuxops_env.host.sim.services.ssh.config_syntax import Line
from linuxops_env.host.sim.services.ssh.values import BadValueError

ALIASES: Final = {
    **sshd_keywords.ALIASES,
    "hostbasedkeytypes": "hostbasedacceptedalgorithms",
    "identityfile2": "identityfile",
    "protocolkeepalives": "serveraliveinterval",
    "setuptimeout": "connecttimeout",
}
IGNORED: Final = (
    "protocol", "cipher", "fallbacktorsh", "globalknownhostsfile2", "rhostsauthentication",
    "userknownhostsfile2", "useroaming", "usersh", "useprivilegedport",
)  # fmt: skip
REMOVED: Final = (
    "afstokenpassing", "compressionlevel", "kerberosauthentication", "kerberostgtpassing",
    "rhostsrsaauthentication", "rsaauthentication",
)  # fmt: skip
# Each line of these kinds adds to the earlier ones. For the rest, the first line wins.
ADDING_KINDS: Final = ("forward", "names", "path")
_SYNONYMS: Final = {"true": "yes", "false": "no", "off": "no"}
_ENDPOINT: Final = re.compile(r"(?:\[([^]]*+)\]:|([^:]*+):)?([0-9]{1,5})")
_CLIENT_WORDS: Final = {"mac spec": "MAC spec", "Invalid environment.": "Invalid SetEnv."}


@cache
def keywords() -> Mapping[str, Keyword]:
    text = resources.files(__package__).joinpath("client_keywords.txt").read_text()
    rows = ([*line.split(" ", 2), ""] for line in text.splitlines() if not line.startswith("#"))
    usual = sshd_keywords.keywords()
    return {
        name.lower(): Keyword(name, True, kind, usual[name].default if default == "*" else default)
        for name, kind, default, *_ in rows
    }


def word_count(keyword: Keyword) -> int | None:
    """How many words the value may have, unless that is open."""
    if keyword.kind in ("forward", "agent"):
        return 1 if keyword.name == "dynamicforward" else 2
    return None if keyword.kind in values.SEVERAL_WORDS else 1


def _endpoint(text: str, needs_host: bool) -> str:
    if "/" in text:
        return text
    match = _ENDPOINT.fullmatch(text)
    host = match and (match[1] if match[2] is None else match[2])
    if match is None or int(match[3]) > 65535 or (needs_host and not host):
        raise BadValueError("Bad forwarding specification.")
    return match[3] if host is None else f"[{host}]:{match[3]}"


def _forward(keyword: Keyword, words: list[str]) -> str:
    if keyword.name == "localforward" and not words[1:]:
        raise BadValueError("Missing target argument.")
    ends = [_endpoint(word, bool(at)) for at, word in enumerate(words[:2])]
    return " ".join([*ends, "[socks]:0"][:2] if keyword.name == "remoteforward" else ends)


def _switch_or_time(keyword: Keyword, word: str) -> str:
    choices = {"agent": ("yes", "no", "ask", "confirm"), "persistence": ("yes", "no")}
    if (plain := _SYNONYMS.get(word, word)) in choices.get(keyword.kind, ("none",)):
        return plain
    if (seconds := values.parse_time(word)) is None:
        problems = {"agent": "unsupported option", "persistence": "Bad ControlPersist argument."}
        raise BadValueError(problems.get(keyword.kind, "invalid time value."))
    return str(seconds)


def parse_values(keyword: Keyword, line: Line, words: list[str]) -> tuple[str, ...]:
    kind, _, others = keyword.kind.partition(":")
    if kind in ("flag", "state"):
        if words[0].lower() not in ("yes", "no", "true", "false", *filter(None, others.split(","))):
            raise BadValueError(f'unsupported option "{words[0]}".')
        return (_SYNONYMS.get(words[0].lower(), words[0].lower()),)
    if kind == "forward":
        return (_forward(keyword, words),)
    if kind in ("agent", "persistence", "timeout"):
        return (" ".join(_switch_or_time(keyword, word) for word in words[:2]),)
    if kind == "port" and parse_port(words[0]) is None:
        raise BadValueError(f"Bad port '{words[0]}'.")
    try:
        return values.parse_values(keyword, line, words)
    except BadValueError as error:
        message = str(error).replace(f"{line.keyword} integer", "integer")
        for theirs, ours in _CLIENT_WORDS.items():
            message = message.replace(theirs, ours)
        raise BadValueError(message, error.detail) from None


def shown(keyword: Keyword, value: str) -> str:
    if keyword.name == "tunnel":
        return {"yes": "point-to-point", "true": "point-to-point", "no": "false"}.get(value, value)
    if keyword.kind.startswith(("state", "agent")):
        return {"yes": "true", "no": "false"}.get(value, value)
    return "SILENT" if value == "QUIET" and keyword.kind == "level" else value
