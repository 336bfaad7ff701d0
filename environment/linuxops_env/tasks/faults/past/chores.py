"""The small jobs and services that any office's host gathers. See texts/chores.txt."""

from typing import Final, NamedTuple

from linuxops_env.tasks.faults.past.office import TEAMS, Office, Words, between, pick
from linuxops_env.tasks.faults.past.texts import Section, sections
from linuxops_env.tasks.faults.plan import (
    UNIT_DIRECTORY,
    VENDOR_UNIT_DIRECTORY,
    Plan,
    PlannedPath,
)
from linuxops_env.tasks.faults.schedules import ROOTS_CRONTAB
from linuxops_env.tasks.faults.units import AT_BOOT, timer_text

_FEWEST, _MOST = 24, 32
# Each of these is loaded or started at every boot, and a graded episode has several.
_MOST_TIMERS: Final = 2
_MOST_AT_BOOT: Final = 1
_WAYS: Final = (
    *["own table"] * 3,
    *["shared table"] * 5,
    *["root's table"],
    *["run-parts"] * 4,
    *["timer"] * 3,
    *["static"] * 3,
    "disabled",
    "masked",
)
_PERIODS: Final = ("daily", *["weekly"] * 8, *["monthly"] * 9)
_HOURS: Final = (0, 1, 2, 3, 4, 5, 6, 19, 20, 21, 22, 23)
_WEEKDAYS: Final = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
_TABLES: Final = ("housekeeping", "local-reports", "office-jobs", "ops-routine", "site-tasks")
_CREDITS: Final = (
    "",
    "",
    "# Contact: %(author)s\n",
    "# Wanted by %(team)s.\n",
    "# %(author)s, for %(team)s\n",
    "# Part of %(company)s's operations scripts.\n",
)
_SERVICES: Final = {
    "job": ("Type=oneshot\n", "Type=oneshot\nNice=10\n"),
    "boot": ("Type=oneshot\nRemainAfterExit=yes\n",),
    "daemon": ("", "Restart=on-failure\n", "Restart=always\nRestartSec=30\n"),
}


class Chore(NamedTuple):
    """`says` is like a line that a run leaves in syslog, if any. `state` is on, off or by hand."""

    name: str
    program: str
    says: str
    state: str


def add_chores(plan: Plan, office: Office) -> list[Chore]:
    installer, rng = Installer(plan, office), office.rng
    wanted, left, chores = between(rng, _FEWEST, _MOST), [*sections("chores")], list[Chore]()
    while left and len(chores) < wanted:
        section = left.pop(int(rng.random() * len(left)))
        if chore := installer.add(section, pick(rng, _WAYS)):
            chores.append(chore)
    return chores


