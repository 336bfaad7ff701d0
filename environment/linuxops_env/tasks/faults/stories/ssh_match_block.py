"""A Match block for another purpose sends sshd to a keys directory that lacks this user."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Login
from linuxops_env.tasks.faults.remedies import Remedies


def inject(login: Login) -> Remedies:
    plan = login.plan
    plan.directory("/etc/ssh/keys")
    mover = login.names.take("leftover")
    plan.file(
        f"/etc/ssh/keys/{mover}",
        plan.text(f"/home/{login.leaver}/.ssh/authorized_keys"),
        role="fixed",
    )
    pattern = f"{mover},{login.user[:-1]}*"
    text = f"Match User {pattern}\n    AuthorizedKeysFile /etc/ssh/keys/%u\n"
    path = plan.file(
        f"/etc/ssh/sshd_config.d/{login.rng.randint(70, 95)}-{mover}.conf", text, role="script"
    )
    plan.decisions.append(f"The robot {mover} now keeps its key in /etc/ssh/keys.")
    return Remedies(
        {"keep the key centrally too": "install -m 644 $KEYS /etc/ssh/keys/$WHO"},
        {"passwords instead": f"echo '    PasswordAuthentication yes' >> {path}"},
        undo=f"sed -i 's/^Match User .*/Match User {mover}/' {path}",
    )


FAULT = Fault(
    "ssh-match-block",
    "network",
    "hard",
    Login,
    inject,
    touches="keys",
    may_be_meant=True,
)
