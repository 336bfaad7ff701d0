"""The links in /etc/rc?.d, which Debian keeps in step with an init script's unit."""

import re
from typing import Final

from linuxops_env.host.sim.kernel.files import Files, decode

SCRIPTS: Final = "/etc/init.d"
LEVELS: Final = "0123456S"
_HEADER_BYTES: Final = 2**13


def default_levels(files: Files, name: str, field: str) -> list[str]:
    """What the script's LSB header gives for Default-Start or Default-Stop."""
    header = decode(files.read(f"{SCRIPTS}/{name}", 0, _HEADER_BYTES))
    found = re.search(rf"(?mi)^# Default-{field}:(.*)", header)
    return [level for level in LEVELS if found and level in found[1].split()]


def links_of(files: Files, name: str, levels: str = LEVELS) -> list[str]:
    directories = filter(files.is_dir, (f"/etc/rc{level}.d" for level in levels))
    return [
        f"{directory}/{entry}"
        for directory in directories
        for entry in files.listdir(directory)
        if entry[3:] == name and re.match("[SK][0-9][0-9]", entry)
    ]


def add_links(files: Files, name: str) -> None:
    """A script that has any link keeps the ones that it has."""
    if links_of(files, name):
        return
    for letter, field in (("S", "Start"), ("K", "Stop")):
        for level in default_levels(files, name, field):
            files.makedirs(f"/etc/rc{level}.d")
            files.symlink(f"../init.d/{name}", f"/etc/rc{level}.d/{letter}01{name}")


def switch_links(files: Files, name: str, is_enabled: bool) -> None:
    for path in links_of(files, name, "".join(default_levels(files, name, "Start"))):
        directory, _, entry = path.rpartition("/")
        if (renamed := f"{directory}/{'KS'[is_enabled]}{entry[1:]}") != path:
            files.rename(path, renamed)
