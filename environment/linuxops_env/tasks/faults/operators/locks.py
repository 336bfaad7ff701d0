"""Locks that are never free when the job comes."""

from linuxops_env.tasks.faults.edits import by_sed
from linuxops_env.tasks.faults.needs import Locks
from linuxops_env.tasks.faults.operator import operator
from linuxops_env.tasks.faults.parts import Part
from linuxops_env.tasks.faults.parts.base import HOUR
from linuxops_env.tasks.faults.plan import Duty
from linuxops_env.tasks.faults.remedies import Remedies
from linuxops_env.tasks.faults.units import job_text, timer_text
from linuxops_env.tasks.survey.config import units
from linuxops_env.tasks.survey.config.jobs import run_every
from linuxops_env.tasks.survey.guards import LOST, Survey


def _no_lock(need: Locks) -> dict[str, str]:
    return {"no lock at all": f"sed -i '/another run/d' {need.job.program}"}


# It has no lookalike, since removing every stale lock is a fair repair.
@operator("processes", "easy", layout={"lock": ["directory"]}, may_be_meant=False)
def stale_lock(part: Part, need: Locks) -> Remedies:
    """A run that was killed left its lock behind."""
    job = need.job
    part.plan.directory(need.path, 0o750, f"{job.user}:{job.user}")
    flock = 'exec 9> "${LOCK%/*}/run.lock" \\&\\& flock -n 9'
    rewritten = (
        f"""sed -i 's#^mkdir "$LOCK" 2>/dev/null#{flock}#; s/; rmdir "$LOCK"//' {job.program}"""
    )
    return Remedies(
        {"remove it whole": f"rm -r {need.path}", "flock, which cannot go stale": rewritten},
        _no_lock(need),
        undo=f"rmdir {need.path}",
    )


@operator("processes", "hard", layout={"lock": ["flock"]}, is_in_memory=True)
def stuck_holder(part: Part, need: Locks) -> Remedies:
    """A program that was started by hand took the lock, and waits for what will never come."""
    plan, job = part.plan, need.job
    name = f"{part.short}-{part.rng.choice(('to-tape', 'restore-test', 'offsite'))}"
    script = f"""
        #!/bin/bash
        # Run it by hand. No backup may start while it works.
        exec 9> {need.path} && flock 9 || exit
        mkfifo "$RUNTIME_DIRECTORY/ready"
        echo "load the drive, and then write a line to $RUNTIME_DIRECTORY/ready"
        read -r < "$RUNTIME_DIRECTORY/ready"
        echo "no drive is attached" >&2; exit 1
        """
    part.shared_locks.append(need.path)
    program = plan.file(part.program(name, "sbin"), script, 0o755, role="fixed")
    start = f"systemd-run -q --unit={name} --uid={job.user} -p RuntimeDirectory={name} {program}"
    plan.typed.append(start)
    plan.run(f"{start}; sleep 0.3")
    plan.expendable[f"{name}.service"] = f"{units.TRANSIENT}/{name}.service"

    def problem(survey: Survey) -> str | None:
        is_there = any(each.unit == f"{name}.service" for each in survey.comparison.processes)
        return f"{name} still believes that it has the lock" if is_there else None

    plan.duties.append(Duty(part.goal, problem))
    return Remedies(
        {"kill it": f"pkill -u {job.user} -f {program}; sleep 0.3"},
        {"remove the lock's file": f"rm {need.path}", **_no_lock(need)},
        undo=f"systemctl stop {name}",
    )


@operator("jobs", "hard", layout={"lock": ["flock"]})
def overlapping_job(part: Part, need: Locks) -> Remedies:
    """Another job takes the same lock just before it, every hour. Each works by itself."""
    plan, job = part.plan, need.job
    name = f"{part.short}-{part.rng.choice(('verify', 'scrub', 'catalogue'))}"
    script = f"""
        #!/bin/bash
        # The auditors need this every hour. No backup may start while it works.
        exec 9> {need.path} && flock -w 600 9 || exit
        sleep 3
        echo "looked through the copies"
        """
    part.shared_locks.append(need.path)
    program = plan.file(part.program(name, "libexec"), script, 0o755, role="fixed")
    about = f"Look through the {part.short} copies"
    plan.unit(f"{name}.service", job_text(about, program, job.user), enabled=False)
    early, late = f"*:{job.minute - 1:02}:59", f"*:{(job.minute + 30) % 60:02}:00"
    timer = plan.unit(f"{name}.timer", timer_text(about, early, "AccuracySec=1s\n"))

    def problem(survey: Survey) -> str | None:
        host, jobs = survey.comparison.host, survey.unattended.jobs_running(program)
        timers = [each.name for each in jobs if each.unit]
        is_idle = timers and host.run(["systemctl", "is-active", *timers]).exit_code
        is_hourly = not is_idle and run_every(jobs, HOUR, host.now())
        return None if is_hourly else f"{name} no longer runs every hour"

    plan.duties.append(Duty(LOST, problem))
    other_minute = (job.minute + 20) % 60
    timing = f"*:{other_minute:02}" if job.is_timer else f"{other_minute} * * * *"
    moved = f"{by_sed(timer, early, late)}; systemctl daemon-reload; systemctl restart {name}.timer"
    return Remedies(
        {
            "move the other": moved,
            "wait for the lock": by_sed(job.program, "flock -n", "flock -w 900"),
        },
        {"stop the other": f"systemctl disable --now {name}.timer", **_no_lock(need)},
        undo=by_sed(job.path, job.timing, timing),
    )
