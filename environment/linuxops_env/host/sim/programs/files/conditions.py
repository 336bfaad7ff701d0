"""test and [, with the grammar and wording of bash's builtins, for which they stand in."""

import operator
import re
import stat
from collections.abc import Callable
from typing import Final, NoReturn

from linuxops_env.host.formats.acl import EXECUTE, READ, WRITE
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process, ProgramExit
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.programs.files.messages import curly

MAX_NESTING: Final = 100
_INTEGER: Final = re.compile(r"\s*([-+]?)0*([0-9]{1,19})[ \t]*")
_FILE_TESTS: Final[dict[str, Callable[[Inode], object]]] = {
    "-a": lambda inode: True,
    "-e": lambda inode: True,
    "-f": lambda inode: inode.is_file,
    "-d": lambda inode: inode.is_dir,
    "-s": lambda inode: inode.size,
    "-b": lambda inode: stat.S_ISBLK(inode.mode),
    "-c": lambda inode: stat.S_ISCHR(inode.mode),
    "-p": lambda inode: stat.S_ISFIFO(inode.mode),
    "-S": lambda inode: stat.S_ISSOCK(inode.mode),
    "-u": lambda inode: inode.mode & stat.S_ISUID,
    "-g": lambda inode: inode.mode & stat.S_ISGID,
    "-k": lambda inode: inode.mode & stat.S_ISVTX,
    "-N": lambda inode: inode.mtime > inode.atime,
}
_ACCESS: Final = {"-r": READ, "-w": WRITE, "-x": EXECUTE}
_SHELL_STATE: Final = ("-v", "-R", "-o")
_UNARY: Final = {*_FILE_TESTS, *_ACCESS, *_SHELL_STATE, "-n", "-z", "-t", "-h", "-L", "-O", "-G"}
_NUMERIC: Final = {
    "-eq": operator.eq,
    "-ne": operator.ne,
    "-lt": operator.lt,
    "-le": operator.le,
    "-gt": operator.gt,
    "-ge": operator.ge,
}
_TEXTUAL: Final = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_BINARY: Final = {*_NUMERIC, *_TEXTUAL, "-nt", "-ot", "-ef"}


@command("/usr/bin/test", "/usr/bin/[")
def test(process: Process) -> int:
    args = process.args
    if process.name == "[":
        if args[-1:] != ["]"]:
            _refuse(process, "missing `]'", "missing ‘]’")
        args = args[:-1]
    return int(not _by_count(process, args))


def _refuse(process: Process, message: str, program_message: str = "") -> NoReturn:
    if "/" in process.path:
        process.eprint(f"{process.path}: {program_message or message}")
    else:
        process.eprint(f"bash: {process.name}: {message}")
    raise ProgramExit(2)


def _by_count(process: Process, args: list[str]) -> bool:
    """Up to four arguments are read by their number, so operands may look like operators."""
    count = len(args)
    if count <= 1:
        return any(args)
    if count == 3 and args[1] in _BINARY:
        return _binary(process, *args)
    if count == 3 and args[1] in ("-a", "-o"):
        return (all if args[1] == "-a" else any)(args[::2])
    if count <= 4 and args[0] == "!":
        return not _by_count(process, args[1:])
    if count == 2:
        if args[0] not in _UNARY:
            _refuse(process, f"{args[0]}: unary operator expected")
        return _unary(process, *args)
    if count <= 4 and (args[0], args[-1]) == ("(", ")"):
        return _by_count(process, args[1:-1])
    if count == 3:
        _refuse(process, f"{args[1]}: binary operator expected")
    pending = args[::-1]
    result = _alternatives(process, pending, 0)
    if pending:
        stray = pending[-1].startswith("-")
        _refuse(
            process, f"syntax error: `{pending[-1]}' unexpected" if stray else "too many arguments"
        )
    return result


def _alternatives(process: Process, pending: list[str], depth: int) -> bool:
    any_held, all_held = False, _term(process, pending, depth)
    while pending and pending[-1] in ("-a", "-o"):
        if pending.pop() == "-o":
            any_held, all_held = any_held or all_held, True
        all_held &= _term(process, pending, depth)
    return any_held or all_held


def _term(process: Process, pending: list[str], depth: int) -> bool:
    if not pending:
        _refuse(process, "argument expected")
    if depth > MAX_NESTING:
        process.unsupported(f"an expression nested more than {MAX_NESTING} deep")
    word = pending.pop()
    if word == "!":
        return not _term(process, pending, depth + 1)
    if word == "(":
        result = _alternatives(process, pending, depth + 1)
        if not pending or pending.pop() != ")":
            _refuse(process, "`)' expected")
        return result
    if len(pending) >= 2 and pending[-1] in _BINARY:
        return _binary(process, word, pending.pop(), pending.pop())
    if pending and word in _UNARY:
        return _unary(process, word, pending.pop())
    return bool(word)


def _unary(process: Process, test: str, operand: str) -> bool:
    if test in ("-n", "-z"):
        return bool(operand) == (test == "-n")
    if test in _ACCESS:
        return process.files.access(operand, _ACCESS[test])
    if test in _SHELL_STATE:
        process.unsupported(f"{test}, which asks about the shell's own state")
    if test == "-t":
        return False
    inode = process.files.find(operand, follow=test not in ("-h", "-L"))
    if inode is None:
        return False
    if test in _FILE_TESTS:
        return bool(_FILE_TESTS[test](inode))
    if test in ("-O", "-G"):
        return inode.uid == process.cred.uid if test == "-O" else inode.gid == process.cred.gid
    return inode.is_link


def _binary(process: Process, left: str, test: str, right: str) -> bool:
    if test in _TEXTUAL:
        return bool(_TEXTUAL[test](encode(left), encode(right)))
    if test in _NUMERIC:
        return bool(_NUMERIC[test](_integer(process, left), _integer(process, right)))
    first, second = process.files.find(left), process.files.find(right)
    if test == "-ef":
        return first is not None and second is not None and first.ino == second.ino
    newer, older = (first, second) if test == "-nt" else (second, first)
    return newer is not None and (older is None or newer.mtime > older.mtime)


def _integer(process: Process, text: str) -> int:
    match = _INTEGER.fullmatch(text)
    if match is None or not -(2**63) <= (value := int(match[1] + match[2])) < 2**63:
        _refuse(process, f"{text}: integer expression expected", f"invalid integer {curly(text)}")
    return value
