"""Sharing the parse of a text among all the hosts that have that text."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

_Parsed = TypeVar("_Parsed")


def parse_cache(
    count: int, *, longest: int
) -> Callable[[Callable[[str], _Parsed]], Callable[[str], _Parsed]]:
    """For a pure function of one text, whose result nobody changes.

    An agent chooses the text, so one that is longer than `longest` is not kept.
    """

    def decorate(parse: Callable[[str], _Parsed]) -> Callable[[str], _Parsed]:
        kept = lru_cache(maxsize=count)(parse)

        @wraps(parse)
        def cached(text: str) -> _Parsed:
            return kept(text) if len(text) <= longest else parse(text)

        return cached

    return decorate
