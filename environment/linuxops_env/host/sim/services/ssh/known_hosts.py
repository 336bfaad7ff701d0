"""known_hosts files, with names in the clear or hashed."""

import base64
import hmac
from typing import NamedTuple

from linuxops_env.host.sim.kernel.files import Files, encode
from linuxops_env.host.sim.kernel.machine import Machine
from linuxops_env.host.sim.services.ssh.config_syntax import in_list
from linuxops_env.host.sim.services.ssh.key_formats import PublicKey, parse_public


class KnownKey(NamedTuple):
    path: str
    number: int
    line: str
    key: PublicKey


def host_label(host: str, port: int) -> str:
    return host if port == 22 else f"[{host}]:{port}"


def _hashed(salt: bytes, label: str) -> str:
    parts = (salt, hmac.digest(salt, encode(label), "sha1"))
    return "|1|" + "|".join(base64.b64encode(part).decode() for part in parts)


def new_line(machine: Machine, label: str, key: PublicKey, hashed: bool) -> str:
    return f"{_hashed(machine.table.draw_entropy()[:20], label) if hashed else label} {key.text}\n"


def _names(files: Files, patterns: str, label: str) -> bool:
    if not patterns.startswith("|1|"):
        return in_list(files.table.budget, patterns.lower(), label)
    try:
        return patterns == _hashed(base64.b64decode(patterns.split("|")[2]), label)
    except ValueError:
        return False


def keys_of(files: Files, path: str, label: str) -> list[KnownKey]:
    try:
        text = files.read_text(path)
    except OSError:
        return []
    files.table.budget.spend(20 * text.count("\n"))
    found = []
    for number, line in enumerate(text.split("\n"), 1):
        patterns, rest, *_ = [*line.split(None, 1), "", ""]
        if (
            not patterns.startswith("#")
            and (key := parse_public(rest))
            and _names(files, patterns, label)
        ):
            found.append(KnownKey(path, number, line, key))
    return found
