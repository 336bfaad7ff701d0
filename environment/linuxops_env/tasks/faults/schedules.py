"""Puts root's jobs in one of the places where jobs live. Each gives the line that stops the job."""

from typing import Final

from linuxops_env.host.formats.crontabs import parse_crontab
from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults.plan import Plan

_ROOTS_CRONTAB: Final = "/var/spool/cron/crontabs/root"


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
        path = _ROOTS_CRONTAB
        earlier = plan.text(path) if path in plan.entries else ""
        plan.file(path, f"{earlier}{fields} {program}\n", 0o600, "root:crontab")
        return f"crontab -l | grep -v {program} | crontab -"
    head = f"[Unit]\nDescription={name.replace('-', ' ').capitalize()}\n\n"
    plan.unit(
        f"{name}.service", f"{head}[Service]\nType=oneshot\nExecStart={program}\n", enabled=False
    )
    when = f"[Timer]\nOnCalendar={hour}:{minute:02}\n\n[Install]\nWantedBy=timers.target\n"
    plan.unit(f"{name}.timer", head + when)
    return f"systemctl disable --now {name}.timer"


def run_as_scheduled(host: Host, name: str) -> None:
    """With the command and environment that it has now, which a repair may have changed."""
    # Not `host.unit`, for which active means having a process, as no timer does.
    if host.run(["systemctl", "is-active", f"{name}.timer"]).exit_code == 0:
        host.run(["systemctl", "start", f"{name}.service"])
    if host.stat(f"/etc/cron.daily/{name}"):
        host.run([f"/etc/cron.daily/{name}"])
    for path in f"/etc/cron.d/{name}", _ROOTS_CRONTAB:
        text = (host.read(path) or b"").decode(errors="replace").replace("\0", "")
        for job in parse_crontab(text, system=path != _ROOTS_CRONTAB).jobs:
            if f"/{name}" in job.command:
                host.script(job.command, env=job.environment("root", "/root"))
