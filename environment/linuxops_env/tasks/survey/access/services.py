"""What listens where and as whom, and what a unit adds to its account's rights."""

import ipaddress
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from linuxops_env.host.protocol import Running
from linuxops_env.tasks.survey.access.fact import Fact
from linuxops_env.tasks.survey.config import units
from linuxops_env.tasks.survey.reference import Listening
from linuxops_env.tasks.survey.view import View


def listening(view: View, processes: Sequence[Running]) -> set[Listening]:
    sockets = {
        (
            each.unit,
            view.accounts.user_name(each.uid),
            ipaddress.ip_address(address).is_loopback,
            port,
        )
        for each in processes
        for address, port in each.listens
    }
    local = Counter((unit, user) for unit, user, is_local, _ in sockets if is_local)
    return {
        Listening(unit, user, port) for unit, user, is_local, port in sockets if not is_local
    } | {
        Listening(unit, user, None, number)
        for (unit, user), count in local.items()
        for number in range(count)
    }


def but_for_its_address(process: Running) -> tuple[object, ...]:
    return process.unit, process.uid, re.sub(r"[\d.:]+", "", " ".join(process.argv))


def listener_facts(found: Iterable[Listening]) -> set[Fact]:
    facts = set[Fact]()
    for unit, user, port, number in found:
        who = f"{unit or 'a process outside any service'}, as {user},"
        where = "a port on loopback" if port is None else f"port {port}"
        facts.add(
            Fact(
                unit, f"{who} now listens on {where}", f"{who} no longer listens on {where}", number
            )
        )
    return facts


def unit_facts(view: View, names: Iterable[str]) -> set[Fact]:
    found = set[Fact]()
    for unit in (units.load(view, name) for name in names):
        name, user = unit.name, unit.user(view)
        for place in unit.words("ListenStream", "ListenDatagram", "ListenSequentialPacket"):
            found.add(Fact(name, f"{name} now listens on {place}"))
        cred = view.credentials.get(user)
        if cred is None or cred.uid == 0:
            continue
        for group in unit.words("Group", "SupplementaryGroups"):
            if view.accounts.gid(group) not in (None, *cred.groups):
                found.add(Fact(name, f"{name} now gives {user} the group {group}"))
        for capability in {*unit.words("AmbientCapabilities")} - {"CAP_NET_BIND_SERVICE"}:
            found.add(Fact(name, f"{name} now gives {user} {capability}"))
    return found
