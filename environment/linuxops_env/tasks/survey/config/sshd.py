"""sshd's configuration, as it applies to one account coming from one place."""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Final, NamedTuple

from linuxops_env.host.formats.sshd_keywords import ADDING_KINDS, ALIASES, keywords
from linuxops_env.tasks.survey.config.setting import Setting, Settings, meaningful_lines
from linuxops_env.tasks.survey.view import View

PLACE: Final = "/etc/ssh/"
ORIGINS: Final = ("127.0.0.1", "192.0.2.77")
_MAX_INCLUDES: Final = 200
# Their effect is compared as access.
_WHO_GETS_IN: Final = ("allowusers", "denyusers", "allowgroups", "denygroups", "authorizedkeysfile")
_SAME: Final = {"prohibit-password": "without-password"}
_CHATTIER: Final = re.compile(r"(?i)verbose|debug")


class SshdLine(NamedTuple):
    keyword: str
    words: tuple[str, ...]
    conditions: tuple[tuple[str, str], ...]


def entries(view: View) -> list[SshdLine]:
    files: list[str] = []

    def read(path: str, outer: tuple[tuple[str, str], ...]) -> Iterator[SshdLine]:
        conditions = outer
        files.append(path)
        for line in meaningful_lines(view.settings(path)):
            name, *words = re.sub(r"^(\w+) ?=", r"\1 ", line.partition(" #")[0]).split()
            name, words = name.lower(), [word.strip("\"'") for word in words]
            if name == "match":
                conditions = (*outer, *zip(map(str.lower, words[::2]), words[1::2], strict=False))
            elif name == "include":
                for each in (p for w in words for p in view.glob(w if w[:1] == "/" else PLACE + w)):
                    if len(files) < _MAX_INCLUDES:
                        yield from read(each, conditions)
            else:
                yield SshdLine(
                    ALIASES.get(name, name), tuple(_SAME.get(w, w) for w in words), conditions
                )

    return [*read(f"{PLACE}sshd_config", ())]


def matches(patterns: str, *texts: str) -> bool:
    """Some pattern of a comma-separated list matches, and none that starts with `!` does."""

    def fits(pattern: str, text: str) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(text) in ipaddress.ip_network(pattern)
        return fnmatchcase(text, pattern) or text == pattern

    hits = [p for p in patterns.split(",") if any(fits(p.removeprefix("!"), t) for t in texts)]
    return bool(hits) and not any(hit.startswith("!") for hit in hits)


def origins(view: View) -> list[str]:
    """Here, anywhere else, and each place that the configuration singles out."""
    named = []
    for keyword, words, conditions in view.once(entries):
        lists = [text for criterion, text in conditions if criterion not in ("user", "group")]
        lists += [word.partition("@")[2] for word in words if keyword.endswith("users")]
        named += [pattern.lstrip("!") for text in lists for pattern in text.split(",") if pattern]
    return [*dict.fromkeys([*ORIGINS, *named])]


def groups_of(view: View, user: str) -> list[str]:
    return [view.accounts.group_name(gid) for gid in view.credentials[user].groups]


def _gathered(found: list[SshdLine]) -> dict[str, tuple[str, ...]]:
    values: dict[str, tuple[str, ...]] = {}
    for keyword, words, _ in found:
        if keyword not in values or (
            keyword in keywords() and keywords()[keyword].kind in ADDING_KINDS
        ):
            values[keyword] = (*values.get(keyword, ()), *words)
    return values


def _general(view: View) -> dict[str, tuple[str, ...]]:
    return _gathered([entry for entry in view.once(entries) if not entry.conditions])


def _conditional(view: View) -> list[SshdLine]:
    return [entry for entry in view.once(entries) if entry.conditions]


def in_force(view: View, user: str, origin: str) -> Mapping[str, tuple[str, ...]]:
    """Without the defaults."""

    def holds(criterion: str, patterns: str) -> bool:
        if criterion == "group":
            return matches(patterns, *groups_of(view, user))
        return matches(patterns, user if criterion == "user" else origin)

    special = [e for e in view.once(_conditional) if all(holds(*each) for each in e.conditions)]
    return view.once(_general) | _gathered(special) if special else view.once(_general)


def default(keyword: str) -> tuple[str, ...]:
    return tuple(keywords()[keyword].default.split()) if keyword in keywords() else ()


def settings(view: View) -> Settings:
    general, found = view.once(_general), Settings()
    cases = [(user, origin) for user in view.credentials for origin in origins(view)]
    forces = {case: in_force(view, *case) for case in cases if view.once(_conditional)}
    for keyword in sorted({entry.keyword for entry in view.once(entries)} - {*_WHO_GETS_IN}):
        usual = general.get(keyword, default(keyword))
        special = {c: v[keyword] for c, v in forces.items() if v.get(keyword, usual) != usual}
        logs_more = keyword == "loglevel" and _CHATTIER.match("".join(usual))
        if special or (usual != default(keyword) and not logs_more):
            found[f"sshd's setting `{keyword}`"] = Setting((usual, special))
    return found
