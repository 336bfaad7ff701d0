"""`$name` and `${...}`: finding the value, and choosing what is done with it."""

import re
from bisect import bisect_left
from collections.abc import Sequence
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

# Whatever is done with a long value takes time, so reading it costs a unit for each 256 bytes.
_BYTES_SHIFT: Final = 8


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
        if shell.is_interactive:
            shown = re.sub("(?![a-h])", "i", shown, count=1)
        return shown + (shell.invoked.strip("c") if shell.dash else shell.invoked)
    if name == "!":
        return str(shell.last_job) if shell.last_job else None
    return str({"#": len(shell.arguments), "?": shell.status, "$": shell.pid}[name])


def _find(shell: Shell, name: str, index: str | None) -> Found:
    if name in ("@", "*"):
        shell.spend(len(shell.arguments) >> 5)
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
            shell.spend(held.listing_work)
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
    shell, operator, kind = expander.shell, part.operator, QUOTED if quoted else SPLIT
    if not (operator or part.prefix) and part.subscript is None:
        variable = shell.variables.visible.get(part.name)
        if variable is not None and type(variable.value) is str and "n" not in variable.flags:
            if len(variable.value) >> _BYTES_SHIFT:
                shell.spend(len(variable.value) >> _BYTES_SHIFT)
            expander.pieces.append((variable.value, kind))
            return
    shell.spend(3)
    if part.prefix == "#":
        expander.pieces.append((str(_length(shell, part)), kind))
        return
    if part.prefix and (operator in ("*", "@") or (part.subscript in ("*", "@") and not operator)):
        _add_names(expander, part, quoted)
        return
    found = _indirect(shell, part) if part.prefix else _find(shell, part.name, part.subscript)
    value = found.value
    if operator[-1:] not in ("-", "+", "=", "?"):
        value = _operated(shell, part, found)
    elif not _uses_word(expander, found, operator, quoted):
        value = "" if operator[-1] == "+" and value != [] else value
    elif operator[-1] in "=?":
        value = _default(shell, part, found)
    else:
        expander.add_parts((part.first or _EMPTY).parts, quoted, SPLIT)
        if quoted:
            expander.pieces.append(("", QUOTED))
            expander.met_empty_list = False
        return
    if isinstance(value, list):
        shell.spend(sum(map(len, value)) >> _BYTES_SHIFT)
        expander.add_list(value, found.is_star, quoted)
    else:
        shell.spend(len(value or "") >> _BYTES_SHIFT)
        expander.pieces.append((value or "", kind))


def _operated(shell: Shell, part: Parameter, found: Found) -> str | list[str] | None:
    operator, value = part.operator, found.value
    if value is None:
        _require_set(shell, part)
    if operator.startswith("@"):
        return editing.transformed(shell, operator[1:], found.name, value)
    if operator == ":":
        return _slice(shell, part, found)
    if not operator or value is None:
        return value
    edit = editing.editor(shell, part)
    if isinstance(value, str):
        return edit(value)
    shell.spend(2 * len(value))
    return [edit(item) for item in value]


def _add_names(expander: "Expander", part: Parameter, quoted: bool) -> None:
    """`${!prefix*}` and `${!array[*]}`."""
    shell, is_star = expander.shell, "*" in (part.operator, part.subscript)
    if part.subscript is None:
        shell.spend(len(shell.variables.visible))
        names = sorted(name for name in shell.variables.visible if name.startswith(part.name))
        names = [n for n in names if NAME.fullmatch(n) and values.content(shell, n) is not None]
    elif part.operator:
        raise ShellError(f"${{{_shown(part)}{part.operator}}}: bad substitution")
    elif isinstance(held := values.content(shell, values.follow(shell, part.name)[0]), Array):
        shell.spend(held.listing_work)
        names = [str(key) for key in held.keys()]  # noqa: SIM118
    else:
        names = [] if held is None else ["0"]
    if is_star and not quoted and not separators(shell):
        # Unlike `$*`, they are not kept apart.
        names = [("" if part.subscript is None else " ").join(names)]
    expander.add_list(names, is_star, quoted)


