"""The shared directory lost its setgid bit, so new files get their author's own group."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Share
from linuxops_env.tasks.faults.remedies import Remedies


def inject(share: Share) -> Remedies:
    share.plan.change(share.path, mode=0o770)
    for path in share.documents[:2]:
        share.plan.change(path, owner=f"{share.author}:{share.author}")
    return Remedies(
        {
            "numeric modes": "chown -R :$TEAM $SHARE; chmod 2770 $SHARE",
            "a default ACL": "setfacl -R -m g:$TEAM:rwX $SHARE; setfacl -d -m g:$TEAM:rwX $SHARE",
        },
        {"only today's files": "chgrp -R $TEAM $SHARE", "only new files": "chmod g+s $SHARE"},
    )


FAULT = Fault(
    "share-setgid",
    "files",
    "medium",
    Share,
    inject,
    find="[ ! -g $SHARE ] && ls -ld $SHARE",
    fix="chmod g+s $SHARE; chgrp -R $TEAM $SHARE",
    touches="mode",
    may_be_meant=True,
)