class Installer:
    def __init__(self, plan: Plan, office: Office) -> None:
        self._plan, self._office, self._rng = plan, office, office.rng
        rng, company = office.rng, office.company
        places = ["/usr/local/bin", "/usr/local/sbin", "/usr/local/libexec"]
        self._places = rng.sample([*places, f"/opt/{company}/bin", "/srv/ops/bin"], 3)
        self._cache = pick(rng, ("/var/cache", f"/var/cache/{company}", "/var/cache/ops"))
        self._tables = [f"/etc/cron.d/{name}" for name in rng.sample(_TABLES, 2)]
        self._words = dict(office.words)
        self._timers, self._at_boot = 0, between(rng, 0, _MOST_AT_BOOT)

    def add(self, section: Section, way: str) -> Chore | None:
        """None if the host has nothing for it to be about, or its name is taken."""
        (name, kind, about, says), body = section
        rng, entries = self._rng, self._plan.entries
        if (words := self._words_for(kind)) is None:
            return None
        words["name"] = name = name % words
        about, says = about % words, says and says % words
        program = f"{pick(rng, self._places)}/{name}"
        paths = (program, f"{UNIT_DIRECTORY}/{name}.service", f"/etc/cron.d/{name}")
        if not entries.keys().isdisjoint(paths):
            return None
        work = f'work={self._cache}/{name}\nmkdir -p "$work"\n' if "$work" in body else ""
        script = f"#!/bin/sh\n# {about}.\n{pick(rng, _CREDITS) % words}{work}{body % words}"
        if kind in ("boot", "daemon"):
            state = self._add_resident(name, about, program, kind, way)
        elif way == "run-parts":
            program, says, state = self._add_part(name, program), "", "on"
        else:
            state = self._add_job(name, about, program, way, is_chatty=bool(says))
        entries[program] = PlannedPath(script, None, 0o755, "root:root", "chore")
        return Chore(name, program, says, state)

    def _words_for(self, kind: str) -> Words | None:
        rng, words = self._rng, self._words
        words["team"], words["author"] = pick(rng, TEAMS), pick(rng, self._office.staff)
        words["days"] = pick(rng, (7, 14, 30, 45, 60, 90))
        if kind in ("unit", "log"):
            if not (topics := [each for each in self._office.topics if each.words[kind]]):
                return None
            theirs = pick(rng, topics).words
            words |= {"subject": theirs["file"], "title": theirs["title"], kind: theirs[kind]}
        return words

    def _write(self, path: str, text: str) -> str:
        self._plan.entries[path] = PlannedPath(text, None, 0o644, "root:root", "config")
        return path

    def _add_service(self, name: str, about: str, program: str, kind: str, way: str) -> str:
        settings = pick(self._rng, _SERVICES[kind])
        text = f"[Unit]\nDescription={about}\n\n[Service]\n{settings}ExecStart={program}\n"
        text += "" if kind == "job" else f"\n{AT_BOOT}"
        if way != "masked":
            return self._write(f"{UNIT_DIRECTORY}/{name}.service", text)
        self._plan.link(f"{UNIT_DIRECTORY}/{name}.service", "/dev/null")
        return self._write(f"{VENDOR_UNIT_DIRECTORY}/{name}.service", text)

    def _add_resident(self, name: str, about: str, program: str, kind: str, way: str) -> str:
        is_on = self._at_boot < _MOST_AT_BOOT
        way = "enabled" if is_on else "masked" if way in ("masked", "run-parts") else "disabled"
        path = self._add_service(name, about, program, kind, way)
        if is_on:
            self._at_boot += 1
            self._plan.link(Plan.wants_link(f"{name}.service"), path)
        return "on" if is_on else "off"

    def _add_part(self, name: str, program: str) -> str:
        """Gives where the script goes."""
        path = f"/etc/cron.{pick(self._rng, ('weekly', 'monthly'))}/{name}"
        if self._rng.random() < 0.6:
            return path
        self._plan.link(path, program)
        return program

    def _add_job(self, name: str, about: str, program: str, way: str, *, is_chatty: bool) -> str:
        rng = self._rng
        period, hour, minute = pick(rng, _PERIODS), pick(rng, _HOURS), between(rng, 0, 59)
        day = between(rng, 1, 28) if period == "monthly" else "*"
        weekday = between(rng, 0, 6) if period == "weekly" else None
        if way == "timer" and self._timers == _MOST_TIMERS:
            way = "shared table"
        if way.endswith("table"):
            command = f"{program} 2>&1 | logger -t {name}" if is_chatty else program
            when = f"{minute} {hour} {day} * {'*' if weekday is None else weekday}"
            self._add_line(name, about, when, command, way)
            return "on"
        self._add_service(name, about, program, "job", way)
        if way in ("static", "masked"):
            return "by hand" if way == "static" else "off"
        calendar = (
            f"{'' if weekday is None else _WEEKDAYS[weekday]} *-*-{day} {hour:02}:{minute:02}"
        )
        timer = timer_text(f"{about}, {period}", calendar.strip())
        path = self._write(f"{UNIT_DIRECTORY}/{name}.timer", timer)
        if way == "disabled":
            return "off"
        self._timers += 1
        self._plan.link(Plan.wants_link(f"{name}.timer"), path)
        return "on"

    def _add_line(self, name: str, about: str, when: str, command: str, way: str) -> None:
        plan = self._plan
        if way == "own table":
            self._write(f"/etc/cron.d/{name}", f"{when} root {command}\n")
            return
        path = ROOTS_CRONTAB if way == "root's table" else pick(self._rng, self._tables)
        earlier = plan.text(path) if path in plan.entries else ""
        if path == ROOTS_CRONTAB:
            text = f"{earlier}{when} {command}\n"
            plan.entries[path] = PlannedPath(text, None, 0o600, "root:crontab", "config")
        else:
            self._write(path, f"{earlier}# {about}\n{when} root {command}\n")
