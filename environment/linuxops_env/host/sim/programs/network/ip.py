"""ip, to look at the host's one interface. Nothing can be changed."""

from typing import Final

from linuxops_env.host.sim.kernel.network import is_local
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.resolver import parse_address

_MODELLED: Final = ("address", "route", "neighbour", "neighbor", "link")
_OTHERS: Final = "addrlabel maddress rule ntable tunnel tuntap monitor xfrm netns nexthop vrf help"
_FLAGS: Final = "<LOOPBACK,UP,LOWER_UP>"
_HARDWARE: Final = "00:00:00:00:00:00"
_ADDRESSES: Final = {"4": ("inet", "127.0.0.1/8", "lo"), "6": ("inet6", "::1/128", "")}
_LIFETIME: Final = "       valid_lft forever preferred_lft forever"


def _is(word: str, *names: str) -> bool:
    """ip takes any beginning of a word."""
    return bool(word) and any(name.startswith(word) for name in names)


def _show_interface(process: Process, subject: str, flags: set[str], words: list[str]) -> int:
    for name in (word for word in words if word not in ("dev", "up")):
        if name in ("scope", "label", "to", "type", "master", "group", "primary"):
            process.unsupported(f"selecting by {name}")
        if name != "lo":
            process.eprint(f'Device "{name}" does not exist.')
            return 1
    families = flags & set(_ADDRESSES)
    addresses = [row for family, row in _ADDRESSES.items() if family in families or not families]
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
    if not address.startswith("127."):
        process.unsupported(f"the route to {address}")
    process.print(
        f"local {address} dev lo src 127.0.0.1 uid {process.cred.uid} \n    cache <local> "
    )
    return 0


@command("/usr/sbin/ip")
def ip(process: Process) -> int:
    words, flags = list(process.args), set()
    while words and words[0].startswith("-"):
        option = words.pop(0)
        name = next((n for n in ("4", "6", "oneline", "brief") if _is(option.lstrip("-"), n)), None)
        if name is None or option == "-b":
            process.unsupported(f"option {option}")
        flags.add(name)
    subject = next((name for name in _MODELLED if words and _is(words[0], name)), None)
    if subject is None:
        if not words or _is(words[0], *_OTHERS.split()):
            process.unsupported("anything but address, link, route and neighbour")
        process.eprint(f'Object "{words[0]}" is unknown, try "ip help".')
        return 1
    verb, *rest = words[1:] or ["show"]
    if subject == "route" and _is(verb, "get") and len(rest) == 1:
        return _route_to(process, rest[0])
    if not _is(verb, "show", "list", "lst") or (subject == "link" and verb == "s"):
        process.unsupported(f"{subject} {verb}")
    if subject in ("address", "link"):
        return _show_interface(process, subject, flags, rest)
    if rest not in ([], ["default"]):
        process.unsupported(f"{subject} show {' '.join(rest)}")
    # Loopback's routes are in the table `local`, and it has no neighbours.
    return 0
