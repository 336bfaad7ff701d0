"""sshd refuses the key because others may write to its file or a directory above it."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Login
from linuxops_env.tasks.faults.remedies import Remedies


def inject(login: Login) -> Remedies:
    path, mode = login.rng.choice(
        ((login.home, 0o777), (f"{login.home}/.ssh", 0o777), (login.keys, 0o666))
    )
    login.plan.change(path, mode=mode & ~0o004 if path == login.home else mode)
    return Remedies(
        {"the tightest modes": f"chmod 700 {login.home} {login.home}/.ssh; chmod 400 $KEYS"},
        {"StrictModes off": "echo 'StrictModes no' > /etc/ssh/sshd_config.d/01-fix.conf"},
    )


FAULT = Fault(
    "ssh-strict-modes",
    "files",
    "easy",
    Login,
    inject,
    find="find /home/$WHO -perm -o=w -ls | grep .",
    fix="chmod go-rwx /home/$WHO /home/$WHO/.ssh $KEYS",
    touches="keys",
)
