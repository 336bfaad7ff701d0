"""An obsolete service starts first at boot and takes port 80."""

from linuxops_env.tasks.faults.fault import Fault
from linuxops_env.tasks.faults.parts import Site
from linuxops_env.tasks.faults.parts.api import LISTEN, add_answerer
from linuxops_env.tasks.faults.remedies import Remedies


def inject(site: Site) -> Remedies:
    name = site.names.take("leftover")
    program = add_answerer(site.plan, f"/usr/local/libexec/{name}", "Back soon")
    site.plan.change(program, role="config")
    site.plan.unit(
        f"{name}.service",
        f"""
        [Unit]
        Description={site.rng.choice(("Holding page", "Maintenance notice", "Placeholder"))}
        Before=nginx.service

        [Service]
        ExecStart={LISTEN} 0.0.0.0:80 {program}
        ExecStartPost=/bin/sleep 0.3

        [Install]
        WantedBy=multi-user.target
        """,
    )
    return Remedies(
        {"remove its unit": f"systemctl stop {name}; rm /etc/systemd/system/{name}.service"},
        {
            "only stop it": f"systemctl stop {name}",
            "move nginx": (
                "sed -i -E 's/listen (.*)80/listen \\18080/' /etc/nginx/sites-available/*"
            ),
        },
        stopgap=f"systemctl stop {name}; systemctl start nginx",
    )


FAULT = Fault(
    "web-port-conflict",
    "network",
    "medium",
    Site,
    inject,
    find="ss -ltnp 'sport = :80' | grep -v nginx | grep pid=",
    fix="""
        pid=$(ss -ltnp 'sport = :80' | grep -o 'pid=[0-9]*' | head -n 1 | cut -d= -f2)
        systemctl disable --now $(ps -o unit= -p $pid)
        """,
    breaks="nginx",
    has_stopgap=True,
)
