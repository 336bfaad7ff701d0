"""logrotate ignores the log's rules, for their file's mode, owner or name."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Rotation
from linuxops_env.tasks.faults.remedies import Remedies


def inject(logs: Rotation) -> Remedies:
    plan, path, flaw = logs.plan, logs.config, logs.rng.choice(("mode", "owner", "name"))
    if flaw == "name":
        plan.move(path, path + logs.rng.choice((".dpkg-new", ".disabled", ".bak")))
    else:
        plan.change(path, **({"mode": 0o664} if flaw == "mode" else {"owner": f"{logs.app}:root"}))
    return Remedies(
        {"into the main file": "cat $RULES >> /etc/logrotate.conf; rm $RULES"},
        {"rotate it once by hand": "mv $LOG $LOG.1; install -o $APP -g $APP -m 640 /dev/null $LOG"},
    )


FAULT = Fault(
    "rotation-config-ignored",
    "logs",
    "medium",
    Rotation,
    inject,
    find="find $RULES -name '*.*' -o -perm /022 -o ! -user root | grep .",
    fix=r"""
        text=$(cat $RULES); rm $RULES; RULES=/etc/logrotate.d/$APP; printf '%s\n' "$text" > $RULES
        """,
    touches="rules",
)
