"""read and mapfile. Each is a frame, since its input may not have come yet."""

import math
import re
from typing import Final

from linuxops_env.host.formats.bash.escapes import tidy
from linuxops_env.host.formats.bash.scanner import NAME
from linuxops_env.host.sim.bash.builtins.registry import builtin, number, take_options
from linuxops_env.host.sim.bash.errors import AssignmentError, BuiltinError
from linuxops_env.host.sim.bash.memory import LARGE_BYTES, allocate
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.bash.words import values
from linuxops_env.host.sim.bash.words.fields import delimiter, separators
from linuxops_env.host.sim.kernel.files import decode, encode
from linuxops_env.host.sim.kernel.pipes import PIPE_CAPACITY
from linuxops_env.host.sim.kernel.routines import Wait

TIMED_OUT: Final = 142
_READ_USAGE: Final = (
    "read [-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] "
    "[-u fd] [name ...]"
)
_MAPFILE_USAGE: Final = (
    "mapfile [-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] "
    "[array]"
)
_ESCAPE: Final = re.compile(r"\\(.?)", re.DOTALL)
_PART_OF_A_CHARACTER: Final = re.compile(
    rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)


def _descriptor(shell: Shell, options: dict[str, str]) -> int:
    fd = number(shell, options.get("u", "0"), "invalid file descriptor specification")
    if "u" in options and (fd < 0 or fd not in shell.process.record.fds):
        raise BuiltinError(f"{fd}: invalid file descriptor: Bad file descriptor")
    return fd


def _count(shell: Shell, text: str, problem: str) -> int:
    if (value := number(shell, text, problem)) < 0:
        raise BuiltinError(f"{text}: {problem}")
    return value


class _Input(Frame):
    name = "read"

    def __init__(self, fd: int, ending: bytes | None, deadline: float = math.inf) -> None:
        self.fd, self.ending, self.deadline, self.data = fd, ending, deadline, b""

    def held_bytes(self) -> int:
        return len(self.data)

    def fill(self, shell: Shell) -> int | None:
        """Read on. Gives the status once there is no more to read, and None to wait."""
        raise NotImplementedError

    def store(self, shell: Shell) -> None:
        raise NotImplementedError

    def attempt(self, shell: Shell) -> int | None:
        try:
            status = self.fill(shell)
            if status is None and shell.process.now < self.deadline:
                return None
            self.store(shell)
        except OSError as error:
            if self.name == "mapfile":
                return 0
            shell.complain(f"{self.name}: read error: {self.fd}: {error.strerror}")
            return 1
        except AssignmentError as error:
            is_bare = error.message.endswith("readonly variable")
            shell.complain(error.message if is_bare else f"{self.name}: {error.message}")
            return 2 if shell.dash else 1
        return TIMED_OUT if status is None else status

    def begin(self, shell: Shell) -> int | Frame:
        status = self.attempt(shell)
        return self if status is None else status

    def advance(self, shell: Shell) -> Wait | None:
        status = self.attempt(shell)
        if status is None:
            return Wait(self.deadline)
        shell.frames.pop()
        shell.status = status
        return None

    def add(self, shell: Shell, data: bytes) -> None:
        shell.process.machine.budget.spend_bytes(len(self.data) + len(data))
        self.data += data
        if len(self.data) > LARGE_BYTES:
            allocate(shell, len(self.data), copies=3)


class _Read(_Input):
    def __init__(
        self, fd: int, options: dict[str, str], names: list[str], most: int | None, deadline: float
    ) -> None:
        ending = encode(options.get("d", "\n"))[:1] or b"\0"
        super().__init__(fd, None if "N" in options else ending, deadline)
        self.names, self.array, self.most = tuple(names), options.get("a"), most
        self.is_raw = "r" in options

    def fill(self, shell: Shell) -> int | None:
        while wanted := self._wanted(shell):
            data = shell.process.read_some(self.fd, wanted, self.ending)
            if not data:
                return None if data is None else 1
            self.add(shell, data if self.ending == b"\0" else data.replace(b"\0", b""))
            if self.ending is not None and data.endswith(self.ending):
                line = self.data[:-1]
                if self.is_raw or not (len(line) - len(line.rstrip(b"\\"))) % 2:
                    self.data = line
                    break
        return 0

    def _wanted(self, shell: Shell) -> int:
        """How many bytes it can read without taking too many characters."""
        if self.most is None:
            return PIPE_CAPACITY
        shell.spend(len(self.data) >> 4)
        if shell.is_utf8 and _PART_OF_A_CHARACTER.search(self.data[-3:]):
            return 1
        return max(0, self.most - len(self._text(shell)[0]))

    def _text(self, shell: Shell) -> tuple[str, str]:
        """The text, and the same with each character that was escaped blanked out."""
        text = shell.characters(decode(self.data))
        if self.is_raw or "\\" not in text:
            return text, text
        shell.spend(text.count("\\"))
        pieces = _ESCAPE.split(text)
        escaped = pieces[1::2] = [char.strip("\n") for char in pieces[1::2]]
        text = "".join(pieces)
        pieces[1::2] = ["\0" * len(char) for char in escaped]
        return text, "".join(pieces)

    def store(self, shell: Shell) -> None:
        text, mask = self._text(shell)
        ifs = "" if self.ending is None else shell.characters(separators(shell))
        if self.array is not None:
            fields = _fields(shell, text, mask, ifs, None)
            values.set_list(shell, self.array, [tidy(field) for field in fields])
        elif not self.names:
            values.set_text(shell, "REPLY", tidy(text))
        else:
            fields = _fields(shell, text, mask, ifs, len(self.names)) + [""] * len(self.names)
            for name, field in zip(self.names, fields, strict=False):
                values.set_named(shell, name, tidy(field))


