"""Things that look wrong and are not the cause. Any of them may be a real cause elsewhere."""

from collections.abc import Callable
from typing import Final

from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY, Plan

_INSTALL: Final = "[Install]\nWantedBy=multi-user.target\n"


def _failed_unit(plan: Plan, names: NamePool) -> None:
    name = f"{names.take('leftover')}-sync"
    text = f"#!/bin/sh\necho 'cannot reach sync.{names.domain}: decommissioned?' >&2\nexit 1\n"
    program = plan.file(f"/usr/local/libexec/{name}", text, 0o755, role="fixed")
    service = f"[Service]\nType=oneshot\nExecStart={program}\n"
    plan.unit(
        f"{name}.service", f"[Unit]\nDescription=Copy statistics upstream\n\n{service}\n{_INSTALL}"
    )


def _masked_unit(plan: Plan, names: NamePool) -> None:
    name = f"{names.take('leftover')}-agent.service"
    text = (
        "[Unit]\nDescription=Retired agent\n\n[Service]\n"
        f"ExecStart=/bin/sleep infinity\n\n{_INSTALL}"
    )
    plan.unit(name, text, vendor=True)
    plan.link(f"{UNIT_DIRECTORY}/{name}", "/dev/null")


def _old_virtual_host(plan: Plan, names: NamePool) -> None:
    name = names.take("site")
    upstream = f"location / {{ proxy_pass http://127.0.0.1:{plan.port()}; }}"
    text = f"server {{\n    listen 80\n    server_name {name}.{names.domain};\n    {upstream}\n}}\n"
    plan.file(f"/etc/nginx/sites-available/{name}.bak", text, role="data")


def _ignored_crontab(plan: Plan, names: NamePool) -> None:
    line = (
        f"{plan.rng.randint(0, 59)} 3 * * * root /usr/local/sbin/{names.take('leftover')}-purge\n"
    )
    plan.file("/etc/cron.d/purge.disabled", f"# Switched off on purpose.\n{line}", role="data")


def _expired_contractor(plan: Plan, names: NamePool) -> None:
    name = plan.person(names.take("person"))
    plan.change_account(
        name, expires=20000, shell="/usr/sbin/nologin", full_name="Former contractor"
    )


def _stale_address(plan: Plan, names: NamePool) -> None:
    address = f"10.{plan.rng.randint(1, 250)}.{plan.rng.randint(0, 250)}.{plan.rng.randint(2, 250)}"
    plan.add_line("/etc/hosts", f"{address}\t{names.take('leftover')}.{names.domain}")


def _alarming_messages(plan: Plan, names: NamePool) -> None:
    messages = {
        "smartd": "Device: /dev/vda, 1 Currently unreadable (pending) sectors",
        "chronyd": "System clock wrong by 0.412 seconds",
        "monitor": "certificate of the mail relay expires in 9 days",
        "firewall": "dropped 214 packets from 203.0.113.54 to port 23",
        "updater": "3 packages were held back",
    }
    for tag in plan.rng.sample(sorted(messages), 2):
        plan.commands.append(f"logger -p daemon.err -t {tag} '{messages[tag]}'")


def _shell_history(plan: Plan, names: NamePool) -> None:
    lines = (
        "apt upgrade,df -h,systemctl restart nginx,vi "
        "/etc/ssh/sshd_config,journalctl -xe,crontab -l,"
        "vi /etc/hosts,visudo,systemctl daemon-reload,ls -l /etc/cron.d,vi /etc/fstab,free -m,top"
    )
    remember_commands(plan, *plan.rng.sample(lines.split(","), 6), "reboot")


def remember_commands(plan: Plan, *lines: str) -> None:
    """As if a colleague had typed them."""
    path = "/root/.bash_history"
    history = plan.text(path) if path in plan.entries else ""
    if lines:
        plan.file(path, history + "".join(f"{line}\n" for line in lines), 0o600, days=0.1)


HERRINGS: Final[tuple[Callable[[Plan, NamePool], None], ...]] = (
    _failed_unit,
    _masked_unit,
    _old_virtual_host,
    _ignored_crontab,
    _expired_contractor,
    _stale_address,
    _alarming_messages,
    _shell_history,
)
