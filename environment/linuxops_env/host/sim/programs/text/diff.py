"""diff and cmp."""

import errno
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple, NoReturn

from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.inodes import Inode, fail
from linuxops_env.host.sim.kernel.process import Process, text_lines
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.libc.dates import format_time
from linuxops_env.host.sim.libc.line_diff import (
    Change,
    diff_lines,
    group_hunks,
    hunk_extent,
    split_lines,
)
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import compile_regex, glob_match
from linuxops_env.host.sim.libc.zones import time_zone
from linuxops_env.host.sim.programs.files.attributes import type_name
from linuxops_env.host.sim.programs.files.messages import base_name, join
from linuxops_env.host.sim.programs.text import diff_formats
from linuxops_env.host.sim.programs.text.diff_formats import Columns, Comparison
from linuxops_env.host.sim.programs.text.inputs import (
    caret_notation,
    is_endless,
    is_stream,
    parse_count,
    read_all,
    read_or_die,
    read_part,
)

_FORMATS: Final = (
    "line-format", "old-line-format", "new-line-format", "unchanged-line-format",
    "old-group-format", "new-group-format", "changed-group-format", "unchanged-group-format",
)  # fmt: skip
_DIFF: Final = Options(
    """normal q|brief s|report-identical-files c C= context=? u U= unified=? e|ed y|side-by-side
    W|width= left-column suppress-common-lines p|show-c-function L|label= t|expand-tabs r|recursive
    no-dereference N|new-file P|unidirectional-new-file x|exclude= X|exclude-from= from-file=
    to-file= i|ignore-case E|ignore-tab-expansion Z|ignore-trailing-space b|ignore-space-change
    w|ignore-all-space B|ignore-blank-lines I|ignore-matching-lines= a|text strip-trailing-cr
    d|minimal H|speed-large-files color=? """
    + " ".join(f"{name}=" for name in _FORMATS),
    usage_status=2,
)
_CMP: Final = Options(
    "b|print-bytes i|ignore-initial= l|verbose n|bytes= s|quiet|silent", usage_status=2
)
_STYLES: Final = {
    "c": "c", "C": "c", "context": "c", "u": "u", "U": "u", "unified": "u", "e": "e", "y": "y",
    "normal": "normal", **dict.fromkeys(_FORMATS, "merged"),
}  # fmt: skip
_BLANKS: Final = b" \t\v\f\r\n"
_BINARY_PROBE: Final = 4096
MAX_WIDTH: Final = 10_000


def _usage(process: Process, message: str) -> NoReturn:
    process.warn(message)
    process.die(f"Try '{process.name} --help' for more information.", 2)


class _Side(NamedTuple):
    """A stream has no inode, and neither has an `absent` file, which counts as empty."""

    path: str
    inode: Inode | None
    absent: bool = False

    @property
    def is_dir(self) -> bool:
        return self.inode is not None and self.inode.is_dir