def _uses_word(expander: "Expander", found: Found, operator: str, quoted: bool) -> bool:
    value = found.value
    if isinstance(value, list):
        is_joined = found.is_star and (quoted or expander.is_one_text)
        glue = separators(expander.shell)[:1] if is_joined else " "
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
    if part.name in ("@", "*") and shell.dash:
        shell.spend(len(shell.arguments) >> 4)
        return max(0, sum(len(shell.characters(each)) + 1 for each in shell.arguments) - 1)
    if part.name in ("@", "*"):
        return len(shell.arguments)
    if part.subscript is not None:
        held = values.content(shell, values.follow(shell, part.name)[0])
        is_whole = part.subscript in ("@", "*")
        if not isinstance(held, Array) and "nounset" in shell.options:
            raise ShellError(f"{part.name}: unbound variable")
        if is_whole:
            return len(held.items) if isinstance(held, Array) else int(held is not None)
        place = values.locate(shell, part.name, part.subscript)
        if isinstance(held, Array) and isinstance(place.key, int) and place.key < -held.end:
            raise ShellError(f"{part.subscript}]: bad array subscript")
        return len(shell.characters(values.value_at(shell, place) or ""))
    value = _find(shell, part.name, None).value
    if value is None:
        _require_set(shell, part)
    return len(value if isinstance(value, list) else shell.characters(value or ""))


def _indirect(shell: Shell, part: Parameter) -> Found:
    name, visible = part.name, shell.variables.visible
    if part.subscript is None and name in visible and "n" in visible[name].flags:
        if visible[name].value is None:
            raise ShellError(f"{name}: invalid indirect expansion")
        target, subscript = values.follow(shell, name)
        return Found(target if subscript is None else f"{target}[{subscript}]", name)
    pointer = _find(shell, name, part.subscript).value
    if isinstance(pointer, list):
        shell.build(sum(map(len, pointer)))
        pointer = " ".join(pointer) if pointer else None
    if pointer is None:
        if NAME.match(name) and name not in visible:
            raise ShellError(f"{_shown(part)[1:]}: invalid indirect expansion")
        return Found(None, "")
    shell.spend(len(pointer) >> 6)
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
    value = found.value
    held = values.content(shell, found.name) if isinstance(value, list) else value or ""
    sliced: str | list[str] | None
    if isinstance(held, str):
        sliced = _substring(shell, held, offset, length)
    elif found.name in ("@", "*"):
        items = [shell.name, *shell.arguments]
        sliced = _sublist(items, range(len(items) + 1), len(items), offset, length)
    elif held is None or not isinstance(value, list):
        sliced = []
    elif held.is_associative:
        sliced = _sublist(value, range(1, len(value) + 1), len(value) + 1, offset, length)
    else:
        shell.spend(len(value) >> 3)
        sliced = _sublist(value, [*map(int, held.keys())], held.end, offset, length)
    if sliced is None:
        raise ShellError(f"{(part.second or _EMPTY).raw}: substring expression < 0")
    return sliced


def _substring(shell: Shell, text: str, offset: int, length: int | None) -> str | None:
    """None if it would end before it starts."""
    text = shell.characters(text)
    start = offset + len(text) if offset < 0 else offset
    if not 0 <= start <= len(text):
        return ""
    end = len(text) if length is None else length + (len(text) if length < 0 else start)
    if end < start:
        return None
    shell.build(min(end, len(text)) - start)
    return tidy(text[start:end])


def _sublist(
    items: list[str], keys: Sequence[int], end: int, offset: int, length: int | None
) -> list[str] | None:
    """The offset is a key, and the length is a count. None if that is negative."""
    start = offset + end if offset < 0 else offset
    if not keys or not 0 <= start <= keys[-1]:
        return []
    if length is not None and length < 0:
        return None
    return items[bisect_left(keys, start) :][:length]