def _fields(shell: Shell, text: str, mask: str, ifs: str, most: int | None) -> list[str]:
    """The last of `most` takes the rest of the line."""
    if not ifs:
        return [text] if text else []
    blanks = "".join(char for char in ifs if char in " \t\n\r\v\f")
    at, end, fields = len(mask) - len(mask.lstrip(blanks)), len(mask.rstrip(blanks)), list[str]()
    search = delimiter(ifs).search
    while at < end:
        shell.spend(1)
        found = search(mask, at)
        if found is None:
            return [*fields, text[at:end]]
        if len(fields) + 1 == most and found.end() < len(mask):
            return [*fields, text[at:].rstrip(blanks)]
        fields.append(text[at : found.start()])
        at = found.end()
    return fields


def _seconds(text: str) -> float | None:
    found = re.fullmatch(r"\+?([0-9]{0,9}(\.[0-9]*)?)", text)
    return float(f"0{found[1]}") if found else None


def _has_input(shell: Shell, fd: int) -> bool:
    """Its end counts too."""
    process = shell.process
    data = process.read_some(fd, 1) if fd in process.record.fds else None
    if data:
        process.unread(fd, data)
    return data is not None


@builtin("read")
def _read(shell: Shell, args: list[str]) -> int | Frame:
    letters = "p:r" if shell.dash else "ersa:d:i:n:N:p:t:u:"
    options, names = take_options(shell, args, letters, _READ_USAGE)
    process, fd, deadline = shell.process, _descriptor(shell, options), math.inf
    if shell.dash and not names:
        raise BuiltinError("arg count", 2)
    if names and not values.REFERENCE.fullmatch(names[0]):
        raise BuiltinError(f"`{names[0]}': not a valid identifier")
    if "a" in options and not NAME.fullmatch(options["a"]):
        raise BuiltinError(f"`{options['a']}': not a valid identifier")
    counts = [options[key] for key in options if key in "nN"]
    most = _count(shell, counts[-1], "invalid number") if counts else None
    if (patience := options.get("t")) is not None:
        if (seconds := _seconds(patience)) is None:
            raise BuiltinError(f"{patience}: invalid timeout specification")
        if not seconds:
            return int(not _has_input(shell, fd))
        deadline = process.now + seconds
    elif not shell.dash and (seconds := _seconds(shell.variables.text("TMOUT") or "")):
        deadline = process.now + seconds
    return _Read(fd, options, names, most, deadline).begin(shell)


class _Mapfile(_Input):
    name = "mapfile"

    def __init__(self, shell: Shell, options: dict[str, str], array: str) -> None:
        super().__init__(_descriptor(shell, options), encode(options.get("d", "\n"))[:1] or b"\0")
        self.array, self.trims = array, "t" in options
        self.origin = None
        if "O" in options:
            self.origin = _count(shell, options["O"], "invalid array origin")
        self.skipped = _count(shell, options.get("s", "0"), "invalid line count")
        most = _count(shell, options.get("n", "0"), "invalid line count")
        self.left = most + self.skipped if most else None

    def fill(self, shell: Shell) -> int | None:
        while self.left != 0:
            data = shell.process.read_some(self.fd, 2**22, self.ending if self.left else None)
            if not data:
                return None if data is None else 0
            self.add(shell, data)
            self.left = self.left and self.left - data.endswith(self.ending or b"")
        return 0

    def store(self, shell: Shell) -> None:
        ending = decode(self.ending or b"")
        shell.spend(self.data.count(self.ending or b""))
        *lines, last = decode(self.data).split(ending)
        lines = [line + ending * (not self.trims) for line in lines] + [last] * bool(last)
        lines = [line.partition("\0")[0] for line in lines[self.skipped :]]
        if self.origin is None:
            return values.set_list(shell, self.array, lines)
        shell.spend(2 * len(lines))
        for index, line in enumerate(lines, self.origin):
            values.assign(shell, values.Place(values.follow(shell, self.array)[0], index), line)
        return None


@builtin("mapfile", "readarray", dash=False)
def _mapfile(shell: Shell, args: list[str]) -> int | Frame:
    options, names = take_options(shell, args, "d:n:O:s:tu:C:c:", _MAPFILE_USAGE)
    if "C" in options:
        shell.unsupported("mapfile -C")
    if names and not NAME.fullmatch(names[0]):
        raise BuiltinError(f"`{names[0]}': not a valid identifier")
    return _Mapfile(shell, options, names[0] if names else "MAPFILE").begin(shell)
