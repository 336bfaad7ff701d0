"""md5sum and its kin, cksum and sum."""

import hashlib
import re
import zlib
from collections import Counter
from typing import Final, Self

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.registry import command
from linuxops_env.host.sim.kernel.routines import Routine
from linuxops_env.host.sim.libc.filters import PIECE_BYTES
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.programs.files.messages import Failures, choose, curly, quoted_if_needed
from linuxops_env.host.sim.programs.text.inputs import (
    Inputs,
    TextFilter,
    is_stream,
    read_all,
    records,
)

_SHARED: Final = "c|check z|zero ignore-missing quiet status strict w|warn tag "
_DIGEST: Final = Options(_SHARED + "b|binary t|text", complete=True)
_B2SUM: Final = Options(_SHARED + "b|binary t|text l|length=", complete=True)
_CKSUM: Final = Options(_SHARED + "a|algorithm= l|length= untagged debug", complete=True)
_SHASUM: Final = Options(
    "a|algorithm= b|binary t|text c|check tag ignore-missing q|quiet s|status strict w|warn"
)
_SUM: Final = Options("r s|sysv", complete=True)
_TAGS: Final = {
    "md5": "MD5", "sha1": "SHA1", "sha224": "SHA224", "sha256": "SHA256", "sha384": "SHA384",
    "sha512": "SHA512", "blake2b": "BLAKE2b",
}  # fmt: skip
_SUMS: Final = ("bsd", "sysv", "crc")
_WARNINGS: Final = {
    "format": ("line is", "lines are", "improperly formatted"),
    "unread": ("listed file", "listed files", "could not be read"),
    "FAILED": ("computed checksum", "computed checksums", "did NOT match"),
}
_PLAIN_LINE: Final = re.compile(r"[ \t]*+(\\?)(?P<sum>[0-9a-fA-F]++)[ \t][ *]?(?P<name>.+)")
_TAGGED_LINE: Final = re.compile(
    r"[ \t]*+(\\?)(?P<tag>\w++)(?:-(?P<bits>[0-9]{1,3}))? ?\((?P<name>.+)\)[ \t]*+=[ \t]*+"
    r"(?P<sum>[0-9a-fA-F]++)"
)
_MIRRORED: Final = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_ALL_BITS: Final = 2**32 - 1


