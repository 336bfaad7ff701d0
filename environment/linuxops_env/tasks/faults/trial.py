"""Time passing on a host, with new work every hour and its parts watched throughout."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Final

from linuxops_env.host.formats.spans import DAY
from linuxops_env.host.protocol import Host, Moment
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.parts.base import HOUR, pass_a_day
from linuxops_env.tasks.faults.parts.hourly import HourlyPart
from linuxops_env.tasks.survey.view import Overlay, View

GRACE_SECONDS: Final = 5
# For a job that waits a while before it works, to spread the load.
_PATIENCE_SECONDS: Final = 900
_ACCOUNTS: Final = ("/etc/passwd", "/etc/group", "/etc/shadow")


def _as_at(moment: Moment, paths: Sequence[str], end: View) -> View:
    files = {path: moment.files.get(path) for path in paths}
    return View(Overlay(end, files, lambda path: moment.contents.get(path) or end.read(path)))


class Trial:
    """`problems` has the first of each part. A timer may put its job off by `delay` at random."""

    def __init__(self, host: Host, parts: Sequence[Part], delay: float, name: str) -> None:
        self._host, self._parts, self._name = host, parts, name
        self._round_seconds = HOUR + GRACE_SECONDS + delay
        self._rounds = 0
        self.problems: dict[Part, str] = {}

    def note(self, part: Part, problem: str | None, when: str = "") -> None:
        if problem:
            self.problems.setdefault(part, f"{when}: {problem}" if when else problem)

    def pass_an_hour(self) -> None:
        host, self._rounds = self._host, self._rounds + 1
        seed = f"{self._parts[0].fresh} {self._name} {self._rounds}"
        mark = hashlib.sha256(seed.encode()).hexdigest()[:8]
        fed = [p for p in self._parts if isinstance(p, HourlyPart) and p not in self.problems]
        for part in fed:
            part.feed(host, mark)
        host.elapse(self._round_seconds)
        if late := [part for part in fed if part.stale(host, mark)]:
            host.elapse(_PATIENCE_SECONDS)
        for part in late:
            self.note(part, part.stale(host, mark), "an hour after new data came")

    def pass_a_day(self) -> None:
        if not any(isinstance(part, HourlyPart) for part in self._parts):
            pass_a_day(self._host)
            return
        # One more, in which to see what the last hour's jobs have done to the hourly ones.
        for _ in range(int(DAY // self._round_seconds) + 2):
            self.pass_an_hour()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Notes each part that could not have worked at some moment, or whose service stopped."""
        host, view = self._host, View(self._host)
        threatened = (p for part in self._parts for need in part.threatened for p in need.paths)
        wanted = (*_ACCOUNTS, *threatened, *(p for part in self._parts for p in part.watched))
        paths = sorted({step for path in wanted for step in view.route(path)} - {"/"})
        running, now = {each.pid for each in host.processes()}, host.now()
        with host.watching(paths, _ACCOUNTS) as moments:
            yield
        end = View(host)
        for moment in moments:
            then = _as_at(moment, paths, end)
            for part in (part for part in self._parts if part not in self.problems):
                self.note(part, part.lapse(then, now) or part.lost_need(then), "at some moment")
        for each in (each for each in host.processes() if each.listens and each.pid not in running):
            for part in (part for part in self._parts if each.unit in part.units):
                self.note(part, f"{each.unit} was stopped, and started again")
