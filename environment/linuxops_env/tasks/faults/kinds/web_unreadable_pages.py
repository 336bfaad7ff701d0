"""The site's pages were uploaded with a mode that the web server cannot read."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    for page in site.pages:
        site.plan.change(page, mode=site.rng.choice((0o600, 0o640)))
    pages = " ".join(site.pages)
    return Remedies(
        {"the web server's group": f"chgrp www-data {pages}; chmod 640 {pages}"},
        {
            "only the front page": f"chmod 644 {site.pages[0]}",
            "every file, the token too": f"find {site.release} -type f -exec chmod 644 {{}} +",
            "give them to nginx": f"chown www-data {pages}",
        },
    )


FAULT = Fault(
    "web-unreadable-pages",
    "files",
    "easy",
    Site,
    inject,
    find="find $ROOT/ -name '*.html' ! -perm -o=r -ls | grep .",
    fix="find $ROOT/ -name '*.html' -exec chmod o+r {} +",
    touches="access closeout link snapshot",
)
