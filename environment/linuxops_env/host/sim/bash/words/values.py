"""Reading and setting variables, through references, subscripts and attributes."""

import re
from collections.abc import Callable
from typing import Final, NamedTuple

from linuxops_env.host.formats.bash.escapes import tidy
from linuxops_env.host.formats.bash.scanner import NAME, Quoting
from linuxops_env.host.sim.bash.errors import (
    AssignmentError,
    CalculationError,
    FatalError,
    ShellError,
    SubscriptError,
)
from linuxops_env.host.sim.bash.options import POSIX_OPTIONS
from linuxops_env.host.sim.bash.shell import LOCALES, Shell
from linuxops_env.host.sim.bash.specials import DYNAMIC, set_dynamic
from linuxops_env.host.sim.bash.variables import ELEMENT_BYTES, Array, Variable
from linuxops_env.host.sim.bash.words import expansion
from linuxops_env.host.sim.bash.words.arithmetic import MAX_CACHED_TEXT, compile_expression, wrap

MAX_REFERENCES: Final = 8
# One expression may be another's variable or subscript. What they have in all is limited, since
# each level of each takes Python's stack.
MAX_EXPRESSION_LOAD: Final = 120
REFERENCE: Final = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)(?:\[(.+)\])?", re.DOTALL)
_DECIMAL: Final = re.compile(r"-?[1-9][0-9]{0,17}|0")
_DASH_NUMBER: Final = re.compile(r"\s*+[-+]?(0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*)?\s*+")
_HAS_EXPANSION: Final = re.compile(r"""[$`\\'"]""")


class Place(NamedTuple):
    """A variable, or with a key, one element. `scope` is set only to reach past the innermost."""

    name: str
    key: int | str | None = None
    scope: int | None = None


def follow(shell: Shell, name: str) -> tuple[str, str | None]:
    """The name and subscript that a name stands for, if it is a reference to another."""
    visible, subscript, start = shell.variables.visible, None, name
    for _ in range(MAX_REFERENCES):
        variable = visible.get(name)
        if variable is None or "n" not in variable.flags or type(variable.value) is not str:
            return name, subscript
        target = REFERENCE.fullmatch(variable.value)
        if target is None:
            return name, subscript
        name, subscript = target[1], target[2] or subscript
    shell.complain(f"warning: {start}: circular name reference")
    return "", None


def content(shell: Shell, name: str, scope: int | None = None) -> str | Array | None:
    """What a variable itself holds."""
    variable = shell.variables.find(name, scope)
    if variable is None:
        return None
    return DYNAMIC[name](shell) if "d" in variable.flags else variable.value


def locate(
    shell: Shell, name: str, subscript: str | None = None, scope: int | None = None
) -> Place:
    variable = shell.variables.visible.get(name)
    if variable is not None and "n" in variable.flags and scope is None:
        name, inner = follow(shell, name)
        if inner is not None and subscript is not None:
            raise AssignmentError(f"`{name}[{inner}]': not a valid identifier")
        subscript = inner or subscript
    if subscript is None:
        return Place(name, None, scope)
    variable = shell.variables.find(name, scope)
    if variable is not None and "A" in variable.flags:
        return Place(name, expansion.expand_text(shell, subscript, Quoting.NONE), scope)
    if subscript in ("", "@", "*"):
        raise SubscriptError(f"{name}[{subscript}]: bad array subscript")
    if _HAS_EXPANSION.search(subscript):
        subscript = expansion.expand_text(shell, subscript, Quoting.ARITHMETIC)
        subscript = re.sub(r"\\([][])", r"\1", subscript)
    try:
        return Place(name, calculate(shell, subscript), scope)
    except CalculationError as error:
        raise ShellError(error.message) from None


def _absolute(key: int | str, held: str | Array | None) -> int | str | None:
    """A negative index counts from the end. None if there can be no such element."""
    if isinstance(key, str):
        return key or None
    key += 0 if key >= 0 else held.end if isinstance(held, Array) else 0
    return None if key < 0 else key


