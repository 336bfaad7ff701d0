"""Is an hourly job scheduled, by cron or by a timer, and will the scheduler obey that?"""

import re
from posixpath import basename, dirname
from typing import Final, NamedTuple

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Work, show
from linuxops_env.agents.solver.checks.notes import Notes
from linuxops_env.agents.solver.checks.running import check_enabled
from linuxops_env.agents.solver.checks.unit_files import correct, read_unit, retract
from linuxops_env.agents.solver.outputs import Node, first

_JOB: Final = re.compile(r"(?m)^(#* *)([\d*/,-]+(?: [\d*/,-]+){4}) (.*)")


class CronJob(NamedTuple):
    """`search_path` is empty if the crontab sets no PATH."""

    file: str
    minute: int
    command: str
    search_path: str


class Timer(NamedTuple):
    """It fires at `minute` of each hour."""

    name: str
    minute: int
    is_running: bool
    is_mended: bool


def check_trusted(case: Case, node: Node, daemon: str) -> Work[None]:
    """A file of rules must be root's alone to change. The touch makes cron look at it again."""
    path = node.path
    if node.owner != "root":
        why = f"{daemon} ignores a file that is not root's, and this one belongs to {node.owner}."
        why += " I will give it back to root."
        yield from case.mend(why, f"chown root {path}; touch {path}", changed=[path])
    if node.mode & 0o022:
        why = f"{daemon} ignores a file that others than root may write to, as they may to {node}."
        why += " I will close it."
        yield from case.mend(why, f"chmod go-w {path}; touch {path}", changed=[path])


def check_undotted(case: Case, path: str, daemon: str) -> Work[str]:
    """Gives the name that the file has afterwards."""
    right = f"{dirname(path)}/{basename(path).partition('.')[0]}"
    if right != path:
        why = f"{daemon} passes over {basename(path)} for the ending of its name. I will rename it."
        yield from case.move(why, path, right)
    return right


def check_crontab(case: Case, path: str, notes: Notes) -> Work[CronJob]:
    said = yield from case.run(f"cron runs it, from {path}.", f"ls -l {path}", show(path))
    text, is_systems = outputs.files(said).get(path, ""), path.startswith("/etc/")
    job = next((each for each in _JOB.finditer(text) if basename(notes.program) in each[3]), None)
    if job is None:
        raise NoLeadError(f"{path} has no line for the job.")
    comment, timing, command = job.groups()
    if is_systems:
        yield from check_trusted(case, outputs.listing(said)[path], "cron")
        path = yield from check_undotted(case, path, "cron")
    if not text.endswith("\n"):
        why = "The last line has no newline, so cron ignores the file. I will add one."
        yield from case.mend(why, f"echo >> {path}", changed=[path])
    if comment:
        why = "The job's line is commented out, though the ticket wants it run. I will restore it."
        yield from case.replace(why, path, comment + timing, timing)
    user = f"{notes.account} "
    if is_systems and command.startswith(("/", "cd ")):
        why = f"A line in /etc/cron.d must name its user, and this one does not. It is {user}"
        yield from case.replace(f"{why}by the README.", path, f"{timing} ", f"{timing} {user}")
    elif not is_systems and command.startswith(user):
        why = (
            "A user's own crontab has no field for the user, so cron takes the name for a command."
        )
        yield from case.replace(why, path, f"{timing} {user}", f"{timing} ")
    minute, _, rest = timing.partition(" ")
    if rest != "* * * *":
        why = f"'{timing}' is not every hour, as it should be. I will keep its minute."
        yield from case.replace(why, path, timing, f"{minute} * * * *")
    command = yield from _check_command(case, path, command.removeprefix(user), notes)
    return CronJob(path, int(first(r"(\d+)", minute) or 0), command, first(r"^PATH=(.*)", text))


def _check_command(case: Case, path: str, command: str, notes: Notes) -> Work[str]:
    """Gives it as the shell gets it."""
    if unescaped := first(r"([^\\]%)", command):
        why = "cron ends a command at an unescaped %, so this one is cut short. I will escape it."
        yield from case.replace(why, path, unescaped, rf"{unescaped[0]}\%")
    named = (p for p in outputs.paths(command) if basename(p) == basename(notes.program))
    pairs = (next(named, ""), notes.program), (first(r"^cd (\S+)", command), notes.directory)
    for used, documented in pairs:
        if used and documented and used != documented:
            why = f"The line names {used}, where the README has {documented}. Which exists?"
            if used not in outputs.listing(
                (yield from case.run(why, f"ls -ld {used} {documented}"))
            ):
                why = f"There is no {used}, so I will follow the README."
                yield from case.replace(why, path, used, documented)
                command = command.replace(used, documented)
    return command.replace(r"\%", "%")


def check_timer(case: Case, job: str) -> Work[Timer]:
    name, repairs = f"{job}.timer", case.repairs
    timer = yield from read_unit(case, name, f"{name} schedules it. Is it running, and hourly?")
    case.timers.add(name)
    calendar = timer.value("OnCalendar")
    minute = int(first(r":(\d+)", calendar) or 0)
    if calendar and not re.match(r"hourly|(\*-\*-\* )?\*:", calendar):
        why = f"'{calendar}' is not every hour, as it should be. I will keep its minute."
        yield from correct(case, timer, why, timer.all("OnCalendar")[-1], f"*-*-* *:{minute:02}:00")
    for target in (each for each in timer.all("Unit") if each.value != f"{job}.service"):
        finding = f"The timer starts {target.value}, but the job is {job}.service, its default."
        yield from retract(case, timer, finding, target)
    yield from check_enabled(case, timer)
    found = Timer(name, minute, timer.state == "active", case.repairs > repairs)
    if not found.is_mended:
        case.conclude(f"The timer is enabled and hourly, and it is {timer.state}.")
    return found


def start_timer(case: Case, timer: Timer, *, is_explained: bool) -> Work[None]:
    """Once its service is sound, since it does not start without that."""
    if timer.is_running and not timer.is_mended:
        return
    if not (timer.is_mended or is_explained):
        case.conclude("Nothing is wrong with the timer, so something must have stopped it.")
        case.drift.add("stop")
    yield from case.mend(
        f"Now I will {'re' * timer.is_running}start {timer.name}, and see when it is next due.",
        case.reload_units(),
        f"systemctl restart {timer.name}; systemctl list-timers --no-pager {timer.name}",
    )
