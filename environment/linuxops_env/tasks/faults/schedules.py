"""Puts root's jobs in one of the places where jobs live. Each gives the line that stops the job."""

from typing import Final

from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY, Plan
from linuxops_env.tasks.faults.units import job_text, timer_text
from linuxops_env.tasks.survey.config.jobs import cron_job

ROOTS_CRONTAB: Final = "/var/spool/cron/crontabs/root"


def schedule_hourly(plan: Plan, name: str, program: str) -> str:
    return _schedule(plan, name, program, plan.rng.randint(1, 59), "*")


def schedule_nightly(plan: Plan, name: str, program: str) -> str:
    if plan.rng.random() < 0.25:
        return "rm " + plan.link(f"/etc/cron.daily/{name}", program)
    return _schedule(plan, name, program, plan.rng.randint(1, 59), str(plan.rng.randint(1, 5)))


def _schedule(plan: Plan, name: str, program: str, minute: int, hour: str) -> str:
    place, fields = plan.rng.choice(("cron.d", "crontab", "timer")), f"{minute} {hour} * * *"
    if place == "cron.d":
        return "rm " + plan.file(f"/etc/cron.d/{name}", f"{fields} root {program}\n")
    if place == "crontab":
        path = ROOTS_CRONTAB
        earlier = plan.text(path) if path in plan.entries else ""
        plan.file(path, f"{earlier}{fields} {program}\n", 0o600, "root:crontab")
        return f"crontab -l | grep -v {program} | crontab -"
    about = name.replace("-", " ").capitalize()
    plan.unit(f"{name}.service", job_text(about, program), enabled=False)
    plan.unit(f"{name}.timer", timer_text(about, f"{hour}:{minute:02}"))
    return f"systemctl disable --now {name}.timer"


def places_of(name: str, program: str) -> list[str]:
    """Wherever its schedule may be, as the survey names them."""
    return [
        *(f"/etc/cron.{kind}/{name}" for kind in ("d", "daily")),
        *(f"{UNIT_DIRECTORY}/{name}.{kind}" for kind in ("service", "timer")),
        cron_job("root", program),
    ]
