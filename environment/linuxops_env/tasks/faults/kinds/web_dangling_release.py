"""The link to the live release points to one that was never uploaded."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    site.plan.link(site.root, f"releases/{site.number + site.rng.randint(1, 3)}")
    return Remedies(
        {"an absolute link": f"rm {site.root}; ln -s {site.release} {site.root}"},
        {
            "an older release": f"ln -sfn releases/{site.number - 1} {site.root}",
            "a frozen copy": f"rm {site.root}; cp -a {site.release} {site.root}",
        },
    )


FAULT = Fault(
    "web-dangling-release",
    "files",
    "medium",
    Site,
    inject,
    find="ls -l $ROOT; [ -L $ROOT ] && [ ! -e $ROOT ]",
    fix="ln -sfn releases/$(ls $(dirname $ROOT)/releases | sort -n | tail -n 1) $ROOT",
    touches="access",
)
