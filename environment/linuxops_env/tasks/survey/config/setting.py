"""The form in which every kind of settings is compared."""

from collections.abc import Iterable
from typing import NamedTuple


class Setting(NamedTuple):
    """`sources` are the files that it comes from. With `may_add`, a new one harms nothing."""

    value: object
    sources: Iterable[str] = ()
    may_add: bool = False


# By subject: a phrase such as "the rotation of /var/log/syslog".
Settings = dict[str, Setting]


def meaningful_lines(text: str) -> list[str]:
    # No daemon ends a line at a form feed or the like, as `splitlines` does.
    lines = (" ".join(line.split()) for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("#")]
