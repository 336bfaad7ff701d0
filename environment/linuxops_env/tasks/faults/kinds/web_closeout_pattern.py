"""A closed project's pattern also fits the site's folder, so a nightly job seals its pages."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import Closeout
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    patch = f"chmod 644 {site.root}/index.html {site.root}/guide/*.html"
    return Closeout.beside(site).overreach(site, patch)


FAULT = Fault(
    "web-closeout-pattern",
    "jobs",
    "hard",
    Site,
    inject,
    find=Closeout.find_overreach("${ROOT%/*}"),
    fix=Closeout.fix_overreach("${ROOT%/*}", "find $ROOT/ -name '*.html' -exec chmod 644 {} +"),
    touches="closeout",
    has_stopgap=True,
    nightly=Closeout,
)
