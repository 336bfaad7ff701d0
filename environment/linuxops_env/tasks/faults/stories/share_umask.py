"""A member's login profile sets a umask that keeps the group from writing."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Share
from linuxops_env.tasks.faults.remedies import Remedies


def inject(share: Share) -> Remedies:
    plan, umask = share.plan, share.rng.choice(("022", "027", "077"))
    culprit = f"/home/{share.author}/.profile"
    plan.change(culprit, content=f"{plan.text(culprit)}umask {umask}\n")
    plan.change(share.documents[0], mode=0o666 & ~int(umask, 8))
    return Remedies(
        {"a default ACL": "chmod -R g+rw $SHARE; setfacl -d -m g::rwX $SHARE"},
        {
            "only today's files": "chmod -R g+rw $SHARE",
            "no umask at all": (
                f"chmod -R g+rw $SHARE; echo 'umask 000' >> /home/{share.author}/.profile"
            ),
        },
    )


FAULT = Fault(
    "share-umask",
    "accounts",
    "medium",
    Share,
    inject,
    find="grep '^umask' /etc/profile.d/*.sh /home/$AUTHOR/.profile",
    fix="""
        sed -i '/^umask/d' /home/$AUTHOR/.profile
        chmod -R g+rw $SHARE
        """,
    touches="mode",
    may_be_meant=True,
)
