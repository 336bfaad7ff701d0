"""sshd's keywords, with the kind of value and the default of each."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Final, NamedTuple

ALIASES: Final = {
    "challengeresponseauthentication": "kbdinteractiveauthentication",
    "skeyauthentication": "kbdinteractiveauthentication",
    "dsaauthentication": "pubkeyauthentication",
    "hostbasedacceptedkeytypes": "hostbasedacceptedalgorithms",
    "pubkeyacceptedkeytypes": "pubkeyacceptedalgorithms",
    "keepalive": "tcpkeepalive",
}
# Each line of these kinds adds to the earlier ones. For the rest, the first line wins.
ADDING_KINDS: Final = ("address", "list", "names", "path", "port", "subsystem")


class Keyword(NamedTuple):
    name: str
    in_match: bool
    kind: str
    default: str


@cache
def keywords() -> Mapping[str, Keyword]:
    text = resources.files(__package__).joinpath("sshd_keywords.txt").read_text()
    rows = ([*line.split(" ", 3), ""] for line in text.splitlines() if not line.startswith("#"))
    table = {row[0]: Keyword(row[0], row[1] == "match", row[2], row[3]) for row in rows}
    return table | {"debianbanner": Keyword("debianbanner", False, "yes,no", "")}
