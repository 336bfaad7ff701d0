"""dpkg. It answers questions and keeps selections; nothing can be installed or removed."""

import hashlib
import operator
from collections.abc import Callable, Iterator
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command, debian_programs, program_name
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.programs.packages import catalog, database, versions
from linuxops_env.host.sim.programs.packages.database import Package
from linuxops_env.host.sim.programs.packages.dpkg_query import ANSWERS, QUERIES

_OPTIONS: Final = Options(
    f"{QUERIES} V|verify C|audit i|install|unpack r|remove|P|purge configure a|pending version "
    "get-selections set-selections print-architecture print-foreign-architectures compare-versions "
    "no-pager force-all|force-confold|force-confdef|force-confnew|force-confmiss|force-depends",
    permute=False,
)
_RELATIONS: Final[dict[str, Callable[[int, int], bool]]] = {
    **dict.fromkeys(("lt", "lt-nl", "<<"), operator.lt),
    **dict.fromkeys(("le", "le-nl", "<="), operator.le),
    **dict.fromkeys(("gt", "gt-nl", ">>"), operator.gt),
    **dict.fromkeys(("ge", "ge-nl", ">="), operator.ge),
    **dict.fromkeys(("eq", "="), operator.eq),
    "ne": operator.ne,
}
# The image leaves out what is in these, as the twin's does.
_EXCLUDED: Final = ("/usr/share/doc/", "/usr/share/man/", "/usr/share/locale/")
_SELECTIONS: Final = ("install", "hold", "deinstall", "purge")


def _misuse(process: Process, message: str) -> NoReturn:
    process.die(f"error: {message}\n\nType dpkg --help for help.", 2)


def _require_root(process: Process) -> None:
    if process.cred.uid:
        process.die("error: requested operation requires superuser privilege", 2)


def _compare(process: Process, operands: list[str]) -> int:
    if len(operands) != 3:
        _misuse(process, "--compare-versions takes three arguments: <version> <relation> <version>")
    left, relation, right = operands
    holds = _RELATIONS.get(relation) or _misuse(process, "--compare-versions bad relation")
    process.machine.budget.spend(len(left) + len(right))
    for version in (left, right):
        if problem := versions.problem(version):
            text, fatal = problem
            process.warn(
                f"{'error' if fatal else 'warning'}: version '{version}' has bad syntax: {text}"
            )
            if fatal:
                raise ProgramExit(2)
    empty_is_newest = relation.endswith("-nl") and not (left and right)
    return int(not holds(versions.compare(left, right) * (-1 if empty_is_newest else 1), 0))


def _get_selections(process: Process, patterns: list[str]) -> int:
    packages = database.load(process)
    for pattern in patterns or ["*"]:
        found = [package for package in packages.matching(process, pattern) if package.text]
        for package in found:
            tabs = "\t" * max(1, 6 - len(package.full_name) // 8)
            process.print(f"{package.full_name}{tabs}{package.selection}")
        if patterns and not found:
            process.warn(f"no packages found matching {pattern}")
    return 0


def _set_selections(process: Process, operands: list[str]) -> int:
    _require_root(process)
    for line in text_lines(process.read_stdin()):
        if words := line.partition("#")[0].split():
            package = database.load(process).find(words[0])
            if not (package and package.text and len(words) == 2 and words[1] in _SELECTIONS):
                process.unsupported(f"the selection '{line}'")
            database.select(process, package, words[1])
    return 0


def _faults(process: Process, package: Package, sums: dict[str, str]) -> Iterator[str]:
    files = process.files
    rows = map(str.split, package.get("Conffiles").split("\n"))
    settings = {row[0]: row[1] for row in rows if len(row) > 1}
    paths = catalog.contents().get(package.name, ())
    process.machine.budget.spend(4 * len(paths))
    for path in paths:
        real = f"/usr{path}" if path.startswith(("/bin/", "/sbin/", "/lib/")) else path
        name, expected = path.rpartition("/")[2], settings.get(path) or sums.get(real[1:])
        is_program = debian_programs().get(name) == real
        if not (expected or is_program or path.startswith(_EXCLUDED)):
            continue
        inode, kind = files.find(path), "c" if path in settings else " "
        if inode is None:
            yield f"missing   {kind} {path}"
        elif expected and not (inode.is_file and files.allows(inode, 4)):
            yield f"?{'?' if inode.is_file else 'M'}??????? {kind} {path}"
        elif (
            expected
            and hashlib.md5(files.read(path), usedforsecurity=False).hexdigest() != expected
        ) or (is_program and program_name(inode) != name and not files.lstat(path).is_link):
            yield f"??5?????? {kind} {path}"


def _verify(process: Process, names: list[str]) -> int:
    packages, status = database.load(process), 0
    listed = (
        process.files.read(database.CHECKSUMS) if process.files.find(database.CHECKSUMS) else b""
    )
    process.machine.budget.spend(listed.count(b"\n"))
    sums = {line[34:]: line[:32] for line in text_lines(listed)}
    for name in names or packages.installed:
        if (package := packages.find(name)) and package.text:
            process.write("".join(f"{line}\n" for line in _faults(process, package, sums)))
        else:
            process.warn(f"package '{name}' is not installed")
            status = 1
    return status


def _configure(process: Process, names: list[str]) -> int:
    _require_root(process)
    packages = database.load(process)
    for name in names:
        reason = f"no package named '{name}' is installed, cannot configure"
        if name in packages.installed:
            reason = f"package {name} is already installed and configured"
        process.warn(f"error processing package {name} (--configure):\n {reason}")
    if names:
        process.eprint("\n ".join(["Errors were encountered while processing:", *names]))
    return int(bool(names))


def _install(process: Process, paths: list[str]) -> int:
    if not paths:
        _misuse(process, "--install needs at least one package archive file argument")
    _require_root(process)
    for path in paths:
        with process.reporting(f"error: cannot access archive '{path}'", 2):
            process.files.stat(path)
    process.unsupported("installing a package")


def _remove(process: Process, names: list[str]) -> int:
    _require_root(process)
    packages = database.load(process)
    for name in names:
        if (package := packages.find(name)) and package.text:
            process.unsupported("removing a package")
        process.warn(f"warning: ignoring request to remove {name} which isn't installed")
    return 0


def _audit(process: Process, names: list[str]) -> int:
    database.load(process)
    return 0


_ACTIONS: Final = {
    **ANSWERS,
    "V": _verify,
    "C": _audit,
    "i": _install,
    "r": _remove,
    "configure": _configure,
    "get-selections": _get_selections,
    "set-selections": _set_selections,
    "compare-versions": _compare,
}


@command("/usr/bin/dpkg")
def dpkg(process: Process) -> int:
    options = _OPTIONS.parse(process)
    if "version" in options:
        own = database.load(process).installed.get("dpkg") or Package("dpkg")
        process.print(
            f"Debian 'dpkg' package management program version {own.version} "
            f"({database.ARCHITECTURE})."
        )
    elif "print-architecture" in options:
        process.print(database.ARCHITECTURE)
    elif "print-foreign-architectures" not in options:
        action = options.last_of(*_ACTIONS) or _misuse(process, "need an action option")
        if action in ("configure", "r") and not options.operands and "a" not in options:
            _misuse(process, "this action needs at least one package name argument")
        return _ACTIONS[action](process, options.operands)
    return 0
