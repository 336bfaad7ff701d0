"""What cp, mv, ln and install share: where each source goes, and backups of what was there."""

import errno
import re
from typing import Final

from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.libc.options import Parsed
from linuxops_env.host.sim.programs.files.messages import (
    base_name,
    choose,
    join,
    parent_name,
    quoted,
    usage_error,
)

TARGET_OPTIONS: Final = "t|target-directory= T|no-target-directory b backup=? S|suffix= v|verbose"
_BACKUP_KINDS: Final = ("none|off", "simple|never", "existing|nil", "numbered|t")


def pair_operands(
    process: Process, options: Parsed, *, follow_target: bool = True
) -> list[tuple[str, str]]:
    """Each source with the path that it is to get."""
    sources, directory = options.operands, options.get("t")
    if not sources:
        usage_error(process, "missing file operand")
    if directory is not None and "T" in options:
        process.die("cannot combine --target-directory (-t) and --no-target-directory (-T)")
    if directory is None and len(sources) == 1:
        usage_error(process, f"missing destination file operand after {quoted(sources[0])}")
    if "T" in options:
        if len(sources) > 2:
            usage_error(process, f"extra operand {quoted(sources[2])}")
        return [(sources[0], sources[1])]
    role = "target directory"
    if directory is None:
        role, (*sources, directory) = "target", sources
    try:
        if not process.files.stat(directory, follow=follow_target).is_dir:
            raise fail(errno.ENOTDIR)
    except OSError as error:
        if role == "target" and len(sources) == 1:
            return [(sources[0], directory)]
        process.die(f"{role} {quoted(directory)}: {error.strerror}")
    if "strip-trailing-slashes" in options:
        sources = [source.rstrip("/") or source for source in sources]
    names = (base_name(source).strip("/") for source in sources)
    return [
        (source, join(directory, "." if name == ".." else name))
        for source, name in zip(sources, names, strict=True)
    ]


class Backups:
    def __init__(self, process: Process, options: Parsed) -> None:
        self._files, self._kind = process.files, "none"
        self._suffix = options.get("S") or process.env.get("SIMPLE_BACKUP_SUFFIX") or "~"
        if options.last_of("b", "backup", "S"):
            word = options.get("backup") or process.env.get("VERSION_CONTROL") or "existing"
            self._kind = choose(process, "backup type", word, _BACKUP_KINDS)

    def __bool__(self) -> bool:
        return self._kind != "none"

    def name_for(self, path: str) -> str:
        path = path.rstrip("/")
        if self._kind != "simple":
            numbered = re.compile(re.escape(base_name(path)) + r"\.~([1-9][0-9]*)~")
            names = self._files.listdir(parent_name(path))
            last = max(
                (int(match[1]) for match in map(numbered.fullmatch, names) if match), default=0
            )
            if last or self._kind == "numbered":
                return f"{path}.~{last + 1}~"
        return path + self._suffix

    def make(self, path: str) -> str:
        """Move a file aside, and give its new name."""
        name = self.name_for(path)
        self._files.rename(path, name)
        return name
