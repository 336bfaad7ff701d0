"""The job that renews a token writes it readable by everyone."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import RotatedSecret
from linuxops_env.tasks.faults.remedies import Remedies


def inject(secret: RotatedSecret) -> Remedies:
    secret.plan.change(secret.token, mode=0o644)
    if secret.rng.random() < 0.5:
        secret.plan.edit(secret.script, "umask 027", "umask 022")
    else:
        secret.plan.edit(secret.script, 'mv "', 'chmod a+r "$token.new"\nmv "')
    return Remedies(
        {"close its directory": f"chgrp $APP {secret.directory}; chmod 750 {secret.directory}"},
        {
            "only today's token": "chmod 640 $TOKEN",
            "stop the renewal": f"chmod 640 $TOKEN; {secret.unschedule}",
        },
    )


FAULT = Fault(
    "renewal-exposes-secret",
    "jobs",
    "medium",
    RotatedSecret,
    inject,
    find="find $TOKEN -perm -o=r | grep .",
    fix="sed -i 's/^umask.*/umask 027/; /^chmod a+r/d' $RENEW; chmod 640 $TOKEN",
    may_be_meant=True,
)
