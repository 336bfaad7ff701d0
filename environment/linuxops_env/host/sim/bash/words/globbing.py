"""From a pattern to the paths that match it."""

from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.words.patterns import compile_pattern, has_wildcard, unescape
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode


def matching_paths(shell: Shell, pattern: str) -> list[str]:
    """In order."""
    files, ignored = shell.process.files, shell.variables.text("GLOBIGNORE")
    shows_hidden = "dotglob" in shell.options or bool(ignored)
    *directories, last = pattern.replace("\\/", "/").split("/")
    paths = [""]
    for part in directories:
        if part == "**" and "globstar" in shell.options:
            paths = [*dict.fromkeys(p for top in paths for p in _trees(shell, top, shows_hidden))]
        elif has_wildcard(part):
            found = [p for top in paths for p in _entries(shell, top, part, shows_hidden)]
            paths = [f"{path}/" for path in found if files.is_dir(path)]
        else:
            paths = [f"{top}{unescape(part)}/" for top in paths]
    if last == "**" and "globstar" in shell.options:
        tops = [*dict.fromkeys(p for top in paths for p in _trees(shell, top, shows_hidden))]
        paths = [top for top in paths if top and files.is_dir(top)]
        paths += [path for top in tops for path in _entries(shell, top, "*", shows_hidden)]
    elif has_wildcard(last):
        paths = [path for top in paths for path in _entries(shell, top, last, shows_hidden)]
    else:
        paths = [path for top in paths if files.find(path := top + unescape(last), follow=False)]
    if ignored:
        paths = [path for path in paths if not _is_ignored(shell, path, ignored)]
    return sorted(paths, key=encode)


def _listing(shell: Shell, top: str) -> list[tuple[str, Inode]]:
    try:
        return shell.process.files.scandir(top or ".")
    except OSError:
        return []


def _entries(shell: Shell, top: str, part: str, shows_hidden: bool) -> list[str]:
    options, spend = shell.options, shell.spend
    part = shell.characters(part)
    pattern = compile_pattern(part, spend, "extglob" in options, "nocaseglob" in options)
    names = [name for name, _ in _listing(shell, top)]
    if not pattern.starts_with_dot:
        names = names if shows_hidden else [name for name in names if name[0] != "."]
    elif "globskipdots" not in options and shell.process.files.is_dir(top or "."):
        names += [".", ".."]
    if part == "*":
        return [top + name for name in names]
    return [top + name for name in names if pattern.matches(shell.characters(name), spend)]


def _trees(shell: Shell, top: str, shows_hidden: bool) -> list[str]:
    """A directory and those below it, following no link."""
    found = [top]
    for directory in found:
        entries = _listing(shell, directory)
        names = [name for name, inode in entries if inode.is_dir]
        found += [f"{directory}{name}/" for name in names if shows_hidden or name[0] != "."]
    return found


def _is_ignored(shell: Shell, path: str, setting: str) -> bool:
    patterns = [""]
    for piece in setting.split(":"):
        # A colon in brackets does not separate.
        is_open = patterns[-1].count("[") > patterns[-1].count("]")
        patterns[-1:] = [f"{patterns[-1]}:{piece}"] if is_open else [patterns[-1], piece]
    names, extglob = path.split("/"), "extglob" in shell.options
    return names[-1] in (".", "..") or any(
        len(parts := pattern.split("/")) == len(names)
        and all(
            compile_pattern(part, shell.spend, extglob).matches(name, shell.spend)
            for part, name in zip(parts, names, strict=True)
        )
        for pattern in patterns
    )
