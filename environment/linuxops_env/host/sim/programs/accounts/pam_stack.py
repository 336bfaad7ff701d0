"""/etc/pam.d. Debian's own stacks are modelled, with or without a few modules."""

import re
from collections.abc import Callable
from functools import cache
from typing import Final, NamedTuple

from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.kernel.stock_files import stock_files

DIRECTORY: Final = "/etc/pam.d"
_MAX_BYTES: Final = 2**14
_MAX_FILES: Final = 24
# Modules whose presence is asked about, and those that change nothing without a terminal.
_FREE: Final = frozenset(
    f"pam_{name}.so" for name in ("limits", "motd", "mail", "keyinit", "loginuid", "lastlog")
)
_STAGES: Final = ("auth", "account", "password", "session")


class Rule(NamedTuple):
    stage: str
    control: str
    module: str
    arguments: tuple[str, ...] = ()


@file_cache(128)
def _parse(content: bytes) -> tuple[Rule, ...]:
    rules = []
    for line in decode(content).split("\n"):
        words = re.findall(r"\[[^\]]*\]?|\S+", line.partition("#")[0])
        if words[:1] == ["@include"]:
            rules.append(Rule("", "include", "".join(words[1:2])))
        elif words:
            stage, control, module, *arguments = words + [""] * (3 - len(words))
            rules.append(Rule(stage.lstrip("-"), control, module, tuple(arguments)))
    return tuple(rules)


def _expand(read: Callable[[str], bytes | None], service: str, stage: str) -> list[Rule]:
    """A service with no rules for a stage takes those of `other`."""
    found: list[Rule] = []
    for name in (service, "other"):
        pending, opened = list(_parse(read(name) or b""))[::-1], 0
        while pending:
            rule = pending.pop()
            if rule.stage != stage and rule.stage in _STAGES:
                continue
            opened += rule.control == "include"
            content = read(rule.module) if rule.control == "include" else None
            if content is None or opened > _MAX_FILES:
                found.append(rule)
            else:
                pending += _parse(content)[::-1]
        if found:
            break
    return found


def _deciding(rules: list[Rule]) -> list[Rule]:
    """Without the free modules, unless one of them is where a jump would pass over it."""
    return [
        rule
        for before, rule in zip([Rule("", "", ""), *rules], rules, strict=False)
        if not (rule.stage == "session" and rule.module in _FREE)
        or rule.control not in ("required", "optional")
        or "=1" in before.control
    ]


@cache
def _stock(service: str, stage: str) -> list[Rule]:
    texts = {file.path: file.text.encode() for file in stock_files(__package__, "pam.txt")}
    return _deciding(_expand(lambda name: texts.get(f"{DIRECTORY}/{name}", b""), service, stage))


class Stack(NamedTuple):
    modules: frozenset[str]
    is_modelled: bool


def read_stack(machine: Machine, service: str, stage: str) -> Stack:
    def read(name: str) -> bytes | None:
        path = name if name.startswith("/") else f"{DIRECTORY}/{name}"
        inode = machine.files.find(path)
        machine.budget.spend(3 + (min(inode.size, _MAX_BYTES) >> 6 if inode else 0))
        return machine.settings_in(path, inode, _MAX_BYTES) if inode else None

    rules = _expand(read, service, stage)
    modules = frozenset(rule.module for rule in rules)
    return Stack(modules, _deciding(rules) == _stock(service, stage))
