"""Is a job's lock free when the job comes?"""

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, NoLeadError, Work
from linuxops_env.agents.solver.checks import neighbours, scripts
from linuxops_env.agents.solver.checks.unit_files import correct, read_unit
from linuxops_env.agents.solver.checks.workloads import Workload
from linuxops_env.agents.solver.outputs import first


def check_lock(case: Case, workload: Workload, account: str, minute: int) -> Work[None]:
    """`minute` is that of each hour at which the job runs."""
    if path := scripts.lock_directory(workload.code):
        yield from _check_directory(case, path, account)
    elif path := scripts.lock_file(workload.code):
        yield from _check_file(case, path, minute)


def _check_directory(case: Case, path: str, account: str) -> Work[None]:
    said = yield from case.run(
        f"The script takes {path} as its lock. That should exist only while a run is under way.",
        f"ls -ld {path}",
        f"ps -o pid,etime,args -u {account}",
    )
    if path not in outputs.listing(said):
        case.conclude("The lock is free.")
    elif first(r"^ *(\d+) +[\d:-]+ ", said):
        raise NoLeadError("A run is under way and has the lock, so I will not take it away.")
    else:
        why = f"The lock is there, and {account} has no process, so it is stale. I will remove it."
        yield from case.mend(why, f"rmdir {path}", gone=[path])


def _check_file(case: Case, path: str, minute: int) -> Work[None]:
    said = yield from case.run(
        f"The script gives up if {path} is locked. I will see who holds it, and who else takes it.",
        f"lsof {path}",
        neighbours.search_for(path),
    )
    others, held = (yield from neighbours.meet(case, said, "the lock")), outputs.holders(said, path)
    for other in (each for each in others if each.timer):
        yield from _keep_apart(case, other.name, minute)
    if not held:
        case.conclude("Nothing holds the lock now.")
        return
    said = yield from case.run(
        f"Process {held[0][0]} holds the lock. I will see what it is doing.",
        f"systemctl status --no-pager -l {held[0][0]}",
    )
    if "Transient: yes" not in said:
        raise NoLeadError("A regular service holds the lock, so its owners must decide.")
    yield from case.mend(
        "It was started by hand, and sits waiting. I will stop it, and leave the lock's file, "
        "since removing that would let two runs overlap.",
        "systemctl stop " + first(r"([\w@-]+\.service)", said),
    )


def _keep_apart(case: Case, name: str, minute: int) -> Work[None]:
    timer = yield from read_unit(case, f"{name}.timer", f"{name} runs from a timer. When?")
    theirs = first(r"\*:(\d+)", timer.value("OnCalendar"))
    if theirs and (minute - int(theirs)) % 60 <= 1:
        why = (
            f"It takes the lock just before our job does, at minute {minute} of each hour. Both "
            "are needed, so I will move it by half an hour."
        )
        later = f"*:{(minute + 30) % 60:02}:00"
        yield from correct(case, timer, why, timer.all("OnCalendar")[-1], later)
        why = "The timer must be restarted for that to count."
        yield from case.run(why, case.reload_units(), f"systemctl restart {timer.name}")
