"""sudo does not read the rule's file, because of its name or its owner."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Sudo
from linuxops_env.tasks.faults.remedies import Remedies


def inject(sudo: Sudo) -> Remedies:
    path = sudo.rules_file
    if sudo.rng.random() < 0.6:
        sudo.rules_file = sudo.plan.move(
            path, path + sudo.rng.choice((".conf", ".rules", ".sudoers"))
        )
    else:
        sudo.plan.change(path, owner=f"{sudo.colleague}:{sudo.colleague}")
    return Remedies(
        {"a fresh file": "install -m 440 $RULES /etc/sudoers.d/50-release && rm $RULES"},
        {"the sudo group": "usermod -aG sudo $WHO"},
    )


FAULT = Fault(
    "sudo-file-ignored",
    "files",
    "medium",
    Sudo,
    inject,
    find="find $RULES -name '*.*' -o ! -user root | grep .",
    fix="""
        name=${RULES##*/}; chown root:root $RULES
        [ $name = ${name%.*} ] || mv $RULES /etc/sudoers.d/${name%.*}
        RULES=/etc/sudoers.d/${name%.*}
        """,
    touches="rule",
)
