"""Work of the standard library that the host does for a script, on plain values and at a price."""

import argparse
import ast
import difflib
import errno
import ipaddress
import pprint
import re
import shlex
import struct
import textwrap
import urllib.parse
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from linuxops_env.host.sim.kernel.budget import MAX_BUFFER_BYTES
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.programs.archives import tar_format
from linuxops_env.host.sim.programs.archives.tar_format import Member
from linuxops_env.host.sim.programs.python.script import Unsupported
from linuxops_env.host.sim.programs.python.translation import parse

_MAX_DEPTH: Final = 40
_MAX_INDENT: Final = 16
_MAX_PACKED: Final = 2**16
_GZIP_FRAMING: Final = 31


def _parse_address(text: str | int | bytes, version: int) -> tuple[int, int]:
    kind = {4: ipaddress.IPv4Address, 6: ipaddress.IPv6Address}.get(version)
    address = kind(text) if kind else ipaddress.ip_address(text)
    return address.version, int(address)


def _syntax(text: str, mode: str) -> tuple[Any, str | None]:
    """The value of a literal, or else the message of a SyntaxError."""
    try:
        tree = parse(text.lstrip(" \t") if mode == "eval" else text, mode)
    except SyntaxError as error:
        return error.lineno, error.msg
    except (RecursionError, MemoryError):
        raise Unsupported("code that is nested this deeply") from None
    try:
        return ast.literal_eval(tree) if mode == "eval" else None, None
    except ValueError:
        # CPython's message has an address in it.
        raise ValueError("malformed node or string") from None


def _help(settings: dict[str, Any], arguments: list[Any], commands: list[Any], part: str) -> str:
    """What argparse prints for `part`, which is usage or help."""
    style = getattr(argparse, settings.pop("formatter_class"))
    parser = argparse.ArgumentParser(formatter_class=partial(style, width=78), **settings)
    groups: dict[int, Any] = {}
    if any(
        isinstance(o.get("nargs"), int) and o["nargs"] > 99 for _, o, _ in arguments
    ) or re.search(
        r"%\(\w*+\)[^s]",
        repr((settings, arguments, commands)).replace(")d", ")s").replace(")r", ")s"),
    ):
        raise Unsupported("this text in argparse's help")
    for names, options, group in arguments:
        if options.get("action") == "parsers":
            del options["action"]
            subparsers = parser.add_subparsers(**options)
            for name, extras in commands:
                subparsers.add_parser(name, **extras)
            continue
        if group and group[0] not in groups:
            groups[group[0]] = parser.add_mutually_exclusive_group(required=group[1])
        (groups[group[0]] if group else parser).add_argument(*names, **options)
    return parser.format_usage() if part == "usage" else parser.format_help()


def _packing(action: Callable[..., Any]) -> Callable[..., Any]:
    def checked(layout: str, *values: Any) -> Any:
        try:
            if struct.calcsize(layout) > _MAX_PACKED:
                raise Unsupported("a struct this large")
            return action(layout, *values)
        except struct.error as error:
            raise ValueError(str(error)) from None

    return checked


# Their results are about as large as their arguments.
_PURE: Final[dict[str, Callable[..., Any]]] = {
    "urlsplit": lambda *args: tuple(urllib.parse.urlsplit(*args)),
    "urlparse": lambda *args: tuple(urllib.parse.urlparse(*args)),
    "urlunsplit": urllib.parse.urlunsplit,
    "urlunparse": urllib.parse.urlunparse,
    "urljoin": urllib.parse.urljoin,
    "urlencode": urllib.parse.urlencode,
    "parse_qsl": urllib.parse.parse_qsl,
    "quote": urllib.parse.quote,
    "quote_plus": urllib.parse.quote_plus,
    "unquote": urllib.parse.unquote,
    "address": _parse_address,
    "literal": lambda text: _syntax(text, "eval"),
    "syntax": lambda text: _syntax(text, "exec"),
    "help": _help,
    "crc32": zlib.crc32,
    "adler32": zlib.adler32,
    "wrap": textwrap.wrap,
    "shorten": textwrap.shorten,
    "pack": _packing(struct.pack),
    "unpack": _packing(struct.unpack),
    "calcsize": _packing(struct.calcsize),
}


