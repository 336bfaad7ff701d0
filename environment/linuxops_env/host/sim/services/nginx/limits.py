"""Who a client is behind a proxy, and how often and how many times at once it may ask."""

from typing import Final

from linuxops_env.host.sim.kernel.network import split_endpoint
from linuxops_env.host.sim.kernel.resolver import parse_address
from linuxops_env.host.sim.services.nginx.addresses import is_within
from linuxops_env.host.sim.services.nginx.config import LEVELS
from linuxops_env.host.sim.services.nginx.variables import expand
from linuxops_env.host.sim.services.nginx.visit import Refusal, Visit

# Connections take no virtual time, but no real client's requests arrive in the same instant.
_MILLISECONDS_APART: Final = 5


def find_real_address(visit: Visit) -> None:
    trusted = visit.block.words("set_real_ip_from")
    if not trusted or visit.real_address:
        return
    name = visit.block.value("real_ip_header", "X-Real-IP").lower()
    hops = " ".join(v for k, v in visit.request.headers if k.lower() == name).replace(",", " ")
    for hop in reversed(hops.split()):
        visit.machine.budget.spend(10 * len(trusted))
        address = parse_address(split_endpoint(hop)[0])
        if address is None or not any(is_within(visit.address, each) for each in trusted):
            return
        visit.real_address = address
        if not visit.block.flag("real_ip_recursive"):
            return


def check_limits(visit: Visit) -> Refusal | None:
    """A request is counted once, however often it is redirected."""
    if "limit" not in visit.config.families or visit.subrequest:
        return None
    if "limit_req_status" not in visit.values and (refusal := _by_rate(visit)):
        return refusal
    return None if "limit_conn_status" in visit.values else _by_count(visit)


def _refuse(visit: Visit, kind: str, message: str) -> Refusal | None:
    dry = visit.block.flag(f"{kind}_dry_run")
    level = visit.block.value(f"{kind}_log_level", "error")
    visit.log(level, message.replace("{}", ", dry run," if dry else "," * (kind == "limit_req"), 1))
    visit.values[f"{kind}_status"] = "REJECTED_DRY_RUN" if dry else "REJECTED"
    return None if dry else Refusal(int(visit.block.value(f"{kind}_status", "503")))


def _by_rate(visit: Visit) -> Refusal | None:
    """A leaky bucket for each key, in thousandths of a request."""
    now = int(visit.client.now * 1000) + _MILLISECONDS_APART * visit.connection.number
    passed, longest = {}, (0, 0, "")
    for directive in visit.block.all("limit_req"):
        given = dict(word.partition("=")[::2] for word in directive.args)
        name, zone = given["zone"], visit.config.zones[given["zone"]]
        if not (key := expand(visit, zone.key)):
            continue
        excess = 0
        if (known := visit.shared.get(name, key)) is not None:
            excess = max(0, known[0] - zone.rate * (now - known[1]) // 1000 + 1000)
        if excess > int(given.get("burst", 0)) * 1000:
            what = f'excess: {excess / 1000:.3f} by zone "{name}"'
            return _refuse(visit, "limit_req", "limiting requests{} " + what)
        passed[name, key] = excess
        if "nodelay" not in given:
            wait = (excess - int(given.get("delay", 0)) * 1000) * 1000 // max(zone.rate, 1)
            longest = max(longest, (wait, excess, name))
    for (name, key), excess in passed.items():
        visit.shared.put(name, key, (excess, now))
        visit.values["limit_req_status"] = "PASSED"
    wait, excess, name = longest
    if wait:
        dry = visit.block.flag("limit_req_dry_run")
        level = LEVELS.index(visit.block.value("limit_req_log_level", "error").lower())
        visit.log(
            LEVELS[min(level + 1, LEVELS.index("info"))],
            f'delaying request{", dry run" * dry}, excess: {excess / 1000:.3f}, by zone "{name}"',
        )
        visit.values["limit_req_status"] = "DELAYED_DRY_RUN" if dry else "DELAYED"
        if not dry:
            visit.client.sleep(wait / 1000)
    return None


def _by_count(visit: Visit) -> Refusal | None:
    for _, (name, most), _ in visit.block.all("limit_conn"):
        if not (key := expand(visit, visit.config.zones[name].key)):
            continue
        count = (visit.shared.get(name, key) or (0, 0))[0]
        if count >= int(most):
            return _refuse(visit, "limit_conn", f'limiting connections{{}} by zone "{name}"')
        visit.shared.put(name, key, (count + 1, 0))
        visit.counted.append((name, key))
        visit.values["limit_conn_status"] = "PASSED"
    return None


def release(visit: Visit) -> None:
    for name, key in visit.counted:
        count = (visit.shared.get(name, key) or (1, 0))[0]
        visit.shared.put(name, key, (count - 1, 0))
