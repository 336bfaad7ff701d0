"""Finding the jobs that run each night, and reading those that could undo a repair."""

import re
from typing import Final

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, Work, listed, show
from linuxops_env.agents.solver.outputs import first
from linuxops_env.agents.solver.relapses.rules import EFFECTS, Job, Rule

_LOCAL: Final = ("/usr/local/", "/opt/", "/srv/")


def review(case: Case) -> Work[None]:
    if not (case.drift or case.is_patched):
        return
    programs = yield from _nightly_programs(case)
    if not programs:
        case.conclude("None of the site's own jobs runs every night.")
        return
    why = "I will read those, to see which of them change files, accounts or services."
    texts = outputs.files((yield from case.run(why, show(*programs))))
    repairs = case.repairs
    for program, text in texts.items():
        effect = next((each for each in EFFECTS if re.search(each.sign, text)), None)
        directory = first(r"^\w+=(/etc/\S+)", text)
        if effect is None or not directory or not effect.concerns(case):
            continue
        if not case.is_patched and case.drift.isdisjoint(effect.causes):
            continue
        said = yield from case.run(
            f"{program} {effect.does}, by the rules in {directory}. Do they reach too far?",
            f"grep -r . {directory}",
        )
        found = re.findall(r"(?m)^(/\S+\.conf):([^#\n].*)", said)
        yield from effect.check(case, Job(program, text, [Rule(*each) for each in found]))
    if case.repairs == repairs:
        case.conclude("No nightly job interferes.")


def _nightly_programs(case: Case) -> Work[list[str]]:
    reason = (
        "Whatever did this may do it again, if it was a job."
        if case.drift
        else "A repair by hand may be hiding damage that is done again each night."
    )
    said = yield from case.run(
        f"{reason} I will list what runs daily, from cron and from timers.",
        r"grep -rhE '^[0-9]+ [0-9]+ \* \* \* ' /etc/cron.d /var/spool/cron/crontabs",
        "ls -l /etc/cron.daily",
        "grep -s ^OnCalendar /etc/systemd/system/*.timer",
    )
    timers = re.findall(r"(?m)^(/\S+)\.timer:OnCalendar=(?:daily|(?:\*-\*-\* )?\d+:)", said)
    if timers:
        names = [timer.rpartition("/")[2] for timer in timers]
        said += yield from case.run(
            f"Of the timers, I need the program of {listed(names)}.",
            f"grep -h ^ExecStart {' '.join(f'{timer}.service' for timer in timers)}",
        )
    return [path for path in outputs.paths(said) if path.startswith(_LOCAL)]
