"""What each common program can change, from its arguments. Any other might change anything."""

import re
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from linuxops_env.tasks.survey.code.syntax import UNKNOWN

# Verbs besides the names of the programs that change files.
RUN: Final = "run"
APPEND: Final = "append to"
WRITE: Final = "write"
START: Final = "start"
PRUNE: Final = "prune"

_ONLY_LOOK: Final = frozenset(
    [
        ":",
        ".",
        "[",
        "base64",
        "basename",
        "break",
        "cat",
        "cd",
        "cksum",
        "cmp",
        "column",
        "comm",
        "continue",
        "cut",
        "df",
        "diff",
        "dirname",
        "du",
        "echo",
        "egrep",
        "exit",
        "expr",
        "false",
        "fgrep",
        "findmnt",
        "fold",
        "free",
        "fuser",
        "getent",
        "getfacl",
        "getopts",
        "grep",
        "groups",
        "head",
        "hexdump",
        "id",
        "jq",
        "local",
        "logger",
        "ls",
        "lsof",
        "mapfile",
        "md5sum",
        "mktemp",
        "mountpoint",
        "namei",
        "nl",
        "nproc",
        "od",
        "paste",
        "pgrep",
        "pidof",
        "printenv",
        "printf",
        "ps",
        "pwd",
        "read",
        "readarray",
        "readlink",
        "realpath",
        "return",
        "rev",
        "seq",
        "set",
        "sha1sum",
        "sha256sum",
        "sha512sum",
        "shift",
        "shopt",
        "sleep",
        "source",
        "ss",
        "stat",
        "sync",
        "tac",
        "tail",
        "test",
        "tr",
        "true",
        "type",
        "ulimit",
        "umask",
        "uname",
        "uniq",
        "uptime",
        "wait",
        "wc",
        "which",
        "whoami",
        "xxd",
        "zcat",
        "zgrep",
    ]
)
# These only look, unless the pattern fits their arguments.
_LOOK_UNLESS: Final = {
    "awk": r"system|\| *(\"|getline)|printf?[^;}]*>|(^| )-[fi]",
    "curl": r" (-\w*[OTdFXK]|--(upload|data|form|json|request|config|remote)"
    r"|(-\w*o|--output) (?!/dev/null))",
    "date": r" (-u?s|--set)",
    "hostname": r" [^-]",
    "journalctl": r"--(vacuum|relinquish|smart)",
    "kill": r"^(?! (-0|-(s )?(SIG)?(HUP|USR1)) [^-])",
    "pkill": r"^(?! (-0 |-(SIG)?(HUP|USR1) (-F \S+|(-x )?(rsyslogd?|nginx|sshd))$))",
    "logrotate": r" (-\w*f|--force)",
    "nginx": r"^(?! -(q?t|s (reload|reopen)))",
    "openssl": r"^(?! (rand|x509|dgst|verify|sha256))| -out",
    "sed": r"(^|[\s;}/\dg])[we]( /|$)| -f",
    "sort": r" (-\w*o|--output|--compress)",
    "systemd-tmpfiles": r"--(remove|clean)",
}
_CHANGE_ALL: Final = (
    "rm", "rmdir", "mkdir", "touch", "unlink", "truncate", "shred", "tee", "mv", "gzip", "gunzip",
)  # fmt: skip
# The first word is a mode or an owner.
_CHANGE_THE_REST: Final = ("chmod", "chown", "chgrp", "setfacl", "sed")
_CHANGE_THE_LAST: Final = ("cp", "install", "ln", "rsync")
# For each program, its options that take a value, and how many words come before its command.
_WRAPPERS: Final = {
    "builtin": ("", 0), "chronic": ("", 0), "command": ("", 0), "env": ("-u -C", 0),
    "exec": ("-a", 0), "flock": ("-w -E --timeout", 1), "ionice": ("-c -n", 0), "nice": ("-n", 0),
    "nohup": ("", 0), "runuser": ("-u -g -G -s", 0), "setsid": ("", 0), "stdbuf": ("", 0),
    "su": ("-s", 0), "sudo": ("-u -g", 0), "systemd-cat": ("-t -p", 0), "time": ("", 0),
    "timeout": ("-k -s", 1), "xargs": ("-I -n -P -d -L", 0), "bash": ("-o", 0), "sh": ("-o", 0),
    "dash": ("-o", 0), "systemd-socket-activate": ("--listen -l -E", 0), "setpriv": ("", 0),
}  # fmt: skip
# A script that used one may use the other.
_ALIKE: Final = {"gawk": "awk", "mawk": "awk", "chage": "usermod", "gpasswd": "usermod"}
_TAKE_A_VALUE: Final = {"install": "-m -o -g", "mkdir": "-m", "touch": "-d -r -t", "truncate": "-s"}
_HARMLESS_VERBS: Final = re.compile(
    r"is-|list-|status|show|cat|(daemon-)?reload$|reset-failed|try-reload|rotate"
)
_SHELL_COMMAND: Final = re.compile(r"-[a-z]*c|--command")
_ASSIGNMENT: Final = re.compile(r"\w+=")


