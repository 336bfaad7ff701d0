"""A nightly privacy job follows a department's link into the site, and closes its pages."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.nightly import ExportPolicy
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies

LINKS = """
    for link in $(find $(awk '!/^#/ {print $2}' $POLICY/*.conf) -type l); do
        case $(readlink -f $ROOT)/ in "$(readlink -f $link)"/*) echo $link;; esac
    done"""


def inject(site: Site) -> Remedies:
    job, rng = ExportPolicy.beside(site), site.rng
    name, target = rng.choice(("published", "web", "public")), rng.choice((site.home, site.root))
    if rng.random() < 0.5:
        target = site.plan.link(f"/home/{site.publisher}/site", target)
    link = site.plan.link(f"{rng.choice(job.departments).exports}/{name}", target)
    return job.remedies(
        site,
        f"chmod o+r {site.root}/index.html {site.root}/guide/*.html",
        {
            "have it passed by": f"sed -i 's| -type f| -path {link} -prune -o&|' {job.program}",
            "remove the link": f"rm {link}",
        },
        {"follow no links at all": f"sed -i 's/find -L/find/' {job.program}"},
    )


FAULT = Fault(
    "web-policy-link",
    "jobs",
    "hard",
    Site,
    inject,
    find=ExportPolicy.located(f"{LINKS} | grep ."),
    fix=ExportPolicy.located(
        f"{LINKS} | xargs rm\n    find $ROOT/ -name '*.html' -exec chmod o+r {{}} +"
    ),
    touches="link",
    has_stopgap=True,
    nightly=ExportPolicy,
)
