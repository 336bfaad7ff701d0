"""What a name stands for: type, command, hash, alias, enable, help and compgen."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Final

from linuxops_env.host.formats.acl import EXECUTE
from linuxops_env.host.formats.bash.escapes import single_quoted
from linuxops_env.host.formats.bash.parser import DASH_KEYWORDS, KEYWORDS
from linuxops_env.host.formats.bash.scanner import Quoting
from linuxops_env.host.sim.bash.builtins.declaring import print_function, variable_names
from linuxops_env.host.sim.bash.builtins.registry import (
    SPECIAL,
    builtin,
    builtins_of,
    last_of,
    take_options,
)
from linuxops_env.host.sim.bash.errors import BuiltinError
from linuxops_env.host.sim.bash.options import SET_OPTIONS, SHOPT_OPTIONS
from linuxops_env.host.sim.bash.running.lookup import STANDARD_PATH, files_on_path, search_path
from linuxops_env.host.sim.bash.running.simple import execute, refuse_many_wrappers
from linuxops_env.host.sim.bash.shell import Frame, Shell
from linuxops_env.host.sim.bash.variables import in_table_order
from linuxops_env.host.sim.bash.words import expansion, values
from linuxops_env.host.sim.bash.words.fields import separators
from linuxops_env.host.sim.bash.words.globbing import matching_paths
from linuxops_env.host.sim.bash.words.patterns import escape

_COMPGEN_LETTERS: Final = {
    "a": "alias", "b": "builtin", "c": "command", "d": "directory", "e": "export", "f": "file",
    "g": "group", "k": "keyword", "u": "user", "v": "variable",
}  # fmt: skip


def _meanings(shell: Shell, name: str, options: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The kind of each, as `type -t` says it, and its text or path. The first is in force."""
    if "P" not in options:
        if name in shell.aliases and "expand_aliases" in shell.options:
            yield "alias", shell.aliases[name]
        if name in (DASH_KEYWORDS if shell.dash else KEYWORDS):
            yield "keyword", name
        if name in shell.functions and "f" not in options:
            yield "function", name
        if name in builtins_of(shell) and name not in shell.disabled:
            yield "builtin", name
    files = shell.process.files
    if "/" in name:
        if files.access(name, EXECUTE) and not files.is_dir(name):
            yield "file", name
    elif "a" in options:
        yield from (("file", path) for path, runs in files_on_path(shell, name) if runs)
    elif name in shell.hashed and not shell.dash:
        yield "hashed", shell.hashed[name][0]
    elif path := search_path(shell, name, options.get("search")):
        if not shell.variables.text("PATH") and "search" not in options:
            path = files.absolute(name)
        if not shell.dash or files.access(path, EXECUTE) or not files.find(path):
            yield "file", path


def _describe(shell: Shell, name: str, kind: str, text: str) -> None:
    is_special = name in SPECIAL and (shell.dash or "posix" in shell.options)
    phrases = {
        "alias": f"an alias for {text}" if shell.dash else f"aliased to `{text}'",
        "keyword": "a shell keyword",
        "function": "a shell function" if shell.dash else "a function",
        "builtin": f"a {'special ' * is_special}shell builtin",
        "hashed": f"hashed ({text})",
        "file": text,
    }
    shell.process.print(f"{name} is {phrases[kind]}")
    if kind == "function" and not shell.dash:
        print_function(shell, name)


@builtin("type")
def _type(shell: Shell, args: list[str]) -> int:
    options, names = dict[str, str](), args
    if not shell.dash:
        options, names = take_options(shell, args, "afptP", "type [-afptP] name [name ...]")
    status, form = 0, last_of(options, "tpP")
    for name in names:
        found = list(islice(_meanings(shell, name, options), None if "a" in options else 1))
        is_terse = bool(form)
        for kind, text in found:
            if form == "t":
                shell.process.print(kind.replace("hashed", "file"))
            elif not is_terse:
                _describe(shell, name, kind, text)
            elif kind in ("file", "hashed"):
                shell.process.print(text)
        if not found and shell.dash:
            shell.process.print(f"{name}: not found")
        elif not found and not is_terse:
            shell.complain(f"type: {name}: not found")
        status = status if found else 127 if shell.dash else 1
    return status


