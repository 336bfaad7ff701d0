"""A snippet that the site includes admits only a network that the office has left."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    name = site.rng.choice(("hardening", "common", "headers", "limits"))
    network = f"10.{site.rng.randint(1, 250)}.0.0/16"
    text = f"server_tokens off;\n\nallow {network};\ndeny all;\n"
    path = site.plan.file(f"/etc/nginx/snippets/{site.short}-{name}.conf", text)
    site.plan.edit(site.config, "index index.html;", f"index index.html;\n    include {path};")
    site.plan.decisions.append(f"The office has left {network}; all staff may see {site.title}.")
    return Remedies(
        {"drop the snippet": f"sed -i '/include/d' {site.config}"},
        {"drop every deny": f"sed -i '/deny all/d' {path} {site.config}"},
        undo=f"sed -i -E '/^(allow|deny) /d' {path}",
    )


FAULT = Fault(
    "web-deny-rule",
    "network",
    "medium",
    Site,
    inject,
    touches="vhost",
    may_be_meant=True,
)