class Library:
    def __init__(self, process: Process) -> None:
        self._process, self._budget = process, process.machine.budget
        self.calls: dict[str, Callable[..., Any]] = {
            "pformat": self._pformat,
            "shell_words": self._shell_words,
            "unified_diff": self._unified_diff,
            "owner_names": self._owner_names,
            "tar": self._tar,
            "untar": self._untar,
            "gzip": self._gzip,
            "gunzip": self._gunzip,
            "errno_names": lambda: dict(errno.errorcode),
            "pure": self._pure,
        }

    def _pure(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        before = self._budget.left
        self._charge([*args, *options.values()], what=name)
        # Some repeat one argument for each part of another.
        if name in ("urlencode", "wrap", "shorten", "help"):
            self._budget.spend((before - self._budget.left) ** 2 >> 16)
        return _PURE[name](*args, **options)

    def _charge(self, value: object, depth: int = 1, what: str = "pprint") -> None:
        """pprint goes over a value once for each container that it is in."""
        plain = isinstance(value, str | bytes | int | float | list | tuple | dict | None)
        if depth > _MAX_DEPTH or not plain:
            raise Unsupported(f"{what} of this value")
        length = len(value) if isinstance(value, str | bytes) else 0
        self._budget.spend(depth * (4 + (length >> 8 if what.endswith("32") else length)))
        if isinstance(value, list | tuple | dict):
            for item in value.items() if isinstance(value, dict) else value:
                self._charge(item, depth + 1, what)

    def _pformat(
        self, value: object, indent: int, width: int, depth: int | None, compact: bool, sort: bool
    ) -> str:
        self._charge(value)
        if indent > _MAX_INDENT:
            raise Unsupported("pprint with this much indentation")
        return pprint.pformat(value, indent, width, depth, compact=compact, sort_dicts=sort)

    def _shell_words(self, text: object, comments: bool) -> list[str]:
        # Given anything else, shlex would read from it, or from the real standard input.
        if not isinstance(text, str):
            raise TypeError("shlex.split() needs a string")
        self._budget.spend(2 * len(text) + (len(text) ** 2 >> 14))
        return shlex.split(text, comments)

    def _unified_diff(
        self, old: list[str], new: list[str], source: str, target: str, context: int, end: str
    ) -> list[str]:
        if not all(isinstance(text, str) for text in (*old, *new, source, target, end)):
            raise TypeError("lines to compare must be str")
        # The matcher is cubic at worst, which takes many equal lines.
        repeats = len(old) - len(set(old)) + len(new) - len(set(new))
        self._budget.spend(len(old) * len(new) * (2 + repeats // 8) >> 4)
        self._budget.spend_bytes(len(end) * len(old))
        return list(difflib.unified_diff(old, new, source, target, n=context, lineterm=end))

    def _owner_names(self, uid: int, gid: int) -> tuple[str, str]:
        accounts = self._process.machine.accounts
        user, group = accounts.user_name(uid), accounts.group_name(gid)
        return user * (user != str(uid)), group * (group != str(gid))

    def _tar(self, rows: list[tuple[Any, ...]]) -> bytes:
        kinds = (str, str, int, int, int, str, str, int, str, bytes)
        parts, size = [], 0
        for row in rows:
            if tuple(map(type, row)) != kinds:
                raise TypeError("a field of a TarInfo has the wrong type")
            self._budget.spend(tar_format.HEADER_WORK)
            parts.append(tar_format.pack(Member._make((*row[:9], (0, 0), row[9])), "posix"))
            size += len(parts[-1])
        self._budget.spend_bytes(size)
        return tar_format.finish(b"".join(parts))

    def _untar(self, archive: bytes) -> list[tuple[object, ...]] | None:
        """None if it is damaged."""
        self._budget.spend_bytes(len(archive))
        try:
            return [(*m[:9], m.data) for m, _ in tar_format.unpack(self._budget, bytes(archive))]
        except tar_format.BadArchiveError:
            return None

    def _gzip(self, data: bytes, level: int) -> bytes:
        self._process.machine.budget.spend(len(data) >> 3)
        return zlib.compress(data, min(max(level, 0), 9), _GZIP_FRAMING)

    def _gunzip(self, data: bytes) -> bytes | None:
        """None if the data is damaged."""
        budget, members, size = self._process.machine.budget, [], 0
        while data:
            stream = zlib.decompressobj(_GZIP_FRAMING)
            try:
                members.append(stream.decompress(data, MAX_BUFFER_BYTES + 1))
            except zlib.error:
                return None
            size += len(members[-1])
            budget.spend_bytes(size)
            budget.spend(5 + (len(data) >> 8))
            if not stream.eof:
                return None
            data = stream.unused_data.lstrip(b"\0")
        return b"".join(members)
