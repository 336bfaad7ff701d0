"""The site's virtual host is not enabled, so the default site answers."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    link = site.config.replace("available", "enabled")
    del site.plan.entries[link]
    if site.rng.random() < 0.5:
        site.plan.link(f"/etc/nginx/conf.d/{site.short}", site.config)
    return Remedies(
        {"include it from conf.d": f"ln -s {site.config} /etc/nginx/conf.d/{site.short}.conf"},
        {"copy the pages to the default site": f"cp -r {site.release}/* /var/www/html/"},
    )


FAULT = Fault(
    "web-site-disabled",
    "network",
    "easy",
    Site,
    inject,
    find="""
        ls -l /etc/nginx/sites-enabled /etc/nginx/conf.d
        [ ! -e /etc/nginx/sites-enabled/${CONF##*/} ]
        """,
    fix="ln -s $CONF /etc/nginx/sites-enabled/",
    touches="config",
)
