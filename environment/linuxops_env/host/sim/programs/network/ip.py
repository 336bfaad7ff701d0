"""ip, to look at the host's one interface. Nothing can be changed."""

import json
from typing import Final

from linuxops_env.host.sim.kernel.network import is_local
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import parse_address
from linuxops_env.host.sim.kernel.socket_table import traffic

_MODELLED: Final = ("address", "route", "neighbour", "neighbor", "link", "rule")
_OTHERS: Final = "addrlabel maddress ntable tunnel tuntap monitor xfrm netns nexthop vrf help"
_FLAGS: Final = "<LOOPBACK,UP,LOWER_UP>"
_HARDWARE: Final = "00:00:00:00:00:00"
_ADDRESSES: Final = {"4": ("inet", "127.0.0.1/8", "lo"), "6": ("inet6", "::1/128", "")}
_OPTIONS: Final = ("4", "6", "oneline", "brief", "stats", "statistics", "json", "pretty", "color")
_LOCAL_ROUTES: Final = {
    "4": (
        "local 127.0.0.0/8 dev lo {}proto kernel scope host src 127.0.0.1 \n"
        "local 127.0.0.1 dev lo {}proto kernel scope host src 127.0.0.1 \n"
        "broadcast 127.255.255.255 dev lo {}proto kernel scope link src 127.0.0.1 \n"
    ),
    "6": "local ::1 dev lo {}proto kernel metric 0 pref medium\n",
}
_LIFETIME: Final = "       valid_lft forever preferred_lft forever"

_Address = tuple[str, str, str]


def _is(word: str, *names: str) -> bool:
    """ip takes any beginning of a word."""
    return bool(word) and any(name.startswith(word) for name in names)


def _print_json(process: Process, flags: set[str], value: list[dict[str, object]]) -> None:
    if "pretty" in flags and value:
        process.unsupported("-pretty")
    process.print("[ ]" if "pretty" in flags else json.dumps(value, separators=(",", ":")))


def _as_json(subject: str, flags: set[str], addresses: list[_Address]) -> dict[str, object]:
    names, is_link = _FLAGS.strip("<>").split(","), subject == "link"
    listed: list[dict[str, object]] = []
    for kind, address, label in addresses:
        local, _, bits = address.partition("/")
        place = {"local": local, "prefixlen": int(bits)}
        rest = {"scope": "host", **({"label": label} if label else {})}
        lifetimes = dict.fromkeys(("valid_life_time", "preferred_life_time"), 2**32 - 1)
        listed.append(place if "brief" in flags else {"family": kind, **place, **rest, **lifetimes})
    if "brief" in flags:
        last = {"address": _HARDWARE, "flags": names} if is_link else {"addr_info": listed}
        return {"ifname": "lo", "operstate": "UNKNOWN", **last}
    hardware = {"link_type": "loopback", "address": _HARDWARE, "broadcast": _HARDWARE}
    return {
        "ifindex": 1, "ifname": "lo", "flags": names, "mtu": 65536, "qdisc": "noqueue",
        "operstate": "UNKNOWN", **({"linkmode": "DEFAULT"} if is_link else {}), "group": "default",
        "txqlen": 1000, **(hardware if is_link or len(addresses) > 1 else {}),
        **({} if is_link else {"addr_info": listed}),
    }  # fmt: skip


def _counters(process: Process) -> list[str]:
    packets, size = traffic(process.machine)
    counts = f"    {size:10} {packets:7}      0       0       0       0 "
    return [
        f"    RX:  bytes packets errors dropped  missed   mcast{'':11}", counts,
        f"    TX:  bytes packets errors dropped carrier collsns{'':11}", counts,
    ]  # fmt: skip


