"""A file that is not kept up to date: file, job or worker, schedule, program, and its needs."""

import re
import shlex
from posixpath import basename, dirname

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Use, Work
from linuxops_env.agents.solver.checks import accounts, scripts
from linuxops_env.agents.solver.checks.locks import check_lock
from linuxops_env.agents.solver.checks.notes import Notes, read_notes
from linuxops_env.agents.solver.checks.schedules import check_crontab, check_timer, start_timer
from linuxops_env.agents.solver.checks.units import check_service
from linuxops_env.agents.solver.checks.volumes import check_volume
from linuxops_env.agents.solver.checks.workloads import Workload, check_workload
from linuxops_env.agents.solver.outputs import first
from linuxops_env.agents.solver.symptoms import queue


def stale(case: Case, path: str) -> Work[None]:
    said = yield from case.run(
        f"I will see how old {path} is, and look for notes on what writes it.",
        f"ls -l {path}; date",
        f"grep -rlsF {dirname(path)} /usr/local/share/doc",
    )
    if not (found := outputs.path_lines(said)):
        raise NoLeadError(f"Nothing tells me what is meant to write {path}.")
    notes = yield from read_notes(case, found[0])
    if not (notes.program and notes.account):
        raise NoLeadError(f"{notes.path} does not say which program runs, and as whom.")
    if notes.units:
        yield from queue.unbooked(case, path, notes)
    else:
        yield from _job(case, path, notes)


def _job(case: Case, path: str, notes: Notes) -> Work[None]:
    name, account, repairs = basename(notes.program), notes.account, case.repairs
    said = yield from case.run(
        f"It is the work of {name}, run as {account}. I will find what schedules that, and check "
        "the account.",
        f"grep -rlF {name} /etc/cron.d /var/spool/cron/crontabs",
        f"systemctl list-unit-files '{name}.*'",
        accounts.look_at(account),
    )
    tables = [p for p in outputs.path_lines(said) if basename(p).startswith((name, account))]
    if f"{name}.timer" in said:
        timer = yield from check_timer(case, name)
        why = "Next is the service that it starts, and how its last run went."
        service = yield from check_service(case, f"{name}.service", why, notes)
        yield from start_timer(case, timer, is_explained=service.is_mended)
        workload, minute, run = service.workload, timer.minute, f"systemctl start {name}.service"
    elif tables:
        yield from accounts.check_expiry(case, account, said)
        workload, minute, run = yield from _from_cron(case, tables[0], notes)
    else:
        raise NoLeadError(f"Nothing schedules {name}, and I cannot tell when it should run.")
    if notes.volume:
        yield from check_volume(case, notes.volume)
    yield from check_lock(case, workload, account, minute)
    if case.repairs > repairs:
        why = "I will run the job once, as its scheduler would, to see that it works."
        commands = [case.reload_units(), f'{run}; echo "exit status $?"', f"ls -l {path}"]
    else:
        why = "I have found nothing wrong with the job. Has it written the file in the last hour?"
        commands = [f"find {path} -mmin -65"]
    said = yield from case.run(why, *commands)
    if "exit status 0" not in said and path not in outputs.path_lines(said):
        raise NoLeadError(f"{path} is still not written, and I cannot see why.")
    case.conclude(f"{path} is up to date.")


def _from_cron(case: Case, table: str, notes: Notes) -> Work[tuple[Workload, int, str]]:
    """With the job's minute, and a command that runs it as cron does."""
    job, account = (yield from check_crontab(case, table, notes)), notes.account
    log, directory = first(r">> ?(/\S+)", job.command), first(r"^cd (\S+)", job.command)
    more = [Use(log, account, "w", creates="by appending")] if log else []
    workload = yield from check_workload(case, [notes.program], account, notes, directory, more)
    if (called := scripts.programs_on_path(workload.code)) and not job.search_path:
        yield from case.edit(
            f"The script calls {called[0]} by name. That is in /usr/local/bin, which is not on "
            "cron's own PATH, so the crontab must set one.",
            job.file,
            "1i PATH=/usr/local/bin:/usr/bin:/bin",
        )
    command = re.split(r" (?:2?>|\|)", job.command)[0]
    return workload, job.minute, f"runuser -u {account} -- sh -c {shlex.quote(command)}"
