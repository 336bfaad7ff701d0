"""A nightly snapshot is made of hard links, so making it private closes the site's pages too."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import Snapshots
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    patch = f"chmod 644 {site.root}/index.html {site.root}/guide/*.html"
    return Snapshots.beside(site).link(site, patch)


FAULT = Fault(
    "web-snapshot-links",
    "jobs",
    "hard",
    Site,
    inject,
    find=Snapshots.find_linked("${ROOT%/*}"),
    fix=Snapshots.fix_linked("${ROOT%/*}", "find $ROOT/ -name '*.html' -exec chmod 644 {} +"),
    touches="snapshot",
    has_stopgap=True,
    nightly=Snapshots,
)
