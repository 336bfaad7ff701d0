"""The journal on disk: its settings, and the files that take its space and guard its entries."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Final, NamedTuple

from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.formats.unit_syntax import parse_boolean
from linuxops_env.host.sim.kernel.accounts import read_accounts
from linuxops_env.host.sim.kernel.files import Files, decode
from linuxops_env.host.sim.kernel.inodes import BLOCK, Inode
from linuxops_env.host.sim.kernel.journal_entries import DEBUG, PRIORITIES

PERSISTENT: Final = "/var/log/journal"
VOLATILE: Final = "/run/log/journal"
ACTIVE_NAME: Final = "system.journal"
FILE_SIZE: Final = 8 * 2**20
_ARCHIVE: Final = re.compile(r".+@(?:[0-9a-f-]+-([0-9a-f]{16})\.journal|.+\.journal~)")
_MACHINE_ID: Final = re.compile("[0-9a-f]{32}")
_DROP_INS: Final = ("/usr/lib", "/run", "/etc")


class Settings(NamedTuple):
    """What journald.conf said when journald last started."""

    storage: str = "auto"
    max_use: int = 4 * 2**30
    max_files: int = 100
    forwards: bool = True
    store_level: int = DEBUG
    syslog_level: int = DEBUG


def machine_id(files: Files) -> str:
    inode = files.find("/etc/machine-id")
    text = decode(inode.data[:32]) if inode else ""
    return text if _MACHINE_ID.fullmatch(text) else "0" * 32


def parse_size(text: str) -> int | None:
    match = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]{1,18})?) ?([BKMGTPE]?)", text)
    return int(float(match[1]) * 1024 ** "BKMGTPE".index(match[2] or "B")) if match else None


def parse_priority(text: str) -> int | None:
    if text in PRIORITIES:
        return PRIORITIES.index(text)
    return int(text) if re.fullmatch("[0-7]", text) else None


def read_settings(files: Files) -> Settings:
    """A value that cannot be read leaves the default, as it does for journald."""
    values, default = dict(_assignments(files)), Settings()
    storage, max_files = values.get("Storage", ""), values.get("SystemMaxFiles", "")
    store, syslog = (parse_priority(values.get(f"MaxLevel{to}", "")) for to in ("Store", "Syslog"))
    return Settings(
        storage if storage in ("volatile", "persistent", "none") else default.storage,
        parse_size(values.get("SystemMaxUse", "")) or default.max_use,
        int(max_files) if re.fullmatch("[1-9][0-9]{0,8}", max_files) else default.max_files,
        parse_boolean(values.get("ForwardToSyslog", "")) is not False,
        DEBUG if store is None else store,
        DEBUG if syslog is None else syslog,
    )


def _assignments(files: Files) -> Iterator[tuple[str, str]]:
    drop_ins = {
        name: f"{directory}/{name}"
        for directory in (f"{top}/systemd/journald.conf.d" for top in _DROP_INS)
        if files.is_dir(directory)
        for name in files.listdir(directory)
        if name.endswith(".conf")
    }
    for path in ("/etc/systemd/journald.conf", *(drop_ins[name] for name in sorted(drop_ins))):
        if inode := files.find(path):
            files.table.budget.spend(len(inode.data) >> 3)
            yield from _journal_section(bytes(inode.data))


@file_cache(16)
def _journal_section(content: bytes) -> tuple[tuple[str, str], ...]:
    found, section = [], ""
    for line in map(str.strip, decode(content).split("\n")):
        if line.startswith("["):
            section = line
        elif section == "[Journal]" and not line.startswith("#"):
            name, _, value = line.partition("=")
            found.append((name.strip(), value.strip()))
    return tuple(found)


def create_active(files: Files, top: str) -> int | None:
    """Start the file that takes new entries, and give its inode. None if it cannot be made."""
    directory = f"{top}/{machine_id(files)}"
    group = read_accounts(files).gid("systemd-journal")
    try:
        for path in (top, directory):
            if not files.is_dir(path):
                files.makedirs(path)
                files.chown(path, 0, group)
                files.chmod(path, 0o2755)
        path = f"{directory}/{ACTIVE_NAME}"
        if files.find(path, follow=False):
            files.rename(
                path, f"{directory}/system@{int(files.table.clock.now * 1e6):016x}.journal~"
            )
        inode = files.open(path, mode=0o640)
        files.chown(path, 0, group)
        # journald leaves room for others on a small volume.
        room = max(1, files.table.volumes[inode.dev].free_blocks // 10) * BLOCK
        files.resize(inode, min(FILE_SIZE, room), allocate=True)
    except OSError:
        return None
    return inode.ino


def archive(files: Files, inode: Inode, name: str, size: int) -> None:
    """Give a finished file its lasting name, and free the space that it did not use."""
    path = next(files.table.paths(inode))
    with suppress(OSError):
        files.rename(path, f"{path.rpartition('/')[0]}/{name}")
        files.resize(inode, min(inode.size, -(-size // BLOCK) * BLOCK))


def directories(files: Files) -> list[str]:
    """Every directory in which journalctl looks."""
    found = []
    for top in (VOLATILE, PERSISTENT):
        with suppress(OSError):
            below = [f"{top}/{name}" for name, inode in files.scandir(top) if inode.is_dir]
            found += [top, *below]
    return found


def files_in(files: Files, directory: str) -> list[tuple[str, Inode]]:
    with suppress(OSError):
        return [
            (f"{directory}/{name}", inode)
            for name, inode in files.scandir(directory)
            if inode.is_file and name.endswith((".journal", ".journal~"))
        ]
    return []


def excess_archives(
    files: Files, directory: str, *, size: float, count: float, before: float = 0
) -> list[tuple[str, int]]:
    """The archives to delete, oldest first and with their sizes, to come within the limits."""
    present = files_in(files, directory)
    archives = sorted(
        (int(match[1], 16) / 1e6 if match[1] else inode.mtime, path, inode.blocks * BLOCK)
        for path, inode in present
        if (match := _ARCHIVE.fullmatch(path.rpartition("/")[2]))
    )
    used, left, excess = sum(taken for _, _, taken in archives), len(present), []
    for began, path, taken in archives:
        if used <= size and left <= count and began >= before:
            break
        used, left = used - taken, left - 1
        excess.append((path, taken))
    return excess
