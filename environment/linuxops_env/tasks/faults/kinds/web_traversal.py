"""A directory above the site's files is closed to the web server."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    blocked = site.rng.choice(site.parents)
    site.plan.change(blocked, mode=site.rng.choice((0o750, 0o700, 0o754)))
    return Remedies(
        {"an ACL for nginx": f"setfacl -m u:www-data:x {blocked}"},
        {
            "give it all to nginx": f"chown -R www-data {site.home}",
            "run nginx as root": "sed -i 's/^user .*/user root;/' /etc/nginx/nginx.conf",
            "open every file": f"chmod -R a+rX {site.home}",
        },
    )


FAULT = Fault(
    "web-traversal",
    "files",
    "easy",
    Site,
    inject,
    find="namei -l $ROOT/ | grep -E '^ *d.{8}-'",
    fix="""
        dir=$(dirname $ROOT); chmod o+rx $dir $dir/releases; chmod o+rx $(readlink -f $ROOT)
        """,
    touches="access",
)
