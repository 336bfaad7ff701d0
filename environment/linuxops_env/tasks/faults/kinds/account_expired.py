"""A current employee's account has passed its expiry date."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Login
from linuxops_env.tasks.faults.remedies import Remedies


def inject(login: Login) -> Remedies:
    login.plan.change_account(login.user, expires=login.rng.randint(20200, 20240))
    everyone = " ".join(login.plan.accounts)
    return Remedies(
        {"a later date": "usermod -e 2040-01-01 $WHO"},
        {"clear every expiry": f"for user in {everyone}; do chage -E -1 $user; done"},
    )


FAULT = Fault(
    "account-expired",
    "accounts",
    "easy",
    Login,
    inject,
    find="chage -l $WHO | grep 'Account expires' | grep -v never",
    fix="chage -E -1 $WHO",
    touches="expiry",
)
