"""The questions that `test`, `[` and `[[` can ask."""

import operator
import re
import stat
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE, READ, WRITE
from linuxops_env.host.formats.bash.conditions import BINARY, UNARY
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.kernel.files import encode
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.process import Process

MAX_NESTING: Final = 60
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
ABOUT_THE_SHELL: Final = frozenset({"-v", "-R", "-o"})
COMPARISONS: Final = {
    "-eq": operator.eq, "-ne": operator.ne, "-lt": operator.lt, "-le": operator.le,
    "-gt": operator.gt, "-ge": operator.ge,
}  # fmt: skip
_TEXTUAL: Final = {
    "=": operator.eq, "==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt,
}  # fmt: skip


def parse_integer(text: str) -> int | None:
    """A decimal number of 64 bits, as the builtins take one."""
    found = _INTEGER.fullmatch(text)
    return value if found and -(2**63) <= (value := int(found[1] + found[2])) < 2**63 else None


class Tester:
    """The grammar of `test`, in bash's words. Raises BuiltinError."""

    unary_operators, binary_operators = UNARY - ABOUT_THE_SHELL, BINARY

    def __init__(self, process: Process) -> None:
        self.process = process

    def refusal(self, word: str, problem: str) -> BuiltinError:
        return BuiltinError(f"{word}: {problem}" if word or "integer" in problem else problem, 2)

    def holds(self, args: list[str]) -> bool:
        """Up to four arguments are read by their number, so operands may look like operators."""
        count = len(args)
        if count <= 1:
            return any(args)
        if count == 3 and args[1] in self.binary_operators:
            return self.binary(*args)
        if count == 3 and args[1] in ("-a", "-o"):
            return (all if args[1] == "-a" else any)(args[::2])
        if count <= 4 and args[0] == "!":
            return not self.holds(args[1:])
        if count == 2:
            if args[0] not in self.unary_operators:
                raise self.refusal(args[0], "unary operator expected")
            return self.unary(*args)
        if count <= 4 and (args[0], args[-1]) == ("(", ")"):
            return self.holds(args[1:-1])
        if count == 3:
            raise self.refusal(args[1], "binary operator expected")
        pending = args[::-1]
        result = self._alternatives(pending, 0)
        if pending and pending[-1].startswith("-"):
            raise self.refusal("", f"syntax error: `{pending[-1]}' unexpected")
        if pending:
            raise self.refusal("", "too many arguments")
        return result

    def _alternatives(self, pending: list[str], depth: int) -> bool:
        any_held, all_held = False, self._term(pending, depth)
        while pending and pending[-1] in ("-a", "-o"):
            if pending.pop() == "-o":
                any_held, all_held = any_held or all_held, True
            all_held &= self._term(pending, depth)
        return any_held or all_held

    def _term(self, pending: list[str], depth: int) -> bool:
        self.process.machine.budget.spend(1)
        if not pending:
            raise self.refusal("", "argument expected")
        if depth > MAX_NESTING:
            self.process.unsupported(f"an expression nested more than {MAX_NESTING} deep")
        word = pending.pop()
        if word == "!":
            return not self._term(pending, depth + 1)
        if word == "(":
            result = self._alternatives(pending, depth + 1)
            if not pending or pending.pop() != ")":
                raise self.refusal("", "`)' expected")
            return result
        if len(pending) >= 2 and pending[-1] in self.binary_operators:
            return self.binary(word, pending.pop(), pending.pop())
        if word == "-t" and pending and parse_integer(pending[-1]) is None:
            # Its operand may be left out.
            return False
        if pending and word in self.unary_operators:
            return self.unary(word, pending.pop())
        return bool(word)

    def unary(self, test: str, operand: str) -> bool:
        process = self.process
        if test in ("-n", "-z"):
            return bool(operand) == (test == "-n")
        if test in _ACCESS:
            return process.files.access(operand, _ACCESS[test])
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

    def binary(self, left: str, test: str, right: str) -> bool:
        if test in _TEXTUAL:
            return bool(_TEXTUAL[test](encode(left), encode(right)))
        if test in COMPARISONS:
            return bool(COMPARISONS[test](self._integer(left), self._integer(right)))
        first, second = self.process.files.find(left), self.process.files.find(right)
        if test == "-ef":
            return first is not None and second is not None and first.ino == second.ino
        newer, older = (first, second) if test == "-nt" else (second, first)
        return newer is not None and (older is None or newer.mtime > older.mtime)

    def _integer(self, text: str) -> int:
        value = parse_integer(text)
        if value is None:
            raise self.refusal(text, "integer expression expected")
        return value
