"""findmnt."""

import json
import re
from collections.abc import Iterator
from typing import Final

from linuxops_env.host.sim.kernel.fstab import (
    FSTAB,
    ROOT_DEVICE,
    ROOT_UUID,
    FstabEntry,
    device_of,
    read_fstab,
)
from linuxops_env.host.sim.kernel.inodes import BLOCK, Volume
from linuxops_env.host.sim.kernel.mount_options import FLAGS
from linuxops_env.host.sim.kernel.mounts import mount_point, mounted
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.attributes import volume_numbers
from linuxops_env.host.sim.programs.files.formats import align
from linuxops_env.host.sim.programs.files.messages import usage_error
from linuxops_env.host.sim.programs.files.mounting import fstab_entries, full_path, has_type

_FINDMNT = Options(
    """A|all a|ascii b|bytes D|df f|first-only J|json k|kernel l|list m|mtab M|mountpoint=
    n|noheadings o|output= O|options= P|pairs r|raw R|submounts real s|fstab S|source= t|types=
    T|target= F|tab-file= u|notruncate v|nofsroot x|verify"""
)
_USUAL: Final = "TARGET,SOURCE,FSTYPE,OPTIONS"
_LIKE_DF: Final = "SOURCE,FSTYPE,SIZE,USED,AVAIL,USE%,TARGET"
_NUMBERS: Final = ("SIZE", "USED", "AVAIL", "USE%", "FREQ", "PASSNO")
_COLUMNS: Final = (
    *_USUAL.split(","),
    *_NUMBERS,
    "UUID",
    "LABEL",
    "FSROOT",
    "VFS-OPTIONS",
    "MAJ:MIN",
)


class _Mount:
    def __init__(self, cells: dict[str, str], dev: int = 0, parent: int = 0) -> None:
        self.cells, self.dev, self.parent = cells, dev, parent
        self.children: list[_Mount] = []


def _rounded(size: int) -> str:
    """util-linux rounds to the nearest tenth, and leaves out `.0`."""
    power = max(0, size.bit_length() - 1) // 10
    return f"{size / 1024**power:.1f}".removesuffix(".0") + "BKMGTPE"[power] if size else "0"


def _of_volume(process: Process, volume: Volume, exact: bool) -> _Mount:
    table, show = process.machine.table, str if exact else _rounded
    shared = [word for word in volume.options.split(",") if word in ("ro", "rw", *FLAGS)]
    cells = {
        "TARGET": mount_point(table, volume),
        "SOURCE": volume.source,
        "FSTYPE": volume.type,
        "OPTIONS": volume.options,
        "VFS-OPTIONS": ",".join(shared),
        "SIZE": show(volume.blocks * BLOCK),
        "USED": show(volume.used_blocks * BLOCK),
        "AVAIL": show(volume.free_blocks * BLOCK),
        "USE%": f"{volume.used_blocks / volume.blocks:.0%}" if volume.blocks else "-",
        "UUID": ROOT_UUID if volume.source == ROOT_DEVICE else "",
        "FSROOT": "/",
        "MAJ:MIN": "{}:{}".format(*volume_numbers(table, volume.dev)),
    }
    return _Mount(cells, volume.dev, table[volume.covers].dev if volume.covers else 0)


def _of_entry(entry: FstabEntry) -> _Mount:
    names = ("SOURCE", "TARGET", "FSTYPE", "OPTIONS", "FREQ", "PASSNO")
    return _Mount(dict(zip(names, entry, strict=True)))


@command("/usr/bin/findmnt")
def findmnt(process: Process) -> int:
    options = _FINDMNT.parse(process)
    listing = options.get("F") or FSTAB
    if "F" in options and not process.files.find(listing):
        process.die(f"can't read {listing}: No such file or directory")
    if "F" in options and listing.endswith("mountinfo"):
        process.unsupported("a table in the form of mountinfo")
    if "x" in options:
        return _verify(process, listing)
    usual, named = _LIKE_DF if "D" in options else _USUAL, options.get("o")
    columns = (usual + "," + named[1:] if named and named[0] == "+" else named or usual).split(",")
    for name in columns:
        if name.upper() not in _COLUMNS:
            process.unsupported(f"the column {name}")
    columns = [name.upper() for name in columns]
    if options.last_of("s", "F"):
        everything = list(map(_of_entry, fstab_entries(process, listing)))
    else:
        everything = [
            _of_volume(process, v, "b" in options) for v in mounted(process.machine.table)
        ]
    chosen = _chosen(process, options, everything)
    if not chosen:
        return 1
    particular = options.operands or options.last_of("S", "T", "M")
    flat = options.last_of("l", "r", "P", "D", "s", "F", "f", "m") or "TARGET" not in columns
    tops = chosen if flat or (particular and "R" not in options) else _nested(chosen, everything)
    process.write(_render(options, tops, columns))
    return 0


