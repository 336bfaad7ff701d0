"""The `include` patterns of configuration files."""

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.libc.patterns import glob_match

MAX_INCLUDE_DEPTH = 16


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def expand_glob(files: Files, pattern: str) -> list[str]:
    """glob(3) on an absolute pattern: sorted, and blind to hidden or unreadable names."""
    paths = [""]
    for part in filter(None, pattern.split("/")):
        files.table.budget.spend(len(paths))
        if is_glob(part):
            paths = [f"{path}/{name}" for path in paths for name in _matches(files, path, part)]
        else:
            paths = [f"{path}/{part}" for path in paths]
    return [path for path in paths if files.find(path, follow=False)]


def _matches(files: Files, directory: str, part: str) -> list[str]:
    try:
        names = files.listdir(directory or "/")
    except OSError:
        return []
    return sorted(n for n in names if (n[0] != "." or part[0] == ".") and glob_match(part, n))
