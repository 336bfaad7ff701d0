"""The directives in force for a set of logs, and the value that each directive takes."""

import re
from dataclasses import dataclass, field
from typing import Final

from linuxops_env.host.formats.accounts import Accounts

PERIODS: Final = ("hourly", "daily", "weekly", "monthly", "yearly")
SCRIPTS: Final = ("prerotate", "postrotate", "firstaction", "lastaction", "preremove")
SWITCHES: Final = (
    "compress", "delaycompress", "copy", "copytruncate", "missingok", "ifempty", "sharedscripts",
    "dateext", "dateyesterday", "datehourago", "shred", "allowhardlink", "ignoreduplicates",
    "mailfirst", "maillast", "renamecopy",
)  # fmt: skip
# What each is called when it lacks its value, and when the value is wrong.
NUMBERS: Final = {
    "rotate": ("rotate count", "rotation count"),
    "start": ("start count", "start count"),
    "maxage": ("maxage count", "maximum age"),
    "minage": ("minage count", "minimum age"),
    "shredcycles": ("shred cycles", "shred cycles"),
}
SIZES: Final = ("size", "minsize", "maxsize")
EXTENSIONS: Final = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst", "zip": ".zip"}
_INTEGER: Final = re.compile(r"[+-]?(0[xX][0-9a-fA-F]{1,15}|0[0-7]{0,18}|[1-9][0-9]{0,17})")


class BadDirectiveError(Exception):
    pass


@dataclass
class Block:
    """`settings` has each directive that is on, with its argument or script."""

    pattern: str
    settings: dict[str, str]
    logs: list[str] = field(default_factory=list)

    def number(self, key: str, default: int = 0) -> int:
        return int(self.settings.get(key, default))


def leading_integer(text: str) -> tuple[int, bool]:
    """As strtol reads it in any base, and whether that was all of the text."""
    if (match := _INTEGER.match(text)) is None:
        return 0, not text
    base = 16 if match[1][1:2] in ("x", "X") else 8 if match[1][0] == "0" else 10
    return int(match[0], base), match.end() == len(text)


def parse_size(text: str) -> int:
    digits, unit = (text, "") if text[-1:].isdigit() else (text[:-1], text[-1:])
    shift = {"": 0, "k": 10, "K": 10, "M": 20, "G": 30}.get(unit)
    if shift is None:
        raise BadDirectiveError(f"unknown unit '{unit}'")
    number, whole = leading_integer(digits)
    if not whole or number < 0:
        raise BadDirectiveError(f"bad size '{digits}'")
    return number << shift


def split_ownership(value: str) -> tuple[int | None, list[str]]:
    """The mode of `create`, and then its user and group. Each may be left out."""
    mode = re.match(r"\s*+([0-7]{1,6})", value)
    return (
        (int(mode[1], 8) & 0o7777, value[mode.end() :].split()) if mode else (None, value.split())
    )


def check_ownership(accounts: Accounts, key: str, value: str) -> None:
    names = value.split() if key == "su" else split_ownership(value)[1]
    if len(names) > 2:
        raise BadDirectiveError(f"extra arguments for {key}")
    if names and accounts.uid(names[0]) is None:
        raise BadDirectiveError(f"unknown user '{names[0]}'")
    if names[1:] and accounts.gid(names[1]) is None:
        raise BadDirectiveError(f"unknown group '{names[1]}'")
    if key == "su" and len(names) < 2:
        raise BadDirectiveError(f"no {'group' if names else 'user'} for su")
