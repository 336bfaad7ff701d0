"""ln, link, readlink and realpath."""

import errno
import posixpath

from linuxops_env.host.sim.kernel.files import Files
from linuxops_env.host.sim.kernel.inodes import fail
from linuxops_env.host.sim.kernel.paths import MAX_LINK_HOPS
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.copier import Refused, attempt, existing_target
from linuxops_env.host.sim.programs.files.messages import (
    Failures,
    base_name,
    confirm,
    parent_name,
    quoted,
    quoted_if_needed,
    usage_error,
)
from linuxops_env.host.sim.programs.files.removing import exact_operands
from linuxops_env.host.sim.programs.files.targets import TARGET_OPTIONS, Backups, pair_operands

_LN = Options(
    f"{TARGET_OPTIONS} f|force i|interactive L|logical P|physical n|no-dereference r|relative "
    "s|symbolic d|F|directory",
    complete=True,
)
_CANONICAL = "e|canonicalize-existing m|canonicalize-missing z|zero"
_READLINK = Options(
    f"{_CANONICAL} f|canonicalize n|no-newline q|s|quiet|silent v|verbose", complete=True
)
_REALPATH = Options(
    f"{_CANONICAL} L|logical P|physical q|quiet s|strip|no-symlinks relative-to= relative-base=",
    complete=True,
)
# The errors that ln blames on the new name alone.
_TARGET_ERRORS = (errno.EEXIST, errno.ENOSPC, errno.EROFS)


def canonical(files: Files, path: str, missing: str, *, links: bool = True) -> str:
    """An absolute path with no links or dots. `missing` is e, f or m: none, the last or any."""
    if not path:
        raise fail(errno.ENOENT)
    start = path if path[0] == "/" else f"{files.realpath('.')}/{path}"
    pending, resolved, hops = start.split("/")[::-1], "", 0
    while pending:
        name = pending.pop()
        if name in ("", ".", ".."):
            resolved = resolved.rpartition("/")[0] if name == ".." else resolved
            continue
        parent, resolved = resolved, f"{resolved}/{name}"
        try:
            inode = files.stat(resolved, follow=not links)
            if inode.is_link:
                hops += 1
                if hops > MAX_LINK_HOPS:
                    raise fail(errno.ELOOP)
                pending += inode.target.split("/")[::-1]
                resolved = "" if inode.target.startswith("/") else parent
            elif pending and not inode.is_dir:
                raise fail(errno.ENOTDIR)
        except OSError as error:
            may_lack = missing == "f" and not (links and any(pending))
            if missing != "m" and not (may_lack and error.errno == errno.ENOENT):
                raise
    return resolved or "/"


@command("/usr/bin/ln")
def ln(process: Process) -> int:
    options, failures = _LN.parse(process), Failures(process)
    if "r" in options and "s" not in options:
        process.die("cannot do --relative without --symbolic")
    if len(options.operands) == 1 and not options.last_of("t", "T"):
        pairs = [(options.operands[0], f"./{base_name(options.operands[0])}")]
    else:
        pairs = pair_operands(process, options, follow_target="n" not in options)
    backups = Backups(process, options)
    for source, target in pairs:
        try:
            _make_link(process, options, backups, source, target)
        except Refused as refusal:
            failures.add(str(refusal))
    return failures.status


def _make_link(
    process: Process, options: Parsed, backups: Backups, source: str, target: str
) -> None:
    files, symbolic, follow = process.files, "s" in options, options.last_of("L", "P") == "L"
    if not symbolic:
        with attempt("failed to access {}", source):
            if files.stat(source, follow=follow).is_dir and "d" not in options:
                raise Refused(f"{quoted_if_needed(source)}: hard link not allowed for directory")
    policy, backup = options.last_of("f", "i"), ""
    text = source
    if "r" in options and source:
        directory = canonical(files, parent_name(target), "m")
        text = posixpath.relpath(canonical(files, source, "m"), directory)
    existing = existing_target(files, target, "failed to access {}") if policy or backups else None
    kind = "symbolic" if symbolic else "hard"
    try:
        if existing:
            if existing.is_dir:
                raise Refused(f"{quoted_if_needed(target)}: cannot overwrite directory")
            if files.find(source, follow=symbolic or follow) is existing and (
                files.realpath(source) == files.realpath(target)
            ):
                raise Refused(f"{quoted(source)} and {quoted(target)} are the same file")
            if policy == "i" and not confirm(process, f"ln: replace {quoted(target)}? "):
                return
            if backups:
                backup = f"{quoted(backups.make(target))} ~ "
            else:
                files.unlink(target)
        if symbolic:
            files.symlink(text, target)
        else:
            files.link(source, target, follow=follow)
    except OSError as error:
        names = quoted(target)
        if not text or not (symbolic or error.errno in _TARGET_ERRORS):
            names += f" {'->' if symbolic else '=>'} {quoted(text)}"
        raise Refused(f"failed to create {kind} link {names}: {error.strerror}") from None
    if "v" in options:
        process.print(f"{backup}{quoted(target)} {'->' if symbolic else '=>'} {quoted(text)}")


@command("/usr/bin/link")
def link(process: Process) -> None:
    source, target = exact_operands(process, 2)
    with process.reporting(f"cannot create link {quoted(target)} to {quoted(source)}"):
        process.files.link(source, target)


@command("/usr/bin/readlink")
def readlink(process: Process) -> int:
    options, files, status = _READLINK.parse(process), process.files, 0
    if not options.operands:
        usage_error(process, "missing operand")
    missing, end = options.last_of("e", "f", "m"), "\0" if "z" in options else "\n"
    if "n" in options and len(options.operands) > 1:
        process.warn("ignoring --no-newline with multiple arguments")
    elif "n" in options:
        end = ""
    for path in options.operands:
        try:
            process.write(
                (canonical(files, path, missing) if missing else files.readlink(path)) + end
            )
        except OSError as error:
            status = 1
            if options.last_of("q", "v") == "v":
                process.warn(f"{quoted_if_needed(path)}: {error.strerror}")
    return status


@command("/usr/bin/realpath")
def realpath(process: Process) -> int:
    options, status = _REALPATH.parse(process), 0
    if not options.operands:
        usage_error(process, "missing operand")
    missing, style = options.last_of("e", "m") or "f", options.last_of("L", "P", "s")

    def resolve(path: str) -> str:
        if style == "L":
            path = canonical(process.files, path, missing, links=False)
        return canonical(process.files, path, missing, links=style != "s")

    def anchor(key: str) -> str | None:
        path = options.get(key)
        with process.reporting(quoted_if_needed(path or "")):
            return None if path is None else resolve(path)

    base = anchor("relative-base")
    origin = anchor("relative-to") or base
    for path in options.operands:
        try:
            result = resolve(path)
        except OSError as error:
            status = 1
            if "q" not in options:
                process.warn(f"{quoted_if_needed(path)}: {error.strerror}")
            continue
        if origin and (not base or posixpath.commonpath([base, origin, result]) == base):
            result = posixpath.relpath(result, origin)
        process.write(result + ("\0" if "z" in options else "\n"))
    return status
