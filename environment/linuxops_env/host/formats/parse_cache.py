"""Sharing the parse of a text among all the hosts that have that text."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Final, TypeVar

_LONGEST_USUAL_FILE: Final = 2**15
_Parsed = TypeVar("_Parsed")
_Text = TypeVar("_Text", str, bytes)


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


def file_cache(count: int) -> Callable[[Callable[[_Text], _Parsed]], Callable[[_Text], _Parsed]]:
    """As `parse_cache`, for a file that is read again and again: the last long one is kept too."""

    def decorate(parse: Callable[[_Text], _Parsed]) -> Callable[[_Text], _Parsed]:
        short, long = lru_cache(maxsize=count)(parse), lru_cache(maxsize=1)(parse)
        return lambda text: short(text) if len(text) <= _LONGEST_USUAL_FILE else long(text)

    return decorate
