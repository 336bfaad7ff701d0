"""The user's name is part of a leaver's entry, so a nightly job expires both accounts."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import Leavers
from linuxops_env.tasks.faults.parts import Login
from linuxops_env.tasks.faults.remedies import Remedies


def inject(login: Login) -> Remedies:
    job, rng = Leavers.beside(login), login.rng
    if rng.random() < 0.5:
        leaver, note = f"{login.user}-{rng.choice(('ext', 'temp', 'lab'))}", "contract ended"
    else:
        leaver, note = login.names.take("person"), f"handed over to {login.user}"
    rules = job.add_leaver(rng.choice(job.departments).name, leaver, note)
    first_column = 's/^listed=$(rules)/listed=$(rules | cut -d" " -f1)/; s/grep -qw/grep -qx/'
    return job.remedies(
        login,
        f"chage -E -1 {login.user}",
        {"match the whole first column": f"sed -i '{first_column}' {job.program}"},
        {
            "drop the leaver's entry": f"sed -i '/^{leaver} /d' {rules}",
            "match whole lines, which none do": f"sed -i 's/grep -qw/grep -qx/' {job.program}",
        },
    )


FAULT = Fault(
    "login-taken-for-leaver",
    "accounts",
    "hard",
    Login,
    inject,
    find=Leavers.located("grep -w $WHO $POLICY/*.conf && grep -e -qw $NIGHTLY"),
    fix=Leavers.located(
        """sed -i 's/grep -qw -- "$login"/grep -q -- "^$login "/' $NIGHTLY; chage -E -1 $WHO"""
    ),
    touches="expiry",
    has_stopgap=True,
    nightly=Leavers,
)
