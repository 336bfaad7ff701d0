"""What the parts that nginx serves have in common."""

import random
from typing import Final

from linuxops_env.host.protocol import Host
from linuxops_env.tasks.faults import needs
from linuxops_env.tasks.faults.needs import need
from linuxops_env.tasks.faults.parts.base import Part

APPLY_NGINX: Final = "nginx -t && systemctl reload-or-restart nginx"
_WITHDRAWALS: Final = ("legal has not approved it", "it shows wrong figures", "sent by mistake")


def fetch_test(url: str, expected: str, options: str = "") -> str:
    return (
        f"got=$(curl -q -sS -m 10 {options} -w ' (status %{{http_code}})' {url} 2>&1)\n"
        f'case $got in *"{expected}"*) ;; *) echo "{url} gave: ${{got##*>}}" ;; esac\n'
    )


def release_history(rng: random.Random, live: str, withdrawn: str) -> str:
    """`withdrawn` is a later release that must not be live, if there is one."""
    lines = [f"{live} uploaded", f"{live} approved to go live"]
    if withdrawn:
        lines += [f"{withdrawn} uploaded", f"{withdrawn} withdrawn: {rng.choice(_WITHDRAWALS)}"]
    return "".join(f"{line}\n" for line in lines)


class WebPart(Part):
    daemons = frozenset({"nginx"})
    leaves_traces = True
    # Its name in nginx, and the file that has its server block.
    name: str
    vhost: str

    def add_virtual_host(self, name: str, text: str) -> str:
        plan, short = self.plan, name.partition(".")[0]
        plan.add_line("/etc/hosts", f"127.0.0.1\t{name}")
        if self.layout.sites == "conf.d":
            return plan.file(f"/etc/nginx/conf.d/{short}.conf", text)
        path = plan.file(f"/etc/nginx/sites-available/{short}", text)
        plan.link(f"/etc/nginx/sites-enabled/{short}", path)
        return path

    def problem_once_reloaded(self, host: Host) -> str | None:
        host.script("systemctl reload nginx; sleep 0.5")
        return self.problem(host)

    @need(touches="vhost", but="ignored-file", breaks="nginx")
    def has_server_block(self) -> needs.Obeyed:
        line = f"server_name {self.name};"
        slips = (
            (line, f"servername {self.name};"),
            (line, f"{line}\n    }}"),
            (";\n    s", "\n    s"),
        )
        return needs.Obeyed(self.vhost, slips=slips)

    @need(touches="vhost")
    def is_included(self) -> needs.Included:
        link = self.vhost.replace("sites-available", "sites-enabled")
        return needs.Included(self.vhost, link * (link != self.vhost))

    @need(touches="vhost")
    def server_name(self) -> needs.Names:
        wrong = self.rng.choice((f"{self.short}.{self.names.company}.lan", f"old-{self.name}"))
        return needs.Names(self.vhost, f"server_name {self.name};", f"server_name {wrong};")
