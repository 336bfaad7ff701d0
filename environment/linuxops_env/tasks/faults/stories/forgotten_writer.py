"""A test harness that was never removed writes to the worker's log."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import QuietLog
from linuxops_env.tasks.faults.remedies import Remedies


def inject(log: QuietLog) -> Remedies:
    name = log.rng.choice((f"{log.app}-worker2", f"{log.app}-agent", log.names.take("leftover")))
    event = log.rng.choice(("synthetic event", "replaying sample", "cache probe", "tick"))
    noise = f'while :; do seq -f "DEBUG {event} %g" 40; sleep 1200; done'
    purpose = log.rng.choice(
        (f"{log.app.title()} worker", f"{log.app.title()} events", "Event buffer", "Feed adapter")
    )
    log.add_writer(name, purpose, noise)
    log.plan.decisions.append(f"The trial of {name} is over, and we are not taking it further.")
    return Remedies(
        {"remove its unit": f"systemctl stop {name}; rm /etc/systemd/system/{name}.service"},
        {
            "only kill it": f"systemctl kill {name}",
            "stop every writer": f"systemctl disable --now {name} {log.worker}",
            "empty the log": f"systemctl disable --now {name}; : > $LOG",
        },
    )


FAULT = Fault(
    "forgotten-writer",
    "processes",
    "medium",
    QuietLog,
    inject,
    find="""
        others=$(ps -o unit= -p $(lsof -t $LOG | paste -sd,) | grep -vx $APP-worker.service) &&
        systemctl cat $others
        """,
    fix="systemctl disable --now $others",
    may_be_meant=True,
)
