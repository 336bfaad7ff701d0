"""The texts from which a past is drawn. A file holds sections, each under `=== FIELD | FIELD`.

`@word@` stands for a value. The texts come back ready for the `%` operator, which is the quickest.
"""

import re
from functools import cache
from importlib import resources
from typing import NamedTuple


class Section(NamedTuple):
    fields: tuple[str, ...]
    body: str


@cache
def sections(name: str) -> tuple[Section, ...]:
    text = resources.files(__package__).joinpath(f"{name}.txt").read_text("utf-8")
    text = re.sub(r"@([a-z_]+)@", r"%(\1)s", text.replace("%", "%%"))
    _, *parts = re.split(r"(?m)^=== (.*)\n", text)
    return tuple(
        Section(tuple(map(str.strip, head.split("|"))), body)
        for head, body in zip(parts[::2], parts[1::2], strict=True)
    )


@cache
def lines(name: str, traits: tuple[str, ...], *kind: str) -> tuple[str, ...]:
    """Of the sections whose first field is one of `traits`, and whose other fields are `kind`."""
    return tuple(
        line
        for fields, body in sections(name)
        if fields[0] in traits and fields[1:] == kind
        for line in body.splitlines()
    )
