"""bash and sh as programs, and the way in to the utilities that the interpreter brings."""

import itertools
import posixpath
import re
import shlex
from contextlib import suppress
from typing import Final

from linuxops_env.host.sim.bash.builtins import Shell
from linuxops_env.host.sim.bash.interpreter import printable, run_child_shell
from linuxops_env.host.sim.bash.jobs import INHERITED_STATE
from linuxops_env.host.sim.bash.planner import EXPORTED_FUNCTIONS, MERGE_STREAMS, Knowledge, plan
from linuxops_env.host.sim.bash.shell_files import STDIN
from linuxops_env.host.sim.kernel.files import decode
from linuxops_env.host.sim.kernel.process import Output, Process
from linuxops_env.host.sim.kernel.registry import command, programs

_AS_BYTES: Final = " >/dev/.stdout 2>/dev/.stderr"
_MAY_LINGER: Final = ("sleep", "while", "until", "wait", "tail", "exec")
_PROFILES: Final = (".bash_profile", ".bash_login", ".profile")
_AWK_CLOCK: Final = re.compile(
    r'systime\(\s*\)|srand\(\s*\)|strftime\(\s*("(?:[^"\\]|\\.)*")?\s*\)'
)
_JQ_CLOCK: Final = re.compile(r'"(?:[^"\\]|\\[^(])*"|(?<![\w.$])now\b(?!\s*:)')
_SED_ADDRESS: Final = r"(?:[\d$~+,! ]|/(?:\\.|[^/\\\n])*/I?|\\[|#%][^|#%\n]*[|#%])*"
_SED_TEXT: Final = re.compile(rf"((?:^|[;{{\n]){_SED_ADDRESS}[aic] *(?:\\\n|\\)?)((?:\\\n|.)*)")
_SED_BACKUP: Final = re.compile(r"(?:-[nErsuz]*i|--in-place=)(.+)")
_PRINTF_ESCAPE: Final = re.compile(r"\\(?:(x00|x0(?![0-9a-fA-F]))|(\\x)|.)", re.DOTALL)
VERSION: Final = "GNU bash, version 5.2.15(1)-release (x86_64-pc-linux-gnu)"


def _split_options(process: Process) -> tuple[list[str], str, list[str]]:
    """The options for the interpreter, those among c, l and s that we act on, and the operands."""
    pending, passed, ours = process.args[::-1], [], ""
    while pending and re.fullmatch(r"[-+].+", pending[-1]):
        arg = pending.pop()
        if arg == "--":
            break
        if arg in ("--login", "--norc", "--noprofile"):
            ours += "l" if arg == "--login" else ""
        elif arg.startswith("--") or not set(arg[1:]) <= set("clsiaefnouvxCEO"):
            process.unsupported(f"option {arg}")
        else:
            ours += "".join(set(arg) & set("cls"))
            if rest := re.sub("[clsi]", "", arg[1:]):
                passed.append(arg[0] + rest)
            if set(rest) & set("oO") and pending:
                passed.append(pending.pop())
    return passed, ours, pending[::-1]


def _login_lines(process: Process) -> str:
    home = process.env.get("HOME", "/")
    own = _PROFILES if process.name == "bash" else _PROFILES[-1:]
    first = [path for name in own if process.files.access(path := f"{home}/{name}", 4)][:1]
    paths = [path for path in ("/etc/profile", *first) if process.files.access(path, 4)]
    return "".join(f". {shlex.quote(path)}; " for path in paths)


@command("/usr/bin/bash", "/usr/bin/sh", "/usr/bin/dash", binary=True)
def bash(process: Process) -> int:
    if process.args == ["--version"] and process.name == "bash":
        process.print(VERSION)
        return 0
    options, ours, operands = _split_options(process)
    path, name = None, process.path
    if "c" in ours:
        if not operands:
            process.die("-c: option requires an argument", 2)
        source, name, args = operands[0], operands[1] if operands[1:] else name, operands[2:]
    elif operands and "s" not in ours and operands[0] != "-":
        path, name, args = operands[0], operands[0], operands[1:]
        try:
            source = decode(process.read_operand(path))
        except OSError as error:
            process.die(f"{path}: {error.strerror}", 127 if error.errno == 2 else 126)
    else:
        source, args = decode(process.read_stdin()), [a for a in operands if a != "-"]
    if "\0" in source:
        process.die(f"{name}: cannot execute binary file", 126)
    process.machine.budget.spend(len(source) >> 2)
    source = printable(source)
    script = _with_inheritance(process, source)
    script = f"export -n __pid __seconds; {_login_lines(process) if 'l' in ours else ''}{script}"
    line = ["bash", *options, *(["-c", script, name] if path is None else [_served(process, path)])]
    text = f"__pid=$__pid __seconds=$__seconds {shlex.join([*line, *args])}"
    text += "" if process.stdin is None else f" <{STDIN}"
    text += _AS_BYTES if _hands_over_bytes(process, source) else ""
    file = None
    if path is not None:
        file = (posixpath.normpath(process.files.absolute(_served(process, path))), script)
    return run_child_shell(Shell(process, name), text, file)


