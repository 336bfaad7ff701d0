"""systemd-escape."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options

_OPTIONS: Final = Options("p|path u|unescape suffix= template=")


def _escaped(text: bytes, is_path: bool) -> bytes:
    if is_path:
        text = b"/".join(part for part in text.split(b"/") if part not in (b"", b".")) or b"/"
    safe = re.sub(rb"^\.|[^\w:./]", lambda found: b"\\x%02x" % found[0][0], text)
    return safe.replace(b"/", b"-")


def _unescaped(text: bytes, is_path: bool) -> bytes:
    text = text.replace(b"-", b"/")
    plain = re.sub(rb"\\x([0-9a-fA-F]{2})", lambda found: bytes([int(found[1], 16)]), text)
    return b"/" + plain.removeprefix(b"/") if is_path else plain


@command("/usr/bin/systemd-escape")
def systemd_escape(process: Process) -> int:
    options = _OPTIONS.parse(process)
    if not options.operands:
        process.eprint("Not enough arguments.")
        return 1
    if "u" in options and options.last_of("suffix", "template"):
        process.unsupported("--unescape with a suffix or template")
    convert = _unescaped if "u" in options else _escaped
    prefix, at, end = (options.get("template") or "").partition("@")
    end = f".{options.get('suffix')}" if "suffix" in options else end
    process.machine.budget.spend(sum(map(len, options.operands)))
    names = (decode(convert(encode(text), "p" in options)) for text in options.operands)
    process.print(" ".join(f"{prefix}{at}{name}{end}" for name in names))
    return 0