def value_at(shell: Shell, place: Place) -> str | None:
    held, key = content(shell, place.name, place.scope), place.key
    if key is None:
        return held.items.get(held.first_key) if isinstance(held, Array) else held
    if (key := _absolute(key, held)) is None:
        shell.complain(f"{place.name}: bad array subscript")
        return None
    return held.items.get(key) if isinstance(held, Array) else None if key else held


def value_of(shell: Shell, name: str) -> str | None:
    variable = shell.variables.visible.get(name)
    if variable is None:
        return None
    if type(variable.value) is str and "n" not in variable.flags:
        return variable.value
    return value_at(shell, locate(shell, name))


def unbound(shell: Shell, name: str) -> FatalError:
    return FatalError(f"{name}: {'parameter not set' if shell.dash else 'unbound variable'}")


# Setting


def writable(shell: Shell, name: str, scope: int | None = None) -> Variable:
    """The variable that an assignment changes. It may not exist yet."""
    if not name:
        raise AssignmentError("")
    variable = shell.variables.find(name, scope) or Variable(None)
    if "r" in variable.flags:
        raise AssignmentError(f"{name}: {'is read only' if shell.dash else 'readonly variable'}")
    return variable


def converted(shell: Shell, flags: str, old: str | None, new: str) -> str:
    """What is stored, by a variable's attributes. `old` is given in order to append."""
    if "i" in flags:
        try:
            return str(wrap(calculate(shell, old or "0") + calculate(shell, new)))
        except CalculationError as error:
            raise ShellError(error.message) from None
    if old:
        shell.process.machine.budget.spend_bytes(len(old) + len(new))
        new = tidy(old + new)
    if "l" in flags or "u" in flags:
        return recased(shell, new, str.lower if "l" in flags else str.upper)
    return recased(shell, new, str.capitalize) if "c" in flags else new


def recased(shell: Shell, text: str, change: Callable[[str], str]) -> str:
    """Unlike Python, the C library never turns one letter into two."""
    shell.spend(len(text) >> (8 if text.isascii() else 2))
    changed = change(shell.characters(text))
    if len(changed) != len(text) and shell.is_utf8:
        return "".join(change(char) if len(change(char)) == 1 else char for char in text)
    return tidy(changed)


def assign(shell: Shell, place: Place, value: str, *, appends: bool = False) -> None:
    name, key, scope = place
    variables = shell.variables
    held, flags, depth, _ = writable(shell, name, scope)
    shell.keep(len(value) + len(name) + ELEMENT_BYTES)
    if flags or appends:
        value = converted(shell, flags, value_at(shell, place) if appends else None, value)
        if "d" in flags:
            return set_dynamic(shell, name, key, value)
        if "n" in flags and (key is not None or not REFERENCE.fullmatch(value)):
            raise AssignmentError(f"`{value}': not a valid identifier")
        # An integer's expression may have changed the variable.
        held, flags, depth, _ = writable(shell, name, scope)
    if key is None and "a" not in flags and "A" not in flags:
        if "allexport" in shell.options and "x" not in flags:
            flags += "x"
        variables.store(name, value, flags, depth)
        return changed(shell, name) if name in _WATCHED else None
    array = as_array(shell, held, "A" in flags)
    index = array.first_key if key is None else _absolute(key, array)
    if index is None:
        raise SubscriptError(f"{name}[{key}]: bad array subscript")
    shell.keep(len(index) if isinstance(index, str) else 0)
    array.put(index, value)
    if array is not held:
        variables.store(name, array, flags if "a" in flags.lower() else flags + "a", depth)
    return None


def as_array(shell: Shell, held: str | Array | None, is_associative: bool) -> Array:
    """An array of what a variable holds, safe to change."""
    if not isinstance(held, Array):
        array = shell.variables.own(Array(is_associative))
        if held is not None:
            array.put(array.first_key, held)
        return array
    if held.paid_at != shell.variables.sharings:
        shell.spend(len(held.items) >> 6)
    return shell.variables.own(held)


def set_text(shell: Shell, name: str, value: str) -> None:
    assign(shell, locate(shell, name), value)