class _Diff:
    def __init__(self, process: Process, given: Parsed) -> None:
        self.process, self.given = process, given
        styles = {_STYLES[key] for key, _ in given.given if key in _STYLES}
        if len(styles) > 1:
            _usage(process, "conflicting output style options")
        self.style = styles.pop() if styles else "c" if "p" in given else "normal"
        sizes = [value for key, value in given.given if key in ("C", "U", "context", "unified")]
        self.context = self._number(sizes[-1] or "3" if sizes else "3", "context length")
        self.width = min(MAX_WIDTH, self._number(given.get("W") or "130", "width"))
        self.ignored = [compile_regex(process, pattern) for pattern in given.all("I")]
        self.excluded = given.all("x")
        for path in given.all("X"):
            self.excluded += text_lines(read_or_die(process, path, 2))
        self.formats = {key: encode(value) for key, value in given.given if key in _FORMATS}
        for key, format in self.formats.items():
            known = diff_formats.LINE_DIRECTIVE if "line" in key else diff_formats.GROUP_DIRECTIVE
            if b"%" in known.sub(b"", format):
                process.unsupported(f"this --{key}")
        if given.get("color") == "always" or ("t" in given and self.style != "y"):
            process.unsupported("--color=always" if "t" not in given else "-t without -y")

    def _number(self, text: str, what: str) -> int:
        if not re.fullmatch("[0-9]{1,18}", text):
            _usage(self.process, f"invalid {what} '{text}'")
        return int(text)

    def compare(self, old_path: str, new_path: str, above: tuple[int, ...] = ()) -> int:
        """`above` holds the inodes of the directories that led here."""
        given, sides = self.given, []
        for path, may_lack in ((old_path, "N" in given or "P" in given), (new_path, "N" in given)):
            try:
                sides.append(self._side(path, may_lack))
            except OSError as error:
                self.process.warn(f"{path}: {error.strerror}")
        if len(sides) < 2:
            return 2
        old, new = sides
        try:
            if old.absent and new.absent:
                self.process.warn(f"{old.path}: No such file or directory")
                raise fail(errno.ENOENT, new.path)
            return self._compare_sides(old, new, above)
        except OSError as error:
            self.process.warn(f"{error.filename}: {error.strerror}")
            return 2

    def _side(self, path: str, may_lack: bool) -> _Side:
        if is_stream(path):
            return _Side(path, None)
        try:
            return _Side(
                path, self.process.files.stat(path, follow="no-dereference" not in self.given)
            )
        except FileNotFoundError:
            if not may_lack:
                raise
            return _Side(path, None, absent=True)

    def _compare_sides(self, old: _Side, new: _Side, above: tuple[int, ...]) -> int:
        say = self.process.print
        if all(side.is_dir or side.absent for side in (old, new)):
            if not above or "r" in self.given:
                return self._directories(old, new, above)
            say(f"Common subdirectories: {old.path} and {new.path}")
            return 0
        if not above and (old.is_dir or new.is_dir):
            if "-" in (old.path, new.path):
                self.process.die("cannot compare '-' to a directory", 2)
            if old.is_dir:
                old = self._side(join(old.path, base_name(new.path)), False)
            else:
                new = self._side(join(new.path, base_name(old.path)), False)
        if old.inode and new.inode:
            if old.inode.is_link and new.inode.is_link:
                differs = old.inode.target != new.inode.target
                self.process.write(f"Symbolic links {old.path} and {new.path} differ\n" * differs)
                return differs
            special = [i for i in (old.inode, new.inode) if not i.is_file]
            if any(above or inode.is_dir or inode.is_link for inode in special):
                say(
                    f"File {old.path} is a {type_name(old.inode)} "
                    f"while file {new.path} is a {type_name(new.inode)}"
                )
                return 1
        return self._files(old, new, bool(above))

    def _directories(self, old: _Side, new: _Side, above: tuple[int, ...]) -> int:
        process, status = self.process, 0
        inos = (old.inode.ino if old.inode else 0, new.inode.ino if new.inode else 0)
        if inos in zip(above[::2], above[1::2], strict=True) or len(above) > 400:
            process.warn(f"{old.path}: recursive directory loop")
            return 2
        left, right = (set(() if s.absent else process.files.listdir(s.path)) for s in (old, new))
        for name in sorted(left | right, key=encode):
            process.machine.budget.spend(15 + len(self.excluded))
            if any(glob_match(pattern, name) for pattern in self.excluded):
                continue
            if "N" in self.given or (name in right and (name in left or "P" in self.given)):
                paths = join(old.path, name), join(new.path, name)
                status = max(status, self.compare(*paths, (*above, *inos)))
            else:
                process.print(f"Only in {old.path if name in left else new.path}: {name}")
                status = max(status, 1)
        return status

    def _files(self, old: _Side, new: _Side, nested: bool) -> int:
        process, given, labels = self.process, self.given, self.given.all("L")
        names = " and ".join([*labels, *(old.path, new.path)[len(labels) :]])
        contents = [b"" if side.absent else read_all(process, side.path) for side in (old, new)]
        contents[1] = contents[0] if old.path == new.path else contents[1]
        binary = "a" not in given and any(b"\0" in data[:_BINARY_PROBE] for data in contents)
        if "strip-trailing-cr" in given and not binary:
            contents = [data.replace(b"\r\n", b"\n") for data in contents]
        differs = contents[0] != contents[1]
        shows_common = self.style in ("y", "merged")
        exact = not any(key in given for key in "iEZbwBI")
        if not (binary or ("q" in given and exact)) and (differs or shows_common):
            files = self._comparison(*map(split_lines, contents))
            hunks = group_hunks(files.changes, self.context if self.style in "cu" else -1)
            hunks = [hunk for hunk in hunks if any(self._matters(files, c) for c in hunk)]
            differs = bool(hunks)
            if "q" not in given and (differs or shows_common):
                if nested:
                    options = [arg for arg in process.args if arg not in given.operands]
                    process.print(
                        f"diff {shlex.join(options)}".rstrip() + f" {old.path} {new.path}"
                    )
                for text in self._output(files, hunks, (old, new)):
                    process.write(text)
        if differs and (binary or "q" in given):
            process.print(f"{'Files' if 'q' in given else 'Binary files'} {names} differ")
        elif not differs and "s" in given:
            process.print(f"Files {names} are identical")
        return int(differs)

    def _comparison(self, old: list[bytes], new: list[bytes]) -> Comparison:
        horizon = self.context if self.style in "cu" else 0
        budget = self.process.machine.budget
        return Comparison(
            old, new, diff_lines(self._keys(old), self._keys(new), budget, horizon=horizon)
        )

    def _keys(self, lines: Sequence[bytes]) -> Sequence[bytes]:
        given = self.given
        self.process.machine.budget.spend(len(lines) * sum(key in given for key in "iEZbw"))
        if "i" in given:
            lines = [line.lower() for line in lines]
        if "w" in given:
            return [line.translate(None, _BLANKS) for line in lines]
        if "b" in given:
            return [b" ".join((b"." + line).split()) for line in lines]
        if "E" in given:
            lines = [line.expandtabs() for line in lines]
        return [line.rstrip() for line in lines] if "Z" in given else lines

    def _matters(self, files: Comparison, change: Change) -> bool:
        given = self.given
        if "B" not in given and not self.ignored:
            return True
        blanks = _BLANKS if any(key in given for key in "Zbw") else b"\n"
        for line in (line for lines in files.lines(change) for line in lines):
            self.process.machine.budget.spend(1 + 6 * len(self.ignored))
            text = decode(line).removesuffix("\n")
            blank = "B" in given and not line.strip(blanks)
            if not blank and not any(regex.search(text) for regex in self.ignored):
                return True
        return False

    def _output(
        self, files: Comparison, hunks: list[list[Change]], sides: tuple[_Side, _Side]
    ) -> Iterator[bytes]:
        given, budget = self.given, self.process.machine.budget
        files = files._replace(changes=[change for hunk in hunks for change in hunk])
        budget.spend(6 * len(files.changes))
        if self.style == "y":
            budget.spend(4 * (len(files.old) + len(files.new)))
            common = "left" if "left-column" in given else "both"
            common = "none" if "suppress-common-lines" in given else common
            yield from Columns(self.width, "t" in given).rows(files, common)
        elif self.style == "merged":
            yield from diff_formats.merged(files, self.formats, budget.spend)
        elif self.style in "cu":
            yield from self._headers(sides)
            starts = [hunk_extent(hunk, len(files.old), self.context).old_start for hunk in hunks]
            names = diff_formats.function_names(files.old if "p" in given else (), starts)
            show = diff_formats.unified if self.style == "u" else diff_formats.copied_context
            for hunk, name in zip(hunks, names, strict=True):
                yield show(files._replace(changes=hunk), self.context, name)
        else:
            yield from (diff_formats.ed_script if self.style == "e" else diff_formats.normal)(files)

    def _headers(self, sides: tuple[_Side, _Side]) -> Iterator[bytes]:
        process, labels = self.process, self.given.all("L")
        marks = ("---", "+++") if self.style == "u" else ("***", "---")
        for index, side in enumerate(sides):
            when = side.inode.mtime if side.inode else 0 if side.absent else process.now
            stamp = format_time("%F %T.%N %z", when, time_zone(process.env.get("TZ")))
            name = f'"{side.path}"' if " " in side.path else side.path
            yield encode(
                f"{marks[index]} {labels[index] if labels[index:] else f'{name}{chr(9)}{stamp}'}\n"
            )


