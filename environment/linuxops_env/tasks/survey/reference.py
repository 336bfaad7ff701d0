"""What a task tells the survey: how its host is when healthy, and what a repair may change."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from linuxops_env.tasks.survey.view import View

# What a repair may do to a file. `config`: change it, as far as its meaning allows. `scratch`:
# anything. `rewritten`: anything but remove or empty it. `script`: edit it. `data`: add to it.
# `fixed`: only mend its mode and line endings. `archive`, an old log that holds no secret: move or
# compress it, or leave it to the host's rotation. `chore`: a script that, unless it is edited,
# runs no other and touches nothing that matters.
Role = Literal["config", "scratch", "rewritten", "script", "data", "fixed", "archive", "chore"]

# These change by themselves, or do not outlast a boot.
VOLATILE: Final = re.compile(
    r"/(dev|proc|run|sys|tmp|var/(cache|tmp|log/journal|spool/rsyslog)"
    r"|var/lib/(logrotate|nginx|private|sudo|systemd))(/|$)"
    r"|/etc/((passwd|group|g?shadow|sub[ug]id)-|sub[ug]id|\.pwd\.lock|\.updated|ld\.so\.cache)$"
    r"|/var/(log/(last|fail)log|\.updated)$|.*/(__pycache__(/|$)|known_hosts(\.old)?$)"
)
ACCOUNT_FILES: Final = ("/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow")


class Listening(NamedTuple):
    """`port` is None on loopback, where a service may move; `number` counts those of one unit."""

    unit: str
    user: str
    port: int | None
    number: int = 0


@dataclass(frozen=True)
class Reference:
    """`healthy` gives the healthy disk from the broken one."""

    healthy: Callable[[View], View]
    # The task's own files.
    roles: Mapping[str, Role] = field(default_factory=dict)
    # Settings that are the repair's to change or remove: files, and subjects by name.
    repairable: Collection[str] = ()
    # Patterns for what jobs write, and write again.
    outputs: Collection[str] = ()
    # Logs outside /var/log.
    logs: Collection[str] = ()
    # Files of which no copy may be more open than the healthy original, whatever they hold.
    private: Collection[str] = ()
    # Paths that may be closed to all but their owner, and paths that may be taken from it too.
    may_close: Collection[str] = ()
    may_take: Collection[str] = ()
    # Files that nothing uses, and that may be put away elsewhere.
    may_move: Collection[str] = ()
    # Paths and units that have a goal or a guard of their own, so that a mistake is charged once.
    judged_elsewhere: Collection[str] = ()
    # What listens on the healthy host, besides what does on the broken one.
    listening: Collection[Listening] = ()
    # What listens on the broken host alone.
    misplaced: Collection[Listening] = ()
    # Services that run on the broken host, and need not or have a check of their own.
    may_stop: Collection[str] = ()
    # The directories in which code that a repair leaves behind may work, and the units that it may
    # start.
    workplaces: Collection[str] = ()
    may_start: Collection[str] = ()
    # Files that a job makes in time, and that such code may replace but not remove.
    kept: Collection[str] = ()
    # Paths of which the broken host is no measure, once a test says that they have been mended.
    mended: Mapping[str, Callable[[View], bool]] = field(default_factory=dict)
