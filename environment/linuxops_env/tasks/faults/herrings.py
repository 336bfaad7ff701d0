"""Things that look wrong and are not the cause. Any of them may be a real cause elsewhere."""

from collections.abc import Callable
from typing import Final

from linuxops_env.tasks.faults.names import NamePool
from linuxops_env.tasks.faults.plan import UNIT_DIRECTORY, Plan

_INSTALL: Final = "[Install]\nWantedBy=multi-user.target\n"


def _failed_unit(plan: Plan, names: NamePool) -> None:
    name = f"{names.take('leftover')}-sync"
    text = f"#!/bin/sh\necho 'cannot reach sync.{names.domain}' >&2\nexit 1\n"
    program = plan.file(f"/usr/local/libexec/{name}", text, 0o755, role="fixed")
    service = f"[Service]\nType=oneshot\nExecStart={program}\n"
    plan.unit(
        f"{name}.service", f"[Unit]\nDescription=Copy statistics upstream\n\n{service}\n{_INSTALL}"
    )


def _masked_unit(plan: Plan, names: NamePool) -> None:
    name = f"{names.take('leftover')}-agent.service"
    text = (
        "[Unit]\nDescription=Inventory agent\n\n[Service]\n"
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
    ending = plan.rng.choice(("disabled", "cron", "new", "conf"))
    plan.file(f"/etc/cron.d/purge.{ending}", line, role="data")
    plan.decisions.append("The nightly purge is switched off, since we must now keep everything.")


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


def _journal_tuning(plan: Plan, names: NamePool) -> None:
    name = plan.rng.choice(("30-size", "site", "60-limits"))
    text = f"[Journal]\nSystemMaxUse={plan.rng.choice((200, 400, 800))}M\n"
    plan.file(f"/etc/systemd/journald.conf.d/{name}.conf", text)


def _core_dump(plan: Plan, names: NamePool) -> None:
    path = f"/var/crash/core.{names.take('leftover')}.{plan.rng.randint(300, 30000)}"
    plan.file(path, b"\x7fELF" + bytes(4092), 0o600, role="data", days=plan.rng.uniform(0.2, 2))


HERRINGS: Final[tuple[Callable[[Plan, NamePool], None], ...]] = (
    _failed_unit,
    _masked_unit,
    _old_virtual_host,
    _ignored_crontab,
    _expired_contractor,
    _stale_address,
    _alarming_messages,
    _core_dump,
    _journal_tuning,
)
