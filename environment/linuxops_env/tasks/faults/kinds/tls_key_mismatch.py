"""The certificate was renewed in nginx's configuration, and its key was not."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import SecureSite
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: SecureSite) -> Remedies:
    site.plan.edit(site.config, site.live.key, site.old.key)
    return Remedies(
        {
            "a private copy of the key": (
                f"install -m 600 {site.live.key} /etc/nginx/site.key\n"
                'sed -i "s|$KEY|/etc/nginx/site.key|" $CONF'
            )
        },
        {"back to the old certificate": f'sed -i "s|$CERT|{site.old.certificate}|" $CONF'},
    )


FAULT = Fault(
    "tls-key-mismatch",
    "network",
    "medium",
    SecureSite,
    inject,
    find="nginx -t 2>&1 | grep mismatch",
    fix='sed -i "s|$KEY|${CERT%.crt}.key|" $CONF',
    breaks="nginx",
    touches="tls",
)