def _hands_over_bytes(process: Process, source: str) -> bool:
    """Output is either streamed as text, or handed over as bytes at the end."""
    words = set(re.findall(r"[\w.]+", source))
    known = programs()
    binary = any(known[word].binary for word in words - {"sh", "bash"} if word in known)
    is_watched = type(process.output) is not Output and not words.isdisjoint(_MAY_LINGER)
    return (binary or "cat" in words) and not is_watched and MERGE_STREAMS not in source


def _with_inheritance(process: Process, source: str) -> str:
    """Plan a script, after the functions and variables that its parent shell handed down."""
    handed = [name for name in (EXPORTED_FUNCTIONS, INHERITED_STATE) if name in process.env]
    definitions = "\n".join(process.env[name] for name in handed)
    functions = frozenset(re.findall(r"(?:^|;)([^\s;]+) \(\) ?$", definitions, re.MULTILINE))
    prelude = "".join(f'eval "${name}"; ' for name in handed)
    prelude += f"unset {INHERITED_STATE}; " if handed else ""
    return prelude + plan(source, Knowledge(functions)).script


def _served(process: Process, path: str) -> str:
    """The interpreter reads a script itself, so that $0 and BASH_SOURCE are right."""
    return "/dev/.script" if path.startswith("/dev/") else path


def _on_virtual_time(process: Process) -> list[str]:
    """awk and jq would read the real clock, so their calls to it are replaced with the answer."""
    now = int(process.now)

    def awk(call: re.Match[str]) -> str:
        if call[0].startswith("strftime"):
            default = '"%a %b %e %H:%M:%S %Z %Y"'
            return f"strftime({call[1] or default}, {now})"
        return f"srand({now})" if call[0].startswith("srand") else f"({now})"

    def jq(word: re.Match[str]) -> str:
        return f"({process.now})" if word[0] == "now" else word[0]

    pattern, answer = (_JQ_CLOCK, jq) if process.name == "jq" else (_AWK_CLOCK, awk)
    args = process.args
    for flag, value in itertools.pairwise(args):
        if re.fullmatch(r"-\w*f|--(from-)?file", flag) and process.files.access(value, 4):
            program = process.files.read_text(value)
            if pattern.sub(answer, program) != program:
                process.unsupported("reading the clock from a program file")
    return [arg if process.files.find(arg) else pattern.sub(answer, arg) for arg in args]


def _without_hex_nuls(process: Process) -> list[str]:
    """printf deletes each `\\x00` from its format, even after a backslash, so use octal."""

    def in_octal(escape: re.Match[str]) -> str:
        return r"\000" if escape[1] else r"\\\170" if escape[2] else escape[0]

    args = process.args
    if args[:1] == ["-v"]:
        process.unsupported("-v")
    start = int(args[:1] == ["--"])
    return [
        _PRINTF_ESCAPE.sub(in_octal, arg) if index == start else arg
        for index, arg in enumerate(args)
    ]


def run_bundled(process: Process) -> int:
    """Run the interpreter's own utility of this process's name, with bytes in and out."""
    args = _on_virtual_time(process) if process.name in ("awk", "gawk", "jq") else process.args
    if process.name == "sed":
        args = [arg if process.files.find(arg) else _SED_TEXT.sub(_unescaped, arg) for arg in args]
    if process.name == "printf":
        args = _without_hex_nuls(process)
    stdin = "" if process.stdin is None else f" <{STDIN}"
    status = run_child_shell(Shell(process), shlex.join([process.name, *args]) + stdin + _AS_BYTES)
    if process.name == "sed":
        _protect_backups(process)
    return status


def _unescaped(command: re.Match[str]) -> str:
    """The bundled `sed` would print `\\n` and `\\t` in the text of a, i and c as letters."""
    meanings = {"\\n": "\\\n", "\\t": "\t"}
    return command[1] + re.sub(r"\\.", lambda pair: meanings.get(pair[0], pair[0]), command[2])


def _protect_backups(process: Process) -> None:
    """The bundled `sed -i.SUFFIX` writes its backup as a new file, open to everyone."""
    files, suffixes = process.files, filter(None, map(_SED_BACKUP.fullmatch, process.args))
    for suffix, path in itertools.product([found[1] for found in suffixes], process.args):
        original, backup = files.find(path), path + suffix
        if original is not None and files.find(backup) is not None:
            with suppress(OSError):
                files.chmod(backup, original.permissions)
                files.chown(backup, original.uid, original.gid)
