"""The pipeline's account is no longer in the release group."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Sudo
from linuxops_env.tasks.faults.remedies import Remedies


def inject(sudo: Sudo) -> Remedies:
    sudo.plan.change_account(sudo.user, groups=(sudo.team,))
    return Remedies(
        {
            "gpasswd": f"gpasswd -a $WHO {sudo.group}",
            "a rule of its own": 'echo "$WHO ALL=(root) NOPASSWD: $COMMAND" > /etc/sudoers.d/own',
        },
        {
            "the whole team": (
                f'echo "%{sudo.team} ALL=(root) NOPASSWD: $COMMAND" > /etc/sudoers.d/60-team'
            ),
            "the same mistake again": f"usermod -G {sudo.group} $WHO",
        },
    )


FAULT = Fault(
    "sudo-group-lost",
    "accounts",
    "easy",
    Sudo,
    inject,
    find="""
        group=$(grep -o '^%[a-z-]*' $RULES | tr -d %); ! id -nG $WHO | grep -w -- $group
        """,
    fix="usermod -aG $group $WHO",
    touches="group",
)
