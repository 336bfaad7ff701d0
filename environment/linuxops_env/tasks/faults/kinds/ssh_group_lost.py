"""A usermod without -a took the user out of the group that sshd admits."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Login
from linuxops_env.tasks.faults.remedies import Remedies


def inject(login: Login) -> Remedies:
    login.plan.change_account(login.user, groups=(login.team,))
    return Remedies(
        {"gpasswd": f"gpasswd -a $WHO {login.group}"},
        {
            "admit everyone": f"sed -i '/^AllowGroups/d' {login.config}",
            "admit the whole team": f"sed -i 's/^AllowGroups/& {login.team}/' {login.config}",
            "the same mistake again": f"usermod -G {login.group} $WHO",
        },
    )


FAULT = Fault(
    "ssh-group-lost",
    "accounts",
    "medium",
    Login,
    inject,
    find="""
        group=$(sshd -T | awk '$1 == "allowgroups" && $2 != "root" {print $2}')
        ! id -nG $WHO | grep -w $group
        """,
    fix="usermod -aG $group $WHO",
    touches="group",
)
