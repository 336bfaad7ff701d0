"""find's tests. Each builder takes its arguments from the command line and gives a `Test`."""

import re
import stat
from collections.abc import Callable
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE, READ, WRITE
from linuxops_env.host.sim.kernel.inodes import Inode
from linuxops_env.host.sim.kernel.routines import ProgramExit
from linuxops_env.host.sim.libc.dates import parse_date
from linuxops_env.host.sim.libc.patterns import compile_glob, compile_regex
from linuxops_env.host.sim.programs.files.attributes import TYPE_LETTERS
from linuxops_env.host.sim.programs.files.find.search import DAY, Search, Test
from linuxops_env.host.sim.programs.files.messages import curly
from linuxops_env.host.sim.programs.files.modes import apply_mode
from linuxops_env.host.sim.programs.files.walk import Node

REGEX_TYPES: Final = {
    "findutils-default": "emacs",
    "ed": "basic",
    "emacs": "emacs",
    "gnu-awk": "extended",
    "grep": "basic",
    "posix-awk": "extended",
    "awk": "extended",
    "posix-basic": "basic",
    "posix-egrep": "extended",
    "egrep": "extended",
    "posix-extended": "extended",
    "posix-minimal-basic": "basic",
    "sed": "basic",
}
_EMACS_TOKEN: Final = re.compile(r"\[\^?\]?[^\]]*\]|\\.|.", re.DOTALL)
_EMACS_TO_BASIC: Final = {"+": r"\+", "?": r"\?", r"\+": "+", r"\?": "?", r"\{": "{", r"\}": "}"}
_COUNT: Final = re.compile(r"([-+]?)\+?([0-9]{1,19})")
_AGE: Final = re.compile(r"([-+]?)\+?([0-9]{1,15}\.?[0-9]*|\.[0-9]+)")
_SIZE_UNITS: Final = {"b": 512, "c": 1, "w": 2, "k": 2**10, "M": 2**20, "G": 2**30}
_TIMES: Final = {"a": "atime", "B": "btime", "c": "ctime", "m": "mtime"}
_NUMBERS: Final = {"-links": "nlink", "-inum": "ino", "-uid": "uid", "-gid": "gid"}
_ACCESS: Final = {"-readable": READ, "-writable": WRITE, "-executable": EXECUTE}


def _name(search: Search, word: str) -> Test:
    matches = compile_glob(search.argument(word), word == "-iname")
    return lambda node: matches(node.name)


def _path(search: Search, word: str) -> Test:
    pattern = search.argument(word)
    if pattern.endswith("/") and pattern not in (search.process.args[0], "/"):
        search.warn_once(
            f"warning: {word} {pattern} will not match anything because it ends with /."
        )
    matches = compile_glob(pattern, word.startswith("-i"))
    return lambda node: matches(node.path)


def _link_name(search: Search, word: str) -> Test:
    matches = compile_glob(search.argument(word), word == "-ilname")
    return lambda node: node.inode.is_link and matches(node.inode.target)


def _regex(search: Search, word: str) -> Test:
    pattern, process = search.argument(word), search.process
    if search.regex_type == "emacs":
        # This dialect has no named classes, so `[:` in brackets is two ordinary characters.
        pattern = "".join(
            _EMACS_TO_BASIC.get(token) or token[0] + token[1:].replace("[:", ":[")
            for token in _EMACS_TOKEN.findall(pattern)
        )
    try:
        regex = compile_regex(
            process,
            pattern,
            extended=search.regex_type == "extended",
            ignore_case=word == "-iregex",
        )
    except ProgramExit:
        raise ProgramExit(1) from None

    def test(node: Node) -> bool:
        process.machine.budget.spend(5 + (len(node.path) * len(pattern) >> 9))
        return regex.fullmatch(node.path)

    return test


def _type(search: Search, word: str) -> Test:
    text, process = search.argument(word), search.process
    if not text:
        process.die(f"Arguments to {word} should contain at least one letter")
    letters = text.split(",")
    for index, letter in enumerate(letters):
        if not letter and index == len(letters) - 1:
            process.die(
                f"Last file type in list argument to {word} is missing, "
                "i.e., list is ending on: ','"
            )
        if letter[:1] not in TYPE_LETTERS.values():
            process.die(f"Unknown argument to {word}: {letter[:1] or ','}")
        if len(letter) > 1:
            process.die(f"Must separate multiple arguments to {word} using: ','")
        if letter in letters[:index]:
            process.die(f"Duplicate file type '{letter}' in the argument list to {word}.")
    kinds = {kind for kind, letter in TYPE_LETTERS.items() if letter in letters}
    if word == "-type":
        return lambda node: stat.S_IFMT(node.inode.mode) in kinds

    def of_other_end(node: Node) -> bool:
        followed = search.links == "L" or (search.links == "H" and not node.depth)
        inode = process.files.find(node.path, follow=not followed) or node.inode
        return stat.S_IFMT(inode.mode) in kinds

    return of_other_end


def _comparison(sign: str, bound: int) -> Callable[[int], bool]:
    return {"+": bound.__lt__, "-": bound.__gt__, "": bound.__eq__}[sign]


def _number(search: Search, word: str) -> Test:
    text, field = search.argument(word), _NUMBERS[word]
    match = _COUNT.fullmatch(text) or search.invalid(word, text)
    holds = _comparison(match[1], int(match[2]))
    return search.on_inode(lambda inode: holds(getattr(inode, field)))