class Effect(NamedTuple):
    """`target` is a pattern for a path, or the name of a program or a unit."""

    verb: str
    target: str


class Inner(NamedTuple):
    """Text that is run as a script."""

    script: str


def _operands(words: Sequence[str], take_a_value: str = "") -> list[str]:
    valued = take_a_value.split()
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if not word.startswith("-") and before not in valued]


def _wrapped(name: str, words: Sequence[str]) -> Iterator[Effect | Inner]:
    valued, skipped = _WRAPPERS[name]
    takes_user = name in ("su", "runuser") and "-u" not in words
    skipped += takes_user
    for at, word in enumerate(words):
        if _SHELL_COMMAND.fullmatch(word) and word not in valued.split() and words[at + 1 :]:
            yield Inner(words[at + 1])
            return
        if name == "command" and word in ("-v", "-V"):
            return
        is_own = word.startswith("-") or (at and words[at - 1] in valued.split())
        if not is_own and not _ASSIGNMENT.match(word) and (skipped := skipped - 1) < 0:
            yield from effects([*words[at:], *[UNKNOWN] * (name == "xargs")])
            return
    if name.endswith("sh") or takes_user:
        # It runs whatever comes on its input.
        yield Effect(RUN, name)


def _found(words: Sequence[str]) -> Iterator[Effect | Inner]:
    words = [word for word in words if word not in ("-H", "-L", "-P")]
    tests = next((at for at, word in enumerate(words) if word[:1] in "-!("), len(words))
    is_narrow = "-name" in words[:-1] and not {"!", "-not", "-o", "-or"} & {*words}
    below = f"/{words[words.index('-name') + 1]}" if is_narrow else ""
    tops = [top.rstrip("/") + below or "/" for top in words[:tests]] or ["."]
    for at, word in enumerate(words):
        if word == "-delete":
            is_by_age = re.search(r"-(mtime \+[1-9]|mmin \+\d{4})", " ".join(words))
            yield from (Effect(PRUNE if is_by_age else "rm", top) for top in tops)
        elif word.startswith(("-fprint", "-fls")):
            yield from (Effect(WRITE, path) for path in words[at + 1 : at + 2])
        elif word in ("-exec", "-execdir", "-ok", "-okdir"):
            end = next((n for n in range(at, len(words)) if words[n] in (";", "+")), len(words))
            for top in tops:
                yield from effects([each.replace("{}", top) for each in words[at + 1 : end]])


def _changed(name: str, words: Sequence[str]) -> list[str]:
    operands, options = _operands(words, _TAKE_A_VALUE.get(name, "")), " ".join(["", *words])
    if name.startswith("g") and re.search(r" (-\w*[ctl]|--stdout|--test)", options):
        return []
    if name in _CHANGE_THE_REST:
        has_none = re.search(r" (--reference|-R?[bk] |-[rwx]+ )", options)
        return operands if has_none else operands[1:]
    if name in _CHANGE_THE_LAST and not re.search(r" (-\w*t |--target|--remove-source)", options):
        return operands if name == "install" and re.search(r" -\w*d", options) else operands[-1:]
    return operands


def _of_systemctl(words: Sequence[str]) -> Iterator[Effect]:
    verb, *units = _operands(words, "-p -s -t") or ["status"]
    is_reopening = verb == "kill" and re.search("HUP|USR1", " ".join(words))
    if not _HARMLESS_VERBS.match(verb) and not is_reopening:
        verb = START if re.search("start$", verb) else f"{verb} the unit"
        yield from (Effect(verb, unit) for unit in units or ["of the host"])


def effects(words: Sequence[str]) -> Iterator[Effect | Inner]:
    """A program that is not known here, local ones included, is the effect `run`."""
    path, *rest = words
    is_systems = path.rpartition("/")[0] in ("", "/bin", "/sbin", "/usr/bin", "/usr/sbin")
    name = path.rpartition("/")[2] if is_systems else path
    name = _ALIKE.get(name, name)
    options = " ".join(["", *rest])
    if name in _WRAPPERS:
        yield from _wrapped(name, rest)
    elif name in ("eval", "trap"):
        yield Inner(" ".join(rest[: 1 if name == "trap" else None]).removeprefix("-"))
    elif name == "find":
        yield from _found(rest)
    elif name in ("systemctl", "service", "invoke-rc.d"):
        yield from _of_systemctl(rest if name == "systemctl" else _operands(rest)[::-1])
    elif name in _LOOK_UNLESS and not (
        name == "sed" and re.search(r" (-\w*i|--in-place)", options)
    ):
        yield from [Effect(RUN, name)] * bool(re.search(_LOOK_UNLESS[name], options))
    elif name in (*_CHANGE_ALL, *_CHANGE_THE_REST, *_CHANGE_THE_LAST):
        verb = APPEND if name == "tee" and "-a" in rest else name
        yield from (Effect(verb, target) for target in _changed(name, rest))
    elif name not in _ONLY_LOOK:
        yield Effect(RUN, name)
