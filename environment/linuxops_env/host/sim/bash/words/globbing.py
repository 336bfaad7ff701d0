"""From a pattern to the paths that match it."""

import re
from typing import Final

from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.words.patterns import (
    Pattern,
    compile_pattern,
    has_wildcard,
    unescape,
)
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode

# A colon in brackets does not separate.
_LISTED_PATTERN: Final = re.compile(r"(?:\[(?:\[:\w+:\]|[^]])*+\]|[^:])+")


def matching_paths(shell: Shell, pattern: str) -> list[str]:
    """In order."""
    files, has_globstar = shell.process.files, "globstar" in shell.options
    *directories, last = pattern.replace("\\/", "/").split("/")
    while has_globstar and last == "**" and directories[-1:] == ["**"]:
        directories.pop()
    paths, is_first = [""], True
    for index, part in enumerate(directories, 1):
        shell.spend(len(paths))
        if part == "**" and has_globstar:
            # It may end at a link, except that `**/name` never looks inside one.
            has_links = not is_first or (index == len(directories) and not last)
            paths = _trees(shell, paths, has_links)
            continue
        is_first = False
        if has_wildcard(part):
            paths = [f"{path}/" for path in _entries(shell, paths, part) if files.is_dir(path)]
        else:
            paths = _extended(shell, paths, f"{unescape(part)}/")
    if last == "**" and has_globstar:
        below = _entries(shell, _trees(shell, paths, False), "*")
        tops = [top for top in paths if top and files.is_dir(top)]
        is_named = not has_wildcard(pattern.removesuffix("**"))
        paths = [top if is_named else top[:-1] for top in tops] + below
    elif has_wildcard(last):
        paths = _entries(shell, paths, last)
    else:
        paths = _extended(shell, paths, unescape(last))
        paths = [path for path in paths if files.find(path, follow=False)]
    if setting := shell.variables.text("GLOBIGNORE"):
        ignored = _ignored_patterns(shell, setting)
        paths = [path for path in paths if not _is_ignored(shell, path, ignored)]
    return sorted(paths, key=encode)


def _extended(shell: Shell, paths: list[str], ending: str) -> list[str]:
    size = sum(map(len, paths)) + len(paths) * len(ending)
    shell.process.machine.budget.spend_bytes(size)
    return [path + ending for path in paths]


def _listing(shell: Shell, top: str) -> list[tuple[str, Inode]]:
    try:
        return shell.process.files.scandir(top or ".")
    except OSError:
        return []


def _entries(shell: Shell, tops: list[str], part: str) -> list[str]:
    options, spend, paths = shell.options, shell.spend, list[str]()
    part = shell.characters(part)
    pattern = compile_pattern(part, shell, "extglob" in options, "nocaseglob" in options)
    wants_hidden = pattern.starts_with_dot
    for top in tops:
        names = [name for name, _ in _listing(shell, top)]
        if not wants_hidden and "dotglob" not in options:
            names = [name for name in names if name[0] != "."]
        if (
            wants_hidden
            and "globskipdots" not in options
            and shell.process.files.is_dir(top or ".")
        ):
            names += [".", ".."]
        if part != "*":
            names = [name for name in names if pattern.matches(shell.characters(name), spend)]
        shell.build(len(top) * len(names))
        paths += [top + name for name in names]
    return paths


def _trees(shell: Shell, tops: list[str], has_links: bool) -> list[str]:
    """Some directories and those below them. No link is followed further."""
    found, links = list(tops), []
    for directory in found:
        for name, inode in _listing(shell, directory):
            path = f"{directory}{name}/"
            if name[0] == "." and "dotglob" not in shell.options:
                continue
            if inode.is_dir:
                found.append(path)
            elif has_links and inode.is_link and shell.process.files.is_dir(path):
                links.append(path)
    return list(dict.fromkeys(found + links))


def _ignored_patterns(shell: Shell, setting: str) -> list[list[Pattern]]:
    """For each in GLOBIGNORE, a pattern for each name in a path."""
    shell.spend(len(setting) * (1 + setting.count("[")) >> 3)
    extglob = "extglob" in shell.options
    return [
        [compile_pattern(part, shell, extglob) for part in pattern.split("/")]
        for pattern in _LISTED_PATTERN.findall(setting)
    ]


def _is_ignored(shell: Shell, path: str, patterns: list[list[Pattern]]) -> bool:
    names = path.split("/")
    shell.spend(len(patterns))
    return names[-1] in (".", "..") or any(
        all(part.matches(name, shell.spend) for part, name in zip(parts, names, strict=True))
        for parts in patterns
        if len(parts) == len(names)
    )
