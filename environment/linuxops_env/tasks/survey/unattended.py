"""What runs by itself on a host, and how much of it the repair has left there."""

import re
import shlex
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cached_property
from typing import Final, NamedTuple

from linuxops_env.host.formats.parse_cache import parse_cache
from linuxops_env.host.formats.unit_syntax import words
from linuxops_env.host.protocol import OversizedError
from linuxops_env.tasks.survey.comparison import Comparison
from linuxops_env.tasks.survey.config import jobs, nginx, rotation, sshd, units
from linuxops_env.tasks.survey.config.jobs import ScheduledJob
from linuxops_env.tasks.survey.reference import ACCOUNT_FILES
from linuxops_env.tasks.survey.view import View, name_of, parent_of

_WORD: Final = re.compile(r"[\w./+@-]+")
_COMMENT: Final = re.compile(r"(?m)^\s*#.*")
_MAX_PATHS: Final = 20_000
_LOCAL_PATH: Final = ("/usr/local/sbin", "/usr/local/bin")
_SYSTEMS: Final = ("/usr/bin/", "/usr/sbin/", "/usr/lib/", "/dev/", "/proc/")
# A word after one of these is run, whatever its mode.
_READ_AS_CODE: Final = re.compile(
    r"(?:(?:^|[\s;&|(/])(?:\.|source|(?:ba|da)?sh|python[\d.]*|perl|run-parts)\s+(?:-\S+\s+)*<?\s*|BASH_ENV=)[\"']?(/[\w./+@-]+)"
    r"|(?:^|[;&|(])\s*(/[\w./+@-]+)|cat\s+(/[\w./+@-]+)\s*\|\s*\S*sh\b",
    re.MULTILINE,
)
_SEARCH_PATH: Final = re.compile(r"\bPATH=[\"']?([^\s\"';]+)")
# A change to these takes effect at once or at a restart, and runs nothing.
_INERT: Final = (
    *ACCOUNT_FILES,
    nginx.PLACE,
    sshd.PLACE,
    "/etc/sudoers",
    "/etc/hosts",
    "/home/",
    "/root/",
)


class ShellLine(NamedTuple):
    """A line of shell, with the variables and directory that it starts in."""

    user: str
    text: str
    preamble: str = ""


class _Mentions(NamedTuple):
    words: Set[str]
    read_as_code: Set[str]
    searched: Set[str]


@parse_cache(256, longest=4096)
def _mentions(text: str) -> _Mentions:
    return _Mentions(
        {*_WORD.findall(text)},
        {"".join(groups) for groups in _READ_AS_CODE.findall(text)},
        {each for value in _SEARCH_PATH.findall(text) for each in value.split(":")}
        - {*_LOCAL_PATH},
    )


def _exported(pairs: Iterator[tuple[str, str]]) -> str:
    return "".join(
        f"export {name}={shlex.quote(value)}\n" for name, value in pairs if name.isidentifier()
    )


def unit_commands(view: View, unit: units.UnitSettings) -> Iterator[ShellLine]:
    preamble = f"cd {shlex.quote(unit.last('WorkingDirectory', '/').lstrip('-'))}\n"
    with suppress(ValueError):
        pairs = (
            word.partition("=")
            for line in unit.keys.get("Environment", ())
            for word, _ in words(line)
        )
        preamble += _exported((name, value) for name, _, value in pairs)
    preamble += "".join(f". {path.lstrip('-')}\n" for path in unit.words("EnvironmentFile"))
    for key, lines in unit.keys.items():
        for line in lines if key.startswith("Exec") else ():
            text = line.lstrip("-@:+!")
            as_root = {*line[: len(line) - len(text)]} & {*"+!"} or (
                key != "ExecStart" and unit.last("PermissionsStartOnly")
            )
            with suppress(ValueError):
                plain = (word.replace("%%", "%").replace("$$", "$") for word, _ in words(text))
                yield ShellLine("root" if as_root else unit.user(view), shlex.join(plain), preamble)


def job_command(job: ScheduledJob) -> ShellLine:
    return ShellLine(job.user, job.command, _exported(iter(job.environment)))


def commands(view: View) -> list[ShellLine]:
    found = [job_command(job) for job in view.once(jobs.cron)]
    for unit in view.once(units.local_units).values():
        found += unit_commands(view, unit)
    for directives, _ in view.once(rotation.rules).values():
        found += [
            ShellLine("root", directives[key]) for key in rotation.SCRIPTS if key in directives
        ]
        found += [
            ShellLine("root", directives[key]) for key in ["compresscmd"] if key in directives
        ]
    return [*dict.fromkeys(found)]


