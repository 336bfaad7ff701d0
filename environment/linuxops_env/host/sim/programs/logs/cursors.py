"""journalctl's cursors, with which a script reads only what is new."""

import re

from linuxops_env.host.sim.kernel.journal_entries import Entry
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.logs.journal_formats import fields


def start(process: Process, options: Parsed) -> int:
    """The number of the last entry to leave out."""
    cursor, path = options.get("c") or options.get("after-cursor"), options.get("cursor-file")
    if cursor is None and path is not None and process.files.find(path):
        cursor = process.files.read_text(path).strip()
    if not cursor:
        return 0
    if "r" in options:
        process.unsupported("reading backwards from a cursor")
    number = re.search(r"\bi=([0-9a-f]{1,16})\b", cursor)
    if number is None:
        process.eprint("Failed to seek to cursor: Invalid argument")
        raise ProgramExit(1)
    return int(number[1], 16) - ("c" in options)


def finish(process: Process, options: Parsed, last: Entry) -> None:
    if options.last_of("show-cursor", "cursor-file"):
        cursor = fields(process.machine, last)["__CURSOR"]
        if "show-cursor" in options:
            process.print(f"-- cursor: {cursor}")
        if path := options.get("cursor-file"):
            process.files.write(path, f"{cursor}\n")
