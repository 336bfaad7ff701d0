"""getfacl and setfacl."""

import stat
from collections.abc import Iterator
from typing import Final, NoReturn

from linuxops_env.host.formats.acl import Acl
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.acl_text import (
    GROUP,
    MASK,
    OTHER,
    OWNER,
    BadEntry,
    Entries,
    Request,
    acl_of,
    entries_of,
    entry_text,
    letters,
    parse_entries,
)
from linuxops_env.host.sim.programs.files.messages import Failures
from linuxops_env.host.sim.programs.files.walk import DENIED, Node, walk_tree

_WALKING = "R|recursive L|logical P|physical"
_GETFACL = Options(
    f"""{_WALKING} a|access d|default c|omit-header e|all-effective E|no-effective s|skip-base
    p|absolute-names n|numeric"""
)
_SETFACL = Options(
    f"""{_WALKING} m|modify= M|modify-file= x|remove= X|remove-file= b|remove-all
    k|remove-default set= set-file= mask n|no-mask d|default"""
)
_USAGE: Final = {
    "getfacl": "[-aceEsRLPtpndvh] file ...",
    "setfacl": "[-bkndRLP] { -m|-M|-x|-X ... } file ...",
}
_FROM_FILE: Final = {"M": "m", "X": "x", "set-file": "set"}
_BASE: Final = (OWNER, GROUP, OTHER)
_SPECIAL_BITS: Final = ((stat.S_ISUID, "s"), (stat.S_ISGID, "s"), (stat.S_ISVTX, "t"))

# What to do (m, x, set, b or k), and with which entries.
_Edit = tuple[str, list[Request]]


def _usage(process: Process) -> NoReturn:
    process.eprint(f"Usage: {process.name} {_USAGE[process.name]}")
    process.eprint(f"Try `{process.name} --help' for more information.")
    raise ProgramExit(2)


def _nodes(failures: Failures, options: Parsed) -> Iterator[Node]:
    process, links = failures.process, options.last_of("L", "P")
    if not options.operands:
        _usage(process)
    for operand in options.operands:
        for path in text_lines(process.read_stdin()) if operand == "-" else [operand]:
            try:
                top = Node(path, path, process.files.stat(path, follow=links != "P"))
            except OSError as error:
                failures.add(path, error)
                continue
            enters = "R" in options and (links == "L" or not process.files.lstat(path).is_link)
            for node in walk_tree(
                process.files,
                top,
                lambda node, error: failures.add(node.path, error),
                follow=links == "L",
            ):
                node.pruned = node.hidden or not enters
                if node.hidden:
                    failures.add(node.path, DENIED)
                elif not node.inode.is_link:
                    process.machine.budget.spend(20)
                    yield node


def _access_acl(inode: Inode) -> Acl:
    return inode.acl or Acl.of_mode(inode.mode)


@command("/usr/bin/getfacl")
def getfacl(process: Process) -> int:
    options, failures, warned = _GETFACL.parse(process), Failures(process), False
    both = ("a" in options) == ("d" in options)
    for node in _nodes(failures, options):
        inode, name = node.inode, node.path
        access = _access_acl(inode) if both or "a" in options else None
        default = inode.default_acl if both or "d" in options else None
        if "s" in options and not default and not (access and inode.acl):
            continue
        if "p" not in options:
            if name.startswith("/") and not warned:
                process.warn("Removing leading '/' from absolute path names")
                warned = True
            name = name.removeprefix("./").lstrip("/") or "."
        lines = [] if "c" in options else _header(process, options, name, inode)
        lines += _listing(process, options, access, "")
        lines += _listing(process, options, default, "default:" * both)
        process.write("".join(f"{line}\n" for line in lines) + "\n" * bool(lines))
    return failures.status


def _header(process: Process, options: Parsed, name: str, inode: Inode) -> list[str]:
    accounts, numeric = process.machine.accounts, "n" in options
    flags = "".join(letter if inode.mode & bit else "-" for bit, letter in _SPECIAL_BITS)
    return [
        "# file: " + name.replace("\\", "\\\\").replace("\n", r"\012"),
        f"# owner: {inode.uid if numeric else accounts.user_name(inode.uid)}",
        f"# group: {inode.gid if numeric else accounts.group_name(inode.gid)}",
        *([f"# flags: {flags}"] if flags != "---" else []),
    ]


def _listing(process: Process, options: Parsed, acl: Acl | None, prefix: str) -> list[str]:
    if acl is None:
        return []
    accounts = None if "n" in options else process.machine.accounts
    lines, notes = [], options.last_of("e", "E")
    for key, bits in sorted(entries_of(acl).items()):
        process.machine.budget.spend(4)
        line = prefix + entry_text(key, bits, accounts)
        capped = acl.mask is not None and key not in (OWNER, MASK, OTHER) and notes != "E"
        effective = bits & (acl.mask or 0)
        if capped and (effective != bits or notes == "e"):
            line += f"\t#effective:{letters(effective)}"
        lines.append(line)
    return lines


