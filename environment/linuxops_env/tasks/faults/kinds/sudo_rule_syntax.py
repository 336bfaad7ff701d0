"""The release group's rule has a syntax error, so sudo skips it."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Sudo
from linuxops_env.tasks.faults.remedies import Remedies


def inject(sudo: Sudo) -> Remedies:
    old, new = sudo.rng.choice(
        (("NOPASSWD:", "NOPASSWD"), ("ALL=(root)", "ALL (root)"), ("(root)", "(root"))
    )
    sudo.plan.edit(sudo.rules_file, old, new)
    return Remedies(
        {"write it again": f"echo '{sudo.rule}' > $RULES"},
        {"everything without a password": 'echo "$WHO ALL=(ALL) NOPASSWD: ALL" > $RULES'},
    )


FAULT = Fault(
    "sudo-rule-syntax",
    "accounts",
    "easy",
    Sudo,
    inject,
    find="! visudo -cf $RULES 2>&1",
    fix=r'sed -i -E "s|^(%[a-z-]+) .*|\1 ALL=(root) NOPASSWD: $COMMAND|" $RULES',
    touches="rule",
)
