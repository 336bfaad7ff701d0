"""Puts a part's services in the plan, as its site lays them out."""

import re
from collections.abc import Sequence
from textwrap import dedent
from typing import Final

from linuxops_env.tasks.faults.layout import Layout
from linuxops_env.tasks.faults.needs import Unit
from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY, Plan

LISTEN: Final = "/usr/bin/systemd-socket-activate --accept --inetd --listen"
READ_REQUEST: Final = r"""while read -r line && [ "${#line}" -gt 1 ]; do :; done"""
AT_BOOT: Final = "[Install]\nWantedBy=multi-user.target\n"
_SITES_OWN: Final = re.compile(r"(?m)^(?:User|WorkingDirectory)=.*\n")
# Whether the site needs a drop-in or regrets it, it has such a name.
_DROP_IN_NAMES: Final = ("10-local", "20-site", "50-tuning", "60-ops", "90-host", "override")


def add_drop_in(plan: Plan, unit: str, text: str) -> str:
    directory = plan.directory(f"{UNIT_DIRECTORY}/{unit}.d")
    names: Sequence[str] = _DROP_IN_NAMES
    if "@" in unit:
        # They are read in order of name, and an instance's must have the last word.
        names = names[:2] if "@." in unit else names[2:]
    free = [name for name in names if f"{directory}/{name}.conf" not in plan.entries]
    return plan.file(f"{directory}/{plan.rng.choice(free)}.conf", text)


def add_service(
    plan: Plan, layout: Layout, name: str, text: str, *, user: str, program: str, enabled: bool
) -> Unit:
    text, files = dedent(text), []
    if layout.units == "drop-in":
        files.append(add_drop_in(plan, name, "[Service]\n" + "".join(_SITES_OWN.findall(text))))
        text = _SITES_OWN.sub("", text)
    path = plan.unit(name, text, enabled=enabled, vendor=layout.units != "local")
    return Unit(name, (path, *files), user, program)


def timer_text(description: str, calendar: str, more: str = "") -> str:
    timer = f"[Timer]\nOnCalendar={calendar}\n{more}"
    return f"[Unit]\nDescription={description}\n\n{timer}\n[Install]\nWantedBy=timers.target\n"


def job_text(description: str, command: str, user: str = "", directory: str = "") -> str:
    """The service that a timer starts."""
    settings = {"User": user, "WorkingDirectory": directory, "ExecStart": command}
    lines = "".join(f"{key}={value}\n" for key, value in settings.items() if value)
    return f"[Unit]\nDescription={description}\n\n[Service]\nType=oneshot\n{lines}"


def answerer(body: str) -> str:
    """A program that answers any HTTP request on its standard input with one line."""
    reply = rf"printf 'HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n%s\n' '{body}'"
    return f"#!/bin/bash\n{READ_REQUEST}\n{reply}\n"