@builtin("command")
def _command(shell: Shell, args: list[str]) -> int | Frame:
    options, argv = take_options(shell, args, "pvV", "command [-pVv] command [arg ...]")
    search = STANDARD_PATH if "p" in options else None
    if "v" not in options and "V" not in options:
        refuse_many_wrappers(shell, argv)
        return execute(shell, argv, functions=False, search=search) if argv else 0
    any_found = not argv
    for name in argv[: 1 if shell.dash else None]:
        kind, text = next(_meanings(shell, name, {"search": search} if search else {}), ("", ""))
        any_found |= bool(kind)
        if kind and last_of(options, "vV") == "V":
            _describe(shell, name, kind, text)
        elif kind:
            shell.process.print(_alias_text(shell, name, "alias ") if kind == "alias" else text)
        elif "V" in options and shell.dash:
            shell.process.print(f"{name}: not found")
        elif "V" in options:
            shell.complain(f"command: {name}: not found")
    return 0 if any_found else 127 if shell.dash else 1


def _list_hashed(shell: Shell, as_commands: bool) -> None:
    shell.spend(3 * len(shell.hashed))
    if not shell.dash and not as_commands:
        shell.process.print("hits\tcommand" if shell.hashed else "hash: hash table empty")
    for name in in_table_order(shell.hashed, 256):
        path, hits = shell.hashed[name]
        line = f"builtin hash -p {path} {name}" if as_commands else f"{hits:4}\t{path}"
        shell.process.print(path if shell.dash else line)


@builtin("hash")
def _hash(shell: Shell, args: list[str]) -> int:
    usage, status = "hash [-lr] [-p pathname] [-dt] [name ...]", 0
    options, names = take_options(shell, args, "dlp:rt", usage)
    wants_known = [letter for letter in "dt" if letter in options]
    if wants_known and not names:
        raise BuiltinError(f"-{wants_known[0]}: option requires an argument")
    shell.spend(len(shell.hashed) >> 5)
    shell.hashed = hashed = {} if "r" in options else dict(shell.hashed)
    if not names and "r" not in options:
        _list_hashed(shell, "l" in options)
    for name in names:
        if "t" in options and name in hashed:
            shell.process.print(f"{name}\t" * (len(names) > 1) + hashed[name][0])
        elif "d" in options and name in hashed:
            del hashed[name]
        elif "/" in name or name in shell.functions or (name in builtins_of(shell) and not options):
            continue
        elif not wants_known and (found := options.get("p") or search_path(shell, name)):
            shell.keep(len(name) + len(found))
            hashed[name] = (found, 0)
        else:
            shell.complain(f"hash: {name}: not found")
            status = 1
    return status


def _alias_text(shell: Shell, name: str, prefix: str) -> str:
    return f"{prefix}{name}={single_quoted(shell.aliases[name])}"


@builtin("alias")
def _alias(shell: Shell, args: list[str]) -> int:
    options, operands = take_options(shell, args, "p", "alias [-p] [name[=value] ... ]")
    prefix, status = "" if shell.dash or "posix" in shell.options else "alias ", 0
    for operand in sorted(shell.aliases) * (not operands or "p" in options) + operands:
        name, equals, text = operand.partition("=")
        shell.spend(1 + (len(shell.aliases) >> 4))
        if equals and name and not re.search(r"""[ \t\n|&;()<>/$`\\'"]""", name):
            shell.keep(len(text))
            shell.aliases = {**shell.aliases, name: text}
        elif not equals and name in shell.aliases:
            shell.process.print(_alias_text(shell, name, prefix))
        else:
            problem = f"`{name}': invalid alias name" if equals else f"{name}: not found"
            shell.complain(f"alias: {problem}")
            status = 1
    return status


@builtin("unalias")
def _unalias(shell: Shell, args: list[str]) -> int:
    usage = "unalias [-a] name [name ...]"
    options, names = take_options(shell, args, "a", usage)
    if not options and not names:
        raise BuiltinError("", 2, usage)
    shell.spend(len(shell.aliases) >> 3)
    kept = {} if options else dict(shell.aliases)
    missing = [name for name in names if not options and kept.pop(name, None) is None]
    for name in missing:
        shell.complain(f"unalias: {name}: not found")
    shell.aliases = kept
    return int(bool(missing))