def set_named(shell: Shell, reference: str, value: str) -> None:
    """For a builtin that is told where to put its result, such as `read`."""
    target = (NAME if shell.dash else REFERENCE).fullmatch(reference)
    if target is None:
        raise AssignmentError(f"`{reference}': not a valid identifier")
    name, _, subscript = reference.partition("[")
    assign(shell, locate(shell, name, subscript[:-1] or None), value)


def set_list(shell: Shell, name: str, items: list[str]) -> None:
    name = follow(shell, name)[0]
    _, flags, depth, _ = writable(shell, name)
    if "A" in flags:
        raise AssignmentError(f"{name}: not an indexed array")
    shell.spend(len(items) >> 2)
    shell.keep(sum(map(len, items)) + ELEMENT_BYTES * len(items))
    if flags.strip("ax"):
        items = [converted(shell, flags, None, item) for item in items]
    shell.variables.store(name, Array(False, items), flags.replace("a", "") + "a", depth)


_LOCALE_NAMES: Final = ("LANG", "LC_ALL", "LC_CTYPE")
_WATCHED: Final = frozenset({"PATH", "OPTIND", "POSIXLY_CORRECT", "GLOBIGNORE", *_LOCALE_NAMES})


def changed(shell: Shell, name: str) -> None:
    """Some variables act on the shell when they are set or unset."""
    value = shell.variables.text(name)
    if name == "PATH":
        shell.hashed = {}
    elif name == "OPTIND":
        shell.option_letter = (0, 1)
    elif shell.dash:
        return
    elif name in _LOCALE_NAMES:
        shell.was_utf8 = shell.is_utf8
        if value and value not in LOCALES and name != "LANG":
            reason = f"cannot change locale ({value}): No such file or directory"
            shell.complain(f"warning: setlocale: {name}: {reason}")
    elif name == "POSIXLY_CORRECT":
        if value is not None:
            shell.options |= POSIX_OPTIONS
        elif "posix" in shell.options:
            shell.options -= POSIX_OPTIONS - {"inherit_errexit"}
    elif name == "GLOBIGNORE" and value != "":
        shell.options = shell.options | {"dotglob"} if value else shell.options - {"dotglob"}


# Arithmetic


class _Memory:
    """A place is a name, a `Place`, or None for a bad subscript, which only earns a complaint."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def locate(self, name: str, subscript: str | None) -> object:
        try:
            return name if subscript is None else locate(self._shell, name, subscript)
        except SubscriptError as error:
            self._shell.complain(error.message)
            return None

    def load(self, place: object) -> int:
        shell = self._shell
        if isinstance(place, str):
            name, text = place, value_of(shell, place)
        elif isinstance(place, Place):
            name, text = place.name, value_at(shell, place)
        else:
            return 0
        if not text:
            is_checked = text is None and "nounset" in shell.options and not shell.dash
            if is_checked and not isinstance(content(shell, follow(shell, name)[0]), Array):
                raise unbound(shell, name)
            return 0
        if shell.dash and not _DASH_NUMBER.fullmatch(text):
            raise CalculationError(f"Illegal number: {text}")
        return calculate(shell, text)

    def store(self, place: object, value: int) -> None:
        shell = self._shell
        place = locate(shell, place) if isinstance(place, str) else place
        try:
            if isinstance(place, Place):
                assign(shell, place, str(value))
        except SubscriptError as error:
            shell.complain(error.message)


def calculate(shell: Shell, text: str) -> int:
    """The value of an expression that has been expanded. Raises CalculationError."""
    if _DECIMAL.fullmatch(text):
        return int(text)
    shell.spend(2 + (len(text) >> 1 if len(text) < MAX_CACHED_TEXT else 3 * len(text)))
    expression, depth = compile_expression(text, shell.dash)
    load = 4 + depth
    if shell.calculating + load > MAX_EXPRESSION_LOAD:
        raise CalculationError(
            f'{text}: expression recursion level exceeded (error token is "{text}")'
        )
    shell.calculating += load
    try:
        return expression(_Memory(shell))
    finally:
        shell.calculating -= load