@command("/usr/bin/setfacl")
def setfacl(process: Process) -> int:
    options, failures = _SETFACL.parse(process), Failures(process)
    edits = list(_edits(process, options))
    if not edits:
        _usage(process)
    for node in _nodes(failures, options):
        try:
            if problem := _apply(process, options, node, edits):
                failures.add(f"{node.path}: {problem}")
        except OSError as error:
            failures.add(node.path, error)
    return failures.status


def _edits(process: Process, options: Parsed) -> Iterator[_Edit]:
    as_default = False
    for key, text in options.given:
        as_default |= key == "d"
        if key in ("b", "k"):
            yield key, []
        verb = _FROM_FILE.get(key, key)
        if verb not in ("m", "x", "set"):
            continue
        if key in _FROM_FILE:
            with process.reporting(text, 2):
                lines = text_lines(process.read_operand(text))
            text = ",".join(filter(None, (line.partition("#")[0].strip() for line in lines)))
        process.machine.budget.spend(len(text))
        try:
            requests = parse_entries(text, process.machine.accounts, with_permissions=verb != "x")
        except BadEntry as bad:
            option = f"Option -{verb[0]}"
            if bad.position is None:
                process.die(f"{option} incomplete", 2)
            process.die(f"{option}: Invalid argument near character {bad.position + 1}", 2)
        yield (
            verb,
            [request._replace(default=request.default or as_default) for request in requests],
        )


def _apply(process: Process, options: Parsed, node: Node, edits: list[_Edit]) -> str | None:
    """Gives the reason if the result would be no valid ACL."""
    inode = process.files.stat(node.path)
    old = entries_of(_access_acl(inode)), entries_of(inode.default_acl) if inode.default_acl else {}
    # The access ACL, then the default one.
    lists, touched, masked = (dict(old[0]), dict(old[1])), set[bool](), set[bool]()
    for verb, requests in edits:
        process.machine.budget.spend(len(requests) + len(lists[0]) + len(lists[1]))
        _edit(lists, verb, requests, inode.is_dir)
        touched |= {request.default for request in requests}
        masked |= {request.default for request in requests if request.key == MASK}
    if lists[1] and not inode.is_dir:
        if "R" not in options:
            return "Only directories can have default ACLs"
        lists[1].clear()
    for is_default in sorted(touched):
        entries = lists[is_default]
        if is_default and entries:
            entries |= {key: lists[0][key] for key in _BASE if key in lists[0].keys() - entries}
        if "mask" in options or is_default not in masked:
            _recalculate_mask(entries, keep=options.last_of("n", "mask") == "n")
        if (entries or not is_default) and (problem := _malformed(process, entries, is_default)):
            return problem
    if lists[0] != old[0]:
        process.files.set_acl(node.path, acl_of(lists[0]))
    if lists[1] != old[1]:
        process.files.set_default_acl(node.path, acl_of(lists[1]) if lists[1] else None)
    return None


def _edit(lists: tuple[Entries, Entries], verb: str, requests: list[Request], is_dir: bool) -> None:
    access, default = lists
    runnable = is_dir or any(bits & 1 for bits in access.values())
    if verb == "b":
        if GROUP in access:
            access[GROUP] &= access.get(MASK, 7)
        for key in access.keys() - _BASE:
            del access[key]
    if verb in ("b", "k"):
        default.clear()
    for request in requests if verb == "set" else ():
        lists[request.default].clear()
    for request in requests:
        if verb == "x":
            lists[request.default].pop(request.key, None)
        else:
            lists[request.default][request.key] = request.bits | (request.if_runnable and runnable)


def _recalculate_mask(entries: Entries, *, keep: bool) -> None:
    if MASK not in entries and entries.keys() <= set(_BASE):
        return
    if keep:
        entries.setdefault(MASK, entries.get(GROUP, 0))
        return
    entries[MASK] = 0
    for key in entries.keys() - {OWNER, OTHER}:
        entries[MASK] |= entries[key]


def _malformed(process: Process, entries: Entries, is_default: bool) -> str | None:
    required = (*_BASE, MASK) if entries.keys() - _BASE else _BASE
    missing = min((key for key in required if key not in entries), default=None)
    if missing is None:
        return None
    accounts, kind = process.machine.accounts, "default" if is_default else "access"
    text = ",".join(entry_text(key, bits, accounts) for key, bits in sorted(entries.items()))
    position = 1 + sum(key < missing for key in entries)
    return f"Malformed {kind} ACL `{text}': Missing or wrong entry at entry {position}"
