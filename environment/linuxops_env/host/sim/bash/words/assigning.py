"""Carrying out `name=value` and `name=(...)`."""

from typing import NamedTuple

from linuxops_env.host.formats.bash.scanner import Quoting
from linuxops_env.host.formats.bash.syntax import Assignment, Text, Tilde, Word
from linuxops_env.host.sim.bash.errors import AssignmentError
from linuxops_env.host.sim.bash.shell import Shell
from linuxops_env.host.sim.bash.words import expansion, values


class Element(NamedTuple):
    """One that has a key, which is expanded but not yet worked out as a number."""

    key: str
    appends: bool
    value: str


def expand_elements(
    shell: Shell, assignment: Assignment, is_associative: bool
) -> list[str | Element]:
    elements: list[str | Element] = []
    for each in assignment.elements:
        if isinstance(each, Word):
            if is_associative:
                elements.append(expansion.expand_string(shell, each))
            else:
                expansion.add_word(shell, each, elements)  # type: ignore[arg-type]
        elif each.value is not None:
            key = expansion.expand_text(shell, each.subscript or "", Quoting.NONE)
            parts = each.value.parts
            if is_associative:
                # bash 5.2 leaves a tilde alone here.
                parts = tuple(Text(f"~{p.user}", True) if type(p) is Tilde else p for p in parts)
            value = expansion.expand_string(shell, each.value._replace(parts=parts))
            elements.append(Element(key, each.appends, value))
    return elements


def assign_elements(
    shell: Shell, name: str, elements: list[str | Element], appends: bool, scope: int | None = None
) -> None:
    held, flags, depth, _ = values.writable(shell, name, scope)
    if "d" in flags:
        return
    texts = [each if isinstance(each, str) else each.key + each.value for each in elements]
    shell.spend(len(texts))
    shell.keep(sum(map(len, texts)) + 100 * len(texts))
    array = values.as_array(shell, held if appends else None, "A" in flags)
    flags = flags.replace("n", "") + "a" * ("a" not in flags.lower())
    shell.variables.store(name, array, flags, depth)
    if "A" in flags and elements and isinstance(elements[0], str):
        pairs = zip(texts[::2], [*texts[1::2], ""], strict=False)
        elements = [Element(key, False, value) for key, value in pairs]
    elif "A" not in flags and not flags.strip("ax") and all(type(e) is str for e in elements):
        array.items.update(enumerate(texts, array.end))
        return
    index = 0 if "A" in flags else array.end
    for each in elements:
        if isinstance(each, str) and "A" in flags:
            shell.complain(f"{name}: {each}: must use subscript when assigning associative array")
            continue
        key, adds, value = (str(index), False, each) if isinstance(each, str) else each
        index = 0 if "A" in flags else values.calculate(shell, key)
        try:
            place = values.Place(name, key if "A" in flags else index, scope)
            values.assign(shell, place, value, appends=adds)
        except AssignmentError:
            shell.complain(f"[{key}]={value}: bad array subscript")
        index += 1


def perform(shell: Shell, assignment: Assignment) -> str | None:
    """Gives the value, unless it is an array."""
    name = assignment.name
    if assignment.value is not None:
        text = expansion.expand_string(shell, assignment.value)
        place = values.locate(shell, name, assignment.subscript)
        values.assign(shell, place, text, appends=assignment.appends)
        return text
    if assignment.subscript is not None:
        raise AssignmentError(f"{name}[{assignment.subscript}]: cannot assign list to array member")
    name, subscript = values.follow(shell, name)
    if subscript is not None:
        raise AssignmentError(f"`{name}[{subscript}]': not a valid identifier")
    is_associative = "A" in values.writable(shell, name).flags
    elements = expand_elements(shell, assignment, is_associative)
    assign_elements(shell, name, elements, assignment.appends)
    return None