def _show_interface(process: Process, subject: str, flags: set[str], words: list[str]) -> int:
    scope = words.pop(words.index("scope") + 1) if "scope" in words[:-1] else "host"
    for name in (word for word in words if word not in ("dev", "up", "scope")):
        if name in ("label", "to", "type", "master", "group", "primary"):
            process.unsupported(f"selecting by {name}")
        if name != "lo":
            process.eprint(f'Device "{name}" does not exist.')
            return 1
    families = flags & set(_ADDRESSES)
    addresses = [row for family, row in _ADDRESSES.items() if family in families or not families]
    if scope != "host":
        return process.unsupported("-json with a scope") if "json" in flags else 0
    if "json" in flags:
        _print_json(process, flags, [_as_json(subject, flags, addresses)])
        return 0
    mode = "mode DEFAULT " if subject == "link" else ""
    lines = [f"1: lo: {_FLAGS} mtu 65536 qdisc noqueue state UNKNOWN {mode}group default qlen 1000"]
    if subject != "link" and families == {"6"}:
        lines = [f"1: lo: {_FLAGS} mtu 65536 state UNKNOWN qlen 1000"]
    elif subject == "link" or not families:
        lines.append(f"    link/loopback {_HARDWARE} brd {_HARDWARE}")
    details = [f"    {kind} {address} scope host {label}" for kind, address, label in addresses]
    if "brief" in flags:
        words = [_HARDWARE, _FLAGS] if subject == "link" else [row[1] for row in addresses]
        lines = [f"{'lo':16} {'UNKNOWN':14} {' '.join(words)} "]
    elif "oneline" in flags:
        lines = (
            ["\\".join(lines)] if subject == "link" else [f"1: lo{d}\\{_LIFETIME}" for d in details]
        )
    elif subject != "link":
        lines += [f"{detail}\n{_LIFETIME}" for detail in details]
    if flags & {"stats", "statistics"} and not flags & {"brief", "oneline"}:
        lines += _counters(process)
    process.print("\n".join(lines))
    return 0


def _route_to(process: Process, text: str) -> int:
    address = parse_address(text)
    if address is None:
        process.eprint(f'Error: any valid prefix is expected rather than "{text}".')
        return 1
    if not is_local(address):
        process.eprint("RTNETLINK answers: Network is unreachable")
        return 2
    if address == "::1":
        process.print(
            "local ::1 from :: dev lo table local proto kernel src ::1 metric 0 pref medium"
        )
        return 0
    if not address.startswith("127."):
        process.unsupported(f"the route to {address}")
    process.print(
        f"local {address} dev lo src 127.0.0.1 uid {process.cred.uid} \n    cache <local> "
    )
    return 0


@command("/usr/bin/ip")
def ip(process: Process) -> int:
    words, flags = list(process.args), set()
    while words and words[0].startswith("-"):
        option = words.pop(0)
        name = next((n for n in _OPTIONS if _is(option.lstrip("-").split("=")[0], n)), None)
        if name is None or option == "-b" or (name == "color" and "never" not in option):
            process.unsupported(f"option {option}")
        flags.add(name)
    subject = next((name for name in _MODELLED if words and _is(words[0], name)), None)
    if subject is None:
        if not words or _is(words[0], *_OTHERS.split()):
            process.unsupported("anything but address, link, route, rule and neighbour")
        process.eprint(f'Object "{words[0]}" is unknown, try "ip help".')
        return 1
    verb, *rest = words[1:] or ["show"]
    if subject == "route" and _is(verb, "get") and len(rest) == 1:
        return _route_to(process, rest[0])
    if subject == "link" and verb == "set" and (names := [w for w in rest if w != "dev"]):
        if names[0] != "lo":
            process.eprint(f'Cannot find device "{names[0]}"')
            return 1
        if names[1:] == ["up"] and not process.cred.uid:
            return 0
    if not _is(verb, "show", "list", "lst") or (subject == "link" and verb == "s"):
        process.unsupported(f"{subject} {verb}")
    if subject in ("address", "link"):
        return _show_interface(process, subject, flags, rest)
    return _show_table(process, subject, flags, rest)


def _show_table(process: Process, subject: str, flags: set[str], rest: list[str]) -> int:
    is_local_table = subject == "route" and rest in (["table", "all"], ["table", "local"])
    if "json" in flags and (subject == "rule" or is_local_table):
        process.unsupported("-json for this")
    if subject == "rule" and not rest:
        process.print("0:\tfrom all lookup local\n32766:\tfrom all lookup main")
        process.write("" if "6" in flags else "32767:\tfrom all lookup default\n")
    elif is_local_table:
        families = sorted(flags & set("46")) or ("46" if "all" in rest else "4")
        table = "table local " * ("all" in rest)
        process.write("".join(_LOCAL_ROUTES[each].replace("{}", table) for each in families))
    elif rest not in ([], ["default"], ["dev", "lo"], ["table", "main"]):
        process.unsupported(f"{subject} show {' '.join(rest)}")
    elif "json" in flags:
        _print_json(process, flags, [])
    # Loopback's routes are in the table `local`, and it has no neighbours.
    return 0