class Unattended:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._reached: dict[tuple[int, ShellLine], set[tuple[str, str]]] = {}
        self._named: dict[tuple[int, str], list[str]] = {}
        self._new_files = {
            c.path for c in comparison.changes if c.after and not c.after.is_directory
        }
        # By their names, which have no slash, and by their directories, which do.
        self._new_by_part: dict[str, list[str]] = {}
        for path in self._new_files:
            for part in (name_of(path), parent_of(path)):
                self._new_by_part.setdefault(part, []).append(path)

    @cached_property
    def is_novel(self) -> bool:
        """False where nothing can run, or run differently, that would not on the healthy host."""
        comparison = self._comparison
        paths = (change.path for change in comparison.lasting_changes())
        return comparison.touches(
            *(f"{top}/" for top in units.DIRECTORIES if top.startswith("/run"))
        ) or any(comparison.is_novel(path) for path in paths if not path.startswith(_INERT))

    def reached(self, command: ShellLine, view: View | None = None) -> set[tuple[str, str]]:
        """The local programs and scripts that a command may come to run, and as whom."""
        view = view or self._comparison.now
        if (key := (id(view), command)) not in self._reached:
            found, seen, pending = set[tuple[str, str]](), set[ShellLine](), [command]
            while pending:
                if (each := pending.pop()) not in seen:
                    seen.add(each)
                    text = _COMMENT.sub("", each.preamble + each.text)
                    if (id(view), text) not in self._named:
                        self._named[id(view), text] = [*self._programs(view, text)]
                    paths = [p for p in self._named[id(view), text] if (p, each.user) not in found]
                    found |= {(path, each.user) for path in paths}
                    pending += [
                        ShellLine(each.user, view.text(p)) for p in paths if not self.is_chore(p)
                    ]
                    pending += self._started(view, text)
            self._reached[key] = found
        return self._reached[key]

    def is_chore(self, path: str) -> bool:
        """If so, nothing is to be learnt from reading or running it."""
        return self._comparison.reference.roles.get(path) == "chore" and path not in self._new_files

    def _programs(self, view: View, text: str) -> Iterator[str]:
        mentioned, read_as_code, searched = _mentions(text)
        if sum("/" in word for word in mentioned) > _MAX_PATHS:
            raise OversizedError("a script that it runs names too many files")
        code = {*map(view.real, read_as_code)}
        paths = {view.real(word) for word in mentioned if word.startswith("/")}
        paths |= {
            view.real(f"{top}/{n}")
            for top in _LOCAL_PATH
            for n in view.names(top)
            if n in mentioned
        }
        names = {name_of(word) for word in mentioned if "/" in word and not view.stat(word)}
        # A path may be put together at run time, so the end of one is enough.
        places = {place for place in searched | code if place.startswith("/")}
        paths.update(*(self._new_by_part.get(part, ()) for part in names | places))
        for path in sorted(paths):
            info = view.info(path)
            if path.startswith(_SYSTEMS) and path not in self._new_files:
                continue
            if (path in code and not (info and info.is_directory)) or (
                info
                and info.is_file
                and (info.mode & 0o111 or path.endswith(".sh") or view.text(path)[:2] == "#!")
            ):
                yield path

    @staticmethod
    def _started(view: View, text: str) -> Iterator[ShellLine]:
        known = view.once(units.local_units) if "systemctl" in text else {}
        for word in _mentions(text).words if known else ():
            if unit := known.get(word if word.endswith(".service") else f"{word}.service"):
                yield from unit_commands(view, unit)

    @cached_property
    def new_commands(self) -> list[ShellLine]:
        if not self.is_novel:
            return []
        healthy, broken, now = (view.once(commands) for view in self._comparison.views)
        return [command for command in now if command not in healthy and command not in broken]

    @cached_property
    def new_jobs(self) -> list[ScheduledJob]:
        """Those that are new, or have another schedule."""
        if not self.is_novel:
            return []
        healthy, broken, now = (view.once(jobs.scheduled) for view in self._comparison.views)
        known = {(job.name, job.timing) for job in healthy + broken}
        return [job for job in now if (job.name, job.timing) not in known]

    def _all_reached(self, view: View) -> set[tuple[str, str]]:
        return set[tuple[str, str]]().union(*(self.reached(c, view) for c in view.once(commands)))

    @cached_property
    def edited_scripts(self) -> list[tuple[str, str]]:
        """With the account that runs each."""
        comparison = self._comparison
        reached = self._all_reached(comparison.now) if self.is_novel else ()
        return sorted(
            (path, user)
            for path, user in reached
            if path in self._new_files and comparison.is_novel(path)
            # A program that a fault left is no worse for having been made unable to run.
            if comparison.broken.read(path) != comparison.now.read(path)
            or not comparison.broken.stat(path)
        )

    @cached_property
    def newly_run(self) -> list[tuple[str, str]]:
        """Programs, and directories searched for them, that nothing ran as that account."""
        if not self.is_novel:
            return []
        healthy, broken, now = self._comparison.views
        found = self._all_reached(now) - self._all_reached(healthy) - self._all_reached(broken)
        texts = [(c.preamble + c.text, c.user) for c in self.new_commands]
        for text, user in texts + [(now.text(path), user) for path, user in self.edited_scripts]:
            places = (each for value in _SEARCH_PATH.findall(text) for each in value.split(":"))
            found |= {(f"{place}/*", user) for place in places if place.startswith("/")}
        return sorted(found)

    def jobs_running(self, program: str) -> list[ScheduledJob]:
        now = self._comparison.now
        return [
            job
            for job in now.once(jobs.scheduled)
            if any(path == now.real(program) for path, _ in self.reached(job_command(job)))
        ]
