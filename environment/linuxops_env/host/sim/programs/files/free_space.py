"""df."""

from typing import Final, NamedTuple

from linuxops_env.host.sim.kernel.fstab import device_of
from linuxops_env.host.sim.kernel.inodes import BLOCK, Volume
from linuxops_env.host.sim.kernel.mounts import mount_point, mounted
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.formats import align
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    curly,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.files.sizes import (
    BYTES,
    KIBIBYTES,
    Scale,
    chosen_scale,
    human_size,
)

_DF = Options(
    """a|all block-size|B= human-readable|h si|H i|inodes kibibytes|k l|local mebibytes|m no-sync
    output=? P|portability sync total t|type= T|print-type x|exclude-type= v""",
    complete=True,
)
# Each field's heading and least width.
_FIELDS: Final = {
    "source": ("Filesystem", 14),
    "fstype": ("Type", 4),
    "itotal": ("Inodes", 5),
    "iused": ("IUsed", 5),
    "iavail": ("IFree", 5),
    "ipcent": ("IUse%", 4),
    "size": ("Size", 5),
    "used": ("Used", 5),
    "avail": ("Avail", 5),
    "pcent": ("Use%", 4),
    "file": ("File", 0),
    "target": ("Mounted on", 0),
}
_SET_LEFT: Final = ("source", "fstype", "file", "target")


class _Row(NamedTuple):
    volume: Volume
    target: str
    file: str = "-"

    def cells(self, scale: Scale) -> dict[str, str]:
        volume, counts = self.volume, scale if scale.human else BYTES
        return {
            "source": volume.source,
            "fstype": volume.type,
            "itotal": counts.show(volume.inodes),
            "iused": counts.show(volume.used_inodes),
            "iavail": counts.show(max(0, volume.inodes - volume.used_inodes)),
            "ipcent": _percent(volume.used_inodes, volume.inodes),
            "size": scale.show(volume.blocks * BLOCK),
            "used": scale.show(volume.used_blocks * BLOCK),
            "avail": scale.show(volume.free_blocks * BLOCK),
            "pcent": _percent(volume.used_blocks, volume.blocks),
            "file": self.file,
            "target": self.target,
        }


def _percent(used: int, total: int) -> str:
    return f"{-(-used * 100 // total)}%" if total else "-"


@command("/usr/bin/df")
def df(process: Process) -> int:
    options, failures = _DF.parse(process), Failures(process)
    fields, scale = _fields(process, options), chosen_scale(process, options) or KIBIBYTES
    wanted, unwanted = options.all("t"), options.all("x")
    rows = [
        row
        for row in _rows(failures, options)
        if row.volume.type not in unwanted and (not wanted or row.volume.type in wanted)
    ]
    if not rows:
        return failures.status or process.die("no file systems processed")
    if "total" in options:
        sums = map(sum, zip(*(row.volume[6:] for row in rows), strict=True))
        rows.append(
            _Row(Volume(0, "total", "-", "", 0, 0, *sums), "-" if "source" in fields else "total")
        )
    headings = {field: heading for field, (heading, _) in _FIELDS.items()}
    headings |= _block_headings(options, scale)
    table = [
        [cells[field] for field in fields] for cells in (headings, *(r.cells(scale) for r in rows))
    ]
    right = [index for index, field in enumerate(fields) if field not in _SET_LEFT]
    process.print("\n".join(align(table, right, [_FIELDS[field][1] for field in fields])))
    return failures.status


def _fields(process: Process, options: Parsed) -> list[str]:
    if "output" not in options:
        numbers = "itotal iused iavail ipcent" if "i" in options else "size used avail pcent"
        return ["source", *["fstype"] * ("T" in options), *numbers.split(), "target"]
    if other := options.last_of("i", "T", "P"):
        usage_error(process, f"options -{other} and --output are mutually exclusive")
    fields = ",".join(options.all("output")).split(",") if options.get("output") else list(_FIELDS)
    for index, field in enumerate(fields):
        if field not in _FIELDS or field in fields[:index]:
            problem = "used more than once" if field in _FIELDS else "unknown"
            usage_error(process, f"option --output: field {curly(field)} {problem}")
    return fields


def _block_headings(options: Parsed, scale: Scale) -> dict[str, str]:
    if scale.human:
        return {}
    if "P" in options:
        return {"size": f"{scale.block}-blocks", "avail": "Available", "pcent": "Capacity"}
    decimal = scale.block % 1024 or scale.suffix[1:] == "B"
    unit = human_size(scale.block, 1000) + "B" if decimal else human_size(scale.block)
    size = {"size": f"{unit.replace('.0', '')}-blocks"}
    return size if "output" in options else size | {"avail": "Available"}


def _rows(failures: Failures, options: Parsed) -> list[_Row]:
    process, rows = failures.process, []
    table = process.machine.table
    if not options.operands:
        return [
            _Row(volume, mount_point(table, volume))
            for volume in mounted(table)
            if "a" in options or (volume.blocks and volume.root not in table.mounted_on)
        ]
    devices = {volume.source: volume for volume in mounted(table) if volume.type == "ext4"}
    for path in options.operands:
        try:
            volume = devices.get(device_of(path)) or table.volume_of(process.files.stat(path))
        except OSError as error:
            failures.add(quoted_if_needed(path), error)
            continue
        rows.append(_Row(volume, mount_point(table, volume), path))
    return rows