@command("/usr/bin/diff")
def diff(process: Process) -> int:
    given = _DIFF.parse(process)
    run, paths = _Diff(process, given), given.operands
    if len(given.all("L")) > 2:
        process.die("too many file label options", 2)
    if first := given.get("from-file"):
        return max((run.compare(first, path) for path in paths), default=0)
    if last := given.get("to-file"):
        return max((run.compare(path, last) for path in paths), default=0)
    if len(paths) < 2:
        _usage(process, f"missing operand after '{['diff', *process.args][-1]}'")
    if len(paths) > 2:
        _usage(process, f"extra operand '{paths[2]}'")
    return run.compare(paths[0], paths[1])


def _cmp_inputs(process: Process, given: Parsed, paths: list[str]) -> list[bytes]:
    def count(text: str, option: str) -> int:
        value = parse_count(text)
        return _usage(process, f"invalid --{option} value '{text}'") if value is None else value

    skips = given.operands[2:] or (given.get("i") or "0").split(":") * 2
    limit = count(given.get("n") or "", "bytes") if "n" in given else None
    contents: dict[int, bytes] = {}
    # An endless device is read last, and only as far as the other file goes.
    for side in sorted((0, 1), key=lambda side: is_endless(process, paths[side])):
        if limit is None and contents and is_endless(process, paths[side]):
            limit = len(contents[1 - side]) + 1
        try:
            skip = count([*skips, "0"][side], "ignore-initial")
            contents[side] = read_part(process, paths[side], skip, limit)
        except OSError as error:
            if "s" not in given or isinstance(error, IsADirectoryError):
                process.warn(f"{paths[side]}: {error.strerror}")
            return []
    return [contents[0], contents[1]]


