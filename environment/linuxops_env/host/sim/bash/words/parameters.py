"""`$name` and `${...}`: finding the value, and choosing what is done with it."""

import re
from typing import TYPE_CHECKING, Final, NamedTuple

from linuxops_env.host.formats.bash.escapes import tidy
from linuxops_env.host.formats.bash.scanner import NAME
from linuxops_env.host.formats.bash.syntax import Parameter, Word
from linuxops_env.host.sim.bash.errors import CalculationError, FatalError, ShellError
from linuxops_env.host.sim.bash.options import DASH_LETTERS, LETTERS
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.variables import Array
from linuxops_env.host.sim.bash.words import editing, expansion, values
from linuxops_env.host.sim.bash.words.fields import QUOTED, SPLIT, separators

if TYPE_CHECKING:
    from linuxops_env.host.sim.bash.words.expansion import Expander

_TARGET: Final = re.compile(r"([A-Za-z_]\w*)(?:\[(.+)\])?|([0-9]+|[@*#?$!-])", re.DOTALL | re.ASCII)
_EMPTY: Final = Word("", (), "")


class Found(NamedTuple):
    """A value, or for `@` and `*`, a list. `name` is the variable's, after references."""

    value: str | list[str] | None
    name: str
    is_star: bool = False
    place: "values.Place | None" = None


def _special(shell: Shell, name: str) -> str | None:
    if name.isdigit():
        number = int(name[-18:])
        if not number:
            return shell.name
        return shell.arguments[number - 1] if number <= len(shell.arguments) else None
    if name == "-":
        letters = DASH_LETTERS if shell.dash else LETTERS
        shown = "".join(letter for letter, option in letters.items() if option in shell.options)
        return shown if shell.dash else shown + shell.invoked
    if name == "!":
        return str(shell.last_job) if shell.last_job else None
    return str({"#": len(shell.arguments), "?": shell.status, "$": shell.pid}[name])


def _find(shell: Shell, name: str, index: str | None) -> Found:
    if name in ("@", "*"):
        return Found(list(shell.arguments), name, name == "*")
    if not NAME.match(name):
        return Found(_special(shell, name), name)
    name, inner = values.follow(shell, name)
    if inner is not None and index is not None:
        return Found(None, name)
    index = inner or index
    if index in ("@", "*"):
        held = values.content(shell, name)
        if isinstance(held, Array):
            shell.spend(len(held.items) * (3 if held.is_associative else 0))
            return Found(held.values(), name, index == "*")
        return Found([] if held is None else [held], name, index == "*")
    place = values.locate(shell, name, index)
    return Found(values.value_at(shell, place), name, False, place)


def _shown(part: Parameter) -> str:
    name = part.name if part.subscript is None else f"{part.name}[{part.subscript}]"
    return f"!{name}" if part.prefix == "!" else name


def _require_set(shell: Shell, part: Parameter) -> None:
    if "nounset" in shell.options:
        is_plain = NAME.match(part.name) or part.operator or part.prefix or shell.dash
        raise values.unbound(shell, _shown(part) if is_plain else f"${part.name}")


def expand(expander: "Expander", part: Parameter, quoted: bool) -> None:
    shell, name, operator = expander.shell, part.name, part.operator
    kind = QUOTED if quoted else SPLIT
    if not (operator or part.prefix) and part.subscript is None:
        variable = shell.variables.visible.get(name)
        if variable is not None and type(variable.value) is str and "n" not in variable.flags:
            expander.pieces.append((variable.value, kind))
            return
    shell.spend(3)
    if part.prefix == "#":
        expander.pieces.append((str(_length(shell, part)), kind))
        return
    found = _indirect(shell, part) if part.prefix else _find(shell, name, part.subscript)
    value = found.value
    if operator[-1:] in ("-", "+", "=", "?"):
        if _uses_word(expander, found, operator, quoted):
            if operator[-1] in "-+":
                expander.add_parts((part.first or _EMPTY).parts, quoted, SPLIT)
                expander.pieces += [("", QUOTED)] * (quoted and not expander.met_empty_list)
                return
            value = _default(shell, part, found)
        elif operator[-1] == "+":
            value = [] if value == [] else ""
    elif value is None and not operator.startswith(("@a", "@A")):
        _require_set(shell, part)
        if operator == ":":
            value = _slice(shell, part, found._replace(value=""))
    elif operator == ":":
        value = _slice(shell, part, found)
    elif operator.startswith("@") and len(operator) == 2:
        if value is None:
            _require_set(shell, part)
        value = editing.transformed(shell, operator[1], found.name, value)
    elif operator and operator not in "*@" and value is not None:
        edit = editing.editor(shell, part)
        shell.spend(len(value) if isinstance(value, list) else 0)
        value = [*map(edit, value)] if isinstance(value, list) else edit(value)
    if isinstance(value, list):
        expander.add_list(value, found.is_star, quoted)
    else:
        expander.pieces.append((value or "", kind))