def _chosen(process: Process, options: Parsed, everything: list[_Mount]) -> list[_Mount]:
    def having(column: str, value: str, mounts: list[_Mount]) -> list[_Mount]:
        normal = device_of if column == "SOURCE" else lambda path: full_path(process, path)
        return [mount for mount in mounts if normal(mount.cells[column]) == normal(value)]

    found, operands = everything, options.operands
    if len(operands) > 2:
        usage_error(process, "bad usage")
    if len(operands) == 1:
        found = having("SOURCE", operands[0], found) or having("TARGET", operands[0], found)
    elif operands:
        found = having("TARGET", operands[1], having("SOURCE", operands[0], found))
    for key, column in (("S", "SOURCE"), ("M", "TARGET")):
        found = having(column, options.get(key) or "", found) if key in options else found
    if "T" in options:
        table, inode = process.machine.table, process.files.find(options.get("T") or "")
        found = having("TARGET", mount_point(table, table.volume_of(inode)), found) if inode else []
    if "R" in options:
        found = list(found)
        for mount in everything:
            if mount not in found and any(above.dev == mount.parent != 0 for above in found):
                found.append(mount)
    required = set(filter(None, (options.get("O") or "").split(",")))
    return [
        mount
        for mount in found
        if has_type(options.get("t"), mount.cells["FSTYPE"])
        and required <= set(mount.cells["OPTIONS"].split(","))
        and ("real" not in options or mount.cells["FSTYPE"] == "ext4")
        and ("D" not in options or "A" in options or mount.cells.get("SIZE") != "0")
    ][: 1 if "f" in options else None]


def _nested(chosen: list[_Mount], everything: list[_Mount]) -> list[_Mount]:
    """Hang each mount under the nearest chosen one above it, and give those that have none."""
    by_dev, tops = {mount.dev: mount for mount in everything}, list[_Mount]()
    for mount in chosen:
        above = by_dev.get(mount.parent)
        while above is not None and above not in chosen:
            above = by_dev.get(above.parent)
        (above.children if above else tops).append(mount)
    return tops


def _branches(mounts: list[_Mount], stem: str | None = None) -> Iterator[tuple[str, _Mount]]:
    for mount in mounts:
        last = mount is mounts[-1]
        yield "" if stem is None else stem + ("└─" if last else "├─"), mount
        yield from _branches(
            mount.children, "" if stem is None else stem + ("  " if last else "│ ")
        )


def _as_json(mount: _Mount, columns: list[str]) -> dict[str, object]:
    record: dict[str, object] = {}
    for column in columns:
        cell = mount.cells.get(column) or ""
        record[column.lower()] = (
            int(cell) if column in _NUMBERS and cell.isdigit() else cell or None
        )
    children = [_as_json(child, columns) for child in mount.children]
    return record | ({"children": children} if children else {})


def _render(options: Parsed, tops: list[_Mount], columns: list[str]) -> str:
    if "J" in options:
        document = {"filesystems": [_as_json(mount, columns) for mount in tops]}
        return re.sub(r"},\n *{", "},{", json.dumps(document, indent=3, ensure_ascii=False)) + "\n"
    rows = [
        [(branch if column == "TARGET" else "") + mount.cells.get(column, "") for column in columns]
        for branch, mount in _branches(tops)
    ]
    if "P" in options:
        lines = [" ".join(map('{}="{}"'.format, columns, row)) for row in rows]
    elif "r" in options:
        lines = [" ".join(cell.replace(" ", r"\x20") for cell in row) for row in [columns, *rows]]
    else:
        right = [index for index, column in enumerate(columns) if column in _NUMBERS]
        lines = align([columns, *rows], right)
    text = "".join(f"{line}\n" for line in lines["n" in options and "P" not in options :])
    return text.translate(str.maketrans("├└│─", "|`|-")) if "a" in options else text


def _verify(process: Process, path: str) -> int:
    files, errors, warnings = process.files, 0, 0
    entries, malformed = fstab_entries(process, path), len(read_fstab(files, path)[1])
    for index, entry in enumerate(entries):
        notes = _problems(process, entry, entries[index + 1 :])
        process.write("".join(f"{line}\n" for line in ([entry.target, *notes] if notes else ())))
        errors += sum("[E]" in note for note in notes)
        warnings += sum("[W]" in note for note in notes)
    if not (malformed or errors or warnings):
        process.print("Success, no errors or warnings detected")
        return 0
    counts = ((malformed, "parse error"), (errors, "error"), (warnings, "warning"))
    process.eprint("\n" + ", ".join(f"{n} {what}{'s' * (n != 1)}" for n, what in counts))
    return int(bool(malformed or errors))


def _problems(process: Process, entry: FstabEntry, later: list[FstabEntry]) -> list[str]:
    process.machine.budget.spend(len(later))
    files, source, needed = process.files, device_of(entry.source), "noauto" not in entry.words
    unreachable = "[E] unreachable on boot required" if needed else "[W] unreachable"
    notes = ["[W] target specified more than once" for e in later if e.target == entry.target]
    if entry.type != "swap" and not files.find(entry.target):
        notes.append(f"{unreachable} target: No such file or directory")
    elif entry.type != "swap" and not files.is_dir(entry.target):
        notes.append("[E] target is not a directory")
    if "=" in source:
        notes.append(f"{unreachable} source: {source}")
    elif source.startswith("/") and source != ROOT_DEVICE and not files.find(source):
        notes.append(f"[W] unreachable source: {source}: No such file or directory")
        notes.append("[W] cannot detect on-disk filesystem type (No such file or directory)")
    return [f"   {note}" for note in notes]
