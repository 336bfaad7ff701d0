"""grep's command line."""

import re
import sys
from dataclasses import dataclass
from typing import Final, NoReturn, Self

from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Process
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.options import Options, Parsed
from linuxops_env.host.sim.libc.patterns import glob_match, is_utf8_locale
from linuxops_env.host.sim.libc.regexes import (
    Anchor,
    Dialect,
    Flags,
    Regex,
    RegexError,
    UnsupportedRegexError,
    compile_any,
)
from linuxops_env.host.sim.libc.regexes.posix_syntax import CONFUSING_BRACKET

TROUBLE: Final = 2
_DIALECTS: Final = {"G": Dialect.GREP, "E": Dialect.EGREP, "F": Dialect.FIXED, "P": Dialect.PERL}
_DIRECTORY_ACTIONS: Final = ("read", "recurse", "skip")
_COLOURS: Final = {"ms": "01;31", "mc": "01;31", "fn": "35", "ln": "32", "bn": "32", "se": "36"}
_NUMBER: Final = re.compile(r"\s*+[-+]?[0-9]++")
_DIGITS: Final = re.compile(r"-[a-zA-Z]*+[0-9]")


class _GrepOptions(Options):
    def usage_error(self, process: Process, message: str, status: int = TROUBLE) -> NoReturn:
        if message:
            process.warn(message)
        process.eprint("Usage: grep [OPTION]... PATTERNS [FILE]...")
        process.eprint("Try 'grep --help' for more information.")
        raise ProgramExit(status)


_OPTIONS: Final = _GrepOptions(
    "G|basic-regexp E|extended-regexp F|fixed-regexp|fixed-strings P|perl-regexp A|after-context= "
    "B|before-context= binary-files= b|byte-offset C|context= color|colour=? c|count D|devices= "
    "d|directories= exclude= exclude-from= exclude-dir= f|file= l|files-with-matches "
    "L|files-without-match group-separator= include= i|y|ignore-case no-ignore-case T|initial-tab "
    "label= line-buffered n|line-number x|line-regexp m|max-count= h|no-filename "
    "no-group-separator s|no-messages Z|null z|null-data o|only-matching q|quiet|silent "
    "r|recursive R|dereference-recursive e|regexp= v|invert-match a|text U|binary I "
    "u|unix-byte-offsets H|with-filename w|word-regexp 0 1 2 3 4 5 6 7 8 9",
    complete=True,
)


@dataclass
class Settings:
    """`flags` has the options that take no value. Nothing changes once it has been read."""

    flags: frozenset[str]
    utf8: bool
    before: int = -1
    after: int = -1
    max_count: int = sys.maxsize
    binary_files: str = "binary"
    directories: str = "read"
    devices: str = ""
    label: str = "(standard input)"
    listing: str | None = None
    with_names: bool | None = None
    group_separator: str | None = "--"
    colours: dict[str, str] | None = None
    # Each glob, and whether it includes.
    file_rules: tuple[tuple[str, bool], ...] = ()
    directory_rules: tuple[tuple[str, bool], ...] = ()
    invert: bool = False

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def excludes(self, process: Process, name: str, is_dir: bool) -> bool:
        """A glob may match the name from after any slash. The last that matches decides."""
        rules = self.directory_rules if is_dir else self.file_rules
        if not rules:
            return False
        tails = [name, *(name[at + 1 :] for at, char in enumerate(name) if char == "/")]
        process.machine.budget.spend(len(rules) * len(tails))
        for glob, includes in reversed(rules):
            if any(glob_match(glob, tail) for tail in tails):
                return not includes
        return rules[0][1]


def _number(process: Process, text: str, complaint: str) -> int:
    if not _NUMBER.fullmatch(text):
        process.die(complaint, TROUBLE)
    return int(text.strip()[:30])


def _context(process: Process, text: str) -> int:
    complaint = f"{text}: invalid context length argument"
    if (lines := _number(process, text, complaint)) < 0:
        process.die(complaint, TROUBLE)
    return min(lines, sys.maxsize)


def _file_lines(process: Process, path: str) -> list[str]:
    with process.reporting(path, TROUBLE):
        data = process.read_operand(path)
    process.machine.budget.spend(data.count(b"\n"))
    return decode(data).removesuffix("\n").split("\n") if data else []


def _directory_action(process: Process, value: str) -> str:
    fitting = [action for action in _DIRECTORY_ACTIONS if action.startswith(value)]
    if len(fitting) != 1:
        left, right = "\u2018\u2019" if is_utf8_locale(process.env) else "''"
        fault = "ambiguous" if fitting else "invalid"
        process.warn(f"{fault} argument {left}{value}{right} for {left}--directories{right}")
        process.eprint("Valid arguments are:")
        for action in _DIRECTORY_ACTIONS:
            process.eprint(f"  - {left}{action}{right}")
        _OPTIONS.usage_error(process, "", 1)
    return fitting[0]


def _colours(process: Process, when: str) -> dict[str, str] | None:
    if when.lower() in ("never", "no", "none", "auto", "tty", "if-tty", ""):
        return None
    if when.lower() not in ("always", "yes", "force"):
        _OPTIONS.parse(process, ["--help"])
    colours, old = dict(_COLOURS), process.env.get("GREP_COLOR", "")
    if old and not old.strip("0123456789;"):
        colours["ms"] = colours["mc"] = old
    chosen: dict[str, str] = {}
    for entry in process.env.get("GREP_COLORS", "").split(":"):
        name, equals, value = entry.partition("=")
        if value.strip("0123456789;") or (equals and not name):
            break
        if equals or name in ("rv", "ne"):
            chosen |= dict.fromkeys(("ms", "mc") if name == "mt" else (name,), value)
    if old == colours["ms"] and not chosen.keys() >= {"ms", "mc"}:
        process.warn(f"warning: GREP_COLOR='{old}' is deprecated; use GREP_COLORS='mt={old}'")
    return colours | chosen