class _Hash:
    """A hash that a fork can copy."""

    def __init__(self, algorithm: str, bits: int = 0) -> None:
        self._state = (
            hashlib.blake2b(digest_size=bits // 8 or 64)
            if algorithm == "blake2b"
            else hashlib.new(algorithm, usedforsecurity=False)
        )

    def __deepcopy__(self, memo: object) -> Self:
        other = object.__new__(type(self))
        other._state = self._state.copy()
        return other

    def update(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(len(data) >> 9)
        self._state.update(data)

    def hex(self) -> str:
        return self._state.hexdigest()


class _Digests(TextFilter):
    def __init__(self, given: Parsed, algorithm: str, bits: int, tagged: bool) -> None:
        super().__init__(given.operands, None)
        self.algorithm, self.bits, self.zero = algorithm, bits, "z" in given
        self.tag = _TAGS[algorithm] + (f"-{bits}" if bits % 512 else "") if tagged else ""
        self.marker = "*" if given.last_of("b", "t") == "b" else " "
        self.hash: _Hash | None = None

    def start_file(self, process: Process) -> None:
        self.hash = _Hash(self.algorithm, self.bits)

    def feed(self, process: Process, data: bytes) -> None:
        if self.hash:
            self.hash.update(process, data)

    def cannot_read(self, process: Process, error: OSError) -> None:
        super().cannot_read(process, error)
        self.hash = None

    def end_file(self, process: Process) -> None:
        if self.hash:
            name, value = self.name if self.zero else _escaped(self.name), self.hash.hex()
            line = f"{self.tag} ({name}) = {value}" if self.tag else f"{value} {self.marker}{name}"
            process.write("\\" * (name != self.name) + line + ("\0" if self.zero else "\n"))


def _escaped(name: str) -> str:
    return name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")


class _Sums(TextFilter):
    def __init__(self, operands: list[str], algorithm: str, end: str = "\n") -> None:
        super().__init__(operands, None)
        self.algorithm, self.end, self.is_named = algorithm, end, bool(operands)

    def start_file(self, process: Process) -> None:
        self.total, self.size = _ALL_BITS if self.algorithm == "crc" else 0, 0
        self.is_read = True

    def cannot_read(self, process: Process, error: OSError) -> None:
        # In this release the CRC takes a directory for an empty file.
        if self.algorithm != "crc":
            super().cannot_read(process, error)
            self.is_read = False

    def feed(self, process: Process, data: bytes) -> None:
        process.machine.budget.spend(len(data) >> {"crc": 8, "sysv": 6, "bsd": 3}[self.algorithm])
        self.size += len(data)
        total = self.total
        if self.algorithm == "crc":
            # zlib's CRC is this one with the bits of each byte in the other order.
            total = zlib.crc32(data.translate(_MIRRORED), total)
        elif self.algorithm == "sysv":
            total = (total + sum(data)) & _ALL_BITS
        else:
            for byte in data:
                total = ((total >> 1 | (total & 1) << 15) + byte) & 0xFFFF
        self.total = total

    def end_file(self, process: Process) -> None:
        size = self.size
        if self.algorithm == "crc":
            self.feed(process, size.to_bytes((size.bit_length() + 7) // 8, "little"))
            text = f"{int(f'{self.total:032b}'[::-1], 2)} {size}"
        elif self.algorithm == "sysv":
            text = f"{sum(divmod(sum(divmod(self.total, 2**16)), 2**16))} {-(-size // 512)}"
        else:
            text = f"{self.total:05} {-(-size // 1024):5}"
        if self.is_read:
            process.write(text + (f" {self.name}" if self.is_named else "") + self.end)


def _length(process: Process, given: Parsed, algorithm: str) -> int:
    text = given.get("l")
    if text is None:
        return 0
    if not re.fullmatch("[0-9]{1,19}", text):
        process.die(f"invalid length: {curly(text)}")
    if int(text) and algorithm != "blake2b" and not int(text) % 8:
        process.die("--length is only supported with --algorithm=blake2b")
    if int(text) % 8 or int(text) > 512:
        process.warn(f"invalid length: {curly(text)}")
        if int(text) % 8:
            process.die("length is not a multiple of 8")
        process.die(f"maximum digest length for {curly('BLAKE2b')} is 512 bits")
    return int(text)


@command(*(f"/usr/bin/{name.replace('blake2b', 'b2')}sum" for name in _TAGS), "/usr/bin/cksum")
def digest(process: Process) -> int | Routine:
    options = {"cksum": _CKSUM, "b2sum": _B2SUM}.get(process.name, _DIGEST)
    given, algorithm = options.parse(process), process.name[:-3].replace("b2", "blake2b")
    tagged = given.last_of("tag", "untagged") != "untagged" if algorithm == "ck" else "tag" in given
    if algorithm == "ck":
        wanted = given.get("a") or "" if "a" in given else "crc"
        algorithm = choose(process, "--algorithm", wanted, (*_SUMS, *_TAGS, "sm3"))
    if algorithm == "sm3" or "debug" in given:
        process.unsupported("--debug" if "debug" in given else "the algorithm sm3")
    bits = _length(process, given, algorithm)
    if "tag" in given and given.last_of("tag", "b", "t") == "t":
        options.usage_error(process, "--tag does not support --text mode")
    if "c" in given:
        return _check_all(process, options, given, algorithm)
    for key in ("ignore-missing", "status", "w", "quiet", "strict"):
        if key in given:
            name = "warn" if key == "w" else key
            options.usage_error(
                process, f"the --{name} option is meaningful only when verifying checksums"
            )
    if algorithm in _SUMS:
        return _Sums(given.operands, algorithm, "\0" if "z" in given else "\n")
    return _Digests(given, algorithm, bits, tagged)


def _check_all(process: Process, options: Options, given: Parsed, algorithm: str) -> int:
    if algorithm in _SUMS and "a" in given:
        process.die("--check is not supported with --algorithm={bsd,sysv,crc}")
    for keys, problem in (
        (["z"], "--zero option is not supported"),
        (["tag"] * (process.name != "cksum"), "--tag option is meaningless"),
        (["b", "t"], "--binary and --text options are meaningless"),
    ):
        if given.last_of(*keys):
            options.usage_error(process, f"the {problem} when verifying checksums")
    inputs = Inputs(process, given.operands)
    passed = [_check(process, given, algorithm, path, listing) for path, listing in inputs]
    return inputs.status or int(not all(passed))


def _entry(text: str, algorithm: str) -> tuple[str, str, str] | None:
    """The algorithm, file and sum that a line names. Plain cksum takes any that has a tag."""
    match = _TAGGED_LINE.fullmatch(text)
    if algorithm == "sha" and (found := match or _PLAIN_LINE.fullmatch(text)):
        # shasum goes by the length of the sum.
        algorithm = f"sha{len(found['sum']) * 4}"
        algorithm = algorithm if algorithm in _TAGS else "sha1"
    if match and match["tag"] in _TAGS.values() and algorithm in ("crc", match["tag"].lower()):
        algorithm, bits = match["tag"].lower(), int(match["bits"] or 0)
    elif algorithm != "crc" and (match := _PLAIN_LINE.fullmatch(text)):
        bits = len(match["sum"]) * 4
    else:
        return None
    if bits > 512 or len(_Hash(algorithm, bits).hex()) != len(match["sum"]):
        return None
    name = match["name"]
    if match[1]:
        name = re.sub(r"\\(.)", lambda m: {"n": "\n", "r": "\r"}.get(m[1], m[1]), name)
    return algorithm, name, match["sum"].lower()


def _check(process: Process, given: Parsed, algorithm: str, source: str, listing: bytes) -> bool:
    source = quoted_if_needed("standard input" if source == "-" else source)
    seen: Counter[str] = Counter()
    manner = given.last_of("status", "quiet", "w")
    for row, line in enumerate(records(process, listing, work=10), 1):
        text = decode(line).removesuffix("\r")
        if entry := _entry(text, algorithm):
            outcome = _verify(process, *entry, "ignore-missing" in given)
            seen[outcome] += 1
            if manner != "status" and outcome not in ("missing", "OK" * (manner == "quiet")):
                name = "\\" + _escaped(entry[1]) if "\n" in entry[1] else entry[1]
                process.print(f"{name}: {outcome.replace('unread', 'FAILED open or read')}")
        elif text and text[0] != "#":
            seen["format"] += 1
            if manner == "w":
                tag = _TAGS.get(algorithm, "CRC")
                process.warn(f"{source}: {row}: improperly formatted {tag} checksum line")
    if seen.total() == seen["format"]:
        process.warn(f"{source}: no properly formatted checksum lines found")
        return False
    if manner != "status":
        for kind, (one, many, problem) in _WARNINGS.items():
            if seen[kind]:
                process.warn(f"WARNING: {seen[kind]} {one if seen[kind] == 1 else many} {problem}")
        if "ignore-missing" in given and not seen["OK"]:
            process.warn(f"{source}: no file was verified")
    strict = "strict" in given and seen["format"]
    return bool(seen["OK"]) and not (seen["unread"] or seen["FAILED"] or strict)


def _verify(process: Process, algorithm: str, name: str, expected: str, may_lack: bool) -> str:
    state = _Hash(algorithm, len(expected) * 4)
    try:
        size = 0 if is_stream(name) else process.files.stat(name).size
        if size <= PIECE_BYTES:
            state.update(process, read_all(process, name))
        else:
            for offset in range(0, size, PIECE_BYTES):
                state.update(process, process.files.read(name, offset, PIECE_BYTES))
    except OSError as error:
        if may_lack and isinstance(error, FileNotFoundError):
            return "missing"
        Failures(process).add(quoted_if_needed(name), error)
        return "unread"
    return "OK" if state.hex() == expected else "FAILED"


@command("/usr/bin/shasum")
def shasum(process: Process) -> int | Routine:
    given = _SHASUM.parse(process)
    algorithm = f"sha{given.get('a') or 1}"
    if algorithm not in _TAGS:
        process.unsupported(f"the algorithm {given.get('a')}")
    if "c" not in given:
        return _Digests(given, algorithm, 0, "tag" in given)
    names = {"q": "quiet", "s": "status"}
    given = Parsed([(names.get(key, key), value) for key, value in given.given], given.operands)
    return _check_all(process, _SHASUM, given, algorithm if "a" in given else "sha")


@command("/usr/bin/sum")
def sum_(process: Process) -> Routine:
    given = _SUM.parse(process)
    return _Sums(given.operands, "sysv" if given.last_of("r", "s") == "s" else "bsd")
