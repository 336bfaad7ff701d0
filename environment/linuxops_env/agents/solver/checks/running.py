"""Does a service run, at each boot too, and does its process go by what is on disk?"""

from linuxops_env.agents.solver import outputs
from linuxops_env.agents.solver.case import Case, Work, listed
from linuxops_env.agents.solver.checks.unit_files import Unit
from linuxops_env.agents.solver.checks.units import Service
from linuxops_env.agents.solver.outputs import first


def check_enabled(case: Case, unit: Unit) -> Work[None]:
    if unit.is_disabled:
        why = f"{unit.name} is disabled, so no boot starts it. I will enable it."
        yield from case.mend(why, f"systemctl enable {unit.name}")


def restart(case: Case, unit: Unit, why: str) -> Work[None]:
    yield from case.mend(
        why,
        case.reload_units(),
        f"systemctl reset-failed {unit.name}" * (unit.state == "failed"),
        f"systemctl restart {unit.name}",
        f"sleep 1; systemctl is-active {unit.name}",
    )


def bring_up(case: Case, service: Service) -> Work[None]:
    """Start it if it is down, and restart it if what it starts from has changed."""
    unit = service.unit
    if unit.state == "active":
        if service.is_mended:
            why = f"{unit.name} started before these changes, so I will restart it."
            yield from restart(case, unit, why)
        return
    if "repeated too quickly" in unit.status:
        case.conclude("It failed so often that systemd gave up on it, which I must reset.")
    elif unit.state == "inactive" and not service.is_mended and not unit.is_disabled:
        case.conclude("It has not failed, so something must have stopped it.")
        case.drift.add("stop")
    yield from restart(
        case, unit, f"I see nothing more in the way of {unit.name}, so I will start it."
    )


def check_process(case: Case, service: Service) -> Work[None]:
    """For a service that runs and fails, though its files are right."""
    unit, workload = service.unit, service.workload
    pid, account = first(r"Main PID: (\d+)", unit.status), unit.value("User") or "root"
    said = yield from case.run(
        "Its files are right, and yet it fails. A process keeps what it started with, so I will "
        "compare the one that runs with what is on disk.",
        f"ps -ww -o lstart,supgrp:60,args -p {pid}",
        f"ls -l --full-time {workload.settings}" * bool(workload.settings),
    )
    groups = first(r"\d\d:\d\d:\d\d \d{4} +(\S+)", said).split(",")
    missing = sorted(case.identities[account].groups - {*groups})
    arguments = first(r"\d\d:\d\d:\d\d \d{4} +\S+ +(.*)", said).replace("=", " ").split()
    known = f"{unit.value('ExecStart')} {workload.code}"
    outdated = [word for word in arguments[1:] if {*word} & {*"/:"} and word not in known]
    complaints = "\n".join(line for line in unit.status.splitlines() if "No such file" in line)
    outdated += [path for path in outputs.paths(complaints) if path not in known]
    if missing:
        finding = f"{account} is in {listed(missing)}, but the process began without that group."
    elif outdated:
        finding = f"The process still goes by {outdated[0]}, which its files no longer name."
    else:
        finding = "I see no difference, but the process may hold something that I cannot see."
    yield from restart(
        case, unit, f"{finding} A restart of this one service will bring it in line."
    )