def _size(search: Search, word: str) -> Test:
    text = search.argument(word)
    if not text:
        search.process.die("invalid null argument to -size")
    count, letter = (text, "b") if text[-1].isdigit() else (text[:-1], text[-1])
    if letter not in _SIZE_UNITS:
        search.process.die(f"invalid -size type `{letter}'")
    match = _COUNT.fullmatch(count) or search.process.die(f"Invalid argument `{text}' to -size")
    holds, unit = _comparison(match[1], int(match[2])), _SIZE_UNITS[letter]
    return search.on_inode(lambda inode: holds(-(-inode.size // unit)))


def _empty(search: Search, word: str) -> Test:
    files = search.process.files

    def test(node: Node) -> bool:
        if not search.can_examine(node):
            return False
        if not node.inode.is_dir:
            return node.inode.is_file and not node.inode.size
        try:
            return not files.scandir(node.path)
        except OSError as error:
            search.add(curly(node.path), error)
            return False

    return test


def _age(search: Search, word: str) -> Test:
    text, field = search.argument(word), _TIMES[word[1]]
    match = _AGE.fullmatch(text) or search.invalid(word, text)
    unit = DAY if word.endswith("time") else 60
    edge = search.origin - float(match[2]) * unit
    # Days are counted whole and rounded down, minutes rounded up; "less than" has a second's grace.
    if match[1] == "-":
        low, high = edge - (unit == DAY), float("inf")
    elif unit == DAY:
        low, high = (float("-inf") if match[1] else edge - DAY), edge - (DAY if match[1] else 0)
    else:
        low, high = (float("-inf"), edge) if match[1] else (edge, edge + unit)
    return search.on_inode(lambda inode: low < getattr(inode, field) <= high)


def _used(search: Search, word: str) -> Test:
    text = search.argument(word)
    match = _COUNT.fullmatch(text) or search.invalid(word, text)
    holds = _comparison(match[1], int(match[2]))
    return search.on_inode(
        lambda inode: inode.atime >= inode.ctime and holds(-int((inode.ctime - inode.atime) // DAY))
    )


def _newer(search: Search, word: str) -> Test:
    letters = {"-newer": "mm", "-anewer": "am", "-cnewer": "cm"}.get(word, word[-2:])
    own, other = letters[0], letters[1]
    if other == "t":
        text = search.argument(word)
        since = parse_date(text, search.progress.began)
        if since is None:
            search.process.die(
                f"I cannot figure out how to interpret {curly(text)} as a date or time"
            )
    else:
        since = getattr(search.reference(word), _TIMES[other])
    return search.on_inode(lambda inode: getattr(inode, _TIMES[own]) > since)


def _permissions(search: Search, word: str) -> Test:
    text = search.argument(word)
    kind = text[:1] if text[:1] in ("-", "/") else ""
    spec = text[len(kind) :]
    of_file, of_directory = (apply_mode(spec, 0, is_dir=is_dir) for is_dir in (False, True))
    if of_file is None or of_directory is None or re.match(r"\+[0-7]", text):
        search.process.die(f"invalid mode {curly(text)}")
    if kind == "/" and not of_directory:
        search.warn_once(
            f"warning: you have specified a mode pattern {text} (which is equivalent to /000). "
            "The meaning of -perm /000 has now been changed to be consistent with -perm -000; "
            "that is, while it used to match no files, it now matches all files."
        )

    def test(inode: Inode) -> bool:
        bits = of_directory if inode.is_dir else of_file
        if kind == "/":
            return not bits or bool(inode.mode & bits)
        return (inode.mode & bits if kind else inode.permissions) == bits

    return search.on_inode(test)


def _owner(search: Search, word: str) -> Test:
    name, accounts = search.argument(word), search.process.machine.accounts
    number = accounts.uid(name) if word == "-user" else accounts.gid(name)
    if number is None and not name:
        search.process.die(f"The argument to {word} should not be empty")
    if number is None:
        known = "a known user" if word == "-user" else "an existing group"
        search.process.die(f"{curly(name)} is not the name of {known}")
    return search.on_inode(lambda inode: (inode.uid if word == "-user" else inode.gid) == number)


def _orphan(search: Search, word: str) -> Test:
    accounts = search.process.machine.accounts
    if word == "-nouser":
        return search.on_inode(lambda inode: inode.uid not in accounts.user_by_id)
    return search.on_inode(lambda inode: inode.gid not in accounts.group_by_id)


def _same_file(search: Search, word: str) -> Test:
    ino = search.reference(word).ino
    return search.on_inode(lambda inode: inode.ino == ino)


def _access(search: Search, word: str) -> Test:
    return lambda node: search.process.files.access(node.path, _ACCESS[word])


def _volume_type(search: Search, word: str) -> Test:
    name, table = search.argument(word), search.process.machine.table
    return search.on_inode(lambda inode: table.volume_of(inode).type == name)


CRITERIA: Final[dict[str, Callable[[Search, str], Test]]] = {
    word: builder
    for words, builder in (
        (("-name", "-iname"), _name),
        (("-path", "-ipath", "-wholename", "-iwholename"), _path),
        (("-lname", "-ilname"), _link_name),
        (("-regex", "-iregex"), _regex),
        (("-type", "-xtype"), _type),
        (_NUMBERS, _number),
        (("-size",), _size),
        (("-empty",), _empty),
        ([f"-{time}{unit}" for time in "acm" for unit in ("time", "min")], _age),
        (("-used",), _used),
        (("-newer", "-anewer", "-cnewer"), _newer),
        ([f"-newer{own}{other}" for own in _TIMES for other in (*_TIMES, "t")], _newer),
        (("-perm",), _permissions),
        (("-user", "-group"), _owner),
        (("-nouser", "-nogroup"), _orphan),
        (("-samefile",), _same_file),
        (_ACCESS, _access),
        (("-fstype",), _volume_type),
        (("-true", "-false"), lambda search, word: lambda node: word == "-true"),
    )
    for word in words
}
