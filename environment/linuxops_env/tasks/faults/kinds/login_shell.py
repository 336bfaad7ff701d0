"""The account's shell is not installed, or refuses logins."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Login
from linuxops_env.tasks.faults.remedies import Remedies


def inject(login: Login) -> Remedies:
    shell = login.rng.choice(
        ("/usr/bin/zsh", "/usr/local/bin/bash", "/usr/sbin/nologin", "/bin/fish")
    )
    login.plan.change_account(login.user, shell=shell)
    return Remedies(
        {"chsh": "chsh -s /bin/sh $WHO"},
        {"make the account again": "userdel $WHO; useradd -u 1999 -s /bin/bash $WHO"},
    )


FAULT = Fault(
    "login-shell",
    "accounts",
    "easy",
    Login,
    inject,
    find="getent passwd $WHO | grep -v ':/bin/bash$'",
    fix="usermod -s /bin/bash $WHO",
    touches="shell",
)
