"""The public key was pasted with a line break in it."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Login
from linuxops_env.tasks.faults.remedies import Remedies


def inject(login: Login) -> Remedies:
    line = login.plan.text(login.keys)
    cut = login.rng.randint(40, 70)
    login.plan.change(login.keys, content=f"{line[:cut]}\n{line[cut:]}")
    return Remedies(
        {"add it again": f"printf %s '{line}' >> $KEYS"},
        {"a colleague's key": f"cat /home/{login.colleague}/.ssh/authorized_keys > $KEYS"},
    )


FAULT = Fault(
    "ssh-key-wrapped",
    "accounts",
    "medium",
    Login,
    inject,
    find="grep -v '^ssh-' $KEYS",
    fix=r"""
        whole=$(tr -d '\n' < $KEYS); echo "$whole" > $KEYS
        """,
    touches="keys",
    may_be_meant=True,
)
