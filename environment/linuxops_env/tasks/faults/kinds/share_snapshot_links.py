"""A nightly snapshot is made of hard links, so making it private closes the team's files too."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import Snapshots
from linuxops_env.tasks.faults.parts import Share
from linuxops_env.tasks.faults.remedies import Remedies


def inject(share: Share) -> Remedies:
    return Snapshots.beside(share).link(share, f"chmod g+rw {share.path}/*")


FAULT = Fault(
    "share-snapshot-links",
    "jobs",
    "hard",
    Share,
    inject,
    find=Snapshots.find_linked("$SHARE"),
    fix=Snapshots.fix_linked("$SHARE", "chmod -R g+rw $SHARE"),
    touches="snapshot",
    has_stopgap=True,
    nightly=Snapshots,
)
