"""A closed project's pattern also fits the team's folder, so a nightly job seals its files."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import Closeout
from linuxops_env.tasks.faults.parts import Share
from linuxops_env.tasks.faults.remedies import Remedies


def inject(share: Share) -> Remedies:
    return Closeout.beside(share).overreach(share, f"chmod g+rw {share.path}/*")


FAULT = Fault(
    "share-closeout-pattern",
    "jobs",
    "hard",
    Share,
    inject,
    find=Closeout.find_overreach("$SHARE"),
    fix=Closeout.fix_overreach("$SHARE", "chmod -R g+rw $SHARE"),
    touches="closeout",
    has_stopgap=True,
    nightly=Closeout,
)
