"""/etc/nsswitch.conf. Of the sources that it can name, only the files ever have an answer."""

import re
from typing import Final

from linuxops_env.host.formats.acl import READ
from linuxops_env.host.formats.parse_cache import file_cache
from linuxops_env.host.sim.kernel.files import Files, decode

_MAX_BYTES: Final = 2**13
_FILE_SOURCES: Final = ("files", "compat")


def _reaches_files(sources: str) -> bool:
    for word in re.findall(r"\[[^\]]*|[^\s\[\]]+", sources):
        if word in _FILE_SOURCES:
            return True
        # Every other source is unavailable, which an action may make the last word.
        for negated, status in re.findall(r"[\[\s](!?)(\w+)\s*=\s*return", word.lower()):
            if (status == "unavail") != bool(negated):
                return False
    return False


@file_cache(16)
def _parse(content: bytes) -> frozenset[str]:
    pairs = (line.partition("#")[0].partition(":") for line in decode(content).split("\n"))
    sources = {name.strip(): rest for name, colon, rest in pairs if colon}
    return frozenset(name for name, rest in sources.items() if not _reaches_files(rest))


def switched_off(files: Files) -> frozenset[str]:
    """The databases whose files are not consulted."""
    inode = files.find("/etc/nsswitch.conf")
    if inode is None or (files.cred.uid and not files.allows(inode, READ)):
        return frozenset()
    return _parse(bytes(inode.data[:_MAX_BYTES]))