def _uses_word(expander: "Expander", found: Found, operator: str, quoted: bool) -> bool:
    value = found.value
    if isinstance(value, list):
        glue = separators(expander.shell)[:1] if found.is_star and quoted else " "
        is_empty = not any(value) and (len(value) < 2 or not glue)
        is_missing = not value or (operator[0] == ":" and is_empty)
    else:
        is_missing = value is None or (operator[0] == ":" and not value)
    return is_missing != (operator[-1] == "+")


def _default(shell: Shell, part: Parameter, found: Found) -> str | None:
    text = expansion.expand_string(shell, part.first or _EMPTY)
    if part.operator[-1] == "?":
        usual = "parameter not set or null" if shell.dash else "parameter null or not set"
        usual = usual if part.operator[0] == ":" else "parameter not set"
        raise FatalError(f"{_shown(part)}: {text or usual}")
    if found.place is None:
        if NAME.match(found.name):
            raise ShellError(f"{_shown(part)}: bad array subscript")
        raise ShellError(f"${part.name}: cannot assign in this way")
    values.assign(shell, found.place, text)
    return values.value_at(shell, found.place)


def _length(shell: Shell, part: Parameter) -> int:
    if part.name in ("@", "*"):
        return len(shell.arguments)
    if part.subscript in ("@", "*"):
        held = values.content(shell, values.follow(shell, part.name)[0])
        if held is None:
            _require_set(shell, part)
        return len(held.items) if isinstance(held, Array) else int(held is not None)
    found = _find(shell, part.name, part.subscript)
    if found.value is None and (
        part.subscript is None or values.content(shell, found.name) is None
    ):
        _require_set(shell, part)
    value = found.value or ""
    return len(shell.characters(value) if isinstance(value, str) else value)


def _indirect(shell: Shell, part: Parameter) -> Found:
    name, visible = part.name, shell.variables.visible
    if part.operator in ("*", "@"):
        shell.spend(len(visible))
        names = [n for n in visible if n.startswith(name) and values.content(shell, n) is not None]
        return Found(sorted(filter(NAME.fullmatch, names)), name, part.operator == "*")
    if part.subscript in ("@", "*") and not part.operator:
        held = values.content(shell, values.follow(shell, name)[0])
        keys = held.keys() if isinstance(held, Array) else [0] * (held is not None)
        shell.spend(2 * len(keys))
        return Found([str(key) for key in keys], name, part.subscript == "*")
    if part.subscript is None and name in visible and "n" in visible[name].flags:
        target, subscript = values.follow(shell, name)
        return Found(target if subscript is None else f"{target}[{subscript}]", name)
    pointer = _find(shell, name, part.subscript).value
    pointer = (" ".join(pointer) if pointer else None) if isinstance(pointer, list) else pointer
    if pointer is None:
        if NAME.match(name) and name not in visible:
            raise ShellError(f"{_shown(part)[1:]}: invalid indirect expansion")
        return Found(None, "")
    found = _TARGET.fullmatch(pointer)
    if found is None:
        raise ShellError(f"{pointer}: invalid variable name")
    return _find(shell, found[1] or found[3], found[2])


def _slice(shell: Shell, part: Parameter, found: Found) -> str | list[str]:
    try:
        offset = expansion.calculate_word(shell, part.first or _EMPTY)
        length = None if part.second is None else expansion.calculate_word(shell, part.second)
    except CalculationError as error:
        raise CalculationError(f"{_shown(part)}: {error.message}") from None
    items = found.value or ""
    held = values.content(shell, found.name) if isinstance(found.value, list) else None
    if isinstance(found.value, list) and found.name in ("@", "*"):
        items = [shell.name, *found.value]
    elif isinstance(held, str):
        items = held
    if isinstance(items, str) and not isinstance(found.value, list) or isinstance(held, str):
        text = shell.characters(str(items))
        start = offset + len(text) * (offset < 0)
        if not 0 <= start <= len(text):
            return ""
        end = len(text) if length is None else length + (len(text) if length < 0 else start)
        if end < start:
            raise ShellError(f"{(part.second or _EMPTY).raw}: substring expression < 0")
        return tidy(text[start:end])
    keys: list[int] = list(range(len(items)))
    if isinstance(held, Array):
        keys = [*range(1, len(items) + 1)] if held.is_associative else [*map(int, held.keys())]
    start = offset + (keys[-1] + 1 if keys and offset < 0 else 0)
    if start < 0 or not keys or start > keys[-1] + (held is None):
        return []
    if length is not None and length < 0:
        raise ShellError(f"{(part.second or _EMPTY).raw}: substring expression < 0")
    shell.spend(len(keys) >> 3)
    return [item for key, item in zip(keys, items, strict=True) if key >= start][:length]
