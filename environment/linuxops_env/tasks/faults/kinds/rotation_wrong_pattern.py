"""The rotation rules name files that do not exist, and missingok hides it."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Rotation
from linuxops_env.tasks.faults.remedies import Remedies


def inject(logs: Rotation) -> Remedies:
    wrong = logs.rng.choice(
        (f"{logs.directory}/*.txt", f"{logs.directory}s/*.log", f"{logs.directory}/logs/*.log")
    )
    logs.plan.edit(logs.config, f"{logs.directory}/*.log", wrong)
    return Remedies(
        {
            "rules of its own": (
                "printf '%s {\\nsize 20k\\nrotate 9\\ncopytruncate\\n}\\n"
                "' $LOG > /etc/logrotate.d/own"
            )
        },
        {
            "empty the log": ": > $LOG",
            "keep no copies": "printf '%s {\\nsize 20k\\nrotate 0\\ncreate\\n}\\n' $LOG > $RULES",
        },
    )


FAULT = Fault(
    "rotation-wrong-pattern",
    "logs",
    "easy",
    Rotation,
    inject,
    find="! ls $(head -n 1 $RULES | cut -d' ' -f1) 2>&1",
    fix='sed -i "1s|.*|$LOGS/*.log {|" $RULES',
    touches="rules",
)
