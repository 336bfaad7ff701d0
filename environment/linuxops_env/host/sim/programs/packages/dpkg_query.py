"""dpkg-query, which also answers dpkg's -l, -s, -S and -L."""

import re
from collections.abc import Callable
from typing import Final, NoReturn

from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options
from linuxops_env.host.sim.libc.patterns import compile_glob
from linuxops_env.host.sim.programs.packages import catalog, database
from linuxops_env.host.sim.programs.packages.database import Package

QUERIES: Final = "l|list s|status S|search L|listfiles p|print-avail"
_OPTIONS: Final = Options(f"{QUERIES} W|show f|showformat= no-pager", permute=False)
_LEGEND: Final = """\
Desired=Unknown/Install/Remove/Purge/Hold
| Status=Not/Inst/Conf-files/Unpacked/halF-conf/Half-inst/trig-aWait/Trig-pend
|/ Err?=(none)/Reinst-required (Status,Err: uppercase=bad)
"""
_LEAST_WIDTHS: Final = (14, 12, 12, 33)
_ESCAPES: Final = {"n": "\n", "t": "\t", "r": "\r"}
_DIVERTED: Final = {"/bin/sh": ("dash", "/bin/sh.distrib")}


def _complain(process: Process, message: str) -> None:
    process.eprint(f"dpkg-query: {message}")


def _misuse(process: Process, message: str) -> NoReturn:
    _complain(process, f"error: {message}\n\nUse --help for help about querying packages.")
    raise ProgramExit(2)


def _chosen(process: Process, patterns: list[str]) -> tuple[list[Package], int]:
    """The packages that match, or all that are installed, and the exit status."""
    packages, found, status = database.load(process), dict[str, Package](), 0
    for pattern in patterns:
        matches = packages.matching(process, pattern)
        found.update((package.name, package) for package in matches)
        if not matches:
            _complain(process, f"no packages found matching {pattern}")
            status = 1
    return [p for _, p in sorted((found if patterns else packages.installed).items())], status


def _list(process: Process, patterns: list[str]) -> int:
    packages, status = _chosen(process, patterns)
    if not packages:
        return status
    rows = [("||/", "Name", "Version", "Architecture", "Description")] + [
        (
            p.state_letters,
            p.full_name,
            p.version or "<none>",
            p.get("Architecture") or "<none>",
            p.summary,
        )
        for p in packages
    ]
    widths = [max(n, *(len(row[i]) for row in rows)) for i, n in enumerate(_LEAST_WIDTHS, 1)]
    process.machine.budget.spend_bytes(len(rows) * sum(widths))
    lines = [" ".join([row[0], *map(str.ljust, row[1:4], widths), row[4]]) for row in rows]
    lines.insert(1, "-".join(["+++", *("=" * width for width in widths)]))
    process.print(_LEGEND + "\n".join(lines))
    return status


def _field(package: Package, name: str) -> str:
    source, _, source_version = package.get("Source").partition(" ")
    want, flag, state = package.get("Status").split(" ", 2)
    return {
        "package": package.name,
        "essential": "no",
        "protected": "no",
        "multi-arch": "no",
        "binary:package": package.full_name,
        "binary:summary": package.summary,
        "binary:synopsis": package.summary,
        "db:status-abbrev": package.state_letters,
        "db:status-want": want,
        "db:status-eflag": flag,
        "db:status-status": state,
        "source:package": source or package.name,
        "source:version": source_version.strip("()") or package.version,
        **{key.lower(): value.lstrip("\n") for key, value in package.fields.items()},
    }.get(name.lower(), "")


def _show(process: Process, patterns: list[str], form: str) -> int:
    pieces = re.findall(r"\$\{[^}]*\}?|\\.|[^$\\]+|.", form, re.S)
    if any(piece.startswith("${") and not piece.endswith("}") for piece in pieces):
        _complain(process, "error in show format: missing closing brace")
        return 1
    packages, status = _chosen(process, patterns)
    for package in packages:
        process.machine.budget.spend(8 * len(pieces))
        process.write("".join(_filled(process, package, piece) for piece in pieces))
    return status


def _filled(process: Process, package: Package, piece: str) -> str:
    if not piece.startswith("${"):
        return _ESCAPES.get(piece[1], piece[1]) if piece[0] == "\\" and piece[1:] else piece
    name, _, width = piece[2:-1].partition(";")
    if name.startswith(("db-fsys:", "source:Upstream")) or not re.fullmatch(
        r"(-?[0-9]{1,3})?", width
    ):
        process.unsupported(f"the field {piece}")
    value, size = _field(package, name), int(width or 0)
    return (value.rjust(size) if size > 0 else value.ljust(-size))[: abs(size) or None]


def _each(
    process: Process, names: list[str], text: Callable[[Package], str], lack: str, advice: str
) -> int:
    packages, status = database.load(process), 0
    for number, name in enumerate(names or packages.installed):
        process.write("\n" * bool(number))
        if (package := packages.find(name)) and package.text:
            process.write(text(package))
        else:
            _complain(process, f"package '{name}' is not installed{lack}")
            status = 1
    if status:
        process.eprint(advice)
    return status


def _status(process: Process, names: list[str]) -> int:
    advice = "Use dpkg --info (= dpkg-deb --info) to examine archive files."
    return _each(process, names, lambda p: p.text, " and no information is available", advice)


def _files(process: Process, names: list[str]) -> int:
    def text(package: Package) -> str:
        paths = catalog.contents().get(package.name, ())
        process.machine.budget.spend(len(paths))
        return "".join(
            f"{path}\n"
            + (f"package diverts others to: {_DIVERTED[path][1]}\n" if path in _DIVERTED else "")
            for path in paths
        )

    if not names:
        _misuse(process, "--listfiles needs at least one package name argument")
    advice = "Use dpkg --contents (= dpkg-deb --contents) to list archive files contents."
    return _each(process, names, text, "", advice)


def _search(process: Process, patterns: list[str]) -> int:
    if not patterns:
        _misuse(process, "--search needs at least one file name pattern argument")
    installed, owners, status = database.load(process).installed, catalog.owners(), 0
    for given in patterns:
        pattern = given if given[:1] in ("*", "[", "?", "/") else f"*{given}*"
        if database.is_glob(pattern):
            process.machine.budget.spend(len(owners) * (1 + len(pattern) // 16))
            paths = list(filter(compile_glob(pattern), owners))
        else:
            paths = [pattern.rstrip("/") or "/."]
        found = False
        for path in paths:
            names = [installed[n].full_name for n in owners.get(path, ()) if n in installed]
            if names and path in _DIVERTED:
                by, to = _DIVERTED[path]
                process.print(f"diversion by {by} from: {path}\ndiversion by {by} to: {to}")
            if names:
                process.machine.budget.spend(3 + len(names))
                process.print(f"{', '.join(names)}: {path}")
                found = True
        if not found:
            _complain(process, f"no path found matching pattern {pattern}")
            status = 1
    return status


def _available(process: Process, names: list[str]) -> int:
    for name in names:
        _complain(process, f"package '{name}' is not available")
    return int(bool(names))


ANSWERS: Final = {"l": _list, "s": _status, "S": _search, "L": _files, "p": _available}


@command("/usr/bin/dpkg-query")
def dpkg_query(process: Process) -> int:
    options = _OPTIONS.parse(process)
    action = options.last_of("W", *ANSWERS) or _misuse(process, "need an action option")
    if action == "W":
        form = (options.get("f") or "").removeprefix("=")
        return _show(process, options.operands, form or "${binary:Package}\t${Version}\n")
    return ANSWERS[action](process, options.operands)