@builtin("enable", dash=False)
def _enable(shell: Shell, args: list[str]) -> None:
    usage = "enable [-a] [-dnps] [-f filename] [name ...]"
    options, names = take_options(shell, args, "anps", usage)
    for name in names:
        if name not in builtins_of(shell):
            raise BuiltinError(f"{name}: not a shell builtin")
        shell.disabled = shell.disabled | {name} if "n" in options else shell.disabled - {name}
    for name in () if names else sorted(SPECIAL if "s" in options else builtins_of(shell)):
        if "a" in options or (name in shell.disabled) == ("n" in options):
            shell.process.print(f"enable {'-n ' * (name in shell.disabled)}{name}")


@builtin("help", "suspend", "fc", "compopt", dash=False)
def _not_modelled(shell: Shell, args: list[str]) -> None:
    shell.unsupported("this builtin")


def _programs(shell: Shell) -> Iterator[str]:
    for directory in (shell.variables.text("PATH") or "").split(":"):
        paths = matching_paths(shell, f"{escape(directory or '.')}/*")
        yield from (p.rpartition("/")[2] for p in paths if shell.process.files.access(p, EXECUTE))


def _completions(shell: Shell, word: str) -> dict[str, Callable[[], Iterable[str]]]:
    accounts, visible = shell.process.machine.accounts, shell.variables.visible

    def files() -> list[str]:
        hidden = matching_paths(shell, f"{escape(word)}.*") if word[-1:] in ("", "/") else []
        return [*dict.fromkeys(hidden + matching_paths(shell, f"{escape(word)}*"))]

    def variables(flags: str) -> list[str]:
        names = [n for n in variable_names(shell) if values.content(shell, n) is not None]
        return [name for name in names if not flags or set(flags) & set(visible[name].flags)]

    shell.spend(20 + len(shell.aliases) + len(shell.functions))
    own = [*sorted(shell.aliases), *KEYWORDS, *sorted(shell.functions), *sorted(builtins_of(shell))]
    return {
        "alias": lambda: sorted(shell.aliases),
        "arrayvar": lambda: variables("aA"),
        "builtin": lambda: sorted(builtins_of(shell)),
        "export": lambda: variables("x"),
        "function": lambda: sorted(shell.functions),
        "keyword": lambda: KEYWORDS,
        "setopt": lambda: SET_OPTIONS,
        "shopt": lambda: SHOPT_OPTIONS,
        "variable": lambda: variables(""),
        "command": lambda: [*own, *_programs(shell)],
        "file": files,
        "user": lambda: accounts.user_by_name,
        "group": lambda: accounts.group_by_name,
        "directory": lambda: filter(shell.process.files.is_dir, files()),
    }


@builtin("compgen", dash=False)
def _compgen(shell: Shell, args: list[str]) -> int:
    usage = "compgen [-abcdefgjksuv] [-o option] [-A action] [-G globpat] [-W wordlist] [word]"
    options, operands = take_options(shell, args, "abcdefgjksuvo:A:G:W:F:C:X:P:S:", usage)
    word = operands[0] if operands else ""
    sources = _completions(shell, word)
    wanted = {_COMPGEN_LETTERS.get(key, key) for key in options if key not in "AGWPS"}
    wanted |= {options["A"]} if "A" in options else set()
    if unknown := sorted(wanted - sources.keys()):
        shell.unsupported(f"compgen {unknown[0]}")
    found = [each for kind, source in sources.items() if kind in wanted for each in source()]
    listed = expansion.expand_text(shell, options.get("W", ""), Quoting.NONE)
    shell.spend(len(listed) >> 1)
    if ifs := separators(shell):
        found += filter(None, re.split(f"[{re.escape(ifs)}]", listed))
    elif listed:
        found.append(listed)
    found = [each for each in found if each.startswith(word)]
    found += matching_paths(shell, options["G"])[::-1] if "G" in options else []
    for each in found:
        shell.process.print(options.get("P", "") + each + options.get("S", ""))
    return int(not found and bool(options))
