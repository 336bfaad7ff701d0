"""The site still uses last year's certificate, though a new one was issued."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import SecureSite
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: SecureSite) -> Remedies:
    for live, old in zip(site.live, site.old, strict=True):
        site.plan.edit(site.config, live, old)
    new = " ".join(site.live)
    return Remedies(
        {
            "links with steady names": (
                f"ln -s {site.live.certificate} /etc/nginx/site.crt\n"
                f"ln -s {site.live.key} /etc/nginx/site.key\n"
                'sed -i "s|$CERT|/etc/nginx/site.crt|; s|$KEY|/etc/nginx/site.key|" $CONF'
            )
        },
        {
            "the new certificate, the old key": f'sed -i "s|$CERT|{site.live.certificate}|" $CONF',
            "open the new key to all": (
                f'chmod 644 {new}; sed -i "s|${{CERT%.crt}}|{site.live.key[:-4]}|" $CONF'
            ),
        },
    )


FAULT = Fault(
    "tls-expired",
    "network",
    "medium",
    SecureSite,
    inject,
    find="! openssl x509 -noout -checkend 0 -in $CERT",
    fix="""
        newest=$(ls $(dirname $CERT)/*.crt | sort | tail -n 1)
        sed -i "s|$CERT|$newest|; s|$KEY|${newest%.crt}.key|" $CONF
        """,
    touches="tls",
)