def _apply(process: Process, settings: Settings, key: str, value: str) -> None:
    match key:
        case "A":
            settings.after = _context(process, value)
        case "B":
            settings.before = _context(process, value)
        case "m":
            count = _number(process, value, "invalid max count")
            settings.max_count = sys.maxsize if count < 0 else count
        case "a" | "I" | "binary-files":
            settings.binary_files = {"a": "text", "I": "without-match"}.get(key, value)
            if settings.binary_files not in ("binary", "text", "without-match"):
                process.die("unknown binary-files type", TROUBLE)
        case "D":
            settings.devices = value
            if value not in ("read", "skip"):
                process.die("unknown devices method", TROUBLE)
        case "d" | "r" | "R":
            settings.directories = _directory_action(process, value) if key == "d" else "recurse"
        case "include" | "exclude":
            settings.file_rules += ((value, key == "include"),)
        case "exclude-from":
            globs = filter(None, map(str.rstrip, _file_lines(process, value)))
            settings.file_rules += tuple((glob, False) for glob in globs)
        case "exclude-dir":
            settings.directory_rules += ((value.rstrip("/") or value, False),)
        case "label":
            settings.label = value
        case "group-separator" | "no-group-separator":
            settings.group_separator = value if key == "group-separator" else None
        case "u":
            process.warn("warning: --unix-byte-offsets (-u) is obsolete")


def _default_context(process: Process, given: Parsed) -> int:
    """-C, or digits. Those that stand together in one word are one number."""
    key = given.last_of("C", *"0123456789")
    if key is None or key == "C":
        return _context(process, given.get("C") or "") if key else -1
    words = [word for word in process.args if _DIGITS.match(word)]
    numbers = [number for word in words for number in re.findall("[0-9]+", word)]
    return _context(process, next((n for n in reversed(numbers) if n[-1] == key), key))


def _compile(process: Process, given: Parsed, origins: dict[str, str], utf8: bool) -> Regex:
    """`origins` has each pattern, and the place to name if it is faulty."""
    dialect = _DIALECTS[given.last_of(*_DIALECTS) or "G"]
    perl, ignore_case = dialect is Dialect.PERL, given.last_of("i", "no-ignore-case") == "i"
    if perl and len(origins) > 1:
        process.die("the -P option only supports a single pattern", TROUBLE)
    flags = Flags(ignore_case, dot_all=not perl, utf8=utf8, ascii_classes=perl, strict_ranges=perl)
    between = None
    if origins and "x" in given:
        between = (Anchor.START, Anchor.END)
    elif origins and "w" in given:
        between = (Anchor.NO_WORD_BEFORE, Anchor.NO_WORD_AFTER)
    try:
        regex = compile_any(list(origins or [""]), dialect, flags, between)
    except UnsupportedRegexError as error:
        process.unsupported(error.message)
    except RegexError as error:
        faults = []
        for pattern, origin in origins.items():
            process.machine.budget.spend(50 + 5 * len(pattern))
            try:
                compile_any([pattern], dialect, flags)
            except RegexError as own:
                faults.append(origin + own.message)
        for fault in faults or [error.message]:
            process.warn(fault)
        raise ProgramExit(TROUBLE) from None
    process.machine.budget.spend(regex.compile_cost)
    for warning in regex.warnings:
        if warning == CONFUSING_BRACKET:
            process.die(warning, TROUBLE)
        process.warn(f"warning: {warning}")
    return regex


def read_arguments(process: Process) -> tuple[Settings, Regex, list[str]]:
    given = _OPTIONS.parse(process)
    settings = Settings(frozenset(key for key, _ in given.given), is_utf8_locale(process.env))
    if len(settings.flags & _DIALECTS.keys()) > 1:
        process.die("conflicting matchers specified", TROUBLE)
    origins: dict[str, str] = {}
    for key, value in given.given:
        if key == "e":
            origins |= dict.fromkeys(value.split("\n"), "")
        elif key == "f":
            for number, line in enumerate(_file_lines(process, value), 1):
                origins.setdefault(line, f"{value}:{number}: ")
        else:
            _apply(process, settings, key, value)
    context, operands = _default_context(process, given), given.operands
    settings.before = context if settings.before < 0 else settings.before
    settings.after = context if settings.after < 0 else settings.after
    settings.colours = _colours(process, given.get("color") or "")
    if "e" not in given and "f" not in given:
        if not operands:
            _OPTIONS.usage_error(process, "")
        origins = dict.fromkeys(operands.pop(0).split("\n"), "")
    settings.listing = None if "q" in given else given.last_of("l", "L")
    settings.with_names = {"H": True, "h": False}.get(given.last_of("H", "h") or "")
    # No pattern at all is the opposite of the empty one.
    settings.invert = ("v" in given) == bool(origins)
    matches_all = not origins or (list(origins) == [""] and not settings.flags & {"x", "w"})
    if (settings.max_count == 0 or (matches_all and settings.invert)) and settings.listing != "L":
        raise ProgramExit(1)
    return settings, _compile(process, given, origins, settings.utf8), operands