def _first_difference(left: bytes, right: bytes) -> int:
    low, high = 0, min(len(left), len(right))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if left[low:middle] == right[low:middle] else (low, middle - 1)
    return low


@command("/usr/bin/cmp")
def cmp(process: Process) -> int:
    given = _CMP.parse(process)
    if not given.operands:
        _usage(process, f"missing operand after '{['cmp', *process.args][-1]}'")
    if len(given.operands) > 4:
        _usage(process, f"extra operand '{given.operands[4]}'")
    if "l" in given and "s" in given:
        _usage(process, "options -l and -s are incompatible")
    paths = [*given.operands, "-"][:2]
    if not (contents := _cmp_inputs(process, given, paths)):
        return 2
    left, right = contents
    if left == right or "s" in given:
        return int(left != right)
    shared, at = min(len(left), len(right)), _first_difference(left, right)
    line = left.count(b"\n", 0, at) + 1

    def shown(byte: int) -> str:
        return f"{byte:3o}" + (f" {caret_notation(byte)}" if "b" in given else "")

    if "l" in given:
        process.machine.budget.spend((shared - at) >> 3)
        for index in (i for i in range(at, shared) if left[i] != right[i]):
            process.machine.budget.spend(3)
            first = shown(left[index]).ljust(8 if "b" in given else 0)
            process.print(f"{index + 1:{len(str(shared))}} {first} {shown(right[index])}")
    elif at < shared:
        detail = f" is {shown(left[at])} {shown(right[at])}" if "b" in given else ""
        process.print(f"{paths[0]} {paths[1]} differ: byte {at + 1}, line {line}{detail}")
        return 1
    if len(left) != len(right):
        row = f", line {line - 1}" if left[at - 1 : at] == b"\n" else f", in line {line}"
        where = f"after byte {shared}{'' if 'l' in given else row}" if shared else "which is empty"
        process.warn(f"EOF on {paths[len(left) > len(right)]} {where}")
    return 1
