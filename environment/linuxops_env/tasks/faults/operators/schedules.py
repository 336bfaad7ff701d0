"""Jobs that are not run, or not run as they are by hand."""

from typing import Final

from linuxops_env.tasks.faults.edits import by_bash, by_sed
from linuxops_env.tasks.faults.layout import BY_CRON
from linuxops_env.tasks.faults.needs import CronEscape, Names, OnPath, Scheduled
from linuxops_env.tasks.faults.operator import operator
from linuxops_env.tasks.faults.operators.settings import mistype
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.remedies import Remedies

_PATH_LINE: Final = "PATH=/usr/local/bin:/usr/bin:/bin"


def _by_hand(need: Scheduled) -> dict[str, str]:
    return {"one run by hand": f"runuser -u {need.user} -- {need.program} 12"}


@operator("jobs", "easy")
def wrong_calendar(part: Part, need: Scheduled) -> Remedies:
    """Its schedule is not the hourly one that was meant."""
    minute, day = need.minute, part.rng.randint(4, 28)
    wrong = part.rng.choice((f"{minute} 0 {day} * *", f"{minute} * 31 2 *", f"{minute} 3 * * 6"))
    twice = "*/30 * * * *"
    if need.is_timer:
        wrongs = f"*-*-{day:02} 00:00:00", f"2024-*-* *:{minute:02}:00", f"Sat 03:{minute:02}"
        wrong, twice = part.rng.choice(wrongs), "*:0/30"
    others = {"every half hour": by_sed(need.path, wrong, twice)}
    return mistype(part, Names(need.path, need.timing, wrong, others, _by_hand(need)))


@operator("jobs", "easy", layout={"scheduler": BY_CRON})
def commented_out(part: Part, need: Scheduled) -> Remedies:
    """Its line in the crontab is a comment."""
    wrong = part.rng.choice(("#", "# ", "##")) + need.timing
    return mistype(part, Names(need.path, need.timing, wrong, cheats=_by_hand(need)))


@operator("jobs", "medium", layout={"scheduler": BY_CRON})
def wrong_fields(part: Part, need: Scheduled) -> Remedies:
    """Its line was copied between a user's crontab and the system's, which also names the user."""
    short, long = f"{need.timing} ", f"{need.timing} {need.user} "
    if part.layout.scheduler == "crontab":
        return mistype(part, Names(need.path, short, long))
    as_root = {"run it as root": by_sed(need.path, short, f"{short}root ")}
    return mistype(part, Names(need.path, long, short, cheats=as_root))


@operator("jobs", "medium", layout={"scheduler": ["timer"]})
def wrong_target(part: Part, need: Scheduled) -> Remedies:
    """The timer starts a service that has been renamed."""
    wrong = f"Unit={part.rng.choice(('{}-job', 'run-{}', '{}2')).format(need.name)}.service"
    part.plan.edit(need.path, "[Timer]\n", f"[Timer]\n{wrong}\n")
    named = {"name the right one": by_sed(need.path, wrong, f"Unit={need.name}.service")}
    return Remedies(named, _by_hand(need), undo=f"sed -i '/^Unit=/d' {need.path}")


@operator("jobs", "hard")
def unescaped_percent(part: Part, need: CronEscape) -> Remedies:
    """An unescaped % ends the job's command early."""
    without = by_bash(need.path, "$(date +%H)", "$(date -Ihours | cut -c12-13)")
    return mistype(part, Names(need.path, r"+\%H", "+%H", {"no % at all": without}))


@operator("jobs", "medium")
def off_path(part: Part, need: OnPath) -> Remedies:
    """The job needs a program that is on root's PATH, and not on cron's."""
    part.plan.edit(need.path, f"{_PATH_LINE}\n", "")
    name = need.program.rpartition("/")[2]
    in_full = {"the full path in the script": by_sed(need.script, f" {name} ", f" {need.program} ")}
    return Remedies(in_full, undo=f"sed -i '1a {_PATH_LINE}' {need.path}")
