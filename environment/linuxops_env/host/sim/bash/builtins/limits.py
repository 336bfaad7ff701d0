"""umask and ulimit."""

import re
from typing import Final, NamedTuple

from linuxops_env.host.sim.bash.builtins.registry import builtin, take_options
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.kernel.limits import limit_of

_MOST_OPEN_FILES: Final = 1048576
_PIPE_BYTES: Final = 4096
_CLASSES: Final = {"u": 0o700, "g": 0o070, "o": 0o007}
_PERMISSIONS: Final = {"r": 0o444, "w": 0o222, "x": 0o111}


class _Limit(NamedTuple):
    """`name` is the kernel's, and `size` is how many of its units make one of bash's."""

    name: str
    words: str
    unit: str = ""
    size: int = 1


_LIMITS: Final = {
    "R": _Limit("rttime", "real-time non-blocking time", "microseconds"),
    "c": _Limit("core", "core file size", "blocks", 1024),
    "d": _Limit("data", "data seg size", "kbytes", 1024),
    "e": _Limit("nice", "scheduling priority"),
    "f": _Limit("fsize", "file size", "blocks", 1024),
    "i": _Limit("sigpending", "pending signals"),
    "l": _Limit("memlock", "max locked memory", "kbytes", 1024),
    "m": _Limit("rss", "max memory size", "kbytes", 1024),
    "n": _Limit("nofile", "open files"),
    "p": _Limit("", "pipe size", "512 bytes", 512),
    "q": _Limit("msgqueue", "POSIX message queues", "bytes"),
    "r": _Limit("rtprio", "real-time priority"),
    "s": _Limit("stack", "stack size", "kbytes", 1024),
    "t": _Limit("cpu", "cpu time", "seconds"),
    "u": _Limit("nproc", "max user processes"),
    "v": _Limit("as", "virtual memory", "kbytes", 1024),
    "x": _Limit("locks", "file locks"),
}

_DASH_LABELS: Final = {
    "t": "time(seconds)", "f": "file(blocks)", "d": "data(kbytes)", "s": "stack(kbytes)",
    "c": "coredump(blocks)", "m": "memory(kbytes)", "l": "locked memory(kbytes)", "u": "process",
    "n": "nofiles", "v": "vmemory(kbytes)", "x": "locks", "r": "rtprio",
}  # fmt: skip


def _symbolic_mask(mask: int, text: str) -> int:
    allowed = ~mask & 0o777
    for clause in text.split(","):
        action = clause.lstrip("ugoa")
        who, sign, letters = clause.removesuffix(action), action[:1], action[1:]
        if sign not in ("+", "-", "="):
            raise BuiltinError(f"`{sign}': invalid symbolic mode operator")
        if stray := letters.lstrip("rwx"):
            raise BuiltinError(f"`{stray[0]}': invalid symbolic mode character")
        classes = sum(_CLASSES[each] for each in set(who.replace("a", "ugo") or "ugo"))
        bits = classes & sum(_PERMISSIONS[letter] for letter in set(letters))
        if sign == "=":
            allowed &= ~classes
        allowed = allowed & ~bits if sign == "-" else allowed | bits
    return ~allowed & 0o777


def _symbolic_text(mask: int) -> str:
    return ",".join(
        f"{who}=" + "".join(letter for letter, bits in _PERMISSIONS.items() if bits & own & ~mask)
        for who, own in _CLASSES.items()
    )


@builtin("umask")
def _umask(shell: Shell, args: list[str]) -> None:
    options, operands = take_options(shell, args, "pS", "umask [-p] [-S] [mode]")
    process, mask = shell.process, shell.process.files.umask
    if operands:
        text = operands[0]
        shell.spend(len(text))
        if not text[:1].isdigit():
            mask = _symbolic_mask(mask, text)
        elif re.fullmatch("0*[0-7]{1,4}", text):
            mask = int(text, 8) & 0o777
        else:
            raise BuiltinError(f"{text}: octal number out of range")
        process.change(umask=mask)
    if "S" in options:
        process.print("umask -S " * ("p" in options) + _symbolic_text(mask))
    elif not operands:
        process.print("umask " * ("p" in options) + f"{mask:04o}")


def _size_of(shell: Shell, limit: _Limit) -> int:
    is_posix = shell.dash or "posix" in shell.options
    return 512 if limit.unit == "blocks" and is_posix else limit.size


def _set_limit(shell: Shell, limit: _Limit, text: str, which: set[str]) -> None:
    process, name = shell.process, limit.name
    soft, hard = limit_of(process.record.limits, name or "core")
    value = {"unlimited": -1, "hard": hard, "soft": soft}.get(text)
    if value is None:
        if not re.fullmatch("[0-9]{1,19}", text):
            raise BuiltinError("bad number" if shell.dash else f"{text}: invalid number")
        value = int(text) * _size_of(shell, limit)
        if value >= 2**64:
            raise BuiltinError(f"{text}: limit out of range")
    new = (soft if which == {"H"} else value, hard if which == {"S"} else value)
    low, high, most = (2**64 if each < 0 else each for each in (*new, hard))
    reason = ""
    if not name or low > high:
        reason = "Invalid argument"
    elif (high > most and process.cred.uid) or (name == "nofile" and high > _MOST_OPEN_FILES):
        reason = "Operation not permitted"
    if reason and shell.dash:
        raise BuiltinError(f"error setting limit ({reason})")
    if reason:
        raise BuiltinError(f"{limit.words}: cannot modify limit: {reason}")
    if name in ("data", "stack") and 0 <= value < 2**26 and value < most:
        process.machine.note_unsupported(f"bash: a limit on {limit.words} (it has no effect here)")
    process.change(limits={**process.record.limits, name: new})


def _label(letter: str) -> str:
    _, words, unit, _ = _LIMITS[letter]
    option = f"({unit}, -{letter}) " if unit else f"(-{letter}) "
    return f"{words:20} {option:>20}"


def _requests(shell: Shell, args: list[str]) -> tuple[list[tuple[str, str | None]], set[str]]:
    """Each limit's letter, with its new value if it has one, and which of S and H were given."""
    usage = "ulimit [-SHabcdefiklmnpqrstuvxPRT] [limit]"
    requests: list[tuple[str, str | None]] = []
    which: set[str] = set()
    if shell.dash:
        # There, -p is the number of processes.
        args = [arg.replace("p", "u") if arg.startswith("-") else arg for arg in args]
    while args or not requests:
        options, args = take_options(shell, args, "SHa" + "".join(_LIMITS), usage)
        which |= options.keys() & {"S", "H"}
        if "a" in options:
            return [(letter, None) for letter in _LIMITS], which
        letters = [key for key in options if key in _LIMITS] or ([] if requests else ["f"])
        requests += [(letter, None) for letter in letters]
        if args and letters:
            requests[-1] = (letters[-1], args[0])
        args = args[1:]
    return requests, which


@builtin("ulimit")
def _ulimit(shell: Shell, args: list[str]) -> None:
    requests, which = _requests(shell, args)
    if shell.dash and len(requests) == len(_LIMITS):
        requests = [(letter, None) for letter in _DASH_LABELS]
    for letter, text in requests:
        limit, value = _LIMITS[letter], _PIPE_BYTES
        if text is not None:
            _set_limit(shell, limit, text, which)
            continue
        if limit.name:
            value = limit_of(shell.process.record.limits, limit.name)[which == {"H"}]
        shown = "unlimited" if value < 0 else str(value // _size_of(shell, limit))
        label = f"{_DASH_LABELS.get(letter, ''):20} " if shell.dash else _label(letter)
        shell.process.print(label + shown if requests[1:] else shown)
